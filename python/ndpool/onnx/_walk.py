"""Finds the pooling nodes of a model, in subgraphs and functions too, with their input shapes."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import onnx

from ._nodes import MICROSOFT, POOLS, QLINEAR_POOLS, UNPOOL, operator_of, opset_of, text_of

# Larger constants are weights, whose values shape inference does not need.
_MOST_KEPT_BYTES = 4096
_MOST_DEPTH = 64
# A few functions that each call the next twice would otherwise take for ever.
_MOST_CALLED_NODES = 1_000_000
# Such as NhwcMaxPool, MaxpoolWithMask and MaxRoiPool.
_POOLING_NAME = re.compile("pool|roi_?align", re.IGNORECASE)
_WITH_RULES = {
    *(("", name) for name in (*POOLS, UNPOOL)),
    *((MICROSOFT, name) for name in QLINEAR_POOLS),
}
# ONNX Runtime has quantised pooling for bytes alone. A type that is not known may be one.
_MAY_BE_BYTES = (onnx.TensorProto.INT8, onnx.TensorProto.UINT8, onnx.TensorProto.UNDEFINED)

_FunctionKey = tuple[str, str, str]


@dataclass(frozen=True)
class Scope:
    """A graph, and what its nodes can see."""

    # The nodes that lead there, such as ("loop.body", "call").
    path: tuple[str, ...]
    opset: int | None
    types: Mapping[str, Any]
    constants: Mapping[str, Any]

    def shape(self, name: str) -> list[int | None] | None:
        """None for a length that is not known, or for all of it."""
        kind = self.types.get(name)
        if kind is None or not kind.tensor_type.HasField("shape"):
            return None
        # Exporters also write -1 and 0 for any length.
        return [dim.dim_value if dim.dim_value > 0 else None for dim in kind.tensor_type.shape.dim]

    def integers(self, name: str) -> list[int] | None:
        """The values of a constant that the file itself holds."""
        tensor = self.constants.get(name)
        if tensor is None or tensor.data_type != onnx.TensorProto.INT64:
            return None
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            return None
        try:
            return list(onnx.numpy_helper.to_array(tensor).ravel().tolist())
        except ValueError:  # Its data was dropped, or is damaged.
            return None


@dataclass(frozen=True)
class Site:
    node: Any
    name: str
    scope: Scope
    # Whether it stands between a DequantizeLinear of bytes and a QuantizeLinear.
    is_in_qdq_form: bool

    @property
    def has_rules(self) -> bool:
        """Whether the linter knows the operator. Of any other, only the name says that it pools."""
        return operator_of(self.node) in _WITH_RULES


def pooling_nodes(model: Any) -> Iterator[Site]:
    """A function's nodes come once for each call. This drops the model's weights."""
    for graph in _graphs_within(model.graph):
        for tensor in _constants_of(graph).values():
            if len(tensor.raw_data) > _MOST_KEPT_BYTES:
                tensor.ClearField("raw_data")
    walker = _Walker(model)
    return walker.walk(_inferred(model).graph, Scope((), opset_of(model), {}, {}))


def _subgraphs(node: Any) -> Iterator[tuple[str, Any]]:
    for attribute in node.attribute:
        for graph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield text_of(attribute.name), graph


def _graphs_within(owner: Any) -> Iterator[Any]:
    """A graph or a function, and all its subgraphs."""
    yield owner
    for node in owner.node:
        for _, graph in _subgraphs(node):
            yield from _graphs_within(graph)


def _constants_of(graph: Any) -> dict[str, Any]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.output and node.attribute:
            given = node.attribute[0]
            constants[node.output[0]] = (
                onnx.helper.make_tensor("", onnx.TensorProto.INT64, [len(given.ints)], given.ints)
                if given.name == "value_ints"
                else given.t
            )
    return constants


def _inferred(model: Any) -> Any:
    try:
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
    except Exception:  # It has several kinds. The shapes that the file states will do.
        return model


def _quantized_ends(graph: Any, scope: Scope) -> tuple[set[str], set[str]]:
    """The values that are dequantised from bytes, and those that are quantised."""
    dequantized, quantized = set(), set()
    for node in graph.node:
        # Both domains have these two operators.
        if not node.input or operator_of(node)[0] not in ("", MICROSOFT):
            continue
        if node.op_type == "QuantizeLinear":
            quantized.add(node.input[0])
        elif node.op_type == "DequantizeLinear":
            kind = scope.types.get(node.input[0])
            if kind is None or kind.tensor_type.elem_type in _MAY_BE_BYTES:
                dequantized.update(node.output)
    return dequantized, quantized


def _callee(node: Any) -> _FunctionKey:
    return node.domain, node.op_type, getattr(node, "overload", "")


class _Walker:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._functions = {
            (each.domain, each.name, getattr(each, "overload", "")): each
            for each in model.functions
        }
        self._holds_pooling: dict[_FunctionKey, bool] = {}
        self._sizes: dict[_FunctionKey, int] = {}
        # Before shape inference, which does not survive recursion in every release.
        for key in self._functions:
            self._survey(key, ())
        if self._called_nodes(model.graph) > _MOST_CALLED_NODES:
            raise ValueError(
                f"the model's function calls expand to more than {_MOST_CALLED_NODES:,} nodes; "
                "lint a part of it"
            )

    def _pools(self, node: Any) -> bool:
        if operator_of(node) in _WITH_RULES:
            return True
        # A call of one of the model's functions is judged by its body.
        is_call = _callee(node) in self._functions
        return not is_call and _POOLING_NAME.search(text_of(node.op_type)) is not None

    def _functions_called_by(self, graph: Any) -> list[Any]:
        """Directly or not. Shape inference takes time for each function that it is given."""
        found: dict[_FunctionKey, Any] = {}
        callers = [graph]
        while callers:
            for each in _graphs_within(callers.pop()):
                for key in map(_callee, each.node):
                    if key in self._functions and key not in found:
                        found[key] = self._functions[key]
                        callers.append(found[key])
        return list(found.values())

    def _called_nodes(self, owner: Any) -> int:
        graphs = _graphs_within(owner)
        return sum(self._sizes.get(_callee(node), 0) for graph in graphs for node in graph.node)

    def _survey(self, key: _FunctionKey, callers: tuple[_FunctionKey, ...]) -> bool:
        if key in callers or len(callers) > _MOST_DEPTH:
            raise ValueError(
                f"the function {text_of(key[1])!r} calls itself, or calls nest more than "
                f"{_MOST_DEPTH} deep; correct the model"
            )
        if key in self._functions and key not in self._holds_pooling:
            nodes = [node for graph in _graphs_within(self._functions[key]) for node in graph.node]
            within = (*callers, key)
            found = [self._pools(node) or self._survey(_callee(node), within) for node in nodes]
            self._holds_pooling[key] = any(found)
            self._sizes[key] = len(nodes) + self._called_nodes(self._functions[key])
        return self._holds_pooling.get(key, False)

    def walk(self, graph: Any, outer: Scope) -> Iterator[Site]:
        types = {
            tensor.name: onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            for tensor in graph.initializer
        }
        for each in [*graph.output, *graph.value_info, *graph.input]:
            if each.type.tensor_type.HasField("shape") or each.name not in types:
                types[each.name] = each.type
        scope = replace(
            outer,
            types=ChainMap(types, outer.types),  # type: ignore[arg-type]
            constants=ChainMap(_constants_of(graph), outer.constants),  # type: ignore[arg-type]
        )
        dequantized, quantized = _quantized_ends(graph, scope)
        for position, node in enumerate(graph.node):
            name = text_of(node.name or next(iter(node.output), "") or f"#{position}")
            if self._pools(node):
                follows = not dequantized.isdisjoint(node.input[:1])
                yield Site(node, name, scope, follows and not quantized.isdisjoint(node.output[:1]))
            elif self._holds_pooling.get(_callee(node)):
                yield from self._walk_call(node, name, scope)
            for attribute, subgraph in _subgraphs(node):
                path = (*scope.path, f"{name}.{attribute}")
                yield from self.walk(subgraph, replace(scope, path=path))

    def _walk_call(self, call: Any, name: str, scope: Scope) -> Iterator[Site]:
        """Makes a model of the function's body, with this call's attributes and input types."""
        function = self._functions[_callee(call)]
        body = onnx.ModelProto(
            ir_version=self._model.ir_version,
            opset_import=function.opset_import or self._model.opset_import,
        )
        body.graph.node.extend(function.node)
        given = {each.name: each for each in [*function.attribute_proto, *call.attribute]}
        for graph in list(_graphs_within(body.graph)):
            for node in graph.node:
                _bind(node, given, absent=_absent_inputs(function, call))
        body.functions.extend(self._functions_called_by(body.graph))
        constants = {}
        for formal, actual in zip(function.input, call.input, strict=False):
            if isinstance(formal, str) and actual:
                body.graph.input.add(name=formal, type=scope.types.get(actual))
                constants[formal] = scope.constants.get(actual)
        path = (*scope.path, f"{name} ({text_of(function.name)})")
        inner = Scope(path, opset_of(function) or scope.opset, {}, constants)
        return self.walk(_inferred(body).graph, inner)


def _absent_inputs(function: Any, call: Any) -> set[str]:
    passed = {formal for formal, actual in zip(function.input, call.input, strict=False) if actual}
    return set(function.input) - passed


def _bind(node: Any, given: Mapping[str, Any], absent: set[str]) -> None:
    """Fills in the attributes that refer to the call's, and removes what the call leaves out."""
    for position, name in enumerate(node.input):
        if name in absent:
            node.input[position] = ""
    for position in reversed(range(len(node.attribute))):
        attribute = node.attribute[position]
        name, reference = attribute.name, attribute.ref_attr_name
        if reference and reference in given:
            attribute.CopyFrom(given[reference])
            attribute.name = name
        elif reference:
            del node.attribute[position]
