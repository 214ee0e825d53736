/* files.h - the files that an analysis has opened, each with a digest of what it held then.
 * Which they are depends on the sample and the schema, so the list grows as plans are compiled. Any thread may ask. */
#ifndef BARN_LANG_FILES_H
#define BARN_LANG_FILES_H

#include "base/base.h"
#include <barn/analysis.h>
#include <internal/analysis.h>

typedef struct {
    const char *name;   /* as the text spells it */
    const char *path;   /* absolute, or a name under /store/ */
    const char *digest; /* of its bytes */
} barn_opened_file;

/* The absolute path of each file that was read: the text, its imports, and the opened ones. NULL past the last. */
BARN_INTERNAL const char *barn_analysis_file_at(barn_analysis *analysis, size_t index);
/* What the loaders have read, with the headers of C files. NULL past the last; it lasts as long as the analysis. */
const barn_opened_file *barn_analysis_opened_at(barn_analysis *analysis, size_t index);
/* Counts a file among the opened ones, as for the part of a run that a checkpoint holds. */
const barn_opened_file *barn_analysis_open_file(barn_analysis *analysis, const char *name, barn_error *err);

/* How many inputs one must compile for, to see every file opened. */
typedef enum { BARN_FILES_NONE, BARN_FILES_BY_SAMPLE, BARN_FILES_BY_INPUT } barn_file_choice;
barn_file_choice barn_analysis_file_choice(const barn_analysis *analysis);
/* Says whether that was done. If it could not be, a bundle also carries what the text's strings name. */
void barn_analysis_set_files_known(barn_analysis *analysis, bool known);
/* Adds to those strings. */
void barn_analysis_mention(barn_analysis *analysis, const char *text);

/* Keeps plans that a later run may use, or NULL, and gives back those that it kept before. The array frees its items.
 */
GPtrArray *barn_analysis_swap_spare_plans(barn_analysis *analysis, GPtrArray *plans);

/* The caller frees what these return. */

/* The digest of the texts and their imports, with the cuts and the binning. */
char *barn_analysis_text_digest(const barn_analysis *analysis);
/* The hash by which a checkpoint of version 1 knows its analysis. It has the files that the strings of the text name.
 * Sets `vouches` to whether these are all that were opened, and no function was handed in. */
char *barn_analysis_first_hash(barn_analysis *analysis, bool *vouches, barn_error *err);
char *barn_digest(const void *bytes, size_t size);

uint64_t barn_analysis_seed(const barn_analysis *analysis);
/* The name of each function that was handed in, or NULL past the last. `digest` stands for its code. */
const char *barn_analysis_function_at(const barn_analysis *analysis, size_t index, const char **digest);

#endif
