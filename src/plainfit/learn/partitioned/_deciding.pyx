"""Hands sums from the workers to the splitter that one machine uses."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from plainfit.learn.tree.kernels.criterion cimport Chooser
from plainfit.learn.tree.kernels.frames cimport Frame, enter_frame, frame_of
from plainfit.learn.tree.kernels.splitting cimport CUT, NONE, PRESENCE, Splitter

import numpy as np


@cython.final
cdef class Decider:
    cdef Splitter splitter
    cdef Chooser chooser

    def __init__(self, encoding, scoring):
        self.splitter = Splitter(encoding, scoring, 1)
        self.chooser = self.splitter.chooser

    def enter_classes(self, const double[::1] total, const double[::1] weight_per_amount):
        """Start on a node, with a lane for each class that it holds. False if it is pure."""
        cdef Py_ssize_t k
        for k in range(total.shape[0]):
            self.chooser.total[k] = total[k]
            self.chooser.weight_per_amount[k] = weight_per_amount[k]
        self.chooser.enter(total.shape[0], 0, 0, 0)
        self.start()
        return total.shape[0] > 1

    def enter_numbers(self, const double[::1] total, const double[::1] frame, double rows):
        """Start on a node, and give its mean and squared error."""
        cdef double stats[2]
        memcpy(&self.chooser.total[0], &total[0], 3 * sizeof(double))
        cdef Frame own = frame_of(frame[0], frame[1], frame[2], self.chooser.power)
        enter_frame(self.chooser, own, 0, rows, stats)
        self.start()
        return stats[0], stats[1]

    cdef void start(self) noexcept:
        self.splitter.node.lanes = self.chooser.lanes
        self.splitter.best.gain = -INFINITY
        self.splitter.best.question, self.splitter.best.column = NONE, -1

    def try_levels(self, Py_ssize_t column, const double[:, ::1] groups, const int32_t[::1] bins):
        """Group 0 is the blanks, here and below."""
        memcpy(&self.splitter.node.groups[0], &groups[0, 0], groups.size * sizeof(double))
        memcpy(&self.splitter.node.group_bins[0], &bins[0], bins.size * sizeof(int32_t))
        self.splitter.try_levels(column, groups.shape[0])

    def try_cuts(self, Py_ssize_t column, const double[:, ::1] groups, const uint8_t[::1] coarse):
        """Try the cuts between groups, and give for each the most that a cut inside could gain."""
        cdef Py_ssize_t count = groups.shape[0] - 1, found
        cdef double[::1] max_gains = np.full(count + 1, -np.inf)
        if count:
            self.chooser.begin(&groups[0, 0], self.splitter.floor_for(column))
            self.chooser.max_gains(&groups[1, 0], &coarse[1], count, &max_gains[1])
            found = self.chooser.scan(&groups[1, 0], count)
            if found >= 0:
                self.splitter.keep(CUT, column)
                self.splitter.best.bin = found + 1
            if self.chooser.try_presence():
                self.splitter.keep(PRESENCE, column)
        return np.asarray(max_gains)

    @property
    def bar(self):
        """A group whose bound is above this may hold a cut as good as the best."""
        return self.splitter.best.gain - self.chooser.step

    def best(self):
        """The question, its column, the blanks' branch, a cut's last group, each level's branch."""
        best = self.splitter.best
        n_levels = best.n_levels if best.question != NONE else 0
        routes = {self.splitter.levels[i]: self.splitter.level_branches[i] for i in range(n_levels)}
        return best.question, best.column, best.blank, best.bin, routes
