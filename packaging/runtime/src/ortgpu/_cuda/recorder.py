"""Inside a program that `ortgpu profile record` runs: appends what CUDA is used for to a log.

Each line is one JSON object, written at once, so that processes can share the log and die at any time.
"""

import atexit
import ctypes
import json
import os
from collections.abc import Mapping
from contextlib import suppress

from .. import _dtypes, _native, _tensors
from .._errors import CORE_ERRORS, ProviderError
from .._loader import loaded_path
from .._manifest import Manifest
from .._native import Handle
from .._shell import pip_install
from . import libraries

LOG = "ORTGPU_RECORDING"
OPTIONAL = ("cudnn", "cufft")
_CUDNN_PARTS = ("ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled")
"""The provider loads cuDNN's front wherever there is one. Only real work loads these."""
_RESOURCES, _MODULE_LOADED = 3, 6


def cupti(cuda: int) -> str:
    if found := libraries.find(libraries.Library("cupti", f"libcupti.so.{cuda}", False), cuda):
        return found.path
    wheel = f"nvidia-cuda-cupti{'-cu12' if cuda == 12 else ''}~={cuda}.0"
    raise ProviderError("no-libraries", "Recording needs NVIDIA's CUPTI.", "Install it:", pip_install(wheel))


class Recorder:
    def __init__(self, addon: Manifest) -> None:
        assert addon.cuda
        self._cuda = addon.cuda
        self._seen: set[str] = set()
        self._log = os.open(os.environ[LOG], os.O_WRONLY | os.O_APPEND)
        library, subscriber = ctypes.CDLL(cupti(addon.cuda)), ctypes.c_void_p()
        callback = ctypes.c_void_p(_native.module_recorder())
        status = library.cuptiSubscribe(ctypes.byref(subscriber), callback, ctypes.c_void_p(self._log))
        if status := status or library.cuptiEnableCallback(1, subscriber, _RESOURCES, _MODULE_LOADED):
            raise ProviderError(
                "recording",
                f"CUPTI does not let this program be recorded (error {status}).",
                "It serves one tool at a time: turn other profilers and debuggers off.",
            )
        self._write(started=os.getpid())
        atexit.register(self._finish)

    def note(self, model: str, feed: Mapping[str, Handle]) -> None:
        for name, value in feed.items():
            # A sequence or a map has no shape to tell.
            with suppress(*CORE_ERRORS):
                element, shape = _tensors.describe(value)
                row = {"model": model, "input": name, "type": _dtypes.name(element)}
                self._write(input=row | {"smallest": shape, "largest": shape})

    def _finish(self) -> None:
        files = {
            "cudnn": [f"libcudnn_{part}.so.9" for part in _CUDNN_PARTS],
            "cufft": [each.file for each in libraries.catalogue(self._cuda) if each.package == "cufft"],
        }
        self._write(
            finished=os.getpid(), libraries=[key for key in OPTIONAL if any(map(loaded_path, files[key]))]
        )

    def _write(self, **event: object) -> None:
        if (line := json.dumps(event)) not in self._seen:
            self._seen.add(line)
            os.write(self._log, f"{line}\n".encode())
