"""Starts a provider that a builder's own runtime has brought: TensorRT, MIGraphX or OpenVINO."""

import ctypes
from dataclasses import dataclass

from . import _manifest
from ._core import api, check_core, core, own
from ._cuda import choice, provider
from ._errors import CORE_ERRORS, ProviderError
from ._manifest import Manifest
from ._native import OUT, Handle
from ._options import SessionOptions


@dataclass(frozen=True)
class Extra:
    addon: Manifest
    role: str
    name: str

    def check(self) -> None:
        choice.check_belongs(self.addon)
        self.addon.check_files()
        check_core(self.addon)
        for library in self.addon.needs:
            try:
                ctypes.CDLL(library)
            except OSError as error:
                raise _manifest.lacks(self.addon, error) from None

    def start(self, options: dict[str, str], settings: SessionOptions) -> tuple[Handle, dict[str, str]]:
        self.check()
        previous = core(self.addon).library.provider_folder
        library = provider.show_core(self.addon)
        handle, pairs = settings._build(), (list(options), list(options.values()), len(options))
        try:
            if self.role == "tensorrt":
                own_options = own("TensorRTProviderOptions", api.CreateTensorRTProviderOptions(OUT))
                api.UpdateTensorRTProviderOptions(own_options, *pairs)
                api.SessionOptionsAppendExecutionProvider_TensorRT_V2(handle, own_options)
                # It takes its memory from CUDA's provider, which also runs the nodes that it can't.
                provider.append(handle, {"device_id": options.get("device_id", "0")})
            else:
                api.SessionOptionsAppendExecutionProvider(
                    handle, self.name.removesuffix("ExecutionProvider"), *pairs
                )
        except CORE_ERRORS as error:
            raise ProviderError(
                "start", f"{self.name} did not start: {error}", "Check its options."
            ) from None
        finally:
            library.look_in(previous)
        return handle, options
