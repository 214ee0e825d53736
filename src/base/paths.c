/* paths.c - see paths.h. */
#include "base/paths.h"
#include <glob.h>

char *barn_glob_escape(const char *path) {
    GString *escaped = g_string_new(NULL);
    for (; *path; path++) g_string_append_printf(escaped, "%s%c", strchr("*?[{\\", *path) ? "\\" : "", *path);
    return g_string_free(escaped, false);
}

GPtrArray *barn_glob_from(const char *directory, const char *pattern) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *prefix = g_path_is_absolute(pattern) ? g_strdup("") : g_strconcat(directory, "/", NULL);
    g_autofree char *literal = g_strconcat(prefix, pattern, NULL), *escaped = barn_glob_escape(prefix);
    g_autofree char *full = g_strconcat(escaped, pattern, NULL);
    glob_t found = {0};
    if (g_file_test(literal, G_FILE_TEST_EXISTS))
        g_ptr_array_add(names, g_strdup(pattern));
    else
        glob(full, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (g_str_has_prefix(found.gl_pathv[i], prefix))
            g_ptr_array_add(names, g_strdup(found.gl_pathv[i] + strlen(prefix)));
    globfree(&found);
    return names;
}
