"""Each translation against the function that it stands for, in the float64 interpreter."""

import operator
from contextlib import suppress
from pathlib import Path

import pytest

from adbench.errors import UntranslatableError
from adbench.frontends.numpy import registry
from adbench.frontends.numpy.library import listing
from adbench.frontends.numpy.recording import capture
from tests.frontends.numpy.library import cases, harness


@pytest.mark.parametrize("case", cases.NUMPY)
def test_same_values_and_sharing_of_memory(case):
    harness.require_same_as_numpy(case)


@pytest.mark.parametrize("case", cases.OTHERS)
def test_same_values_and_labels(case):
    harness.require_same_as_numpy(case, aliasing=False)


@pytest.mark.parametrize(("case", "named"), cases.REFUSED.items())
def test_refusals_name_the_line_and_the_construct(case, named):
    with pytest.raises(UntranslatableError, match=r"case_\d+\.py:\d+") as refusal:
        capture(harness.problem_of(case))
    assert named in str(refusal.value).splitlines()[0]


def _is_solver(function):
    return registry.public_name(function).startswith(("scipy.integrate", "scipy.optimize"))


@pytest.mark.long
def test_every_translation_has_a_case(monkeypatch):
    reached = {operator.getitem, operator.setitem}
    monkeypatch.setattr(registry, "translation_of", lambda f: reached.add(f) or registry.TRANSLATIONS.get(f))
    for case in [*cases.NUMPY, *cases.OTHERS, *cases.REFUSED]:
        with suppress(UntranslatableError):
            capture(harness.problem_of(case))
    # The solvers are inexact, and have their cases in test_solvers.py.
    reached |= {f for f, each in registry.TRANSLATIONS.items() if each.always and _is_solver(f)}
    missed = map(registry.public_name, registry.TRANSLATIONS.keys() - reached)
    assert sorted(name for name in missed if not name.startswith("sklearn")) == []  # see test_libraries.py


def test_the_documented_tables_are_current():
    page = (Path(__file__).parents[4] / "docs" / "operations.md").read_text(encoding="utf-8")
    assert "`logsumexp`" in page
    assert page == listing.updated(page), (
        "run: python -m adbench.frontends.numpy.library.listing docs/operations.md"
    )
