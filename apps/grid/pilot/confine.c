/* confine.c - see confine.h. */
#include "grid/pilot/confine.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Of mount_setattr(2), which older C libraries do not declare. The number is the same on x86-64 and Arm. */
enum { CALL_MOUNT_SETATTR = 442, WITH_SUBMOUNTS = 0x8000, ATTRIBUTE_READ_ONLY = 1 };

static bool set_read_only(const char *path, bool read_only, unsigned flags) {
    struct {
        uint64_t set, clear, propagation, user_namespace;
    } change = {.set = read_only ? ATTRIBUTE_READ_ONLY : 0, .clear = read_only ? 0 : ATTRIBUTE_READ_ONLY};
    return syscall(CALL_MOUNT_SETATTR, AT_FDCWD, path, flags, &change, sizeof change) == 0;
}

static bool write_setting(const char *path, const char *text) {
    g_auto(grid_fd) fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && barn_grid_write(fd, text, strlen(text), NULL);
}

/* The job keeps the account's ids. */
static bool enter_user_namespace(void) {
    g_autofree char *user = g_strdup_printf("%u %u 1", getuid(), getuid());
    g_autofree char *group = g_strdup_printf("%u %u 1", getgid(), getgid());
    return unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

/* What the account cannot reach needs no cover. */
static bool hide(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) return errno == ENOENT || errno == EACCES || errno == ENOTDIR;
    if (!S_ISDIR(file.st_mode)) return mount("/dev/null", path, NULL, MS_BIND, NULL) == 0;
    return mount("tmpfs", path, "tmpfs", MS_NOSUID | MS_NODEV, "size=64k,mode=700") == 0;
}

/* A path that stays in reach. It is opened before anything is hidden, since it may lie below what is. */
typedef struct {
    const char *path;
    int fd;
    bool read_only;
} opening;

static void close_opening(void *one) { close(((opening *)one)->fd); }

static void open_all(GArray *openings, const json_object *paths, bool read_only) {
    for (size_t i = 0; i < json_length(paths); i++) {
        opening one = {json_text_at(paths, i), open(json_text_at(paths, i), O_PATH | O_CLOEXEC), read_only};
        if (one.fd >= 0) g_array_append_val(openings, one);
    }
}

/* It is there already, unless it lies under a cover. */
static void make_mount_point(const opening *one) {
    struct stat file;
    bool is_directory = fstat(one->fd, &file) != 0 || S_ISDIR(file.st_mode);
    g_autofree char *parent = g_path_get_dirname(one->path);
    g_mkdir_with_parents(is_directory ? one->path : parent, 0700);
    if (!is_directory) mknod(one->path, S_IFREG | 0600, 0);
}

static bool reveal(const opening *one) {
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", one->fd);
    make_mount_point(one);
    if (mount(source, one->path, NULL, MS_BIND | MS_REC, NULL) != 0) return false;
    if (one->read_only) return set_read_only(one->path, true, WITH_SUBMOUNTS);
    /* What the machine itself has mounted read-only stays so. */
    if (!set_read_only(one->path, false, WITH_SUBMOUNTS)) set_read_only(one->path, false, 0);
    return true;
}

static bool is_opened(const GArray *openings, const char *path) {
    g_autofree char *real = realpath(path, NULL);
    for (size_t i = 0; real && i < openings->len; i++) {
        g_autofree char *other = realpath(g_array_index(openings, opening, i).path, NULL);
        if (g_strcmp0(real, other) == 0) return true;
    }
    return false;
}

/* The homes come last, so that what is hidden within them stays so where a directory around it is revealed. */
static json_object *list_covers(const json_object *plan, const GArray *openings) {
    const json_object *hidden = json_get(plan, "hidden"), *homes = json_get(plan, "homes");
    json_object *covers = json_object_new_array();
    for (size_t i = 0; i < json_length(hidden); i++) json_append_raw_text(covers, json_text_at(hidden, i));
    for (size_t i = 0; i < json_length(homes); i++)
        if (!is_opened(openings, json_text_at(homes, i))) json_append_raw_text(covers, json_text_at(homes, i));
    return covers;
}

/* Were the account root, its id alone would let a job change the kernel's settings. */
static bool mount_own_proc(void) {
    static const char *const settings[] = {"/proc/sys", "/proc/sysrq-trigger"};
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0) return false;
    for (size_t i = 0; getuid() == 0 && i < G_N_ELEMENTS(settings); i++)
        if (mount(settings[i], settings[i], NULL, MS_BIND, NULL) == 0 && !set_read_only(settings[i], true, 0))
            return false;
    return true;
}

static bool arrange_mounts(const json_object *plan, barn_error *err) {
    /* As a slave, it still gets what an automounter brings. */
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0)
        return barn_fail_errno(err, "cannot make a mount namespace");
    g_autoptr(GArray) openings = g_array_new(false, false, sizeof(opening));
    g_array_set_clear_func(openings, close_opening);
    open_all(openings, json_get(plan, "visible"), true);
    open_all(openings, json_get(plan, "writable"), false);
    open_all(openings, json_get(plan, "read_only"), true);
    if (json_flag(plan, "guest")) {
        if (!set_read_only("/", true, WITH_SUBMOUNTS)) return barn_fail_errno(err, "cannot make the files read-only");
        if (mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, NULL) != 0 && errno != ENOENT)
            return barn_fail_errno(err, "cannot mount /dev/shm");
    }
    g_autoptr(json_object) hidden = list_covers(plan, openings);
    for (size_t i = 0; i < json_length(hidden); i++)
        if (!hide(json_text_at(hidden, i))) return barn_fail_errno(err, "cannot hide '%s'", json_text_at(hidden, i));
    for (size_t i = 0; i < openings->len; i++) {
        const opening *one = &g_array_index(openings, opening, i);
        if (!reveal(one)) return barn_fail_errno(err, "cannot mount '%s'", one->path);
    }
    /* What a job wrote on a cover would vanish with it. One that lies below another is no mount any more. */
    for (size_t i = 0; i < json_length(hidden); i++) set_read_only(json_text_at(hidden, i), true, 0);
    /* The old working directory would lead behind the covers. */
    return (mount_own_proc() && chdir("/") == 0) || barn_fail_errno(err, "cannot mount /proc");
}

/* Without capabilities, and with no way to regain them, nothing here can undo a mount. */
static bool drop_capabilities(barn_error *err) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none) == 0) ||
           barn_fail_errno(err, "cannot drop capabilities");
}

bool barn_grid_confine(const json_object *plan, int *status, barn_error *err) {
    *status = -1;
    pid_t child = enter_user_namespace() ? fork() : -1;
    if (child < 0) return barn_fail_errno(err, "cannot make a user namespace");
    if (child == 0) return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && arrange_mounts(plan, err) && drop_capabilities(err);
    int ending = 0;
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR) continue;
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
    return true;
}

bool barn_grid_can_confine(void) {
    g_autoptr(json_object) plan = json_with("guest", json_object_new_boolean(true));
    int status = -1;
    pid_t child = fork();
    if (child == 0) _exit(!barn_grid_confine(plan, &status, NULL) || status > 0);
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return status == 0;
}
