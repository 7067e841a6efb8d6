"""Every command takes every target, and a list of targets never picks a language by its order."""

import re
from pathlib import Path

import pytest

from workbench import api
from workbench.backends import registry
from workbench.checkers import checker_ids
from workbench.cli import main
from workbench.settings import Settings

DOUBLE = """#include <cstdio>
__global__ void twice(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
int main() {
  float host[64], *x, *y;
  for (int i = 0; i < 64; i++) host[i] = i;
  cudaMalloc(&x, sizeof host);
  cudaMalloc(&y, sizeof host);
  cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
  twice<<<2, 32>>>(x, y, 64);
  cudaMemcpy(host, y, sizeof host, cudaMemcpyDeviceToHost);
  printf("%g\\n", host[63]);
}
"""
MIXED = [["gfx942", "dav-2201"], ["dav-2201", "gfx942"]]


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "project/src/twice.cu"
    path.parent.mkdir(parents=True)
    path.write_text(DOUBLE)
    return path


def test_a_folder_verifies_for_both_platforms_at_once(source):
    report = api.verify_project(source.parents[1], arch=MIXED[1])
    assert [(one.arch, one.verdict) for one in report.targets] == [
        ("dav-2201", "match"),
        ("gfx942", "match"),
    ]
    assert ["CPU model" in one.reason for one in report.targets] == [True, False]


def test_a_folder_converts_for_ascend(source, tmp_path):
    assert not api.convert(source.parents[1], tmp_path / "out", arch="dav-2201").findings
    assert "__aicore__" in (tmp_path / "out/src/twice.asc").read_text()


@pytest.mark.parametrize("arch", MIXED)
def test_one_port_for_two_languages_is_refused_by_name(source, tmp_path, arch):
    with pytest.raises(api.WorkbenchError) as raised:
        api.convert(source, tmp_path / "out", arch=arch)
    assert "HIP for gfx942" in str(raised.value)
    assert "Ascend C for dav-2201" in str(raised.value)
    with pytest.raises(api.WorkbenchError, match="gfx942"):
        api.compile(source, tmp_path / "out", arch=arch)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("arch", MIXED)
def test_check_reports_for_every_language(source, arch):
    source.write_text(DOUBLE.replace("y[i] = 2 * x[i];", 'asm("wgmma.fence.sync.aligned;");'))
    rules = {found.rule for found in api.check(source, arch=arch)}
    assert "ascend-kernel" in rules and len(rules) > 1


def test_a_run_takes_the_target_that_reads_its_source():
    settings = Settings(arch=("dav-2201", "gfx1100", "sm_90"))
    names = [registry.target_to_run(Path(n), settings).name for n in ("a.ASC", "a.hip", "a.cu")]
    assert names == list(settings.arch)
    with pytest.raises(api.WorkbenchError, match="different languages"):
        registry.target_to_run(Path("a.cpp"), settings)


def test_checkers_are_listed_explained_and_disabled_like_rules(source, capsys):
    assert main(["rules"]) == 0
    assert re.search(r"shared-race\W+checker\W+Two threads", capsys.readouterr().out)
    assert main(["rules", "shared-race"]) == 0
    assert "__syncthreads()" in capsys.readouterr().out
    assert main(["convert", str(source), "--disable", "shared-race"]) == 0
    assert main(["convert", str(source), "--disable", "shared-rac"]) == 2
    assert "did you mean 'shared-race'" in capsys.readouterr().err
    ids = [rule.id for rule in api.rules()]
    assert len(ids) == len(set(ids))


def test_each_fault_that_a_runtime_reports_has_a_page():
    call = re.compile(
        r'\b(?:report\w*|fault_event|raise_device_fault|fail)\(\s*(?:\w+, )?"([a-z-]+)",'
    )
    files = Path(registry.__file__).parent.rglob("*.cpp")
    reported = {id for file in files for id in call.findall(file.read_text())}
    assert "deadlock" in reported
    assert reported - {"unsupported"} <= checker_ids()
