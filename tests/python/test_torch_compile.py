"""torch.compile and torch.export. Inductor is slow to compile, so one model holds every layer."""

import io

import pytest
import torch
from torch._inductor import config
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.autograd import forward_ad
from torch.nn import functional as theirs
from torch.utils.checkpoint import checkpoint

import ndpool.torch
from torch_helpers import both_ways, through

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_compiler")]


class Pools(torch.nn.Module):
    """Only poolings and views, so that Inductor needs no C++ compiler where ndpool takes them."""

    def __init__(self, module):
        super().__init__()
        self.module = module
        self.stem = (torch.nn if module is theirs else ndpool.torch).MaxPool2d(3, 1, 1)

    def forward(self, x):
        x = self.stem(x)
        x = self.module.avg_pool2d(x, 3, stride=1, padding=1, count_include_pad=False)
        x = self.module.adaptive_avg_pool2d(x, (None, 9))
        x = self.module.adaptive_max_pool2d(x, 7)
        x = self.module.avg_pool3d(x.unsqueeze(2), (1, 2, 2), 1)
        return self.module.max_pool3d(x, (1, 2, 2), 1, ceil_mode=True)


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def value_and_gradient(model, x):
    y = model(x.requires_grad_())
    return y, torch.autograd.grad(y, x, torch.full_like(y, 0.5))


@both_ways
def test_inductor_runs_ndpool_forward_and_backward(way):
    x = random(2, 3, 10, 11).contiguous(memory_format=torch.channels_last)
    expected = value_and_gradient(Pools(theirs), x)
    with through(way) as module:
        model = torch.compile(Pools(module), fullgraph=True)
        value_and_gradient(model, x)
    # With the kernels given back, only the graph itself can reach ndpool.
    ndpool.torch.stats(reset=True)
    torch.testing.assert_close(value_and_gradient(model, x), expected)
    names = ["max_pool2d", "max_pool3d", "avg_pool2d", "adaptive_avg_pool2d", "avg_pool3d"]
    counts = ndpool.torch.stats()
    assert {*names, *(f"{name}_backward" for name in names)} <= counts.ran.keys()
    assert sum(counts.ran.values()) + sum(counts.fell_back.values()) == 12


def test_dynamic_shapes_in_inference_mode():
    layers = torch.nn.Sequential(torch.nn.MaxPool2d(3, 2, 1), torch.nn.AvgPool2d(2))
    # PyTorch 2.9 compiles again if a length has another remainder by the stride.
    inputs = random(2, 3, 16, 18), random(4, 3, 24, 14)
    expected = [layers(x) for x in inputs]
    with torch.inference_mode():
        with through("enable"):
            compiled = torch.compile(layers, fullgraph=True, dynamic=True)
            first = compiled(inputs[0])
        torch.testing.assert_close([first, compiled(inputs[1])], expected)
    assert ndpool.torch.stats().ran == {"max_pool2d": 2, "avg_pool2d": 2}


def the_rest(module, x):
    values, indices = module.max_pool2d(x, 2, return_indices=True)
    signal = x.flatten(2)
    return (
        module.max_unpool2d(values, indices, 2, output_size=x.shape),
        module.max_pool1d(signal, 3, 2),
        module.avg_pool1d(signal, x.shape[-1]),
        module.lp_pool2d(x, 2, 2),
        module.adaptive_avg_pool2d(x, 1),
        module.avg_pool2d(x.long(), 2),
        module.max_pool2d(x[:0], 2),
    )


@pytest.mark.parametrize("tracked", [False, True])
def test_the_other_functions_trace_whole(tracked):
    def outcome(f):
        x = random(2, 3, 6, 7).requires_grad_(tracked)
        results = f(x)
        return results, tracked and torch.autograd.grad(sum(y.sum() for y in results), x)

    with through("functional") as module:
        compiled = torch.compile(lambda x: the_rest(module, x), fullgraph=True, backend="aot_eager")
        torch.testing.assert_close(outcome(compiled), outcome(lambda x: the_rest(theirs, x)))
    assert {"max_unpool2d", "avg_pool2d"} <= ndpool.torch.stats().ran.keys()


def dual(f, x):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(f(forward_ad.make_dual(x, x.cos()))))


def transforms(module, x):
    def f(x):
        return module.avg_pool2d(module.max_pool2d(x, 2), 2)

    return (
        torch.func.jvp(f, (x,), (x.cos(),)),
        torch.func.vmap(f)(x),
        torch.func.grad(lambda x: f(x).sum())(x),
        dual(f, x),
    )


def rewriting_backend(graph, inputs):
    """Inductor's front half, which is where the rewrite runs."""
    from torch._inductor.compile_fx import _recursive_pre_grad_passes

    rewritten = _recursive_pre_grad_passes(graph, inputs)
    return torch._dynamo.lookup_backend("aot_eager")(rewritten, inputs)


@both_ways
def test_transforms_inside_a_compiled_function_keep_their_tangents(way):
    x = random(2, 3, 8, 8)
    expected = transforms(theirs, x)
    with through(way) as module:
        compiled = torch.compile(transforms, fullgraph=True, backend=rewriting_backend)
        torch.testing.assert_close(compiled(module, x), expected)


@pytest.mark.skipif(torch.__version__ < "2.10", reason="PyTorch cannot compile this itself")
def test_the_rewrite_copes_with_branches_checkpoints_and_unknown_sizes():
    def f(x, unknown):
        x = checkpoint(lambda x: theirs.max_pool2d(x.sin(), 2), x, use_reentrant=False)
        branches = (lambda x: theirs.max_pool2d(x, 2)), (lambda x: theirs.avg_pool2d(x, 2))
        return torch.cond(x.sum() < 0, *branches, (x,)) + theirs.avg_pool2d(unknown, 2)

    x, unknown = random(2, 3, 8, 8), random(2, 3, 4, 4)
    torch._dynamo.decorators.mark_unbacked(unknown, 1)
    expected = value_and_gradient(lambda x: f(x, unknown), x)
    with through("enable"):
        compiled = torch.compile(f, fullgraph=True, backend=rewriting_backend)
        torch.testing.assert_close(value_and_gradient(lambda x: compiled(x, unknown), x), expected)
    assert "avg_pool2d_backward" in ndpool.torch.stats().ran


def test_a_graph_break_does_not_compile_the_replaced_kernel():
    graphs = []

    def broken(x):
        torch._dynamo.skip_frame()
        return torch.max_pool2d(x, 2)

    x = random(1, 1, 4, 4)
    with through("enable"):
        result = torch.compile(broken, backend=lambda graph, _: graphs.append(graph) or graph)(x)
    assert (graphs, ndpool.torch.stats().ran) == ([], {"max_pool2d": 1})
    torch.testing.assert_close(result, torch.max_pool2d(x, 2))


def test_a_model_compiled_ahead_of_time_is_not_rewritten():
    def stop(graph):
        raise KeyboardInterrupt([node.target for node in graph.nodes if node.op == "call_function"])

    program = torch.export.export(torch.nn.MaxPool2d(2), (random(1, 1, 4, 4),))
    with ndpool.torch.enable():
        rewrite = config.pre_grad_custom_pass
        passes = config.patch(pre_grad_custom_pass=lambda graph: rewrite(graph) or stop(graph))
        with passes, pytest.raises(KeyboardInterrupt) as stopped:
            torch._inductor.aoti_compile_and_package(program)
    assert stopped.value.args == ([torch.ops.aten.max_pool2d.default],)


def test_the_users_own_pass_stays():
    class Theirs(CustomGraphPass):
        def __call__(self, graph):
            seen.append(graph)

        def uuid(self):
            return "theirs"

    own, seen, graph = Theirs(), [], torch.fx.Graph()
    with config.patch(pre_grad_custom_pass=own):
        with ndpool.torch.enable():
            config.pre_grad_custom_pass(graph)
            with_theirs = config.pre_grad_custom_pass.uuid()
        assert config.pre_grad_custom_pass is own
    assert seen == [graph]
    with ndpool.torch.enable():
        assert config.pre_grad_custom_pass.uuid() != with_theirs
    with config.patch(pre_grad_custom_pass=seen.append), ndpool.torch.enable():
        assert config.pre_grad_custom_pass.uuid() is None


@both_ways
@pytest.mark.parametrize("strict", [False, True])
def test_export_records_pytorchs_own_operators(way, strict):
    def operators(program):
        return [str(node.target) for node in program.graph.nodes if "pool" in str(node.target)]

    def exported(module):
        return torch.export.export(Pools(module), (x,), dynamic_shapes=[batch], strict=strict)

    x, other, batch = random(2, 3, 10, 11), random(5, 3, 10, 11), {0: torch.export.Dim.DYNAMIC}
    expected = exported(theirs)
    saved = io.BytesIO()
    with through(way) as module:
        program = exported(module)
        torch.export.save(program, saved)
    assert operators(program) == operators(expected)
    torch.testing.assert_close(torch.export.load(saved).module()(other), Pools(theirs)(other))


def test_an_exported_program_decomposes_as_before():
    def operators():
        return [node.target for node in program.run_decompositions().graph.nodes]

    layers = torch.nn.Sequential(torch.nn.MaxPool2d(2), torch.nn.AdaptiveAvgPool2d(1))
    program = torch.export.export(layers, (random(2, 3, 8, 8),))
    with ndpool.torch.enable():
        enabled = operators()
    assert enabled == operators()
    assert torch.ops.aten.max_pool2d_with_indices.default in enabled
