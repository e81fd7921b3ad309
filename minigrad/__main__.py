"""`python -m minigrad`, which is the `minigrad` command."""

from minigrad.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
