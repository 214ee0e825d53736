/* message.h - the JSON that clients, the server and pilots exchange, and the tables that it is checked against.
 * A message is checked once, where it arrives; after that the getters below cannot go wrong. */
#ifndef BARN_GRID_MESSAGE_H
#define BARN_GRID_MESSAGE_H

#include "base/json.h"

/* The limits that docs/limits.md states. */
enum {
    GRID_MAX_MESSAGE = 8 << 20,  /* bytes */
    GRID_MAX_TEXT = 1 << 17,     /* bytes in one string */
    GRID_MAX_JOBS = 100000,      /* in one submission */
    GRID_MAX_LIST = 10000,       /* ids, files or names in one list */
    GRID_MAX_LOG = 16 << 10,     /* bytes of a job's output that the database keeps, for each stream */
    GRID_MAX_FOLLOWED = 1 << 19, /* bytes of a running job's output in one answer */
    GRID_MAX_ARCHIVE = 1 << 30,  /* bytes, packed */
};

typedef enum {
    GRID_TEXT,      /* at most `most` bytes, if that is set */
    GRID_WORD,      /* letters, digits and "._-", starting with a letter or digit: safe in any path or script */
    GRID_LINE,      /* text without control characters */
    GRID_CHOICE,    /* one of `choices` */
    GRID_PATH,      /* relative, and without ".." */
    GRID_LOGICAL,   /* a name under /store/ */
    GRID_HASH,      /* 64 hexadecimal digits */
    GRID_COMMAND,   /* an array of texts; one text becomes a call of the shell */
    GRID_VARIABLES, /* an object of texts */
    GRID_BOOL,
    GRID_INTEGER,   /* from `least` to `most` */
    GRID_NUMBER,    /* not negative */
    GRID_SECONDS,   /* a number; a text such as "90m" becomes one */
    GRID_MEGABYTES, /* likewise, from "2GB" */
    GRID_JOB,       /* an id or a name */
    GRID_OBJECT,    /* with `fields` */
} grid_kind;

/* A table of fields ends with one that has no name. */
typedef struct grid_field {
    const char *name;
    grid_kind kind;
    bool required;
    bool indexed; /* a GRID_WORD may have "{index}" in it */
    size_t list;  /* if not 0, the value is an array of at most so many; a lone value becomes an array */
    int64_t least, most;
    const char *choices; /* separated by spaces */
    const struct grid_field *fields;
} grid_field;

BARN_INTERNAL extern const grid_field barn_grid_job_fields[];
BARN_INTERNAL extern const grid_field barn_grid_pilot_fields[];

BARN_INTERNAL json_object *barn_grid_parse(const char *text, size_t size, barn_error *err);
BARN_INTERNAL json_object *barn_grid_read_json(const char *path, barn_error *err);
/* Checks an object against its table, drops members that are null, and makes the conversions named above. */
BARN_INTERNAL bool barn_grid_check(json_object *object, const grid_field *fields, barn_error *err);
/* Checks what a table cannot in a job that has passed its table, and puts its steps in the order in which they run. */
BARN_INTERNAL bool barn_grid_order_job(json_object *job, barn_error *err);

/* Whether a path is relative and has no "..". */
BARN_INTERNAL bool barn_grid_path_stays_inside(const char *path);
/* The nearest thing to a text that is a GRID_WORD. */
BARN_INTERNAL char *barn_grid_word(const char *text);
/* A job's text with its number among the copies in place of "{index}". */
BARN_INTERNAL char *barn_grid_expand(const char *text, int64_t index);
/* The same for all the texts in an object or array, in place. */
BARN_INTERNAL void barn_grid_expand_all(json_object *value, int64_t index);
/* 256 random bits, in hexadecimal. */
BARN_INTERNAL char *barn_grid_secret(void);

#endif
