"""For a team's own C or C++ extension: a prefix to compile against, and the repair of its wheel."""

from pathlib import Path

from .. import files
from ..fetch import Fetcher
from ..pipeline import copy_headers
from ..plan import Plan

LINK_NAMES = {"elf": "libonnxruntime.so", "macho": "libonnxruntime.dylib"}
"""What `-lonnxruntime` looks for. On Windows, linkers that need no import library take the DLL itself."""
LICENCES = Path("share", "licenses")
MODULES = Path("lib", "cmake", "ONNXRuntime")
CONFIG = 'include("${CMAKE_CURRENT_LIST_DIR}/FindONNXRuntime.cmake")\n'


def install_prefix(plan: Plan, fetcher: Fetcher, folder: Path) -> Path:
    """Lay out a base plan's headers, libraries and licences, and our CMake modules."""
    fetched = fetcher.members(plan.archive, plan.roles)
    copy_headers(plan, fetcher, folder / "include")
    for role in plan.libraries:
        files.copy(fetched[role], folder / "lib" / plan.target.library_names[role])
    return folder
