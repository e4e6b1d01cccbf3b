"""The examples in the docstrings and the manual, the stub, and what importing costs."""

import ast
import doctest
import importlib.metadata
import re
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import ndpool
import ndpool.xarray
from helpers import run_python
from ndpool import ndimage

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
PUBLIC = {name: getattr(ndpool, name) for name in ndpool.__all__ if not name.startswith("_")}


def run_examples(text, name, names):
    examples = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("name", ["ndpool", *PUBLIC])
def test_docstring_examples(name):
    run_examples(PUBLIC.get(name, ndpool).__doc__, name, {"np": np, **PUBLIC})


def test_docstring_examples_of_the_front_ends():
    filters = {name: getattr(ndimage, name) for name in ndimage.__all__}
    accessor = xr.DataArray.ndpool
    for each in [ndimage, *filters.values(), ndpool.xarray, accessor.coarsen, accessor.rolling]:
        run_examples(each.__doc__, each.__name__, {"xr": xr, **filters})


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(ROOT.glob("docs/**/*.md")) if "```pycon" in page.read_text()],
    ids=lambda page: page.name,
)
def test_manual_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page.read_text().replace("```", ""), page.name, {})


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_manuals_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors_of(target), (page.name, file, anchor)


def test_the_readmes_python(tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", README, re.DOTALL | re.MULTILINE)
    assert blocks
    finished = run_python("-c", "\n".join(blocks), cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr


def test_the_readmes_command(command):
    Image.new("RGB", (64, 48)).save("photo.jpg")
    (line,) = re.findall(r"^ndpool (run photo\.jpg [^#\n]*)", README, re.MULTILINE)
    command.succeeds(line)
    with Image.open(line.split()[2]) as result:
        assert result.width < 64


def declared(body):
    return {
        node.target.id if isinstance(node, ast.AnnAssign) else node.name: node
        for node in body
        if isinstance(node, ast.AnnAssign | ast.ClassDef | ast.FunctionDef)
    }


def parameters(function):
    return [each.arg for each in function.args.args], [e.arg for e in function.args.kwonlyargs]


def test_the_stub_matches_the_module():
    stub = declared(ast.parse((Path(ndpool.__file__).parent / "_core.pyi").read_text()).body)
    classes = [ndpool.Spec, ndpool.Stream, ndpool._core.Regions, ndpool._core.Pyramid]
    members = [(each, declared(stub[each.__name__].body)) for each in classes]
    for owner, nodes in [(ndpool._core, stub), *members]:
        assert {name for name in vars(owner) if name[0] != "_"} <= set(nodes) <= set(vars(owner))
        for name, node in nodes.items():
            signatures = getattr(getattr(owner, name), "__nb_signature__", None)
            if signatures and name != "__eq__":
                # nanobind writes a default as a backslash and a number.
                bound = ast.parse(signatures[0][0].replace("\\", "") + ": ...").body[0]
                assert parameters(node) == parameters(bound), name


def test_the_versions_agree():
    assert ndpool.__version__ == importlib.metadata.version("ndpool")
    assert ndpool.__version__ == ndpool.build_info()["version"]


@pytest.mark.slow
def test_no_extra_is_imported_until_it_is_used():
    loaded = run_python(
        "-c", "import sys, ndpool._cli, ndpool.ndimage; print(*sys.modules)"
    ).stdout.split()
    assert "ndpool" in loaded
    extras = {"PIL", "dask", "imagecodecs", "ml_dtypes", "scipy", "tifffile", "torch", "zarr"}
    extras |= {"h5py", "netCDF4", "rasterio", "xarray"}
    assert not extras & set(loaded)
