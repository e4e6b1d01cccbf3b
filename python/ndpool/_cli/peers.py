"""Other libraries' ways to run a pooling, for `ndpool bench`. Each runs ndpool's translation."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import Spec
from .._porting import translate_layer
from .._steps import Step, gives_indices, is_layer, torch_pads


class Contender(NamedTuple):
    version: str
    # What runs, such as "pad, MaxPool2d".
    form: str
    call: Callable[[], Any]
    # The pooled values, from what `call` returns.
    values: Callable[[Any], NDArray[Any]]


class Unable(Exception):
    """The peer has no such layer."""


def _steps(spec: Spec, x: NDArray[Any], to: str, version: int | None = None) -> list[Step]:
    translation = translate_layer(spec, x.shape, to, version)
    if not translation:
        raise Unable(translation.reasons[0].partition(". ")[0].rstrip("."))
    if spec.return_indices and not gives_indices(translation.layer):
        raise Unable("its layer gives no indices")
    return list(translation.steps)


def _form(steps: list[Step]) -> str:
    return ", ".join(step.name for step in steps)


def _torch_function(torch: Any, step: Step, dtype: np.dtype[Any]) -> Callable[[Any], Any]:
    name, given = step
    if is_layer(step):
        layer = getattr(torch.nn, name)(**given).forward
        return (lambda x: layer(x)[0]) if gives_indices(step) else layer
    if name == "pad":
        value = (
            given["value"] if dtype.kind not in "iu" else max(given["value"], np.iinfo(dtype).min)
        )
        return partial(torch.nn.functional.pad, pad=torch_pads(step), value=value)
    if name == "crop":
        slices = tuple(map(slice, given["start"], given["stop"]))
        return lambda x: x[slices]
    functions: dict[str, Callable[[Any], Any]] = {
        "transpose": lambda x: x.permute(given["axes"]),
        "unsqueeze": lambda x: reduce(torch.unsqueeze, given["axes"], x),
        "squeeze": lambda x: x.squeeze(given["axes"]),
        "scale": lambda x: x * given["factor"],
        "abs": torch.abs,
    }
    return functions[name]


def _pytorch(spec: Spec, x: NDArray[Any], threads: int) -> Contender:
    steps = _steps(spec, x, "torch")
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    is_bfloat16 = x.dtype.name == "bfloat16"
    tensor = (
        torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
        if is_bfloat16
        else torch.from_numpy(x)
    )
    functions = [_torch_function(torch, step, x.dtype) for step in steps]

    def call() -> Any:
        result = tensor
        for function in functions:
            result = function(result)
        return result

    return Contender(torch.__version__, _form(steps), call, lambda y: y.double().numpy())


def _onnx_model(spec: Spec, x: NDArray[Any]) -> tuple[bytes, str, NDArray[Any], list[int]]:
    """Also the form, the input in memory order, and the transposition that undoes that."""
    from ..onnx._export import model_of

    # From opset 19 on, ONNX Runtime's AveragePool takes a slower path.
    try:
        opset, steps = 17, _steps(spec, x, "onnx", 17)
    except Unable:
        opset, steps = 21, _steps(spec, x, "onnx", 21)
    order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
    if x.flags.c_contiguous:
        order.sort()
    back = np.argsort(order).tolist()
    if not x.flags.c_contiguous:
        steps = [Step("transpose", {"axes": back}), *steps, Step("transpose", {"axes": order})]
    stored = x.transpose(order)
    return model_of(steps, opset, stored).SerializeToString(), _form(steps), stored, back


def _onnx_runtime(spec: Spec, x: NDArray[Any], threads: int) -> Contender:
    model, form, stored, back = _onnx_model(spec, x)
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Long enough to span the gap between calls. The default would slow the next contender.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "3000")
    session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    call = partial(session.run, None, {"x": stored})
    return Contender(runtime.__version__, form, call, lambda ys: ys[0].transpose(back))


def _openvino(spec: Spec, x: NDArray[Any], threads: int) -> Contender:
    model, form, stored, back = _onnx_model(spec, x)
    # The model converter, which is not needed, would report the import over the network.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    openvino = importlib.import_module("openvino")
    core = openvino.Core()
    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(core.read_model(model), "CPU", config).create_infer_request()
    call = partial(request.infer, stored, share_inputs=True, share_outputs=True)
    version = openvino.__version__.partition("-")[0]
    return Contender(version, form, call, lambda ys: ys[0].transpose(back))


class Peer(NamedTuple):
    modules: tuple[str, ...]
    prepare: Callable[[Spec, NDArray[Any], int], Contender]

    def missing(self) -> list[str]:
        return [name for name in self.modules if importlib.util.find_spec(name) is None]


PEERS = {
    "torch": Peer(("torch",), _pytorch),
    "onnxruntime": Peer(("onnxruntime", "onnx"), _onnx_runtime),
    "openvino": Peer(("openvino", "onnx"), _openvino),
}
