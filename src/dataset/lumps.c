/* lumps.c - see lumps.h. */
#include "dataset/lumps.h"
#include "format/format.h"
#include <math.h>

enum { MOST_GENERATIONS = 16 };

typedef struct {
    const barn_dataset *dataset;
    GHashTable *seen; /* the parents of each lump on the way */
    uint64_t events;
    barn_exact stated_events, stated_sum; /* NaN once a file has no such column */
    bool repeats;                         /* two parents are skims of the same files */
    bool lacks_part;                      /* a collection is gone, of several that may have been such */
    bool lacks_runs;                      /* what some file stated is not known */
} tracer;

bool barn_may_have_runs(barn_schema schema) {
    for (size_t i = 0; i < schema.count; i++)
        if (g_str_equal(schema.fields[i].name, "genWeight")) return true;
    return false;
}

static void add_file(tracer *t, barn_source *file) {
    barn_ancestor one = {.held.events = file->info.events, .stated_events = NAN, .stated_sum = NAN};
    t->lacks_runs |= barn_names_collection(file->info.url) || !barn_ancestor_read_runs(file->file, &one, NULL);
    t->events += one.held.events;
    barn_exact_add(&t->stated_events, 1, &one.stated_events);
    barn_exact_add(&t->stated_sum, 1, &one.stated_sum);
}

static void add_parents(tracer *t, const char *names, int generation) {
    if (!g_hash_table_add(t->seen, g_strdup(names))) {
        t->repeats = true;
        return;
    }
    g_auto(GStrv) urls = g_strsplit(names, BARN_LUMP_SEPARATOR, -1);
    for (char **url = urls; *url; url++) {
        g_autoptr(barn_source) parent = barn_source_open_leniently(*url, t->dataset->table, t->dataset->settings, NULL);
        const barn_ledger *ledger = parent ? barn_ledger_of(&parent->info) : NULL;
        if (ledger && ledger->count == 1 && ledger->ancestors[0].lumped && generation < MOST_GENERATIONS) {
            t->repeats |= !ledger->ancestors[0].counted;
            add_parents(t, ledger->ancestors[0].url, generation + 1);
        } else if (parent && !ledger && parent->info.events >= 0) {
            add_file(t, parent);
        } else {
            t->lacks_runs = true;
            t->lacks_part |= urls[1] && barn_names_collection(*url);
        }
    }
}

void barn_lump_trace(const barn_dataset *dataset, barn_schema schema, barn_ancestor *lump) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tracer t = {.dataset = dataset, .seen = seen};
    add_parents(&t, lump->url, 0);
    /* Files with another number of events are not the ones that it was made from. */
    bool is_traced = !t.lacks_runs && !t.repeats && t.events == lump->held.events;
    lump->counted &= !t.repeats;
    lump->doubted = lump->counted && (t.lacks_part || (!is_traced && barn_may_have_runs(schema)));
    if (!is_traced) return;
    lump->stated_events = barn_exact_round(&t.stated_events, NULL);
    lump->stated_sum = barn_exact_round(&t.stated_sum, NULL);
}
