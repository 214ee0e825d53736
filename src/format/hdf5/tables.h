/* tables.h - the tables and columns that a file's groups and datasets amount to. */
#ifndef BARN_FORMAT_HDF5_TABLES_H
#define BARN_FORMAT_HDF5_TABLES_H

#include "format/hdf5/values.h"

/* From the outside in, a column is lists cut by `ends`, then fixed-size arrays, then perhaps a sequence. */
typedef struct {
    const char *name;
    const char *unreadable; /* why, or NULL */
    uint64_t rows;
    int list_count, axis_count;
    const h5_object *ends[BARN_MAX_DEPTH]; /* datasets that say where each list ends in the next level */
    uint32_t axes[BARN_MAX_DEPTH];
    h5_values values;
    bool is_time; /* of pandas, whose least integer is NaT */

    /* In barn's own files. */
    double order;
    bool nullable;
    h5_dataset *valid;

    /* In those and in netCDF's: a value is code * scale + offset. */
    bool scaled;
    barn_type unscaled_type;
    double scale, offset;
    int64_t nan_code;
} h5_column;

typedef struct {
    const char *path; /* without a leading slash; "/" for the root */
    const char *class_name;
    const h5_object *object;
    uint64_t rows;
    h5_column *columns;
    size_t column_count;
    const char *unreadable; /* why not even its columns can be named, or NULL */
    bool self_contained;    /* it holds its lists itself, so ids are not looked for */
    bool inner;             /* its columns are part of another table too */
} h5_table;

typedef struct {
    h5_container *file;
    h5_table *tables;
    size_t table_count;
    const h5_table *events; /* in a file of events that barn wrote; else NULL */
    const barn_object *objects;
    size_t object_count;
} h5_catalog;

/* The catalog lives in the container's arena. */
bool h5_catalog_read(h5_catalog *catalog, h5_container *file, barn_error *err);

barn_type h5_column_type(const h5_column *column);
int h5_column_depth(const h5_column *column);

#endif
