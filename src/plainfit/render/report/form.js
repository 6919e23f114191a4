
// Try a case: reads the form, words the reason, and lights the path. Text is only ever set as text.

const UNSEEN = Symbol("a level that training never saw");
const DAY = 86_400_000;
const MOST_TRIES = 40;

function readCell(column, input) {
  if (input.value === "") return null;
  if (column.kind === "category") return column.levels[input.value] ?? UNSEEN;
  return column.kind === "date" ? input.valueAsNumber / DAY : input.valueAsNumber;
}

function cellText(column, cell) {
  if (cell === null) return "blank";
  if (cell === UNSEEN) return "another value";
  if (column.kind !== "date") return String(cell);
  const moment = new Date(Math.round(cell * DAY)).toISOString();
  return moment.replace("T", " ").replace(/( 00:00:00)?\.000Z|Z/, "");
}

// A percentage that says 0% and 100% only of none and all.
function percent(share) {
  if (share > 1e-12 && share < 0.005) return "<1%";
  if (1 - share > 1e-12 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

function rowsText(weight) {
  return `${weight.toLocaleString("en", { maximumFractionDigits: 1 })} similar row${weight === 1 ? "" : "s"}`;
}

class Reason {
  constructor(model, row) {
    Object.assign(this, { model, row, result: predict(model, row) });
    this.columns = new Map(model.columns.map((column) => [column.name, column]));
    this.classifies = model.classes.length > 0;
    this.shown = model.positive ?? this.result.answer;
  }

  get answer() {
    const { answer } = this.result;
    return this.classifies ? this.model.classes[answer] : this.figure(answer);
  }

  get litNodes() {
    const { steps, place } = this.result;
    return steps ? steps.map((step) => step.node) : [place];
  }

  // A value of the target, to the place that gives its spread three digits.
  figure(value, signDisplay = "auto") {
    const places = Math.max(0, 2 - Math.floor(Math.log10(this.model.overall[1] || 1e-4)));
    const digits = places > 6
      ? { maximumSignificantDigits: 6, notation: "scientific" }
      : { minimumFractionDigits: places, maximumFractionDigits: places };
    return value.toLocaleString("en", { ...digits, signDisplay });
  }

  // The rate or mean of the training rows of a node or rule.
  seen({ stats, weight }) {
    if (!weight) return "";
    return this.classifies ? percent(stats[this.shown] / weight) : this.figure(stats[0]);
  }

  get support() {
    const { model, result } = this;
    const group = result.ends?.length === 1 ? model.nodes[result.ends[0].node] : model.rules?.[result.place];
    if (!this.classifies) {
      const all = `The mean of all rows is ${this.figure(model.overall[0])}`;
      return group?.weight ? `${all}, and of ${rowsText(group.weight)} ${this.seen(group)}.` : `${all}.`;
    }
    if (model.kind === "concept") return this.vote;
    const name = `“${model.classes[this.shown]}”`;
    const all = `against ${percent(model.overall[this.shown] / sum(model.overall))} of all rows`;
    const chance = percent(result.value[this.shown]);
    if (!group?.weight) return `The chance of ${name} is ${chance}, ${all}.`;
    const leans = chance === this.seen(group) ? "" : ` The model puts the chance at ${chance}.`;
    return `${this.seen(group)} of ${rowsText(group.weight)} were ${name}, ${all}.${leans}`;
  }

  get vote() {
    const { model, result: { votes, voters } } = this;
    if (!model.voters) return `The hypothesis ${votes ? "covers" : "does not cover"} this case.`;
    const says = `hypotheses say “${model.classes[model.concept]}”`;
    const share = percent(Number((votes * 10n ** 9n) / voters) / 1e9);
    if (model.sample) return `About ${share} of the ${says}.`;
    const sureness = votes === voters ? "Surely yes" : votes ? "Undecided" : "Surely no";
    const count = voters < 1e9 ? `${votes.toLocaleString("en")} of ${voters.toLocaleString("en")}` : `${share} of the`;
    return `${sureness}: ${count} ${says}.`;
  }

  // Lines of [what holds, the row's own value, what it leads to].
  get factors() {
    const { model, result } = this;
    const line = (c, outcome) => [c.text, this.cell(c.column), outcome];
    if (model.kind === "concept") {
      return model.conditions.map((c) => line(c, meets(c, this.row) ? "met" : "not met"));
    }
    if (model.kind === "rules") {
      const { conditions } = model.rules[result.place];
      const met = conditions.map((c) => line(c, `rule ${result.place + 1}`));
      return met.length ? met : [["No rule fits, so the default answers", "", ""]];
    }
    const steps = (result.steps ?? []).filter((step) => step.condition);
    const path = steps.map((step) => line(step.condition, this.seen(model.nodes[step.node])));
    return [...path, ...this.terms];
  }

  // How far each column moves the answer from that of a typical row, the strongest first.
  get terms() {
    const byColumns = new Map();
    for (const { factors, coefficient, value, typical } of this.result.terms ?? []) {
      if (!factors.length) continue;
      const name = factors.map((factor) => this.columns.get(factor.column).label).join(" × ");
      const cells = factors.map((factor) => this.cell(factor.column)).join(" × ");
      const effect = (byColumns.get(name)?.effect ?? 0) + coefficient * (value - typical);
      byColumns.set(name, { name, cells, effect });
    }
    return [...byColumns.values()]
      .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
      .map(({ name, cells, effect }) => [name, cells, this.figure(effect, "exceptZero")]);
  }

  get remarks() {
    const remarks = new Set();
    for (const { node, mixedOn, isEnd } of this.result.steps ?? []) {
      const asked = this.columns.get(this.model.nodes[node].branches[0]?.column)?.label;
      if (mixedOn !== undefined) remarks.add(`${asked} is blank, so every branch of it counts.`);
      if (isEnd && asked) remarks.add(`No branch of ${asked} fits, so all the rows at that question decide.`);
    }
    for (const { name, label, low, high } of this.model.columns) {
      const cell = this.row.get(name);
      if (typeof cell === "number" && (cell < low || cell > high)) {
        remarks.add(`${label} is outside the training range.`);
      }
    }
    return [...remarks, this.flip].join(" ");
  }

  // The smallest change to one column that gives another class.
  get flip() {
    if (!this.classifies) return "";
    const changes = this.model.columns.flatMap((column) => {
      const cell = this.row.get(column.name);
      const size = (to) => (typeof cell === "number" ? Math.abs(to - cell) / (column.high - column.low) : 0.5);
      const tries = column.tries.map((to) => ({ column, to, size: size(to) }));
      return tries.sort((a, b) => a.size - b.size).slice(0, MOST_TRIES);
    });
    for (const { column, to } of changes.sort((a, b) => a.size - b.size)) {
      const { answer } = predict(this.model, new Map(this.row).set(column.name, to));
      if (answer !== this.result.answer) {
        return `It would be “${this.model.classes[answer]}” if ${column.label} were ${cellText(column, to)}.`;
      }
    }
    return "";
  }

  cell(name) {
    return cellText(this.columns.get(name), this.row.get(name));
  }
}

function show(section, reason) {
  const answer = section.querySelector("#answer");
  answer.textContent = reason.answer;
  answer.dataset.exact = reason.result.answer;
  answer.style.setProperty("--hue", reason.model.colours[reason.result.answer] ?? "");
  section.querySelector("#support").textContent = reason.support;
  section.querySelector("#remarks").textContent = reason.remarks;
  const factors = section.querySelector("#factors");
  factors.replaceChildren();
  for (const texts of reason.factors) {
    const line = factors.insertRow();
    for (const text of texts) line.insertCell().textContent = text;
  }
  const lit = new Set(reason.litNodes.map(String));
  for (const part of section.querySelectorAll("[data-nodes]")) {
    const nodes = part.dataset.nodes;
    part.classList.toggle("lit", !nodes || nodes.split(" ").some((node) => lit.has(node)));
  }
}

function start(section) {
  const model = JSON.parse(section.querySelector("script").textContent);
  const form = section.querySelector("form");
  const inputs = form.querySelectorAll("input, select");
  const flow = document.querySelector("#model .narrow svg:has([data-nodes])");
  if (flow) section.querySelector(".path").append(flow.cloneNode(true));
  const update = () => {
    const row = new Map(model.columns.map((c, place) => [c.name, readCell(c, inputs[place])]));
    show(section, new Reason(model, row));
  };
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  section.hidden = false;
  update();
}

document.querySelectorAll(".trial").forEach(start);
