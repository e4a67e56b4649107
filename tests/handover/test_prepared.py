import os
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import adbench
from adbench.errors import InputError
from adbench.workers import caller, machine, mailbox

Y = np.array([1.0, 2.0, 3.0, 4.0])


def cubes(x, data):
    return data["y"] * x**3


def misfit(x, data):
    return np.sum((x - data["y"]) ** 2)


def by_hand(y):
    return adbench.LogDensity(misfit, {"y": y}, dim=len(y), gradient=lambda x, data: 2 * (x - data["y"]))


def test_every_method_works_on_the_data_as_it_was_when_prepared(pool):
    data, x, v = {"y": Y.copy()}, np.array([0.5, -1, 2, 3]), np.array([1.0, 0, -2, 5])
    with adbench.prepare(
        adbench.LogDensity(cubes, data, dim=4, pointwise=True), "jax", pool=pool
    ) as prepared:
        data["y"][:] = 0
        value, gradient = prepared.value_and_gradient(x)
        assert type(value) is float and value == pytest.approx(Y @ x**3)
        assert_allclose(gradient, 3 * Y * x**2)
        assert_allclose(prepared.jacobian(x), gradient)
        assert_allclose(prepared.vjp(x, 2.0), 2 * gradient)
        assert prepared.jvp(x, v).shape == () and prepared.jvp(x, v) == pytest.approx(gradient @ v)
        assert_allclose(prepared.hessian(x), np.diag(6 * Y * x))
        assert_allclose(prepared.hvp(x, v), 6 * Y * x * v)
        assert_allclose(prepared.per_sample_gradients(x), np.diag(gradient))
        prepared.set_data({"y": 2 * Y})
        assert_allclose(prepared.hessian(x), np.diag(12 * Y * x))


def test_results_follow_the_shapes_of_x_and_of_the_output(pool):
    x, u = Y.reshape(2, 2), np.array([[1.0, -1], [2, 0]])
    problem = adbench.Function(cubes, {"y": 1.0}, x0=np.ones((2, 2)))
    with adbench.prepare(problem, "jax", pool=pool) as prepared:
        assert_allclose(prepared.vjp(x, u), 3 * x**2 * u)
        assert_allclose(prepared.vjp(Y, u.ravel()), (3 * x**2 * u).ravel())
        assert_allclose(prepared.jvp(Y, u), 3 * x**2 * u)
        assert prepared.jacobian(x).shape == (2, 2, 2, 2) and prepared.jacobian(Y).shape == (2, 2, 4)
        assert_allclose(prepared.vjp_input(x, u, x), 6 * x * u * x)
        assert_allclose(prepared.vjp_cotangent(x, u, x), 3 * x**3)
        with pytest.raises(InputError, match="cotangent has 3 numbers, but needs 4"):
            prepared.vjp(x, [1, 2, 3])
        with pytest.raises(InputError, match="needs a LogDensity"):
            prepared.value_and_gradient(x)


def test_named_parameters_come_back_named(pool):
    problem = adbench.LogDensity(lambda p, data: p["s"] * p["b"] @ p["b"], x0={"b": [1.0, 2.0], "s": 3.0})
    at = {"s": 5, "b": [1, 2]}
    with adbench.prepare(problem, "jax", pool=pool) as prepared:
        gradient, hessian = prepared(at)[1], prepared.hessian(at)
        assert list(prepared([1, 2, 5])[1]) == list(problem.flatten(gradient)) == [10, 20, 5]
    assert list(gradient["b"]) == [10, 20] and gradient["s"] == 5
    assert hessian["b"]["b"].tolist() == [[10, 0], [0, 10]] and hessian["s"]["s"] == 0
    assert list(hessian["b"]["s"]) == list(hessian["s"]["b"]) == [2, 4]
    assert problem.label([7, 8, 9]).to_dict() == {"b[0]": 7, "b[1]": 8, "s": 9}
    assert list(problem.label(np.ones((4, 3))).columns) == ["b[0]", "b[1]", "s"]
    assert problem.unflatten([7, 8, 9])["s"] == 9


@pytest.mark.parametrize(
    "function",
    [lambda p, data: p["mu"] * p.sigma**2, lambda p, data: p[0] * p[1] ** 2],
    ids=["by label", "by position"],
)
def test_a_series_serves_as_x0_and_its_labels_decide(pool, function):
    problem = adbench.LogDensity(function, x0=pd.Series({"mu": 1.0, "sigma": 2.0}))
    at = pd.Series({"sigma": 3.0, "mu": 5.0})
    assert problem(at) == 45
    with adbench.prepare(problem, "jax", pool=pool) as prepared:
        assert list(prepared(at)[1].items()) == [("sigma", 30), ("mu", 9)]
        assert prepared(at.to_dict())[1] == {"mu": 9, "sigma": 30}
        assert prepared.hessian(at).to_dict() == {
            "sigma": {"sigma": 10, "mu": 6},
            "mu": {"sigma": 6, "mu": 0},
        }
        with pytest.raises(InputError, match="has the labels"):
            prepared(pd.Series({"mu": 1.0, "tau": 2.0}))


@pytest.mark.parametrize("native", [False, True])
def test_new_data_of_the_same_shapes_is_used_whole(pool, native):
    def f(x, data):
        return data["scale"] * ((x - data["y"][data["at"]]) ** 2).sum() + data["y"][0] * x[0]

    def data_of(seed, rows=6):
        rng = np.random.default_rng(seed)
        return {"y": rng.normal(size=rows), "at": rng.permutation(4), "scale": rng.normal()}

    problem = adbench.LogDensity(
        None if native else f, data_of(0), dim=4, native={"jax": f} if native else None
    )
    with adbench.prepare(problem, "jax", pool=pool) as prepared:
        for data in (data_of(1), data_of(2), data_of(3), data_of(4, rows=9), data_of(5)):
            prepared.set_data(data)
            assert prepared(Y)[0] == pytest.approx(f(Y, data), rel=1e-12)


def test_the_users_own_code_works_on_a_snapshot_too_and_a_failed_change_changes_nothing(pool):
    y = Y.copy()
    with adbench.prepare(by_hand(y), "gradient", pool=pool) as prepared:
        y[:] = 0
        with pytest.raises(adbench.AdbenchError):
            prepared.set_data({"other": Y})
        assert_allclose(prepared(np.zeros(4))[1], -2 * Y)


def test_calls_from_threads_get_their_own_fresh_results(pool):
    points = [np.full(8, float(k))[::2] for k in range(400)]
    with adbench.prepare(by_hand(Y), "gradient", pool=pool) as prepared, ThreadPoolExecutor(4) as threads:
        gradients = [gradient for _, gradient in threads.map(prepared, points)]
    assert_allclose(gradients, 2 * (np.array(points) - Y))
    assert all(gradient.flags.writeable for gradient in gradients)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_disturb_its_parents_worker(pool):
    with adbench.prepare(by_hand(Y), "gradient", pool=pool) as prepared:
        worker = prepared._lease.current
        if (child := os.fork()) == 0:
            try:
                os._exit(int(prepared(Y + 1)[0]))
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
        assert prepared(Y)[0] == 0 and prepared._lease.current is worker


def test_it_plugs_into_scipy(pool):
    with adbench.prepare(by_hand(Y), "gradient", pool=pool) as prepared:
        assert_allclose(scipy.optimize.minimize(prepared, np.zeros(4), jac=True).x, Y, atol=1e-6)


def test_misuse_is_explained(pool):
    with adbench.prepare(by_hand(Y), "gradient", pool=pool) as prepared:
        with pytest.raises(InputError, match="x has 3 numbers, but needs 4"):
            prepared(np.zeros(3))
        with pytest.raises(InputError, match="pointwise=True"):
            prepared.per_sample_gradients(Y)
    with pytest.raises(InputError, match="closed"):
        prepared(Y)
    with pytest.raises(InputError, match="Unknown backend 'all'"):
        adbench.prepare(by_hand(Y), "all")


def huber_then_hidden(x, data):
    total = 0.0
    for y in Y:
        total += 0.5 * (x[0] - y) ** 2 if abs(x[0] - y) < 1 else abs(x[0] - y) - 0.5
    if x[1] > 5:
        return -np.inf
    # At x[2] = 0 both arms have the same value.
    return total + (2 * x[2] if x[1] > 0 else 3 * x[2])


def test_a_tape_is_recorded_again_where_a_branch_goes_another_way(pool, require):
    require("reversediff-compiled")
    problem = adbench.LogDensity(huber_then_hidden, x0=[0.5, 1.0, 1.0])
    with adbench.prepare(problem, "reversediff-compiled", pool=pool) as prepared:
        for x in ([0.6, 1, 0], [0.6, -1, 0], [2.5, -1, 1], [2.5, 9, 1], [9, 1, 1], [0.5, 1, 1]):
            for _ in range(5):
                value, gradient = prepared(np.array(x, dtype=float))
                assert value == pytest.approx(problem(x))
            if x[1] < 5:
                assert_allclose(gradient, [np.clip(x[0] - Y, -1, 1).sum(), 0, 2 if x[1] > 0 else 3])


def test_a_tape_of_the_users_own_julia_is_recorded_again_too(pool, require, tmp_path):
    require("reversediff-compiled")
    (tmp_path / "m.jl").write_text("f(x, data) = x[1] > 0 ? x[1]^2 : -x[1]^3")
    problem = adbench.LogDensity(native={"julia": f"{tmp_path}/m.jl:f"}, x0=[1.0])
    with adbench.prepare(problem, "reversediff-compiled", pool=pool) as prepared:
        assert [prepared([x])[1][0] for x in (2, -2, 3)] == [4, -12, 6]


@pytest.fixture
def patient(monkeypatch):
    """Calls take the shared memory whenever the worker listens, however busy the machine is."""
    if not os.path.exists("/proc/self") or platform.machine() != "x86_64" or len(machine.cores()) < 2:
        pytest.skip("calls go through shared memory only on Linux, on two x86 cores or more")
    for name, value in {"PATIENCE_SECONDS": 5.0, "LINGER_SECONDS": 5.0, "_CROWDED_SHARE": np.inf}.items():
        monkeypatch.setattr(caller, name, value)


def in_shared_memory(prepared, x):
    """Call until one call has been answered there, and give its result."""
    words = prepared._lease.current.mailbox.words
    for _ in range(20_000):
        before, result = words[mailbox.ASKED], prepared(x)
        if words[mailbox.ANSWERED] == words[mailbox.ASKED] > before:
            return result
    pytest.fail("every call went through the pipes")


def test_calls_through_shared_memory_give_fresh_results(pool, backend, patient):
    with adbench.prepare(adbench.LogDensity(misfit, {"y": Y}, dim=4), backend, pool=pool) as prepared:
        found = [in_shared_memory(prepared, Y + k) for k in range(20)]
    assert [value for value, _ in found] == [4 * k**2 for k in range(20)]
    assert [list(gradient) for _, gradient in found] == [[2 * k] * 4 for k in range(20)]


@pytest.mark.parametrize(
    ("trouble", "words"), [(lambda: 1 / 0, "ZeroDivision"), (lambda: os._exit(3), "status 3")]
)
def test_trouble_in_such_a_call_is_raised_and_the_next_call_works(pool, patient, trouble, words):
    problem = adbench.LogDensity(
        misfit, {"y": Y}, dim=4, gradient=lambda x, data: trouble() if x[0] == 7 else x
    )
    with adbench.prepare(problem, "gradient", pool=pool) as prepared:
        in_shared_memory(prepared, Y)
        with pytest.raises(adbench.BackendError, match=words):
            prepared(np.full(4, 7.0))
        assert list(prepared(Y)[1]) == list(Y)


def test_a_function_of_an_eigenvectors_sign_is_refused_until_the_sign_is_fixed(pool, tmp_path):
    def loading(x, fix_signs):
        vectors = np.linalg.eigh(np.diag(Y) + x[0] * np.outer(Y, Y))[1]
        return x[1] * np.sum(vectors * np.sign(vectors[0]) if fix_signs else vectors)

    problem, x = adbench.LogDensity(loading, False, x0=[0.3, 0.0]), np.array([-0.7, 2.0])
    with pytest.raises(InputError, match=r"signs of the vectors from eigh at .*test_prepared.py:\d+"):
        adbench.prepare(problem, "torch", pool=pool)
    with pytest.raises(InputError, match="signs of the vectors"):
        adbench.export(problem, "torch", tmp_path)
    with adbench.prepare(problem.with_data(True), "torch", pool=pool) as prepared:
        assert prepared(x)[0] == pytest.approx(loading(x, True), rel=1e-12)


@pytest.mark.long
@pytest.mark.parametrize("number", range(6))
def test_the_outside_translation_cases(number, backend, pool, shared_module):
    function, x0, at = shared_module("translation/cases.py").ORDINARY[number]
    with adbench.prepare(adbench.LogDensity(function, x0=x0), backend, pool=pool) as prepared:
        value, gradient = prepared(at := np.array(at))
    slopes = [
        (function(at + step, None) - function(at - step, None)) / 2e-5 for step in 1e-5 * np.eye(len(at))
    ]
    assert value == pytest.approx(function(at, None), rel=1e-12)
    assert_allclose(gradient, slopes, rtol=1e-7, atol=1e-8)
