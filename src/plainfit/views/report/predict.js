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
  const cell = row.get(name);
  return plan.columns.find((column) => column.name === name).special.includes(cell) ? null : cell;
}

const OPERATIONS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b,
  abs: Math.abs, floor: Math.floor, sqrt: Math.sqrt, ln: Math.log, exp: Math.exp,
  if: (a, b, then, otherwise) => (a <= b ? then : otherwise),
};

// The row with its derived columns worked out (table/expressions.py).
function withDerived(plan, row) {
  const derived = plan.columns.filter(({ steps }) => steps).map(({ name, steps }) => {
    const results = [];
    const value = (each) => (typeof each === "string" ? amount(plan, each, row) : Array.isArray(each) ? results[each[0]] : each) ?? NaN;
    for (const [operation, ...operands] of steps) results.push(OPERATIONS[operation](...operands.map(value)));
    return [name, Number.isNaN(results.at(-1)) ? null : results.at(-1)];
  });
  return new Map([...row, ...derived]);
}

function evaluate(plan, formula, row) {
  if (typeof formula === "number") return formula;
  const of = (inner) => evaluate(plan, inner, row);
  switch (formula.is) {
    case "Cell": return amount(plan, formula.column, row) ?? formula.fill;
    case "When": return of(meets(plan.conditions[formula.condition], row) ? formula.then : formula.otherwise);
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

// A row's share of a segment that it meets: less than all, where a blank goes down every branch.
function shareOf(plan, segment, row) {
  return product((segment.shares ?? []).map(([name, each]) => (amount(plan, name, row) === null ? each : 1)));
}

// The answer (a class's place, or a number), the chances, and the segments that gave them.
function predict(plan, row) {
  const fits = (segment) => segment.when.every((place) => meets(plan.conditions[place], row));
  const met = plan.mixes ? plan.segments.filter(fits) : [plan.segments.find(fits)];
  const parts = met.map((segment) => valueOf(plan, segment, row).map((each) => shareOf(plan, segment, row) * each));
  const value = parts[0].map((_, place) => sum(parts.map((part) => part[place])) / plan.voters);
  return { met, value, answer: plan.preferred.length ? decide(plan, value) : value[0] };
}

// Runs reason codes (models/reasons.py), each given with a weight, and adds them up by column.
// Returns their amounts and texts in the order that breaks a tie.
function runCodes(plan, weighted, row) {
  const found = new Map();
  for (const [code, weight] of weighted) {
    const key = JSON.stringify(code.columns);
    const moves = weight * evaluate(plan, code.amount, row);
    const own = found.get(key) ?? { columns: code.columns, amount: 0, largest: -Infinity };
    if (moves > own.largest) {
      own.largest = moves;
      own.text = code.cases.find(([index]) => meets(plan.conditions[index], row))?.[1] ?? code.text;
    }
    own.amount += moves;
    found.set(key, own);
  }
  const indices = ({ columns }) => [columns.length, ...columns.map((name) => plan.columns.findIndex((c) => c.name === name))];
  const difference = (a, b) => a.map((index, at) => index - b[at]).find(Boolean) ?? 0;
  return [...found.values()].sort((a, b) => difference(indices(a), indices(b)));
}
