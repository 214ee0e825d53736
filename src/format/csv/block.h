/* block.h - a stretch of a file's text in memory, with the places of its rows' cells. */
#ifndef BARN_FORMAT_CSV_BLOCK_H
#define BARN_FORMAT_CSV_BLOCK_H

#include "base/buffer.h"
#include "format/csv/dialect.h"
#include "io/stream.h"
#include <internal/source.h>

/* Partition k holds the rows that begin in the k-th CSV_BLOCK bytes after the header. Summaries are rounded once a
 * partition, so a change of this size changes their last bits. Text and bounds fit a core's cache together. */
#ifndef CSV_BLOCK
#define CSV_BLOCK (512 << 10)
#endif
enum { CSV_LONGEST_ROW = 64 * CSV_BLOCK };

/* A file's bytes as UTF-8. If it is `sequential`, they are read in order and by one thread at a time. */
typedef struct {
    barn_stream *stream;
    bool sequential;
    GIConv converter;   /* or NULL */
    barn_buffer raw;    /* what the converter has yet to take */
    uint64_t raw_taken; /* from the stream */
    barn_buffer ahead;  /* text to hand out before any more is read, from `ahead_used` on */
    size_t ahead_used;
    bool ended; /* nothing follows `ahead` */
} csv_input;

/* `encoding` is NULL for UTF-8, or for UTF-16 with its byte order mark. */
bool barn_csv_input_open(csv_input *input, barn_stream *stream, const char *encoding, barn_error *err);
void barn_csv_input_close(csv_input *input);

/* In memory: 64 bytes of margin, `size` bytes of text, and a line end as a sentinel. The margin's last byte is the
 * one before the text, where line numbers are counted. */
typedef struct {
    csv_input *input;
    barn_read_cost *cost; /* or NULL */
    barn_buffer memory;
    char *text;
    size_t size;
    uint64_t offset;     /* of the text in the file */
    uint64_t first_line; /* the number of the line at `text`; 0 if it has not been counted */
    bool final;          /* the file ends with the text */
    barn_buffer bounds;  /* uint32_t: width + 1 for each row, counted from memory.data */
    size_t rows;
} csv_block;

/* Empties the block, to hold the text from `offset` on. */
void barn_csv_block_start(csv_block *block, uint64_t offset, uint64_t first_line);
/* Reads on until the block has `size` bytes or is final. `text` may move. */
bool barn_csv_block_fill(csv_block *block, size_t size, barn_error *err);
/* Gives the text from `position` on back to a sequential input, for the next block. */
bool barn_csv_block_unread(csv_block *block, size_t position, barn_error *err);
void barn_csv_block_clear(csv_block *block);

/* The number of the line that holds `place`. This may read all of the file before it. */
uint64_t barn_csv_line_at(const csv_block *block, const char *place);

/* Adds the rows that begin from *position up to `limit`, and moves *position past them. It stops early, with no
 * error, at a record that the block does not hold to its end. */
bool barn_csv_index(csv_block *block, const csv_dialect *dialect, size_t *position, size_t limit, barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(csv_block, barn_csv_block_clear)

#endif
