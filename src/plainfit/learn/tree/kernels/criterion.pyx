"""Chooses a column's best cut from sums alone. It never sees a row.

A group of rows is a vector of sums, its lanes: each class's amount, or for regression the
amount, the sum of the target and the sum of its squares. An amount is a row's weight, scaled
and multiplied by its class's cost. All sums are exact, so their order cannot matter.

A gain is the impurity removed, times the node's amount. Gains are rounded to 2**-36 of the
node's impurity, so that splits that are equally good tie, and the first one tried wins.

With a Tweedie `power` p, a gain is the deviance removed times the node's mean to the power p.
That is in the unit of the node's squared error, which still serves as its impurity.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt

import numpy as np

cdef double GRID = 2.0**16  # adding impurity * GRID rounds off all but its top 52 - 16 bits


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


@cython.final
cdef class Chooser:
    def __init__(self, scoring):
        self.criterion, self.multiway = scoring.criterion, scoring.multiway
        self.power = scoring.power
        self.min_leaf = scoring.min_leaf * (1 - 1e-9)  # weights come back from amounts rounded
        self.weight_per_amount = np.array(scoring.weight_per_amount, dtype=np.float64)
        vectors = np.zeros((6, len(scoring.weight_per_amount)))
        self.total, self.whole, self.blanks, self.left, self.left_and_blanks, self.walked = vectors

    cdef void enter(
        self, Py_ssize_t lanes, double lightest, double square_unit, double rows
    ) noexcept nogil:
        """Start on the node whose sums are in `total`. No row's amount is under `lightest`."""
        cdef Py_ssize_t k
        self.lanes, self.lightest = lanes, lightest
        self.square_unit, self.square_slack = square_unit, rows
        self.amount, self.weight = self.amount_of(&self.total[0]), self.weight_of(&self.total[0])
        self.impurity = 0
        if self.criterion == SQUARED_ERROR:
            self.impurity = self.total[SQUARES] * square_unit - self.total[SUM] ** 2 / self.amount
        for k in range(lanes):
            if self.criterion == GINI:
                self.impurity += self.total[k] * (self.amount - self.total[k]) / self.amount
            elif self.criterion == ENTROPY and self.total[k]:
                self.impurity += self.total[k] * log(self.amount / self.total[k])
        self.grid = self.impurity * GRID
        self.step = self.grid * 2.0**-51

    cdef void begin(self, const double* blanks, double floor) noexcept nogil:
        """Start on a column. Only a gain that reaches `floor` will count as found."""
        cdef Py_ssize_t k
        self.blank_amount, self.sign = self.amount_of(blanks), 0
        self.gain = self.rounded(floor - self.step)
        self.left_amount, self.whole_amount, self.base = 0, self.amount, 0
        for k in range(self.lanes):
            self.blanks[k] = self.left_and_blanks[k] = blanks[k]
            self.whole[k], self.left[k] = self.total[k], 0
        if self.multiway and 0 < self.blank_amount < self.amount:
            # Blanks get a third branch: that gains `base`, and the cut divides the rest.
            self.base = self.two_way_gain(blanks, self.blank_amount)
            self.whole_amount -= self.blank_amount
            for k in range(self.lanes):
                self.whole[k] -= blanks[k]

    cdef Py_ssize_t scan(self, const double* groups, Py_ssize_t count) noexcept nogil:
        """Try the cut after each of the next groups. Returns the last that set a record, or -1."""
        cdef Py_ssize_t g, k, found = -1, lanes = self.lanes
        cdef double* left = &self.left[0]
        cdef double* with_blanks = &self.left_and_blanks[0]
        if self.blank_amount == 0 and not self.power and (
            self.criterion == SQUARED_ERROR or (self.criterion == GINI and lanes == 2)
        ):
            return self.scan_one_signal(groups, count)
        if self.multiway and 0 < self.weight_of(&self.blanks[0]) < self.min_leaf:
            return -1
        for g in range(count):
            for k in range(lanes):
                left[k] += groups[g * lanes + k]
            self.left_amount += self.amount_of(groups + g * lanes)
            if self.left_amount + self.blank_amount == self.amount:
                break
            if self.blank_amount and not self.multiway:
                for k in range(lanes):
                    with_blanks[k] = left[k] + self.blanks[k]
                if self.try_split(with_blanks, self.left_amount + self.blank_amount):
                    found, self.blank_branch = g, 0
            if self.try_split(left, self.left_amount):
                found = g
                if self.blank_amount:
                    self.blank_branch = 2 if self.multiway else 1
        return found

    cdef Py_ssize_t scan_one_signal(self, const double* groups, Py_ssize_t count) noexcept nogil:
        """`scan` where lane 1 and the amount say all, and most cuts fail without a division."""
        cdef Py_ssize_t g, found = -1, lanes = self.lanes
        cdef double two_classes = lanes == 2
        cdef double amount = self.amount, total = self.total[1], apart
        cdef double left_amount = self.left_amount, left = self.left[1]
        cdef double bar = self.gain * amount / (1 + two_classes) * (1 - 1e-12)
        for g in range(count):
            left_amount += groups[g * lanes] + two_classes * groups[g * lanes + 1]
            left += groups[g * lanes + 1]
            apart = left * (amount - left_amount) - (total - left) * left_amount
            if apart * apart > bar * left_amount * (amount - left_amount):
                self.left[0], self.left[1] = left_amount - two_classes * left, left
                if self.try_split(&self.left[0], left_amount):
                    found = g
                    bar = self.gain * amount / (1 + two_classes) * (1 - 1e-12)
        self.left_amount, self.left[1] = left_amount, left
        return found

    cdef bint try_presence(self) noexcept nogil:
        """Try the blanks against everything else. It ends a column's scan."""
        cdef Py_ssize_t k
        if not 0 < self.blank_amount < self.amount:
            return False
        self.whole_amount, self.base, self.sign = self.amount, 0, 0
        for k in range(self.lanes):
            self.whole[k] = self.total[k]
        if not self.try_split(&self.blanks[0], self.blank_amount):
            return False
        self.blank_branch = 1
        return True

    cdef bint try_split(self, const double* left, double amount) noexcept nogil:
        """Whether `left` against the rest sets a record. Blanks then go the default way."""
        cdef double gain = self.rounded(self.base + self.two_way_gain(left, amount))
        if gain <= self.gain or not self.fills_both_sides(left):
            return False
        if self.sign * (left[1] * self.whole_amount - self.whole[1] * amount) > 0:
            return False
        self.gain = gain
        self.blank_branch = STOP if self.multiway else self.heavier_side(left)
        return True

    cdef bint try_multiway(self, const double* groups, Py_ssize_t count) noexcept nogil:
        """Whether a branch for every group sets a record."""
        cdef double gain = 0
        cdef const double* group
        cdef Py_ssize_t g
        for g in range(count):
            group = groups + g * self.lanes
            if self.weight_of(group) < self.min_leaf:
                return False
            gain += self.part_gain(group, self.amount_of(group))
        if self.rounded(gain) <= self.gain:
            return False
        self.gain, self.blank_branch = self.rounded(gain), STOP
        return True

    cdef double max_gains(
        self, const double* groups, const unsigned char* coarse, Py_ssize_t count, double* out
    ) noexcept nogil:
        """For each coarse group, a gain that no cut inside it can pass. Returns the highest.

        It may be -inf for a group in which no cut can reach the record.
        """
        cdef Py_ssize_t g, k, way, lanes = self.lanes
        cdef double before, amount, max_gain, highest = -INFINITY
        cdef double margin = self.base + self.margin()
        cdef double* left = &self.walked[0]
        cdef const double* group
        for g in range(count):
            out[g] = -INFINITY
        if self.criterion == GINI and lanes == 2 and not self.blank_amount:
            return self.two_class_gains(groups, coarse, count, margin, out)
        for way in range(2 if self.blank_amount and not self.multiway else 1):
            before = way * self.blank_amount
            for k in range(lanes):
                left[k] = way * self.blanks[k]
            for g in range(count):
                group = groups + g * lanes
                amount = self.amount_of(group)
                if coarse[g] & (amount >= 2 * self.lightest):  # one row holds no cut
                    if self.criterion == ENTROPY:
                        max_gain = self.entropy_bound(left, before, group, amount)
                    elif self.power:
                        max_gain = self.deviance_bound(left, before, group, amount)
                    else:
                        max_gain = self.squared_bound(left, before, group, amount)
                    out[g] = max(out[g], max_gain + margin)
                    highest = max(highest, out[g])
                before += amount
                for k in range(lanes):
                    left[k] += group[k]
        return highest

    cdef inline double two_class_gains(
        self,
        const double* groups,
        const unsigned char* coarse,
        Py_ssize_t count,
        double margin,
        double* out,
    ) noexcept nogil:
        """`squared_bound`'s bound is first held against the record, with no division or jump."""
        cdef double whole = self.amount, mean = self.total[1] / whole, highest = -INFINITY
        cdef double bar = (self.gain - 2 * margin) / (2 * whole), two_rows = 2 * self.lightest
        cdef double before = 0, ones = 0, spread_before = 0, spread, amount, d
        cdef double left[2]
        cdef bint cannot_win
        cdef Py_ssize_t g
        for g in range(count):
            amount = groups[2 * g] + groups[2 * g + 1]
            spread = (before + amount) * (whole - before - amount)
            d = ones - mean * before
            d = max(d + (1 - mean) * groups[2 * g + 1], mean * groups[2 * g] - d)
            cannot_win = d * d < bar * min(spread_before, spread)
            if coarse[g] & (amount >= two_rows) & (not cannot_win):
                left[0], left[1] = before - ones, ones
                out[g] = self.squared_bound(left, before, groups + 2 * g, amount) + margin
                highest = max(highest, out[g])
            before, ones, spread_before = before + amount, ones + groups[2 * g + 1], spread
        return highest

    cdef inline double squared_bound(
        self, const double* left, double before, const double* group, double amount
    ) noexcept nogil:
        """Gini is the squared error of class indicators, so one bound serves both.

        With d the left side's sum of deviations from the mean, a gain is d² W / (W_l W_r).
        Inside a group, d can drift only so far, and W_l W_r is least at one of its ends.
        At an end of the column that is zero, but there the group's own scatter bounds d² / W_l.
        """
        cdef double whole = self.whole_amount, after = before + amount
        cdef double least = min(before * (whole - before), after * (whole - after))
        cdef double drift = 0, scatter = 0, mean, d, shift, spread, per_amount = 1 / whole
        cdef Py_ssize_t k
        if self.criterion == SQUARED_ERROR:
            mean = self.whole[SUM] * per_amount
            d, shift = left[SUM] - mean * before, group[SUM] - mean * amount
            spread = (group[SQUARES] + self.square_slack) * self.square_unit * amount
            spread = max(spread - group[SUM] * group[SUM], 0)
            drift = max(fabs(d), fabs(d + shift)) + sqrt(spread) / 2
            drift *= drift
            if not least:
                scatter = (spread + shift * shift) / amount
        else:
            for k in range(self.lanes):
                mean = self.whole[k] * per_amount
                d = left[k] - mean * before
                d = max(d + (1 - mean) * group[k], mean * (amount - group[k]) - d)
                drift += d * d
                scatter += group[k] * (1 - 2 * mean) + amount * mean * mean
        if least:
            return drift * whole / least
        return scatter * whole / (whole - amount) if amount < whole else INFINITY

    cdef double deviance_bound(
        self, const double* left, double before, const double* group, double amount
    ) noexcept nogil:
        """The gain is convex in the left side's amount and sum, and both only rise in a group.

        So it is highest at a corner of the box that they span.
        """
        cdef double highest = 0, total, own
        cdef int corner
        for corner in range(4):
            total, own = left[SUM] + (corner & 1) * group[SUM], before + (corner >> 1) * amount
            if 0 < own < self.whole_amount:
                highest = max(highest, self.deviance_gain(total, own))
            elif total != (self.whole[SUM] if own else 0):  # a side with a sum, but no amount
                return INFINITY
        return highest

    cdef inline double deviance_gain(self, double total, double amount) noexcept nogil:
        """Of a left side with this sum. The frame's centre is 0, so sums are in proportion to y."""
        cdef double mean = self.whole[SUM] / self.whole_amount, other = self.whole_amount - amount
        cdef double low = total, high = self.whole[SUM] - total
        if self.power == 2:  # a tiny y may have been rounded to 0, whose deviance is infinite
            low, high = max(low, 0.5), max(high, 0.5)
        return mean * mean * (
            amount * unit_deviance(low / amount / mean, self.power)
            + other * unit_deviance(high / other / mean, self.power)
        )

    cdef double entropy_bound(
        self, const double* left, double before, const double* group, double amount
    ) noexcept nogil:
        """The gain is convex in each class's left amount but for one concave term in their sum.

        With that term replaced by its tangent, each class is highest at one end of its range.
        """
        cdef double whole = self.whole_amount, middle = before + amount / 2
        cdef double slope = log((whole - middle) / middle), low, high
        cdef double max_gain = x_log_x(whole) - x_log_x(middle) - x_log_x(whole - middle)
        cdef Py_ssize_t k
        for k in range(self.lanes):
            low, high = left[k], left[k] + group[k]
            max_gain += max(
                x_log_x(low) + x_log_x(self.whole[k] - low),
                x_log_x(high) + x_log_x(self.whole[k] - high) + slope * group[k],
            ) - x_log_x(self.whole[k])
        return max_gain - slope * amount / 2

    cdef inline double two_way_gain(self, const double* left, double amount) noexcept nogil:
        """The same to the last bit if the two sides are swapped."""
        cdef double whole = self.whole_amount, other = whole - amount, gain = 0, apart
        cdef const double* total = &self.whole[0]
        cdef Py_ssize_t k
        if self.criterion == ENTROPY:
            for k in range(self.lanes):
                gain += (x_log_x(left[k]) + x_log_x(total[k] - left[k])) - x_log_x(total[k])
            return gain + (x_log_x(whole) - (x_log_x(amount) + x_log_x(other)))
        if self.power:
            return self.deviance_gain(left[SUM], amount)
        if self.criterion == SQUARED_ERROR:
            apart = left[SUM] * other - (total[SUM] - left[SUM]) * amount
            gain = apart * apart
        else:
            for k in range(self.lanes):
                apart = left[k] * other - (total[k] - left[k]) * amount
                gain += apart * apart
        return gain / (amount * other * whole)

    cdef double part_gain(self, const double* part, double amount) noexcept nogil:
        """One branch's share of a gain: how far it stands from the node."""
        cdef double gain = 0, expected
        cdef Py_ssize_t k
        for k in range(self.lanes):
            expected = self.total[k] * amount / self.amount
            if self.criterion == ENTROPY:
                gain += part[k] * log(part[k] / expected) if part[k] else 0
            elif self.criterion == GINI or k == SUM:
                gain += (part[k] - expected) ** 2 / amount
        return gain

    cdef inline bint fills_both_sides(self, const double* left) noexcept nogil:
        cdef double weight = self.weight_of(left)
        return min(weight, self.weight_of(&self.whole[0]) - weight) >= self.min_leaf

    cdef inline int heavier_side(self, const double* left) noexcept nogil:
        return 2 * self.weight_of(left) < self.weight * (1 - 1e-9)

    cdef inline double margin(self) noexcept nogil:
        """More than rounding can take from a bound."""
        return 1e-9 * self.impurity + 1e-12 * self.amount

    cdef inline double rounded(self, double gain) noexcept nogil:
        return (gain + self.grid) - self.grid

    cdef inline double amount_of(self, const double* sums) noexcept nogil:
        cdef double amount = sums[0]
        cdef Py_ssize_t k
        if self.criterion != SQUARED_ERROR:
            for k in range(1, self.lanes):
                amount += sums[k]
        return amount

    cdef inline double weight_of(self, const double* sums) noexcept nogil:
        cdef double weight = 0
        cdef Py_ssize_t k
        for k in range(self.lanes):
            weight += sums[k] * self.weight_per_amount[k]
        return weight
