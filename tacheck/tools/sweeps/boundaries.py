"""What a finished bisection shows, and no more than that."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import groupby

from tacheck.language.loading import Constant, spelled
from tacheck.tools.sweeps.bisection import Bisection
from tacheck.tools.sweeps.outcome import Boundary, Point
from tacheck.verify.result import Verdict

_MOST_STRETCHES = 8
_WORDS = {True: Verdict.SATISFIED.value, False: Verdict.NOT_SATISFIED.value, None: "no answer"}


def boundary_of(query: int, text: str, name: str, bisection: Bisection, points: Mapping[int, Point]) -> Boundary:
    """`points` are those that the bisection tried, by index."""
    others = {key: value for key, value in points[0]._setting.items() if key != name}
    none = Boundary(text, name, None, None, False, others, "", query)
    results = {index: result for index, point in points.items() if (result := point._result(query)) is not None}
    if not all(point._has_verdict(query) for point in points.values()):
        is_probability = any(result._sample and result._sample.kind == "probability" for result in results.values())
        hint = " To get a verdict, compare it with a threshold, as in `>= 0.9`." * is_probability
        return replace(none, message=f"It gives values and no verdict, so it is not bisected.{hint}")
    if not (answered := bisection.answered):
        return replace(none, message=f"None of the {len(points)} points tried has an answer.")

    def value(index: int) -> Constant:
        return points[index]._setting[name]

    low, high = next(iter(bisection.changes), (answered[0], answered[-1]))
    verdicts = results[low].verdict, results[high].verdict
    sentences = _sentences(bisection, lambda index: f"{name}={spelled(value(index))}")
    sentences += ["Not proven for dense time."] * any(results[index]._is_unproven for index in answered)
    sentences += ["It rests on random runs."] * bool(results[low]._sample)
    changes = tuple((value(a), value(b)) for a, b in bisection.changes)
    found = replace(
        none, verdicts=verdicts, message=" ".join(sentences), changes=changes, complete=bisection.is_complete
    )
    if not changes:
        return found
    sides = (points[low], points[high])[:: 1 if verdicts[0] is Verdict.NOT_SATISFIED else -1]
    return replace(found, between=changes[0], exact=bisection.is_complete and len(changes) == 1, _sides=sides)


def _sentences(bisection: Bisection, at: Callable[[int], str]) -> list[str]:
    """`at` spells the point with an index."""
    answers, answered, changes = bisection.answers, bisection.answered, bisection.changes
    low, high = next(iter(changes), (answered[0], answered[-1]))
    first, second = _WORDS[answers[low]], _WORDS[answers[high]]
    if bisection.is_complete and len(changes) == 1:
        return [f"{first.capitalize()} up to {at(low)}, {second} from {at(high)}."]
    if bisection.is_complete or len(answers) == bisection.count:
        stretches = [(answer, list(own)) for answer, own in groupby(sorted(answers), answers.get)]
        parts = [
            f"{_WORDS[answer]} " + (f"from {at(own[0])} to {at(own[-1])}" if own[1:] else f"at {at(own[0])}")
            for answer, own in stretches[:_MOST_STRETCHES]
        ]
        said = ", ".join(parts + ["and so on"] * (len(stretches) > _MOST_STRETCHES))
        return [f"No change found: {said}." if not changes else f"{said[0].upper()}{said[1:]}."]
    if changes:
        sentences = [f"{first.capitalize()} at {at(low)}, {second} at {at(high)}."]
        sentences += ["No point tried between them has an answer."] * (high - low > 1)
    else:
        sentences = [f"No change found: {first} at {at(low) if low == high else f'both {at(low)} and {at(high)}'}."]
        beyond = [at(index) for index in (0, bisection.count - 1) if index not in (low, high)]
        sentences += [f"From there to {' and to '.join(beyond)}, no point tried has an answer."] * bool(beyond)
    return [*sentences, f"Only {len(answers)} of {bisection.count:,} values were tried, and any other may differ."]
