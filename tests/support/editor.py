"""An editor's side of the language server protocol, over the pipes of a real `tacheck lsp`."""

import functools
import itertools
import json
import queue
import re
import subprocess
import sys
import threading

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@functools.lru_cache(4)
def _line_starts(text):
    return [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Editor:
    def __init__(self, *options, encoding="utf-16", capabilities=None, log=None, initialize=True):
        command = [sys.executable, "-m", "tacheck", "lsp", *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self.encoding, self.texts, self.versions, self.published, self.asked = encoding, {}, {}, {}, []
        self._messages, self._numbers = queue.SimpleQueue(), itertools.count(1)
        threading.Thread(target=self._listen, daemon=True).start()
        if initialize:
            self.initialize(capabilities)

    def initialize(self, capabilities=None):
        offered = {"general": {"positionEncodings": [self.encoding]}, **(capabilities or {})}
        self.capabilities = self.request("initialize", processId=None, capabilities=offered)["capabilities"]
        self.notify("initialized")

    def _listen(self):
        """Anything on stdout but a framed message ends it."""
        try:
            while header := self.process.stdout.readline():
                length = int(re.fullmatch(rb"Content-Length: (\d+)\r\n", header)[1])
                while self.process.stdout.readline().strip():
                    pass
                self._messages.put(json.loads(self.process.stdout.read(length)))
        finally:
            self._messages.put(None)

    def send_bytes(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def _receive(self):
        message = self._messages.get(timeout=120)
        assert message, "the server has ended"
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        elif "method" in message and "id" in message:
            self.asked.append(message["method"])
            self._send(id=message["id"], result=None)
        return message

    def notify(self, method, **params):
        self._send(method=method, params=params)

    def request(self, method, **params):
        self._send(id=(number := next(self._numbers)), method=method, **({"params": params} if params else {}))
        while (reply := self._receive()).get("id") != number or "method" in reply:
            pass
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]

    def write(self, uri, text, language="uppaal"):
        """Opens the file with this text, or changes it to that."""
        self.versions[uri] = version = next(self._numbers)
        if uri in self.texts:
            document = {"uri": uri, "version": version}
            self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        else:
            document = {"uri": uri, "version": version, "languageId": language, "text": text}
            self.notify("textDocument/didOpen", textDocument=document)
        self.texts[uri] = text

    def close(self, uri):
        del self.texts[uri]
        self.notify("textDocument/didClose", textDocument={"uri": uri})

    def diagnostics(self, uri, until=lambda found: True):
        """The first that are of the latest text, and as wanted."""
        while not (
            (last := self.published.get(uri))
            and (uri not in self.texts or last.get("version") == self.versions[uri])
            and until(last["diagnostics"])
        ):
            self._receive()
        return last["diagnostics"]

    def about(self, method, uri, **params):
        return self.request(f"textDocument/{method}", textDocument={"uri": uri}, **params)

    def at(self, method, uri, marked, **params):
        """`marked` is a part of the text, with ‸ for the cursor."""
        offset = self.texts[uri].index(marked.replace("‸", "")) + marked.index("‸")
        return self.about(method, uri, position=self.position(self.texts[uri], offset), **params)

    def position(self, text, offset):
        *above, line = re.split(r"\r\n|\r|\n", text[:offset])
        codec, unit = _CODECS[self.encoding]
        return {"line": len(above), "character": len(line.encode(codec, "surrogatepass")) // unit}

    def offset(self, text, position):
        """Fails if the position is not in the text, or is inside a character."""
        start = _line_starts(text)[position["line"]]
        codec, unit = _CODECS[self.encoding]
        line = re.compile(r"[^\r\n]*").match(text, start)[0].encode(codec, "surrogatepass")
        assert position["character"] * unit <= len(line)
        return start + len(line[: position["character"] * unit].decode(codec, "surrogatepass"))

    def covered(self, text, range_):
        return text[self.offset(text, range_["start"]) : self.offset(text, range_["end"])]

    def edited(self, text, edits):
        spans = [
            (*(self.offset(text, edit["range"][end]) for end in ("start", "end")), edit["newText"]) for edit in edits
        ]
        for start, end, new in sorted(spans, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def quit(self):
        """Gives the exit code."""
        self.request("shutdown")
        self._send(method="exit")
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
