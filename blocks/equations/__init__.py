"""Difference equations: from text, to a checked system, to a block's functions."""

from blocks.equations.parse import parse
from blocks.equations.program import Program
from blocks.equations.system import MODE, System

__all__ = ["MODE", "Program", "System", "parse"]
