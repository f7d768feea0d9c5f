#include "libtrace/kernel/losses.h"

#include <inttypes.h>

#include "libtrace/kernel/abi.h"

// Drops from a full ring buffer are told twice: by the kernel as they happen, unless the recording
// ends first, and by the recorder as totals for each event.
struct pmu_event_losses {
    uint64_t dropped_as_told, dropped_in_total;
    uint64_t lost_by_hardware, filtered, throttles;
};

void pmu_losses_deinit(struct pmu_losses *losses)
{
    pmu_vec_deinit(&losses->by_event);
}

bool pmu_losses_note(struct pmu_losses *losses, const struct pmu_record *record, bool swapped)
{
    pmu_vec_extend_to(&losses->by_event, (size_t)record->event + 1);
    struct pmu_event_losses *event = &losses->by_event.at[record->event];
    struct pmu_cursor body = pmu_cursor(record->body, swapped);
    switch (record->type) {
    case PERF_RECORD_LOST:
        pmu_read_u64(&body); // the id
        event->dropped_as_told += pmu_read_u64(&body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        if (record->misc & PMU_MISC_LOST_TO_BPF_FILTER)
            event->filtered += pmu_read_u64(&body);
        else if (record->time)
            event->lost_by_hardware += pmu_read_u64(&body);
        else
            event->dropped_in_total += pmu_read_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        event->throttles++;
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        losses->has_cut_mappings |= (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) != 0;
        break;
    default:
        losses->unknown_records += record->type == 0 || record->type >= PMU_RECORD_KERNEL_LIMIT;
    }
    return !body.overrun;
}

static void report_events(const struct pmu_losses *losses, struct pmu_run *run)
{
    uint64_t as_told = 0, in_total = 0;
    pmu_each (event, &losses->by_event) {
        as_told += event->dropped_as_told;
        in_total += event->dropped_in_total;
    }
    for (pmu_id id = 0; id < losses->by_event.count; id++) {
        const struct pmu_event_losses *event = &losses->by_event.at[id];
        uint64_t dropped = in_total >= as_told ? event->dropped_in_total : event->dropped_as_told;
        pmu_run_add_loss(run, PMU_LOSS_LOST, id, dropped + event->lost_by_hardware);
        pmu_run_add_loss(run, PMU_LOSS_THROTTLED, id, event->throttles);
        pmu_run_add_loss(run, "filtered_by_bpf", id, event->filtered);
    }
}

void pmu_losses_report(const struct pmu_losses *losses, struct pmu_run *run)
{
    report_events(losses, run);
    pmu_run_add_loss(run, PMU_LOSS_UNKNOWN_RECORDS, 0, losses->unknown_records);
    pmu_run_add_loss(run, "samples_without_event", 0, losses->ownerless_samples);
    pmu_run_add_loss(run, "damaged_records", 0, losses->damaged_records);
    pmu_run_add_loss(run, "missing_user_chains", 0, losses->unfinished_chains);
    if (losses->late_records)
        pmu_run_set_fact(run, "late_records", "%" PRIu64, losses->late_records);
    if (losses->ownerless_samples)
        pmu_run_warn(run,
                     "%" PRIu64 " samples belong to no event of the recording and are left out",
                     losses->ownerless_samples);
    if (losses->overlong_samples)
        pmu_run_warn(run,
                     "%" PRIu64 " samples hold more than their events describe, so they are "
                     "damaged or from a newer kernel, and may be misread",
                     losses->overlong_samples);
    if (losses->late_mappings)
        pmu_run_warn(run,
                     "%" PRIu64 " mapping or task records came too late to be put in order, so "
                     "samples near them may have the wrong module or command",
                     losses->late_mappings);
    if (losses->has_cut_mappings)
        pmu_run_warn(run, "perf gave up reading the mappings of a process, so some of its samples "
                          "may have no module; record with a longer --proc-map-timeout");
}
