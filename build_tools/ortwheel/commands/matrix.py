import argparse
import json

from .. import catalog, matrix
from . import options


def add(commands: options.Commands) -> None:
    commands.add_parser("matrix", help="print the native CI jobs as JSON").set_defaults(command=run)


def run(args: argparse.Namespace) -> None:
    # On one line, as $GITHUB_OUTPUT needs it.
    print(json.dumps(matrix.jobs(catalog.load())))
