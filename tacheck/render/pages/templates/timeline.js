// The timeline. Only what is in sight is drawn, so its cost does not grow with the trace.

const LANE = 22, HEAD = 52, LETTER = 6.6, LONGEST = 32, COLOURS = 8;
const WIDEST = 8e6; // browsers lay out nothing much wider, so past this the scroll bar is geared

const shorten = (text, most = LONGEST) =>
  text.length > most ? `${text.slice(0, most - 7)}…${text.slice(-6)}` : text;
const room = (text) => Math.min(text.length, LONGEST) * LETTER + 16;

class Timeline {
  constructor(element, go) {
    Object.assign(this, { element, extent: element.firstElementChild, svg: element.querySelector("svg") });
    element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.run && this.draw()).observe(element);
    this.svg.addEventListener("click", (event) => {
      const x = event.clientX - this.svg.getBoundingClientRect().left - this.gutter;
      // A step's dot straddles the start of its column.
      if (x >= 0) go(Math.max(0, lastAtMost(this.xs, x + this.left + 8)));
    });
  }

  /** `xs[n]` is where position n starts, and one more entry is the right edge. */
  layOut(run, lanes) {
    Object.assign(this, { run, lanes, colours: new Map() });
    const needs = new Array(run.length + 2).fill(null).map(() => []);
    for (const lane of lanes) {
      const starts = this.starts(lane);
      starts.forEach((start, index) => {
        const text = lane.text(start);
        needs[starts[index + 1] ?? run.length + 1].push([start, room(text)]);
        if (lane.kind === "process" && !this.colours.has(text)) this.colours.set(text, this.colours.size % COLOURS);
      });
    }
    const delays = run.times.map((_, position) => run.waited(position));
    const longest = delays.reduce((a, b) => Math.max(a, b), 0);
    const xs = [0];
    for (let position = 1; position <= run.length + 1; position++) {
      const before = position - 1;
      const heads = [`${before}`, this.action(before), this.timeLabel(before)];
      const least = Math.max(28, ...heads.map((text) => room(text) - 8));
      const waited = delays[position] ? 16 + 100 * Math.sqrt(delays[position] / longest) : 0;
      xs.push(needs[position].reduce((x, [start, wide]) => Math.max(x, xs[start] + wide), xs[before] + least + waited));
    }
    this.xs = xs;
    this.nameRoom = lanes.reduce((most, lane) => Math.max(most, room(lane.name) * 1.08), 64);
    this.extent.style.height = `${HEAD + LANE * lanes.length + 6}px`;
    this.element.style.setProperty("--whole", `${HEAD + LANE * lanes.length + 24}px`); // with a scroll bar
  }

  /** A clock has another value after each delay, and a process another look when its stopwatch stops or starts. */
  starts(lane) {
    if (lane.watch) return (lane.columns ??= [...new Set([...lane.positions, ...lane.watch.positions])].sort((a, b) => a - b));
    if (lane.kind !== "clock") return lane.positions;
    const { times } = this.run;
    return (lane.columns ??= [...times.keys()].filter((n) => !n || times[n] > times[n - 1] || lane.changesAt(n)));
  }

  action(position) {
    const { channel, moves } = this.run.step(position);
    return channel ?? moves[0]?.choices ?? "";
  }

  timeLabel(position) {
    const { times } = this.run;
    return position && times[position] === times[position - 1] ? "" : this.run.time(position);
  }

  measure() {
    this.gutter = Math.min(this.nameRoom, this.element.clientWidth * 0.34);
    const total = this.gutter + this.xs.at(-1) + 12, { clientWidth } = this.element;
    this.extent.style.width = `${Math.max(Math.min(total, WIDEST), clientWidth)}px`;
    this.gear = total > WIDEST ? (total - clientWidth) / (WIDEST - clientWidth) : 1;
    this.left = this.element.scrollLeft * this.gear;
  }

  show(position) {
    this.position = position;
    this.measure();
    const { element, xs } = this, wide = element.clientWidth - this.gutter;
    if (xs[position] < this.left + 20 || xs[position + 1] > this.left + wide) {
      element.scrollLeft = (xs[position] - wide / 3) / this.gear;
    }
    const subject = position === this.run.length && this.run.subjects.find((track) => track.kind === "process");
    const row = this.lanes.indexOf(subject || this.run.step(position).moves[0]?.process), high = element.clientHeight - HEAD;
    if (row >= 0 && (row * LANE < element.scrollTop || (row + 1) * LANE > element.scrollTop + high)) {
      element.scrollTop = row * LANE - high / 2;
    }
    this.draw();
  }

  draw() {
    this.measure();
    const { run, xs, gutter, position, element } = this, { clientWidth: wide, clientHeight: high } = element;
    const shapes = [];
    const add = (tag, kind, attributes, ...children) => shapes.push(make(`svg:${tag}`, { class: kind, ...attributes }, ...children));
    const box = (kind, from, to, y, height, ...children) => {
      const x = Math.max(from, -2);
      add("rect", kind, { x, y, width: Math.max(0, Math.min(to, wide + 2) - x), height }, ...children);
    };
    const x = (at) => gutter + xs[at] - this.left, y = (row) => HEAD + LANE * (row + 0.5) - element.scrollTop;
    const first = Math.max(0, lastAtMost(xs, this.left)), last = Math.min(run.length, lastAtMost(xs, this.left + wide));
    const inSight = [...this.lanes.entries()].filter(([row]) => y(row) > HEAD - LANE && y(row) < high + LANE);
    const texts = [];
    for (const [row, lane] of inSight) {
      const starts = this.starts(lane);
      for (let index = lastAtMost(starts, first); starts[index] <= last; index++) {
        const from = x(starts[index]), to = x(starts[index + 1] ?? run.length + 1), text = lane.text(starts[index]);
        const watch = lane.watch?.text(starts[index]) ?? "";
        const colour = lane.kind === "process" && watch !== "paused" ? `c${this.colours.get(text)}` : "";
        const title = make("svg:title", {}, `${lane.name}: ${text}${watch && `, ${watch}`}`);
        box(`stay ${colour || "value"} ${watch}`, from, to - (watch === "running" ? 1 : 0), y(row) - 9, 18, title);
        texts.push([Math.min(Math.max(from, gutter) + 8, to - room(text) + 8), y(row) + 4, shorten(text), colour]);
      }
    }
    const rows = new Map(this.lanes.map((lane, row) => [lane, row]));
    for (let at = first; at <= last; at++) {
      const ys = run.step(at).moves.map((move) => y(rows.get(move.process)));
      if (ys.length > 1) add("line", "link", { x1: x(at), x2: x(at), y1: Math.min(...ys), y2: Math.max(...ys) });
      ys.forEach((cy, index) => cy > 0 && cy < high && add("circle", index ? "receives" : "sends", { cx: x(at), cy, r: 3.5 }));
    }
    for (const [x, y, text, colour] of texts) add("text", `inside ${colour}`, { x, y }, text);
    box("now", x(position), x(position + 1), HEAD, high);
    box("cover", 0, wide, 0, HEAD);
    if (run.loop !== null) box("loop", x(run.loop + 1), x(run.length + 1), 1, 17, make("svg:title", {}, "These steps repeat for ever"));
    box("now", x(position), x(position + 1), 0, HEAD);
    for (let at = first; at <= last; at++) {
      add("text", run.inLoop(at) ? "looped" : "dim", { x: x(at) + 4, y: 14 }, `${run.loop !== null && at === run.loop + 1 ? "↻" : ""}${at}`);
      add("text", "time", { x: x(at) + 4, y: 30 }, shorten(this.timeLabel(at)));
      add("text", "channel", { x: x(at) + 4, y: 46 }, shorten(this.action(at)));
    }
    add("line", "cursor", { x1: x(position), x2: x(position), y1: 0, y2: high, "data-position": position });
    box("cover", 0, gutter - 1, 0, high);
    for (const [row, lane] of inSight) {
      const name = shorten(lane.name, Math.max(9, Math.floor((gutter - 10) / LETTER)));
      add("text", `name ${lane.kind}`, { x: 8, y: y(row) + 4 }, name, make("svg:title", {}, lane.name));
    }
    box("cover", 0, gutter - 1, 0, HEAD);
    ["step", "time", "action"].forEach((name, row) => add("text", "dim", { x: 8, y: 14 + 16 * row }, name));
    this.svg.setAttribute("width", wide);
    this.svg.setAttribute("height", high);
    this.svg.replaceChildren(...shapes);
  }
}
