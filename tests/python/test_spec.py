import copy
import itertools
import pickle

import numpy as np
import pytest

import ndpool
from ndpool import Spec

SPECS = [
    Spec("max", 3),
    Spec("min", 3),
    Spec("max", (3,)),
    Spec("max", (3, 3), 2, 1, (1, 2)),
    Spec("max", (3, 3), padding=((0, 1), (2, 1))),
    Spec("max", 3, padding="same"),
    Spec("max", 3, padding="same_lower"),
    Spec("max", 3, padding="causal"),
    Spec("max", 3, ceil_mode=True),
    Spec("max", 3, rounding="ceil_keep"),
    Spec("max", 3, allow_empty_windows=True),
    Spec("max", 3, axes=(1, -1)),
    Spec("max", 3, return_indices=True),
    Spec("max", 3, return_indices=True, index_dtype="int32"),
    Spec("max", 3, rounding="floor_drop"),
    Spec("max", 3, padding="same_undilated"),
    Spec("max", 3, padding="keep_length"),
    Spec("max", 3, index_base="tensor"),
    Spec("max", 3, index_base="tensor_column_major"),
    Spec("max", 3, min_rank=3),
    Spec("max", 3, max_rank=4),
    Spec("avg", 3, divisor="input_if_symmetric"),
    Spec("avg", 3),
    Spec("avg", 3, count_include_pad=False),
    Spec("avg", 3, divisor="kernel"),
    Spec("avg", 3, divisor_override=-2),
    Spec("avg", output_size=(None, 4)),
    Spec("sum", (2, None), output_size=(None, 4)),
    Spec("lp", 3),
    Spec("lp", 3, p=0.5),
    Spec("blend", 3, blend=0),
    Spec("blend", 3, blend=0.1),
    Spec("var", 3),
    Spec("std", 3),
    Spec("std", 3, ddof=1),
    Spec("std", 3, dtype="float32"),
    Spec("std", 3, dtype="float64"),
    Spec("max", 3, missing=0),
    Spec("max", 3, missing=float("nan")),
    Spec("max", 3, missing=-float("inf")),
    Spec("max", 3, missing=-(2**63)),
    Spec("max", 3, missing=2**64 - 1),
    Spec("max", 3, missing=2**64 - 2),
    Spec("max", 3, min_count=0),
    Spec("max", 3, fill_value=float("nan")),
    Spec("max", 3, pad_mode="wrap"),
    Spec("max", 3, pad_mode=("wrap",)),
    Spec("max", 3, pad_mode=(None, "wrap")),
    Spec("max", 3, pad_mode=("wrap", None)),
    Spec("max", 3, pad_mode="constant"),
    Spec("max", 3, pad_mode="constant", pad_value=float("nan")),
    Spec("max", 3, pad_mode=("edge", "constant"), pad_value=2**64 - 1),
    Spec("median", 3),
    Spec("median", 3, method="lower"),
    Spec("quantile", 3, q=0),
    Spec("quantile", 3, q=0.1),
    Spec("quantile", 3, q=0.1, method="nearest"),
    Spec("mode", 3),
]
KEYWORDS = [
    name for name, member in vars(Spec).items() if isinstance(member, property) and name[0] != "_"
]


@pytest.mark.parametrize("spec", SPECS, ids=repr)
def test_a_spec_survives_printing_pickling_and_copying(spec):
    from_attributes = Spec(**{name: getattr(spec, name) for name in KEYWORDS})
    twins = eval(repr(spec)), pickle.loads(pickle.dumps(spec)), copy.deepcopy(spec), from_attributes
    for twin in twins:
        assert twin == spec
        assert hash(twin) == hash(spec)


@pytest.mark.parametrize(
    "text",
    [
        "Spec('var', kernel=3)",
        "Spec('quantile', kernel=3, pad_mode=(None, 'constant'), pad_value=2, q=0.9)",
        "Spec('median', kernel=3, pad_mode='edge', method='higher')",
        "Spec('avg', kernel=3, missing=float('nan'), min_count=2, fill_value=-1)",
        "Spec('std', kernel=3, max_rank=4, ddof=1, dtype='float32')",
        "Spec('max', kernel=3, return_indices=True, index_base='tensor', min_rank=3)",
    ],
)
def test_a_spec_prints_only_what_differs_from_the_default(text):
    assert repr(eval(text)) == text


def test_specs_that_differ_are_unequal():
    assert all(a != b for a, b in itertools.combinations(SPECS, 2))
    assert Spec("max", 3) != "max"


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ({}, {"padding": "valid", "dilation": 1, "stride": None, "rounding": "floor"}),
        ({"padding": (1, 2)}, {"padding": [[1, 1], 2]}),
        ({"padding": (1, 2)}, {"padding": np.array([[1, 1], [2, 2]])}),
        ({"padding": "same_upper"}, {"padding": "same"}),
        ({"stride": 2}, {"stride": np.uint8(2)}),
        ({"stride": 2}, {"stride": np.array(2)}),
        ({"axes": (1, 2)}, {"axes": range(1, 3)}),
        ({"axes": (1,)}, {"axes": 1}),
        ({"pad_mode": ("edge", None)}, {"pad_mode": ["edge", None]}),
        ({"ceil_mode": True}, {"rounding": "ceil"}),
        ({"ceil_mode": True}, {"ceil_mode": np.True_}),
        ({"ceil_mode": True}, {"ceil_mode": 1}),
        ({"count_include_pad": False}, {"divisor": "input"}),
        ({"divisor_override": 5}, {"divisor_override": 5, "count_include_pad": False}),
    ],
    ids=str,
)
def test_spellings_of_one_spec_are_equal(plain, other):
    assert Spec("avg", 3, **plain) == Spec("avg", 3, **other)


def test_attributes_are_read_only():
    spec = Spec("avg", [3, 2], padding=[1, (0, 1)], count_include_pad=False)
    assert (spec.op, spec.kernel, spec.stride) == ("avg", (3, 2), None)
    assert (spec.padding, spec.divisor, spec.rounding) == (((1, 1), (0, 1)), "input", "floor")
    with pytest.raises(AttributeError):
        spec.kernel = 2


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (Spec("max", 2), (4, 6, 2, 3)),
        (Spec("max", (2,)), (4, 6, 5, 3)),
        (Spec("max", 2, axes=(1, 2)), (4, 3, 2, 7)),
        (Spec("max", (2, 3), axes=(-1, 0)), (1, 6, 5, 3)),
        (Spec("max", 2, padding=1, ceil_mode=True), (4, 6, 3, 4)),
        (Spec("max", 2, padding=1, rounding="ceil_keep", allow_empty_windows=True), (4, 6, 4, 5)),
        (Spec("max", 3, 2, "same"), (4, 6, 3, 4)),
        (Spec("avg", output_size=(None, 9)), (4, 6, 5, 9)),
        (Spec("avg", (2, None), output_size=(None, 1)), (4, 6, 2, 1)),
    ],
    ids=str,
)
def test_output_shape(spec, expected):
    assert spec.output_shape((4, 6, 5, 7)) == expected
    assert ndpool.pool(np.zeros((4, 6, 5, 7)), spec).shape == expected


def test_describe_names_the_instruction_set():
    assert ndpool.build_info()["isa"] in Spec("max", 2).describe(np.zeros((1, 1, 64, 64), "f4"))
