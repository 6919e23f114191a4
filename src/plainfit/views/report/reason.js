
// The words for one case's answer. They follow the shape of the plan, never the kind of model.

const UNSEEN = Symbol("a level that training never saw");
const DAY = 86_400_000;
const MOST_TRIES = 40;

function cellText(column, cell) {
  if (cell === null) return "blank";
  if (cell === UNSEEN) return "another value";
  if (column.kind === "clock") return clockText(cell);
  if (column.kind !== "date") return String(cell);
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

function insideOf(formula) {
  return formula.parts ?? [formula.inner, formula.base].filter((inner) => inner !== undefined);
}

// The sum at the heart of a formula, as its terms; and whether the answer is e to that sum.
function termsOf(formula, isLog = false) {
  const varying = insideOf(formula).filter((inner) => typeof inner !== "number");
  const wraps = formula.is === "Product" && varying.length === 1 && varying[0].is === "Exp";
  if (wraps || formula.is === "Exp" || formula.is === "Clip") {
    return termsOf(varying[0] ?? 0, isLog || formula.is === "Exp");
  }
  const flat = (each) => (each.is === "Sum" ? each.parts.flatMap(flat) : [each]);
  return { terms: flat(formula), isLog };
}

class Reason {
  constructor(plan, row) {
    Object.assign(this, { plan, row, result: predict(plan, row) });
    this.columns = new Map(plan.columns.map((column) => [column.name, column]));
    this.classifies = plan.classes.length > 0;
    this.shown = plan.positive ?? this.result.answer;
    this.isVote = plan.voters > 1;
    this.segment = this.result.met.length === 1 && !this.isVote ? this.result.met[0] : null;
    this.region = plan.regions[this.segment?.node];
    this.hasCounts = Object.values(plan.regions).some((region) => region.weight);
  }

  get answer() {
    const { answer } = this.result;
    return this.classifies ? this.plan.classes[answer] : this.figure(answer);
  }

  // A value of the target, to the place that gives its spread three digits.
  figure(value, signDisplay) {
    return decimal(value, Math.max(0, 2 - Math.floor(Math.log10(this.plan.overall[1] || 1e-4))), signDisplay);
  }

  name(place) {
    return `“${this.plan.classes[place]}”`;
  }

  get support() {
    const { plan, result, region, shown } = this;
    const similar = region?.weight ? `${region.rows} similar ${plan.row}${region.weight === 1 ? "" : "s"}` : "";
    if (!this.classifies) {
      const all = `The mean of all rows is ${this.figure(plan.overall[0])}`;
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

  // Tables of [what holds, the row's own value, what comes of it], each under its heading.
  get factors() {
    return [this.conditions, this.sum].filter((lines) => lines.length > 1);
  }

  get conditions() {
    const { plan, row, segment, result } = this;
    if (this.isVote) return [];
    // Where one set of conditions is the whole model, a case that fails it is told where.
    const isLone = plan.segments.length === 2 && !plan.segments[1].when.length && !this.hasCounts;
    const shared = result.met[0].when.filter((place) => result.met.every((each) => each.when.includes(place)));
    const lines = (isLone ? plan.segments[0].when : shared).map((place) => {
      const condition = plan.conditions[place];
      return [condition.text, this.cell(condition.column), meets(condition, row) ? "met" : "not met"];
    });
    return [[(segment && this.region?.name) || "condition", "this case", ""], ...lines];
  }

  // How the answer, the points or the log-odds come about, column by column.
  get sum() {
    const { plan, segment, shown } = this;
    if (plan.points !== null) {
      return this.addedUp("points", plan.points, (value, sign) => decimal(value, 0, sign));
    }
    if (!segment?.scores) {
      const formula = segment?.formula ?? 0;
      return this.addedUp("", formula, (value, sign) => this.figure(value, sign));
    }
    const { value } = this.result;
    const [rival] = [...value.keys()].filter((place) => place !== shown).sort((a, b) => value[b] - value[a]);
    const less = termsOf(segment.scores[rival]).terms.map((term) => ({ is: "Product", parts: [-1, term] }));
    const heading = `log-odds of ${this.name(shown)}` + (value.length > 2 ? ` against ${this.name(rival)}` : "");
    const odds = { is: "Sum", parts: [segment.scores[shown], ...less] };
    return this.addedUp(heading, odds, (each, sign) => decimal(each, 2, sign));
  }

  addedUp(heading, formula, written) {
    const { plan, row } = this;
    const { terms, isLog } = termsOf(formula);
    const effects = new Map();
    const usual = (term) => (plan.asPrinted && this.columnsIn(term).length ? 0 : evaluate(plan, term, null));
    for (const term of terms) {
      const names = [...new Set(this.columnsIn(term))];
      const key = JSON.stringify(names);
      const effect = evaluate(plan, term, row) - usual(term);
      if (names.length) effects.set(key, { names, effect: effect + (effects.get(key)?.effect ?? 0) });
    }
    if (!effects.size) return [];
    const lines = [...effects.values()]
      .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
      .map(({ names, effect }) => [
        names.map((name) => this.columns.get(name).label).join(" with "),
        names.map((name) => this.cell(name)).join(", "),
        isLog ? `× ${decimal(Math.exp(effect), 3)}` : written(effect, "exceptZero"),
      ]);
    const total = evaluate(plan, formula, row);
    const moved = sum([...effects.values()].map(({ effect }) => effect));
    const base = sum(terms.map(usual));
    const unfilled = base - sum(terms.map((term) => evaluate(plan, term, null)));
    const start = isLog ? evaluate(plan, formula, null) * Math.exp(unfilled) : base;
    const unheld = isLog ? start * Math.exp(moved) : start + moved;
    if (written(unheld) !== written(total)) {
      lines.push(["held within the model's limits", "", isLog ? `× ${decimal(total / unheld, 3)}` : written(total - unheld, "exceptZero")]);
    }
    const opening = plan.asPrinted || plan.points !== null ? "starting from" : "with usual numbers and base levels";
    return [["because", "this case", heading], [opening, "", written(start)], ...lines, ["in all", "", written(total)]];
  }

  columnsIn(formula) {
    if (formula.is === "When") return [this.plan.conditions[formula.condition].column];
    return formula.is === "Cell" ? [formula.column] : insideOf(formula).flatMap((inner) => this.columnsIn(inner));
  }

  get remarks() {
    const { segment, region, result, row } = this;
    const mixed = new Set(result.met.flatMap((each) => each.shares ?? []).map(([name]) => name));
    const remarks = [...mixed]
      .filter((name) => row.get(name) === null)
      .map((name) => `${this.columns.get(name).label} is blank, so every branch of it counts.`);
    if (segment && this.hasCounts) {
      if (!region) remarks.push("No branch fits, so all the rows at the last question decide.");
      else if (!region.weight) remarks.push("No training row came this way.");
      else if (region.name && !segment.when.length) remarks.push(`No rule fits, so ${region.name} answers.`);
    }
    return [...remarks, this.flip].join(" ").trim();
  }

  // The first of the changes under which the model gives another class.
  get flip() {
    if (!this.classifies) return "";
    for (const changes of this.changes()) {
      const changed = new Map([...this.row, ...changes.map(({ column, to }) => [column.name, to])]);
      const { answer } = predict(this.plan, changed);
      if (answer === this.result.answer) continue;
      const words = changes.map(({ column, to }) => `${column.label} were ${cellText(column, to)}`);
      return `It would be ${this.name(answer)} if ${words.join(" and ")}.`;
    }
    return "";
  }

  // Changes to one column, the smallest first; then those that lead to a large leaf or rule.
  *changes() {
    const { plan, row } = this;
    const bySize = (a, b) => a.size - b.size;
    const tries = new Map(plan.columns.map((c) => [c.name, this.tries(c).sort(bySize)]));
    const single = [...tries.values()].flatMap((own) => own.slice(0, MOST_TRIES));
    yield* single.sort(bySize).map((change) => [change]);
    const nearest = (c) => tries.get(c.column).find(({ to }) => meets(c, new Map([[c.column, to]])));
    const ways = plan.goals.map((goal) =>
      goal.map((place) => plan.conditions[place]).filter((c) => !meets(c, row)).map(nearest),
    );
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
