"""Holds `audit` against the region graph. Each check takes a seed, as those of differential.py do."""

import random
import re
from collections import Counter
from contextlib import nullcontext
from itertools import product
from unittest.mock import patch

from support.corners import THEMES, Corner
from support.differential import top_of
from support.groups import Groups
from support.interleavings import Interleavings
from support.locks import Locks
from support.networks import Network, spell
from support.oracle import Oracle, TooLarge
from support.subject import Subject, eager_help, eager_sharing
from support.twins import Twins
from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import State
from tacheck.verify import tuning
from tacheck.verify.analysis.support import Feature

# No conclusion is an implication, whose own premise would count too.
_WITH_PREMISE = ("({0}) --> ({0})", "A[] ({0}) imply false || true", "A[] ({0}) imply true")


class AuditTrial:
    """Raises TooLarge. `premises` are predicates, each of which is made the premise of one query."""

    def __init__(self, seed, text, top, premises=(), **settings):
        self.seed, self.text, self.counts = seed, text, Counter(networks_judged=1)
        self.subject = Subject(spell(text))
        self.network = self.subject.system.network
        self.oracle = oracle = Oracle(self.network, top, dense=True, most=1500, **settings)
        self.locked, self.taken = oracle.time_locked(), oracle.edges_taken()
        self.stuck = [node for node in oracle.graph if oracle.is_stuck(node)]
        self.formulas, self.vacuous, self.may_fail = [], set(), oracle.fails
        for number, premise in enumerate(premises):
            holds, undefined = oracle.evaluate(self.subject.query(f"E<> {spell(premise)}").target)
            self.formulas.append(_WITH_PREMISE[number % len(_WITH_PREMISE)].format(premise))
            self.vacuous |= set() if holds else {number}
            self.may_fail |= bool(undefined)

    def judge(self, scale=1, **options):
        subject = self.subject if scale == 1 else Subject(spell(self.text, scale))
        formulas = [spell(formula, scale) for formula in self.formulas]
        audit = subject.audit(formulas, **options)
        told = [(f.kind, f.subject, f.dense) for f in audit.findings]
        about = f"seed {self.seed}\n{subject.text}\n{formulas} {options}\n{told} {audit.reasons} {audit.error}"
        if audit.error or self.oracle.fails:
            assert not audit.complete and (isinstance(audit.error, RunError) or not audit.error), about
            assert self.may_fail, about
            self.counts["failures"] += 1
            return
        if not audit.complete:
            # No one grid decides a clock that creeps up on a strict invariant.
            off_grid = options.get("engine") == "sets" and all(r.startswith("time-locks may") for r in audit.reasons)
            assert (off_grid and subject.verifier.prepared.facts.has_strict_ceiling) or "time" in options, about
            self.counts["with whole delays only" if "time" in options else "off the grid"] += 1
        self._judge_coverage(audit, about)
        self._judge_time_locks(audit, scale, about)
        self._judge_deadlocks(audit, about)
        vacuous = {formulas.index(f.subject) for f in audit.findings if f.kind == "vacuous" and f.dense}
        expected = {formulas.index(formulas[number]) for number in self.vacuous}
        assert vacuous == expected if audit.complete else vacuous <= expected, about
        for finding in audit.findings:
            assert finding.dense or not audit.complete, about
            assert finding.follows_from is None or audit.findings[finding.follows_from].follows_from is None, about
            self.counts[finding.kind] += 1

    def judge_warnings(self, **options):
        """Those of `check`."""
        formulas = [*map(spell, self.formulas), "A[] true"]
        for number, result in enumerate(self.subject.check_all(formulas, **options)):
            for message in (warning.message for warning in result.warnings):
                about = f"seed {self.seed}\n{self.subject.text}\n{result.query} {options}\n{message}"
                assert "passes only" not in message or number in self.vacuous or self.may_fail, about
                assert "can stop" not in message or self.locked, about
                self.counts["warnings"] += "tacheck audit" in message

    def _judge_coverage(self, audit, about):
        expected = set()
        for coverage in audit.coverage:
            members = [process for process in self.network.processes if process.name in coverage.instances]
            for kind, parts in (("unreached", coverage.locations), ("unfired", coverage.edges)):
                for number, part in enumerate(parts):
                    by = {process.name for process in members if self._covers(process, kind, number)}
                    assert set(part.by) <= by and not (part.dense and by & set(part.never)), f"{part}: {about}"
                    assert not audit.complete or (part.dense and not part.unknown), f"{part}: {about}"
                    subject = f"{coverage.template}{'.' if kind == 'unreached' else ': '}{part.name}"
                    expected |= {(kind, subject, part.line, part.never)} if part.never else set()
        found = {(f.kind, f.subject, f.line, f.instances) for f in audit.findings if f.kind.startswith("un")}
        is_lone = "commit" in self.text  # a committed location without edges passes for a branchpoint
        assert found == expected or (is_lone and found <= expected), about

    def _covers(self, process, kind, number):
        if kind == "unfired":
            return (process, process.template.edges[number]) in self.taken
        return any(cells[process.slot] == number for cells in self.oracle.discrete_states())

    def _judge_time_locks(self, audit, scale, about):
        findings = [finding for finding in audit.findings if finding.kind == "timelock"]
        for finding in findings:
            assert finding.dense, about
            self.counts["Zeno loops"] += "Zeno" in finding.message
            self.counts["between ticks"] += any(step.time % 1 for step in finding.trace.steps)
            if scale == 1:
                end, now = (
                    (finding.trace.steps[-1].state, finding.trace.steps[-1].time)
                    if finding.trace.steps
                    else (finding.trace.initial, 0)
                )
                assert (
                    self.oracle.paced_node(State(end._state.cells, tuple(end.clocks.values())), now) in self.locked
                ), about
        subjects = [finding.subject for finding in findings]
        assert len(set(subjects)) == len(subjects), about

        def is_reported(cells):
            places = (f"{p.template.name}.{p.template.locations[cells[p.slot]].name}" for p in self.network.processes)
            return any(place in subjects for place in places)

        assert bool(findings) <= bool(self.locked), about
        assert not audit.complete or self.locked <= self.oracle.leading_to(is_reported), f"one is missed: {about}"
        self.counts["free of time-locks"] += not self.locked

    def _judge_deadlocks(self, audit, about):
        messages = [finding.message for finding in audit.findings if finding.kind == "deadlock"]
        assert bool(messages) == bool(self.stuck) if audit.complete else bool(messages) <= bool(self.stuck), about
        idle = [node[0] for node in self.stuck if self.oracle.moments[node].delays.is_endless]
        ends = {all(not p.template.leaving[cells[p.slot]] for p in self.network.processes) for cells in idle}
        told = {"Every process" in message for message in messages if "time stops" not in message}
        assert told <= ends, about
        if audit.complete and not any("time stops" in message for message in messages):
            assert told == ends or False in told, about


def _judged(seed, text, top, premises=(), **settings):
    rng = random.Random(seed)
    try:
        trial = AuditTrial(seed, text, top, premises, **settings)
    except TooLarge:
        return Counter(skipped=1)
    trial.judge(engine="states", threads=rng.choice([1, 2]), reduced=rng.random() < 0.85)
    trial.judge(rng.choice([1, 1, 1009]), engine="sets")
    with eager_help(), patch.object(tuning, "AUDIT_TURNS", (20, 1.5)) if rng.random() < 0.5 else nullcontext():
        trial.judge(rng.choice([1, 2]), threads=1, **rng.choice([{}, {"engine": "states"}, {"time": "integer"}]))
    with rng.choice([nullcontext, eager_help, eager_sharing])():
        trial.judge_warnings(engine=rng.choice(["auto", "states", "sets"]), threads=1)
    return trial.counts


def _with_stopwatches(seed, text, top, twin=None):
    """No region graph has them. What is proven must at least stand with whole delays, and with halves.

    `twin` is a text without stopwatches that has the same runs.
    """
    subject, counts = Subject(spell(text)), Counter(stopwatches=1)
    networks = {scale: Subject(spell(text, scale)).system.network for scale in (1, 2)}
    try:
        oracles = {scale: Oracle(networks[scale], top * scale, dense=False, most=1500) for scale in networks}
        locked = twin and Oracle(Subject(spell(twin)).system.network, top, dense=True, most=1500).time_locked()
    except TooLarge:
        return Counter(skipped=1)
    if oracles[2].fails:
        return Counter(failures=1)
    # Ticks can be stuck below a strict bound where real time goes on.
    if not twin and Feature.STRICT_BOUNDS not in subject.verifier.prepared.facts.features:
        locked = any(oracle.time_locked() for oracle in oracles.values())
    for engine, time in product(("states", "sets"), ("integer", "auto")):
        audit = subject.audit(engine=engine, time=time)
        about = f"seed {seed}\n{subject.text}\n{engine} {time}\n{audit.findings} {audit.reasons}"
        if audit.error:  # between the halves
            assert isinstance(audit.error, RunError), about
            continue
        edges = [(number, edge) for template in audit.coverage for number, edge in enumerate(template.edges)]
        assert not any(edge.unknown for _, edge in edges) or (time == "auto" and not audit.complete), about
        assert time == "integer" or all(finding.dense for finding in audit.findings), about
        for scale, oracle in oracles.items():
            taken = {(process.name, process.template.edges.index(edge)) for process, edge in oracle.edges_taken()}
            never = {(name, number) for number, edge in edges for name in edge.never if edge.dense or scale == 1}
            assert not never & taken, about
            counts += _judge_stops(audit, oracle, scale, about)
        if audit.complete and locked:
            assert any(finding.kind == "timelock" for finding in audit.findings), about
    return counts


def _judge_stops(audit, oracle, scale, about):
    """Against a graph of ticks, of which there are `scale` to the time unit."""
    counts, kinds = Counter(), {finding.kind for finding in audit.findings}
    for finding in (finding for finding in audit.findings if finding.kind in ("timelock", "deadlock")):
        end = finding.trace.steps[-1].state if finding.trace.steps else finding.trace.initial
        if all(step.time * scale % 1 == 0 for step in finding.trace.steps):
            node = oracle._node(State(end._state.cells, tuple(int(x * scale) for x in end.clocks.values())))
            assert node in oracle.time_locked() if finding.kind == "timelock" else oracle.is_stuck(node), about
            counts[f"{finding.kind} with stopwatches"] += 1
    if audit.complete:
        assert "deadlock" in kinds or not any(map(oracle.is_stuck, oracle.graph)), about
    return counts


def against_audit_with_stopwatches(seed):
    """With an odd seed, the clock that stops is one that nothing compares."""
    network, rng = Locks(seed // 2), random.Random(seed)
    if network.differences:
        return Counter(skipped=1)
    plain = network.xta()
    rates = {clock: f"{clock}' == {rng.choice(['0', '0', 'n'])}" for clock in "wxy"}
    for template in network.templates:
        for index, invariant in enumerate(template.invariants):
            rate = rates["w" if seed % 2 else rng.choice("xy")]
            template.invariants[index] = " && ".join(filter(None, [invariant, rate * (rng.random() < 0.4)]))
    text = "clock w;" * (seed % 2) + network.xta()
    return _with_stopwatches(seed, text, network.top, twin=plain if seed % 2 or text == plain else None)


def against_audit_of_locks(seed):
    network = Locks(seed)
    return _judged(seed, network.xta(), network.top, differences=network.differences)


def against_audit(seed):
    """Networks of each of the other generators in turn."""
    kind, seed = seed % 8, seed // 8
    if kind < 3:
        network = Network(3 * seed + kind)
        if "stopwatches" in network.features:
            return _with_stopwatches(seed, network.xta(), top_of(network))
        premises = [network.predicate(1), network.predicate(), network.place()]
        return _judged(seed, network.xta(), top_of(network), premises, differences="differences" in network.features)
    if kind < 5:
        corner = Corner(2 * seed + kind, THEMES[(2 * seed + kind) % len(THEMES)])
        premise = corner.question("E<>").removeprefix("E<> ")
        return _judged(seed, corner.xta(), corner.top, [premise] * 2, differences=corner.differences)
    network = (Groups, Twins, Interleavings)[kind - 5](seed)
    return Counter(skipped=1) if re.search(r"' *==", network.xta()) else _judged(seed, network.xta(), network.top)
