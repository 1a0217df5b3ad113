"""The core's errors, under the official package's names, and those that only ortgpu raises."""


class Fail(Exception): ...


class InvalidArgument(Exception): ...


class NoSuchFile(Exception): ...


class NoModel(Exception): ...


class EngineError(Exception): ...


class RuntimeException(Exception): ...


class InvalidProtobuf(Exception): ...


class ModelLoaded(Exception): ...


class NotImplemented(Exception): ...


class InvalidGraph(Exception): ...


class EPFail(Exception): ...


class ModelLoadCanceled(Exception): ...


class ModelRequiresCompilation(Exception): ...


class NotFound(Exception): ...


class DeviceReset(Exception): ...


_BY_CODE: dict[int, tuple[str, type[Exception]]] = {
    1: ("FAIL", Fail),
    2: ("INVALID_ARGUMENT", InvalidArgument),
    3: ("NO_SUCHFILE", NoSuchFile),
    4: ("NO_MODEL", NoModel),
    5: ("ENGINE_ERROR", EngineError),
    6: ("RUNTIME_EXCEPTION", RuntimeException),
    7: ("INVALID_PROTOBUF", InvalidProtobuf),
    8: ("MODEL_LOADED", ModelLoaded),
    9: ("NOT_IMPLEMENTED", NotImplemented),
    10: ("INVALID_GRAPH", InvalidGraph),
    11: ("EP_FAIL", EPFail),
    12: ("MODEL_LOAD_CANCELED", ModelLoadCanceled),
    13: ("MODEL_REQUIRES_COMPILATION", ModelRequiresCompilation),
    14: ("NOT_FOUND", NotFound),
    15: ("DEVICE_RESET", DeviceReset),
}
CORE_ERRORS = tuple(kind for _, kind in _BY_CODE.values())


def from_status(code: int, message: bytes) -> Exception:
    name, kind = _BY_CODE.get(code, ("GENERAL ERROR", Fail))
    return kind(f"[ONNXRuntimeError] : {code} : {name} : {message.decode(errors='replace')}")


class DLPackError(BufferError, RuntimeError):
    """The DLPack standard asks for the first of these, and the official package raises the second."""


class ProviderError(RuntimeError):
    """A provider can't start. `code` names the kind of cause, and `command` is a fix to paste, if any."""

    def __init__(self, code: str, cause: str, fix: str, command: str = "") -> None:
        super().__init__(code, cause, fix, command)
        self.code, self.cause, self.fix, self.command = code, cause, fix, command

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}" + (f"\n    {self.command}" if self.command else "")


class ProviderWarning(UserWarning):
    """A provider can't start, and the next one that was asked for is used."""
