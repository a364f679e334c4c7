"""The program's entry point."""

import sys

_INTERRUPTED = 130


def main() -> None:
    """Run the command line."""
    try:
        # Here, so that Ctrl-C during the imports is as quiet as at any other time.
        from cronfp.cli.app import run_app

        run_app()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
