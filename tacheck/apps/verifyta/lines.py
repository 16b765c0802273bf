"""The lines around the traces: the header, verdicts, values and messages.

Clients look for "is satisfied" or "NOT satisfied" anywhere in the output, so a doubtful verdict never has those words.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tacheck.apps.verifyta.places import Places
from tacheck.base.errors import Error, Located, Span
from tacheck.base.machine import peak_memory
from tacheck.language.syntax.nodes import Document
from tacheck.model.network import Kind
from tacheck.verify.query.options import Options
from tacheck.verify.result import Between, Result, Value, Verdict, WholeDelays


def version_line(own: str) -> str:
    """Clients take the word after " UPPAAL ", or the first N.N.N, for the version whose formats they get."""
    return f"tacheck, standing in for UPPAAL 5.0.0 (this is tacheck {own})"


def header_lines(options: Options) -> Iterator[str]:
    yield "Options for the verification:"
    yield f"  Generating {'no' if options.trace == 'none' else options.trace} trace"
    yield "  Search order is chosen by tacheck"
    yield f"  Seed is {options.seed}"


def place_of(formula: Span, document: Document) -> str:
    if formula in document.notes:
        return f"/nta/queries/query[{list(document.notes).index(formula) + 1}]/formula"
    return f"{formula.source.file}:{formula.line}"


def answer_lines(result: Result) -> Iterator[str]:
    """The verdict, and then whatever this kind of query gives besides."""
    if result._is_answered:
        yield f" -- Formula is {'' if result.verdict is Verdict.SATISFIED else 'NOT '}satisfied."
    elif isinstance(result.so_far, WholeDelays):
        yield f" -- Formula MAY {'' if result.so_far.whole_delays is Verdict.SATISFIED else 'NOT '}be satisfied."
    else:
        yield " -- Aborted."
    if result._is_answered and result.values and result._kind:
        yield f"{result._kind.value}: {', '.join(map(_amount, result.values))}:"
        yield from (_bounded(value, result._kind) for value in result.values)


def _amount(value: Value) -> str:
    return ",".join(value._intervals) or str(value.value).lower().replace("unbounded", "∞")


def _bounded(value: Value, kind: Kind) -> str:
    if value.value is None or kind is Kind.BOUNDS:
        return f"{value.expression}: {_amount(value)}"
    sign = ("<" if kind is Kind.SUP else ">") + "=" * bool(value.attained and value.value != "unbounded")
    return f"{value.expression} {sign} {_amount(value)}"


def cost_lines(result: Result) -> Iterator[str]:
    if result.trace and result._kind in (Kind.POSSIBLY, Kind.INVARIANTLY):
        cost = result.trace.steps[-1].cost if result.trace.steps else 0
        is_least = result.dense and all(each.kind != "no cheapest run" for each in result.explanations)
        yield f" -- {'Least cost' if is_least else 'Cost of the best run found'}: {cost}"


def trace_line(result: Result, file: Path | None) -> str:
    """Says that a trace is in the file, or else follows on stderr."""
    is_witness = result.verdict is Verdict.SATISFIED
    if file:
        return f" -- Writing {'witness trace' if is_witness else 'counter example'} to {file}"
    return f"Showing {'example trace' if is_witness else 'counter example'}."


def summary_lines(result: Result) -> Iterator[str]:
    import psutil  # slow to import

    yield f" -- States stored : {result.states} states"
    yield f" -- States explored : {result.states} states"
    yield f" -- CPU user time used : {round(1000 * result.seconds)} ms"
    yield f" -- Virtual memory used : {psutil.Process().memory_info().vms // 1024} KiB"
    yield f" -- Resident memory used : {peak_memory() // 1024} KiB"


def message_line(message: Located, places: Places) -> str:
    return f"{places.of(message)} [{'error' if isinstance(message, Error) else 'warning'}] {message.message}".lstrip()


def trouble_line(result: Result, place: str, places: Places) -> str:
    """For a result without an answer."""
    if result.error and result.error.line:
        return message_line(result.error, places)
    what = "not proven for dense time" if isinstance(result.so_far, WholeDelays) else "no answer"
    line = f"{place}: [error] {what}: {result.error.message if result.error else result.reason}"
    if isinstance(result.so_far, Between):
        ends = {"at least": result.so_far.low, "at most": result.so_far.high}
        if known := [f"{words} {end}" for words, end in ends.items() if end is not None]:
            return f"{line}; the value is {' and '.join(known)}"
    return line
