"""Hands out the points of a sweep, and gathers what comes back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tacheck.base.cluster import Cluster, WorkersDied
from tacheck.base.errors import Errors, Span
from tacheck.base.machine import available_cores, default_memory
from tacheck.base.processes import Died, LocalProcesses, Raised
from tacheck.language.syntax.queries import formula_text
from tacheck.tools.sweeps.bisection import Bisection
from tacheck.tools.sweeps.boundaries import boundary_of
from tacheck.tools.sweeps.grid import Grid, Setting, size
from tacheck.tools.sweeps.job import Job, ModelText, run, run_on_worker
from tacheck.tools.sweeps.monotony import is_monotone
from tacheck.tools.sweeps.outcome import ANSWERS, Boundary, Bug, Outcome, Point, shows_failure
from tacheck.verify.query.options import Options, require_positive

_TICK_SECONDS = 0.2

Place = tuple[int, int]  # of a point: the number of its setting, and the index of the bisected constant's value


class Listener:
    """Hears how a sweep goes, on the thread that runs it."""

    def finished(self, place: Place, point: Point) -> None:
        """A bisection can come back to a point, with further queries."""

    def waiting(self, running: dict[Place, Setting]) -> None:
        """Several times a second."""

    def notice(self, text: str) -> None:
        pass


class _Workers(NamedTuple):
    executor: Executor
    function: Callable[[Job], Point]
    slots: Callable[[], int]
    options: Callable[[int], Options]  # for each of that many points that are to be run together


class Runner:
    """After `run` has been cut short, `outcome` has the points so far.

    Without `traces`, only those of each query's first failures are kept: they would be most of the memory.
    """

    def __init__(self, model: ModelText, grid: Grid, formulas: Sequence[Span], listener: Listener, *, traces: bool):
        self._model, self._grid, self._formulas, self._listener = model, grid, formulas, listener
        self._traced = None if traces or grid.bisected else frozenset(range(len(formulas)))
        self._points: dict[Place, Point] = {}
        self._boundaries: dict[tuple[int, int], Boundary] = {}
        self._is_complete = False

    @property
    def outcome(self) -> Outcome:
        return Outcome(
            self._model.name,
            tuple(map(formula_text, self._formulas)),
            tuple(self._points[place] for place in sorted(self._points)),
            tuple(self._boundaries[key] for key in sorted(self._boundaries)),
            self._is_complete,
            self._grid,
        )

    def run(self, options: Options, jobs: int | None, scheduler: str | None) -> None:
        """Raises ClusterError."""
        if jobs is not None:
            require_positive("jobs", jobs)
        with self._local(options, jobs) if scheduler is None else self._remote(options, jobs, scheduler) as workers:
            if self._grid.bisected:
                self._bisect(workers, self._grid.bisected)
            else:
                queries = range(len(self._formulas))
                wanted = (((number, 0), setting, queries) for number, setting in enumerate(self._grid.settings()))
                for _ in self._answers(workers, wanted, self._grid.total):
                    pass
        self._is_complete = True

    @contextmanager
    def _local(self, options: Options, jobs: int | None) -> Iterator[_Workers]:
        cores, memory = available_cores(), options.max_memory or default_memory()
        slots = jobs or max(cores // (options.threads or 1), 1)

        def shared(points: int) -> Options:
            parts = min(points, slots)
            return replace(
                options, threads=options.threads or max(cores // parts, 1), max_memory=max(memory // parts, 1)
            )

        # A library may keep a state, which must not pass from one point to the next.
        with LocalProcesses(slots, reuse=not self._model.allow_libraries) as executor:
            yield _Workers(executor, run, lambda: slots, shared)

    @contextmanager
    def _remote(self, options: Options, jobs: int | None, scheduler: str) -> Iterator[_Workers]:
        each = replace(options, threads=options.threads or 1)
        with Cluster(scheduler, self._listener.notice) as cluster:

            def slots() -> int:
                ahead = 2 * cluster.slots() + 1  # so that no worker waits for the network
                return min(jobs or ahead, ahead)

            yield _Workers(cluster, run_on_worker, slots, lambda _: each)

    def _answers(
        self, workers: _Workers, wanted: Iterable[tuple[Place, Setting, Sequence[int]]], count: int
    ) -> Iterator[tuple[Place, Point]]:
        """Yields the points as they finish. Only those about to run are submitted, since there may be a million."""
        running: dict[Future[Point], tuple[Place, Job]] = {}
        waiting, options = iter(wanted), workers.options(count)
        while True:
            for place, setting, queries in islice(waiting, max(workers.slots() - len(running), 0)):
                formulas = {query: self._formulas[query] for query in queries}
                job = Job(self._model, self._grid.fixed, setting, formulas, options, self._traced)
                running[workers.executor.submit(workers.function, job)] = place, job
            if not running:
                return
            self._listener.waiting({place: job.setting for place, job in running.values()})
            done = wait(running, _TICK_SECONDS, FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: running[future][0]):
                place, job = running.pop(future)
                point = _point(future, job)
                self._points[place] = _merged(self._points[place], point) if place in self._points else point
                if self._traced:
                    pairs = zip(point._asked, point.results, strict=False)
                    self._traced -= {query for query, result in pairs if shows_failure(result)}
                self._listener.finished(place, self._points[place])
                yield place, point

    def _which_are_monotone(self, name: str, setting: Setting) -> list[bool]:
        values = self._grid.swept[name]
        try:
            loaded = self._model.load({**self._grid.fixed, **setting, name: values[0]}, to_run=False)
        except Errors:  # the point at that end reports them
            return [False] * len(self._formulas)
        return [is_monotone(loaded, name, values, formula) for formula in self._formulas]

    def _bisect(self, workers: _Workers, name: str) -> None:
        """Bisects in rounds. Queries that want the same point in a round are asked together."""
        values, settings = self._grid.swept[name], list(self._grid.settings())
        open_ = {
            (number, query): Bisection(size(values), is_monotone=proven)
            for number, setting in enumerate(settings)
            for query, proven in enumerate(self._which_are_monotone(name, setting))
        }
        while open_:
            wanted: dict[Place, list[int]] = {}
            for (number, query), bisection in list(open_.items()):
                tried = {index: self._points[number, index] for index in bisection.answers}
                has_verdicts = all(point._has_verdict(query) for point in tried.values())
                if indices := bisection.wanted() if has_verdicts else []:
                    for index in indices:
                        wanted.setdefault((number, index), []).append(query)
                else:
                    text = formula_text(self._formulas[query])
                    self._boundaries[number, query] = boundary_of(query, text, name, bisection, tried)
                    del open_[number, query]
            jobs = (
                ((number, index), {key: settings[number].get(key, values[index]) for key in self._grid.swept}, queries)
                for (number, index), queries in sorted(wanted.items())
            )
            for (number, index), point in self._answers(workers, jobs, max(len(wanted), 1)):
                for query in point._asked:
                    open_[number, query].answers[index] = ANSWERS.get(point._verdict(query))


def _point(future: Future[Point], job: Job) -> Point:
    try:
        return future.result()
    except (Died, WorkersDied) as death:
        return job.unanswered(str(death))
    except Raised as raised:
        bug = Bug(f"a bug in tacheck: {str(raised).strip().splitlines()[-1]}")
        bug.traceback = str(raised)
        return job.point(error=bug)


def _merged(first: Point, second: Point) -> Point:
    """Joins two visits to one point, at which different queries were asked."""
    asked = tuple(sorted(first._asked + second._asked))
    if first.error or second.error:
        return replace(first if first.error else second, _asked=asked)
    results = dict(zip(first._asked + second._asked, first.results + second.results, strict=True))
    return replace(first, results=tuple(results[query] for query in asked), _asked=asked)
