/* fuzz_dataset.c - the first byte picks a reader for the rest: samples, a list, a packed dataset or a checkpoint. */
#include "dataset/dataset.h"
#include "run/partial.h"
#include <unistd.h>
#include <xxhash.h>

static char *directory;

static void remove_directory(void) {
    g_autofree char *path = g_build_filename(directory, "input", NULL);
    unlink(path);
    rmdir(directory);
}

/* Writes the text to a directory of its own, and takes out what could name a file elsewhere. */
static void write_input(const char *text, size_t size) {
    if (!directory) {
        directory = g_dir_make_tmp(NULL, NULL);
        atexit(remove_directory);
    }
    g_autofree char *copy = g_memdup2(text, size);
    for (size_t i = 0; i < size; i++)
        if (copy[i] == '/' || copy[i] == '\\' || copy[i] == '~') copy[i] = '_';
    g_assert(chdir(directory) == 0 &&
             g_file_set_contents_full("input", copy, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static barn_dataset *read_file(const char *text, size_t size, bool samples) {
    g_autofree char *before = g_get_current_dir();
    write_input(text, size);
    g_autoptr(barn_dataset) dataset = barn_dataset_new(NULL, NULL);
    bool ok = samples ? barn_dataset_add_samples(dataset, "input", NULL) : barn_dataset_add(dataset, "@input", NULL);
    g_assert(chdir(before) == 0);
    return ok ? g_steal_pointer(&dataset) : NULL;
}

static void read_checkpoint(const char *body, size_t size) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "barn-checkpoint/1 %016" PRIx64 "\n", (uint64_t)XXH3_64bits(body, size));
    g_string_append_len(text, body, (gssize)size);
    g_auto(barn_partial) partial = {0};
    g_auto(barn_buffer) packed = {0};
    if (barn_partial_absorb(&partial, text->str, text->len, NULL, NULL)) barn_partial_pack(&partial, "", &packed, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    const char *text = (const char *)data + 1;
    g_autofree char *terminated = g_strndup(text, --size);
    if (data[0] % 4 == 3) {
        read_checkpoint(text, size);
        return 0;
    }
    g_autoptr(barn_dataset) dataset =
        data[0] % 4 == 2 ? barn_dataset_unpack(terminated, NULL) : read_file(text, size, data[0] % 4 == 0);
    g_autofree char *packed = dataset ? barn_dataset_pack(dataset, NULL) : NULL;
    g_autoptr(barn_dataset) again = packed ? barn_dataset_unpack(packed, NULL) : NULL;
    g_assert(!packed || (again && barn_dataset_size(again) == barn_dataset_size(dataset)));
    return 0;
}
