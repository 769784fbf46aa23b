"""A TOML file in place of a command's options."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from riesz.errors import InputError

# These files are riesz's own. Those of the program are found from --folder, where it runs.
OWN_FILES = {"table", "runs", "output", "checkpoint", "save", "report", "plot", "folder"}
# The tables of the file, and the option that each of their lines stands for.
TABLES = {"inputs": "input", "correlation": "correlation"}


def expanded(arguments: list[str]) -> list[str]:
    """Replace a .toml file after the command by its options. Those that follow it override them."""
    if len(arguments) < 2 or not arguments[1].lower().endswith(".toml"):
        return arguments
    import tomllib

    path = Path(arguments[1]).expanduser()
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Put text in quotes.") from None
    settings = {"folder": ".", **settings} if "run" in settings else settings
    words = [word for key, value in settings.items() for word in _words(key, value, path)]
    return [arguments[0], *words, *arguments[2:]]


def _words(key: str, value: Any, path: Path) -> Iterator[str]:
    key = {"n": "size"}.get(key, key).replace("_", "-")
    if isinstance(value, dict) != (key in TABLES):
        wanted = f"a table [{key}]" if key in TABLES else "a value, not a table"
        raise InputError(
            f'{path}: {key} must be {wanted}. Under [inputs], write x = "normal(0,1)".'
        )
    if isinstance(value, dict):
        for name, entry in value.items():
            if key == "inputs" and not (isinstance(entry, str) and entry.rstrip().endswith(")")):
                raise InputError(
                    f'{path}: {name} under [inputs] is no law, such as "normal(0,1)". If it is an '
                    "option, move it above [inputs]."
                )
            yield f"--{TABLES[key]}={name}={entry}"
        return
    for item in value if isinstance(value, list) else [value]:
        if key in OWN_FILES:
            item = os.fspath(path.parent / os.path.expanduser(str(item)))
        if key in ("formula", "table"):
            yield f" {item}" if key == "formula" else item  # The space hides a leading minus.
        elif item is not False:
            yield f"--{key}" if item is True else f"--{key}={item}"
