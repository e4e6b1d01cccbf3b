"""The Python package and the command still serve the users of each release. See README.md."""

import doctest
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import ndpool
import surface

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def entries(name):
    return [
        pytest.param(release, key, value, id=f"{release.name} {key}")
        for release in RELEASES
        for key, value in json.loads((release / name).read_text()).items()
    ]


@each_release
def test_the_surface_has_only_grown(release):
    frozen = set((release / "surface.txt").read_text().splitlines())
    current = surface.facts()
    # An argument may gain a default, but nothing that existed may require a new one.
    relaxed = {
        fact.replace(" defaults ", " requires ").partition(" to ")[0]
        for fact in current
        if " defaults " in fact
    }
    relaxed |= {fact.replace(" --", " requires --") for fact in current if " --" in fact}
    assert sorted(frozen - current - relaxed) == []
    added = [fact for fact in current - frozen if " requires " in fact]
    assert [fact for fact in added if fact.partition(" requires ")[0] in frozen] == []


@each_release
def test_the_examples(release):
    outcome = doctest.testfile(
        str(release / "examples.txt"),
        module_relative=False,
        optionflags=doctest.IGNORE_EXCEPTION_DETAIL | doctest.ELLIPSIS,
    )
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize(("release", "line", "expected"), entries("commands.json"))
@pytest.mark.slow
def test_a_command(release, line, expected, tmp_path):
    outcome = surface.outcome_of(line, release, tmp_path)
    assert outcome.keys() == expected.keys()
    assert set(outcome.pop("fields", ())) >= set(expected.get("fields", ()))
    for name, value in outcome.items():
        np.testing.assert_allclose(value, np.array(expected[name]), rtol=1e-6, err_msg=name)
        assert np.shape(value) == np.shape(expected[name])


@pytest.mark.parametrize(("release", "name", "expression"), entries("pickles.json"))
def test_a_pickle(release, name, expression):
    loaded = pickle.loads((release / "pickles" / name).read_bytes())
    assert loaded == eval(expression, vars(ndpool).copy())
