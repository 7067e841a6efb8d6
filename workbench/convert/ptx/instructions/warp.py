"""Shuffles, matches and barriers, on logical 32-lane warps."""

from workbench.convert.ptx.instructions.selection import destinations
from workbench.convert.ptx.parser import Argument
from workbench.convert.ptx.step import Step, instruction
from workbench.convert.ptx.values import F32, PREDICATE, U32

_SHUFFLES = {"up": "shfl_up", "down": "shfl_down", "bfly": "shfl_xor", "idx": "shfl"}
_BLOCK_VOTES = {"popc": "__syncthreads_count", "and": "__syncthreads_and", "or": "__syncthreads_or"}


def _of_warp(step: Step, name: str, *arguments: str, header: str = "warp.h") -> str:
    step.whole.headers.add(header)
    return f"cuda_compat::{name}({', '.join(arguments)})"


def _member_mask(step: Step, operands: int) -> str:
    """The last operand of a `.sync` instruction. The older forms have none, and mean all lanes."""
    if not step.take("sync"):
        step.expect(operands)
        return "0xffffffffu"
    step.expect(operands + 1)
    return step.read(step.operands[-1], U32, exact=False)


@instruction("shfl", header="ptx_warp.h")
def shuffle(step: Step) -> None:
    mode, of, mask = step.require(*_SHUFFLES), step.type("b32"), _member_mask(step, 4)
    (target, found), (source, by, control) = destinations(step), step.operands[1:4]
    if isinstance(source, Argument | str) and step.variable(source)[1] == F32:
        of = F32
    value, distance = step.read(source, of, exact=False), step.read(by, U32, exact=False)
    if not found and step.constant(control) == (0 if mode == "up" else 31):
        name = f"{_SHUFFLES[mode]}_sync"
        return step.write(target, _of_warp(step, name, mask, value, distance), of)
    arguments = [step.helper(mode), value, distance, step.read(control, U32, exact=False)]
    if found:
        arguments.append("&" + step.read(found, PREDICATE))
    return step.write(target, step.call("shfl", *arguments), of)


@instruction("match", header="ptx_warp.h")
def match(step: Step) -> None:
    mode, of, mask = step.require("any", "all"), step.type("b32", "b64"), _member_mask(step, 2)
    target, all_equal = destinations(step)
    value = step.read(step.operands[1], of)
    lanes = _of_warp(step, "match_any_sync", mask, value, header="warp_match.h")
    if mode == "any":
        return step.write(target, lanes, U32)
    lanes = step.remember("lanes", lanes)
    agree = step.remember("agree", f"{lanes} == {_of_warp(step, 'ballot_sync', mask, 'true')}")
    if all_equal:
        step.write(all_equal, agree, PREDICATE)
    return step.write(target, f"{agree} ? {lanes} : 0", U32)


@instruction("elect", header="ptx_warp.h")
def elect(step: Step) -> None:
    mask = _member_mask(step, 1)
    target, is_leader = destinations(step)
    leader = step.remember("leader", f"__ffs({_of_warp(step, 'ballot_sync', mask, 'true')}) - 1u")
    step.write(target, leader, U32)
    if is_leader:
        step.write(is_leader, f"{leader} == {_of_warp(step, 'lane_id')}", PREDICATE)


@instruction("bar barrier", header="ptx_warp.h")
def barrier(step: Step) -> None:
    """Without a count of threads, each of the 16 barriers waits for the whole block."""
    if step.take("warp"):
        return step.emit(_of_warp(step, "syncwarp", _member_mask(step, 0)) + ";")
    step.take("cta"), step.take("aligned")
    kind = step.require("sync", "red", "arrive")
    if kind == "arrive" or len(step.operands) > (3 if kind == "red" else 1):
        advice = "let the whole block meet at __syncthreads()"
        step.refuse(f"AMD's GPUs have no named barrier for part of a block; {advice}")
    if kind == "sync":
        return step.emit("__syncthreads();")
    step.expect(3)
    function, of = _BLOCK_VOTES[step.require(*_BLOCK_VOTES)], step.type("u32", "pred")
    return step.result(f"{function}({step.read(step.operands[2], PREDICATE)})", of)
