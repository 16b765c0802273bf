"""One statistical query, from its formula to its result."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from tacheck.base.errors import Span
from tacheck.language.loading import Loaded
from tacheck.language.syntax.queries import formula_text, without_under
from tacheck.native.budget import Budget, LimitReached
from tacheck.statistical import supply
from tacheck.statistical.intervals import Floats
from tacheck.statistical.rules import Claim, Comparison, Count, Enough, Mean, Precise, Rule, Test
from tacheck.statistical.runs.experiment import Experiment, check_experiment
from tacheck.statistical.runs.sampler import Batch, Sampler
from tacheck.statistical.wording import interval_text, percent
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.query.options import Options
from tacheck.verify.query.sampling import Sampling
from tacheck.verify.result import Estimate, Explanation, Result, Sample, Trajectory, Verdict

Maker = Callable[[Experiment, int, Budget], Sampler]

MOST_KEPT = 100_000  # runs whose values go into histograms
MOST_POINTS = 2_000_000  # of all the trajectories of a query
LARGEST = 1e140  # of a value to average or to draw: a sum of squares must not overflow
_RUNS_FOR_A_MEAN = 1_000
_RARE = 0.05
_SECONDS_BETWEEN_NOTES = 0.1


def answer_by_sampling(
    formula: Span,
    model: Loaded,
    options: Options,
    budget: Budget,
    account: Account,
    makers: Sequence[Maker] = (Sampler, Sampler),
) -> Task[Result]:
    """Raises Error for a bad query. `makers` give the sampler of each trial."""
    experiment, document = check_experiment(without_under(formula)[0], model.system), model.document
    saved = {**document.options, **(document.notes[formula].options if formula in document.notes else {})}
    study = _Study(experiment, options.with_saved(saved), options, budget)
    result, most = Result(formula_text(formula), Verdict.UNKNOWN, warnings=tuple(experiment.warnings)), study.rule.most
    try:
        samplers = study.prepare(makers)
        if address := options.scheduler:
            batches = supply.remote(address, model.again, result.query, options.seed, most, budget)
        else:
            batches = supply.local(samplers, options.seed, most)
        with closing(batches):
            while not study.rule.is_over:
                while account.left <= 0:
                    yield
                drawn = next(batches)
                account.spend(sum(batch.steps + len(batch.values) for batch in drawn))
                if failure := study.take(drawn):
                    trace, error = failure[0].replay(options.seed, failure[1])
                    assert error, "a run fails, but not when it is replayed"
                    error.trace = trace
                    return replace(result, verdict=Verdict.ERROR, error=error, trace=trace)
    except (LimitReached, MemoryError) as limit:
        return study.so_far(result, str(budget.out_of_memory() if isinstance(limit, MemoryError) else limit))
    finally:
        budget.note = ""
    return study.concluded(result)


def _rule_for(experiment: Experiment, settings: Sampling) -> Rule:
    alpha, beta, runs = settings["alpha"], settings["beta"], experiment.runs or settings.runs
    match experiment.kind:
        case "probability":
            return Count(alpha, runs) if runs else Precise(alpha, settings["epsilon"])
        case "expectation":
            return Mean(alpha, runs or _RUNS_FOR_A_MEAN)
        case "simulation":
            return Enough(alpha, runs or 1, wanted) if (wanted := experiment.most_kept) else Count(alpha, runs or 1)
        case "comparison":
            return Comparison(alpha, beta, settings["u0"], settings["u1"], runs)
        case "test":
            margins = settings["lower_delta"], settings["upper_delta"]
            return Test(alpha, beta, Claim.within(experiment.at_least, experiment.threshold, *margins), runs)


def _require_moderate(size: float, what: str) -> None:
    if not size <= LARGEST:
        raise LimitReached(f"a run takes {what} to a size of {size:g}; the limit is {LARGEST:g}")


class _Study:
    def __init__(self, experiment: Experiment, settings: Sampling, options: Options, budget: Budget):
        self._experiment, self._settings, self._options, self._budget = experiment, settings, options, budget
        self.rule, self._trial = _rule_for(experiment, settings), experiment.trials[0]
        self._samplers: list[Sampler] = []
        self._kept: list[Floats] = []
        self._firsts: dict[tuple[int, bool], int] = {}  # by trial and outcome: the first run that has it
        self._trajectories: list[Trajectory] = []
        self._points, self._noted = 0, 0.0

    def prepare(self, makers: Sequence[Maker]) -> list[Sampler]:
        self._samplers = [makers[n](self._experiment, n, self._budget) for n in range(len(self._experiment.trials))]
        return self._samplers

    def take(self, drawn: list[Batch]) -> tuple[Sampler, int] | None:
        """Gives a run that fails, unless the rule has stopped before it."""
        first, count = self.rule.runs, min(len(batch.values) for batch in drawn)
        if count:
            outcomes = [np.frombuffer(batch.values)[:count] for batch in drawn]
            if self._experiment.kind == "simulation":
                for index in range(count):  # one by one, so that a limit leaves the count and the trajectories in step
                    if not self.rule.is_over:
                        self._simulate(first + index, outcomes[0][index : index + 1])
            else:
                _require_moderate(float(np.abs(outcomes[0]).max()), self._trial.text)
                used = self.rule.take(*outcomes)
                self._keep(first, [own[:used] for own in outcomes], np.frombuffer(drawn[0].ends)[:used])
            self._tell_progress()
        failures = [(batch.failed, trial) for trial, batch in enumerate(drawn) if batch.failed is not None]
        if failures and not self.rule.is_over:
            run, trial = min(failures)
            return self._samplers[trial], run
        return None

    def _simulate(self, run: int, outcome: Floats) -> None:
        if outcome[0] or not self._experiment.is_filtered:
            lines = self._samplers[0].trajectories(self._options.seed, run)
            self._points += sum(map(len, lines))
            if self._points > MOST_POINTS:
                raise LimitReached(f"the trajectories have more than {MOST_POINTS:,} points")
            _require_moderate(
                max((abs(n) for own in lines for point in own for n in point), default=0), self._trial.text
            )
            self._trajectories += [
                Trajectory(item, run, tuple(own)) for item, own in zip(self._trial.items, lines, strict=True)
            ]
        self.rule.take(outcome)

    def _keep(self, first: int, outcomes: list[Floats], ends: Floats) -> None:
        if (room := MOST_KEPT - first) > 0:
            values = outcomes[0][:room]
            is_mean = self._experiment.kind == "expectation"
            self._kept.append(values.copy() if is_mean else ends[:room][(values > 0) != self._trial.is_always])
        for trial, own in enumerate(outcomes):
            for holds in (False, True):
                if (trial, holds) not in self._firsts and len(found := np.flatnonzero((own > 0) == holds)):
                    self._firsts[trial, holds] = first + int(found[0])

    def _tell_progress(self) -> None:
        if time.monotonic() > self._noted + _SECONDS_BETWEEN_NOTES:
            shown = " against ".join(map(interval_text, self._estimates(finished=False)))
            self._budget.note, self._noted = f"{self.rule.runs:,} runs" + f": {shown}" * bool(shown), time.monotonic()

    def _estimates(self, *, finished: bool) -> list[Estimate]:
        if not self.rule.runs or (self._experiment.kind == "simulation" and not self._experiment.is_filtered):
            return []
        confidence, runs, seed = round(1 - self.rule.alpha, 15), self.rule.runs, self._options.seed
        return [
            Estimate(value, low, high, confidence, runs, seed, finished) for value, low, high in self.rule.intervals()
        ]

    def _with_data(self, result: Result, *, finished: bool) -> Result:
        kind, trial, runs = self._experiment.kind, self._trial, self.rule.runs
        values = np.concatenate(self._kept).tolist() if self._kept else []
        if kind == "expectation":
            about = (f"{'max' if trial.maximises else 'min'} of {trial.items[0]}", "In each run", None)
            sample = Sample(kind, runs, self._options.seed, *about, values, min(runs, MOST_KEPT))
        else:
            when = f"When {trial.text} {'fails' if trial.is_always else 'comes true'}"
            kept = values, min(runs, MOST_KEPT), trial.is_always
            sample = Sample(kind, runs, self._options.seed, trial.bound_name, when, trial.bound, *kept)
        trajectories = tuple(self._trajectories) if kind == "simulation" else None
        estimate = next(iter(self._estimates(finished=finished)), None)
        warnings = tuple(dict.fromkeys([*result.warnings, *(own for each in self._samplers for own in each.warnings)]))
        return replace(result, estimate=estimate, trajectories=trajectories, warnings=warnings, _sample=sample)

    def so_far(self, result: Result, reason: str) -> Result:
        rule = self.rule
        if isinstance(rule, Test) and not isinstance(rule, Comparison) and rule.runs < (needed := rule.runs_needed):
            if rule.claim.threshold in (0, 1):
                reason += f"; runs can refute a probability of exactly {rule.claim.threshold:g}, but never confirm it"
            else:
                reason += f"; this threshold can take {float(f'{needed:.2g}'):,.12g} runs or more"
        return replace(self._with_data(result, finished=False), reason=reason)

    def concluded(self, result: Result) -> Result:
        rule, verdict, said = self.rule, Verdict.SATISFIED, list[Explanation]()
        if isinstance(rule, Test):
            if rule.accepts is None:
                return self._undecided(result, rule)
            verdict = Verdict.SATISFIED if rule.accepts else Verdict.NOT_SATISFIED
            said.append(Explanation("test", self._tested(rule)))
        elif self._experiment.kind == "probability" and isinstance(rule, Count) and not rule.hits[0]:
            said.append(Explanation("no success", self._without_success()))
        result = replace(self._with_data(result, finished=True), verdict=verdict, reason="it rests on random runs")
        if self._options.trace != "none" and (telling := self._telling_run(verdict)):
            trial, holds = telling
            with suppress(LimitReached):  # the answer stands without it
                trace, _ = self._samplers[trial].replay(self._options.seed, self._firsts[telling])
                text = f"{self._experiment.trials[trial].text} {'holds' if holds else 'fails'}"
                said.append(Explanation("sampled run", f"The trace is the first run in which {text}."))
                result = replace(result, trace=trace)
        return replace(result, explanations=tuple(said))

    def _without_success(self) -> str:
        trial, runs = self._trial, f"{self.rule.runs:,} runs"
        if trial.is_always:
            return f"{trial.text} fails in each of the {runs}."
        within = f" with {trial.bound_name} <= {trial.bound:g}" if trial.bound is not None and not trial.parts else ""
        rare = "It may be impossible, or only rare; a smaller --epsilon draws more runs."
        return f"{trial.text} holds in none of the {runs}{within}. {rare}"

    def _telling_run(self, verdict: Verdict) -> tuple[int, bool] | None:
        """The trial and the outcome that speak against a failed hypothesis, or that are rare."""
        rule, kind, wanted = self.rule, self._experiment.kind, None
        if verdict is Verdict.NOT_SATISFIED:
            wanted = (1, True) if kind == "comparison" else (0, not self._experiment.at_least)
        elif kind == "probability" and isinstance(rule, Count):
            share = rule.hits[0] / rule.runs
            wanted = (0, share < 0.5) if min(share, 1 - share) <= _RARE else None
        return wanted if wanted in self._firsts else None

    def _undecided(self, result: Result, rule: Test) -> Result:
        settings, is_comparison = self._settings, isinstance(rule, Comparison)
        if rule.is_close:
            what = "ratio of the two odds" if is_comparison else "probability"
            low, high = (settings["u0"], settings["u1"]) if is_comparison else (rule.claim.low, rule.claim.high)
            reason = f"too close to tell: the {what} lies between {low:.12g} and {high:.12g}"
            return replace(self._with_data(result, finished=True), reason=reason)
        apart = f": the two sides differed in {rule.apart:,}" if isinstance(rule, Comparison) else ""
        return self.so_far(result, f"{rule.runs:,} runs were too few to decide{apart}")

    def _tested(self, rule: Test) -> str:
        if rule.claim.is_trivial:
            return "That is so for every probability."
        first, *second = map(interval_text, self._estimates(finished=True))
        found = f"The first is {first}; the second is {second[0]}" if second else f"The probability is {first}"
        truth, risk = ("false", rule.beta) if rule.accepts else ("true", rule.alpha)
        return f"Were the claim {truth}, this answer would have a chance of at most {percent(risk)}. {found}."
