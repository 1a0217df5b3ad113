"""Reads from a core's verbose log which providers were given nodes."""

import re

from ..outcome import Failed

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "directml": "DmlExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
}
_PLACED = re.compile(r"placed on \[(\w+)\]\. Number of nodes: (\d+)")


def nodes_on(provider: str, log: bytes) -> int:
    """How many nodes the provider got, over all sessions. None at all is a failure."""
    # On Windows the core writes UTF-16.
    text = log.replace(b"\0", b"").decode(errors="replace")
    placed = _PLACED.findall(text)
    if not placed:
        raise Failed(
            "the test made no session, or none that logs where its nodes are: it must leave a session's "
            "log severity unset"
        )
    count = sum(int(nodes) for name, nodes in placed if name == PROVIDERS[provider])
    if not count:
        others = ", ".join(sorted({name for name, _ in placed}))
        raise Failed(f"no node ran on {provider}, only on {others}: the test must read ORTWHEEL_PROVIDER")
    return count
