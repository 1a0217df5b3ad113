"""Fills the cache with what a machine with no network needs, besides a build's own inputs."""

from collections.abc import Sequence

from .catalog import host
from .console import say
from .fetch import Fetcher, requirements
from .plan import Plan
from .verify import emulation


def tools(plans: Sequence[Plan], fetcher: Fetcher) -> None:
    """That machine may have an emulator that this one lacks."""
    for target in {plan.target.name: plan.target for plan in plans}.values():
        if emulator := emulation.find(target):
            emulator.fetch(fetcher)
    requirements.toolkit(fetcher)


def nvidia(plans: Sequence[Plan], fetcher: Fetcher) -> None:
    """What running an add-on on a GPU needs. That is only ever tried on the add-on's own platform."""
    addons = [plan for plan in plans if plan.nvidia and plan.target.name == host()]
    if not addons:
        say(f"--nvidia has nothing to fetch: no add-on for {host()} was asked for")
    for wanted in dict.fromkeys(tuple(plan.nvidia.values()) for plan in addons):
        requirements.nvidia(fetcher, wanted)
