"""Faults in the user's own code for a runtime."""

import inspect
import linecache
import re
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.errors import UnsupportedError
from adbench.frontends.native.remote import RefusedError
from adbench.frontends.registry import translate_native
from adbench.problem.authorship import is_users_file
from adbench.problem.definition import Problem
from adbench.program.graph import Source
from adbench.verdicts import cuts
from adbench.verdicts.candidate import Subject
from adbench.verdicts.causes import KINK, MASKED, TAIL, UNKNOWN, Diagnosis, place
from adbench.verdicts.remedies import OTHER_BACKEND
from adbench.verdicts.tolerance import largest_of
from adbench.verdicts.trial import Outcome, Trial
from adbench.verdicts.truth import ProgramTruth

_SINGLE = float(np.finfo(np.float32).eps)
_RULE_NAMES = ("backward", "bwd", "jvp")


def _code_of(problem: Problem, subject: Subject) -> Any:
    return problem.native.get(subject.runtime.name, problem.gradient)


def _definition(code: Any) -> Source | None:
    if isinstance(code, str):
        file, _, name = code.rpartition(":")
        pattern = re.compile(rf"\s*(function\s+|const\s+)?{re.escape(name)}\s*[(=]")
        lines = linecache.getlines(file)
        return next(
            (Source(file, number) for number, line in enumerate(lines, 1) if pattern.match(line)), None
        )
    if source := getattr(code, "defined_at", None):
        return source
    code = inspect.unwrap(getattr(code, "func", None) or getattr(code, "forward", code))
    compiled = getattr(code, "__code__", None)
    return Source(compiled.co_filename, compiled.co_firstlineno) if compiled else None


def source_of(problem: Problem, subject: Subject) -> Source | None:
    """Where the native function is defined."""
    return _definition(_code_of(problem, subject))


def _rules(code: Any, depth: int = 2) -> list[Source]:
    """The hand-written derivative rules that a Python function refers to."""
    code = inspect.unwrap(getattr(code, "forward", code)) if callable(code) else code
    if not (inspect.isfunction(code) or inspect.ismethod(code)):
        return []
    found = inspect.getclosurevars(code)
    rules: list[Source | None] = []
    for each in (*found.nonlocals.values(), *found.globals.values()):
        own = getattr(each, "__dict__", {}) if callable(each) else {}
        rules += [_definition(getattr(each, name)) for name in _RULE_NAMES if own.get(name) is not None][:1]
        if depth and inspect.isfunction(each) and each.__module__ == code.__module__:
            rules += _rules(each, depth - 1)
    return [rule for rule in dict.fromkeys(rules) if rule and is_users_file(rule.file)]


def own_trial(trial: Trial, subject: Subject) -> tuple[Trial | None, RefusedError | None]:
    """The trial with the translation of the subject's own code, or what is in the way of one."""
    problem, runtime = trial.problem, subject.runtime.name
    if runtime not in problem.native:
        return None, None
    if trial.translation and problem.function is None and len(problem.native) == 1:
        return trial, None
    try:
        translation = translate_native(problem, [runtime], terms=trial.operator.name == "per-sample")
    except UnsupportedError as error:
        return None, error if isinstance(error, RefusedError) else None
    return replace(
        trial, translation=translation, truth=ProgramTruth(translation.program, trial.truth.x0)
    ), None


def declares_scaling(trial: Trial) -> bool:
    """Whether the NumPy function says that its derivative is not meant to be that of its value."""
    return trial.program is not None and any(
        node.op == "scale_gradient" for node in trial.program.body.walk()
    )


def own_fault(trial: Trial, own: Trial, fault: Outcome) -> Diagnosis | None:
    """A cut or a rule by which the code's derivative is not that of its value."""
    assert own.translation is not None
    if declares_scaling(trial):
        return None
    order = trial.operator.order
    if not (rules := own.translation.faulty_rules(fault.probe.x, order)):
        return cuts.harmful(own, fault)
    named = " and in ".join(f"{rule.name}{place(rule.source)}" for rule in rules)
    derivative = "second derivative" if order > 1 else "derivative"
    explanation = (
        f"The fault is in {named}: it does not give the {derivative} of the function that it belongs to."
    )
    return Diagnosis("custom-rule", explanation, _mending_a_rule(order), rules[0].source)


def _mending_a_rule(order: int) -> str:
    fix = "Correct that rule, or remove it and let the library differentiate the function."
    more = " For second derivatives, the rule must itself be differentiable in everything that it uses."
    return fix + more * (order > 1)


def is_single_precision(trial: Trial, subject: Subject, fault: Outcome) -> bool:
    """Whether the errors are float32's: small, and either at its last digit or erratic as rounding is."""
    if fault.finding is None or fault.answer is None or fault.broken or fault.lost:
        return False
    value, *rest = columns = fault.finding.columns
    largest = max(largest_of(column.reference) for column in rest)
    if (value.error > 1e4 * _SINGLE * np.maximum(abs(value.reference), 1)).any() or any(
        (column.error > 1e4 * _SINGLE * largest).any() for column in rest
    ):
        return False
    with np.errstate(all="ignore"):
        shares = [(column.error / abs(column.reference))[column.wrong] for column in columns]
    mantissas = np.frexp(fault.answer[1])[0]
    if np.median(shares[0] if len(shares[0]) else np.concatenate(shares)) <= 3 * _SINGLE or (
        (mantissas * 2**24 % 1 == 0).all() and (mantissas * 2**14 % 1 != 0).any()
    ):
        return True
    # A wrong formula's error barely moves with x.
    column, row = fault.finding.worst()
    again = trial.beside(subject, fault, 1e-6)
    if again is None or again.finding is None or not again.finding.columns or again.doubt:
        return False
    twin = next((each for each in again.finding.columns if each.name(row) == column.name(row)), None)
    if twin is None or column.error[row] < 1e-4 * _SINGLE * largest:
        return False
    before, after = (each.result[row] - each.reference[row] for each in (column, twin))
    return bool(abs(after - before) > 0.01 * abs(before) and column.reference[row] != 0)


def low_precision(source: Source | None) -> Diagnosis:
    return Diagnosis(
        "low-precision",
        f"The errors are those of float32, which has crept into the native code{place(source)}.",
        "Make every array, constant and weight float64, and remove casts to float32.",
        source,
    )


def explain(trial: Trial, subject: Subject, fault: Outcome, local: bool, *, is_translated: bool) -> Diagnosis:
    """What is left to say when neither a tape, nor float32, nor the NumPy formula explains the fault."""
    problem, source = trial.problem, source_of(trial.problem, subject)
    where, code = place(source), _code_of(problem, subject)
    if fault.lost:
        explanation = f"Rounding takes most of the digits in the native code{where}."
        return Diagnosis(
            TAIL, explanation, "Use forms made for the tail, such as log1p and logsumexp.", source
        )
    if fault.finding is not None and fault.finding.value_wrong:
        other = "the NumPy function" if problem.function else "the native code that gave the reference"
        explanation = f"The native code{where} is another function than {other}: their values differ."
        fix = (
            "Compare the two term by term at this point: look for a dropped constant, a sign, "
            "or an index off by one."
        )
        return Diagnosis("value-differs", explanation, fix, source)
    rules = [source] if code is problem.gradient else _rules(code)
    if (
        fault.failure is not None
        and fault.failure.cause != "custom-rule"
        and "has shape" not in str(fault.failure)
    ):
        fix = "Make it return the same value as elsewhere in the support, or minus infinity outside it."
        return Diagnosis(UNKNOWN, f"The native code{where} raises where the function is finite.", fix, source)
    if not rules and local:
        explanation = (
            f"The native code{where} is right a small step away, so some part of it is on a kink here."
        )
        return Diagnosis(
            KINK, explanation, "Write abs, max or a norm that cancel as one smooth function.", source
        )
    if not rules and fault.answer is not None and fault.broken:
        explanation = (
            f"The value is right, so the NaN comes from a term of the native code{where} that is discarded."
        )
        return Diagnosis(
            MASKED, explanation, "Give each discarded term a safe argument before computing it.", source
        )
    if is_translated and not rules and problem.function is None:
        explanation = (
            f"The value of the native code{where} is right, and no rule or cut of its own is at fault."
        )
        return Diagnosis(UNKNOWN, explanation, f"{OTHER_BACKEND.capitalize()}.", source)
    source = rules[0] if len(rules) == 1 else source
    order = "second derivative" if trial.operator.order > 1 else "derivative"
    explanation = f"The value is right, so the fault is in a hand-written {order}{place(source)}."
    fix = _mending_a_rule(trial.operator.order)
    if code is problem.gradient:
        fix = "Correct that component of the hand-written gradient. The checks table has the true numbers."
    return Diagnosis("custom-rule", explanation, fix, source)
