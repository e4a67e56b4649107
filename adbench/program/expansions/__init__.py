"""Primitives written once in terms of simpler ones, for the runtimes whose libraries lack them.

An expansion brings no derivative rule: the library differentiates its steps. The reference never runs one.
"""
