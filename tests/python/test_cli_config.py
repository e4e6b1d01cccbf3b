"""`ndpool run --config`, on files in the form that Burn saves."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import assert_same, block_max
from ndpool import Spec, max_pool, pool

BURN_FILES = Path(__file__).parents[1] / "data" / "burn"
X = np.random.default_rng(0).standard_normal((2, 3, 9, 12)).astype(np.float32)
PLAIN = {"kernel_size": [2, 2], "strides": [2, 2], "padding": "Valid", "dilation": [1, 1]}
RUN = "run in.npy out.npy --config pool.json --layer MaxPool2dConfig"


def save_config(**changes):
    Path("pool.json").write_text(json.dumps(PLAIN | changes, indent=2))


@pytest.fixture(autouse=True)
def files(command):
    np.save("in.npy", X)
    Path("out.npy").write_text("an earlier result")
    save_config()


@pytest.mark.parametrize("path", sorted(BURN_FILES.glob("config/*.json")), ids=lambda p: p.stem)
def test_every_sample(command, rng, path):
    kind, _, rest = path.stem.partition(".v")
    layer = kind[:-2].title().replace("_", "") + kind[-2:] + "Config"
    x = rng.standard_normal((2, 3) + (7,) * int(kind[-2]))
    np.save("in.npy", x)
    shutil.copy(path, "pool.json")
    command.succeeds(f"run in.npy out.npy --config pool.json --layer {layer}")
    spec = Spec.from_dialect("burn", layer, rest[:4] or None, **json.loads(path.read_text()))
    assert_same(np.load("out.npy"), pool(x, spec))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_people_save_them(command, encoding):
    text = json.dumps({"caf\u00e9": None, **PLAIN}, indent=4, ensure_ascii=False)
    Path("pool.json").write_text(text + "\n", encoding=encoding, newline="\r\n")
    command.succeeds(RUN)
    assert_same(np.load("out.npy"), max_pool(X, 2))


def test_an_image_pools_its_height_and_width(command, rng):
    pixels = rng.integers(0, 256, (6, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).save("in.png")
    command.succeeds(RUN.replace("in.npy", "in.png"))
    assert_same(np.load("out.npy"), block_max(pixels))


def test_axes_and_indices_go_with_a_config(command):
    np.save("in.npy", X[0])
    command.fails(RUN, "rank 3")
    command.succeeds(f"{RUN} --axes 0,2 --indices where.npy")
    assert_same(np.load("where.npy"), max_pool(X[0], 2, axes=(0, 2), return_indices=True)[1])


def test_an_ambiguous_file_needs_its_release(command):
    save_config(kernel_size=[3, 3], padding="Same", ceil_mode=False)
    command.fails(RUN, "0.20 or 0.21, with --release")
    assert "(2, 3, 9, 12)\n" in command.succeeds(f"{RUN} --release 0.20")
    assert "(2, 3, 5, 6)\n" in command.succeeds(f"{RUN} --release 0.21")
    command.fails(f"{RUN} --release 0.19", "ceil_mode")


@pytest.mark.parametrize(
    ("contents", "text"),
    [
        (json.dumps(PLAIN)[:30], "malformed or truncated"),
        ("", "malformed or truncated"),
        ("null", "the document is null"),
        ("[" * 100_000, "nests more than 64 deep"),
        ("[" * 100 + "]" * 100, "nests more than 64 deep"),
        (f"[{'0,' * 2**19}0]", "limit of 1 MiB"),
        ('{"caf\xe9": 1}', "not UTF-8"),
        ('{"strides": [1, 1], ' + json.dumps(PLAIN)[1:], "strides is a duplicate"),
        ('{"kernel_size": [2, 2]}', "strides is missing"),
        (json.dumps(PLAIN | {"strides": [2, -1]}), "strides[1] is -1"),
        (json.dumps(PLAIN | {"strides": [2, 0]}), "strides[1] is 0"),
        (json.dumps(PLAIN | {"strides": [2.0, 2]}), "strides[0] is 2.0"),
        (json.dumps(PLAIN | {"dilation": [1, 10**30]}), "dilation[1] is 1e+30"),
        (json.dumps(PLAIN | {"padding": "\x1b[2J"}), r'padding is "\x1b[2J"'),
        (json.dumps(PLAIN | {"padding": "Same"}), "use release 0.21"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files(command, contents, text):
    Path("pool.json").write_text(contents, encoding="latin-1")
    command.fails(RUN, text)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (RUN.replace("pool.json", "none.json"), "cannot load none.json: No such file"),
        (RUN.replace("Max", "Avg"), "count_include_pad is missing"),
        (RUN.replace("Config", ""), 'layer is "MaxPool2d"; it must be MaxPool1dConfig'),
        (RUN.partition(" --layer")[0], "--layer MaxPool2dConfig"),
        (f"{RUN} --stride 1", "both set stride"),
        ("run in.npy out.npy --kernel 2 --release 0.21", "--config"),
    ],
)
def test_bad_options(command, line, text):
    command.fails(line, text)
