"""For a team's own C or C++ extension: a prefix to compile against, and its wheel's repair and checks."""

from .prefix import install_prefix
from .repair import repair_extension
from .verifier import ExtensionVerifier

__all__ = ["ExtensionVerifier", "install_prefix", "repair_extension"]
