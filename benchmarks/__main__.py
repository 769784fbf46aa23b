"""Print riesz beside its peers: python -m benchmarks [topic [part ...]]."""

import importlib
import sys
from pathlib import Path


def main():
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    topics = [file.stem for file in files if "\ndef main(" in file.read_text(encoding="utf-8")]
    chosen, parts = sys.argv[1:2], sys.argv[2:]
    if not set(chosen) <= set(topics):
        sys.exit(f"{__doc__}\nThe topics are {', '.join(topics)}.")
    for topic in chosen or topics:
        importlib.import_module(f"benchmarks.{topic}").main(parts)


if __name__ == "__main__":
    main()
