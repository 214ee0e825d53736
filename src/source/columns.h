/* columns.h - copies of columns that outlive their reader, and the types that are wide enough for several inputs. */
#ifndef BARN_SOURCE_COLUMNS_H
#define BARN_SOURCE_COLUMNS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

/* The narrowest type for the values of both. False if one is text and the other is not. */
BARN_INTERNAL bool barn_type_widen(barn_type a, barn_type b, barn_type *wide);
/* Widens `field` to hold `other` too. False if they differ in shape, or as text and numbers. */
BARN_INTERNAL bool barn_field_widen(barn_field *field, const barn_field *other);
/* Converts numbers to a type that barn_type_widen gave. Fails for an unsigned value that a signed type cannot hold. */
BARN_INTERNAL bool barn_values_widen(const void *values, barn_type from, size_t count, void *out, barn_type to,
                                     barn_error *err);
/* Gives a column the type `wide`, with its values in `storage` if they must change. */
bool barn_column_widen(barn_column *column, barn_type wide, barn_buffer *storage, barn_error *err);

/* A copy of a schema and its names in an arena. */
barn_field *barn_fields_copy(barn_arena *arena, barn_schema schema);

/* Some of a column's rows, with no copy. */
BARN_INTERNAL barn_column barn_column_window(const barn_column *column, size_t first, size_t rows);

/* A packed column holds no pointer, so it can move or travel. Its size is a multiple of 16 bytes. */
size_t barn_column_packed_size(const barn_column *column, barn_type type);
/* Writes the column, widened to `type`, to memory that is aligned to 16 bytes. */
bool barn_column_pack(const barn_column *column, barn_type type, void *out, barn_error *err);
/* Points `column` into packed bytes, and returns their end. */
const void *barn_column_unpack(const void *packed, barn_column *column);

/* Passes over packed bytes from outside. False unless they are a column of this field with so many rows. */
bool barn_column_skip_packed(barn_cursor *packed, const barn_field *field, size_t rows);

static inline size_t barn_pad16(size_t size) { return (size + 15) & ~(size_t)15; }

#endif
