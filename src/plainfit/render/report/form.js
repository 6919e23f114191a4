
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
  figure(value, signDisplay = "negative") {
    const places = Math.max(0, 2 - Math.floor(Math.log10(this.model.overall[1] || 1e-4)));
    const digits = places > 6
      ? { maximumSignificantDigits: 6, notation: "scientific" }
      : { minimumFractionDigits: places, maximumFractionDigits: places };
    return value.toLocaleString("en", { ...digits, signDisplay }).replace(/^-/, "−");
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

  // Lines of [what holds, the row's own value, what it leads to], the first of them the heading.
  get factors() {
    const { model, result } = this;
    const line = (c, outcome) => [c.text, this.cell(c.column), outcome];
    if (model.kind === "concept") {
      const lines = model.conditions.map((c) => line(c, meets(c, this.row) ? "met" : "not met"));
      return [[model.voters ? "conditions of S" : "conditions", "this case", ""], ...lines];
    }
    if (model.kind === "rules") {
      const lines = model.rules[result.place].conditions.map((c) => line(c, "met"));
      return [[`rule ${result.place + 1}`, "this case", ""], ...lines];
    }
    if (model.kind === "linear") return [["because", "this case", ""], ...this.terms];
    const steps = result.steps.filter((step) => step.condition);
    return [
      ["because", "this case", this.classifies ? `“${model.classes[this.shown]}”` : "mean"],
      ["all rows", "", this.seen(model.nodes[0])],
      ...steps.map((step) => line(step.condition, this.seen(model.nodes[step.node]))),
      ...this.terms,
    ];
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
    if (!byColumns.size) return [];
    const start = sum(this.result.terms.map((term) => term.coefficient * term.typical));
    const lines = [...byColumns.values()]
      .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
      .map(({ name, cells, effect }) => [name, cells, this.figure(effect, "exceptZero")]);
    return [[this.result.steps ? "a typical row there" : "a typical row", "", this.figure(start)], ...lines];
  }

  get remarks() {
    const remarks = new Set();
    if (this.result.place === this.model.rules?.length - 1) remarks.add("No rule fits, so the default answers.");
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

  // The first of the changes under which the model gives another class.
  get flip() {
    if (!this.classifies) return "";
    for (const changes of this.changes()) {
      const changed = new Map([...this.row, ...changes.map(({ column, to }) => [column.name, to])]);
      const { answer } = predict(this.model, changed);
      if (answer === this.result.answer) continue;
      const words = changes.map(({ column, to }) => `${column.label} were ${cellText(column, to)}`);
      return `It would be “${this.model.classes[answer]}” if ${words.join(" and ")}.`;
    }
    return "";
  }

  // Changes to one column, the smallest first; then those that lead to a large leaf or rule.
  *changes() {
    const bySize = (a, b) => a.size - b.size;
    const tries = new Map(this.model.columns.map((c) => [c.name, this.tries(c).sort(bySize)]));
    const single = [...tries.values()].flatMap((own) => own.slice(0, MOST_TRIES));
    yield* single.sort(bySize).map((change) => [change]);
    const nearest = (c) => tries.get(c.column).find(({ to }) => meets(c, new Map([[c.column, to]])));
    const ways = this.model.goals.map((goal) => goal.filter((c) => !meets(c, this.row)).map(nearest));
    const cost = (way) => way.length + sum(way.map((change) => change.size));
    yield* ways.filter((way) => way.every(Boolean)).sort((a, b) => cost(a) - cost(b));
  }

  tries(column) {
    const cell = this.row.get(column.name);
    const size = (to) => (typeof cell === "number" ? Math.abs(to - cell) / (column.high - column.low || 1) : 0.5);
    return column.tries.map((to) => ({ column, to, size: size(to) }));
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
  for (const hypothesis of section.querySelectorAll("[data-conditions]")) {
    const conditions = JSON.parse(hypothesis.dataset.conditions);
    hypothesis.classList.toggle("lit", conditions.every((c) => meets(c, reason.row)));
  }
}

function start(section) {
  const model = JSON.parse(section.querySelector("script").textContent);
  const form = section.querySelector("form");
  const inputs = form.querySelectorAll("input, select");
  const flow = document.querySelector("#model .narrow svg:has([data-nodes], [data-conditions])");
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
