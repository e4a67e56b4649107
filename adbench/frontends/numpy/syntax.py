"""Helpers for building and reading Python syntax trees."""

import ast
import copy
import functools
from collections.abc import Iterable, Iterator
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def statements(template: str, at: ast.AST, **parts: Any) -> list[ast.stmt]:
    """Parse `template` at the position of `at`. A name in `parts` stands for an expression or a block."""

    class Fill(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            return parts.get(node.id, node)

        def visit_Expr(self, node: ast.Expr) -> Any:
            block = parts.get(getattr(node.value, "id", ""))
            if isinstance(block, list):
                return block or ast.copy_location(ast.Pass(), node)
            return self.generic_visit(node)

    tree = ast.parse(template)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            line = getattr(at, "lineno", 1)
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return Fill().visit(tree).body


def expression(template: str, at: ast.AST, **parts: Any) -> ast.expr:
    (statement,) = statements(f"({template})", at, **parts)
    assert isinstance(statement, ast.Expr)
    return statement.value


def within_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and their descendants, but not the insides of functions and classes."""
    for node in nodes:
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            children = ast.iter_child_nodes(node)
            skipped = node.target if isinstance(node, ast.comprehension) else None
            yield from within_scope(child for child in children if child is not skipped)


def assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names = []
    for node in within_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
    return list(dict.fromkeys(names))


def contains(nodes: Iterable[ast.AST], *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in within_scope(nodes))


@functools.lru_cache(maxsize=64)
def _definitions(text: str) -> list[ast.AST]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, FUNCTIONS)]


def find_definition(text: str, name: str, line: int, spans: list[tuple[int, int, int, int]]) -> Any:
    """A copy of the definition that starts on `line`. `spans` of its code tell lambdas on one line apart."""
    try:
        definitions: list[Any] = _definitions(text)
    except (SyntaxError, ValueError):
        return None
    found = [
        node
        for node in definitions
        if getattr(node, "name", "<lambda>") == name
        and line == min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    ]
    if len(found) > 1:
        found = [
            node
            for node in found
            if all(
                (node.body.lineno, node.body.col_offset) <= (first, start)
                and (last, stop) <= (node.body.end_lineno, node.body.end_col_offset)
                for first, last, start, stop in spans
            )
        ]
    return copy.deepcopy(found[-1]) if found else None
