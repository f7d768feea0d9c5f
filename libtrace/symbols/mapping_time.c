// A sample's time counts from the boot, and no recording says which boot. Read as a time of this
// one, it is right for a run of this boot and too late for a run of an earlier one.
#include "libtrace/symbols/mapping_time.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/symbols/files.h"

#define PERFS_OWN_CLOCK UINT64_MAX
#define SECOND UINT64_C(1000000000)
// A recorder takes longer than this over its file, and a copy of a small file does not.
#define LEAST_RECORDING_TIME (SECOND / 50)
// How long before its reader a recording may start and still count as live.
#define LIVE_LEAD (5 * SECOND)

enum {
    DRIFT_PARTS = 10000, // the two clocks drift apart by up to one part in so many
    MAX_WITNESSES = 64,  // modules whose files are asked which boot it was
};

uint64_t pmu_read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return pmu_nanoseconds(time);
}

uint64_t pmu_wall_time(void)
{
    return pmu_read_clock(CLOCK_REALTIME);
}

// A line of the file has the clock's name, seconds and nanoseconds.
uint64_t pmu_clock_offset(pid_t pid, clockid_t clock)
{
    if (clock == CLOCK_REALTIME || clock == CLOCK_TAI)
        return 0;
    const char *name = clock == CLOCK_BOOTTIME ? "boottime" : "monotonic";
    PMU_AUTO_FREE char *text = pmu_read_of_process(pid, "timens_offsets");
    char *line = strstr(text, name);
    if (!line)
        return 0;
    uint64_t seconds = (uint64_t)strtoll(line + strlen(name), &line, 10);
    return seconds * SECOND + strtoull(line, NULL, 10);
}

uint64_t pmu_read_kernel_clock(clockid_t clock)
{
    uint64_t offset = pmu_clock_offset(getpid(), clock);
    return pmu_read_clock(clock) - offset;
}

static uint64_t less(uint64_t time, uint64_t amount)
{
    return time - PMU_MIN(time, amount);
}

static uint64_t fact_or(const struct pmu_run *run, const char *key, uint64_t otherwise)
{
    uint64_t value = 0;
    return pmu_run_fact_u64(run, key, &value) ? value : otherwise;
}

// ---- The sample clock ----

// No system call reads perf's own clock. So this asks for records of mappings, maps the ring that
// they go to, and takes the time at the end of the record that this causes. 0 if it may not.
static uint64_t read_perf_clock(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .sample_type = PERF_SAMPLE_TIME,
                                   .exclude_kernel = true,
                                   .exclude_hv = true,
                                   .mmap_data = true,
                                   .sample_id_all = true};
    PMU_AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return 0;
    struct perf_event_header header;
    memcpy(&header, ring + page, sizeof(header));
    uint64_t time = 0;
    if (header.size)
        memcpy(&time, ring + page + header.size - sizeof(time), sizeof(time));
    munmap(ring, 2 * page);
    return time;
}

// The present time on the clock of the run's samples, or 0.
static uint64_t read_sample_clock(const struct pmu_run *run)
{
    uint64_t clock = fact_or(run, PMU_FACT_CLOCK, PERFS_OWN_CLOCK);
    if (clock == PERFS_OWN_CLOCK)
        return read_perf_clock();
    return clock <= CLOCK_TAI ? pmu_read_kernel_clock((clockid_t)clock) : 0;
}

// A sample's time, if it is of this boot. All is 0 if it cannot be, or the clock cannot be read.
struct estimate {
    uint64_t time;
    uint64_t drift; // by which it may be off either way
    uint64_t sleep; // by which it may be late besides, as the clock stops while the host sleeps
    uint64_t boot;
};

static struct estimate estimate(const struct pmu_run *run, uint64_t sample_time)
{
    uint64_t present = sample_time ? read_sample_clock(run) : 0, now = pmu_wall_time();
    if (!sample_time || sample_time > present)
        return (struct estimate){0};
    uint64_t age = present - sample_time;
    uint64_t uptime = pmu_read_clock(CLOCK_BOOTTIME), awake = pmu_read_clock(CLOCK_MONOTONIC);
    return (struct estimate){less(now, age), age / DRIFT_PARTS, less(uptime, awake),
                             less(now, uptime)};
}

// ---- The recording's file ----

uint64_t pmu_recording_end(const struct pmu_run *run)
{
    return fact_or(run, PMU_FACT_WRITTEN_UNTIL, UINT64_MAX);
}

// When the file was created, if it seems to be the recorder's own and not a copy; else 0.
static uint64_t recording_start(const struct pmu_run *run)
{
    uint64_t start = fact_or(run, PMU_FACT_WRITTEN_FROM, 0);
    return less(pmu_recording_end(run), start) >= LEAST_RECORDING_TIME ? start : 0;
}

bool pmu_precedes_recording(const struct pmu_run *run, uint64_t time)
{
    return time <= recording_start(run);
}

// ---- Both together ----

// A file that was created in this boot cannot have run in an earlier one.
static bool ran_file_born_after(const struct pmu_run *run, uint64_t boot)
{
    const struct pmu_catalog *catalog = &run->catalog;
    for (size_t id = 1; id < PMU_MIN(catalog->modules.count, (size_t)MAX_WITNESSES); id++) {
        const struct pmu_module *module = &catalog->modules.at[id];
        struct pmu_file_stamp stamp;
        if (module->generation && pmu_stamp_file(pmu_text(catalog, module->path), &stamp) &&
            stamp.generation && pmu_has_inode_of(&stamp, module) && stamp.created > boot)
            return true;
    }
    return false;
}

// On the sample clock, or 0. A hardware trace has mappings before it has any sample.
static uint64_t start_time_of(const struct pmu_run *run)
{
    uint64_t time = fact_or(run, PMU_FACT_START_TIME, 0);
    for (size_t id = 1; !time && id < run->catalog.modules.count; id++)
        time = run->catalog.modules.at[id].mapped;
    return time;
}

bool pmu_is_of_this_boot(const struct pmu_run *run, uint64_t reading_since)
{
    struct estimate start = estimate(run, start_time_of(run));
    if (!start.time || less(start.time, start.drift + start.sleep) > pmu_recording_end(run))
        return false;
    uint64_t created = recording_start(run);
    bool agrees_with_file = created > start.boot && created <= start.time + start.drift;
    bool is_live = start.time + LIVE_LEAD >= reading_since;
    return agrees_with_file || is_live || ran_file_born_after(run, start.boot);
}

struct pmu_time_range pmu_mapping_time(const struct pmu_run *run, const struct pmu_module *module,
                                       uint64_t reading_since)
{
    // What was mapped before the recording began has no time of its own.
    struct estimate mapped = estimate(run, module->mapped ? module->mapped : start_time_of(run));
    struct pmu_time_range range = {0, pmu_recording_end(run)};
    if (!mapped.time)
        return range;
    // A file that was created after the mapping is a copy.
    uint64_t created = recording_start(run);
    if (created > mapped.time + mapped.drift)
        created = 0;
    range.latest = PMU_MIN(range.latest, PMU_MAX(mapped.time, created));
    if (pmu_is_of_this_boot(run, reading_since))
        range.earliest = PMU_MAX(less(mapped.time, mapped.drift + mapped.sleep), created);
    return range;
}
