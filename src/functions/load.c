/* load.c - hands a file to the loader for its kind. */
#include "functions/loaders.h"
#include "functions/predictor/predictor.h"

void barn_outside_cache_clear(barn_outside_cache *cache) { g_clear_pointer(&cache->files, g_hash_table_unref); }

bool barn_outside_load(barn_outside_cache *cache, barn_outside_kind kind, const char *path, const char *name,
                       barn_function *out, barn_error *err) {
    bool ok = false;
    switch (kind) {
    case BARN_OUTSIDE_CORRECTION: ok = barn_correction_load(cache, path, name, out, err); break;
    case BARN_OUTSIDE_LOOKUP: ok = barn_lookup_load(path, name, out, err); break;
    case BARN_OUTSIDE_LUMI_MASK: ok = barn_lumi_mask_load(path, out, err); break;
    case BARN_OUTSIDE_EXTERN: ok = barn_extern_load(path, name, out, err); break;
    case BARN_OUTSIDE_PREDICTOR: ok = barn_predictor_load(path, g_ascii_strtoull(name, NULL, 10), out, err); break;
    }
    if (!ok && err && !strstr(err->message, path)) barn_error_prefix(err, "%s", path);
    return ok;
}

bool barn_outside_is_own(barn_outside_kind kind, const barn_function *function) {
    return kind == BARN_OUTSIDE_PREDICTOR ? barn_predictor_of(function)->is_exact : kind != BARN_OUTSIDE_EXTERN;
}
