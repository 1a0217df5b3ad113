"""`ortgpu doctor`."""

import json

import pytest

from support import cuda
from support.cuda import says

pytestmark = cuda.without_system_cuda


@pytest.fixture
def machine(tmp_path):
    return cuda.Machine(tmp_path)


def report(machine, **env):
    done = machine.ortgpu("doctor", "--json", **env)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return found | {each["name"]: each for each in found["providers"]}


def test_text_and_json_describe_the_machine(machine):
    machine.add("cuda13")
    machine.env["DRIVER_GPUS"] = 75
    cublas = str(machine.site / "nvidia/cu13/lib/libcublas.so.13")
    text = machine.ortgpu("doctor").stdout
    says(text, "580.1.2, runs CUDA up to 13.0", "Model 75 (sm75)", f"13.1  {cublas} (pip)", "cpu       works")
    says(text, "has no code for", machine.command("ortgpu install cuda"))
    found = report(machine)
    assert found["driver"] == {"cuda": "13.0", "version": "580.1.2"}
    assert found["gpus"] == [{"name": "Model 75", "generation": 75}]
    assert [each["name"] for each in found["addons"]] == ["ortgpu-cuda13"]
    assert cublas in [each["path"] for each in found["libraries"]]
    assert (found["cpu"]["works"], found["cuda"]["problem"]["code"], found["problems"]) == (
        True,
        "wrong-gpu",
        [],
    )


def test_require_sets_the_status_and_nothing_is_installed(machine):
    assert machine.ortgpu("doctor", "--require", "cpu", LD_LIBRARY_PATH=None).returncode == 0
    house = cuda.wheelhouse(machine.root / "house", {"cuda13": [90]})
    done = machine.ortgpu("doctor", "--require", "CUDA", ORTGPU_AUTO_INSTALL=1, ORTGPU_ADDON_SOURCE=house)
    assert done.returncode == 1
    says(done.stdout, "none is installed", machine.command("ortgpu install cuda"))


@pytest.mark.parametrize("function", ["cuInit", "cuDriverGetVersion", "nvmlInit_v2"])
def test_crashing_driver_is_a_finding(machine, function):
    machine.add("cuda13")
    found = report(machine, DRIVER_CRASH=function)
    problem = found["cuda"]["problem"] if function == "cuInit" else found["problems"][0]
    says(problem["cause"], "crashed with status -11")
    says(problem["command"], "-X faulthandler")
    assert found["cpu"]["works"]


def test_conflicting_packages(machine):
    machine.add("cuda12")
    for name in ("onnxruntime", "onnxruntime-gpu", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"):
        cuda.write(machine.site, cuda.distribution(name, "9.1"))
    official, cudnn = report(machine)["problems"]
    says(official["cause"], "onnxruntime and onnxruntime-gpu overwrite")
    assert official["command"] == machine.command("pip uninstall onnxruntime onnxruntime-gpu")
    says(cudnn["cause"], "own the same files")
    says(cudnn["command"], "--force-reinstall --no-deps nvidia-cudnn-cu12==9.1")
