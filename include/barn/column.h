/* column.h - columns in memory, and the schemas that describe them. */
#ifndef BARN_COLUMN_H
#define BARN_COLUMN_H

#include <barn/error.h>

BARN_BEGIN_DECLS

typedef enum {
    BARN_BOOL, /* one byte; any value but 0 is true */
    BARN_I8,
    BARN_U8,
    BARN_I16,
    BARN_U16,
    BARN_I32,
    BARN_U32,
    BARN_I64,
    BARN_U64,
    BARN_F32,
    BARN_F64,
    BARN_STRING,
} barn_type;

enum { BARN_TYPE_COUNT = BARN_STRING + 1, BARN_MAX_DEPTH = 6 };

/* Bytes in one value; 1 for BARN_STRING, whose values are bytes. */
BARN_API size_t barn_type_size(barn_type type);
/* "bool", "int8", ... "float64", "string". */
BARN_API const char *barn_type_name(barn_type type);

/* A schema is a flat array of fields. Structure lives in the names: Muon_pt and Muon.pt are both the member `pt` of
 * `Muon`. An integer column named PATH.@Muon makes PATH refer to the event's Muon of that index (-1: to none). */
typedef struct {
    const char *name;
    barn_type type;
    int depth;               /* levels of lists around the values; each dimension of a fixed-size array is one */
    bool nullable;           /* values may be missing */
    bool alias;              /* another name for a column that is listed too; left out when "all columns" are meant */
    uint32_t original;       /* of an alias: the index of that column plus 1, or 0 if it is not known */
    const char *stored_type; /* as the file calls it, or NULL */
    const char *unreadable;  /* why barn cannot read the column, or NULL */
    uint64_t stored_bytes;   /* in the file, or 0 if not known */
    /* Unless it is 0, the columns with this number have equally long outer lists in any data of this schema. One that
     * has no lists holds that length. */
    uint32_t lengths;
} barn_field;

typedef struct {
    size_t count;
    const barn_field *fields;
} barn_schema;

/* Values in Arrow's layout, in the machine's byte order and aligned for their type.
 *
 * Row r holds the elements offsets[0][r] to offsets[0][r + 1] - 1 of the next level, and so on down to the values.
 * Offsets never decrease and need not start at 0: a column may be a window on larger arrays. String v is the bytes
 * text_offsets[v] to text_offsets[v + 1] - 1 of `values`. */
typedef struct {
    barn_type type;
    int depth;
    size_t rows;
    const uint32_t *offsets[BARN_MAX_DEPTH];
    const uint32_t *text_offsets;
    const void *values;
    const uint8_t *valid; /* one byte a value, 0 where it is missing; NULL if none is */
} barn_column;

/* Finds the elements of list level `level` (`depth`: the values) that the column's rows span. */
BARN_API void barn_column_span(const barn_column *column, int level, size_t *begin, size_t *end);

/* Some events of one partition, with the columns that an analysis kept for them. */
typedef struct {
    size_t rows;
    const uint64_t *partition_rows; /* where each event is in its partition, ascending */
    barn_schema schema;
    const barn_column *columns;
    size_t skim_count; /* the names that skim() calls give */
    const char *const *skim_names;
    const uint64_t *const *skim_marks; /* for each name: bit r % 64 of word r / 64 is set if row r was marked */
} barn_batch;

BARN_END_DECLS
#endif
