/* grid_choose.c - which jobs the ids, ranges and options of a `barn grid` command mean. */
#include "grid.h"

enum { PAGE = 10000, MAX_IDS = 2000000 };

static bool read_id(const char *text, gint64 *id) {
    return g_ascii_string_to_signed(text, 10, 1, G_MAXINT64 >> 11, id, NULL);
}

bool cli_grid_read_range(const char *word, gint64 *first, gint64 *last, barn_error *err) {
    g_auto(GStrv) ends = g_strsplit(word, "-", 2);
    return (ends[0] && read_id(ends[0], first) && read_id(ends[1] ? ends[1] : ends[0], last) && *last >= *first &&
            *last - *first < MAX_IDS) ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' is no job id or range of ids", word);
}

bool cli_grid_filters(void) {
    return cli_grid.production || cli_grid.name || cli_grid.state || cli_grid.site || cli_grid.user;
}

json_object *cli_grid_query(void) {
    json_object *query = json_object_new_object();
    json_put_raw_text(query, "production", cli_grid.production);
    json_put_raw_text(query, "name", cli_grid.name);
    json_put_raw_text(query, "state", cli_grid.state);
    json_put_raw_text(query, "site", cli_grid.site);
    if (g_strcmp0(cli_grid.user, "*") != 0) json_put_raw_text(query, "owner", cli_grid.user);
    return query;
}

bool cli_grid_list(barn_grid *grid, json_object *query, int64_t limit, void (*visit)(void *context, json_object *job),
                   void *context, barn_error *err) {
    while (limit > 0) {
        json_put_integer(query, "limit", MIN(limit, PAGE));
        g_autoptr(json_object) page = cli_grid_call(grid, "/api/jobs/list", query, err);
        if (!page) return false;
        const json_object *jobs = json_get(page, "jobs");
        for (size_t i = 0; i < json_length(jobs); i++, limit--) visit(context, json_at(jobs, i));
        if (!json_get(page, "next")) break;
        json_put_integer(query, "before", json_integer(page, "next"));
    }
    return true;
}

static void add_job(void *context, json_object *job) {
    cli_grid_choice *choice = context;
    int64_t id = json_integer(job, "id");
    if (!choice->wanted || choice->wanted(job))
        g_array_append_val(choice->list, id);
    else if (choice->unwanted)
        g_array_append_val(choice->unwanted, id);
}

static bool add_matches(cli_grid_choice *choice, json_object *query, barn_error *err) {
    size_t from = choice->list->len;
    if (!cli_grid_list(choice->grid, query, G_MAXINT64, add_job, choice, err)) return false;
    int64_t *ids = (int64_t *)choice->list->data;
    for (size_t to = choice->list->len; from + 1 < to; from++, to--) { /* they came newest first */
        int64_t newer = ids[from];
        ids[from] = ids[to - 1];
        ids[to - 1] = newer;
    }
    return true;
}

/* A single id is left for the server to refuse. In a range, what is not there is skipped. */
static bool add_word(cli_grid_choice *choice, const char *word, barn_error *err) {
    gint64 first, last;
    if (!cli_grid_read_range(word, &first, &last, err)) return false;
    choice->several |= last > first;
    if (first == last && !cli_grid_filters()) return g_array_append_val(choice->list, first);
    g_autoptr(json_object) query = cli_grid_query();
    json_put_integer(query, "from", first);
    json_put_integer(query, "before", last + 1);
    return add_matches(choice, query, err);
}

bool cli_grid_choose(const cli_call *call, cli_grid_choice *choice, barn_error *err) {
    if (!call->count && !cli_grid_filters())
        return barn_fail(err, BARN_ERROR_USAGE, "expected ids, or --production, --name, --state, --site or --user");
    for (size_t i = 0; i < call->count; i++)
        if (!cli_grid_read_range(call->arguments[i], &(gint64){0}, &(gint64){0}, err)) return false;
    if (!(choice->grid = barn_grid_open(cli_grid.config, err))) return false;
    choice->list = g_array_new(false, false, sizeof(int64_t));
    choice->several = call->count != 1;
    for (size_t i = 0; i < call->count; i++)
        if (!add_word(choice, call->arguments[i], err)) return false;
    /* An admin's `delete --state done` must not reach everybody's jobs unasked. */
    g_autoptr(json_object) query = cli_grid_query();
    json_put_flag(query, "own", !cli_grid.user);
    if (!call->count && !add_matches(choice, query, err)) return false;
    choice->ids = (int64_t *)choice->list->data;
    choice->count = choice->list->len;
    if (choice->count || choice->may_be_empty) return true;
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "no job%s matches%s", call->count || cli_grid.user ? "" : " of yours",
                     choice->wanted ? " that has run and ended" : "");
}

void cli_grid_choice_clear(cli_grid_choice *choice) {
    if (choice->list) g_array_unref(choice->list);
    if (choice->unwanted) g_array_unref(choice->unwanted);
    barn_grid_close(choice->grid);
}
