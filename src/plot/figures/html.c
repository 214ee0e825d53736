/* html.c - one page that holds all the figures and cut flows, and needs nothing else.
 *
 * Figures are images, in which nothing can run. Names are escaped, and the page's policy admits only its own script. */
#include "base/buffer.h"
#include "plot/figures/book.h"
#include <internal/cutflow.h>

static const char style_sheet[] =
    "body{font:15px system-ui,sans-serif;margin:0;color:#222;background:#fff}"
    "header{position:sticky;top:0;background:#f3f3f3;padding:10px 16px;border-bottom:1px solid #ccc}"
    "input{font:inherit;width:min(28em,60%);padding:4px 8px}output{margin-left:1em;color:#555}"
    "main{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(440px,100%),1fr));gap:16px;padding:16px}"
    "figure{margin:0;min-width:0}figcaption,h2{font:600 15px ui-monospace,monospace;overflow-wrap:anywhere}"
    "img{width:100%;height:auto}section{grid-column:1/-1;overflow-x:auto}[hidden]{display:none}"
    "table{border-collapse:collapse}td,th{padding:3px 12px;text-align:right;border-bottom:1px solid #ddd}"
    "td:first-child,th:first-child{text-align:left}";

/* A plot or a row of a table stays if its name holds every word. A table's heading counts for all its rows. */
static const char script[] =
    "const box=document.querySelector('input'),figures=[...document.querySelectorAll('figure')];"
    "function filter(){"
    "const words=box.value.toLowerCase().split(/\\s+/),matches=text=>words.every(w=>text.toLowerCase().includes(w));"
    "for(const figure of figures)figure.hidden=!matches(figure.textContent);"
    "for(const section of document.querySelectorAll('section')){"
    "const rows=[...section.querySelectorAll('tr')].slice(1),heading=section.querySelector('h2').textContent;"
    "for(const row of rows)row.hidden=!matches(heading+' '+row.cells[0].textContent);"
    "section.hidden=rows.every(row=>row.hidden)}"
    "document.querySelector('output').value=`${figures.filter(f=>!f.hidden).length} of ${figures.length} plots`}"
    "box.addEventListener('input',filter);filter()";

G_GNUC_PRINTF(3, 4)
static bool add(barn_buffer *page, barn_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return barn_buffer_append(page, text, strlen(text), err);
}

static char *escape(const char *text) {
    g_autofree char *printable = barn_plot_printable(text);
    return g_markup_escape_text(printable, -1);
}

static bool add_head(barn_buffer *page, const book *b, barn_error *err) {
    guint8 digest[32];
    gsize length = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, (gssize)strlen(script));
    g_checksum_get_digest(checksum, digest, &length);
    g_autofree char *hash = g_base64_encode(digest, length),
                    *title = escape(b->sources->label ? b->sources->label : "Plots");
    return add(page, err,
               "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
               "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
               "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
               "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
               "<title>%s</title><style>%s</style></head><body>\n"
               "<header><input type=\"search\" placeholder=\"Filter by name\" aria-label=\"Filter by name\" autofocus>"
               "<output></output></header><main>\n",
               hash, title, style_sheet);
}

static bool add_figure(barn_buffer *page, const book *b, size_t index, barn_error *err) {
    const GArray *subjects = b->figures->pdata[index];
    g_autoptr(GString) names = g_string_new(NULL);
    for (const subject *s = (subject *)subjects->data; s < (subject *)subjects->data + subjects->len; s++)
        if (!names->len || s->from == b->sources)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", s->name);
    size_t size;
    g_autofree void *svg = book_draw(b, index, 1, "svg", &size, err);
    if (!svg) return false;
    g_autofree char *encoded = g_base64_encode(svg, size), *caption = escape(names->str);
    return add(page, err,
               "<figure><figcaption>%s</figcaption><img alt=\"%s\" src=\"data:image/svg+xml;base64,%s\"></figure>\n",
               caption, caption, encoded);
}

/* The data's counts after the cuts would tell what a blinded plot hides. */
static bool add_cut_flow(barn_buffer *page, const book *b, const source *s, bool is_blind, barn_error *err) {
    barn_cut_row first;
    bool has_cuts = false;
    for (guint i = 0; i < s->parts->len; i++) has_cuts |= barn_result_cut_at(s->parts->pdata[i], NULL, 0, &first);
    if (!has_cuts || (is_blind && !s->has_samples)) return true;
    g_autofree char *table =
        barn_result_cutflow_table(s->result, &(barn_cutflow_options){.format = "html", .without_data = is_blind}, err);
    g_autofree char *label = escape(b->source_count > 1 && s->label ? s->label : "");
    return table && add(page, err, "<section><h2>Cut flow%s%s%s</h2>\n%s</section>\n", *label ? " of " : "", label,
                        is_blind && s->has_data ? ", without the blinded data" : "", table);
}

void *book_make_page(const book *b, size_t *size, barn_error *err) {
    g_auto(barn_buffer) page = {0};
    bool ok = add_head(&page, b, err), is_blind = b->options->settings && b->options->settings->blinds;
    for (guint i = 0; ok && i < b->figures->len; i++) ok = add_figure(&page, b, i, err);
    for (size_t i = 0; ok && i < b->source_count; i++) ok = add_cut_flow(&page, b, &b->sources[i], is_blind, err);
    if (!ok || !add(&page, err, "</main><script>%s</script></body></html>\n", script)) return NULL;
    return g_memdup2(page.data, *size = page.size);
}
