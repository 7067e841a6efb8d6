"""The editor and the widget, in Chromium."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from benchmarks._lab import execute, open_editor, wait_until_restored
from benchmarks._sources import realistic_source
from workbench import api

WARP_SUM = Path(__file__).parents[2] / "notebooks/warp_sum.cu"
EXAMPLES = Path(__file__).parents[1] / "project/examples"
SMALL = "int main() {\n  cudaDeviceSynchronize();\n}\n"


@pytest.fixture(scope="module")
def shared_page(browser, lab):
    return lab.visit(browser)


@pytest.fixture
def page(shared_page):
    """Loading JupyterLab is dear, so the tests share it."""
    errors = []
    shared_page.on("pageerror", lambda error: errors.append(error.stack))
    yield shared_page
    shared_page.evaluate("for (const w of [...jupyterapp.shell.widgets('main')]) w.dispose()")
    assert not [stack for stack in errors if "jupyterlab-workbench" in stack]


def panes(editor):
    return editor.locator(".cm-merge-a .cm-content"), editor.locator(".cm-merge-b .cm-content")


def type_at_end_of(pane, line, text):
    pane.locator(".cm-line", has_text=line).first.click()
    pane.page.keyboard.press("End")
    pane.page.keyboard.press("End")  # The first may stop where a long line wraps.
    pane.page.keyboard.type(text)


def verdict(editor, arch, job):
    return editor.locator(f"tr[data-arch={arch}] td[data-job={job}]")


def wait_until_parsed(editor):
    expect(editor.locator(".wb-editor")).to_have_attribute("aria-busy", "false")


def press(editor, label):
    editor.locator(".jp-Toolbar").get_by_text(label, exact=True).click()


@contextmanager
def holding(page, action):
    """The server gets these requests only afterwards."""
    held, is_held = [], True
    route = f"**/workbench/{action}?*"
    page.route(route, lambda one: held.append(one) if is_held else one.continue_())
    yield
    is_held = False
    for one in held:
        one.continue_()


def test_a_whole_port(page, lab, cli):
    folder = lab.root / "port"
    folder.mkdir()
    shutil.copy(WARP_SUM, folder)
    editor = open_editor(page, "port/warp_sum.cu")
    source, port = panes(editor)
    expect(port).to_contain_text("cuda_compat")

    editor.get_by_label("gfx1100").check()
    editor.get_by_label("logical-warps").uncheck()
    expect(port).not_to_contain_text("cuda_compat")
    press(editor, "Compile")
    expect(verdict(editor, "gfx942", "compile")).to_have_text("✖ compile-error")
    expect(source.locator(".wb-line-error", has_text="__shfl_down_sync")).to_be_visible()
    expect(port.locator(".wb-line-error", has_text="__shfl_down_sync")).to_be_visible()
    editor.get_by_label("logical-warps").check()
    expect(verdict(editor, "gfx942", "compile")).to_contain_text("out of date")
    expect(port).to_contain_text("cuda_compat")
    wait_until_parsed(editor)  # Until then, lines move under the pointer.

    port.locator(".wb-change", has_text="hipFree").last.hover()
    expect(page.locator(".wb-tooltip")).to_contain_text("api-names")
    page.locator(".wb-tooltip").get_by_text("Reject").click()
    expect(port.locator(".wb-rejected")).to_have_text("cudaFree")
    type_at_end_of(port, "int main", "\n#define cudaFree hipFree")
    expect(port.locator(".wb-manual")).to_have_text("#define cudaFree hipFree")
    type_at_end_of(source, "#include <cstdio>", "\n// <b>typed</b>")
    expect(port).to_contain_text("// <b>typed</b>")

    press(editor, "Verify")
    expect(verdict(editor, "gfx942", "verify")).to_have_text("✔ match")
    expect(verdict(editor, "gfx1100", "verify")).to_have_text("✔ match")
    press(editor, "Save port")
    expect(page.get_by_text("Saved port/warp_sum.hip").first).to_be_visible()
    saved = (folder / "warp_sum.hip").read_text()
    assert "#define cudaFree hipFree" in saved and "cudaFree(" in saved and "typed" in saved
    cli("convert", folder / "warp_sum.cu", "-o", folder / "again/warp_sum.hip")
    assert (folder / "again/warp_sum.hip").read_text() == saved

    page.wait_for_function(
        """async () => JSON.stringify(await jupyterapp.serviceManager.workspaces.fetch('default'))
            .includes('workbench:port/warp_sum.cu')"""
    )
    page.reload()
    wait_until_restored(page)
    editor = page.locator(".wb-document")
    expect(editor.get_by_label("gfx1100")).to_be_checked()
    expect(panes(editor)[1].locator(".wb-manual")).to_have_text("#define cudaFree hipFree")
    expect(panes(editor)[1].locator(".wb-rejected")).to_have_text("cudaFree")


def test_a_project_is_ported_across_its_files(page, lab):
    shutil.copytree(EXAMPLES / "makefile", lab.root / "app")
    host = open_editor(page, "app/src/main.cpp", factory="CUDA Port Editor")
    type_at_end_of(panes(host)[1], "int main", "\noops;")
    expect(panes(host)[1].locator(".wb-manual")).to_contain_text("oops")
    kernel = open_editor(page, "app/src/count.cu")
    expect(kernel.get_by_text("No findings")).to_be_visible()
    press(kernel, "Compile")
    kernel.locator(".wb-finding", has_text="oops").click()
    expect(panes(host)[1].locator(".wb-line-error")).to_have_text("oops;")
    expect(panes(host)[0].locator(".wb-line-error")).to_have_count(0)

    panes(host)[1].locator(".wb-manual").click()
    page.keyboard.press("Alt+r")
    open_editor(page, "app/src/count.cu")
    expect(verdict(kernel, "gfx942", "compile")).to_contain_text("out of date")
    open_editor(page, "app/src/main.cpp", factory="CUDA Port Editor")
    host.get_by_label("gfx90a").check()
    host.get_by_label("gfx942").uncheck()
    expect(kernel.get_by_label("gfx90a")).to_be_checked()
    open_editor(page, "app/src/count.cu")
    press(kernel, "Verify")
    expect(verdict(kernel, "gfx90a", "verify")).to_have_text("✔ match")
    expect(kernel.get_by_role("log")).to_contain_text("made of src/main.cpp, src/count.cu")


def test_the_first_lessons_steps_in_the_editor(page, lab):
    shutil.copytree(WARP_SUM.with_name("practice"), lab.root / "practice")
    editor = open_editor(page, "practice/votes.cu")
    port = panes(editor)[1]
    editor.get_by_label("logical-warps").uncheck()
    expect(port).not_to_contain_text("cuda_compat")
    press(editor, "Verify")
    error = editor.locator(".wb-finding", has_text="static assertion")
    expect(error).to_contain_text("the port for gfx942, gfx1100:")

    port.get_by_text("0xffffffff").dblclick()
    page.keyboard.type("~0ull")
    press(editor, "Verify")
    expect(verdict(editor, "gfx1100", "verify")).to_have_text("✔ match")
    expect(verdict(editor, "gfx942", "verify")).to_have_text("✖ mismatch")
    page.wait_for_function(
        """log => Math.abs(log.querySelector('.wb-verdict').offsetTop - log.scrollTop) < 10""",
        arg=editor.get_by_role("log").element_handle(),
    )
    expect(editor.locator(".wb-table").first).to_have_css("white-space", "pre")
    editor.get_by_role("log").get_by_role("button", name="tally").first.click()
    line = "getSelection().anchorNode.parentElement.closest('.cm-line')?.textContent"
    page.wait_for_function(f"{line}?.includes('void tally')")


def test_the_panes_make_room_for_all_the_rules(page, lab):
    (lab.root / "room.cu").write_text(SMALL)
    editor = open_editor(page, "room.cu")
    expect(editor.locator(".wb-scope")).to_contain_text("workbench.toml, for all files")
    editor.get_by_role("button", name="rules").click()
    expect(editor.get_by_text("Only those for this file")).to_be_in_viewport(ratio=1)
    expect(editor.get_by_role("log")).to_be_in_viewport(ratio=0.95)


def test_choices_follow_a_renamed_source(page, lab):
    (lab.root / "before.cu").write_text(SMALL)
    editor = open_editor(page, "before.cu")
    type_at_end_of(panes(editor)[1], "int main", " // mine")
    press(editor, "Save port")
    expect(editor.get_by_role("log")).to_contain_text("Saved before.hip")
    with (lab.root / "before.hip").open("a") as file:
        file.write("// in the saved port\n")
    page.evaluate("jupyterapp.serviceManager.contents.rename('before.cu', 'after.cu')")
    press(editor, "Save port")
    expect(editor.get_by_role("log")).to_contain_text("Saved after.hip")
    port = (lab.root / "after.hip").read_text()
    assert "// mine" in port and "// in the saved port" in port


def test_save_as_and_duplicate_take_the_choices_along(page, lab):
    (lab.root / "first.cu").write_text(SMALL)
    port = panes(open_editor(page, "first.cu"))[1]
    type_at_end_of(port, "int main", " // mine")
    page.evaluate("void jupyterapp.commands.execute('docmanager:save-as')")
    page.locator(".jp-Dialog input").fill("second.cu")
    page.keyboard.press("Enter")
    second = page.locator(".wb-document", has_text="CUDA · second.cu")
    expect(second.locator(".cm-merge-b .wb-manual")).to_contain_text("// mine")
    if page.locator(".jp-Dialog").count():
        page.keyboard.press("Escape")
    assert "// mine" in api.convert(lab.root / "second.cu").main.converted
    assert "// mine" not in api.convert(lab.root / "first.cu").main.converted

    copy = page.evaluate("jupyterapp.serviceManager.contents.copy('second.cu', '')")["path"]
    expect(open_editor(page, copy).locator(".cm-merge-b .wb-manual")).to_contain_text("// mine")


def test_decisions_stay_on_their_lines_and_undo_takes_each_step_back(page, lab):
    (lab.root / "undo.cu").write_text(SMALL)
    editor = open_editor(page, "undo.cu")
    source, port = panes(editor)
    port.get_by_text("hipDeviceSynchronize").click()
    page.keyboard.press("Alt+r")
    type_at_end_of(source, "int main", "")
    page.keyboard.insert_text("\n  cudaDeviceSynchronize();")
    expect(port).to_contain_text("hipDeviceSynchronize();  cudaDeviceSynchronize();")
    type_at_end_of(port, "}", " // mine")
    port.locator(".wb-manual").click()
    page.keyboard.press("Alt+r")
    expect(port).not_to_contain_text("mine")
    page.get_by_role("menuitem", name="Edit").click()
    page.locator(".lm-Menu-item", has_text="Undo").first.click()
    expect(port.locator(".wb-manual")).to_have_text("} // mine")
    editor.locator(".cm-merge-a .cm-line").first.click()
    while page.evaluate("jupyterapp.commands.isEnabled('workbench:undo')"):
        page.keyboard.press("Control+z")
    expect(port.locator(".wb-rejected, .wb-manual")).to_have_count(0)
    expect(source).to_have_text(SMALL.replace("\n", ""))
    page.keyboard.press("Control+Shift+z")
    expect(port.locator(".wb-rejected")).to_have_text("cudaDeviceSynchronize")

    port.get_by_text("hip_runtime").click()
    page.mouse.move(0, 0)  # Or a tooltip may open over the line.
    page.keyboard.press("Alt+r")
    port.locator(".wb-absent").click()
    editor.locator(".wb-view > .wb-status").get_by_text("Accept").click()
    expect(port).to_contain_text("hip_runtime")

    page.get_by_role("menuitem", name="Edit").click()
    page.locator(".lm-Menu-item", has_text="Find…").click()
    page.keyboard.type("main")
    expect(editor.locator(".jp-DocumentSearch-index-counter")).to_contain_text("/2")


def test_a_conflict_is_shown_and_can_be_settled(page, lab):
    (lab.root / "clash.cu").write_text(SMALL)
    editor = open_editor(page, "clash.cu")
    source, port = panes(editor)
    type_at_end_of(port, "int main", " // mine")
    type_at_end_of(source, "int main", " // theirs")
    expect(port).to_contain_text("// theirs")
    expect(editor.locator(".wb-findings")).to_contain_text("has changed")
    editor.get_by_text("Use it here").click()
    expect(port.locator(".wb-manual")).to_have_text("int main() { // mine")
    expect(editor.get_by_text("No findings")).to_be_visible()

    page.evaluate("jupyterapp.shell.currentWidget.context.revert()")
    expect(port).not_to_contain_text("mine")
    assert not page.evaluate("jupyterapp.shell.currentWidget.context.model.dirty")


def test_a_change_on_disk_is_merged_with_unsaved_work(page, lab):
    path = lab.root / "both.cu"
    path.write_text(SMALL)
    editor = open_editor(page, "both.cu")
    source, port = panes(editor)
    type_at_end_of(source, "int main", " // typed")
    type_at_end_of(port, "hipDevice", " // mine")
    path.write_text(f"{SMALL}// outside\n")
    expect(port).to_contain_text("// outside")
    press(editor, "Save port")
    expect(editor.get_by_role("log")).to_contain_text("Saved both.hip")
    assert all(
        word in path.with_suffix(".hip").read_text() for word in ("typed", "mine", "outside")
    )


def test_a_verdict_goes_stale_with_its_header_and_its_arguments(page, lab):
    (lab.root / "stale").mkdir()
    (lab.root / "stale/n.h").write_text("constexpr int n = 1;\n")
    (lab.root / "stale/a.cu").write_text(
        '#include <cstdio>\n#include "n.h"\n__global__ void idle(int* p) {\n'
        "  *p = __shfl_sync(~0u, 1, 0);\n}\n"
        '__global__ void busy() { printf("%d\\n", n); }\n'
        "int main() { busy<<<1, 1>>>(); cudaDeviceSynchronize(); }\n"
    )
    editor = open_editor(page, "stale/a.cu")
    cell = verdict(editor, "gfx942", "verify")
    press(editor, "Verify")
    expect(cell).to_contain_text("✔ match: 1 of 2 kernels ran")
    expect(panes(editor)[1].locator(".wb-line-not-run")).to_contain_text(["idle", "shfl"])
    editor.get_by_label("Program arguments").fill("7")
    expect(cell).to_contain_text("out of date")
    editor.get_by_label("Program arguments").fill("")
    expect(cell).to_contain_text("✔ match")
    (lab.root / "stale/n.h").write_text("constexpr int n = 22;\n")
    expect(cell).to_contain_text("out of date")


TRANSPOSES = """\
#include <cstdio>
__global__ void turn(float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = threadIdx.x * 0.5f;
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
int main() {
  float *out, last;
  cudaMalloc(&out, 4096);
  turn<<<1, dim3(32, 32)>>>(out);
  cudaMemcpy(&last, out + 1023, 4, cudaMemcpyDeviceToHost);
  printf("%g\\n", last);
}
"""


def test_a_profile_marks_lines_offers_a_remedy_and_goes_stale(page, lab):
    (lab.root / "turn.cu").write_text(TRANSPOSES)
    editor = open_editor(page, "turn.cu")
    pane, source = editor.locator(".wb-profile"), panes(editor)[0]
    press(editor, "Profile")
    conflicts = pane.locator("li", has_text="bank")
    conflicts.get_by_role("button", name="turn.cu:6").click()
    hottest = '.wb-heat[title^="100%"][title*="conflicts"]'
    expect(editor.locator(hottest)).to_have_count(2)
    roofline = pane.get_by_alt_text("The roofline")
    expect(roofline).to_have_css("filter", "none")
    page.evaluate("document.body.dataset.jpThemeLight = 'false'")
    expect(roofline).not_to_have_css("filter", "none")
    page.evaluate("document.body.dataset.jpThemeLight = 'true'")
    pane.get_by_label("Target of the heat marks").select_option("sm_80")
    expect(editor.locator(hottest)).to_have_count(1)

    pane.get_by_role("button", name="Count and verify").click()
    expect(pane.locator(".wb-trial")).to_contain_text("verify says match")
    assert (lab.root / "turn.cu").read_text() == TRANSPOSES
    pane.get_by_role("button", name="Apply").click()
    expect(source).to_contain_text("tile[32][32 + 1]")
    expect(pane.get_by_role("status")).to_contain_text("Out of date")
    expect(pane.get_by_role("button", name="Apply")).to_be_disabled()
    expect(editor.locator(".wb-heat")).to_have_count(0)
    page.keyboard.press("Control+z")
    expect(editor.locator(hottest)).not_to_have_count(0)
    editor.get_by_label("Program arguments").fill("7")
    expect(pane.get_by_role("status")).to_contain_text("Out of date")


def test_a_saved_port_leads_to_its_original(page, lab):
    (lab.root / "tiny").mkdir()
    (lab.root / "tiny/Makefile").write_text("a: a.cu\n\tnvcc $^\n")
    (lab.root / "tiny/a.cu").write_text(SMALL)
    editor = open_editor(page, "tiny/a.cu")
    expect(editor.locator(".wb-titles")).to_contain_text("HIP · tiny-hip/a.cu")
    editor.get_by_label("Program arguments").fill("-n 4")
    press(editor, "Save port")
    expect(editor.get_by_role("log")).to_contain_text("Saved tiny-hip/")
    execute(page, "application:close")

    saved = open_editor(page, "tiny-hip/a.cu")
    expect(panes(saved)[1]).to_be_hidden()
    type_at_end_of(panes(saved)[0], "int main", " // shipped")
    saved.get_by_role("button", name="tiny/a.cu").click()
    editor = page.locator(".wb-document", has_text="CUDA · a.cu")
    expect(editor.get_by_label("Program arguments")).to_have_value("-n 4")
    type_at_end_of(panes(editor)[0], "}", " // newer")
    press(editor, "Save port")
    expect(editor.get_by_role("log")).to_contain_text("Saved tiny-hip/")
    open_editor(page, "tiny-hip/a.cu")
    expect(panes(saved)[0]).to_contain_text("// newer")
    assert "// shipped" in (lab.root / "tiny-hip/a.cu").read_text()


def test_a_button_answers_before_the_first_conversion_and_after_a_failed_start(page, lab):
    (lab.root / "early").mkdir()
    (lab.root / "early/a.cu").write_text(SMALL)
    (lab.root / "early/workbench.toml").write_text("arch = 942")
    execute(page, "docmanager:open", path="early/a.cu")
    editor = page.locator(".wb-document")
    press(editor, "Compile")
    expect(editor.get_by_role("log")).to_contain_text("'arch' must be a list")

    (lab.root / "early/workbench.toml").write_text("")
    held = []
    page.route("**/workbench/convert*", lambda route: held.append(route), times=1)
    with page.expect_request("**/workbench/convert*"):
        press(editor, "Compile")
    expect(editor.get_by_role("log")).to_have_text("saving")
    held[0].continue_()
    expect(verdict(editor, "gfx942", "compile")).to_have_text("✔ compiled")
    assert not (lab.root / "early/.workbench").exists()


def test_the_keyboard_reaches_changes_findings_and_assembly(page, lab):
    filler = "".join(f"int filler{n};\n" for n in range(30))
    (lab.root / "keys.cu").write_text(
        f"{SMALL}{filler}__global__ void k(float* x) {{\n  *x = *x * *x;\n}}\n"
        "void f() {\n  cudaGraphicsD3D11RegisterResource(0, 0, 0);\n}\n"
    )
    editor = open_editor(page, "keys.cu")
    source, port = panes(editor)
    expect(source).not_to_contain_text("filler15")
    source.locator(".wb-fold").first.click()
    expect(port).to_contain_text("filler15")

    source.locator(".cm-line").first.click()
    page.keyboard.press("F7")
    expect(editor.locator(".wb-view > .wb-status")).to_contain_text("hipDeviceSynchronize")
    page.keyboard.press("Alt+r")
    expect(port).to_contain_text("cudaDeviceSynchronize")
    page.keyboard.press("Alt+r")
    expect(port).to_contain_text("hipDeviceSynchronize")

    page.keyboard.press("Shift+F8")
    expect(editor.locator(".wb-findings [aria-current]")).to_contain_text("D3D11")
    page.keyboard.type("// ")
    expect(editor.locator(".wb-findings")).not_to_contain_text("D3D11")

    press(editor, "Assembly")
    source.locator(".cm-line", has_text="*x = *x").click()
    expect(editor.locator(".wb-assembly")).to_contain_text("v_mul_f32")
    expect(editor.locator(".wb-assembly")).not_to_contain_text("s_endpgm")


def test_output_streams_as_text_and_can_be_cancelled(page, lab):
    (lab.root / "loop.cu").write_text(
        "#include <cstdio>\n#include <unistd.h>\n"
        "int main(int, char** words) { puts(words[1]); fflush(stdout); for (;;) sleep(1); }\n"
    )
    editor = open_editor(page, "loop.cu")
    editor.get_by_label("Program arguments").fill("'<img src=x>'")
    page.keyboard.press("Control+Enter")
    expect(editor.get_by_role("log")).to_contain_text("<img src=x>")
    expect(verdict(editor, "gfx942", "run")).to_contain_text("working, ")
    press(editor, "Cancel")
    expect(verdict(editor, "gfx942", "run")).to_have_text("cancelled")


def test_a_preview_converts_what_is_typed_and_takes_edits_before_the_parse(page, lab):
    (lab.root / "ahead.cu").write_text(SMALL)
    source, port = panes(open_editor(page, "ahead.cu"))
    with holding(page, "convert"):
        type_at_end_of(source, "int main", "\n  cudaFree(0);")
        expect(port.locator(".wb-change", has_text="hipFree")).to_be_visible()
        type_at_end_of(port, "hipFree", " // mine")
    expect(port.locator(".wb-manual")).to_have_text("hipFree(0); // mine")
    expect(port).to_contain_text("hipDeviceSynchronize")


def test_an_explanation_stays_open_when_the_parse_confirms_it(page, lab):
    (lab.root / "pointed.cu").write_text(SMALL)
    editor = open_editor(page, "pointed.cu")
    source, port = panes(editor)
    wait_until_parsed(editor)
    with holding(page, "convert"):
        type_at_end_of(source, "int main", "\n  cudaFree(0);")
        expect(port).to_contain_text("hipFree(0);")
        port.locator(".wb-change", has_text="hipFree").hover()
        expect(page.locator(".wb-tooltip")).to_contain_text("api-names")
    wait_until_parsed(editor)
    page.locator(".wb-tooltip").get_by_text("Reject").click()
    expect(port.locator(".wb-rejected")).to_have_text("cudaFree")


def test_the_sides_of_a_long_file_line_up_and_then_keep_still(page, lab):
    (lab.root / "long.cu").write_text(realistic_source(800))
    editor = open_editor(page, "long.cu")
    editor.locator(".cm-mergeView").evaluate("view => view.scrollTop = view.scrollHeight * 0.8")
    editor.evaluate(
        """async view => {
          const tops = side => [...view.querySelectorAll(`.cm-merge-${side} .cm-line`)]
            .filter(line => !line.matches('.cm-changedLine'))
            .map(line => line.getBoundingClientRect().top);
          let still = 0;
          new MutationObserver(() => still = 0).observe(view, {subtree: true, childList: true});
          for (let frame = 0; still++ < 10; frame++) {
            await new Promise(requestAnimationFrame);
            if (frame > 100) throw new Error('it never settles');
          }
          const inSight = tops('a').filter(top => 200 < top && top < 600);
          const hasPartner = top => tops('b').some(other => Math.abs(top - other) < 1);
          if (!inSight.length || !inSight.every(hasPartner)) throw new Error('they are apart');
        }"""
    )


def test_a_late_reply_does_not_replace_a_newer_draft(page, lab):
    (lab.root / "late.cu").write_text(SMALL)
    source, port = panes(open_editor(page, "late.cu"))
    held = []
    page.route("**/workbench/convert*", lambda route: held.append(route), times=1)
    with page.expect_request("**/workbench/convert*"):
        type_at_end_of(port, "int main", " //")
    type_at_end_of(port, "int main", " mine")
    type_at_end_of(source, "}", " // newer")
    held[0].continue_()
    expect(port).to_contain_text("} // newer")
    expect(port.locator(".wb-manual")).to_have_text("int main() { // mine")


def test_saving_keeps_the_form_and_asks_about_a_file_changed_on_disk(page, lab):
    path = lab.root / "old.cu"
    original = f"// café\n{SMALL}".replace("\n", "\r\n")
    path.write_bytes(original.encode("utf-16"))
    editor = open_editor(page, "old.cu")
    type_at_end_of(panes(editor)[0], "// café", "!")
    press(editor, "Save port")
    expect(page.get_by_text("Saved old.hip").first).to_be_visible()
    assert path.read_bytes() == original.replace("é", "é!").encode("utf-16")

    type_at_end_of(panes(editor)[0], "// café", "?")
    path.write_text("// someone else\n")
    press(editor, "Verify")
    page.locator(".jp-Dialog").get_by_role("button", name="Cancel").click()
    expect(editor.get_by_role("log")).to_contain_text("old.cu was not saved: it has changed")
    expect(verdict(editor, "gfx942", "verify")).to_have_text("no result")
    assert path.read_text() == "// someone else\n"


def test_a_server_that_is_killed_in_the_middle_of_a_save_loses_nothing(page, lab):
    (path := lab.root / "killed.cu").write_text(SMALL)
    editor = open_editor(page, "killed.cu")
    type_at_end_of(panes(editor)[0], "}", " // typed")
    type_at_end_of(panes(editor)[1], "int main", " // mine")
    held = []
    page.route("**/workbench/save?*", lambda route: held.append(route), times=1)
    page.keyboard.press("Control+s")
    while not held:
        page.wait_for_timeout(50)
    jupyters = page.locator(".jp-Dialog", has_text="Server Connection Error")
    page.add_locator_handler(jupyters, lambda box: box.get_by_role("button").last.click())
    with lab.killed():  # The text is written, and its choices are not.
        held[0].continue_()
        dialog = page.locator(".jp-Dialog", has_text="Could not save")
        expect(dialog).to_contain_text("Keep this page open")
        assert "typed" in path.read_text()
    dialog.get_by_role("button").last.click()
    assert page.evaluate("jupyterapp.shell.currentWidget.context.model.dirty")
    press(editor, "Save port")
    expect(editor.get_by_role("log")).to_contain_text("Saved killed.hip")
    assert "int main() { // mine" in api.convert(path).main.converted


def test_launcher_side_panel_and_context_menu(page, lab):
    execute(page, "filebrowser:go-to-path", path="/")
    execute(page, "launcher:create")
    page.locator(".jp-LauncherCard:visible", has_text="CUDA File").first.click()
    expect(page.locator(".cm-merge-b .cm-content")).to_contain_text("hipMalloc")
    page.locator(".jp-DirListing-item", has_text="untitled.cu").click(button="right")
    expect(page.locator(".lm-Menu").get_by_text("Port to HIP")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="GPU Porting").click()
    expect(page.locator(".wb-file", has_text="untitled.cu")).to_contain_text("not ported")
    expect(page.locator(".wb-machine")).to_contain_text("clang")


def test_a_project_is_ported_from_the_side_panel(page, lab):
    shutil.copytree(EXAMPLES / "makefile", lab.root / "whole")
    execute(page, "filebrowser:go-to-path", path="whole/src")
    page.evaluate("jupyterapp.shell.activateById('workbench-sidebar')")
    panel = page.locator(".wb-sidebar")
    summary = panel.get_by_role("status")
    expect(panel).to_contain_text("Project whole")

    def click(label):
        panel.get_by_role("button", name=label, exact=True).click()

    page.route("**/workbench/verifyProject*", lambda route: None, times=1)
    click("Verify")
    click("Cancel")
    expect(summary).to_have_text("Cancelled.")
    page.unroute("**/workbench/verifyProject*")
    click("Convert")
    expect(summary).to_contain_text("✔ The port changes")
    click("Save port")
    expect(summary).to_have_text("✔ Saved whole-hip/")
    expect(panel.locator(".wb-file", has_text="count.cu")).to_have_text("count.cuported")
    click("Verify saved port")
    expect(summary).to_have_text("✔ Saved port: 1 of 1 run matched")
    click("Report")
    expect(page.frame_locator(".wb-report").locator("body")).to_contain_text("gfx942: match")
    with (lab.root / "whole-hip/src/count.cu").open("a") as file:
        file.write("int oops = missing;\n")
    expect(summary).to_contain_text("Out of date")
    click("Verify saved port")
    expect(summary).to_contain_text("✖")
    panel.locator(".wb-finding", has_text="missing").click()
    expect(page.locator(".cm-merge-a .wb-line-error")).to_contain_text("oops")


def test_the_widget_follows_its_check_boxes_and_is_saved_small(page, lab):
    shutil.copy(WARP_SUM, lab.root)
    code = "from workbench.jupyter import PortWidget\nport = PortWidget('warp_sum.cu')\nport"
    cells = [
        nbformat.v4.new_code_cell(text)
        for text in (code, "port.settings.arch", "%%cuda\n__global__ void k() {} // a comment")
    ]
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, lab.root / "widget.ipynb")
    execute(page, "docmanager:open", path="widget.ipynb")
    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    execute(page, "notebook:run-cell-and-select-next")
    panel = page.locator(".jp-NotebookPanel")
    port = panes(panel)[1]
    expect(port).to_contain_text("cuda_compat")
    panel.get_by_label("gfx1100").check()
    panel.get_by_label("logical-warps").uncheck()
    expect(port).not_to_contain_text("cuda_compat")
    panel.locator(".jp-InputArea", has_text="port.settings").click()
    execute(page, "notebook:run-cell")
    expect(panel.locator(".jp-OutputArea-output").last).to_have_text("('gfx942', 'gfx1100')")

    execute(page, "docmanager:save")
    text = (lab.root / "widget.ipynb").read_text()
    static = "".join(json.loads(text)["cells"][0]["outputs"][-1]["data"]["text/html"])
    assert "hipMalloc" in static and "cuda_compat" not in static
    assert len(text) < 60_000
    expect(panel.get_by_text("// a comment", exact=True)).to_have_css("font-style", "italic")

    page.reload()
    wait_until_restored(page)
    execute(page, "docmanager:open", path="widget.ipynb")
    panel.get_by_label("logical-warps").check()
    expect(port).to_contain_text("cuda_compat")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(panel).to_contain_text("Run the cell again")
    expect(port).to_contain_text("cuda_compat")
    expect(panel).not_to_contain_text("model not found")


def test_a_second_tab_in_notebook_7_shares_the_file(page, lab):
    (path := lab.root / "seven.cu").write_text(f"{SMALL}int one;\nint two;\nint three;\n")
    first, second = open_editor(page, "seven.cu"), lab.open_tab(page.context, "edit/seven.cu")
    expect(panes(second)[1]).to_contain_text("hipDeviceSynchronize")
    type_at_end_of(panes(first)[0], "int one", " // first's source")
    type_at_end_of(panes(first)[1], "int main", " // first's port")
    type_at_end_of(panes(second)[0], "int three", " // second's source")
    type_at_end_of(panes(second)[1], "hipDevice", " // second's port")
    for tab in (first, second):
        press(tab, "Save port")
        expect(tab.get_by_role("log")).to_contain_text("Saved seven.hip")
    assert path.with_suffix(".hip").read_text().count("'s ") == 4
    expect(panes(first)[1].locator(".wb-manual")).to_have_count(2)
    second.close()
