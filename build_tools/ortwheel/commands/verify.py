import argparse
import json
from pathlib import Path

from ..errors import VerifyError
from ..verify import Verifier
from ..verify.report import REPORT_FORMAT
from . import options


def add(commands: options.Commands) -> None:
    parser = commands.add_parser(
        "verify", parents=[options.NETWORK, options.PROOF], help="check finished wheels"
    )
    parser.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--provider", choices=["directml", "coreml"], help="base wheels must run on this too")
    parser.set_defaults(command=run)


def run(args: argparse.Namespace) -> None:
    verifier = Verifier(options.fetcher(args), args.require_emulators, args.provider)
    reports = []
    for wheel in args.wheels:
        reports.append(verifier.verify(wheel, [*args.wheels, *sorted(wheel.parent.glob("*.whl"))]))
        if not args.json:
            print(reports[-1].table())
    if args.json:
        print(json.dumps({"format": REPORT_FORMAT, "wheels": [r.to_json() for r in reports]}, indent=2))
    if failed := [f"{report.file}: {report.verdict}" for report in reports if not report.verified]:
        raise VerifyError("\n       ".join(failed))
