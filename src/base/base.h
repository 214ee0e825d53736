/* base.h - what every private file starts from. */
#ifndef BARN_BASE_BASE_H
#define BARN_BASE_BASE_H

#include <barn/column.h>
#include <barn/error.h>
#include <glib.h>
#include <internal/export.h>
#include <inttypes.h>
#include <string.h>

/* Builds a static function for AVX2 too; the loader chooses. It does so before the thread sanitizer is ready. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define BARN_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define BARN_VECTORISED
#endif

/* The numeric types but bool, as X(TAG, C type). */
/* clang-format off */
#define BARN_NUMBERS(X) \
    X(I8, int8_t) X(U8, uint8_t) X(I16, int16_t) X(U16, uint16_t) X(I32, int32_t) X(U32, uint32_t) \
    X(I64, int64_t) X(U64, uint64_t) X(F32, float) X(F64, double)
/* clang-format on */

/* Turns a GError into a barn_error and frees it. Returns false. */
BARN_INTERNAL bool barn_fail_take_gerror(barn_error *err, barn_code code, GError *error);
/* Fails with "CONTEXT: what errno says". */
BARN_INTERNAL bool barn_fail_errno(barn_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef enum { BARN_BASELINE, BARN_AVX2, BARN_AVX512 } barn_isa;
/* Sets the widest instruction set that this CPU runs, within BARN_ISA. Fails if that variable names none. */
BARN_INTERNAL bool barn_isa_choose(barn_isa *isa, barn_error *err);

/* Monotonic nanoseconds. */
BARN_INTERNAL uint64_t barn_now_ns(void);

/* Finds the nearest of the names offered to it, for a "did you mean". Start it as {.wanted = name}. */
typedef struct {
    const char *wanted;
    const char *best; /* NULL while none is near */
    size_t distance;
} barn_nearest;

BARN_INTERNAL void barn_nearest_offer(barn_nearest *nearest, const char *name);

/* Finds a BARN_API symbol of the module lib/barn/MODULE.so, which loads on first use and stays.
 * `package` names the Debian package to install if the module or a library that it needs is missing. */
BARN_INTERNAL void *barn_module_symbol(const char *module, const char *symbol, const char *package, barn_error *err);
/* The directory of the modules; the caller frees it. BARN_MODULE_DIR overrides it. */
BARN_INTERNAL char *barn_module_directory(void);

#endif
