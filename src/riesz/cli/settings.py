"""A TOML file in place of a command's options."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from riesz.errors import InputError

# These files are riesz's own. Those of the program are found from --folder, where it runs.
OWN_FILES = {"table", "runs", "output", "checkpoint", "save", "report", "plot", "folder"}
# The tables of the file, and the option that each of their lines stands for.
TABLES = {"inputs": "input", "correlation": "correlation"}
# The options that may be repeated, and so take a list.
LISTS = {"input", "target", "quantile", "above", "below", "template", "share", "copy"}
SPELLINGS = {
    "n": "size",
    "j": "jobs",
    "o": "output",
    "i": "input",
    "t": "target",
    "targets": "target",
    "templates": "template",
    "quantiles": "quantile",
    "correlations": "correlation",
}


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
        raise InputError(
            f"{path} is not TOML in UTF-8: {error}. Put text in quotes, and in single quotes if it "
            "has a backslash."
        ) from None
    settings = {_option(key): value for key, value in settings.items()}
    settings = {"folder": ".", **settings} if "run" in settings else settings
    later = _override(settings, arguments[2:])
    words = [word for key, value in settings.items() for word in _words(key, value, path)]
    return [arguments[0], *words, *later]


def _option(key: str) -> str:
    key = key.lower().lstrip("-").replace("_", "-")
    return SPELLINGS.get(key, key)


def _override(settings: dict[str, Any], arguments: list[str]) -> list[str]:
    """Change the settings that these options would otherwise add to. Return those that remain.

    An input keeps its place, since the order of the inputs decides the points.
    """
    tables = {option: settings.get(table) for table, option in TABLES.items()}
    remaining, words = [], iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        option, used = _option(flag) if flag.startswith("-") else "", [word]
        if isinstance(table := tables.get(option), dict):
            used += [] if value else [value := next(words, "")]
            name, _, entry = value.partition("=")
            if old := [key for key in table if _named(key) == _named(name)]:
                table[old[0]] = entry
                continue
        elif option in LISTS - {"input"}:
            for key in ("above", "below") if option in ("above", "below") else (option,):
                settings.pop(key, None)
        remaining += used
    return remaining


def _named(key: str) -> set[str]:
    return {name.strip() for name in key.split(",")}


def _words(key: str, value: Any, path: Path) -> Iterator[str]:
    if key == "run" and isinstance(value, list):
        value = shlex.join(map(str, value))
    if isinstance(value, list) and key not in LISTS | TABLES.keys():
        raise InputError(f"{path}: {key} takes one value, not a list.")
    if isinstance(value, dict) != (key in TABLES):
        wanted = f"a table [{key}]" if key in TABLES else "a value, not a table"
        raise InputError(
            f"{path}: {key} must be {wanted}. Options come first, under no heading. Then, under "
            '[inputs], write x = "normal(0,1)".'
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
