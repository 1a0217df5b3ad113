"""`ortgpu explain`: which node runs where, the copies between, and what they cost."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _dtypes, _native, _placement, _providers
from ._errors import CORE_ERRORS
from ._model import Model
from ._options import SessionOptions

FORMAT = 1
_BAD_INPUT: tuple[type[Exception], ...] = (*CORE_ERRORS, ValueError)
RUNS = 10
"""The first of them warms up, and is not counted."""


def explain(
    model: str | bytes | os.PathLike[str],
    providers: _providers.Providers = "auto",
    inputs: Mapping[str, Any] | None = None,
    sess_options: SessionOptions | None = None,
) -> dict[str, Any]:
    """The report of `ortgpu explain --json`. An input is a value, or a tuple that gives its shape.

    Inputs that are left out are filled with ones, with each open dimension 1.
    """
    options = (sess_options or SessionOptions())._copy()
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, os.path.join(folder, "profile")
        source = model if isinstance(model, bytes) else os.fspath(model)
        placed = _placement.analyse(source, options, _providers.normalise(providers, None))
        try:
            timing, unmeasured = _measure(placed, inputs or {}), None
        except _BAD_INPUT as error:
            timing, unmeasured = None, str(error)
            placed.model.end_profiling()
    return {
        "format": FORMAT,
        "providers": list(placed.model.providers),
        "nodes": placed.counts,
        "cpu_nodes": [node._asdict() for node in placed.cpu_nodes],
        "copies": [copy._asdict() for copy in placed.copies],
        "timing": timing,
        "unmeasured": unmeasured,
    }


def _feed(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    feed = dict(given)
    for each in model.inputs:
        shape = feed.get(each.name, tuple(size if isinstance(size, int) else 1 for size in each.shape))
        if isinstance(shape, tuple) and each.type.startswith("tensor("):
            dtype = _dtypes.to_numpy(_dtypes.NAMES.index(each.type[len("tensor(") : -1]))
            feed[each.name] = np.ones(shape, dtype)
    return feed


def _measure(placed: _placement.Placement, given: Mapping[str, Any]) -> dict[str, float]:
    model = placed.model
    feed = model.feed(_feed(model, given))
    for _ in range(RUNS):
        model.run(list(model.output_names), feed, _native.default_run_options())
    with open(model.end_profiling(), "rb") as file:
        events = json.load(file)
    runs = [event for event in events if event["name"] == "model_run"][1:]
    total = max(1, sum(run["dur"] for run in runs))
    nodes = [event for event in events if event["cat"] == "Node" and runs and event["ts"] >= runs[0]["ts"]]
    costly = {node.op_type for node in placed.cpu_nodes if node.costly}
    shares = dict.fromkeys(("copies", "costly_nodes", "shape_nodes"), 0.0)
    for event in nodes:
        operator = event["args"].get("op_name", "")
        if operator.startswith("Memcpy"):
            shares["copies"] += event["dur"] / total
        elif event["args"].get("provider") == _providers.CPU and placed.cpu_nodes:
            shares["costly_nodes" if operator in costly else "shape_nodes"] += event["dur"] / total
    return {"run_us": total / (RUNS - 1), **{f"{name}_share": share for name, share in shares.items()}}


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="ortgpu explain", description="Say which node runs where, and the copies between."
    )
    parser.add_argument("model")
    parser.add_argument("--provider", default="auto", help="default: auto")
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        type=_shape,
        metavar="INPUT=1x3x224x224",
        help="default: each open dimension is 1",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args(arguments)
    try:
        report = explain(args.model, [args.provider], dict(args.shape))
    except CORE_ERRORS as error:
        print(f"error: {args.model} does not load: {error}", file=sys.stderr)
        return 1
    print(json.dumps(report, indent=2) if args.json else "\n".join(_lines(report)))
    return 0


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    parts = sizes.lower().replace(",", "x").split("x") if sizes else []
    if not name or not all(part.strip().isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not like input=1x3x224x224")
    return name, tuple(map(int, parts))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for provider, count in report["nodes"].items():
        yield f"{provider}: {count} nodes"
    if len(report["providers"]) == 1:
        yield "No GPU provider is in use. `ortgpu doctor` says why."
    for node in sorted(report["cpu_nodes"], key=lambda node: not node["costly"]):
        verdict = "COSTLY" if node["costly"] else "harmless"
        yield f"{verdict:<10}{node['name']!r} ({node['op_type']}): {node['reason']}"
    for copy in report["copies"]:
        yield f"{'copy':<10}{copy['tensor']!r} to the {copy['to']}"
    if timing := report["timing"]:
        yield (
            f"A run takes {timing['run_us']:.0f} us: copies {timing['copies_share']:.0%}, costly nodes "
            f"{timing['costly_nodes_share']:.0%}, shape arithmetic {timing['shape_nodes_share']:.0%}."
        )
    else:
        yield f"Not measured: {report['unmeasured']}\nGive the inputs' shapes with --shape."
