"""Write a product as a mixed kernel: the cube unit multiplies, the vector unit does the rest."""

from dataclasses import replace

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.emit import KernelWriter, Stage, block
from workbench.backends.ascend.convert.expr import GENERIC, ONE, ZERO, Expr, substitute, walk
from workbench.backends.ascend.convert.plan import ROW, Pass, Plan, Store
from workbench.backends.ascend.convert.product import PRODUCT, Matrix
from workbench.backends.ascend.convert.ranges import ELEMENT, Range
from workbench.backends.ascend.convert.scalars import C_TYPES, Names, Printer, identifier
from workbench.targets import Target


def _flag(value: object) -> str:
    return "true" if value else "false"


def _is_product(expr: Expr) -> bool:
    return expr.op == "load" and expr.value == PRODUCT


def _without_bias(plan: Plan) -> tuple[Plan, str | None]:
    """A sum that starts from `bias[column]` does so on the cube unit too, and so rounds alike."""
    users = [one for one in walk(*plan.expressions) if any(map(_is_product, one.args))]
    is_only_use = len(users) == 1 and not any(
        _is_product(store.value) for one in plan.passes for store in one.stores
    )
    if not is_only_use or users[0].op != "add":
        return plan, None
    bias, product = users[0].args
    if (
        bias.op != "load"
        or bias.type != "f32"
        or bias.args[0] is not ELEMENT
        or not _is_product(product)
    ):
        return plan, None
    return plan.mapped(lambda expr: substitute(expr, {users[0]: product})), bias.value


def _plain_result(plan: Plan, whole: Range) -> Matrix | None:
    """Where the product goes, if it is stored as it is."""
    match plan.passes:
        case (Pass(elements, (Store(array, index, value),)),) if elements == whole and _is_product(
            value
        ):
            start, second = (
                indices.simplified(substitute(index, {ELEMENT: ZERO, ROW: row}))
                for row in (ZERO, ONE)
            )
            return Matrix(array, "f32", start, indices.minus(second, start))
    return None


class MatmulWriter(KernelWriter):
    """Each vector core has a part of the result, which its cube core multiplies for it."""

    summary = "The cube unit multiplies, and vector calls do what follows the product."
    largest_tile = 1024

    def __init__(self, plan: Plan, name: str, target: Target) -> None:
        assert plan.product
        self._product = product = plan.product
        self._whole = Range(ELEMENT, ZERO, product.columns)
        plan, self._bias = _without_bias(plan)
        plain = _plain_result(plan, self._whole)
        self._result = plain or Matrix(PRODUCT, "f32", ZERO, product.columns)
        names = Names()
        for size, wish in (
            (product.rows, "rows"),
            (product.columns, "columns"),
            (product.depth, "depth"),
        ):
            names.field_for(size, wish)
        for matrix in (product.left, product.right, self._result):
            for part, wish in ((matrix.stride, "Stride"), (matrix.start, "Start")):
                if part.op != "const":
                    names.field_for(part, f"{identifier(matrix.array)}{wish}")
        arrays = plan.arrays | ({self._bias: "f32"} if self._bias else {})
        # The product comes last, since it lies in the workspace.
        arrays = {array: arrays[array] for array in sorted(arrays, key=lambda one: one == PRODUCT)}
        if plain:
            plan = replace(plan, passes=())
            del arrays[PRODUCT]
        super().__init__(plan, name, target, names, arrays)

    def _size(self, expr: Expr) -> str:
        return str(expr.value) if expr.op == "const" else self._names.field_for(expr, "size")

    def _parameters(self) -> dict[str, str]:
        *arrays, tiling = super()._parameters().items()
        own = {name: text for name, text in arrays if name != f"{identifier(PRODUCT)}Address"}
        return dict([*own.items(), ("workspace", "__kfc_workspace__ GM_ADDR workspace"), tiling])

    def _fields(self) -> list[str]:
        return ["TCubeTiling cubeTiling;", *super()._fields()]

    def _entry(self, declaration: str) -> tuple[str, list[str]]:
        return "__mix__(1, 2)", [
            declaration,
            "// From here on, the cube core only serves its two vector cores.",
            "REGIST_MATMUL_OBJ(&kernel.pipe, GetSysWorkSpacePtr(), kernel.cube, "
            "&tiling.cubeTiling);",
        ]

    def _cube_type(self, element: str) -> str:
        flags = (_flag(one.is_transposed) for one in (self._product.left, self._product.right))
        return f"<{element}, {', '.join(flags)}>"

    def _public(self, parameters: str, process: list[str]) -> list[str]:
        members = [
            "AscendC::TPipe pipe;",
            f"Cube{self._cube_type(C_TYPES[self._product.left.type])} cube;",
        ]
        return [
            *super()._public(parameters.replace("__kfc_workspace__ ", ""), process),
            "",
            *members,
        ]

    def _set_up(self) -> list[str]:
        return [
            line.replace(f"){identifier(PRODUCT)}Address", ")workspace")
            for line in super()._set_up()
        ]

    def _members(self) -> list[str]:
        hidden = ["AscendC::TPipe pipe;", *([] if self._plan.passes else ["int64_t row;"])]
        members = [line for line in super()._members() if line not in hidden]
        return (
            [*members, "Part part;"]
            if self._plan.passes
            else [*members[members.index("") + 1 :], "Part part;"]
        )

    def _tile(self) -> int:
        return super()._tile() if self._plan.passes else self.largest_tile

    def _corner(self, matrix: Matrix, row: str | None, column: str | None) -> str:
        """The matrix from this core's first row and column."""
        row, column = (column, row) if matrix.is_transposed else (row, column)
        start = None if matrix.start is ZERO else self._size(matrix.start)
        terms = (start, row and f"{row} * {self._size(matrix.stride)}", column)
        return f"{identifier(matrix.array)}Gm[{' + '.join(filter(None, terms))}]"

    def _process(self, loops: list[str]) -> list[str]:
        left, right, product = self._product.left, self._product.right, self._product
        shape = (
            left.stride if left.is_transposed else product.rows,
            product.columns if right.is_transposed else right.stride,
            product.depth if left.is_transposed else left.stride,
            right.stride if right.is_transposed else product.depth,
            self._result.stride,
        )
        a, b = self._corner(left, "part.row", None), self._corner(right, None, "part.column")
        lines = [
            "part = PartOf(tiling.cubeTiling);",
            "if (part.rows <= 0 || part.columns <= 0) return;",
            f"cube.SetOrgShape({', '.join(map(self._size, shape))});",
            f"cube.SetTensorA({a}, {_flag(left.is_transposed)});",
            f"cube.SetTensorB({b}, {_flag(right.is_transposed)});",
            *([f"cube.SetBias({identifier(self._bias)}Gm[part.column]);"] if self._bias else []),
            "cube.SetTail(part.rows, part.columns);",
            f"cube.IterateAll({self._corner(self._result, 'part.row', 'part.column')});",
            "cube.End();",
        ]
        return (
            [*lines, *block("for (row = part.row; row < part.row + part.rows; ++row)", loops)]
            if loops
            else lines
        )

    def _loop(self, stage: Stage, number: str) -> list[str]:
        begin, end = "part.column", "part.column + part.columns"
        if stage.elements.begin is not ZERO:
            begin = f"Larger<int64_t>({begin}, {self._printer.text(stage.elements.begin, 'first')})"
        if stage.elements.end is not self._whole.end:
            end = f"Smaller<int64_t>({end}, {self._printer.text(stage.elements.end, 'length')})"
        return self._tiles(stage, begin, end, self._calls(stage, number))

    def tiling(self) -> list[str]:
        host = Printer(None)
        checks = [(host.text(test), words) for test, words in self._product.checks]
        return [
            f"{self._title}Tiling tiling;",
            *(f"tiling.{name} = {host.text(expr)};" for expr, name in self._names.fields.items()),
            *(f'ascend_compat::Require({test}, "{self._name} {words}");' for test, words in checks),
        ]

    def reserve(self) -> list[str]:
        rows, columns = map(self._size, (self._product.rows, self._product.columns))
        own = f"sizeof(float) * {rows} * {columns}" if self._plan.passes else "0"
        return [
            f"if ({rows} <= 0 || {columns} <= 0) return;",
            f"const ascend_compat::Workspace workspace(ascend_compat::WorkspaceBytes({own}));",
        ]

    def launch(self, element: str = "") -> list[str]:
        product = self._product
        sizes = ", ".join(map(self._size, (product.rows, product.columns, product.depth)))
        types = self._cube_type(
            element if product.left.type == GENERIC else C_TYPES[product.left.type]
        )
        arrays = [f"(GM_ADDR){array}" for array in self._arrays if array != PRODUCT]
        arguments = ", ".join([*arrays, "(GM_ADDR)workspace.data_ptr()", "tiling"])
        kernel = f"{self._name}_kernel{f'<{element}>' if element else ''}"
        return [
            f"tiling.cubeTiling = ascend_compat::CubeTiling{types}({sizes}, {_flag(self._bias)});",
            "const uint32_t cores = ascend_compat::BlocksFor(tiling.cubeTiling);",
            f"{kernel}<<<cores, nullptr, stream>>>({arguments});",
        ]
