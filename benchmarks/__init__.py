"""Size and speed, each measured beside the official wheel in one run. See docs/benchmarks.md."""

import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The benchmarks share the tests' models and wheels.
sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
