"""Rewrite a function's syntax so that what operator overloading cannot see goes through `hooks`."""

import ast
import itertools
from typing import Any

from adbench.frontends.numpy.exits import HOOKS, OWN_PREFIX, PlainIf, lower_exits, with_kept_flag
from adbench.frontends.numpy.syntax import assigned, contains, expression, statements, within_scope

# As the `operator` module names them.
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
}


def _hook(name: str, at: ast.AST, *arguments: ast.expr | str) -> ast.expr:
    parts = [expression(repr(part), at) if isinstance(part, str) else part for part in arguments]
    return ast.copy_location(ast.Call(expression(f"{HOOKS}.{name}", at), parts, []), at)


def _deferred(node: ast.expr) -> ast.expr:
    return expression("lambda: BODY", node, BODY=node)


def _can_defer(*nodes: ast.AST) -> bool:
    """Whether the expressions mean the same inside a lambda."""
    return not contains(nodes, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await) and not any(
        getattr(node, "id", None) == "super" for node in within_scope(nodes)
    )


class Rewriter(ast.NodeTransformer):
    """`private` is the prefix that Python gives to `__names` in the enclosing class, if there is one."""

    def __init__(self, private: str = "") -> None:
        self._private = private
        self._outer: set[str] = set()  # declared global or nonlocal
        self._numbers = itertools.count(1)

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        visited = [self.visit(statement) for statement in block]
        return [each for item in visited for each in (item if isinstance(item, list) else [item])]

    def _locals(self, nodes: list[Any]) -> tuple[str, ...]:
        return tuple(name for name in assigned(nodes) if name not in self._outer)

    def _attribute_name(self, name: str) -> str:
        return self._private + name if name.startswith("__") and not name.endswith("__") else name

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        enclosing = self._outer
        declared = [each for each in within_scope(node.body) if isinstance(each, ast.Global | ast.Nonlocal)]
        self._outer = {name for each in declared for name in each.names}
        node.body = [*declared, *self._block(lower_exits(node))]
        self._outer = enclosing
        return node

    def visit_Global(self, node: ast.stmt) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)  # moved to the top of its function

    visit_Nonlocal = visit_Global

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        inner = Rewriter("_" + node.name.lstrip("_"))
        node.body = [inner.visit(each) if isinstance(each, ast.FunctionDef) else each for each in node.body]
        return node

    def visit_AsyncFunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = self._block(node.body)
        return node

    def visit_PlainIf(self, node: PlainIf) -> ast.AST:
        plain = ast.If(node.test, self._block(node.body), self._block(node.orelse))
        return ast.copy_location(plain, node)

    def visit_If(self, node: ast.If) -> Any:
        if contains([*node.body, *node.orelse], ast.Yield, ast.YieldFrom):
            return self.generic_visit(node)
        names, branch = self._locals([*node.body, *node.orelse]), f"_ad_branch{next(self._numbers)}"
        template = f"""
{branch} = {HOOKS}.branch(TEST, {names!r})
if {branch} is not False:
    THEN
if {branch} is not True:
    if {branch} is not False:
        [{", ".join(names)}] = {branch}.switch({HOOKS}.locals())
    OTHERWISE
    if {branch} is not False:
        [{", ".join(names)}] = {branch}.merge({HOOKS}.locals())
"""
        test, then, otherwise = self.visit(node.test), self._block(node.body), self._block(node.orelse)
        return statements(template, node, TEST=test, THEN=then, OTHERWISE=otherwise)

    def visit_While(self, node: ast.While) -> Any:
        if contains([node], ast.Yield, ast.YieldFrom):
            return self.generic_visit(node)
        names, loop = self._locals([node.test, *node.body]), f"_ad_while{next(self._numbers)}"
        template = f"""
{loop} = {HOOKS}.loop_while({names!r})
while not {loop}.done:
    [{", ".join(names)}] = {loop}.begin({HOOKS}.locals())
    if not {loop}.done and {loop}.test(TEST):
        BODY
"""
        return statements(template, node, TEST=self.visit(node.test), BODY=self._block(node.body))

    def visit_For(self, node: ast.For) -> ast.AST:
        node.iter = _hook("steps", node, self.visit(node.iter))
        node.body = [*self._naming([node.target], node), *self._block(node.body)]
        node.target = self.visit(node.target)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = _hook("steps", node.iter, node.iter)
        return node

    def _naming(self, targets: list[Any], at: ast.AST) -> list[ast.stmt]:
        names = [name for name in assigned(targets) if not name.startswith(OWN_PREFIX)]
        return statements("\n".join(f"{HOOKS}.name({name}, {name!r})" for name in names), at)

    def _announcing(self, targets: list[Any], at: ast.AST) -> list[ast.stmt]:
        outer = [name for name in assigned(targets) if name in self._outer]
        return statements("\n".join(f"{HOOKS}.changing(lambda: {name})" for name in outer), at)

    def visit_Assign(self, node: ast.Assign) -> Any:
        before, after = self._announcing(node.targets, node), self._naming(node.targets, node)
        return [*before, self.generic_visit(node), *after]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return ast.copy_location(ast.Pass(), node)
        return self.visit(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target, op, value = node.target, _OPERATORS[type(node.op)], self.visit(node.value)
        if isinstance(target, ast.Name):
            old = self.visit(expression(target.id, node))
            assign = ast.copy_location(ast.Assign([target], _hook("update", node, op, old, value)), node)
            return [*self._announcing([target], node), assign, *self._naming([target], node)]
        if isinstance(target, ast.Subscript):
            call = _hook("update_item", node, op, self.visit(target.value), self._key(target.slice), value)
        else:
            name = self._attribute_name(target.attr)
            call = _hook("update_attribute", node, op, self.visit(target.value), name, value)
        return ast.copy_location(ast.Expr(call), node)

    def _key(self, key: ast.expr) -> ast.expr:
        key = self.visit(key)
        return (
            expression(f"{HOOKS}.key[KEY]", key, KEY=key) if isinstance(key, ast.Slice | ast.Tuple) else key
        )

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Load):
            return _hook("item", node, self.visit(node.value), self._key(node.slice))
        node.value, node.slice = _hook("Target", node, self.visit(node.value)), self.visit(node.slice)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if getattr(node.value, "id", "").startswith(OWN_PREFIX):
            return node
        if isinstance(node.ctx, ast.Load):
            return _hook("attribute", node, self.visit(node.value), self._attribute_name(node.attr))
        node.value = _hook("Target", node, self.visit(node.value))
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if not isinstance(node.ctx, ast.Load) or node.id.startswith(OWN_PREFIX):
            return node
        return _hook("load", node, node, node.id)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if getattr(getattr(node.func, "value", None), "id", "").startswith(OWN_PREFIX):
            is_around_users_code = getattr(node.func, "attr", None) == "entries"
            return self.generic_visit(node) if is_around_users_code else node
        called = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        if getattr(node.func, "id", None) == "sum" and len(node.args) == 1 and not node.keywords:
            self._filter_by_adding_zero(node.args[0])
        if called in ("sum", "fsum") and node.args and isinstance(node.args[0], ast.Name):
            node.args[0] = _hook("load_terms", node, node.args[0], node.args[0].id)
        elif called in ("append", "extend") and isinstance(
            terms := getattr(node.func, "value", None), ast.Name
        ):
            node.func.value = _hook("load_terms", node, terms, terms.id)  # type: ignore[attr-defined]
        self.generic_visit(node)
        node.func = _hook("call", node.func, node.func)
        return node

    def _filter_by_adding_zero(self, terms: ast.expr) -> None:
        """`sum(t for ... if test)` has a fixed number of terms once the test moves into the term."""
        if isinstance(terms, ast.GeneratorExp | ast.ListComp) and _can_defer(terms):
            tests = terms.generators[-1].ifs
            if kept := with_kept_flag(terms.generators[-1], f"_ad_kept_term{next(self._numbers)}"):
                tests.insert(0, kept)
            while tests:
                terms.elt = expression("TERM if TEST else 0", terms.elt, TERM=terms.elt, TEST=tests.pop())

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return _hook("binary", node, _OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _hook("negate", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        deferrable = _can_defer(node.body, node.orelse)
        self.generic_visit(node)
        return (
            _hook("choose", node, node.test, _deferred(node.body), _deferred(node.orelse))
            if deferrable
            else node
        )

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        deferrable = _can_defer(*node.values[1:])
        self.generic_visit(node)
        if not deferrable:
            return node
        name, rest = "both" if isinstance(node.op, ast.And) else "either", node.values[-1]
        for value in reversed(node.values[:-1]):
            rest = _hook(name, node, value, _deferred(rest))
        return rest

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1 or not _can_defer(node):
            return self.generic_visit(node)
        # a < b < c is (lambda left, right: left < right and right < c)(a, b), which evaluates b once.
        left, right = (f"_ad_side{next(self._numbers)}" for _ in range(2))
        first = ast.Compare(expression(left, node), node.ops[:1], [expression(right, node)])
        rest = ast.Compare(expression(right, node), node.ops[1:], node.comparators[1:])
        both = expression(
            "FIRST and REST", node, FIRST=ast.copy_location(first, node), REST=ast.copy_location(rest, node)
        )
        return expression(
            f"(lambda {left}, {right}: BOTH)(A, B)",
            node,
            BOTH=self.visit(both),
            A=self.visit(node.left),
            B=self.visit(node.comparators[0]),
        )
