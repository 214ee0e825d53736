/* error.h - how every function of libbarn reports failure.
 *
 * A function that can fail takes a caller-owned barn_error last, and returns false or NULL after filling it.
 * The library never prints and never exits. Arguments are borrowed unless the function's name says "take". */
#ifndef BARN_ERROR_H
#define BARN_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BARN_API __attribute__((visibility("default")))
#ifdef __cplusplus
#define BARN_BEGIN_DECLS extern "C" {
#define BARN_END_DECLS }
#else
#define BARN_BEGIN_DECLS
#define BARN_END_DECLS
#endif

BARN_BEGIN_DECLS

typedef enum {
    BARN_OK,
    BARN_ERROR_USAGE,       /* an argument or option makes no sense */
    BARN_ERROR_NOT_FOUND,   /* no such file, table or column */
    BARN_ERROR_IO,          /* the system or a server refused a read or a write */
    BARN_ERROR_FORMAT,      /* damaged or ambiguous input */
    BARN_ERROR_UNSUPPORTED, /* sound input that uses a feature which barn does not read */
    BARN_ERROR_ANALYSIS,    /* the analysis text is wrong, or failed on an event */
    BARN_ERROR_LIMIT,       /* past a stated limit, or out of memory */
    BARN_ERROR_CANCELLED,
    BARN_ERROR_FAILED, /* anything else */
} barn_code;

typedef struct {
    barn_code code;
    char message[2048]; /* may span lines; has no final line end */
} barn_error;

/* Fills `err`, which may be NULL. Returns false, so that a function can `return barn_fail(...)`. */
BARN_API bool barn_fail(barn_error *err, barn_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message. Returns false. */
BARN_API bool barn_error_prefix(barn_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The release, such as "0.1.0". */
BARN_API const char *barn_version(void);

/* Frees text or an array that a function of libbarn handed over. */
BARN_API void barn_free(void *memory);

BARN_END_DECLS
#endif
