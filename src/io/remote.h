/* remote.h - a file on a server, with the retries that every transport shares. */
#ifndef BARN_IO_REMOTE_H
#define BARN_IO_REMOTE_H

#include "io/stream.h"

typedef struct barn_remote barn_remote;

/* `head` receives up to BARN_STREAM_HEAD bytes. A caller that has other replicas to try is not `patient`. */
barn_remote *barn_remote_open(const char *url, bool patient, uint64_t *size, uint8_t *head, barn_error *err);
/* From any thread. The ranges lie within the file. */
bool barn_remote_read(barn_remote *remote, const barn_range *ranges, size_t count, uint64_t *requests, barn_error *err);
/* The server's entity tag or time of the file, or NULL. */
const char *barn_remote_tag(const barn_remote *remote);
void barn_remote_close(barn_remote *remote);

bool barn_remote_upload(const char *url, int fd, uint64_t size, bool replace, barn_error *err);

#endif
