/* initial.c - initial conditions. None depends on the number of ranks. */
#include "internal.h"

static const bool all_periodic[3] = {true, true, true};

static bool start_box(double lx, double ly, double lz, const bool periodic[3]) {
    return MD_SAME("the box and the skin", lx, ly, lz, md_skin) &&
           md_reset((double[]){lx, ly, lz}, periodic, md_reach());
}

md_ok md_box(double lx, double ly, double lz) { return start_box(lx, ly, lz, all_periodic); }

static void keep_if_owned(md_record record) {
    if (md_owner(record.position) == md.rank) md_append(&record);
}

md_ok md_add_atom(double x, double y, double z, double vx, double vy, double vz, int type) {
    if (!md_check_box()) return false;
    if (!isfinite(x + y + z + vx + vy + vz))
        return md_fail("an atom cannot be at (%g, %g, %g) with the velocity (%g, %g, %g)", x, y, z, vx, vy, vz);
    keep_if_owned((md_record){{x, y, z}, {vx, vy, vz}, ++md.last_id, type});
    md.current = false;
    md_generation++;
    return true;
}

md_ok md_remove_atoms(const double *chosen, size_t count) {
    md_atoms *a = &md.atoms;
    if (!md_agree(count == a->count || md_fail("rank %d has %zu atoms, but chose among %zu; give True or False for "
                                               "each of particles()",
                                               md.rank, a->count, count)))
        return false;
    a->count = 0;
    for (size_t i = 0; i < count; i++) {
        md_record atom = md_record_at(a, i);
        if (chosen[i] == 0) md_append(&atom);
    }
    md.current = false;
    md_generation++;
    return md_update();
}

/* Adds a block of face-centred cubic cells that starts at `x_start`. A rank visits only the cells near its domain. */
static void add_block(const int cells[3], double spacing, double x_start, int type) {
    static const double basis[4][3] = {{0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}};
    int begin[3], end[3];
    for (int axis = 0; axis < 3; axis++) {
        double start = axis ? 0 : x_start;
        begin[axis] = (int)fmax(0, (md.domain.low[axis] - start) / spacing - 1);
        end[axis] = (int)fmin(cells[axis], (md.domain.high[axis] - start) / spacing + 2);
    }
    for (int k = begin[2]; k < end[2]; k++)
        for (int j = begin[1]; j < end[1]; j++)
            for (int i = begin[0]; i < end[0]; i++)
                for (int b = 0; b < 4; b++)
                    keep_if_owned((md_record){
                        .position = {x_start + (i + basis[b][0]) * spacing, (j + basis[b][1]) * spacing,
                                     (k + basis[b][2]) * spacing},
                        .id = md.last_id + 1 + b + 4 * (i + cells[0] * (j + (int64_t)cells[1] * k)),
                        .type = type,
                    });
    md.last_id += 4 * (int64_t)cells[0] * cells[1] * cells[2];
}

static bool check_lattice(double nx, double ny, double nz, double density) {
    if (nx < 1 || ny < 1 || nz < 1)
        return md_fail("a crystal needs at least one unit cell along each axis, not %g x %g x %g", nx, ny, nz);
    if (!md_check_positive("the density", density)) return false;
    double neighbors = 4.19 * density * pow(md_reach(), 3);
    if (neighbors > 5000)
        return md_fail("a density of %g gives each atom %.3g neighbours, and 5000 is the most", density, neighbors);
    return md_check_atom_count(4 * nx * ny * nz);
}

static bool check_temperature(double temperature) {
    return temperature == 0 || md_check_positive("the temperature", temperature);
}

md_ok md_crystal(int nx, int ny, int nz, double density) {
    md_start();
    double spacing = cbrt(4 / density);
    if (!md_agree(check_lattice(nx, ny, nz, density)) ||
        !start_box(nx * spacing, ny * spacing, nz * spacing, all_periodic))
        return false;
    add_block((int[]){nx, ny, nz}, spacing, 0, 1);
    return md_update();
}

static double sum_over_ranks(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, md.comm);
    return value;
}

md_ok md_thermalize(double temperature, int seed) {
    if (!MD_SAME("the temperature, seed and mass", temperature, seed, md_mass) || !md_check_box() ||
        !check_temperature(temperature) || !md_check_positive("mass", md_mass))
        return false;
    const md_atoms *a = &md.atoms;
    double *velocity[3] = {a->vx, a->vy, a->vz}, atoms = sum_over_ranks(a->count), squares = 0;
    double mass = 0;
    for (size_t i = 0; i < a->count; i++) mass += md_mass_of(a->type[i]);
    mass = sum_over_ranks(mass);
    for (int axis = 0; axis < 3; axis++) {
        double *v = velocity[axis], momentum = 0;
        for (size_t i = 0; i < a->count; i++) {
            v[i] = md_gaussian((uint64_t)seed << 44, 3 * (uint64_t)a->id[i] + axis) / sqrt(md_mass_of(a->type[i]));
            momentum += md_mass_of(a->type[i]) * v[i];
        }
        double drift = sum_over_ranks(momentum) / mass;
        for (size_t i = 0; i < a->count; i++) v[i] -= drift, squares += md_mass_of(a->type[i]) * v[i] * v[i];
    }
    squares = md_unit().inertia * sum_over_ranks(squares);
    double scale = squares > 0 ? sqrt(md_unit().boltzmann * temperature * (3 * atoms - 3) / squares) : 0;
    md.velocities_in_units = temperature > 0;
    for (int axis = 0; axis < 3; axis++)
        for (size_t i = 0; i < a->count; i++) velocity[axis][i] *= scale;
    return md_update();
}

md_ok md_shock(int flyer, int target, int width, double speed, double density, double temperature) {
    md_start();
    double spacing = cbrt(4 / density), length = (double)flyer + 1 + target; /* with one cell's gap */
    if (!md_agree(check_lattice(flyer, width, width, density) && check_lattice(target, width, width, density) &&
                  check_lattice(length, width, width, density) && md_check_positive("the speed", speed) &&
                  check_temperature(temperature)) ||
        !start_box(length * spacing, width * spacing, width * spacing, (bool[]){false, true, true}))
        return false;
    add_block((int[]){flyer, width, width}, spacing, 0, 1);
    add_block((int[]){target, width, width}, spacing, (flyer + 1) * spacing, 2);
    if (!md_thermalize(temperature, 1)) return false;
    for (size_t i = 0; i < md.atoms.count; i++) md.atoms.vx[i] += md.atoms.type[i] == 1 ? speed : 0;
    return true;
}
