"""The commands, and what they share: errors as messages, and exit statuses."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import typer

import adbench
from adbench.cli import compare, setup, stored, sweep
from adbench.cli.options import with_groups
from adbench.cli.output import complain
from adbench.errors import AdbenchError, InputError

_COMMANDS: dict[str, list[Callable[..., int]]] = {
    "Measure": [compare.compare, compare.check, sweep.sweep],
    "Read stored runs": [stored.runs, stored.show, stored.diff],
    "More": [setup.problems, setup.doctor, setup.export, setup.serve],
}
_BAD_INPUT, _INTERRUPTED = 2, 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with: adbench compare loglik",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"adbench {adbench.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run one log-density through several AD libraries: which is fastest, and is its gradient right?"""


def _with_exit_status(command: Callable[..., int]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            status = command(**arguments)
        except AdbenchError as error:
            complain(f"Error: {error}")
            status = _BAD_INPUT if isinstance(error, InputError) else 1
        except MemoryError:
            complain("Error: adbench ran out of memory. Try less data or fewer parameters.")
            status = 1
        except KeyboardInterrupt:
            complain("Interrupted.")
            status = _INTERRUPTED
        raise typer.Exit(status)

    return run


for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_with_exit_status(with_groups(_command)))
