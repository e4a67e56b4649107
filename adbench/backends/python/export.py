"""Generated Python, its data and a script that differentiates it."""

from pathlib import Path

import numpy as np

from adbench.backends.contract import Code, Interface

_REST = '''

# Each entry of the data, and what the function calls it. One that it has no name for fixed only its sizes.
_ENTRIES = {entries!r}
_SETTINGS = {settings!r}
with np.load(__file__.removesuffix(".py") + ".npz") as _file:
    _X0 = {array}(_file["x0"])
    _SAVED = {{key: {array}(_file[f"entry.{{at}}"]) for at, key in enumerate(_ENTRIES)}}
    _CONSTANTS = {{key[6:]: {array}(_file[key]) for key in _file if key.startswith("array.")}}
    _CONSTANTS |= {{key[7:]: _file[key].item() for key in _file if key.startswith("number.")}}


def _checked(data):
    """What the function reads, from data whose shapes and types are those that it was exported with."""
    data = {given}
    for key, setting in _SETTINGS.items():
        if key in data and data[key] != setting:
            raise ValueError(f"This was exported for {{key}} = {{setting!r}}. Export it again for this data.")
    found = dict(_CONSTANTS)
    for key, name in _ENTRIES.items():
        if key not in data:
            if {needed}:
                raise ValueError({missing})
            continue
        entry, saved = data[key], _SAVED[key]
        entry = entry if isinstance(entry, {kind}) else {array}(np.array(entry))
        if entry.shape != saved.shape or {library}.promote_types(entry.dtype, saved.dtype) != saved.dtype:
            wanted = f"{{saved.dtype}} of shape {{tuple(saved.shape)}}"
            raise ValueError(f"This was exported for {{key or 'data'}} as {{wanted}}. Export it again.")
        found[name] = {cast}
    return found


def load():
    """The starting point and the data that the function was exported with."""
    return _X0, {loaded}


if __name__ == "__main__":
    x, data = load()
{demonstration}
    print("value", value.tolist())
    print("gradient" if value.ndim == 0 else "jacobian", derivative.tolist())
'''
_PREPARED = (
    "This function takes the prepared data that load() gives, since the work on the raw data could not be "
    "written out. For other data, export it again."
)


def write(
    code: Code,
    interface: Interface,
    x0: np.ndarray,
    script: Path,
    library: dict[str, str],
    demonstration: str,
) -> list[Path]:
    """`library` spells its module, its array type (`kind`), a new `array` and a `cast` of an entry."""
    header = f"def {code.entry}(x, data):\n"
    rest = _REST.format(
        entries={entry.key: entry.field for entry in interface.entries},
        settings=interface.settings,
        given='{"": data}' if interface.whole else "{} if data is None else data",
        needed="name" if interface.raw else "key",
        missing='f"The data has no entry {key!r}."' if interface.raw else repr(_PREPARED),
        loaded='_SAVED[""]' if interface.whole else "dict(_SAVED)",
        demonstration=demonstration,
        **library,
    )
    script.write_text(code.source.replace(header, f"{header}    data = _checked(data)\n") + rest, "utf-8")
    saved = {f"entry.{at}": entry.array for at, entry in enumerate(interface.entries)}
    for name, constant in code.data.items():
        saved[f"{'array' if isinstance(constant, np.ndarray) else 'number'}.{name}"] = constant
    np.savez(script.with_suffix(".npz"), x0=x0, **saved)  # type: ignore[arg-type]
    return [script, script.with_suffix(".npz")]
