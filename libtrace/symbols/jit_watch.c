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
#include "libtrace/symbols/mapping_time.h"

#define MAP_FOLDER "/tmp"

enum {
    NANOSECONDS_PER_SECOND = 1000000000,
    LOOK_PERIOD_MS = 5,
    LOOK_PERIOD = LOOK_PERIOD_MS * 1000000,
    FILE_TIME_LAG = 20000000, // nanoseconds by which a file's time may trail the clock
    BLOCK_SIZE = 4096,        // of a writer's buffer, and of what is compared or read at once
};

// The whole lines that one look found.
struct part {
    size_t start, end; // in the text
    struct pmu_time_bounds time;
};

struct followed {
    const char *path;
    pid_t pid;              // or 0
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
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; // guards the rest
    struct pmu_strings paths;
    PMU_VEC(struct followed) maps; // by path
    bool is_over;
};

static uint64_t sample_time(const struct pmu_jit_watch *watch)
{
    return pmu_read_clock(watch->clock) - watch->clock_offset;
}

// Its line is the clock's name, seconds and nanoseconds. One below 0 wraps around.
static uint64_t offset_of_clock(clockid_t clock)
{
    const char *name = clock == CLOCK_BOOTTIME ? "boottime" : "monotonic";
    PMU_AUTO_BUFFER text = {0};
    pmu_error_destroy(pmu_read_file("/proc/self/timens_offsets", &text));
    char *line = strstr(pmu_buffer_text(&text), name);
    if (!line || clock == CLOCK_REALTIME)
        return 0;
    uint64_t seconds = (uint64_t)strtoll(line + strlen(name), &line, 10);
    return seconds * NANOSECONDS_PER_SECOND + strtoull(line, NULL, 10);
}

// 0 unless the name is perf-PID.map.
static pid_t pid_of(struct pmu_span name)
{
    struct pmu_span digits, extension;
    uint64_t pid = 0;
    bool is_map = pmu_span_take(&name, "perf-") && pmu_span_cut(name, '.', &digits, &extension) &&
                  pmu_span_is(extension, "map") && pmu_parse_u64(digits, &pid);
    return is_map && pid <= INT32_MAX ? (pid_t)pid : 0;
}

static struct followed *map_at(struct pmu_jit_watch *watch, const char *path)
{
    uint32_t id = pmu_strings_intern(&watch->paths, pmu_span_of(path));
    pmu_vec_extend_to(&watch->maps, (size_t)id + 1);
    struct followed *map = &watch->maps.at[id];
    map->path = pmu_strings_get(&watch->paths, id).at;
    map->pid = pid_of(pmu_base_name(pmu_span_of(path)));
    return map;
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

static void read_rest(struct followed *map, int fd)
{
    for (ssize_t got = 1; got > 0; map->text.count += (size_t)PMU_MAX(got, 0)) {
        pmu_vec_reserve(&map->text, BLOCK_SIZE);
        got = pread(fd, map->text.at + map->text.count, map->text.capacity - map->text.count,
                    (off_t)size_read(map));
    }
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
    is_delayed |= !size_read(map);
    read_rest(map, fd);
    is_delayed |= ends_with_full_buffer(map);

    struct part part = {map->taken, map->text.count};
    while (part.end > part.start && map->text.at[part.end - 1] != '\n')
        part.end--;
    if (part.end == part.start || fstat(fd, &map->status) != 0)
        return;
    bool is_old = !map->parts.count &&
                  pmu_nanoseconds(map->status.st_mtim) + FILE_TIME_LAG < watch->real_start;
    map->taken = part.end;
    if (is_old && watch->has_only_new_processes)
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
        map->writes = inotify_add_watch(watch->changes, map->path, IN_MODIFY);
    if (!is_live && map->writes) {
        inotify_rm_watch(watch->changes, map->writes);
        map->writes = 0;
    }
    map->is_live = is_live;
}

static void look(struct pmu_jit_watch *watch, struct followed *map)
{
    uint64_t now = sample_time(watch);
    struct stat status;
    bool exists = stat(map->path, &status) == 0 && S_ISREG(status.st_mode);
    set_live(watch, map, exists && map->pid && (kill(map->pid, 0) == 0 || errno != ESRCH));
    map->is_due = false;
    if (exists && has_changed(map, &status)) {
        PMU_AUTO_CLOSE int fd = open(map->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) {
            set_live(watch, map, false);
            return;
        }
        map->status = status;
        take_growth(watch, map, fd);
    }
    map->last_look = now;
}

void pmu_jit_watch_follow(struct pmu_jit_watch *watch, pid_t pid)
{
    PMU_AUTO_FREE char *path = pmu_format(MAP_FOLDER "/perf-%d.map", (int)pid);
    struct followed *map = map_at(watch, path);
    set_live(watch, map, false); // it may be another file
    map->is_due = true;
}

static void take_changes(struct pmu_jit_watch *watch)
{
    _Alignas(struct inotify_event) char events[BLOCK_SIZE];
    ssize_t size = read(watch->changes, events, sizeof(events));
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        pid_t pid = event->len ? pid_of(pmu_span_of(event->name)) : 0;
        if (pid)
            pmu_jit_watch_follow(watch, pid);
        if (event->mask & IN_MODIFY)
            pmu_each (map, &watch->maps)
                map->is_due |= map->writes == event->wd;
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
    *watch = (struct pmu_jit_watch){clock, offset_of_clock(clock), has_only_new_processes};
    watch->start = sample_time(watch);
    watch->real_start = pmu_wall_time();
    // If this fails, a map is followed from its first sample on, and more samples go unnamed.
    watch->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(watch->changes, MAP_FOLDER, IN_CREATE | IN_MOVED_TO);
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
        pmu_buffer_deinit(&map->text);
        pmu_vec_deinit(&map->parts);
    }
    pmu_vec_deinit(&watch->maps);
    pmu_strings_deinit(&watch->paths);
    pmu_close_at(&watch->changes);
    pmu_close_at(&watch->wakeups);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

bool pmu_jit_watch_read(struct pmu_jit_watch *watch, const char *path, struct pmu_jit_map *map,
                        size_t *parts_read)
{
    pthread_mutex_lock(&watch->lock);
    struct followed *followed = map_at(watch, path);
    bool was_live = followed->is_live;
    look(watch, followed);
    if (followed->is_live && !was_live)
        eventfd_write(watch->wakeups, 1);
    for (; *parts_read < followed->parts.count; ++*parts_read) {
        const struct part *part = &followed->parts.at[*parts_read];
        pmu_jit_map_add_lines(
            map, pmu_span(followed->text.at + part->start, part->end - part->start), part->time);
    }
    pthread_mutex_unlock(&watch->lock);
    return *parts_read;
}
