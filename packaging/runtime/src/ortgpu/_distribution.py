"""What `importlib.metadata` says of onnxruntime while ortgpu stands in for it."""

import os
from importlib.metadata import Distribution
from pathlib import Path

from . import __version__


class StandIn(Distribution):
    def read_text(self, filename: str) -> str | None:
        metadata = f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {__version__}\n"
        return metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent.parent / path
