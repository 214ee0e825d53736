/* verb_manual.c - barn manual: the manual page, made from the table of verbs. */
#include "verbs.h"

/* Prints lines of text that roff will not take for requests. */
static void print_roff(const char *text) {
    for (const char *start = text; *text; text++) {
        if (*text == '.' && (text == start || text[-1] == '\n')) fputs("\\&", stdout);
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_paragraph(const char *text, bool is_verbatim) {
    puts(is_verbatim ? ".PP\n.nf" : ".PP");
    print_roff(text);
    puts(".fi");
}

static void print_options(const GArray *entries) {
    for (const GOptionEntry *entry = (GOptionEntry *)entries->data; entry->long_name; entry++) {
        if (entry->flags & G_OPTION_FLAG_HIDDEN) continue;
        char short_form[] = {'-', entry->short_name, ',', ' ', 0};
        g_autofree char *forms = g_strdup_printf("%s--%s %s", entry->short_name ? short_form : "", entry->long_name,
                                                 entry->arg_description ? entry->arg_description : "");
        fputs(".TP\n\\fB", stdout);
        print_roff(g_strchomp(forms));
        fputs("\\fR", stdout);
        print_roff(entry->description);
    }
}

static void print_verb(const cli_verb *verb, const char *parent) {
    if (verb->hidden) return;
    g_autofree char *path = g_strjoin(" ", parent, verb->name, NULL);
    g_autofree char *heading = g_strjoin(" ", path, verb->usage, NULL),
                    *summary = g_strconcat(verb->summary, ".", NULL);
    puts(".SS");
    print_roff(heading);
    print_roff(summary);
    if (verb->description) print_paragraph(verb->description, false);
    if (verb->example) print_paragraph(verb->example, true);
    cli_call unused;
    g_autoptr(GArray) options = cli_verb_options(verb, &unused);
    print_options(options);
    for (const cli_verb *sub = verb->subverbs; sub && sub->name; sub++) print_verb(sub, path);
}

static bool manual(G_GNUC_UNUSED cli_call *call, G_GNUC_UNUSED barn_error *err) {
    printf(".TH BARN 1 \"\" \"barn %s\"\n", barn_version());
    puts(".SH NAME\nbarn \\- from particle-physics event files to results\n"
         ".SH SYNOPSIS\n.B barn\n.I COMMAND\n.RI [ OPTION ]...\n.RI [ ARGUMENT ]...\n"
         ".SH DESCRIPTION\nbarn reads ROOT, HDF5 and CSV files, runs analyses that describe one event in a subset of\n"
         "Python, and merges, draws and fits their results.\n"
         "An INPUT is a path, a glob, a URL, @list.txt or a name under /store/.");
    for (cli_group group = 0; cli_group_titles[group]; group++) {
        g_autofree char *title = g_ascii_strup(cli_group_titles[group], -1);
        printf(".SH %s\n", title);
        for (const cli_verb *const *verb = cli_verbs; *verb; verb++)
            if ((*verb)->group == group) print_verb(*verb, "barn");
    }
    puts(".SH OPTIONS OF THE FILE FORMATS\nEvery command that reads events takes these.");
    g_autoptr(GArray) settings = cli_verb_settings(&(cli_verb){.shared = CLI_INPUT});
    print_options(settings);
    puts(".SH EXIT STATUS\n0 for success, 1 for failure, and 2 for a command line that makes no sense.");
    return true;
}

const cli_verb cli_verb_manual = {
    .name = "manual",
    .usage = "",
    .summary = "Print the manual page",
    .example = "barn manual > barn.1",
    .hidden = true,
    .run = manual,
};
