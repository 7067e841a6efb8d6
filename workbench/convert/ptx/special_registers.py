"""PTX's special registers that have a counterpart on AMD's GPUs."""

from dataclasses import dataclass

from workbench.convert.ptx.values import NAMESPACE, U32, U64, Type


@dataclass(frozen=True)
class SpecialRegister:
    text: str
    type: Type = U32
    headers: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


_DIMENSIONS = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
_OF_WARPS = {
    "laneid": "lane_id",
    "warpid": "warp_id",
    **{f"lanemask_{name}": f"lanemask_{name}" for name in ("eq", "lt", "le", "gt", "ge")},
}
_TIMER = f"{NAMESPACE}globaltimer()"
_SPARSE_IDS = (
    "`%smid` became __smid(), whose values have gaps on AMD's GPUs and exceed the number of "
    "multiprocessors; do not index an array of that size with it"
)

SPECIAL_REGISTERS = {
    **{
        f"%{name}.{axis}": SpecialRegister(f"uint32_t({variable}.{axis})")
        for name, variable in _DIMENSIONS.items()
        for axis in "xyz"
    },
    **{
        f"%{name}": SpecialRegister(f"cuda_compat::{function}()", headers=("warp.h",))
        for name, function in _OF_WARPS.items()
    },
    "%smid": SpecialRegister("__smid()", warnings=(_SPARSE_IDS,)),
    "%clock": SpecialRegister("uint32_t(clock64())"),
    "%clock_hi": SpecialRegister("uint32_t(clock64() >> 32)"),
    "%clock64": SpecialRegister("uint64_t(clock64())", U64),
    "%globaltimer": SpecialRegister(_TIMER, U64),
    "%globaltimer_lo": SpecialRegister(f"uint32_t({_TIMER})"),
    "%globaltimer_hi": SpecialRegister(f"uint32_t({_TIMER} >> 32)"),
}
