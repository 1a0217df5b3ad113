"""`ortwheel update`, against an index on localhost that holds real libraries."""

import hashlib
import os

import pytest

from ortwheel import catalog
from support import layouts, wheels
from support.layouts import PINS
from support.server import Server

PIN = PINS["cpu-linux-aarch64"]
OLD = f"""\
# Ours.
format = 1
version = "1.31.0"

[archives.{PIN.name}]
registry = "pypi"
project = "onnxruntime"
version = "1.31.0"  # Kept in step.
file = "onnxruntime-1.31.0-cp312-cp312-manylinux_2_27_aarch64.whl"
size = 1
sha256 = "{"0" * 64}"
""" + "".join(
    f'members.{role} = {{ path = "old", size = 1, sha256 = "{"0" * 64}" }}\n' for role in PIN.members
)


def wheel(pin=PIN.name, leaving=None):
    paths = layouts.pinned(pin, *(role for role in PINS[pin].members if role not in (leaving, "cuda")))
    return layouts.zipped({PINS[pin].members[role].path: path for role, path in paths.items()})


@pytest.fixture
def update(tmp_path):
    (tmp_path / "pins.toml").write_text(OLD)

    def update(content, *flags):
        others = [PIN.file.replace("cp312", "cp311"), PIN.file.replace(PIN.version, "9.0.0rc1")]
        others += [PIN.file.replace(PIN.version, "9.0.0").replace("aarch64", "x86_64")]
        page = "".join(f'<a href="/{name}">{name}</a>' for name in others)
        page += f'<a href="/{PIN.file}#sha256={hashlib.sha256(content).hexdigest()}">{PIN.file}</a>'
        with Server({"/onnxruntime/": page.encode(), f"/{PIN.file}": content}) as index:
            env = {name: "" for name in os.environ if name.startswith("PIP_")}
            env |= {
                "PIP_CONFIG_FILE": os.devnull,
                "PIP_INDEX_URL": index.url,
                "ORTWHEEL_CACHE": str(tmp_path / "cache"),
            }
            return wheels.ortwheel("update", "--pins", "pins.toml", *flags, env=env, cwd=tmp_path)

    return update


def test_it_pins_the_newest_release_and_shows_the_change(update, tmp_path):
    shown = update(content := wheel(), "--dry-run").stdout
    assert f'-version = "1.31.0"\n+version = "{PIN.version}"' in shown
    assert (tmp_path / "pins.toml").read_text() == OLD
    assert update(content).stdout == shown
    new = catalog.load(tmp_path / "pins.toml").archives[PIN.name]
    assert (new.file, new.size, new.sha256) == (PIN.file, len(content), hashlib.sha256(content).hexdigest())
    assert new.members == PIN.members and "# Kept in step." in (tmp_path / "pins.toml").read_text()
    again = update(content)
    assert (again.stdout, again.stderr) == ("", "the pins are up to date\n")


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (lambda: wheel(leaving="bridge"), [], "needs: bridge"),
        (lambda: wheel("cuda13-linux-x86_64"), [], "core for linux-aarch64"),
        (lambda: b"", ["--version", "1.99"], "1.99.0 has no wheel"),
        (lambda: b"", ["--version", "next"], "not a runtime version"),
    ],
)
def test_a_release_that_will_not_do_leaves_the_pins_alone(update, tmp_path, content, flags, message):
    done = update(content(), *flags)
    assert done.returncode in (2, 3) and message in done.stderr, done.stderr
    assert (tmp_path / "pins.toml").read_text() == OLD
