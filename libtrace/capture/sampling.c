// A run that takes samples: it opens the events, and drains their rings into the decoder.
#include <inttypes.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/capture/count_batch.h"
#include "libtrace/capture/decode_queue.h"
#include "libtrace/capture/off_cpu.h"
#include "libtrace/capture/synthesize.h"

// The rings are emptied at least this often, however little they hold. The first rounds are
// shorter, so that the processes of a short command are seen alive.
#define ROUND_PERIOD PMU_MILLISECONDS(100)
#define FIRST_ROUND_PERIOD PMU_MILLISECONDS(2)

enum {
    WAKEUPS_PER_RING = 4 // the kernel wakes us each time that it has filled this part
};

struct sampling {
    struct pmu_capture *capture;
    struct pmu_run *run;
    struct pmu_watch watch;
    struct pmu_selector tracker;
    struct pmu_counters counters, trackers;
    struct pmu_rings rings;
    struct pmu_kernel_decoder *decoder;
    struct pmu_decode_queue queue;
    uint64_t ended;   // on the clock of the samples
    bool was_held_up; // the queue filled
};

static void sampling_deinit(struct sampling *sampling)
{
    pmu_watch_deinit(&sampling->watch);
    pmu_buffer_deinit(&sampling->queue.waiting);
    pmu_kernel_decoder_destroy(sampling->decoder);
    pmu_rings_deinit(&sampling->rings);
    pmu_counters_deinit(&sampling->counters);
    pmu_counters_deinit(&sampling->trackers);
}

static struct pmu_error *open_events(struct sampling *sampling)
{
    struct pmu_capture *capture = sampling->capture;
    const pmu_u32_vec *tids = &sampling->watch.tids;
    PMU_TRY(pmu_counters_open(&sampling->counters, capture, tids, &capture->selection, 0));
    if (sampling->counters.count == 0)
        return pmu_fail("none of the events can be sampled on the chosen CPUs");
    sampling->tracker = pmu_tracker(capture);
    sampling->tracker.attr.watermark = true;
    sampling->tracker.attr.wakeup_watermark =
        (uint32_t)(PMU_MIN(pmu_ring_size_for(capture), (size_t)PMU_USUAL_RING_SIZE) /
                   WAKEUPS_PER_RING);
    PMU_TRY(pmu_counters_open(&sampling->trackers, capture, tids,
                              &(struct pmu_selectors){&sampling->tracker, 1}, 0));
    return pmu_rings_init(&sampling->rings, capture, &sampling->trackers, &sampling->counters);
}

// The tracker's records have the same trailer as the first event's, and are decoded as that
// event's.
static void create_decoder(struct sampling *sampling, struct pmu_sink *sink)
{
    struct pmu_selectors *selection = &sampling->capture->selection;
    struct pmu_catalog *catalog = &sampling->run->catalog;
    struct pmu_kernel_decoder_options options = {.cgroup = sampling->capture->target.cgroup,
                                                 .find_build_id = pmu_find_host_build_id,
                                                 .context = &sampling->capture->live_code};
    sampling->capture->live_code.run = sampling->run;
    sampling->decoder = pmu_kernel_decoder_create(sampling->run, sink, &options);
    pmu_id first_event = 0, off_cpu = 0;
    pmu_each (selector, selection) {
        if (selector->is_added_leader)
            continue;
        struct pmu_event_description description = pmu_describe_sampled(selection, selector);
        pmu_id event = pmu_kernel_decoder_add_event(sampling->decoder, &description);
        first_event = first_event ? first_event : event;
        off_cpu = selector->is_off_cpu ? event : off_cpu;
        // The decoder renames events that share a name, and their totals must use the new names.
        const char *name = pmu_text(catalog, catalog->events.at[event].name);
        if (strcmp(name, selector->name) != 0)
            selector->name = pmu_arena_format(&selection->arena, "%s", name);
        pmu_each (counter, &sampling->counters)
            if (counter->selector == selector)
                pmu_kernel_decoder_add_id(sampling->decoder, event, counter->id);
    }
    pmu_each (tracker, &sampling->trackers)
        pmu_kernel_decoder_add_id(sampling->decoder, first_event, tracker->id);
    const struct pmu_sampling_options *asked = &sampling->capture->sampling;
    if (off_cpu)
        pmu_off_cpu_start(pmu_kernel_decoder_off_cpu(sampling->decoder),
                          (struct pmu_off_cpu_options){off_cpu, off_cpu,
                                                       asked->keeps_kernel_of_waits,
                                                       .drops_switches = !asked->has_switches,
                                                       .is_of_cgroup = options.cgroup != NULL});
}

// The kernel is slow to list its symbols, and must not do so while the command needs the CPU.
static void synthesize_kernel(struct sampling *sampling)
{
    const struct pmu_capture *capture = sampling->capture;
    bool is_sampled = false;
    pmu_each (selector, &capture->selection)
        is_sampled |= !selector->attr.exclude_kernel;
    if (pmu_synthesize_kernel(&sampling->queue.waiting) && is_sampled)
        pmu_symbolizer_read_live_kallsyms(capture->symbolizer);
}

static void synthesize_tasks(struct sampling *sampling)
{
    const struct pmu_target *target = &sampling->capture->target;
    struct pmu_buffer *records = &sampling->queue.waiting;
    bool has_data = sampling->tracker.attr.mmap_data;
    size_t hidden = target->cpus.count ? pmu_synthesize_all(records, has_data, target->cgroup) : 0;
    if (target->cpus.count)
        pmu_visit_cgroups(target->cgroup, pmu_synthesize_cgroup, records);
    // A counter can overflow within exec, before the kernel tells of the new name.
    if (pmu_measures_command(target))
        pmu_synthesize_command(records, (uint32_t)sampling->watch.workload.pid,
                               target->command.at[0]);
    pmu_each (pid, &target->pids)
        hidden += !pmu_synthesize_process(records, *pid, has_data);
    pmu_each (tid, &target->tids)
        hidden += !pmu_synthesize_process(records, *tid, has_data);
    if (hidden)
        pmu_capture_notice(sampling->capture, "this user may not read the mappings of some running "
                                              "processes, so their samples will have no names");
}

static void drain_until_over(struct sampling *sampling)
{
    struct pmu_decode_queue *queue = &sampling->queue;
    struct pmu_watch *watch = &sampling->watch;
    struct pmu_rings *rings = &sampling->rings;
    while (!watch->is_over) {
        uint64_t now = pmu_watch_time(watch);
        uint64_t due = now + PMU_MIN(now + FIRST_ROUND_PERIOD, ROUND_PERIOD);
        if (pmu_watch_wait(watch, rings->polls.at, rings->polls.count, due))
            pmu_counters_enable(&sampling->counters);
        pmu_rings_replace_ended(rings, &sampling->trackers);
        enum pmu_decode_queue_state state = pmu_decode_queue_state(queue);
        if (state == PMU_QUEUE_OPEN)
            pmu_decode_queue_take_round(queue, rings->rings.at, rings->rings.count);
        else if (state == PMU_QUEUE_FULL)
            sampling->was_held_up = true;
        else
            pmu_watch_stop(watch);
    }
    sampling->ended = pmu_read_kernel_clock(sampling->capture->sampling.clock);
    pmu_counters_disable(&sampling->counters);
    pmu_counters_disable(&sampling->trackers);
    pmu_decode_queue_take_round(queue, rings->rings.at, rings->rings.count);
}

// Mappings are tracked from before /proc is read, so that none falls between the two.
static struct pmu_error *record(struct sampling *sampling)
{
    sampling->queue =
        (struct pmu_decode_queue){sampling->decoder, &sampling->capture->live_code, PMU_MAX_QUEUED};
    synthesize_kernel(sampling);
    pmu_counters_enable(&sampling->trackers);
    synthesize_tasks(sampling);
    if (!sampling->watch.is_delayed)
        pmu_counters_enable(&sampling->counters);
    if (sampling->capture->sampling.has_off_cpu)
        pmu_begin_off_cpu(pmu_kernel_decoder_off_cpu(sampling->decoder), sampling->capture,
                          &sampling->watch);
    PMU_TRY(pmu_decode_queue_start(&sampling->queue));
    struct pmu_error *error = pmu_capture_start(sampling->capture, &sampling->watch);
    if (!error)
        drain_until_over(sampling);
    return pmu_error_first(error, pmu_decode_queue_finish(&sampling->queue));
}

// A ring says what it dropped only once it has room again, so the counters are asked as well.
// Newer kernels also count there the ticks of a clock that came too late to be sampled. Those are
// in the next sample's period, so nothing is missing from the sums.
static uint64_t put_losses(struct sampling *sampling, const struct pmu_counters *counters,
                           struct pmu_buffer *records)
{
    bool was_any_full = false;
    pmu_each (ring, &sampling->rings.rings)
        was_any_full |= ring->was_full;
    uint64_t lost = 0, missed_ticks = 0;
    pmu_each (counter, counters) {
        if (!was_any_full && pmu_is_clock(&counter->selector->attr)) {
            missed_ticks += counter->last.lost;
        } else if (counter->last.lost) {
            pmu_synthesize_loss(records, counter->id, counter->last.lost);
            lost += counter->last.lost;
        }
    }
    pmu_run_add_loss(sampling->run, "missed_ticks", 0, missed_ticks);
    return lost;
}

static struct pmu_error *account(struct sampling *sampling, struct pmu_sink *sink)
{
    const struct pmu_selectors *selection = &sampling->capture->selection;
    PMU_AUTO_COUNT_BATCH batch = {selection, sampling->run};
    pmu_each (selector, selection)
        if (!selector->is_off_cpu) // which counts switches, not nanoseconds
            pmu_count_batch_read(&batch, &sampling->counters, selector, false,
                                 !sampling->watch.is_delayed);
    pmu_each (counter, &sampling->counters)
        if (counter->selector->is_off_cpu)
            pmu_counter_advance(counter, &(struct pmu_counter_reading){0});
    pmu_each (tracker, &sampling->trackers)
        pmu_counter_advance(tracker, &(struct pmu_counter_reading){0});

    PMU_AUTO_BUFFER losses = {0};
    put_losses(sampling, &sampling->counters, &losses);
    uint64_t untracked = put_losses(sampling, &sampling->trackers, &losses);
    PMU_TRY(pmu_feed_records(sampling->decoder, pmu_buffer_span(&losses)));
    struct pmu_off_cpu *off_cpu = pmu_kernel_decoder_off_cpu(sampling->decoder);
    off_cpu->until = sampling->ended;
    off_cpu->gaps += untracked && !off_cpu->gaps; // the ring had no room left to tell of them
    PMU_TRY(pmu_kernel_decoder_finish(sampling->decoder));
    if (untracked)
        pmu_run_warn(sampling->run,
                     "%" PRIu64 " of the lost records may have told of mappings and tasks, "
                     "so some samples may lack names or have wrong ones",
                     untracked);
    if (sampling->was_held_up && pmu_run_loss(sampling->run, PMU_LOSS_LOST))
        pmu_run_warn(sampling->run,
                     "the reader of the recording fell %d MiB behind; write to a "
                     "file with -o",
                     PMU_MAX_QUEUED >> 20);
    return pmu_count_batch_send(&batch, sink);
}

struct pmu_error *pmu_sample_events(struct pmu_capture *capture, struct pmu_run *run,
                                    struct pmu_sink *sink, struct pmu_outcome *outcome)
{
    PMU_AUTO(sampling_deinit) struct sampling sampling = {capture, run};
    PMU_TRY(pmu_watch_init(&sampling.watch, &capture->target));
    PMU_TRY(open_events(&sampling));
    create_decoder(&sampling, sink);
    PMU_TRY(pmu_send_begin(sink, run));
    struct pmu_error *error = record(&sampling);
    *outcome = sampling.watch.outcome;
    return error ? error : account(&sampling, sink);
}
