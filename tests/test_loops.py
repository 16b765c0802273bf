"""Compiled code cannot be interrupted, so each loop of a kernel must look at the stop flag, or be short.

A loop is short if it counts over constants and the sizes in MODEL_SIZED. Any other is in SHORT, with its reason.
"""

import ast
from pathlib import Path

import pytest

import tacheck

KERNELS = sorted(Path(tacheck.__file__).parent.rglob("kernel/*.py"))

# Fields that count a part of the model or of a query: they do not grow as a search or a run goes on.
MODEL_SIZED = {
    "process_count", "guarded_count", "busy_count", "edge_count", "input_count", "output_count", "clock_count",
    "ode_count", "gap_count", "draw_count", "item_count", "part_count", "width", "changed_count", "set_count",
    "invariants_end", "inherited_count", "record_words", "root_words", "tree_words", "loose_count", "bounds_count",
    "exact_start", "order_start", "bits", "group_count", "member_count", "holder_count", "key_count", "column_count",
    "leader_count", "rival_count", "chosen_count", "batch_count", "non_monotone_count", "stopwatch_count",
    "clock_words", "slot_count", "resource_count", "potential_count",
}  # fmt: skip

SHORT = {
    "over the processes or the clocks": [
        "_propose: range(count)", "_survey: range(count)", "_broadcast: range(count)", "_round: runner.action",
        "set_rates: run.rates", "_fractions_allow: range(count)", "_close_gaps: True",
        "_state_after: range(other if is_first else 0)", "find_limits: range(caps.count)", "cap: range(caps.count)",
        "_rank_fractions: range(1, mask + 1)", "_rank_fractions: range(mask + 1)",
        "note_ceilings: range(process.starts[location], process.starts[location + 1])",
        "find_bounds: range(process.starts[location], process.starts[location + 1])",
        "find_caps: range(process.starts[location], process.starts[location + 1])",
        "find_limits: range(process.starts[location], process.starts[location + 1])", "_value: range(numbers[1])",
        "rank_offsets: range(other if is_first else 0)", "estimate: range(local.debts, local.debts_end)",
        "_time_for: head < HOPELESS", "_owe: place and items[place - 1].tail < debt.tail",
        "_gather: done < persistence.member_count", "_sort: place and _precedes(group, member, order[place - 1])",
    ],
    "over the constraints of one guard, or of the invariants": [
        "_narrow: range(start, frame.constraints.count)", "_rank: range(start, frame.constraints.count)",
        "awaited_clock: range(actions.target_constraints, frame.constraints.count)",
        "awaited_clock: range(offer.constraints, offer.constraints_end)", "_write_constraints: range(first, end)",
        "narrow: range(start, end)", "note_limits: range(start, end)",
        "_stops_time: range(start, frame.constraints.count)",
    ],
    "over the words or bits of one state or number": [
        "_decode: range(shape.starts[position], shape.starts[position + 1])", "_pack_tree: done < count",
        "_pack_tree: range(count)", "copy_words: range(count)", "same_words: range(start, end)",
        "hash_words: range(start + (end - start & 1), end, 2)", "ending_in: range(count)", "stretch: node > 1",
    ],
    "less work than making the list was, by a loop that looks": [
        "_link_receivers: range(actions.offers.count - 1, start - 1, -1)",
        "_unlink_receivers: range(start, actions.offers.count)", "time_can_pass: range(start, actions.offers.count)",
        "gather_offers: actions.offers", "combine_offers: range(actions.offers.count)", "_broadcast: own != rest",
        "_drawn: link != rest",
        "enforce_priorities: range(count)", "_is_quiet: actions.candidates", "_take_any: range(count)",
        "_add_to_chain: range(1, 1 + length * stride)", "look: run.watched", "_lapses: run.watched",
        "_wait: actions.candidates", "_branch: chosen < offers.count - 1 and offers[chosen].share <= mark",
    ],
    "over the edges at one state": [
        "_leads_back: range(graph.starts[vertex], graph.starts[vertex + 1])",
        "find_lasso: range(graph.starts[vertex], graph.starts[vertex + 1])",
        "find_trap: range(graph.starts[vertex], graph.starts[vertex + 1])",
        "spread: range(vertex.first_arc, end, _ARC_WORDS)",
    ],
    "it halves or doubles something": [
        "push: position and heap[position - 1 >> 1].priority > priority", "pop: 2 * position + 1 < heap.count",
        "make_room: (shard.keys + more) * 10 > size * 7", "make_room: max(shard.count + more, size - 1) >> bits",
        "has_common_exits: size < 2 * w.search.stored", "_member: low <= high",
        "drop_old_generations: range(branches.current)", "dequeue: 2 * position + 1 < heap.count",
        "enqueue: position and _precedes(rank, tie, node, heap[position - 1 >> 1])",
    ],
    "it probes a hash table that is kept sparse": [
        "make: node", "_find: number", "has_common_exits: table[2 * position]", "make_room: fresh[position]",
        "_grow: places[place]", "number_of: table.places[place]", "locate: table[position]", "insert: table[position]",
        "_local: part.locals[place].key != key and part.locals[place].key",
    ],
    "a constant bounds it": [
        "power: range(1 + (exponent >> bit & 1))", "_combined: range(count)", "sum_at_most: range(count)",
        "zeroed: range(start, min(start + (1 << 16), count))", "_emit_window: first < every_until",
        "node_of: graph.firsts[number] > vertex", "_take_tasks: search.ticket < SHARDS",
    ],
    "it draws random numbers, and ends after a few dozen but for a vanishing chance": [
        "_gamma: True", "_poisson: mean > 30.0", "_poisson: mean > 0.0",
    ],
    "what it calls, or the thread that it waits for, looks": [
        "play: not run.is_over and run.rounds < rounds and (run.steps < steps)", "sample: rounds > 0",
        "number_of: number < 0", "_share_out: search.done < SHARDS", "assist: idle < _PATIENCE and (not w.search.over)",
    ],
}  # fmt: skip


def functions(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def calls(statements, *, conditional):
    """The functions that these call by name: in any case, or with `conditional` also under an `if`."""
    for statement in statements:
        if isinstance(statement, ast.Expr | ast.Assign) and isinstance(statement.value, ast.Call):
            yield ast.unparse(statement.value.func)
        elif isinstance(statement, ast.If) and conditional:
            yield from calls([*statement.body, *statement.orelse], conditional=True)


def looks(loop):
    """A look under an `if` is for a loop that looks only every so many rounds."""
    return "check_stop" in calls(loop.body, conditional=True) or "count_work" in calls(loop.body, conditional=False)


def is_small(e, function):
    match e:
        case ast.Constant(value=int(number)):
            return number <= 1 << 16
        case ast.Attribute():
            return e.attr in MODEL_SIZED
        case ast.Call() if ast.unparse(e) == "range(candidate.start, candidate.end)":  # the processes of one action
            return True
        case ast.Name() if e.id.isupper():
            return True
        case ast.Name():  # a local that is set once
            stores = [n for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
            values = [value for name, value in assignments(function) if name == e.id]
            return [n.id for n in stores].count(e.id) == len(values) == 1 and is_small(values[0], function)
        case ast.UnaryOp():
            return is_small(e.operand, function)
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return is_small(e.left, function) and is_small(e.right, function)
        case ast.IfExp():
            return is_small(e.body, function) and is_small(e.orelse, function)
        case ast.Call(func=ast.Name(id="min")):
            return any(is_small(argument, function) for argument in e.args)
        case ast.Call(func=ast.Name(id="range")):
            return all(is_small(argument, function) for argument in e.args[:2])
    return False


def assignments(function):
    for node in ast.walk(function):
        if isinstance(node, ast.Assign):
            (target,), value = node.targets, node.value
            is_parallel = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            pairs = zip(target.elts, value.elts, strict=True) if is_parallel else [(target, value)]
            yield from ((ast.unparse(own), given) for own, given in pairs)


def unexplained(source):
    """Each loop that neither looks nor is short by its own text, as `function: what it runs over`."""
    for function in functions(ast.parse(source)):
        for loop in (node for node in ast.walk(function) if isinstance(node, ast.For | ast.While)):
            is_for = isinstance(loop, ast.For)
            if not looks(loop) and not (is_for and is_small(loop.iter, function)):
                yield f"{function.name}: {ast.unparse(loop.iter if is_for else loop.test)}"


def test_every_loop_of_a_kernel_can_be_stopped():
    found = {loop for file in KERNELS for loop in unexplained(file.read_text())}
    assert {file.parts[-3] for file in KERNELS} == {"native", "states", "sets", "boxes", "plans", "boards", "runs"}
    assert found == {loop for loops in SHORT.values() for loop in loops}


@pytest.mark.parametrize(
    ("loop", "passes"),
    [
        ("for i in range(shard.count): pass  # it is short", False),
        ("for i in range(shard.count): check_stop(signal)", True),
        ("for i in range(shard.count):\n  for j in range(i): check_stop(signal)", False),
        ("n = run.clock_count\n for i in range(n + 1): pass", True),
        ("n = run.clock_count\n n *= shard.count\n for i in range(n): pass", False),
        ("for i in range(1 << 40): pass", False),
        ("while run.clock_count: pass", False),
    ],
)
def test_the_rule_itself(loop, passes):
    assert (not list(unexplained(f"def f():\n {loop}"))) == passes
