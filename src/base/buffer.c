/* buffer.c - see buffer.h. */
#include "base/buffer.h"
#include <stdlib.h>

static bool out_of_memory(size_t count, size_t element_size, barn_error *err) {
    return barn_fail(err, BARN_ERROR_LIMIT, "out of memory: cannot hold %.0f bytes",
                     (double)count * (double)element_size);
}

bool barn_buffer_resize(barn_buffer *buffer, size_t count, size_t element_size, barn_error *err) {
    size_t size;
    if (__builtin_mul_overflow(count, element_size, &size) || size > SIZE_MAX / 4)
        return out_of_memory(count, element_size, err);
    if (size > buffer->capacity || !buffer->data) {
        size_t capacity = MAX(size, buffer->capacity + buffer->capacity / 2);
        void *data;
        if (posix_memalign(&data, BARN_BUFFER_ALIGNMENT, capacity + BARN_BUFFER_SLACK) != 0)
            return out_of_memory(count, element_size, err);
        if (buffer->data) memcpy(data, buffer->data, buffer->size);
        free(buffer->data);
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size = size;
    return true;
}

void *barn_buffer_extend(barn_buffer *buffer, size_t count, size_t element_size, barn_error *err) {
    size_t old_size = buffer->size, size;
    if (__builtin_mul_overflow(count, element_size, &size) || __builtin_add_overflow(size, old_size, &size)) {
        out_of_memory(count, element_size, err);
        return NULL;
    }
    return barn_buffer_resize(buffer, size, 1, err) ? (char *)buffer->data + old_size : NULL;
}

bool barn_buffer_append(barn_buffer *buffer, const void *bytes, size_t size, barn_error *err) {
    void *end = barn_buffer_extend(buffer, size, 1, err);
    if (end && size) memcpy(end, bytes, size);
    return end != NULL;
}

void barn_buffer_clear(barn_buffer *buffer) {
    free(buffer->data);
    *buffer = (barn_buffer){0};
}

static ssize_t append_written(void *buffer, const char *bytes, size_t size) {
    return barn_buffer_append(buffer, bytes, size, NULL) ? (ssize_t)size : 0;
}

FILE *barn_buffer_open(barn_buffer *buffer, barn_error *err) {
    FILE *file = fopencookie(buffer, "w", (cookie_io_functions_t){.write = append_written});
    if (!file) out_of_memory(BUFSIZ, 1, err);
    return file;
}

bool barn_buffer_close(FILE *file, bool ok, barn_error *err) {
    bool failed = ferror(file);
    failed |= fclose(file) != 0;
    return ok && (!failed || barn_fail(err, BARN_ERROR_LIMIT, "out of memory: cannot hold the whole output"));
}
