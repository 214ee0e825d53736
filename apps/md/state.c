/* state.c - errors that all ranks share, memory, and the columns of atoms. */
#include "internal.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BYTES_PER_ATOM = 500, PAGE_ITEMS = 512, LINE_ITEMS = 8 };

double md_dt = 0.005, md_mass = 1, md_skin = 0.3, md_time;
long md_step, md_generation;
bool md_print_everywhere;
volatile int md_stop;
md_state md = {.pair = {.kind = MD_LENNARD_JONES, .epsilon = 1, .sigma = 1, .cutoff = 2.5}};

static char message[1024];
static md_buffer columns;
static size_t capacity;

static void finish(void) {
    int finished;
    MPI_Finalized(&finished);
    if (!finished) MPI_Finalize();
}

void md_start(void) {
    if (md.size) return;
    int started;
    MPI_Initialized(&started);
    if (!started) {
        MPI_Init(NULL, NULL);
        atexit(finish);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &md.comm);
    MPI_Comm_rank(md.comm, &md.rank);
    MPI_Comm_size(md.comm, &md.size);
}

const char *md_error(void) { return message; }

bool md_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return false;
}

bool md_agree(bool ok) {
    md_start();
    int first = ok ? md.size : md.rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, md.comm);
    if (first < md.size) MPI_Bcast(message, sizeof message, MPI_CHAR, first, md.comm);
    return first == md.size;
}

bool md_same(const char *what, const double *values, int count) {
    md_start();
    /* A bit that differs between ranks is lost from the AND of the values and from the AND of their complements. */
    uint64_t bits[16];
    memcpy(bits, values, count * sizeof *bits);
    for (int i = 0; i < count; i++) bits[count + i] = ~bits[i];
    MPI_Allreduce(MPI_IN_PLACE, bits, 2 * count, MPI_UINT64_T, MPI_BAND, md.comm);
    for (int i = 0; i < count; i++)
        if (bits[i] != ~bits[count + i]) return md_fail("%s must be the same on all ranks", what);
    return true;
}

bool md_check_positive(const char *name, double value) {
    return (value > 0 && isfinite(value)) || md_fail("%s must be a positive number, not %g", name, value);
}

bool md_check_box(void) {
    return md.domain.box[0] > 0 ||
           md_fail("there is no system yet; start with crystal, shock, box, read_atoms or restart");
}

bool md_check_atom_count(double atoms) {
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double most = fmin(MD_MAX_RANK_ATOMS, memory / BYTES_PER_ATOM) * md.size;
    return atoms <= most || md_fail("%.3g atoms are too many: %d ranks hold %.3g at most", atoms, md.size, most);
}

void *md_reserve(md_buffer *buffer, size_t count, size_t item_size) {
    size_t bytes = count * item_size;
    if (buffer->data && bytes <= buffer->bytes) return buffer->data;
    bytes = (bytes + bytes / 4) / 65536 * 65536 + 65536;
    void *data = buffer->data ? mremap(buffer->data, buffer->bytes, bytes, MREMAP_MAYMOVE)
                              : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
        fprintf(stderr, "md: rank %d has no memory left for %zu bytes\n", md.rank, bytes);
        MPI_Abort(md.comm, 1);
    }
    madvise(data, bytes, MADV_HUGEPAGE);
    *buffer = (md_buffer){data, bytes};
    return data;
}

md_atoms md_atoms_over(void *memory, size_t stride, size_t count) {
    void *c[MD_COLUMNS];
    for (int i = 0; i < MD_COLUMNS; i++) c[i] = (double *)memory + i * stride;
    return (md_atoms){count, c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10], c[11], c[12]};
}

void *md_column(const md_atoms *atoms, int index) { return atoms->x + index * (atoms->y - atoms->x); }

void md_make_room(void) {
    if (md.atoms.count < capacity) return;
    /* The odd cache line keeps the columns out of each other's cache sets. */
    size_t stride = (capacity * 2 / PAGE_ITEMS + 1) * PAGE_ITEMS + LINE_ITEMS;
    md_buffer larger = {0};
    md_atoms moved = md_atoms_over(md_reserve(&larger, stride * MD_COLUMNS, sizeof(double)), stride, md.atoms.count);
    for (int c = 0; c < MD_KEPT_COLUMNS && moved.count; c++)
        memcpy(md_column(&moved, c), md_column(&md.atoms, c), moved.count * sizeof(double));
    /* The pages go back but the addresses stay mapped, so that an outdated view cannot crash a session. */
    if (columns.data) madvise(columns.data, columns.bytes, MADV_DONTNEED);
    columns = larger;
    capacity = stride;
    md.atoms = moved;
}

void md_append(const md_record *record) {
    md_make_room();
    md_atoms *a = &md.atoms;
    size_t i = a->count++;
    a->x[i] = record->position[0], a->y[i] = record->position[1], a->z[i] = record->position[2];
    a->vx[i] = record->velocity[0], a->vy[i] = record->velocity[1], a->vz[i] = record->velocity[2];
    a->id[i] = record->id, a->type[i] = record->type;
}

md_record md_record_at(const md_atoms *atoms, size_t index) {
    return (md_record){{atoms->x[index], atoms->y[index], atoms->z[index]},
                       {atoms->vx[index], atoms->vy[index], atoms->vz[index]},
                       atoms->id[index],
                       atoms->type[index]};
}

/* Sends the atoms to rank 0 in chunks. A chunk that is not full is the last. */
static void send_chunks(void) {
    for (size_t first = 0; first <= md.atoms.count; first += MD_CHUNK) {
        int count = md.atoms.count - first < MD_CHUNK ? (int)(md.atoms.count - first) : MD_CHUNK;
        MPI_Send(&count, 1, MPI_INT, 0, 0, md.comm);
        for (int c = 0; c < MD_COLUMNS && count; c++)
            MPI_Send((double *)md_column(&md.atoms, c) + first, count, MPI_UINT64_T, 0, 0, md.comm);
    }
}

bool md_gather(bool (*sink)(const md_atoms *chunk, void *context), void *context) {
    if (md.rank) {
        send_chunks();
        return true;
    }
    static md_buffer space;
    bool ok = sink(&md.atoms, context);
    for (int rank = 1; rank < md.size; rank++)
        for (int count = MD_CHUNK; count == MD_CHUNK;) {
            MPI_Recv(&count, 1, MPI_INT, rank, 0, md.comm, MPI_STATUS_IGNORE);
            md_atoms chunk = md_atoms_over(md_reserve(&space, count, MD_COLUMNS * sizeof(double)), count, count);
            for (int c = 0; c < MD_COLUMNS && count; c++)
                MPI_Recv(md_column(&chunk, c), count, MPI_UINT64_T, rank, 0, md.comm, MPI_STATUS_IGNORE);
            ok = ok && sink(&chunk, context);
        }
    return ok;
}
