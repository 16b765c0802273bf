// Puts the viewer in place of the tables, and ties its controls to one position in one run.
// The address ends in #trace-3/12 for step 12 of trace 3, so that a link can point there.

const FEW_VARIABLES = 4, MOST_STOPS = 1000, MOST_SAID = 4;
const byId = (id) => document.getElementById(id);

class Viewer {
  constructor() {
    const go = (position) => this.go(position);
    this.shared = JSON.parse(byId("shared").textContent);
    this.sections = new Map([...document.querySelectorAll("section.trace")].map((section) => [section.dataset.number, section]));
    this.timeline = new Timeline(byId("timeline"), go);
    this.automata = new Automata(byId("automata"));
    this.values = new Values(byId("values"), (track) => this.toggle(track));
    this.source = new SourceView(byId("source"), this.shared.source);
    this.steps = new Steps(byId("steps"), go);
    for (const [number, section] of this.sections) {
      const name = `${section.querySelector("h2").textContent}: ${section.querySelector("code").textContent}`;
      byId("which").append(make("option", { value: number }, name));
    }
    byId("viewer").hidden = false;
    this.listen();
    const failed = document.querySelector("tr:has(.not-satisfied, .error) .trace-link")?.hash.replace("#trace-", "");
    if (!this.followAddress()) this.open(failed ?? this.sections.keys().next().value, 0);
  }

  listen() {
    const on = (id, type, handler) => byId(id).addEventListener(type, (event) => handler(event.target));
    on("first", "click", () => this.go(0));
    on("back", "click", () => this.move(-1));
    on("next", "click", () => this.move(1));
    on("last", "click", () => this.go(this.run.length));
    on("slider", "input", (slider) => this.go(slider.valueAsNumber));
    on("number", "change", (field) => this.go(Math.trunc(field.valueAsNumber) || 0));
    on("which", "change", (select) => {
      this.open(select.value, 0);
      this.remember();
    });
    on("stops", "change", () => this.go(this.position));
    on("everyone", "change", () => this.go(this.position));
    on("full-size", "change", () => this.go(this.position));
    addEventListener("resize", () => this.go(this.position, false));
    on("filter", "input", (field) => {
      this.values.open(this.run, this.kept, field.value);
      this.values.show(this.position);
    });
    addEventListener("hashchange", () => this.followAddress());
    for (const link of document.querySelectorAll("a[href^='#trace-']")) {
      link.addEventListener("click", () => link.hash === location.hash && this.followAddress());
    }
    document.addEventListener("keydown", (event) => this.press(event));
  }

  press(event) {
    const { target, key } = event;
    if (event.altKey || event.ctrlKey || event.metaKey || target.matches("[type=search]")) return;
    // What is too wide to see needs the arrows for itself.
    if (target.matches("#automata, .window, .drawing, .story, .swept .scrolls") && target.scrollWidth > target.clientWidth) return;
    const isField = target.matches("select, [type=number]");
    if (key === "ArrowLeft" || key === "ArrowRight") {
      // Leaving a field takes what was typed in it, and keeps a list from taking the key too.
      if (isField) byId("next").focus({ preventScroll: true });
      this.move(key === "ArrowLeft" ? -1 : 1, event.shiftKey ? 10 : 1);
    } else if ((key === "Home" || key === "End") && !isField && (target === document.body || byId("viewer").contains(target))) {
      this.go(key === "Home" ? 0 : this.run.length);
    } else return;
    event.preventDefault();
    if (byId("viewer").getBoundingClientRect().top > 8) byId("viewer").scrollIntoView();
  }

  followAddress() {
    const [, number, position = 0] = location.hash.match(/^#trace-(\d+)(?:\/(\d+))?$/) ?? [];
    if (!this.sections.has(number)) return false;
    this.open(number, Number(position));
    byId("viewer").focus({ preventScroll: true });
    byId("viewer").scrollIntoView();
    return true;
  }

  open(number, position) {
    const section = this.sections.get(number);
    const data = JSON.parse(section.querySelector("script").textContent), run = new Run(this.shared.models[data.model], data);
    const isActive = (track) => track.positions.length > 1;
    const named = new Set(this.shared.rows), busiest = run.variables.filter(isActive);
    busiest.sort((a, b) => run.subjects.includes(b) - run.subjects.includes(a) || b.positions.length - a.positions.length);
    const kept = new Set(named.size ? run.tracks.filter((track) => named.has(track.name)) : busiest.slice(0, FEW_VARIABLES));
    Object.assign(this, { number, run, kept });
    byId("which").value = number;
    byId("trace-title").textContent = section.querySelector("h2").textContent;
    byId("trace-subtitle").textContent = byId("trace-subtitle").title = section.querySelector("code").textContent;
    byId("count").textContent = run.length.toLocaleString("en");
    byId("slider").max = byId("number").max = run.length;
    byId("ending").replaceChildren(...section.querySelector(".ending").cloneNode(true).children);
    byId("number").style.setProperty("--digits", `${run.length}`.length);
    const verbs = { process: "moves", variable: "changes", clock: "is set" };
    const stops = [...run.tracks.entries()].filter(([, track]) => isActive(track)).slice(0, MOST_STOPS);
    byId("stops").replaceChildren(
      make("option", { value: -1 }, "every step"),
      ...stops.map(([value, track]) => make("option", { value }, `${track.name} ${verbs[track.kind]}`)),
    );
    this.automata.open(run);
    this.values.open(run, kept, byId("filter").value);
    this.steps.open(run);
    this.layOut();
    byId("everyone").checked = this.automata.fit(run.processes) > 0;
    this.go(position, false);
  }

  layOut() {
    this.timeline.layOut(this.run, this.run.tracks.filter((track) => track.kind === "process" || this.kept.has(track)));
  }

  toggle(track) {
    if (!this.kept.delete(track)) this.kept.add(track);
    this.layOut();
    this.go(this.position);
    if (track.kind !== "process" && this.kept.has(track)) {
      byId("timeline").scrollTop = this.timeline.lanes.indexOf(track) * LANE;
    }
  }

  /** The next stop in that direction, which after the end of a loop is in its next round; or undefined. */
  neighbour(position, direction) {
    const { run } = this, stops = run.tracks[byId("stops").value]?.positions;
    const after = (at) => (stops ? stops[lastAtMost(stops, at) + 1] : at < run.length ? at + 1 : undefined);
    if (direction > 0) return after(position) ?? (run.loop === null ? undefined : after(run.loop));
    return position === 0 ? undefined : stops ? stops[lastAtMost(stops, position - 1)] : position - 1;
  }

  move(direction, count = 1) {
    let { position } = this;
    while (count--) position = this.neighbour(position, direction) ?? position;
    this.go(position);
  }

  go(wanted, remember = true) {
    const { run } = this, position = (this.position = Math.max(0, Math.min(wanted, run.length)));
    const next = this.neighbour(position, 1);
    // A button that is really disabled would drop the keyboard's focus.
    const dead = { first: !position, back: !position, next: next === undefined, last: position === run.length };
    for (const [id, isDead] of Object.entries(dead)) byId(id).setAttribute("aria-disabled", isDead);
    byId("next").textContent = next <= position ? "Again ↻" : "Next →";
    byId("slider").value = byId("number").value = position;
    byId("blocked-key").hidden = !run.blocked(position).length;
    byId("ending").hidden = position < run.length || !byId("ending").children.length;
    byId("said").replaceChildren(...this.sentence(position));
    this.timeline.show(position);
    this.automata.show(position, { everyone: byId("everyone").checked, kept: this.kept, fullSize: byId("full-size").checked });
    this.values.show(position);
    this.source.show(run, position);
    this.steps.show(position);
    clearTimeout(this.timer); // browsers limit how often the address may change
    if (remember) this.timer = setTimeout(() => this.remember(), 300);
  }

  remember() {
    // A page in a sandboxed frame has no address of its own.
    if (window === window.top) history.replaceState(null, "", `#trace-${this.number}/${this.position}`);
  }

  *sentence(position) {
    const { run } = this, { delay, channel, moves, changes } = run.step(position);
    const some = (texts) => (texts.length > MOST_SAID ? [...texts.slice(0, MOST_SAID), `and ${texts.length - MOST_SAID} more`] : texts).join(", ");
    const tag = (kind, text) => make("span", { class: `tag ${kind}` }, text);
    const loop = run.loop + 1 === run.length ? `step ${run.length} repeats` : `steps ${run.loop + 1} to ${run.length} repeat`;
    if (run.inLoop(position)) yield tag("loop", `Loop: ${loop} for ever`);
    else if (position === run.length) {
      yield tag("end", run.data.failure !== null ? "The model fails here" : run.data.waits ? "Then it waits for ever" : "The end of the trace");
    }
    yield make("b", {}, `Time ${run.time(position)}`);
    yield delay ? `, after a delay of ${run.spell(delay)}. ` : ". ";
    yield position ? some(describeMoves(moves)) || "Only time passes" : "The initial state";
    if (channel) yield* [" on ", make("span", { class: "channel" }, channel)];
    yield ". ";
    if (changes.length) yield make("span", { class: "dim" }, `${some(changes.map((track) => `${track.name} = ${track.text(position)}`))}.`);
  }
}

// The tables are hidden before they are read, since laying out long ones takes seconds. If the viewer fails they return.
document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => {
  try {
    new Viewer();
  } catch (error) {
    document.documentElement.classList.remove("scripted");
    byId("viewer").hidden = true;
    throw error;
  }
});
