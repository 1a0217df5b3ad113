"""Runs where a wheel with a forwarder is installed, beside the base. It imports nothing of ortwheel."""

import contextlib
import ctypes
import importlib
import json
import os
import runpy
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path


class ApiBase(ctypes.Structure):
    _fields_ = (("get_api", ctypes.c_void_p), ("get_version", ctypes.CFUNCTYPE(ctypes.c_char_p)))


def release_behind(forwarder: Path) -> str:
    """The release of the core that the forwarder leads to."""
    entry = ctypes.CDLL(str(forwarder)).OrtGetApiBase
    entry.restype = ctypes.POINTER(ApiBase)
    return str(entry().contents.get_version().decode())


@contextlib.contextmanager
def core_logging_to(path: str) -> Iterator[None]:
    """Have each session write where its nodes are. All of a process's sessions share one environment."""
    ortgpu = importlib.import_module("ortgpu")
    ortgpu.set_default_logger_severity(0)
    # Many programs quieten the log as they start.
    vars(ortgpu)["set_default_logger_severity"] = lambda severity: None
    ortgpu.get_ep_devices()  # Makes the environment, before native code makes one with its own level.
    standard_error = os.dup(2)
    with open(path, "wb") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(standard_error, 2)


def main(order_file: str) -> None:
    order = json.loads(Path(order_file).read_bytes())
    site = Path(order["site"] or sysconfig.get_path("platlib"))
    sys.path.insert(0, str(site))
    with contextlib.ExitStack() as stack:
        if order["log"]:
            stack.enter_context(core_logging_to(order["log"]))
        if order.get("stand_in"):
            importlib.import_module("ortgpu").stand_in_for_onnxruntime()
        for name in order["modules"]:
            importlib.import_module(name)
        if order["test"]:
            sys.argv = [order["test"]]
            try:
                runpy.run_path(order["test"], run_name="__main__")
            except SystemExit as stop:
                if stop.code:
                    raise
    releases = [release_behind(site / name) for name in order["forwarders"]]
    Path(order["result"]).write_text(json.dumps(releases))


if __name__ == "__main__":
    main(sys.argv[1])
