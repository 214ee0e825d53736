/* tally.c - counts, sums and extremes. Integers and floats are added up apart, both exactly, and joined at the end. */
#include "column/gather.h"
#include "column/masks.h"
#include "result/sums/exact.h"
#include "run/overlap.h"
#include "run/threads/traversal.h"
#include "source/columns.h"
#include <barn/tally.h>
#include <math.h>

enum { READ_ROWS = 1 << 14, BLOCK = 1024 };

/* Holds no pointer, so it travels as bytes. A zeroed one is empty. */
typedef struct {
    bool typed;
    barn_type type;
    size_t typed_by; /* the input */
    uint64_t count, nan, integers, floats, text_bytes;
    barn_int128 integer_sum, integer_min, integer_max;
    double float_min, float_max;
    barn_exact float_sum;
} column_sums;

typedef struct {
    uint64_t events;
    column_sums columns[];
} sums;

typedef struct {
    barn_tally public;
    barn_arena arena;
    barn_dataset *dataset;
    const char **names;
    sums **hands; /* one a worker, made on demand */
    pthread_mutex_t lock;
    sums *total;
} tallier;

static size_t sums_size(const tallier *t) { return sizeof(sums) + t->public.count * sizeof(column_sums); }

static void note_integers(column_sums *s, uint64_t count, barn_int128 sum, barn_int128 min, barn_int128 max) {
    if (count == 0) return;
    s->integer_min = s->integers ? MIN(s->integer_min, min) : min;
    s->integer_max = s->integers ? MAX(s->integer_max, max) : max;
    s->integer_sum += sum;
    s->integers += count;
}

static void note_floats(column_sums *s, uint64_t count, double min, double max) {
    if (count == 0) return;
    s->float_min = s->floats ? MIN(s->float_min, min) : min;
    s->float_max = s->floats ? MAX(s->float_max, max) : max;
    s->floats += count;
}

/* The halves of at most BLOCK values cannot overflow their sums. */
#define DEFINE_ADD_INTEGERS(NAME, T)                                                                                   \
    static void NAME(column_sums *s, const T *values, size_t n) {                                                      \
        T min = values[0], max = values[0], low = 0, high = 0;                                                         \
        for (size_t i = 0; i < n; i++) {                                                                               \
            min = MIN(min, values[i]);                                                                                 \
            max = MAX(max, values[i]);                                                                                 \
            low += values[i] & 0xffffffff;                                                                             \
            high += values[i] >> 32;                                                                                   \
        }                                                                                                              \
        note_integers(s, n, high *((barn_int128)1 << 32) + low, min, max);                                             \
    }
DEFINE_ADD_INTEGERS(add_signed, int64_t)
DEFINE_ADD_INTEGERS(add_unsigned, uint64_t)

static void add_floats(column_sums *s, double *values, size_t n) {
    double min = INFINITY, max = -INFINITY;
    size_t finite = 0;
    for (size_t i = 0; i < n; i++) {
        double value = values[i];
        s->nan += isnan(value) != 0;
        if (!isfinite(value)) continue;
        values[finite++] = value;
        min = MIN(min, value);
        max = MAX(max, value);
    }
    barn_exact_add(&s->float_sum, finite, values);
    note_floats(s, finite, min, max);
}

static void add_numbers(column_sums *s, const barn_column *column, size_t first, size_t n) {
    union {
        int64_t i64[BLOCK];
        uint64_t u64[BLOCK];
        double f64[BLOCK];
    } block;
    barn_type type = column->type, wide = BARN_I64;
    if (type == BARN_F32 || type == BARN_F64) wide = BARN_F64;
    if (type == BARN_U64) wide = BARN_U64;
    barn_values_widen((const char *)column->values + first * barn_type_size(type), type, n, &block, wide, NULL);
    size_t present = column->valid ? 0 : n;
    for (size_t i = 0; column->valid && i < n; i++)
        if (column->valid[first + i]) block.u64[present++] = block.u64[i];
    s->count += present;
    if (present == 0) return;
    if (wide == BARN_F64)
        add_floats(s, block.f64, present);
    else if (wide == BARN_U64)
        add_unsigned(s, block.u64, present);
    else
        add_signed(s, block.i64, present);
}

static void add_column(column_sums *s, const barn_column *column) {
    size_t begin = 0, end = 0;
    barn_column_span(column, column->depth, &begin, &end);
    if (column->type != BARN_STRING) {
        for (size_t first = begin; first < end; first += BLOCK) add_numbers(s, column, first, MIN(BLOCK, end - first));
        return;
    }
    for (size_t i = begin; i < end; i++) {
        if (column->valid && !column->valid[i]) continue;
        s->count++;
        s->text_bytes += column->text_offsets[i + 1] - column->text_offsets[i];
    }
}

static bool merge_column(const tallier *t, size_t index, column_sums *into, const column_sums *from, barn_error *err) {
    if (from->typed && !into->typed) into->typed = true, into->type = from->type, into->typed_by = from->typed_by;
    if (from->typed && !barn_type_widen(into->type, from->type, &into->type)) {
        barn_fail(err, BARN_ERROR_ANALYSIS, "the column '%s' holds text in one input and numbers in another",
                  t->names[index]);
        return !t->dataset->local &&
               barn_error_prefix(err, "'%s' and '%s'",
                                 barn_dataset_url(t->dataset, MIN(into->typed_by, from->typed_by)),
                                 barn_dataset_url(t->dataset, MAX(into->typed_by, from->typed_by)));
    }
    into->count += from->count;
    into->nan += from->nan;
    into->text_bytes += from->text_bytes;
    note_integers(into, from->integers, from->integer_sum, from->integer_min, from->integer_max);
    note_floats(into, from->floats, from->float_min, from->float_max);
    if (from->floats > 0) barn_exact_merge(&into->float_sum, &from->float_sum);
    return true;
}

static bool merge(tallier *t, sums *into, const sums *from, barn_error *err) {
    bool ok = true;
    pthread_mutex_lock(&t->lock);
    into->events += from->events;
    for (size_t i = 0; ok && i < t->public.count; i++)
        ok = merge_column(t, i, &into->columns[i], &from->columns[i], err);
    pthread_mutex_unlock(&t->lock);
    return ok;
}

/* The state of an input is its own sums, so that it can be left out whole. */
static bool open_input(void *context, barn_traversal_input *input, barn_error *err) {
    const tallier *t = context;
    barn_schema schema = barn_source_describe(input->source)->schema;
    g_autofree sums *own = g_malloc0(sums_size(t));
    input->columns = g_renew(size_t, input->columns, t->public.count + 1);
    input->column_count = t->public.count;
    for (size_t i = 0, next = 0; i < t->public.count; next = input->columns[i++] + 1) {
        /* All columns come in the order of the schema, and searching for each would take quadratic time. */
        while (next < schema.count && (schema.fields[next].alias || schema.fields[next].unreadable)) next++;
        input->columns[i] = next;
        bool in_order = next < schema.count && strcmp(schema.fields[next].name, t->names[i]) == 0;
        if (!in_order && !barn_source_find(input->source, t->names[i], &input->columns[i], err)) return false;
        own->columns[i] =
            (column_sums){.typed = true, .type = schema.fields[input->columns[i]].type, .typed_by = input->index};
    }
    size_t mask = barn_mask_find(schema, NULL);
    if (mask != SIZE_MAX) input->columns[input->column_count++] = mask;
    input->state = g_steal_pointer(&own);
    return true;
}

/* Makes the nominal events the wanted rows. */
static bool want_events(barn_reader *reader, size_t mask_slot, barn_rows *rows, barn_buffer *list, barn_error *err) {
    barn_column mask;
    if (!barn_reader_read(reader, mask_slot, rows, &mask, err) ||
        !barn_buffer_resize(list, rows->count, sizeof(int64_t), err))
        return false;
    int64_t *wanted = list->data;
    for (size_t i = 0; i < rows->count; i++)
        if (((const uint8_t *)mask.values)[i]) wanted[rows->wanted_count++] = (int64_t)i;
    rows->wanted = wanted;
    return true;
}

static bool add_rows(column_sums *s, barn_reader *reader, size_t slot, const barn_rows *rows, barn_error *err) {
    barn_column column;
    g_auto(barn_gather) events = {0};
    if (!barn_reader_read(reader, slot, rows, &column, err)) return false;
    if (rows->wanted && !(barn_gather_start(&events, column.type, column.depth, err) &&
                          barn_gather_rows(&events, &column, rows->wanted, rows->wanted_count, err)))
        return false;
    add_column(s, rows->wanted ? &events.column : &column);
    return true;
}

static bool visit(void *context, barn_traversal_input *input, const barn_place *place, barn_reader *reader,
                  G_GNUC_UNUSED void **product, barn_error *err) {
    const tallier *t = context;
    if (!t->hands[place->thread]) t->hands[place->thread] = g_malloc0(sums_size(t));
    sums *own = t->hands[place->thread];
    g_auto(barn_buffer) wanted = {0};
    for (uint64_t first = 0; first < place->partition.rows; first += READ_ROWS) {
        barn_rows rows = {.first = first, .count = MIN(READ_ROWS, place->partition.rows - first)};
        if (input->column_count > t->public.count && !want_events(reader, t->public.count, &rows, &wanted, err))
            return false;
        own->events += rows.wanted ? rows.wanted_count : rows.count;
        for (size_t i = 0; i < t->public.count; i++)
            if (!add_rows(&own->columns[i], reader, i, &rows, err)) return false;
    }
    return true;
}

static bool leave(void *context, barn_traversal_input *input, unsigned worker, barn_error *err) {
    tallier *t = context;
    g_autofree sums *own = g_steal_pointer(&t->hands[worker]);
    return !own || merge(t, input->state, own, err);
}

static bool close_input(void *context, barn_traversal_input *input, bool good, barn_error *err) {
    tallier *t = context;
    g_autofree sums *own = input->state;
    return !good || merge(t, t->total, own, err);
}

static bool pack(void *context, barn_buffer *out, barn_error *err) {
    return barn_buffer_append(out, ((tallier *)context)->total, sums_size(context), err);
}

static bool absorb(void *context, const void *bytes, G_GNUC_UNUSED size_t size, barn_error *err) {
    return merge(context, ((tallier *)context)->total, bytes, err);
}

static void clear(void *context) { memset(((tallier *)context)->total, 0, sums_size(context)); }

static barn_scalar integer_scalar(barn_int128 value) {
    if (value >= INT64_MIN && value <= INT64_MAX) return (barn_scalar){BARN_I64, .i64 = (int64_t)value};
    if (value >= 0 && value <= UINT64_MAX) return (barn_scalar){BARN_U64, .u64 = (uint64_t)value};
    return (barn_scalar){BARN_F64, .f64 = (double)value};
}

static barn_column_tally conclude(const char *name, column_sums s) {
    barn_column_tally out = {name,
                             s.type,
                             s.count,
                             s.nan,
                             s.integers + s.floats,
                             s.text_bytes,
                             integer_scalar(s.integer_sum),
                             integer_scalar(s.integer_min),
                             integer_scalar(s.integer_max)};
    if (s.type != BARN_F32 && s.type != BARN_F64) return out;
    barn_exact_add_integer(&s.float_sum, s.integer_sum, BARN_POSITION_OF_ONE);
    note_floats(&s, s.integers, (double)s.integer_min, (double)s.integer_max);
    out.sum = (barn_scalar){BARN_F64, .f64 = barn_exact_round(&s.float_sum, NULL)};
    /* Adding zero turns -0 into 0, so that it does not matter which came first. */
    out.min = (barn_scalar){BARN_F64, .f64 = s.float_min + 0.0};
    out.max = (barn_scalar){BARN_F64, .f64 = s.float_max + 0.0};
    return out;
}

/* Lists the columns of the first input that opens, each name with its terminator. */
static bool list_columns(barn_dataset *dataset, bool skip_bad_files, GString *names, barn_error *err) {
    barn_source *source = NULL;
    for (size_t i = 0; !source && i < barn_dataset_size(dataset); i++)
        if (!(source = barn_dataset_open(dataset, i, err)) && !skip_bad_files) return false;
    barn_schema schema = source ? barn_source_describe(source)->schema : (barn_schema){0};
    for (size_t i = 0; i < schema.count; i++)
        if (!schema.fields[i].alias && !schema.fields[i].unreadable)
            g_string_append_len(names, schema.fields[i].name, (gssize)strlen(schema.fields[i].name) + 1);
    barn_source_close(source);
    return true;
}

static bool choose_names(tallier *t, const char *const *names, size_t count, const barn_run_options *options,
                         barn_error *err) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) g_string_append_len(list, names[i], (gssize)strlen(names[i]) + 1);
    bool ok = count > 0 || barn_ranks_rank(options->ranks) > 0 ||
              list_columns(t->dataset, options->skip_bad_files, list, err);
    if (!barn_ranks_agree(options->ranks, ok, err)) return false;
    size_t size = list->len;
    g_autofree char *shared = barn_ranks_broadcast(options->ranks, 0, list->str, &size);
    const char *next = barn_arena_text(&t->arena, shared, size);
    for (size_t i = 0; i < size; i++) t->public.count += next[i] == 0;
    t->names = barn_arena_new(&t->arena, const char *, t->public.count + 1);
    for (size_t i = 0; i < t->public.count; next += strlen(next) + 1) t->names[i++] = next;
    return true;
}

static bool count_all(tallier *t, const barn_run_options *options, barn_error *err) {
    static const barn_traversal_ops ops = {.open = open_input, .visit = visit, .leave = leave, .close = close_input};
    g_autofree sums *total = t->total = g_malloc0(sums_size(t));
    t->hands = barn_arena_new(&t->arena, sums *, options->threads);
    g_autoptr(barn_traversal) traversal = barn_traversal_new(t->dataset, options, BARN_TRAVERSAL_DYNAMIC, &ops, t, err);
    if (!traversal || !barn_traversal_finish(traversal, err) ||
        !barn_ranks_reduce(options->ranks, &(barn_reduction){t, pack, absorb, clear}, err) ||
        !barn_traversal_report(traversal, err))
        return false;
    barn_column_tally *columns = barn_arena_new(&t->arena, barn_column_tally, t->public.count + 1);
    for (size_t i = 0; i < t->public.count; i++) columns[i] = conclude(t->names[i], total->columns[i]);
    t->public.events = total->events;
    t->public.columns = columns;
    return true;
}

barn_tally *barn_tally_new(barn_dataset *dataset, const char *const *names, size_t count,
                           const barn_run_options *options, barn_error *err) {
    barn_run_options own = options ? *options : (barn_run_options){0};
    own.threads = barn_run_threads(&own);
    tallier *t = g_new(tallier, 1);
    *t = (tallier){.dataset = dataset, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool checks = dataset->local || barn_ranks_rank(own.ranks) == 0;
    if (barn_ranks_agree(own.ranks, !checks || barn_check_overlaps(dataset, &own, err), err) &&
        choose_names(t, names, count, &own, err) && count_all(t, &own, err))
        return &t->public;
    barn_tally_free(&t->public);
    return NULL;
}

void barn_tally_free(barn_tally *tally) {
    if (tally) barn_arena_clear(&((tallier *)tally)->arena);
    g_free(tally);
}
