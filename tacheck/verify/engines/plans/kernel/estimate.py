"""Looks a state up in the tables of analysis/estimates, for the time and the cost that it still needs."""

from tacheck.native.jit.memory import I32, Array, Struct
from tacheck.verify.engines.plans.kernel.nodes import State

HOPELESS = 1 << 61
KEY_FACTOR = 0x2545F4914F6CDD1D


class Local(Struct):
    """A form is an index in `Tables.forms`: its least value, a count, and so many clocks, each with what it owes."""

    key: int  # 0 for a free place
    time: int  # a form; or -1 if the target is out of reach
    cost: int
    rate: int
    debts: int  # a range in `Tables.debts`
    debts_end: int


class Debt(Struct):
    resource: int
    amount: int
    head: int
    work: int
    tail: int  # a number, and not a form


class Part(Struct):
    """A process, with a hash table of its local states."""

    slots: Array[int]
    slot_count: int
    locals: Array[Local]
    shift: int  # from a key to its place
    mask: int


class Item(Struct):
    head: int
    work: int
    tail: int
    holds: bool


class Resource(Struct):
    capacity: int
    items: Array[Item]  # of the state at hand, with the longest tail first
    item_count: int
    free_after: int


class Potential(Struct):
    """Of the values that one cell has at rest, which lie in `low..high`. HOPELESS stands for any other."""

    slot: int
    low: int
    high: int
    values: Array[int]
    residues: Array[int]


class Tables(Struct):
    parts: Array[Part]
    process_count: int
    forms: Array[int]
    debts: Array[Debt]
    resources: Array[Resource]
    resource_count: int
    potentials: Array[Potential]
    potential_count: int
    scale: int
    losses: Array[int]
    modulus: int
    base_rate: int
    is_priced: bool
    shift: int  # a clock's value is on the grid
    unit: int

    # Of the state at hand
    time: int
    cost: int
    load: int  # how near all processes and resources together are to the most that any needs; or the balance to its own
    is_at_rest: bool  # or there are no potentials
    work: int


def _value(tables: Tables, state: State, form: int, rate: int) -> int:
    """Of a clock above its last lower bound nothing is known: a larger value may have been covered."""
    numbers, half = tables.forms + form, 1 << ((tables.shift - 1) & 63)
    most = numbers[0]
    for term in range(numbers[1]):
        clock = numbers[2 + 2 * term]
        if state.clocks[clock] <= state.lower[clock]:
            value = (state.clocks[clock] + half - 1) >> (tables.shift & 63)
            most = max(most, numbers[3 + 2 * term] - rate * value * tables.unit)
    return most


def _local(part: Part, cells: Array[I32]) -> Local:
    key = 0
    for index in range(part.slot_count):
        key = (key + cells[part.slots[index]]) * KEY_FACTOR + 1
    place = (key >> (part.shift & 63)) & part.mask
    while part.locals[place].key != key and part.locals[place].key:
        place = (place + 1) & part.mask
    return part.locals[place]


def _owe(tables: Tables, state: State, debt: Debt) -> None:
    resource, work = tables.resources[debt.resource], _value(tables, state, debt.work, debt.amount)
    if work <= 0:
        return
    head, items, place = _value(tables, state, debt.head, 1), resource.items, resource.item_count
    if debt.amount:
        resource.free_after, head = head if resource.capacity == 1 else 0, 0
    resource.item_count += 1
    while place and items[place - 1].tail < debt.tail:
        item, moved = items[place], items[place - 1]
        item.head, item.work, item.tail, item.holds = moved.head, moved.work, moved.tail, moved.holds
        place -= 1
    item = items[place]
    item.head, item.work, item.tail, item.holds = head, work, debt.tail, debt.amount > 0


def _time_for(tables: Tables, resource: Resource) -> int:
    """The most, over the sets of processes, of their least head, all their work and their least tail."""
    items, most, head = resource.items, 0, HOPELESS
    for index in range(resource.item_count):
        item = items[index]
        item.head = item.head if item.holds else max(item.head, resource.free_after)
        head = min(head, item.head)
    while head < HOPELESS:
        work, later = 0, HOPELESS
        for index in range(resource.item_count):
            item = items[index]
            if item.head >= head:
                work += item.work
                taken = work if resource.capacity == 1 else (work + resource.capacity - 1) // resource.capacity
                most = max(most, head + taken + item.tail)
                later = min(later, item.head) if item.head > head else later
        tables.work += resource.item_count
        head = later
    return most


def _balance(tables: Tables, cells: Array[I32]) -> int:
    """In parts of a unit."""
    total, residue = 0, 0
    for index in range(tables.potential_count):
        potential = tables.potentials[index]
        value = cells[potential.slot]
        if not potential.low <= value <= potential.high or potential.values[value - potential.low] == HOPELESS:
            tables.is_at_rest = False
            return 0
        total += potential.values[value - potential.low]
        residue += potential.residues[value - potential.low]
    return total + tables.losses[residue % tables.modulus]


def estimate(tables: Tables, state: State) -> bool:
    """False if the target is out of reach."""
    time, cost, load = 0, 0, 0
    for index in range(tables.resource_count):
        tables.resources[index].item_count, tables.resources[index].free_after = 0, 0
    for index in range(tables.process_count):
        local = _local(tables.parts[index], state.cells)
        if local.time < 0:
            return False
        own = _value(tables, state, local.time, 1)
        time, load = max(time, own), load + (state.node.time + own if own else 0)
        cost += _value(tables, state, local.cost, local.rate)
        for number in range(local.debts, local.debts_end):
            _owe(tables, state, tables.debts[number])
        tables.work += 2 + 4 * (local.debts_end - local.debts)
    for index in range(tables.resource_count):
        own = _time_for(tables, tables.resources[index])
        time, load = max(time, own), load + (state.node.time + own if own else 0)
    tables.is_at_rest, balance = True, 0
    if tables.potential_count:
        parts = _balance(tables, state.cells)
        balance = (parts + tables.scale - 1) // tables.scale
        load = parts - balance * tables.scale if balance > (cost if tables.is_priced else time) else load
    tables.time, tables.load = time if tables.is_priced else max(time, balance), load
    tables.cost = max(cost + tables.base_rate * time, balance) if tables.is_priced else tables.time
    return True
