/* output.c - the names of the files that a run writes as it goes. */
#include "internal.h"
#include <limits.h>
#include <stdio.h>

static const char checkpoint_ending[] = ".checkpoint";
static char chosen[1024] = "md", inherited[PATH_MAX], snapshot_ending[MD_ENDING_SIZE] = "h5";
static bool unclaimed;        /* the user chose the prefix, and no step was taken under it */
static bool ending_unclaimed; /* the same for the ending */

md_ok md_output_prefix(const char *prefix) {
    if (!prefix || !*prefix || strlen(prefix) >= sizeof chosen)
        return md_fail("the prefix must have 1 to %zu characters", sizeof chosen - 1);
    snprintf(chosen, sizeof chosen, "%s", prefix);
    *inherited = 0;
    unclaimed = true;
    return true;
}

md_ok md_output_format(const char *ending) {
    if (!ending) return md_fail("the format must be an ending, such as xyz");
    ending += *ending == '.';
    if (!md_check_ending(ending)) return false;
    snprintf(snapshot_ending, sizeof snapshot_ending, "%s", ending);
    ending_unclaimed = true;
    return true;
}

void md_claim_prefix(void) { unclaimed = ending_unclaimed = false; }

const char *md_snapshot_ending(void) { return snapshot_ending; }

void md_inherit_ending(const char *ending) {
    if (*ending && !ending_unclaimed) snprintf(snapshot_ending, sizeof snapshot_ending, "%s", ending);
}

/* The name decides, and not the content, so that a copied or moved checkpoint leaves the original's files alone. */
void md_inherit_prefix(const char *checkpoint) {
    *inherited = 0;
    if (!checkpoint || unclaimed) return;
    snprintf(inherited, sizeof inherited, "%s", checkpoint);
    char *dot = strrchr(inherited, '.');
    if (dot && dot > inherited && strcmp(dot, checkpoint_ending) == 0) *dot = 0;
}

static bool due(long every) { return every && md_step % every == 0; }

bool md_write_due_files(long output_every, long checkpoint_every) {
    const char *prefix = *inherited ? inherited : chosen;
    char path[sizeof inherited + 64];
    if (due(output_every)) {
        snprintf(path, sizeof path, "%s.%06ld.%s", prefix, md_step, snapshot_ending);
        if (!md_snapshot(path)) return false;
    }
    if (!due(checkpoint_every)) return true;
    snprintf(path, sizeof path, "%s%s", prefix, checkpoint_ending);
    return md_checkpoint(path);
}
