"""plan -> fetch -> stage -> compile -> pack -> repair -> verify -> output."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import builds, output
from .compile import compile_binding
from .console import megabytes, say
from .errors import VerifyError
from .fetch import Fetcher
from .pack import pack, seal
from .plan import LICENCE_ROLES, Plan
from .repair import repair
from .stage import stage, stage_headers
from .verify import Verifier
from .verify.report import Report


@dataclass(frozen=True)
class Pipeline:
    fetcher: Fetcher
    verifier: Verifier
    out: Path

    def run(self, plans: Sequence[Plan]) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        base = None
        for plan in plans:
            wheel = self.build(plan, base)
            base = wheel if plan.is_base else base

    def build(self, plan: Plan, base: Path | None) -> Path:
        cache = self.fetcher.cache
        key = builds.fingerprint(plan, self.verifier.abilities())
        with cache.workspace(key) as work:
            if known := builds.recall(cache, key):
                wheel, report = known
            else:
                wheel = self.make(plan, work)
                report = self.check(wheel, base)
                wheel = builds.remember(cache, key, wheel, report)
            delivered = output.deliver(wheel, report, self.out, cache)
        print(f"{delivered}  {megabytes(report.size)}  {report.verdict}{'  (unchanged)' if known else ''}")
        return delivered

    def make(self, plan: Plan, work: Path) -> Path:
        say(f"building {plan.filename}")
        fetched = self.fetcher.members(plan.archive, plan.libraries + LICENCE_ROLES)
        staged = stage(plan, fetched, work)
        compiled = None
        if plan.headers:
            headers = self.fetcher.members(plan.headers, plan.headers.members)
            include = stage_headers(plan, headers, work / "include")
            compiled = compile_binding(plan.target, include, work, self.fetcher.cache)
        packed = pack(plan, staged, compiled, work)
        return seal(plan, repair(plan, packed, work), work)

    def check(self, wheel: Path, base: Path | None) -> Report:
        report = self.verifier.verify(wheel, [base] if base else [])
        say(report.table())
        if not report.verified:
            raise VerifyError(f"{wheel.name} was not kept: {report.verdict}")
        return report
