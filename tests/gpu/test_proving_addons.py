"""The installed toolkit proves a team's add-ons on this machine's GPU."""

import json

import pytest

pytest.importorskip("ortwheel", reason="the toolkit makes the proof")

from ortwheel.util import nvidia_smi
from support import wheels


def proofs(*flags):
    done = wheels.ortwheel("verify", "--json", "--target", "native", "--require-gpu", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return [wheel["proof"] for wheel in json.loads(done.stdout)["wheels"] if "_cuda" in wheel["file"]]


def test_a_lean_cut_under_a_teams_name():
    assert proofs(wheels.build("--name", "acme", "--gpu", "native", "--lean")) == ["gpu"]


def test_a_profile_cut_with_its_own_program(tmp_path):
    if nvidia_smi.capabilities("nvidia-smi")[0] != "9.0":
        pytest.skip("the profiles were recorded on sm90")
    script = tmp_path / "program.py"
    script.write_text(
        f"import runpy, sys\nsys.path.append({str(wheels.ROOT / 'tests')!r})\n"
        "sys.argv = ['workloads', 'attention']\nrunpy.run_module('support.workloads', run_name='__main__')"
    )
    folder = wheels.build("--profile", wheels.PROFILES / "attention.json")
    assert proofs(folder, "--test", script, "--test-requires", "onnx") == ["gpu"]
