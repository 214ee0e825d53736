/* report.c - a result for the terminal: histograms, cut flow and samples. */
#include "verbs.h"
#include <internal/cutflow.h>
#include <internal/processes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MOST_DRAWN = 12, MOST_NAMED = 8, WIDEST_DRAWING = 112 };

bool cli_print_histogram(const barn_histogram *histogram, const barn_plot_options *options, barn_error *err) {
    barn_plot_options fitted = options ? *options : (barn_plot_options){0};
    struct winsize terminal;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0) fitted.columns = MIN(terminal.ws_col, WIDEST_DRAWING);
    g_autofree char *text = barn_plot_text(histogram, &fitted, err);
    if (text) printf("%s\n", text);
    return text != NULL;
}

bool cli_print_histogram_of_kind(const barn_histogram *histogram, const char *kind, const barn_plot_options *options,
                                 barn_error *err) {
    barn_plot_options titled = *options;
    const char *name = options->title ? options->title : barn_histogram_name(histogram);
    g_autofree char *title = kind ? g_strdup_printf("%s (%s)", name, kind) : g_strdup(name);
    titled.title = title;
    return cli_print_histogram(histogram, &titled, err);
}

static void add_share(cli_table *table, uint64_t part, uint64_t whole) {
    if (whole)
        cli_table_add(table, "%.2f%%", 100 * (double)part / (double)whole);
    else
        cli_table_add(table, "-");
}

static void print_cut_flow(const barn_result *result) {
    barn_cut_row cut;
    bool is_weighted = false;
    for (size_t i = 0; barn_result_cut_at(result, NULL, i, &cut); i++) is_weighted |= cut.weight != (double)cut.events;
    uint64_t all = barn_result_events(result);
    if (!barn_result_cut_at(result, NULL, 0, &cut)) {
        if (all || !barn_result_histogram_at(result, NULL, 0))
            printf("%" PRIu64 " event%s\n", all, all == 1 ? "" : "s");
        return;
    }
    cli_table *table = cli_table_new("lrrrr");
    cli_table_add_all(table, "cut", "events", "of previous", "of all", is_weighted ? "weight" : "", "(all events)",
                      NULL);
    cli_table_add(table, "%" PRIu64, all);
    cli_table_add_all(table, "", "", "", NULL);
    for (size_t i = 0; barn_result_cut_at(result, NULL, i, &cut); i++) {
        barn_cut_row earlier = {.events = all};
        size_t previous;
        if (barn_result_cut_before(result, i, &previous)) barn_result_cut_at(result, NULL, previous, &earlier);
        cli_table_add(table, "%s", cut.name);
        cli_table_add(table, "%" PRIu64, cut.events);
        add_share(table, cut.events, cut.events <= earlier.events ? earlier.events : 0);
        add_share(table, cut.events, all);
        if (is_weighted)
            cli_table_add(table, "%.7g", cut.weight);
        else
            cli_table_add(table, "%s", "");
    }
    cli_table_print(table);
}

static const char *kind_of(const barn_result *sample, const char *name) {
    switch (barn_sample_role(sample, name)) {
    case BARN_ROLE_NONE: return "variation";
    case BARN_ROLE_SIGNAL: return "signal";
    case BARN_ROLE_DATA: return "data";
    default: return barn_result_sample_info(sample)->is_data ? "from data" : "simulation";
    }
}

static void print_samples(const barn_result *result) {
    cli_table *table = cli_table_new("llrrrrr");
    cli_table_add_all(table, "sample", "kind", "events", "generated", "scale", "after cuts", "weight", NULL);
    const barn_result *sample;
    const char *name;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++) {
        barn_cut_row last = {.events = barn_result_events(sample), .weight = NAN}, cut;
        for (size_t index = 0; barn_result_cut_at(sample, NULL, index, &cut); index++)
            if (!barn_result_cut_region(sample, index)) last = cut;
        cli_table_add_all(table, name, kind_of(sample, name), NULL);
        cli_table_add(table, "%" PRIu64, barn_result_events(sample));
        if (barn_result_generated_events(sample))
            cli_table_add(table, "%" PRIu64, barn_result_generated_events(sample));
        else
            cli_table_add(table, "-");
        cli_table_add(table, "%.6g", barn_result_scale(sample));
        cli_table_add(table, "%" PRIu64, last.events);
        cli_table_add(table, isnan(last.weight) ? "-" : "%.7g", last.weight);
    }
    cli_table_print(table);
}

static void print_variations(const barn_result *result) {
    size_t count = 0;
    while (barn_result_variation_at(result, count)) count++;
    if (count == 0) return;
    printf("\n%zu variation%s:", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        g_autofree char *name = cli_printable(barn_result_variation_at(result, i), -1);
        printf("%s %s", i ? "," : "", name);
    }
    puts(count > MOST_NAMED ? ", ..." : "");
}

static void print_summaries(const barn_result *result) {
    const char *name;
    for (size_t i = 0; barn_result_summary_at(result, NULL, i, &name); i++) {
        g_autofree char *printable = cli_printable(name, -1);
        printf("summary '%s': save it with -o result.json for 'barn model'\n", printable);
    }
}

static bool print_histograms(const barn_result *result, const char *kind, const barn_plot_options *options,
                             barn_error *err) {
    size_t count = 0;
    for (const barn_histogram *histogram; (histogram = barn_result_histogram_at(result, NULL, count)); count++) {
        if (count < MOST_DRAWN && !cli_print_histogram_of_kind(histogram, kind, options, err)) return false;
    }
    if (count > MOST_DRAWN)
        printf("%zu more histograms: save the result with -o, and name them to 'barn plot'\n\n", count - MOST_DRAWN);
    return true;
}

bool cli_each_kind_of_sample(const barn_result *result, cli_total_visitor *visit, const void *context,
                             barn_error *err) {
    if (!barn_result_sample_at(result, 0, NULL)) return visit(result, NULL, context, err);
    g_autoptr(barn_result) simulation = barn_result_total(result, BARN_SIMULATED_SAMPLES, err);
    g_autoptr(barn_result) data = simulation ? barn_result_total(result, BARN_DATA_SAMPLES, err) : NULL;
    if (!data || (barn_result_events(simulation) && !visit(simulation, "simulation", context, err)) ||
        (barn_result_events(data) && !visit(data, "data", context, err)))
        return false;
    /* An estimate from data is in neither sum. Nor is a variation, which shows only where nothing else does. */
    bool shows_all = !barn_result_events(simulation) && !barn_result_events(data);
    const barn_result *sample;
    const char *name;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++) {
        bool is_estimate =
            barn_result_sample_info(sample)->is_data && barn_sample_role(sample, name) == BARN_ROLE_BACKGROUND;
        g_autofree char *kind = cli_printable(name, -1);
        if ((is_estimate || shows_all) && barn_result_events(sample) && !visit(sample, kind, context, err))
            return false;
    }
    return true;
}

static bool print_total(const barn_result *total, const char *kind, const void *options, barn_error *err) {
    if (!print_histograms(total, kind, options, err)) return false;
    if (kind) printf("%s:\n", kind);
    print_cut_flow(total);
    print_variations(total);
    print_summaries(total);
    if (kind) putchar('\n');
    return true;
}

bool cli_report(const barn_result *result, const barn_plot_options *options, barn_error *err) {
    if (!cli_each_kind_of_sample(result, print_total, options, err)) return false;
    if (barn_result_sample_at(result, 0, NULL)) print_samples(result);
    return true;
}
