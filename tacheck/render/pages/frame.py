"""What all pages share: the template library, the style and the scripts, and a policy that lets nothing else in.

A page is a template that extends frame.html. Everything that it prints is escaped, unless it is Markup.
"""

from __future__ import annotations

import hashlib
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tacheck.render.lettering import printable
from tacheck.render.pages.viewer import Viewer
from tacheck.render.text import plural

_SCRIPTS = ("run.js", "timeline.js", "panels.js", "viewer.js")


class Page(NamedTuple):
    """The `shortcomings` are what it had to leave out, in sentences for whoever made it."""

    html: str
    shortcomings: list[str]


def _finished(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finished,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["plural"] = plural
    return environment


def _text(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def plots(draw: Callable[..., bytes], media_type: str) -> tuple[str, str]:
    """As data: URLs, for a wide screen and for a narrow one. `draw` takes the keyword `narrow`."""
    wide, narrow = (f"data:{media_type};base64,{b64encode(draw(narrow=own)).decode()}" for own in (False, True))
    return wide, narrow


def page(template: str, title: str, viewer: Viewer | None = None, **context: object) -> Page:
    """The template shows the traces of the `viewer` by including viewer.html."""
    style = _text("style.css")
    script = "\n".join(map(_text, _SCRIPTS)) if viewer and viewer.traces else ""
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    frame = {"title": title, "policy": policy, "style": Markup(style), "script": Markup(script), "viewer": viewer}
    html = _environment().get_template(template).render(**frame, **context)
    return Page(html, viewer.shortcomings if viewer else [])
