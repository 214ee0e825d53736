/* ranks.c - joins an MPI job, and builds the collective steps from plain messages, so that waiting ranks can sleep. */
#include "run/ranks/ranks.h"
#include <internal/run.h>
#include <sched.h>
#include <unistd.h>

void barn_back_off(unsigned tries) {
    enum { YIELDS = 16, STEP_US = 5, LONGEST_US = 2000 };
    if (tries < YIELDS)
        sched_yield();
    else
        g_usleep(MIN(tries - YIELDS, LONGEST_US / STEP_US) * STEP_US);
}

/* The shell of `srun --pty bash` is the step's task, and what is typed there only inherits its variables. Such a shell
 * gives each command a process group, while a script that wraps a rank keeps the task's. */
static bool is_typed_under_srun(void) {
    const char *task = g_getenv("SLURM_TASK_PID");
    bool own_launcher = g_getenv("OMPI_COMM_WORLD_SIZE") || g_getenv("MPI_LOCALNRANKS");
    return task && g_getenv("SLURM_PTY_PORT") && !own_launcher &&
           getpgid((pid_t)g_ascii_strtoll(task, NULL, 10)) != getpgrp();
}

/* SLURM_NTASKS is set in plain batch scripts too; only a step's own count means that srun started this process. */
int64_t barn_launched_size(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    if (is_typed_under_srun()) return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_getenv(names[i])) return g_ascii_strtoll(g_getenv(names[i]), NULL, 10);
    return 0;
}

/* MPI has two binary interfaces. A build has the module of its own MPI; the wheel has a second one, for MPICH and its
 * kin, whose launchers speak PMI. */
static const barn_transport *load_transport(barn_error *err) {
    barn_error ignored;
    const barn_transport *mpich = NULL;
    if (g_getenv("PMI_SIZE")) mpich = barn_module_symbol("mpich", "barn_mpi_transport", "MPICH", &ignored);
    return mpich ? mpich
                 : barn_module_symbol("mpi", "barn_mpi_transport", "Open MPI (libopenmpi-dev, or barn-hep[mpi])", err);
}

barn_ranks *barn_ranks_open(barn_error *err) {
    g_autofree barn_ranks *ranks = g_new(barn_ranks, 1);
    *ranks = (barn_ranks){.info = {.size = 1, .neighbours = 1}};
    int64_t expected = barn_launched_size();
    if (expected <= 1 || g_strcmp0(g_getenv("BARN_MPI"), "0") == 0) return g_steal_pointer(&ranks);

    ranks->transport = load_transport(err);
    if (!ranks->transport) return NULL;
    if (!ranks->transport->is_alive()) {
        barn_fail(err, BARN_ERROR_USAGE, "the program has finalised MPI already");
        return NULL;
    }
    ranks->world = ranks->transport->open(&ranks->info);
    if (ranks->info.size == expected) return g_steal_pointer(&ranks);
    ranks->transport->close(ranks->world);
    barn_fail(err, BARN_ERROR_USAGE,
              "the launcher started %" PRId64
              " ranks, but MPI sees %d: use the launcher of the MPI that barn was built "
              "with (for Open MPI under Slurm, srun --mpi=pmix), or set BARN_MPI=0 to let each process work alone",
              expected, ranks->info.size);
    return NULL;
}

int barn_ranks_rank(const barn_ranks *ranks) { return ranks ? ranks->info.rank : 0; }

int barn_ranks_size(const barn_ranks *ranks) { return ranks ? ranks->info.size : 1; }

void barn_ranks_send(barn_ranks *ranks, int to, int tag, const void *bytes, size_t size) {
    ranks->transport->send(ranks->world, to, tag, bytes, size);
}

bool barn_ranks_poll(barn_ranks *ranks, int from, int tag, barn_message *message) {
    return ranks->transport->poll(ranks->world, from, tag, message);
}

barn_message barn_ranks_receive(barn_ranks *ranks, int from, int tag) {
    barn_message message;
    for (unsigned tries = 0; !barn_ranks_poll(ranks, from, tag, &message); tries++) barn_back_off(tries);
    return message;
}

/* In the binomial tree, the parent of place p is p - span(p), and its children are p + 1, p + 2, p + 4, ... below
 * p + span(p). */
static int span(int place, int size) {
    int bit = 1;
    while (bit < size && !(place & bit)) bit <<= 1;
    return bit;
}

void *barn_ranks_broadcast(barn_ranks *ranks, int root, const void *bytes, size_t *size) {
    int count = barn_ranks_size(ranks), place = (barn_ranks_rank(ranks) - root + count) % count;
    barn_message message;
    if (place > 0) {
        message = barn_ranks_receive(ranks, (place - span(place, count) + root) % count, BARN_TAG_COLLECTIVE);
    } else {
        message = (barn_message){.bytes = g_malloc0(*size + 1), .size = *size};
        if (*size > 0) memcpy(message.bytes, bytes, *size);
    }
    for (int bit = span(place, count) / 2; bit > 0; bit /= 2)
        if (place + bit < count)
            barn_ranks_send(ranks, (place + bit + root) % count, BARN_TAG_COLLECTIVE, message.bytes, message.size);
    *size = message.size;
    return message.bytes;
}

/* What some ranks say of a step. The error is that of the lowest one which failed. */
typedef struct {
    int failures, departures, failed_rank;
    barn_error error;
} vote;

static vote count_votes(barn_ranks *ranks, vote mine) {
    int rank = barn_ranks_rank(ranks), count = barn_ranks_size(ranks);
    for (int bit = 1; bit < span(rank, count) && rank + bit < count; bit *= 2) {
        g_autofree vote *theirs = barn_ranks_receive(ranks, rank + bit, BARN_TAG_COLLECTIVE).bytes;
        if (mine.failures == 0) mine.error = theirs->error, mine.failed_rank = theirs->failed_rank;
        mine.failures += theirs->failures;
        mine.departures += theirs->departures;
    }
    if (rank > 0) barn_ranks_send(ranks, rank - span(rank, count), BARN_TAG_COLLECTIVE, &mine, sizeof mine);
    size_t size = sizeof mine;
    g_autofree vote *all = barn_ranks_broadcast(ranks, 0, &mine, &size);
    return *all;
}

bool barn_ranks_agree(barn_ranks *ranks, bool ok, barn_error *err) {
    if (barn_ranks_size(ranks) == 1) return ok;
    vote mine = {.failures = !ok, .failed_rank = ranks->info.rank};
    if (!ok) barn_fail(&mine.error, err ? err->code : BARN_ERROR_FAILED, "%s", err ? err->message : "a step failed");
    vote all = count_votes(ranks, mine);
    if (all.failures == 0) return true;
    if (err) *err = all.error;
    return all.failures < ranks->info.size && barn_error_prefix(err, "rank %d", all.failed_rank);
}

/* Every collective traversal starts with an agreement, so a rank that leaves early votes them all down until the others
 * have left too. They fail instead of waiting for it. */
void barn_ranks_close(barn_ranks *ranks) {
    if (!ranks) return;
    if (ranks->transport) {
        vote leaving = {.failures = 1, .departures = 1, .failed_rank = ranks->info.rank};
        barn_fail(&leaving.error, BARN_ERROR_FAILED, "it has left the job, but every rank must make the same calls");
        while (ranks->transport->is_alive() && count_votes(ranks, leaving).departures < ranks->info.size) continue;
        ranks->transport->close(ranks->world);
    }
    g_free(ranks);
}

/* A rank that has failed still takes its turn, with an empty message, and the agreement afterwards tells the rest. */
static bool reduce_to_root(barn_ranks *ranks, const barn_reduction *reduction, barn_buffer *packed, barn_error *err) {
    int rank = ranks->info.rank, count = ranks->info.size;
    bool ok = true;
    for (int bit = 1; bit < span(rank, count) && rank + bit < count; bit *= 2) {
        barn_message part = barn_ranks_receive(ranks, rank + bit, BARN_TAG_COLLECTIVE);
        ok = ok && (part.size == 0 || reduction->absorb(reduction->self, part.bytes, part.size, err));
        g_free(part.bytes);
    }
    if (rank > 0 || reduction->clear) ok = ok && reduction->pack(reduction->self, packed, err);
    if (rank > 0)
        barn_ranks_send(ranks, rank - span(rank, count), BARN_TAG_COLLECTIVE, packed->data, ok ? packed->size : 0);
    return barn_ranks_agree(ranks, ok, err);
}

bool barn_ranks_reduce(barn_ranks *ranks, const barn_reduction *reduction, barn_error *err) {
    if (barn_ranks_size(ranks) == 1) return true;
    g_auto(barn_buffer) packed = {0};
    if (!reduce_to_root(ranks, reduction, &packed, err)) return false;
    if (!reduction->clear) return true;
    size_t size = packed.size;
    g_autofree void *whole = barn_ranks_broadcast(ranks, 0, packed.data, &size);
    bool ok = true;
    if (ranks->info.rank > 0) {
        reduction->clear(reduction->self);
        ok = size == 0 || reduction->absorb(reduction->self, whole, size, err);
    }
    return barn_ranks_agree(ranks, ok, err);
}

static bool pack_bytes(void *self, barn_buffer *out, barn_error *err) {
    const barn_buffer *bytes = self;
    return bytes->size == 0 || barn_buffer_append(out, bytes->data, bytes->size, err);
}

static bool absorb_bytes(void *self, const void *bytes, size_t size, barn_error *err) {
    return barn_buffer_append(self, bytes, size, err);
}

static void clear_bytes(void *self) { barn_buffer_clear(self); }

bool barn_ranks_concatenate(barn_ranks *ranks, barn_buffer *bytes, barn_error *err) {
    return barn_ranks_reduce(ranks, &(barn_reduction){bytes, pack_bytes, absorb_bytes, clear_bytes}, err);
}
