"use strict";
// The model's own arithmetic. Each function mirrors one in plainfit.models, and the browser tests
// hold the two together. A row is a Map from a column's name to a number, a level or null (blank).

function meets(condition, row) {
  const cell = row.get(condition.column);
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

function held(number, { low, high }) {
  return Math.min(Math.max(number, low ?? -Infinity), high ?? Infinity);
}

// The class of least expected cost. A tie goes to the first.
function decide(model, chances) {
  const worth = model.worth
    ? chances.map((_, answer) => sum(chances.map((chance, c) => chance * model.worth[c][answer])))
    : chances;
  const best = Math.max(...worth);
  return worth.findIndex((each) => each >= best - model.tie);
}

// Every node that the row reaches, with the share of it that does: a blank may take all branches.
function descend(nodes, row) {
  const reached = [{ node: 0, share: 1 }];
  for (const step of reached) {
    const { branches, first, mixes, weight } = nodes[step.node];
    const taken = branches.findIndex((condition) => meets(condition, row));
    if (mixes && row.get(branches[0].column) === null) {
      step.mixedOn = branches[0].column;
      branches.forEach((_, branch) => {
        const share = (step.share / weight) * nodes[first + branch].weight;
        if (share) reached.push({ node: first + branch, share });
      });
    } else if (taken >= 0) {
      reached.push({ node: first + taken, share: step.share, condition: branches[taken] });
    } else {
      step.isEnd = true;
    }
  }
  return reached;
}

function factorValue(factor, row) {
  if (factor.type !== "power") return Number(meets(factor, row));
  const base = held(row.get(factor.column) ?? factor.fill, factor) - (factor.centre ?? 0);
  let value = base;
  for (let power = 1; power < (factor.power ?? 1); power++) value *= base;
  return value;
}

function solve(equation, row) {
  const terms = equation.terms.map((term) => ({
    ...term,
    value: term.factors.reduce((product, factor) => product * factorValue(factor, row), 1),
  }));
  return { terms, answer: held(sum(terms.map((t) => t.coefficient * t.value)), equation) };
}

// The last notch of a dial that still covers the row.
function reach(model, dial, row) {
  const cell = row.get(dial.column);
  if (cell === null) return 0;
  if (dial.relation === "is") return Number(cell === (dial.level ?? dial.bounds[0]));
  if (dial.relation === "is not") {
    return Number(cell !== dial.level && new Map(model.domains).get(dial.column).includes(cell));
  }
  const sign = dial.relation === "at least" ? 1 : -1;
  return dial.bounds.filter((bound) => sign * bound <= sign * cell).length;
}

function countVotes(model, row) {
  const reaches = model.dials.map((dial) => reach(model, dial, row));
  if (model.sample) {
    const covers = (member) => member.every((notch, dial) => notch <= reaches[dial]);
    return BigInt(model.sample.filter(covers).length);
  }
  let votes = 0n;
  for (const circuit of model.circuits) {
    const values = [];
    for (const { dial, first, last, adds, inputs } of circuit) {
      if (!inputs) values.push(BigInt(Math.max(Math.min(reaches[dial], last) - first + 1, 0)));
      else if (adds) values.push(inputs.reduce((total, i) => total + values[i], 0n));
      else values.push(inputs.reduce((total, i) => total * values[i], 1n));
    }
    votes += values.at(-1);
  }
  return votes;
}

// Each gives the answer (a class's place, or a number) and whatever led to it.
const PREDICTORS = {
  tree(model, row) {
    const steps = descend(model.nodes, row);
    const ends = steps.filter((step) => step.isEnd);
    const value = model.nodes[0].value.map((_, place) =>
      sum(ends.map((end) => end.share * model.nodes[end.node].value[place])),
    );
    return { steps, ends, value, answer: model.classes.length ? decide(model, value) : value[0] };
  },
  modelTree(model, row) {
    const steps = descend(model.nodes, row);
    return { steps, ends: [steps.at(-1)], ...solve(model.equations[steps.at(-1).node], row) };
  },
  linear(model, row) {
    return solve(model.equation, row);
  },
  rules(model, row) {
    const place = model.rules.findIndex((rule) => rule.conditions.every((c) => meets(c, row)));
    const { value } = model.rules[place];
    return { place, value, answer: decide(model, value) };
  },
  concept(model, row) {
    const covered = !model.empty && model.conditions.every((c) => meets(c, row));
    const voters = BigInt(model.voters ?? 1);
    const votes = model.voters ? countVotes(model, row) : BigInt(covered);
    return { votes, voters, answer: 2n * votes > voters ? model.concept : 1 - model.concept };
  },
};

function predict(model, row) {
  return PREDICTORS[model.kind](model, row);
}
