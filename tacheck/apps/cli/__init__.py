"""The command line: the only code that prints or exits."""

import gc
import sys


def main() -> None:
    gc.set_threshold(100_000)  # importing, and loading a model, make many objects and no garbage
    try:
        from tacheck.apps.cli.entry import run_and_exit
    except KeyboardInterrupt:
        sys.exit(130)
    run_and_exit()


def verifyta_main() -> None:
    """tacheck-verifyta, for clients that take the path of one program."""
    sys.argv.insert(1, "verifyta")
    main()
