"""Autograd of every order and mode, function transforms, autocast, and tracing."""

import pytest
import torch
from torch import func
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional as theirs
from torch.utils.checkpoint import checkpoint

import ndpool.torch
from torch_helpers import assert_same, both_ways, every_way, through


def pool_and_unpool(module, x):
    return module.max_unpool2d(*module.max_pool2d(x, 2, return_indices=True), 2)


def pool_and_unpool_3d(module, x):
    return module.max_unpool3d(*module.max_pool3d(x, 2, return_indices=True), 2)


# Each takes an input of shape (2, 2, 4, 4), which is a batch in 2-D and one sample in 3-D.
LAYERS = {
    "max 1": lambda module, x: module.max_pool1d(x.flatten(2), 3, 2, 1),
    "max 2": lambda module, x: module.max_pool2d(x, 3, 1, 1),
    "max 3": lambda module, x: module.max_pool3d(x, 2, 1),
    "avg 2": lambda module, x: module.avg_pool2d(x, 3, 2, 1, True, False),
    "avg 3": lambda module, x: module.avg_pool3d(x, 2, 1, divisor_override=3),
    "lp 2": lambda module, x: module.lp_pool2d(x, 2, 3, 1),
    "adaptive max 2": lambda module, x: module.adaptive_max_pool2d(x, 3),
    "adaptive max 3": lambda module, x: module.adaptive_max_pool3d(x, (1, 3, None)),
    "adaptive avg 1": lambda module, x: module.adaptive_avg_pool1d(x.flatten(2), 5),
    "adaptive avg 3": lambda module, x: module.adaptive_avg_pool3d(x, 3),
    "global avg 2": lambda module, x: module.adaptive_avg_pool2d(x, 1),
    "global avg 3": lambda module, x: module.adaptive_avg_pool3d(x, 1),
    "unpool 2": pool_and_unpool,
    "unpool 3": pool_and_unpool_3d,
}
every_layer = pytest.mark.parametrize("layer", LAYERS)


def random(dtype=torch.float64, seed=0):
    return torch.randn(2, 2, 4, 4, generator=torch.Generator().manual_seed(seed)).to(dtype)


def loss(f):
    return lambda x: f(x).sin().sum()


def double_backward(f, x):
    x.requires_grad_()
    (first,) = torch.autograd.grad(loss(f)(x), x, create_graph=True)
    return first, *torch.autograd.grad(first.square().sum(), x)


def dual_numbers(f, x):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(f(forward_ad.make_dual(x, random(seed=1)))))


def dual_gradient(f, x):
    y = f(x.requires_grad_())
    with forward_ad.dual_level():
        grad = forward_ad.make_dual(y.detach(), y.detach().cos())
        return tuple(forward_ad.unpack_dual(torch.autograd.grad(y, x, grad)[0]))


def batched_gradients(f, x):
    y = f(x.requires_grad_())
    grads = torch.stack([y.sin(), y.cos()]).detach()
    mapped = func.vmap(lambda grad: torch.autograd.grad(y, x, grad, retain_graph=True)[0])(grads)
    return mapped, *torch.autograd.grad(y, x, grads, is_grads_batched=True)


def checkpointed(f, x):
    return torch.autograd.grad(checkpoint(loss(f), x.requires_grad_(), use_reentrant=False), x)


def changed_in_place(f, x):
    with torch.no_grad():
        y = f(x)
    return y.add_(torch.ones((), requires_grad=True))


USES = {
    "double backward": double_backward,
    "dual numbers": dual_numbers,
    "dual gradient": dual_gradient,
    "batched gradients": batched_gradients,
    "checkpoint": checkpointed,
    "changed in place": changed_in_place,
    "jvp": lambda f, x: func.jvp(f, (x,), (random(seed=1),)),
    "vmap": lambda f, x: func.vmap(f, in_dims=4)(torch.stack([x, -x, x * x], dim=4)),
    "per-sample gradients": lambda f, x: func.vmap(func.grad(loss(f)))(torch.stack([x, -x])),
    "hessian": lambda f, x: func.hessian(loss(f))(x),
    "functionalize": lambda f, x: func.functionalize(f)(x),
    "inference mode": lambda f, x: torch.inference_mode()(f)(x),
    "make_fx": lambda f, x: make_fx(lambda x: f(x))(x)(random(seed=1)),
    "symbolic trace": lambda f, x: torch.fx.symbolic_trace(lambda x: f(x))(x),
}


@pytest.mark.filterwarnings("ignore")  # Of slow batching rules.
@every_way
@pytest.mark.parametrize("use", USES)
@pytest.mark.slow
def test_every_layer_behaves_as_pytorchs(use, way):
    def outcome(module, layer):
        try:
            return USES[use](lambda x: LAYERS[layer](module, x), random())
        except (RuntimeError, TypeError, torch.fx.proxy.TraceError) as refusal:
            return type(refusal)

    expected = {layer: outcome(theirs, layer) for layer in LAYERS}
    assert sum(isinstance(each, type) for each in expected.values()) <= 4
    with through(way) as module:
        for layer, result in expected.items():
            if isinstance(result, type):
                assert outcome(module, layer) is result, layer
            else:
                assert_same(outcome(module, layer), result)
    assert ndpool.torch.stats().ran or (
        way.startswith("functional") and ndpool.torch.stats().fell_back
    )


@every_way
@every_layer
def test_gradients_match_finite_differences(layer, way):
    with through(way) as module:
        arguments = (lambda x: LAYERS[layer](module, x)), random().requires_grad_()
        assert torch.autograd.gradcheck(*arguments, fast_mode=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(*arguments, fast_mode=True)


@both_ways
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("tracked", [False, True])
def test_autocast_gives_pytorchs_types(dtype, tracked, way):
    def outcomes(module):
        x = random(dtype).requires_grad_(tracked)
        with torch.autocast("cpu"):
            results = tuple(layer(module, x) for layer in LAYERS.values())
        return results, [torch.autograd.grad(y.sum(), x)[0] for y in results if tracked]

    expected = outcomes(theirs)
    with through(way) as module:
        actual = outcomes(module)
    assert_same(actual[0], expected[0])
    torch.testing.assert_close(actual[1], expected[1], rtol=0.02, atol=0.02)
    assert {"max_pool3d_with_indices", "avg_pool3d"} <= ndpool.torch.stats().ran.keys()


@both_ways
def test_a_changed_input_is_noticed(way):
    x = random().requires_grad_() * 1
    with through(way) as module:
        y = module.max_pool2d(x, 2)
        x.zero_()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.sum().backward()
