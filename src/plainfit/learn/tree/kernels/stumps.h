/* The best stump on each side of eight cuts at once, in one pass over a sorted column.

   A lane is one side of one cut. Each row points to a vector that says how much of it lies in each
   lane, so every step below is a vector instruction across the lanes. A column of few values is
   first pooled by value, and the pooled sums then serve as the vectors of a few made-up rows. */

#include <string.h>

#include "bounds.h"

#define LANES 16

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("no-trapping-math", "no-math-errno")
#define EACH_LANE _Pragma("GCC ivdep") for (int l = 0; l < LANES; l++)
#else
#define EACH_LANE for (int l = 0; l < LANES; l++)
#endif

typedef struct {
    int32_t vector, label;
    double amount, sum; /* its weight, and for a number its weight times the target */
} Row;

typedef struct {
    int32_t row, rank;
} Item;

/* Add each member to out[its code][its label]. */
VECTORIZED static void pool_classes(
    const int32_t *members, ptrdiff_t count, const int32_t *codes, const Row *rows,
    const double *vectors, ptrdiff_t labels, double *out
) {
    for (ptrdiff_t i = 0; i < count; i++) {
        Row row = rows[members[i]];
        const double *share = vectors + row.vector * LANES;
        double *sums = out + (codes[members[i]] * labels + row.label) * LANES;
        EACH_LANE sums[l] += share[l] * row.amount;
    }
}

/* Add each member's amount and sum to out[its code]. */
VECTORIZED static void pool_numbers(
    const int32_t *members, ptrdiff_t count, const int32_t *codes, const Row *rows,
    const double *vectors, double *out
) {
    for (ptrdiff_t i = 0; i < count; i++) {
        Row row = rows[members[i]];
        const double *share = vectors + row.vector * LANES;
        double *sums = out + codes[members[i]] * 2 * LANES;
        EACH_LANE {
            sums[l] += share[l] * row.amount;
            sums[LANES + l] += share[l] * row.sum;
        }
    }
}

/* Raise `best` to the most that a stump gets right. `room` holds two vectors for each label.

   `right` is the most that is right so far if the rows from some cut on are given this label. */
VECTORIZED static void class_stump(
    const Item *items, ptrdiff_t count, const Row *rows, const double *vectors, ptrdiff_t labels,
    double *room, double *best
) {
    double majority[LANES] = {0}, at_cut[LANES] = {0};
    int32_t rank = -1;
    memset(room, 0, 2 * labels * LANES * sizeof(double));
    for (ptrdiff_t i = 0; i < count; i++) {
        Row row = rows[items[i].row];
        const double *share = vectors + row.vector * LANES;
        double *seen = room + 2 * row.label * LANES, *right = seen + LANES;
        double is_cut = items[i].rank != rank;
        rank = items[i].rank;
        EACH_LANE {
            double amount = share[l] * row.amount, left = majority[l] * is_cut;
            double own = seen[l] + amount, settled = LARGER(at_cut[l], left);
            right[l] = LARGER(right[l], settled) + amount;
            majority[l] = LARGER(majority[l], own);
            seen[l] = own;
            at_cut[l] = settled;
        }
    }
    for (ptrdiff_t k = 0; k < labels; k++) {
        EACH_LANE best[l] = LARGER(best[l], room[(2 * k + 1) * LANES + l]);
    }
}

/* Raise `best` to the most that a stump explains: the sum over its leaves of sum² / amount.

   `totals` has each lane's amount, and then its sum. */
VECTORIZED static void number_stump(
    const Item *items, ptrdiff_t count, const Row *rows, const double *vectors,
    const double *totals, double *best
) {
    double amount[LANES] = {0}, sum[LANES] = {0}, most[LANES] = {0};
    for (ptrdiff_t i = 0; i < count - 1; i++) {
        Row row = rows[items[i].row];
        const double *share = vectors + row.vector * LANES;
        EACH_LANE {
            amount[l] += share[l] * row.amount;
            sum[l] += share[l] * row.sum;
        }
        if (items[i].rank == items[i + 1].rank) continue;
        EACH_LANE {
            double other = totals[l] - amount[l], rest = totals[LANES + l] - sum[l];
            double both = amount[l] * other; /* amounts add up exactly, so an empty side is 0 */
            double explained = (sum[l] * sum[l] * other + rest * rest * amount[l]) / both;
            most[l] = (both > 0) & (explained > most[l]) ? explained : most[l];
        }
    }
    EACH_LANE best[l] = LARGER(best[l], most[l]);
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif
