"""Make the rewritten twin of a user's function, which shares its globals, closure and defaults."""

import __future__

import ast
import functools
import itertools
import linecache
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from adbench.frontends.numpy.exits import HOOKS
from adbench.frontends.numpy.rewrite import Rewriter
from adbench.frontends.numpy.sources import file_of
from adbench.frontends.numpy.syntax import find_definition, statements

_NAME = "_ad_function"


@dataclass(frozen=True)
class Twin:
    code: CodeType
    numbers: frozenset[float]  # those written in its source

    def bind(self, function: FunctionType, hooks: Any) -> FunctionType:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        cells[HOOKS] = CellType(hooks)
        closure = tuple(cells[name] for name in self.code.co_freevars)
        twin = FunctionType(
            self.code, function.__globals__, function.__name__, function.__defaults__, closure
        )
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin


def is_rewritten(function: FunctionType) -> bool:
    return HOOKS in function.__code__.co_freevars


def twin_of(function: FunctionType) -> Twin | None:
    """None if the source cannot be found."""
    code = function.__code__
    file = file_of(code, function.__globals__)
    # Equal code objects can come from different files, or from one that was edited and loaded again.
    return None if file is None else _twin(code, file, id(code))


def _text_of(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


@functools.lru_cache(maxsize=1024)
def _twin(code: CodeType, file: str, _identity: int) -> Twin | None:
    spans: list[Any] = [span for span in code.co_positions() if None not in span and span[2:] != (0, 0)]
    node: Any = find_definition(_text_of(file), code.co_name, code.co_firstlineno, spans)
    if node is None or isinstance(node, ast.AsyncFunctionDef):
        return None
    numbers = frozenset(
        float(each.value)  # type: ignore[arg-type]
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and type(each.value) in (int, float)
    )
    if isinstance(node, ast.Lambda):
        arguments = node.args
        (node,) = statements(f"def {_NAME}(): return BODY", node.body, BODY=node.body)
        node.args = arguments
    # Decorators and defaults have been evaluated already, in a scope that is gone.
    node.name, node.decorator_list, node.returns = _NAME, [], None
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None

    # A class of the same name, bar leading underscores, mangles private names as the original did.
    parts = code.co_qualname.split(".")
    classes = [name for name, then in itertools.pairwise(parts) if "<" not in name and then != "<locals>"]
    owner = classes[-1].lstrip("_") if classes else ""
    body = [Rewriter(f"_{owner}" if owner else "").visit(node)]
    if owner:
        body = statements(f"class _______{owner}:\n BODY", node, BODY=body)
    free = ", ".join([HOOKS, *code.co_freevars])
    module = ast.Module(statements(f"def _ad_scope({free}):\n BODY", node, BODY=body), [])
    flags = code.co_flags & __future__.annotations.compiler_flag
    compiled = compile(ast.fix_missing_locations(module), file, "exec", flags, dont_inherit=True)
    while compiled.co_name != _NAME:
        compiled = next(each for each in compiled.co_consts if isinstance(each, CodeType))
    return Twin(compiled.replace(co_name=code.co_name, co_qualname=code.co_qualname), numbers)
