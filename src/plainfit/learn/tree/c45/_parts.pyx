"""Sends a node's rows down its branches, and a blank down all of them in shares."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np

PART = np.dtype([("row", np.int32), ("label", np.int32), ("weight", np.int64)])
FEED = np.dtype(
    [(name, np.intp) for name in ("start", "stop", "blank_start", "blank_stop")]
    + [("known", np.int64), ("share", np.float64)]
)


cdef inline Py_ssize_t branch_of(int32_t code, int32_t cut) noexcept nogil:
    """A category has no cut, which is written -1: each level is its own branch."""
    return code if cut < 0 else code > cut


cdef void fork(
    const int32_t* codes, int32_t cut, Part* parts, Py_ssize_t start, Py_ssize_t stop,
    Part* spare, Feed* feeds, Py_ssize_t n_branches,
) noexcept nogil:
    """Sort parts[start:stop] by branch with the blanks last, and write each branch's feed."""
    cdef Py_ssize_t i, end = start
    cdef int64_t known = 0
    cdef int32_t code
    cdef Feed* feed
    memset(feeds, 0, n_branches * sizeof(Feed))
    memcpy(spare, parts + start, (stop - start) * sizeof(Part))
    for i in range(stop - start):
        code = codes[spare[i].row]
        if code >= 0:
            feed = feeds + branch_of(code, cut)
            feed.stop += 1
            feed.known += spare[i].weight
    for i in range(n_branches):
        feeds[i].start = end
        end += feeds[i].stop
        feeds[i].stop = feeds[i].start
        known += feeds[i].known
    for i in range(n_branches):
        feeds[i].share = <double>feeds[i].known / known if known else 1.0 / n_branches
        feeds[i].blank_start = end
        feeds[i].blank_stop = stop if feeds[i].share > 0 else end
    for i in range(stop - start):
        code = codes[spare[i].row]
        if code >= 0:
            feed = feeds + branch_of(code, cut)
            parts[feed.stop] = spare[i]
            feed.stop += 1
        else:
            parts[end] = spare[i]
            end += 1


cdef Py_ssize_t pour(const Part* parts, const Feed* feed, Part* out) noexcept nogil:
    """Copy a branch's parts to `out` and count them. No share of a blank rounds to nothing."""
    cdef Py_ssize_t i, count = feed.stop - feed.start
    memcpy(out, parts + feed.start, count * sizeof(Part))
    for i in range(feed.blank_start, feed.blank_stop):
        out[count] = parts[i]
        out[count].weight = max(1, <int64_t>(parts[i].weight * feed.share + 0.5))
        count += 1
    return count


cdef void add_weights(const Part* parts, Py_ssize_t count, int64_t* by_class) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        by_class[parts[i].label] += parts[i].weight


def fork_nodes(
    const int32_t[:, ::1] codes, Part[::1] parts, const Py_ssize_t[:, ::1] spans,
    const int32_t[::1] column, const int32_t[::1] cut, const int32_t[::1] n_branches,
):
    """Fork the node that holds each span of parts. Gives the feeds of all their children."""
    result = np.empty(np.sum(n_branches), dtype=FEED)
    cdef Feed[::1] feeds = result
    cdef Part[::1] spare = np.empty(np.diff(spans).max(initial=0), dtype=PART)
    cdef Py_ssize_t node, child = 0
    with nogil:
        for node in range(spans.shape[0]):
            fork(
                &codes[column[node], 0], cut[node], &parts[0], spans[node, 0], spans[node, 1],
                &spare[0], &feeds[child], n_branches[node],
            )
            child += n_branches[node]
    return result


def pour_nodes(
    const Part[::1] parts, const Feed[::1] feeds, Part[::1] out, int64_t[:, ::1] by_class
):
    """Lay the parts of one node after another in `out`, and add up each node's classes."""
    cdef Py_ssize_t node, count
    if not out.shape[0]:
        return
    cdef Part* end = &out[0]
    with nogil:
        for node in range(feeds.shape[0]):
            count = pour(&parts[0], &feeds[node], end)
            add_weights(end, count, &by_class[node, 0])
            end += count
