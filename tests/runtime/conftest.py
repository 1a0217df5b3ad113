"""These tests import ortgpu from the real base wheel, which is built and installed first."""

import os
import subprocess
import sys

import pytest

from support import models, wheels


def install():
    site = wheels.base().parent / "site"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", site, wheels.base()], check=True)
    return site


# ORTGPU_SITE names a folder with another build to test, such as one made with a sanitizer.
SITE = os.environ.get("ORTGPU_SITE") or install()
sys.path.insert(0, str(SITE))


@pytest.fixture(autouse=True)
def children_import_ortgpu(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(SITE), str(wheels.ROOT / "tests")]))


@pytest.fixture(scope="session")
def double_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "double.onnx"
    path.write_bytes(models.double())
    return path
