/* The most that any cut could gain, for the eight columns of a block at once.

   A block's histogram is sums[bin][lane][column], so every step below is one vector instruction
   across the columns. The bounds only decide which columns get an exact look: no tree depends on
   how they are rounded. They are those of `squared_bound` in criterion.pyx. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define WIDTH 8
#define MOST_BINS 256

#if defined(__GNUC__) && !defined(__clang__)
/* GCC vectorizes a loop only if both sides of each ?: may be worked out, and it is not unrolled. */
#pragma GCC push_options
#pragma GCC optimize("no-trapping-math", "no-math-errno")
#define EACH_COLUMN _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (int c = 0; c < WIDTH; c++)
#else
#define EACH_COLUMN for (int c = 0; c < WIDTH; c++)
#endif

/* glibc picks the widest version that the processor has when the module is loaded. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORIZED
#endif

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
    const double *total; /* of each lane */
    ptrdiff_t lanes;
    double amount, lightest, square_unit, square_slack;
} NodeSums;

static const int64_t COLUMN_BITS[WIDTH] = {1, 2, 4, 8, 16, 32, 64, 128};

/* The bound of the cuts inside a bin and after it, given squared deviations of the left side. */
static inline double bin_bound(
    NodeSums node, double before, double amount, int64_t coarse, double at_end, double inside
) {
    double after = before + amount, fewest = node.lightest * (node.amount - node.lightest);
    double early = before * (node.amount - before), late = after * (node.amount - after);
    double least = early < late ? early : late;
    int64_t holds_cuts = (coarse != 0) & (amount >= 2 * node.lightest);
    double spread = holds_cuts ? least : late, drift = holds_cuts ? inside : at_end;
    return drift / LARGER(spread, fewest);
}

/* Each function sweeps the bins from `first`, and raises out[bin][column] to its bound, in gain per
   amount. out[MOST_BINS] has the highest of all bins. `coarse` has a bit for each column whose bin
   can hold several values. */

#define RAISE(expression) \
    double bound = (expression), *own = out + b * WIDTH + c, *top = out + MOST_BINS * WIDTH + c; \
    *own = LARGER(*own, bound); \
    *top = LARGER(*top, bound)

VECTORIZED static void two_class_bounds(
    const double *sums, const uint8_t *coarse, int first, int bins, NodeSums node, double *out
) {
    double before[WIDTH] = {0}, ones[WIDTH] = {0}, mean = node.total[1] / node.amount;
    for (int b = first; b < bins; b++) {
        const double *bin = sums + b * 2 * WIDTH;
        int64_t bits = coarse[b];
        EACH_COLUMN {
            double rise = (1 - mean) * bin[WIDTH + c], fall = mean * bin[c];
            double d = ones[c] - mean * before[c], amount = bin[c] + bin[WIDTH + c];
            double end = d + rise - fall, far = LARGER(d + rise, fall - d);
            int64_t bit = bits & COLUMN_BITS[c];
            RAISE(bin_bound(node, before[c], amount, bit, 2 * end * end, 2 * far * far));
            before[c] += amount;
            ones[c] += bin[WIDTH + c];
        }
    }
}

/* `room` holds WIDTH + 1 numbers for each lane. */
VECTORIZED static void class_bounds(
    const double *sums, const uint8_t *coarse, int first, int bins, NodeSums node, double *out,
    double *room
) {
    double before[WIDTH] = {0}, *left = room, *means = room + node.lanes * WIDTH;
    for (ptrdiff_t k = 0; k < node.lanes; k++) {
        means[k] = node.total[k] / node.amount;
        EACH_COLUMN left[k * WIDTH + c] = 0;
    }
    for (int b = first; b < bins; b++) {
        const double *bin = sums + b * node.lanes * WIDTH;
        double amount[WIDTH] = {0}, at_end[WIDTH] = {0}, inside[WIDTH] = {0};
        int64_t bits = coarse[b];
        for (ptrdiff_t k = 0; k < node.lanes; k++) EACH_COLUMN amount[c] += bin[k * WIDTH + c];
        for (ptrdiff_t k = 0; k < node.lanes; k++) {
            double mean = means[k];
            EACH_COLUMN {
                double own = bin[k * WIDTH + c], d = left[k * WIDTH + c] - mean * before[c];
                double rise = (1 - mean) * own, fall = mean * (amount[c] - own);
                double end = d + rise - fall, far = LARGER(d + rise, fall - d);
                at_end[c] += end * end;
                inside[c] += far * far;
                left[k * WIDTH + c] += own;
            }
        }
        EACH_COLUMN {
            int64_t bit = bits & COLUMN_BITS[c];
            RAISE(bin_bound(node, before[c], amount[c], bit, at_end[c], inside[c]));
            before[c] += amount[c];
        }
    }
}

VECTORIZED static void number_bounds(
    const double *sums, const uint8_t *coarse, int first, int bins, NodeSums node, double *out
) {
    double before[WIDTH] = {0}, left[WIDTH] = {0}, mean = node.total[1] / node.amount;
    for (int b = first; b < bins; b++) {
        const double *bin = sums + b * 3 * WIDTH;
        int64_t bits = coarse[b];
        EACH_COLUMN {
            double amount = bin[c], sum = bin[WIDTH + c], squares = bin[2 * WIDTH + c];
            double d = left[c] - mean * before[c], end = d + sum - mean * amount;
            double scatter = (squares + node.square_slack) * node.square_unit * amount - sum * sum;
            double far = LARGER(fabs(d), fabs(end)) + sqrt(fabs(scatter)) / 2;
            int64_t bit = bits & COLUMN_BITS[c];
            RAISE(bin_bound(node, before[c], amount, bit, end * end, far * far));
            before[c] += amount;
            left[c] += sum;
        }
    }
}

VECTORIZED static void subtract(double *sums, const double *part, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) sums[i] -= part[i];
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif
