"""The `ortwheel` command: parses arguments, calls one step, and reports any error."""

import argparse
import json
import signal
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NoReturn

from . import catalog, errors, plan
from .cache import Cache
from .console import say
from .fetch import Fetcher
from .pipeline import Pipeline
from .verify import Verifier
from .verify.report import REPORT_FORMAT


def main(argv: Sequence[str] | None = None) -> int:
    # CI cancels a job with SIGTERM; clean up then as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = _parser().parse_args(argv)
        args.command(args)
    except (errors.OrtwheelError, OSError, KeyboardInterrupt) as raised:
        error = errors.explain(raised)
        say(errors.describe(error))
        return error.exit_code
    return 0


def _build(args: argparse.Namespace) -> None:
    plans = _plans(args)
    fetcher = Fetcher(Cache.default(), args.offline)
    Pipeline(fetcher, Verifier(fetcher), args.out).run(plans)


def _verify(args: argparse.Namespace) -> None:
    verifier = Verifier(Fetcher(Cache.default(), args.offline))
    reports = []
    for wheel in args.wheels:
        reports.append(verifier.verify(wheel, [*args.wheels, *sorted(wheel.parent.glob("*.whl"))]))
        if not args.json:
            print(reports[-1].table())
    if args.json:
        print(json.dumps({"format": REPORT_FORMAT, "wheels": [r.to_json() for r in reports]}, indent=2))
    if failed := [f"{report.file}: {report.verdict}" for report in reports if not report.verified]:
        raise errors.VerifyError("\n       ".join(failed))


def _plans(args: argparse.Namespace) -> list[plan.Plan]:
    return plan.make(plan.Request(args.target, args.cuda), catalog.load(args.pins), catalog.host())


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise errors.UsageError(message, f"See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="ortwheel", description="Build small, verified ONNX Runtime wheels.")
    parser.add_argument("--version", action="version", version=metadata.version("ortwheel"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    network = _Parser(add_help=False)
    network.add_argument("--offline", action="store_true", help="use only what is in the cache")
    choice = _Parser(add_help=False)
    choice.add_argument(
        "--target", action="append", default=[], help="a platform, or all (default: this one)"
    )
    choice.add_argument(
        "--cuda", action="append", default=[], help="an add-on's CUDA version, or none (default: 13)"
    )
    choice.add_argument("--pins", type=Path, metavar="FILE", help="use these pins in place of the toolkit's")

    build = commands.add_parser("build", parents=[choice, network], help="build and verify wheels")
    build.add_argument(
        "--out", type=Path, default=Path("wheelhouse"), metavar="DIR", help="default: wheelhouse"
    )
    build.set_defaults(command=_build)

    verify = commands.add_parser("verify", parents=[network], help="check finished wheels")
    verify.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    verify.add_argument("--json", action="store_true", help="print the report as JSON")
    verify.set_defaults(command=_verify)
    return parser
