import json
import shutil
import zipfile

import pytest


@pytest.fixture
def verify(cli, scenarios):
    return lambda *options, name="structs", source=scenarios: cli(
        "verify", source, "--runner", "sim", *options, "--", name
    )


@pytest.fixture
def saved(verify, tmp_path):
    assert verify("--save-reference", tmp_path / "run.ref").returncode == 0
    return tmp_path / "run.ref"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members["reference.json"])
    change(index, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"reference.json": json.dumps(index)}).items():
            archive.writestr(name, data)


def test_a_port_is_compared_with_the_saved_data(verify, saved):
    result = verify("--reference", saved)
    assert result.returncode == 0 and "as saved in run.ref" in result.stdout

    def spoil(index, members):
        name = index["runs"][0]["readbacks"][0]["data"]
        members[name] = b"x" + members[name][1:]

    rewrite(saved, spoil)
    result = verify("--reference", saved)
    assert result.returncode == 1 and "out[0].tag" in result.stdout


def test_a_reference_from_other_inputs_is_refused(verify, saved, scenarios, tmp_path):
    edited = tmp_path / "edited.cu"
    edited.write_text(scenarios.read_text().replace("N = 128", "N = 64"))
    for result, message in [
        (verify("--reference", saved, name="silent"), "other arguments (structs)"),
        (verify("--reference", saved, "-DEXTRA"), "other macros (none)"),
        (verify("--reference", saved, source=edited), "other sources"),
    ]:
        assert result.returncode == 2 and message in result.stderr


def test_a_newer_or_damaged_reference_is_refused(verify, saved, tmp_path):
    (tmp_path / "cut.ref").write_bytes(saved.read_bytes()[:-30])
    shutil.copy(saved, tmp_path / "hollow.ref")
    rewrite(tmp_path / "hollow.ref", lambda index, _: index["runs"][0].pop("launches"))
    rewrite(saved, lambda index, _: index.update(version=2))
    for name, message in [
        ("run", "has version 2"),
        ("cut", "damaged"),
        ("hollow", "damaged"),
        ("absent", "cannot read"),
    ]:
        result = verify("--reference", tmp_path / f"{name}.ref")
        assert result.returncode == 2 and message in result.stderr


def test_saving_replaces_only_an_earlier_reference(verify, saved, tmp_path):
    assert verify("--save-reference", saved).returncode == 0
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert verify("--save-reference", notes).returncode == 2
    assert notes.read_text() == "mine"


def test_a_run_that_crashed_is_not_saved(verify, tmp_path):
    result = verify("--save-reference", tmp_path / "run.ref", name="crash")
    assert result.returncode == 1 and "crashed" in result.stderr
    assert not (tmp_path / "run.ref").exists()
