"""The text of --run: its words, and the files that they name."""

import os
import re
import shlex
import shutil
from collections.abc import Container, Iterable, Sequence

from riesz.errors import InputError

SHELL_SYNTAX = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&"}
# On Windows a backslash is part of a path, and so is an apostrophe inside a word.
_WINDOWS_WORD = re.compile(r"""'([^']*)'(?!\S)|((?:"[^"]*"|[^\s"])+)|(")""")


def split(command: str, *, windows: bool = os.name == "nt") -> list[str]:
    r"""Return the words of a command, without the quotes that hold them together.

    Examples
    --------
    >>> split(r'"C:\My tools\solve" --mesh="a b" {x}', windows=True)
    ['C:\\My tools\\solve', '--mesh=a b', '{x}']
    """
    try:
        if not windows:
            return shlex.split(command)
        found = _WINDOWS_WORD.findall(command)
        if any(unclosed for _, _, unclosed in found):
            raise ValueError("No closing quotation")
    except ValueError as error:
        raise InputError(f"Cannot read --run {command!r}: {str(error).lower()}.") from None
    return [single or double.replace('"', "") for single, double, _ in found]


def check(words: list[str], names: Sequence[str], elsewhere: Container[str]) -> None:
    """Refuse a command that cannot run, has an unknown {slot}, or leaves an input unused."""
    if syntax := SHELL_SYNTAX.intersection(words):
        raise InputError(
            f"--run uses no shell, so {min(syntax)} has no effect. Put it in a script."
        )
    if not words or not shutil.which(words[0]):
        name = words[0] if words else ""
        if not os.path.isfile(name):
            raise InputError(f"--run: there is no program {name!r}. Check its name and folder.")
        remedy = f"Write ./{name}" if os.access(name, os.X_OK) else f"Try chmod +x {name}"
        raise InputError(f"--run: {name} cannot be run. {remedy}, or name its interpreter first.")
    for word in words:
        slot = re.fullmatch(r"(?:[-\w]+=)?\{(\w+)\}", word)
        if slot and slot[1] not in names:
            raise InputError(f'--run has {word}. Declare it, as in -i "{slot[1]}=uniform(0,1)".')
    for name in names:
        if name not in elsewhere and not any(f"{{{name}}}" in word for word in words):
            raise InputError(
                f"--run does not use the input {name!r}. Put {{{name}}} in it, or in a --template."
            )


def relocated(words: list[str], homes: Iterable[str], copy: str) -> list[str]:
    """Return the words, with absolute paths into the working folder leading to its copy.

    Examples
    --------
    >>> relocated(["/case/solve", "--deck=/case", "/case2/a", "/old/case/a"], ["/case"], "/copy")
    ['/copy/solve', '--deck=/copy', '/case2/a', '/old/case/a']
    """
    spellings = "|".join(map(re.escape, homes))
    home = re.compile(rf"""(^-\w|^|[\s=,;'"(<>@])(?:{spellings})(?=[/\\'"]|$)""")
    return [home.sub(lambda found: found[1] + copy, word) for word in words]


def named_files(words: list[str]) -> dict[str, str]:
    """Return the program, and each file that is a word or a part of one, as in --mesh=a.msh.

    Each name comes with its path, which differs for a program that is found on the PATH.
    """
    names = []
    for word in words[1:]:
        value = re.sub(r"^(?:[-\w]+=|-\w|@)", "", word)
        names += [word, value, *re.split(r"""[\s=,;'"()<>|&]+""", word)]
    files = {name: name for name in map(os.path.normpath, filter(os.path.isfile, names))}
    return {os.path.normpath(words[0]): shutil.which(words[0]) or words[0], **files}
