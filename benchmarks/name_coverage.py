"""Of the names that hipify-perl maps to something in ROCm's headers, the share that we map too."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio
from benchmarks._hipify import hipify_perl
from workbench.convert import convert
from workbench.settings import Settings
from workbench.toolchain.locate import find_toolchain

_SUBSTITUTIONS = re.compile(r"^sub simpleSubstitutions .*?^}", re.MULTILINE | re.DOTALL)
_PAIR = re.compile(r'subst\("(\w+)", "(\w+)"')


def run() -> Iterator[Ratio]:
    rocm = set()
    for header in find_toolchain().rocm.include_dir.rglob("*.h*"):
        if "thrust" not in header.parts and "rocprim" not in header.parts:
            rocm.update(re.findall(r"\w+", header.read_text(errors="replace")))
    (table,) = _SUBSTITUTIONS.findall(hipify_perl().read_text())
    wanted = {name for name, hip in _PAIR.findall(table) if hip != name and hip in rocm}
    text = "".join(f"auto x{index} = {name};\n" for index, name in enumerate(sorted(wanted)))
    conversion = convert(Path("names.cu"), Settings(), text=text)
    left = wanted.intersection(re.findall(r"\w+", conversion.main.converted))
    # The fp8 names stay, and a support header gives them NVIDIA's encoding.
    left -= set(re.findall(r"\w+", "".join(conversion.support_headers.values())))
    if left:
        print(f"  not mapped: {', '.join(sorted(left))}")
    yield Ratio("hipify-perl's names", len(wanted - left), len(wanted), at_least=1, unit="names")
