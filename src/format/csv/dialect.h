/* dialect.h - how a text file spells a table, and the grammar of its records and cells.
 *
 *   record  = comment | cell (separator cell)*, ended by CR or LF; so CR LF ends one record and an empty one
 *   cell    = blanks, then either plain text, or a quoted text in which "" is a quote
 *
 * A quote within plain text is an ordinary character. Every function here expects a line end at `end`, as a sentinel.
 */
#ifndef BARN_FORMAT_CSV_DIALECT_H
#define BARN_FORMAT_CSV_DIALECT_H

#include "base/base.h"

/* What a row of nothing but separators is. A spreadsheet pads with such rows, and pandas so writes a row of NaN. */
typedef enum { CSV_EMPTY_SKIP, CSV_EMPTY_KEEP } csv_empty_rows;

typedef struct {
    char separator; /* ' ' stands for any run of spaces and tabs */
    char quote;     /* or 0 */
    char comment;   /* or 0 */
    char decimal;   /* '.' or ','; 0 while no cell has shown which */
    bool grouped;   /* the mark that is not `decimal` is known to group thousands */
    bool padded;    /* rows end with separators that part no columns */
    /* The first column is text, so a comment in the shape of a row may be one. */
    bool doubts_comments;
    csv_empty_rows empty_rows;
    char *const *missing; /* the user's markers of a missing value, ending with NULL; or NULL */
    size_t width;         /* columns */
} csv_dialect;

static inline bool csv_is_line_end(char c) { return c == '\n' || c == '\r'; }
static inline bool csv_is_blank(char c) { return c == ' ' || c == '\t'; }

typedef struct {
    const char *next;  /* past the record's line end, which may be the sentinel; NULL if a quote stays open */
    size_t cells;      /* 0 for a comment */
    size_t filled;     /* the cells up to the last that is not blank */
    const char *stray; /* the first text that follows a closing quote within its cell, or NULL */
} csv_record;

/* Splits the record at `text`. Cell k is what lies strictly between base + bounds[k] and base + bounds[k + 1]; only
 * the first `capacity` bounds are written. */
csv_record barn_csv_split(const csv_dialect *dialect, const char *text, const char *end, const char *base,
                          uint32_t *bounds, size_t capacity);
/* The start of the first record at or after `target`, or NULL if the text ends before that is plain. `text` is the
 * start of a line, which is within a quoted cell if `in_quotes`. */
const char *barn_csv_skip_to(const csv_dialect *dialect, const char *text, bool in_quotes, const char *target,
                             const char *end);

typedef struct {
    const char *begin, *end; /* without blanks and quotes around it; quotes within are still doubled */
    bool quoted;
} csv_cell;

/* A marker of a missing value gives an empty cell. */
csv_cell barn_csv_cell(const csv_dialect *dialect, const char *base, const uint32_t bounds[2]);
/* Whether a text is written after an apostrophe, to keep a spreadsheet from running it. */
bool barn_csv_needs_guard(const char *text, size_t size);
/* Writes the cell's text without such an apostrophe. Returns its size, which is at most the cell's. */
size_t barn_csv_unquote(const csv_dialect *dialect, csv_cell cell, char *out);
/* Whether the cell stands for no value in a column of text. */
bool barn_csv_is_missing_text(csv_cell cell);

typedef enum { CSV_MISSING, CSV_NUMBER, CSV_BOOL, CSV_TEXT } csv_kind;

typedef struct {
    csv_kind kind;
    double number; /* 0 or 1 for CSV_BOOL */
    char mark;     /* the decimal mark that the spelling shows or implies, or 0 */
    bool doubtful; /* like 1,234: the mark may as well group thousands */
    bool grouped;  /* like 1,234.5 */
    bool whole;    /* digits alone, of a magnitude that fits in 64 bits */
    bool negative;
    uint64_t magnitude; /* if `whole`; if `doubtful`, that of the other reading */
} csv_value;

/* What a cell holds, under either decimal mark. */
csv_value barn_csv_value(csv_cell cell);

/* Whether all of the text is a number, which then has the bits that strtod gives. */
bool barn_csv_parse_double(const char *begin, const char *end, char mark, double *value);

#endif
