"""A pytest plugin that points SciPy's own tests of its filters at `ndpool.ndimage`."""

import inspect
import re
import types

import pytest
import scipy.ndimage
from scipy._lib._array_api import xp_capabilities_table

import ndpool.ndimage
from ndpool.ndimage import _output

OURS = {name: getattr(ndpool.ndimage, name) for name in ndpool.ndimage.__all__}
MENTION = re.compile(rf"ndimage\.({'|'.join(OURS)})\b")

# docs/arrays/scipy.md lists these. The last bits of a mean depend on the instruction set, so
# that test may pass.
DIFFERENCES = {
    "test_uniform_filter1d_roundoff_errors": pytest.mark.xfail(
        reason="an integer mean is rounded, not truncated", raises=AssertionError, strict=True
    ),
    "test_multiple_modes_sequentially": pytest.mark.xfail(
        reason="a mean is divided once, not after each axis", raises=AssertionError
    ),
}

poolings = 0


def pytest_configure():
    # The tests say `from scipy import ndimage` and get the stand-in. ndpool imports the module by
    # its full name and gets SciPy's.
    stand_in = types.ModuleType("ndimage")
    vars(stand_in).update(vars(scipy.ndimage), **OURS)
    for name, function in OURS.items():
        xp_capabilities_table[function] = xp_capabilities_table[getattr(scipy.ndimage, name)]
    scipy.ndimage = stand_in

    def counted(*arguments, pool=_output.pool, **keywords):
        global poolings
        poolings += 1
        return pool(*arguments, **keywords)

    _output.pool = counted


def is_of_our_filters(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if functions := [each for each in values if inspect.isfunction(each)]:
        return any(each in OURS.values() for each in functions)
    return MENTION.search(inspect.getsource(item.function))


def pytest_collection_modifyitems(items):
    items[:] = filter(is_of_our_filters, items)
    for item in items:
        if item.originalname in DIFFERENCES:
            item.add_marker(DIFFERENCES[item.originalname])


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"{poolings} poolings")
