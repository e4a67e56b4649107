"""The `adbench` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys


def main() -> None:
    try:
        from adbench.cli.app import app

        app(prog_name="adbench")
    except KeyboardInterrupt:  # during the imports, before a command could catch it
        sys.exit(130)
