"""The alias wheel: it is named onnxruntime, so that pip accepts ortgpu for packages that require that."""

from collections.abc import Sequence
from pathlib import Path
from string import Template

from . import builds, files, wheelfile
from .console import megabytes
from .errors import UsageError
from .pipeline import Pipeline
from .plan import BASE_NAME, Plan
from .resources import PACKAGING

_WHEEL = b"Wheel-Version: 1.0\nGenerator: ortwheel\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def witness(plans: Sequence[Plan], host: str) -> Plan:
    """The base wheel that the alias is run with."""
    for plan in plans:
        if plan.is_base and plan.target.name == host:
            return plan
    raise UsageError(
        "the alias wheel is verified with this machine's base wheel, which is not among the targets",
        f"Add --target {host}.",
    )


def build(base: Plan, pipeline: Pipeline) -> Path:
    """It stays out of the index, so that nothing that reads the index publishes or installs it."""
    with pipeline.fetcher.cache.workspace(builds.fingerprint(base, "alias")) as work:
        wheel = pack(base.release, work, f"{base.name}=={base.version}")
        report = pipeline.check(wheel, pipeline.out / base.filename)
        delivered = pipeline.out / wheel.name
        files.copy(wheel, delivered)
    print(f"{delivered}  {megabytes(report.size)}  {report.verdict}")
    return delivered


def pack(version: str, work: Path, base: str | None = None) -> Path:
    stem, source = f"onnxruntime-{version}+ortgpu", PACKAGING / "alias"
    metadata = Template((source / "METADATA.in").read_text("utf-8")).substitute(
        version=version, base=base or f"{BASE_NAME}=={version}"
    )
    contents: wheelfile.Contents = {
        # A module, not a package: no file is shared with the official wheels, so removing one harms no other.
        "onnxruntime.py": (source / "onnxruntime.py.in").read_bytes,
        f"{stem}.dist-info/METADATA": metadata.encode,
        f"{stem}.dist-info/WHEEL": lambda: _WHEEL,
        f"{stem}.dist-info/licenses/LICENSE": (PACKAGING / "LICENSE").read_bytes,
    }
    return wheelfile.write(work / f"{stem}-py3-none-any.whl", contents, compress=True)
