from . import options


def add(commands: options.Commands) -> None:
    pass
