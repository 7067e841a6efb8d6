"""Branches, the end of a thread, and hints that change no result."""

from workbench.convert.ptx.step import Step, instruction


@instruction("bra", 1)
def branch(step: Step) -> None:
    step.take("uni")
    (target,) = step.operands
    if not isinstance(target, str) or target not in step.whole.labels:
        step.refuse("its label is not in the same statement")
    step.emit(f"goto {step.whole.labels[target]};")


@instruction("exit")
def exit_thread(step: Step) -> None:
    if not step.whole.may_return:
        advice = "return from each caller instead"
        step.refuse(f"HIP ends a single thread only when its kernel returns; {advice}")
    step.emit("return;")


@instruction("prefetch prefetchu applypriority discard pmevent setmaxnreg griddepcontrol")
def hint(step: Step) -> None:
    step.modifiers.clear()
    step.emit(f"/* {step.opcode} changes no result, and HIP has no such hint. */")
