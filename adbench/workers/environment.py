"""The variables that a worker starts with. A time must not depend on who started the run."""

import os

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Settings of the allocator, and aids to debugging. Dask's workers set MALLOC_TRIM_THRESHOLD_, which makes
# every large array a fresh trip to the kernel.
_DROPPED = (
    "MALLOC_",
    "GLIBC_TUNABLES",
    "PYTHONMALLOC",
    "PYTHONDEVMODE",
    "PYTHONTRACEMALLOC",
    "JAX_DISABLE_",
    "JAX_DEBUG_",
)
# What users set on purpose to change the libraries' speed. These are kept, and stored with the run.
_STORED = (
    "LD_PRELOAD",
    "XLA_FLAGS",
    "ATEN_CPU_CAPABILITY",
    "OPENBLAS_CORETYPE",
    "MKL_ENABLE_INSTRUCTIONS",
    "MKL_CBWR",
    "JULIA_CPU_TARGET",
    "JULIA_HEAP_SIZE_HINT",
    "PYTHON_JULIACALL_OPTLEVEL",
    "PYTHON_JULIACALL_CHECK_BOUNDS",
    "PYTHON_JULIACALL_HEAP_SIZE_HINT",
)


def for_worker(threads: int | None) -> dict[str, str]:
    kept = {name: text for name, text in os.environ.items() if not name.startswith(_DROPPED)}
    return kept | dict.fromkeys(_THREADS if threads else (), str(threads))


def affecting_speed() -> dict[str, str]:
    return {name: os.environ[name] for name in _STORED if name in os.environ}
