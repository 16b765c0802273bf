"""Holds the checker against the oracles, and against itself, on random networks.

Each check takes a seed, raises AssertionError on a disagreement, and gives counts of what it compared.
"""

import random
import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

from support.corners import KINDS, THEMES, Corner
from support.groups import Groups
from support.interleavings import Interleavings
from support.networks import FEATURES, Network, spell
from support.oracle import TooLarge
from support.subject import Subject, eager_help, eager_offsets, eager_sharing
from support.trial import Trial, each_engine
from support.twins import Twins
from tacheck.verify.result import Verdict

_DRAWS = 12  # networks for one seed of `against_corners`
_TRIES = 4  # questions of each kind about one of them
_KEEPERS = 2  # of each kind, for one seed
_CLOCK = re.compile(r"(\S+\.)?([wxyz]\d?(\[\d\]|_renamed)?|age)")  # as the generators name them


def answer_of(result):
    if result.values:
        value = result.values[0]
        return ("beyond", False) if value.value == "unbounded" else (value.value, value.attained)
    return {Verdict.SATISFIED: True, Verdict.NOT_SATISFIED: False}.get(result.verdict, result.verdict)


def top_of(network):
    """Above every constant, every variable bound, and their sum with any value that a clock is set to."""
    largest = max(network.largest, 3 * ("variable bounds" in network.features))
    return largest * (2 if {"differences", "set clocks"} <= network.features else 1) + 1


def against_oracle(seed, features=None):
    """Networks with any features of the language."""
    network, rng = Network(seed, features), random.Random(seed)
    settings = {feature: feature in network.features for feature in ("differences", "stopwatches")}
    try:
        trial = Trial(seed, network.xta(), top_of(network), **settings)
    except TooLarge:
        return Counter(skipped=1)
    trial.compare_states()
    for formula in network.queries():
        order, threads = rng.choice(["bfs", "bfs", "dfs"]), rng.choice([1, 2])
        trial.ask(formula, order=order, threads=threads, reduced=rng.random() < 0.85)
        trial.walk(formula)
        if formula.startswith(("E<>", "A[]")):
            trial.ask_for_best_runs(formula)
    return trial.counts


def against_oracle_with_help(seed, features=None):
    with eager_help():
        return against_oracle(seed, features)


def against_offsets(seed):
    """Networks with many punctual edges, on which clocks are tied."""
    rng = random.Random(seed)
    network = Network(seed, {feature for feature in FEATURES if rng.random() < 0.3} - {"differences", "untimed"})
    text = re.sub(r"\b([xy]) >= ", lambda found: f"{found[1]} {rng.choice(['>=', '==', '=='])} ", network.xta())
    try:
        trial = Trial(seed, text, top_of(network), stopwatches="stopwatches" in network.features)
    except TooLarge:
        return Counter(skipped=1)
    with eager_offsets():
        for formula in (each for each in network.queries() if each.startswith(("E<>", "A[]", "sup", "inf"))):
            trial.ask(formula, engines=[{"engine": "sets"}], threads=1)
            if formula.startswith(("E<>", "A[]")):
                trial.ask_for_best_runs(formula)
    return trial.counts


def against_corners(seed):
    """Draws many tiny questions, and asks the keepers, whose answers whole delays get wrong, and a few of the rest."""
    rng, theme, counts = random.Random(seed), THEMES[seed % len(THEMES)], Counter()
    for _ in range(_DRAWS):
        wanted = [kind for kind in KINDS if counts[f"{kind} keepers"] < _KEEPERS]
        if not wanted:
            break
        corner = Corner(rng.getrandbits(32), theme)
        trial = Trial(seed, corner.xta(), corner.top, differences=corner.differences, most=1000)
        asked = [corner.question(rng.choice(KINDS))] * (rng.random() < 0.25)
        for kind in wanted:
            questions = (corner.question(kind) for _ in range(_TRIES))
            if keeper := next((formula for formula in questions if _is_keeper(trial, kind, formula)), None):
                asked.append(keeper)
                counts[f"{kind} keepers"] += 1
        if asked and theme == "common factor":
            trial = Trial(seed, corner.doubled(corner.xta()), 2 * corner.top)
            asked = map(corner.doubled, asked)
        for formula in asked:
            with eager_help() if rng.random() < 0.3 else nullcontext():
                trial.ask(formula, times=("integer", "auto"), threads=1)
            if formula.startswith(("E<>", "A[]")) and rng.random() < 0.2:
                trial.ask_for_best_runs(formula)
        counts += trial.counts
    return counts


def _is_keeper(trial, kind, formula):
    """A trigger that whole delays never reach is only another question about reachability."""
    if not trial.fractions_matter(formula):
        return False
    return kind != "trigger" or not trial.fractions_matter(f"E<> {formula.partition('-->')[0]}")


def against_groups(seed, *, is_served=False):
    """Networks in which some processes cannot affect others, except by what they do to time and to the whole run."""
    network = Groups(seed, is_served=is_served)
    try:
        trial = Trial(seed, network.xta(), network.top, most=2500)
    except TooLarge:
        return Counter(skipped=1)
    with eager_help():
        for formula in network.queries():
            trial.ask(formula, times=("integer", "auto"), threads=1)
        trial.ask_for_best_runs(network.queries()[0])
    return trial.counts + Counter(network.traits)


def against_a_server(seed):
    """The same, with one process that has loops for each group, which slices take apart."""
    return against_groups(seed, is_served=True)


def _with_and_without(network, seed, method, **settings):
    try:
        trial = Trial(seed, network.xta(), network.top, most=2500, **settings)
    except TooLarge:
        return Counter(skipped=1)
    formulas, times = network.queries(), ("integer", "dense")
    with eager_help():
        for formula in formulas:
            trial.ask(formula, times, engines=[{"engine": "states", "without": frozenset({"guidance"})}], threads=1)
        trial.ask(formulas[seed % len(formulas)], times, engines=[{"without": frozenset({method})}], threads=1)
        if runs := [formula for formula in formulas if formula.startswith(("E<>", "A[]"))]:
            trial.ask_for_best_runs(runs[seed % len(runs)])
    with eager_sharing():
        trial.ask_together(formulas, threads=1)
    return trial.counts + Counter(network.traits)


def against_twins(seed):
    """Networks of like processes, half of them with one flaw in their symmetry."""
    network = Twins(seed)
    return _with_and_without(
        network, seed, "symmetry", stopwatches=network.stopwatches, keeps_meta=network.traits[0].startswith("meta")
    )


def against_interleavings(seed):
    """Networks with many private steps, of which some only seem free to go first."""
    stopwatches = seed % 13 == 12
    return _with_and_without(
        Interleavings(seed, stopwatches=stopwatches), seed, "partial-order", stopwatches=stopwatches
    )


def against_batches(seed):
    """All the questions about a network at once, also those that whole delays get wrong."""
    rng = random.Random(seed)
    try:
        if seed % 2:
            corner = Corner(seed, THEMES[seed // 2 % len(THEMES)])
            trial = Trial(seed, corner.xta(), corner.top, differences=corner.differences, most=1000)
            formulas = [corner.question(kind) for kind in KINDS for _ in range(2)]
        else:
            network = Network(seed)
            settings = {feature: feature in network.features for feature in ("differences", "stopwatches")}
            trial, formulas = Trial(seed, network.xta(), top_of(network), **settings), network.queries()
    except TooLarge:
        return Counter(skipped=1)
    places = [
        f"{p.name}.{place.name}" for p in trial.subject.system.network.processes for place in p.template.locations
    ]
    for form in ("{} --> {}", "{} --> !{}", "A<> {}", "E[] !{} || {}", "E<> deadlock && {}"):
        formulas.append(form.format(rng.choice(places), rng.choice(places)))
    with eager_sharing():
        trial.ask_together(formulas, threads=rng.choice([1, 2]))
        trial.ask_together(rng.sample(formulas, 3), times=("auto",), threads=1)
    return trial.counts


def _with_a_stopwatch(seed, rng):
    """The text of a network in which w stops in some locations, and questions about it."""
    if seed % 4 == 1:
        network = rng.choice([Groups, Twins, Interleavings])(seed // 4 * 2)
        templates = getattr(network, "templates", None) or [process.template for process in network.processes]
        rates, declared, questions = ["w' == 0"], "clock w;", network.queries()
        measures = [re.sub(r": .*$", ": w", each, count=1) for each in questions if re.match(r"(sup|inf){[^:]*}", each)]
    else:
        network = Corner(seed, rng.choice(["closed", "closed", "variable bounds", "strict"]))
        network.clocks.append("w")
        templates, rates, declared = network.templates[:1], ["w' == 0", "w' == 0", "w' == (n > 0)"], ""
        rng.choice(templates[0].edges).guard += ["w == @1@"] * (rng.random() < 0.2)
        places = range(1, len(templates[0].kinds))
        measures = [f"{kind}{{P.l{index}}}: w" for kind in ("sup", "inf") for index in places]
        questions = list(map(network.question, KINDS))
    template = rng.choice(templates)
    for index, invariant in enumerate(template.invariants):
        template.invariants[index] = " && ".join(filter(None, [invariant, rng.choice(rates) * (rng.random() < 0.5)]))
    rng.choice(rng.choice(templates).edges or template.edges).updates += ["w = 0"] * (rng.random() < 0.2)
    return declared + network.xta(), [*measures, *questions]


def against_finer_delays(seed):
    """No region graph has stopwatches. What is proven about one must at least stand with quarters of a time unit."""
    rng, counts = random.Random(seed), Counter()
    (text, formulas), scale = _with_a_stopwatch(seed, rng), rng.choice([1, 3])
    whole, quarters = Subject(spell(text, scale)), Subject(spell(text, 4))
    for formula in formulas:
        with eager_help() if seed % 2 else nullcontext():
            options = {"time": "integer", "max_states": 20_000, "threads": 1}
            result = whole.check(spell(formula, scale), **options, **rng.choice(each_engine()))
        if not result.dense or (finer := quarters.check(spell(formula, 4), reduced=False, **options)).error:
            continue
        if finer.verdict is not Verdict.UNKNOWN:
            about = f"seed {seed}\n{whole.text}\n{formula}"
            assert answer_of(_divided(result, scale)) == answer_of(_divided(finer, 4)), about
            counts.update(
                name for name in ("digitization", "symmetry", "partial order", "slicing") if name in result.proof
            )
    return counts


def against_itself(seed, features=None, largest=None):
    """With larger constants than the oracle can take: reductions, threads, scale, names and file format."""
    rng = random.Random(seed)
    network, counts = Network(seed, features, largest or rng.choice([4, 7, 12])), Counter()
    plain, scale = Subject(spell(network.xta())), rng.choice([2, 3, 10, 1009])

    def renamed(text):
        return re.sub(r"\b([xyn]|l\d|[PQ])\b", r"\1_renamed", text)

    scaled, xml = Subject(spell(network.xta(), scale)), Subject(renamed(spell(network.xml())))
    for formula, engine in product(network.queries(), each_engine()):
        time = "integer" if "stopwatches" in network.features else rng.choice(["integer", "dense"])
        own = engine | {"time": time, "max_states": 100_000}
        first = plain.check(spell(formula), threads=1, **own)
        others = {
            "unreduced": plain.check(spell(formula), reduced=False, **own),
            "depth first": plain.check(spell(formula), order="dfs", **own),
            "renamed XML": xml.check(renamed(spell(formula)), **own),
        }
        threaded = plain.check(spell(formula), threads=3, **own)
        about = f"seed {seed}\n{plain.text}\n{spell(formula)} {own}"
        assert (answer_of(threaded), threaded.trace) == (answer_of(first), first.trace), f"threads: {about}"
        if time == "dense" and (scale < 1000 or engine.get("engine") == "sets"):
            others["scaled"] = _divided(scaled.check(spell(formula, scale), **own), scale)
        for how, other in others.items():
            if not {first.verdict, other.verdict} & {Verdict.UNKNOWN, Verdict.ERROR}:
                assert answer_of(other) == answer_of(first), (
                    f"{how}: {about}: {answer_of(other)}, not {answer_of(first)}"
                )
                counts[how] += 1
    return counts


def _divided(result, scale):
    if result.values and _CLOCK.fullmatch(result.values[0].expression) and isinstance(result.values[0].value, int):
        return replace(result, values=[replace(result.values[0], value=result.values[0].value / scale)])
    return result
