"""The steps of a translation, and how each framework writes them."""

import keyword
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_AROUND_THE_LAYER = ("transpose", "unsqueeze", "abs", "pad", "crop", "scale", "squeeze")
_ASKS_FOR_INDICES = ("return_indices", "with_index_outputs")
_TAKEN_NAMES = {"float", "indices", "keras", "layer", "tensor", "torch", *keyword.kwlist}
_END = 2**63 - 1  # How ONNX's Slice says "to the end".


class Step(NamedTuple):
    """The target's layer, as `Spec.from_dialect` takes it, or an operation around it."""

    name: str
    arguments: dict[str, Any]


def is_layer(step: Step) -> bool:
    return step.name not in _AROUND_THE_LAYER


def gives_indices(step: Step) -> bool:
    return any(step.arguments.get(name) for name in _ASKS_FOR_INDICES)


def as_onnx(step: Step, opset: int) -> Step:
    """The operator, with its attributes and constant inputs by name."""
    name, given = step
    if is_layer(step):
        return Step(name, {key: value for key, value in given.items() if key != "return_indices"})
    if name == "pad":
        value = "constant_value" if opset >= 11 else "value"
        return Step("Pad", {"pads": given["before"] + given["after"], value: given["value"]})
    if name == "crop":
        ends = [_END if stop is None else stop for stop in given["stop"]]
        return Step("Slice", {"starts": given["start"], "ends": ends})
    if name == "transpose":
        return Step("Transpose", {"perm": given["axes"]})
    if name == "scale":
        return Step("Mul", {"B": given["factor"]})
    return Step(name.capitalize(), given)


def torch_pads(step: Step) -> list[Any]:
    """From the last axis back, as far as any is padded."""
    pairs = list(zip(step.arguments["before"], step.arguments["after"], strict=True))
    first = next(axis for axis, pair in enumerate(pairs) if pair != (0, 0))
    return [amount for pair in reversed(pairs[first:]) for amount in pair]


def check_names(shape: Sequence[int | str]) -> None:
    """Each name of a length becomes a variable of the code."""
    if taken := _names_in(shape) & _TAKEN_NAMES:
        raise ValueError(
            f"shape has the name {min(taken)!r}, which means something else in the code; "
            "use another, such as H"
        )


def code_lines(
    steps: Sequence[Step], dialect: str, version: str | None, shape: Sequence[int | str]
) -> list[str]:
    """Statements that turn `x` into the result."""
    x = "tensor" if "x" in _names_in(shape) else "x"
    used = _names_in([step.arguments for step in steps if step.name in ("pad", "crop")])
    lines = [
        f"{length} = {x}.shape[{axis}]"
        for axis, length in enumerate(shape)
        if length in used and shape.index(length) == axis
    ]
    lines += [
        f"# Set {name} so that {x}.shape[{axis}] is {length}."
        for axis, length in enumerate(shape)
        for name in sorted(_names_in([length]) & used - set(shape))
    ]
    write = {"torch": _torch, "keras": _keras, "tract": _tract}.get(dialect, _plain)
    has_indices = False
    for step in steps:
        if is_layer(step) and dialect in ("torch", "keras"):
            module = "torch.nn" if dialect == "torch" else "keras.layers"
            tupled = {k: tuple(v) if isinstance(v, list) else v for k, v in step.arguments.items()}
            lines.insert(0, f"layer = {module}.{call_text(Step(step.name, tupled))}")
        operands = {x: step}
        if has_indices:
            fill = {"value": -1} if step.name == "pad" else {}
            operands["indices"] = Step(step.name, step.arguments | fill)
        has_indices |= gives_indices(step)
        for name, each in operands.items():
            written = as_onnx(each, int(version or 0)) if dialect == "onnx" else each
            results = f"{name}, indices" if gives_indices(step) else name
            lines.append(f"{results} = {write(written, name)}")
    return lines


def call_text(step: Step) -> str:
    return f"{step.name}({', '.join(_keywords(step))})"


def _names_in(values: Sequence[Any]) -> set[str]:
    """The symbols of the sizes among `values`, at any depth."""
    names: set[str] = set()
    for value in values:
        if isinstance(value, str):
            names.update(re.findall(r"[A-Za-z_]\w*", value))
        elif isinstance(value, list | dict):
            names |= _names_in(list(value.values()) if isinstance(value, dict) else value)
    return names


def _listed(values: Sequence[Any]) -> str:
    """Sizes that are text are expressions, so they get no quotes."""
    return ", ".join(map(str, values))


def _keywords(step: Step) -> list[str]:
    return [
        f"{key}=[{_listed(value)}]" if isinstance(value, list) else f"{key}={value!r}"
        for key, value in step.arguments.items()
    ]


def _number(value: float) -> str:
    return 'float("-inf")' if value == float("-inf") else repr(value)


def _plain(step: Step, x: str) -> str:
    if step.name in ("crop", "scale"):
        return _python(step, x)
    return f"{step.name}({', '.join([x, *_keywords(step)])})"


def _tract(step: Step, x: str) -> str:
    """tract needs the number of channels, which the step leaves as None if it is unknown."""
    if step.arguments.get("input_channels", 0) is not None:
        return _plain(step, x)
    layout = step.arguments.get("data_format", "NCHW")
    channels = f"{x}.shape[{-1 if layout.endswith('C') else layout.index('C')}]"
    known = Step(step.name, {key: each for key, each in step.arguments.items() if each is not None})
    counts = [f"input_channels={channels}", f"output_channels={channels}"]
    return f"{step.name}({', '.join([x, *_keywords(known), *counts])})"


def _python(step: Step, x: str) -> str:
    """What needs only Python's own syntax."""
    given = step.arguments
    if step.name == "crop":
        bounds = zip(given["start"], given["stop"], strict=True)
        slices = [f"{start or ''}:{stop or ''}" for start, stop in bounds]
        return f"{x}[{_listed(slices)}]"
    if step.name == "scale":
        return f"{x} * {given['factor']!r}"
    return f"layer({x})"


def _torch(step: Step, x: str) -> str:
    name, given = step
    if name == "pad":
        pads, value = _listed(torch_pads(step)), _number(given["value"])
        return f"torch.nn.functional.pad({x}, ({pads}), value={value})"
    if name == "transpose":
        return f"{x}.permute({_listed(given['axes'])})"
    if name == "unsqueeze":
        return x + "".join(f".unsqueeze({axis})" for axis in given["axes"])
    if name in ("squeeze", "abs"):
        return f"{x}.{name}({_listed(given.get('axes', ()))})"
    return _python(step, x)


def _keras(step: Step, x: str) -> str:
    name, given = step
    if name == "pad":
        pairs = [f"[{b}, {a}]" for b, a in zip(given["before"], given["after"], strict=True)]
        return f"keras.ops.pad({x}, [{_listed(pairs)}], constant_values={_number(given['value'])})"
    if name == "abs":
        return f"keras.ops.abs({x})"
    if name == "transpose":
        return f"keras.ops.transpose({x}, [{_listed(given['axes'])}])"
    if name in ("unsqueeze", "squeeze"):
        function = "expand_dims" if name == "unsqueeze" else name
        axes = given["axes"]
        return f"keras.ops.{function}({x}, {axes[0] if len(axes) == 1 else tuple(axes)})"
    return _python(step, x)
