/* source.c - see source.h. */
#include "plot/figures/source.h"
#include "plot/figures/marks.h"
#include <math.h>

static const uint32_t NO_COLOUR = UINT32_MAX;

static bool is_taken(const GArray *colours, uint32_t colour) {
    for (guint i = 0; i < colours->len; i++)
        if (g_array_index(colours, uint32_t, i) == colour) return true;
    return false;
}

/* A process that names no colour gets the next of the sequence that no other has named. */
static bool choose_colours(source *s, barn_error *err) {
    const barn_process *process;
    for (size_t i = 0; (process = barn_process_at(s->processes, i)); i++) {
        uint32_t colour = process->role == BARN_ROLE_DATA ? BLACK : NO_COLOUR;
        if (process->color && !read_colour(process->color, &colour))
            return barn_fail(err, BARN_ERROR_FORMAT, "'%s' has the color '%s'; write one such as \"#3f90da\" or red",
                             process->name, process->color);
        g_array_append_val(s->colours, colour);
    }
    size_t next = 0;
    for (guint i = 0; i < s->colours->len; i++) {
        if (g_array_index(s->colours, uint32_t, i) != NO_COLOUR) continue;
        while (next < LAYER_COLOURS && is_taken(s->colours, layer_colour(next))) next++;
        g_array_index(s->colours, uint32_t, i) = layer_colour(next++);
    }
    return true;
}

bool source_open(source *s, const barn_result *result, const char *label, barn_error *err) {
    *s = (source){result,
                  label,
                  .colours = g_array_new(false, false, sizeof(uint32_t)),
                  .parts = g_ptr_array_new(),
                  .totals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)barn_result_free),
                  .has_samples = barn_result_sample_at(result, 0, NULL) != NULL,
                  .luminosity = NAN};
    const barn_result *sample;
    const char *name;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++) {
        if (isnan(s->luminosity)) s->luminosity = barn_result_sample_info(sample)->luminosity;
        s->has_data |= barn_result_sample_info(sample)->is_data;
        if (barn_sample_role(sample, name) != BARN_ROLE_NONE) g_ptr_array_add(s->parts, (void *)sample);
    }
    if (!s->has_samples) g_ptr_array_add(s->parts, (void *)result);
    return (s->processes = barn_processes_new(result, err)) && choose_colours(s, err);
}

void source_clear(source *s) {
    g_clear_pointer(&s->processes, barn_processes_free);
    g_clear_pointer(&s->colours, g_array_unref);
    g_clear_pointer(&s->parts, g_ptr_array_unref);
    g_clear_pointer(&s->totals, g_hash_table_unref);
}

const barn_histogram *source_histogram(const source *s, const char *name, barn_error *err) {
    for (guint i = 0; i < s->parts->len; i++) {
        const barn_histogram *histogram = barn_result_histogram(s->parts->pdata[i], NULL, name, NULL);
        if (histogram) return histogram;
    }
    if (err) barn_result_histogram(s->parts->len ? s->parts->pdata[0] : s->result, NULL, name, err);
    return NULL;
}

static barn_result *add_up(const source *s, const barn_process *chosen, barn_error *err) {
    if (chosen && chosen->role == BARN_ROLE_DATA) return barn_result_total(s->result, BARN_DATA_SAMPLES, err);
    if (chosen) return barn_result_group_total(s->result, chosen->name, BARN_ALL_SAMPLES, err);
    g_autoptr(barn_result) sum = barn_result_new();
    const barn_process *process;
    for (size_t i = 0; (process = barn_process_at(s->processes, i)); i++) {
        if (process->role != BARN_ROLE_BACKGROUND) continue;
        g_autoptr(barn_result) one = add_up(s, process, err);
        if (!one || !barn_result_merge(sum, one, err)) return NULL;
    }
    return g_steal_pointer(&sum);
}

const barn_result *source_total(source *s, const barn_process *process, barn_error *err) {
    barn_result *total = g_hash_table_lookup(s->totals, process);
    if (!total && (total = add_up(s, process, err))) g_hash_table_insert(s->totals, (void *)process, total);
    return total;
}
