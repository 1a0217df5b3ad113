#!/usr/bin/env bash
# Hands the list of native jobs to the workflow.
set -euo pipefail

matrix=$(ortwheel matrix)
echo "matrix=$matrix" >>"$GITHUB_OUTPUT"
