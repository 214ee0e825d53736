/* byteranges.h - puts the body of an HTTP answer into the ranges that were asked for (RFC 9110, section 14).
 *
 * A server may reorder the ranges, join them or leave some out, so each part is placed by its own Content-Range.
 * The body of a multipart answer is, for each part:  CRLF --BOUNDARY CRLF  headers CRLF  CRLF  bytes */
#ifndef BARN_IO_BYTERANGES_H
#define BARN_IO_BYTERANGES_H

#include "io/stream.h"

#define BARN_SIZE_UNKNOWN UINT64_MAX

/* Start it with the first four members set. */
typedef struct {
    const barn_range *ranges; /* ascending and apart */
    uint64_t *filled;         /* how much of each has arrived */
    size_t count;
    uint64_t file_size; /* or BARN_SIZE_UNKNOWN, until a part tells */

    enum { BYTERANGES_BOUNDARY, BYTERANGES_HEADERS, BYTERANGES_PART } state;
    uint64_t offset, left; /* of the part's next byte */
    uint64_t received, framing;
    char line[128]; /* the start of one */
    size_t line_size;
} barn_byteranges;

/* For an answer that is one part: the value of its Content-Range header. */
BARN_INTERNAL bool barn_byteranges_single(barn_byteranges *body, const char *content_range, barn_error *err);
/* The next bytes of the body. */
BARN_INTERNAL bool barn_byteranges_feed(barn_byteranges *body, const char *bytes, size_t size, barn_error *err);

#endif
