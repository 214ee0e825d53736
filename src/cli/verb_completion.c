/* verb_completion.c - barn completion: a script for bash and zsh, made from the table of verbs. */
#include "verbs.h"

static void print_option_words(const GArray *entries) {
    for (const GOptionEntry *entry = (GOptionEntry *)entries->data; entry->long_name; entry++)
        if (!(entry->flags & G_OPTION_FLAG_HIDDEN)) printf(" --%s", entry->long_name);
}

/* One branch of a `case` over the words before the cursor. */
static void print_branch(const cli_verb *verb, const char *parent) {
    if (verb->hidden) return;
    g_autofree char *path = g_strconcat(parent, verb->name, " ", NULL);
    for (const cli_verb *sub = verb->subverbs; sub && sub->name; sub++) print_branch(sub, path);
    printf("    '%s'%s='--help", path, verb->subverbs ? ") commands" : "*) options");
    for (const cli_verb *sub = verb->subverbs; sub && sub->name; sub++)
        if (!sub->hidden) printf(" %s", sub->name);
    cli_call unused;
    g_autoptr(GArray) options = cli_verb_options(verb, &unused);
    g_autoptr(GArray) settings = cli_verb_settings(verb);
    print_option_words(options);
    print_option_words(settings);
    puts("' ;;");
}

static bool completion(G_GNUC_UNUSED cli_call *call, G_GNUC_UNUSED barn_error *err) {
    fputs("_barn() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} commands= options=\n"
          "    case \"${COMP_WORDS[*]:1:$((COMP_CWORD - 1))} \" in\n"
          "    ' ') commands='--help --version",
          stdout);
    for (const cli_verb *const *verb = cli_verbs; *verb; verb++)
        if (!(*verb)->hidden) printf(" %s", (*verb)->name);
    puts("' ;;");
    for (const cli_verb *const *verb = cli_verbs; *verb; verb++) print_branch(*verb, "");
    puts("    esac\n"
         "    [[ $word == -* ]] || options=\n"
         "    COMPREPLY=($(compgen -W \"$commands $options\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _barn barn");
    return true;
}

const cli_verb cli_verb_completion = {
    .name = "completion",
    .usage = "",
    .summary = "Print a completion script for bash, or for zsh after bashcompinit",
    .example = "eval \"$(barn completion)\"",
    .hidden = true,
    .run = completion,
};
