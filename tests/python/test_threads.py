import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndpool
from helpers import LAYOUTS, assert_same, run_python
from ndpool import Spec

SPECS = [
    Spec("max", 3, 2, 1),
    Spec("avg", 15, 1, "same"),
    Spec("lp", 3, 1, p=3),
    Spec("avg", output_size=1),
    Spec("avg", output_size=(7, 200)),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("spec", SPECS, ids=repr)
def test_the_bits_do_not_depend_on_the_thread_count(spec, layout, rng):
    x = LAYOUTS[layout](rng.standard_normal((2, 9, 150, 170), np.float32))
    seen = set()
    for count in (1, 2, 5):
        ndpool.set_num_threads(count)
        assert ndpool.get_num_threads() == count
        y = ndpool.pool(x, spec)
        seen.add((y.tobytes(), ndpool.pool_backward(x, y, spec).tobytes()))
    assert len(seen) == 1


def test_python_threads_share_plans_but_not_workspace(rng):
    jobs = [(rng.random((1, 3, 90, 90 + i % 2), np.float32), s) for i in range(8) for s in SPECS]
    expected = [ndpool.pool(*job) for job in jobs]

    def work(job):
        for length in range(1, 10):  # New plans push the others out of the cache meanwhile.
            ndpool.global_max_pool(np.zeros((1, length, threading.get_ident() % 97 + 1)))
        return ndpool.pool(*job)

    with ThreadPoolExecutor(6) as executor:
        for actual, wanted in zip(executor.map(work, jobs * 5), expected * 5, strict=True):
            assert_same(actual, wanted)


def test_other_threads_run_while_a_kernel_does():
    x, spec, go, ran = np.zeros((1, 4, 500, 500), "f4"), SPECS[1], threading.Event(), []
    out = ndpool.pool(x, spec)
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now the GIL changes hands only when its holder lets go.
    try:
        go.set()
        for _ in range(2000):
            if not ran:
                ndpool.pool(x, spec, out=out)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def pool_in_child(x):
    return ndpool.pool(x, SPECS[1]), ndpool.get_num_threads()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_hang(rng):
    ndpool.set_num_threads(2)
    x = rng.random((2, 8, 200, 200), np.float32)
    expected = ndpool.pool(x, SPECS[1])
    with multiprocessing.get_context("fork").Pool(1) as children:
        actual, threads = children.apply_async(pool_in_child, (x,)).get(timeout=60)
    assert threads == 1
    assert_same(actual, expected)


@pytest.mark.skipif(not ndpool.build_info()["openmp"], reason="built without OpenMP")
@pytest.mark.slow
def test_the_default_count_follows_openmp():
    code = "import ndpool; print(ndpool.get_num_threads())"
    assert run_python("-c", code, env={**os.environ, "OMP_NUM_THREADS": "3"}).stdout == "3\n"


@pytest.mark.slow
def test_the_interpreter_exits_cleanly_while_a_daemon_thread_pools():
    code = """if True:
        import threading, numpy, ndpool
        spec, busy = ndpool.Spec("max", 3, 1), threading.Event()
        def work(x=numpy.zeros((1, 1, 99, 99))):
            while True:
                ndpool.pool(x, spec)
                busy.set()
        threading.Thread(target=work, daemon=True).start()
        busy.wait()
    """
    finished = run_python("-c", code)
    assert (finished.returncode, finished.stderr) == (0, "")


FORK = """if True:
    import os, signal, sys, numpy, torch
    torch.set_num_threads(2)

    def pool():
        import ndpool
        ndpool.set_num_threads(2)
        assert ndpool.avg_pool(numpy.ones((2, 8, 200, 200), "f"), 15, 1).min() == 1

    def use_torch():
        assert torch.ones(1 << 20).exp().min() > 2

    def in_child(*actions):
        if os.fork() == 0:
            signal.alarm(20)
            for action in actions:
                action()
            os._exit(0)
        assert os.wait()[1] == 0

    # The child is the first to load ndpool, and then forks again.
    use_torch()
    in_child(pool, lambda: in_child(pool))
    pool()
    in_child(use_torch, pool)
    pool()
    use_torch()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of an earlier fork")
@pytest.mark.slow
def test_forks_beside_pytorch():
    finished = run_python("-W", "ignore", "-c", FORK)
    assert (finished.returncode, finished.stderr) == (0, "")
