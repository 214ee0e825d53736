/* ghosts.c - copies of the atoms that lie just outside a rank's domain.
 *
 * Sites are swapped with the two neighbours along x, then y, then z. Each axis passes on what the earlier ones brought,
 * which covers edges and corners. A domain thinner than the reach passes on its neighbour's sites in further hops. */
#include "internal.h"

typedef struct {
    int to, from;
    md_vector shift;  /* across a periodic face, in lengths of the box */
    md_buffer chosen; /* uint32_t: the sites to send */
    int sent, received;
    size_t first; /* where the received sites go */
} swap;

static swap swaps[3 * 2 * MD_MAX_HOPS];
static int swap_count;

static int neighbor(int axis, int direction) {
    const md_domain_info *d = &md.domain;
    int place[3] = {d->place[0], d->place[1], d->place[2]}, slabs = d->layout[axis];
    place[axis] += direction;
    if (!d->periodic[axis] && (place[axis] < 0 || place[axis] == slabs)) return MPI_PROC_NULL;
    place[axis] = (place[axis] + slabs) % slabs;
    return md_rank_at(place);
}

static void exchange(const swap *s) {
    static md_buffer outgoing;
    md_vector *sites = md.sites.data;
    md_vector *out = s->to == md.rank ? sites + s->first : md_reserve(&outgoing, s->sent, sizeof *out);
    const uint32_t *chosen = s->chosen.data;
    md_vector shift = s->shift * (md_vector){md.domain.box[0], md.domain.box[1], md.domain.box[2], 0};
    for (int i = 0; i < s->sent; i++) out[i] = sites[chosen[i]] + shift;
    if (s->to != md.rank)
        MPI_Sendrecv(out, s->sent * MD_LANES, MPI_DOUBLE, s->to, 1, sites + s->first, s->received * MD_LANES,
                     MPI_DOUBLE, s->from, 1, md.comm, MPI_STATUS_IGNORE);
}

/* Sends those of the sites `begin` to `end` that the neighbour in `direction` can reach. */
static const swap *add_swap(int axis, int direction, size_t begin, size_t end) {
    md_domain_info *d = &md.domain;
    swap *s = &swaps[swap_count++];
    *s = (swap){.to = neighbor(axis, direction), .from = neighbor(axis, -direction), .chosen = s->chosen};
    if (d->place[axis] == (direction < 0 ? 0 : d->layout[axis] - 1)) s->shift[axis] = -direction;

    const md_vector *sites = md.sites.data;
    uint32_t *chosen = md_reserve(&s->chosen, end - begin + 1, sizeof *chosen);
    double threshold = (direction < 0 ? -d->low[axis] : d->high[axis]) - md_reach();
    int sent = 0;
    for (size_t i = s->to == MPI_PROC_NULL ? end : begin; i < end; i++) {
        chosen[sent] = i;
        sent += direction * sites[i][axis] >= threshold;
    }
    s->sent = sent;
    MPI_Sendrecv(&s->sent, 1, MPI_INT, s->to, 1, &s->received, 1, MPI_INT, s->from, 1, md.comm, MPI_STATUS_IGNORE);
    s->first = md.atoms.count + d->ghosts;
    d->ghosts += s->received;
    md_reserve(&md.sites, s->first + s->received + 1, sizeof *sites);
    exchange(s);
    return s;
}

void md_choose_ghosts(void) {
    md_domain_info *d = &md.domain;
    swap_count = 0;
    d->ghosts = 0;
    for (int axis = 0; axis < 3; axis++) {
        double hops = fmin(ceil(md_reach() * d->layout[axis] / d->box[axis]), MD_MAX_HOPS);
        if (!d->periodic[axis]) hops = fmin(hops, d->layout[axis] - 1);
        size_t known = md.atoms.count + d->ghosts;
        for (int direction = -1; direction <= 1; direction += 2) {
            size_t begin = 0, end = known;
            for (int hop = 0; hop < hops; hop++) {
                const swap *s = add_swap(axis, direction, begin, end);
                begin = s->first, end = begin + s->received;
            }
        }
    }
    /* Beyond any box, and yet its square is finite. */
    ((md_vector *)md.sites.data)[md.atoms.count + d->ghosts] = (md_vector){-1e120, 0, 0, 0};
}

void md_refresh_ghosts(void) {
    for (int i = 0; i < swap_count; i++) exchange(&swaps[i]);
}

void md_copy_to_ghosts(double *values) {
    static md_buffer outgoing;
    for (const swap *s = swaps; s < swaps + swap_count; s++) {
        double *out = s->to == md.rank ? values + s->first : md_reserve(&outgoing, s->sent, sizeof *out);
        const uint32_t *chosen = s->chosen.data;
        for (int i = 0; i < s->sent; i++) out[i] = values[chosen[i]];
        if (s->to != md.rank)
            MPI_Sendrecv(out, s->sent, MPI_DOUBLE, s->to, 1, values + s->first, s->received, MPI_DOUBLE, s->from, 1,
                         md.comm, MPI_STATUS_IGNORE);
    }
}
