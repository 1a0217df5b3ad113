"""The cache: files keyed by hash, filled by rename, and locked so that builds can share it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs

from . import files
from .console import say

LAYOUT = "v1"


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def default(cls) -> "Cache":
        folder = os.environ.get("ORTWHEEL_CACHE") or platformdirs.user_cache_dir("ortwheel", False)
        return cls(Path(folder).expanduser().resolve() / LAYOUT)

    def file(self, sha256: str) -> Path:
        return self.root / "files" / sha256

    def has(self, sha256: str) -> bool:
        """Whether the file is there and intact. A damaged one is simply fetched again."""
        return self.file(sha256).is_file() and files.sha256(self.file(sha256)) == sha256

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def locked(self, key: str) -> Iterator[None]:
        lock = filelock.FileLock(self.folder("locks") / key)
        try:
            lock.acquire(timeout=5)
        except filelock.Timeout:
            say("waiting for another build that uses this cache")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def workspace(self, key: str) -> Iterator[Path]:
        """An empty folder that one process holds at a time. What a killed one left is cleared."""
        path = self.root / "work" / key[:16]
        with self.locked(key[:16]):
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir(parents=True)
            try:
                yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)
