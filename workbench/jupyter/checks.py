"""What an exercise's check cell calls."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.classroom.lessons import CHECK_MIME_TYPE
from workbench.errors import WorkbenchError


@contextmanager
def check(exercise: str) -> Iterator[None]:
    """Show whether the block's assertions hold. A failure does not stop "Run All"."""
    from IPython.display import display

    from workbench.jupyter.html import box

    try:
        yield
    except (AssertionError, WorkbenchError) as error:
        passed, advice = False, str(error)
    except NameError as error:
        passed, advice = False, f"{error}. Run the cells above first."
    except Exception as error:
        passed, advice = False, f"{type(error).__name__}: {error}"
    else:
        passed, advice = True, ""
    title = f"{exercise}: {'passed' if passed else 'not yet'}"
    result = {
        CHECK_MIME_TYPE: {"exercise": exercise, "passed": passed, "advice": advice},
        "text/html": box(passed, title, [advice]),
        "text/plain": f"{title}\n{advice}".strip(),
    }
    display(result, raw=True)
