
// The words for one case's answer. They follow the shape of the plan, never the kind of model.

const UNSEEN = Symbol("a level that training never saw");
const DAY = 86_400_000;
const MOST_TRIES = 40;
const MOST_REASONS = 4;

function cellText(column, cell) {
  if (cell === null) return "blank";
  if (cell === UNSEEN) return "another value";
  if (column.kind === "clock") return clockText(cell);
  if (column.kind !== "date") return String(column.steps ? Number(cell.toPrecision(6)) : cell);
  const moment = new Date(Math.round(cell * DAY)).toISOString();
  return moment.replace("T", " ").replace(/( 00:00:00)?\.000Z|Z/, "");
}

// As date_text writes a time or a duration.
function clockText(days) {
  const span = Math.round(Math.abs(days) * DAY);
  const whole = span < 4 * DAY ? 0 : Math.floor(span / DAY);
  const hours = String(Math.floor(span / 3_600_000) - 24 * whole).padStart(2, "0");
  const rest = new Date(span).toISOString().slice(13).replace(/(:00)?\.000Z|0*Z/, "");
  return `${days < 0 ? "-" : ""}${whole ? `${whole} days ` : ""}${hours}${rest}`.replace(/ 00:00$/, "");
}

// As share_text writes it: 0% and 100% only of none and all, and a half to the even side.
function percent(share) {
  const text = (100 * Number(share.toFixed(12))).toLocaleString("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });
  if (text === "0" && share > 1e-12) return "<1%";
  return text === "100" && 1 - share > 1e-12 ? ">99%" : `${text}%`;
}

function decimal(value, places, signDisplay = "negative") {
  const digits = places > 6
    ? { maximumSignificantDigits: 6, notation: "scientific" }
    : { minimumFractionDigits: places, maximumFractionDigits: places };
  return value.toLocaleString("en", { ...digits, signDisplay, roundingMode: "halfEven" }).replace(/^-/, "−");
}

function strongestFirst(effects) {
  return effects.toSorted((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
}

class Reason {
  constructor(plan, row) {
    Object.assign(this, { plan, row, result: predict(plan, row) });
    this.columns = new Map(plan.columns.map((column) => [column.name, column]));
    this.classifies = plan.classes.length > 0;
    this.shown = this.classifies ? plan.positive ?? this.result.answer : 0;
    // Among many classes with scores, odds are against the likeliest of the others.
    const { value } = this.result;
    const others = [...value.keys()].filter((index) => index !== this.shown).sort((a, b) => value[b] - value[a]);
    this.rival = value.length > 2 && plan.scale === "log-odds" ? others[0] : null;
    this.isVote = plan.voters > 1;
    this.segment = this.result.met.length === 1 && !this.isVote ? this.result.met[0] : null;
    this.region = plan.regions[this.segment?.node];
    this.hasCounts = Object.values(plan.regions).some((region) => region.weight);
  }

  get answer() {
    const { answer } = this.result;
    return this.classifies ? this.plan.classes[answer] : this.figure(answer);
  }

  // What a reader needs beside the answer: a card's total, or that the hypotheses disagree.
  get standing() {
    const { plan, result, row } = this;
    if (plan.points !== null) return `points: ${decimal(evaluate(plan, plan.points, row), 0)}`;
    if (!this.isVote || result.value.some((share) => share > 1 - plan.tie)) return "";
    return Math.abs(result.value[0] - 0.5) < plan.tie ? "undecided: the vote is tied" : "undecided: by a majority";
  }

  // How the chance becomes the answer, where that is not by the likeliest class.
  get decision() {
    const { plan, result, shown } = this;
    if (!plan.worth) return "";
    if (plan.cutoff === null) return "The answer is the one of least expected cost.";
    const [chance, cutoff] = [result.value[shown], plan.cutoff].map((share) => `${decimal(100 * share, 1)}%`);
    const side = result.answer === shown ? "above" : "not above";
    return `Its chance of ${this.name(shown)}, ${chance}, is ${side} the cut-off of ${cutoff}.`;
  }

  // A value of the target, to the place that gives its spread three digits.
  figure(value, signDisplay) {
    return decimal(value, Math.max(0, 2 - Math.floor(Math.log10(this.plan.spread || 1e-4))), signDisplay);
  }

  name(index) {
    return `“${this.plan.classes[index]}”`;
  }

  get support() {
    const { plan, result, region, shown } = this;
    const similar = region?.weight ? region.similar : "";
    if (!this.classifies) {
      const all = `The ${plan.average} of all rows is ${this.figure(plan.overall[0])}`;
      return similar ? `${all}, and of ${similar} ${this.figure(region.stats[0])}.` : `${all}.`;
    }
    if (this.isVote) {
      const votes = decimal(result.value[shown] * plan.voters, 0);
      return `${votes} of ${decimal(plan.voters, 0)} votes are for ${this.name(shown)}.`;
    }
    if (!this.hasCounts && this.segment?.chances?.includes(1)) return "";  // a definition, and no estimate
    const all = `against ${percent(plan.overall[shown] / sum(plan.overall))} of all rows`;
    const chance = percent(result.value[shown]);
    if (!similar) return `The chance of ${this.name(shown)} is ${chance}, ${all}.`;
    const seen = percent(region.stats[shown] / region.weight);
    const leans = chance === seen ? "" : ` The model puts the chance at ${chance}.`;
    return `${seen} of ${similar} were ${this.name(shown)}, ${all}.${leans}`;
  }

  // The effects of the segments that the case meets, from the plan's reason codes.
  effects(kind, toward = this.shown) {
    const { plan, row, result, rival } = this;
    const weighted = [];
    for (const segment of result.met) {
      const byClass = plan.effects[plan.segments.indexOf(segment)];
      if (!byClass?.[toward]) return [];
      weighted.push(...byClass[toward][kind].map((code) => [code, shareOf(plan, segment, row)]));
      weighted.push(...(byClass[rival]?.[kind] ?? []).map((code) => [code, -1]));
    }
    return runCodes(plan, weighted, row);
  }

  // What `predict --reasons` gives.
  get against() {
    const { unwanted } = this.plan;
    const kinds = this.plan.columns.some(({ steps }) => steps) ? ["against"] : ["steps", "terms"];
    const effects = unwanted === null ? [] : kinds.flatMap((kind) => this.effects(kind, unwanted));
    const counting = effects.filter(({ amount }) => amount > this.plan.nothing);
    return counting.sort((a, b) => b.amount - a.amount).slice(0, MOST_REASONS).map(({ text }) => text);
  }

  // Tables of [what holds, the row's own value, what comes of it], each under its heading.
  get factors() {
    return [this.conditions, this.sum].filter((lines) => lines.length > 1);
  }

  get conditions() {
    const { plan, row, segment, result } = this;
    if (this.isVote) return [];
    // Where one set of conditions is the whole model, a case that fails it is told where.
    const isLone = plan.segments.length === 2 && !plan.segments[1].when.length && !this.hasCounts;
    const shared = result.met[0].when.filter((index) => result.met.every((each) => each.when.includes(index)));
    const conditions = (isLone ? plan.segments[0].when : shared).map((index) => plan.conditions[index]);
    const heading = [(segment && this.region?.name) || "condition", "this case"];
    const steps = this.effects("steps");
    if (!steps.length) {
      return [[...heading, ""], ...conditions.map((c) => [c.text, this.cell(c.column), meets(c, row) ? "met" : "not met"])];
    }
    const lines = strongestFirst(steps).flatMap(({ columns: [name], amount, text }) => {
      const own = conditions.filter((c) => c.column === name).map((c) => c.text).join(" and ");
      const moves = this.classifies ? decimal(100 * amount, 0, "exceptZero") : this.figure(amount, "exceptZero");
      if (!own && Math.abs(amount) <= plan.nothing) return [];
      return [[own || (segment ? text : this.columns.get(name).label), this.cell(name), moves]];
    });
    return [[...heading, this.classifies ? `points of ${this.name(this.shown)}` : `moves the ${plan.average}`], ...lines];
  }

  // How the answer, the points or the log-odds come about, column by column.
  get sum() {
    const { plan, segment, shown, rival } = this;
    const terms = this.effects("terms");
    if (!terms.length) return [];
    const byClass = plan.effects[plan.segments.indexOf(segment)];
    const start = byClass[shown].start - (byClass[rival]?.start ?? 0);
    const moved = sum(terms.map(({ amount }) => amount));
    const worse = plan.points_rise ? 1 : -1;
    const figure = (value, sign) => this.figure(value, sign);
    const odds = `log-odds of ${this.name(shown)}` + (rival === null ? "" : ` against ${this.name(rival)}`);
    const { heading, opening = "a typical case", written, unheld, total = unheld, effect = (amount) => written(amount, "exceptZero") } = {
      amount: { heading: "", written: figure, unheld: start + moved, total: this.result.answer },
      log: {
        heading: "", opening: "starting from", written: figure, unheld: start * Math.exp(moved), total: this.result.answer,
        effect: (amount) => `× ${decimal(Math.exp(amount), 3)}`,
      },
      "log-odds": { heading: odds, written: (value, sign) => decimal(value, 2, sign), unheld: start + moved },
      points: {
        heading: "points", opening: "the best total", written: (value) => decimal(value, 0), unheld: start + worse * moved,
        effect: (amount) => decimal(worse * amount, 0, "exceptZero"),
      },
    }[plan.scale];
    const lines = strongestFirst(terms).map(({ columns, amount }) => [
      columns.map((name) => this.columns.get(name).label).join(" with "),
      columns.map((name) => this.cell(name)).join(", "),
      effect(amount),
    ]);
    if (written(unheld) !== written(total)) {
      lines.push(["held within the model's limits", "", effect(plan.scale === "log" ? Math.log(total / unheld) : total - unheld)]);
    }
    return [["because", "this case", heading], [opening, "", written(start)], ...lines, ["in all", "", written(total)]];
  }

  get remarks() {
    const { segment, region, result, row } = this;
    const mixed = new Set(result.met.flatMap((each) => each.shares ?? []).map(([name]) => name));
    const remarks = [...mixed]
      .filter((name) => amount(this.plan, name, row) === null)
      .map((name) => `${this.columns.get(name).label} is ${this.cell(name)}, so every branch of it counts.`);
    if (segment && this.hasCounts) {
      if (!region) remarks.push("No branch fits, so all the rows at the last question decide.");
      else if (!region.weight) remarks.push("No training row came this way.");
      else if (region.name === "the default") remarks.push(`No rule fits, so ${region.name} answers.`);
    }
    return [...remarks, this.flip].join(" ").trim();
  }

  // The first of the changes under which the model gives another class.
  get flip() {
    if (!this.classifies) return "";
    for (const changes of this.changes()) {
      const { answer } = predict(this.plan, this.changed(changes));
      if (answer === this.result.answer) continue;
      const words = changes.map(({ column, to }) => `${column.label} were ${cellText(column, to)}`);
      return `It would be ${this.name(answer)} if ${words.join(" and ")}.`;
    }
    return "";
  }

  changed(changes) {
    return withDerived(this.plan, new Map([...this.row, ...changes.map(({ column, to }) => [column.name, to])]));
  }

  // Changes to one column, the smallest first; then those that lead to a large leaf or rule.
  *changes() {
    const { plan, row } = this;
    const bySize = (a, b) => a.size - b.size;
    const tries = new Map(plan.columns.map((c) => [c.name, this.tries(c).sort(bySize)]));
    const single = [...tries.values()].flatMap((own) => own.slice(0, MOST_TRIES));
    yield* single.sort(bySize).map((change) => [change]);
    const nearest = (c) => (this.columns.get(c.column).steps ? single : tries.get(c.column)).find((change) => meets(c, this.changed([change])));
    const ways = plan.goals.map((goal) =>
      goal.map((index) => plan.conditions[index]).filter((c) => !meets(c, row)).map(nearest),
    );
    const cost = (way) => way.length + sum(way.map((change) => change.size));
    const isSound = (way) => way.every(Boolean) && new Set(way.map(({ column }) => column)).size === way.length;
    yield* ways.filter(isSound).sort((a, b) => cost(a) - cost(b));
  }

  tries(column) {
    const cell = this.row.get(column.name);
    const size = (to) => (typeof cell === "number" ? Math.abs(to - cell) / (column.high - column.low || 1) : 0.5);
    return [...column.tries, ...this.crossings(column, cell)].map((to) => ({ column, to, size: size(to) }));
  }

  // The round values of an operand that are the first, coming from its cell, past a derived cut.
  crossings(column, cell) {
    const derived = [...this.columns.values()].filter(({ steps }) => steps);
    const sides = column.values.map((to) => {
      const row = this.changed([{ column, to }]);
      return derived.map(({ name, cuts }) => (row.get(name) === null ? null : cuts.filter((cut) => cut < row.get(name)).length)).join();
    });
    const isCode = cell === null || column.special.includes(cell);
    return column.values.filter((to, at) => to !== cell && sides[at] !== sides[isCode || to > cell ? at - 1 : at + 1]);
  }

  cell(name) {
    return cellText(this.columns.get(name), this.row.get(name));
  }
}
