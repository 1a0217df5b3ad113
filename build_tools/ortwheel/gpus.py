"""GPU generations, by the names that people use."""

import re
from collections.abc import Mapping

from .errors import ToolError, UsageError, unknown
from .process import run

WORDS = ("all", "full", "native")


def generation(word: str, names: Mapping[str, int]) -> int:
    """From sm89, sm_89, 8.9, or a product's name such as "RTX 4090"."""
    plain = re.sub(r"^(nvidia)?(geforce|tesla)?", "", re.sub(r"[\s_-]", "", word.lower()))
    if match := re.fullmatch(r"(?:sm)?([1-9]\d?)\.?(\d)", plain, re.ASCII):
        return int(match[1] + match[2])
    if plain not in names:
        error = unknown("GPU", word, [*names, *WORDS])
        raise UsageError(str(error), f"{error.hint} Or give its generation, such as sm89.")
    return names[plain]


def capabilities(what: str) -> list[str]:
    """Of this machine's GPUs, as in 8.9. `what` names the step in an error."""
    printed = run(what, ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"], timeout=60)
    return [line.strip() for line in printed.strip().splitlines()]


def native() -> str:
    """The one add-on for all of this machine's GPUs, as --gpu would name it."""
    hint = "Name the GPU that the add-on is for, such as --gpu sm89 or --gpu l4."
    try:
        found = [each for each in capabilities("--gpu native") if re.fullmatch(r"\d+\.\d", each)]
    except ToolError as error:
        raise UsageError(str(error), hint) from None
    if not found:
        raise UsageError("--gpu native finds no NVIDIA GPU", hint)
    return "+".join(found)
