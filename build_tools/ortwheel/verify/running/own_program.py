"""Proves an add-on that was cut to a profile. Only its own program is sure to find its kernels there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ... import catalog
from ...fetch import Fetcher
from ...formats.report import Proof, Report, Status
from ...util import files, nvidia_smi
from ...util.process import run
from ..outcome import Failed, NotRun, attempt, failing_on_tool_error
from . import environment, native_probe, placement
from .run_checks import TIMEOUT, core_of_base

CHECK = "run-on-gpu"


@dataclass(frozen=True)
class OwnProgram:
    script: Path
    requires: Sequence[str]
    fetcher: Fetcher

    def prove(self, report: Report, addon: Path, neighbours: Sequence[Path]) -> Report:
        """The report, with this program's run if the wheel is a sound profile cut for this machine's GPU."""
        if not report.verified or not _is_profile_cut_for_this_gpu(report):
            return report
        check = attempt(CHECK, lambda: self._run_addon(addon, neighbours))
        checks = [each for each in report.checks if each.name != CHECK]
        report = replace(report, checks=(*checks, check))
        if check.status == Status.PASSED:
            return replace(report, proof=Proof.GPU)
        return report

    def run(self, wheels: Sequence[Path], provider: str, variables: Mapping[str, str]) -> str:
        """Run the script with the wheels installed, and see in the core's log that the provider got nodes."""
        with self.fetcher.cache.workspace(files.sha256(wheels[-1]), "program") as work:
            log = work / "core.log"
            result = work / "result.json"
            order = {
                "site": "",
                # A program may have imported onnxruntime while its profile was recorded.
                "stand_in": True,
                "modules": [],
                "forwarders": [],
                "test": str(self.script.absolute()),
                "log": str(log),
                "result": str(result),
            }
            files.write_json(work / "order.json", order)
            with failing_on_tool_error():
                where = environment.native(wheels, work / "gpu", self.fetcher, nvidia=provider == "cuda")
                if self.requires:
                    environment.fresh(work / "gpu", self.requires)
                command = [*where.python, "-I", "-B", native_probe.__file__, work / "order.json"]
                env = {"ORTGPU_CORE": "", "ORTWHEEL_PROVIDER": provider, **variables}
                run(f"running {self.script.name}", command, env=env, timeout=TIMEOUT)
            if not result.exists():
                raise Failed("the process ended before the test did")
            nodes = placement.nodes_on(provider, log.read_bytes())
        return f"{self.script.name} ran {nodes:,} nodes on {provider}"

    def _run_addon(self, addon: Path, neighbours: Sequence[Path]) -> str:
        project, version = addon.name.split("-")[:2]
        base_prefix = f"{project.rpartition('_cuda')[0]}-{version}-"
        for path in neighbours:
            if path.name.startswith(base_prefix) and core_of_base(path, catalog.host()):
                # ortgpu never chooses a profile's add-on by itself.
                return self.run([path, addon], "cuda", {"ORTGPU_ADDON": project.replace("_", "-")})
        raise NotRun(f"its base wheel ({base_prefix}*.whl) is not beside it")


def _is_profile_cut_for_this_gpu(report: Report) -> bool:
    manifest = report.manifest or {}
    cut = manifest.get("cut") or {}
    if not cut.get("profile") or manifest["target"] != catalog.host() or not nvidia_smi.has_nvidia_gpu():
        return False
    generations = [each.replace(".", "") for each in nvidia_smi.capabilities("nvidia-smi")]
    return bool(generations) and generations[0] in map(str, manifest["generations"])
