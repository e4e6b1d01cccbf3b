"""A pretrained network on a photograph, and the benchmark's blocks."""

import copy
from pathlib import Path

import pytest
import timm
import torch
from huggingface_hub import errors, hf_hub_download
from matplotlib import cbook
from PIL import Image

import ndpool.torch
from torch_helpers import through

pytestmark = pytest.mark.slow

MODEL = "timm/resnet18.a1_in1k"
MILITARY_UNIFORM = 652


@pytest.fixture(scope="module")
def resnet():
    try:
        for file in ("config.json", "model.safetensors"):
            hf_hub_download(MODEL, file)
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        pytest.skip(f"{MODEL} cannot be downloaded from Hugging Face: {error}")
    return timm.create_model(f"hf-hub:{MODEL}", pretrained=True).eval()


@pytest.fixture(scope="module")
def photograph(resnet):
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(resnet))
    with Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as image:
        return prepare(image).unsqueeze(0)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_the_logits_are_the_same(resnet, photograph, memory_format):
    x = photograph.contiguous(memory_format=memory_format)
    with torch.inference_mode():
        expected = resnet(x)
        with through("enable"):
            logits = resnet(x)
    assert ndpool.torch.stats() == ndpool.torch.Stats({"max_pool2d": 1}, {})
    assert torch.equal(logits, expected)
    assert MILITARY_UNIFORM in logits.topk(5).indices


def test_training_gives_the_same_losses(resnet, photograph):
    corners = [photograph[..., row : row + 96, 64:160] for row in (0, 40, 80, 120)]
    # The two add a cell's gradients in different orders, and training magnifies the last bits.
    batch, labels = torch.cat(corners).double(), torch.arange(4)

    def losses():
        model = copy.deepcopy(resnet).double().train()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.003)
        for _ in range(4):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(batch), labels)
            loss.backward()
            optimizer.step()
            yield loss.item()

    expected = list(losses())
    with through("enable"):
        assert list(losses()) == pytest.approx(expected, rel=1e-9)
    assert expected[-1] < expected[0]
    assert ndpool.torch.stats().ran["max_pool2d_backward"] == 4


def test_the_benchmark_checks_and_times_a_block(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from bench import blocks

    blocks.main(["nms", "--seconds", "0"])
    rows = [line for line in capsys.readouterr().out.splitlines() if "suppression" in line]
    assert len(rows) == 2
