"use strict";
// Runs a Plan (models/plan.py), as the exports do. The browser tests hold it to `predict`.
// A row is a Map from a column's name to a number, a level or null (blank).

function meets(condition, row) {
  const cell = row.get(condition.column);
  if (condition.special?.includes(cell)) return condition.codes.includes(cell);
  if (condition.type === "blank") return (cell === null) !== Boolean(condition.negated);
  if (cell === null) return Boolean(condition.blank);
  if (condition.type === "among") {
    return condition.levels.includes(cell) !== Boolean(condition.negated);
  }
  const { low = -Infinity, high = Infinity } = condition;
  return (condition.includes_low ? cell >= low : cell > low) && cell <= high;
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

function product(numbers) {
  return numbers.reduce((total, number) => total * number, 1);
}

// A special code is no amount.
function amount(plan, name, row) {
  const cell = row?.get(name);
  return plan.columns.find((column) => column.name === name).special.includes(cell) ? null : cell;
}

// With null for the row, every number is the one that fills a blank and no condition is met.
function evaluate(plan, formula, row) {
  if (typeof formula === "number") return formula;
  const of = (inner) => evaluate(plan, inner, row);
  switch (formula.is) {
    case "Cell": return amount(plan, formula.column, row) ?? formula.fill;
    case "When": return of(row && meets(plan.conditions[formula.condition], row) ? formula.then : formula.otherwise);
    case "Sum": return sum(formula.parts.map(of));
    case "Product": return product(formula.parts.map(of));
    case "Clip": return Math.min(Math.max(of(formula.inner), formula.low ?? -Infinity), formula.high ?? Infinity);
    case "Raised": return product(Array(formula.power).fill(of(formula.base)));
    case "Exp": return Math.exp(of(formula.inner));
    default: throw new Error(`no arithmetic for ${formula.is}`);
  }
}

function softmax(scores) {
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  return odds.map((each) => each / sum(odds));
}

// The class of least expected cost.
function decide(plan, chances) {
  const worth = plan.worth
    ? chances.map((_, answer) => sum(chances.map((chance, c) => chance * plan.worth[c][answer])))
    : chances;
  const best = Math.max(...worth);
  return plan.preferred.find((answer) => worth[answer] >= best - plan.tie);
}

function valueOf(plan, segment, row) {
  if (segment.scores) return softmax(segment.scores.map((score) => evaluate(plan, score, row)));
  return segment.chances ?? [evaluate(plan, segment.formula, row)];
}

// The answer (a class's place, or a number), the chances, and the segments that gave them.
function predict(plan, row) {
  const fits = (segment) => segment.when.every((place) => meets(plan.conditions[place], row));
  const met = plan.mixes ? plan.segments.filter(fits) : [plan.segments.find(fits)];
  const parts = met.map((segment) => {
    const share = product((segment.shares ?? []).map(([name, each]) => (row.get(name) === null ? each : 1)));
    return valueOf(plan, segment, row).map((each) => share * each);
  });
  const value = parts[0].map((_, place) => sum(parts.map((part) => part[place])) / plan.voters);
  return { met, value, answer: plan.preferred.length ? decide(plan, value) : value[0] };
}
