"""Recognises a wheel that scikit-build-core compiled from `packaging/runtime` outside the toolkit."""

import re
import zipfile
import zlib
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from .catalog import Catalog
from .errors import UsageError
from .plan import BASE_NAME

HINT = "Give the wheel that scikit-build-core compiles from packaging/runtime. See docs/native-builds.md."
MODULES = {"ortgpu/_native.abi3.so", "ortgpu/_native.pyd"}


def target_of(wheel: Path, catalog: Catalog) -> str:
    """The target that the wheel's tag names. Whether the binary agrees is for verify to say."""
    if not wheel.is_file():
        raise UsageError(f"{wheel} is not a file", HINT)
    tags = _tags(wheel)
    _check_contents(wheel)
    platforms = {_unversioned(tag.platform) for tag in tags}
    for name, target in catalog.targets.items():
        if platforms == {_unversioned(target.platform)}:
            return name
    raise UsageError(
        f"{wheel.name} is for {', '.join(sorted(platforms))}, which is not a target",
        f"Compile for one of: {', '.join(catalog.targets)}.",
    )


def _tags(wheel: Path) -> frozenset[Tag]:
    try:
        name, _, _, tags = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename:
        raise UsageError(f"{wheel.name} is not the name of a wheel", HINT) from None
    if name != BASE_NAME:
        raise UsageError(f"{wheel.name} is a wheel of {name}, not of {BASE_NAME}", HINT)
    if {(tag.interpreter, tag.abi) for tag in tags} != {("cp311", "abi3")}:
        raise UsageError(f"{wheel.name} is not tagged cp311-abi3", HINT)
    return tags


def _check_contents(wheel: Path) -> None:
    try:
        with zipfile.ZipFile(wheel) as archive:
            names, damaged = archive.namelist(), archive.testzip()
    # RuntimeError is how zipfile refuses encryption and unknown methods.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise UsageError(f"{wheel.name} is not a readable zip file: {error}", HINT) from None
    if damaged:
        raise UsageError(f"{wheel.name} is damaged at {damaged}", HINT)
    if MODULES.isdisjoint(names):
        raise UsageError(f"{wheel.name} has no compiled binding", HINT)
    if any(name.startswith("ortgpu/libs/") for name in names):
        raise UsageError(f"{wheel.name} already has its libraries", "To check it, use `ortwheel verify`.")


def _unversioned(platform: str) -> str:
    """A compiled wheel says `linux_x86_64` where the finished one says `manylinux_2_28_x86_64`."""
    return re.sub(r"^(?:many)?(linux|macosx)_\d+_\d+", r"\1", platform)
