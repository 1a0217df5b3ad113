"""Fills the cache, so that a build needs no network."""

from collections.abc import Sequence

from .catalog import host
from .console import say
from .fetch import Fetcher, requirements
from .plan import Plan
from .verify import emulation


def inputs(plans: Sequence[Plan], fetcher: Fetcher) -> None:
    """What an installed toolkit needs to make the wheels, and to run those for this machine."""
    for plan in plans:
        fetcher.members(plan.archive, plan.roles)
        if plan.headers:
            fetcher.members(plan.headers, plan.headers.members)
    requirements.numpy_wheel(fetcher)


def tools(plans: Sequence[Plan], fetcher: Fetcher) -> None:
    """What a new machine needs besides. It may have an emulator that this one lacks."""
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
