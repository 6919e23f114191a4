"""C4.5 in the plainest way, as the oracle for the fast one. A row is (cells, class, weight)."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import log2, sqrt
from statistics import NormalDist

SAME = 1e-6


@dataclass
class Node:
    rows: list
    column: int | None = None
    cut: float | None = None
    children: list = field(default_factory=list)


def weight(rows):
    return sum(w for _, _, w in rows)


def entropy(weights):
    return -sum(w / sum(weights) * log2(w / sum(weights)) for w in weights if w > 1e-12)


def upper_limit(n, e):
    """The errors that are added to a leaf's own."""
    if e < 1:
        base = n * (1 - 0.25 ** (1 / n))
        return base + e * (upper_limit(n, 1) - base)
    if e + 0.5 >= n:
        return max(n - e, 0)
    f, z = (e + 0.5) / n, NormalDist().inv_cdf(0.75)
    spread = z * sqrt(f * (1 - f) / n + z**2 / (4 * n**2))
    return n * (f + z**2 / (2 * n) + spread) / (1 + z**2 / n) - e


class Naive:
    def __init__(self, rows, n_levels, n_classes, m):
        """`n_levels` has None for a number. A blank cell is None."""
        self.rows, self.n_levels, self.n_classes, self.m = rows, n_levels, n_classes, m
        self.raised = 0

    def fit(self, prune):
        root = self.grow(self.rows)
        self.collapse(root)
        if prune:
            self.prune(root, self.rows)
        return root

    def classes(self, rows):
        return [weight([row for row in rows if row[1] == c]) for c in range(self.n_classes)]

    def errors(self, rows):
        return weight(rows) - max(self.classes(rows))

    def known_branches(self, rows, column, cut):
        known = [row for row in rows if row[0][column] is not None]
        if cut is None:
            return [[r for r in known if r[0][column] == v] for v in range(self.n_levels[column])]
        return [[r for r in known if (r[0][column] > cut) == side] for side in (False, True)]

    def branches(self, rows, column, cut):
        groups = self.known_branches(rows, column, cut)
        known = sum(map(weight, groups))
        shares = [weight(group) / known if known else 1 / len(groups) for group in groups]
        return [
            group + [(x, y, w * share) for x, y, w in rows if x[column] is None and share]
            for group, share in zip(groups, shares, strict=True)
        ]

    def score(self, rows, groups):
        """The gain and the split info."""
        known = [row for group in groups for row in group]
        after = sum(weight(group) * entropy(self.classes(group)) for group in groups)
        gain = (weight(known) * entropy(self.classes(known)) - after) / weight(rows)
        return gain, entropy([*map(weight, groups), weight(rows) - weight(known)])

    def offer(self, rows, column):
        """The gain, split info and cut of a valid split."""
        if self.n_levels[column] is not None:
            groups = self.known_branches(rows, column, None)
            valid = sum(weight(group) > self.m - SAME for group in groups) >= 2
            return (*self.score(rows, groups), None) if valid else None
        known = [row for row in rows if row[0][column] is not None]
        s = 0.1 * weight(known) / self.n_classes
        s = self.m if s <= self.m else min(s, 25)
        best, eligible = (0, 0, None), 0
        for low, high in pairwise(sorted({row[0][column] for row in known})):
            groups = self.known_branches(rows, column, low)
            if len(known) >= 2 * s - SAME and min(map(weight, groups)) > s - SAME:
                eligible += 1
                gain, info = self.score(rows, groups)
                if gain > best[0] + SAME:
                    best = gain, info, (low + high) / 2
        if best[2] is None or (gain := best[0] - log2(eligible) / weight(rows)) < SAME:
            return None
        values = [row[0][column] for row in self.rows]
        return gain, best[1], max(v for v in values if v is not None and v <= best[2])

    def grow(self, rows):
        node = Node(rows)
        if weight(rows) < 2 * self.m - SAME or self.errors(rows) < SAME:
            return node
        offers = {c: o for c in range(len(self.n_levels)) if (o := self.offer(rows, c))}
        many = [n is not None and n >= 0.3 * len(self.rows) - SAME for n in self.n_levels]
        gains = [gain for c, (gain, _, _) in offers.items() if all(many) or not many[c]]
        best = 0
        for column, (gain, info, cut) in offers.items():
            if gains and gain >= sum(gains) / len(gains) - 1e-3 and gain / info > best + SAME:
                best, node.column, node.cut = gain / info, column, cut
        if best:
            node.children = [self.grow(b) for b in self.branches(rows, node.column, node.cut)]
        return node

    def training_errors(self, node):
        if not node.children:
            return self.errors(node.rows)
        return sum(map(self.training_errors, node.children))

    def collapse(self, node):
        if self.training_errors(node) >= self.errors(node.rows) - 1e-3:
            node.children = []
        for child in node.children:
            self.collapse(child)

    def descend(self, node, rows):
        branches = self.branches(rows, node.column, node.cut) if node.children else []
        return zip(node.children, branches, strict=True)

    def estimate(self, node, rows):
        if node.children:
            return sum(self.estimate(*below) for below in self.descend(node, rows))
        n, e = weight(rows), self.errors(rows)
        return e + upper_limit(n, e) if n > SAME else 0

    def prune(self, node, rows):
        node.rows = rows
        if not node.children:
            return
        for below in self.descend(node, rows):
            self.prune(*below)
        most = max(weight(child.rows) for child in node.children)
        heaviest = [child for child in node.children if weight(child.rows) > most - SAME][-1]
        leaf, kept, raised = (self.estimate(n, rows) for n in (Node(rows), node, heaviest))
        if leaf <= min(kept, raised) + 0.1 + SAME:
            node.children = []
        elif raised <= kept + 0.1 + SAME:
            self.raised += 1
            node.column, node.cut, node.children = heaviest.column, heaviest.cut, heaviest.children
            self.prune(node, rows)
