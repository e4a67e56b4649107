import pytest

import adbench
from adbench.backends import registry
from adbench.comparison import lineup
from adbench.comparison.settings import Settings
from adbench.errors import InputError

FIVE = ("forwarddiff", "reversediff", "reversediff-compiled", "torch", "jax")


def select(backends="all", tune=False, **options):
    problem = adbench.LogDensity(lambda x, data: x @ x, dim=20, **options)
    return lineup.select(problem, Settings(backends, tune=tune))


def test_all_means_the_five_and_a_hand_written_gradient():
    assert registry.standard_backends() == select() == FIVE
    assert select(gradient=lambda x, data: 2 * x) == (*FIVE, "gradient")


def test_a_backend_entered_twice_gets_two_labels():
    labels = lineup.labels(select("jax, torch,jax"))
    assert labels == ["jax", "torch", "jax#2"]
    assert lineup.backend_of(labels[2]) == "jax"


def test_tuning_adds_the_variants_of_the_chosen_backends_once():
    assert select(["reversediff", "jax:forward", "jax", "torch"], tune=True) == (
        *("reversediff", "jax:forward", "jax", "torch"),
        "torch:compile",
    )


@pytest.mark.parametrize(
    ("backends", "words"),
    [
        ("jaxx", "Did you mean jax.*forwarddiff, reversediff, reversediff-compiled, torch, jax"),
        ("forwarddiff:chunk=0", "forwarddiff:chunk=0"),
        ("gradient", "has no gradient="),
        (" , ", "No backends"),
        ([3], "name or a list of names"),
    ],
)
def test_a_bad_name_is_refused(backends, words):
    with pytest.raises(InputError, match=words):
        select(backends)


def test_native_code_for_an_unknown_runtime_is_refused():
    with pytest.raises(InputError, match=r"'pytorch'.*julia, torch, jax"):
        select(native={"pytorch": print})
