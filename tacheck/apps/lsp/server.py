"""Speaks the protocol, on pygls. It keeps the texts and the verdicts, and leaves all else to child processes."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, BinaryIO

from lsprotocol import types as t
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from tacheck.apps.lsp import colours, navigation
from tacheck.apps.lsp.completion import complete
from tacheck.apps.lsp.diagnostics import ERROR, INFORMATION, WARNING, Formula, diagnose, diagnostic, formulas
from tacheck.apps.lsp.files import File, Files, Json
from tacheck.apps.lsp.hover import fenced, hover
from tacheck.apps.lsp.outline import outline
from tacheck.apps.lsp.pairs import MODELS, QUERIES, files_of
from tacheck.apps.lsp.running import Answer, answer
from tacheck.apps.lsp.workers import Stopped, TooSlow, Worker
from tacheck.base.errors import InvalidError
from tacheck.base.processes import Died, Raised

RUN, STOP = "tacheck.run", "tacheck.stop"
_PATIENCE = 2  # seconds for which a check of a text that has changed may go on: ending it loses what is parsed
_GRACE = 10  # seconds after its time limit at which a search is killed
_BUG = "this is a bug in tacheck, not in your model. Please report it, with the model and the server's log"
_TOP = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}}


class _Protocol(LanguageServerProtocol):
    _is_initialized = False

    def handle_message(self, message: Any) -> None:
        """Out of turn, a request gets the error that the protocol prescribes, and a notification is dropped."""
        method = getattr(message, "method", None)
        is_early = not self._is_initialized and method != t.INITIALIZE
        is_late = self._shutdown or (self._is_initialized and method == t.INITIALIZE)
        if method in (None, t.EXIT) or not (is_early or is_late):
            self._is_initialized |= method == t.INITIALIZE
            super().handle_message(message)
        elif hasattr(message, "id"):
            code = t.ErrorCodes.ServerNotInitialized if is_early else t.ErrorCodes.InvalidRequest
            when = "before 'initialize'" if is_early else "after 'shutdown'" if self._shutdown else "twice"
            self._send_response(message.id, error=t.ResponseError(code, f"'{method}' cannot be sent {when}"))

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls would leave a malformed request without an answer, and its sender waiting."""
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "method" in data and isinstance(data.get("id"), int | str):
                self._send_response(data["id"], error=JsonRpcInvalidParams().to_response_error())
            raise


@dataclass
class _Run:
    """A query that was started. It is dropped when the text of the model is no longer `model`."""

    model: File | None
    answer: Answer | None = None


class _Server(LanguageServer):
    def __init__(self, check_seconds: float, run_seconds: float):
        # Whole texts, since pygls applies a change by Python's idea of a line, in which a form feed ends one.
        super().__init__("tacheck", version("tacheck"), t.TextDocumentSyncKind.Full, protocol_cls=_Protocol)
        self.check_seconds, self.run_seconds = check_seconds, run_seconds
        # What needs only the syntax does not wait for the type checker.
        self.checker, self.reader, self.runner = Worker(3600), Worker(3600), Worker(5, 2)
        self.runs: dict[tuple[str, str], _Run] = {}  # by file and formula
        self.current: dict[str, Files] = {}  # of each open file
        self.has_shut_down = False
        self._diagnosed: dict[str, tuple[Files, list[Json], list[Formula]]] = {}
        self._hopeless: Files | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_diagnosing = False

    def start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def can(self, capability: str) -> bool:
        part: Any = self.client_capabilities
        for name in capability.split("."):
            part = getattr(part, name, None)
        return bool(part)

    def look_again(self) -> None:
        """Take note of the open files, and of the model or .q file beside each, which may have changed on disk."""
        documents, encoding = self.workspace.text_documents.values(), self.workspace.position_encoding
        found = {own.uri: files_of(own.uri, documents, getattr(encoding, "value", str(encoding))) for own in documents}
        self.current = {uri: files for uri, files in found.items() if files}
        self.runs = {
            key: run
            for key, run in self.runs.items()
            if key[0] in self.current and run.model == self.current[key[0]].model
        }
        for uri in self._diagnosed.keys() - self.current.keys():
            del self._diagnosed[uri]
            self._send(uri, [])
        if not self._is_diagnosing:
            self._is_diagnosing = True
            self.start(self._diagnose())

    async def ask(self, worker: Worker, uri: str, feature: Callable[..., Any], *arguments: object) -> Any:
        """None if the file is not open, or is too much for the front end, as its diagnostics then say."""
        self.look_again()
        if not (files := self.current.get(uri)) or (files == self._hopeless and worker is self.checker):
            return None
        try:
            return await self._call(worker, uri, files, feature, *arguments)
        except (Stopped, Died):
            return None
        except InvalidError as refusal:
            raise JsonRpcException(refusal.message, t.LSPErrorCodes.RequestFailed) from None

    async def _call(self, worker: Worker, uri: str, files: Files, feature: Callable[..., Any], *given: object) -> Any:
        def is_outdated(seconds: float) -> bool:
            return seconds > _PATIENCE and self.current.get(uri) != files

        return await worker.call(files, self.check_seconds, is_outdated, feature, *given)

    async def _diagnose(self) -> None:
        """Until each open file has the diagnostics of its latest text. Texts in between are skipped."""
        try:
            while due := [own for own in self.current.items() if self._diagnosed.get(own[0], [None])[0] != own[1]]:
                for uri, files in due:
                    if self.current.get(uri) == files and self._diagnosed.get(uri, [None])[0] != files:
                        await self._diagnose_one(uri, files)
        finally:
            self._is_diagnosing = False

    async def _diagnose_one(self, uri: str, files: Files) -> None:
        try:
            found, listed = await self._call(self.checker, uri, files, diagnose)
        except (TooSlow, Died, Raised) as failure:
            if isinstance(failure, Raised):
                logging.getLogger(__name__).error("%s", failure)
            late = f"it took more than {self.check_seconds:g} s; `tacheck lint` has no such limit"
            why = late if isinstance(failure, TooSlow) else _BUG if isinstance(failure, Raised) else str(failure)
            note = diagnostic(_TOP, ERROR, f"the check was given up: {why}")
            found, listed, self._hopeless = {file.uri: [note] for file in files[:2] if file}, [], files
        except Stopped:
            return
        for own, diagnostics in found.items():
            if self.current.get(own) == files:
                self._diagnosed[own] = files, diagnostics, [formula for formula in listed if formula.uri == own]
                self.publish(own)

    def publish(self, uri: str) -> None:
        """With each verdict on its query's line: every editor shows diagnostics, and not every one shows lenses."""
        files, diagnostics, listed = self._diagnosed.get(uri, (None, [], []))
        if files is None or files != self.current.get(uri):
            return
        verdicts = []
        for formula in listed:
            if run := self.runs.get((uri, formula.text)):
                shown = run.answer or Answer("running…", is_good=True)
                verdicts.append(diagnostic(formula.range, INFORMATION if shown.is_good else WARNING, shown.summary))
        self._send(uri, [*diagnostics, *verdicts], self.workspace.get_text_document(uri).version)
        if listed and self.can("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    def _send(self, uri: str, diagnostics: list[Json], number: int | None = None) -> None:
        structured = self.protocol._converter.structure(diagnostics, list[t.Diagnostic])
        self.text_document_publish_diagnostics(t.PublishDiagnosticsParams(uri, structured, number))

    async def run(self, uri: str, formula: str) -> None:
        if not (files := self.current.get(uri)):
            return
        run = self.runs[uri, formula] = _Run(files.model)
        self.publish(uri)
        seconds = self.run_seconds

        def is_unwanted(_: float) -> bool:
            return self.runs.get((uri, formula)) is not run

        try:
            run.answer = await self.runner.call(files, seconds + _GRACE, is_unwanted, answer, uri, formula, seconds)
        except (Stopped, Died) as failure:
            run.answer = Answer(f"unknown: {failure if isinstance(failure, Died) else 'the time limit was reached'}")
        except Raised as failure:
            logging.getLogger(__name__).error("%s", failure)
            run.answer = Answer(f"not answered: {_BUG}")
        self.look_again()
        self.publish(uri)

    def command_for(self, formula: Formula) -> Json:
        run = self.runs.get((formula.uri, formula.text))
        title = "Run" if not run else f"{run.answer.summary} | Run again" if run.answer else "running… | Stop"
        command = STOP if run and not run.answer else RUN
        return {"title": title, "command": command, "arguments": [formula.uri, formula.text]}

    async def formulas_in(self, uri: str, first: int = 0, last: float = float("inf")) -> list[Formula]:
        """Those that touch these lines."""
        listed: list[Formula] = await self.ask(self.reader, uri, formulas) or []
        own = (formula for formula in listed if formula.uri == uri)
        return [each for each in own if each.range["start"]["line"] <= last and first <= each.range["end"]["line"]]


def _place(params: Any) -> tuple[str, Json]:
    return params.text_document.uri, {"line": params.position.line, "character": params.position.character}


def _add_housekeeping(server: _Server) -> None:
    for change in (
        t.TEXT_DOCUMENT_DID_OPEN,
        t.TEXT_DOCUMENT_DID_SAVE,
        t.TEXT_DOCUMENT_DID_CLOSE,
        t.WORKSPACE_DID_CHANGE_WATCHED_FILES,
    ):
        server.feature(change)(lambda _: server.look_again())

    @server.feature(t.TEXT_DOCUMENT_DID_CHANGE)
    def change_text(params: t.DidChangeTextDocumentParams) -> None:
        server.look_again()
        server.publish(params.text_document.uri)  # if it is back to a checked text: editors go by the version

    @server.feature(t.INITIALIZED)
    def watch_files(_: t.InitializedParams) -> None:
        if server.can("workspace.did_change_watched_files.dynamic_registration"):
            options = {"watchers": [{"globPattern": f"**/*{suffix}"} for suffix in (*MODELS, *QUERIES)]}
            wanted = t.Registration("files", t.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(t.RegistrationParams([wanted]))

    @server.feature(t.SHUTDOWN)
    def shut_down(_: None) -> None:
        server.has_shut_down = True
        server.runs.clear()


def _add_reading(server: _Server) -> None:
    def at_cursor(
        method: str, worker: Worker, feature: Callable[..., Any], more: Any = None, options: Any = None
    ) -> None:
        """`more` gives the feature's further argument, from the request's."""

        @server.feature(method, options)
        async def handle(params: Any) -> Any:
            uri, position = _place(params)
            return await server.ask(worker, uri, feature, uri, position, *([more(params)] if more else []))

    reader, snippets = server.reader, "text_document.completion.completion_item.snippet_support"
    at_cursor(t.TEXT_DOCUMENT_DEFINITION, reader, navigation.definition)
    at_cursor(t.TEXT_DOCUMENT_REFERENCES, reader, navigation.references, lambda p: p.context.include_declaration)
    at_cursor(t.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, reader, navigation.highlights)
    at_cursor(t.TEXT_DOCUMENT_PREPARE_RENAME, reader, navigation.prepare_rename)
    at_cursor(t.TEXT_DOCUMENT_RENAME, server.checker, navigation.rename, lambda p: p.new_name)
    at_cursor(t.TEXT_DOCUMENT_COMPLETION, reader, complete, lambda _: server.can(snippets), t.CompletionOptions(["."]))

    @server.feature(t.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    async def symbols(params: t.DocumentSymbolParams) -> Any:
        return await server.ask(reader, params.text_document.uri, outline, params.text_document.uri)

    @server.feature(t.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, t.SemanticTokensLegend(colours.TYPES, colours.MODIFIERS))
    async def tokens(params: t.SemanticTokensParams) -> Json:
        uri = params.text_document.uri
        return {"data": await server.ask(reader, uri, colours.colours, uri) or []}

    @server.feature(t.TEXT_DOCUMENT_HOVER)
    async def describe(params: t.HoverParams) -> Any:
        """A name; or anywhere else on a query that has been run, its whole answer."""
        uri, position = _place(params)
        if found := await server.ask(server.checker, uri, hover, uri, position):
            return found
        for formula in await server.formulas_in(uri, params.position.line, params.position.line):
            if (run := server.runs.get((uri, formula.text))) and run.answer and run.answer.report:
                return {"contents": {"kind": "markdown", "value": fenced(run.answer.report, "text")}}
        return None


def _add_running(server: _Server) -> None:
    @server.feature(t.TEXT_DOCUMENT_CODE_LENS)
    async def lenses(params: t.CodeLensParams) -> list[Json]:
        listed = await server.formulas_in(params.text_document.uri)
        return [{"range": formula.range, "command": server.command_for(formula)} for formula in listed]

    @server.feature(t.TEXT_DOCUMENT_CODE_ACTION)
    async def actions(params: t.CodeActionParams) -> list[Json]:
        start, end = params.range.start, params.range.end
        last = end.line - (end.line > start.line and not end.character)  # a selection may take in a line's end
        listed = await server.formulas_in(params.text_document.uri, start.line, last)
        commands = [(server.command_for(formula), formula.text[:60]) for formula in listed]
        return [own | {"title": f"{'Run' if own['command'] == RUN else 'Stop'} {text}"} for own, text in commands]

    @server.command(RUN)
    def run(uri: str, formula: str) -> None:
        """Returns at once: an editor may give up on a request long before a search ends."""
        server.look_again()
        server.start(server.run(uri, formula))

    @server.command(STOP)
    def stop(uri: str, formula: str) -> None:
        server.runs.pop((uri, formula), None)
        server.publish(uri)


def serve(requests: BinaryIO, replies: BinaryIO, check_seconds: float, run_seconds: float) -> bool:
    """Until the editor says to exit, or is gone. True if it asked for a shutdown first, as it should."""
    server = _Server(check_seconds, run_seconds)
    for add in (_add_housekeeping, _add_reading, _add_running):
        add(server)
    try:
        server.start_io(requests, replies)
    finally:
        for worker in (server.checker, server.reader, server.runner):
            worker.close()
    return server.has_shut_down
