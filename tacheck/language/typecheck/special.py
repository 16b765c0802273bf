"""The functions that UPPAAL calls by their names: "Special Functions" in its manual.

Every query starts from the same state, so those that come before a query run once, and give that state. Those that
come after one can only matter to a library. They run when Python exits, as several models may share one library.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from tacheck.base.errors import InvalidError, RunError
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.libraries import at_the_end
from tacheck.language.typecheck.scope import Context, FunctionName, Scope
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Evaluator
from tacheck.model.types import Other

Home = tuple[Scope, Mapping[c.Variable, int]]  # the global names, or those of a process with its addresses
Exact = Callable[[FunctionName, n.Name], tuple[c.Function, type[Evaluator]]]


def run_special(context: Context, homes: Sequence[Home], exact: Exact, *, has_libraries: bool) -> None:
    """Changes the initial state in the context's memory. `exact` gives a function with its doubles."""
    memory = context.memory
    cells = [slot.initial for slot in memory.slots]

    def runs(word: str, order: Sequence[Home]) -> Iterator[Callable[[], None]]:
        for scope, addresses in order:
            if isinstance(symbol := scope.own(word), FunctionName):
                name = context.declared[symbol]
                if symbol.parameters or symbol.imported:
                    context.warn(f"'{word}' is not called: it must have a body, and no parameters", name.span)
                    continue
                context.used.add(symbol)
                yield partial(run, symbol, name, addresses)

    def run(symbol: FunctionName, name: n.Name, addresses: Mapping[c.Variable, int]) -> None:
        function, kind = exact(symbol, name) if symbol.refusal else (symbol.function, memory.evaluator_type)
        evaluator = kind(memory.constants, cells, addresses, memory.evaluator(name.span).pulse, memory.on_overflow)
        try:
            evaluator.value(c.Call(name.span, Other.VOID, function, ()))
        except RunError as error:
            raise InvalidError(f"in {name.text}, {error.message}", name.span) from None
        memory.clock_starts.update(evaluator.clocks_set)

    for word in ("__ON_CONSTRUCT__", "__ON_BEGIN__"):
        for start in runs(word, homes):
            with context.recovering():
                start()
    memory.slots[:] = [
        slot if slot.initial == value else slot._replace(initial=value)
        for slot, value in zip(memory.slots, cells, strict=True)
    ]
    ends = [end for word in ("__ON_END__", "__ON_DESTRUCT__") for end in runs(word, homes[::-1])]
    if has_libraries:
        at_the_end(*ends)
