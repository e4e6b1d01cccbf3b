"""Reads the parts of a model that both the backend and the linter need."""

from typing import Any

import onnx

from .._porting import Layer

POOLS = ("MaxPool", "AveragePool", "LpPool", "GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
UNPOOL = "MaxUnpool"
MICROSOFT = "com.microsoft"
QLINEAR_POOLS = ("QLinearAveragePool", "QLinearGlobalAveragePool")


def is_standard(owner: Any) -> bool:
    """Whether a node or an opset import is of the default domain."""
    return owner.domain in ("", "ai.onnx")


def operator_of(node: Any) -> tuple[str, str]:
    """Its domain, which is "" for the default one, and its name."""
    return "" if is_standard(node) else node.domain, node.op_type


def opset_of(owner: Any) -> int | None:
    """That of the default domain, in a model or a function."""
    for entry in owner.opset_import:
        if is_standard(entry):
            return int(entry.version)
    # Models had no imports before IR version 3.
    return 1 if getattr(owner, "ir_version", 0) in (1, 2) else None


def text_of(name: str | bytes) -> str:
    """Protobuf gives a name that is not UTF-8 as bytes."""
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name


def attributes_of(node: Any) -> dict[str, Any]:
    """One that holds no numbers or text, which no pooling takes, becomes the name of its kind."""
    kinds = onnx.AttributeProto
    plain = (kinds.INT, kinds.INTS, kinds.FLOAT, kinds.FLOATS, kinds.STRING)
    return {
        text_of(each.name): onnx.helper.get_attribute_value(each)
        if each.type in plain and not each.ref_attr_name
        else kinds.AttributeType.Name(each.type)
        for each in node.attribute
    }


def layer_of(node: Any, opset: int) -> Layer:
    """For an operator in POOLS or QLINEAR_POOLS."""
    asks = {"return_indices": True} if any(node.output[1:]) else {}
    return Layer("onnx", node.op_type, opset, attributes_of(node) | asks)
