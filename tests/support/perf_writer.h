// Writes perf.data files with known contents, which perf reads too. Describe the events, add
// records in the order that the file should have them, and finish.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/kernel/abi.h"

// The ids of the event with this index are PERF_WRITER_ID(index) and the next few numbers.
#define PERF_WRITER_ID(index) (100 * ((uint64_t)(index) + 1))

enum {
    PERF_WRITER_IDS_PER_EVENT = 4,
    PERF_WRITER_MAX_EVENTS = 16,
    PERF_WRITER_ATTR_SIZE = 128, // that of Linux 6.1, so that files are the same on every host
};

struct perf_writer_event {
    struct perf_event_attr attr;
    const char *name;
};

// Who made a record, and when. Time 0 marks a record as synthesized.
struct perf_origin {
    uint32_t pid, tid, cpu;
    uint64_t time;
};

struct perf_writer {
    // Set these before anything is added.
    bool is_big_endian, is_pipe;
    uint32_t compression; // 0, or the type of record that holds the data: 81 or 83
    size_t attr_size;     // 0 for PERF_WRITER_ATTR_SIZE
    const char *arch;     // NULL for "x86_64"
    const char *cpuid;    // NULL for "GenuineIntel,6,85,4"
    const char *pmu_name; // if set, the name of the PMU of the first event
    bool has_group;       // all the events are one group

    struct perf_writer_event events[PERF_WRITER_MAX_EVENTS];
    size_t event_count;
    struct pmu_buffer data, build_ids;
    struct pmu_buffer features[256];
};

struct perf_branch {
    uint64_t from, to;
    uint64_t flags; // in little-endian bit order, as the PMU_BRANCH_ constants, without cycles
    uint16_t cycles;
    uint64_t counters;
};

struct perf_words {
    const uint64_t *at;
    size_t count;
};

#define PERF_WORDS(...) \
    ((struct perf_words){(const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8})

// Only the parts in the event's sample_type are written.
struct perf_sample {
    size_t event; // its index
    struct perf_origin origin;
    uint16_t misc; // 0 for user or kernel mode, by the top bit of the ip
    uint64_t ip, address, period;
    uint64_t id;                        // 0 for the event's first
    struct perf_words read;             // as its read_format has them
    struct perf_words chain;            // with the context markers
    struct pmu_span raw;                // padded as needed
    const struct perf_branch *branches; // newest first
    size_t branch_count;
    uint64_t branch_index;
    struct perf_words user_registers, intr_registers; // without the ABI
    struct pmu_span stack, aux;                       // multiples of 8 bytes
    uint64_t weight, data_source, transaction, physical_address, cgroup;
    uint64_t data_page_size, code_page_size;
};

struct perf_mapping {
    struct perf_origin origin; // a pid of UINT32_MAX is the kernel
    uint64_t start, size, offset;
    const char *path;
    const char *build_id; // in hex, or NULL
    uint64_t inode, generation;
    bool is_data;
    bool is_old; // an MMAP record, not an MMAP2
};

// Sets the attr's size and sample_id_all, and returns the event's index.
size_t perf_add_event(struct perf_writer *writer, const char *name, struct perf_event_attr attr);

void perf_add_sample(struct perf_writer *writer, const struct perf_sample *sample);
void perf_add_mapping(struct perf_writer *writer, const struct perf_mapping *mapping);
void perf_add_comm(struct perf_writer *writer, struct perf_origin origin, const char *comm,
                   bool is_exec);
void perf_add_fork(struct perf_writer *writer, struct perf_origin child, uint32_t parent_pid,
                   uint32_t parent_tid);
void perf_add_round(struct perf_writer *writer);
// `trace` is padded to 8 bytes. `offset` is its place in the stream of buffer `index`.
void perf_add_auxtrace(struct perf_writer *writer, struct perf_origin origin, uint32_t index,
                       uint64_t offset, struct pmu_span trace);

// For any other record: begin, put its body in writer->data with perf_put(), and end. A type
// below 64 gets the trailer of the first event.
size_t perf_begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc);
void perf_end_record(struct perf_writer *writer, size_t begun, struct perf_origin origin);
// A record whose body is 64-bit words.
void perf_add_words(struct perf_writer *writer, uint32_t type, struct perf_origin origin,
                    struct perf_words words);

// A number of `size` bytes in the file's byte order.
void perf_put(const struct perf_writer *writer, struct pmu_buffer *to, uint64_t value, size_t size);
// Text with a NUL, padded to 8 bytes.
void perf_put_text(struct pmu_buffer *to, const char *text);
// The same after its length, as features have it. Put a feature's body in writer->features[N].
void perf_put_string(const struct perf_writer *writer, struct pmu_buffer *to, const char *text);

// An entry of the header's table of build ids.
void perf_add_build_id(struct perf_writer *writer, const char *path, const char *hex);

// Puts the whole file in `file`, and frees what the writer holds.
void perf_finish(struct perf_writer *writer, struct pmu_buffer *file);
// The same, to a path or "-". Exits on failure.
void perf_save(struct perf_writer *writer, const char *path);
