/* transport.h - what a way of reaching files on a server provides. Each is a module that exports one such table. */
#ifndef BARN_IO_TRANSPORT_H
#define BARN_IO_TRANSPORT_H

#include <glib.h>

G_BEGIN_DECLS
#include "io/stream.h"

/* A failure with BARN_ERROR_IO may pass, and is tried again; any other is final. Messages leave out the URL. */
typedef struct {
    /* Also reads the first BARN_STREAM_HEAD bytes, or all that there are. */
    void *(*open)(const char *url, unsigned timeout_s, uint64_t *size, uint8_t *head, barn_error *err);
    /* From any thread. The ranges ascend, lie within the file, are not empty and do not overlap. */
    bool (*read)(void *file, const barn_range *ranges, size_t count, uint64_t *requests, barn_error *err);
    /* What the server says that any rewrite changes, as it was at the opening; or NULL. */
    const char *(*tag)(void *file);
    void (*close)(void *file);
    /* Stores the content of a local file at `temporary`, beside `url`, and then renames it. */
    bool (*upload)(const char *url, const char *temporary, unsigned timeout_s, int fd, uint64_t size, bool replace,
                   barn_error *err);
} barn_transport;

BARN_API extern const barn_transport barn_module_transport;
G_END_DECLS

#endif
