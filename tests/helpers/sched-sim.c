// sched-sim waits [wide] [bare] [lost] [user] [dump] [big] [pipe]
// sched-sim tracepoints [big] [pipe] [short] [print=PRINT_FORMAT] [open=PRINT_FORMAT]
// Writes a simulated recording of the scheduler, with known contents, to standard output.
#include <stdio.h>

#include "tests/support/perf_writer.h"

#define KERNEL 0xffffffff81000000U

enum {
    PID = 10,
    APP = 0x400000,
    SLEEP = 0x7f0000,
    LOCK = 0x7e0000,
    MILLISECOND = 1000 * 1000,
    PARTS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
            PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
    TRACING_DATA = 1, // the number of the feature
    SWITCH_ID = 300,
    OPEN_ID = 301,
};

static struct perf_writer writer;
static char **words;

// What follows the argument that starts so, or NULL.
static const char *option(const char *start)
{
    for (char **word = words; *word; word++)
        if (pmu_span_starts(pmu_span_of(*word), start))
            return *word + strlen(start);
    return NULL;
}

// Thread 12 runs on CPU 1, and thread 10 moves there while it sleeps.
static struct perf_origin at(uint32_t tid, uint64_t milliseconds)
{
    return (struct perf_origin){tid ? PID : 0, tid, tid == 12 || milliseconds > 100,
                                (1000 + milliseconds) * MILLISECOND};
}

static void start_app(void)
{
    struct perf_origin app = {PID, PID};
    perf_add_mapping(
        &writer,
        &(struct perf_mapping){{UINT32_MAX}, KERNEL, 0x1000000, KERNEL, "[kernel.kallsyms]_text"});
    perf_add_comm(&writer, app, "app", false);
    perf_add_comm(&writer, (struct perf_origin){PID, 12}, "app", false);
    perf_add_mapping(&writer, &(struct perf_mapping){app, APP, 0x1000, 0, "/simulated/app"});
    perf_add_mapping(&writer, &(struct perf_mapping){app, SLEEP, 0x1000, 0, "/simulated/sleep.so"});
    perf_add_mapping(&writer, &(struct perf_mapping){app, LOCK, 0x1000, 0, "/simulated/lock.so"});
}

// ---- Waits ----

static void add_switch(struct perf_origin origin, uint16_t misc)
{
    bool is_wide = option("wide");
    size_t begun = perf_begin_record(
        &writer, is_wide ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH, misc);
    if (is_wide)
        perf_put(&writer, &writer.data, 0, sizeof(uint64_t)); // the other thread
    perf_end_record(&writer, begun, origin);
}

static void resume(uint32_t tid, uint64_t time)
{
    if (option("wide"))
        add_switch(at(0, time), PERF_RECORD_MISC_SWITCH_OUT);
    add_switch(at(tid, time), 0);
}

static void ran(uint32_t tid, uint64_t time, uint64_t length)
{
    // For a clock that leaves out the kernel, thread 10 spends its first turn there, and thread 11
    // all but its first.
    if (option("user") && (tid == 11 ? time > 35 : time == 10))
        return;
    perf_add_sample(
        &writer, &(struct perf_sample){0, at(tid, time), .ip = APP, .period = length * MILLISECOND,
                                       .chain = PERF_WORDS(PERF_CONTEXT_USER, APP, APP + 0x80)});
}

static void stop(uint32_t tid, uint64_t time, uint64_t ip, uint16_t misc)
{
    struct perf_sample sample = {
        1,
        at(tid, time),
        .ip = KERNEL,
        .period = 1,
        .chain = PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL, PERF_CONTEXT_USER, ip, APP + 0x80),
        .user_registers = PERF_WORDS(0x7ffff000, ip)};
    if (option("dump"))
        sample.chain.count = 2;
    if (!option("bare"))
        perf_add_sample(&writer, &sample);
    add_switch(at(tid, time), PERF_RECORD_MISC_SWITCH_OUT | misc);
    if (option("wide"))
        add_switch(at(0, time), 0);
}

static void end_thread(uint32_t tid, uint64_t time)
{
    size_t begun = perf_begin_record(&writer, PERF_RECORD_EXIT, 0);
    const uint32_t ids[] = {PID, PID, tid, PID};
    for (size_t i = 0; i < PMU_COUNT_OF(ids); i++)
        perf_put(&writer, &writer.data, ids[i], sizeof(ids[i]));
    perf_put(&writer, &writer.data, at(tid, time).time, sizeof(uint64_t));
    perf_end_record(&writer, begun, at(tid, time));
    if (option("wide"))
        add_switch(at(tid, time), PERF_RECORD_MISC_SWITCH_OUT);
}

// In milliseconds: thread 10 sleeps from 10 to 110. Thread 11 is created at 10, starts at 15, is
// preempted from 35 to 42, waits for a lock from 50 to 80, and exits at 90. Thread 12 first runs
// at 60, and waits for the lock from 70 to the end, at 120. Thread 13 is created, but not followed.
static void waits(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .sample_period = MILLISECOND,
                                   .sample_type = PARTS | PERF_SAMPLE_CALLCHAIN,
                                   .exclude_kernel = option("user") != NULL,
                                   .context_switch = true};
    perf_add_event(&writer, "cpu-clock", attr);
    attr.exclude_kernel = false;
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.sample_period = 1;
    attr.context_switch = false;
    attr.sample_regs_user = option("dump") ? 0x180 : 0; // sp and ip
    attr.sample_type |= option("dump") ? PERF_SAMPLE_REGS_USER : 0U;
    if (!option("bare"))
        perf_add_event(&writer, "context-switches", attr);
    start_app();
    resume(10, 0);
    ran(10, 10, 10);
    perf_add_fork(&writer, at(11, 10), PID, PID);
    perf_add_fork(&writer, at(13, 10), PID, PID);
    stop(10, 10, SLEEP, 0);
    resume(11, 15);
    ran(11, 35, 20);
    stop(11, 35, APP, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    resume(11, 42);
    ran(11, 50, 8);
    stop(11, 50, LOCK, 0);
    resume(12, 60);
    ran(12, 70, 10);
    stop(12, 70, LOCK, 0);
    resume(11, 80);
    ran(11, 90, 10);
    end_thread(11, 90);
    if (option("lost"))
        perf_add_words(&writer, PERF_RECORD_LOST, at(10, 100), PERF_WORDS(PERF_WRITER_ID(0), 2));
    resume(10, 110);
    ran(10, 120, 10);
}

// ---- Tracepoints ----

#define COMMON_FIELDS                                                       \
    "format:\n"                                                             \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"  \
    "\tfield:unsigned short common_flags;\toffset:2;\tsize:2;\tsigned:0;\n" \
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

static const char switch_format[] =
    "name: switch\nID: 300\n" COMMON_FIELDS
    "\tfield:char prev_comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
    "\tfield:long prev_state;\toffset:16;\tsize:8;\tsigned:1;\n"
    "\tfield:int pid;\toffset:24;\tsize:4;\tsigned:1;\n\nprint fmt: ";
static const char switch_print[] =
    "\"prev_comm=%s prev_state=%s ==> pid=%03d\", REC->prev_comm, REC->prev_state ? "
    "__print_flags(REC->prev_state, \"|\", { 1, \"S\" }, { 2, \"D\" }) : \"R\", REC->pid";
static const char open_format[] =
    "name: open\nID: 301\n" COMMON_FIELDS
    "\tfield:const char * how;\toffset:8;\tsize:8;\tsigned:0;\n"
    "\tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:0;\n\n"
    "print fmt: ";
static const char open_print[] = "\"%s %s\", REC->how, __get_str(path)";

static void put_sized(struct pmu_buffer *to, const char *text, size_t width)
{
    perf_put(&writer, to, strlen(text), width);
    pmu_put(to, text);
}

static void put_tracing_data(struct pmu_buffer *to)
{
    PMU_AUTO_FREE char *format =
        pmu_format("%s%s\n", switch_format, option("print=") ? option("print=") : switch_print);
    PMU_AUTO_FREE char *other_format =
        pmu_format("%s%s\n", open_format, option("open=") ? option("open=") : open_print);
    pmu_put(to, "\027\010Dtracing");
    pmu_put_bytes(to, "0.6", sizeof("0.6"));
    pmu_put_char(to, (char)writer.is_big_endian);
    pmu_put_char(to, sizeof(uint64_t));
    perf_put(&writer, to, 4096, sizeof(uint32_t));
    pmu_put_bytes(to, "header_page", sizeof("header_page"));
    put_sized(to, "", sizeof(uint64_t));
    pmu_put_bytes(to, "header_event", sizeof("header_event"));
    put_sized(to, "", sizeof(uint64_t));
    perf_put(&writer, to, 0, sizeof(uint32_t)); // ftrace's own events
    perf_put(&writer, to, 1, sizeof(uint32_t)); // systems
    pmu_put_bytes(to, "sim", sizeof("sim"));
    perf_put(&writer, to, 2, sizeof(uint32_t));
    put_sized(to, format, sizeof(uint64_t));
    put_sized(to, other_format, sizeof(uint64_t));
    put_sized(to, "", sizeof(uint32_t)); // the kernel's symbols
    put_sized(to, "0xffffffff81000100 : \"reading\"\n", sizeof(uint32_t));
}

static void add_hit(size_t event, uint64_t time, struct pmu_span fields)
{
    PMU_AUTO_BUFFER raw = {0};
    perf_put(&writer, &raw, event ? OPEN_ID : SWITCH_ID, sizeof(uint16_t));
    perf_put(&writer, &raw, 0, sizeof(uint16_t));
    perf_put(&writer, &raw, PID, sizeof(uint32_t));
    pmu_put_span(&raw, fields);
    perf_add_sample(&writer, &(struct perf_sample){event, at(PID, time), .ip = KERNEL, .period = 1,
                                                   .raw = pmu_buffer_span(&raw)});
}

static void tracepoints(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .config = SWITCH_ID,
                                   .sample_period = 1,
                                   .sample_type = PARTS | PERF_SAMPLE_RAW};
    perf_add_event(&writer, "sim:switch", attr);
    attr.config = OPEN_ID;
    perf_add_event(&writer, "sim:open", attr);
    put_tracing_data(&writer.features[TRACING_DATA]);
    start_app();
    static const uint64_t states[] = {1, 0, 1, 3, 1};
    PMU_AUTO_BUFFER fields = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(states); i++, fields.count = 0) {
        pmu_put_bytes(&fields, i ? "my app\0" : "8letters", 8);
        perf_put(&writer, &fields, states[i], sizeof(uint64_t));
        perf_put(&writer, &fields, i - 1, sizeof(uint32_t));
        add_hit(0, i, pmu_span_head(pmu_buffer_span(&fields), option("short") ? 4 : fields.count));
    }
    static const char path[] = "/secret/plans";
    perf_put(&writer, &fields, KERNEL + 0x100, sizeof(uint64_t));
    perf_put(&writer, &fields, sizeof(path) << 16 | 20, sizeof(uint32_t));
    pmu_put_bytes(&fields, path, sizeof(path));
    add_hit(1, 9, pmu_buffer_span(&fields));
}

int main(int count, char **arguments)
{
    words = arguments + (count > 0);
    writer.is_big_endian = option("big");
    writer.is_pipe = option("pipe");
    if (!option("waits") && !option("tracepoints")) {
        fprintf(stderr, "sched-sim: no such scenario\n");
        return 2;
    }
    (option("waits") ? waits : tracepoints)();
    perf_save(&writer, "-");
    return 0;
}
