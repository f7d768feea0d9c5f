// spe-sim FILE [WORD]...: writes a perf.data of made-up Arm SPE records, from two threads that
// trade two CPUs half way. Prints what each holds, in order of time:
// TIME CPU TID IP DATA_ADDRESS PHYSICAL_ADDRESS LATENCY ISSUE_LATENCY OPERATION
//   generic     a CPU whose data sources are not known, in place of a Neoverse N1
//   v3          a Neoverse V3
//   contexts    records name their thread, and there are no switches
//   nameless    nothing tells the thread
//   slow        record 100 fills the counter of its latency
//   garble, misdate    record 100 has bytes that are no packets; a time far ahead
//   lose        the kernel reports a full buffer and a collision
//   coresight   the trace claims to be of that kind
//   few, many   8 or 300,000 records, in place of 400; many are not printed
//   big, pipe   big-endian; perf's pipe format
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/perf_writer.h"
#include "tests/support/random.h"

enum {
    PID = 700,
    PMU_TYPE = 9,
    PERIOD = 1024,
    CODE = 0x400000,
    START_TICKS = 1000 * 1000,
    TICKS_A_RECORD = 10,
    NANOSECONDS_A_TICK = 40,
    CLOCK_SHIFT = 8,
    DAMAGED_RECORD = 100,
    TOTAL_LATENCY_OFFSET = 18, // in a record without a context
    KIND_CORESIGHT = 3,
    KIND_SPE = 4,
    RECORD_TRACE_INFO = 70,
    RECORD_TIME_CONV = 79,
};

enum operation {
    LOAD,
    STORE,
    BRANCH,
    OTHER,
    OPERATIONS
};

#define KERNEL_CODE 0xffff800008010000U
#define TOP_BYTE 0xff00000000000000U
#define NON_SECURE ((uint64_t)1 << 63)
#define LEVEL_1 ((uint64_t)1 << 61)

static bool has(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static void put_packet(struct pmu_buffer *trace, uint8_t header, uint64_t payload)
{
    pmu_put_little_endian(trace, header, 1);
    pmu_put_little_endian(trace, payload, (size_t)1 << (header >> 4 & 3));
}

static void put_record(struct pmu_buffer *trace, struct perf_origin origin, bool has_context,
                       bool is_printed, uint64_t *seed)
{
    static const uint8_t sources[] = {0, 8, 9, 10, 11, 12, 13, 14};
    static const char *const outcomes[] = {"taken", "not taken", "taken, mispredicted",
                                           "not taken, mispredicted"};
    enum operation operation = (enum operation)random_below(seed, OPERATIONS);
    bool is_kernel = random_below(seed, 8) == 0, is_access = operation <= STORE;
    uint64_t ip = (is_kernel ? KERNEL_CODE : CODE) + 4 * random_below(seed, 64);
    uint64_t level = NON_SECURE | (is_kernel ? LEVEL_1 : 0);
    uint64_t address =
        is_access * ((is_kernel ? KERNEL_CODE : 0) + 8 + 8 * random_below(seed, 999));
    uint64_t physical = is_access * (0x80000000 + (address & 0xfff));
    uint64_t issue = 1 + random_below(seed, 20), latency = issue + random_below(seed, 400);
    uint64_t outcome = random_below(seed, 4);
    // Every operation retires, and an access goes to the L1 cache and the TLB, and may go further.
    uint64_t events = is_access             ? 0x16 | (random_next(seed) & 0x728)
                      : operation == BRANCH ? 0x2 | outcome << 6
                                            : 0x2;
    put_packet(trace, 0xb0, (ip & ~TOP_BYTE) | level);
    if (has_context)
        put_packet(trace, 0x64, origin.tid);
    put_packet(trace,
               is_access             ? 0x49
               : operation == BRANCH ? 0x4a
                                     : 0x48,
               operation == STORE || operation == BRANCH);
    put_packet(trace, 0x52, events);
    put_packet(trace, 0x99, issue);
    put_packet(trace, 0x98, latency);
    if (is_access) {
        put_packet(trace, 0xb2, (address & ~TOP_BYTE) | (uint64_t)5 << 56); // with a tag
        put_packet(trace, 0x9a, 3);
        put_packet(trace, 0xb3, physical | NON_SECURE);
    }
    if (operation == LOAD)
        put_packet(trace, 0x43, sources[random_below(seed, sizeof(sources))]);
    if (operation == BRANCH)
        put_packet(trace, 0xb1, ((ip + 0x100) & ~TOP_BYTE) | level);
    pmu_put_repeated(trace, 0, random_below(seed, 4));
    put_packet(trace, 0x71, origin.time / NANOSECONDS_A_TICK);
    const char *names[] = {"load", "store", outcomes[outcome], "other"};
    if (is_printed)
        printf("%" PRIu64 "\t%u\t%u\t0x%" PRIx64 "\t0x%" PRIx64 "\t0x%" PRIx64 "\t%" PRIu64
               "\t%" PRIu64 "\t%s\n",
               origin.time, origin.cpu, origin.tid, ip, address, physical, latency, issue,
               names[operation]);
}

static void describe(struct perf_writer *writer, char **words)
{
    *writer = (struct perf_writer){.is_big_endian = has(words, "big"),
                                   .is_pipe = has(words, "pipe"),
                                   .arch = "aarch64",
                                   .cpuid = has(words, "generic") ? "0x00000000480fd010"
                                            : has(words, "v3")    ? "0x00000000411fd842"
                                                                  : "0x00000000410fd0c0",
                                   .pmu_name = "arm_spe_0"};
    perf_add_event(writer, "arm_spe_0//",
                   (struct perf_event_attr){
                       .type = PMU_TYPE,
                       .config = 1,
                       .sample_period = PERIOD,
                       .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ADDR |
                                      PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT |
                                      PERF_SAMPLE_PHYS_ADDR,
                       .context_switch = !has(words, "contexts")});
    struct perf_origin early = {PID, PID, 0, 1};
    perf_add_words(writer, RECORD_TIME_CONV, early,
                   PERF_WORDS(CLOCK_SHIFT, NANOSECONDS_A_TICK << CLOCK_SHIFT, 0, 0, 0, 0));
    size_t begun = perf_begin_record(writer, RECORD_TRACE_INFO, 0);
    perf_put(writer, &writer->data, has(words, "coresight") ? KIND_CORESIGHT : KIND_SPE, 4);
    perf_put(writer, &writer->data, 0, 4);
    perf_put(writer, &writer->data, PMU_TYPE, 8);
    perf_put(writer, &writer->data, 1, 8); // a buffer for each CPU
    perf_end_record(writer, begun, early);
    perf_add_comm(writer, early, "app", true);
    perf_add_mapping(writer, &(struct perf_mapping){early, CODE, 0x1000, 0, "/opt/app"});
    perf_add_fork(writer, (struct perf_origin){PID, PID + 1, 0, 2}, PID, PID);
}

// perf follows only the record of the thread that leaves, which names the one that comes.
static void add_switch(struct perf_writer *writer, struct perf_origin to)
{
    size_t begun =
        perf_begin_record(writer, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT);
    perf_put(writer, &writer->data, to.pid, 4);
    perf_put(writer, &writer->data, to.tid, 4);
    perf_end_record(writer, begun, (struct perf_origin){0, 0, to.cpu, to.time - 100});
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: spe-sim FILE [WORD]...");
    char **words = argv + 2;
    struct perf_writer writer;
    describe(&writer, words);
    struct pmu_buffer traces[2] = {0};
    uint32_t count = has(words, "few") ? 8 : has(words, "many") ? 300000 : 400;
    uint64_t seed = 1;
    for (uint32_t i = 0; i < count; i++) {
        struct perf_origin origin = {PID, PID + (i + (i >= count / 2)) % 2, i % 2,
                                     (START_TICKS + (uint64_t)i * TICKS_A_RECORD) *
                                         NANOSECONDS_A_TICK};
        struct pmu_buffer *trace = &traces[origin.cpu];
        if (i % (count / 2) < 2 && !has(words, "contexts") && !has(words, "nameless"))
            add_switch(&writer, origin);
        size_t start = trace->count;
        put_record(trace, origin, has(words, "contexts"), !has(words, "many"), &seed);
        if (i == DAMAGED_RECORD && has(words, "garble"))
            memset(trace->at + start + 7, 0xff, 6);
        if (i == DAMAGED_RECORD && has(words, "slow"))
            memcpy(trace->at + start + TOTAL_LATENCY_OFFSET, "\xff\x0f", 2);
        if (i == DAMAGED_RECORD && has(words, "misdate"))
            trace->at[trace->count - 3] = 1;
        if (i == DAMAGED_RECORD && has(words, "lose"))
            perf_add_words(
                &writer, PERF_RECORD_AUX, origin,
                PERF_WORDS(0, trace->count, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION));
    }
    for (uint32_t cpu = 0; cpu < PMU_COUNT_OF(traces); cpu++) {
        perf_add_auxtrace(&writer, (struct perf_origin){UINT32_MAX, UINT32_MAX, cpu}, cpu, 0,
                          pmu_buffer_span(&traces[cpu]));
        pmu_buffer_deinit(&traces[cpu]);
    }
    perf_add_round(&writer);
    perf_save(&writer, argv[1]);
    return 0;
}
