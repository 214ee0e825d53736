/* job.c - what a job and a pilot may say about themselves. */
#include "grid/message.h"

enum { MAX_STEPS = 100, MAX_TAGS = 32, MAX_CORES = 4096 };

static const grid_field module_fields[] = {
    {"command", .kind = GRID_COMMAND},
    {"analysis", .kind = GRID_PATH},
    {"inputs", GRID_LINE, .list = GRID_MAX_LIST},
    {"output", .kind = GRID_PATH},
    {"options", GRID_TEXT, .list = 100},
    {0},
};

static const grid_field step_fields[] = {
    {"name", GRID_LINE, .required = true},
    {"after", GRID_LINE, .list = MAX_STEPS},
    {"inputs", GRID_PATH, .list = 100},
    {"outputs", GRID_PATH, .list = 100},
    {"modules", GRID_OBJECT, .required = true, .list = 100, .fields = module_fields},
    {0},
};

static const grid_field requirement_fields[] = {
    {"cores", GRID_INTEGER, .least = 1, .most = MAX_CORES},
    {"memory", .kind = GRID_MEGABYTES},
    {"time", .kind = GRID_SECONDS},
    {"site", GRID_WORD, .indexed = true, .list = MAX_TAGS},
    {"tags", GRID_WORD, .indexed = true, .list = MAX_TAGS},
    {0},
};

static const grid_field output_fields[] = {
    {"file", GRID_PATH, .required = true},
    {"name", GRID_LOGICAL, .required = true},
    {0},
};

static const grid_field software_fields[] = {
    {"name", GRID_WORD, .required = true, .indexed = true},
    {"version", GRID_WORD, .required = true, .indexed = true},
    {0},
};

const grid_field barn_grid_job_fields[] = {
    {"name", GRID_TEXT, .most = 256},
    {"production", .kind = GRID_WORD},
    {"command", .kind = GRID_COMMAND},
    {"steps", GRID_OBJECT, .list = MAX_STEPS, .fields = step_fields},
    {"environment", .kind = GRID_VARIABLES},
    {"input_sandbox", GRID_LINE, .list = GRID_MAX_LIST}, /* the client packs these files, */
    {"sandbox", .kind = GRID_HASH},                      /* and names the archive here */
    {"output_sandbox", GRID_PATH, .list = 100},
    {"input_data", GRID_LOGICAL, .list = GRID_MAX_LIST},
    {"stream", GRID_CHOICE, .list = 4, .choices = "http https root roots"},
    {"output_data", GRID_OBJECT, .list = 100, .fields = output_fields},
    {"software", GRID_OBJECT, .list = MAX_TAGS, .fields = software_fields},
    {"requirements", GRID_OBJECT, .fields = requirement_fields},
    {"priority", GRID_INTEGER, .least = -1000, .most = 1000},
    {"after", GRID_JOB, .list = GRID_MAX_LIST},
    {"count", GRID_INTEGER, .least = 1, .most = GRID_MAX_JOBS},
    {"retries", GRID_INTEGER, .most = 100},
    {"stall", .kind = GRID_SECONDS},
    {0},
};

const grid_field barn_grid_pilot_fields[] = {
    {"site", .kind = GRID_WORD},
    {"node", .kind = GRID_WORD},
    {"user", .kind = GRID_WORD},
    {"mode", GRID_CHOICE, .choices = "one fill multi"},
    {"cores", GRID_INTEGER, .least = 1, .most = MAX_CORES},
    {"memory", .kind = GRID_MEGABYTES},
    {"time", .kind = GRID_SECONDS},
    {"idle", .kind = GRID_SECONDS},
    {"tags", GRID_WORD, .list = MAX_TAGS},
    {"only_tags", GRID_WORD, .list = MAX_TAGS},
    {"min_cores", GRID_INTEGER, .least = 1, .most = MAX_CORES},
    {"min_disk", .kind = GRID_MEGABYTES},
    {"scratch", .kind = GRID_LINE},
    {"software", .kind = GRID_LINE},
    {"cache", .kind = GRID_LINE},
    {"check", .kind = GRID_COMMAND},
    {"contain", .kind = GRID_COMMAND},
    {"hidden", GRID_LINE, .list = 100},
    {"readable", GRID_LINE, .list = 100},
    {"writable", GRID_LINE, .list = 100},
    {"environment", .kind = GRID_VARIABLES},
    {0},
};

static bool check_modules(const json_object *step, barn_error *err) {
    const json_object *modules = json_get(step, "modules");
    if (!json_length(modules)) return barn_fail(err, BARN_ERROR_USAGE, "it has no modules");
    for (size_t i = 0; i < json_length(modules); i++) {
        const json_object *module = json_at(modules, i);
        if (!json_get(module, "command") == !json_get(module, "analysis"))
            return barn_fail(err, BARN_ERROR_USAGE, "a module has either a 'command' or an 'analysis'");
        if (json_get(module, "command") && (json_get(module, "inputs") || json_get(module, "options")))
            return barn_fail(err, BARN_ERROR_USAGE, "a module's 'inputs' and 'options' are for an 'analysis'");
    }
    return true;
}

static bool check_step(const json_object *steps, size_t index, barn_error *err) {
    const json_object *step = json_at(steps, index), *after = json_get(step, "after");
    for (size_t i = 0; i < index; i++)
        if (json_text_is(json_at(steps, i), "name", json_text(step, "name")))
            return barn_fail(err, BARN_ERROR_USAGE, "two steps have this name");
    for (size_t i = 0; i < json_length(after); i++) {
        bool known = false;
        for (size_t k = 0; k < json_length(steps); k++)
            known |= json_text_is(json_at(steps, k), "name", json_text_at(after, i));
        if (!known)
            return barn_fail(err, BARN_ERROR_USAGE, "there is no step '%s' to come after", json_text_at(after, i));
    }
    return check_modules(step, err);
}

/* Marks the steps that `step` comes after: those that it names, and those that make a file that it reads. */
static void find_earlier(const json_object *steps, size_t index, bool earlier[MAX_STEPS]) {
    const json_object *step = json_at(steps, index), *inputs = json_get(step, "inputs");
    g_autoptr(GHashTable) read = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_length(inputs); i++) g_hash_table_add(read, (char *)json_text_at(inputs, i));
    for (size_t k = 0; k < json_length(steps); k++) {
        const json_object *other = json_at(steps, k), *outputs = json_get(other, "outputs");
        earlier[k] = json_has_text(json_get(step, "after"), json_text(other, "name"));
        for (size_t i = 0; i < json_length(outputs) && k != index; i++)
            earlier[k] |= g_hash_table_contains(read, json_text_at(outputs, i));
    }
}

static bool order_steps(json_object *job, barn_error *err) {
    const json_object *steps = json_get(job, "steps");
    size_t count = json_length(steps);
    bool earlier[MAX_STEPS][MAX_STEPS], placed[MAX_STEPS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (!check_step(steps, i, err))
            return barn_error_prefix(err, "step '%s'", json_text(json_at(steps, i), "name"));
        find_earlier(steps, i, earlier[i]);
    }
    g_autoptr(json_object) ordered = json_object_new_array();
    while (json_length(ordered) < count) {
        size_t next = 0;
        for (; next < count; next++) {
            bool ready = !placed[next];
            for (size_t k = 0; k < count && ready; k++) ready = !earlier[next][k] || placed[k];
            if (ready) break;
        }
        if (next == count) return barn_fail(err, BARN_ERROR_USAGE, "the steps wait for each other in a circle");
        placed[next] = true;
        json_append(ordered, json_object_get(json_at(steps, next)));
    }
    json_put_optional(job, "steps", g_steal_pointer(&ordered));
    return true;
}

bool barn_grid_order_job(json_object *job, barn_error *err) {
    if (!json_get(job, "command") == !json_length(json_get(job, "steps")))
        return barn_fail(err, BARN_ERROR_USAGE, "a job has either a 'command' or 'steps'");
    const json_object *outputs = json_get(job, "output_data");
    for (size_t i = 0; i < json_length(outputs) && json_integer(job, "count") > 1; i++)
        if (!strstr(json_text(json_at(outputs, i), "name"), "{index}"))
            return barn_fail(err, BARN_ERROR_USAGE, "all the copies would write '%s'; put {index} in the name",
                             json_text(json_at(outputs, i), "name"));
    return json_get(job, "command") || order_steps(job, err);
}
