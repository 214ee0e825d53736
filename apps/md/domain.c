/* domain.c - the box, its division among ranks, and moving atoms to their owners. */
#include "internal.h"

md_domain_info md_domain(void) { return md.domain; }

int md_rank_at(const int place[3]) {
    const int *layout = md.domain.layout;
    return place[0] + layout[0] * (place[1] + layout[1] * place[2]);
}

int md_owner(double position[3]) {
    const md_domain_info *d = &md.domain;
    int place[3];
    for (int axis = 0; axis < 3; axis++) {
        double length = d->box[axis], x = position[axis];
        if (d->periodic[axis] && (x < 0 || x >= length)) {
            x = fmod(x, length);
            if (x < 0) x += length;
            position[axis] = x = x < length ? x : 0; /* the sum may round up */
        }
        double slab = x / length * d->layout[axis];
        place[axis] = slab >= d->layout[axis] ? d->layout[axis] - 1 : (int)fmax(slab, 0);
    }
    return md_rank_at(place);
}

bool md_check_reach(const md_domain_info *domain, double reach) {
    for (int axis = 0; axis < 3; axis++) {
        double width = domain->box[axis] / domain->layout[axis];
        bool far_neighbors = domain->periodic[axis] || domain->layout[axis] > MD_MAX_HOPS + 1;
        if (far_neighbors && reach > width * MD_MAX_HOPS)
            return md_fail("the cut-off and skin reach %g, more than %d times a domain's width of %g along %c; "
                           "use a larger box, another layout or a shorter cut-off",
                           reach, MD_MAX_HOPS, width, "xyz"[axis]);
    }
    return true;
}

static void choose_layout(md_domain_info *d) {
    double least = INFINITY;
    for (int px = md.size; px > 0; px--)
        for (int py = md.size % px ? 0 : md.size / px; py > 0; py--) {
            if (md.size / px % py) continue;
            int pz = md.size / px / py;
            double surface = px / d->box[0] + py / d->box[1] + pz / d->box[2]; /* over the volume */
            if (surface < least) least = surface, d->layout[0] = px, d->layout[1] = py, d->layout[2] = pz;
        }
}

static void find_bounds(md_domain_info *d) {
    for (int axis = 0; axis < 3; axis++) {
        d->low[axis] = d->box[axis] * d->place[axis] / d->layout[axis];
        d->high[axis] = d->box[axis] * (d->place[axis] + 1) / d->layout[axis];
    }
}

static bool check_length(int axis, double length) {
    return (length > 1e-100 && length < 1e100) ||
           md_fail("the box's length along %c must be a positive number, not %g", "xyz"[axis], length);
}

/* Makes `d` the domain, if lists of that reach fit it. */
static bool adopt(md_domain_info d, double reach) {
    if (!d.layout[0]) choose_layout(&d);
    if (!md_check_reach(&d, reach)) return false;
    for (int axis = 0, rest = md.rank; axis < 3; rest /= d.layout[axis++]) d.place[axis] = rest % d.layout[axis];
    find_bounds(&d);
    md.domain = d;
    md.current = false;
    return true;
}

bool md_reset(const double box[3], const bool periodic[3], double reach) {
    md_domain_info d = {0};
    for (int axis = 0; axis < 3; axis++) {
        if (!check_length(axis, box[axis])) return false;
        d.box[axis] = box[axis];
        d.periodic[axis] = periodic[axis];
    }
    if (!adopt(d, reach)) return false;
    md.atoms.count = 0;
    md.last_id = md_step = 0;
    md_time = 0;
    md_generation++;
    md.velocities_in_units = md.named_by_file = false;
    md_inherit_prefix(NULL);
    return true;
}

md_ok md_periodic(bool x, bool y, bool z) {
    if (!MD_SAME("the boundaries and the skin", x, y, z, md_skin) || !md_check_box()) return false;
    md_domain_info d = md.domain;
    d.periodic[0] = x, d.periodic[1] = y, d.periodic[2] = z;
    return adopt(d, md_reach()) && md_update();
}

md_ok md_layout(int px, int py, int pz) {
    if (!MD_SAME("the layout and the skin", px, py, pz, md_skin) || !md_check_box()) return false;
    if ((px || py || pz) && (px < 1 || py < 1 || pz < 1 || (double)px * py * pz != md.size))
        return md_fail("a layout of %d x %d x %d does not give one domain to each of the %d ranks", px, py, pz,
                       md.size);
    md_domain_info d = md.domain;
    d.layout[0] = px, d.layout[1] = py, d.layout[2] = pz;
    return adopt(d, md_reach()) && md_update();
}

bool md_stretch(const double factor[3]) {
    md_domain_info d = md.domain;
    for (int axis = 0; axis < 3; axis++)
        if (!check_length(axis, d.box[axis] *= factor[axis])) return false;
    if (!md_check_reach(&d, md_reach())) return false;
    find_bounds(&d);
    md.domain = d;
    size_t count = md.atoms.count;
    for (int axis = 0; axis < 3; axis++) {
        md.listed_scale[axis] *= factor[axis];
        if (!count) continue;
        double *x = md_column(&md.atoms, axis), *listed = (double *)md.listed_at.data + axis * count;
        for (size_t i = 0; i < count; i++) x[i] *= factor[axis], listed[i] *= factor[axis];
    }
    return true;
}

md_ok md_strain(double x, double y, double z) {
    if (!MD_SAME("the strain", x, y, z) || !md_update() || !md_stretch((double[]){1 + x, 1 + y, 1 + z})) return false;
    md.current = false;
    return md_update();
}

md_ok md_strain_rate(double x, double y, double z) {
    md_conditions wanted = md.conditions;
    wanted.strain_rate[0] = x, wanted.strain_rate[1] = y, wanted.strain_rate[2] = z;
    if (!MD_SAME("the strain rate", x, y, z) || !md_check_conditions(&wanted)) return false;
    md.conditions = wanted;
    return true;
}

typedef struct {
    md_record record;
    int owner;
} departure;

/* Wraps the atoms into the box, and takes out those that belong elsewhere. */
static departure *take_departures(size_t *count) {
    static md_buffer departures;
    md_atoms *a = &md.atoms;
    *count = 0;
    for (size_t i = 0; i < a->count;) {
        double position[3] = {a->x[i], a->y[i], a->z[i]};
        int owner = md_owner(position);
        a->x[i] = position[0], a->y[i] = position[1], a->z[i] = position[2];
        if (owner == md.rank) {
            i++;
            continue;
        }
        departure *leaving = md_reserve(&departures, *count + 1, sizeof *leaving);
        leaving[(*count)++] = (departure){md_record_at(a, i), owner};
        a->count--;
        for (int c = 0; c < MD_KEPT_COLUMNS; c++) {
            char *column = md_column(a, c);
            memmove(column + i * sizeof(double), column + a->count * sizeof(double), sizeof(double));
        }
    }
    return departures.data;
}

static int running_totals(const int *counts, int *starts) {
    int total = 0;
    for (int rank = 0; rank < md.size; total += counts[rank++]) starts[rank] = total;
    return total;
}

/* Any atom may go to any rank, so the same exchange serves a step, a new layout and atoms moved by hand. */
void md_migrate(void) {
    static md_buffer tallies, outgoing, incoming;
    size_t count;
    const departure *leaving = take_departures(&count);
    int *sends = md_reserve(&tallies, md.size, 4 * sizeof(int)), *send_at = sends + md.size;
    int *receives = send_at + md.size, *receive_at = receives + md.size;
    memset(sends, 0, md.size * sizeof *sends);
    for (size_t i = 0; i < count; i++) sends[leaving[i].owner]++;
    MPI_Alltoall(sends, 1, MPI_INT, receives, 1, MPI_INT, md.comm);

    md_record *out = md_reserve(&outgoing, count, sizeof *out);
    running_totals(sends, send_at);
    for (size_t i = 0; i < count; i++) out[send_at[leaving[i].owner]++] = leaving[i].record;
    running_totals(sends, send_at);
    int arrivals = running_totals(receives, receive_at);
    md_record *in = md_reserve(&incoming, arrivals, sizeof *in);

    MPI_Datatype record;
    MPI_Type_contiguous(sizeof(md_record), MPI_BYTE, &record);
    MPI_Type_commit(&record);
    MPI_Alltoallv(out, sends, send_at, record, in, receives, receive_at, record, md.comm);
    MPI_Type_free(&record);
    for (int i = 0; i < arrivals; i++) md_append(&in[i]);
}
