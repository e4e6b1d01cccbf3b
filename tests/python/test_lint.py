"""`ndpool lint`: its verdicts beside ONNX Runtime, its fixes, and the files that it reads."""

import itertools
import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from layers import RandomLayer, run_layer, run_steps, with_numbers
from ndpool import _core
from ndpool._porting import Layer
from ndpool._steps import Step
from ndpool.onnx._export import model_of
from onnx_models import in_runtime, model_around

FIVE = np.arange(1, 6, dtype=np.float32).reshape(1, 1, 5)
LATE = {"kernel_shape": [2], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
# On these the installed ONNX Runtime may agree with the standard, and another runtime does not.
ELSEWHERE = {"ceil-mode-short-input", "ceil-mode-overhang", "empty-window"}


def late_node(source="x", result="y", **more):
    """Its last window starts past an input of odd length."""
    return helper.make_node("MaxPool", [source], [result], **LATE, **more)


def lint(command, model, status=1):
    onnx.save(model, "model.onnx")
    assert command.status("lint model.onnx --json") == status
    return json.loads(command.capture.readouterr().out)["findings"]


def rules_of(findings):
    return [finding["rule"] for finding in findings]


def agree(a, b):
    a, b = (np.maximum(each, np.finfo(np.float32).min) for each in (a, b))
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-4)


def runtime_result(name, attributes, opset, x):
    try:
        node = helper.make_node(name, ["x"], ["y"], **attributes)
        return in_runtime(model_around([node], opset, x=x), x=x)[0]
    except Exception:  # It has a kind for each status.
        return np.empty(0)


@pytest.mark.parametrize("opset", [10, 18, 19, 22])
@pytest.mark.slow
def test_findings_are_where_the_runtime_leaves_the_standard(rng, opset):
    seen = Counter()
    for _ in range(250):
        layer = RandomLayer(rng, "onnx", axes=int(rng.integers(1, 3)), version=opset)
        x = layer.random_input(9)
        x += rng.random(x.shape, np.float32)
        findings = _core.lint_pool(Layer("onnx", layer.name, opset, layer.attributes), x.shape)
        rules, standard = set(rules_of(findings)), layer(x)
        theirs = runtime_result(layer.name, layer.attributes, opset, x)
        seen.update(rules or ["none"])
        if not rules:
            assert agree(theirs, standard), (layer, x.shape)
            continue
        if opset == 22 and "ceil-mode-last-window" in rules and "auto_pad" not in layer.attributes:
            layer.version = 21
            assert layer(x).shape != standard.shape, layer
        elif (
            not rules & ELSEWHERE and min(x.shape[2:]) > 4 and not layer.attributes.get("ceil_mode")
        ):
            assert not agree(theirs, standard), (layer, x.shape, rules)

        steps = [Step(*step) for step in findings[0]["replacement"]]
        if steps:
            fixed = in_runtime(model_of(steps, opset, x), x=x)[0]
            assert agree(fixed, run_steps(steps, "onnx", opset, x)), (layer, steps)
            if theirs.size and not any(rule.startswith("same") for rule in rules):
                assert agree(fixed, theirs) or "ceil-mode-overhang" in rules, (layer, steps)
            elif not layer.attributes.get("ceil_mode"):
                assert agree(fixed, standard), (layer, steps)
            seen["fixed"] += 1
    assert min(seen["none"], seen["fixed"], len(seen) * 6) > 30


@pytest.mark.parametrize("name", ["MaxPool", "LpPool"])
def test_automatic_padding_at_every_remainder(name):
    sizes = itertools.product([1, 2], [3, 4], [1, 2, 3], ["UPPER", "LOWER"], range(5, 9))
    for kernel, stride, dilation, side, length in sizes:
        given = {"kernel_shape": [kernel], "strides": [stride], "dilations": [dilation]}
        given["auto_pad"] = f"SAME_{side}"
        x = np.arange(1, length + 1, dtype=np.float32).reshape(1, 1, -1)
        agrees = agree(runtime_result(name, given, 22, x), run_layer("onnx", name, 22, given, x))
        findings = _core.lint_pool(Layer("onnx", name, 22, given), x.shape)
        assert agrees != bool(findings), (given, length)


def test_an_unknown_length_has_the_findings_of_any_length(rng):
    for _ in range(300):
        layer = RandomLayer(rng, "onnx", axes=1, version=19)
        node = Layer("onnx", layer.name, 19, layer.attributes)
        findings = _core.lint_pool(node, None if layer.name[0] != "G" else (1, 1, None))
        at_lengths = [_core.lint_pool(node, (1, 1, length)) for length in range(10, 22)]
        assert set(rules_of(findings)) == {f["rule"] for each in at_lengths for f in each}, layer
        if findings and findings[0]["replacement"]:
            x = rng.random((1, 1, rng.integers(10, 30)))
            general, special = findings[0], _core.lint_pool(node, x.shape)
            if special and special[0]["replacement"]:
                steps = [[Step(*s) for s in each["replacement"]] for each in (general, special[0])]
                steps[0] = with_numbers(steps[0], ("N", "C", "L"), x)
                assert agree(*(run_steps(each, "onnx", 19, x) for each in steps)), layer


OVERHANG = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1}


@pytest.mark.parametrize(
    ("name", "opset", "attributes", "rule", "text"),
    [
        ("MaxPool", 17, LATE, "ceil-mode-last-window", "keeps it at opset 17"),
        ("MaxPool", 22, LATE, "ceil-mode-last-window", "OpenVINO"),
        (
            "AveragePool",
            18,
            OVERHANG | {"count_include_pad": 1},
            "ceil-mode-overhang",
            "1.32 leaves",
        ),
        ("AveragePool", 19, OVERHANG | {"count_include_pad": 1}, "ceil-mode-overhang", "OpenVINO"),
        ("LpPool", 18, OVERHANG, "ceil-mode-overhang", "scales it up"),
        ("MaxPool", 22, OVERHANG | {"auto_pad": "VALID"}, "valid-with-ceil-mode", "ignores it"),
        (
            "MaxPool",
            22,
            {"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_UPPER"},
            "same-with-dilation",
            "pads=[1, 1]",
        ),
        (
            "MaxPool",
            22,
            {"kernel_shape": [1], "strides": [3], "auto_pad": "SAME_LOWER"},
            "same-with-large-stride",
            "1.32 fails",
        ),
        (
            "MaxPool",
            22,
            {"kernel_shape": [3], "pads": [0, 0], "auto_pad": "SAME_UPPER"},
            "pads-with-auto-pad",
            "SAME_UPPER",
        ),
        ("MaxPool", 22, {"kernel_shape": [2], "pads": [2, 0]}, "pads-reach-kernel", "Pad(pads="),
        (
            "MaxPool",
            22,
            {"kernel_shape": [2], "dilations": [6], "pads": [1, 1]},
            "empty-window",
            "-inf",
        ),
        ("MaxPool", 22, OVERHANG | {"kernel_shape": [6]}, "ceil-mode-short-input", "pads=[0, 1]"),
        ("GlobalLpPool", 22, {}, "no-kernel", "opset 21"),
        ("AveragePool", 6, {"kernel_shape": [2]}, "no-kernel", "opset 7"),
        ("MaxPool", 22, {"kernel_shape": [6]}, "invalid", "no window fits"),
        ("MaxPool", 9, LATE, "invalid", "opset 10"),
        ("MaxPool", 22, {"kernel_shape": numpy_helper.from_array(FIVE)}, "invalid", "TENSOR"),
    ],
)
def test_each_rule(command, name, opset, attributes, rule, text):
    node = helper.make_node(name, ["x"], ["y"], name="pool", **attributes)
    (finding,) = lint(command, model_around([node], opset, x=FIVE))
    assert (finding["node"], finding["op"], finding["rule"]) == ("pool", name, rule)
    assert text in finding["reason"] + finding["fix"]
    assert command.status("lint model.onnx") == 1
    printed = " ".join(command.capture.readouterr().out.split())
    assert all(part in printed for part in (finding["reason"], finding["fix"], "1 of 1 pooling"))


def test_shapes_are_inferred_and_may_be_unknown(command):
    nodes = [helper.make_node("Concat", ["x", "x"], ["even"], axis=2), late_node("even")]
    model = model_around(nodes, 17, x=FIVE)
    assert lint(command, model, status=0) == []
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "time \x1b"
    assert "lengths such as 3" in lint(command, model)[0]["reason"]
    model.graph.input[0].type.tensor_type.ClearField("shape")
    assert rules_of(lint(command, model)) == ["ceil-mode-last-window"]


@pytest.mark.parametrize(("shape", "count"), [((1, 1, 10), 0), ((1, 1, 11), 1), (None, 1)])
def test_unpooling(command, shape, count):
    node = helper.make_node("MaxUnpool", ["x", "i", "s"], ["y"], kernel_shape=[2], strides=[2])
    model = model_around([node], 22, x=FIVE, i=FIVE.astype(np.int64), s=np.array([1, 1, 10]))
    if shape:
        model.graph.initializer.append(numpy_helper.from_array(np.array(shape), "s"))
    assert rules_of(lint(command, model, count)) == ["unpool-output-shape"] * count


def branch(*nodes):
    return helper.make_graph(
        nodes, "branch", [], [helper.make_empty_tensor_value_info(nodes[-1].output[0])]
    )


def test_subgraphs(command):
    safe = branch(helper.make_node("Concat", ["x", "x"], ["e"], axis=2), late_node("e", "a"))
    inner = helper.make_node(
        "If", ["c"], ["b"], "inner", then_branch=safe, else_branch=branch(late_node("x", "z"))
    )
    outer = helper.make_node(
        "If", ["c"], ["y"], "outer", then_branch=branch(inner), else_branch=safe
    )
    (finding,) = lint(command, model_around([outer], 17, x=FIVE, c=np.array(True)))
    assert (finding["path"], finding["node"]) == (["outer.then_branch", "inner.else_branch"], "z")
    assert "of length 5" in finding["reason"]


def function(name, nodes, **more):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["p"], ["q"], nodes, opsets, **more)


def call(name, source, result, **attributes):
    return helper.make_node(name, [source], [result], domain="local", **attributes)


def referring(node, name, reference):
    node.attribute.add(name=name, ref_attr_name=reference, type=onnx.AttributeProto.INT)
    return node


def test_functions_are_linted_at_each_call(command):
    window = {name: value for name, value in LATE.items() if name != "ceil_mode"}
    pooling = referring(helper.make_node("MaxPool", ["p"], ["q"], **window), "ceil_mode", "up")
    nodes = [
        helper.make_node("Concat", ["x", "x"], ["even"], axis=2),
        call("Block", "even", "a", ceil=1),
        call("Block", "x", "b", ceil=0),
        call("Block", "x", "c"),
        call("Pool", "x", "d", up=1),
    ]
    model = model_around(nodes, 17, x=FIVE)
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.append(function("Pool", [pooling], attributes=["up"]))
    block = [referring(call("Pool", "p", "q"), "up", "ceil")]
    model.functions.append(
        function("Block", block, attribute_protos=[helper.make_attribute("ceil", 1)])
    )
    paths = [finding["path"] for finding in lint(command, model)]
    assert paths == [["c (Block)", "q (Pool)"], ["d (Pool)"]]

    model.functions[0].node.append(call("Block", "p", "again"))
    onnx.save(model, "model.onnx")
    command.fails("lint model.onnx", "calls itself")


def test_it_says_which_pooling_nodes_it_did_not_check(command):
    foreign = helper.make_node("NhwcMaxPool", ["p"], ["q"], domain="com.microsoft", **LATE)
    nodes = [
        helper.make_node("MaxPool", ["x"], ["a"], kernel_shape=[1]),
        helper.make_node("MaxPool", ["a"], ["b"], domain="com.microsoft.nchwc", **LATE),
        helper.make_node("Gelu", ["b"], ["c"], domain="com.microsoft"),
        helper.make_node("MaxRoiPool", ["c", "x"], ["d"], pooled_shape=[1, 1]),
        call("MyPool", "d", "e"),
    ]
    model = model_around(nodes, 17, x=FIVE)
    model.functions.append(function("MyPool", [foreign]))
    onnx.save(model, "model.onnx")
    assert json.loads(command.succeeds("lint model.onnx --json"))["unchecked"] == [
        {"node": "b", "path": [], "op": "MaxPool", "domain": "com.microsoft.nchwc"},
        {"node": "d", "path": [], "op": "MaxRoiPool", "domain": "ai.onnx"},
        {"node": "q", "path": ["e (MyPool)"], "op": "NhwcMaxPool", "domain": "com.microsoft"},
    ]
    *_, last_node, verdict = command.succeeds("lint model.onnx").splitlines()
    assert last_node.startswith("e (MyPool) > q: not checked")
    assert last_node.endswith("NhwcMaxPool of com.microsoft")
    assert verdict == "model.onnx: no findings in 1 pooling node; 3 more not checked"


def test_a_call_is_inferred_with_only_the_functions_that_it_needs(command, monkeypatch):
    count = 50
    model = model_around([call(f"F{i}", "x", f"y{i}") for i in range(count)], 17, x=FIVE)
    model.opset_import.append(helper.make_opsetid("local", 1))
    body = [call("Outer", "p", "m"), late_node("m", "q")]
    model.functions.extend(function(f"F{i}", body) for i in range(count))
    model.functions.append(function("Outer", [call("Inner", "p", "q")]))
    model.functions.append(function("Inner", [helper.make_node("Relu", ["p"], ["q"])]))
    given, infer = [], onnx.shape_inference.infer_shapes

    def counted(model, **options):
        given.append(len(model.functions))
        return infer(model, **options)

    monkeypatch.setattr(onnx.shape_inference, "infer_shapes", counted)
    findings = lint(command, model)
    assert ["of length 5" in finding["reason"] for finding in findings] == [True] * count
    assert given == [count + 2] + [2] * count


def test_calls_that_multiply_are_refused(command):
    model = model_around([call("F0", "x", "y")], 17, x=FIVE)
    for level in range(40):
        calls = [call(f"F{level + 1}", *ends) for ends in ("pm", "mq")]
        model.functions.append(function(f"F{level}", calls))
    onnx.save(model, "model.onnx")
    command.fails("lint model.onnx", "more than 1,000,000 nodes")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("extension", ["json", "textproto"])
def test_a_model_saved_as_text(command, extension, encoding):
    onnx.save(model_around([late_node()], 17, x=FIVE), f"model.{extension}")
    saved = Path(f"mod\u00e8le 1.{extension.upper()}")
    saved.write_text(Path(f"model.{extension}").read_text(), encoding, newline="\r\n")
    assert command.status(f"lint '{saved}'") == 1
    assert "[ceil-mode-last-window]" in command.capture.readouterr().out


def test_names_cannot_reach_the_terminal(command):
    name = "a\x1b[2J\x07\r\n\x9b31m\u202e" + "long" * 1000
    nodes = [late_node(name=name), late_node("x", "NOT UTF", **{name: name})]
    data = model_around(nodes, 17, x=FIVE).SerializeToString()
    Path("m\x1b.onnx").write_bytes(data.replace(b"NOT UTF", b"\xff\x9b\x1b[31m"))
    for options in ("", "--json"):
        assert command.status(f"lint 'm\x1b.onnx' {options}") == 1
        printed = command.capture.readouterr().out
        assert printed.replace("\n", "").isprintable()
        assert sum(line[:1].strip() != "" for line in printed.split("\n")) == (1 if options else 3)
    assert json.loads(printed)["findings"][0]["node"] == name


def test_external_data_is_not_read(command):
    node = helper.make_node("MaxUnpool", ["x", "i", "s"], ["y"], kernel_shape=[2], strides=[2])
    model = model_around([late_node("w", "z"), node], 17, x=FIVE, i=FIVE.astype(np.int64))
    for name, array in (("s", np.array([1, 1, 10])), ("w", FIVE)):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    onnx.save(model, "model.onnx", save_as_external_data=True, location="data", size_threshold=0)
    assert all(each.data_location == TensorProto.EXTERNAL for each in model.graph.initializer)
    for _ in range(2):
        assert command.status("lint model.onnx --json") == 1
        late, unpool = json.loads(command.capture.readouterr().out)["findings"]
        assert "of length 5" in late["reason"]
        assert "may differ" in unpool["reason"]
        Path("data").unlink(missing_ok=True)


def test_the_networks_that_onnx_ships(command):
    paths = sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx"))
    assert len(paths) >= 9
    for path in paths:
        pools = sum("Pool" in node.op_type for node in onnx.load(path).graph.node)
        assert f"no findings in {pools} pooling nodes" in command.succeeds(f"lint '{path}'")


@pytest.mark.parametrize(("name", "text"), [("m.json", "line 2 column"), ("m.onnxtxt", "line: 2")])
def test_a_fault_in_a_text_form_is_located(command, name, text):
    Path(name).write_text("\n?")
    command.fails(f"lint {name}", text)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"", "holds no graph"),
        (b"PK\x03\x04 a PyTorch checkpoint", "not an ONNX model"),
        (model_around([late_node()], 17, x=FIVE).SerializeToString()[:60], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    ],
    ids=["empty", "zip", "truncated", "pointer"],
)
def test_bad_files(command, data, text):
    Path("model.onnx").write_bytes(data)
    command.fails("lint model.onnx", text)


def test_a_missing_file_or_extra(command, monkeypatch):
    command.fails("lint absent.onnx", "No such file")
    monkeypatch.setitem(sys.modules, "onnx", None)
    command.fails("lint absent.onnx", "pip install 'ndpool[onnx]'")
