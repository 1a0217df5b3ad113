"""`ortgpu profile`: records which kernels a program runs, for `ortwheel build --profile`."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ._alias import stand_in_for_onnxruntime
from ._cuda import choice, driver, libraries, recorder
from ._errors import ProviderError
from ._launch import check_program
from ._manifest import Manifest

FORMAT = 1
ORIGIN = ("target", "cuda", "core_version", "provider_sha256", "generation")
"""Profiles merge only if they agree in these."""
Profile = dict[str, Any]


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="ortgpu profile", description="Record the kernels that a program runs."
    )
    actions = parser.add_subparsers(dest="action", required=True)
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument("-o", "--out", required=True, metavar="FILE", help="an existing profile is added to")
    output.add_argument("--name", help="goes into the add-on's name (default: the file's)")
    recording = actions.add_parser("record", parents=[output], help="run a program as `ortgpu run` does")
    recording.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="MODULE [ARGUMENT ...]")
    recording.add_argument("script", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGUMENT ...]")
    actions.add_parser("merge", parents=[output], help="join profiles").add_argument("profiles", nargs="+")
    args = parser.parse_args(arguments)

    profiles = [read(args.out)] if os.path.exists(args.out) else []
    given = args.name or (profiles[0]["name"] if profiles else os.path.basename(args.out).partition(".")[0])
    if not (name := "-".join(re.findall("[a-z0-9]+", given.lower()))):
        parser.error(f"{given!r} can't go into a wheel's name: give --name some letters or digits")
    # Before the program runs, so that its time is not lost to a folder that can't be written.
    descriptor, draft = tempfile.mkstemp(".part", ".", _folder(args.out))
    os.close(descriptor)
    try:
        if args.action == "merge":
            profiles += map(read, args.profiles)
        else:
            program = args.script if args.module is None else ["-m", *args.module, *args.script]
            check_program(recording, program)
            profiles.append(record(program, profiles))
        merged = merge(name, profiles)
        with open(draft, "w", encoding="utf-8") as file:
            print(json.dumps(merged, indent=1), file=file)
        os.chmod(draft, 0o644)
        os.replace(draft, args.out)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
    print(_summary(args.out, merged), file=sys.stderr)
    return 0


def _folder(path: str) -> str:
    if not os.path.isdir(folder := os.path.dirname(os.path.abspath(path))):
        raise ProviderError("profile", f"There is no folder {folder}.", "Make it, or give -o another path.")
    return folder


def record(program: Sequence[str], earlier: Sequence[Profile]) -> Profile:
    if sys.platform != "linux":
        raise ProviderError("platform", "Profiles are recorded on Linux only.", "Use `ortwheel build --gpu`.")
    addon = choice.choose(ask=driver.survey)
    origin = _origin(addon)
    for each in earlier:
        _check_same(each, origin)
    stand_in_for_onnxruntime()
    with tempfile.NamedTemporaryFile(prefix="ortgpu-recording-") as log:
        # Ctrl-C is how a server is stopped. It reaches the program too, which decides what it means.
        signal.signal(signal.SIGINT, lambda *_: None)
        status = subprocess.call([sys.executable, *program], env=_variables(addon, log.name))
        events = [json.loads(line) for line in log]
    if status not in (0, -signal.SIGINT):
        raise ProviderError("profile", f"The program ended with status {status}.", "No profile was written.")
    started, finished = ({each[key] for each in events if key in each} for key in ("started", "finished"))
    if not any("input" in each for each in events):
        raise ProviderError(
            "profile", "The program ran no model on CUDA.", "It must ask for the CUDA provider, and call run."
        )
    used = [name for each in events for name in each.get("libraries", ())]
    return origin | {
        "modules": [each["module"] for each in events if "module" in each],
        # Of a process that was killed, or left by os._exit, this is not known.
        "libraries": list(recorder.OPTIONAL) if started - finished else used,
        "inputs": [each["input"] for each in events if "input" in each],
    }


def _origin(addon: Manifest) -> Profile:
    assert addon.cuda
    if addon.profile:
        raise ProviderError(
            "profile",
            f"{addon.name} lacks most kernels.",
            "Record with another add-on:",
            "unset ORTGPU_ADDON",
        )
    recorder.cupti(addon.cuda)
    if len(generations := {gpu.generation for gpu in driver.survey()}) > 1:
        raise ProviderError(
            "profile",
            "A profile is for one GPU generation, and several are visible.",
            "Pick one, for example:",
            "export CUDA_VISIBLE_DEVICES=0",
        )
    provider = addon.cut["upstream_sha256"] if addon.cut else addon.files[addon.roles["cuda"]]["sha256"]
    return dict(
        zip(ORIGIN, (addon.target, addon.cuda, addon.core_version, provider, *generations), strict=True)
    )


def _variables(addon: Manifest, log: str) -> dict[str, str]:
    """cuFFT is not preloaded, but left for the provider to find: so it is seen whether a model needs it."""
    found = libraries.locate(addon)
    folders = [os.path.dirname(where.path) for each, where in found.items() if each.package == "cufft"]
    return os.environ | {
        recorder.LOG: log,
        "ORTGPU_ADDON": addon.name,
        "ORTGPU_STRICT": "1",
        "CUDA_MODULE_LOADING": "LAZY",
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders])),
    }


def read(path: str) -> Profile:
    try:
        with open(path, "rb") as file:
            profile = json.load(file)
        if profile["format"] != FORMAT:
            raise ValueError(f"it has format {profile['format']!r}, which needs a newer ortgpu")
        for key in ("libraries", "modules"):
            if not isinstance(profile[key], list) or not all(isinstance(each, str) for each in profile[key]):
                raise ValueError(f"its {key} are no list of strings")
        return merge(str(profile["name"]), [profile])
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ProviderError(
            "profile", f"{path} is not a kernel profile: {cause}.", "Name a file that `ortgpu profile` wrote."
        ) from None


def merge(name: str, profiles: Sequence[Profile]) -> Profile:
    for each in profiles[1:]:
        _check_same(profiles[0], each)
    return {
        "format": FORMAT,
        "name": name,
        **{key: profiles[0][key] for key in ORIGIN},
        **{
            key: sorted({item for each in profiles for item in each[key]}) for key in ("libraries", "modules")
        },
        "inputs": _ranges(row for each in profiles for row in each["inputs"]),
    }


def _check_same(one: Profile, other: Profile) -> None:
    for key in ORIGIN:
        if one[key] != other[key]:
            raise ProviderError(
                "profile",
                f"These profiles can't be joined: one has {key} {one[key]}, and the other {other[key]}.",
                "Keep one profile for each core version and GPU generation.",
            )


def _ranges(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    ranges: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in rows:
        known = ranges.setdefault((row["model"], row["input"], row["type"], len(row["smallest"])), dict(row))
        known["smallest"] = list(map(min, known["smallest"], row["smallest"]))
        known["largest"] = list(map(max, known["largest"], row["largest"]))
    return [ranges[key] for key in sorted(ranges)]


def _summary(path: str, profile: Profile) -> str:
    rows = [
        f"  {row['model']}: {row['input']} {row['type']} from {row['smallest']} to {row['largest']}"
        for row in profile["inputs"]
    ]
    head = f"ortgpu: {path} covers what these inputs ran on sm{profile['generation']}:"
    return "\n".join([head, *rows, "Other shapes, types and session options may need other kernels."])
