"""The plain functions on PyTorch's tensors never leave autograd or a trace silently wrong."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.jit._trace import trace  # PyTorch 2.16 no longer exports it as torch.jit.trace.

import ndpool
from torch_helpers import both_ways, through

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

PAIRS = ndpool.Spec("max", (2,))
X = torch.tensor([1.0, 5.0, 2.0, 4.0])
WINNERS = torch.tensor([1, 3])

# Each takes a tensor of four cells, and writes an `out` of the length beside it.
CALLS = {
    "pool": (lambda x, out=None: ndpool.pool(x, PAIRS, out=out), 2),
    "backward": (lambda x, out=None: ndpool.pool_backward(X, x[:2], PAIRS, out=out), 4),
    "unpool": (lambda x, out=None: ndpool.max_unpool(x[:2], WINNERS, (4,), out=out), 4),
    "unpool backward": (
        lambda x, out=None: ndpool.max_unpool_backward(x, WINNERS, axes=0, out=out),
        2,
    ),
}
READERS = {name: call for name, (call, _) in CALLS.items()}
READERS["stream"] = lambda x: ndpool.Stream(PAIRS, 0).push(x)


@pytest.mark.parametrize("name", CALLS)
def test_autograd_notices_that_out_was_overwritten(name):
    call, length = CALLS[name]
    weights, out = torch.ones(length, requires_grad=True), torch.ones(length)
    loss = (weights * out).sum()
    call(X, out=out[:])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_each_written_tensor_gets_a_new_version_and_a_refused_one_does_not():
    out = torch.zeros(2), torch.zeros(2, dtype=torch.int64)
    ndpool.max_pool(X.numpy(), (2,), return_indices=True, out=out)
    assert [each._version for each in out] == [1, 1]
    with pytest.raises(ValueError, match="indices holds 3"):
        ndpool.max_unpool(X[:2], WINNERS, (2,), out=out[0])
    assert out[0]._version == 1
    with torch.inference_mode():
        assert ndpool.pool(X, PAIRS, out=torch.zeros(2)).tolist() == [5, 4]


@pytest.mark.parametrize("name", READERS)
def test_a_tangent_is_never_dropped(name):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(X, torch.ones(4))
        with pytest.raises(ValueError, match=r"forward-mode tangent.*ndpool\.torch"):
            READERS[name](dual)
        assert torch.equal(READERS[name](dual.detach()), READERS[name](X))
    with pytest.raises(ValueError, match=r"forward-mode tangent.*ndpool\.torch"):
        torch.func.jvp(READERS[name], (X,), (X,))


def test_an_out_with_a_tangent_is_refused():
    with forward_ad.dual_level(), pytest.raises(ValueError, match="out has a forward-mode"):
        ndpool.pool(X, PAIRS, out=forward_ad.make_dual(torch.ones(2), torch.ones(2)))


def test_inference_tensors_have_no_tangent():
    with forward_ad.dual_level():
        with torch.inference_mode():
            frozen = X.clone()
            assert ndpool.pool(X, PAIRS).tolist() == [5, 4]
        assert ndpool.pool(frozen, PAIRS).tolist() == [5, 4]


TRACERS = {
    "jit": lambda function: trace(function, X),
    "jit in inference mode": torch.inference_mode()(lambda function: trace(function, X)),
    "make_fx": lambda function: make_fx(lambda x: function(x))(X),
}


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("name", READERS)
def test_a_result_never_becomes_a_constant(name, tracer):
    with pytest.raises(ValueError, match=r"being traced.*ndpool\.torch"):
        TRACERS[tracer](READERS[name])


@both_ways
@pytest.mark.parametrize("tracer", TRACERS)
def test_ndpool_torch_can_be_traced(way, tracer):
    with through(way) as module:
        traced = TRACERS[tracer](lambda x: module.max_pool1d(x[None], 2))
    assert traced(-X).tolist() == [[-1, -2]]


def test_an_autograd_function_may_pool():
    class PairSums(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return ndpool.sum_pool(x, (2,))

        @staticmethod
        def jvp(ctx, tangent):
            return ndpool.sum_pool(tangent, (2,))

    assert trace(lambda x: PairSums.apply(x), X)(-X).tolist() == [-6, -6]
    with forward_ad.dual_level():
        result = PairSums.apply(forward_ad.make_dual(X, torch.ones(4)))
        assert forward_ad.unpack_dual(result).tangent.tolist() == [2, 2]
