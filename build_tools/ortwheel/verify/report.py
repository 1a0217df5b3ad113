"""A wheel's checks, and the verdict that follows from them."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from ..console import table

REPORT_FORMAT = 1
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
PROOFS = {
    "none": "not proven",
    "inspected": "inspected",
    "emulated": "run under emulation",
    "native": "run natively",
    "gpu": "run on a GPU",
}
"""From the weakest to the strongest."""


class Failed(Exception):
    """Raised by a check that found a fault."""


class NotRun(Exception):
    """Raised by a check that can't be made here."""


def fail_on(faults: list[str]) -> None:
    if faults:
        raise Failed("; ".join(faults))


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    reason: str


@dataclass(frozen=True)
class Report:
    file: str
    size: int
    sha256: str
    proof: str
    minimum_proof: str
    checks: tuple[Check, ...]
    manifest: dict[str, Any] | None

    @property
    def failures(self) -> list[str]:
        return [check.name for check in self.checks if check.status == FAILED]

    @property
    def verified(self) -> bool:
        order = list(PROOFS)
        return not self.failures and order.index(self.proof) >= order.index(self.minimum_proof)

    @property
    def verdict(self) -> str:
        if self.failures:
            return f"failed {', '.join(self.failures)}"
        if not self.verified:
            return f"only {PROOFS[self.proof]}, and it must be {PROOFS[self.minimum_proof]}"
        return f"verified: {PROOFS[self.proof]}"

    def table(self) -> str:
        rows = [("", check.name, check.status, check.reason) for check in self.checks]
        return f"{self.file}\n{table(rows)}\n  {self.verdict}"

    def to_json(self) -> dict[str, Any]:
        return {"verified": self.verified, **asdict(self)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Report":
        values = {field.name: data[field.name] for field in fields(cls)}
        return cls(**{**values, "checks": tuple(Check(**check) for check in data["checks"])})
