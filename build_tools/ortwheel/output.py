"""The output folder: verified wheels, and the index that `ortgpu install` reads."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import files
from .cache import Cache
from .errors import UsageError
from .verify.report import Report

INDEX = "ortgpu-index.json"
INDEX_FORMAT = 1


def deliver(wheel: Path, report: Report, out: Path, cache: Cache) -> Path:
    """Put a verified wheel in the folder, by a rename, and list it in the index."""
    destination = out / report.file
    with cache.locked("out-" + hashlib.sha256(bytes(out.resolve())).hexdigest()[:16]):
        entries = {entry["file"]: entry for entry in read_index(out) if (out / entry["file"]).is_file()}
        if not destination.is_file() or files.sha256(destination) != report.sha256:
            files.copy(wheel, destination)
        entries[report.file] = {
            "file": report.file,
            "size": report.size,
            "sha256": report.sha256,
            "proof": report.proof,
            "manifest": report.manifest,
        }
        write_index(out, entries)
    return destination


def write_index(out: Path, entries: Mapping[str, Mapping[str, Any]]) -> None:
    """`entries` are by file name."""
    wheels = [entries[name] for name in sorted(entries)]
    files.write_json(out / INDEX, {"format": INDEX_FORMAT, "wheels": wheels})


def read_index(out: Path) -> list[dict[str, Any]]:
    path = out / INDEX
    if not path.exists():
        return []
    try:
        index = json.loads(path.read_bytes())
        if index["format"] == INDEX_FORMAT:
            return [entry for entry in index["wheels"] if entry["file"] and entry["sha256"]]
    except (ValueError, KeyError, TypeError):
        pass
    raise UsageError(
        f"{path} is not an index of format {INDEX_FORMAT}", "Delete it, or choose another folder with --out."
    )
