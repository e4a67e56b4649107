"""JAX as the user's process sees it. Nothing here imports JAX."""

from collections.abc import Callable
from dataclasses import replace

from adbench.backends.contract import Code
from adbench.backends.jax.emitter import JaxWriter
from adbench.backends.python.runtime import PythonRuntime
from adbench.program.graph import Program


class JaxRuntime(PythonRuntime):
    name = "jax"
    backends = ("jax",)
    options = ("jax:forward",)
    spellings = {
        "library": "jnp",
        "kind": "jax.Array",
        "array": "jnp.asarray",
        "cast": "entry.astype(saved.dtype)",
    }

    def variants(self, dim: int) -> tuple[str, ...]:
        return self.options

    def environment(self, backend: str, threads: int, progress: Callable[[str], None]) -> dict[str, str]:
        return super().environment(backend, threads, progress) | {
            "JAX_PLATFORMS": "cpu",
            # XLA sizes its thread pools by this.
            "PJRT_NPROC": str(threads),
            # A cache on disk would hide the time that compiling takes.
            "JAX_ENABLE_COMPILATION_CACHE": "false",
        }

    def emit(self, program: Program, backend: str) -> Code:
        code = JaxWriter(program).code()
        if not any(node.op == "ode" for node in program.body.walk()):
            return code
        writer = JaxWriter(program)
        writer.forward = True
        forward = writer.code()
        return forward if backend == "jax:forward" else replace(code, forward_source=forward.source)

    def unfused(self, backend: str) -> str | None:
        return f"{backend}:unfused"

    def demonstration(self, code: Code) -> str:
        # Reverse mode cannot pass through a while loop.
        transform = "jacfwd" if "lax.while_loop(" in code.source else "jacrev"
        return (
            f"    value = jax.jit({code.entry})(x, data)\n"
            f"    derivative = jax.jit(jax.{transform}({code.entry}))(x, data)"
        )


RUNTIME = JaxRuntime()
