import argparse
from pathlib import Path

from ..pipeline import copy_headers
from ..prefetch import prefetch
from . import options


def add(commands: options.Commands) -> None:
    parents = [options.CHOICE, options.NETWORK]
    parser = commands.add_parser("fetch", parents=parents, help="download what a build needs")
    parser.add_argument("--headers-to", type=Path, metavar="DIR", help="also copy the C headers there")
    parser.set_defaults(command=run)


def run(args: argparse.Namespace) -> None:
    plans, fetcher = options.plans(args), options.fetcher(args)
    prefetch(plans, fetcher)
    if args.headers_to:
        copy_headers(plans[0], fetcher, args.headers_to)
    print(fetcher.cache.root.parent)
