/* identity.h - keeps apart what was made from different things.
 *
 * A run is made from its text, the files that it opens, the code of the functions handed in, the seed, the samples'
 * constants and barn's build. Its result records these under the key "made_from", beside the inputs that it covers. */
#ifndef BARN_IDENTITY_H
#define BARN_IDENTITY_H

#include <barn/result.h>
#include <barn/run.h>

BARN_BEGIN_DECLS

/* Fails, and says why, unless the sum of the two is what one run over all their inputs would give. The builds may
 * differ. With `force`, it fails only for bins that have no sum: those of profiles, and those with unlike labels. */
BARN_API bool barn_result_check_merge(const barn_result *a, const barn_result *b, bool force, barn_error *err);
/* Fails if a sum of results was made from skims that overlap. It opens them, and passes over those that do not open. */
BARN_API bool barn_result_check_skims(const barn_result *sum, barn_error *err);
/* For a result that was loaded from a ROOT file: words for an object of the file that is not in it; or NULL. */
BARN_API const char *barn_result_left_out(const barn_result *result);

/* As barn_run, but the checkpoint stays, with the whole result in it. The caller removes it once that is safe. */
BARN_API barn_result *barn_run_keeping_checkpoint(barn_analysis *analysis, barn_dataset *dataset,
                                                  const barn_run_options *options, barn_error *err);

BARN_END_DECLS
#endif
