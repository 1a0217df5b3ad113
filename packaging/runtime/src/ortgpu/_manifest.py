"""What the installed wheels say of themselves. Reading this loads no library."""

import json
import os
import sys
from functools import cache
from typing import Any

from ._errors import ProviderError

FORMAT = 1
ADDON_FOLDER = "ortgpu_addons"
_PACKAGE = os.path.dirname(os.path.abspath(__file__))


class Manifest:
    def __init__(self, folder: str, data: dict[str, Any]) -> None:
        self.folder = folder
        self.name: str = data["name"]
        self.version: str = data["version"]
        self.target: str = data["target"]
        self.providers: list[str] = data["providers"]
        self.cuda: int | None = data["cuda"]
        self.addon_majors: list[int] = data["addon_majors"]
        self.generations: list[int] = data["generations"]
        self.ptx: list[int] = data.get("ptx", [])
        self.cut: dict[str, Any] = data.get("cut") or {}
        self.profile: dict[str, Any] | None = self.cut.get("profile")
        """Set for an add-on that has only the kernels of known models."""
        self.needs: list[str] = (data.get("sourced") or {}).get("needs", [])
        """Libraries that the machine must bring, for a wheel made from the builder's own runtime."""
        self.sourced = bool(data.get("sourced"))
        self.addon_source: str | None = data.get("addon_source")
        self.requires_mb: dict[str, int] = data.get("requires_mb", {})
        self.core_version: str = data["core"]["version"]
        self.core_sha256: str = data["core"]["sha256"]
        self.roles: dict[str, str] = data["roles"]
        self.requires: dict[str, str] = data["requires"]
        self.files: dict[str, dict[str, Any]] = data["files"]

    @property
    def size(self) -> int:
        return sum(each["size"] for each in self.files.values())

    def path(self, role: str) -> str:
        return os.path.join(self.folder, self.roles[role])

    def check_files(self) -> None:
        """By size alone: hashing would cost more than making a session."""
        for name, expected in self.files.items():
            path = os.path.join(self.folder, name)
            if not os.path.isfile(path):
                raise damaged(self.name, f"{path} is missing")
            # A freezing tool may strip or sign a library.
            if (size := os.path.getsize(path)) != expected["size"] and not getattr(sys, "frozen", False):
                raise damaged(self.name, f"{path} has {size} bytes, not {expected['size']}")


def short_name(name: str) -> str | None:
    """A CUDA add-on's name without its base's, as in cuda13-sm89."""
    words = name.replace("_", "-").split("-")
    starts = [index for index, word in enumerate(words) if word[:4] == "cuda" and word[4:].isdecimal()]
    return "-".join(words[starts[0] :]) if starts else None


def damaged(name: str, detail: str) -> ProviderError:
    cause = f"{name} is damaged: {detail}."
    if not (addon := short_name(name)):
        return ProviderError("damaged", cause, "Install its wheel again, with --force-reinstall.")
    from ._cuda.source import install_command

    return ProviderError("damaged", cause, "Install it again:", install_command(addon))


def lacks(manifest: Manifest, error: OSError) -> ProviderError:
    variable = "PATH" if sys.platform == "win32" else "LD_LIBRARY_PATH"
    return ProviderError(
        "no-libraries",
        f"{manifest.name} was built for a machine with libraries that this one lacks: {error}.",
        f"Install them, and name their folder in {variable} before Python starts.",
    )


def not_here(cause: str) -> ProviderError:
    """For a provider that this platform's wheels lack. `cause` is formatted with the platform's name."""
    return ProviderError(
        "platform", cause.format(base().target), f"Use: {', '.join(base().providers[::-1])}."
    )


def read(folder: str) -> Manifest:
    path = os.path.join(folder, "manifest.json")
    try:
        with open(path, "rb") as file:
            data = json.load(file)
        if data["format"] > FORMAT:
            raise ProviderError("version", f"{path} was written for a newer ortgpu.", "Upgrade ortgpu.")
        return Manifest(folder, data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(os.path.basename(folder), f"{path} can't be read ({error})") from None


@cache
def base() -> Manifest:
    return read(os.path.join(_PACKAGE, "libs"))


def addons() -> tuple[list[Manifest], list[ProviderError]]:
    """The add-ons on the import path, and what is wrong with those that can't be read."""
    folders: dict[str, str] = {}
    for entry in (os.path.dirname(_PACKAGE), *sys.path):
        parent = os.path.join(os.path.abspath(entry), ADDON_FOLDER)
        for name in sorted(os.listdir(parent)) if os.path.isdir(parent) else ():
            if os.path.isfile(os.path.join(parent, name, "manifest.json")):
                folders.setdefault(name, os.path.join(parent, name))
    found, problems = [], []
    for folder in folders.values():
        try:
            found.append(read(folder))
        except ProviderError as problem:
            problems.append(problem)
    return found, problems
