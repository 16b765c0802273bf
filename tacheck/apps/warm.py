"""Fills the cache with what serves every model. Building a wheel runs this, with only lark and llvmlite."""

from importlib import import_module
from importlib.util import find_spec
from typing import get_args

from tacheck.language.syntax.derivation import Dialect
from tacheck.language.syntax.grammar import parser_of

if __name__ == "__main__":
    for dialect in get_args(Dialect):
        parser_of(dialect)
    for module in ("states.compiled", "sets.compiled", "plans.search", "boxes.search") if find_spec("llvmlite") else ():
        import_module(f"tacheck.verify.engines.{module}").kernel()
