/* spool.h - a file of packets, in which rows travel from a job to its client.
 *
 *   spool:   record ...
 *   record:  the packet's size | its size as stored | XXH3 of what is stored | the packet, as a frame of zstd
 *
 * Packets are in the layout of one build of barn, so a spool is never kept. */
#ifndef BARN_RUN_SPOOL_H
#define BARN_RUN_SPOOL_H

#include "io/codec.h"
#include "run/packet.h"
#include <barn/output.h>

bool barn_spool_write(barn_output *spool, const barn_buffer *packet, barn_codec *codec, barn_error *err);

typedef struct {
    uint64_t size, stored_size, checksum;
} barn_spool_head;

/* Reads the record at *offset, and moves that to the next. The spool has `size` bytes. */
bool barn_spool_read(int fd, uint64_t size, uint64_t *offset, barn_spool_head *head, barn_buffer *stored,
                     barn_error *err);
/* Gives a packet that barn_packet_read can take, or else BARN_ERROR_FORMAT. Any thread may call it. */
bool barn_spool_unpack(const barn_spool_head *head, const barn_buffer *stored, barn_buffer *packet, barn_error *err);

#endif
