/* tuples.c - finds the tuple of a given rank among the combinations or permutations of n items, in Python's order.
 * The tuples of short lists come from a table. Those of long lists are worked out, each from the one before. */
#include "engine/graph/tuples.h"
#include "engine/exec/executor.h"

enum { MAX_TABLED_LENGTH = 32, MAX_TABLED_TUPLES = 4096 };

typedef struct {
    lane_I longest; /* list whose tuples are here */
    lane_I starts[MAX_TABLED_LENGTH + 2];
    lane_I tuples[]; /* a rank that is out of range reads the buffer's slack */
} tuple_table;

typedef struct {
    int k;
    bool ordered;
    lane_I n, rank, indices[MAX_TUPLE_SIZE];
} tuple_cursor;

static void unrank_permutation(tuple_cursor *t) {
    lane_I rank = t->rank;
    for (int j = 0; j < t->k; j++) {
        lane_I each = count_tuples(t->n - j - 1, t->k - j - 1, true), skipped = rank / each, index = skipped;
        rank %= each;
        for (lane_I below = -1; below != index - skipped;) { /* the index with `skipped` free ones below it */
            below = index - skipped;
            index = skipped;
            for (int i = 0; i < j; i++) index += t->indices[i] <= skipped + below;
        }
        t->indices[j] = index;
    }
}

static void unrank_combination(tuple_cursor *t) {
    lane_I rank = t->rank, index = 0;
    for (int j = 0; j < t->k; j++) {
        if (j == t->k - 1)
            index += rank;
        else
            for (lane_I each; rank >= (each = count_tuples(t->n - index - 1, t->k - j - 1, false)); index++)
                rank -= each;
        t->indices[j] = index++;
    }
}

static void next_combination(tuple_cursor *t) {
    int j = t->k - 1;
    while (j > 0 && t->indices[j] == t->n - t->k + j) j--;
    for (t->indices[j++]++; j < t->k; j++) t->indices[j] = t->indices[j - 1] + 1;
}

static lane_I find_tuple(tuple_cursor *t, lane_I n, lane_I rank) {
    bool follows = !t->ordered && n == t->n && rank > 0 && rank - 1 == t->rank;
    if (!follows && (rank < 0 || rank >= count_tuples(n, t->k, t->ordered))) return 0;
    t->n = n;
    t->rank = rank;
    (follows ? next_combination : t->ordered ? unrank_permutation : unrank_combination)(t);
    uint64_t packed = 0;
    for (int j = 0; j < t->k; j++) packed |= (uint64_t)t->indices[j] << (j * tuple_index_bits(t->k));
    return (lane_I)packed;
}

/* Grows the table towards lists of `length` items, as far as its limits allow. */
static bool grow_table(barn_buffer *memory, tuple_cursor *t, lane_I length, barn_error *err) {
    if (!memory->size && !barn_buffer_append(memory, &(tuple_table){0}, sizeof(tuple_table), err)) return false;
    for (lane_I n = ((tuple_table *)memory->data)->longest + 1; n <= MIN(length, MAX_TABLED_LENGTH); n++) {
        lane_I count = count_tuples(n, t->k, t->ordered);
        if (count > MAX_TABLED_TUPLES) break;
        lane_I *tuples = barn_buffer_extend(memory, (size_t)count, sizeof(lane_I), err);
        if (!tuples) return false;
        for (lane_I rank = 0; rank < count; rank++) tuples[rank] = find_tuple(t, n, rank);
        tuple_table *table = memory->data;
        table->starts[n + 1] = table->starts[n] + count;
        table->longest = n;
    }
    return true;
}

/* Where the ranks are the index of a loop, each list takes a whole run of the table. Returns where that stopped. */
static size_t copy_runs(const tuple_table *table, size_t i, size_t n, lane_I *restrict out, const lane_I *lengths,
                        const lane_I *ranks) {
    while (i < n && (uint64_t)lengths[i] <= (uint64_t)table->longest) {
        lane_I first = table->starts[lengths[i]] + ranks[i];
        lane_I run = MIN(table->starts[lengths[i] + 1] - first, (lane_I)(n - i));
        if (run < 1 || ranks[i + run - 1] != ranks[i] + run - 1) break;
        for (lane_I k = 0; k < run; k += GROUP) memcpy(out + i + k, table->tuples + first + k, GROUP * sizeof *out);
        i += run;
    }
    return i;
}

bool run_tuples(barn_executor *x, action *a, size_t n) {
    const lane_I *lengths = a->in[0], *ranks = a->in[1];
    lane_I *restrict out = a->out;
    tuple_cursor cursor = {.k = (int)a->step->node->immediate.i, .ordered = a->step->op == OP_PERMUTATION, .n = -1};
    if (!a->scratch.size && !grow_table(&a->scratch, &cursor, cursor.k, x->err)) return false;
    node *const *in = a->step->node->inputs;
    bool in_runs = in[1]->op == OP_INDEX && in[1]->scope->kind == SCOPE_LOOP && in[0]->op == OP_GATHER &&
                   ranks[n - 1] + ranks[n / 2] + ranks[n / 4] > GROUP; /* long ones, it seems */
    for (size_t i = 0; i < n; i++) {
        const tuple_table *table = a->scratch.data;
        if (in_runs) i = copy_runs(table, i, n, out, lengths, ranks);
        uint64_t longest = (uint64_t)table->longest, last = (uint64_t)table->starts[longest + 1];
        for (; i < n && (uint64_t)lengths[i] <= longest; i++) {
            uint64_t position = (uint64_t)table->starts[lengths[i]] + (uint64_t)ranks[i];
            out[i] = table->tuples[MIN(position, last)];
        }
        if (i == n) break;
        bool another_list = lengths[i] != cursor.n;
        out[i] = find_tuple(&cursor, lengths[i], ranks[i]);
        if (another_list && !grow_table(&a->scratch, &cursor, lengths[i], x->err)) return false;
    }
    return true;
}
