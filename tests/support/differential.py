"""Holds the explorer against the oracle, and against itself, on one random network."""

import random
import re
from collections import Counter
from dataclasses import replace

from support.networks import Network, spell
from support.oracle import Oracle, TooLarge
from support.subject import Subject, eager_help
from tacheck.errors import RunError
from tacheck.result import Verdict


def answer_of(result, top=float("inf")):
    if result.values:
        value = result.values[0]
        beyond = value.value == "unbounded" or (value.expression != "n" and (value.value or 0) > top)
        return ("beyond", False) if beyond else (value.value, value.attained)
    return {Verdict.SATISFIED: True, Verdict.NOT_SATISFIED: False}.get(result.verdict, result.verdict)


def _agrees(result, oracle, query):
    """Where a run can fail, a search may meet either the failure or its answer first."""
    expected = oracle.answer(query)
    if isinstance(result.error, RunError):
        return oracle.fails
    if oracle.fails:
        return result.trace is not None or query.stay is not None or bool(query.items)
    found = answer_of(result, oracle.top)
    return found == expected or (expected == ("beyond", False) and found == (oracle.top, False))


def top_of(network):
    """Above every constant, every variable bound, and their sum with any value that a clock is set to."""
    largest = max(network.largest, 3 * ("variable bounds" in network.features))
    return largest * (2 if {"differences", "set clocks"} <= network.features else 1) + 1


def against_oracle(seed, features=None):
    """Raises AssertionError on a disagreement. Gives counts of what was compared."""
    network, counts = Network(seed, features), Counter()
    subject = Subject(spell(network.xta()))
    settings = {"top": top_of(network), "differences": "differences" in network.features}
    try:
        whole = Oracle(subject.system.network, dense=False, **settings)
        dense = None if "stopwatches" in network.features else Oracle(subject.system.network, dense=True, **settings)
    except TooLarge:
        return Counter(skipped=1)
    about = f"seed {seed}\n{subject.text}\n"
    for how, oracle in (("reduced", whole), ("plain", whole), ("regions", dense)):
        if oracle:
            assert subject.stored_cells(how) == (None if oracle.fails else oracle.discrete_states()), about + how
    rng = random.Random(seed)
    for formula in map(spell, network.queries()):
        query = subject.query(formula)
        options = {
            "order": rng.choice(["bfs", "bfs", "dfs"]),
            "threads": rng.choice([1, 2]),
            "reduced": rng.random() < 0.85,
        }
        for time, oracle in (("integer", whole), ("dense", dense)):
            if oracle is None:
                continue
            result = subject.check(formula, time=time, **options)
            context = (
                f"{about}{formula} {time} {options}: {answer_of(result)} {result.reason}, not {oracle.answer(query)}"
            )
            assert _agrees(result, oracle, query), context
            assert not (result.dense and dense) or _agrees(result, dense, query), f"wrongly proven: {context}"
            assert result.dense or time == "integer" or result.error, context
            counts[query.kind.value] += 1
            if result.trace and not query.stay and not query.items and not (dense or whole).fails:
                _check_best_runs(subject, formula, time, oracle, context)
                counts["best runs"] += 1
        walked = subject.check(formula, order="random", seed=seed, max_states=300, time="integer")
        assert query.items or walked.verdict is Verdict.UNKNOWN or _agrees(walked, whole, query), (
            f"{about}{formula} random"
        )
        assert query.items or walked.verdict is Verdict.UNKNOWN or walked.trace, f"{about}{formula} random"
    return counts


def _check_best_runs(subject, formula, time, oracle, context):
    shortest = subject.check(formula, time=time, trace="shortest").trace
    assert sum(bool(step.moves) for step in shortest.steps) == oracle.fewest_steps(subject.query(formula).target), (
        context
    )
    # A clock that nothing sets is the time since the start, so the fastest run ends at its least value.
    fastest = subject.check(formula, time=time, trace="fastest")
    took = fastest.trace.steps[-1].time if fastest.trace.steps else 0
    attained = all(explanation.kind != "no fastest run" for explanation in fastest.explanations)
    timed = Subject("clock elapsed;" + subject.text)
    goal = formula[3:] if formula.startswith("E<>") else f"!({formula[3:]})"

    def reachable(condition):
        return timed.check(f"E<> ({goal}) && elapsed {condition}", time=time).verdict is Verdict.SATISFIED

    assert (took % 1 == 0) == attained, context
    assert not reachable(f"{'<' if attained else '<='} {took // 1}"), f"not the fastest: {context}"


def against_itself(seed, features=None, largest=None):
    """With larger constants than the oracle can take: reductions, threads, scale, names and file format."""
    rng = random.Random(seed)
    network, counts = Network(seed, features, largest or rng.choice([4, 7, 12])), Counter()
    plain, scale = Subject(spell(network.xta())), rng.choice([2, 3, 10, 1009])

    def renamed(text):
        return re.sub(r"\b([xyn]|l\d|[PQ])\b", r"\1_renamed", text)

    scaled, xml = Subject(spell(network.xta(), scale)), Subject(renamed(spell(network.xml())))
    for formula in network.queries():
        time = "integer" if "stopwatches" in network.features else rng.choice(["integer", "dense"])
        first = plain.check(spell(formula), time=time, threads=1, max_states=100_000)
        others = {
            "unreduced": plain.check(spell(formula), time=time, reduced=False, max_states=100_000),
            "depth first": plain.check(spell(formula), time=time, order="dfs", max_states=100_000),
            "renamed XML": xml.check(renamed(spell(formula)), time=time, max_states=100_000),
        }
        threaded = plain.check(spell(formula), time=time, threads=3, max_states=100_000)
        about = f"seed {seed}\n{plain.text}\n{spell(formula)} {time}"
        assert (answer_of(threaded), threaded.trace) == (answer_of(first), first.trace), f"threads: {about}"
        if time == "dense" and scale < 1000:
            others["scaled"] = _divided(scaled.check(spell(formula, scale), time=time, max_states=100_000), scale)
        for how, other in others.items():
            if not {first.verdict, other.verdict} & {Verdict.UNKNOWN, Verdict.ERROR}:
                assert answer_of(other) == answer_of(first), (
                    f"{how}: {about}: {answer_of(other)}, not {answer_of(first)}"
                )
                counts[how] += 1
    return counts


def _divided(result, scale):
    if result.values and result.values[0].expression != "n" and isinstance(result.values[0].value, int):
        return replace(result, values=[replace(result.values[0], value=result.values[0].value / scale)])
    return result


def against_oracle_with_help(seed, features=None):
    with eager_help():
        return against_oracle(seed, features)
