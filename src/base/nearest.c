/* nearest.c - picks the name that a misspelt one most likely meant. */
#include "base/base.h"

enum { LONGEST = 128 };

static int folded(char c) { return c == '.' || c == ':' ? '_' : g_ascii_tolower(c); }

/* Edits (insert, delete, replace, swap neighbours) between two names, ignoring letter case and kinds of separator. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    size_t rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= b_size; j++) rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replace = above[j - 1] + (folded(a[i - 1]) != folded(b[j - 1]));
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void barn_nearest_offer(barn_nearest *nearest, const char *name) {
    size_t wanted_size = strlen(nearest->wanted), size = strlen(name), allowed = (wanted_size + 2) / 3;
    if (size > LONGEST || wanted_size > LONGEST || size > wanted_size + allowed || wanted_size > size + allowed) return;
    size_t distance = edit_distance(nearest->wanted, wanted_size, name, size);
    if (distance > allowed || distance >= wanted_size || (nearest->best && distance >= nearest->distance)) return;
    nearest->best = name;
    nearest->distance = distance;
}
