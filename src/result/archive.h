/* archive.h - the compact form of a result, which is read in part. It is a ZIP archive of these members:
 *
 *   barn/index       JSON: {"format": "barn-result-zip/1", "histograms": [NAME...], "orders": {SAMPLE: [K...]}}
 *                    K counts in "histograms". A sample that "orders" leaves out has them all, in that order
 *   barn/outline     JSON: the result as in json.h, with no outputs and no variations
 *   barn/variations  their names                                 \
 *   barn/cuts        the cut flows                                |
 *   barn/summaries                                                | see sections.h
 *   barn/K.nominal   histogram K of every sample                  |
 *   barn/K.varied    the same for the variations that change it  /
 *   NAME.json        for other programs, and not read back: the nominal total of a histogram, where UHI's ZIP form
 *                    has it
 *
 * Ranks, checkpoints and workers send the same archive, without the last kind of member. */
#ifndef BARN_RESULT_ARCHIVE_H
#define BARN_RESULT_ARCHIVE_H

#include "base/buffer.h"
#include <internal/result.h>

#define BARN_ARCHIVE_INDEX "barn/index"

typedef struct barn_stream barn_stream;

bool barn_result_is_chosen(const barn_result_choice *choice, const char *histogram);

/* Appends the archive to `out`. barn_result_unpack reads it. */
BARN_INTERNAL bool barn_result_pack(const barn_result *result, barn_buffer *out, barn_error *err);
/* A failed write is for the caller to find. */
bool barn_archive_write(const barn_result *result, FILE *file, bool for_other_programs, barn_error *err);

bool barn_stream_is_archive(const barn_stream *stream);
barn_archive *barn_archive_open(barn_stream *stream, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_archive, barn_archive_close)

#endif
