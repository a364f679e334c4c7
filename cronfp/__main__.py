"""`python -m cronfp`."""

from cronfp.cli import main

if __name__ == "__main__":
    main()
