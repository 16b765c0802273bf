"""The JSON document."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import isfinite
from typing import TYPE_CHECKING, Any

from tacheck.base.errors import Error, Located, Remark
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Kind
from tacheck.model.runs.named import Move, State, Trace
from tacheck.verify.result import Between, Blocked, Explanation, Result, WholeDelays

if TYPE_CHECKING:
    from tacheck.tools.expected import Expectation

FORMAT = 1
Json = dict[str, Any]


def report(
    model: str,
    warnings: Sequence[Remark],
    results: Sequence[Result] = (),
    error: Error | None = None,
    *,
    constants: Mapping[str, object] = {},
    expected: Sequence[Expectation] | None = None,
) -> Json:
    answers = list(map(_result, results))
    for answer, result, expectation in zip(answers, results, expected or (), strict=False):
        answer["expected"] = {
            "answer": expectation.answer,
            "met": result._is_answered and expectation.is_met_by(result),
        }
    return {
        "format": FORMAT,
        "model": model,
        "constants": dict(constants),
        "warnings": list(map(message_json, warnings)),
        "results": answers,
        "error": error and message_json(error),
    }


def message_json(message: Located) -> Json:
    kind = {"kind": message.kind} if isinstance(message, Error) else {}
    return {**kind, "file": message.file, "line": message.line, "column": message.column, "message": message.message}


def _result(result: Result) -> Json:
    return {
        "query": result.query,
        "verdict": result.verdict.value,
        "dense": result.dense,
        "proof": result.proof,
        "reason": result.reason,
        "so_far": _so_far(result.so_far),
        "search": result.search,
        "states": result.states,
        "seconds": result.seconds,
        "values": None if result.values is None else list(map(asdict, result.values)),
        "estimate": result.estimate and result.estimate._asdict(),
        "trajectories": None if result.trajectories is None else [each._asdict() for each in result.trajectories],
        "error": result.error and message_json(result.error),
        "trace": result.trace and trace_json(result.trace),
        "explanations": list(map(explanation_json, result.explanations)),
        **(_strategy(result) if result._kind is Kind.CONTROL else {}),
    }


def _strategy(result: Result) -> Json:
    from tacheck.verify.games.saved import strategy_json

    return {"strategy": result.strategy and strategy_json(result.strategy)}


def _so_far(found: WholeDelays | Between | None) -> Json | None:
    if isinstance(found, WholeDelays):
        return {"whole_delays": found.whole_delays.value}
    return found._asdict() if found else None


def explanation_json(explanation: Explanation) -> Json:
    blocked = [{**_edge(edge), "reason": edge.reason} for edge in explanation.blocked]
    trace = {"trace": trace_json(explanation.trace)} if explanation.trace else {}
    return {"kind": explanation.kind, "message": explanation.message, "blocked": blocked, **trace}


def _edge(edge: Move | Blocked) -> Json:
    return {"process": edge.process, "from": edge.from_, "to": edge.to, "line": edge.line}


def _number(number: Time | float) -> float | str:
    """JSON has no fractions, infinities or NaN, so those are strings."""
    return number if isinstance(number, int) or (isinstance(number, float) and isfinite(number)) else str(number)


def _state(state: State) -> Json:
    clocks: Json = state.clocks
    if not isinstance(sum(clocks.values()), int):
        clocks = {name: _number(value) for name, value in clocks.items()}
    variables: Json = state.variables
    if not isfinite(sum(variables.values())):
        variables = {name: _number(value) for name, value in variables.items()}
    return {"locations": state.locations, "variables": variables, "clocks": clocks}


def trace_json(trace: Trace) -> Json:
    steps = [
        {
            "time": _number(step.time),
            "delay": _number(step.delay),
            "channel": step.channel,
            "moves": [{**_edge(move), "select": move.select} for move in step.moves],
            "state": _state(step.state),
            **({} if step.cost is None else {"cost": _number(step.cost)}),
        }
        for step in trace.steps
    ]
    return {"initial": _state(trace.initial), "steps": steps, "loop": trace.loop}
