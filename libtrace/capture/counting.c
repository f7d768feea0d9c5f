// A run that counts: one pass of the command, or with --no-multiplex one for each group.
#include "libtrace/capture/count_batch.h"

// One execution of the command.
struct pass {
    struct pmu_capture *capture;
    struct pmu_sink *sink;
    struct pmu_count_batch *batch;
    uint32_t number;
    struct pmu_watch watch;
    struct pmu_counters counters;
    uint64_t last_reading; // since the start
};

static void pass_deinit(struct pass *pass)
{
    pmu_counters_deinit(&pass->counters);
    pmu_watch_deinit(&pass->watch);
}

// Which counters a group competes for: the CPU's, or those of one core type or other PMU.
static uint64_t counter_pool(const struct pmu_machine *machine, const struct pmu_selector *leader)
{
    const struct pmu_device *device = leader->device;
    return device && (!device->is_core || machine->core_count > 1) ? device->type : PERF_TYPE_RAW;
}

// Each pass has one group from each pool. Lone events that need no counter go with the first.
// Returns how many there are.
static uint32_t assign_passes(struct pmu_capture *capture)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map groups_in_pool = {0};
    uint32_t count = 1;
    for (size_t first = 0, size; first < capture->selection.count; first += size) {
        struct pmu_selector *leader = &capture->selection.at[first];
        size = pmu_group_size(&capture->selection, first);
        uint32_t pass = 0;
        bool is_counted = false;
        for (size_t i = 0; i < size; i++)
            is_counted |= !leader[i].refusal;
        if (capture->counting.reruns && is_counted && (leader->group || pmu_needs_counter(leader)))
            pass = (uint32_t)(*pmu_map_slot(&groups_in_pool,
                                            counter_pool(capture->machine, leader)))++;
        count = PMU_MAX(count, pass + 1);
        for (size_t i = 0; i < size; i++)
            leader[i].pass = pass;
    }
    return count;
}

static struct pmu_count timer_count(const struct pmu_selector *selector, const struct pass *pass,
                                    uint64_t now)
{
    const struct pmu_watch *watch = &pass->watch;
    struct pmu_count count = {.cpu = PMU_ABSENT};
    if (selector->timer == PMU_TIMER_ELAPSED)
        count.value.digits = (int64_t)(now - pass->last_reading);
    else if (!watch->is_over || !pmu_has_cpu_times(watch->target) ||
             pass->last_reading != watch->delay_ended)
        count.status = PMU_COUNT_NOT_COUNTED; // they are known only for a whole command
    else
        count.value.digits =
            (int64_t)(selector->timer == PMU_TIMER_USER ? watch->outcome.user_time
                                                        : watch->outcome.system_time);
    return count;
}

static struct pmu_error *send_counts(struct pass *pass)
{
    const struct pmu_capture *capture = pass->capture;
    const struct pmu_watch *watch = &pass->watch;
    uint64_t now =
        watch->is_over ? watch->delay_ended + watch->outcome.elapsed : pmu_watch_time(watch);
    pmu_each (selector, &capture->selection) {
        if (selector->pass != pass->number)
            continue;
        if (selector->timer)
            pmu_count_batch_add(pass->batch, selector, timer_count(selector, pass, now));
        else
            pmu_count_batch_read(pass->batch, &pass->counters, selector,
                                 capture->counting.is_per_cpu, !watch->is_delayed);
    }
    pass->last_reading = now;
    pmu_each (count, &pass->batch->counts) {
        if (capture->counting.interval) {
            count->time = now - watch->delay_ended;
            count->parts |= PMU_COUNT_HAS_TIME;
        }
    }
    return pmu_count_batch_send(pass->batch, pass->sink);
}

static uint64_t next_reading(const struct pass *pass)
{
    uint64_t interval = pass->capture->counting.interval, origin = pass->watch.delay_ended;
    if (!interval || pass->watch.is_delayed)
        return PMU_NO_DEADLINE;
    return origin + ((pass->last_reading - origin) / interval + 1) * interval;
}

static struct pmu_error *follow(struct pass *pass)
{
    struct pmu_watch *watch = &pass->watch;
    struct pmu_error *error = NULL;
    while (!watch->is_over) {
        uint64_t due = error ? PMU_NO_DEADLINE : next_reading(pass);
        if (pmu_watch_wait(watch, NULL, 0, due)) {
            pmu_counters_enable(&pass->counters);
            pass->last_reading = watch->delay_ended;
        }
        if (!watch->is_over && pmu_watch_time(watch) >= due && (error = send_counts(pass)))
            pmu_watch_stop(watch);
    }
    pmu_counters_disable(&pass->counters);
    return error ? error : send_counts(pass);
}

static struct pmu_error *run_pass(struct pmu_capture *capture, struct pmu_sink *sink,
                                  struct pmu_count_batch *batch, uint32_t number,
                                  struct pmu_outcome *outcome)
{
    PMU_AUTO(pass_deinit) struct pass pass = {capture, sink, batch, number};
    PMU_TRY(pmu_watch_init(&pass.watch, &capture->target));
    PMU_TRY(
        pmu_counters_open(&pass.counters, capture, &pass.watch.tids, &capture->selection, number));
    if (number == 0)
        PMU_TRY(pmu_send_begin(sink, batch->run));
    if (!pass.watch.is_delayed)
        pmu_counters_enable(&pass.counters);
    PMU_TRY(pmu_capture_start(capture, &pass.watch));
    PMU_TRY(follow(&pass));
    *outcome = pass.watch.outcome;
    return NULL;
}

struct pmu_error *pmu_count_events(struct pmu_capture *capture, struct pmu_run *run,
                                   struct pmu_sink *sink, struct pmu_outcome *outcome)
{
    PMU_AUTO_COUNT_BATCH batch = {&capture->selection, run};
    uint32_t pass_count = assign_passes(capture);
    *outcome = (struct pmu_outcome){0};
    uint32_t done = 0;
    for (; done < pass_count && !outcome->interruption; done++) {
        struct pmu_outcome one = {0};
        if (done)
            PMU_TRY(pmu_capture_prepare(capture, &one));
        if (!one.was_skipped)
            PMU_TRY(run_pass(capture, sink, &batch, done, &one));
        outcome->status = outcome->status ? outcome->status : one.status;
        outcome->interruption = one.interruption;
        outcome->was_skipped = one.was_skipped;
        if (one.was_skipped)
            break;
        outcome->max_rss = PMU_MAX(outcome->max_rss, one.max_rss);
        outcome->left_children |= one.left_children;
        outcome->elapsed += one.elapsed;
        outcome->user_time += one.user_time;
        outcome->system_time += one.system_time;
    }
    if (done > 1) {
        outcome->elapsed /= done;
        outcome->user_time /= done;
        outcome->system_time /= done;
        pmu_run_set_fact(run, "passes", "%u", done);
    }
    pmu_each (selector, &capture->selection)
        if (selector->pass >= done)
            pmu_count_batch_read(&batch, &(struct pmu_counters){0}, selector, false, false);
    return pmu_count_batch_send(&batch, sink);
}
