"""What a finished bisection shows, and no more than that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tacheck.language.loading import spelled
from tacheck.tools.sweeps.bisection import Bisection
from tacheck.tools.sweeps.outcome import Boundary, Point, is_unproven
from tacheck.verify.result import Verdict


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

    def at(index: int) -> str:
        return f"{name}={spelled(points[index]._setting[name])}"

    low, high = bisection.change or (answered[0], answered[-1])
    verdicts = results[low].verdict, results[high].verdict
    first, second = (verdict.value for verdict in verdicts)
    if bisection.change:
        sentences = [f"{first.capitalize()} up to {at(low)}, {second} from {at(high)}."]
        sentences += ["No point tried between them has an answer."] * (high - low > 1)
        sides = (points[low], points[high])[:: 1 if verdicts[0] is Verdict.NOT_SATISFIED else -1]
        between = points[low]._setting[name], points[high]._setting[name]
        none = replace(none, between=between, exact=high - low == 1, _sides=sides)
    else:
        where = at(low) if low == high else f"both {at(low)} and {at(high)}"
        sentences = [f"No change found: {first} at {where}."]
        beyond = [at(index) for index in (0, bisection.count - 1) if index not in (low, high)]
        sentences += [f"From there to {' and to '.join(beyond)}, no point tried has an answer."] * bool(beyond)
    sentences += ["Not proven for dense time."] * (is_unproven(results[low]) or is_unproven(results[high]))
    sentences += ["It rests on random runs."] * bool(results[low]._sample)
    return replace(none, verdicts=verdicts, message=" ".join(sentences))
