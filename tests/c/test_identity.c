/* test_identity.c - which changes to a file its identity notices, and which it survives. */
#include "source/identity.h"
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

static char *directory;

/* Opens `bytes` as a file that was last changed at the second `time`. */
static barn_source *open_as(const char *bytes, size_t size, time_t time, const char *const *settings) {
    g_autofree char *path = g_build_filename(directory, "input", NULL);
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_assert_cmpint(utimensat(AT_FDCWD, path, (struct timespec[]){{time, 0}, {time, 0}}, 0), ==, 0);
    barn_error err;
    barn_source *source = barn_source_open_url(path, NULL, settings, &err);
    if (!source) g_error("%s", err.message);
    g_unlink(path);
    return source;
}

static void test_copies_and_rewrites(void) {
    g_autoptr(barn_source) original = open_as("x\n1\n2\n", 6, 1000, NULL);
    g_autoptr(barn_source) copy = open_as("x\n1\n2\n", 6, 2000, NULL);
    g_autoptr(barn_source) rewritten = open_as("x\n1\n3\n", 6, 1000, NULL);
    g_autofree char *exact = barn_identity_exact(&original->info);
    g_autofree char *lasting = barn_identity_for_pointers(&original->info);
    g_assert_true(barn_identity_matches(exact, &original->info));
    g_assert_false(barn_identity_matches(exact, &copy->info));
    g_assert_true(barn_identity_matches(lasting, &copy->info));
    g_assert_true(barn_identity_same_events(exact, copy->info.identity));
    g_assert_false(barn_identity_matches(lasting, &rewritten->info));
    g_assert_false(barn_identity_same_events(lasting, rewritten->info.identity));
}

static void test_a_sample_of_bytes_does_not_vouch_alone(void) {
    g_autoptr(GString) text = g_string_new("x\n");
    for (int i = 0; i < 200000; i++) g_string_append(text, "1\n");
    g_autoptr(barn_source) original = open_as(text->str, text->len, 1000, NULL);
    text->str[5000] = '2';
    g_autoptr(barn_source) edited = open_as(text->str, text->len, 2000, NULL);
    g_autofree char *stored = barn_identity_for_pointers(&original->info);
    g_assert_true(barn_identity_matches(stored, &original->info));
    g_assert_false(barn_identity_matches(stored, &edited->info));
}

static void test_options(void) {
    g_autoptr(barn_source) plain = open_as("x\n1\n", 4, 1000, NULL);
    g_autoptr(barn_source) tuned = open_as("x\n1\n", 4, 1000, (const char *const[]){"chunk-size", "8M", NULL});
    g_autoptr(barn_source) typed = open_as("x\n1\n", 4, 1000, (const char *const[]){"types", "x=text", NULL});
    g_assert_true(barn_identity_matches(plain->info.identity, &tuned->info));
    g_assert_false(barn_identity_matches(plain->info.identity, &typed->info));
    g_autofree char *plain_key = barn_identity_key(plain->info.identity);
    g_autofree char *typed_key = barn_identity_key(typed->info.identity);
    g_assert_cmpstr(plain_key, ==, typed_key);
}

static void test_version_1(void) {
    const barn_source_info tree = {.identity = "2:b283-647-4e20:~01:", .stamp = "9 bytes, changed at 5.000000000"};
    g_assert_true(barn_identity_matches("b283-647-4e20", &tree));
    g_assert_false(barn_identity_matches("b283-644-4e20", &tree));
    g_assert_true(barn_identity_same_events("b283-647-4e20", tree.identity));
    g_autoptr(barn_source) nameless = open_as("x\n1\n", 4, 1000, NULL);
    g_assert_true(barn_identity_matches("4 bytes, changed at 1000.000000000", &nameless->info));
    g_assert_false(barn_identity_matches("4 bytes, changed at 1001.000000000", &nameless->info));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    directory = g_dir_make_tmp(NULL, NULL);
    g_test_add_func("/identity/copies and rewrites", test_copies_and_rewrites);
    g_test_add_func("/identity/a sample does not vouch alone", test_a_sample_of_bytes_does_not_vouch_alone);
    g_test_add_func("/identity/options", test_options);
    g_test_add_func("/identity/version 1", test_version_1);
    int status = g_test_run();
    g_rmdir(directory);
    g_free(directory);
    return status;
}
