"""Networks of two to four like processes, and questions about them, from a seed.

With an even seed the processes can change places. With an odd one there is also a trap: one detail that tells some of
them apart, and that sets the flag `hit` or fails for some and not for others.
"""

import random
import re
from typing import NamedTuple

from support.networks import LIBRARY, Edge, Template, xta


class Piece(NamedTuple):
    """What a trait adds. `edge` goes into P, `other` into a partner Q; each is `select ; guard ; sync ; updates`,
    or several of those with `|` between them.

    In the texts, ME is the process's identity and AT its position from 0. LO and HI are the lowest and the highest
    identity, NONE is no process's, and IDS and IDS0 are ranges of the identities, without and with NONE.
    """

    shared: str = ""
    edge: str = ""
    other: str = ""
    own: str = ""
    invariant: str = ""
    ask: str = ""  # a predicate


_MARKS = "bool a[id_t];"
_MARK = ";;; a[ME] = true"
_LAST = "IDS0 last = NONE;"
_CALL = "broadcast chan all;"
_JOBS = """typedef struct { bool runs; clock age; } job_t; job_t job[id_t];
void renew(job_t &j) { j.age = 0; j.runs = !j.runs; }"""


def _loop(function, use, edge=_MARK, guard="", ask=""):
    """Each process can mark itself. The partner looks at the marks."""
    return Piece(f"{_MARKS} {_LAST} {function}", edge, f"; {guard} ;; {use}", ask=ask)


# These keep the processes alike.
FEATURES = {
    "plain": Piece(),
    "lock": Piece(_LAST, "; last == NONE ;; last = ME | ; last == ME ;; last = NONE, hit = true"),
    "shifted lock": Piece("int[0,9] t;", "; !t ;; t = AT + 1 | ; t - 1 == AT ;; t = 0", ask="t != 0"),
    "flags": Piece(_MARKS, "; forall (j : id_t) j == ME || !a[j] ;; a[ME] = !a[ME]", ask="exists (j : id_t) a[j]"),
    "channels": Piece(f"chan c[id_t]; {_LAST}", ";; c[ME]! ;", "e : id_t ; e != last ; c[e]? ; last = e"),
    "urgent channels": Piece(
        f"urgent chan u[id_t]; {_LAST}", ";;; last = ME | ;; u[ME]? ;", "; last != NONE ; u[last]! ; last = NONE"
    ),
    "peers": Piece("chan c[id_t];", "e : id_t ;; c[e]! ; peer = e | ;; c[ME]? ;", own="IDS0 peer = NONE;"),
    "queue": Piece(
        """IDS0 q[2] = {NONE, NONE}; int[0,2] len; void put(id_t e) { q[len++] = e; }
        void pop() { q[0] = q[1]; q[1] = NONE; len--; } IDS0 front() { return q[0]; }""",
        "; len < 2 && q[0] != ME ;; put(ME) | ; front() == ME ;; pop()",
        ask="len == 2",
    ),
    "matrix": Piece(
        "bool m[id_t][id_t];",
        "e : id_t ; e != ME && forall (j : id_t) forall (k : id_t) !m[j][k] ;; m[ME][e] = true"
        " | e : id_t ; m[e][ME] ;; m[e][ME] = false, hit = true",
    ),
    "struct": Piece(
        "typedef struct { bool full; IDS0 from; } note_t; note_t note = {false, NONE}; const note_t NO = {false, NONE};"
        "void post(note_t &to, id_t who) { note_t fresh = {true, who}; to = fresh; }",
        "; note == NO ;; post(note, ME) | ; note.full && note.from != ME ;; note = NO, hit = true",
    ),
    "starts with one": Piece("id_t token = HI;", "e : id_t ; token == ME ;; token = e"),
    "counted broadcast": Piece(f"{_CALL} int[0,4] n;", ";; all? ; n++, hit = true", ";; all! ; n = 0", ask="n == 2"),
    "marked broadcast": Piece(f"{_CALL} {_MARKS}", ";; all? ; a[ME] = true", ";; all! ;", ask="forall (j : id_t) a[j]"),
    "counting loop": _loop(
        "int n() { int j, k = 0; for (j = LO; j <= HI; j++) if (a[j]) k++; return k; }", "hit = n() == 2"
    ),
    "searching loop": _loop("bool any() { for (j : id_t) if (a[j]) return true; return false; }", "hit = any()"),
    "clearing loop": _loop("void clear() { for (j : id_t) { hit |= a[j]; a[j] = false; } }", "clear()"),
    "even table": Piece("const int D[id_t] = {ONES};", "; D[ME] == 1 ;; hit = true"),
    "meta flags": Piece("meta bool m[id_t];", ";;; m[ME] = true", ask="forall (j : id_t) m[j]"),
    "meta identity": Piece(
        "meta IDS0 m = NONE; bool a[id_t];", ";;; m = ME | ;;; a[ME] = true", ask="m != NONE && a[m]"
    ),
    "copies": Piece("int[0,2] n[id_t];", "; n[ME] < 2 ;; n[ME]++", ask="forall (j : id_t) n[j] == 2"),
    "stopwatch": Piece(invariant="X' == 0"),
    "hooks": Piece(
        f"{_CALL} {_MARKS} void clear() {{ for (j : id_t) a[j] = false; }} before_update {{ clear() }}"
        "after_update { hit = forall (j : id_t) a[j] }",
        ";; all? ; a[ME] = true",
        ";; all! ;",
    ),
    "clocks in structs": Piece(_JOBS, "; job[ME].age >= @1@ ;; renew(job[ME])", ask="forall (j : id_t) job[j].runs"),
    "one starts late": Piece("clock z[id_t] = {LATE};", "; z[ME] <= @0@ ;; hit = true"),
    "one is constructed": Piece(
        f"{_MARKS} void __ON_CONSTRUCT__() {{ a[HI] = true; }}", "; a[ME] ;; a[ME] = false, hit = true"
    ),
    "library": Piece(f"{LIBRARY} int[-1,1] n = 1;", ";;; n = -n, hit = magnitude(n) != n"),
}

TRAPS = {
    "names one": Piece("", "; ME == HI ;; hit = true"),
    "truth test": Piece("", ";;; hit = AT"),
    "threshold": Piece("", "; ME > LO ;; hit = true"),
    "order": Piece(_LAST, ";;; last = ME | ; last != NONE && last < ME ;; hit = true"),
    "arithmetic": Piece("", ";;; hit = AT % 2 == 1"),
    "successor": Piece("id_t token = LO;", "; token == ME && ME != HI ;; token = ME + 1", ask="token == HI"),
    "table": Piece("const int D[id_t] = {STEP};", "; D[ME] == 1 ;; hit = true"),
    "idle table": Piece("int D[id_t] = {STEP};", "; D[ME] == 1 ;; hit = true"),
    "ring": Piece(f"const id_t NEXT[id_t] = {{CHAIN}}; {_MARKS}", ";;; a[NEXT[ME]] = true, hit = a[ME]"),
    "narrow range": Piece("int[LO,HI - 1] low = LO;", ";;; low = ME"),
    "short array": Piece("bool a[COUNT - 1];", ";;; a[AT] = true"),
    "derived constant": Piece("", "; odd ;; hit = true", own="const bool odd = AT % 2;"),
    "deadline": Piece(invariant="X <= (ME == LO ? @0@ : @1@)"),
    "shared function": Piece(
        "int same(int v) { return v; } int[0,1] n;", ";;; n = 1 - n, hit = same(AT) == same(n + n + 1)"
    ),
    "zeroed local": Piece("bool first(int v) { int zero; return v == zero; }", ";;; hit = first(AT)"),
    "listed local": Piece("bool f(id_t v) { bool d[id_t] = {STEP}; return d[v]; }", ";;; hit = f(ME)"),
    "last receiver": Piece(f"{_CALL} {_LAST}", ";; all? ; last = ME | ; last == ME ;; hit = true", ";; all! ;"),
    "first receiver": Piece(f"{_CALL} bool taken;", ";; all? ; won = !taken, taken = true | ; won ;; hit = true",
        ";; all! ;", own="bool won;"),
    "up and down": Piece(f"{_CALL} int[0,1] n;", ";; all? ; n += up ? 1 : -1 | ;;; up = true",
        "; n == 0 ; all! ;", own="bool up;"),
    "receiver between": Piece(f"{_CALL} bool seen;", ";; all! ; seen = false | ;; all? ; hit |= seen",
        ";; all? ; seen = true"),
    "last in a loop": _loop("void pick() { for (j : id_t) if (a[j]) last = j; }", "pick()",
        f"{_MARK} | ; last == ME && forall (j : id_t) a[j] ;; hit = true"),
    "first in a loop": _loop(
        "int pick() { int j; for (j = LO; j <= HI; j++) if (a[j]) return j; return NONE; }", "last = pick()",
        f"{_MARK} | ; last == ME && !a[ME] ;; hit = true | ;;; a[ME] = false"),
    "carried in a loop": _loop("void f() { bool before; for (j : id_t) { hit |= before && !a[j]; before = a[j]; } }",
        "f()"),
    "short loop": _loop("void f() { int j; for (j = LO; j < HI; j++) hit |= a[j]; }", "f()"),
    "alias in a loop": _loop("void f(bool &b) { for (j : id_t) a[j] = b != a[j]; }", "f(a[last])",
        ";;; a[ME] = true, last = ME", guard="last != NONE", ask="forall (j : id_t) !a[j] && last != NONE"),
    "failing quantifier": Piece("int[0,1] d[id_t];", ";;; d[ME] = 1",
        "; (exists (j : id_t) d[j]) && exists (j : id_t) 1 / d[j] ;; hit = true"),
    "failing query": Piece("int[0,1] d[id_t];", ";;; d[ME] = 1",
        ask="(exists (j : id_t) d[j]) && exists (j : id_t) 1 / d[j]"),
    "overflowing sum": Piece("int[-1,1] d[id_t];", ";;; d[ME] = 1 | ;;; d[ME] = -1",
        ";;; hit = (sum (j : id_t) d[j] * 2000000000) > 0"),
    "failing invariant": Piece("int[0,1] d[id_t] = {ONES}; bool off;",
        "e : id_t ; e != ME ;; d[e] = 0, off = true", invariant="1 / d[ME] && !off"),
    "shared rate": Piece("clock y;", ";;; run = !run", own="bool run;", invariant="y' == run", ask="y >= @1@"),
    "forgotten counter": Piece("meta int m[id_t] = {STEP};", ";;; m[ME] += 32767"),
    "channel priority": Piece("chan c[id_t]; chan priority default < c[HI];", ";; c[ME]! ;", "e : id_t ;; c[e]? ;"),
    "process priority": Piece(),
    "other parameter": Piece("", "; extra ;; hit = true"),
    "reference": Piece("bool spare;", ";;; mine = true"),
    "hook names one": Piece(f"{_MARKS} before_update {{ hit = a[HI] }}", _MARK),
    "hook after a broadcast": Piece(f"{_CALL} {_MARKS} after_update {{ hit = a[HI] }}", ";; all? ; a[ME] = true",
        ";; all! ;"),
    "clock in one struct": Piece(_JOBS, ";;; renew(job[ME])",
        "; job[HI].age <= @0@ && job[LO].age >= @1@ ;; hit = true"),
    "constructed table": Piece(f"{_MARKS} void __ON_CONSTRUCT__() {{ a[HI] = true; }}", "; a[ME] ;; hit = true"),
    "wraps for one": Piece("", ";;; hit = AT + (INT32_MAX - COUNT + 2) < 0"),
    "identity in a library": Piece(LIBRARY, ";;; hit = magnitude(AT) == 1"),
    "receivers share a library": Piece(f"{LIBRARY} {_CALL} int32_t first;",
        ";; all? ; won = draw() == first | ; won ;; hit = true", ";; all! ; reseed(1), first = draw(), reseed(1)",
        own="bool won;"),
}  # fmt: skip

TRAITS = (*FEATURES, *TRAPS)
_LISTED = {
    "copies",
    "receiver between",
    "process priority",
    "other parameter",
    "reference",
}  # they need P0 = P(0) and so on
_OF_THREE = {"overflowing sum", "receiver between"}
_OF_MANY = {"plain", "lock", "shifted lock", "starts with one", "even table", "names one", "threshold", "arithmetic"}


def _edges(text):
    for edge in filter(None, text.split(" | ")):
        select, guard, sync, updates = (part.strip() for part in edge.split(";"))
        yield {"select": select, "guard": [guard] * bool(guard), "sync": sync, "updates": [updates] * bool(updates)}


class Twins:
    """`traits` has the feature or the trap. With "stopwatch" or "shared rate" there are `stopwatches`."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.is_symmetric = seed % 2 == 0
        table = FEATURES if self.is_symmetric else TRAPS
        trait = list(table)[seed // 2 % len(table)]
        self.traits, self.piece = [trait], table[trait]
        self.stopwatches = "'" in self.piece.invariant
        self.count = 3 if trait in _OF_THREE else rng.choice([2, 3, 3, 4] if trait in _OF_MANY else [2, 2, 3])
        self.count = 2 if trait == "copies" else self.count
        self.top = rng.choice([1, 2]) if self.count == 2 else 1
        self.low = rng.choice([0, 1])
        self.listed = trait in _LISTED or rng.random() < 0.2
        self.timed = self.stopwatches or trait == "deadline" or rng.random() < {2: 0.9, 3: 0.6, 4: 0.2}[self.count]
        self.timed &= trait != "copies" or rng.random() < 0.2
        self.arrays = rng.random() < 0.4 and trait != "copies"  # of clocks
        self.strict = rng.random() < 0.3
        self.size = rng.choice([2, 3]) if self.count == 2 or not self.timed else 2
        self.templates = [self._twin(), *self._partner()]
        self.system = self._system(trait)

    def xta(self):
        clocks = "clock x[id_t];" if self.arrays else ""
        text = xta(f"typedef IDS id_t; bool hit; {clocks} {self.piece.shared}", self.templates, "SYSTEM")
        own = f"{'' if self.arrays else 'clock x;'} {self.piece.own} state "
        return self._spelled(text.replace("state ", own, 1).replace("system SYSTEM;", self.system))

    def _spelled(self, text):
        low, count = self.low, self.count
        high, none = low + count - 1, 0 if low else count
        words = {
            "IDS0": f"int[0,{count}]",
            "IDS": f"int[{low},{high}]",
            "ONES": ", ".join("1" * count),
            "STEP": ", ".join("0" * (count - 1) + "1"),
            "LATE": ", ".join(["0"] * (count - 1) + ["@1@"]),
            "CHAIN": ", ".join(str(min(value + 1, high)) for value in range(low, high + 1)),
            "NONE": none,
            "COUNT": count,
            "LO": low,
            "HI": high,
            "AT": "(i - 1)" if low else "i",
            "ME": "i",
            "X": "x[i]" if self.arrays else "x",
        }
        return re.sub(r"\w+", lambda word: str(words.get(word[0], word[0])), text)

    # Models

    def _atom(self, clock, strict):
        op = self.random.choice(["<=", ">=", ">=", "=="] + ["<", ">"] * strict)
        return f"{clock} {op} @{self.random.randint(op == '<', self.top)}@"

    def _twin(self):
        """A round of locations. The piece's edges go alongside, or take the place of one of its edges."""
        rng, size = self.random, self.size
        invariants, kinds = [""] * size, [""] * size
        edges = [Edge(source, (source + 1) % size) for source in range(size if rng.random() < 0.7 else size - 1)]
        for number, parts in enumerate(_edges(self.piece.edge)):
            source = rng.choice([number % size, rng.randrange(size)])
            if source < len(edges) and not edges[source].updates and not edges[source].sync and rng.random() < 0.5:
                edges[source] = Edge(source, (source + 1) % size, **parts)
            else:
                edges.append(Edge(source, rng.randrange(size), **parts))
        if self.timed:
            for edge in edges:
                if rng.random() < 0.4 and not edge.sync.startswith("u["):
                    edge.guard = [f"({part})" for part in edge.guard] + [self._atom("X", self.strict)]
                if rng.random() < 0.6:
                    edge.updates.append("X = 0")
            invariants = [f"X <= @{rng.randint(1, self.top)}@" if rng.random() < 0.4 else "" for _ in range(size)]
        if rng.random() < 0.15:
            kinds[-1] = rng.choice(["urgent", "commit"])
        if self.piece.invariant:
            for at in range(size) if self.traits == ["failing invariant"] else [rng.randrange(size)]:
                invariants[at] = self.piece.invariant
        parameters = {"other parameter": ", const bool extra", "reference": ", bool &mine"}.get(self.traits[0], "")
        is_const = self.piece.own.startswith("const") or rng.random() < 0.8
        return Template("P", f"{'const ' * is_const}id_t i{parameters}", invariants, kinds, edges)

    def _partner(self):
        edges = [Edge(0, 0, **parts) for parts in _edges(self.piece.other)]
        return [Template("Q", "", [""], [""], edges)] if edges else []

    def _system(self, trait):
        rng, partner = self.random, ["Q"] * (len(self.templates) - 1)
        if not self.listed:
            return f"system {', '.join(rng.sample(['P', *partner], len(self.templates)))};"
        odd, lines = rng.randrange(self.count), []
        processes = self.count * (2 if trait == "copies" else 1)  # two then have each identity
        for k in range(processes):
            more = {"other parameter": (", false", ", true"), "reference": (", spare", ", hit")}.get(trait, ("", ""))
            lines.append(f"P{k} = P({k % self.count + self.low}{more[k == odd]});")
        names = [f"P{k}" for k in rng.sample(range(processes), processes)]
        at = rng.randint(1, self.count - 1) if trait == "receiver between" else rng.randint(0, self.count)
        names[at:at] = partner
        last = " < " if trait == "process priority" else ", "
        return f"{' '.join(lines)} system {', '.join(names[:-1])}{last}{names[-1]};"

    # Questions

    def _one(self):
        k = self.random.choice([0, self.count - 1])
        return (f"P{k}" if self.listed else f"P({k + self.low})"), k + self.low

    def _clock(self, process, identity):
        return f"x[{identity}]" if self.arrays else f"{process}.x"

    def _about(self, process, identity):
        place = f"{process}.l{self.random.randrange(self.size)}"
        if self.timed and self.random.random() < 0.35:
            return f"({place} && {self._atom(self._clock(process, identity), strict=True)})"
        return place

    def _anonymous(self):
        """It names no process."""
        rng = self.random
        flag = f"({rng.choice(['hit', '!hit', *[self.piece.ask] * (2 * bool(self.piece.ask))])})"
        if self.listed:
            clocks = f"({rng.choice(['forall', 'exists'])} (k : id_t) {self._atom('x[k]', strict=True)})"
            return f"({flag} && {clocks})" if self.arrays and self.timed and rng.random() < 0.5 else flag
        place = f"l{rng.randrange(self.size)}"
        quantified = rng.choice(
            [
                f"(forall (k : id_t) {self._about('P(k)', 'k')})",
                f"(exists (k : id_t) {self._about('P(k)', 'k')})",
                f"(exists (k : id_t) exists (h : id_t) k != h && P(k).{place} && {self._about('P(h)', 'h')})",
                f"((sum (k : id_t) P(k).{place}) == {rng.randint(1, self.count)})",
            ]
        )
        return rng.choice([flag, quantified, f"({flag} && {quantified})", f"({flag} && {quantified})"])

    def queries(self):
        rng, some, one = self.random, self._anonymous, self._one()
        count = "hit" if self.listed else f"sum (k : id_t) P(k).l{rng.randrange(self.size)}"
        formulas = [
            f"E<> {self.piece.ask or 'hit'}",
            f"E<> {some()}",
            f"A[] !{some()}",
            f"E<> {self._about(*one)} && {some()}",
            rng.choice(["A[] not deadlock", f"E<> deadlock && {some()}"]),
            f"{rng.choice(['sup', 'inf'])}{{{some()}}}: {count}",
            f"{rng.choice(['sup', 'inf'])}{{{self._about(*one)} && {some()}}}: {self._clock(*one)}",
            f"E[] !{some()}",
            f"A<> {some()}",
            f"{some()} --> {some()}",
            f"{self._about(*one)} --> {rng.choice([self._about(*one), some()])}",
            *(f"E<> {self._about(*one)} && {self._about(*self._one())}" for _ in range(2)),
        ]
        return [self._spelled(formula) for formula in formulas]
