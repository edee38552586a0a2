"""`python -m daphne` is the `daphne` command."""

from daphne.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
