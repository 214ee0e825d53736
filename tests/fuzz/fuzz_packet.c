/* fuzz_packet.c - takes any bytes for rows that a job has sent, and uses them as its client would. */
#include "read_column.h"
#include "run/packet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_error err;
    g_auto(barn_buffer) bytes = {0};
    g_auto(barn_buffer) copy = {0};
    g_auto(barn_arena) arena = {0};
    if (size < sizeof size || !barn_buffer_append(&bytes, data, size, &err)) return 0;
    memcpy(bytes.data, &size, sizeof size); /* a packet starts with its size */
    if (!barn_packet_is_sound(bytes.data, size)) return 0;
    barn_packet packet = barn_packet_read(bytes.data, &arena);
    bool ok = barn_packet_begin(&copy, &packet.place, &packet.shape, &err);
    for (const barn_batch *batch = packet.batches; ok && batch < packet.batches + packet.count; batch++) {
        for (size_t i = 0; i < batch->schema.count; i++) {
            barn_column column = batch->columns[i];
            column.valid = NULL; /* any byte will do there, and the copy reads them all */
            inspect(&column);
        }
        ok = barn_packet_add(&copy, &packet.shape, batch, &err);
    }
    g_assert(!ok || barn_packet_is_sound(copy.data, copy.size));
    return 0;
}
