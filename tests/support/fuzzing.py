"""Damages models and queries at random. Whatever comes of that must be an answer or a tacheck.Error."""

import random
import re
from collections import Counter

import tacheck
from support.networks import Network, spell
from support.paths import CASES

_CASES = sorted(model for model in (CASES).glob("*/*.xta") if model.with_suffix(".q").exists())
_WORDS = r"""
    ( ) [ ] { } ; , : ? ! & ' . = == -> --> < <= - * / % ** << ++ && || 0 1 -1 2147483648 1.5 "s" \ /*
    int bool clock chan void double const meta urgent broadcast hybrid struct typedef scalar process state init trans
    commit select guard sync assign system forall exists sum not imply xor if else for while do return deadlock default
    before_update after_update import query cost fint priority branchpoint
    abs true x n P int[0,1] é &amp; &#0; <![CDATA[ <a> </label> <location/> E<> A[] sup: inf"""
_FAMILIES = [
    ["0", "1", "2", "3", "-1", "32767", "2147483647", "1.5", "true"],
    ["==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "**", "<<", ">>", "&&", "||", "=", "+=", "&", "imply", "xor"],
    ["int", "bool", "clock", "chan", "double", "const int", "meta int", "void", "scalar[2]", "hybrid clock"],
]
_TOKEN = re.compile(r"\s+|\w+|</?[a-z][^<>]*>|[=!<>]=|&&|\|\||->|.", re.DOTALL)


def damaged(text, rng):
    tokens = _TOKEN.findall(re.sub(r"//[^\n]*", "", text))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        if rng.random() < 0.6:
            family = rng.choice(
                [*_FAMILIES, [token for token in tokens if re.fullmatch(r"[a-zA-Z]\d?", token)] or ["x"]]
            )
            tokens[rng.choice([i for i, token in enumerate(tokens) if token in family] or [at])] = rng.choice(family)
            continue
        # Swapping a token for one of its own kind gets past the parser, to the type checker and the compiler.
        alike = [token for token in tokens if token.isalnum() == tokens[at].isalnum() and not token.isspace()]
        word = rng.choice([rng.choice(_WORDS.split()), rng.choice(alike or tokens), rng.choice(alike or tokens)])
        tokens[at : at + rng.choice([0, 1, 1, 1, 3])] = rng.choice([[f" {word} "], [word], [word], [" "]])
    return "".join(tokens)


def against_damage(seed):
    rng, counts = random.Random(seed), Counter()
    network, case = Network(seed), rng.choice(_CASES)
    subjects = {
        "xta": (case.read_text(errors="replace"), case.with_suffix(".q").read_text().splitlines()),
        "generated xta": (spell(network.xta()), list(map(spell, network.queries()))),
        "xml": (spell(network.xml()), list(map(spell, network.queries()))),
    }
    for reader, (text, queries) in subjects.items():
        queries = [query for query in queries if query.strip() and not query.startswith("//")]
        attempts = [(reader, damaged(text, rng), [rng.choice(queries)]) for _ in range(6)]
        for what, model_text, formulas in [
            *attempts,
            ("query", text, [damaged(rng.choice(queries), rng) for _ in range(6)]),
        ]:
            for formula in formulas:
                try:
                    tacheck.loads(model_text).check(formula, max_states=2000, timeout=2, threads=1)
                    counts[f"{what} answered"] += 1
                except tacheck.Error:
                    counts[f"{what} refused"] += 1
                except Exception as error:
                    error.add_note(f"seed {seed}\n{model_text}\n{formula}")
                    raise
    return counts
