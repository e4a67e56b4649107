"""Run a problem's function on tracers, and finish the record as a program."""

import functools
import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from adbench.errors import AdbenchError, InputError, UntranslatableError
from adbench.frontends.numpy import hooks, library
from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.failures import unless_failed
from adbench.frontends.numpy.fidelity import (
    as_users_error,
    plain_value,
    run_plain,
    within_timeout,
)
from adbench.frontends.numpy.fold import Folder
from adbench.frontends.numpy.library.labelled import labelled_like
from adbench.frontends.numpy.obstacles import with_library_call
from adbench.frontends.numpy.snapshot import CHANGES_DATA, digests, parts, snapshot
from adbench.frontends.numpy.trace import Trace
from adbench.frontends.numpy.tracer import Tracer, lift
from adbench.frontends.origin import defined_at, located, raised_at, refusal
from adbench.frontends.translation import Translation
from adbench.problem.definition import LogDensity, Problem
from adbench.program.graph import Block, Program, Source, Value
from adbench.program.simplify import simplify


def capture(problem: Problem, *, terms: bool = False) -> Program:
    """The problem as a program, on a snapshot of its data. Pointwise terms are summed unless `terms`."""
    return translate(problem, terms=terms).program


def translate(problem: Problem, *, terms: bool = False) -> Translation:
    """The captured program, with the function in plain NumPy to hold it against."""
    if problem.function is None:
        raise InputError(f"{problem.name} has native code only, so there is no NumPy function to translate.")
    trial = problem.with_data(snapshot(problem.data))
    before = digests(trial.data)
    run_plain(trial, problem.x0)
    after = digests(trial.data)
    changed = [name for key, (name, digest) in before.items() if after.get(key) != (name, digest)]
    if changed:
        trial = problem.with_data(snapshot(problem.data))
    library.load()
    record = functools.partial(_record, trial, terms, "raise" in np.geterr().values())
    with np.errstate(all="ignore"), warnings.catch_warnings(), _without_collection():
        warnings.simplefilter("ignore")
        program, irregular, trace = record(frozenset())
        if irregular:
            second, *_ = record(irregular)
            program = min(
                second, program, key=lambda each: (len(each.notes), sum(1 for _ in each.body.walk()))
            )
    if changed:  # by a route that tracing cannot see, or it would have been refused at its line
        construct, instead = CHANGES_DATA
        raise refusal(f"{construct} (`{changed[-1]}`)", instead, defined_at(problem.function))
    true_value = functools.partial(plain_value, trial, terms=terms)
    return Translation(program, true_value, "NumPy", doubts=tuple(trace.doubts), shortened=trace.shortened)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A long loop makes millions of objects that all stay alive, so collecting only costs time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _record(
    problem: Problem, terms: bool, is_strict: bool, whole_writes: frozenset[Source | None]
) -> tuple[Program, frozenset[Source | None], Trace]:
    x = Value((problem.dim,), name="x")
    trace = Trace(x, whole_writes, hooks)
    trace.is_strict = is_strict
    with trace.active():
        try:
            with within_timeout(problem):
                output, shape = _run(problem, trace, x, terms)
        except AdbenchError as error:
            with_library_call(error, error)
            raise
        except SystemExit as error:
            raise as_users_error(problem, error) from error
        except Exception as error:
            refusal = trace.refusal or _explain(problem, trace, error)
            raise with_library_call(refusal, trace.refusal or error) from error
        if trace.refusal:
            raise with_library_call(trace.refusal, trace.refusal)
    body = trace.block(trace.root, (x,), (output,))
    folder = Folder(trace.loops)
    folder.fold(body)
    unrolled = [
        f"The loop at {source} was unrolled, because {why}." for source, why in folder.unrolled.items()
    ]
    program = Program(problem.name, _with_sources(simplify(body), problem), shape, (*trace.notes, *unrolled))
    return program, frozenset(folder.irregular if trace.writes else ()), trace


def _run(problem: Problem, trace: Trace, x: Value, terms: bool) -> tuple[Value, tuple[int, ...]]:
    for name, part in parts(problem.data):
        trace.constants.name(part, name)
        if not np.isscalar(part) and part is not None:
            trace.data_ids.add(id(part))
    flat = Tracer(x)
    if problem.layout.series:
        flat = labelled_like(problem.label(problem.x0), flat)
    arguments = problem.arguments(flat, problem.data)
    for argument in arguments:
        for name, part in argument.items() if isinstance(argument, dict) else ():
            if isinstance(part, Tracer):
                part.call_it(name)
    returned = call(problem.function)(*arguments)
    trace.require_in(trace.root)
    output = trace.cast(lift(unless_failed(returned)), "float")
    shape = output.shape
    if isinstance(problem, LogDensity):
        problem.require_scalar(shape)
    if problem.pointwise and not terms:
        return trace.emit("sum", output, axis=tuple(range(len(shape)))) if shape else output, ()
    return trace.reshape(output, (output.size,) if shape or problem.pointwise else ()), shape


def _explain(problem: Problem, trace: Trace, error: Exception) -> InputError:
    """The function ran in plain NumPy, so this is ours, unless it is in an arm that x0 does not take."""
    if isinstance(error, RecursionError):
        message = "Recursion that ends on a test of the parameters cannot be translated. Use a `while` loop."
        return UntranslatableError(located(message, raised_at(error)))
    users = IndexError | KeyError | NameError | ValueError | ArithmeticError
    if trace.scope is not trace.root and isinstance(error, users):
        return as_users_error(problem, error)
    message = (
        f"This line cannot be translated ({type(error).__name__}: {error}). "
        "Write it with the operations in docs/operations.md."
    )
    return UntranslatableError(located(message, raised_at(error)))


def _with_sources(body: Block, problem: Problem) -> Block:
    """Operations that we add around the function, such as a pointwise sum, get its first line."""
    for node in body.walk():
        node.source = node.source or defined_at(problem.function)
    return body
