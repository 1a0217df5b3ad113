"""`verify --require-gpu`. The GPU is a stand-in here: tests/gpu/test_proving_addons.py has the real one."""

from pathlib import Path

import pytest

from ortwheel import catalog, cli
from ortwheel.cache import Cache
from ortwheel.cli import proving
from ortwheel.errors import VerifyError
from ortwheel.fetch import Fetcher
from ortwheel.formats.report import Check, Proof, Report, Status
from ortwheel.util import nvidia_smi
from ortwheel.verify.outcome import Failed
from ortwheel.verify.running import probe
from ortwheel.verify.running.own_program import OwnProgram
from support import wheels

NOT_RUN = Check("run-on-gpu", Status.NOT_RUN, "of another generation")


def report(proof=Proof.INSPECTED, generation=89, profile=True):
    manifest = {"target": catalog.host(), "generations": [generation], "cut": {"profile": profile}}
    return Report("cut.whl", 1, "", proof, Proof.INSPECTED, (NOT_RUN,), manifest)


@pytest.fixture
def program(tmp_path):
    script = tmp_path / "program.py"
    script.write_text(
        "import onnxruntime as ort\n"
        "ort.set_default_logger_severity(3)\n"
        f"ort.InferenceSession({probe.model()!r}, providers=['cpu'])"
    )
    return OwnProgram(script, [], Fetcher(Cache.default()))


@pytest.fixture
def sm89(monkeypatch):
    monkeypatch.setattr(nvidia_smi, "has_nvidia_gpu", lambda: True)
    monkeypatch.setattr(nvidia_smi, "capabilities", lambda what: ["8.9"])


def test_one_addon_on_the_gpu_is_enough_and_none_gives_each_reason():
    proving.require_gpu([report(), report(Proof.GPU)])
    with pytest.raises(VerifyError, match=r"cut\.whl: of another generation"):
        proving.require_gpu([report()])


@pytest.mark.slow
def test_a_verified_build_with_no_run_on_a_gpu_fails():
    done = wheels.ortwheel(
        "verify", "--target", "native", "--require-gpu", wheels.base(catalog.host()).parent
    )
    assert "verified: run natively" in done.stdout
    assert done.returncode == 5 and "no wheel ran on a GPU" in done.stderr


def test_a_missing_script_or_build_is_named(tmp_path, capsys):
    assert cli.main(["verify", "--require-gpu", "--test", "absent.py", "x.whl"]) == 2
    assert "absent.py is not a file" in capsys.readouterr().err
    assert cli.main(["verify", "--target", "native", str(tmp_path)]) == 2
    assert "has no ortgpu-index.json" in capsys.readouterr().err


@pytest.mark.slow
def test_a_program_must_put_nodes_on_the_provider(program):
    base = [wheels.base(catalog.host())]
    assert program.run(base, "cpu", {}).endswith("nodes on cpu")
    with pytest.raises(Failed, match="no node ran on coreml"):
        program.run(base, "coreml", {})


def test_a_profile_cut_for_this_gpu_is_run_by_name_with_its_base(program, sm89, monkeypatch):
    runs = []
    monkeypatch.setattr(OwnProgram, "run", lambda self, *arguments: runs.append(arguments) or "ran")
    base = wheels.base(catalog.host())
    addon = Path(f"ortgpu_cuda13_sm89_for_app-{base.name.split('-')[1]}-py3-none-any.whl")
    assert program.prove(report(), addon, [addon, base]).proof == Proof.GPU
    assert runs == [([base, addon], "cuda", {"ORTGPU_ADDON": "ortgpu-cuda13-sm89-for-app"})]
    assert program.prove(report(), addon, [addon]).proof == Proof.INSPECTED


@pytest.mark.parametrize("other", [report(generation=90), report(profile=None), report(Proof.NONE)])
def test_any_other_wheel_keeps_its_report(program, sm89, other):
    assert program.prove(other, Path("cut.whl"), []) is other
