"""What the installed release offers, in the forms that freeze.py stores and the tests compare."""

import argparse
import inspect
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import ndpool
from ndpool._cli import _make_parser
from test_public_names import HEADERS, MODULES, cpp_names

MODEL = """<ir_version: 10, opset_import: ["" : 17]>
    model (float[1, 1, 5] x) => (y) {
        y = AveragePool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)
    }"""


def stubs():
    """The compiled classes have no signatures of their own. test_package.py checks the stub."""
    text = (Path(ndpool.__file__).parent / "_core.pyi").read_text().replace("@overload", "")
    names = {"__name__": "ndpool._core", "__package__": "ndpool"}
    exec("from __future__ import annotations\n" + text, names)
    return names


def parameter_facts(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name in ("self", "cls"):
            continue
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes {each.kind.description} arguments"
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {position}"
        if each.default is each.empty:
            yield f"{name} requires {each.name}"
        else:
            yield f"{name} defaults {each.name} to {each.default!r}"


def python_facts(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from parameter_facts(name, thing)
    elif inspect.isclass(thing):
        # What a class inherits from PyTorch or ONNX is theirs to keep.
        for owner in (each for each in thing.__mro__ if each.__module__.startswith("ndpool")):
            for member in [*vars(owner), *vars(owner).get("__annotations__", ())]:
                if member == "__init__" or not member.startswith("_"):
                    value = getattr(thing, member, None)
                    yield from python_facts(f"{name}.{member}", getattr(value, "__func__", value))


def command_facts(name, parser):
    yield name
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from command_facts(f"{name} {command}", subparser)
            continue
        for option in action.option_strings:
            yield f"{name} {option}"
            yield from (f"{name} {option} {choice}" for choice in action.choices or ())
            if action.required:
                yield f"{name} requires {option}"


def facts():
    """One line for each thing that a program may rely on."""
    found = set(command_facts("$ ndpool", _make_parser()))
    compiled = stubs()
    for module in MODULES:
        for name in module.__all__:
            thing = getattr(module, name)
            if module is ndpool and inspect.isclass(thing):
                thing = compiled.get(name, thing)
            found.update(python_facts(f"{module.__name__}.{name}", thing))
    for header in HEADERS.glob("*.hpp"):
        found.update(f"C++ {name}" for name in cpp_names(header.read_text()))
    return found


def fields_of(value, prefix=""):
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, f"{prefix}[]")}
    # A step's arguments are the target framework's.
    if not isinstance(value, dict) or prefix.endswith(".arguments"):
        return {prefix}
    if prefix == ".timings":  # Which peers are timed depends on what is installed.
        value = {"ndpool": value["ndpool"]}
    return {field for key, each in value.items() for field in fields_of(each, f"{prefix}.{key}")}


def outcome_of(line, release, folder):
    """Runs a command beside in.npy and model.onnx, with the same array on its standard input."""
    array = (np.arange(20, dtype=np.float32) * 7 % 11).reshape(1, 1, 4, 5)
    np.save(folder / "in.npy", array)
    onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")
    arguments = [word.replace("FROZEN", str(release)) for word in shlex.split(line)]
    finished = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=folder, input=array.tobytes(), capture_output=True
    )
    outcome = {"status": finished.returncode}
    if "--json" in arguments:
        outcome["fields"] = sorted(fields_of(json.loads(finished.stdout)))
    elif "stream" in arguments:
        outcome["samples"] = np.frombuffer(finished.stdout, np.float32).tolist()
    for name in ("out", "indices"):
        if (folder / f"{name}.npy").exists():
            outcome[name] = np.load(folder / f"{name}.npy").tolist()
    return outcome
