from collections.abc import Sequence
from typing import Any, final, overload

from numpy.typing import NDArray

from ._porting import Layer, PartialShape
from ._regions import Region
from ._types import (
    Array,
    BuildInfo,
    Padding,
    PadMode,
    PerAxis,
    ResultType,
    Scalar,
    Sizes,
    SupportsDLPack,
)

__version__: str
op_names: tuple[str, ...]
most_numbered_taps: int

@final
class Quantization:
    def __init__(
        self,
        scale: float,
        zero_point: int,
        output_scale: float | None = None,
        output_zero_point: int | None = None,
        rounding: str = "half_even",
    ) -> None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    @property
    def scale(self) -> float: ...
    @property
    def zero_point(self) -> int: ...
    @property
    def output_scale(self) -> float | None: ...
    @property
    def output_zero_point(self) -> int | None: ...
    @property
    def rounding(self) -> str: ...

@final
class Spec:
    def __init__(
        self,
        op: str,
        kernel: Sizes | None = None,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        *,
        ceil_mode: bool = False,
        axes: PerAxis | None = None,
        output_size: Sizes | None = None,
        return_indices: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        p: float = 2.0,
        blend: float | None = None,
        rounding: str | None = None,
        divisor: str | None = None,
        allow_empty_windows: bool = False,
        index_dtype: object = None,
        index_base: str = "plane",
        min_rank: int = 0,
        max_rank: int = 8,
        ddof: int = 0,
        dtype: ResultType = None,
        missing: Scalar | None = None,
        min_count: int | None = None,
        fill_value: Scalar | None = None,
        pad_mode: PadMode = None,
        pad_value: Scalar | None = None,
        q: float = 0.5,
        method: str = "linear",
        quantization: Quantization | None = None,
    ) -> None: ...
    @staticmethod
    def from_dialect(
        dialect: str, layer: str, version: str | int | None = None, **attributes: object
    ) -> Spec: ...
    @overload
    def output_shape(self, shape: Sequence[int]) -> tuple[int, ...]: ...
    @overload
    def output_shape(self, shape: Sequence[int | str]) -> tuple[int | str, ...]: ...
    def describe(self, x: SupportsDLPack) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    @property
    def op(self) -> str: ...
    @property
    def kernel(self) -> int | tuple[int | None, ...] | None: ...
    @property
    def stride(self) -> int | tuple[int, ...] | None: ...
    @property
    def padding(self) -> int | str | tuple[int, ...] | tuple[tuple[int, int], ...]: ...
    @property
    def dilation(self) -> int | tuple[int, ...]: ...
    @property
    def ceil_mode(self) -> bool: ...
    @property
    def axes(self) -> tuple[int, ...] | None: ...
    @property
    def output_size(self) -> int | tuple[int | None, ...] | None: ...
    @property
    def return_indices(self) -> bool: ...
    @property
    def count_include_pad(self) -> bool: ...
    @property
    def divisor_override(self) -> int | None: ...
    @property
    def p(self) -> float: ...
    @property
    def blend(self) -> float | None: ...
    @property
    def rounding(self) -> str: ...
    @property
    def divisor(self) -> str | None: ...
    @property
    def allow_empty_windows(self) -> bool: ...
    @property
    def index_dtype(self) -> str: ...
    @property
    def index_base(self) -> str: ...
    @property
    def min_rank(self) -> int: ...
    @property
    def max_rank(self) -> int: ...
    @property
    def ddof(self) -> int: ...
    @property
    def dtype(self) -> str | None: ...
    @property
    def missing(self) -> float | None: ...
    @property
    def min_count(self) -> int | None: ...
    @property
    def fill_value(self) -> float | None: ...
    @property
    def pad_mode(self) -> str | tuple[str | None, ...] | None: ...
    @property
    def pad_value(self) -> float | None: ...
    @property
    def q(self) -> float: ...
    @property
    def method(self) -> str: ...
    @property
    def quantization(self) -> Quantization | None: ...
    @property
    def _text(self) -> str: ...

@final
class Stream:
    def __init__(self, spec: Spec, axis: int, *, length: int | None = None) -> None: ...
    def push(
        self,
        chunk: SupportsDLPack,
        *,
        where: SupportsDLPack | None = None,
        weights: SupportsDLPack | None = None,
    ) -> Any: ...
    def flush(self) -> Any: ...
    def reset(self) -> None: ...
    def outputs_for(self, frames: int) -> int: ...
    @property
    def latency(self) -> int: ...

@final
class Regions:
    def __init__(
        self,
        spec: Spec,
        example: NDArray[Any],
        shape: Sequence[int],
        where: SupportsDLPack | None = None,
        weights: SupportsDLPack | None = None,
    ) -> None: ...
    @property
    def output_shape(self) -> tuple[int, ...]: ...
    def empty_results(self) -> tuple[NDArray[Any], ...]: ...
    def inputs_of(self, outputs: Region) -> Region: ...
    def output_chunks(self, axis: int, input_chunks: Sequence[int]) -> tuple[int, ...]: ...
    def output_grid(self, axis: int) -> tuple[float, float]: ...
    def is_worth_splitting(self, axis: int, chunk: int) -> bool: ...
    def choose_tile(
        self,
        budget: int,
        order: Sequence[int],
        input_block: Sequence[int],
        output_block: Sequence[int],
    ) -> tuple[tuple[int, ...], tuple[int, ...]]: ...
    def pool(
        self,
        x: NDArray[Any],
        where: NDArray[Any] | None,
        weights: NDArray[Any] | None,
        outputs: Region,
        threads: int,
    ) -> tuple[NDArray[Any], ...]: ...
    def reduce(
        self,
        x: NDArray[Any],
        where: NDArray[Any] | None,
        weights: NDArray[Any] | None,
        piece: Region,
        outputs: Region,
    ) -> NDArray[Any]: ...
    def merge(self, total: NDArray[Any], other: NDArray[Any], outputs: Region) -> None: ...
    def finish(self, total: NDArray[Any], outputs: Region) -> tuple[NDArray[Any], ...]: ...

@final
class Pyramid:
    def __init__(
        self,
        first: Spec,
        levels: int,
        tile_levels: int,
        example: NDArray[Any],
        shape: Sequence[int],
        where: SupportsDLPack | None,
        weights: SupportsDLPack | None,
    ) -> None: ...
    def pool(
        self,
        x: NDArray[Any],
        where: NDArray[Any] | None,
        weights: NDArray[Any] | None,
        begin: Sequence[int],
        threads: int,
    ) -> list[NDArray[Any]]: ...
    def finish(self) -> list[NDArray[Any]]: ...

@final
class ForwardPlan:
    def __init__(
        self,
        spec: Spec,
        dtype: object,
        shape: Sequence[int],
        strides: Sequence[int],
        result_strides: Sequence[int],
        saved_type: object,
    ) -> None: ...
    def __call__(self, x: int, out: int, saved: int, threads: int, /) -> None: ...

def with_masks(spec: Spec, where_type: object, weights_type: object) -> Spec: ...
def with_batch_axis(spec: Spec, rank: int) -> Spec | None: ...
def result_type(spec: Spec, dtype: object) -> str: ...
def gradient_needs(spec: Spec) -> str: ...
def most_taps(spec: Spec, shape: Sequence[int | str]) -> int | str: ...
def pool_with_tap_numbers(
    x: Array,
    spec: Spec,
    out: Array,
    tap_numbers: Array,
    threads: int = 0,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> None: ...
def pool_backward_from_tap_numbers(
    grad_output: Array, spec: Spec, tap_numbers: Array, out: Array, threads: int = 0
) -> None: ...
def indices_from_tap_numbers(
    shape: Sequence[int], spec: Spec, tap_numbers: Array, out: Array, threads: int = 0
) -> None: ...
def pyramid_specs(first: Spec, levels: int, shape: Sequence[int]) -> list[Spec]: ...
def pyramid(
    x: Array, first: Spec, levels: int, where: SupportsDLPack | None, weights: SupportsDLPack | None
) -> list[Array]: ...
def pool(
    x: Array,
    spec: Spec,
    out: Array | tuple[Array, Array] | None,
    threads: int = 0,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> Any: ...
def pool_backward(
    x: Array | tuple[int, ...],
    grad_output: Array,
    spec: Spec,
    indices: SupportsDLPack | None,
    out: Array | None,
    threads: int = 0,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> Array: ...
def max_unpool(
    values: Array,
    indices: SupportsDLPack,
    output_size: Sizes,
    axes: PerAxis | None,
    out: Array | None,
    threads: int = 0,
) -> Array: ...
def max_unpool_backward(
    grad_output: Array, indices: SupportsDLPack, axes: PerAxis | None, out: Array | None
) -> Array: ...
def segment_pool(
    starts: SupportsDLPack,
    ends: SupportsDLPack | None,
    x: Array,
    spec: Spec,
    out: Array | tuple[Array, Array] | None,
    threads: int,
    where: SupportsDLPack | None,
    weights: SupportsDLPack | None,
) -> Any: ...
def segment_pool_backward(
    starts: SupportsDLPack,
    ends: SupportsDLPack | None,
    x: Array | tuple[int, ...],
    grad_output: Array,
    spec: Spec,
    out: Array | None,
    threads: int = 0,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> Array: ...

class RoiSpec:
    def __init__(
        self,
        method: str,
        output_size: PerAxis,
        spatial_scale: float,
        sampling_ratio: int = -1,
        aligned: bool = False,
    ) -> None: ...
    def check(self, x: SupportsDLPack, boxes: SupportsDLPack) -> None: ...
    def pool(
        self,
        x: Array,
        boxes: SupportsDLPack,
        out: Array | tuple[Array, Array] | None,
        threads: int = 0,
    ) -> Any: ...
    def backward(
        self,
        x: Array | tuple[int, ...],
        grad_output: Array,
        boxes: SupportsDLPack,
        out: Array | None,
        threads: int = 0,
    ) -> Array: ...

def fractional_max_pool(
    x: Array,
    kernel: PerAxis,
    samples: SupportsDLPack,
    out: Array,
    indices: Array | None,
    threads: int,
) -> None: ...
def check_masks(
    spec: Spec, shape: Sequence[int], where: SupportsDLPack | None, weights: SupportsDLPack | None
) -> None: ...
def with_valid_cells(
    spec: Spec,
    missing: Scalar | None,
    min_count: int | None,
    fill_value: Scalar | None,
    pad_mode: PadMode,
    pad_value: Scalar | None,
) -> Spec: ...
def with_quantization(spec: Spec, quantization: Quantization) -> Spec: ...
def keywords_of(spec: Spec) -> dict[str, Any]: ...
def preserves_constants(spec: Spec) -> bool: ...
def is_mergeable(spec: Spec) -> bool: ...
def fill_value_of(spec: Spec, dtype: object, has_masks: bool = False) -> float | None: ...
def burn_file_keywords(layer: str, document: object, version: str | None) -> dict[str, Any]: ...
def spec_of_layer(layer: Layer) -> Spec: ...
def explain(layer: Layer | Spec, shape: PartialShape) -> dict[str, Any]: ...
def translate(
    layer: Layer | Spec, shape: PartialShape, to: str, to_version: str | int | None
) -> dict[str, Any]: ...
def lint_pool(
    node: Layer, shape: PartialShape, is_in_qdq_form: bool = False
) -> list[dict[str, Any]]: ...
def lint_unpool(
    attributes: dict[str, Any], shape: PartialShape, requested: PartialShape
) -> list[dict[str, Any]]: ...
def onnx_unpooled_shape(attributes: dict[str, Any], shape: Sequence[int]) -> tuple[int, ...]: ...
def move_bytes(source: NDArray[Any], destination: NDArray[Any], threads: int) -> int: ...
def set_num_threads(n: int) -> None: ...
def get_num_threads() -> int: ...
def adopt_loaded_openmp() -> None: ...
def build_info() -> BuildInfo: ...
