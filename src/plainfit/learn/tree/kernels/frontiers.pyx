"""For each logged node, its frontier: the tree of least loss for every number of leaves.

A frontier is a knapsack over the frontiers of two children, minimised over the rival splits
of the same rows. A size that does no better than a smaller one is left out.
"""

cimport cython
from libc.math cimport INFINITY, log, pow

from plainfit.learn.tree.kernels.criterion cimport unit_deviance
from plainfit.learn.tree.kernels.grower cimport Node
from plainfit.learn.tree.kernels.splitting cimport CUT, LEVELS, log_subsets

import numpy as np

from plainfit.learn.tree.kernels.grower import with_room

cdef Point a_point
cdef Frontier a_frontier
POINT = np.asarray(<Point[:1]>&a_point).dtype
FRONTIER = np.asarray(<Frontier[:1]>&a_frontier).dtype

cdef double SURELY_LESS = 1 - 1e-12  # so that rounding never unseats the first of equals


@cython.final
cdef class Frontiers:
    def __init__(self, Grower grower, objective, slot_of_size):
        """Sizes that share a slot compete for one point. Larger sizes are not allowed."""
        self.grower, self.slot_of_size = grower, slot_of_size
        self.costs, self.class_costs = objective.costs, objective.class_costs
        self.error_share, self.impurity_share = objective.error_share, objective.impurity_share
        self.by_entropy, self.power = objective.by_entropy, grower.splitter.chooser.power
        if self.power:
            self.deviances, self.mean = objective.deviances, objective.mean
        self.selection_weight, self.n_cuts = objective.selection_weight, objective.n_cuts
        self.of, self.points = np.empty(256, dtype=FRONTIER), np.empty(1024, dtype=POINT)
        self.slots = np.empty(slot_of_size[len(slot_of_size) - 1] + 1, dtype=POINT)

    cdef int catch_up(self) except -1 nogil:
        """Take in the nodes that the grower has logged since the last call, children first."""
        cdef Py_ssize_t node
        if self.grower.n_nodes > self.of.shape[0]:
            with gil:
                self.of = with_room(self.of, self.grower.n_nodes)
        for node in range(self.grower.n_nodes - 1, self.n_nodes - 1, -1):
            self.score_node(node)
            self.combine(node)
        self.n_nodes = self.grower.n_nodes
        return 0

    cdef void score_node(self, Py_ssize_t index) noexcept nogil:
        """A node's loss as a leaf, and the penalty of its split."""
        cdef Frontier* frontier = &self.of[index]
        cdef const Node* node = &self.grower.nodes[index]
        cdef const double* stats = &self.grower.stats[index, 0]
        cdef Py_ssize_t n_classes = self.class_costs.shape[0], k, answer, present = 0
        cdef double errors = INFINITY, cost, impurity = 0, amount = 0, share, noise
        frontier.rival, frontier.split_penalty = 0, 0
        if n_classes:
            for k in range(n_classes):
                amount += stats[k] * self.class_costs[k]
                present += stats[k] > 0
            for answer in range(n_classes):
                share = stats[answer] * self.class_costs[answer] / amount
                if self.by_entropy:
                    impurity -= amount * share * log(share) if share else 0
                else:
                    impurity += amount * share * (1 - share)
                if self.costs.shape[0]:
                    cost = 0
                    for k in range(n_classes):
                        cost += stats[k] * self.costs[k, answer]
                else:
                    cost = amount - stats[answer]
                errors = min(errors, cost)
        else:
            errors, impurity, amount, present = 0, stats[1], node.weight, 2
        frontier.leaf_loss = self.error_share * errors + self.impurity_share * impurity
        if self.power:
            frontier.leaf_loss = self.deviance(node, stats[0])
        if node.n_branches:
            noise = 0.5 if self.by_entropy else impurity / amount / (present - 1)
            noise /= pow(stats[0], self.power) if self.power else 1
            frontier.split_penalty = self.selection_weight * noise
            frontier.split_penalty *= self.log_choices(node)

    cdef double deviance(self, const Node* node, double mean) noexcept nogil:
        """Of a node's rows from their `mean`. They must still lie where the grower left them."""
        cdef double total = 0, ratio = mean / self.mean
        cdef Py_ssize_t i
        for i in range(node.start, node.end):
            total += self.deviances[self.grower.rows[i]]
        total -= node.weight * pow(self.mean, 2 - self.power) * unit_deviance(ratio, self.power)
        return max(total, 0)

    cdef inline double log_choices(self, const Node* node) noexcept nogil:
        """The log of the number of splits that a node's column could offer."""
        if node.question == CUT:
            return log(min(node.end - node.start - 1, self.n_cuts[node.column]))
        return log_subsets(node.n_levels) if node.question == LEVELS else 0

    cdef int combine(self, Py_ssize_t node) except -1 nogil:
        """Work out a node's frontier from those of its children and its rivals' children."""
        cdef Py_ssize_t rival = node, left, right, child, leaves, slot, used = 0
        cdef Py_ssize_t most_leaves = self.slot_of_size.shape[0] - 1
        cdef const Point* points = &self.points[0]
        cdef Point* slots = &self.slots[0]
        cdef const Frontier* low
        cdef const Frontier* high
        cdef double loss
        slots[0] = Point(self.of[node].leaf_loss, 1, node, -1, -1)
        while self.grower.nodes[rival].n_branches:
            child = self.grower.nodes[rival].first_child
            low, high = &self.of[child], &self.of[child + 1]
            for left in range(low.first, low.first + low.count):
                for right in range(high.first, high.first + high.count):
                    leaves = points[left].leaves + points[right].leaves
                    if leaves > most_leaves:
                        break
                    slot = self.slot_of_size[leaves]
                    while used < slot:
                        used += 1
                        slots[used].loss = INFINITY
                    loss = points[left].loss + points[right].loss + self.of[rival].split_penalty
                    if loss < slots[slot].loss * SURELY_LESS:
                        slots[slot] = Point(loss, leaves, rival, left, right)
            rival = self.of[rival].rival
            if not rival:
                break
        if self.n_points + used >= self.points.shape[0]:
            with gil:
                self.points = with_room(self.points, self.n_points + used)
        self.of[node].first = self.n_points
        for slot in range(used + 1):
            if not slot or slots[slot].loss < self.points[self.n_points - 1].loss * SURELY_LESS:
                self.points[self.n_points] = slots[slot]
                self.n_points += 1
        self.of[node].count = self.n_points - self.of[node].first
        return 0

    cdef double least(self, Py_ssize_t node, double penalty) noexcept nogil:
        """The least loss on a node's rows, with `penalty` added for each leaf."""
        cdef double least = INFINITY
        cdef Py_ssize_t p
        for p in range(self.of[node].first, self.of[node].first + self.of[node].count):
            least = min(least, self.points[p].loss + penalty * self.points[p].leaves)
        return least

    cdef double least_if_split(self, Py_ssize_t node, double penalty) noexcept nogil:
        cdef Py_ssize_t child = self.grower.nodes[node].first_child
        cdef double low = self.least(child, penalty), high = self.least(child + 1, penalty)
        return self.of[node].split_penalty + low + high
