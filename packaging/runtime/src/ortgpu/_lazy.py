from importlib import import_module
from typing import Any


class Lazy:
    """One of our modules, imported when it is first used. A run on plain arrays needs few of them."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, name: str) -> Any:
        value = getattr(import_module(f".{self.__name}", __package__), name)
        setattr(self, name, value)
        return value
