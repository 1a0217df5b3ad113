"""Commands for the user to paste. They name this very interpreter, so they mend the right environment."""

import sys


def command(*words: str) -> str:
    if sys.platform == "win32":
        return " ".join(word if word.replace("-", "").isalnum() else f'"{word}"' for word in words)
    import shlex

    return shlex.join(words)


def pip_install(*arguments: str) -> str:
    return command(sys.executable, "-m", "pip", "install", *arguments)
