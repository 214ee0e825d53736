/* A file that is compressed as a whole. */
#include "io/stream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { ENOUGH = 1 << 20 };
    barn_error err;
    g_autoptr(barn_stream) stream = barn_stream_take_unwrapped(barn_stream_from_memory("input", data, size), &err);
    char block[5000];
    for (size_t total = 0, got = sizeof block; stream && got == sizeof block && total < ENOUGH; total += got)
        if (!barn_stream_read(stream, block, sizeof block, &got, NULL, &err)) break;
    return 0;
}
