# All that a pull request and a release must pass. It leaves the set in the artifact `wheelhouse`.
name: checks

on:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: bash ci/check.sh

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: bash ci/system-packages.sh
      - run: bash ci/with-tools.sh bash ci/release.sh build
      - uses: actions/upload-artifact@v7
        with:
          name: wheelhouse
          path: wheelhouse
          if-no-files-found: error
          compression-level: 0
          retention-days: 14

  platforms:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.list.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - id: list
        run: bash ci/with-tools.sh bash ci/matrix.sh

  verify:
    name: verify ${{ matrix.target }}
    needs: [build, platforms]
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.platforms.outputs.matrix) }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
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
      - run: bash ci/with-tools.sh python ci/native.py "$TARGET"
        env:
          TARGET: ${{ matrix.target }}

  # A second check of the source, with each platform's own compiler. Its wheels are not kept.
  cibuildwheel:
    name: cibuildwheel ${{ matrix.target }}
    needs: platforms
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.platforms.outputs.matrix) }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: bash ci/with-tools.sh nox -s cibuildwheel -- --only "$BUILD"
        env:
          BUILD: ${{ matrix.cibuildwheel }}

  gpu:
    # Such a runner is usually self-hosted, so it is not given a fork's code.
    if: vars.GPU_RUNNER != '' && !github.event.pull_request.head.repo.fork
    needs: build
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 60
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
      - run: bash ci/with-tools.sh nox -s gpu
