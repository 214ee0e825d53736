/* help.c - the text of --help. */
#include "verbs.h"

const char *const cli_group_titles[] = {
    [CLI_GROUP_LOOK] = "Look at events",     [CLI_GROUP_ANALYSE] = "Analyse",
    [CLI_GROUP_RESULTS] = "Work on results", [CLI_GROUP_STORE] = "Keep events",
    [CLI_GROUP_SCALE] = "Use more machines", NULL,
};

void cli_print_overview(FILE *out) {
    fputs("barn takes particle-physics event files to results.\n\n"
          "  barn ls events.root\n"
          "  barn draw 'Muon.pt' events.root\n"
          "  barn run dimuon.barn 'data/*.root' -o result.json\n\n"
          "Usage: barn COMMAND [OPTION]... [ARGUMENT]...\n",
          out);
    for (cli_group group = 0; cli_group_titles[group]; group++) {
        fprintf(out, "\n%s:\n", cli_group_titles[group]);
        for (const cli_verb *const *verb = cli_verbs; *verb; verb++)
            if ((*verb)->group == group && !(*verb)->hidden)
                fprintf(out, "  %-9s %s\n", (*verb)->name, (*verb)->summary);
    }
    fputs("\nAn INPUT is a path, a glob, a URL, @list.txt or a name under /store/.\n"
          "'barn COMMAND --help' says more, and 'barn --version' gives the release.\n"
          "'barn manual' prints the manual page, and 'barn completion' a script for the shell.\n",
          out);
}

static void print_options(FILE *out, const char *title, const GArray *entries) {
    if (entries->len) fprintf(out, "\n%s:\n", title);
    for (const GOptionEntry *entry = (GOptionEntry *)entries->data; entry->long_name; entry++) {
        if (entry->flags & G_OPTION_FLAG_HIDDEN) continue;
        char short_form[] = {'-', entry->short_name, ',', 0};
        g_autofree char *long_form = g_strjoin(" ", entry->long_name, entry->arg_description, NULL);
        fprintf(out, "  %3s --%-24s %s\n", entry->short_name ? short_form : "", long_form, entry->description);
    }
}

void cli_print_help(FILE *out, const cli_verb *verb, const char *path) {
    g_auto(GStrv) examples = g_strsplit(verb->example ? verb->example : "", "\n", -1);
    for (char **line = examples; *line && **line; line++)
        fprintf(out, "%s%s\n", line == examples ? "Example: " : "         ", *line);
    fprintf(out, "Usage:   %s %s%s\n\n%s.\n", path, verb->subverbs ? "" : "[OPTION]... ",
            verb->usage ? verb->usage : "", verb->summary);
    if (verb->description) fprintf(out, "\n%s\n", verb->description);
    if (verb->subverbs) {
        fputs("\nCommands:\n", out);
        for (const cli_verb *sub = verb->subverbs; sub->name; sub++)
            if (!sub->hidden) fprintf(out, "  %-9s %s\n", sub->name, sub->summary);
        return;
    }
    cli_call unused;
    g_autoptr(GArray) options = cli_verb_options(verb, &unused);
    g_autoptr(GArray) settings = cli_verb_settings(verb);
    print_options(out, "Options", options);
    print_options(out, "Options of the file formats", settings);
}
