/* basket.h - a branch's baskets: where they are, and the entries in them.
 *
 *   basket   key | version, sizes, entry count, end of the data, flag | data | table of where the entries start
 *
 * The data and the table are compressed together. Entries of one size have no table. A tree that was saved without
 * flushing keeps its last baskets in its own record, where the table comes first and nothing is compressed. */
#ifndef BARN_FORMAT_ROOT_BASKET_H
#define BARN_FORMAT_ROOT_BASKET_H

#include "format/root/object.h"
#include "io/codec.h"
#include "io/fetch.h"

/* A view of the lists in a branch's description. */
typedef struct {
    root_value starts, sizes, positions;
    const root_object *kept; /* the baskets inside the tree's record */
    size_t count;
    uint64_t entries;
} root_baskets;

root_baskets root_baskets_of(const root_object *branch);
/* The first entry of a basket; past the last, the branch's number of entries. */
uint64_t root_baskets_start(const root_baskets *baskets, size_t index);
/* The basket that holds an entry, or `count` if none does. */
size_t root_baskets_find(const root_baskets *baskets, uint64_t entry);
/* Where a basket is in the file. The size is 0 for one that is kept in the tree's record. */
barn_range root_baskets_range(const root_baskets *baskets, size_t index);

/* What one thread's tracks share. */
typedef struct {
    barn_fetch *fetch;
    barn_codec codec;
    barn_buffer stored;
    bool tables_hold_end; /* the last number of a table: uproot writes where the data ends, and ROOT a 0 */
} root_loader;

void root_loader_clear(root_loader *loader);

/* A branch as one thread reads it, with the basket that it last loaded. Zero it, and set the first two fields. */
typedef struct {
    root_loader *loader;
    root_baskets baskets;

    size_t index;
    uint64_t first, end; /* its entries; both 0 while there is no basket */
    const uint8_t *data; /* BARN_BUFFER_SLACK bytes may be read past it */
    size_t size;
    bool has_table;         /* the file says where its entries start */
    const uint32_t *starts; /* of each entry in `data`, then `size`; NULL until root_track_delimit */

    const uint8_t *table; /* as stored; NULL if unpacking stopped short of it */
    size_t key_size;
    uint32_t table_mask;
    bool table_of_sizes, was_plain;
    bool guessed_wrong; /* a table was not what the lengths foretold */
    barn_buffer bytes, start_buffer;
} root_track;

/* Empties a buffer, and gives it room for somewhat more than `size` bytes. Memory costs time when it is first touched,
 * so one that is replaced for each slightly larger basket costs several times over. */
bool root_buffer_prepare(barn_buffer *buffer, uint64_t size, barn_error *err);

/* Loads the basket that holds an entry, unless it is the current one. */
bool root_track_load(root_track *track, uint64_t entry, bool with_table, barn_error *err);
/* The lengths of some entries, as running totals of items. */
typedef struct {
    const uint32_t *sums; /* end - first + 1 */
    uint64_t first, end;
    size_t item_size;
} root_lengths;

/* Likewise, for a caller that needs no table because it has the lengths. */
bool root_track_load_counted(root_track *track, uint64_t entry, const root_lengths *lengths, barn_error *err);
/* Sets `starts`. Without a table, entries are as long as `sums` (running totals, one for each entry of the basket and
 * one more) says in proportion, or all alike if that is NULL. */
bool root_track_delimit(root_track *track, const uint32_t *sums, barn_error *err);
/* Fails with the place of the current basket. */
bool root_track_damaged(const root_track *track, const char *how, barn_error *err);
void root_track_clear(root_track *track);

/* The bytes of an entry of the current basket, which has been delimited. */
static inline barn_cursor root_track_entry(const root_track *track, uint64_t entry) {
    const uint32_t *start = track->starts + (entry - track->first);
    return (barn_cursor){.data = track->data + start[0], .size = start[1] - start[0]};
}

#endif
