/* card.h - histograms of a result as the input of a fit: a Combine datacard with its shapes, or a pyhf workspace. */
#ifndef BARN_INTERNAL_CARD_H
#define BARN_INTERNAL_CARD_H

#include <barn/result.h>
#include <internal/export.h>

typedef struct {
    const char *signal; /* a pattern for the processes that are the signal, in place of those described so; or NULL */
    bool blind;         /* the sum of the backgrounds stands for the data */
} barn_card_options;

typedef struct barn_card barn_card;

/* Each histogram is a channel. `histograms` are names or patterns, ending with NULL. The card borrows the result. */
BARN_INTERNAL barn_card *barn_card_new(const barn_result *result, const char *const *histograms,
                                       const barn_card_options *options, barn_error *err);
BARN_INTERNAL void barn_card_free(barn_card *card);
/* What was left out or changed on the way, in words; NULL past the last. */
BARN_INTERNAL const char *barn_card_note_at(const barn_card *card, size_t index);

/* The second file that a card at `path` needs, or NULL. The caller frees it with barn_free. */
BARN_INTERNAL char *barn_card_shapes_path(const char *path);
/* Writes a datacard if the path ends in .txt, and a workspace if in .json. */
BARN_INTERNAL bool barn_card_save(const barn_card *card, const char *path, barn_error *err);

#ifdef G_DEFINE_AUTOPTR_CLEANUP_FUNC
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_card, barn_card_free)
#endif

#endif
