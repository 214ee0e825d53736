/* rules.h - from logical names under /store/ to paths and URLs, by the site's rules. docs/store.md describes them.
 * Whatever these functions return, the caller frees. */
#ifndef BARN_IO_RULES_H
#define BARN_IO_RULES_H

#include "io/stream.h"

#define BARN_STORE_PREFIX "/store/"
/* What a collection's name lacks of that of its first file. */
#define BARN_HEADER_SUFFIX ".01.h5"

typedef struct barn_rules barn_rules;

/* The rules of the file that BARN_RULES names, if any, and then BARN_STORE or ./store for all other names. */
BARN_INTERNAL barn_rules *barn_rules_load(barn_error *err);
barn_rules *barn_rules_parse(const char *text, const char *directory, barn_error *err);
BARN_INTERNAL void barn_rules_free(barn_rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_rules, barn_rules_free)

static inline bool barn_is_logical(const char *name) { return g_str_has_prefix(name, BARN_STORE_PREFIX); }
/* Whether this is one of a collection's further files. */
BARN_INTERNAL bool barn_is_data_file(const char *name);

/* The replicas to try: local ones, and then the remote ones from a random one on, which shares the load. */
BARN_INTERNAL char **barn_rules_read_urls(const barn_rules *rules, const char *name, barn_error *err);
BARN_INTERNAL char *barn_rules_write_url(const barn_rules *rules, const char *name, barn_error *err);
/* Opens a logical name, or else a path or URL. */
BARN_INTERNAL barn_stream *barn_rules_open(const barn_rules *rules, const char *name, barn_error *err);
/* Whether a rule or BARN_STORE has a place on this host. */
BARN_INTERNAL bool barn_rules_have_host(const barn_rules *rules, const char *host);

/* The directories that stand for /store/, each with a final slash. The first holds the bookkeeping. */
BARN_INTERNAL char **barn_rules_local_places(const barn_rules *rules);
/* Those of them to which a name may be written. */
char **barn_rules_write_places(const barn_rules *rules);
/* The logical name that leads to this absolute path, or NULL. */
BARN_INTERNAL char *barn_rules_name_of(const barn_rules *rules, const char *path);
/* The collections and plain files that match a glob, in order. Fails if some may be on a server. */
BARN_INTERNAL char **barn_rules_glob(const barn_rules *rules, const char *pattern, barn_error *err);

#endif
