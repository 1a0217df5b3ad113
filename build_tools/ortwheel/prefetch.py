"""Fills the cache, so that a build needs no network."""

from collections.abc import Sequence

from .fetch import Fetcher
from .plan import Plan
from .verify.environment import numpy_wheel


def prefetch(plans: Sequence[Plan], fetcher: Fetcher) -> None:
    for plan in plans:
        fetcher.members(plan.archive, plan.roles)
        if plan.headers:
            fetcher.members(plan.headers, plan.headers.members)
    numpy_wheel(fetcher)
