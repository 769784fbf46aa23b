"""The `riesz` command: parsing and printing only."""

from riesz.cli.app import main

__all__ = ["main"]
