import argparse
from pathlib import Path

from .. import prefetch
from ..pipeline import copy_headers
from . import options


def add(commands: options.Commands) -> None:
    parents = [options.CHOICE, options.NETWORK]
    parser = commands.add_parser("fetch", parents=parents, help="download what a build needs")
    parser.add_argument(
        "--headers-to", type=Path, metavar="DIR", help="copy the C headers there, and fetch no build tools"
    )
    parser.add_argument("--nvidia", action="store_true", help="also NVIDIA's wheels, to verify on a GPU")
    parser.set_defaults(command=run)


def run(args: argparse.Namespace) -> None:
    plans, fetcher = options.plans(args), options.fetcher(args)
    with fetcher.cache.in_use():
        prefetch.inputs(plans, fetcher)
        if args.headers_to:
            copy_headers(plans[0], fetcher, args.headers_to)
        else:
            prefetch.tools(plans, fetcher)
        if args.nvidia:
            prefetch.nvidia(plans, fetcher)
    print(fetcher.cache.root.parent)
