/* fuzz_checkpoint.c - restarts the molecular dynamics from any bytes, with a checksum that fits, and takes a step. */
#include "../../apps/md/md.h"
#include "base/base.h"
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

/* Open MPI leaks, and the simulation allocates nothing on the heap. */
int __lsan_is_turned_off(void) { return 1; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* A lone rank, with no daemon and no network. */
    g_setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    g_setenv("OMPI_MCA_oob", "^tcp", false);
    g_setenv("OMPI_MCA_pml", "ob1", false);
    g_setenv("OMPI_MCA_btl", "self", false);

    int file = memfd_create("checkpoint", 0);
    uint32_t checksum = crc32_z(0, data, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    bool written = write(file, data, size) >= 0 && write(file, &checksum, sizeof checksum) > 0;
    if (written && md_restart(path) && md_timesteps(2, 0, 0, 0)) md_measure(&(md_totals){0});
    close(file);
    return 0;
}
