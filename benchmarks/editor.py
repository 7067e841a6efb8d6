"""How soon the editor's view follows, in Chromium, in a file of 2,000 lines."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import ROOT, Ratio, plain_hip_compile_seconds
from benchmarks._lab import NoChromium, chromium, open_editor, serve

LINES = 2000
REPEATS = 9

# From the user's event to the frame after the port's text has changed.
_WATCH = """() => {
  window.followed = new Promise(resolve => {
    let start;
    for (const type of ['keydown', 'click']) {
      addEventListener(type, event => start ??= event.timeStamp, {capture: true, once: true});
    }
    const port = document.querySelector('.cm-merge-b .cm-content');
    const before = port.textContent;
    const observer = new MutationObserver(() => {
      if (start && port.textContent !== before) {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
      }
    });
    observer.observe(port, {subtree: true, childList: true, characterData: true});
  });
}"""


def long_source() -> str:
    """The warp sum again and again, under new names. Four lines in ten have a change."""
    head, body = (ROOT / "notebooks/warp_sum.cu").read_text().split("\n\n", 1)
    copies = -(-LINES // body.count("\n"))
    renamed = (body.replace("sum", f"sum{n}").replace("main", f"main{n}") for n in range(copies))
    return "\n".join([head, *renamed])


def run() -> Iterator[Ratio]:
    baseline = plain_hip_compile_seconds()
    try:
        toggle, keystroke = _measure()
    except NoChromium as error:
        print(f"editor: not measured: {error}")
        return
    yield Ratio("the view follows a rule toggle", toggle, baseline, at_most=0.1)
    yield Ratio("the view follows a keystroke", keystroke, baseline, at_most=0.5)


def _measure() -> tuple[float, float]:
    with (
        tempfile.TemporaryDirectory(prefix="workbench-") as scratch,
        chromium() as browser,
        serve(Path(scratch)) as lab,
    ):
        Path(scratch, "long.cu").write_text(long_source())
        page = lab.visit(browser)
        editor = open_editor(page, "long.cu")

        def median(action) -> float:
            times = []
            for _ in range(REPEATS):
                page.evaluate(_WATCH)
                action()
                times.append(page.evaluate("followed"))
            return statistics.median(times)

        toggle = median(editor.get_by_label("logical-warps").click)
        editor.get_by_label("logical-warps").check()
        editor.locator(".cm-merge-a .cm-line", has_text="atomicAdd").first.click()
        page.keyboard.press("Home")
        return toggle, median(lambda: page.keyboard.press(";"))
