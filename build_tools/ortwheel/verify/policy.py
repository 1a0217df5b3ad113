import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

POLICY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(PurePosixPath(name).name.lower(), pattern) for pattern in patterns)
