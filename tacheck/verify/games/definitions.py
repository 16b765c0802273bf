"""What the name of a strategy stands for: the last query before its use that defines it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from tacheck.base.errors import InvalidError, Remark, Span, UnsupportedError, suggestion
from tacheck.base.record import Record
from tacheck.language.loading import Loaded, formula_of
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import formula_text, parse_strategic, without_under
from tacheck.language.typecheck.queries import check_game
from tacheck.model.network import Game
from tacheck.verify.games import saved
from tacheck.verify.result import Strategy

_DEFINES = re.compile(r"strategy\s+(\w+)\s*=\s*")


class Definition(Record):
    """A game, perhaps to be played `under` another's strategy; or one whose strategy has been `loaded`."""

    text: str
    game: Game
    warnings: Sequence[Remark]
    is_named: bool
    under: Definition | None = None
    loaded: Strategy | None = None


class Definitions:
    """Of one model. A name that no earlier query has defined is sought among the model's own."""

    def __init__(self, model: Loaded):
        self._model, self._checked = model, dict[Span, Definition]()
        self._under_way: list[Span] = []

    def named(self, name: n.Name, earlier: Sequence[Span]) -> Definition:
        for is_own in (False, True):
            formulas = self._model.own_formulas() if is_own else earlier
            for index, formula in reversed(list(enumerate(formulas))):
                if (match := _DEFINES.match(formula_text(formula))) and match[1] == name.text:
                    return self.of(formula, formulas[:index])
        known = (match[1] for formula in earlier if (match := _DEFINES.match(formula_text(formula))))
        hint = suggestion(name.text, known) or f"first ask: strategy {name.text} = control: ..."
        raise InvalidError(f"there is no strategy '{name.text}'", name.span, hint=hint)

    def of(self, formula: Span, earlier: Sequence[Span]) -> Definition:
        if formula in self._under_way:
            raise InvalidError("this strategy is defined under itself", formula)
        self._under_way.append(formula)
        try:
            return self._checked.get(formula) or self._checked.setdefault(formula, self._check(formula, earlier))
        finally:
            self._under_way.pop()

    def _check(self, formula: Span, earlier: Sequence[Span]) -> Definition:
        bare, (under, _) = without_under(formula)
        syntax, text, loaded = parse_strategic(bare), _DEFINES.sub("", formula_text(bare), count=1), None
        if syntax.file is not None:
            loaded = saved.load(Path(syntax.file), self._model)
            if loaded.player != "controller":
                raise InvalidError("this is the environment's strategy", formula)
            text = loaded.game
        written = syntax.game or parse_strategic(formula_of(text)).game
        assert written
        game, warnings = check_game(written, self._model.system.as_game())
        base = self.named(under, earlier) if under else None
        if game.is_helped and syntax.name:
            raise UnsupportedError("E<> control has no strategy from the start that could be named", formula)
        if base and (loaded or game.is_fastest or base.game.has_goal):
            raise UnsupportedError("only `control:` can be asked under a strategy, and only under one for A[]", formula)
        game = game.but(deadline=loaded.deadline) if loaded else game
        return Definition(text, game, warnings, syntax.name is not None, base, loaded)
