/* card.h - the numbers of a card, which both formats spell out. */
#ifndef BARN_STATS_CARD_CARD_H
#define BARN_STATS_CARD_CARD_H

#include "base/json.h"
#include <internal/card.h>
#include <internal/processes.h>

/* One process in one channel. The arrays of its yields begin with the channel's bins, of which none is negative. */
typedef struct {
    const char *name;
    bool is_signal;
    barn_yields yields;
} card_template;

typedef struct {
    const char *name;
    const barn_histogram *like;
    size_t bins; /* without the flow bins; the first axis is outermost */
    double *observed;
    GArray *templates; /* card_template, the signals first */
} card_channel;

struct barn_card {
    GArray *channels; /* card_channel */
    GPtrArray *notes;
};

#define CARD_EACH(type, item, array)                                                                                   \
    for (type *item = (type *)(array)->data; item && item < (type *)(array)->data + (array)->len; item++)

double card_sum(const double *values, size_t count);

bool card_save_datacard(const barn_card *card, const char *path, barn_error *err);
bool card_save_workspace(const barn_card *card, const char *path, barn_error *err);

#endif
