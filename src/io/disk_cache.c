/* disk_cache.c - see disk_cache.h.
 *
 *   DIRECTORY/v1-UID/   for that user alone
 *     size              the bytes of all entries, and their complement; its lock guards that sum
 *     cKEY, oKEY        a column or an output: its bytes, then their XXH3-128, which is seeded with the key
 *     cKEY.RANDOM       one that is being written
 *
 * An entry's time is the start of the last run that used it. A run drops only entries from before its own start, and
 * keeps nothing more once there are none. So passes over a dataset that is too large find the same part of it each
 * time, where dropping the oldest entry would always drop the one that is needed next. */
#include "io/disk_cache.h"
#include "io/local.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <internal/cache.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

enum { BLOCK = 4096, NAME_SIZE = 48, KEY_DIGITS = 32, LOCK_TRIES = 200, LOCK_PAUSE_US = 1000, HOUR = 3600 };
#define DEFAULT_LIMIT UINT64_C(20000000000)

static const char kind_letters[] = {[BARN_ENTRY_COLUMN] = 'c', [BARN_ENTRY_OUTPUT] = 'o'};

struct barn_disk_cache {
    char *directory, *own_directory; /* NULL where BARN_CACHE is off */
    uint64_t stated_limit;           /* UINT64_MAX if there is none */
    uint64_t largest_file;           /* a write beyond it would kill the process */
    struct timespec start;
    atomic_int fd;       /* of `own_directory`; -1 until that exists */
    atomic_bool full[2]; /* by kind: this run keeps no more */

    pthread_mutex_t lock; /* guards what follows, and stands in for the file's lock among threads */
    int size_fd;
    uint64_t limit;
};

typedef struct {
    char name[NAME_SIZE];
    uint64_t bytes;
    struct timespec used;
} entry;

barn_key barn_key_of(const GString *parts) {
    XXH128_hash_t hash = XXH3_128bits(parts->str, parts->len);
    return (barn_key){hash.low64, hash.high64};
}

void barn_key_add_text(GString *parts, const char *text) {
    g_string_append_c(parts, text != NULL);
    if (text) barn_key_add_bytes(parts, text, strlen(text) + 1);
}

/* Settings. */

static const char *setting(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool is_one_of(const char *word, const char *const *words) {
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains(words, lower);
}

static bool parse_size(const char *text, uint64_t *bytes, barn_error *err) {
    static const char prefixes[] = "kmgt";
    char *rest = NULL;
    double size = g_ascii_strtod(text, &rest);
    bool is_number = rest != text && size >= 0;
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, g_ascii_tolower(*rest)) : NULL;
    if (prefix) rest++;
    bool binary = prefix && g_ascii_tolower(*rest) == 'i';
    for (const char *p = prefixes; prefix && p <= prefix; p++) size *= binary ? 1024 : 1000;
    if (!is_number || !is_one_of(rest + binary, (const char *[]){"", "b", NULL}) || size >= 0x1p63)
        return barn_fail(err, BARN_ERROR_USAGE, "BARN_CACHE_SIZE is '%s'; write a size, such as 500MB or 50GB", text);
    *bytes = (uint64_t)size;
    return true;
}

static char *choose_directory(void) {
    const char *named = setting("BARN_CACHE"), *home = setting("XDG_CACHE_HOME");
    if (named && is_one_of(named, (const char *[]){"off", "0", "no", "false", NULL})) return NULL;
    if (named && g_str_has_prefix(named, "~/")) return g_build_filename(g_get_home_dir(), named + 1, NULL);
    if (named && !is_one_of(named, (const char *[]){"on", "1", "yes", "true", NULL}))
        return g_canonicalize_filename(named, NULL);
    if (home && g_path_is_absolute(home)) return g_build_filename(home, "barn", NULL);
    return g_build_filename(g_get_home_dir(), ".cache", "barn", NULL);
}

/* A thousand jobs would all write to one shared home, and none of them would run twice. */
static bool is_batch_job(void) {
    static const char *const signs[] = {"SLURM_JOB_ID", "_CONDOR_SCRATCH_DIR", "_CONDOR_JOB_AD", "PBS_JOBID",
                                        "LSB_JOBID",    "SGE_TASK_ID",         "FLUX_JOB_ID",    "PMI_RANK",
                                        "PMIX_RANK"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (setting(signs[i])) return true;
    return false;
}

/* Another user could plant answers in a directory that is not ours alone. Returns -1 with errno set. */
static int open_private(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077))) return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

/* Sets *off to why runs do not use it, or to NULL. */
static barn_disk_cache *cache_new(bool among_ranks, const char **off, barn_error *err) {
    g_autoptr(barn_disk_cache) cache = g_atomic_rc_box_new(barn_disk_cache);
    *cache = (barn_disk_cache){.directory = choose_directory(), .stated_limit = UINT64_MAX, .fd = -1, .size_fd = -1};
    pthread_mutex_init(&cache->lock, NULL);
    *off = "BARN_CACHE is off";
    if (!cache->directory) return g_steal_pointer(&cache);
    const char *size = setting("BARN_CACHE_SIZE");
    if (size && !parse_size(size, &cache->stated_limit, err)) return NULL;
    struct rlimit most;
    cache->largest_file = getrlimit(RLIMIT_FSIZE, &most) == 0 ? most.rlim_cur : 0;
    clock_gettime(CLOCK_REALTIME, &cache->start);
    cache->own_directory = g_strdup_printf("%s/v1-%ju", cache->directory, (uintmax_t)geteuid());
    cache->fd = open_private(cache->own_directory);
    if (cache->fd < 0 && errno != ENOENT)
        *off = "its directory cannot be opened, or is not yours alone";
    else if (cache->stated_limit == 0)
        *off = "BARN_CACHE_SIZE is 0";
    else if (!setting("BARN_CACHE") && (among_ranks || is_batch_job()))
        *off = "this is a batch job or a rank, and BARN_CACHE is not set";
    else
        *off = NULL;
    return g_steal_pointer(&cache);
}

bool barn_disk_cache_open(bool among_ranks, barn_disk_cache **cache, barn_error *err) {
    const char *off = NULL;
    if (!(*cache = cache_new(among_ranks, &off, err))) return false;
    if (off) g_clear_pointer(cache, barn_disk_cache_close);
    return true;
}

barn_disk_cache *barn_disk_cache_ref(barn_disk_cache *cache) { return g_atomic_rc_box_acquire(cache); }

static void clear_cache(void *memory) {
    barn_disk_cache *cache = memory;
    if (cache->fd >= 0) close(cache->fd);
    if (cache->size_fd >= 0) close(cache->size_fd);
    pthread_mutex_destroy(&cache->lock);
    g_free(cache->directory);
    g_free(cache->own_directory);
}

void barn_disk_cache_close(barn_disk_cache *cache) {
    if (cache) g_atomic_rc_box_release_full(cache, clear_cache);
}

/* Room. */

static uint64_t in_blocks(uint64_t bytes) { return (bytes + BLOCK - 1) / BLOCK * BLOCK; }

/* What the cache holds counts as free, or its limit would shrink as it fills. */
static uint64_t find_limit(const barn_disk_cache *cache, uint64_t held) {
    struct statvfs disk;
    g_autofree char *path = g_strdup(cache->directory);
    while (statvfs(path, &disk) != 0) {
        if (g_str_equal(path, "/")) return 0;
        g_autofree char *inner = path;
        path = g_path_get_dirname(inner);
    }
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize + held;
    return cache->stated_limit == UINT64_MAX ? MIN(DEFAULT_LIMIT, room / 10) : MIN(cache->stated_limit, room / 10 * 9);
}

static bool is_entry_name(const char *name) {
    return memchr(kind_letters, name[0], sizeof kind_letters) && strspn(name + 1, "0123456789abcdef") == KEY_DIGITS &&
           strlen(name) < NAME_SIZE;
}

/* Returns an array of entry, and sets *held to their sum. */
static GArray *list_entries(const barn_disk_cache *cache, uint64_t *held) {
    GArray *entries = g_array_new(false, false, sizeof(entry));
    DIR *listing = cache->fd >= 0 ? opendir(cache->own_directory) : NULL;
    *held = 0;
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        struct stat status;
        if (!is_entry_name(file->d_name) || fstatat(cache->fd, file->d_name, &status, AT_SYMLINK_NOFOLLOW)) continue;
        entry found = {.bytes = in_blocks((uint64_t)status.st_size), .used = status.st_mtim};
        g_strlcpy(found.name, file->d_name, sizeof found.name);
        g_array_append_val(entries, found);
        *held += found.bytes;
    }
    if (listing) closedir(listing);
    return entries;
}

/* Within an hour they go by key, which is at random: the order of their use is also the order of their next use. */
static int compare_ages(const void *first, const void *second) {
    const entry *a = first, *b = second;
    time_t a_hour = a->used.tv_sec / HOUR, b_hour = b->used.tv_sec / HOUR;
    return a_hour == b_hour ? strcmp(a->name, b->name) : (a_hour > b_hour) - (a_hour < b_hour);
}

/* A time far ahead is that of a wrong clock. Where the file system keeps whole seconds, so does the comparison. */
static bool is_in_use(const barn_disk_cache *cache, struct timespec used) {
    if (used.tv_sec != cache->start.tv_sec) return used.tv_sec > cache->start.tv_sec && used.tv_sec < time(NULL) + HOUR;
    return used.tv_nsec == 0 || used.tv_nsec / 1000 >= cache->start.tv_nsec / 1000;
}

/* Drops what this run has not used, until at most `goal` bytes are left. Returns how many are. */
static uint64_t evict(const barn_disk_cache *cache, uint64_t goal) {
    uint64_t held = 0;
    g_autoptr(GArray) entries = list_entries(cache, &held);
    g_array_sort(entries, compare_ages);
    for (guint i = 0; i < entries->len && held > goal; i++) {
        const entry *old = &g_array_index(entries, entry, i);
        if (!is_in_use(cache, old->used) && unlinkat(cache->fd, old->name, 0) == 0) held -= old->bytes;
    }
    return held;
}

/* Backup programs pass over a directory that has this file. */
static void write_tag(const barn_disk_cache *cache) {
    static const char tag[] = "Signature: 8a477f597d28d172789f06886806bc55\n";
    int fd = openat(cache->fd, "CACHEDIR.TAG", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) return;
    barn_fd_write(fd, tag, strlen(tag));
    close(fd);
}

/* A process that was stopped while it held the lock must not stop the others. */
static bool lock_size(barn_disk_cache *cache) {
    if (cache->fd < 0 && g_mkdir_with_parents(cache->own_directory, 0700) == 0) {
        cache->fd = open_private(cache->own_directory);
        write_tag(cache);
    }
    if (cache->size_fd < 0) cache->size_fd = openat(cache->fd, "size", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (int i = 0; i < LOCK_TRIES; i++, g_usleep(LOCK_PAUSE_US)) {
        if (flock(cache->size_fd, LOCK_EX | LOCK_NB) == 0) return true;
        if (errno != EWOULDBLOCK) return errno == ENOSYS || errno == ENOLCK; /* as on Lustre without locks */
    }
    return false;
}

static uint64_t read_size(const barn_disk_cache *cache) {
    uint64_t size[2];
    bool sound = barn_fd_read(cache->size_fd, size, sizeof size, 0) == sizeof size && size[0] == ~size[1];
    return sound ? size[0] : evict(cache, UINT64_MAX);
}

static bool write_size(const barn_disk_cache *cache, uint64_t held) {
    uint64_t size[] = {held, ~held};
    return pwrite(cache->size_fd, size, sizeof size, 0) == sizeof size;
}

/* With both locks held. The sum goes up first, so a crash leaves it too high, and the next eviction mends that. */
static bool make_room(barn_disk_cache *cache, barn_entry_kind kind, uint64_t bytes) {
    uint64_t held = read_size(cache);
    if (!cache->limit) cache->limit = find_limit(cache, held);
    /* Outputs spare more work for their size, so columns leave them some room. */
    uint64_t limit = kind == BARN_ENTRY_OUTPUT ? cache->limit : cache->limit - cache->limit / 16;
    if (held + bytes > limit) held = evict(cache, limit - MIN(limit, limit / 16 + (bytes <= limit ? bytes : 0)));
    bool fits = held + bytes <= limit;
    return write_size(cache, fits ? held + bytes : held) && fits;
}

/* The file has its whole size before the lock is let go, so that whoever counts the entries counts it too. */
static int create_draft(barn_disk_cache *cache, barn_entry_kind kind, const char *name, uint64_t size) {
    int fd = -1;
    pthread_mutex_lock(&cache->lock);
    if (lock_size(cache)) {
        if (make_room(cache, kind, in_blocks(size)))
            fd = openat(cache->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0 && ftruncate(fd, (off_t)size) != 0) cache->full[kind] = true;
        flock(cache->size_fd, LOCK_UN);
    }
    pthread_mutex_unlock(&cache->lock);
    return fd;
}

/* Entries. */

static void name_entry(barn_entry_kind kind, barn_key key, char name[NAME_SIZE]) {
    snprintf(name, NAME_SIZE, "%c%016" PRIx64 "%016" PRIx64, kind_letters[kind], key.high, key.low);
}

static XXH128_hash_t checksum(barn_key key, const void *bytes, size_t size) {
    return XXH3_128bits_withSeed(bytes, size, key.low);
}

static void mark_used(const barn_disk_cache *cache, int fd) {
    futimens(fd, (struct timespec[]){cache->start, cache->start});
}

bool barn_disk_cache_has(barn_disk_cache *cache, barn_entry_kind kind, barn_key key) {
    char name[NAME_SIZE];
    name_entry(kind, key, name);
    return cache->fd >= 0 && faccessat(cache->fd, name, F_OK, 0) == 0;
}

/* It is read and not mapped: a file that is cut short under a mapping kills the process. */
static bool read_entry(int fd, barn_key key, barn_buffer *out) {
    struct stat status;
    XXH128_hash_t stored;
    if (fstat(fd, &status) != 0 || (size_t)status.st_size < sizeof stored ||
        !barn_buffer_resize(out, (size_t)status.st_size, 1, NULL) ||
        barn_fd_read(fd, out->data, out->size, 0) != status.st_size)
        return false;
    out->size -= sizeof stored;
    memcpy(&stored, (char *)out->data + out->size, sizeof stored);
    return XXH128_isEqual(stored, checksum(key, out->data, out->size));
}

bool barn_disk_cache_get(barn_disk_cache *cache, barn_entry_kind kind, barn_key key, barn_buffer *out) {
    char name[NAME_SIZE];
    name_entry(kind, key, name);
    int fd = cache->fd >= 0 ? openat(cache->fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0) return false;
    bool sound = read_entry(fd, key, out);
    if (sound)
        mark_used(cache, fd);
    else
        unlinkat(cache->fd, name, 0);
    close(fd);
    return sound;
}

void barn_disk_cache_put(barn_disk_cache *cache, barn_entry_kind kind, barn_key key, const void *bytes, size_t size) {
    if (cache->full[kind] || in_blocks(size + sizeof(XXH128_hash_t)) > cache->largest_file) return;
    char name[NAME_SIZE];
    name_entry(kind, key, name);
    g_autofree char *draft = g_strdup_printf("%s.%08x", name, g_random_int());
    XXH128_hash_t sum = checksum(key, bytes, size);
    int fd = create_draft(cache, kind, draft, size + sizeof sum);
    bool ok = fd >= 0 && barn_fd_write(fd, bytes, size) && barn_fd_write(fd, &sum, sizeof sum);
    if (ok) mark_used(cache, fd);
    if (fd >= 0 && close(fd) != 0) ok = false;
    if (!ok) cache->full[kind] = true;
    if (fd >= 0 && (!ok || renameat(cache->fd, draft, cache->fd, name) != 0)) unlinkat(cache->fd, draft, 0);
}

/* The public functions. */

bool barn_disk_cache_show(barn_disk_cache_usage *usage, barn_error *err) {
    *usage = (barn_disk_cache_usage){0};
    g_autoptr(barn_disk_cache) cache = cache_new(false, &usage->off, err);
    if (!cache || !cache->directory) return cache != NULL;
    uint64_t held = 0;
    g_autoptr(GArray) entries = list_entries(cache, &held);
    for (guint i = 0; i < entries->len; i++) {
        const entry *found = &g_array_index(entries, entry, i);
        if (found->name[0] == kind_letters[BARN_ENTRY_COLUMN]) usage->column_bytes += found->bytes;
    }
    usage->output_bytes = held - usage->column_bytes;
    usage->entries = entries->len;
    usage->limit = find_limit(cache, held);
    usage->directory = g_strdup(cache->directory);
    return true;
}

bool barn_disk_cache_clear(barn_error *err) {
    const char *off = NULL;
    g_autoptr(barn_disk_cache) cache = cache_new(false, &off, err);
    if (!cache) return false;
    if (!cache->directory) return barn_fail(err, BARN_ERROR_USAGE, "BARN_CACHE is off; unset it, or name a directory");
    if (cache->fd < 0)
        return !g_file_test(cache->own_directory, G_FILE_TEST_EXISTS) ||
               barn_fail(err, BARN_ERROR_IO, "'%s' is not a directory of yours alone", cache->own_directory);
    uint64_t held = 0;
    g_autoptr(GArray) entries = list_entries(cache, &held);
    for (guint i = 0; i < entries->len; i++) {
        const char *name = g_array_index(entries, entry, i).name;
        if (unlinkat(cache->fd, name, 0) != 0 && errno != ENOENT)
            return barn_fail_errno(err, "cannot remove '%s/%s'", cache->own_directory, name);
    }
    if (lock_size(cache)) write_size(cache, evict(cache, UINT64_MAX));
    return true;
}
