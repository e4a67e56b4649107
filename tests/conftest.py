import functools
import importlib.util
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
BACKENDS = ("forwarddiff", "reversediff", "reversediff-compiled", "torch", "jax")
POSTERIORS = (
    "eight_schools_noncentered kidscore_momiq logmesquite blr arK arma11 garch11 gp_pois_regr "
    "low_dim_gauss_mix radon_hierarchical_intercept_noncentered"
)

# Tests neither queue behind the user's own runs nor touch what `fastest` remembers for them.
_SCRATCH = tempfile.TemporaryDirectory(prefix="adbench-tests-")
os.environ.update(ADBENCH_LOCK=f"{_SCRATCH.name}/lock", ADBENCH_CACHE=f"{_SCRATCH.name}/cache")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if (marker := item.get_closest_marker("long_on")) and item.callspec.params["backend"] in marker.args:
            item.add_marker("long")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the outside test cases in ../shared are absent")
    return SHARED


@pytest.fixture(scope="session")
def shared_module(shared):
    @functools.cache
    def load(relative):
        name = "shared_" + relative.removesuffix(".py").replace("/", "_")
        spec = importlib.util.spec_from_file_location(name, shared / relative)
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture(params=POSTERIORS.split())
def posterior(request, shared, shared_module):
    """A problem that starts at the point of CmdStan's gradient, and that gradient."""
    import adbench

    name = request.param
    expected = json.loads((shared / "posteriordb/expected.json").read_text())[name]
    entries = json.loads((shared / f"posteriordb/data/{expected['data']}.json").read_text())
    data = {key: np.array(entry) if isinstance(entry, list) else entry for key, entry in entries.items()}
    function = getattr(shared_module("posteriordb/models.py"), name)
    return adbench.LogDensity(function, data, x0=expected["x"]), np.array(expected["gradient"])


@functools.cache
def why_unavailable(backend):
    from adbench.backends.registry import runtime_of
    from adbench.errors import UnavailableError

    try:
        runtime_of(backend).environment(backend, 1, lambda message: None)
    except UnavailableError as error:
        return str(error)
    return None


@pytest.fixture(scope="session")
def require():
    """`require("forwarddiff")` skips the test, with the reason, where that backend is not installed."""

    def skip_without(backend):
        if reason := why_unavailable(backend):
            pytest.skip(f"{backend} is unavailable: {reason}")

    return skip_without


@pytest.fixture(params=BACKENDS)
def backend(request, require):
    require(request.param)
    return request.param


@pytest.fixture(scope="session")
def available_backends():
    return [backend for backend in BACKENDS if why_unavailable(backend) is None]


@pytest.fixture(scope="session")
def pool():
    from adbench.backends.pool import Pool

    with Pool() as workers:
        yield workers


@pytest.fixture(scope="session")
def keeps_reading():
    """`keeps_reading("jax")` holds a translation, so that later ones find its worker running."""
    from adbench.frontends.registry import translate
    from adbench.problem.definition import Function

    return functools.cache(lambda runtime: translate(Function(native={runtime: lambda x, data: x}, dim=1)))
