/* pages.h - reads the elements of a track within a cluster, and holds one unpacked page of it. */
#ifndef BARN_FORMAT_RNTUPLE_PAGES_H
#define BARN_FORMAT_RNTUPLE_PAGES_H

#include "format/rntuple/layout.h"
#include "io/codec.h"

/* What the cursors of one reader share. */
typedef struct {
    const rntuple_descriptor *descriptor;
    const rntuple_cluster *cluster;
    barn_fetch *fetch;
    barn_codec codec;
    barn_buffer stored, unpacked;
} rntuple_pager;

/* Start it as {.track = ..., .type = ...}. */
typedef struct {
    const rntuple_track *track;
    barn_type type; /* what reals become */

    const rntuple_cluster *cluster; /* that the following describe */
    const rntuple_encoding *encoding;
    const rntuple_run *run; /* or NULL */
    uint64_t zeros;         /* elements before the first page */
    uint64_t count;         /* with those */

    const rntuple_page *page; /* the one in `bytes`, or NULL; a page of indices is held decoded */
    barn_buffer bytes;
} rntuple_cursor;

/* The pages of a track in a cluster, or NULL. */
const rntuple_run *rntuple_track_run(const rntuple_descriptor *descriptor, const rntuple_track *track,
                                     const rntuple_cluster *cluster, uint32_t *column);

/* Fails unless the pager's cluster has these elements. */
bool rntuple_cursor_check(rntuple_cursor *cursor, const rntuple_pager *pager, uint64_t first, uint64_t count,
                          barn_error *err);
/* Decodes elements that have been checked, each into `width` bytes. */
bool rntuple_cursor_read(rntuple_cursor *cursor, rntuple_pager *pager, uint64_t first, size_t count, size_t width,
                         void *out, barn_error *err);

#endif
