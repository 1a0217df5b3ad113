"""Gets pinned files into the cache, and says where they are."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from .. import files
from ..cache import Cache
from ..catalog import Archive
from ..errors import FetchError
from .redact import redact
from .unpack import unpack

if TYPE_CHECKING:
    from .http import Client


@dataclass
class Fetcher:
    cache: Cache
    offline: bool = False

    def members(self, archive: Archive, roles: Iterable[str]) -> dict[str, Path]:
        """The named members of an archive, each checked against its own hash."""
        wanted = {role: archive.members[role] for role in roles}
        with self.cache.workspace(archive.sha256) as work:
            missing = [member for member in wanted.values() if not self.cache.has(member.sha256)]
            if missing:
                source = self._archive(archive, work)
                for member, path in unpack(archive, source, missing, work):
                    self._keep(path, member.sha256)
        return {role: self.cache.file(member.sha256) for role, member in wanted.items()}

    def archive(self, archive: Archive) -> Path:
        with self.cache.workspace(archive.sha256) as work:
            return self._archive(archive, work)

    @cached_property
    def client(self) -> "Client":
        # Imported late: a build that needs no download should not pay for the HTTP stack.
        from . import pip_config
        from .http import Client

        return Client(pip_config.read())

    def _archive(self, archive: Archive, work: Path) -> Path:
        if self.cache.has(archive.sha256):
            return self.cache.file(archive.sha256)
        if self.offline:
            raise FetchError(
                f"pin {archive.name} ({archive.file}) is not in the cache, and --offline was given",
                "Run `ortwheel fetch` with the same flags on a machine with a network, and copy its cache.",
            )
        from .locate import locate

        draft = work / "download"
        try:
            address = locate(archive, self.client)
            self.client.download(address, draft, archive.size)
        except FetchError as error:
            raise FetchError(f"cannot fetch pin {archive.name}: {error}", error.hint) from None
        if (actual := files.sha256(draft)) != archive.sha256:
            raise FetchError(
                f"pin {archive.name}: {redact(address)} has sha256 {actual}, not {archive.sha256}",
                "The file was discarded. Check your mirror or proxy; change the pin only if you trust it.",
            )
        return self._keep(draft, archive.sha256)

    def _keep(self, draft: Path, sha256: str) -> Path:
        self.cache.folder("files")
        os.replace(draft, self.cache.file(sha256))
        return self.cache.file(sha256)
