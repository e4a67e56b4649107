"""Turn `return`, `break`, `continue` and `raise` into flags, so that both arms of a branch can run."""

import ast
import copy
import itertools
from dataclasses import dataclass

from adbench.frontends.numpy.syntax import contains, expression, statements, within_scope

OWN_PREFIX = "_ad_"
HOOKS = "_ad_hooks"
RETURNED = "_ad_returned"


class PlainIf(ast.If):
    """A test of ours, which never depends on the parameters."""


@dataclass(frozen=True)
class _Flags:
    stop: str  # the loop is over
    skip: str  # this step is over


def lower_exits(function: ast.FunctionDef) -> list[ast.stmt]:
    """The function's body, with one `return` at its end."""
    body, _ = _Lowering().block([*function.body, *statements("return None", function.body[-1])], ())
    template = f"""
{RETURNED} = False
_ad_result = {HOOKS}.UNDEFINED
BODY
return {HOOKS}.result(_ad_result)
"""
    return statements(template, function, BODY=body)


def _always_exits(block: list[ast.stmt]) -> bool:
    return any(
        isinstance(statement, ast.Return | ast.Break | ast.Continue | ast.Raise)
        or (
            isinstance(statement, ast.If)
            and _always_exits(statement.body)
            and _always_exits(statement.orelse)
        )
        for statement in block
    )


def _range_either_way(loop: ast.For, number: int) -> list[ast.stmt]:
    """The loop as it is, and as a `while` for when the range's end depends on the parameters."""
    bounds, at, stop, step = (f"_ad_{name}{number}" for name in ("bounds", "at", "end", "stride"))
    template = f"""
{bounds} = BOUNDS
if {HOOKS}.is_open_range(range, {bounds}):
    {at}, {stop}, {step} = {HOOKS}.range_bounds(*{bounds})
    while {at} < {stop} if {step} > 0 else {at} > {stop}:
        TAKE
        {at} = {at} + {step}
        BODY
    else:
        ORELSE
else:
    LOOP
"""
    counted = copy.deepcopy(loop)
    given = ast.copy_location(ast.Tuple(loop.iter.args, ast.Load()), loop)  # type: ignore[attr-defined]
    take = ast.copy_location(ast.Assign([counted.target], expression(at, loop)), loop)
    loop.iter = expression(f"range(*{bounds}).__iter__()", loop)
    parts = {"BOUNDS": given, "TAKE": [take], "BODY": counted.body, "ORELSE": counted.orelse, "LOOP": [loop]}
    return statements(template, loop, **parts)


def with_kept_flag(loop: ast.For | ast.comprehension, name: str) -> ast.expr | None:
    """Let a loop that may run over a selection by a mask take every entry, with a flag for those selected."""
    called = getattr(loop.iter, "func", None)
    if (
        getattr(called, "id", None) in ("range", "zip", "enumerate")
        or getattr(called, "attr", None) == "__iter__"
    ):
        return None
    flag = ast.copy_location(ast.Name(name, ast.Store()), loop.target)
    loop.target = ast.copy_location(ast.Tuple([flag, loop.target], ast.Store()), loop.target)
    entries = expression(f"{HOOKS}.entries", loop.iter)
    loop.iter = ast.copy_location(ast.Call(entries, [loop.iter], []), loop.iter)
    return expression(name, loop.target)


def _unless(flag: str, block: list[ast.stmt], at: ast.AST) -> list[ast.stmt]:
    """Run the block unless the flag is set. Within each arm the flag is known."""
    template = f"if not {flag}:\n {flag} = False\n BLOCK\nelse:\n {flag} = True"
    return statements(template, at, BLOCK=block) if block else []


def _set_all(loops: tuple[_Flags, ...], value: bool) -> str:
    return " = ".join([RETURNED, *(f"{loop.stop} = {loop.skip}" for loop in loops), str(value)])


class _Lowering:
    """Each method gives the new statements and the kinds of exit that they may take."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def block(self, block: list[ast.stmt], loops: tuple[_Flags, ...]) -> tuple[list[ast.stmt], set[str]]:
        lowered: list[ast.stmt] = []
        for position, statement in enumerate(block):
            rest = block[position + 1 :]
            if isinstance(statement, ast.Assert):
                template = "if not TEST:\n raise AssertionError"
                (statement,) = statements(template, statement, TEST=statement.test)
            if _always_exits([statement]):
                rest = []
            elif isinstance(statement, ast.If):
                # After `if test: return` the rest is the other arm, as one would write it without `return`.
                for exiting, other in (
                    (statement.body, statement.orelse),
                    (statement.orelse, statement.body),
                ):
                    if rest and _always_exits(exiting):
                        other += rest
                        rest = []
            new, exits = self.statement(statement, loops)
            lowered += new
            if exits:
                following, more = self.block(rest, loops)
                return lowered + _unless(self._flag(exits, loops), following, statement), exits | more
        return lowered, set()

    def _flag(self, exits: set[str], loops: tuple[_Flags, ...]) -> str:
        return RETURNED if exits <= {"return"} else loops[-1].skip

    def statement(self, node: ast.stmt, loops: tuple[_Flags, ...]) -> tuple[list[ast.stmt], set[str]]:
        match node:
            case ast.Return():
                value = node.value or expression("None", node)
                return statements(f"_ad_result = VALUE\n{_set_all(loops, True)}", node, VALUE=value), {
                    "return"
                }
            case ast.Break():
                return statements(f"{loops[-1].stop} = {loops[-1].skip} = True", node), {"break"}
            case ast.Continue():
                return statements(f"{loops[-1].skip} = True", node), {"continue"}
            case ast.Raise():
                kind = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
                test = expression(
                    f"{HOOKS}.raising(lambda: KIND)",
                    node,
                    KIND=copy.deepcopy(kind) or expression("None", node),
                )
                leave = ast.copy_location(
                    PlainIf(test, statements(_set_all(loops, True), node), [node]), node
                )
                return [leave], {"return"}
            case ast.For(iter=ast.Call(func=ast.Name("range"), keywords=[])) if not contains(
                [node], ast.Yield
            ):
                return self.block(_range_either_way(node, next(self._numbers)), loops)
            case ast.For() | ast.While():
                return self._loop(node, loops)
            case ast.Try():
                return self._try(node, loops)
            case ast.If() | ast.With() | ast.Match():
                exits: set[str] = set()
                for holder in getattr(node, "cases", [node]):
                    for field in ("body", "orelse"):
                        if getattr(holder, field, None):
                            lowered, more = self.block(getattr(holder, field), loops)
                            setattr(holder, field, lowered)
                            exits |= more
                return [node], exits
        return [node], set()

    def _loop(self, node: ast.For | ast.While, loops: tuple[_Flags, ...]) -> tuple[list[ast.stmt], set[str]]:
        number = next(self._numbers)
        if isinstance(node, ast.For) and (kept := with_kept_flag(node, f"_ad_kept{number}")):
            node.body = statements("if KEPT:\n BODY", node, KEPT=kept, BODY=node.body)
        flags = _Flags(f"_ad_stop{number}", f"_ad_skip{number}")
        node.body, exits = self.block(node.body, (*loops, flags))
        orelse, after = self.block(node.orelse, loops)
        node.orelse = []
        if not exits:
            return [node, *orelse], after
        node.body[:0] = statements(f"{flags.skip} = False", node)
        if exits == {"continue"}:
            return [node, *orelse], after
        stop = flags.stop if "break" in exits else RETURNED
        if isinstance(node, ast.While):
            node.test = expression(f"not {stop} and TEST", node, TEST=node.test)
            node.body[:0] = statements(f"{stop} = False", node)
        else:
            # The target is set under the guard, so that it keeps its value from the step that left the loop.
            item = f"_ad_item{number}"
            take = ast.copy_location(ast.Assign([node.target], expression(item, node)), node)
            node.target = ast.copy_location(ast.Name(item, ast.Store()), node)
            leave = PlainIf(expression(f"{stop} is True", node), [ast.copy_location(ast.Break(), node)], [])
            node.body = [*_unless(stop, [take, *node.body], node), ast.copy_location(leave, node)]
        start = statements(f"{flags.stop} = False", node)
        return [*start, node, *_unless(stop, orelse, node)], (exits & {"return"}) | after

    def _try(self, node: ast.Try, loops: tuple[_Flags, ...]) -> tuple[list[ast.stmt], set[str]]:
        attempt = f"_ad_attempt{next(self._numbers)}"
        body, exits = self.block(node.body, loops)
        node.body = statements(f"with {attempt}:\n BODY", node, BODY=body) if node.handlers else body
        orelse, more = self.block(node.orelse, loops)
        node.orelse = _unless(self._flag(exits, loops), orelse, node) if exits else orelse
        exits |= more
        late: list[ast.stmt] = []
        for handler in node.handlers:
            handler.body, more = self.block(handler.body, loops)
            exits |= more
            if contains(handler.body, ast.Global, ast.Nonlocal):
                continue
            # The clause again, for what would be raised at other parameter values.
            bind = f"{handler.name} = Exception()" if handler.name else "pass"
            late += statements(
                f"if {attempt}.caught(lambda: KINDS):\n {_set_all(loops, False)}\n {bind}\n BODY",
                handler,
                KINDS=copy.deepcopy(handler.type) or expression("BaseException", handler),
                BODY=copy.deepcopy(handler.body),
            )
        if any(
            isinstance(part, ast.Return | ast.Break | ast.Continue) for part in within_scope(node.finalbody)
        ):
            node.finalbody, more = self.block(node.finalbody, loops)
            exits |= more
        return [*statements(f"{attempt} = {HOOKS}.Attempt()", node), node, *late], exits
