"""Generated code, its data and a script that differentiates it, for plain Julia."""

import re
from pathlib import Path

import numpy as np

from adbench.backends.contract import Interface
from adbench.backends.julia.builds import RIVAL_PACKAGES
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
    **{
        backend: (
            "import DifferentiationInterface as DI",
            f"backend = DI.Auto{packages[-1]}()",
            "preparation = DI.prepare_{operator}(f, backend, x0)",
            "{operator} = DI.{operator}(f, preparation, backend, x0)",
        )
        for backend, packages in RIVAL_PACKAGES.items()
    },
}
_PREPARED = (
    "This takes SAVED.data alone, as the work on the raw data could not be written out. Export it again."
)
_SCRIPT = """\
# Needs: using Pkg; Pkg.add([{packages}])
import ForwardDiff, ReverseDiff

module Model
{includes}

{source}end

const SAVED = open(joinpath(@__DIR__, "{backend}.bin")) do io
    {reader}
end

"The function of x alone, on a NamedTuple, Dict or DataFrame like `SAVED.data`. Indices count from zero."
function objective(data)
    data = {given}
    has(key) = data isa AbstractDict ? haskey(data, key) || haskey(data, String(key)) : hasproperty(data, key)
    at(key) = data isa AbstractDict ? get(() -> data[String(key)], data, key) : getproperty(data, key)
    for (key, setting) in pairs(SAVED.settings)
        has(key) && at(key) != setting && error("This was exported for $key = $setting. Export it again.")
    end
    found = Pair{{Symbol,Any}}[]
    for ((key, saved), field) in zip(pairs(SAVED.data), SAVED.fields)
        if !has(key)
            {needed} && error({missing})
            continue
        end
        size(at(key)) == size(saved) || error("This was exported for $key of size $(size(saved)).")
        isempty(field) || push!(found, Symbol(field) => convert(typeof(saved), at(key)))
    end
    return Base.Fix2(Model.{entry}, (; SAVED.constants..., found...))
end

x0, f = SAVED.x0, objective({loaded})

{derivative}
println("value: ", f(x0))
println("{operator}: ", {operator})
"""


def export(code: JuliaCode, interface: Interface, x0: np.ndarray, folder: Path) -> list[Path]:
    """Write one backend's script, its data, and the helper functions that all backends share."""
    reader, data = pack(
        {
            "x0": x0,
            "data": {entry.key or "data": entry.array for entry in interface.entries},
            "fields": tuple(entry.field for entry in interface.entries),
            "settings": interface.settings,
            "constants": code.data,
        }
    )
    operator = "gradient" if code.scalar else "jacobian"
    rivals, preludes = RIVAL_PACKAGES.get(code.backend, ()), [PACKAGE / "src" / "prelude.jl"]
    if rivals:
        preludes.append(PACKAGE / "ext" / f"prelude_{code.backend}.jl")
    script = _SCRIPT.format(
        packages=", ".join(f'"{name}"' for name in (*_PACKAGES, *rivals)),
        includes="\n".join(f'include("{prelude.name}")' for prelude in preludes),
        source=code.source,
        backend=code.backend,
        reader=reader,
        entry=code.entry,
        given="(; data)" if interface.whole else "something(data, (;))",
        loaded="SAVED.data.data" if interface.whole else "SAVED.data",
        needed="!isempty(field)" if interface.raw else "true",
        missing='"The data has no entry $key."' if interface.raw else f'"{_PREPARED}"',
        derivative="\n".join(_DERIVATIVES[code.backend]).format(operator=operator, Operator=operator.title()),
        operator=operator,
    )
    files = {
        f"{code.backend}.jl": script.encode(),
        f"{code.backend}.bin": data,
        **{prelude.name: _whole(prelude).encode() for prelude in preludes},
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def _whole(file: Path) -> str:
    """Its text, with that of the files which it includes."""
    text = file.read_text(encoding="utf-8")
    return re.sub(r'^include\("(.+)"\)$', lambda found: _whole(file.with_name(found[1])), text, flags=re.M)
