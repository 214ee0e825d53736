/* shelf.c - see shelf.h. A shelf lasts from its first borrower to its last, and keeps one idle slab for each. */
#include "format/hdf5/shelf.h"

typedef enum { UNPACKING, READY, FAILED } slab_state;

struct h5_slab {
    uint64_t index;
    slab_state state;
    size_t users;
    barn_buffer rows;
};

struct h5_shelf {
    pthread_mutex_t lock;
    pthread_cond_t unpacked;
    GPtrArray *slabs;
    size_t borrowers;
    uint64_t untouched; /* no slab from here on was ever unpacked */
};

static void free_slab(void *slab) {
    barn_buffer_clear(&((h5_slab *)slab)->rows);
    g_free(slab);
}

static void join(h5_loan *loan, h5_container *file, h5_dataset *dataset) {
    *loan = (h5_loan){file, dataset, NULL};
    pthread_mutex_lock(&file->lock);
    if (!dataset->shelf) {
        dataset->shelf = g_new0(h5_shelf, 1);
        pthread_mutex_init(&dataset->shelf->lock, NULL);
        pthread_cond_init(&dataset->shelf->unpacked, NULL);
        dataset->shelf->slabs = g_ptr_array_new_with_free_func(free_slab);
    }
    pthread_mutex_lock(&dataset->shelf->lock);
    dataset->shelf->borrowers++;
    pthread_mutex_unlock(&dataset->shelf->lock);
    pthread_mutex_unlock(&file->lock);
}

static h5_slab *find(const h5_shelf *shelf, uint64_t index) {
    for (size_t i = 0; i < shelf->slabs->len; i++) {
        h5_slab *slab = shelf->slabs->pdata[i];
        if (slab->index == index && slab->state != FAILED) return slab;
    }
    return NULL;
}

/* Room for another slab: the earliest idle one, once there are enough of those. */
static h5_slab *make_room(h5_shelf *shelf) {
    h5_slab *earliest = NULL;
    size_t idle = 0;
    for (size_t i = 0; i < shelf->slabs->len; i++) {
        h5_slab *slab = shelf->slabs->pdata[i];
        if (slab->users) continue;
        if (slab->state == FAILED) return slab;
        if (!earliest || slab->index < earliest->index) earliest = slab;
        idle++;
    }
    if (earliest && idle >= shelf->borrowers) return earliest;
    h5_slab *slab = g_new0(h5_slab, 1);
    g_ptr_array_add(shelf->slabs, slab);
    return slab;
}

/* Leaves the lock while it works. The caller is the slab's first user. */
static h5_slab *unpack_onto(h5_shelf *shelf, uint64_t index, h5_slab_unpacker unpack, void *context, barn_error *err) {
    h5_slab *slab = make_room(shelf);
    *slab = (h5_slab){index, UNPACKING, 1, slab->rows};
    shelf->untouched = MAX(shelf->untouched, index + 1);
    pthread_mutex_unlock(&shelf->lock);
    bool ok = unpack(context, index, &slab->rows, err);
    pthread_mutex_lock(&shelf->lock);
    slab->state = ok ? READY : FAILED;
    pthread_cond_broadcast(&shelf->unpacked);
    return slab;
}

/* What a server has sent ahead belongs to the reader of its partition, so a remote slab is left to that reader. */
static bool may_work_ahead(const h5_loan *loan, uint64_t wanted) {
    const h5_shelf *shelf = loan->dataset->shelf;
    return !barn_stream_is_remote(loan->file->stream) && shelf->untouched < wanted + shelf->borrowers &&
           shelf->untouched * loan->dataset->chunk_extent[0] < loan->dataset->shape.extent[0];
}

const uint8_t *h5_borrow_slab(h5_loan *loan, h5_container *file, h5_dataset *dataset, uint64_t index,
                              h5_slab_unpacker unpack, void *context, barn_error *err) {
    if (!loan->dataset) join(loan, file, dataset);
    h5_shelf *shelf = dataset->shelf;
    pthread_mutex_lock(&shelf->lock);
    if (loan->slab) loan->slab->users--;
    h5_slab *slab = find(shelf, index);
    if (slab) {
        slab->users++;
        barn_error ignored; /* whoever wants a slab that failed tries it again, and gets the error */
        if (slab->state == UNPACKING && may_work_ahead(loan, index))
            unpack_onto(shelf, shelf->untouched, unpack, context, &ignored)->users--;
        while (slab->state == UNPACKING) pthread_cond_wait(&shelf->unpacked, &shelf->lock);
        if (slab->state == FAILED) slab->users--;
    }
    if (!slab || slab->state == FAILED) slab = unpack_onto(shelf, index, unpack, context, err);
    loan->slab = slab;
    pthread_mutex_unlock(&shelf->lock);
    return slab->state == READY ? slab->rows.data : NULL;
}

void h5_loan_clear(h5_loan *loan) {
    if (!loan->dataset) return;
    pthread_mutex_lock(&loan->file->lock);
    h5_shelf *shelf = loan->dataset->shelf;
    pthread_mutex_lock(&shelf->lock);
    if (loan->slab) loan->slab->users--;
    bool last = --shelf->borrowers == 0;
    pthread_mutex_unlock(&shelf->lock);
    if (last) {
        g_ptr_array_unref(shelf->slabs);
        pthread_cond_destroy(&shelf->unpacked);
        pthread_mutex_destroy(&shelf->lock);
        g_clear_pointer(&loan->dataset->shelf, g_free);
    }
    pthread_mutex_unlock(&loan->file->lock);
    *loan = (h5_loan){0};
}
