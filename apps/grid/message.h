/* message.h - the JSON that clients, the server and pilots exchange, and the tables that it is checked against.
 * A message is checked once, where it arrives; after that the getters below cannot go wrong. */
#ifndef BARN_GRID_MESSAGE_H
#define BARN_GRID_MESSAGE_H

#include "base/json.h"

typedef json_object grid_json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(grid_json, json_object_put)

/* The limits that docs/limits.md states. */
enum {
    GRID_MAX_MESSAGE = 8 << 20, /* bytes */
    GRID_MAX_TEXT = 1 << 17,    /* bytes in one string */
    GRID_MAX_JOBS = 100000,     /* in one submission */
    GRID_MAX_LIST = 10000,      /* ids, files or names in one list */
    GRID_MAX_LOG = 16 << 10,    /* bytes of a job's output that the database keeps, for each stream */
    GRID_MAX_ARCHIVE = 1 << 30, /* bytes, packed */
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
    size_t list; /* if not 0, the value is an array of at most so many; a lone value becomes an array */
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
/* 256 random bits, in hexadecimal. */
BARN_INTERNAL char *barn_grid_secret(void);

static inline grid_json *member(const grid_json *object, const char *key) {
    return json_object_object_get(object, key);
}
static inline const char *text_of(const grid_json *object, const char *key) {
    return json_object_get_string(member(object, key));
}
static inline const char *text_or(const grid_json *object, const char *key, const char *otherwise) {
    return member(object, key) ? text_of(object, key) : otherwise;
}
static inline bool text_is(const grid_json *object, const char *key, const char *text) {
    return g_strcmp0(text_of(object, key), text) == 0;
}
static inline int64_t integer_of(const grid_json *object, const char *key) {
    return json_object_get_int64(member(object, key));
}
static inline int64_t integer_or(const grid_json *object, const char *key, int64_t otherwise) {
    return member(object, key) ? integer_of(object, key) : otherwise;
}
static inline double number_of(const grid_json *object, const char *key) {
    return json_object_get_double(member(object, key));
}
static inline double number_or(const grid_json *object, const char *key, double otherwise) {
    return member(object, key) ? number_of(object, key) : otherwise;
}
static inline bool flag_of(const grid_json *object, const char *key) {
    return json_object_get_boolean(member(object, key));
}

static inline size_t length_of(const grid_json *array) { return array ? json_object_array_length(array) : 0; }
static inline grid_json *item_at(const grid_json *array, size_t i) { return json_object_array_get_idx(array, i); }
static inline const char *text_at(const grid_json *array, size_t i) {
    return json_object_get_string(item_at(array, i));
}
static inline bool list_has(const grid_json *array, const char *text) {
    for (size_t i = 0; i < length_of(array); i++)
        if (g_strcmp0(text_at(array, i), text) == 0) return true;
    return false;
}

/* The setters take over `value`, and leave out what is NULL. */
static inline grid_json *put(grid_json *object, const char *key, grid_json *value) {
    if (value) json_object_object_add(object, key, value);
    return value;
}
static inline void put_text(grid_json *object, const char *key, const char *text) {
    if (text) put(object, key, json_object_new_string(text));
}
static inline void put_integer(grid_json *object, const char *key, int64_t value) {
    put(object, key, json_object_new_int64(value));
}
static inline void put_number(grid_json *object, const char *key, double value) {
    put(object, key, json_object_new_double(value));
}
static inline void put_flag(grid_json *object, const char *key, bool value) {
    put(object, key, json_object_new_boolean(value));
}
/* Shares the member `key` of `from`. */
static inline void put_same(grid_json *object, const char *key, const grid_json *from) {
    put(object, key, json_object_get(member(from, key)));
}
static inline grid_json *append(grid_json *array, grid_json *value) {
    json_object_array_add(array, value);
    return value;
}
static inline void append_text(grid_json *array, const char *text) { append(array, json_object_new_string(text)); }
/* A new object with one member. */
static inline grid_json *object_with(const char *key, grid_json *value) {
    grid_json *object = json_object_new_object();
    put(object, key, value);
    return object;
}

/* The text lives until the value changes or is written again. */
static inline const char *as_text(grid_json *value) {
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

#endif
