"""Runs one pooling operator in LiteRT, from a model that is built here."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def _tensor(x, quantization):
    tensor = schema.TensorT()
    tensor.shape, tensor.type = list(x.shape), getattr(schema.TensorType, x.dtype.name.upper())
    if quantization is not None:
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.zeroPoint = ([each] for each in quantization)
    return tensor


def _model(name, attributes, x, quantization):
    options = schema.Pool2DOptionsT()
    options.padding = getattr(schema.Padding, attributes["padding"])
    options.filterHeight, options.filterWidth = (
        attributes["filter_height"],
        attributes["filter_width"],
    )
    options.strideH, options.strideW = attributes["stride_h"], attributes["stride_w"]
    operator = schema.OperatorT()
    operator.inputs, operator.outputs = [0], [1]
    operator.builtinOptionsType, operator.builtinOptions = (
        schema.BuiltinOptions.Pool2DOptions,
        options,
    )
    graph = schema.SubGraphT()
    # The operator resizes its output.
    graph.tensors = [_tensor(x, quantization), _tensor(x, quantization)]
    graph.inputs, graph.outputs, graph.operators = [0], [1], [operator]
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
    model = schema.ModelT()
    model.version, model.buffers = 3, [schema.BufferT()]
    model.operatorCodes, model.subgraphs = [code], [graph]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def in_litert(name, attributes, x, quantization=None, kernels=OpResolverType.BUILTIN_REF):
    """`quantization` is the scale and the zero point of both the input and the result."""
    content = _model(name, attributes, x, quantization)
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.ascontiguousarray(x))
    interpreter.invoke()
    return interpreter.get_tensor(1)
