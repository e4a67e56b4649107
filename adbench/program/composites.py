"""The mark on a comparison that the user did not write."""

from dataclasses import astuple

from adbench.program.graph import Node, Source


class InComposite(Source):
    """The user's line called a library function, and this comparison is part of its translation.

    It tests values alone. ForwardDiff's own comparisons break a tie by the partials.
    """

    __slots__ = ()


def mark(node: Node) -> None:
    node.source = node.source and InComposite(*astuple(node.source))


def is_marked(node: Node) -> bool:
    # An operation that a rewrite derives from the comparison shares its source.
    return isinstance(node.source, InComposite) and node.outputs[0].dtype == "bool"
