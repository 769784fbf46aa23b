"""`python -m riesz` is the `riesz` command."""

from riesz.cli import main

if __name__ == "__main__":
    main()
