/* products.h - adds the products of a block of rows to a double-double matrix. */
#ifndef BARN_RESULT_SUMMARY_PRODUCTS_H
#define BARN_RESULT_SUMMARY_PRODUCTS_H

#include <stdbool.h>
#include <stddef.h>

enum { PRODUCTS_ROWS = 64, PRODUCTS_ALIGNMENT = 8 };

/* Each array is aligned to, and `stride` is a multiple of, PRODUCTS_ALIGNMENT doubles. Padding is zero. */
typedef struct {
    size_t size, stride; /* of z */
    size_t rows;         /* waiting in `z` */
    bool weighted;       /* some weight is not 1 */
    double *z;           /* PRODUCTS_ROWS by stride */
    double *weights;     /* PRODUCTS_ROWS */
    double *bounds;      /* stride; scratch */
    double *high, *low;  /* stride by stride; element (i, j) is meaningful for j <= i */
} products;

/* One for each instruction set. All give the same bits. */
typedef void add_products(const products *block);
add_products barn_add_products_baseline, barn_add_products_avx2, barn_add_products_avx512;

#endif
