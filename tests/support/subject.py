"""The checker as the differential tests see it. No other helper knows its internals."""

from contextlib import contextmanager
from unittest.mock import patch

from tacheck.language.loading import formula_of, load_text
from tacheck.language.typecheck.queries import check_formula
from tacheck.model.runs.path import Outcome
from tacheck.native.budget import Budget
from tacheck.tools.audit.auditor import audit
from tacheck.tools.batch import Verifier
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.engines.states import ranges, shape
from tacheck.verify.portfolio import decide, table
from tacheck.verify.portfolio.sharing import Sharing
from tacheck.verify.portfolio.turns import UNLIMITED
from tacheck.verify.proof.reductions import most_reduced
from tacheck.verify.query.asking import questions_of
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.query.spec import Clocks, Reduction, Spec


class Subject:
    def __init__(self, text):
        self.text = text
        self.verifier = Verifier(load_text(text, {}, allow_libraries=True))
        self.system = self.verifier.system

    def query(self, formula):
        return check_formula(formula_of(formula), self.system).query

    def question(self, formula, **options):
        return questions_of(self.query(formula), Options(**options))[0][0]

    def check(self, formula, **options):
        return self.verifier.answer(formula_of(formula), Options(timeout=60, **options))

    def check_all(self, formulas, **options):
        results = dict(self.verifier.answer_all(list(map(formula_of, formulas)), Options(timeout=60, **options)))
        return [results[index] for index in range(len(formulas))]

    def audit(self, formulas=(), **options):
        return audit(self.verifier, list(map(formula_of, formulas)), Options(timeout=60, **options))

    def explore(self, spec, engine="states"):
        """One search to its end, and its evidence."""
        budget = Budget(threads=1, timeout=60)
        exploration = self.verifier.prepared.engines[engine].explore(spec, Learned(), budget)
        return exploration, budget.supervise(lambda: exploration.run(UNLIMITED))

    def stored_cells(self, how):
        """The discrete states of an exhaustive search, or None if it meets an invalid evaluation.

        `how` is "reduced" or "plain", both with whole delays, or "regions".
        """
        spec = Spec(Reach(FALSE), Clocks.REGIONS if how == "regions" else Clocks.INTEGER)
        reduced = most_reduced(self.verifier.prepared.facts, spec)
        reduced = reduced.without(Reduction.SCRATCH | Reduction.SYMMETRY | Reduction.PARTIAL_ORDER)
        search, evidence = self.explore(spec if how == "plain" else reduced)
        return None if evidence.outcome is Outcome.FAULT else {cells for cells, _ in search.sample(search.states)}


@contextmanager
def eager_help():
    """Small networks never grow large enough for relaxed searches, shortcuts, walks and sharing; start them at once."""
    eager = {"SEARCH_TURNS": (3, 3), "QUERY_TURNS": (40, 1.5), "TIMED_SPREAD": 0, "SETS_SPREAD": (0, 1)}
    eager |= {"SLICES_SHARE": 10**6, "WORTH_STUDYING": 0, "FIRST_LOOK": 10, "WORTH_SHOWING": (0, 0)}
    eager |= {"COARSE_POINTS": (1, 2_000), "WORTH_THREADS": 2_000, "ANYONE_SHARE": (0, 10**6)}
    with (
        patch.multiple(tuning, **eager),
        patch.object(shape, "NARROW", 0),
        patch.multiple(ranges, MANY=2, _SIZES=(2, 3)),
    ):
        yield


@contextmanager
def eager_sharing():
    """Questions share at once, and get no search of their own unless the shared one declines."""
    with (
        eager_help(),
        patch.object(Sharing, "own_share", 1e-9),
        patch.object(Sharing, "admits", lambda self, question: question in self._groups),
        patch.object(decide, "TABLE", [row for row in table.TABLE if row.shows is table.Shows.ANSWER]),
    ):
        yield


@contextmanager
def eager_offsets():
    """The searches that tie clocks go first, whether or not the clocks are periodic."""
    first = [
        row._replace(stage=table.Stage.BOTH, applies=lambda problem: problem.can_tie, share=lambda problem: 10**6)
        for row in table.TABLE
        if row.name in ("offsets", "closed offsets")
    ]
    first[1] = first[1]._replace(applies=lambda problem: problem.can_tie and problem.options.is_dense)
    with patch.object(decide, "TABLE", [*first, *(row for row in table.TABLE if "offsets" not in row.name)]):
        yield


def is_eager():
    return tuning.TIMED_SPREAD == 0
