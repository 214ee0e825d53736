/* output_keys.h - for each output of a plan, a hash of the part of the graph that makes it; and plans for some outputs.
 * An output is here all that has one name, in every variation. */
#ifndef BARN_LANG_OUTPUT_KEYS_H
#define BARN_LANG_OUTPUT_KEYS_H

#include "engine/engine.h"
#include "io/disk_cache.h"
#include "result/piece.h"

/* Two parts of every plan come before its outputs: the totals of the events, and the checks that no output needs. */
enum { BARN_KEY_TOTALS, BARN_KEY_CHECKS, BARN_KEY_FIRST_OUTPUT };

typedef struct {
    barn_key key;
    bool is_complete; /* false where it calls what no hash can vouch for, such as the user's own code */
    barn_piece_kind kind;
    const char *name;
} barn_output_key;

/* All that a run must know of a plan whose outputs it finds in the cache. */
typedef struct {
    GArray *outputs;         /* of barn_output_key, in the order of booking */
    GPtrArray *variations;   /* their names */
    GPtrArray *files;        /* the name and then the digest of each that the compiler opened */
    GPtrArray *asked;        /* the name and then the lack, or "", of each column that was asked for: see asked.h */
    GByteArray *sample_read; /* see barn_plan_options; only in keys that were loaded */
    uint64_t cells, columns, kept_columns;
    /* These are not packed. */
    bool follows_from_text; /* no code of the user's, and no pipe, can have steered the compiler */
    GArray *leaders;        /* for each view, in the order of their making, the column that it came to read */
    GStringChunk *texts;
} barn_plan_keys;

barn_plan_keys *barn_plan_keys_new(void);
void barn_plan_keys_free(barn_plan_keys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_plan_keys, barn_plan_keys_free)

/* With `needed` NULL, the compiler fills in `keys`, which are new. Otherwise they are those of the whole plan, and the
 * plan books all outputs but computes only those of them that are needed. */
typedef struct barn_keying {
    barn_plan_keys *keys;
    const bool *needed;
} barn_keying;

/* barn_plan_compile, which is this with `keying` NULL. */
barn_plan *barn_plan_compile_keyed(barn_analysis *analysis, const barn_plan_options *options, const barn_keying *keying,
                                   barn_error *err);

/* For the compiler, where `keying` may be NULL. The last takes the place of plan_finish. */
void barn_keying_note_file(const barn_keying *keying, barn_analysis *analysis, const char *name, bool is_code);
void barn_keying_note_asked(const barn_keying *keying, const char *name, const char *lack);
void barn_keying_finish(const barn_keying *keying, barn_analysis *analysis, barn_plan *plan, barn_schema schema);

/* The hash of all that a plan follows from, but for the files that it opens. */
barn_key barn_compilation_key(const barn_analysis *analysis, const barn_plan_options *options);
void barn_plan_keys_save(const barn_plan_keys *keys, const barn_plan_options *options, barn_disk_cache *cache,
                         barn_key compilation);
/* NULL unless the files are still the same. They then count as opened by the analysis. */
barn_plan_keys *barn_plan_keys_load(barn_analysis *analysis, barn_disk_cache *cache, barn_key compilation);

#endif
