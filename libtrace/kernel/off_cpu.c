#include "libtrace/kernel/off_cpu.h"

#include <inttypes.h>

#include "libtrace/model/waits.h"

#define WAIT_FIELDS \
    (PMU_FIELD(EVENT) | PMU_FIELD(THREAD) | PMU_FIELD(PERIOD) | PMU_FIELD(TIME) | PMU_FIELD(FLAGS))
// What a wait takes from the sample at its start.
#define PLACE_FIELDS                                                                         \
    (PMU_FIELD(LOCATION) | PMU_FIELD(CHAIN) | PMU_FIELD(USER_REGISTERS) | PMU_FIELD(STACK) | \
     PMU_BRANCH_FIELDS | PMU_FIELD(CGROUP))

enum {
    WORD_SIZE = sizeof(uint64_t)
};

struct pmu_switched_thread {
    uint32_t pid, tid;
    uint32_t cpu;                  // the one that it left
    enum pmu_thread_status status; // PMU_WAITING until something is known of it
    bool has_exited;
    bool is_outside; // the measured cgroup, where its switches are not recorded
    uint64_t cgroup; // in which it was when measuring began, until it is seen; or 0
    uint64_t since;  // when it stopped; 0 if that was before the first record
    uint64_t gaps;   // as of then
    uint64_t ip;     // where it stopped, if that is known without a sample
    struct pmu_buffer sample;
};

void pmu_off_cpu_deinit(struct pmu_off_cpu *off_cpu)
{
    pmu_each (thread, &off_cpu->threads)
        pmu_buffer_deinit(&thread->sample);
    pmu_vec_deinit(&off_cpu->threads);
    pmu_map_deinit(&off_cpu->index_of_tid);
}

void pmu_off_cpu_start(struct pmu_off_cpu *off_cpu, struct pmu_off_cpu_options options)
{
    struct pmu_catalog *catalog = &off_cpu->rows->run->catalog;
    struct pmu_event source = catalog->events.at[options.source];
    off_cpu->fields = WAIT_FIELDS | (source.fields & PLACE_FIELDS);
    pmu_each (layout, &off_cpu->layouts->all) {
        layout->is_plain &= layout->event != options.source;
        off_cpu->fields |= layout->fields & PMU_FIELD(CPU);
    }
    if (!options.event) {
        options.event = (pmu_id)catalog->events.count;
        pmu_vec_push(&catalog->events, (struct pmu_event){0});
    }
    catalog->events.at[options.event] = (struct pmu_event){
        .fields = off_cpu->fields,
        .branch_filter = source.branch_filter,
        .user_registers = source.user_registers,
        .name = pmu_intern_text(catalog, PMU_OFF_CPU_EVENT),
        .unit = pmu_intern_text(catalog, "ns"),
        .attr = source.attr, // which tells how the chains were recorded
    };
    off_cpu->options = options;
    pmu_rows_widen(off_cpu->rows, off_cpu->fields);
}

// NULL for the idle task, which waits for nothing, and for a thread that has lost its id in
// exiting.
static struct pmu_switched_thread *thread_of(struct pmu_off_cpu *off_cpu, uint32_t pid,
                                             uint32_t tid)
{
    if (tid == 0 || tid == PMU_ABSENT)
        return NULL;
    uint64_t *index = pmu_map_slot(&off_cpu->index_of_tid, tid);
    if (!*index) {
        pmu_vec_push(&off_cpu->threads,
                     (struct pmu_switched_thread){pid, tid, PMU_ABSENT, PMU_WAITING,
                                                  .is_outside = off_cpu->options.is_of_cgroup});
        *index = off_cpu->threads.count;
    }
    return &off_cpu->threads.at[*index - 1];
}

void pmu_off_cpu_add_blocked(struct pmu_off_cpu *off_cpu, uint32_t pid, uint32_t tid, uint64_t ip)
{
    struct pmu_switched_thread *thread = thread_of(off_cpu, pid, tid);
    if (thread)
        *thread = (struct pmu_switched_thread){pid, tid, PMU_ABSENT, PMU_BLOCKED, .ip = ip};
}

void pmu_off_cpu_add_member(struct pmu_off_cpu *off_cpu, uint32_t tid, uint64_t cgroup)
{
    struct pmu_switched_thread *thread = thread_of(off_cpu, PMU_ABSENT, tid);
    if (thread) {
        thread->is_outside = false;
        thread->cgroup = cgroup;
    }
}

// No wait may begin before the time that --time and --interval count from.
static void begin(struct pmu_off_cpu *off_cpu, uint64_t time)
{
    struct pmu_run *run = off_cpu->rows->run;
    if (off_cpu->has_begun)
        return;
    off_cpu->has_begun = true;
    if (!pmu_run_fact_u64(run, PMU_FACT_START_TIME, &off_cpu->since)) {
        off_cpu->since = off_cpu->since ? off_cpu->since : time;
        pmu_run_set_fact(run, PMU_FACT_START_TIME, "%" PRIu64, off_cpu->since);
    }
}

void pmu_off_cpu_hold(struct pmu_off_cpu *off_cpu, const struct pmu_sample *sample,
                      struct pmu_span record)
{
    struct pmu_switched_thread *thread = thread_of(off_cpu, sample->pid, sample->tid);
    if (!thread || thread->has_exited)
        return;
    thread->sample.count = 0;
    pmu_put_span(&thread->sample, record);
}

// ---- Where a thread stopped ----

// The word of the user registers that holds the program counter, or nothing.
static struct pmu_span find_pc(const struct pmu_run *run, uint64_t mask, struct pmu_span registers)
{
    static const struct {
        const char *arches;
        unsigned number; // perf's
    } pcs[] = {{"x86_64 i386 i486 i586 i686", 8}, {"aarch64 arm64", 32}, {"arm*", 15}};
    const char *arch = pmu_run_fact(run, PMU_FACT_ARCH);
    for (size_t i = 0; arch && i < PMU_COUNT_OF(pcs); i++) {
        if (!pmu_span_is_one_of(pmu_span_of(arch), pcs[i].arches))
            continue;
        uint64_t bit = PMU_BIT(pcs[i].number);
        size_t before = 1 + (size_t)__builtin_popcountll(mask & (bit - 1)); // the ABI is first
        return pmu_span_head(pmu_span_after(registers, before * WORD_SIZE),
                             mask & bit ? WORD_SIZE : 0);
    }
    return pmu_span_head(registers, 0);
}

// Every switch happens in the scheduler, so its sample's own location says nothing. This makes it
// a sample of the user's instruction that entered the kernel, if there is one.
static void move_to_user_space(const struct pmu_off_cpu *off_cpu, const struct pmu_attr *attr,
                               struct pmu_sample *sample, struct pmu_sample_tail *tail)
{
    bool swapped = off_cpu->layouts->swapped;
    struct pmu_span chain = tail->chain;
    while (chain.size && pmu_load_u64(chain.at, swapped) != PERF_CONTEXT_USER)
        chain = pmu_span_after(chain, WORD_SIZE);
    struct pmu_span ip = pmu_span_after(chain, WORD_SIZE);
    if (!ip.size)
        chain = ip = find_pc(off_cpu->rows->run, attr->user_registers, tail->user_registers);
    if (!ip.size)
        return;
    sample->ip = pmu_load_u64(ip.at, swapped);
    sample->flags = PMU_MODE_USER;
    tail->chain = chain;
}

// Fills in the place, and returns the fields that are known of it.
static pmu_fields find_place(const struct pmu_off_cpu *off_cpu,
                             const struct pmu_switched_thread *thread, struct pmu_sample *sample,
                             struct pmu_sample_tail *tail)
{
    if (!thread->sample.count) {
        // No other way of recording would have given it callers, so it is not "truncated".
        uint32_t flags = PMU_MODE_USER | PMU_SAMPLE_CHAIN_CHECKED;
        *tail = pmu_no_tail;
        tail->cgroup = thread->cgroup;
        *sample = (struct pmu_sample){.ip = thread->ip, .flags = flags, .tail = tail};
        return PMU_FIELD(CGROUP) | (thread->ip ? PMU_FIELD(LOCATION) : 0);
    }
    struct pmu_span record = pmu_buffer_span(&thread->sample);
    const struct pmu_event_layout *layout = pmu_layout_of_sample(off_cpu->layouts, record);
    if (!layout || !pmu_read_sample(layout, record, off_cpu->layouts->swapped, sample, tail)) {
        *sample = (struct pmu_sample){.tail = &pmu_no_tail};
        return 0;
    }
    sample->flags &= PMU_SAMPLE_MODE_MASK;
    if (layout->has_tail && !off_cpu->options.keeps_kernel_frames)
        move_to_user_space(off_cpu, &layout->attr, sample, tail);
    return PLACE_FIELDS;
}

// ---- Switches ----

static struct pmu_error *add_wait(struct pmu_off_cpu *off_cpu,
                                  const struct pmu_switched_thread *thread, uint64_t end)
{
    uint64_t start = PMU_MAX(thread->since, off_cpu->since);
    if (end <= start)
        return NULL;
    // The thread may have run in the meantime, unseen.
    if (thread->gaps != off_cpu->gaps) {
        off_cpu->lost_waits++;
        return NULL;
    }
    struct pmu_sample sample;
    struct pmu_sample_tail tail;
    pmu_fields fields = ~PLACE_FIELDS | find_place(off_cpu, thread, &sample, &tail);
    sample.pid = thread->pid;
    sample.tid = thread->tid;
    sample.cpu = thread->cpu;
    sample.time = end;
    sample.period = end - start;
    sample.flags |= (uint32_t)thread->status << PMU_SAMPLE_STATUS_SHIFT;
    return pmu_deferred_add(off_cpu->deferred, off_cpu->rows, off_cpu->options.event,
                            fields & off_cpu->fields, &sample);
}

static void set_status(const struct pmu_off_cpu *off_cpu, struct pmu_switched_thread *thread,
                       enum pmu_thread_status status, const struct pmu_record *record)
{
    thread->status = status;
    thread->since = record->time;
    thread->cpu = record->cpu;
    thread->gaps = off_cpu->gaps;
    thread->ip = thread->cgroup = 0;
    if (status == PMU_RUNNING || status == PMU_STARTING)
        thread->sample.count = 0;
}

static struct pmu_error *apply_switch(struct pmu_off_cpu *off_cpu, const struct pmu_record *record)
{
    struct pmu_switched_thread *thread = thread_of(off_cpu, record->pid, record->tid);
    if (!thread || thread->has_exited)
        return NULL;
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool was_out = thread->status != PMU_RUNNING && !thread->is_outside;
    // Two switches of one direction in a row mean that the one between them is missing. Unless
    // records were lost, it may have been outside the cgroup.
    bool has_moved =
        thread->is_outside || (off_cpu->options.is_of_cgroup && thread->gaps == off_cpu->gaps);
    off_cpu->lost_waits += thread->since && is_out == was_out && !has_moved;
    thread->is_outside = false;
    thread->pid = record->pid;
    if (is_out) {
        bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        set_status(off_cpu, thread, is_preempted ? PMU_PREEMPTED : PMU_BLOCKED, record);
        return NULL;
    }
    if (was_out)
        PMU_TRY(add_wait(off_cpu, thread, record->time));
    set_status(off_cpu, thread, PMU_RUNNING, record);
    return NULL;
}

// Forks and execs are recorded in all cgroups. A thread that makes one is running, so if its last
// record says that it stopped, it has left the measured cgroup.
static bool acts_outside(struct pmu_off_cpu *off_cpu, uint32_t pid, uint32_t tid)
{
    if (!off_cpu->options.is_of_cgroup)
        return false;
    struct pmu_switched_thread *thread = thread_of(off_cpu, pid, tid);
    if (thread && thread->status != PMU_RUNNING && thread->status != PMU_WAITING)
        thread->is_outside = true;
    return !thread || thread->is_outside;
}

// A fork, an exit, or an exec, in which a thread may take over the id of one that has exited.
static void apply_task(struct pmu_off_cpu *off_cpu, const struct pmu_record *record)
{
    struct pmu_cursor body = pmu_cursor(record->body, off_cpu->layouts->swapped);
    uint32_t pid = pmu_read_u32(&body);
    uint32_t parent = record->type == PERF_RECORD_COMM ? 0 : pmu_read_u32(&body);
    uint32_t tid = pmu_read_u32(&body);
    bool is_outside = record->type == PERF_RECORD_FORK
                          ? acts_outside(off_cpu, parent, pmu_read_u32(&body))
                          : acts_outside(off_cpu, pid, tid);
    struct pmu_switched_thread *thread = thread_of(off_cpu, pid, tid);
    if (!thread)
        return;
    thread->is_outside = is_outside;
    thread->pid = pid;
    thread->has_exited = record->type == PERF_RECORD_EXIT;
    set_status(off_cpu, thread, record->type == PERF_RECORD_FORK ? PMU_STARTING : PMU_RUNNING,
               record);
    pmu_buffer_deinit(&thread->sample);
    thread->sample = (struct pmu_buffer){0};
}

struct pmu_error *pmu_off_cpu_apply(struct pmu_off_cpu *off_cpu, const struct pmu_record *record)
{
    // A record without a time was made up, for a task that was there already.
    if (!record->time || record->time == UINT64_MAX)
        return NULL;
    begin(off_cpu, record->time);
    if (pmu_is_switch_record(record->type))
        return apply_switch(off_cpu, record);
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (is_exec || record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        apply_task(off_cpu, record);
    off_cpu->gaps += record->type == PERF_RECORD_LOST;
    return NULL;
}

struct pmu_error *pmu_off_cpu_finish(struct pmu_off_cpu *off_cpu, uint64_t last_time)
{
    struct pmu_run *run = off_cpu->rows->run;
    uint64_t end = PMU_MAX(last_time, off_cpu->until);
    begin(off_cpu, end);
    // A child that never ran may just not have been followed.
    pmu_each (thread, &off_cpu->threads)
        if (!thread->is_outside &&
            (thread->status == PMU_BLOCKED || thread->status == PMU_PREEMPTED))
            PMU_TRY(add_wait(off_cpu, thread, end));
    pmu_run_add_loss(run, "lost_waits", off_cpu->options.event, off_cpu->lost_waits);
    if (off_cpu->lost_waits && off_cpu->gaps)
        pmu_run_warn(run,
                     "off-cpu is too low: it leaves out the waits during which records were lost, "
                     "%" PRIu64 " or more; record with a larger -m, or with --call-graph fp",
                     off_cpu->lost_waits);
    return NULL;
}
