"""Link-only stand-ins for the ROCm libraries that are too large to download.

A program linked to one needs the real library by name, and loads that on a machine with ROCm.
"""

import re
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.toolchain.locate import Rocm
from workbench.toolchain.process import run_process

_SECONDS = 120
# Each library's folder of headers, and the start of its functions' names.
_LIBRARIES = {
    "rocblas": ("rocblas", "rocblas_"),
    "rocrand": ("rocrand", "rocrand_"),
    "rccl": ("rccl", "nccl"),
    "roctx64": ("roctracer", "roctx"),
}
_STOP = """
int dprintf(int, const char *, ...);
void abort(void);
static void stop(void) {
  dprintf(2, "lib%s is a stand-in for linking only; install ROCm to run this program\\n", NAME);
  abort();
}
"""


def write_stub_libraries(rocm: Rocm, clang: Path) -> None:
    for name, (headers, prefix) in _LIBRARIES.items():
        link = rocm.library_dir / f"lib{name}.so"
        if link.exists() or not link.is_symlink():
            continue
        library = rocm.library_dir / link.readlink().name
        source = library.with_name(f"{name}.c")
        source.write_text(_stub_source(name, rocm.include_dir / headers, prefix))
        flags = ["-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", f"-Wl,-soname,{library.name}"]
        command = [str(clang), "--no-default-config", *flags, str(source), "-o", str(library)]
        result = run_process(command, timeout=_SECONDS)
        if result.status != 0:
            raise WorkbenchError(f"{clang} cannot build {library.name}: {result.stderr}")
        source.unlink()
        for full_name in _names_known_to_cmake(rocm, library):
            library.with_name(full_name).symlink_to(library.name)


def _stub_source(name: str, headers: Path, prefix: str) -> str:
    text = "".join(path.read_text(errors="replace") for path in sorted(headers.rglob("*.h")))
    functions = sorted(set(re.findall(rf"\b({prefix}\w+)\s*\(", text)))
    aliases = (f'void {function}(void) __attribute__((alias("stop")));\n' for function in functions)
    return f'#define NAME "{name}"{_STOP}{"".join(aliases)}'


def _names_known_to_cmake(rocm: Rocm, library: Path) -> set[str]:
    """`find_package` fails unless the file with the full version in its name exists."""
    texts = (path.read_text() for path in rocm.library_dir.glob("cmake/*/*-targets-*.cmake"))
    return set(re.findall(rf"{re.escape(library.name)}(?:\.\d+)+", "".join(texts)))
