import argparse
from pathlib import Path

from .. import catalog, compiled, plan
from ..errors import UsageError
from . import options


def add(commands: options.Commands) -> None:
    parents = [options.IDENTITY, options.NETWORK, options.PROOF]
    parser = commands.add_parser(
        "repair", parents=parents, help="finish and verify a wheel compiled elsewhere"
    )
    parser.add_argument("wheel", type=Path, metavar="COMPILED_WHEEL")
    parser.add_argument(
        "--target",
        dest="expected",
        metavar="NAME",
        help="the platform that it must be for (default: its tag's)",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the wheel goes")
    parser.set_defaults(command=run)


def run(args: argparse.Namespace) -> None:
    known = catalog.load(args.pins)
    target = compiled.target_of(args.wheel, known)
    request = plan.Request(
        [args.expected or target], ["none"], args.addon_source, name=args.name, version=args.wheel_version
    )
    plans = plan.make(request, known, catalog.host())
    if [each.target.name for each in plans] != [target]:
        raise UsageError(
            f"{args.wheel.name} was compiled for {target}, not {args.expected}",
            "Leave --target out, or give that target's wheel.",
        )
    args.out.mkdir(parents=True, exist_ok=True)
    options.pipeline(args).build(plans[0], None, args.wheel)
