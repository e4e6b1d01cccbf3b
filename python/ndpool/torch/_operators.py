"""PyTorch's pooling operators on ndpool's kernels, below autograd.

Each takes the arguments of the aten operator that it stands for. It gives the same result in the
same memory format, or raises `Declined`. It never refuses anything itself: PyTorch does, in its
own words, once the call has fallen back.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from .. import _core, _torch_private, _training
from .._core import Spec
from .._torch_private import without_torch_function
from . import _memory_format, _routing
from ._stats import Declined, count_run

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_NUMBERS = (*FLOATS, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_WINDOW = dict.fromkeys(("kernel_size", "stride", "padding"), "SymInt[]")
# The arguments after the input, with their types in an operator's schema.
_ATTRIBUTES = {
    "MaxPool": _WINDOW | {"dilation": "SymInt[]", "ceil_mode": "bool"},
    "AvgPool": _WINDOW
    | {"ceil_mode": "bool", "count_include_pad": "bool", "divisor_override": "SymInt?"},
    "AdaptiveMaxPool": {"output_size": "SymInt[]"},
    "AdaptiveAvgPool": {"output_size": "SymInt[]"},
    "MaxUnpool": {"indices": "Tensor", "output_size": "SymInt[]"},
}
# The dispatcher leaves out trailing arguments that have these values. The kernel has no default.
_MAX_POOL_DEFAULTS: tuple[Any, ...] = (None, [], [0], [1], False)


def has_cuda() -> bool:
    return torch.backends.cuda.is_built()  # type: ignore[no-untyped-call, no-any-return]


def aten(name: str) -> Any:
    return getattr(torch.ops.aten, name).default


@dataclass(frozen=True, eq=False)
class Operator:
    """`name` is for `stats`. `aten_name` takes the same arguments, and has the CPU kernel."""

    name: str
    aten_name: str
    family: str
    rank: int
    dtypes: tuple[torch.dtype, ...] = FLOATS
    returns_indices: bool = False
    keeps_channels_last: bool = True

    @property
    def drops_indices(self) -> bool:
        return self.family.endswith("MaxPool") and not self.returns_indices

    @property
    def attribute_types(self) -> dict[str, str]:
        return _ATTRIBUTES[self.family]

    @property
    def argmax_type(self) -> torch.dtype | None:
        """The type of the second result, if there is one."""
        return torch.int64 if self.returns_indices else None

    def forward(self, x: Tensor, *attributes: Any) -> Any:
        with without_torch_function():
            plan = plan_for(self, x, attributes)
            if plan.is_as_fast_in_pytorch:
                raise Declined(_routing.FINDS_INDICES_AS_FAST)
            out: Any = x.new_empty_strided(plan.shape, plan.strides)
            argmax = None
            if plan.argmax_type is not None:
                argmax = x.new_empty_strided(plan.shape, plan.strides, dtype=plan.argmax_type)
            if plan.on_cpu is None:
                _run(_training.forward, _untracked(x), plan.spec, None, None, out, argmax)
            else:
                second = 0 if argmax is None else argmax.data_ptr()
                plan.on_cpu(x.data_ptr(), out.data_ptr(), second, torch.get_num_threads())
        count_run(self.name)
        return out if argmax is None else (out, argmax)

    def backward(self, grad: Tensor, x: Tensor, indices: Tensor | None, *attributes: Any) -> Tensor:
        with without_torch_function():
            if indices is not None and x.is_cpu and _routing.scatters_as_fast(grad, indices):
                raise Declined(_routing.SCATTERS_AS_FAST)
            plan = plan_for(self, x, attributes)
            if indices is not None and indices.dtype != torch.int64:
                raise Declined("the indices are not int64")
            out = x.new_empty_strided(x.shape, plan.gradient_strides)
            _run(_core.pool_backward, x, grad, plan.spec, indices, out)
        count_run(f"{self.name}_backward")
        return out

    def their_forward(self, x: Tensor, *attributes: Any) -> Any:
        result = aten(self.aten_name)(x, *attributes)
        return result[0] if self.drops_indices else result

    def their_backward(
        self, grad: Tensor, x: Tensor, indices: Tensor | None, *attributes: Any
    ) -> Any:
        arguments = [] if self.family.startswith("Adaptive") else list(attributes)
        if self.family == "MaxPool":
            arguments += _MAX_POOL_DEFAULTS[len(arguments) :]
        if self.family.endswith("MaxPool"):
            found = aten(self.aten_name)(x, *attributes)[1] if indices is None else indices
            arguments.append(self.indices_for_their_backward(found))
        return aten(f"{self.aten_name}_backward")(grad, x, *arguments)

    def indices_for_their_backward(self, indices: Tensor) -> Tensor:
        """PyTorch's adaptive 3-D gradient ignores the strides of its indices."""
        return indices.contiguous() if self.aten_name == "adaptive_max_pool3d" else indices


class Numbering(Operator):
    """A sliding max whose second result is tap numbers, which are all that its gradient needs."""

    @property
    def argmax_type(self) -> torch.dtype:
        return torch.uint8

    def backward_into(self, out: Tensor, grad: Tensor, numbers: Tensor, spec: Spec) -> Tensor:
        _run(_core.pool_backward_from_tap_numbers, grad, spec, numbers, out)
        count_run(f"{self.name}_backward")
        return out


class Unpooling(Operator):
    """Its attributes begin with the indices. Its gradient is a gather, which PyTorch runs."""

    @property
    def attribute_types(self) -> dict[str, str]:
        unused = {"stride": "SymInt[]", "padding": "SymInt[]"} if self.rank == 3 else {}
        return _ATTRIBUTES[self.family] | unused

    def forward(self, x: Tensor, *attributes: Any) -> Any:
        indices, *sizes = attributes
        with without_torch_function():
            if not x.is_cpu:
                raise Declined("checking the indices would wait for the device")
            if torch.are_deterministic_algorithms_enabled():
                raise Declined("PyTorch counts unpooling as nondeterministic")
            plan = plan_for(self, x, sizes)
            if (indices.dtype, indices.shape, indices.device) != (torch.int64, x.shape, x.device):
                raise Declined("the indices do not match the input")
            # ndpool would skip an index of -1, which PyTorch refuses.
            if indices.amin() < 0:
                raise Declined("an index is negative")
            out = x.new_empty_strided(plan.shape, plan.strides)
            _run(_core.max_unpool, _untracked(x), indices, plan.shape[-self.rank :], None, out)
        count_run(self.name)
        return out

    def their_backward(
        self, grad: Tensor, x: Tensor, indices: Tensor | None, *attributes: Any
    ) -> Any:
        # Unlike ndpool's own gradient, this reaches every duplicate of an index.
        planes = grad.reshape(*x.shape[: -self.rank], math.prod(grad.shape[-self.rank :]))
        return planes.gather(-1, attributes[0].flatten(-self.rank)).view(x.shape)


def _operators_of_rank(rank: int) -> list[Operator]:
    maximum, average, unpool = f"max_pool{rank}d", f"avg_pool{rank}d", f"max_unpool{rank}d"
    adaptive_average = _torch_private.ADAPTIVE_AVERAGE.format(rank)
    # Of PyTorch's 3-D kernels, only the sliding max keeps channels last.
    usual = partial(Operator, rank=rank, keeps_channels_last=rank == 2)
    maxima = [
        Operator(maximum, f"{maximum}_with_indices", "MaxPool", rank, _NUMBERS),
        usual(f"adaptive_{maximum}", f"adaptive_{maximum}", "AdaptiveMaxPool"),
    ]
    return [
        *maxima,
        *(replace(each, name=f"{each.name}_with_indices", returns_indices=True) for each in maxima),
        # Floats only: PyTorch truncates an integer average, and ndpool would round it.
        usual(average, average, "AvgPool"),
        usual(f"adaptive_{average}", adaptive_average, "AdaptiveAvgPool"),
        # An adaptive average to size 1, which PyTorch computes as a mean.
        Operator(f"global_{average}", adaptive_average, "AdaptiveAvgPool", rank),
        Unpooling(unpool, unpool, "MaxUnpool", rank, keeps_channels_last=rank == 2),
    ]


# As in PyTorch, 1-D pooling is 2-D pooling of one row. Only the plain max has rules of its own.
OPERATORS = {
    each.name: each
    for each in (
        Operator("max_pool1d", "max_pool2d_with_indices", "MaxPool", 2, keeps_channels_last=False),
        *_operators_of_rank(2),
        *_operators_of_rank(3),
    )
}

NUMBERING = {
    f"max_pool{rank}d": Numbering(
        f"max_pool{rank}d", f"max_pool{rank}d_with_indices", "MaxPool", rank
    )
    for rank in (2, 3)
}

# Taken before `enable` can replace them.
_THEIR_KERNELS = {
    (each.aten_name, device): torch.library.get_kernel(aten(each.aten_name), device.upper())
    for each in (() if _torch_private.missing else OPERATORS.values())
    for device in (("cpu", "cuda") if has_cuda() else ("cpu",))
}


@dataclass(frozen=True, slots=True)
class Plan:
    """Results come from PyTorch's allocator: memory lent through DLPack could not be resized."""

    spec: Spec
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    gradient_strides: tuple[int, ...]
    argmax_type: torch.dtype | None
    is_as_fast_in_pytorch: bool
    # Takes tensors by address, which is safe since the plan was made for their strides.
    on_cpu: _core.ForwardPlan | None


def frozen(attributes: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([tuple(each) if type(each) is list else each for each in attributes])


def plan_for(operator: Operator, x: Tensor, attributes: Sequence[Any]) -> Plan:
    plan = _decide(operator, x.shape, x.stride(), x.dtype, x.device, frozen(attributes))
    if isinstance(plan, str):
        raise Declined(plan)
    return plan


@lru_cache(maxsize=1024)
def _decide(
    operator: Operator,
    shape: torch.Size,
    strides: tuple[int, ...],
    dtype: torch.dtype,
    device: torch.device,
    attributes: tuple[Any, ...],
) -> Plan | str:
    """The plan, or the reason why there is none."""
    rank = operator.rank
    if dtype not in operator.dtypes or (device.type == "cuda" and dtype not in _routing.CUDA_TYPES):
        return f"the input is {dtype}"
    if 0 in shape:
        return "the input is empty"
    if len(shape) - rank not in (1, 2):
        return "the input has too few or too many axes"
    try:
        sizes = _their_output_size(operator, shape, dtype, device, attributes)
    except (RuntimeError, ValueError):
        return "PyTorch refuses it"
    output_shape = (*shape[:-rank], *sizes)
    if 0 in sizes:
        return "the result is empty"
    memory_format = _memory_format.suggested(shape, strides)
    if len(shape) == rank + 1:
        # PyTorch refuses some of these, and gives others a format that has no name.
        is_permuted = strides[0] == 1 or memory_format != torch.contiguous_format
        if rank == 3 and operator.family == "MaxPool" and is_permuted:
            return "the input is channels-last and has no batch axis"
        memory_format = torch.contiguous_format
    try:
        spec = _spec(operator, attributes)
        spec.output_shape(shape)
    except ValueError:
        return "a window holds no input cell, or is too large"
    if not operator.keeps_channels_last:
        memory_format = torch.contiguous_format
    dense = partial(torch.empty, device="meta", memory_format=memory_format)
    channels = 0 if memory_format == torch.contiguous_format else shape[1]
    is_cpu, argmax_type = device.type == "cpu", operator.argmax_type
    if argmax_type == torch.uint8 and not (is_cpu and _training.fits_tap_numbers(spec, shape)):
        return "tap numbers are for small windows on the CPU"
    is_as_fast = (
        is_cpu
        and argmax_type is not None
        and _routing.finds_indices_as_fast(spec, dtype, argmax_type, shape[-rank:], sizes, channels)
    )
    output_strides = dense(output_shape).stride()
    on_cpu = None
    if is_cpu and not is_as_fast and not isinstance(operator, Unpooling):
        on_cpu = _core.ForwardPlan(spec, dtype, shape, strides, output_strides, argmax_type)
    all_strides = output_strides, dense(shape).stride()
    return Plan(spec, output_shape, *all_strides, argmax_type, is_as_fast, on_cpu)


def _their_output_size(
    operator: Operator,
    shape: torch.Size,
    dtype: torch.dtype,
    device: torch.device,
    attributes: tuple[Any, ...],
) -> torch.Size:
    """Runs PyTorch's kernel on an empty batch, so that its own checks say what is accepted."""
    tensors = [torch.empty((0, *shape[-operator.rank - 1 :]), dtype=dtype, device=device)]
    if isinstance(operator, Unpooling):
        tensors.append(tensors[0].long())
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, device.type.upper()))
    kernel: Any = _THEIR_KERNELS[operator.aten_name, device.type]
    result = kernel.call_boxed(keys, *tensors, *attributes)
    values: Tensor = result[0] if isinstance(result, tuple) else result
    return values.shape[2:]


def spec_of(operator: Operator, attributes: Sequence[Any]) -> Spec:
    # The dispatcher leaves out trailing arguments that have their defaults.
    named = dict(zip(operator.attribute_types, attributes, strict=False))
    if operator.returns_indices:
        named["return_indices"] = True
    return Spec.from_dialect("torch", f"{operator.family}{operator.rank}d", **named)


def _spec(operator: Operator, attributes: tuple[Any, ...]) -> Spec:
    if isinstance(operator, Unpooling):
        return Spec("max", output_size=attributes[0])
    spec = spec_of(operator, attributes)
    if not spec.allow_empty_windows:
        return spec
    # PyTorch gives an empty window an index all the same, and sends its gradient there.
    window = spec.kernel, spec.stride, spec.padding, spec.dilation
    return Spec("max", *window, ceil_mode=spec.ceil_mode, return_indices=spec.return_indices)


def _untracked(x: Tensor) -> Tensor:
    return x.detach() if x.requires_grad else x


def _run(function: Callable[..., Any], *arguments: Any) -> None:
    try:
        function(*arguments, torch.get_num_threads())
    except (TypeError, ValueError, RuntimeError) as error:  # The last is for a missing CUDA.
        raise Declined(error) from None
