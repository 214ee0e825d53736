/* book.c - the module's entry: finds the figures that the names and the settings ask for. */
#include "plot/figures/book.h"
#include "plot/maker.h"

static void book_clear(book *b) {
    for (size_t i = 0; i < b->source_count; i++) source_clear(&b->sources[i]);
    g_free(b->sources);
    g_ptr_array_unref(b->figures);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(book, book_clear)

static bool open_sources(book *b, const barn_result *result, barn_error *err) {
    const barn_plot_settings *settings = b->options->settings;
    b->source_count = 1 + (settings ? settings->rivals->len : 0);
    b->sources = g_new0(source, b->source_count);
    if (!source_open(b->sources, result, settings ? settings->first_label : NULL, err)) return false;
    for (guint i = 0; settings && i < settings->rivals->len; i++) {
        const barn_plot_rival *rival = &g_array_index(settings->rivals, barn_plot_rival, i);
        source *s = &b->sources[1 + i];
        if (!source_open(s, rival->result, rival->label, err)) return false;
        if (rival->lone) s->lone_name = barn_histogram_name(barn_result_histogram_at(rival->lone, NULL, 0));
    }
    return true;
}

static GArray *add_figure(book *b) {
    GArray *subjects = g_array_new(false, false, sizeof(subject));
    g_ptr_array_add(b->figures, subjects);
    return subjects;
}

/* Those with the option `overlay` share a figure. Maps cannot, so each result's stands alone. */
static bool add_histogram(book *b, const char *name, GArray **overlaid, barn_error *err) {
    const barn_histogram *histogram = subject_histogram(&(subject){b->sources, name}, err);
    if (!histogram) return false;
    size_t axis_count;
    barn_histogram_axes(histogram, &axis_count);
    GArray *own = NULL, **subjects = axis_count == 1 && barn_plot_overlays(b->options, name) ? overlaid : &own;
    for (size_t i = 0; i < b->source_count; i++) {
        subject s = {&b->sources[i], name};
        if (axis_count > 1 && !subject_histogram(&s, NULL)) continue;
        if (!*subjects || axis_count > 1) *subjects = add_figure(b);
        g_array_append_val(*subjects, s);
    }
    return true;
}

/* It ends with NULL. */
static GPtrArray *list_histograms(const source *s) {
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const barn_histogram *histogram;
    for (guint part = 0; part < s->parts->len; part++)
        for (size_t i = 0; (histogram = barn_result_histogram_at(s->parts->pdata[part], NULL, i)); i++) {
            char *name = (char *)barn_histogram_name(histogram);
            if (g_hash_table_add(seen, name)) g_ptr_array_add(names, name);
        }
    g_ptr_array_add(names, NULL);
    return names;
}

void *barn_picture_make(const barn_result *result, const char *const *names, const char *format,
                        const barn_plot_options *options, size_t *size, barn_error *err) {
    g_auto(book) b = {options, .figures = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    if (!open_sources(&b, result, err)) return NULL;
    g_autoptr(GPtrArray) all = names ? NULL : list_histograms(b.sources);
    GArray *overlaid = NULL;
    for (const char *const *name = names ? names : (const char *const *)all->pdata; *name; name++)
        if (!add_histogram(&b, *name, &overlaid, err)) return NULL;
    if (g_strcmp0(format, "html") == 0) return book_make_page(&b, size, err);
    return book_draw(&b, 0, b.figures->len, format, size, err);
}
