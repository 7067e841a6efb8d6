"""`python -m benchmarks [NAME...]` prints each ratio beside its limit, and fails if one is past."""

import argparse
import importlib
import pkgutil
import sys
import traceback
from pathlib import Path

from benchmarks._harness import Ratio
from workbench.errors import WorkbenchError, unknown_name
from workbench.toolchain.parallel import core_count


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(str(unknown_name("benchmark", unknown[0], known)))
    print(f"cores: {core_count()}")
    failed = [name for name in names if not _holds(name)]
    print(f"\nnot met: {', '.join(failed)}" if failed else "\nall limits hold")
    return int(bool(failed))


def _holds(name: str) -> bool:
    """One benchmark that breaks does not stop the others."""
    print(f"\n{name}", flush=True)
    holds = True
    try:
        for ratio in importlib.import_module(f"benchmarks.{name}").run():
            print(_row(ratio), flush=True)
            holds &= ratio.holds
    except WorkbenchError as error:
        print(f"  could not run: {error}")
        return False
    except Exception:
        traceback.print_exc()
        return False
    return holds


def _row(ratio: Ratio) -> str:
    bounds = (("at least", ratio.at_least), ("at most", ratio.at_most))
    limit = ", ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
    state = "" if not limit else "ok" if ratio.holds else "NOT MET"
    parts = f"({ratio.measured:.4g} / {ratio.baseline:.4g} {ratio.unit})"
    return f"  {ratio.name:<52}{ratio.value:>9.3g}  {limit:<14} {state:<8}{parts}"


if __name__ == "__main__":
    sys.exit(main())
