"""List the pooling nodes of an ONNX model that depend on the runtime or the opset."""

import argparse
import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import _core
from .._steps import Step, as_onnx, call_text
from .messages import CommandError, import_extra, printable, reason
from .translate import steps_tree

if TYPE_CHECKING:
    from ..onnx._walk import Site

_MOST_NAME_CHARACTERS = 200
_LINE_WIDTH = 100
_OPSET_OF_FIXES = 22


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an .onnx file")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(arguments: argparse.Namespace) -> int:
    model = _load(arguments.model)
    from ..onnx._walk import pooling_nodes

    every_site = list(pooling_nodes(model))
    sites = [site for site in every_site if site.has_rules]
    unchecked = [_identity(site) for site in every_site if not site.has_rules]
    by_node = [_findings(site) for site in sites]
    findings = [finding for each in by_node for finding in each]
    if arguments.json:
        report = {"pooling_nodes": len(sites), "findings": findings, "unchecked": unchecked}
        print(json.dumps(report))
        return 1 if findings else 0
    for finding in findings:
        where = f"{_place(finding)}: {finding['op']}, opset {finding['opset']}"
        print(printable(f"{where} [{finding['rule']}]"))
        for part in ("reason", "fix"):
            lines = textwrap.wrap(
                printable(finding[part]), _LINE_WIDTH - 10, break_on_hyphens=False
            )
            print(f"  {part + ':':<8}" + ("\n" + " " * 10).join(lines))
        print()
    for node in unchecked:
        operator = f"{node['op']} of {node['domain']}"[:_MOST_NAME_CHARACTERS]
        print(printable(f"{_place(node)}: not checked; there are no rules for {operator}"))
    count = f"{len(sites)} pooling node{'' if len(sites) == 1 else 's'}"
    flagged = sum(map(bool, by_node))
    verdict = f"findings in {flagged} of {count}" if flagged else f"no findings in {count}"
    if unchecked:
        verdict += f"; {len(unchecked)} more not checked"
    print(f"{printable(str(arguments.model))}: {verdict}")
    return 1 if findings else 0


def _place(node: dict[str, Any]) -> str:
    return " > ".join(name[:_MOST_NAME_CHARACTERS] for name in (*node["path"], node["node"]))


def _identity(site: "Site") -> dict[str, Any]:
    from ..onnx._nodes import text_of

    op, domain = text_of(site.node.op_type), text_of(site.node.domain or "ai.onnx")
    return {"node": site.name, "path": site.scope.path, "op": op, "domain": domain}


def _load(path: Path) -> Any:
    onnx = import_extra("onnx", "onnx", "reading a model")
    form = onnx.serialization.registry.get_format_from_file_extension(path.suffix.lower())
    is_text = form not in (None, "protobuf")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {path}: {reason(error)}") from error
    if data.startswith(b"version https://git-lfs."):
        raise CommandError(f"cannot read {path}: it is a Git LFS pointer; run git lfs pull")
    try:
        if is_text:  # An editor may have saved it.
            data = data.decode(json.detect_encoding(data)).encode()
        model = onnx.load_model_from_string(data, form or "protobuf")
    except MemoryError:
        raise
    except Exception as error:  # Each format's parser has its own kind.
        place = f" ({reason(error)})" if is_text else ""
        raise CommandError(
            f"cannot read {path}: it is not an ONNX model, or is truncated{place}"
        ) from error
    if not model.HasField("graph"):
        raise CommandError(f"cannot read {path}: it holds no graph; give an ONNX model")
    return model


def _findings(site: "Site") -> list[dict[str, Any]]:
    from ..onnx._nodes import UNPOOL, attributes_of, is_standard, layer_of

    node, scope = site.node, site.scope
    if scope.opset is None and is_standard(node):
        raise CommandError("the model imports no opset of the default domain; it may be truncated")
    # A model of QLinear operators alone needs no such opset, but the nodes of a fix do.
    opset = _OPSET_OF_FIXES if scope.opset is None else scope.opset
    shape = scope.shape(node.input[0]) if node.input else None
    if node.op_type != UNPOOL:
        found = _core.lint_pool(layer_of(node, opset), shape, site.is_in_qdq_form)
    elif any(node.input[2:]):
        found = _core.lint_unpool(attributes_of(node), shape, scope.integers(node.input[2]))
    else:
        found = []
    where = {"node": site.name, "path": scope.path, "op": node.op_type, "opset": opset}
    return [where | finding | _fix(finding, opset) for finding in found]


def _fix(finding: dict[str, Any], opset: int) -> dict[str, Any]:
    steps = [Step(*step) for step in finding["replacement"]]
    calls = ", then ".join(call_text(as_onnx(step, opset)) for step in steps)
    return {"fix": f"{finding['fix']} {calls}".strip(), "replacement": steps_tree(steps)}
