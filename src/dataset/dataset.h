/* dataset.h - the inside of a dataset. */
#ifndef BARN_DATASET_DATASET_H
#define BARN_DATASET_DATASET_H

#include "base/arena.h"
#include "base/owned.h"
#include <barn/run.h>
#include <internal/analysis.h>
#include <internal/dataset.h>
#include <internal/result.h>
#include <internal/run.h>
#include <internal/source.h>
#include <pthread.h>

typedef struct barn_cache barn_cache;
typedef struct barn_disk_cache barn_disk_cache;
typedef struct barn_unique barn_unique;

/* A further file of an input, with more columns for the same events. */
typedef struct {
    const char *url;     /* a table is named as in FILE:TABLE; the dataset's table and settings do not apply */
    const char *name;    /* to put before its columns; or NULL */
    const char *key;     /* NULL for one by position. With a key, `url` may be a pattern or a list of files */
    barn_source *source; /* if it came open; or NULL */
} barn_friend;

/* How much of an input a limit leaves. Zeroed, it leaves all. */
typedef struct {
    uint64_t events;
    uint64_t partitions;  /* that hold these; a stream counts its events as they come instead */
    uint64_t before_last; /* the events before the last of those partitions */
    double file_share;    /* of the input's events; 0 if that is not known */
    double sample_share;  /* of the events of its sample that are read, where that states one total; or 0 */
} barn_head;

typedef struct {
    const char *url;
    const barn_friend *friends;
    size_t friend_count;
    barn_source *source;       /* if it came open, or cannot be opened twice; or NULL */
    const barn_sample *sample; /* or NULL */
    bool unchecked;            /* a local path that nobody has seen to exist */
    bool drained;              /* a stream in `source` that a traversal has begun to read */
    bool warned;               /* its warning is among the dataset's */
    barn_head head;
    barn_unique *unique;    /* the inputs that it shares no event with; or NULL */
    size_t unique_position; /* among those */
} barn_member;

struct barn_dataset {
    barn_arena arena; /* all names and samples */
    const char *table;
    const char **settings;
    GArray *inputs;     /* of barn_member; those of a sample are adjacent */
    GHashTable *places; /* of char, or NULL: each sample's inputs, as inputs.c resolves them */
    bool local;
    uint64_t limit; /* of events in each sample, or 0 */

    pthread_mutex_t lock; /* while runs share the dataset, guards the arena, held pipes, and what follows */
    GHashTable *used;     /* the names of the columns that runs have read */
    GHashTable *heeded;   /* the options that some input is known to heed */
    GHashTable *lenders;  /* by sample, the source whose columns an input without any takes; or NULL */
    GHashTable *lookups;  /* the friends by key that several inputs have */
    GPtrArray *warnings;  /* of the inputs that were opened, each once */
    guint warnings_told;
    const barn_schema *schema;
    barn_cache *cache; /* or NULL */
};

static inline barn_member *barn_dataset_member(const barn_dataset *dataset, size_t input) {
    return &g_array_index(dataset->inputs, barn_member, input);
}

/* Copies the names, and takes over the reference to a source. */
void barn_dataset_append(barn_dataset *dataset, barn_member input);
/* Copies the names, and adds a reference to a source. Call it before the dataset is read. */
void barn_dataset_add_friend(barn_dataset *dataset, size_t input, barn_friend added);
/* As barn_dataset_add, with relative paths counted from `directory` (or NULL). */
bool barn_dataset_add_to_sample(barn_dataset *dataset, const char *input, const char *directory,
                                const barn_sample *sample, barn_error *err);
/* A copy that lives as long as the dataset. */
const barn_sample *barn_dataset_copy_sample(barn_dataset *dataset, const barn_sample *sample);
bool barn_dataset_has_several_samples(const barn_dataset *dataset);
bool barn_url_is_local_path(const char *url);
bool barn_url_is_pipe(const char *url);
/* The next warning about an input that nobody has been told, or NULL. */
const char *barn_dataset_next_warning(barn_dataset *dataset);
/* The text of a local file that lists inputs, if its size is within the limit. The caller frees it. */
char *barn_read_listing(const char *path, size_t *size, barn_error *err);

void barn_dataset_note_used(barn_dataset *dataset, const barn_source *source, const size_t *columns, size_t count);
/* As barn_dataset_open, for a caller that goes on to read: it fails for a pipe that was read before. If the input is
 * more than a file's own table, each of its files is read through `disk`, unless that is NULL. */
barn_source *barn_dataset_open_to_read(barn_dataset *dataset, size_t input, barn_disk_cache *disk, barn_error *err);
/* The URL under which other processes and later runs know the input. The caller frees it. */
char *barn_url_absolute(const char *url);

/* The limit and the heads, as members of a packed dataset. The second is false if they are malformed. */
void barn_dataset_pack_limit(const barn_dataset *dataset, json_object *packed);
bool barn_dataset_unpack_limit(barn_dataset *dataset, json_object *packed);

#endif
