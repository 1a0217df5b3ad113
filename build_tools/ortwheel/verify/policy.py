import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

POLICY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def matches(name: str, patterns: Iterable[str]) -> bool:
    """A pattern that starts with a slash is for a whole path, and any other for a file's name."""
    path = PurePosixPath(name.lower())
    return any(
        fnmatchcase(str(path) if pattern.startswith("/") else path.name, pattern) for pattern in patterns
    )
