"""Cut add-ons against the full one, on a real GPU. Those that are not installed are skipped."""

import functools
import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from ortgpu._addons import choice, discovery
from ortgpu._machine import cuda_driver
from support.environments import run_python, without_cudnn
from support.workloads import MAIN, SHARES

FULL = "ortgpu-cuda13"


def installed(profile=None):
    """The cut for this GPU, whole or for the workload of that name."""
    name = f"{FULL}-sm{cuda_driver.survey()[0].generation}" + (f"-for-{profile}" if profile else "")
    if not (found := [each for each in discovery.addons()[0] if each.name == name]):
        pytest.skip(f"{name} is not installed: see docs/small-addons.md")
    return found[0]


def ortgpu(addon, *arguments, prefix=()):
    command = [*prefix, sys.executable, "-m", "ortgpu", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"ORTGPU_ADDON": addon}, capture_output=True, text=True)


@functools.cache
def outputs(addon, workload, prefix=()):
    done = ortgpu(addon, "run", "-m", "support.workloads", workload, prefix=prefix)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[workload]


def test_the_cut_for_this_gpu_is_chosen_and_never_a_profile():
    assert choice.choose().name == installed().name


@pytest.mark.parametrize("workload", MAIN)
def test_a_generations_outputs_are_the_full_add_ons(workload):
    assert outputs(installed().name, workload) == outputs(FULL, workload)


@pytest.mark.parametrize("workload", MAIN)
def test_a_profiles_outputs_are_the_full_add_ons(workload):
    assert outputs(installed(workload).name, workload) == outputs(FULL, workload)


@pytest.mark.parametrize("share", SHARES)
def test_onnxs_operator_cases_give_the_same_bits_or_name_the_profile(share):
    with ThreadPoolExecutor() as pool:
        names = [FULL, installed().name, installed("encoder").name]
        full, cut, profile = pool.map(outputs, names, [f"operators:{share}"] * 3)
    for results in (full, cut, profile):
        print(Counter(each if isinstance(each, str) else "ran" for each in results.values()))
    assert sum(isinstance(each, list) for each in full.values()) > 250
    assert [(name, cut[name], full[name]) for name in full if cut[name] != full[name]] == []
    different = [(name, profile[name], full[name]) for name in full if profile[name] != full[name]]
    assert different and [row for row in different if row[1] != "cut-kernel"] == []


@pytest.mark.parametrize(
    ("operator", "options"), [("Floor", ""), ("Floor", "cuda_graph=True"), ("NonZero", "")]
)
def test_a_kernel_that_was_cut_names_the_profile_each_time(operator, options):
    code = f"""
        import numpy, onnx, ortgpu
        from support import models
        ends = [models.tensor("x", models.FLOAT, [2])], [onnx.ValueInfoProto(name="y")]
        model = models.model([models.node("{operator}", ["x"], ["y"])], *ends)
        session = ortgpu.InferenceSession(model, providers=["cuda", "cpu"], {options})
        for _ in range(3):
            try:
                print(session.run(None, dict(x=numpy.ones(2, "f"))))
            except ortgpu.ProviderError as error:
                print(error.code, error)
    """
    said = run_python(sys.executable, code, env={"ORTGPU_ADDON": installed("attention").name}).stdout
    assert said.count("cut-kernel") == 3 and "'attention'" in said and "x float16 [8, 512, 256]" in said
    assert "ortgpu profile record" in said and "install cuda" in said


def test_the_encoders_add_on_needs_no_cudnn():
    addon = installed("encoder")
    assert not {"cudnn", "cufft"} & addon.requires.keys()
    assert outputs(addon.name, "encoder", without_cudnn()) == outputs(FULL, "encoder")
    assert ortgpu(addon.name, "doctor", "--require", "cuda").returncode == 0


@pytest.mark.parametrize(
    ("workload", "libraries"), [("encoder", []), ("convnet", ["cudnn"]), ("fft", ["cufft"])]
)
def test_a_recording_has_the_modules_and_only_the_libraries_that_ran(workload, libraries, tmp_path):
    done = ortgpu(FULL, "profile", "record", "-o", tmp_path / "p.json", "-m", "support.workloads", workload)
    assert done.returncode == 0, done.stderr
    profile = json.loads((tmp_path / "p.json").read_text())
    assert profile["libraries"] == libraries and 0 < len(profile["modules"]) < 100
    assert json.loads(done.stdout)[workload] == outputs(FULL, workload)
