/* layout.h - what the start of a file tells: its dialect, its header, and the types of its columns.
 * Whatever the user's options settle is not guessed, and what stays ambiguous is an error that names an option. */
#ifndef BARN_FORMAT_CSV_LAYOUT_H
#define BARN_FORMAT_CSV_LAYOUT_H

#include "base/arena.h"
#include "format/csv/column.h"

enum { CSV_MAX_COLUMNS = 100000 };

typedef enum { CSV_HEADER_GUESS, CSV_HEADER_YES, CSV_HEADER_NO } csv_header_choice;

/* A field that was not given is zero. */
typedef struct {
    char separator, decimal;
    char quote, comment; /* the defaults, if not given; 0 for "none" */
    bool comment_given;
    csv_header_choice header;
    csv_empty_rows empty_rows;
    bool skip_given;
    uint64_t skip_lines;
    char **names, **missing;
    GHashTable *types; /* from the name of a column to a pointer to its barn_type */
    char *encoding;
    uint32_t chunk; /* blocks */
} csv_options;

extern const barn_setting barn_csv_settings[];
bool barn_csv_options_parse(csv_options *options, const char *const *settings, barn_error *err);
void barn_csv_options_clear(csv_options *options);

/* One of the first records that are neither blank nor a comment. */
typedef struct {
    const char *text;
    csv_record record;
    size_t values; /* cells that hold a number, true or false */
    size_t texts;
} csv_line;

/* Chooses the separator and the width, for the records from `text` on. Returns the first of them, as csv_line.
 * `bounds` is scratch, for CSV_MAX_COLUMNS + 1 numbers. */
GArray *barn_csv_guess_separator(const csv_block *sample, const char *text, const csv_options *options,
                                 csv_dialect *dialect, uint32_t *bounds);

typedef struct {
    csv_dialect dialect;
    size_t first_row; /* where the rows begin in the sample */
    csv_column *columns;
    barn_field *fields;
    barn_arena arena; /* owns the arrays and the names */
} csv_layout;

/* Finds the dialect and the header. It leaves the columns with their names, and without types. */
bool barn_csv_find_header(csv_layout *layout, const csv_block *sample, const csv_options *options, barn_error *err);
/* Chooses the types and the decimal mark from the rows that are indexed in the sample. */
bool barn_csv_choose_types(csv_layout *layout, const csv_block *sample, const csv_options *options, barn_error *err);

#endif
