/* batch.c - how a pilot is started through Slurm, through HTCondor, and as a local process.
 * Nothing that a user wrote goes into these files: a pilot learns of its jobs only once it runs. */
#include "grid/server/director.h"
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>

static GStrv prepare_slurm(const json_object *site, const char *stem, const char *script, const char *log,
                           barn_error *err) {
    const json_object *pilot = json_get(site, "pilot"), *options = json_get(site, "options");
    g_autoptr(GString) text = g_string_new("#!/bin/sh\n#SBATCH --no-requeue --chdir=/tmp\n");
    g_autoptr(GString) pattern = g_string_new(log);
    g_string_replace(pattern, "%", "%%", 0);
    g_string_append_printf(text, "#SBATCH --output=\"%s\"\n", pattern->str);
    g_string_append_printf(text, "#SBATCH --ntasks=1 --cpus-per-task=%" PRId64 "\n", json_integer(pilot, "cores"));
    if (json_get(pilot, "memory"))
        g_string_append_printf(text, "#SBATCH --mem=%.0fM\n", ceil(json_number(pilot, "memory")));
    if (json_get(pilot, "time")) /* with a minute to start and to report */
        g_string_append_printf(text, "#SBATCH --time=%.0f\n", ceil(json_number(pilot, "time") / 60) + 1);
    for (size_t i = 0; i < json_length(options); i++)
        g_string_append_printf(text, "#SBATCH %s\n", json_text_at(options, i));
    g_string_append(text, script);
    g_autofree char *path = g_strconcat(stem, ".sh", NULL);
    if (!barn_grid_save(path, text->str, false, err)) return NULL;
    return g_strdupv((char *[]){"sbatch", "--parsable", "--job-name=barn-pilot", path, NULL});
}

static GStrv prepare_htcondor(const json_object *site, const char *stem, const char *script, const char *log,
                              barn_error *err) {
    const json_object *pilot = json_get(site, "pilot"), *options = json_get(site, "options");
    g_autofree char *script_path = g_strconcat(stem, ".sh", NULL), *path = g_strconcat(stem, ".sub", NULL);
    g_autofree char *whole_script = g_strconcat("#!/bin/sh\n", script, NULL);
    g_autoptr(GString) text = g_string_new("universe = vanilla\nbatch_name = barn-pilot\nshould_transfer_files = YES\n"
                                           "when_to_transfer_output = ON_EXIT\ntransfer_output_files = \"\"\n");
    g_string_append_printf(text, "executable = %s\nrequest_cpus = %" PRId64 "\n", script_path,
                           json_integer(pilot, "cores"));
    g_string_append_printf(text, "error = %s\n", log);
    if (json_get(pilot, "memory"))
        g_string_append_printf(text, "request_memory = %.0f\n", ceil(json_number(pilot, "memory")));
    for (size_t i = 0; i < json_length(options); i++) g_string_append_printf(text, "%s\n", json_text_at(options, i));
    g_string_append(text, "queue\n");
    if (!barn_grid_save(script_path, whole_script, false, err) || !barn_grid_save(path, text->str, false, err))
        return NULL;
    return g_strdupv((char *[]){"condor_submit", "-terse", path, NULL});
}

static const grid_batch batch_systems[] = {
    {"slurm", prepare_slurm,
     (const char *const[]){"squeue", "--me", "--all", "--name=barn-pilot", "--noheader", "--format=%i", NULL},
     (const char *const[]){"scancel", NULL}},
    /* Idle or running. A pilot that is held drops out, and is removed. */
    {"htcondor", prepare_htcondor,
     (const char *const[]){"condor_q", "-constraint", "JobStatus <= 2", "-af:j", "JobStatus", NULL},
     (const char *const[]){"condor_rm", NULL}},
};

const grid_batch *grid_batch_of(const json_object *site) {
    for (size_t i = 0; i < G_N_ELEMENTS(batch_systems); i++)
        if (json_text_is(site, "batch", batch_systems[i].name)) return &batch_systems[i];
    return NULL;
}

char *grid_batch_id(const char *line) {
    line += strspn(line, " \n");
    if (!g_ascii_isdigit(*line)) return NULL;
    size_t size = strspn(line, G_CSET_DIGITS ".");
    return g_strndup(line, line[size] == ';' ? strcspn(line, " \r\n") : size);
}

const char *grid_batch_cluster(const char *id) { return id + strcspn(id, ";"); }

GStrvBuilder *grid_batch_command(const char *const *words, const char *id) {
    GStrvBuilder *builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)words);
    const char *cluster = grid_batch_cluster(id);
    g_autofree char *option = *cluster ? g_strconcat("--clusters=", cluster + 1, NULL) : NULL;
    if (option) g_strv_builder_add(builder, option);
    return builder;
}

char *grid_local_start(grid_server *server, const json_object *site, json_object *config, pid_t *child,
                       barn_error *err) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    barn_grid_add_words(builder, json_get(site, "launcher"));
    g_strv_builder_add_many(builder, json_text_or(site, "program", server->host->program), "grid", "pilot", "--config",
                            "-", NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autofree char *log_path = grid_path(server, "pilots.log");
    g_auto(grid_fd) log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    g_auto(grid_fd) input = memfd_create("config", MFD_CLOEXEC);
    const char *text = json_print(config);
    if (!barn_grid_write(input, text, strlen(text), err)) return NULL;
    lseek(input, 0, SEEK_SET);
    *child = barn_grid_spawn((const char *const *)words, (grid_launch){.in = input, .out = log, .errors = log}, err);
    if (!*child) return NULL;
    grid_process process = {0};
    barn_grid_process(*child, &process);
    return g_strdup_printf("%d:%" PRIu64, (int)*child, process.birth);
}

pid_t grid_local_process(const char *batch) {
    char *rest;
    grid_process process;
    bool alive = barn_grid_process((pid_t)g_ascii_strtoll(batch, &rest, 10), &process) && !process.ended &&
                 *rest == ':' && process.birth == g_ascii_strtoull(rest + 1, NULL, 10);
    return alive ? process.pid : 0;
}
