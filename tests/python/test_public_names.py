"""The manual names everything that is public, so nothing becomes public by accident."""

import argparse
import pkgutil
import re
from pathlib import Path

import pytest

import ndpool
import ndpool.jax
import ndpool.ndimage
import ndpool.onnx
import ndpool.torch
import ndpool.xarray
from ndpool._cli import _make_parser
from ndpool._porting import Counterexample
from ndpool._steps import Step
from ndpool.xarray._accessor import Accessor, Coarsen, Rolling

ROOT = Path(__file__).parents[2]
HEADERS = ROOT / "include" / "ndpool"
SUBPACKAGES = {"jax", "ndimage", "onnx", "torch", "xarray"}
PACKAGES = [ndpool, *(getattr(ndpool, name) for name in sorted(SUBPACKAGES))]
MODULES = [*PACKAGES, ndpool.torch.functional]
CPP_PAGES = ("cpp", "cuda", "dialects", "burn-tract-tensorrt", "streams")
PYTHON_PAGES = ("numpy", "dialects", "jax", "onnx", "porting", "pytorch", "scipy", "streams")
COMMAND_PAGES = ("command-line", "porting", "pyramids", "streams")


def expanded(text):
    """Pool{1,2}d stands for Pool1d and Pool2d."""
    if not (found := re.search(r"\{(\w*(?:,\w*)+)\}", text)):
        return [text]
    start, rest = text[: found.start()], text[found.end() :]
    return [each for choice in found[1].split(",") for each in expanded(start + choice + rest)]


def page_called(name):
    (page,) = ROOT.glob(f"docs/*/{name}.md")
    return page


def words_in(*pages):
    """Those in code font. An example does not document a name."""
    text = "".join(page_called(page).read_text() for page in pages)
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    return set(re.findall(r"--[\w-]+|\w+", " ".join(e for span in spans for e in expanded(span))))


def assert_documented(names, *pages):
    missing = " ".join(sorted(names - words_in(*pages)))
    assert not missing


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_modules():
    def modules_in(package):
        return public(each.name for each in pkgutil.iter_modules(package.__path__))

    assert modules_in(ndpool) == SUBPACKAGES
    assert modules_in(ndpool.torch) == {"functional"}
    assert not any(map(modules_in, [ndpool.jax, ndpool.ndimage, ndpool.onnx, ndpool.xarray]))


@pytest.mark.parametrize("module", PACKAGES, ids=lambda module: module.__name__)
def test_a_package_holds_only_what_it_lists(module):
    assert public(vars(module)) - SUBPACKAGES == public(module.__all__)


def test_python():
    classes = [
        ndpool.Quantization,
        ndpool.Spec,
        ndpool.Stream,
        ndpool.Translation,
        Counterexample,
        Step,
    ]
    classes += [ndpool.onnx.Backend, ndpool.torch.Stats]
    names = {name for module in MODULES for name in module.__all__}
    for each in classes:
        names |= public([*vars(each), *getattr(each, "__annotations__", ())])
    assert_documented(names, *PYTHON_PAGES)


def test_the_xarray_accessors():
    assert_documented(public([*dir(Accessor), *dir(Coarsen), *dir(Rolling)]), "xarray")


def options_of(parser):
    for action in parser._actions:
        yield from (option for option in action.option_strings if option != "-h")
        if isinstance(action, argparse._SubParsersAction):
            for name, subcommand in action.choices.items():
                yield from (name, *options_of(subcommand))


def test_the_command_line():
    options = set(options_of(_make_parser()))
    assert {"lint", "--kernel"} <= options
    assert_documented(options, *COMMAND_PAGES)


def test_c():
    names = set(re.findall(r"\b(?:ndpool|NDPOOL)_\w+", (HEADERS / "ndpool.h").read_text()))
    assert_documented(names - {"NDPOOL_API", "NDPOOL_NDPOOL_H"}, "c")


def names_declared_by(statement):
    """`statement` is a declaration up to its semicolon or its opening brace."""
    while (plain := re.sub(r"<[^<>]*>", " ", statement)) != statement:
        statement = plain
    statement = re.sub(r"\[\[\w+]]|NDPOOL_API|\[\w*]", "", statement)
    if re.search(r"\b(operator|static_assert)\b|\busing \w+::", statement):
        return []
    return re.findall(r"\w+", re.split(r"[(=]| : ", statement)[0])[-1:]


def cpp_names(code):
    """What a header declares outside `detail`, private sections and the bodies of functions."""
    code = re.sub(r"//.*|^#.*", "", code, flags=re.MULTILINE)
    # A default argument may hold braces.
    while (plain := re.sub(r"\([^()]*\)", "\0", code)) != code:
        code = plain
    scopes = [{"kind": "namespace", "is_open": True, "is_reached": True}]
    for statement, end in re.findall(r"(.*?)([;{}]|\b(?:public|protected|private):)", code, re.S):
        scope, statement = scopes[-1], " ".join(statement.replace("\0", "(").split())
        is_public = scope["is_reached"] and scope["is_open"]
        plain = re.sub(r"^template <[^<>]*>", "", statement).strip()
        kind = re.match(r"(namespace|class|struct|enum)?", plain)[0]
        if is_public and scope["kind"] == "enum":
            assert all("=" in each for each in statement.split(",") if each), statement
            yield from re.findall(r"(\w+) =", statement)
        elif is_public and kind != "namespace" and not plain.startswith((",", ":")):
            yield from names_declared_by(statement)
        if end == "{":
            is_hidden = kind == "" or re.match(r"namespace detail|struct std::hash", plain)
            is_reached = is_public and not is_hidden
            scopes.append({"kind": kind, "is_open": kind != "class", "is_reached": is_reached})
        elif end == "}":
            scopes.pop()
        elif end != ";":
            scope["is_open"] = end == "public:"


def test_cpp():
    """This also checks that every enumerator has an explicit value."""
    names = {name for path in HEADERS.glob("*.hpp") for name in cpp_names(path.read_text())}
    assert {"Plan", "workspace_size", "ceil_keep", "divisor_value", "kMaxRank", "Shape"} <= names
    assert not {"Impl", "with_output", "or_all"} & names
    assert_documented(names, *CPP_PAGES)
