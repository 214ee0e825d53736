/* asked.c - see asked.h. */
#include "lang/asked.h"
#include "lang/analysis.h"

void barn_analysis_note_asked(barn_analysis *a, const char *name, const char *lack) {
    pthread_mutex_lock(&a->lock);
    analysis_part *part = (analysis_part *)analysis_find(&a->asked, name);
    if (!part) analysis_add_part(a, &a->asked, name)->note = lack ? barn_arena_printf(&a->arena, "%s", lack) : NULL;
    if (part && !lack) part->note = NULL;
    pthread_mutex_unlock(&a->lock);
}

static const char *take_warning(barn_analysis *a) {
    const char *text = NULL;
    pthread_mutex_lock(&a->lock);
    for (size_t i = 0; !text && i < a->asked.count; i++)
        text = g_steal_pointer(&((analysis_part *)a->asked.items[i])->note);
    pthread_mutex_unlock(&a->lock);
    return text;
}

void barn_analysis_warn_of_asked(barn_analysis *a, void (*warn)(void *context, const char *text), void *context) {
    for (const char *text; (text = take_warning(a));) warn(context, text);
}
