"""Runs graphs of pooling nodes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.backend import base

from ._nodes import is_standard, operator_of, opset_of, text_of
from ._operators import OPERATORS, Function


def _label(node: Any) -> str:
    name = node.name or next(iter(node.output), "")
    return f"the {text_of(node.op_type)!r} node {text_of(name)!r}"


@contextmanager
def _blaming(node: Any) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{_label(node)}: {error}") from None


class _Call(NamedTuple):
    node: Any
    function: Function


class _Prepared(base.BackendRep):  # type: ignore[misc]
    def __init__(self, graph: Any, opset: int | None) -> None:
        self._constants = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
        self._inputs = [each.name for each in graph.input]
        self._outputs = [each.name for each in graph.output]
        self._result = base.namedtupledict("Outputs", self._outputs)
        self._calls: list[_Call] = []
        known = {*self._constants, *self._inputs}
        for node in graph.node:
            if not _is_supported(node):
                names = ", ".join(f"{domain}.{name}".lstrip(".") for domain, name in OPERATORS)
                raise NotImplementedError(f"{_label(node)} is not one that ndpool runs: {names}")
            with _blaming(node):
                self._calls.append(_Call(node, _checked_function(node, opset, known)))
            known.update(node.output[: OPERATORS[operator_of(node)].most_outputs])
        if missing := [name for name in self._outputs if name not in known]:
            raise ValueError(f"no node gives the output {missing[0]!r}; correct the graph")

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays in the order of the graph's inputs, a dict of them, or a single one."""
        values = self._constants | self._named(inputs)
        for node, function in self._calls:
            with _blaming(node):
                result = function(*(values[name] if name else None for name in node.input))
            results = result if isinstance(result, tuple) else (result,)
            values.update(zip(node.output, results, strict=False))
        outputs: tuple[Any, ...] = self._result(*(values[name] for name in self._outputs))
        return outputs

    def _named(self, inputs: Any) -> dict[str, NDArray[Any]]:
        required = [name for name in self._inputs if name not in self._constants]
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = self._inputs if len(arrays) == len(self._inputs) else required
            if len(arrays) != len(names):
                raise ValueError(
                    f"inputs has {len(arrays)} arrays; give one for each of {required}"
                )
            inputs = dict(zip(names, arrays, strict=True))
        if not set(required) <= set(inputs) <= set(self._inputs):
            raise ValueError(f"inputs has the names {list(inputs)}; give {required}")
        return {name: np.asarray(array) for name, array in inputs.items()}


def _is_supported(node: Any) -> bool:
    return operator_of(node) in OPERATORS


def _checked_function(node: Any, opset: int | None, known: set[str]) -> Function:
    if opset is None and is_standard(node):
        raise ValueError("the model imports no opset of the default domain; add one")
    operator = OPERATORS[operator_of(node)]
    function = operator.prepare(node, opset or 0)
    fewest, most = operator.fewest_inputs, operator.most_inputs
    required = set(range(fewest)) - set(operator.optional_inputs)
    if not fewest <= len(node.input) <= most or not all(node.input[each] for each in required):
        counts = f"{fewest} or {most}" if fewest < most else most
        raise ValueError(f"its inputs are {list(node.input)}; give {counts}")
    if missing := [name for name in node.input if name and name not in known]:
        raise ValueError(f"no earlier node gives its input {missing[0]!r}; sort the graph")
    return function


class Backend(base.Backend):  # type: ignore[misc]
    """Runs MaxPool, AveragePool, LpPool, the three global pools and MaxUnpool, at every opset.

    It also runs MaxRoiPool and RoiAlign, and
    QLinearAveragePool and QLinearGlobalAveragePool of the domain com.microsoft.
    Constant, Identity, Squeeze and Unsqueeze may stand between them. Any other operator raises
    NotImplementedError, and a faulty node ValueError.
    """

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        return cls.supports_device(device) and all(map(_is_supported, model.graph.node))

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> Any:
        """Checks every node. The result's `run(inputs)` may be called from many threads."""
        if not isinstance(model, onnx.ModelProto):
            raise TypeError(f"model is a {type(model).__name__}; use what onnx.load returns")
        if not cls.supports_device(device):
            raise ValueError(f"device is {device!r}; use 'CPU'")
        return _Prepared(model.graph, opset_of(model))

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> Any:
        """The opset is `opset_version`, or else the latest."""
        make = onnx.helper
        ends = [
            [make.make_empty_tensor_value_info(name) for name in names if name]
            for names in (node.input, node.output)
        ]
        opset = make.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = make.make_model(make.make_graph([node], "node", *ends), opset_imports=[opset])
        return cls.run_model(model, inputs, device)
