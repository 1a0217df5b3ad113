"""For a team's own C or C++ extension: a prefix to compile against, and the repair of its wheel."""

from .prefix import install_prefix

__all__ = ["install_prefix"]
