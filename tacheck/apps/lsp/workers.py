"""Runs requests in child processes. Whatever a text does to the front end, the server only loses one answer."""

from __future__ import annotations

import asyncio
import gc
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from tacheck.apps.lsp.files import Files
from tacheck.apps.lsp.project import Project
from tacheck.base.cache import keep_no_more_models
from tacheck.base.errors import InvalidError
from tacheck.base.limits import allow_deep_nesting
from tacheck.base.processes import Pool

P = ParamSpec("P")
T = TypeVar("T")

_MOST_PROJECTS = 8
_projects: dict[str, Project] = {}  # in a child: the last used of each model, the latest last


class Stopped(Exception):
    """The call was ended, and its process with it."""


class TooSlow(Stopped):
    pass


def _serve(files: Files, feature: Callable[..., object], *arguments: object) -> object:
    """In the child."""
    allow_deep_nesting()
    gc.set_threshold(200_000, 2, 2)  # checking a model makes many objects, and its garbage all at once
    keep_no_more_models()
    key = next(file.uri for file in files[:2] if file)
    last = _projects.pop(key, None)
    _projects[key] = last if last and last.files == files else Project(files, last.reader if last else None)
    if len(_projects) > _MOST_PROJECTS:
        del _projects[next(iter(_projects))]
    try:
        return feature(_projects[key], *arguments)
    except InvalidError as refusal:
        return refusal


class Worker:
    """Takes calls in turn, `count` at once. A process that is idle for `idle_seconds` ends."""

    def __init__(self, idle_seconds: float, count: int = 1):
        self._pool, self._threads = Pool(idle_seconds), ThreadPoolExecutor(count)
        self._closing = threading.Event()

    async def call(
        self,
        files: Files,
        seconds: float,
        is_unwanted: Callable[[float], bool],
        feature: Callable[Concatenate[Project, P], T],
        *arguments: P.args,
        **_: P.kwargs,
    ) -> T:
        """Raises Stopped, Died, Raised, or the feature's InvalidError. `is_unwanted` gets the seconds spent so far."""

        def work() -> Any:
            started = time.monotonic()

            def look() -> None:
                spent = time.monotonic() - started
                if self._closing.is_set() or is_unwanted(spent):
                    raise Stopped
                if spent > seconds:
                    raise TooSlow

            look()
            return self._pool.call(partial(_serve, files, feature, *arguments), look)

        value: T = await asyncio.wrap_future(self._threads.submit(work))
        if isinstance(value, InvalidError):
            raise value
        return value

    def close(self) -> None:
        self._closing.set()
        self._threads.shutdown(cancel_futures=True)
        self._pool.close()
