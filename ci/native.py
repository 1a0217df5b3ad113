"""Verifies a cross-built set's wheels for one target, on a machine of that target."""

import argparse
import sys
from pathlib import Path

from ortwheel import catalog, cli, errors
from ortwheel.release import rules, wheels


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--wheelhouse", type=Path, default=Path("wheelhouse"))
    args = parser.parse_args()
    # Anywhere else the wheels would pass on inspection alone.
    if args.target != catalog.host():
        parser.error(f"this machine is {catalog.host()}, so it can't prove {args.target}")
    try:
        chosen = rules.choose(wheels.read(args.wheelhouse), {args.target})
    except errors.OrtwheelError as error:
        print(errors.describe(error), file=sys.stderr)
        return error.exit_code
    return cli.main(["verify", *(str(wheel.path) for wheel in chosen)])


if __name__ == "__main__":
    sys.exit(main())
