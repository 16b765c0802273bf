// A trace as data. Position 0 is the start, and position n is the state after step n.
//
// A step in the page is [delay, channel, moves, variables, clocks, stopped]: the moves index a table of
// [process, edge, ...select values]; the variables that change and the clocks that are set are flat lists of index and
// value; the clocks that stood still during the delay may be absent. Times are whole numbers of 1/unit, so exact.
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
    Object.assign(this, { model, data, length: data.steps.length, loop: data.loop, unit: BigInt(data.unit) });
    this.times = [0n];
    this.processes = model.processes.map(([name, template], index) => {
      const track = new Track("process", index, name, data.locations[index], (at) => track.template.locations[at]);
      track.template = model.templates[template];
      return track;
    });
    this.variables = model.variables.map((name, index) => new Track("variable", index, name, data.variables[index], String));
    // A clock is the time less an offset, which changes when it is set and when it stands still.
    const offsets = data.clocks.map((value, index) => new Track("offset", index, "", -BigInt(value)));
    this.clocks = model.clocks.map((name, index) => {
      const spell = (_, position) => this.spell(this.times[position] - offsets[index].at(position));
      return new Track("clock", index, name, null, spell);
    });
    this.moves = data.moves.map(([index, edge, ...selection]) => {
      const process = this.processes[index];
      return { process, edge: process.template.edges[edge], selection };
    });
    data.steps.forEach(([delay, , moves, variables, clocks, stopped = []], index) => {
      const position = index + 1, now = this.times[index] + BigInt(delay);
      this.times.push(now);
      for (const move of moves) this.moves[move].process.add(position, this.moves[move].edge.target);
      for (const [variable, value] of pairs(variables)) this.variables[variable].add(position, value);
      for (const clock of stopped) offsets[clock].add(position, offsets[clock].at(index) + BigInt(delay));
      for (const [clock, value] of pairs(clocks)) {
        offsets[clock].add(position, now - BigInt(value));
        this.clocks[clock].add(position, null);
      }
    });
    this.tracks = [...this.processes, ...this.variables, ...this.clocks];
  }

  spell(time) {
    let [a, b] = [time, this.unit];
    while (b) [a, b] = [b, a % b];
    return a === this.unit ? `${time / a}` : `${time / a}/${this.unit / a}`;
  }

  time(position) {
    return this.spell(this.times[position]);
  }

  /** The step that leads to the position. `changes` are tracks. */
  step(position) {
    const [delay, channel, moves, variables, clocks] = this.data.steps[position - 1] ?? [0, 0, [], [], []];
    const tracks = (flat, all) => [...pairs(flat)].map(([index]) => all[index]);
    return {
      delay: BigInt(delay),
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

function describeMove({ process, edge, selection }) {
  const { locations } = process.template;
  const chosen = selection.map((value, index) => `${edge.selects[index]} = ${value}`).join(", ");
  return `${process.name}: ${locations[edge.source]} → ${locations[edge.target]}${chosen && ` (${chosen})`}`;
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
