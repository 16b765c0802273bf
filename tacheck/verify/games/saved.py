"""A strategy as JSON. Its rules only hold apart what its model can tell apart, so a digest ties it to that model."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from tacheck.base.errors import InvalidError
from tacheck.base.outputs import check_output, write_output
from tacheck.language.loading import Loaded
from tacheck.verify.result import Rule, Strategy

MARK = b'{"format": 1, "strategy": '


def digest_of(model: Loaded) -> str:
    """Blanks and line ends do not count."""
    text = model.document.original
    words = (text if isinstance(text, bytes) else text.encode()).removeprefix(b"\xef\xbb\xbf").split()
    return hashlib.sha256(b"".join(words) + json.dumps(model.constants, sort_keys=True).encode()).hexdigest()[:32]


def strategy_json(strategy: Strategy) -> dict[str, Any]:
    own = {"player": strategy.player, "game": strategy.game, "deadline": strategy.deadline}
    return own | {"permissive": strategy.is_permissive, "rules": [rule._asdict() for rule in strategy.rules]}


def _seal(model: str, strategy: object) -> str:
    return hashlib.sha256(json.dumps([model, strategy], sort_keys=True).encode()).hexdigest()[:32]


def as_bytes(strategy: Strategy) -> bytes:
    own = strategy_json(strategy)
    return f"{json.dumps({'format': 1, 'strategy': own, 'digest': _seal(strategy._model, own)})}\n".encode()


def save(strategy: Strategy, path: Path, model: Loaded) -> None:
    """A query may come with someone else's model, so it replaces no file but a strategy."""
    check_output(path, model.inputs)
    if path.suffix.lower() != ".json" or (path.exists() and not path.read_bytes().startswith(MARK)):
        raise InvalidError("a strategy is saved to a new .json file, or over another strategy", file=str(path))
    write_output(path, as_bytes(strategy))


def load(path: Path, model: Loaded) -> Strategy:
    try:
        document = json.loads(path.read_bytes())
        own, digest = document["strategy"], document["digest"]
    except OSError as error:
        raise InvalidError(f"cannot read it: {error.strerror}", file=str(path)) from None
    except (ValueError, LookupError, TypeError):
        hint = "those that UPPAAL has learned or saved cannot be loaded"
        raise InvalidError("this is no strategy that tacheck has saved", hint=hint, file=str(path)) from None
    if digest != _seal(digest_of(model), own):
        message = "this strategy was saved for another model or other constants, or has been edited"
        raise InvalidError(message, hint="solve its game again", file=str(path))
    rules = tuple(Rule(*map(_tuples, (rule[field] for field in Rule._fields))) for rule in own["rules"])
    return Strategy(own["player"], own["game"], own["permissive"], rules, own["deadline"], digest_of(model))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
