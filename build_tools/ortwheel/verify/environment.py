"""Fresh environments to install a wheel into."""

import hashlib
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import FetchError, ToolError
from ..fetch import Fetcher
from ..process import Command, run

PIP = (sys.executable, "-m", "pip")


@dataclass(frozen=True)
class Environment:
    python: Command
    description: str
    proof: str
    variables: Mapping[str, str] = field(default_factory=dict)
    site: Path | None = None
    """Where the wheels are, if that is not on this Python's path."""


def native(wheels: Sequence[Path], folder: Path, fetcher: Fetcher, *, nvidia: bool = False) -> Environment:
    """Without `nvidia`, nothing but numpy is installed besides the wheels."""
    run("making an environment", [sys.executable, "-m", "venv", "--without-pip", folder])
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    how = ["--no-index"] if fetcher.offline or not nvidia else []
    how += [] if nvidia else ["--no-deps"]
    install: Command = [
        *PIP,
        "--python",
        python,
        "install",
        "--no-compile",
        *how,
        numpy_wheel(fetcher),
        *wheels,
    ]
    run("installing the wheel", install, env={"PYTHONPATH": ""})
    return Environment([python], "a fresh environment", "native")


def numpy_wheel(fetcher: Fetcher, foreign: Sequence[str] = ()) -> Path:
    """For this Python, or the one that pip's flags describe. Cached, so that next time needs no network."""
    key = (
        "-".join(flag.partition("=")[2] for flag in foreign)
        or f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    )
    folder = fetcher.cache.folder("requirements", key)
    with fetcher.cache.workspace(hashlib.sha256(key.encode()).hexdigest()) as work:
        if not any(folder.glob("numpy-*.whl")):
            if fetcher.offline:
                raise FetchError(
                    f"numpy for {key} is not in the cache, and --offline was given",
                    "Run `ortwheel fetch` with this Python on a machine with a network, and copy its cache.",
                )
            try:
                run(
                    "downloading numpy",
                    [*PIP, "download", "--only-binary=:all:", *foreign, "--dest", work, "numpy"],
                )
            except ToolError as error:
                raise FetchError("cannot fetch numpy, which a model's run needs", error.hint) from None
            for wheel in work.glob("*.whl"):
                wheel.replace(folder / wheel.name)
    return next(folder.glob("numpy-*.whl"))
