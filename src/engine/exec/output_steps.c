/* output_steps.c - the effects other than fills: cut flows, summaries and kept rows. */
#include "base/bits.h"
#include "engine/exec/executor.h"
#include "format/format.h"
#include "result/summary/summary.h"
#include <math.h>

static void *book(barn_result *result, const output *o, barn_error *err) {
    switch (o->kind) {
    case OUTPUT_HISTOGRAM:
        return barn_result_book_stored(result, o->variation, o->name, o->storage, o->axes, o->count, err);
    case OUTPUT_CUT: {
        barn_cut *cut = barn_result_book_cut(result, o->variation, o->name, err);
        if (cut) barn_cut_set_region(cut, o->count);
        return cut;
    }
    default: {
        barn_summary *summary = barn_result_book_summary(result, o->variation, o->name, o->features, o->count, err);
        return summary && barn_summary_set_sums_only(summary, o->sums_only, err) ? summary : NULL;
    }
    }
}

bool book_outputs(barn_executor *x, barn_error *err) {
    const barn_plan *plan = x->plan;
    x->booked = barn_arena_new(&x->arena, void *, plan->outputs->len);
    for (guint i = 0; i < plan->variations->len; i++)
        if (!barn_result_book_variation(x->result, plan->variations->pdata[i], err)) return false;
    for (guint i = 0; i < plan->outputs->len; i++)
        if (!(x->booked[i] = book(x->result, plan->outputs->pdata[i], err))) return false;
    for (action *a = x->actions; a < x->actions + plan->steps->len; a++) {
        const output *o = op_fills_output(a->step->op) ? a->step->node->immediate.pointer : NULL;
        if (o) a->target = x->booked[o->number];
        if (a->step->op == OP_FILLS) bind_fills(x, a);
    }
    return true;
}

bool end_partition(barn_executor *x) {
    for (guint i = 0; i < x->plan->outputs->len; i++) {
        const output *o = x->plan->outputs->pdata[i];
        if (o->kind == OUTPUT_SUMMARY && !barn_summary_end_partition(x->booked[i], x->err)) return false;
        if (o->kind == OUTPUT_HISTOGRAM && !barn_histogram_settle(x->booked[i], false, x->err)) return false;
    }
    return true;
}

bool check_finite_weights(barn_executor *x, const action *a, size_t n, const lane_F *weights, const lane_I *rows) {
    if (x->kernels->all_finite(n, weights)) return true;
    size_t lane = 0;
    while (isfinite(weights[lane])) lane++;
    g_autofree char *message = g_strdup_printf("the %sweight is %s", a->step->op == OP_GENERATOR ? "generator " : "",
                                               isnan(weights[lane]) ? "None or NaN" : "not finite");
    return fail_at_event(x, a->step->node->site, rows[lane], message);
}

static bool run_bin(barn_executor *x, action *a, size_t n) {
    const barn_bin_finder *finder = a->step->node->immediate.pointer;
    if (!barn_axis_is_category(finder->axis)) {
        x->kernels->bin(n, a->out, a->in[0], finder);
        return true;
    }
    const lane_I *texts = a->in[0];
    for (size_t i = 0; i < n; i++)
        ((lane_I *)a->out)[i] = barn_category_find(finder->axis, (barn_category){.text = text_at(x, texts[i])});
    return true;
}

static bool run_cut(barn_executor *x, action *a, size_t n) {
    if (!a->step->node->immediate.pointer) {
        barn_result_add_events(x->result, n);
        return true;
    }
    return barn_cut_add(a->target, n, a->step->count ? a->in[0] : NULL, x->err);
}

static bool run_generator(barn_executor *x, action *a, size_t n) {
    if (x->hooks->total_is_known) return true;
    return check_weights(x, a, n, 0) && barn_result_add_generator_weights(x->result, n, a->in[0], x->err);
}

enum { NUMBER_ROOM = G_ASCII_DTOSTR_BUF_SIZE };

/* By hand, since printf would take longer than all the rest of a row. These three return the end of what they wrote. */
static char *write_whole(char *out, int64_t number) {
    char text[NUMBER_ROOM], *end = text + sizeof text, *digit = end;
    for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; rest || digit == end; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    if (number < 0) *--digit = '-';
    while (digit < end) *out++ = *digit++;
    return out;
}

static char *write_number(char *out, double number) {
    if (fabs(number) < 0x1p63 && number == trunc(number)) return write_whole(out, (int64_t)number);
    return out + strlen(g_ascii_dtostr(out, NUMBER_ROOM, number));
}

/* NULL if the text has a character that would end it within a key. */
static char *write_text(char *out, barn_text text) {
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || text.data[i] == BARN_GROUP_SEPARATOR[0]) return NULL;
        *out++ = text.data[i];
    }
    return out;
}

/* Makes each lane's key from the parts of its tuple. The keys point into `joined`. */
static bool join_parts(barn_executor *x, const action *a, size_t n, barn_buffer *joined, barn_text *keys) {
    const output *o = a->step->node->immediate.pointer;
    size_t used = 0;
    for (size_t lane = 0; lane < n; lane++) {
        size_t start = used;
        for (size_t k = 0; k < o->parts; k++) {
            const void *part = a->in[2 + o->count + k];
            barn_type type = o->part_types[k];
            barn_text text = type == BARN_STRING ? text_at(x, ((const lane_I *)part)[lane]) : (barn_text){0};
            size_t room = used + text.size + NUMBER_ROOM + 1;
            if (room > joined->size && !barn_buffer_resize(joined, MAX(2 * room, 16 * n), 1, x->err)) return false;
            char *out = (char *)joined->data + used;
            if (k) *out++ = BARN_GROUP_SEPARATOR[0];
            if (type == BARN_STRING)
                out = write_text(out, text);
            else if (type == BARN_I64)
                out = write_whole(out, ((const lane_I *)part)[lane]);
            else
                out = write_number(out, ((const lane_F *)part)[lane]);
            if (!out)
                return fail_at_event(x, a->step->node->site, ((const lane_I *)a->in[1])[lane],
                                     "the text of a group has the control character 0 or 31");
            used = out - (char *)joined->data;
        }
        keys[lane].size = used - start;
    }
    const char *next = joined->data;
    for (size_t lane = 0; lane < n; next += keys[lane++].size) keys[lane].data = next;
    return true;
}

static bool run_summarize(barn_executor *x, action *a, size_t n) {
    const output *o = a->step->node->immediate.pointer;
    const node *weight = a->step->node->inputs[0];
    bool weighted = !is_constant(weight) || weight->immediate.f != 1;
    const void *group = a->step->count > 2 + o->count ? a->in[2 + o->count] : NULL;
    g_auto(barn_buffer) joined = {0};
    if (group && o->group_type == BARN_STRING) {
        if (!barn_buffer_resize(&a->scratch, n, sizeof(barn_text), x->err)) return false;
        if (!o->parts) texts_at(x, n, group, a->scratch.data);
        if (o->parts && !join_parts(x, a, n, &joined, a->scratch.data)) return false;
        group = a->scratch.data;
    }
    return (!weighted || check_weights(x, a, n, 0)) &&
           barn_summary_add(a->target, n, (const double *const *)a->in + 2, weighted ? a->in[0] : NULL, o->group_type,
                            group, x->err);
}

/* Converting a batch of kept rows from arrays of lanes to columns. */
typedef struct {
    barn_executor *x;
    const void **arrays; /* those not yet taken */
    GArray *buffers;     /* barn_buffer: what was made */
} row_converter;

static void *row_memory(row_converter *c, size_t count, size_t size) {
    barn_buffer buffer = {0};
    if (!barn_buffer_resize(&buffer, count, size, c->x->err)) return NULL;
    g_array_append_val(c->buffers, buffer);
    return buffer.data;
}

static const barn_buffer *next_array(row_converter *c) { return *c->arrays++; }

static const uint32_t *to_offsets(row_converter *c, const barn_buffer *lengths) {
    size_t count = array_length(lengths, LANE_I);
    uint32_t *offsets = row_memory(c, count + 1, sizeof *offsets);
    if (!offsets) return NULL;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) offsets[i + 1] = offsets[i] + (uint32_t)((const lane_I *)lengths->data)[i];
    return offsets;
}

static bool to_strings(row_converter *c, const barn_buffer *array, barn_column *out) {
    const lane_I *numbers = array->data;
    size_t count = array_length(array, LANE_I), size = 0;
    for (size_t i = 0; i < count; i++) size += text_at(c->x, numbers[i]).size;
    if (size > UINT32_MAX) return barn_fail(c->x->err, BARN_ERROR_LIMIT, "a batch of rows has over 4 GB of text");
    uint32_t *offsets = row_memory(c, count + 1, sizeof *offsets);
    char *bytes = row_memory(c, size, 1);
    if (!offsets || !bytes) return false;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        barn_text text = text_at(c->x, numbers[i]);
        if (text.size) memcpy(bytes + offsets[i], text.data, text.size);
        offsets[i + 1] = offsets[i] + (uint32_t)text.size;
    }
    out->text_offsets = offsets;
    out->values = bytes;
    return true;
}

/* A value that came unchanged from a narrow column goes back to that type. */
static bool to_values(row_converter *c, const barn_buffer *array, barn_column *out) {
    if (out->type == BARN_STRING) return to_strings(c, array, out);
    size_t count = out->type == BARN_BOOL ? array->size : array_length(array, LANE_I);
    void *values = row_memory(c, count, barn_type_size(out->type));
    if (!(out->values = values)) return false;
    const immediate *lanes = array->data;
#define NARROW(TAG, T)                                                                                                 \
    case BARN_##TAG:                                                                                                   \
        for (size_t i = 0; i < count; i++) ((T *)values)[i] = BARN_##TAG >= BARN_F32 ? (T)lanes[i].f : (T)lanes[i].i;  \
        break;
    switch (out->type) {
        BARN_NUMBERS(NARROW)
    default:
        if (count) memcpy(values, lanes, count);
    }
    return true;
}

static bool to_column(row_converter *c, const barn_field *field, size_t rows, barn_column *out) {
    *out = (barn_column){.type = field->type, .depth = field->depth, .rows = rows};
    for (int level = 0; level < field->depth; level++)
        if (!(out->offsets[level] = to_offsets(c, next_array(c)))) return false;
    if (!to_values(c, next_array(c), out)) return false;
    if (field->nullable) out->valid = next_array(c)->data;
    return true;
}

/* Each skim's flags as a bitmap, for just the events that are rows. */
static const uint64_t **to_marks(row_converter *c, const barn_buffer *is_row, const barn_buffer *const *flags,
                                 size_t skims) {
    size_t events = is_row->size, words = barn_bitmap_words(events) + 1;
    const uint64_t **marks = row_memory(c, skims, sizeof *marks);
    uint64_t *masks = row_memory(c, (skims + 1) * words, sizeof *masks);
    if (!marks || !masks) return NULL;
    for (size_t i = 0; skims && i < events; i += 64)
        masks[i / 64] = barn_bits_pack((uint8_t *)is_row->data + i, MIN(64, events - i));
    for (size_t k = 0; k < skims; k++) {
        uint64_t *out = masks + (k + 1) * words, partial = 0;
        marks[k] = out;
        for (size_t i = 0, filled = 0; i < events; i += 64) {
            uint64_t bits =
                barn_bits_extract(barn_bits_pack((uint8_t *)flags[k]->data + i, MIN(64, events - i)), masks[i / 64]);
            size_t total = filled + barn_bits_count(masks[i / 64]);
            *out = partial |= bits << filled;
            if (total >= 64) *++out = partial = bits >> 1 >> (63 - filled);
            filled = total % 64;
        }
    }
    return marks;
}

static bool run_rows(barn_executor *x, action *a, G_GNUC_UNUSED size_t n) {
    g_autoptr(GArray) buffers = g_array_new(false, false, sizeof(barn_buffer));
    g_array_set_clear_func(buffers, (GDestroyNotify)barn_buffer_clear);
    row_converter c = {x, a->in, buffers};
    barn_batch batch = x->plan->rows.empty;
    const barn_buffer *const *flags = (const barn_buffer *const *)c.arrays;
    c.arrays += 1 + batch.skim_count;
    const barn_buffer *kept = next_array(&c);
    batch.rows = array_length(kept, LANE_I);
    if (batch.rows == 0 || !x->hooks->on_rows) return true;

    uint64_t *rows = row_memory(&c, batch.rows, sizeof *rows);
    const uint64_t **marks = to_marks(&c, flags[0], flags + 1, batch.skim_count);
    barn_column *columns = row_memory(&c, batch.schema.count, sizeof *columns);
    if (!rows || !marks || !columns) return false;
    for (size_t i = 0; i < batch.rows; i++) rows[i] = x->batch.first + (uint64_t)((const lane_I *)kept->data)[i];
    for (size_t i = 0; i < batch.schema.count; i++)
        if (!to_column(&c, &batch.schema.fields[i], batch.rows, &columns[i])) return false;
    batch.partition_rows = rows;
    batch.skim_marks = marks;
    batch.columns = columns;
    return x->hooks->on_rows(x->hooks->context, &batch, x->err);
}

step_function *output_step(opcode op) {
    switch (op) {
    case OP_BIN: return run_bin;
    case OP_CUT: return run_cut;
    case OP_GENERATOR: return run_generator;
    case OP_SUMMARIZE: return run_summarize;
    case OP_ROWS: return run_rows;
    default: return NULL;
    }
}
