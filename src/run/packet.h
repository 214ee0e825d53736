/* packet.h - batches of one schema, copied into bytes that can wait for their turn or travel to another rank. */
#ifndef BARN_RUN_PACKET_H
#define BARN_RUN_PACKET_H

#include "base/arena.h"
#include "source/columns.h"
#include <barn/run.h>

/* Starts a packet in an empty buffer. `shape` gives the schema and the skim names. */
bool barn_packet_begin(barn_buffer *packet, const barn_place *place, const barn_batch *shape, barn_error *err);
/* Adds a batch that has the columns of `shape` in any order, in those types or narrower ones. */
bool barn_packet_add(barn_buffer *packet, const barn_batch *shape, const barn_batch *batch, barn_error *err);

/* A packet as it is read. It points into the bytes. */
typedef struct {
    size_t size;      /* in bytes; another packet may follow */
    barn_place place; /* with no source */
    barn_batch shape;
    size_t count;
    barn_batch *batches;
} barn_packet;

/* Whether bytes from outside, aligned to 16, are one packet. */
bool barn_packet_is_sound(const void *bytes, size_t size);
/* `bytes` are aligned to 16, and are known to be a packet: nothing is checked. */
barn_packet barn_packet_read(const void *bytes, barn_arena *arena);

/* A batch of no rows with a copy of the schema and skim names of `shape`. */
barn_batch barn_shape_copy(barn_arena *arena, const barn_batch *shape);
/* The number of the field of that name, or SIZE_MAX. `guess` is tried first. */
size_t barn_schema_find(barn_schema schema, const char *name, size_t guess);

#endif
