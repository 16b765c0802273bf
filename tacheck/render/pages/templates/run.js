// A trace as data. Position 0 is the start, and position n is the state after step n.
//
// A step in the page is [delay, channel, moves, variables, clocks, paced]: the moves index a table of
// [process, edge, target, its words, what it calls and selects]; the rest are flat lists of index and value, for the variables that change,
// the clocks that are set, and any clocks that did not keep pace with time.
// Each of `watches` is [position, process, runs]: from there on its stopwatch runs, is paused, or (null) it has none.
// Times are whole numbers of 1/unit, so exact. A random run has no unit, and floats.
"use strict";

/** The index of the last of the sorted `values` that is at most `value`, or -1. */
function lastAtMost(values, value) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function* pairs(flat) {
  for (let index = 0; index < flat.length; index += 2) yield [flat[index], flat[index + 1]];
}

/** A process, a variable or a clock: the `positions` at which it moves, changes or is set, and what it then holds. */
class Track {
  constructor(kind, index, name, first, spell) {
    Object.assign(this, { kind, index, name, spell, positions: [0], values: [first] });
  }

  add(position, value) {
    this.positions.push(position);
    this.values.push(value);
  }

  at(position) {
    return this.values[lastAtMost(this.positions, position)];
  }

  text(position) {
    return this.spell(this.at(position), position);
  }

  changesAt(position) {
    return position > 0 && this.positions[lastAtMost(this.positions, position)] === position;
  }
}

class Run {
  constructor(model, data) {
    Object.assign(this, { model, data, length: data.steps.length, loop: data.loop, unit: data.unit && BigInt(data.unit) });
    const number = (this.number = data.unit ? BigInt : Number);
    this.times = [number(data.start)];
    this.processes = model.processes.map(([name, template], index) => {
      const track = new Track("process", index, name, data.locations[index], (at) => track.template.locations[at]);
      track.template = model.templates[template];
      track.watch = new Track("watch", index, name, null, (runs) => (runs === null ? "" : runs ? "running" : "paused"));
      return track;
    });
    this.variables = model.variables.map((name, index) => new Track("variable", index, name, data.variables[index], String));
    // A clock is its last known value, plus the time since then.
    const known = data.clocks.map((value, index) => new Track("known", index, "", [number(value), 0]));
    this.clocks = model.clocks.map((name, index) => {
      const spell = (_, position) => {
        const [value, since] = known[index].at(position);
        return this.spell(value + (this.times[position] - this.times[since]));
      };
      return new Track("clock", index, name, null, spell);
    });
    this.moves = data.moves.map(([index, number, target, text, choices]) => {
      const process = this.processes[index], { edges } = process.template, edge = edges[number];
      if (edge.target === target) return { process, edge, text, choices };
      // It went on through a branchpoint. The branch is known if only one leads to the target.
      const branches = edges.filter((branch) => branch.source === edge.target && branch.target === target);
      const way = [edge, ...(branches.length === 1 ? branches : [])];
      const [parts, rows] = ["parts", "rows"].map((key) => way.flatMap((own) => own[key]));
      return { process, edge: { ...edge, target, parts, rows }, text, choices };
    });
    data.steps.forEach(([delay, , moves, variables, clocks, paced = []], index) => {
      const position = index + 1;
      this.times.push(this.times[index] + number(delay));
      for (const move of moves) this.moves[move].process.add(position, this.moves[move].edge.target);
      for (const [variable, value] of pairs(variables)) this.variables[variable].add(position, value);
      for (const [clock, value] of pairs([...clocks, ...paced])) known[clock].add(position, [number(value), position]);
      for (const [clock] of pairs(clocks)) this.clocks[clock].add(position, null);
    });
    for (const [position, process, runs] of data.watches) this.processes[process].watch.add(position, runs);
    this.tracks = [...this.processes, ...this.variables, ...this.clocks];
    const named = new Map(this.tracks.map((track) => [track.name, track]));
    this.subjects = data.subjects.map((name) => named.get(name)); // what the query is about
  }

  spell(time) {
    if (!this.unit) return `${Number(time.toPrecision(6))}`;
    let [a, b] = [time, this.unit];
    while (b) [a, b] = [b, a % b];
    return a === this.unit ? `${time / a}` : `${time / a}/${this.unit / a}`;
  }

  /** A float that is in proportion to the delay before the position. */
  waited(position) {
    const { delay } = this.step(position);
    return this.unit ? Number((delay << 20n) / this.unit) : delay;
  }

  time(position) {
    return this.spell(this.times[position]);
  }

  /** The step that leads to the position. `changes` are tracks. */
  step(position) {
    const [delay, channel, moves, variables, clocks] = this.data.steps[position - 1] ?? [0, 0, [], [], []];
    const tracks = (flat, all) => [...pairs(flat)].map(([index]) => all[index]);
    return {
      delay: this.number(delay),
      channel: this.data.channels[channel],
      moves: moves.map((move) => this.moves[move]),
      changes: [...tracks(variables, this.variables), ...tracks(clocks, this.clocks)],
    };
  }

  inLoop(position) {
    return this.loop !== null && position > this.loop;
  }

  /** The edges that are said to be blocked, which is only known at the end. */
  blocked(position) {
    return (position === this.length ? this.data.blocked : []).map(([index, edge]) => {
      const process = this.processes[index];
      return { process, edge: process.template.edges[edge] };
    });
  }
}

/** Three or more processes that do the same are told of together. */
function describeMoves(moves) {
  const alike = new Map();
  for (const { process, text } of moves) alike.set(text, alike.get(text) ?? []).get(text).push(process.name);
  return [...alike].flatMap(([text, names]) =>
    names.length < 3 ? names.map((name) => `${name}: ${text}`) : [`${names[0]} and ${names.length - 1} more: ${text}`]);
}

/** An element. Strings among its children become text, never markup. */
function make(tag, attributes = {}, ...children) {
  const isSvg = tag.startsWith("svg:");
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4)) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Scrolls the panel, and never the page, until the element is in sight. */
function reveal(panel, element, margin = 30) {
  const outer = panel.getBoundingClientRect(), inner = element.getBoundingClientRect();
  const shift = (start, end, size) =>
    start >= margin && end <= size ? 0 : end - start > size - margin ? start - margin : (start + end - size - margin) / 2;
  panel.scrollTop += shift(inner.top - outer.top, inner.bottom - outer.top, panel.clientHeight);
  if (panel.scrollWidth > panel.clientWidth) {
    panel.scrollLeft += shift(inner.left - outer.left, inner.right - outer.left, panel.clientWidth);
  }
}
