// Writes a simulated perf.data to the path given, from lines on standard input. Numbers are in hex.
//
//   arch|host|release WORD                     first, if at all
//   kind branches|calls|dump|data|link         what the samples carry besides an ip; also first
//   depth N                                    the max-stack of the event; also first
//   clock ID                                   of the samples, if not perf's own; also first
//   listed PATH ID                             a build id in the header
//   time TIME                                  of what follows
//   guest                                      what follows is in a guest's kernel
//   map START SIZE OFFSET PATH [ID [INODE GENERATION]]   "-" for no build id; top bit set: kernel
//   data START SIZE OFFSET PATH [ID]           a mapping that is not executable
//   lr ADDRESS                                 AArch64's link register in what follows
//   sample IP [NUMBER...]                      callers, FROM TO pairs, or a data address
//   dump IP FILE                               64-bit words of user registers, then the stack
#include <stddef.h>
#include <stdio.h>

#include "libtrace/base/arena.h"
#include "libtrace/symbols/files.h"
#include "tests/support/perf_writer.h"

enum {
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    MAX_NUMBERS = 64,
    MAX_DUMP_SIZE = 8192,
    LINK_REGISTER = 30,
};

struct recording {
    struct perf_writer writer;
    struct perf_event_attr attr;
    struct perf_origin origin;
    struct pmu_arena words;
    bool is_guest;
    uint64_t link_register;
};

static const char *take_text(struct recording *recording, struct pmu_span *line)
{
    return pmu_arena_copy(&recording->words, pmu_span_take_word(line)).at;
}

static uint64_t take_number(struct pmu_span *line)
{
    uint64_t number = 0;
    pmu_parse_hex(pmu_span_take_word(line), &number);
    return number;
}

static uint64_t register_mask(const char *arch)
{
    return !arch || strcmp(arch, "x86_64") == 0 ? 0xff0fff
           : strcmp(arch, "aarch64") == 0       ? 0x1ffffffff
                                                : 0xffff;
}

static void set_kind(struct recording *recording, struct pmu_span kind)
{
    struct perf_event_attr *attr = &recording->attr;
    if (pmu_span_is(kind, "dump")) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = register_mask(recording->writer.arch);
        attr->sample_stack_user = MAX_DUMP_SIZE;
        attr->exclude_callchain_user = true;
    } else if (pmu_span_is(kind, "link")) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = 1U << LINK_REGISTER;
    } else if (pmu_span_is(kind, "data")) {
        attr->sample_type |= PERF_SAMPLE_ADDR;
    } else {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type =
            pmu_span_is(kind, "calls") ? PERF_SAMPLE_BRANCH_CALL_STACK : PERF_SAMPLE_BRANCH_ANY;
    }
}

static void add_mapping(struct recording *recording, struct pmu_span line, bool is_data)
{
    struct perf_mapping mapping = {.origin = recording->origin, .is_data = is_data};
    mapping.start = take_number(&line);
    mapping.size = take_number(&line);
    mapping.offset = take_number(&line);
    mapping.path = take_text(recording, &line);
    const char *id = take_text(recording, &line);
    mapping.build_id = strlen(id) > 1 ? id : NULL;
    mapping.inode = take_number(&line);
    mapping.generation = take_number(&line);
    if ((int64_t)mapping.start < 0)
        mapping.origin.pid = UINT32_MAX;
    size_t misc = recording->writer.data.count + offsetof(struct perf_event_header, misc);
    if (recording->is_guest)
        mapping.origin.pid = recording->origin.pid;
    perf_add_mapping(&recording->writer, &mapping);
    if (recording->is_guest)
        recording->writer.data.at[misc] = PERF_RECORD_MISC_GUEST_KERNEL;
}

// Puts the mark of user mode between the kernel's addresses and the others. `chain` has room for
// it.
static struct perf_words with_user_mark(const uint64_t *numbers, size_t count, uint64_t *chain)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        if (length == i && numbers[0] == PERF_CONTEXT_KERNEL && (int64_t)numbers[i] >= 0)
            chain[length++] = PERF_CONTEXT_USER;
        chain[length++] = numbers[i];
    }
    return (struct perf_words){chain, length};
}

static void add_sample(struct recording *recording, struct pmu_span line)
{
    uint64_t numbers[MAX_NUMBERS] = {0};
    size_t count = 1;
    while (count < MAX_NUMBERS && pmu_span_trim(line).size)
        numbers[count++] = take_number(&line);
    numbers[0] = (int64_t)numbers[1] < 0 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    struct perf_sample sample = {
        .origin = recording->origin, .ip = numbers[1], .period = 1, .address = numbers[2]};
    sample.misc = recording->is_guest ? PERF_RECORD_MISC_GUEST_KERNEL : 0;
    bool has_callers =
        !(recording->attr.sample_type & (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR));
    uint64_t chain[MAX_NUMBERS + 1];
    sample.chain = with_user_mark(numbers, has_callers ? count : 2, chain);
    sample.user_registers = (struct perf_words){&recording->link_register, 1};
    struct perf_branch branches[MAX_NUMBERS] = {0};
    for (size_t i = 2; i + 1 < count; i += 2)
        branches[sample.branch_count++] = (struct perf_branch){numbers[i], numbers[i + 1], 0, 1};
    sample.branches = branches;
    perf_add_sample(&recording->writer, &sample);
}

static void add_dump(struct recording *recording, struct pmu_span line)
{
    struct perf_sample sample = {
        .origin = recording->origin, .ip = take_number(&line), .period = 1};
    PMU_AUTO_BUFFER dump = {0};
    size_t count = (size_t)__builtin_popcountll(recording->attr.sample_regs_user);
    if (pmu_read_file(take_text(recording, &line), &dump) || dump.count < count * sizeof(uint64_t))
        abort();
    sample.user_registers = (struct perf_words){(const void *)dump.at, count};
    sample.stack = pmu_span_after(pmu_buffer_span(&dump), count * sizeof(uint64_t));
    perf_add_sample(&recording->writer, &sample);
}

static void obey(struct recording *recording, struct pmu_span line)
{
    struct perf_writer *writer = &recording->writer;
    struct pmu_span verb = pmu_span_take_word(&line);
    recording->origin.time++;
    if (pmu_span_is(verb, "arch")) {
        writer->arch = take_text(recording, &line);
    } else if (pmu_span_is(verb, "host") || pmu_span_is(verb, "release")) {
        size_t feature = pmu_span_is(verb, "host") ? FEATURE_HOST : FEATURE_RELEASE;
        perf_put_string(writer, &writer->features[feature], take_text(recording, &line));
    } else if (pmu_span_is(verb, "clock")) {
        recording->attr.use_clockid = true;
        recording->attr.clockid = (int32_t)take_number(&line);
    } else if (pmu_span_is(verb, "depth")) {
        recording->attr.sample_max_stack = (uint16_t)take_number(&line);
    } else if (pmu_span_is(verb, "lr")) {
        recording->link_register = take_number(&line);
    } else if (pmu_span_is(verb, "listed")) {
        const char *path = take_text(recording, &line);
        perf_add_build_id(writer, path, take_text(recording, &line));
    } else if (pmu_span_is(verb, "time")) {
        recording->origin.time = take_number(&line);
    } else if (pmu_span_is(verb, "guest")) {
        recording->is_guest = true;
    } else if (pmu_span_is(verb, "kind")) {
        set_kind(recording, pmu_span_trim(line));
    } else {
        if (!writer->event_count)
            perf_add_event(writer, "cycles", recording->attr);
        if (pmu_span_is(verb, "sample"))
            add_sample(recording, line);
        else if (pmu_span_is(verb, "dump"))
            add_dump(recording, line);
        else
            add_mapping(recording, line, pmu_span_is(verb, "data"));
    }
}

int main(int argc, char **argv)
{
    static struct recording recording = {
        .attr = {.sample_period = 1,
                 .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN},
        .origin = {.pid = 7, .tid = 7},
    };
    for (char line[4096]; fgets(line, sizeof(line), stdin);)
        obey(&recording, pmu_span_of(line));
    perf_save(&recording.writer, argc > 1 ? argv[1] : "-");
    return 0;
}
