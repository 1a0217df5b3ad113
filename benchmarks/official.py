"""The official wheels that ours are measured against."""

import subprocess
import sys
from pathlib import Path

from ortwheel.cache import Cache


def wheel(project: str, version: str, platform: str) -> Path:
    folder = Cache.default().folder("official", f"{project}-{version}-{platform}")
    if not any(folder.glob("*.whl")):
        flags = ["-qq", "--no-deps", "--only-binary=:all:", "--python-version=3.12", f"--platform={platform}"]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *flags, "-d", folder, f"{project}=={version}"],
            check=True,
        )
    return next(folder.glob("*.whl"))
