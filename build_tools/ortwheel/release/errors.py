from collections.abc import Sequence

from ..errors import OrtwheelError


class ReleaseError(OrtwheelError):
    exit_code = 7


def taken(place: object, names: Sequence[str]) -> ReleaseError:
    return ReleaseError(
        f"{place} already has other bytes under the name {', '.join(names)}",
        "A published file is never replaced. Publish the files of the first attempt, "
        "or build with a new --wheel-version.",
    )
