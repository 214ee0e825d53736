/* analysis.h - the inside of a barn_analysis. */
#ifndef BARN_LANG_ANALYSIS_H
#define BARN_LANG_ANALYSIS_H

#include "base/owned.h"
#include "engine/engine.h"
#include "functions/load.h"
#include "lang/files.h"
#include "lang/parse/syntax.h"
#include <pthread.h>

typedef enum { ANALYSIS_STATEMENTS, ANALYSIS_SELECT, ANALYSIS_DRAW } analysis_kind;

typedef struct {
    const char *key; /* a module's path, or what identifies a function */
    site_file file;
    barn_function function;
    size_t results;          /* of a function that was handed in, if it gives several: see call_target */
    const char *digest;      /* of the code of a function that was handed in */
    const char *file_digest; /* of a loaded function that barn itself computes from that file; or NULL */
    const char *note;        /* what to tell the user of this name; or NULL */
} analysis_part;

/* Whether `opened` is known to hold all files that a run will open. */
typedef enum { FILES_NOT_SOUGHT, FILES_KNOWN, FILES_IN_DOUBT } files_state;

struct barn_analysis {
    barn_arena arena;
    analysis_kind kind;
    site_file main;
    site_file draw_where, draw_weight; /* the text is NULL if there is none */
    barn_binning binning;
    pile cuts;        /* site_file */
    pile modules;     /* analysis_part */
    pile handed_in;   /* analysis_part */
    pile foreign;     /* analysis_part: see barn_analysis_note_foreign */
    pile texts;       /* char: the paths of the main file and of the modules */
    pile mentioned;   /* char: strings in the texts, as patterns, which may name files */
    pile sample_uses; /* see sample_uses.h */
    bool loads_files, asks_for_columns, names_keep;
    uint64_t seed;
    const char *variations; /* patterns with commas between them, or NULL for all */
    const char *directory;
    /* For an unpacked analysis. */
    GHashTable *bundled; /* a file's name to the path of its copy */
    pile carried;        /* char: those names in order */
    const char *copies;  /* their directory */
    pthread_mutex_t lock;
    pile loaded;                 /* analysis_part, under the lock */
    barn_outside_cache unpacked; /* likewise */
    pile opened;                 /* barn_opened_file, likewise */
    pile asked;                  /* analysis_part, likewise: see asked.h */
    files_state files;           /* likewise */
    GPtrArray *spare_plans;      /* likewise: see barn_analysis_swap_spare_plans */
};

barn_analysis *analysis_alloc(analysis_kind kind, const char *directory);
/* Checks the syntax of a text, reads what it imports, and keeps a clean copy in `out`. */
bool analysis_add_text(barn_analysis *a, const char *name, const char *text, size_t size, bool expression,
                       site_file *out, barn_error *err);
/* Weights the entries of an analysis that barn_analysis_draw made. */
bool analysis_set_draw_weight(barn_analysis *a, const char *weight, barn_error *err);
/* Where to read a file that the text names. The caller frees the path.
 * NULL if the analysis is unpacked and lacks the file: one of that name on this machine may be any other. */
char *analysis_path(const barn_analysis *a, const char *name);
/* "dir/name.barn" for dir.name. */
char *analysis_module_file(barn_arena *arena, const char *module);
static inline bool analysis_is_recipe(const char *file) { return g_str_has_prefix(file, "barn/"); }
const analysis_part *analysis_find(const pile *parts, const char *key);
analysis_part *analysis_add_part(barn_analysis *a, pile *parts, const char *key);
/* With the lock held. */
const barn_opened_file *analysis_find_opened(const barn_analysis *a, const char *name);
/* The digest of the program or library that a function lies in, and its place there. */
const char *analysis_digest_code(barn_analysis *a, const barn_function *function);
/* Loads a function once; it lasts as long as the analysis. */
const barn_function *analysis_outside(barn_analysis *a, barn_outside_kind kind, const char *file, const char *name,
                                      barn_error *err);

#endif
