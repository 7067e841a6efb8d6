"""Tie an operator to the operator that computes its gradient."""

from workbench.backends.ascend.convert.expr import FLOATS
from workbench.backends.ascend.operators.signature import Signature, Tensor
from workbench.errors import WorkbenchError

_MODULE = '''\
"""The gradient of torch.ops.ascend_ops.{name}."""

import torch


def setup_context(ctx, inputs, output):
    {inputs}, = inputs
    {outputs} = output
    ctx.save_for_backward({saved})
    ctx.scalars = {scalars}
    ctx.shapes = {shapes}


def backward(ctx, {gradients}):
    saved = ctx.saved_tensors
    results = torch.ops.ascend_ops.{backward}({arguments})
    results = results if isinstance(results, tuple) else (results,)
    return {returned},


torch.library.register_autograd("ascend_ops::{name}", backward, setup_context=setup_context)
'''


def autograd_module(name: str, forward: Signature, backward_name: str, backward: Signature) -> str:
    """Parameters are matched by name. The backward kernel's other inputs are the gradients."""
    values = {one.name: f"{one.name}_out" for one in forward.outputs}
    values |= {one.name: f"{one.name}_in" for one in forward.inputs}
    scalars = [one.value for one in forward.scalars]
    incoming = [one.name for one in backward.inputs if one.name not in values]
    differentiable = [one.name for one in forward.outputs if one.type in FLOATS]
    if len(incoming) != len(differentiable) or not incoming:
        raise WorkbenchError(
            f"the gradient kernel must read one gradient for each floating-point result of {name} "
            f"({len(differentiable)}), and its other arrays must have the names that they have in "
            f"the first kernel ({', '.join(values)}); "
            f"its new names are: {', '.join(incoming) or 'none'}"
        )
    if unknown := [one.value for one in backward.scalars if one.value not in scalars]:
        raise WorkbenchError(
            f"the gradient kernel takes {', '.join(unknown)}, and the first kernel does not"
        )
    saved = [one.name for one in backward.inputs if one.name in values]
    sources = {array: f"saved[{number}]" for number, array in enumerate(saved)}
    sources |= {
        array: f"{output}_grad" for array, output in zip(incoming, differentiable, strict=True)
    }
    arguments = [sources[one.name] for one in backward.inputs]
    arguments += (f"ctx.scalars[{scalars.index(one.value)}]" for one in backward.scalars)
    if backward.takes_shape:
        arguments.append(
            f"ctx.shapes[{forward.inputs.index(forward.main)}]" if forward.main else "None"
        )
    results = _gradient_of_each(forward, backward)
    returned = [
        _reduced(one, n, results[one.name], backward) if one.name in results else "None"
        for n, one in enumerate(forward.inputs)
    ]
    others = [*(f"{one}_" for one in scalars), *(["shape"] if forward.takes_shape else [])]
    return _MODULE.format(
        name=name,
        backward=backward_name,
        inputs=", ".join([*(values[one.name] for one in forward.inputs), *others]),
        outputs=", ".join(f"{one.name}_out" for one in forward.outputs),
        saved=", ".join(values[array] for array in saved),
        scalars=f"[{', '.join(f'{one}_' for one in scalars)}]",
        shapes=f"[{', '.join(f'{values[one.name]}.shape' for one in forward.inputs)}]",
        gradients=", ".join(f"{one.name}_grad" for one in forward.outputs),
        arguments=", ".join(arguments),
        returned=", ".join([*returned, *("None" for _ in others)]),
    )


def _gradient_of_each(forward: Signature, backward: Signature) -> dict[str, int]:
    """Which result of the backward kernel belongs to each input: by name, or else by order."""
    inputs = [one.name for one in forward.inputs if one.type in FLOATS]
    results = [one.name.lower().replace("_", "") for one in backward.outputs]
    found: dict[str, int] = {}
    for name in inputs:
        plain = name.lower().replace("_", "")
        spellings = (f"grad{plain}", f"{plain}grad", f"d{plain}", f"g{plain}")
        if numbers := [number for number, result in enumerate(results) if result in spellings]:
            found[name] = numbers[0]
    if len(found) == len(results):
        return found
    if len(inputs) != len(results):
        raise WorkbenchError(
            f"name the gradient kernel's results after the inputs: grad_{', grad_'.join(inputs)}"
        )
    return {name: number for number, name in enumerate(inputs)}


def _reduced(tensor: Tensor, position: int, number: int, backward: Signature) -> str:
    """An input that many elements share gets the sum of their gradients."""
    result = f"results[{number}]"
    if backward.outputs[number].shape == tensor.shape:
        return result
    return (
        f"{result}.sum(-1)"
        if tensor.shape == "rows"
        else f"{result}.sum_to_size(ctx.shapes[{position}])"
    )
