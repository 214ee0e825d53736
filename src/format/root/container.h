/* container.h - the shell of a ROOT file: its header, directories, keys and compressed records.
 *
 *   file     "root", version, position of the first key, ... ; then records
 *   record   a key (sizes, position, class, name, cycle), then one object, perhaps compressed (root_blocks.h)
 *   folder   a record that points at a list of keys
 *
 * Numbers are big-endian. Positions take 8 bytes in place of 4 where a version number says so. */
#ifndef BARN_FORMAT_ROOT_CONTAINER_H
#define BARN_FORMAT_ROOT_CONTAINER_H

#include "base/arena.h"
#include "base/buffer.h"
#include "format/root/streamer.h"

typedef struct barn_stream barn_stream;

typedef struct {
    uint64_t position;    /* of the record in the file */
    uint64_t folder;      /* the position of the record of its folder */
    uint32_t record_size; /* with the key */
    uint32_t object_size; /* once decompressed */
    uint32_t date;        /* of its writing, packed */
    uint16_t key_size;
    int cycle;
    const char *class_name;
    const char *path; /* such as "dir/tree", without the cycle */
} barn_root_key;

/* Constant once open, but for what it reads on demand under its lock: any thread may use it. */
typedef struct barn_root_container barn_root_container;

/* Takes over the stream, on failure too. */
barn_root_container *barn_root_container_open(barn_stream *stream, barn_error *err);
void barn_root_container_close(barn_root_container *container);
barn_stream *barn_root_container_stream(const barn_root_container *container);
/* The file's UUID as text. */
const char *barn_root_container_uuid(const barn_root_container *container);
/* Whether its writer died or is still at work, so that the file holds only what was last saved. */
bool barn_root_container_is_unclosed(const barn_root_container *container);

/* The highest cycle of every object in every directory. Keys live as long as the container. */
const barn_root_key *barn_root_keys(barn_root_container *container, size_t *count, barn_error *err);
/* Finds "dir/name", or "dir/name;CYCLE". Lists only the directories on the way. */
const barn_root_key *barn_root_key_find(barn_root_container *container, const char *path, barn_error *err);
bool barn_root_key_is_folder(const barn_root_key *key);
/* The file's streamer info, which is read on first use. */
const root_classes *barn_root_classes(barn_root_container *container, barn_error *err);

/* Sets `object` to the key's object, decompressed. */
bool barn_root_record_read(barn_root_container *container, const barn_root_key *key, barn_buffer *object,
                           barn_error *err);

/* Reads a key from its first byte to the end of its title. `path` and `class_name` are left to the caller. */
barn_root_key barn_root_key_parse(barn_cursor *c, root_text *class_name, root_text *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_root_container, barn_root_container_close)

#endif
