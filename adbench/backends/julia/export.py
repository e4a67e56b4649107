"""Generated code, its data and a script that differentiates it, for plain Julia."""

import re
from pathlib import Path

import numpy as np

from adbench.backends.julia.data import pack
from adbench.backends.julia.installation import PACKAGE
from adbench.backends.julia.options import JuliaCode

_PACKAGES = ("ForwardDiff", "LogExpFunctions", "NaNMath", "ReverseDiff", "SpecialFunctions")
# How each backend prepares and differentiates. {operator} is gradient or jacobian.
_DERIVATIVES = {
    "forwarddiff": (
        "config = ForwardDiff.{Operator}Config(f, x0)",
        "{operator} = ForwardDiff.{operator}(f, x0, config)",
    ),
    "reversediff": (
        "config = ReverseDiff.{Operator}Config(x0)",
        "{operator} = ReverseDiff.{operator}(f, x0, config)",
    ),
    "reversediff-compiled": (
        "tape = ReverseDiff.compile(ReverseDiff.{Operator}Tape(f, x0))",
        "{operator} = ReverseDiff.{operator}!(tape, x0)",
    ),
}
_SCRIPT = """\
# Needs: using Pkg; Pkg.add([{packages}])
import ForwardDiff, ReverseDiff

module Model
include("prelude.jl")

{source}end

(; x0, data) = open(joinpath(@__DIR__, "{backend}.bin")) do io
    {reader}
end
f = Base.Fix2(Model.{entry}, data)

{derivative}
println("value: ", f(x0))
println("{operator}: ", {operator})
"""


def export(code: JuliaCode, x0: np.ndarray, folder: Path) -> list[Path]:
    """Write one backend's script, its data, and the helper functions that all backends share."""
    reader, data = pack({"x0": x0, "data": code.data})
    operator = "gradient" if code.scalar else "jacobian"
    script = _SCRIPT.format(
        packages=", ".join(f'"{name}"' for name in _PACKAGES),
        source=code.source,
        backend=code.backend,
        reader=reader,
        entry=code.entry,
        derivative="\n".join(_DERIVATIVES[code.backend]).format(operator=operator, Operator=operator.title()),
        operator=operator,
    )
    files = {
        f"{code.backend}.jl": script.encode(),
        f"{code.backend}.bin": data,
        "prelude.jl": _prelude().encode(),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def _prelude() -> str:
    def text(name: str) -> str:
        return (PACKAGE / "src" / name).read_text(encoding="utf-8")

    return re.sub(
        r'^include\("(.+)"\)$', lambda found: text(found[1]), text("prelude.jl"), flags=re.MULTILINE
    )
