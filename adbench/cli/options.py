"""Options that several commands share. A parameter typed as one of these groups stands for its fields."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adbench.cli import values
from adbench.errors import InputError

if TYPE_CHECKING:
    from adbench.comparison.settings import Settings
    from adbench.problem.definition import Problem

DEFAULT_OUT = Path("results")
PROBLEM_HELP = "An id from `adbench problems`, or a file and a name in it, as in model.py:loglik."


def option(panel: str, name: str, metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, **more)


_data = functools.partial(option, "Data")
_problem = functools.partial(option, "Problem")
_run = functools.partial(option, "Run")
_timing = functools.partial(option, "Timing")
_output = functools.partial(option, "Output")

Spec = Annotated[str, typer.Argument(metavar="PROBLEM", help=PROBLEM_HELP, show_default=False)]
Out = Annotated[Path, _output("--out", "DIR", "The folder of stored runs.")]
Json = Annotated[bool, _output("--json", "", "Print strict JSON, and nothing else.")]
Quiet = Annotated[bool, _output("--quiet", "", "Show no progress.")]
Folder = Annotated[Path | None, _problem("--problems", "DIR", "Add the problems in this folder's files.")]
Points = Annotated[
    list[str] | None,
    _run("--at", "POINT", "Check this point, not the probes. Written like --x0. Repeatable."),
]


@dataclass(frozen=True)
class Format:
    json: Json = False
    markdown: Annotated[bool, _output("--markdown", "", "Print Markdown, to paste into an issue.")] = False
    verbose: Annotated[
        bool,
        _output("--verbose", "", "Show every column, and notes on how each row was prepared and checked."),
    ] = False

    def __post_init__(self) -> None:
        if self.json and self.markdown:
            raise InputError("Give --json or --markdown, not both.")


@dataclass(frozen=True)
class DataFile:
    data: Annotated[Path | None, _data("--data", "FILE", "CSV, TSV, xlsx, Parquet, JSON or npz.")] = None
    sheet: Annotated[str | None, _data("--sheet", "NAME", "The sheet of an xlsx file.")] = None
    delimiter: Annotated[str | None, _data("--delimiter", "CHAR", "Such as ';', tab or space.")] = None
    decimal: Annotated[str | None, _data("--decimal", "CHAR", "The decimal mark: '.' or ','.")] = None
    encoding: Annotated[str | None, _data("--encoding", "NAME", "Such as cp1252.")] = None
    header_line: Annotated[
        int | None, _data("--header-line", "N", "The line of the column names, or 0 for none.")
    ] = None
    missing: Annotated[
        list[str] | None, _data("--missing", "TEXT", "One more spelling of a missing cell. Repeatable.")
    ] = None

    @contextmanager
    def read(self) -> Iterator[tuple[Any, list[str]]]:
        """The data, which is None without `--data`, and the notes from reading it.

        An input error inside the block gains the notes, since how the file was read may well explain it.
        """
        given = {
            name: value for name, value in vars(self).items() if name != "data" and value not in (None, [])
        }
        if self.data is None:
            if given:
                raise InputError(
                    f"--{next(iter(given)).replace('_', '-')} says how to read --data. Give both."
                )
            yield None, []
            return
        from adbench.problem import datafiles

        loaded = datafiles.read(self.data, **given)
        try:
            yield loaded.data, list(loaded.notes)
        except InputError as error:
            raise InputError("\n".join([str(error), *(f"Note: {note}" for note in loaded.notes)])) from error


@dataclass(frozen=True)
class Definition:
    x0: Annotated[
        str | None, _problem("--x0", "POINT", """The start: 0.1,-2 or, by name, '{"mu": 0, "b": [1, 2]}'.""")
    ] = None
    dim: Annotated[int | None, _problem("--dim", "N", "The number of parameters, in place of --x0.")] = None
    sizes: Annotated[
        list[str] | None, _problem("--set", "NAME=VALUE", "A size, or an argument of a factory. Repeatable.")
    ] = None
    pointwise: Annotated[
        bool, _problem("--pointwise", "", "The function returns one term per observation.")
    ] = False
    array_valued: Annotated[
        bool, _problem("--array-valued", "", "The function returns an array, and is no log-density.")
    ] = False

    def load(self, spec: str, data: Any) -> "Problem":
        x0 = None if self.x0 is None else values.point(self.x0, "--x0")
        sizes = values.sizes(self.sizes or [])
        from adbench.loading import load_problem

        return load_problem(
            spec,
            data=data,
            x0=x0,
            dim=self.dim,
            sizes=sizes,
            pointwise=self.pointwise,
            array_valued=self.array_valued,
        )


@dataclass(frozen=True)
class Run:
    """Each field of this group and of `Timing` is a field of `Settings`, which holds the defaults."""

    backends: Annotated[
        list[str] | None, _run("--backends", "NAMES", "Such as jax,torch:compile.", show_default="all")
    ] = None
    operators: Annotated[
        list[str] | None,
        _run("--operators", "NAMES", "Such as gradient,hessian,hvp.", show_default="gradient"),
    ] = None
    tune: Annotated[bool, _run("--tune", "", "Add each backend's variants as rows.")] = False
    threads: Annotated[int | None, _run("--threads", "N", "Threads for each backend.", show_default="1")] = (
        None
    )
    timeout: Annotated[
        float | None,
        _run(
            "--timeout",
            "SECONDS",
            "For one step of one backend, or one run of your function.",
            show_default="120",
        ),
    ] = None
    seed: Annotated[int | None, _run("--seed", "N", "The seed of the probe points.", show_default="0")] = None

    def settings(self, at: list[str] | None = None, **more: Any) -> "Settings":
        points = [values.point(text, "--at") for text in at or ()]
        given = vars(self) | more | {"points": points}
        given |= {name: ",".join(given[name]) for name in ("backends", "operators") if given[name]}
        from adbench.comparison.settings import Settings

        return Settings.of(**{name: value for name, value in given.items() if value not in (None, [])})


@dataclass(frozen=True)
class Timing:
    calls: Annotated[int | None, _timing("--calls", "N", "Rank by preparation plus N calls.")] = None
    cold: Annotated[bool, _timing("--cold", "", "Prepare each backend in a fresh process.")] = False


def with_groups(command: Callable[..., int]) -> Callable[..., int]:
    """The command as Typer needs it, with one parameter for each field of each group."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[name] = group
            flat += inspect.signature(group).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> int:
        built = {
            name: group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        return command(**given, **built)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
