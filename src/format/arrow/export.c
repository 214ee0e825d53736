/* export.c - the rows of a scan as an Arrow stream. Every array owns its buffers, so a consumer may keep any part. */
#include "format/arrow/export.h"
#include "format/arrow/layout.h"
#include "source/columns.h"
#include <errno.h>

enum { FULL_BYTES = 1 << 30 }; /* keeps 32-bit offsets in range */

typedef struct {
    barn_scan *scan;
    size_t batch_rows;
    const barn_batch *rest; /* the scan's batch, of which `used` rows have gone out; or NULL */
    size_t used;
    barn_error error;
} exporter;

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
        g_free(schema->children[i]);
    }
    g_free(schema->children);
    g_free((char *)schema->name);
    schema->release = NULL;
}

static void init_schema(struct ArrowSchema *schema, const char *format, const char *name, size_t children) {
    *schema = (struct ArrowSchema){format, g_strdup(name), .n_children = (int64_t)children,
                                   .children = g_new(struct ArrowSchema *, children), .release = release_schema};
    for (size_t i = 0; i < children; i++) schema->children[i] = g_new(struct ArrowSchema, 1);
}

void barn_arrow_export_schema(barn_schema schema, struct ArrowSchema *out) {
    init_schema(out, "+s", "", schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        struct ArrowSchema *node = out->children[i];
        for (int level = 0; level < field->depth; level++, node = node->children[0])
            init_schema(node, "+l", level ? "item" : field->name, 1);
        init_schema(node, barn_arrow_format(field->type), field->depth ? "item" : field->name, 0);
        node->flags = field->nullable ? ARROW_FLAG_NULLABLE : 0;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    barn_arrow_export_schema(barn_scan_schema(((exporter *)stream->private_data)->scan)->schema, out);
    return 0;
}

/* Validity, then offsets or values, then the bytes of text. */
typedef struct {
    barn_buffer parts[3];
    const void *pointers[3];
} storage;

static barn_buffer *part(struct ArrowArray *array, int index) {
    return &((storage *)array->private_data)->parts[index];
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
        g_free(array->children[i]);
    }
    for (int i = 0; i < 3; i++) barn_buffer_clear(part(array, i));
    g_free(array->children);
    g_free(array->private_data);
    array->release = NULL;
}

static void init_array(struct ArrowArray *array, int buffers, size_t children) {
    storage *own = g_new0(storage, 1);
    *array = (struct ArrowArray){.n_buffers = buffers,
                                 .n_children = (int64_t)children,
                                 .buffers = own->pointers,
                                 .children = g_new(struct ArrowArray *, children),
                                 .release = release_array,
                                 .private_data = own};
    for (size_t i = 0; i < children; i++) array->children[i] = g_new(struct ArrowArray, 1);
}

void barn_arrow_batch_start(struct ArrowArray *batch, barn_schema schema) {
    init_array(batch, 1, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        struct ArrowArray *node = batch->children[i];
        for (int level = 0; level < schema.fields[i].depth; level++, node = node->children[0]) init_array(node, 2, 1);
        init_array(node, schema.fields[i].type == BARN_STRING ? 3 : 2, 0);
    }
}

/* Sets the bits from `first` on to whether `bytes` are not zero; with `bytes` NULL, to 1. */
static bool put_bits(barn_buffer *bits, size_t first, const uint8_t *bytes, size_t count, barn_error *err) {
    size_t had = bits->size;
    if (!barn_buffer_resize(bits, (first + count + 7) / 8, 1, err)) return false;
    uint8_t *out = bits->data;
    memset(out + had, 0, bits->size - had);
    for (size_t i = 0; i < count; i++) out[(first + i) / 8] |= (!bytes || bytes[i]) << (first + i) % 8;
    return true;
}

/* Adds the offsets of the elements *begin to *end - 1, and moves that span down a level. */
static bool put_offsets(struct ArrowArray *array, const uint32_t *offsets, size_t *begin, size_t *end,
                        barn_error *err) {
    barn_buffer *buffer = part(array, 1);
    if (buffer->size == 0 && !barn_buffer_append(buffer, &(int32_t){0}, sizeof(int32_t), err)) return false;
    size_t count = *end - *begin;
    if (count == 0) return true;
    uint32_t *out = barn_buffer_extend(buffer, count, sizeof *out, err);
    if (!out) return false;
    offsets += *begin;
    if (offsets[count] - offsets[0] > INT32_MAX - out[-1])
        return barn_fail(err, BARN_ERROR_LIMIT, "a few events hold more values than an Arrow batch can");
    for (size_t i = 0; i < count; i++) out[i] = out[-1] + (offsets[i + 1] - offsets[0]);
    *begin = offsets[0];
    *end = offsets[count];
    return true;
}

/* Arrays with no missing value have no bits for it. */
static bool put_validity(struct ArrowArray *array, const uint8_t *valid, size_t count, barn_error *err) {
    int64_t before = array->null_count;
    for (size_t i = 0; valid && i < count; i++) array->null_count += !valid[i];
    return array->null_count == 0 || ((before > 0 || put_bits(part(array, 0), 0, NULL, array->length, err)) &&
                                      put_bits(part(array, 0), array->length, valid, count, err));
}

static bool put_column(struct ArrowArray *array, const barn_column *column, barn_error *err) {
    size_t begin = 0, end = column->rows, size = barn_type_size(column->type);
    for (int level = 0; level < column->depth; level++, array = array->children[0]) {
        array->length += (int64_t)(end - begin);
        if (!put_offsets(array, column->offsets[level], &begin, &end, err)) return false;
    }
    size_t had = array->length;
    if (!put_validity(array, column->valid ? column->valid + begin : NULL, end - begin, err)) return false;
    array->length += (int64_t)(end - begin);
    bool text = column->type == BARN_STRING;
    if (text && !put_offsets(array, column->text_offsets, &begin, &end, err)) return false;
    const uint8_t *values = (const uint8_t *)column->values + begin * size;
    if (column->type == BARN_BOOL) return put_bits(part(array, 1), had, values, end - begin, err);
    return barn_buffer_append(part(array, text ? 2 : 1), values, (end - begin) * size, err);
}

/* Points the array at its buffers, and returns the size of the largest. */
static size_t seal(struct ArrowArray *array) {
    size_t largest = 0;
    for (int i = 0; i < 3; i++) {
        array->buffers[i] = part(array, i)->data;
        largest = MAX(largest, part(array, i)->size);
    }
    for (int64_t i = 0; i < array->n_children; i++) {
        size_t below = seal(array->children[i]);
        largest = MAX(largest, below);
    }
    return largest;
}

bool barn_arrow_batch_append(struct ArrowArray *batch, const barn_batch *from, size_t first, size_t rows,
                             barn_error *err) {
    for (size_t i = 0; i < from->schema.count; i++) {
        barn_column window = barn_column_window(&from->columns[i], first, rows);
        if (!put_column(batch->children[i], &window, err)) return false;
    }
    batch->length += (int64_t)rows;
    seal(batch);
    return true;
}

static bool fill_batch(exporter *e, struct ArrowArray *out) {
    while (seal(out) < FULL_BYTES && (size_t)out->length < e->batch_rows) {
        if (!e->rest || e->used == e->rest->rows) {
            barn_scan_rows next;
            bool ok = barn_scan_next(e->scan, &next, &e->error);
            e->rest = next.batch;
            e->used = 0;
            if (!e->rest) return ok;
        }
        size_t rows = MIN(e->rest->rows - e->used, e->batch_rows - out->length);
        if (!barn_arrow_batch_append(out, e->rest, e->used, rows, &e->error)) return false;
        e->used += rows;
    }
    return true;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    exporter *e = stream->private_data;
    barn_arrow_batch_start(out, barn_scan_schema(e->scan)->schema);
    bool ok = e->error.code == BARN_OK && fill_batch(e, out);
    if (!ok || out->length == 0) out->release(out);
    return ok ? 0 : EIO;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((exporter *)stream->private_data)->error.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    g_free(stream->private_data);
    stream->release = NULL;
}

void barn_scan_export(barn_scan *scan, size_t rows, struct ArrowArrayStream *out) {
    exporter *e = g_new(exporter, 1);
    *e = (exporter){.scan = scan, .batch_rows = MAX(rows, 1)};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, e};
}
