"""The `ortgpu` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from . import __version__

COMMANDS = {
    "run": ("_launch", "run a Python program, with `import onnxruntime` meaning ortgpu"),
}
"""By name: the module whose `main(arguments) -> int` it calls, and a line of help."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="ortgpu", description="ONNX Runtime that starts the GPU or says why not."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    # Each command reads its own arguments: those of `run` belong to another program.
    module, _ = COMMANDS[parser.parse_args(words[:1]).command]
    return int(import_module(f".{module}", __package__).main(words[1:]))
