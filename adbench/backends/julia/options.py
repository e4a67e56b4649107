"""The Julia backends and their variants, and the records that travel to their worker."""

import re
from dataclasses import dataclass

from adbench.backends.contract import Code
from adbench.backends.julia.builds import NAN_SAFE, RIVAL_PACKAGES, STANDARD
from adbench.backends.julia.dialects import DIALECTS, Dialect

BACKENDS = ("forwarddiff", "reversediff", "reversediff-compiled")
# Beyond this a dual number is a tuple that takes Julia minutes to compile.
LARGEST_CHUNK = 128


@dataclass(frozen=True)
class Options:
    backend: str  # a key of DIALECTS
    chunk: int = 0  # zero is ForwardDiff's own choice
    build: str = STANDARD

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.backend]

    @property
    def records(self) -> bool:
        return self.dialect.records


@dataclass(frozen=True)
class JuliaCode(Code):
    """Generated code, which suits the backend that it was written for."""

    backend: str = BACKENDS[0]
    scalar: bool = True


@dataclass(frozen=True)
class NativeEntry:
    """The user's file, and the Julia expression that makes a flat function of what it defines."""

    path: str
    expression: str


def parse(name: str) -> Options | None:
    """What `name` asks for, or None if it is no Julia backend."""
    if name in BACKENDS:
        return Options(name)
    if name in RIVAL_PACKAGES:
        return Options(name, build=name)
    if name == NAN_SAFE:
        return Options("forwarddiff", build=NAN_SAFE)
    found = re.fullmatch(r"forwarddiff:chunk=([1-9][0-9]{0,2})", name)
    return Options("forwarddiff", int(found[1])) if found and int(found[1]) <= LARGEST_CHUNK else None


def options_of(name: str) -> Options:
    options = parse(name)
    assert options is not None, f"{name} is not a Julia backend"
    return options
