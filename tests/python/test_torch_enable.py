"""The switch, the counts, what falls back, threads, the modules, and where PyTorch is wrong."""

import doctest
import inspect
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.nn import functional as theirs
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

import ndpool.torch
from helpers import run_python
from ndpool.torch import Stats, functional, stats
from torch_helpers import assert_same, both_ways, reasons, through

MODULES = [name for name in ndpool.torch.__all__ if name.endswith(("1d", "2d", "3d"))]


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def is_on():
    stats(reset=True)
    theirs.avg_pool2d(torch.ones(1, 2, 2), 2)
    return bool(stats().ran)


def test_enable_lasts_until_disable_or_the_end_of_its_block():
    assert not is_on()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with ndpool.torch.enable():
            with pytest.raises(KeyError), ndpool.torch.enable():
                raise KeyError
            assert is_on()
    assert not is_on()
    ndpool.torch.enable()
    ndpool.torch.enable()
    with ndpool.torch.enable():
        pass
    assert is_on()
    ndpool.torch.disable()
    assert not is_on()


def test_blocks_may_end_in_any_order():
    first, second = ndpool.torch.enable(), ndpool.torch.enable()
    first.__exit__(None, None, None)
    assert is_on()
    second.__exit__(None, None, None)
    assert not is_on()


def test_the_dispatcher_is_left_as_it_was_and_cuda_is_hooked_only_on_request():
    def tables():
        names = "max_pool2d", "avg_pool2d", "max_pool3d_with_indices_backward"
        return [torch._C._dispatch_dump_table(f"aten::{name}").splitlines() for name in names]

    def cuda_rows():
        return [row for rows in tables() for row in rows if "CUDA:" in row.split()[0]]

    before, cuda_before = tables(), cuda_rows()
    with ndpool.torch.enable():
        assert tables() != before
        assert cuda_rows() == cuda_before
        if torch.backends.cuda.is_built():
            with ndpool.torch.enable(cuda=True):
                assert cuda_rows() != cuda_before
                assert is_on()
    assert tables() == before
    with pytest.raises(TypeError, match="cuda is 'no'; use True or False"):
        ndpool.torch.enable(cuda="no")


@both_ways
def test_stats_count_each_call_once(way):
    x = random(1, 2, 4, 4)
    with through(way) as module:
        assert str(stats()) == "no pooling has reached ndpool"
        module.max_pool2d(x, 2)
        module.max_pool2d(x, 3)
        module.max_pool2d(x[:0], 2)
        module.avg_pool2d(x.long(), 2)
        module.avg_pool2d(x.requires_grad_(), 2).sum().backward()
    counts = stats(reset=True)
    assert counts.ran == {"max_pool2d": 2, "avg_pool2d": 1, "avg_pool2d_backward": 1}
    assert sorted(counts.fell_back.values()) == [1, 1]
    assert "avg_pool2d: 1 fell back: the input is torch.int64" in str(counts)
    assert stats() == Stats({}, {})


@both_ways
def test_what_pytorch_does_as_fast_is_left_to_it(way):
    def reasons_for(x, *window, grad_format=torch.contiguous_format):
        stats(reset=True)
        y = module.max_pool2d(x.requires_grad_(), *window)
        y.backward(torch.ones(y.shape).contiguous(memory_format=grad_format))
        return {reason.split()[1] for reason in reasons()}

    first, small = random(1, 8, 24, 24).float(), random(1, 8, 6, 6).float()
    last = first.contiguous(memory_format=torch.channels_last)
    with through(way) as module:
        assert reasons_for(small, 2) == {"scatters"}
        assert reasons_for(small, 2, grad_format=torch.channels_last) == set()
        assert reasons_for(first, 2) == reasons_for(last, 2) == set()  # These save tap numbers.
        assert "finds" not in reasons_for(first, 24)
        assert "finds" in reasons_for(first.detach().double(), 24)
        assert "finds" in reasons_for(last.detach().double(), 3, 1, 1)
        assert reasons_for(last.detach().double(), 9, 1, 4) == set()
        halves = random(1, 32, 12, 12).bfloat16().contiguous(memory_format=torch.channels_last)
        assert reasons_for(halves, 2) == set()
        module.max_pool2d_with_indices(halves, 2)
        assert {reason.split()[1] for reason in reasons()} == {"finds"}


@both_ways
def test_an_adaptive_max_to_size_one_is_ndpools(way):
    x = random(2, 8, 56, 56).float()
    expected = theirs.adaptive_max_pool2d(x, 1)
    with through(way) as module:
        assert_same(module.adaptive_max_pool2d(x, 1), expected, exact=True)
    assert stats().ran and not stats().fell_back


def test_a_function_that_falls_back_while_enabled_is_counted_once():
    with through("enable"):
        functional.avg_pool2d(torch.ones(1, 2, 2, dtype=torch.int64), 2)
    assert stats() == Stats({}, {("avg_pool2d", "the input is torch.int64"): 1})


@both_ways
def test_a_back_end_that_cannot_run_falls_back(way, monkeypatch):
    def fail(*_):
        raise RuntimeError("no CUDA driver was found")

    x = random(1, 2, 4, 4)
    x.requires_grad_()
    expected = torch.autograd.grad(theirs.avg_pool2d(x, 2).sum(), x)
    monkeypatch.setattr(ndpool._core, "pool_backward", fail)
    with through(way) as module:
        assert_same(torch.autograd.grad(module.avg_pool2d(x, 2).sum(), x), expected, exact=True)
    assert stats().fell_back == {("avg_pool2d_backward", "no CUDA driver was found"): 1}


class Tagged(torch.Tensor):
    pass


OTHER_TENSORS = {
    "parameter": torch.nn.Parameter,
    "subclass": lambda x: x.as_subclass(Tagged),
    "wrapper subclass": lambda x: TwoTensor(x, -x),
    "negated view": lambda x: x._neg_view(),
    "meta": lambda x: x.to("meta"),
    "mkldnn": lambda x: x.to_mkldnn(),
    "sparse": lambda x: x.to_sparse(),
    "complex": lambda x: x.cfloat(),
    "list": lambda x: x.tolist(),
}


@both_ways
@pytest.mark.parametrize("kind", OTHER_TENSORS)
@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d", "adaptive_avg_pool2d"])
def test_other_kinds_of_tensor_behave_as_before(name, kind, way):
    def outcome(module):
        try:
            size = 1 if "adaptive" in name else 2
            y = getattr(module, name)(
                OTHER_TENSORS[kind](torch.arange(1.0, 33).view(1, 2, 4, 4)), size
            )
        except (RuntimeError, TypeError, AttributeError) as refusal:
            return type(refusal)
        return type(y), repr(y).partition("grad_fn")[0]

    expected = outcome(theirs)
    with through(way) as module:
        assert outcome(module) == expected


@both_ways
def test_modes_see_the_same_operators_and_do_not_redirect_results(way):
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
            seen.append(operator)
            return operator(*arguments, **(keywords or {}))

    x, seen = random(1, 2, 4, 4), []
    with through(way) as module:
        with Recorder():
            module.max_pool2d(x, 2)
        with torch.device("meta"):
            y = module.max_pool2d(x, 2)
    assert seen == [torch.ops.aten.max_pool2d_with_indices.default]
    assert_same(y, theirs.max_pool2d(x, 2))


@both_ways
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_only_the_result_is_allocated_and_it_is_an_ordinary_tensor(memory_format, way):
    x = random(2, 8, 64, 64).contiguous(memory_format=memory_format)[:, :, 1:-1, 1:-1]
    with through(way) as module, torch.autograd.profiler.profile(profile_memory=True) as profile:
        y = module.max_pool2d(x, 2)
    assert sum(event.self_cpu_memory_usage > 0 for event in profile.function_events) == 1
    assert sum(event.self_cpu_memory_usage for event in profile.function_events) == y.nbytes
    assert y.resize_(y.numel() * 2).numel() == 2 * 2 * 8 * 31 * 31


@both_ways
def test_pytorchs_meaning_is_kept_where_ndpools_own_differs(way):
    row = torch.tensor([[-1.0, -2.0]])
    with through(way) as module:
        assert module.lp_pool1d(row, 1, 2).item() == -3
        overhang = module.lp_pool1d(torch.tensor([[3.0, 4.0, 5.0]]), 2, 2, ceil_mode=True)
        assert overhang.tolist()[0] == pytest.approx([5, 50**0.5])
        assert module.avg_pool1d(row.long(), 2).item() == -1
        values = torch.tensor([[1.0, 2.0]], requires_grad=True)
        twice = module.max_unpool1d(values, torch.tensor([[1, 1]]), 2)
        assert twice.tolist() == [[0, 2, 0, 0]]
        assert torch.autograd.grad(twice.sum(), values)[0].tolist() == [[1, 1]]
        with pytest.raises(RuntimeError, match="invalid max index: -1"):
            module.max_unpool1d(values, torch.tensor([[0, -1]]), 2)
        empty = module.max_pool1d(row[:, :1], 2, 1, 1, 2, return_indices=True)
    assert_same(empty, theirs.max_pool1d(row[:, :1], 2, 1, 1, 2, return_indices=True))
    assert "a window holds no input cell, or is too large" in reasons()


@both_ways
def test_pytorchs_faults_are_not_copied(way):
    """A float16 sum that stalls, and for a window of -inf an index outside the window."""
    ones = torch.ones(1, 1, 32, 16, 16, dtype=torch.float16)
    lowest = torch.full((1, 2, 4, 2, 2), -torch.inf).to(memory_format=torch.channels_last_3d)
    with through(way) as module:
        assert module.adaptive_avg_pool3d(ones, (2, 1, 1)).flatten().tolist() == [1, 1]
        assert module.max_pool3d(lowest, 2, return_indices=True)[1].flatten().tolist() == [0, 8] * 2


@both_ways
def test_deterministic_mode_gives_pytorchs_outcome_for_unpooling(way):
    def outcome(module):
        try:
            return module.max_unpool1d(torch.ones(1, 2), torch.tensor([[0, 3]]), 2).tolist()
        except RuntimeError as refusal:
            return str(refusal)

    torch.use_deterministic_algorithms(True)
    try:
        expected = outcome(theirs)
        with through(way) as module:
            assert outcome(module) == expected
    finally:
        torch.use_deterministic_algorithms(False)


def test_many_threads_pool_at_once():
    x = random(2, 8, 40, 40)
    expected = theirs.max_pool2d(x, 3, 1)
    with through("enable"), ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: theirs.max_pool2d(x, 3, 1), range(200)):
            assert torch.equal(result, expected)
    assert stats().ran == {"max_pool2d": 200}


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's list of threads")
@pytest.mark.skipif(not ndpool.build_info()["openmp"], reason="ndpool was built without threads")
@pytest.mark.parametrize("count", [1, 4])
def test_pytorchs_threads_do_the_work(count):
    def threads():
        return {task.name for task in Path("/proc/self/task").iterdir()}

    def work():  # On a new thread, which has no OpenMP team yet.
        with through("enable"):
            before = threads()
            theirs.max_pool2d(x, 3)
            started.append(threads() - before)
            theirs.max_pool2d(x[0, :5], 3)  # Too small for all, but must not end the rest.
            x.add(1)
            started.append(threads() - before)

    x, started, before = torch.zeros(8, 16, 128, 128), [], torch.get_num_threads()
    ndpool.set_num_threads(2)
    torch.set_num_threads(count)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        worker.join()
    finally:
        torch.set_num_threads(before)
    by_ndpool, by_both = started
    assert len(by_ndpool) == count - 1
    assert by_both == by_ndpool


@pytest.mark.parametrize("name", functional.__all__)
def test_signatures_are_pytorchs(name):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    original = getattr(theirs, name)
    ours = getattr(functional, name)
    if inspect.isbuiltin(original):  # Its signature is the first line of its documentation.
        listed = ", ".join(n if d is inspect._empty else f"{n}={d}" for n, d in parameters(ours))
        assert f"{name}({listed})" in " ".join(original.__doc__.split())
    else:
        assert parameters(ours) == parameters(getattr(theirs, f"{name}_with_indices", original))


@pytest.mark.parametrize("name", MODULES)
def test_modules_match_their_namesakes(name):
    rank = int(name[-2])
    arguments = {
        "MaxPool": (3, 2, 1, 2, True, True),
        "AvgPool": (3, 2, 1, True, False, 5)[: 5 + (rank > 1)],
        "LPPool": (4, 3, 2, True),
        "AdaptiveMaxPool": (3, True),
        "AdaptiveAvgPool": (3,),
        "MaxUnpool": (3, 2, 1),
    }[name[:-2]]
    inputs = [random(2, 2, *[8] * rank)]
    if "Unpool" in name:
        indices = torch.arange(8**rank).view([8] * rank).expand_as(inputs[0])
        inputs += [indices, [16] * rank]
    original = getattr(torch.nn, name)(*arguments)
    ours = pickle.loads(pickle.dumps(getattr(ndpool.torch, name)(*arguments)))
    stats(reset=True)
    assert_same(ours(*inputs), original(*inputs))
    assert sum(stats().ran.values()) == 1
    assert isinstance(ours, type(original))
    assert repr(ours) == repr(original)


@pytest.mark.parametrize(
    "name", ["torch", "functional", "enable", "disable", "stats", "Stats", "pool", "Pool"]
)
def test_docstring_examples(name):
    owner = getattr(ndpool if name == "torch" else ndpool.torch, name)
    names = {**vars(ndpool.torch), "torch": torch, "ndpool": ndpool}
    examples = doctest.DocTestParser().get_doctest(owner.__doc__, names, name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.slow
def test_without_pytorch_the_message_names_the_extra():
    result = run_python("-c", "import sys; sys.modules['torch'] = None; import ndpool.torch")
    assert result.stderr.endswith("install it with: pip install 'ndpool[torch]'\n")


@pytest.mark.parametrize("through_graph_op", [False, True])
@pytest.mark.parametrize(
    "restride",
    [
        lambda t: t.mT.contiguous().mT,
        lambda t: t.repeat_interleave(2, -1)[..., ::2],
        lambda t: t.contiguous(memory_format=torch.channels_last_3d),
    ],
    ids=["transposed", "sliced", "channels_last"],
)
def test_the_adaptive_3d_gradient_follows_strided_indices(restride, through_graph_op):
    """PyTorch's own kernel reads them as if they were contiguous."""
    x = torch.rand(2, 3, 6, 6, 6)
    values, indices = torch.ops.aten.adaptive_max_pool3d(x, [3, 3, 3])
    expected = torch.zeros_like(x).flatten(2).scatter(2, indices.flatten(2), values.flatten(2))
    grad, indices = restride(values), restride(indices)
    if through_graph_op:
        backward = torch.ops.ndpool.adaptive_max_pool3d_with_indices_backward
        actual = backward(grad, indices, x.shape, [3, 3, 3])
    else:
        with ndpool.torch.enable():
            actual = torch.ops.aten.adaptive_max_pool3d_backward(grad, x, indices)
    assert torch.equal(actual.flatten(2), expected)


def test_float64_on_a_gpu_is_left_to_pytorch():
    operators = ndpool.torch._operators
    layer = operators.OPERATORS["avg_pool2d"], torch.Size([1, 1, 4, 4]), (16, 16, 4, 1)

    def decide(device):
        return operators._decide(*layer, torch.float64, torch.device(device), ((2, 2),))

    assert decide("cuda") == "the input is torch.float64"
    assert decide("cpu").shape == (1, 1, 2, 2)


@pytest.mark.slow
def test_a_pytorch_that_lacks_a_private_name_keeps_its_own_pooling():
    script = """if True:
        import torch
        del torch.nn.functional._unpool_output_size
        import ndpool.torch
        x = torch.tensor([[1.0, 5.0, 2.0, 4.0]])
        with ndpool.torch.enable():
            print(torch.nn.functional.max_pool1d(x, 2).tolist())
        print(ndpool.torch.functional.max_pool1d(x, 2).tolist(), ndpool.torch.stats().ran)
        print(ndpool.torch.pool(x, ndpool.Spec("min", (2,))).tolist())"""
    finished = run_python("-c", script)
    assert finished.stdout.splitlines() == ["[[5.0, 4.0]]", "[[5.0, 4.0]] {}", "[[1.0, 2.0]]"]
    assert "lacks torch.nn.functional._unpool_output_size, so enable()" in finished.stderr
