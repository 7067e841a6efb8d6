"""Turn the guards of a matrix product into its sizes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    COMPARISONS,
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Expr,
    Refusal,
    apply,
    cast,
    substitute,
    transform,
    var,
    walk,
)
from workbench.backends.ascend.convert.matmul.form import SUM, Form
from workbench.backends.ascend.convert.ranges import Range

Check = tuple[Expr, str]


def arms(limit: Expr) -> Iterator[Expr]:
    """The values of which this is the lowest."""
    if limit.op == "min":
        for part in limit.args:
            yield from arms(part)
    else:
        yield limit


def _index_tests(form: Form) -> list[Expr]:
    nodes = walk(form.term, *(one.value for one in form.results))
    tests = (one for one in nodes if one.op in COMPARISONS and indices.is_index(one.args[0]))
    return [
        one for one in tests if one.variables and "load" not in one.ops and SUM not in one.variables
    ]


def _bounded(form: Form, whole: Range, ends_it: Callable[[Form], bool]) -> tuple[Form, Range]:
    """Takes out the tests `variable < bound` beyond which the form `ends_it`."""
    limits: dict[Expr, dict[Expr, Expr]] = defaultdict(dict)
    for test in _index_tests(form):
        gap = indices.linear(indices.minus(*test.args), whole.variable)
        is_plain = test.op in ("lt", "le") and not any(map(indices.may_wrap, test.args))
        if is_plain and gap and abs(gap[0]) == 1 and not gap[1].variables:
            rises = gap[0] == 1
            bound = indices.minus(ZERO, gap[1]) if rises else gap[1]
            bound = bound if rises == (test.op == "lt") else indices.plus(bound, ONE)
            limits[bound][test] = TRUE if rises else FALSE
    for bound, inside in limits.items():
        outside = {test: apply("not", truth) for test, truth in inside.items()}
        if ends_it(form.mapped(partial(substitute, replacements=outside))):
            form = form.mapped(partial(substitute, replacements=inside))
            whole = replace(whole, end=bound) if _covers(whole.end, bound) else whole.before(bound)
    return form, whole


def _covers(total: Expr, length: Expr) -> bool:
    """Whether `total` is `length` rounded up to whole tiles, or more."""
    terms = indices.polynomial(total)
    extra = terms.pop((), 0)
    if len(terms) != 1:
        return False
    ((factors, size),) = terms.items()
    if len(factors) != 1 or factors[0].op != "div" or factors[0].args[1].value != size:
        return False
    gap = indices.minus(factors[0].args[0], length)
    return gap.op == "const" and bool(gap.value + extra >= size - 1)


def _stores_nothing(form: Form) -> bool:
    return all(one.value is one.before for one in form.results)


def _adds_nothing(form: Form) -> bool:
    def is_zero(expr: Expr) -> bool:
        if expr.op in ("mul", "neg", "cast"):
            return any(map(is_zero, expr.args))
        return expr.op == "const" and expr.value == 0

    return is_zero(form.term) and form.term.ops.isdisjoint({"load", "unset"})


def without_guards(form: Form) -> tuple[Form, list[Check]]:
    """With two dimensions, and with ranges that end where the guards end them."""
    checks: list[Check] = []
    if len(form.dimensions) == 1:
        form, checks = _as_rows(form)
    if len(form.dimensions) != 2:
        many = len(form.dimensions) > 2
        raise Refusal(
            "a batch of matrix products" if many else "a result that has no rows and columns"
        )
    dimensions = []
    for one in form.dimensions:
        form, kept = _bounded(form, one, _stores_nothing)
        dimensions.append(kept)
    form, steps = _bounded(form, form.steps, _adds_nothing)
    for test in _index_tests(form):
        for truth in (TRUE, FALSE):
            for result in form.results:
                if substitute(result.value, {test: truth}) is result.before:
                    raise Refusal(
                        "a guard that leaves out a part of the product", array=result.array
                    )
    return replace(form, dimensions=tuple(dimensions), steps=steps), checks


def _as_rows(form: Form) -> tuple[Form, list[Check]]:
    """For a kernel that takes its row and its column from `index / width` and `index % width`."""
    form, flat = _bounded(form, form.dimensions[0], _stores_nothing)
    row, column = var("flat row"), var("flat column")

    def parts(expr: Expr) -> Expr | None:
        found = (
            indices.simplified(expr)
            if expr.op in ("div", "mod", "shr", "and") and indices.is_index(expr)
            else expr
        )
        is_split = found.op in ("div", "mod") and found.args[0] is flat.variable
        return found if is_split and not found.args[1].variables else None

    widths = {found.args[1] for one in walk(form.term) if (found := parts(one))}
    if len(widths) != 1 or flat.begin is not ZERO:
        return form, []
    width = widths.pop()

    def split(expr: Expr) -> Expr:
        found = parts(expr)
        if not found or found.args[1] is not width:
            return expr
        return cast(expr.type, row if found.op == "div" else column)

    whole = {flat.variable: indices.plus(indices.times(row, width), column)}
    form = form.mapped(lambda expr: substitute(transform(expr, split), whole))
    limits = list(filter(None, (_divided(one, width) for one in arms(flat.end))))
    started = apply(
        "div", indices.plus(flat.end, indices.minus(width, ONE)), indices.highest(width, ONE)
    )
    form, rows = _bounded(form, Range(row, ZERO, limits[0] if limits else started), _stores_nothing)
    # With too few threads, the kernel would stop in the middle of a row.
    enough = apply("le", indices.times(rows.end, width), flat.end)
    check = enough, "needs a thread for each element of the product"
    return replace(form, dimensions=(rows, Range(column, ZERO, width))), [check]


def _divided(total: Expr, width: Expr) -> Expr | None:
    """`total / width`, if `total` is written as such a multiple and is not from the launch."""
    terms, divisor = indices.polynomial(total), indices.polynomial(width)
    if len(terms) != 1 or len(divisor) != 1 or "launch" in total.ops:
        return None
    ((factors, count),), ((taken, part),) = terms.items(), divisor.items()
    if count % part or Counter(taken) - Counter(factors):
        return None
    return indices.expression(
        {tuple((Counter(factors) - Counter(taken)).elements()): count // part}
    )
