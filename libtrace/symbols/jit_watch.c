#include "libtrace/symbols/jit_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/symbols/files.h"
#include "libtrace/symbols/jitdump.h"
#include "libtrace/symbols/mapping_time.h"

#define MAP_FOLDER "/tmp"

enum {
    NANOSECONDS_PER_SECOND = 1000000000,
    LOOK_PERIOD_MS = 5,
    LOOK_PERIOD = LOOK_PERIOD_MS * 1000000,
    FILE_TIME_LAG = 20000000,       // nanoseconds by which a file's time may trail the clock
    BLOCK_SIZE = 4096,              // of a writer's buffer, and of what is compared or read at once
    START_TIME_FIELD = 20,          // of /proc/PID/stat, after the name
    MAX_BYTES = 1024 * 1024 * 1024, // of all files together
};

// The whole lines or records that one look found.
struct part {
    size_t start, end; // in the text
    struct pmu_time_bounds time;
};

struct followed {
    pid_t pid;
    bool is_dump, is_cut;
    const struct pmu_root *root;
    const char *path;
    int dump_fd;            // a dump is opened once, while a map may come late or be replaced
    int folder;             // the inotify watch for the creation of a map
    uint64_t born;          // the process, by the wall clock; 0 if that is unknown
    uint64_t clock_offset;  // of its time namespace
    bool is_live;           // the thread looks at it
    bool is_due;            // it does so at once
    int writes;             // the inotify watch for them, while it is live; or 0
    struct stat status;     // zeroed until there is a file
    struct pmu_buffer text; // all that was read; the present file is from `origin` on
    size_t origin, taken;   // up to `taken`, the text is in parts or left out
    PMU_VEC(struct part) parts;
    uint64_t last_look, look_before_last_part;
};

struct pmu_jit_watch {
    clockid_t clock;
    uint64_t clock_offset; // which a time namespace adds to our readings, but not to the samples
    bool has_only_new_processes;
    uint64_t start, real_start;
    int changes, wakeups; // descriptors
    int own_folder;       // the inotify watch
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; // guards the rest
    struct pmu_strings paths;
    PMU_VEC(struct followed) maps;
    struct pmu_map map_of_process; // by the pid, and whether it is a dump; plus one
    size_t bytes;
    bool is_over;
};

static uint64_t sample_time(const struct pmu_jit_watch *watch)
{
    return pmu_read_clock(watch->clock) - watch->clock_offset;
}

// The line lists its pids from our namespace down to its own.
static pid_t own_pid_of(pid_t pid)
{
    PMU_AUTO_FREE char *status = pmu_read_of_process(pid, "status");
    const char *line = strstr(status, "\nNSpid:");
    uint64_t own = (uint64_t)pid;
    pmu_each_word (word, pmu_span(line, line ? strcspn(line + 1, "\n") + 1 : 0))
        pmu_parse_u64(word, &own);
    return (pid_t)own;
}

static uint64_t birth_of(pid_t pid)
{
    PMU_AUTO_FREE char *text = pmu_read_of_process(pid, "stat");
    struct pmu_span name, rest, field = {0};
    pmu_span_cut_last(pmu_span_of(text), ')', &name, &rest);
    for (int i = 0; i < START_TIME_FIELD; i++)
        field = pmu_span_take_word(&rest);
    uint64_t ticks = 0;
    if (!pmu_parse_u64(field, &ticks))
        return 0;
    uint64_t now = pmu_wall_time(), boot = now - pmu_read_clock(CLOCK_BOOTTIME);
    return boot + ticks * (NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

pid_t pmu_pid_of_jit_map(const char *path)
{
    struct pmu_span name = pmu_base_name(pmu_span_of(path)), digits, extension;
    uint64_t pid = 0;
    bool is_map = pmu_span_take(&name, "perf-") && pmu_span_cut(name, '.', &digits, &extension) &&
                  pmu_span_is(extension, "map") && pmu_parse_u64(digits, &pid);
    return is_map && pid <= INT32_MAX ? (pid_t)pid : 0;
}

static void set_path(struct pmu_jit_watch *watch, struct followed *map, const char *path)
{
    uint32_t id = pmu_strings_intern(&watch->paths, pmu_span_of(path));
    map->path = pmu_strings_get(&watch->paths, id).at;
}

static void set_map_path(struct pmu_jit_watch *watch, struct followed *map, pid_t own_pid)
{
    PMU_AUTO_FREE char *path = pmu_format(MAP_FOLDER "/perf-%d.map", (int)own_pid);
    set_path(watch, map, path);
}

// Until more is known, a process is taken to see what we see.
static struct followed *map_of(struct pmu_jit_watch *watch, pid_t pid, bool is_dump)
{
    uint64_t *rank = pmu_map_slot(&watch->map_of_process, pmu_pair((uint32_t)pid, is_dump));
    if (!*rank) {
        struct followed map = {pid, is_dump, .dump_fd = -1, .folder = watch->own_folder};
        set_map_path(watch, &map, pid);
        pmu_vec_push(&watch->maps, map);
        *rank = watch->maps.count;
    }
    return &watch->maps.at[*rank - 1];
}

// inotify takes only a path, and that of a descriptor stays in the right root.
static int watch_for(struct pmu_jit_watch *watch, const struct pmu_root *root, const char *path,
                     uint32_t events)
{
    PMU_AUTO_CLOSE int fd = pmu_find_in_root(root, path);
    PMU_AUTO_FREE char *same_file = pmu_format("/proc/self/fd/%d", fd);
    return inotify_add_watch(watch->changes, same_file, events | IN_MASK_ADD);
}

static size_t size_read(const struct followed *map)
{
    return map->text.count - map->origin;
}

// Whether the file still has, in its place, the end of what was read from it.
static bool has_only_grown(const struct followed *map, int fd)
{
    char tail[BLOCK_SIZE];
    size_t size = PMU_MIN(size_read(map), sizeof(tail));
    return !size || (pread(fd, tail, size, (off_t)(size_read(map) - size)) == (ssize_t)size &&
                     memcmp(tail, map->text.at + map->text.count - size, size) == 0);
}

static void read_rest(struct pmu_jit_watch *watch, struct followed *map, int fd)
{
    size_t before = map->text.count, room = MAX_BYTES - watch->bytes;
    map->is_cut |= (uint64_t)map->status.st_size > size_read(map) + room;
    if (!map->is_cut)
        pmu_read_from(fd, size_read(map), room, &map->text);
    watch->bytes += map->text.count - before;
}

// Where the last whole line or record ends.
static size_t whole_end(const struct followed *map)
{
    struct pmu_span fresh = pmu_span_after(pmu_buffer_span(&map->text), map->taken);
    if (map->is_dump)
        return map->taken + pmu_jitdump_whole_size(fresh);
    const char *newline = memrchr(fresh.at, '\n', fresh.size);
    return map->taken + (newline ? (size_t)(newline + 1 - fresh.at) : 0);
}

static bool ends_with_full_buffer(const struct followed *map)
{
    return size_read(map) && size_read(map) % BLOCK_SIZE == 0 &&
           map->text.at[map->text.count - 1] != '\n';
}

static void take_growth(struct pmu_jit_watch *watch, struct followed *map, int fd)
{
    // Lines that waited in a buffer, and those of a file that is written anew, may tell of
    // anything since the write before.
    bool is_delayed = ends_with_full_buffer(map);
    if (!has_only_grown(map, fd))
        map->origin = map->taken = map->text.count;
    is_delayed |= !size_read(map) || map->is_dump;
    read_rest(watch, map, fd);
    is_delayed |= ends_with_full_buffer(map);

    struct part part = {map->taken, whole_end(map)};
    if (part.end == part.start || fstat(fd, &map->status) != 0)
        return;
    uint64_t written = pmu_nanoseconds(map->status.st_mtim) + FILE_TIME_LAG;
    bool is_old = !map->parts.count && written < watch->real_start;
    map->taken = part.end;
    if (!map->is_dump && (written < map->born || (is_old && watch->has_only_new_processes)))
        return;
    // Functions that start after the same time are taken to have come together.
    if (map->parts.count)
        part.time.after = PMU_MAX(is_delayed ? map->look_before_last_part : map->last_look,
                                  map->parts.at[map->parts.count - 1].time.after + 1);
    part.time.by = is_old ? watch->start : sample_time(watch);
    map->look_before_last_part = map->last_look;
    pmu_vec_push(&map->parts, part);
}

static bool has_changed(const struct followed *map, const struct stat *status)
{
    return (uint64_t)status->st_size != size_read(map) || status->st_ino != map->status.st_ino ||
           pmu_nanoseconds(status->st_mtim) > pmu_nanoseconds(map->status.st_mtim);
}

// Being woken by a write shows how soon a line was there. Only a look shows that it was not.
static void set_live(struct pmu_jit_watch *watch, struct followed *map, bool is_live)
{
    if (is_live && !map->writes)
        map->writes = watch_for(watch, map->root, map->path, IN_MODIFY);
    if (!is_live && map->writes) {
        inotify_rm_watch(watch->changes, map->writes);
        map->writes = 0;
    }
    map->is_live = is_live;
}

static bool has_ended(const struct followed *map)
{
    return kill(map->pid, 0) != 0 && errno == ESRCH;
}

// A dump has times of its own, if they are on the samples' clock.
static bool needs_timing(const struct pmu_jit_watch *watch, const struct followed *map)
{
    return !map->is_cut && (!map->is_dump || watch->clock != CLOCK_MONOTONIC) && !has_ended(map);
}

static void look(struct pmu_jit_watch *watch, struct followed *map)
{
    uint64_t now = sample_time(watch);
    PMU_AUTO_CLOSE int opened = map->is_dump ? -1 : pmu_open_in_root(map->root, map->path);
    int fd = map->is_dump ? map->dump_fd : opened;
    struct stat status;
    bool exists = fstat(fd, &status) == 0;
    set_live(watch, map, exists && needs_timing(watch, map));
    map->is_due = false;
    if (exists && has_changed(map, &status)) {
        map->status = status;
        take_growth(watch, map, fd);
    }
    map->last_look = now;
}

static void look_soon(struct pmu_jit_watch *watch, struct followed *map)
{
    set_live(watch, map, false); // it may be another file
    map->is_due = true;
    eventfd_write(watch->wakeups, 1);
}

void pmu_jit_watch_follow_map(struct pmu_jit_watch *watch, pid_t pid, const struct pmu_root *root)
{
    uint64_t born = birth_of(pid);
    pthread_mutex_lock(&watch->lock);
    struct followed *map = map_of(watch, pid, false);
    // A later process with the same pid is born later, by far more than our readings differ.
    if (born && (born > map->born + FILE_TIME_LAG || root != map->root)) {
        map->born = born;
        map->root = root;
        map->folder = watch_for(watch, root, MAP_FOLDER, IN_CREATE | IN_MOVED_TO);
        set_map_path(watch, map, own_pid_of(pid));
        look_soon(watch, map);
    }
    pthread_mutex_unlock(&watch->lock);
}

// A test suite may start more JITs than we may have descriptors.
static void close_finished_dumps(struct pmu_jit_watch *watch)
{
    pmu_each (map, &watch->maps) {
        if (map->dump_fd >= 0 && has_ended(map)) {
            look(watch, map);
            close(map->dump_fd);
            map->dump_fd = -1;
        }
    }
}

void pmu_jit_watch_follow_dump(struct pmu_jit_watch *watch, pid_t pid, const struct pmu_root *root,
                               const char *path, int fd)
{
    pthread_mutex_lock(&watch->lock);
    close_finished_dumps(watch);
    struct followed *map = map_of(watch, pid, true);
    pmu_close_at(&map->dump_fd);
    map->dump_fd = fd;
    map->root = root;
    map->clock_offset = pmu_clock_offset(pid, CLOCK_MONOTONIC);
    set_path(watch, map, path);
    look_soon(watch, map);
    pthread_mutex_unlock(&watch->lock);
}

static void take_changes(struct pmu_jit_watch *watch)
{
    _Alignas(struct inotify_event) char events[BLOCK_SIZE];
    ssize_t size = read(watch->changes, events, sizeof(events));
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        pid_t pid = event->len ? pmu_pid_of_jit_map(event->name) : 0;
        if (pid && event->wd == watch->own_folder)
            map_of(watch, pid, false);
        pmu_each (map, &watch->maps) {
            if (pid && map->folder == event->wd && pmu_pid_of_jit_map(map->path) == pid)
                look_soon(watch, map);
            map->is_due |= event->mask & IN_MODIFY && map->writes == event->wd;
        }
        at += (ssize_t)(sizeof(*event) + event->len);
    }
}

// While there is no JIT, it sleeps.
static void *run_thread(void *argument)
{
    struct pmu_jit_watch *watch = argument;
    struct pollfd polls[] = {{watch->changes, POLLIN}, {watch->wakeups, POLLIN}};
    for (bool is_over = false, is_any_live = false; !is_over;) {
        poll(polls, PMU_COUNT_OF(polls), is_any_live ? LOOK_PERIOD_MS : -1);
        if (polls[1].revents)
            eventfd_read(watch->wakeups, &(eventfd_t){0});
        pthread_mutex_lock(&watch->lock);
        if (polls[0].revents)
            take_changes(watch);
        uint64_t now = sample_time(watch);
        is_any_live = false;
        pmu_each (map, &watch->maps) {
            if (map->is_due || (map->is_live && now - map->last_look >= LOOK_PERIOD))
                look(watch, map);
            is_any_live |= map->is_live;
        }
        is_over = watch->is_over;
        pthread_mutex_unlock(&watch->lock);
    }
    return NULL;
}

struct pmu_jit_watch *pmu_jit_watch_create(clockid_t clock, bool has_only_new_processes)
{
    struct pmu_jit_watch *watch = PMU_NEW(struct pmu_jit_watch);
    *watch =
        (struct pmu_jit_watch){clock, pmu_clock_offset(getpid(), clock), has_only_new_processes};
    watch->start = sample_time(watch);
    watch->real_start = pmu_wall_time();
    // If this fails, a map is followed from its first sample on, and more samples go unnamed.
    watch->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    watch->own_folder = watch_for(watch, NULL, MAP_FOLDER, IN_CREATE | IN_MOVED_TO);
    watch->wakeups = -1;
    pthread_mutex_init(&watch->lock, NULL);
    return watch;
}

struct pmu_error *pmu_jit_watch_start(struct pmu_jit_watch *watch)
{
    if (watch->has_thread)
        return NULL;
    watch->wakeups = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watch->wakeups >= 0)
        errno = pthread_create(&watch->thread, NULL, run_thread, watch);
    watch->has_thread = watch->wakeups >= 0 && !errno;
    return watch->has_thread ? NULL : pmu_fail_errno("cannot start a thread");
}

void pmu_jit_watch_destroy(struct pmu_jit_watch *watch)
{
    if (!watch)
        return;
    if (watch->has_thread) {
        pthread_mutex_lock(&watch->lock);
        watch->is_over = true;
        pthread_mutex_unlock(&watch->lock);
        eventfd_write(watch->wakeups, 1);
        pthread_join(watch->thread, NULL);
    }
    pmu_each (map, &watch->maps) {
        pmu_close_at(&map->dump_fd);
        pmu_buffer_deinit(&map->text);
        pmu_vec_deinit(&map->parts);
    }
    pmu_vec_deinit(&watch->maps);
    pmu_map_deinit(&watch->map_of_process);
    pmu_strings_deinit(&watch->paths);
    pmu_close_at(&watch->changes);
    pmu_close_at(&watch->wakeups);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

void pmu_jit_watch_read(struct pmu_jit_watch *watch, pid_t pid, bool has_dump,
                        struct pmu_jit_map *map, struct pmu_jit_source *source)
{
    pthread_mutex_lock(&watch->lock);
    has_dump = has_dump && pmu_map_find(&watch->map_of_process, pmu_pair((uint32_t)pid, true));
    struct followed *followed = map_of(watch, pid, has_dump);
    bool was_live = followed->is_live;
    look(watch, followed);
    if (followed->is_live && !was_live)
        eventfd_write(watch->wakeups, 1);
    struct pmu_jitdump_clock clock = {watch->clock == CLOCK_MONOTONIC, followed->clock_offset};
    for (; source->parts < followed->parts.count && !source->is_cut; source->parts++) {
        const struct part *part = &followed->parts.at[source->parts];
        struct pmu_span bytes = pmu_span(followed->text.at + part->start, part->end - part->start);
        if (has_dump)
            source->is_cut = !pmu_jit_map_add_dump(map, bytes, clock, part->time);
        else
            pmu_jit_map_add_lines(map, bytes, part->time);
    }
    source->root = followed->root;
    source->path = followed->path;
    source->is_cut |= followed->is_cut;
    pthread_mutex_unlock(&watch->lock);
}
