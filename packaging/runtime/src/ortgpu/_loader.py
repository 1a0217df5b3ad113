"""Loads a core's files into the process, and shows it where its provider libraries are."""

import ctypes
import os
import sys

from ._manifest import Manifest


class Library:
    """A loaded core.

    A core looks for providers only in the folder that it was loaded from, and an add-on that shares the
    base's core has a folder of its own. Links would need a writable disk. So that core is loaded through
    a descriptor of its folder, which is later pointed at the add-on's.
    """

    def __init__(self, manifest: Manifest, *, shared: bool) -> None:
        self.manifest = manifest
        self.provider_folder = manifest.folder
        self._descriptor: int | None = None
        path = manifest.path("core")
        if shared and sys.platform == "linux":
            self._descriptor = os.open(manifest.folder, os.O_RDONLY)
            path = f"/proc/self/fd/{self._descriptor}/{manifest.roles['core']}"
        self._library = load(path)

    def address(self, symbol: str) -> int:
        return address_of(self._library, symbol)

    def look_in(self, folder: str) -> bool:
        """Whether the core will now find its providers in this folder."""
        if folder != self.provider_folder and self._descriptor is not None:
            other = os.open(folder, os.O_RDONLY)
            os.dup2(other, self._descriptor, inheritable=False)
            os.close(other)
            self.provider_folder = folder
        return folder == self.provider_folder


def load(path: str) -> ctypes.CDLL:
    """Load by absolute path. Windows may still redirect that, through a manifest or a .local folder."""
    library = ctypes.CDLL(path)
    if sys.platform == "win32":
        from ._windows import module_path

        if not os.path.samefile(actual := module_path(library._handle), path):
            raise OSError(f"Windows loaded {actual} in place of {path}")
    return library


def address_of(library: ctypes.CDLL, symbol: str) -> int:
    return ctypes.cast(getattr(library, symbol), ctypes.c_void_p).value or 0


def loaded_path(name: str) -> str | None:
    """The file behind a library name that is already in the process."""
    if sys.platform == "win32":
        from . import _windows

        path = _windows.loaded_path(name)
    else:
        try:
            library = ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
        except OSError:
            return None
        # The handle is a link_map, whose second word is the file's name.
        path = os.fsdecode(ctypes.cast(library._handle, ctypes.POINTER(ctypes.c_char_p))[1])
    return path and os.path.realpath(path)
