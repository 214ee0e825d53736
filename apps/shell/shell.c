/* shell.c - finds Python and the barn package that belongs to this library, and starts the shell in them. */
#include "embed.h"
#include <barn/shell.h>
#include <internal/shell.h>
#include <unistd.h>

/* The directory above lib/. */
static char *find_prefix(void) {
    g_autofree char *modules = barn_module_directory();
    g_autofree char *prefix = g_build_filename(modules, "..", "..", NULL);
    return g_canonicalize_filename(prefix, NULL);
}

static bool is_in_wheel(const char *prefix) { return g_str_has_suffix(prefix, "/barn/native"); }

/* The directory that holds the package. */
static char *find_packages(const char *prefix) {
    return g_canonicalize_filename(is_in_wheel(prefix) ? "../.." : "share/barn/python", prefix);
}

static char *find_python(const char *prefix) {
    const char *chosen = g_getenv("BARN_PYTHON"), *environment = g_getenv("VIRTUAL_ENV");
    if (chosen && *chosen) return g_strdup(chosen);
    /* A wheel is at ENVIRONMENT/lib/python3.N/site-packages/barn/native. */
    g_autofree char *of_wheel = g_canonicalize_filename("../../../../../bin/python3", prefix);
    if (is_in_wheel(prefix)) return g_strdup(access(of_wheel, X_OK) == 0 ? of_wheel : "python3");
    if (environment && *environment) return g_build_filename(environment, "bin", "python3", NULL);
    /* A barn that was built without root brings its own. */
    g_autofree char *own = g_build_filename(prefix, "share", "barn", "deps", "bin", "python3", NULL);
    if (access(own, X_OK) == 0) return g_steal_pointer(&own);
    return g_strdup(access(BARN_BUILD_PYTHON, X_OK) == 0 ? BARN_BUILD_PYTHON : "python3");
}

bool barn_shell(const char *header, const char *script, barn_error *err) {
    barn_embed_function *run = barn_module_symbol("python", "barn_embed_run", "python3-dev", err);
    if (!run) return false;
    g_autofree char *prefix = find_prefix(), *python = find_python(prefix), *packages = find_packages(prefix);
    g_setenv("BARN_BUILD", prefix, true);
    return run(python, packages, header, script, err);
}

bool barn_shell_exec(const barn_shell_options *options, barn_error *err) {
    g_autofree char *prefix = find_prefix(), *python = find_python(prefix), *packages = find_packages(prefix);
    g_autofree char *search = g_strjoin(":", packages, g_getenv("PYTHONPATH"), NULL);
    g_autofree char *ranks = g_strdup_printf("%u", options->ranks);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "BARN_BUILD", prefix, true);
    environment = g_environ_setenv(environment, "PYTHONPATH", search, true);

    const char *mode = "plain";
    if (options->program)
        mode = "program";
    else if (options->prompt)
        mode = "prompt";
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, python, "-m", "barn.shell", ranks, mode, NULL);
    if (options->words) g_strv_builder_addv(builder, (const char **)options->words);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    execvpe(python, command, environment);
    return barn_fail_errno(err, "cannot run '%s' (BARN_PYTHON names another Python)", python);
}
