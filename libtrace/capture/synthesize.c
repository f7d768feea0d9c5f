#include "libtrace/capture/synthesize.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libtrace/capture/sysfs.h"
#include "libtrace/kernel/abi.h"

#define KERNEL_PID UINT32_MAX

enum {
    MAX_NAME_SIZE = 4096,
    MAX_COMM_SIZE = 15,
    MAX_ANCHOR_LINES = 4096, // of kallsyms, which is slow to read, and has the anchor near its top
};

// The fields of PMU_TRAILER_FIELDS. A time of 0 means "at once".
struct trailer {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, unused;
    uint64_t id;
};

struct mmap_fields {
    uint32_t pid, tid;
    uint64_t start, size, offset;
};

struct mmap2_fields {
    struct mmap_fields basic;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
};

// `name` follows the fields unless it is a NULL span.
static void put_record(struct pmu_buffer *records, struct perf_event_header header,
                       struct pmu_span fields, struct pmu_span name, uint64_t id)
{
    name = pmu_span_head(name, MAX_NAME_SIZE);
    size_t padding = name.at ? sizeof(uint64_t) - name.size % sizeof(uint64_t) : 0;
    struct trailer trailer = {.id = id};
    header.size = (uint16_t)(sizeof(header) + fields.size + name.size + padding + sizeof(trailer));
    pmu_put_bytes(records, &header, sizeof(header));
    pmu_put_span(records, fields);
    if (name.at)
        pmu_put_span(records, name);
    pmu_put_repeated(records, '\0', padding);
    pmu_put_bytes(records, &trailer, sizeof(trailer));
}

void pmu_synthesize_loss(struct pmu_buffer *records, uint64_t id, uint64_t lost)
{
    put_record(records, (struct perf_event_header){PERF_RECORD_LOST_SAMPLES},
               pmu_span(&lost, sizeof(lost)), pmu_span(NULL, 0), id);
}

void pmu_synthesize_cgroup(void *records, const struct pmu_cgroup *cgroup)
{
    put_record(records, (struct perf_event_header){PMU_RECORD_CGROUP},
               pmu_span(&cgroup->id, sizeof(cgroup->id)), pmu_span_of(cgroup->name), 0);
}

// ---- The kernel ----

static void put_kernel_mapping(struct pmu_buffer *records, uint64_t start, uint64_t size,
                               uint64_t offset, const char *name)
{
    struct mmap_fields fields = {KERNEL_PID, 0, start, size, offset};
    put_record(records, (struct perf_event_header){PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL},
               pmu_span(&fields, sizeof(fields)), pmu_span_of(name), 0);
}

// The name and address of the symbol that starts the kernel's code; 0 if addresses are hidden.
static const char *find_anchor(uint64_t *address)
{
    static const char *const anchors[] = {"_text", "_stext"};
    const char *found = NULL;
    FILE *kallsyms = fopen("/proc/kallsyms", "re");
    if (!kallsyms)
        return anchors[0];
    char line[BUFSIZ];
    for (int i = 0;
         i < MAX_ANCHOR_LINES && found != anchors[0] && fgets(line, sizeof(line), kallsyms); i++) {
        struct pmu_span rest = pmu_span_of(line), digits = pmu_span_take_word(&rest);
        pmu_span_take_word(&rest);
        for (size_t j = 0; j < PMU_COUNT_OF(anchors); j++)
            if (pmu_span_is(pmu_span_trim(rest), anchors[j]) && pmu_parse_hex(digits, address))
                found = anchors[j];
    }
    fclose(kallsyms);
    return found ? found : anchors[0];
}

// A line is: name, size, users, dependants, state, address.
void pmu_synthesize_modules(struct pmu_buffer *records, struct pmu_span modules)
{
    pmu_each_part (line, modules, '\n') {
        struct pmu_span words[6];
        for (size_t i = 0; i < PMU_COUNT_OF(words); i++)
            words[i] = pmu_span_take_word(&line);
        uint64_t size = 0, start = 0;
        if (pmu_parse_u64(words[1], &size) && pmu_parse_hex(words[5], &start) && start) {
            PMU_AUTO_FREE char *name = pmu_format("[%.*s]", PMU_SPAN_ARGS(words[0]));
            put_kernel_mapping(records, start, size, 0, name);
        }
    }
}

bool pmu_synthesize_kernel(struct pmu_buffer *records)
{
    // Finding the kernel's end would mean reading all of kallsyms. So its mapping runs to the top
    // of memory, and the modules are mapped over it.
    uint64_t start = 0;
    PMU_AUTO_FREE char *name = pmu_format("[kernel.kallsyms]%s", find_anchor(&start));
    put_kernel_mapping(records, start, UINT64_MAX - start, start, name);
    PMU_AUTO_FREE char *modules = pmu_sysfs_text("/proc/modules");
    if (modules)
        pmu_synthesize_modules(records, pmu_span_of(modules));
    return start != 0;
}

// ---- Processes ----

static bool take_hex_pair(struct pmu_span *line, char separator, uint64_t *first, uint64_t *second)
{
    struct pmu_span before, after;
    return pmu_span_cut(pmu_span_take_word(line), separator, &before, &after) &&
           pmu_parse_hex(before, first) && pmu_parse_hex(after, second);
}

// A line is: start-end, permissions, offset, major:minor, inode, and perhaps a path.
static bool parse_mapping(struct pmu_span *line, struct mmap2_fields *fields)
{
    uint64_t end = 0, major = 0, minor = 0;
    if (!take_hex_pair(line, '-', &fields->basic.start, &end) || end <= fields->basic.start)
        return false;
    struct pmu_span permissions = pmu_span_take_word(line);
    if (!pmu_parse_hex(pmu_span_take_word(line), &fields->basic.offset) ||
        !take_hex_pair(line, ':', &major, &minor) ||
        !pmu_parse_u64(pmu_span_take_word(line), &fields->inode))
        return false;
    fields->basic.size = end - fields->basic.start;
    fields->major = (uint32_t)major;
    fields->minor = (uint32_t)minor;
    fields->protection = (pmu_span_contains(permissions, "r") ? PROT_READ : 0U) |
                         (pmu_span_contains(permissions, "w") ? PROT_WRITE : 0U) |
                         (pmu_span_contains(permissions, "x") ? PROT_EXEC : 0U);
    fields->flags = pmu_span_contains(permissions, "s") ? MAP_SHARED : MAP_PRIVATE;
    return true;
}

struct listed_mapping {
    struct mmap2_fields fields;
    struct pmu_span path;
};

static bool is_followed_by(const struct listed_mapping *first, const struct listed_mapping *second)
{
    return first->fields.basic.start + first->fields.basic.size == second->fields.basic.start;
}

// Code that a program has copied onto huge pages fills a gap between two mappings of its file.
// It is then given as the part of that file that it stands for.
static void restore_moved_text(const struct listed_mapping *below, struct listed_mapping *moved,
                               const struct listed_mapping *above)
{
    bool is_copy = (!moved->fields.inode || pmu_span_ends(moved->path, " (deleted)")) &&
                   pmu_is_of_huge_pages(moved->fields.basic.start, moved->fields.basic.size);
    if (!is_copy || !below->fields.inode || !pmu_span_equal(below->path, above->path) ||
        pmu_span_equal(below->path, moved->path) || !is_followed_by(below, moved) ||
        !is_followed_by(moved, above))
        return;
    uint64_t from_below = below->fields.basic.offset + below->fields.basic.size;
    uint64_t from_above = above->fields.basic.offset - moved->fields.basic.size;
    if (!((below->fields.protection | above->fields.protection) & PROT_EXEC) &&
        from_below != from_above)
        return;
    struct listed_mapping restored = *below;
    restored.fields.basic = moved->fields.basic;
    restored.fields.basic.offset = below->fields.protection & PROT_EXEC ? from_below : from_above;
    restored.fields.protection = moved->fields.protection;
    *moved = restored;
}

void pmu_synthesize_mappings(struct pmu_buffer *records, uint32_t pid, struct pmu_span maps,
                             bool has_data)
{
    PMU_AUTO_VEC(struct listed_mapping) all = {0};
    pmu_each_part (line, maps, '\n') {
        struct mmap2_fields fields = {.basic = {pid, pid}};
        if (parse_mapping(&line, &fields))
            pmu_vec_push(&all, (struct listed_mapping){fields, pmu_span_trim(line)});
    }
    for (size_t i = 0; i < all.count; i++) {
        struct listed_mapping *mapping = &all.at[i];
        bool is_code = mapping->fields.protection & PROT_EXEC;
        if (is_code && i && i + 1 < all.count)
            restore_moved_text(mapping - 1, mapping, mapping + 1);
        struct perf_event_header header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER};
        if (!is_code)
            header.misc |= PERF_RECORD_MISC_MMAP_DATA;
        struct pmu_span path = mapping->path;
        if (path.size == 0 || pmu_span_starts(path, "[anon:") ||
            pmu_span_starts(path, "[anon_shmem:"))
            path = pmu_span_of("//anon");
        if (is_code || has_data)
            put_record(records, header, pmu_span(&mapping->fields, sizeof(mapping->fields)), path,
                       0);
    }
}

static void put_comm(struct pmu_buffer *records, uint32_t pid, uint32_t tid, struct pmu_span name)
{
    uint32_t ids[] = {pid, tid};
    put_record(records, (struct perf_event_header){PERF_RECORD_COMM}, pmu_span(ids, sizeof(ids)),
               name, 0);
}

void pmu_synthesize_command(struct pmu_buffer *records, uint32_t pid, const char *path)
{
    put_comm(records, pid, pid, pmu_span_head(pmu_base_name(pmu_span_of(path)), MAX_COMM_SIZE));
}

static bool put_process(struct pmu_buffer *records, uint32_t pid, bool has_data)
{
    PMU_AUTO_NAMES threads = {0};
    pmu_sysfs_names(&threads, "/proc/%u/task", pid);
    PMU_AUTO_FREE char *maps = NULL;
    bool is_hidden = false;
    pmu_each (thread, &threads) {
        uint32_t tid = 0;
        if (!pmu_parse_u32(pmu_span_of(*thread), &tid))
            continue;
        PMU_AUTO_FREE char *name = pmu_sysfs_text("/proc/%u/task/%u/comm", pid, tid);
        if (name)
            put_comm(records, pid, tid, pmu_span_of(name));
        // A first thread that has ended shows no mappings, though the others still do.
        if (!is_hidden && (!maps || !*maps)) {
            free(maps);
            PMU_AUTO_FREE char *path = pmu_format("/proc/%u/task/%u/maps", pid, tid);
            maps = pmu_sysfs_text("%s", path);
            is_hidden = !maps && access(path, F_OK) == 0; // else the thread has just ended
        }
    }
    if (maps)
        pmu_synthesize_mappings(records, pid, pmu_span_of(maps), has_data);
    return !is_hidden;
}

bool pmu_synthesize_process(struct pmu_buffer *records, uint32_t tid, bool has_data)
{
    PMU_AUTO_FREE char *status = pmu_sysfs_text("/proc/%u/status", tid);
    uint32_t pid = 0;
    return !status || !pmu_parse_u32(pmu_keyed_value(status, "Tgid"), &pid) ||
           put_process(records, pid, has_data);
}

// A line is: the hierarchy's number, its controllers, and the path.
static bool is_in_cgroup(uint32_t pid, const char *cgroup)
{
    PMU_AUTO_FREE char *lines = pmu_sysfs_text("/proc/%u/cgroup", pid);
    pmu_each_part (line, pmu_span_of(lines ? lines : ""), '\n')
        if (pmu_path_is_within(pmu_span_after(line, strcspn(line.at, "/\n")), cgroup))
            return true;
    return false;
}

size_t pmu_synthesize_all(struct pmu_buffer *records, bool has_data, const char *cgroup)
{
    PMU_AUTO_NAMES names = {0};
    pmu_sysfs_names(&names, "/proc");
    size_t hidden = 0;
    pmu_each (name, &names) {
        uint32_t pid = 0;
        if (pmu_parse_u32(pmu_span_of(*name), &pid))
            hidden +=
                !put_process(records, pid, has_data) && (!cgroup || is_in_cgroup(pid, cgroup));
    }
    return hidden;
}
