#include "libtrace/stages/unseen_time.h"

#include "libtrace/base/cursor.h"
#include "libtrace/base/search.h"
#include "libtrace/kernel/attr.h"
#include "libtrace/model/waits.h"

// What a new sample takes from the one beside it.
struct neighbour {
    uint64_t time, cgroup;
    pmu_id thread;
    uint32_t cpu;
};

struct pmu_thread_life {
    struct neighbour first, last;
    uint64_t start;   // of what the first sample stands for
    uint64_t covered; // that, plus the periods of all samples so far
};

struct pmu_task_change {
    uint64_t time; // 0 for a task that was there before the recording
    uint32_t pid, tid;
    enum {
        BIRTH,
        EXEC,
        EXIT
    } kind;
    pmu_id comm; // after an exec
};

void pmu_unseen_time_deinit(struct pmu_unseen_time *unseen)
{
    pmu_vec_deinit(&unseen->lives);
    pmu_map_deinit(&unseen->life_of_tid);
    pmu_vec_deinit(&unseen->changes);
    pmu_batch_deinit(&unseen->filled);
    *unseen = (struct pmu_unseen_time){0};
}

// The sample has no location.
static void add_gap(struct pmu_batch *batch, pmu_id event, struct neighbour beside, uint64_t end,
                    uint64_t length)
{
    size_t row = pmu_batch_add(batch);
    batch->event[row] = event;
    batch->thread[row] = beside.thread;
    batch->period[row] = length;
    batch->time[row] = end;
    batch->flags[row] = PMU_MODE_KERNEL | PMU_SAMPLE_CHAIN_CHECKED;
    if (pmu_batch_has(batch, PMU_FIELD_CPU))
        batch->cpu[row] = beside.cpu;
    if (pmu_batch_has(batch, PMU_FIELD_CGROUP))
        batch->cgroup[row] = beside.cgroup;
}

// ---- Between samples ----

static struct pmu_thread_life *life_of(struct pmu_unseen_time *unseen, uint32_t tid, bool is_new,
                                       struct neighbour sample, uint64_t start)
{
    uint64_t *rank = pmu_map_slot(&unseen->life_of_tid, tid);
    if (!*rank || is_new) {
        pmu_vec_push(&unseen->lives, (struct pmu_thread_life){sample, sample, start, start});
        *rank = unseen->lives.count;
    }
    return &unseen->lives.at[*rank - 1];
}

const struct pmu_batch *pmu_fill_gaps(struct pmu_unseen_time *unseen, const struct pmu_run *run,
                                      pmu_id event, const struct pmu_batch *batch)
{
    struct pmu_batch *filled = &unseen->filled;
    struct pmu_batch_cursor copied = {0};
    pmu_batch_reset(filled, batch->fields | PMU_FIELD(FLAGS));
    for (size_t row = 0; row < batch->count; row++) {
        if (batch->event[row] != event)
            continue;
        struct neighbour sample = {
            batch->time[row], pmu_batch_has(batch, PMU_FIELD_CGROUP) ? batch->cgroup[row] : 0,
            batch->thread[row], pmu_batch_has(batch, PMU_FIELD_CPU) ? batch->cpu[row] : 0};
        uint64_t start = sample.time - PMU_MIN(batch->period[row], sample.time);
        struct pmu_thread_life *life =
            life_of(unseen, run->catalog.threads.at[sample.thread].tid,
                    pmu_status_of_row(batch, row) == PMU_STARTING, sample, start);
        if (start > life->covered) {
            pmu_batch_append_until(filled, batch, &copied, row);
            add_gap(filled, event, sample, sample.time, start - life->covered);
            life->covered = start;
        }
        life->covered += batch->period[row];
        life->last = sample;
        unseen->latest = PMU_MAX(unseen->latest, sample.time);
    }
    pmu_batch_append_until(filled, batch, &copied, batch->count);
    return filled;
}

// ---- Before the first sample and after the last ----

void pmu_note_task_record(struct pmu_unseen_time *unseen, struct pmu_run *run,
                          const struct pmu_record *record)
{
    bool is_comm = record->type == PERF_RECORD_COMM;
    if (!is_comm && record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT)
        return;
    const char *order = pmu_run_fact(run, PMU_FACT_BYTE_ORDER);
    bool is_big_endian = order && strcmp(order, "big") == 0;
    struct pmu_cursor body = pmu_cursor(record->body, is_big_endian != PMU_HOST_IS_BIG_ENDIAN);
    struct pmu_task_change change = {record->time == UINT64_MAX ? 0 : record->time,
                                     pmu_read_u32(&body)};
    if (!is_comm)
        pmu_read_u32(&body); // the parent's pid
    change.tid = pmu_read_u32(&body);
    change.kind = record->type == PERF_RECORD_EXIT ? EXIT : BIRTH;
    if (is_comm && change.time) {
        if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
            return;
        change.kind = EXEC;
        change.comm = pmu_intern(&run->catalog, pmu_read_padded_text(&body, body.left));
    }
    if (!body.overrun)
        pmu_vec_push(&unseen->changes, change);
}

static int compare_changes(const void *left, const void *right)
{
    const struct pmu_task_change *a = left, *b = right;
    return a->tid != b->tid ? PMU_COMPARE(a->tid, b->tid) : PMU_COMPARE(a->time, b->time);
}

// Where the changes of a thread that come after `time` begin.
static size_t changes_after(const struct pmu_unseen_time *unseen, uint32_t tid, uint64_t time)
{
    struct pmu_task_change key = {time, .tid = tid};
    return PMU_FIRST_WHERE(i, unseen->changes.count,
                           compare_changes(&unseen->changes.at[i], &key) > 0);
}

// The time of a thread's first such change from `time` on, or UINT64_MAX.
static uint64_t next_change(const struct pmu_unseen_time *unseen, uint32_t tid, uint64_t time,
                            unsigned kind)
{
    for (size_t i = changes_after(unseen, tid, time - 1);
         i < unseen->changes.count && unseen->changes.at[i].tid == tid; i++)
        if (unseen->changes.at[i].kind == kind)
            return unseen->changes.at[i].time;
    return UINT64_MAX;
}

// A command may end before it has waited or had a sample.
static void add_lives_without_samples(struct pmu_unseen_time *unseen, struct pmu_run *run,
                                      uint64_t run_start)
{
    pmu_each (change, &unseen->changes) {
        if (change->kind != EXEC || pmu_map_find(&unseen->life_of_tid, change->tid))
            continue;
        struct pmu_thread thread = {change->pid, change->tid, change->comm};
        struct neighbour exec = {change->time, 0, pmu_set_intern(&run->catalog.threads, &thread),
                                 PMU_ABSENT};
        life_of(unseen, change->tid, true, exec, PMU_MAX(change->time, run_start));
    }
}

struct pmu_error *pmu_send_first_and_last_gaps(struct pmu_unseen_time *unseen, struct pmu_run *run,
                                               pmu_id event, struct pmu_sink *sink)
{
    uint64_t run_start = 0, run_end = unseen->latest;
    double elapsed = 0;
    if (!pmu_run_fact_u64(run, PMU_FACT_START_TIME, &run_start))
        return NULL;
    if (pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed) && elapsed > 0 && elapsed < 1e9)
        run_end = PMU_MAX(run_end, run_start + (uint64_t)(elapsed * 1e9));
    pmu_vec_sort(&unseen->changes, compare_changes);
    add_lives_without_samples(unseen, run, run_start);

    struct pmu_batch *batch = &unseen->filled;
    pmu_fields fields = PMU_CORE_FIELDS | PMU_FIELD(TIME) | PMU_FIELD(FLAGS) |
                        (run->catalog.events.at[event].fields & pmu_wants_decoded(sink->wants));
    pmu_batch_reset(batch, fields);
    pmu_each (life, &unseen->lives) {
        struct pmu_thread thread = run->catalog.threads.at[life->first.thread];
        size_t rank = changes_after(unseen, thread.tid, life->first.time);
        const struct pmu_task_change *birth = rank ? &unseen->changes.at[rank - 1] : NULL;
        // Where no record tells of a thread's start, none may tell of its end.
        if (!birth || birth->tid != thread.tid || birth->kind == EXIT)
            continue;
        uint64_t start = PMU_MAX(birth->time, run_start);
        uint64_t end = next_change(unseen, thread.tid, life->last.time, EXIT);
        // A thread that calls exec takes the id of its process, and its own just goes.
        if (thread.tid != thread.pid)
            end = PMU_MIN(end, next_change(unseen, thread.pid, life->last.time, EXEC));
        end = end == UINT64_MAX ? run_end : end;
        if (life->start > start)
            add_gap(batch, event, life->first, life->start, life->start - start);
        if (end > life->covered)
            add_gap(batch, event, life->last, end, end - life->covered);
        if (pmu_is_due(sink, batch)) {
            PMU_TRY(pmu_send_samples(sink, run, batch));
            pmu_batch_reset(batch, fields);
        }
    }
    return batch->count ? pmu_send_samples(sink, run, batch) : NULL;
}
