/* Errors, buffers, nearest names, numbers as text, and JSON. */
#include "base/buffer.h"
#include "base/json.h"
#include <barn/number.h>

static void error_gathers_context(void) {
    barn_error err;
    barn_fail(&err, BARN_ERROR_FORMAT, "byte %d is wrong", 7);
    g_assert_false(barn_error_prefix(&err, "cannot open '%s'", "a.root"));
    g_assert_cmpstr(err.message, ==, "cannot open 'a.root': byte 7 is wrong");
    g_assert_cmpint(err.code, ==, BARN_ERROR_FORMAT);
}

static void buffer_keeps_content_and_refuses_overflow(void) {
    g_auto(barn_buffer) buffer = {0};
    barn_error err;
    for (int i = 0; i < 1000; i++) g_assert_true(barn_buffer_append(&buffer, &i, sizeof i, &err));
    g_assert_false(barn_buffer_resize(&buffer, SIZE_MAX / 2, 8, &err));
    g_assert_cmpint(err.code, ==, BARN_ERROR_LIMIT);
    for (int i = 0; i < 1000; i++) g_assert_cmpint(((int *)buffer.data)[i], ==, i);
}

static void nearest_name(void) {
    barn_nearest near = {.wanted = "muon.ptt"}, far = {.wanted = "weight"};
    const char *names[] = {"Muon_phi", "Muon_pt", "Jet_pt"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        barn_nearest_offer(&near, names[i]);
        barn_nearest_offer(&far, names[i]);
    }
    g_assert_cmpstr(near.best, ==, "Muon_pt");
    g_assert_null(far.best);
}

static void numbers_read_back(void) {
    char text[BARN_NUMBER_SIZE];
    g_assert_cmpstr(barn_format_double(0.1, text), ==, "0.1");
    g_assert_cmpstr(barn_format_double(0.1 + 0.2, text), ==, "0.30000000000000004");
    g_assert_cmpstr(barn_format_double(-1e308 * 10, text), ==, "-inf");
}

static void json_is_strict_and_takes_utf8(void) {
    const char *text = "{\"µ\": [\"é\", \"1 ± 2 €\"]} ";
    barn_error err;
    json_object *json = barn_json_parse(text, strlen(text), &err);
    json_object *second = json_object_array_get_idx(json_object_object_get(json, "µ"), 1);
    g_assert_cmpstr(json_object_get_string(second), ==, "1 ± 2 €");
    json_object_put(json);

    const char *damaged[] = {"", "é", "[é]", "[\"é", "[\"é\",]", "[\"\\é\"]", "[\"é\"] x", "[1]é", "[1] é[2]", "1é"};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++)
        g_assert_null(barn_json_parse(damaged[i], strlen(damaged[i]), &err));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/base/error", error_gathers_context);
    g_test_add_func("/base/buffer", buffer_keeps_content_and_refuses_overflow);
    g_test_add_func("/base/nearest", nearest_name);
    g_test_add_func("/base/number", numbers_read_back);
    g_test_add_func("/base/json", json_is_strict_and_takes_utf8);
    return g_test_run();
}
