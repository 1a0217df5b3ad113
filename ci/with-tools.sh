#!/usr/bin/env bash
# Runs a command with nox and the toolkit installed, on any of GitHub's runners.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$(command -v python || command -v python3)
"$python" -m venv .venv
# Windows keeps an environment's programs in Scripts.
export PATH="$PWD/.venv/bin:$PWD/.venv/Scripts:$PATH"
python -m pip install -q nox --editable . >&2
exec "$@"
