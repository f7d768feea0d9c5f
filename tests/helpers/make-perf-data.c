// make-perf-data SCENARIO [big] [pipe] [zstd] [zstd2] [short] [long]: writes a simulated recording
// with known contents to standard output.
#include <stdio.h>

#include "tests/support/perf_writer.h"

#define KERNEL 0xffffffff81000000U
#define DEFERRED ((uint64_t)-640)
#define AT(pid, time) ((struct perf_origin){pid, pid, 0, time})

enum {
    BASIC = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
    APP = 0x400000,
    LIBRARY = 0x7f0000,
    PID = 10,
    MANY = 100000,
};

static size_t add_event(struct perf_writer *writer, const char *name, uint64_t parts)
{
    return perf_add_event(writer, name,
                          (struct perf_event_attr){.config = writer->event_count,
                                                   .sample_period = 1000,
                                                   .sample_type = parts});
}

static void map(struct perf_writer *writer, struct perf_origin origin, uint64_t start,
                uint64_t size, uint64_t offset, const char *path)
{
    perf_add_mapping(writer, &(struct perf_mapping){origin, start, size, offset, path});
}

static void start_app(struct perf_writer *writer)
{
    map(writer, AT(UINT32_MAX, 0), KERNEL, 0x1000000, KERNEL, "[kernel.kallsyms]_text");
    perf_add_comm(writer, AT(PID, 0), "app", false);
    map(writer, AT(PID, 0), APP, 0x10000, 0x1000, "/simulated/app");
}

static void hit(struct perf_writer *writer, struct perf_origin origin, uint64_t ip)
{
    perf_add_sample(writer, &(struct perf_sample){.origin = origin, .ip = ip, .period = 1});
}

// Three buffers, the last of which holds the mappings: library N is mapped at time 100 N, after
// the samples of that very time. A sample's period is its time.
static void remapped(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC | PERF_SAMPLE_ID);
    add_event(writer, "instructions", BASIC | PERF_SAMPLE_ID);
    start_app(writer);
    for (size_t event = 0; event < 2; event++)
        for (uint64_t time = 101; time <= 400; time++)
            perf_add_sample(
                writer, &(struct perf_sample){event, AT(PID, time), .ip = LIBRARY, .period = time});
    map(writer, AT(PID, 100), LIBRARY, 0x1000, 0, "/simulated/1.so");
    map(writer, AT(PID, 200), LIBRARY, 0x1000, 0, "/simulated/2.so");
    map(writer, AT(PID, 300), LIBRARY, 0x1000, 0, "/simulated/3.so");
}

static void every_field(struct perf_writer *writer)
{
    uint64_t parts = (PERF_SAMPLE_WEIGHT_STRUCT * 2 - 1) & ~(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_READ);
    perf_add_event(writer, "cycles:p",
                   (struct perf_event_attr){.sample_freq = 4000,
                                            .freq = 1,
                                            .precise_ip = 1,
                                            .sample_type = parts,
                                            .branch_sample_type = PERF_SAMPLE_BRANCH_ANY |
                                                                  PERF_SAMPLE_BRANCH_HW_INDEX,
                                            .sample_regs_user = 0x180,
                                            .sample_regs_intr = 0x1,
                                            .sample_stack_user = 8});
    add_event(writer, "instructions",
              PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
    start_app(writer);
    perf_add_build_id(writer, "/simulated/app", "0123456789abcdef");
    struct perf_branch branches[] = {{APP + 0x30, APP + 0x40, 1, 7},
                                     {APP + 0x10, APP + 0x20, 2, 40}};
    struct perf_sample sample = {
        .origin = {PID, PID, 3, 1000},
        .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP,
        .ip = APP + 0x44,
        .address = 0x1234,
        .period = 77,
        .chain = PERF_WORDS(PERF_CONTEXT_USER, APP + 0x44, APP + 0x105, APP + 0x205),
        .raw = pmu_span_of("abcd"),
        .branches = branches,
        .branch_count = PMU_COUNT_OF(branches),
        .branch_index = 5,
        .user_registers = PERF_WORDS(0x7ffc, APP + 0x44),
        .intr_registers = PERF_WORDS(0xaa),
        .stack = pmu_span_of("12345678"),
        .aux = pmu_span_of("tracing!"),
        .weight = 120 | (uint64_t)130 << 32 | (uint64_t)9 << 48,
        .data_source = 0x10268100142,
        .transaction = 6,
        .physical_address = 0x5678,
        .cgroup = 21,
        .data_page_size = 4096,
        .code_page_size = 2097152,
    };
    perf_add_sample(writer, &sample);
    perf_add_sample(writer, &(struct perf_sample){1, AT(PID, 2000), .ip = APP + 0x50});
}

static void branches(struct perf_writer *writer)
{
    uint64_t parts = BASIC | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_BRANCH_STACK;
    add_event(writer, "cycles", parts);
    writer->events[0].attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    start_app(writer);
    for (uint64_t i = 1; i <= 100; i++) {
        struct perf_branch stack[] = {{APP + i, APP + 2 * i, 1 + i % 2, (uint16_t)(600 * i)},
                                      {KERNEL + i, APP + 3 * i, 2 | 4 * (i % 4), (uint16_t)i}};
        perf_add_sample(writer,
                        &(struct perf_sample){.origin = {PID, PID, (uint32_t)i % 4, i * 1000},
                                              .ip = APP + i,
                                              .period = i,
                                              .branches = stack,
                                              .branch_count = 2});
    }
}

// The second event logs counters, which gives the leader's stacks a word for each entry.
static void branch_counters(struct perf_writer *writer)
{
    uint64_t parts = BASIC | PERF_SAMPLE_ID | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT;
    writer->has_group = true;
    add_event(writer, "cycles", parts);
    add_event(writer, "branch-misses", parts);
    writer->events[1].attr.branch_sample_type = 1 << 19;
    struct perf_branch branch = {APP, APP + 8, .counters = 3};
    perf_add_sample(writer, &(struct perf_sample){0, AT(PID, 1), .ip = APP, .branches = &branch,
                                                  .branch_count = 1, .weight = 55});
}

// One CPU's sample is written a round before the earlier mapping that another CPU saw.
static void order(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC);
    start_app(writer);
    hit(writer, AT(PID, 10), LIBRARY + 1);
    hit(writer, AT(PID, 30), LIBRARY + 3);
    perf_add_round(writer);
    map(writer, AT(PID, 20), LIBRARY, 0x1000, 0, "/simulated/lib.so");
    hit(writer, AT(PID, 25), LIBRARY + 2);
    hit(writer, AT(PID, 30), LIBRARY + 4);
    perf_add_round(writer);
    hit(writer, AT(PID, 50), LIBRARY + 6);
    hit(writer, AT(PID, 5), LIBRARY + 5);
}

static void processes(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC);
    start_app(writer);
    perf_add_fork(writer, AT(11, 1), PID, PID);
    perf_add_fork(writer, (struct perf_origin){PID, 12, 0, 2}, PID, PID);
    map(writer, AT(PID, 3), APP + 0x4000, 0x1000, 0, "/simulated/patch.so");
    hit(writer, AT(11, 4), APP + 0x4010);
    hit(writer, (struct perf_origin){PID, 12, 0, 5}, APP + 0x4010);
    hit(writer, AT(PID, 6), APP + 0x5010);
    perf_add_comm(writer, AT(11, 7), "a b 12", true);
    hit(writer, AT(11, 8), APP + 0x4010);
    map(writer, AT(11, 9), LIBRARY, 0x1000, 0, "/simulated/lib.so");
    map(writer, AT(11, 10), LIBRARY + 0x1000, 0x1000, 0, "/simulated/lib.so");
    hit(writer, AT(11, 11), LIBRARY + 0x10);
    hit(writer, AT(11, 12), LIBRARY + 0x1010);
    perf_add_fork(writer, AT(11, 13), PID, PID);
    hit(writer, AT(11, 14), APP + 0x4010);
    hit(writer, AT(99, 15), APP);
}

static void add_ksymbol(struct perf_writer *writer, uint64_t time, uint64_t start, bool is_removed)
{
    size_t begun = perf_begin_record(writer, PERF_RECORD_KSYMBOL, 0);
    perf_put(writer, &writer->data, start, 8);
    perf_put(writer, &writer->data, 0x100, 4);
    perf_put(writer, &writer->data, PERF_RECORD_KSYMBOL_TYPE_BPF, 2);
    perf_put(writer, &writer->data, is_removed, 2);
    perf_put_text(&writer->data, "bpf_prog_1_filter");
    perf_end_record(writer, begun, AT(PID, time));
}

static void modules(struct perf_writer *writer)
{
    uint64_t module = 0xffffffffc0000000U, program = module + 0x10000;
    add_event(writer, "cycles", BASIC);
    start_app(writer);
    map(writer, AT(UINT32_MAX, 0), module, 0x1000, 0, "/lib/modules/simulated/snd-hda.ko.xz");
    map(writer, AT(PID, 0), LIBRARY, 0x1000, LIBRARY, "//anon");
    map(writer, AT(PID, 0), LIBRARY + 0x1000, 0x1000, 0x999000, "[vdso]");
    add_ksymbol(writer, 1, program, false);
    uint64_t ips[] = {KERNEL + 1, module + 2, program + 3, LIBRARY + 4, LIBRARY + 0x1005};
    for (size_t i = 0; i < PMU_COUNT_OF(ips); i++)
        hit(writer, AT(PID, 2 + i), ips[i]);
    add_ksymbol(writer, 10, program, true);
    hit(writer, AT(PID, 11), program + 3);
    // A guest's addresses are not the host's.
    perf_add_sample(
        writer, &(struct perf_sample){0, AT(PID, 12), PERF_RECORD_MISC_GUEST_KERNEL, KERNEL + 1});
    perf_add_sample(writer,
                    &(struct perf_sample){0, AT(PID, 13), PERF_RECORD_MISC_GUEST_USER, APP});
}

static void data(struct perf_writer *writer)
{
    add_event(writer, "page-faults", BASIC | PERF_SAMPLE_ADDR);
    const struct perf_mapping mappings[] = {
        {AT(PID, 1), APP, 0x9000, 0, "/simulated/app", .is_data = true},
        {AT(PID, 2), APP + 0x1000, 0x1000, 0x1000, "/simulated/app"},
        {AT(PID, 3), APP + 0x3000, 0x1000, 0x2000, "/simulated/app", .is_data = true},
        {AT(PID, 4), APP + 0x4000, 0x9000, APP + 0x4000, "//anon", .is_data = true},
        {AT(PID, 5), LIBRARY, 0x1000, LIBRARY, "[heap]", .is_data = true},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(mappings); i++)
        perf_add_mapping(writer, &mappings[i]);
    uint64_t addresses[] = {APP + 0x10, APP + 0x3010, APP + 0x8010, APP + 0x9010, LIBRARY + 8};
    for (size_t i = 0; i < PMU_COUNT_OF(addresses); i++)
        perf_add_sample(writer, &(struct perf_sample){0, AT(PID, 10 + i), .ip = APP + 0x1000,
                                                      .address = addresses[i], .period = 1});
}

static void leader(struct perf_writer *writer)
{
    writer->has_group = true;
    for (size_t i = 0; i < 2; i++) {
        add_event(writer, "cycles", BASIC | PERF_SAMPLE_ID | PERF_SAMPLE_READ);
        writer->events[i].attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
    }
    // The CPU, and the totals of both events there.
    static const uint64_t readings[][3] = {{0, 100, 7}, {1, 40, 1}, {0, 250, 7}, {1, 90, 4}};
    for (size_t i = 0; i < PMU_COUNT_OF(readings); i++) {
        const uint64_t *reading = readings[i];
        perf_add_sample(writer,
                        &(struct perf_sample){
                            0, AT(PID, 1 + i), .ip = APP, .period = 999,
                            .read = PERF_WORDS(2, 12345, reading[1], PERF_WRITER_ID(0) + reading[0],
                                               reading[2], PERF_WRITER_ID(1) + reading[0])});
    }
}

static void chains(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC | PERF_SAMPLE_CALLCHAIN);
    start_app(writer);
    const struct perf_sample samples[] = {
        {0, AT(PID, 1), .ip = APP + 1,
         .chain = PERF_WORDS(PERF_CONTEXT_USER, APP + 1, APP + 2, APP + 3)},
        {0, AT(PID, 2), .ip = APP + 1,
         .chain = PERF_WORDS(PERF_CONTEXT_USER, APP + 1, APP + 4, APP + 3)},
        {0, AT(PID, 3), .ip = APP + 1, .chain = PERF_WORDS(PERF_CONTEXT_USER, APP + 5, APP + 3)},
        {0, AT(PID, 4), .ip = APP + 1},
        {0, AT(PID, 5), .ip = KERNEL,
         .chain = PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL, DEFERRED, 71)},
        {0, AT(PID, 6), .ip = KERNEL,
         .chain = PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL, KERNEL + 9, DEFERRED, 71)},
        {0, AT(PID, 8), .ip = KERNEL,
         .chain = PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL, KERNEL + 8, DEFERRED, 72)},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(samples); i++)
        perf_add_sample(writer, &samples[i]);
    perf_add_words(writer, 22, AT(PID, 7), PERF_WORDS(71, 2, APP + 6, APP + 3));
}

static void losses(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC | PERF_SAMPLE_ID);
    add_event(writer, "instructions", BASIC | PERF_SAMPLE_ID);
    hit(writer, AT(PID, 1), APP);
    perf_add_words(writer, PERF_RECORD_LOST, AT(PID, 2), PERF_WORDS(PERF_WRITER_ID(0), 30));
    perf_add_words(writer, PERF_RECORD_LOST_SAMPLES, AT(PID, 3), PERF_WORDS(2));
    perf_add_words(writer, PERF_RECORD_THROTTLE, AT(PID, 4), PERF_WORDS(4, 0, 0));
    perf_add_sample(writer, &(struct perf_sample){0, AT(PID, 5), .ip = APP, .id = 999});
    perf_add_words(writer, PERF_RECORD_LOST_SAMPLES, AT(0, 0), PERF_WORDS(35));
}

static void unknown(struct perf_writer *writer)
{
    add_event(writer, "", BASIC);
    writer->events[0].attr.exclude_kernel = writer->events[0].attr.exclude_hv = 1;
    writer->events[0].attr.exclude_guest = 0;
    writer->events[0].attr.precise_ip = 2;
    perf_add_words(writer, 50, AT(PID, 1), PERF_WORDS(1, 2));
    perf_add_words(writer, 200, AT(PID, 2), PERF_WORDS(3));
    perf_add_auxtrace(writer, AT(PID, 3), 0, 0, pmu_span_of("not a record"));
    hit(writer, AT(PID, 4), APP);
    pmu_put(&writer->features[99], "from the future");
}

// A sample whose chain claims more frames than it has, between two good ones.
static void malformed(struct perf_writer *writer)
{
    add_event(writer, "cycles", PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN);
    hit(writer, AT(PID, 1), APP);
    size_t begun = perf_begin_record(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    perf_put(writer, &writer->data, APP, 8);
    perf_put(writer, &writer->data, UINT64_MAX / 4, 8);
    perf_end_record(writer, begun, AT(PID, 2));
    hit(writer, AT(PID, 3), APP);
}

static void add_ibs(struct perf_writer *writer, uint32_t capabilities, struct perf_words registers)
{
    PMU_AUTO_BUFFER raw = {0};
    perf_put(writer, &raw, capabilities, 4);
    for (size_t i = 0; i < registers.count; i++)
        perf_put(writer, &raw, registers.at[i], 8);
    perf_add_sample(writer, &(struct perf_sample){0, AT(PID, writer->data.count), .ip = APP,
                                                  .period = 1, .raw = pmu_buffer_span(&raw)});
}

static void start_ibs(struct perf_writer *writer, const char *pmu, const char *cpuid)
{
    writer->pmu_name = pmu;
    writer->cpuid = cpuid;
    add_event(writer, pmu, BASIC | PERF_SAMPLE_RAW);
    writer->events[0].attr.type = 11;
    start_app(writer);
}

#define BIT(number) ((uint64_t)1 << (number))

static void add_ibs_ops(struct perf_writer *writer, uint32_t capabilities)
{
    uint64_t load = BIT(0) | BIT(17) | BIT(18), beyond_l2 = load | BIT(7) | BIT(20);
    // The outcome, source and access registers.
    const uint64_t ops[][3] = {
        {11 << 16, 0, load},
        {12 << 16, 0, load | BIT(7) | BIT(2) | (uint64_t)14 << 32},
        {13 << 16, 3, beyond_l2 | BIT(2) | BIT(3) | (uint64_t)300 << 32},
        {14 << 16, 3 | BIT(4), beyond_l2 | BIT(15) | (uint64_t)500 << 32},
        {15 << 16, 2, beyond_l2 | (uint64_t)90 << 32},
        {16 << 16, 3, beyond_l2 | BIT(16) | (uint64_t)60 << 32},
        {17 << 16, 0, BIT(1) | BIT(17)},
        {18 << 16 | BIT(37) | BIT(35) | BIT(36), 0, 0},
    };
    for (uint64_t i = 0; i < PMU_COUNT_OF(ops); i++)
        add_ibs(writer, capabilities,
                PERF_WORDS(BIT(17) | BIT(18), APP, ops[i][0], ops[i][1], ops[i][2], 0x1000 + i,
                           0x2000 + i));
}

static void ibs_op_zen3(struct perf_writer *writer)
{
    start_ibs(writer, "ibs_op", "AuthenticAMD,25,1,1");
    add_ibs_ops(writer, 0);
}

static void ibs_op_zen4(struct perf_writer *writer)
{
    start_ibs(writer, "ibs_op", "AuthenticAMD,25,17,1");
    add_ibs_ops(writer, 1 << 11);
}

static void ibs_fetch(struct perf_writer *writer)
{
    start_ibs(writer, "ibs_fetch", "AuthenticAMD,25,17,1");
    uint64_t done = BIT(48) | BIT(49) | BIT(50) | BIT(52);
    add_ibs(writer, 1 << 11, PERF_WORDS(done | (uint64_t)5 << 32, APP, 0x3000));
    add_ibs(writer, 1 << 11,
            PERF_WORDS(done | BIT(51) | BIT(55) | BIT(58) | (uint64_t)70 << 32, APP + 1, 0x3001));
}

// Each child inherits one more mapping than the one before it.
static void many(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC);
    for (uint32_t i = 1; i <= MANY; i++) {
        uint64_t start = (uint64_t)(MANY - i + 1) << 16, time = 3 * (uint64_t)i;
        map(writer, AT(1, time), start, 0x1000, 0, "/simulated/lib.so");
        perf_add_fork(writer, AT(1 + i, time + 1), 1, 1);
        hit(writer, AT(1 + i, time + 2), start);
        if (i % 1000 == 0)
            perf_add_round(writer);
    }
}

// No rounds, and the mapping of all samples comes megabytes after them.
static void last_mapping(struct perf_writer *writer)
{
    add_event(writer, "cycles", BASIC);
    for (uint32_t i = 0; i < 2 * MANY; i++)
        hit(writer, AT(PID, 2 + (uint64_t)i), APP + i % 4);
    map(writer, AT(PID, 1), APP, 0x1000, 0, "/simulated/app");
}

// What perf stat record stores of a task that ran 10% of a second on a large core and 90% on a
// small one. perf 7.2 adds duration_time, under the id 0.
static void hybrid_counts(struct perf_writer *writer)
{
    enum {
        STAT_CONFIG = 75,
        STAT = 76,
        STAT_ROUND = 77,
        SECOND = 1000000000,
    };
    const uint64_t any_cpu = UINT32_MAX; // and the thread 0
    perf_add_event(writer, "cpu_core/cycles/", (struct perf_event_attr){.config = 4ULL << 32});
    perf_add_event(writer, "cpu_atom/cycles/", (struct perf_event_attr){.config = 10ULL << 32});
    perf_add_event(writer, "duration_time",
                   (struct perf_event_attr){.type = 0xfffffffe, .config = 1});
    perf_add_words(writer, STAT_CONFIG, AT(0, 0), PERF_WORDS(0));
    perf_add_words(writer, STAT, AT(0, 0),
                   PERF_WORDS(PERF_WRITER_ID(0), any_cpu, 10000000, SECOND, SECOND / 10));
    perf_add_words(writer, STAT, AT(0, 0),
                   PERF_WORDS(PERF_WRITER_ID(1), any_cpu, 93000000, SECOND, SECOND - SECOND / 10));
    perf_add_words(writer, STAT, AT(0, 0), PERF_WORDS(0, any_cpu, 0, 1, 1));
    perf_add_words(writer, STAT_ROUND, AT(0, 0), PERF_WORDS(1, SECOND));
}

// perf has named the event of a core type as it was typed.
static void hybrid_samples(struct perf_writer *writer)
{
    writer->pmu_name = "cpu_core";
    perf_add_event(writer, "cycles:P",
                   (struct perf_event_attr){
                       .config = 4ULL << 32, .sample_period = 1000, .sample_type = BASIC});
    start_app(writer);
    hit(writer, AT(PID, 1), APP);
}

static const struct {
    const char *name;
    void (*write)(struct perf_writer *writer);
} scenarios[] = {
    {"every-field", every_field},
    {"branches", branches},
    {"branch-counters", branch_counters},
    {"order", order},
    {"remapped", remapped},
    {"processes", processes},
    {"modules", modules},
    {"data", data},
    {"leader", leader},
    {"chains", chains},
    {"losses", losses},
    {"unknown", unknown},
    {"malformed", malformed},
    {"ibs-op-zen3", ibs_op_zen3},
    {"ibs-op-zen4", ibs_op_zen4},
    {"ibs-fetch", ibs_fetch},
    {"many", many},
    {"last-mapping", last_mapping},
    {"hybrid-counts", hybrid_counts},
    {"hybrid-samples", hybrid_samples},
};

int main(int count, char **arguments)
{
    static struct perf_writer writer;
    for (int i = 2; i < count; i++) {
        struct pmu_span word = pmu_span_of(arguments[i]);
        writer.is_big_endian |= pmu_span_is(word, "big");
        writer.is_pipe |= pmu_span_is(word, "pipe");
        if (pmu_span_starts(word, "zstd"))
            writer.compression = pmu_span_is(word, "zstd") ? 81 : 83;
        if (pmu_span_is(word, "short") || pmu_span_is(word, "long"))
            writer.attr_size = pmu_span_is(word, "short") ? PERF_ATTR_SIZE_VER0 : 256;
    }
    for (size_t i = 0; count > 1 && i < PMU_COUNT_OF(scenarios); i++) {
        if (strcmp(arguments[1], scenarios[i].name) == 0) {
            scenarios[i].write(&writer);
            perf_save(&writer, "-");
            return 0;
        }
    }
    fprintf(stderr, "make-perf-data: no such scenario\n");
    return 2;
}
