/* format.h - how a file format makes itself known, and the opening of files. What it opens is in source/source.h. */
#ifndef BARN_FORMAT_FORMAT_H
#define BARN_FORMAT_FORMAT_H

#include "source/source.h"
#include <internal/source.h>

typedef enum { BARN_MATCH_NO, BARN_MATCH_WEAK, BARN_MATCH_SURE } barn_match;

/* A format's directory defines `const barn_format barn_format_NAME` and calls barn_register(formats NAME). */
typedef struct {
    const char *name;
    const char *const *endings;   /* a file named so is this format or an error; ends with NULL; or NULL */
    const barn_setting *settings; /* ends with a NULL name; or NULL */
    const char *speed_setting;    /* the name of one on which no result depends; or NULL */
    /* Judges a file by its first bytes (up to 4096). */
    barn_match (*match)(const uint8_t *head, size_t size);
    /* Takes over the stream, on failure too. It may be a pipe: see barn_stream_spool.
     * `settings` lives only during the call. */
    barn_file *(*open)(barn_stream *stream, const char *const *settings, barn_error *err);
    /* For a format that is known by its name and not its content; or NULL. Asked before any stream is opened.
     * A name that turns out to stand for a plain file is passed on to barn_file_take_stream. */
    bool (*claims)(const char *url);
    barn_file *(*open_name)(const char *url, const char *const *settings, barn_error *err);
} barn_format;

/* Tells the format of an open stream from its content and opens it, as the file called `url`.
 * Takes over the stream, on failure too. */
BARN_INTERNAL barn_file *barn_file_take_stream(barn_stream *stream, const char *url, const char *const *settings,
                                               barn_error *err);

/* As barn_file_open, but passes over the settings of other formats than the file's. */
BARN_INTERNAL barn_file *barn_file_open_leniently(const char *url, const char *const *settings, barn_error *err);

/* As barn_source_open_url, but leaves it to the caller to ask barn_source_heeds. */
barn_source *barn_source_open_leniently(const char *url, const char *table, const char *const *settings,
                                        barn_error *err);

#define BARN_TABLE_OPTION "tree"
static inline bool barn_is_table_pattern(const char *table) { return strpbrk(table, "*?") != NULL; }
/* Whether a setting, or the choice of a table, has any bearing on a source. If not, `err` has the refusal. */
bool barn_source_heeds(const barn_source *source, const char *option, barn_error *err);
bool barn_file_heeds(const barn_file *file, const char *setting, barn_error *err);

/* The colon of what may be FILE:TABLE, unless a file has that whole name; or NULL. */
BARN_INTERNAL const char *barn_url_table_colon(const char *url);

/* The value of a setting, or NULL. */
BARN_INTERNAL const char *barn_setting_get(const char *const *settings, const char *name);

#endif
