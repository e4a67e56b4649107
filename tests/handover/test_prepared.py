import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import adbench
from adbench.errors import InputError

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


def test_named_parameters_give_a_flat_gradient(pool):
    problem = adbench.LogDensity(lambda p, data: p["s"] * p["b"].sum(), x0={"b": [1.0, 2.0], "s": 3.0})
    with adbench.prepare(problem, "jax", pool=pool) as prepared:
        assert list(prepared({"s": 5, "b": [1, 1]})[1]) == list(prepared([1, 1, 5])[1]) == [5, 5, 2]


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


def test_a_tape_that_holds_a_branch_comes_with_a_warning(pool, require):
    def huber(x, data):
        if x[0] > 1:
            return x[0] - 0.5
        return 0.5 * x[0] ** 2

    require("reversediff-compiled")
    with pytest.warns(UserWarning, match=r"replays the choice .*test_prepared.py:\d+"):
        adbench.prepare(adbench.LogDensity(huber, dim=1), "reversediff-compiled", pool=pool).close()
