"""What a repository already has, from the pages that pip reads.

twine's --skip-existing can't serve: it compares no hashes, and refuses every server but PyPI's.
"""

import tempfile
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from packaging.utils import canonicalize_name

from ..errors import FetchError
from .login import host
from .wheels import Wheel

if TYPE_CHECKING:
    from unearth.link import Link

    from ..fetch.http import Client


class Held(Enum):
    """What a repository has under a wheel's name."""

    NOTHING = auto()
    SAME = auto()
    CUT_OFF = auto()
    """The wheel's first bytes. pypiserver keeps as much of a killed upload as it got."""
    OTHER = auto()


def guess(upload: SplitResult) -> SplitResult:
    """Most servers have simple/ below the upload address. PyPI's software has it beside legacy/."""
    path, netloc = upload.path.rstrip("/"), upload.netloc
    if path == "/legacy":
        path, netloc = "", netloc.removeprefix("upload.")
    return upload._replace(netloc=netloc, path=f"{path}/simple/")


@dataclass(frozen=True)
class Listing:
    url: SplitResult
    client: "Client"

    def held(self, wheel: Wheel) -> Held:
        link = next((each for each in self._files(wheel.project) if each.filename == wheel.file), None)
        if link is None:
            return Held.NOTHING
        if wheel.sha256 in (link.hash_option or {}).get("sha256", ()):
            return Held.SAME
        with tempfile.TemporaryDirectory() as folder:
            self.client.download(link.url_without_fragment, copy := Path(folder, "wheel"), None)
            with copy.open("rb") as theirs, wheel.path.open("rb") as ours:
                while chunk := theirs.read(1 << 20):
                    if chunk != ours.read(len(chunk)):
                        return Held.OTHER
                return Held.CUT_OFF if ours.read(1) else Held.SAME

    def _files(self, project: str) -> list["Link"]:
        from ..fetch.http import NotFound

        try:
            return self._links(f"{project}/")
        except NotFound:
            return []
        except FetchError:
            # For a name that is new to it, a server may redirect to a public index that is out of reach.
            names = [urlsplit(each.url).path.rstrip("/").rpartition("/")[2] for each in self._links("")]
            if project in {canonicalize_name(name) for name in names}:
                raise
            return []

    def _links(self, page: str) -> list["Link"]:
        from unearth.collector import IndexPage, parse_html_page, parse_json_response
        from unearth.link import Link

        address = self.url._replace(path=f"{self.url.path.rstrip('/')}/{page}").geturl()
        reached, content, kind = self.client.page(address)
        if host(urlsplit(reached)) != host(self.url):
            # What another index has says nothing about this one.
            return []
        if "json" in kind and not page:
            raise FetchError(f"{address} did not answer for one of its projects")
        parse = parse_json_response if "json" in kind else parse_html_page
        try:
            return list(parse(IndexPage(Link(reached), content, "utf-8", kind)))
        except (ValueError, LookupError, AttributeError, TypeError):
            raise FetchError(f"{address} is not a package index") from None
