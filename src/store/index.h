/* index.h - the bookkeeping: an SQLite index of the collections, which can be rebuilt from them and which no read
 * needs. Its code is the module index.so, so that only the tools load SQLite. */
#ifndef BARN_STORE_INDEX_H
#define BARN_STORE_INDEX_H

#include "store/collection.h"
#include <barn/store.h>

typedef struct store_index store_index;

typedef struct {
    const char *name;
    const store_header *header; /* NULL if there is no such collection any more */
    uint64_t first_bytes;
} store_record;

typedef void store_warning(void *context, const char *text);
typedef void store_visitor(void *context, const barn_store_entry *entry);

typedef struct {
    /* Notes names whose files are about to change. Listings look at those files until they are recorded. */
    bool (*doubt)(store_index *index, const char *const *names, barn_error *err);
    bool (*record)(store_index *index, const store_record *records, size_t count, barn_error *err);
    /* Looks through the local places for what is new, changed or gone; with `afresh`, reads every collection again.
     * `more` (or NULL) names collections elsewhere. `warn` may be NULL. */
    bool (*update)(store_index *index, bool afresh, const char *const *more, store_warning *warn, void *context,
                   barn_error *err);
    bool (*list)(store_index *index, const barn_store_query *query, store_visitor *visit, void *context,
                 barn_error *err);
    void (*close)(store_index *index);
} store_index_ops;

struct store_index {
    const store_index_ops *ops;
};

/* The module's one symbol, barn_index_open. It borrows the rules. */
typedef store_index *store_index_opener(const barn_rules *rules, barn_error *err);

static inline store_index *store_index_open(const barn_rules *rules, barn_error *err) {
    store_index_opener *open =
        (store_index_opener *)barn_module_symbol("index", "barn_index_open", "libsqlite3-dev", err);
    return open ? open(rules, err) : NULL;
}

static inline void store_index_close(store_index *index) { index->ops->close(index); }
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_index, store_index_close)

#endif
