"""Results and messages as lines of text. Each line is a list of pieces, and each piece has a style for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from tacheck.base.errors import Error, Located
from tacheck.model.runs.named import State, Step, Trace
from tacheck.render.changes import assignments, changes, folded, move_text, spell
from tacheck.render.lettering import packed
from tacheck.statistical.wording import interval_text
from tacheck.verify.result import Between, Blocked, Explanation, Result, Strategy, Value, Verdict, WholeDelays

if TYPE_CHECKING:
    from tacheck.tools.expected import Expectation

STYLES = {
    "satisfied": "bold green",
    "not satisfied": "bold red",
    "estimated": "bold",
    "simulated": "bold",
    "unknown": "bold yellow",
    "error": "bold red",
}
_SOURCE_WIDTH = 100
_CELL_WIDTH = 60
_LINE_WIDTH = 100
_MOST_IN_STATE = 60
_MOST_BLOCKED = 60
MOST_RULES = 20


class Piece(NamedTuple):
    text: str
    style: str = ""


Line = list[Piece]


def plain(text: str, style: str = "") -> Line:
    return [Piece(text, style)]


def as_text(lines: Iterable[Line]) -> str:
    return "\n".join("".join(piece.text for piece in line).rstrip() for line in lines)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def message_lines(message: Located) -> Iterator[Line]:
    """As compilers print them: the place, the cause, and the source line with a caret."""
    where = ":".join(str(part) for part in (message.file, message.line, message.column) if part is not None)
    label = Piece("error: ", "bold red") if isinstance(message, Error) else Piece("warning: ", "bold yellow")
    yield [Piece(f"{where}: " if where else "", "bold"), label, Piece(message.message)]
    if message.source_line and message.column:
        source, at = message.source_line, message.column - 1
        start = max(0, at - _SOURCE_WIDTH // 2) if len(source) > _SOURCE_WIDTH else 0
        before, after = ("…" if start else "") + source[start:at], source[at : start + _SOURCE_WIDTH]
        before = before.replace("\t", "    ")
        yield [Piece(f"{message.line:>5} | ", "dim"), Piece(before + after.replace("\t", "    "))]
        yield [Piece("      | ", "dim"), Piece(" " * _columns(before) + "^", label.style)]


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # slow to import

    return cell_len(text)


def outcome_word(result: Result) -> str:
    """The verdict, unless random runs only measured something: a probability of 0 is not "satisfied"."""
    if result._sample and result._is_answered and result._sample.kind not in ("test", "comparison"):
        return "estimated" if result.estimate else "simulated"
    return result.verdict.value


def answer_text(result: Result) -> str:
    """The verdict, or the values that stand for it."""
    if outcome_word(result) != result.verdict.value:
        return interval_text(result.estimate) if result.estimate else "simulated"
    return ", ".join(map(_value, result.values)) if result.values else result.verdict.value


def effort_text(result: Result) -> str:
    if result._sample:
        return f"{plural(result._sample.runs, 'run')}, seed {result._sample.seed}"
    return plural(result.states, "state") if result.states else ""


def so_far_text(result: Result) -> str:
    """What a search found that did not get as far as a proof, or else nothing."""
    match result.so_far:
        case WholeDelays(verdict):
            return f"{verdict.value} with whole delays"
        case Between(low, high) if low is not None or high is not None:
            what = "the best run's steps, time or cost are" if result._is_answered else "the value is"
            ends = [f"{words} {end}" for words, end in (("at least", low), ("at most", high)) if end is not None]
            return f"{what} {' and '.join(ends)}"
    return ""


def doubts(result: Result) -> Iterator[str]:
    """Sentences on why there is no answer, or on what the answer leaves open."""
    if result.reason and not result.error and not (result._sample and result._is_answered):
        if result._is_unproven:
            yield f"Not proven for dense time: {result.reason}."
        elif result._is_answered:
            yield f"The verdict is proven, but there may be a better run: {result.reason}."
        else:
            yield f"{result.reason[0].upper()}{result.reason[1:]}."
    if so_far := so_far_text(result):
        yield f"So far: {so_far}."
    if result.estimate and not result.estimate.finished:
        yield f"Unfinished: so far {interval_text(result.estimate)}."


def expectation_text(result: Result, expected: Expectation) -> str:
    """Says how a result that has an answer compares with the expected one."""
    if (is_met := expected.judge(result)) is None:
        return "Not compared: no value is expected."
    return (
        "As expected."
        if is_met
        else f"Expected {expected.answer}{', as UPPAAL saved it in the file' * expected.is_saved}."
    )


def result_lines(result: Result, number: int | None = None, expected: Expectation | None = None) -> Iterator[Line]:
    yield [Piece(f"{number}. " if number else "", "dim"), Piece(result.query, "bold")]
    figures = f"  ({effort}, {result.seconds:.2f} s)" if (effort := effort_text(result)) else ""
    is_met = expected.judge(result) if expected else None
    style = STYLES[outcome_word(result)] if is_met is None else "bold green" if is_met else "bold red"
    yield [Piece("   "), Piece(answer_text(result), style), Piece(figures, "dim")]
    if expected and result._is_answered:
        yield plain(f"   {expectation_text(result, expected)}", style.removeprefix("bold").strip())
    yield from (plain(f"   {doubt}", "yellow") for doubt in doubts(result))
    if result.trace and not result.values:
        yield []
        yield from [plain("   The best run so far:", "dim")] * (result.verdict is Verdict.UNKNOWN)
        yield from indented(trace_lines(result.trace))
        yield from [[]] * bool(result.explanations)
    for explanation in result.explanations:
        yield from indented(explanation_lines(explanation))
    if result.strategy:
        yield from indented(map(plain, strategy_sentences(result.strategy, MOST_RULES)))


def strategy_sentences(strategy: Strategy, most: int | None = None) -> Iterator[str]:
    rules = strategy.rules
    if strategy.is_permissive:
        yield "It may do anything" + (", but:" if rules else ".")
    else:
        yield "It waits" + (", but as soon as it can:" if rules else ", and never moves.")
    yield from (f"  {rule.text}" for rule in rules[:most])
    if most and rules[most:]:
        yield f"  ... and {plural(len(rules) - most, 'more rule')}; --strategy FILE writes them all"


def summary_lines(results: Sequence[Result], expected: Sequence[Expectation] | None) -> Iterator[Line]:
    if len(results) > 1:
        counts = Counter(map(outcome_word, results))
        summary = f"{len(results)} queries: " + ", ".join(f"{counts[word]} {word}" for word in STYLES if counts[word])
        if expected:
            met = [each.judge(result) for each, result in zip(expected, results, strict=True) if result._is_answered]
            summary += f"; {met.count(True)} as expected" + f", {met.count(False)} not" * (False in met)
            summary += f", {met.count(None)} not compared" * (None in met)
        yield from ([], plain(summary, "bold"))
    if count := sum(result._is_unproven for result in results):
        yield from [[]] * (len(results) == 1)
        yield plain(f"{'1 answer is' if count == 1 else f'{count} answers are'} not proven for dense time.", "yellow")


def indented(lines: Iterable[Line]) -> Iterator[Line]:
    return ([Piece("   "), *line] if line else line for line in lines)


def _value(value: Value) -> str:
    if value.value is None:
        return f"{value.expression} has no value: no state meets the predicate"
    if value.value == "unbounded":
        return f"{value.expression} is unbounded"
    if value._intervals:
        return f"{value.expression}: {' '.join(value._intervals).replace(',', ', ')}"
    return f"{value.expression}: {value.value} ({'attained' if value.attained else 'approached but not attained'})"


def explanation_lines(explanation: Explanation) -> Iterator[Line]:
    yield plain(explanation.message)
    yield from blocked_lines(explanation.blocked[:_MOST_BLOCKED])
    if (more := len(explanation.blocked) - _MOST_BLOCKED) > 0:
        yield plain(f"  ... and {plural(more, 'more edge')}; --json has them all", "dim")


def blocked_lines(edges: Iterable[Blocked]) -> Iterator[Line]:
    for edge in edges:
        where = f"{edge.from_} -> {edge.to} (line {edge.line})" if edge.to else edge.from_
        yield [Piece(f"  {edge.process}", "cyan"), Piece(f" {where}: {edge.reason}")]


def _wrapped(items: Sequence[str], width: int) -> list[str]:
    lines = packed(items, width)
    return [*(f"{line}," for line in lines[:-1]), *lines[-1:]]


def state_lines(label: str, state: State, *, everything: bool = False) -> Iterator[Line]:
    """Unless `everything` is wanted, what is 0 or false is left out."""
    values = {**state.variables, **state.clocks}
    items = [f"{process}.{location}" for process, location in state.locations.items()]
    items += assignments({name: value for name, value in values.items() if value or everything})
    if len(items) > _MOST_IN_STATE and not everything:
        items[_MOST_IN_STATE:] = [f"and {len(items) - _MOST_IN_STATE:,} more"]
    for number, text in enumerate(_wrapped(items, _LINE_WIDTH - len(label))):
        yield [Piece(" " * len(label) if number else label, "dim"), Piece(text)]


def _moves(step: Step) -> list[str]:
    return [move_text(move, "->") for move in step.moves] or [f"(wait {spell(step.delay)})"]


def trace_lines(trace: Trace) -> Iterator[Line]:
    if trace._start:
        yield plain(f"... only the end of a long run, from time {spell(trace._start)} on ...", "dim")
    yield from state_lines("start: ", trace.initial)
    if not trace.steps:
        yield plain("(no step is needed)", "dim")
        return
    rows: list[Sequence[str] | Line] = [("step", "time", "cost", "who moves", "channel", "changes")]
    for part in folded(trace):
        if isinstance(part, range):
            rows.append(plain(f"     ... {plural(len(part), 'step')} left out; --json has them all ...", "dim"))
            continue
        if part == trace.loop:
            rows.append(plain("     --- from here on, repeated for ever ---", "magenta"))
        step = trace.steps[part]
        cells = [[str(part + 1)], [spell(step.time)], ["" if step.cost is None else spell(step.cost)]]
        cells += [_wrapped(_moves(step), _CELL_WIDTH), [step.channel or ""]]
        rows += zip_longest(*cells, _wrapped(changes(trace, part), _CELL_WIDTH), fillvalue="")
    table = [row for row in rows if isinstance(row, tuple)]
    widths = [max(map(len, column)) * any(column[1:]) for column in zip(*table, strict=True)]
    for row in rows:
        if isinstance(row, list):
            yield row
            continue
        styles = ("dim",) * 6 if row is table[0] else ("dim", "bold", "bold", "", "cyan", "")
        texts = [
            text.rjust(width) if n < 3 else text.ljust(width)
            for n, (text, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield [Piece(f"{text}  ", style) for text, style, width in zip(texts, styles, widths, strict=True) if width]
    if trace._waits_for_ever:
        yield plain("     --- then waits for ever ---", "magenta")
    yield from state_lines("end:   ", trace.steps[-1].state)
