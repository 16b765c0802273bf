// The panels of the viewer. Each is given a run to `open`, and then positions to `show`. None draws more than a
// bounded number of things, and each says what it leaves out.

const MOST_CARDS = 100, MOST_VALUES = 600, SOURCE_ROWS = 1500, STEP_ROWS = 200, MOST_SUBJECTS = 12;
const SMALLEST = 0.66, CARD_MARGIN = [28, 40]; // below that scale the labels cannot be read, so the panel scrolls instead
const TILE = [170, 150], LINE = 18; // in pixels: the smallest window on an automaton, and a line of the source
const leftOut = (count, what) => make("p", { class: "dim remark" }, `… and ${count.toLocaleString("en")} more ${what}`);

/** The start of the stretch of `size` rows to draw: the one that is drawn, while `row` is well inside it. */
function stretchFor(row, drawn, size, count) {
  const isInside = drawn !== null && row >= drawn + (drawn && size / 10) && row < drawn + size * (drawn + size < count ? 0.9 : 1);
  return isInside ? drawn : Math.max(0, Math.min(row - size / 2, count - size));
}

class Automata {
  constructor(element) {
    this.element = element;
    const figures = [...document.querySelectorAll("template[data-template]")];
    this.figures = new Map(figures.map((figure) => [figure.dataset.template, figure.content]));
  }

  open(run) {
    Object.assign(this, { run, cards: new Map() });
  }

  card(process) {
    if (!this.cards.has(process)) {
      const caption = make("figcaption", {}, make("b", {}, process.name), " ", make("span", { class: "place" }));
      const figure = this.figures.get(process.template.name)?.cloneNode(true) ?? make("p", { class: "dim" }, "Not drawn: it is too large, or Graphviz was missing.");
      this.cards.set(process, make("figure", { class: "card", "data-process": process.name }, caption, make("div", { class: "window" }, figure)));
    }
    return this.cards.get(process);
  }

  /** The largest scale at which the processes' cards all fit the panel, in rows; or 0. */
  fit(processes) {
    const wide = this.element.offsetWidth - 24, high = this.element.offsetHeight - 10;
    const sizes = processes.map((process) => {
      const svg = this.figures.get(process.template.name)?.firstElementChild;
      return ["width", "height"].map((side) => Number(svg?.getAttribute(side) ?? 0));
    });
    for (let scale = 1; scale >= SMALLEST; scale -= 0.02) {
      let x = 0, y = 0, bottom = 0, right = 0;
      for (const size of sizes) {
        const [w, h] = size.map((side, index) => Math.max(side * scale, index ? 0 : 150) + CARD_MARGIN[index]);
        if (x && x + w > wide) [x, y] = [0, bottom];
        [x, bottom, right] = [x + w, Math.max(bottom, y + h), Math.max(right, x + w)];
      }
      if (bottom <= high && right <= wide) return scale;
    }
    return 0;
  }

  /** Without `everyone`: the processes that are `kept`, and those of this step or else of the nearest one.
   * At the end, those that the query is about come first. */
  chosen(position, everyone, kept) {
    const { run } = this, steps = [0, 1, -1].map((offset) => run.step(position + offset).moves);
    const subjects = position === run.length ? run.subjects.filter((track) => track.kind === "process") : [];
    const moves = [...run.blocked(position), ...(steps.find((some) => some.length) ?? [])];
    const wanted = [...new Set([...subjects, ...moves.map((move) => move.process)])];
    const all = run.processes.filter((process) => everyone || wanted.includes(process) || kept.has(process) || !wanted.length);
    const areInSight = this.fit(all) || all.length <= this.tiles()[0] * this.tiles()[1];
    return { wanted, all: areInSight ? all : [...new Set([...wanted, ...all])] };
  }

  /** How many windows there is room for, across and down. */
  tiles() {
    return [this.element.offsetWidth, this.element.offsetHeight].map((size, side) => Math.max(1, Math.floor(size / TILE[side])));
  }

  /** If they do not all fit, a few get a window each, which follows the location. More make the panel scroll. */
  show(position, { everyone, kept, fullSize }) {
    const { run, element } = this, { moves } = run.step(position), blocked = run.blocked(position);
    const { wanted, all } = this.chosen(position, everyone, kept), shown = all.slice(0, MOST_CARDS);
    const fitting = fullSize ? 0 : this.fit(shown), scale = fullSize ? 1 : fitting || SMALLEST;
    const [across, down] = this.tiles();
    const isTiled = !fitting && shown.length <= across * down, rows = Math.ceil(shown.length / across);
    element.classList.toggle("tiled", isTiled);
    element.style.setProperty("--rows", rows);
    element.style.setProperty("--columns", Math.ceil(shown.length / rows));
    const cards = shown.map((process) => {
      const card = this.card(process), svg = card.querySelector("svg");
      if (svg) svg.style.width = `${svg.getAttribute("width") * scale}px`;
      const partsOf = (some) => some.filter((move) => move.process === process).flatMap((move) => move.edge.parts);
      const marks = { here: [`l${process.at(position)}`], taken: partsOf(moves), blocked: partsOf(blocked) };
      for (const piece of card.querySelectorAll("[data-parts]")) {
        const own = piece.dataset.parts.split(" ");
        for (const [mark, parts] of Object.entries(marks)) piece.classList.toggle(mark, parts.some((part) => own.includes(part)));
      }
      card.classList.toggle("moved", marks.taken.length > 0);
      card.querySelector(".place").textContent = `in ${process.text(position)}`;
      return card;
    });
    const { children } = element;
    if (all.length > shown.length) cards.push(leftOut(all.length - shown.length, "processes"));
    if (cards.length !== children.length || cards.some((card, index) => card !== children[index])) element.replaceChildren(...cards);
    for (const card of (isTiled ? shown : wanted.slice(0, 1)).map((process) => this.card(process))) {
      const here = card.querySelector(".location.here");
      const fits = card.offsetHeight <= element.clientHeight && card.offsetWidth <= element.clientWidth;
      if (isTiled && here) reveal(card.lastElementChild, here, 20);
      else reveal(element, (!fits && here) || card, fits ? 0 : 50);
    }
  }
}

class Values {
  constructor(element, toggle) {
    Object.assign(this, { element, toggle });
    // The ticks are one stop for Tab, and the arrows move among them.
    element.addEventListener("keydown", (event) => {
      const ticks = [...element.querySelectorAll("input")];
      const next = ticks[ticks.indexOf(event.target) + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
      if (!next) return;
      event.preventDefault();
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    });
  }

  open(run, kept, filter) {
    const matching = run.tracks.filter((track) => track.name.toLowerCase().includes(filter.trim().toLowerCase()));
    const groups = [];
    Object.assign(this, { run, rows: new Map() });
    const subjects = new Set(run.subjects.slice(0, MOST_SUBJECTS));
    for (const [kind, heading] of [["subject", "In the query"], ["variable", "Variables"], ["clock", "Clocks"], ["process", "Processes"]]) {
      let tracks = matching.filter((track) => (subjects.has(track) ? "subject" : track.kind) === kind);
      const count = tracks.length;
      if (count > MOST_VALUES) tracks = tracks.sort((a, b) => (b.positions.length > 1) - (a.positions.length > 1)).slice(0, MOST_VALUES);
      if (count) groups.push(make("h4", {}, heading), ...tracks.map((track) => this.row(track, kept.has(track))));
      if (count > MOST_VALUES) groups.push(leftOut(count - MOST_VALUES, "that the filter finds by name"));
    }
    this.element.replaceChildren(...(groups.length ? groups : [make("p", { class: "dim remark" }, "No name has that in it.")]));
  }

  row(track, isKept) {
    const title = track.kind === "process" ? "Keep its automaton in view" : "Show it in the timeline";
    const tick = make("input", { type: "checkbox", title, tabindex: this.rows.size ? -1 : 0 });
    tick.checked = isKept;
    tick.addEventListener("change", () => this.toggle(track));
    const row = make("label", { class: "row", "data-name": track.name }, tick, make("span", {}, track.name), make("span", { class: "was" }), make("b"));
    this.rows.set(track, row);
    return row;
  }

  show(position) {
    for (const [track, row] of this.rows) {
      const isChanged = track.changesAt(position), text = track.text(position);
      const was = isChanged && track.kind !== "clock" ? `${track.text(position - 1)} →` : isChanged ? "set to" : "";
      row.classList.toggle("changed", isChanged);
      if (row.children[2].textContent !== was) row.children[2].textContent = was;
      if (row.children[3].textContent !== text) row.children[3].textContent = text;
    }
    const { run, element } = this, changed = run.step(position).changes.map((track) => this.rows.get(track)).find(Boolean);
    if (element.contains(document.activeElement)) return;
    if (position === run.length && run.subjects.length) element.scrollTop = 0;
    else if (changed) reveal(element, changed, 0);
  }
}

class SourceView {
  constructor(element, rows) {
    Object.assign(this, { element, rows, start: null });
  }

  /** If the marked lines are too far apart to be seen together, those between them are folded away. */
  show(run, position, mayFold = true) {
    const spread = ([first, last]) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
    const rowsOf = (moves) => [...new Set(moves.flatMap((move) => move.edge.rows.flatMap(spread)))];
    const failed = position === run.length && run.data.failure !== null ? [run.data.failure] : [];
    const marks = { taken: rowsOf(run.step(position).moves), blocked: [...failed, ...rowsOf(run.blocked(position))] };
    const marked = [...marks.taken, ...marks.blocked].sort((a, b) => a - b), { element } = this;
    const isApart = mayFold && (marked.at(-1) - marked[0]) * LINE > element.clientHeight;
    for (const context of !mayFold ? [null] : isApart ? [1, 0] : [null, 1, 0]) {
      this.draw(run, context === null ? this.whole(marked[0]) : this.excerpts(marked, context), () => this.show(run, position, false));
      for (const [mark, rows] of Object.entries(marks)) {
        for (const line of element.querySelectorAll(`.${mark}`)) line.classList.remove(mark);
        for (const row of rows) this.lines.get(row)?.classList.add(mark);
      }
      const first = this.lines.get(marked[0]), last = this.lines.get(marked.at(-1)) ?? first;
      if (!first) return;
      const spare = element.clientHeight - (last.offsetTop + last.offsetHeight - first.offsetTop);
      element.scrollTop = first.offsetTop - Math.max(0, spare / 2);
      if (spare >= 0) return;
    }
    const focus = this.lines.get(failed[0] ?? marks.taken[0]); // not all fit
    if (focus) reveal(element, focus, 0);
  }

  /** Stretches are lists of [first row, row after the last]. */
  whole(row) {
    this.start = stretchFor(row ?? this.start ?? 0, this.start, SOURCE_ROWS, this.rows.length);
    return [[this.start, Math.min(this.start + SOURCE_ROWS, this.rows.length)]];
  }

  excerpts(marked, context) {
    const stretches = [];
    for (const row of marked) {
      if (stretches.at(-1)?.[1] >= row - context - 1) stretches.at(-1)[1] = row + context + 1;
      else stretches.push([row - context, row + context + 1]);
    }
    stretches[0][0] = Math.max(0, marked[0] - SOURCE_ROWS / 10);
    stretches.at(-1)[1] = Math.min(this.rows.length, marked.at(-1) + SOURCE_ROWS / 10);
    return stretches;
  }

  draw(run, stretches, unfold) {
    this.unfold = unfold;
    if (`${stretches}` === this.drawn && run.model === this.model) return;
    Object.assign(this, { drawn: `${stretches}`, model: run.model, lines: new Map() });
    const parts = stretches[0][0] ? [leftOut(stretches[0][0], "lines above")] : [];
    stretches.forEach(([first, stop], index) => {
      if (index) {
        parts.push(make("button", { class: "fold", title: "Show them", tabindex: -1 }, `⋯ ${first - stretches[index - 1][1]} lines`));
        parts.at(-1).addEventListener("click", () => this.unfold());
      }
      for (let row = first; row < stop; row++) {
        const [line, text] = run.model.source[row] ?? this.rows[row];
        parts.push(this.lines.set(row, make("div", { class: "line", "data-line": line || "" }, text)).get(row));
      }
    });
    const after = this.rows.length - stretches.at(-1)[1];
    this.element.replaceChildren(...parts, ...(after ? [leftOut(after, "lines")] : []));
  }
}

class Steps {
  constructor(element, go) {
    this.element = element;
    element.addEventListener("click", (event) => {
      const row = event.target.closest("[data-position]");
      if (row) go(Number(row.dataset.position));
    });
  }

  open(run) {
    Object.assign(this, { run, start: null });
  }

  row(position) {
    const { run } = this, { delay, channel, moves, changes } = run.step(position);
    const who = !position ? "(the start)" : describeMoves(moves).join(", ") || `(wait ${run.spell(delay)})`;
    const cells = [position, run.time(position), who, channel ?? "", changes.map((track) => `${track.name} = ${track.text(position)}`).join(", ")];
    return make("tr", { "data-position": position, class: run.inLoop(position) ? "looped" : "" }, ...cells.map((text) => make("td", {}, `${text}`)));
  }

  show(position) {
    const { run } = this, start = stretchFor(position, this.start, STEP_ROWS, run.length + 1);
    if (start !== this.start) {
      this.start = start;
      const end = Math.min(start + STEP_ROWS, run.length + 1), rows = [];
      const remark = (text, attributes) => rows.push(make("tr", attributes, make("td", { colspan: 5 }, text)));
      if (start) remark("Earlier steps …", { class: "remark", "data-position": start - 1 });
      for (let at = start; at < end; at++) {
        if (at - 1 === run.loop) remark("From here on, repeated for ever", { class: "remark loop" });
        rows.push(this.row(at));
      }
      if (end <= run.length) remark("Later steps …", { class: "remark", "data-position": end });
      const heads = ["Step", "Time", "Who moves", "Channel", "Changes"].map((text) => make("th", { scope: "col" }, text));
      this.element.replaceChildren(make("table", { class: "steps" }, make("thead", {}, make("tr", {}, ...heads)), make("tbody", {}, ...rows)));
    }
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = this.element.querySelector(`[data-position="${position}"]`);
    row.setAttribute("aria-current", "step");
    reveal(this.element, row.firstElementChild);
  }
}
