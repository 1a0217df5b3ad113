"""The `ortwheel` command: parses arguments, calls one step, and reports any error."""

import argparse
import json
import signal
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NoReturn

from . import alias, catalog, compiled, errors, gpus, matrix, plan, profile
from .cache import Cache
from .console import say
from .fetch import Fetcher
from .pipeline import Pipeline, copy_headers, prefetch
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
    plans, pipeline = _plans(args), _pipeline(args)
    witness = alias.witness(plans, catalog.host()) if args.alias_wheel else None
    pipeline.run(plans)
    if witness:
        alias.build(witness, pipeline)


def _fetch(args: argparse.Namespace) -> None:
    plans = _plans(args)
    fetcher = Fetcher(Cache.default(), args.offline)
    prefetch(plans, fetcher)
    if args.headers_to:
        copy_headers(plans[0], fetcher, args.headers_to)
    print(fetcher.cache.root.parent)


def _repair(args: argparse.Namespace) -> None:
    known = catalog.load(args.pins)
    target = compiled.target_of(args.wheel, known)
    plans = plan.make(plan.Request([args.target or target], ["none"]), known, catalog.host())
    if [each.target.name for each in plans] != [target]:
        raise errors.UsageError(
            f"{args.wheel.name} was compiled for {target}, not {args.target}",
            "Leave --target out, or give that target's wheel.",
        )
    args.out.mkdir(parents=True, exist_ok=True)
    _pipeline(args).build(plans[0], None, args.wheel)


def _matrix(args: argparse.Namespace) -> None:
    # On one line, as $GITHUB_OUTPUT needs it.
    print(json.dumps(matrix.jobs(catalog.load())))


def _verify(args: argparse.Namespace) -> None:
    verifier = Verifier(Fetcher(Cache.default(), args.offline), args.require_emulators, args.provider)
    reports = []
    for wheel in args.wheels:
        reports.append(verifier.verify(wheel, [*args.wheels, *sorted(wheel.parent.glob("*.whl"))]))
        if not args.json:
            print(reports[-1].table())
    if args.json:
        print(json.dumps({"format": REPORT_FORMAT, "wheels": [r.to_json() for r in reports]}, indent=2))
    if failed := [f"{report.file}: {report.verdict}" for report in reports if not report.verified]:
        raise errors.VerifyError("\n       ".join(failed))


def _pipeline(args: argparse.Namespace) -> Pipeline:
    fetcher = Fetcher(Cache.default(), args.offline)
    return Pipeline(fetcher, Verifier(fetcher, args.require_emulators), args.out)


def _plans(args: argparse.Namespace) -> list[plan.Plan]:
    wanted = [gpus.native() if word == "native" else word for word in plan.words(args.gpu)]
    request = plan.Request(
        args.target, args.cuda, args.addon_source, wanted, [*map(profile.read, args.profile)]
    )
    return plan.make(request, catalog.load(args.pins), catalog.host())


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise errors.UsageError(message, f"See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="ortwheel", description="Build small, verified ONNX Runtime wheels.")
    parser.add_argument("--version", action="version", version=metadata.version("ortwheel"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    network = _Parser(add_help=False)
    network.add_argument("--offline", action="store_true", help="use only what is in the cache")
    proof = _Parser(add_help=False)
    proof.add_argument("--require-emulators", action="store_true", help="fail where Wine or qemu is missing")
    pins = _Parser(add_help=False)
    pins.add_argument("--pins", type=Path, metavar="FILE", help="use these pins in place of the toolkit's")
    choice = _Parser(add_help=False, parents=[pins])
    choice.add_argument(
        "--target", action="append", default=[], help="a platform, or all (default: this one)"
    )
    choice.add_argument(
        "--cuda", action="append", default=[], help="an add-on's CUDA version, or none (default: 13)"
    )
    choice.add_argument(
        "--gpu", action="append", default=[], help="an add-on for this GPU alone: sm89, l4, native, all, full"
    )
    choice.add_argument(
        "--profile", action="append", default=[], type=Path, metavar="FILE", help="an add-on for known models"
    )
    choice.add_argument(
        "--addon-source", metavar="PLACE", help="where the add-ons will be hosted, for `ortgpu install`"
    )

    build = commands.add_parser("build", parents=[choice, network, proof], help="build and verify wheels")
    build.add_argument(
        "--out", type=Path, default=Path("wheelhouse"), metavar="DIR", help="default: wheelhouse"
    )
    build.add_argument(
        "--alias-wheel", action="store_true", help="add a wheel named onnxruntime, for private wheelhouses"
    )
    build.set_defaults(command=_build)

    fetch = commands.add_parser("fetch", parents=[choice, network], help="download what a build needs")
    fetch.add_argument("--headers-to", type=Path, metavar="DIR", help="also copy the C headers there")
    fetch.set_defaults(command=_fetch)

    repair = commands.add_parser(
        "repair", parents=[pins, network, proof], help="finish and verify a wheel compiled elsewhere"
    )
    repair.add_argument("wheel", type=Path, metavar="COMPILED_WHEEL")
    repair.add_argument("--target", help="the platform that it must be for (default: as its tag says)")
    repair.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the wheel goes")
    repair.set_defaults(command=_repair)

    commands.add_parser("matrix", help="print the native CI jobs as JSON").set_defaults(command=_matrix)

    verify = commands.add_parser("verify", parents=[network, proof], help="check finished wheels")
    verify.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    verify.add_argument("--json", action="store_true", help="print the report as JSON")
    verify.add_argument("--provider", choices=["directml", "coreml"], help="base wheels must run on this too")
    verify.set_defaults(command=_verify)
    return parser
