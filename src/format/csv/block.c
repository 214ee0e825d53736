/* block.c - brings text into blocks, from a file that seeks or from a pipe, and counts its lines. */
#include "format/csv/block.h"
#include <errno.h>

enum { MARGIN = 64, RAW_PIECE = 64 << 10 };

bool barn_csv_input_open(csv_input *input, barn_stream *stream, const char *encoding, barn_error *err) {
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    if (!encoding && size >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0))
        encoding = "UTF-16";
    *input = (csv_input){.stream = stream, .sequential = encoding || barn_stream_size(stream) < 0};
    if (!encoding) return true;
    GIConv converter = g_iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return barn_fail(err, BARN_ERROR_USAGE, "--encoding: '%s' is unknown", encoding);
    input->converter = converter;
    return true;
}

void barn_csv_input_close(csv_input *input) {
    if (input->converter) g_iconv_close(input->converter);
    barn_buffer_clear(&input->raw);
    barn_buffer_clear(&input->ahead);
}

static bool read_raw(csv_input *input, uint64_t offset, char *out, size_t size, size_t *got, barn_read_cost *cost,
                     barn_error *err) {
    int64_t total = barn_stream_size(input->stream);
    if (total < 0) return barn_stream_read(input->stream, out, size, got, cost, err);
    *got = offset < (uint64_t)total ? MIN(size, total - offset) : 0;
    return *got == 0 || barn_stream_read_at(input->stream, offset, *got, out, cost, err);
}

/* Replaces `ahead` by the next piece of the file, converted. */
static bool convert_piece(csv_input *input, barn_read_cost *cost, barn_error *err) {
    size_t kept = input->raw.size, got;
    char *piece = barn_buffer_extend(&input->raw, RAW_PIECE, 1, err);
    if (!piece || !read_raw(input, input->raw_taken, piece, RAW_PIECE, &got, cost, err)) return false;
    input->raw_taken += got;
    input->ended = got < RAW_PIECE;

    size_t left = kept + got, room = 4 * left;
    if (!barn_buffer_resize(&input->ahead, room, 1, err)) return false;
    char *from = input->raw.data, *to = input->ahead.data;
    if (g_iconv(input->converter, &from, &left, &to, &room) == (gsize)-1 && (errno == EILSEQ || input->ended))
        return barn_fail(err, BARN_ERROR_FORMAT, "byte %" PRIu64 " is no text in this encoding; see --encoding",
                         input->raw_taken - left);
    memmove(input->raw.data, from, left);
    input->raw.size = left;
    input->ahead.size -= room;
    input->ahead_used = 0;
    return true;
}

static bool read_on(csv_input *input, char *out, size_t size, size_t *got, barn_read_cost *cost, barn_error *err) {
    for (*got = 0; *got < size;) {
        size_t piece = MIN(size - *got, input->ahead.size - input->ahead_used);
        if (piece) {
            memcpy(out + *got, (char *)input->ahead.data + input->ahead_used, piece);
            input->ahead_used += piece;
        } else if (input->ended) {
            break;
        } else if (input->converter) {
            if (!convert_piece(input, cost, err)) return false;
        } else {
            if (!read_raw(input, input->raw_taken, out + *got, size - *got, &piece, cost, err)) return false;
            input->raw_taken += piece;
            input->ended = piece < size - *got;
        }
        *got += piece;
    }
    return true;
}

void barn_csv_block_start(csv_block *block, uint64_t offset, uint64_t first_line) {
    block->offset = offset;
    block->first_line = first_line;
    block->size = block->rows = block->bounds.size = 0;
    block->final = false;
}

bool barn_csv_block_fill(csv_block *block, size_t size, barn_error *err) {
    if (block->final || size <= block->size) return true;
    if (!barn_buffer_resize(&block->memory, MARGIN + size + 1, 1, err)) return false;
    if (block->size == 0) memset(block->memory.data, '\n', MARGIN);
    block->text = (char *)block->memory.data + MARGIN;
    char *out = block->text + block->size;
    size_t wanted = size - block->size, got;
    if (block->input->sequential
            ? !read_on(block->input, out, wanted, &got, block->cost, err)
            : !read_raw(block->input, block->offset + block->size, out, wanted, &got, block->cost, err))
        return false;
    block->size += got;
    block->final = got < wanted;
    memset(block->text + block->size, '\n', BARN_BUFFER_SLACK);
    return true;
}

bool barn_csv_block_unread(csv_block *block, size_t position, barn_error *err) {
    csv_input *input = block->input;
    size_t size = block->size - position, waiting = input->ahead.size - input->ahead_used;
    if (size > input->ahead_used) {
        if (!barn_buffer_resize(&input->ahead, size + waiting, 1, err)) return false;
        memmove((char *)input->ahead.data + size, (char *)input->ahead.data + input->ahead_used, waiting);
        input->ahead_used = size;
    }
    input->ahead_used -= size;
    if (size) memcpy((char *)input->ahead.data + input->ahead_used, block->text + position, size);
    return true;
}

void barn_csv_block_clear(csv_block *block) {
    barn_buffer_clear(&block->memory);
    barn_buffer_clear(&block->bounds);
}

/* CR LF counts at its CR, so text[-1] is read too. Byte-wide sums let the compiler use whole vectors. */
static uint64_t count_line_ends(const char *text, size_t size) {
    uint64_t total = 0;
    for (size_t run; size; text += run, size -= run) {
        run = MIN(size, 240);
        const char *before = text - 1;
        uint8_t count = 0;
        for (size_t i = 0; i < run; i++) count += (text[i] == '\r') | ((text[i] == '\n') & (before[i] != '\r'));
        total += count;
    }
    return total;
}

uint64_t barn_csv_line_at(const csv_block *block, const char *place) {
    if (block->first_line) return block->first_line + count_line_ends(block->text, place - block->text);
    g_auto(csv_block) piece = {.input = block->input};
    uint64_t line = 1, end = block->offset + (place - block->text);
    char before = '\n';
    for (uint64_t offset = 0; offset < end; offset += piece.size) {
        barn_csv_block_start(&piece, offset, 0);
        if (!barn_csv_block_fill(&piece, MIN(end - offset, CSV_BLOCK), NULL) || piece.final) break;
        piece.text[-1] = before;
        line += count_line_ends(piece.text, piece.size);
        before = piece.text[piece.size - 1];
    }
    return line;
}
