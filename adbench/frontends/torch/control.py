"""Python's control flow in PyTorch code, of which one run shows one path and no loop."""

import ast
import contextlib
import functools
import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from adbench.frontends.native.lowering import Lowering, Refusal, like
from adbench.frontends.numpy.trace import Loop
from adbench.problem.authorship import is_users_file
from adbench.program.graph import Block, Node, Source, Value

# Each path is one more run, and one more copy of the rest of the function.
_MOST_PATHS = 32


@dataclass
class _Choice:
    position: int  # among the nodes
    test: Value
    outcome: bool
    source: Source | None


@dataclass
class Choices:
    """The branches on x in one run. The first take the `forced` outcomes, and the rest their own."""

    forced: Sequence[bool] = ()
    made: list[_Choice] = field(default_factory=list)
    last_asker: CodeType | None = None

    def choose(self, builder: Lowering, test: Value, outcome: bool) -> bool:
        if test.constant is not None:
            return bool(test.constant)
        if len(self.made) >= _MOST_PATHS:
            raise _too_many(builder.line)
        outcome = self.forced[len(self.made)] if len(self.made) < len(self.forced) else outcome
        self.made.append(_Choice(builder.position, test, outcome, builder.line))
        return outcome


def _too_many(source: Source | None) -> Refusal:
    return Refusal(f"Python control flow on tensors with more than {_MOST_PATHS} paths", source)


def every_path(run: Callable[[Choices], Block]) -> Block:
    """A tree of branches, from one run for each way through them.

    The arm that a run did not take is another whole run. `simplify` removes what that repeats.
    """
    paths = 0

    def tree(forced: Sequence[bool]) -> Block:
        nonlocal paths
        choices, paths = Choices(forced), paths + 1
        block = run(choices)
        nodes, results = block.nodes, block.results
        for depth, choice in reversed(list(enumerate(choices.made))[len(forced) :]):
            if paths >= _MOST_PATHS:
                raise _too_many(choice.source)
            other = tree([*(each.outcome for each in choices.made[:depth]), not choice.outcome])
            if other.results[0].shape != results[0].shape:
                raise Refusal("A branch whose arms give results of different shapes", choice.source)
            arms = Block((), nodes[choice.position :], results), Block((), other.nodes, other.results)
            results = (like(results[0]),)
            branch = Node(
                "cond", (choice.test,), results, {}, arms[:: 1 if choice.outcome else -1], choice.source
            )
            nodes = [*nodes[: choice.position], branch]
        return Block(block.parameters, nodes, results)

    return tree(())


@contextlib.contextmanager
def watching_loops(builder: Lowering) -> Iterator[list[Loop]]:
    """Note where the steps of the user's loops end among the nodes. A step ends when its frame jumps back."""
    loops: list[Loop] = []

    def on_call(frame: FrameType, *_: Any) -> Any:
        running, last = dict[int, Loop](), -1  # by the offset that they jump back to

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            if event == "line" and (top := frame.f_lasti) <= last:
                for inner in [offset for offset in running if offset > top]:
                    del running[inner]
                if top not in running:
                    running[top] = Loop(Source(frame.f_code.co_filename, frame.f_lineno))
                    loops.append(running[top])
                running[top].marks.append(builder.position)
            last = frame.f_lasti
            return on_line

        return on_line if is_users_file(frame.f_code.co_filename) else None

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield loops
    finally:
        sys.settrace(before)


def is_in_try() -> bool:
    """Whether a line of the user's on the running stack would go on to an `except` after an error."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if is_users_file(file := frame.f_code.co_filename) and frame.f_lineno in _guarded_lines(file):
            return True
        frame = frame.f_back
    return False


@functools.cache
def _guarded_lines(file: str) -> set[int]:
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    bodies = [node.body for node in nodes if isinstance(node, ast.Try) and node.handlers]
    return {line for body in bodies for line in range(body[0].lineno, (body[-1].end_lineno or 0) + 1)}
