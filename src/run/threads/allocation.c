/* allocation.c - see allocation.h. */
#include "run/threads/allocation.h"
#include <limits.h>
#include <sched.h>

static char *read_setting(const char *group, const char *name) {
    g_autofree char *path = g_build_filename(group, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No limit is "max" or -1. */
static unsigned quota_of(const char *group, bool unified) {
    g_autofree char *text = read_setting(group, unified ? "cpu.max" : "cpu.cfs_quota_us");
    g_autofree char *apart = unified ? NULL : read_setting(group, "cpu.cfs_period_us");
    char *rest = NULL;
    int64_t quota = g_ascii_strtoll(text, &rest, 10), period = g_ascii_strtoll(apart ? apart : rest, NULL, 10);
    return quota > 0 && period > 0 ? (unsigned)MIN((quota - 1) / period + 1, UINT_MAX) : UINT_MAX;
}

unsigned barn_quota_cores(const char *membership, const char *root) {
    unsigned cores = UINT_MAX;
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* ID:CONTROLLERS:PATH */
        if (g_strv_length(fields) < 3) continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        bool unified = !*controllers;
        if (!unified && !g_strv_contains((const char *const *)controllers, "cpu")) continue;
        /* A container may see its own group as the root, so the search goes on past groups that are not there. */
        for (char *end = strchr(fields[2], 0); end; end = strrchr(fields[2], '/')) {
            *end = 0;
            g_autofree char *group = g_build_filename(root, fields[1], fields[2], NULL);
            unsigned quota = quota_of(group, unified);
            cores = MIN(cores, quota);
        }
    }
    return cores;
}

/* OMP_NUM_THREADS may be a list, of which the first is for the outermost level. */
static unsigned limit_in(const char *variable) {
    const char *text = g_getenv(variable);
    int64_t limit = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    return limit > 0 && limit < UINT_MAX ? (unsigned)limit : UINT_MAX;
}

unsigned barn_allocated_cores(unsigned neighbours) {
    cpu_set_t allowed;
    unsigned cores =
        sched_getaffinity(0, sizeof allowed, &allowed) ? g_get_num_processors() : (unsigned)CPU_COUNT(&allowed);
    g_autofree char *membership = read_setting("/proc/self", "cgroup");
    const unsigned limits[] = {barn_quota_cores(membership, "/sys/fs/cgroup") / neighbours,
                               limit_in("SLURM_CPUS_ON_NODE") / neighbours, limit_in("SLURM_CPUS_PER_TASK"),
                               limit_in("OMP_NUM_THREADS")};
    cores /= neighbours;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) cores = MIN(cores, limits[i]);
    return MAX(cores, 1);
}
