/* error.c - builds error messages. */
#include "base/base.h"
#include <errno.h>
#include <stdio.h>

bool barn_fail(barn_error *err, barn_code code, const char *format, ...) {
    if (!err) return false;
    char message[sizeof err->message]; /* an argument may point into err->message */
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    err->code = code;
    g_strlcpy(err->message, message, sizeof err->message);
    return false;
}

bool barn_error_prefix(barn_error *err, const char *format, ...) {
    if (!err) return false;
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    return barn_fail(err, err->code, "%s: %s", context, err->message);
}

bool barn_fail_take_gerror(barn_error *err, barn_code code, GError *error) {
    barn_fail(err, code, "%s", error->message);
    g_error_free(error);
    return false;
}

bool barn_fail_errno(barn_error *err, const char *format, ...) {
    int number = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    char text[128];
    return barn_fail(err, number == ENOENT ? BARN_ERROR_NOT_FOUND : BARN_ERROR_IO, "%s: %s", context,
                     strerror_r(number, text, sizeof text));
}
