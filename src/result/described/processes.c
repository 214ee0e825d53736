/* processes.c - sorts a result's samples into processes. */
#include "result/described/processes.h"

static void clear_part(void *memory) {
    barn_part *part = memory;
    json_object_put(part->uncertainties);
    g_ptr_array_unref(part->stand_ins);
}

void barn_processes_free(barn_processes *processes) {
    if (!processes) return;
    g_ptr_array_unref(processes->list);
    g_array_unref(processes->parts);
    barn_named_clear(&processes->variations, g_free);
    if (processes->uncertainties) g_ptr_array_unref(processes->uncertainties);
    g_free(processes);
}

const barn_process *barn_process_at(const barn_processes *processes, size_t index) {
    return index < processes->list->len ? processes->list->pdata[index] : NULL;
}

static barn_process *find_process(const barn_processes *processes, const char *name, barn_role role) {
    for (guint i = 0; i < processes->list->len; i++) {
        barn_process *process = processes->list->pdata[i];
        if (process->role == role && g_str_equal(process->name, name)) return process;
    }
    return NULL;
}

/* The first sample that has a colour or an order gives it to its process. */
static const barn_process *join_process(barn_processes *processes, const barn_named_entry *sample, barn_role role) {
    const barn_sample_info *info = &((const barn_result *)sample->item)->info;
    const char *name = role == BARN_ROLE_DATA ? "data" : barn_result_group_of(sample);
    barn_process *process = find_process(processes, name, role);
    bool is_new = !process;
    if (is_new) {
        g_ptr_array_add(processes->list, process = g_new(barn_process, 1));
        *process =
            (barn_process){.name = name, .label = info->label && !info->group ? info->label : name, .role = role};
    }
    if (role == BARN_ROLE_DATA) process->label = is_new && info->label ? info->label : "Data";
    if (!process->color) process->color = info->color;
    if (!process->has_order) process->has_order = info->has_order, process->order = info->order;
    return process;
}

static bool add_part(barn_processes *processes, const barn_named_entry *sample, const char *uncertainties,
                     barn_error *err) {
    const barn_result *result = sample->item;
    barn_part part = {sample->name, result, join_process(processes, sample, barn_sample_role(result, sample->name)),
                      uncertainties ? json_tokener_parse(uncertainties) : NULL, g_ptr_array_new_with_free_func(g_free)};
    g_array_append_val(processes->parts, part);
    BARN_EACH_NAMED(variation, result->variations) barn_named_put(&processes->variations, variation->name, NULL);
    if (!uncertainties) return true;
    if (!json_object_is_type(part.uncertainties, json_type_object))
        return barn_fail(err, BARN_ERROR_FORMAT, "the uncertainties are malformed");
    json_object_object_foreach(part.uncertainties, name, entry) {
        if (!barn_uncertainty_check(name, entry, err)) return false;
    }
    return true;
}

static void add_stand_in(barn_processes *processes, const barn_result *whole, const barn_result *varied) {
    bool is_first = true;
    for (guint i = 0; i < processes->parts->len; i++) {
        const barn_part *part = barn_processes_part(processes, i);
        if (!barn_sample_replaces(whole, varied, &(barn_named_entry){(char *)part->name, (void *)part->result}))
            continue;
        g_ptr_array_add(part->stand_ins, g_memdup2(&(barn_stand_in){varied, is_first}, sizeof(barn_stand_in)));
        barn_named_put(&processes->variations, varied->info.variation, NULL);
        is_first = false;
    }
}

static int by_order(const void *a, const void *b) {
    const barn_process *first = *(barn_process *const *)a, *second = *(barn_process *const *)b;
    if (!first->has_order || !second->has_order) return second->has_order - first->has_order;
    return (first->order > second->order) - (first->order < second->order);
}

barn_processes *barn_processes_new(const barn_result *result, barn_error *err) {
    g_autoptr(barn_processes) processes = g_new0(barn_processes, 1);
    processes->list = g_ptr_array_new_with_free_func(g_free);
    processes->parts = g_array_new(false, false, sizeof(barn_part));
    g_array_set_clear_func(processes->parts, clear_part);
    const char *own =
        result->is_sample ? result->info.uncertainties : barn_result_extra(result, BARN_UNCERTAINTIES_KEY);
    if (!result->samples.count && !add_part(processes, &(barn_named_entry){(char *)"", (void *)result}, own, err))
        return NULL;
    BARN_EACH_NAMED(sample, result->samples) {
        const barn_sample_info *info = barn_result_sample_info(sample->item);
        if (!info->variation_of && !add_part(processes, sample, info->uncertainties, err)) return NULL;
    }
    BARN_EACH_NAMED(sample, result->samples) add_stand_in(processes, result, sample->item);
    g_ptr_array_sort(processes->list, by_order); /* which is stable */
    return barn_processes_find_uncertainties(processes, err) ? g_steal_pointer(&processes) : NULL;
}
