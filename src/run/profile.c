/* profile.c - collects what each thread of each rank spent, and shows it as a table or as JSON. */
#include "run/profile.h"
#include <barn/number.h>
#include <json.h>

struct barn_profile {
    GArray *rows; /* of barn_spending, by rank and then thread */
};

barn_profile *barn_profile_new(void) {
    barn_profile *profile = g_new(barn_profile, 1);
    profile->rows = g_array_new(false, false, sizeof(barn_spending));
    return profile;
}

void barn_profile_free(barn_profile *profile) {
    if (profile) g_array_unref(profile->rows);
    g_free(profile);
}

static void add_spending(barn_spending *sum, const barn_spending *more) {
    sum->inputs += more->inputs;
    sum->partitions += more->partitions;
    sum->events += more->events;
    sum->open_ns += more->open_ns;
    sum->visit_ns += more->visit_ns;
    sum->reduce_ns += more->reduce_ns;
    sum->wall_ns += more->wall_ns;
    barn_read_cost_add(&sum->read, more->read);
    sum->cached.outputs += more->cached.outputs;
    sum->cached.events += more->cached.events;
}

void barn_profile_add(barn_profile *profile, const barn_spending *spending) {
    guint at = profile->rows->len;
    for (; at > 0; at--) {
        barn_spending *row = &g_array_index(profile->rows, barn_spending, at - 1);
        if (row->rank == spending->rank && row->thread == spending->thread) {
            add_spending(row, spending);
            return;
        }
        if (row->rank < spending->rank || (row->rank == spending->rank && row->thread < spending->thread)) break;
    }
    g_array_insert_vals(profile->rows, at, spending, 1);
}

static bool pack_rows(void *self, barn_buffer *out, barn_error *err) {
    const barn_profile *profile = self;
    return !profile || profile->rows->len == 0 ||
           barn_buffer_append(out, profile->rows->data, profile->rows->len * sizeof(barn_spending), err);
}

static bool absorb_rows(void *self, const void *bytes, size_t size, G_GNUC_UNUSED barn_error *err) {
    const barn_spending *rows = bytes;
    for (size_t i = 0; self && i < size / sizeof *rows; i++) barn_profile_add(self, &rows[i]);
    return true;
}

bool barn_profile_gather(barn_profile *profile, barn_ranks *ranks, barn_error *err) {
    bool ok = barn_ranks_reduce(ranks, &(barn_reduction){profile, pack_rows, absorb_rows, NULL}, err);
    if (profile && barn_ranks_rank(ranks) > 0) g_array_set_size(profile->rows, 0);
    return ok;
}

enum { STAGES = 7 };
static const char *const stage_names[STAGES] = {"open", "read", "decompress", "join", "compute", "reduce", "idle"};

static uint64_t remainder_of(uint64_t whole, uint64_t parts) { return whole > parts ? whole - parts : 0; }

static void stage_seconds(const barn_spending *row, double seconds[STAGES]) {
    const barn_read_cost *read = &row->read;
    uint64_t compute = remainder_of(row->visit_ns, read->read_ns + read->decompress_ns + read->join_ns);
    uint64_t idle = remainder_of(row->wall_ns, row->open_ns + row->visit_ns + row->reduce_ns);
    uint64_t ns[STAGES] = {row->open_ns,   read->read_ns, read->decompress_ns, read->join_ns, compute,
                           row->reduce_ns, idle};
    for (int i = 0; i < STAGES; i++) seconds[i] = (double)ns[i] / 1e9;
}

static void print_row(GString *text, const char *who, const barn_spending *row) {
    double seconds[STAGES], megabytes = (double)row->read.read_bytes / 1e6;
    stage_seconds(row, seconds);
    g_string_append_printf(text, "%-11s %6" PRIu64 " %12" PRIu64, who, row->inputs, row->events);
    for (int i = 0; i < STAGES; i++) g_string_append_printf(text, " %10.3f", seconds[i]);
    g_string_append_printf(text, " %10.1f %10.0f %11.1f  %s\n", megabytes,
                           row->read.read_ns ? megabytes / ((double)row->read.read_ns / 1e9) : 0.0,
                           (double)row->read.decompressed_bytes / 1e6, row->host);
}

char *barn_profile_table(const barn_profile *profile) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%-11s %6s %12s", "rank.thread", "files", "events");
    for (int i = 0; i < STAGES; i++) g_string_append_printf(text, " %10s", stage_names[i]);
    g_string_append_printf(text, " %10s %10s %11s  host\n", "MB read", "MB/s", "MB unpacked");
    barn_spending total = {0};
    for (guint i = 0; i < profile->rows->len; i++) {
        const barn_spending *row = &g_array_index(profile->rows, barn_spending, i);
        g_autofree char *who = g_strdup_printf("%d.%u", row->rank, row->thread);
        print_row(text, who, row);
        add_spending(&total, row);
    }
    print_row(text, "all, in s", &total);
    if (total.read.cached_bytes || total.cached.outputs || total.cached.events)
        g_string_append_printf(text,
                               "From the cache: %.1f MB of columns, and %" PRIu64 " outputs of single files; %" PRIu64
                               " more events were not read\n",
                               (double)total.read.cached_bytes / 1e6, total.cached.outputs, total.cached.events);
    return g_string_free(text, false);
}

static json_object *row_json(const barn_spending *row) {
    json_object *object = json_object_new_object(), *times = json_object_new_object();
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {{"rank", row->rank},
                  {"thread", row->thread},
                  {"files", row->inputs},
                  {"partitions", row->partitions},
                  {"events", row->events},
                  {"requests", row->read.requests},
                  {"bytes_read", row->read.read_bytes},
                  {"bytes_decompressed", row->read.decompressed_bytes},
                  {"cached_bytes", row->read.cached_bytes},
                  {"cached_outputs", row->cached.outputs},
                  {"cached_events", row->cached.events}};
    json_object_object_add(object, "host", json_object_new_string(row->host));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_object_add(object, counts[i].key, json_object_new_uint64(counts[i].value));
    double seconds[STAGES];
    char text[BARN_NUMBER_SIZE];
    stage_seconds(row, seconds);
    for (int i = 0; i < STAGES; i++)
        json_object_object_add(times, stage_names[i],
                               json_object_new_double_s(seconds[i], barn_format_double(seconds[i], text)));
    json_object_object_add(object, "seconds", times);
    return object;
}

char *barn_profile_json(const barn_profile *profile) {
    json_object *rows = json_object_new_array();
    for (guint i = 0; i < profile->rows->len; i++)
        json_object_array_add(rows, row_json(&g_array_index(profile->rows, barn_spending, i)));
    char *text = g_strdup(json_object_to_json_string_ext(rows, JSON_C_TO_STRING_PLAIN));
    json_object_put(rows);
    return text;
}
