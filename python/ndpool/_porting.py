"""A layer of one framework in the terms of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._steps import Step, check_names, code_lines, is_layer

# None is a length that is unknown, or a whole shape.
PartialShape: TypeAlias = Sequence[int | str | None] | None


class Layer(NamedTuple):
    """The arguments of `Spec.from_dialect`."""

    dialect: str
    name: str
    version: str | int | None
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Counterexample:
    """On `input` the source gives `expected`, and the `nearest` steps give `actual`.

    If the target has no layer that takes such an input, `nearest` is empty and `actual` is None.
    """

    input: NDArray[np.float64]
    expected: NDArray[np.float64]
    nearest: tuple[Step, ...]
    actual: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False)
class Translation:
    """What `translate` returns. It is true if there is an equivalent, and prints as a report.

    steps: the equivalent, as (name, arguments) pairs. One is the target's layer.
    notes: what to know besides, such as how the indices differ.
    reasons, counterexample: why there is no equivalent.

    >>> found = translate("onnx", "MaxPool", kernel_shape=[2], pads=[0, 1], to="torch")
    >>> bool(found), [step.name for step in found.steps]
    (True, ['MaxPool1d', 'crop'])
    >>> found.layer.arguments
    {'kernel_size': 2, 'stride': 1, 'padding': 1}
    """

    dialect: str
    version: str | None
    input_shape: tuple[int | str, ...]
    output_shape: tuple[int | str, ...]
    steps: tuple[Step, ...]
    notes: tuple[str, ...]
    reasons: tuple[str, ...]
    counterexample: Counterexample | None

    def __bool__(self) -> bool:
        return bool(self.steps)

    @property
    def layer(self) -> Step:
        """The step that pools. Raises ValueError if there is no equivalent."""
        for step in self.steps:
            if is_layer(step):
                return step
        raise ValueError(f"there is no equivalent: {' '.join(self.reasons)}")

    @property
    def code(self) -> str:
        """The steps as Python for PyTorch and Keras, and in the same style for the others."""
        return "\n".join(code_lines(self.steps, self.dialect, self.version, self.input_shape))

    def __str__(self) -> str:
        target = f"{self.dialect} {self.version}" if self.version else self.dialect
        if self:
            shapes = f"{shape_text(self.input_shape)} -> {shape_text(self.output_shape)}"
            notes = [f"# {note}" for note in self.notes]
            return "\n".join([f"# {target}: {shapes}", *notes, self.code])
        lines = [f"No equivalent in {target} for {shape_text(self.input_shape)}.", *self.reasons]
        return "\n".join(lines + self._example_lines())

    def _example_lines(self) -> list[str]:
        example = self.counterexample
        if example is None:
            return []
        lines = [
            "Counterexample:",
            *_array_lines("input", example.input),
            *_array_lines("source gives", example.expected),
        ]
        if example.actual is None:
            return [*lines, "  The target has no layer that takes it."]
        nearest = code_lines(example.nearest, self.dialect, self.version, example.input.shape)
        lines += [*_array_lines("nearest gives", example.actual), "The nearest:"]
        return lines + [f"  {line}" for line in nearest]


def translate(
    dialect: str,
    layer: str,
    version: str | int | None = None,
    *,
    to: str,
    to_version: str | int | None = None,
    shape: PartialShape = None,
    **attributes: object,
) -> Translation:
    """The equivalent of a layer in the dialect `to`, or a counterexample if there is none.

    The layer is given as to `Spec.from_dialect`. Without `shape`, or where an entry of it is a name
    or None, the result holds for every length. Known lengths often allow a simpler one.

    >>> same = dict(pool_size=3, strides=2, padding="same", data_format="channels_first")
    >>> print(translate("keras", "MaxPooling2D", **same, to="torch", shape=(1, 3, 8, 8)).code)
    layer = torch.nn.MaxPool2d(kernel_size=3, stride=2, ceil_mode=True)
    x = layer(x)
    """
    return translate_layer(Layer(dialect, layer, version, attributes), shape, to, to_version)


def translate_layer(
    layer: Layer | _core.Spec, shape: PartialShape, to: str, to_version: str | int | None
) -> Translation:
    found = _core.translate(layer, shape, to, to_version)
    check_names(found["input_shape"])
    example = found["counterexample"]
    return Translation(
        dialect=to,
        version=found["version"] or None,
        input_shape=tuple(found["input_shape"]),
        output_shape=tuple(found["output_shape"]),
        steps=tuple(map(Step._make, found["steps"])),
        notes=tuple(found["notes"]),
        reasons=tuple(found["reasons"]),
        counterexample=example
        and Counterexample(
            np.reshape(*example["input"]),
            np.reshape(*example["expected"]),
            tuple(map(Step._make, example["nearest"])),
            example["actual"] and np.reshape(*example["actual"]),
        ),
    )


def shape_text(shape: Sequence[int | str]) -> str:
    return f"({', '.join(map(str, shape))})"


def _array_lines(label: str, array: NDArray[np.float64]) -> list[str]:
    """Without its axes of length 1, which the shape beside it has."""
    formatter: Any = {"float": "{:.4g}".format}
    text = np.array2string(
        np.atleast_1d(array.squeeze()), separator=", ", formatter=formatter, threshold=100
    )
    first, *rest = text.splitlines()
    lines = [f"  {label:<15}{first}", *(f"{'':<17}{line}".rstrip() for line in rest)]
    lines[-1] += f"   shape {shape_text(array.shape)}"
    return lines
