name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  checks:
    uses: ./.github/workflows/checks.yml
    permissions:
      contents: read

  publish:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: release
    permissions:
      contents: read
      id-token: write # Trusted publishing. No other job has it, and this one runs no wheel.
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v8
        with:
          name: wheelhouse
          path: wheelhouse
      - run: bash ci/with-tools.sh bash ci/release.sh publish
        env:
          REPOSITORY_URL: ${{ vars.REPOSITORY_URL }}
          INDEX_URL: ${{ vars.INDEX_URL }}
          # Only for an index without trusted publishing.
          TWINE_USERNAME: ${{ secrets.TWINE_USERNAME }}
          TWINE_PASSWORD: ${{ secrets.TWINE_PASSWORD }}
