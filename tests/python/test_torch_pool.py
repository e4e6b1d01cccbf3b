"""`ndpool.torch.pool` and `Pool`: any spec, under each of PyTorch's transforms."""

import copy
import io
import pickle

import pytest
import torch
from torch import func
from torch.autograd import forward_ad
from torch.testing import assert_close

import ndpool
from ndpool import Spec
from ndpool.torch import Pool, pool
from torch_helpers import saved_by
from training_specs import LAYERS, SHAPE, every_layer, values_of

SAME_MAX = Spec("max", (3, 3), 2, "same")


def random(*shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def result_and_gradient(f, x):
    x = x.detach().requires_grad_()
    result = f(x)
    return result, *torch.autograd.grad(values_of(result).sin().sum(), x)


@every_layer
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_results_and_gradients_are_ndpools(layer, dtype, memory_format):
    x = random(*SHAPE).to(dtype, memory_format=memory_format)
    masks = layer.masks(torch.as_tensor)
    result, gradient = result_and_gradient(lambda x: pool(x, layer.spec, **masks), x)
    expected = ndpool.pool(x, layer.spec, **masks)
    assert_close(result, expected, rtol=0, atol=0)
    assert values_of(result).is_contiguous(memory_format=memory_format)
    assert_close(gradient, ndpool.pool_backward(x, values_of(expected).cos(), layer.spec, **masks))


@every_layer
def test_gradients_match_finite_differences(layer):
    masks = layer.masks(torch.as_tensor)
    assert torch.autograd.gradcheck(
        lambda x: values_of(pool(x, layer.spec, **masks)),
        random(*SHAPE).requires_grad_(),
        fast_mode=True,
        check_batched_grad=True,
    )


@pytest.mark.slow
@every_layer
def test_the_operators_pass_opcheck(layer):
    x = random(*SHAPE).contiguous(memory_format=torch.channels_last).requires_grad_()
    masks, text = layer.masks(torch.as_tensor), repr(layer.spec)
    arguments = x, text, masks.get("where"), masks.get("weights"), True
    outcome = torch.library.opcheck(torch.ops.ndpool.pool.default, arguments)
    assert set(outcome.values()) == {"SUCCESS"}
    grad = torch.ones_like(torch.ops.ndpool.pool(*arguments)[0])
    arguments = grad, text, SHAPE, x.dtype, x.detach(), *arguments[2:4], None
    outcome = torch.library.opcheck(
        torch.ops.ndpool.pool_backward.default, arguments, test_utils=["test_faketensor"]
    )
    assert set(outcome.values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("spec", "saved"),
    [
        (SAME_MAX, torch.uint8),
        (Spec("min", (15, 17), 4, 7, 2), torch.uint8),
        (Spec("max", (3, 3), 1, 1, pad_mode="wrap"), torch.uint8),
        (Spec("max", output_size=4), torch.uint8),
        (Spec("max", (16, 16)), torch.int64),
        (Spec("max", output_size=1), torch.int64),
        (Spec("avg", (3, 3)), None),
    ],
    ids=str,
)
def test_a_max_saves_one_byte_for_each_output_and_never_its_input(spec, saved):
    x = random(2, 3, 32, 32).requires_grad_()
    expected = [(saved, spec.output_shape(x.shape))] if saved else []
    assert saved_by(lambda: pool(x, spec)) == expected
    if saved:
        assert saved_by(lambda: pool(x, spec, where=x > 0)) == expected
        stacked = x.expand(5, *x.shape)
        batched = saved_by(lambda: func.vmap(lambda x: pool(x, spec))(stacked))
        assert batched == [(saved, (5, *expected[0][1]))]


@every_layer
@pytest.mark.parametrize("batches_masks", [False, True])
def test_vmap_is_a_loop(layer, batches_masks):
    def f(x, masks):
        return pool(x, layer.spec, **masks)

    def loss(x, masks):
        return values_of(f(x, masks)).sin().sum()

    xs = random(*SHAPE, 3)
    each = [layer.masks(torch.as_tensor, seed * batches_masks) for seed in range(3)]
    stacked = {name: torch.stack([masks[name] for masks in each]) for name in each[0]}
    masks, axes = (stacked, (-1, 0)) if batches_masks and stacked else (each[0], (-1, None))
    results, gradients = func.vmap(f, axes)(xs, masks), func.vmap(func.grad(loss), axes)(xs, masks)
    (outside,) = torch.autograd.grad(func.vmap(loss, axes)(xs.requires_grad_(), masks).sum(), xs)
    for i in range(3):
        expected, gradient = result_and_gradient(lambda x, i=i: f(x, each[i]), xs[..., i])
        is_pair = isinstance(results, tuple)
        assert_close(tuple(r[i] for r in results) if is_pair else results[i], expected)
        assert_close([gradients[i], outside[..., i]], [gradient, gradient])


def test_vmap_over_a_mask_alone_and_past_the_most_axes():
    x, spec = random(6), Spec("max", (2,), fill_value=0)
    masks = torch.tensor([[True] * 6, [True, False] * 3])
    pooled = func.vmap(lambda where: pool(x, spec, where=where))(masks)
    assert_close(pooled, torch.stack([pool(x, spec), x[::2]]))
    deep = random(2, *[1] * 7, 6)
    gradient = func.vmap(func.grad(lambda x: pool(x, spec).sum()))(deep)
    assert_close(gradient.view(2, 6), func.grad(lambda x: pool(x, spec).sum())(deep.view(2, 6)))


def test_a_jacobian():
    jacobian = func.jacrev(lambda x: pool(x, Spec("avg", (2,), 1)))(random(3))
    assert jacobian.tolist() == [[0.5, 0.5, 0], [0, 0.5, 0.5]]


def test_autocast_keeps_the_inputs_type():
    convolution, x = torch.nn.Conv2d(3, 4, 1), random(*SHAPE, dtype=torch.float32)
    with torch.autocast("cpu"):
        hidden = convolution(x)
        y = pool(hidden, Spec("avg", 2), weights=x[0, 0].abs())
        wide = pool(hidden, Spec("std", 2, dtype="float32"))
        assert pool(x, SAME_MAX).dtype == torch.float32
    assert (y.dtype, wide.dtype) == (torch.bfloat16, torch.float32)
    (y.sum() + wide.sum()).backward()
    assert convolution.weight.grad.dtype == torch.float32
    assert convolution.weight.grad.isfinite().all()


def test_the_profiler_shows_both_passes():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result_and_gradient(lambda x: pool(x, SAME_MAX), random(*SHAPE))
    assert {"ndpool::pool", "ndpool::pool_backward"} <= {each.name for each in profile.events()}


def test_integers_meta_tensors_and_empty_batches():
    labels = torch.tensor([1, 1, 2, 3, 3, 3], dtype=torch.uint8)
    assert pool(labels, Spec("mode", (3,))).tolist() == [1, 3]
    assert pool(labels, Spec("sum", (3,))).dtype == torch.int64
    assert func.vmap(lambda x: pool(x, Spec("mode", (3,))))(labels[None]).tolist() == [[1, 3]]
    assert pool(torch.empty(SHAPE, device="meta"), SAME_MAX).shape == (2, 3, 4, 4)
    _, gradient = result_and_gradient(lambda x: pool(x, SAME_MAX), random(0, 3, 7, 8))
    assert gradient.shape == (0, 3, 7, 8)


def test_the_module():
    layer = LAYERS["masked mean"]
    module, x, masks = Pool(layer.spec), random(*SHAPE), layer.masks(torch.as_tensor)
    assert repr(module) == f"Pool({layer.spec!r})"
    assert not module.state_dict()
    for each in (module, copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert_close(each(x, **masks), ndpool.pool(x, layer.spec, **masks))


def dual(x):
    with forward_ad.dual_level():
        return pool(forward_ad.make_dual(x, x), SAME_MAX)


def second_derivative(x):
    y = pool(x.requires_grad_(), Spec("std", 2))
    torch.autograd.grad(y.sum(), x, create_graph=True)[0].sum().backward()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: pool(x, "max"), TypeError, "spec is 'max'; use an ndpool.Spec"),
        (lambda x: Pool(3), TypeError, "spec is 3; use an ndpool.Spec"),
        (lambda x: pool(x.numpy(), SAME_MAX), TypeError, r"x is a ndarray; pass torch.as_tensor"),
        (lambda x: pool(x, SAME_MAX, where=True), TypeError, "where is a bool"),
        (lambda x: pool(x, SAME_MAX, where=x), TypeError, "where has type float64"),
        (lambda x: pool(x, SAME_MAX, where=x[..., :2] > 0), ValueError, "does not broadcast"),
        (lambda x: pool(x, SAME_MAX, weights=x), ValueError, "max pooling takes none"),
        (lambda x: pool(x.cfloat(), SAME_MAX), TypeError, "x has the type torch.complex64"),
        (lambda x: pool(x, Spec("max", (9, 9))), ValueError, "no window fits"),
        (lambda x: pool(x.requires_grad_(), Spec("mode", 2)), ValueError, "has no gradient"),
        (
            lambda x: pool(x, Spec("avg", 2), weights=x.clone().requires_grad_()),
            ValueError,
            r"weights requires grad, but gets no gradient; pass weights.detach\(\)",
        ),
        (dual, NotImplementedError, "jvp"),
        (second_derivative, NotImplementedError, "no second derivative"),
        (
            lambda x: torch.ops.ndpool.pool(x, "Spec(print('hello'))", None, None, False),
            ValueError,
            "give the repr of an ndpool.Spec",
        ),
    ],
)
def test_refusals(call, error, text):
    with pytest.raises(error, match=text):
        call(random(*SHAPE))


class AllLayers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        # The masks of these have the lengths of the input.
        plain = [layer for layer in LAYERS.values() if layer.where is None]
        self.layers = torch.nn.ModuleList(Pool(layer.spec) for layer in plain)

    def forward(self, x, where):
        masked = pool(x, LAYERS["masked mean"].spec, where=where)
        peaks = pool(x, LAYERS["masked max"].spec, where=where)
        return masked, peaks, *(values_of(f(x)) for f in self.layers)


class Chain(torch.nn.Module):
    """Nothing but poolings, one after the other, so that Inductor needs no C++ compiler."""

    def forward(self, x, where):
        x = pool(x, LAYERS["masked max"].spec, where=where)
        for name in ("same max", "true Lp", "dilated average"):
            x = pool(x, LAYERS[name].spec)
        return (x,)


def trained(model, x):
    results = model(x.requires_grad_(), x[:, :1] > 0)
    return results, torch.autograd.grad(results, x, [y.detach().cos() for y in results])


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.parametrize(("kind", "backend"), [(AllLayers, "aot_eager"), (Chain, "inductor")])
def test_one_compilation_serves_many_shapes(kind, backend):
    model = kind()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    for number, shape in enumerate([(2, 3, 17, 18), (4, 5, 20, 15), (3, 4, 16, 21)]):
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            assert_close(trained(compiled, random(*shape)), trained(model, random(*shape)))


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_compiled_code_follows_its_spec_and_the_size_of_adaptive_windows():
    compiled = torch.compile(pool, fullgraph=True, dynamic=True, backend="aot_eager")
    adaptive = Spec("max", output_size=(1,))
    for spec, length in [(adaptive, 255), (adaptive, 256), (Spec("min", output_size=(1,)), 256)]:
        x = random(2, length)
        assert_close(
            result_and_gradient(lambda x, spec=spec: compiled(x, spec), x),
            result_and_gradient(lambda x, spec=spec: pool(x, spec), x),
        )


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_transforms_inside_a_compiled_function():
    def f(x):
        return pool(x, SAME_MAX)

    def transforms(x):
        return func.vmap(f)(x), func.grad(lambda x: f(x).sum())(x)

    x = random(*SHAPE)
    assert_close(torch.compile(transforms, fullgraph=True, backend="aot_eager")(x), transforms(x))
    with pytest.raises(NotImplementedError):
        torch.compile(lambda x: func.jvp(f, (x,), (x,)), backend="aot_eager")(x)


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_making_a_spec_in_a_compiled_function_only_breaks_the_graph():
    def f(x):
        return pool(x.sin(), Spec("min", 2, 1, "same"))

    x, compiled = random(*SHAPE), torch.compile(f, backend="aot_eager")
    assert_close(result_and_gradient(compiled, x), result_and_gradient(f, x))


@pytest.mark.slow
def test_an_exported_program_holds_its_spec():
    module, saved = Pool(SAME_MAX), io.BytesIO()
    lengths = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    program = torch.export.export(module, (random(*SHAPE),), dynamic_shapes=[lengths])
    torch.export.save(program, saved)
    other = random(4, 3, 10, 13)
    assert_close(torch.export.load(saved).module()(other), module(other))
