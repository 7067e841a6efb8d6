"""Set-up, against small made-up packages and a snapshot archive on loopback."""

import hashlib
import io
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from workbench.errors import WorkbenchError
from workbench.toolchain import install, locate
from workbench.toolchain.install import conda, debian, rocm
from workbench.toolchain.requirements import conda_specs, missing_specs

VERSION = "#define HIP_VERSION_MAJOR {}\n#define HIP_VERSION_MINOR 1\n"
HEADERS = {"include/hip/hip_version.h": VERSION.format(7)}
LIBRARIES = {"lib/libamdhip64.so": "", "amdgcn/bitcode/ocml.bc": ""}
COMPILERS = ("bin/clang++", "bin/ld.lld", "targets/x86_64-linux/include/x")


def deb(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:xz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"./usr/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    members = {"debian-binary": b"2.0\n\n", "data.tar.xz": data.getvalue()}
    return b"!<arch>\n" + b"".join(
        f"{name:<48}{len(body):<10}`\n".encode() + body + b"\n" * (len(body) % 2)
        for name, body in members.items()
    )


def conda_files():
    records = (
        f"{spec.replace('=', '-') if '=' in spec else f'{spec}-1'}.0-0" for spec in conda_specs()
    )
    return dict.fromkeys([*COMPILERS, *(f"conda-meta/{record}.json" for record in records)], "")


@pytest.fixture
def archive(monkeypatch):
    """Serves `archive.files` by SHA-1, and lists what was asked for in `archive.asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = server.files.get(self.path.removeprefix("/file/"))
            self.send_response(200 if body else 404)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.asked = []
    server.files = {hashlib.sha1(body).hexdigest(): body for body in map(deb, (HEADERS, LIBRARIES))}
    pinned = [
        debian.Package(f"p{number}_7.1_amd64.deb", hashlib.sha256(body).hexdigest(), sha1)
        for number, (sha1, body) in enumerate(server.files.items())
    ]
    monkeypatch.setattr(rocm, "pinned_packages", lambda: pinned)
    monkeypatch.setenv("WORKBENCH_SNAPSHOT_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path, write_tree, archive):
    """With no Debian mirror, ROCm or conda. Returns the prefixes that conda-forge was asked for."""
    asked = []

    async def from_conda_forge(prefix, channel, progress):
        asked.append(write_tree(prefix, conda_files()))

    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    monkeypatch.setattr(locate, "rocm_candidates", lambda: [tmp_path / "opt"])
    monkeypatch.setattr(debian, "debian_mirror", lambda: None)
    monkeypatch.setattr(conda, "_install", from_conda_forge)
    locate.find_toolchain.cache_clear()
    yield asked
    locate.find_toolchain.cache_clear()


def set_up():
    return install.install_toolchain(lambda _: None)


def test_concurrent_and_later_runs_install_once(archive, bare_machine):
    with ThreadPoolExecutor(3) as pool:
        toolchains = [job.result() for job in [pool.submit(set_up) for _ in range(3)]]
    assert {toolchain.rocm.version for toolchain in (*toolchains, set_up())} == {"7.1.0"}
    assert (len(archive.asked), len(bare_machine)) == (2, 1)


def test_a_failed_run_is_taken_up_where_it_stopped(archive):
    sha1, body = archive.files.popitem()
    with pytest.raises(WorkbenchError, match=r"(?s)p1_7\.1_amd64\.deb.*404.*ROCM_PATH"):
        set_up()
    with pytest.raises(WorkbenchError, match="run `workbench setup`"):
        locate.find_toolchain()
    archive.files[sha1] = body
    set_up()
    assert archive.asked[2:] == [f"/file/{sha1}"]


def test_the_toolchain_of_an_earlier_release_gains_what_it_lacks(archive, bare_machine):
    prefix = set_up().prefix
    (prefix / "kept").touch()
    next(prefix.glob("conda-meta/libcufft-dev-*")).unlink()
    (locate.home() / "rocm" / locate.STAMP).write_text("")
    set_up(), set_up()
    assert (len(archive.asked), len(bare_machine)) == (4, 2)
    assert (prefix / "kept").exists()


def test_a_file_with_another_hash_is_refused(archive):
    archive.files = dict.fromkeys(archive.files, deb({"include/other.h": ""}))
    with pytest.raises(WorkbenchError, match="its SHA-256 differs"):
        set_up()
    assert not (locate.home() / "rocm").exists()


@pytest.mark.parametrize("lost", [locate.STAMP, "bin/ld.lld"])
def test_a_half_made_or_damaged_prefix_is_made_again(bare_machine, lost):
    (set_up().prefix / lost).unlink()
    assert (set_up().prefix / lost).exists()
    assert len(bare_machine) == 2


@pytest.mark.parametrize(("version", "is_used"), [("7.3", True), ("6.4", False)])
def test_the_mirrors_other_version_is_the_last_resort(archive, monkeypatch, version, is_used):
    def download(mirror, suite, names, folder):
        folder.mkdir(exist_ok=True)
        (folder / f"p0_{version}_amd64.deb").write_bytes(deb(HEADERS | LIBRARIES))
        return list(folder.iterdir())

    monkeypatch.setattr(debian, "debian_mirror", lambda: "mirror")
    monkeypatch.setattr(debian, "download_from_mirror", download)
    archive.files = {}
    if is_used:
        assert set_up().rocm.version == "7.1.0"
    else:
        with pytest.raises(WorkbenchError, match="does not have ROCm 7"):
            set_up()


@pytest.mark.parametrize(("major", "is_used"), [(7, True), (6, False)])
def test_an_installed_rocm_7_is_used(tmp_path, write_tree, archive, major, is_used):
    write_tree(tmp_path / "opt", LIBRARIES | dict.fromkeys(HEADERS, VERSION.format(major)))
    assert (set_up().rocm.root == tmp_path / "opt") == is_used == (not archive.asked)


def test_an_activated_conda_environment_is_used_if_it_is_whole(tmp_path, write_tree, monkeypatch):
    prefix = write_tree(tmp_path / "env", conda_files())
    monkeypatch.setenv("CONDA_PREFIX", str(prefix))
    assert set_up().prefix == prefix
    record = next(prefix.glob("conda-meta/clangxx-*"))
    record.rename(record.with_name("clangxx-22.10.0-0.json"))
    assert missing_specs(prefix) == ["clangxx=22.1"]
    assert set_up().prefix == locate.home() / "conda"
