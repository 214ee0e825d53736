/* range.h - pieces of a file. */
#ifndef BARN_IO_RANGE_H
#define BARN_IO_RANGE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t offset, size;
    void *out; /* where the bytes go, for the functions that take them to the caller */
} barn_range;

/* For qsort. */
static inline int barn_range_compare(const void *lhs, const void *rhs) {
    const barn_range *a = (const barn_range *)lhs, *b = (const barn_range *)rhs;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The first of some ranges, ascending and apart, that ends after `offset`; `count` if none does. */
static inline size_t barn_ranges_find(const barn_range *ranges, size_t count, uint64_t offset) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].offset + ranges[middle].size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
