"""`ortgpu run --native` on small installed packages whose own core gives no API."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ortgpu
from ortgpu._forwarding.files import forwarder_path
from support import tamper
from support.environments import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="builds ELF libraries")
CORE = "void *OrtGetApiBase(void) { return 0; } void OrtPrivate(void) {}"
CALLER = """
struct base { void *api; const char *(*version)(void); } *OrtGetApiBase(void);
const char *version(void) { return OrtGetApiBase() ? OrtGetApiBase()->version() : "own"; }
"""
ASK = """
import ctypes, sys
for package in sys.argv[1:]:
    version = ctypes.CDLL(f"./{package}/caller.so").version
    version.restype = ctypes.c_char_p
    print(version().decode())
"""
OURS = f"{ortgpu.__version__}\n"


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path(ortgpu.__file__).parents[1]), str(tmp_path)]))
    (tmp_path / "ask.py").write_text(ASK)

    def write(package, soname="libonnxruntime.so", version="1.20.1", caller=CALLER):
        core = tamper.library(CORE, f"-Wl,-soname,{soname}", version=f"VERS_{version}")
        files = {"caller.so": tamper.library(caller, "-Wl,-rpath,$ORIGIN", needs=(core,)), soname: core}
        info = tmp_path / f"{package}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "RECORD").write_text("".join(f"{package}/{name},,\r\n" for name in files))
        (tmp_path / package).mkdir()
        for name, data in files.items():
            (tmp_path / package / name).write_bytes(data)
        return tmp_path / package

    return write


def command(*words, **variables):
    arguments = [sys.executable, "-m", "ortgpu", *words]
    return subprocess.run(arguments, capture_output=True, text=True, env=os.environ | variables)


def test_it_works_in_a_python_that_was_built_for_an_old_glibc(install):
    install("plain")
    code = "import os, ortgpu; vars(os).pop('memfd_create', 0); ortgpu.stand_in_for_onnxruntime(native=True)"
    assert run_python(sys.executable, code + ASK, "plain").stdout == OURS


def test_cores_of_any_name_and_release_give_way_and_no_file_changes(install, tmp_path):
    install("plain")
    install("numbered", "libonnxruntime.so.1", "1.24.0")
    install("hashed", "libonnxruntime-0a1b2c3d.so.1.17.3", "1.17.3")
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    program = ["ask.py", "plain", "numbered", "hashed"]
    assert command("run", *program).stdout == "own\n" * 3
    done = command("run", "--native", *program)
    assert (done.stdout, done.stderr) == (OURS * 3, "")
    assert command("run", *program, ORTGPU_NATIVE="1").stdout == OURS * 3
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before


def test_children_follow_without_importing_numpy(install):
    install("plain")
    child = "import os, sys; print('numpy' in sys.modules, os.path.isfile(os.environ['ORT_DYLIB_PATH']))"
    parent = """
        import ortgpu, subprocess, sys
        ortgpu.stand_in_for_onnxruntime(native=True)
        ortgpu.stand_in_for_onnxruntime(native=True)
        subprocess.run([sys.executable, "-c", sys.argv[1], "plain"])
    """
    assert run_python(sys.executable, parent, child + ASK).stdout == f"False True\n{OURS}"


STATIC = 'const char core[3000000] = "API version [%u] is not available, only API versions [1, %u]";'
PRIVATE = "void OrtPrivate(void); void use(void) { OrtPrivate(); }"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"version": "1.99.0"}, "needs C API 99"),
        ({"caller": CALLER + STATIC}, "links the core statically, into caller.so"),
        ({"caller": CALLER + PRIVATE}, "imports OrtPrivate in caller.so"),
    ],
)
def test_an_unfit_wheel_is_refused_by_name_or_skipped(install, fault, reason):
    install("plain")
    install("odd_one", "libonnxruntime-12345678.so", **fault)
    done = command("run", "--native", "ask.py", "plain")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"error: odd-one 1.0 can't use ortgpu's core: it {reason}")
    assert "ORTGPU_NATIVE_SKIP=odd-one" in done.stderr
    done = command("run", "--native", "ask.py", "plain", "odd_one", ORTGPU_NATIVE_SKIP="Odd_One")
    assert done.stdout == f"{OURS}own\n"


def test_a_child_with_an_unfit_wheel_never_runs(install):
    install("odd", version="1.99.0")
    done = command("run", "env", "ORTGPU_NATIVE=1", sys.executable, "ask.py", "odd")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: odd 1.0 can't use")


def test_a_skipped_wheel_cannot_share_its_cores_name(install):
    install("plain")
    install("odd", version="1.99.0")
    done = command("run", "--native", "ask.py", ORTGPU_NATIVE_SKIP="odd")
    assert "plain and odd both call their core libonnxruntime.so" in done.stderr


def test_a_core_that_is_already_loaded_is_reported(install):
    install("plain")
    late = "import ortgpu; ortgpu.stand_in_for_onnxruntime(native=True)"
    done = run_python(sys.executable, ASK + late, "plain", check=False)
    assert "plain/libonnxruntime.so is already loaded" in done.stderr


def test_doctor_lists_the_wheels_with_a_core(install):
    install("plain")
    install("odd", "libonnxruntime.so.1", "1.99.0")
    repaired = install("repaired")
    (repaired / "libonnxruntime.so").write_bytes(Path(forwarder_path()).read_bytes())
    damaged = install("damaged") / "libonnxruntime.so"
    damaged.write_bytes(damaged.read_bytes()[:100])
    rows = json.loads(command("doctor", "--no-gpu", "--json").stdout)["bundled_cores"]
    assert {row["name"]: bool(row["obstacle"]) for row in rows} == {"odd": True, "plain": False}
    assert "plain 1.0 has its own core (1.20.1), and can use ours" in command("doctor", "--no-gpu").stdout


def test_a_version_is_read_where_patchelf_has_moved_it(install):
    core = install("odd") / "libonnxruntime.so"
    core.write_bytes(tamper.library(f"{CORE} char bulk[2000000] = {{1}};", version="VERS_1.99.0"))
    subprocess.run(["patchelf", "--set-soname", core.name, core], check=True)
    assert core.read_bytes().index(b"VERS_") > 2_000_000
    [row] = json.loads(command("doctor", "--no-gpu", "--json").stdout)["bundled_cores"]
    assert row["core_version"] == "1.99.0"
    assert "needs C API 99" in command("run", "--native", "ask.py").stderr


def test_a_core_with_no_symbol_versions_is_known_by_its_text(install):
    texts = r'const char texts[] = "\0001.17.0\0001.99.0";'
    (install("odd") / "libonnxruntime.so").write_bytes(tamper.library(CORE + texts))
    assert "needs C API 99" in command("run", "--native", "ask.py").stderr
