"""How long the language server takes to answer an edit of a large model, from the change sent to the reply read.

    python benchmarks/editing.py

Both models have 2,000 lines or more. It exits with 1 if the median for diagnostics is over 0.3 s for any kind of edit.
"""

import argparse
import re
import statistics
import sys
import time
from pathlib import Path

from compare import row

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from support.editor import Editor
from tacheck.language.loading import load_text

LINES, TARGET = 2000, 0.3
URI = "untitled:large.xta"


def many_templates():
    """Copies of the warehouse, each with names of its own."""
    text = (Path(__file__).parent / "models" / "warehouse.xta").read_text()
    names, (body, listed) = load_text(text, {}).system.scope.parent.symbols, text.rsplit("system ", 1)
    copies = range(LINES // body.count("\n") + 1)

    def renamed(text, copy):
        return re.sub(r"\w+", lambda word: f"{word[0]}_{copy}" if word[0] in names else word[0], text)

    system = ", ".join(renamed(listed.strip(" ;\n"), copy) for copy in copies)
    return "".join(renamed(body, copy) for copy in copies) + f"system {system};\n"


def one_template():
    count = LINES // 2
    locations = ",\n".join(f"    s{i}" for i in range(count))
    edges = ",\n".join(
        f"    s{i} -> s{(i + 1) % count} {{ guard x >= {i % 7}; assign n = {i % 5}, x = 0; }}" for i in range(count)
    )
    return f"int n;\nprocess P() {{\n  clock x;\n  state\n{locations};\n  init s0;\n  trans\n{edges};\n}}\nsystem P;\n"


# What goes after a `guard`, and whether that is an error. The number makes each text a new one.
EDITS = {"Still valid": ("{} > 0 && ", False), "Unknown name": ("n{}x && ", True), "Syntax error": ("{} > && ", True)}


def timed(work, *arguments, **named):
    started = time.perf_counter()
    result = work(*arguments, **named)
    return time.perf_counter() - started, result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edits", type=int, default=15, help="of each kind, spread over the model")
    count, slowest = parser.parse_args().edits, 0
    row("Model", "Edit", "Diagnostics, median", "Worst", "Completion, median")
    row(*["---"] * 5)
    for name, text in {"Many templates": many_templates(), "One template": one_template()}.items():
        name, places = (
            f"{name}, {text.count(chr(10)):,} lines",
            [found.end() for found in re.finditer(r"\{ guard ", text)],
        )
        with Editor() as editor:

            def has_errors(changed, editor=editor):
                editor.write(URI, changed)
                return any(found["severity"] == 1 for found in editor.diagnostics(URI))

            seconds, is_wrong = timed(has_errors, text)
            assert not is_wrong, editor.diagnostics(URI)
            row(name, "Opening it", f"{seconds:.2f} s", "", "")
            editor.about("documentSymbol", URI)
            for kind, (put, is_error) in EDITS.items():
                checks, completions = [], []
                for number in range(count):
                    at = places[number * len(places) // count]
                    seconds, is_wrong = timed(has_errors, text[:at] + put.format(number + 1) + text[at:])
                    checks.append(seconds)
                    seconds, items = timed(editor.about, "completion", URI, position=editor.position(text, at))
                    completions.append(seconds)
                    assert is_wrong == is_error and items
                slowest = max(slowest, statistics.median(checks))
                figures = statistics.median(checks), max(checks), statistics.median(completions)
                row(name, kind, *(f"{figure:.2f} s" for figure in figures))
    sys.exit(slowest > TARGET)


if __name__ == "__main__":
    main()
