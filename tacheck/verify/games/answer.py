"""The results of the queries about games: a game, a query under a strategy, or one that loads or saves it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from tacheck.base.errors import InvalidError, Remark, Span
from tacheck.language.loading import Loaded
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import is_strategic, parse_strategic, without_under
from tacheck.language.typecheck.queries import check_formula
from tacheck.model import code as c
from tacheck.model.network import Aim, Kind, Query
from tacheck.model.runs.run import Run
from tacheck.native.budget import Budget
from tacheck.verify import tuning
from tacheck.verify.answer import Answer
from tacheck.verify.games import saved
from tacheck.verify.games.advice import Walk
from tacheck.verify.games.definitions import Definition, Definitions
from tacheck.verify.games.race import Meter, TooDear
from tacheck.verify.games.rules import Places, entries_of, rules_of, strategy_of
from tacheck.verify.games.solver import Solved, Solver
from tacheck.verify.games.solving import at_risk, can_escape, helped, needs_time_to_stop
from tacheck.verify.games.under import Under, predicates_of
from tacheck.verify.games.wording import named_rule
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.searcher import Prepared, Searcher
from tacheck.verify.portfolio.turns import Account, finish
from tacheck.verify.proof import games
from tacheck.verify.proof.conclude import by_witness
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.asking import questions_of
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import TRUE, Objective, Optimise, measure_of
from tacheck.verify.result import Explanation, Result, Strategy, Verdict
from tacheck.verify.witness.realise import value_of

T = TypeVar("T")


class Games:
    """For one batch. `earlier` are the queries that were asked before the one at hand. Its methods raise Error."""

    def __init__(self, model: Loaded, prepared: Prepared, definitions: Definitions, options: Options, budget: Budget):
        self._model, self.definitions, self._options, self._budget = model, definitions, options, budget
        self._system = model.system.as_game()
        self.solver = Solver(self._system.network, prepared if self._system is model.system else None, options, budget)

    def answer(self, formula: Span, earlier: Sequence[Span], result: Result) -> Result:
        bare, (under, _) = without_under(formula)
        if not is_strategic(formula):
            assert under
            return self._under(bare, self.definitions.named(under, earlier), result)
        syntax = parse_strategic(bare)
        if syntax.saves and syntax.name:
            return self._save(syntax, self.definitions.named(syntax.name, earlier), result)
        definition = self.definitions.of(formula, earlier)
        result = replace(result, warnings=tuple(definition.warnings), _kind=Kind.CONTROL)
        return self.solver.use(
            definition, (), partial(self._judged, definition, formula, result), is_dense=self._options.is_dense
        )

    def with_strategy(
        self, definition: Definition, asked: Sequence[c.Expr], work: Callable[[Solved], T], *, is_dense: bool = True
    ) -> T:
        def if_won(solved: Solved) -> T:
            if solved.run and solved.run.error:
                raise solved.run.error
            if not solved.is_won:
                raise InvalidError(f"there is no such strategy, as the game is lost: {definition.text}")
            return work(solved)

        return self.solver.use(definition, asked, if_won, is_dense=is_dense)

    def to_play(self, formula: Span) -> Solved:
        """Its board stays open."""
        if parse_strategic(without_under(formula)[0]).saves or (own := self.definitions.of(formula, ())).game.is_helped:
            raise InvalidError("this has no strategy from the start to play against", formula)
        solved = self.solver.use(own, (), lambda solved: solved, is_dense=True, keeps=True)
        if solved.run and solved.run.error:
            raise solved.run.error
        return solved

    def _new_answer(
        self, definition: Definition, query: Query, result: Result, under: Callable[[Known], Conclusion] | None = None
    ) -> tuple[Answer, Searcher]:
        searcher = Searcher(self.solver.prepared(definition.game), self._options, self._budget)
        return Answer(searcher, query, questions_of(query, self._options) if under else [], result, under), searcher

    def _proven(self, conclusion: Conclusion, solved: Solved, *, is_under: bool) -> Conclusion:
        conclusion = conclusion._replace(search=solved.board.name)
        if not self._options.is_dense:
            return conclusion._replace(doubt=games.WHOLE)
        return conclusion._replace(proof=games.UNDER if is_under else games.SOLVED)

    # A game

    def _judged(self, definition: Definition, formula: Span, result: Result, solved: Solved) -> Result:
        answer, searcher = self._new_answer(definition, Query(Kind.CONTROL, TRUE), result)
        searcher.states = solved.board.size
        run = solved.run or (None if self._options.trace == "none" or definition.game.is_helped else _example(solved))
        if run and run.error:
            return answer.failed(run)
        verdict = Verdict.SATISFIED if solved.is_won else Verdict.NOT_SATISFIED
        result = answer.judged(verdict, self._proven(Conclusion(run, None), solved, is_under=False))
        if definition.game.is_helped:
            return result
        if solved.is_won and solved.aims.aim is Aim.KEEP and (doubt := _about_stopping(solved)):
            hint = "to rule that out, ask A[] (p && A<> q) with a q that a ticking process makes true"
            result = replace(result, warnings=(*result.warnings, Remark(doubt, formula, hint=hint)))
        strategy = self._strategy(definition, solved, is_wanted=self._options.strategy != "brief")
        winner = f"The {'controller' if solved.is_won else 'environment'} wins"
        winner += f" by time {solved.deadline}, and by no earlier whole time" * (solved.deadline is not None)
        rest = "." if strategy else ". Its strategy is large: --strategy FILE writes it."
        return replace(result, strategy=strategy, explanations=(Explanation("winner", winner + rest),))

    def _strategy(self, definition: Definition, solved: Solved, *, is_wanted: bool) -> Strategy | None:
        """Its rules are checked too. They may miss a state that is reached; then they must cover all that is won."""
        board, aims, strategy, is_mine = solved.board, solved.aims, solved.strategy, solved.is_won
        network, ends, kind = (
            board.setting.facts.network,
            aims.ends(board),
            {"is_mine": is_mine, "is_permissive": solved.is_permissive},
        )
        assert strategy
        if not is_wanted and len(board.cells) > tuning.RULES_PLACES:
            return None
        with suppress(TooDear), _within(board.setting.spend, None if is_wanted else tuning.RULES_EFFORT):
            over = ends | (board.everything - aims.safe)
            reached = board.reached(None, strategy, over)
            for cared in (reached, solved.won if is_mine else board.everything - solved.won):
                rules = list(rules_of(board, strategy, cared, over, **kind))
                own = strategy_of(board, rules, **kind)
                own = own if is_mine else own._replace(mine=own.mine & solved.sides.mine, fence=solved.sides.fence)
                if not board.has_start(
                    at_risk(board, aims, own, solved.won) if is_mine else can_escape(board, aims, own)
                ):
                    break
            else:
                raise AssertionError("the rules of a strategy do not win")
            places = None
            if self._options.strategy == "places":
                forgotten = board.setting.facts.forgotten(board.setting.spec)
                slots = [slot for slot in range(len(network.slots)) if slot not in forgotten]
                places = Places(
                    network, aims.aim, slots, list(entries_of(board, strategy, reached, ends, is_mine=is_mine))
                )
            named = tuple(named_rule(network, rule, is_permissive=solved.is_permissive) for rule in rules)
            return Strategy(
                "controller" if is_mine else "environment",
                definition.text,
                solved.is_permissive,
                named,
                solved.deadline,
                saved.digest_of(self._model),
                places,
            )
        return None

    def _save(self, syntax: n.Strategic, definition: Definition, result: Result) -> Result:
        def work(solved: Solved) -> Result:
            strategy = self._strategy(definition, solved, is_wanted=True)
            assert strategy and syntax.file is not None
            saved.save(strategy, Path(syntax.file), self._model)
            answer, _ = self._new_answer(definition, Query(Kind.CONTROL, TRUE), replace(result, _kind=Kind.CONTROL))
            return answer.judged(Verdict.SATISFIED, Conclusion(None, games.SOLVED))

        return self.with_strategy(definition, (), work)

    # Under a strategy

    def _under(self, formula: Span, definition: Definition, result: Result) -> Result:
        query, warnings = check_formula(formula, self._system)

        def decide(known: Known) -> Conclusion:
            asked = predicates_of(known.question, self.solver.largest(definition))
            return self.with_strategy(definition, asked, partial(conclude, known), is_dense=self._options.is_dense)

        def conclude(known: Known, solved: Solved) -> Conclusion:
            question, board, searcher.states = known.question, solved.board, solved.board.size
            assert solved.strategy
            found = Under(board, solved.strategy, solved.aims.ends(board)).conclude(question)
            if found.run and found.run.error:
                return by_witness(found.run)
            if found.run and isinstance(question, Optimise) and isinstance(measure_of(question), Objective):
                known.note_run(found.run, value_of(searcher.semantics, found.run, question))
                return found._replace(doubt="no best run is sought under a strategy")
            return self._proven(found, solved, is_under=True)

        answer, searcher = self._new_answer(
            definition, query, replace(result, warnings=tuple(warnings), _kind=query.kind), decide
        )
        return finish(answer.run(Account()))


@contextmanager
def _within(meter: object, effort: int | None) -> Iterator[None]:
    def give_up() -> None:
        raise TooDear

    assert isinstance(meter, Meter)
    meter.most, meter.when_spent = meter.most if effort is None else meter.spent + effort, give_up
    try:
        yield
    finally:
        meter.most = float("inf")


def _about_stopping(solved: Solved) -> str | None:
    with suppress(TooDear), _within(solved.board.setting.spend, tuning.RULES_EFFORT):
        stops = needs_time_to_stop(solved.board, solved.aims, solved.sides, solved.won)
        return "the controller is safe only if time stops" if stops else None
    return "the game is too large to tell whether the controller relies on stopping time"


def _example(solved: Solved) -> Run | None:
    """A run under the winner's strategy: to the goal; or to a state that is not safe, or else one without the goal."""
    board, aims, walk = solved.board, solved.aims, Walk(solved.board)
    assert solved.strategy
    runs, ends = helped(board, solved.strategy), aims.ends(board)
    if solved.is_won and aims.aim is Aim.KEEP:
        return None
    if solved.is_won:
        walk.follow(runs.mine, aims.goal)
        return walk.run
    until = board.everything - aims.safe - ends - aims.unknown
    before, takes = board.attract(until, aims.safe - ends, runs)
    walk.follow(takes if board.has_start(before) else board.out_of(runs.mine, aims.safe), until)
    return walk.run
