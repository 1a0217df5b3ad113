"""InferenceSession. Its `run` is in runner.c, and comes back here for all but plain arrays."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from threading import Lock
from typing import Any

import numpy as np

from . import _metadata, _providers, _tensors
from ._core import api, core, native_path, own
from ._fields import instance
from ._metadata import NodeArg, OrtEpAssignedSubgraph
from ._native import OUT, Handle, Runner
from ._options import SessionOptions
from ._providers import Providers


class InferenceSession(Runner):
    """A model, ready to run. `providers` left out means the CPU."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        given = SessionOptions() if sess_options is None else instance(sess_options, SessionOptions)
        settings, self._options, self._providers = _providers.start(
            _providers.normalise(providers, provider_options), given
        )
        if isinstance(path_or_bytes, bytes):
            pointer = api.CreateSessionFromArray(core().env, path_or_bytes, len(path_or_bytes), settings, OUT)
        else:
            pointer = api.CreateSession(core().env, native_path(path_or_bytes), settings, OUT)
        self._handle = own("Session", pointer)
        self._inputs = _metadata.node_args(self._handle, "input")
        self._outputs = _metadata.node_args(self._handle, "output")
        self._required = [each.name for each in self._inputs if not each.type.startswith("optional")]
        # DirectML allows a session one run at a time.
        self._turn = Lock() if _providers.DIRECTML in self._providers else nullcontext()
        if isinstance(self._turn, nullcontext):
            self._route = (self._handle, tuple(each.name for each in self._outputs), len(self._required))

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._providers

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_provider_graph_assignment_info(self) -> list[OrtEpAssignedSubgraph]:
        """Needs the session setting `session.record_ep_graph_assignment_info`."""
        return _metadata.assignments(self._handle)

    def _run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: None = None
    ) -> list[Any]:
        self._check_feed(input_feed)
        names = [instance(name, str) for name in output_names or [each.name for each in self._outputs]]
        feed = {
            instance(name, str): _tensors.from_array(instance(each, np.ndarray))
            for name, each in input_feed.items()
        }
        pointers = np.zeros(len(names), np.int64)
        with self._turn:
            api.Run(
                self._handle, None, list(feed), list(feed.values()), len(feed), names, len(names), pointers
            )
        return [self._export(value) for value in [own("Value", pointer) for pointer in pointers.tolist()]]

    def _check_feed(self, input_feed: Mapping[str, Any]) -> None:
        given = list(input_feed.keys())
        if missing := [name for name in self._required if name not in given]:
            raise ValueError(f"Required inputs ({missing}) are missing from input feed ({given}).")

    def _export(self, value: Handle) -> Any:
        return _tensors.to_array(value).copy()

    def _recover(
        self, error: Exception, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]
    ) -> list[Any]:
        self._check_feed(input_feed)
        raise error
