"""The row `gradient`, as the user's process sees it."""

from adbench.backends.contract import Code, Finding
from adbench.backends.python.runtime import PythonRuntime, as_code
from adbench.errors import UnsupportedError
from adbench.frontends.native.packing import pack
from adbench.problem.definition import Problem


class NumpyRuntime(PythonRuntime):
    name = "numpy"
    backends = ()
    options = ("gradient",)

    def extras(self, problem: Problem, operators: tuple[str, ...]) -> tuple[str, ...]:
        return self.options if problem.gradient is not None and "gradient" in operators else ()

    def native(self, problem: Problem, terms: bool) -> Code:
        if problem.function is None or problem.gradient is None:
            raise UnsupportedError(
                "A hand-written gradient is checked and timed together with a NumPy function."
            )
        return as_code(pack(problem, (problem.function, problem.gradient), terms, convert=False))

    def diagnose(self) -> list[Finding]:
        return []


RUNTIME = NumpyRuntime()
