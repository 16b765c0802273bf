"""How the time and memory to load, compile and check a model grow with its size. Ten times should cost ten times."""

import os
import sys
import tempfile
from pathlib import Path

from compare import measure, row


def edges(count):
    listed = ", ".join(
        f"l{n} -> l{n + 1} {{ guard x >= {n % 7} && v != {n + 1}; assign v = (v + {n}) % {n + 1}, x = 0; }}"
        for n in range(count)
    )
    locations = ", ".join(f"l{n} {{ x <= {7 + n % 5} }}" for n in range(count + 1))
    return f"clock x; int v; process P() {{ state {locations}; init l0; trans {listed}; }} system P;", "E<> P.l9"


def processes(count):
    template = (
        "process P(const int[1,N] me) { clock x; state a, b; init a; trans a -> b { guard me == 1 && x >= 2; }; }"
    )
    return f"const int N = {count}; {template} system P;", "E<> P(1).b"


def conjuncts(count):
    guard = " && ".join(f"v != {n + 1}" for n in range(count))
    return f"int v; process P() {{ state a, b; init a; trans a -> b {{ guard {guard}; }}; }} system P;", "E<> P.b"


def steps(count):
    return "int32_t n; process P() { state a; init a; trans a -> a { assign n++; }; } system P;", f"E<> n == {count}"


def ring(count, clocks=False):
    clock, invariant, guard, reset = (
        ("clock x;", "{ x <= 2 }", "guard x >= 1;", "assign x = 0;") if clocks else [""] * 4
    )
    node = f"""process Node(const int[1,N] me) {{ {clock} state idle, holding {invariant}; init idle; trans
        idle -> holding {{ sync pass[me - 1]?; {reset} }}, holding -> idle {{ {guard} sync pass[me]!; }}; }}"""
    first = "process First() { state a, b; init a; trans a -> b { sync pass[0]!; }; }"
    return f"const int N = {count}; chan pass[N + 1]; {node} {first} system First, Node;", "E<> Node(N).holding"


def timed_ring(count):
    return ring(count, clocks=True)


SIZES = {edges: 500, processes: 400, conjuncts: 3000, steps: 10_000, ring: 400, timed_ring: 400}


def main():
    row("What grows", "Size", "Time", "Peak", "Ten times the size", "Time", "Peak")
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        # What is the same for every model is cached, and these models are not.
        os.environ["XDG_CACHE_HOME"] = folder
        measure([sys.executable, "-m", "tacheck", "check", "bridge"])
        for make, size in SIZES.items():
            cells = [make.__name__]
            for count in (size, 10 * size):
                text, query = make(count)
                (Path(folder) / "model.xta").write_text(text)
                run = measure([sys.executable, "-m", "tacheck", "check", "model.xta", "-q", query], folder)
                if "   satisfied" not in run.output:
                    sys.exit(f"{make.__name__} {count}: {run.output}")
                cells += [f"{count:,}", f"{run.seconds:.2f} s", f"{run.peak / 2**20:.0f} MB"]
            row(*cells)


if __name__ == "__main__":
    main()
