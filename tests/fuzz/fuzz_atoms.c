/* fuzz_atoms.c - reads any bytes as a frame of XYZ or of a dump, and as a setfl table. */
#include "../../apps/md/md.h"
#include "base/base.h"
#include <sys/mman.h>
#include <unistd.h>

/* Open MPI leaks, and the simulation allocates nothing on the heap. */
int __lsan_is_turned_off(void) { return 1; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* A lone rank, with no daemon and no network. */
    g_setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    g_setenv("OMPI_MCA_oob", "^tcp", false);
    g_setenv("OMPI_MCA_pml", "ob1", false);
    g_setenv("OMPI_MCA_btl", "self", false);

    int file = memfd_create("atoms", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    if (write(file, data, size) >= 0 && md_box(20, 20, 20) && md_lennard_jones(1, 1, 2.5) && md_units("reduced")) {
        for (int type = 1; type <= 16; type++) md_species(type, "X", 0);
        if (md_read_atoms(path, -1) || (md_eam(path, "Cu") && md_crystal(2, 2, 2, 0.08))) md_timesteps(2, 0, 0, 0);
    }
    close(file);
    return 0;
}
