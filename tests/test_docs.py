"""Every sample in the README and the manual runs, and the reference names every export.

A page runs as one script in an empty folder: its `python` blocks, and the lines of its `sh` blocks
that start with `riesz`. A block that follows `<!-- skip: the reason -->` is left out.
"""

import importlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- skip: (?P<reason>[^\n]+) -->\n+)?```(?P<language>\w*)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
SHELLS = ("sh", "bash", "shell", "console")
COMMAND = re.compile(r"^(?:\$ )?riesz (?P<arguments>(?:.*\\\n)*.*)", re.MULTILINE)
RUN_COMMAND = "__import__('subprocess').run({}, check=True)"
PUBLIC_MODULES = ("riesz", "kernels", "filters", "operators", "rules", "theory", "plots", "files")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def script_of(page):
    """The page's samples as Python, each on the line where it stands in the page."""
    text, lines = page.read_text(encoding="utf-8"), []

    def put(position, code):
        lines.extend([""] * (text.count("\n", 0, position) - len(lines)))
        lines.extend(code.splitlines())

    for block in BLOCK.finditer(text):
        if not block["reason"] and block["language"] == "python":
            put(block.start("code"), block["code"])
        elif not block["reason"] and block["language"] in SHELLS:
            for command in COMMAND.finditer(block["code"]):
                words = shlex.split(command["arguments"].replace("\\\n", " "), comments=True)
                call = RUN_COMMAND.format([sys.executable, "-m", "riesz", *words])
                put(block.start("code") + command.start(), call)
    return "\n".join(lines)


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=name_of)
def test_the_samples_run(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(script_of(page), encoding="utf-8")
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg", "PATH": search_path, "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr.replace(str(script), name_of(page))


@pytest.mark.parametrize(
    "reason",
    [
        f"{name_of(page)}: {block['reason']}"
        for page in PAGES
        for block in BLOCK.finditer(page.read_text(encoding="utf-8"))
        if block["reason"]
    ],
)
def test_samples_that_cannot_run_here(reason):
    pytest.skip(reason)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_the_reference_lists_exactly_the_exports(name):
    full_name = name if name == "riesz" else f"riesz.{name}"
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    section = text.partition(f"## `{full_name}`\n")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\|([^|]*)\|", section, re.MULTILINE))
    listed = set(re.findall(r"`(\w+)", first_cells))
    assert listed == set(importlib.import_module(full_name).__all__) - set(PUBLIC_MODULES)
