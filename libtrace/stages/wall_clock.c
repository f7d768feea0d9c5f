#include "libtrace/stages/wall_clock.h"

#include "libtrace/aggregate/conditions.h"
#include "libtrace/kernel/attr.h"
#include "libtrace/model/waits.h"
#include "libtrace/stages/unseen_time.h"

struct wall_clock {
    struct pmu_sink sink;
    const struct pmu_list *asked;
    pmu_id clock, off_cpu, wall; // in the run at hand, from its first samples on
    pmu_u32_vec events;

    bool lacks_kernel; // the clock takes no samples there
    struct pmu_unseen_time unseen;
};

static struct wall_clock *wall_clock_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct wall_clock, sink);
}

static bool is_named(const struct pmu_run *run, pmu_id event, const char *name)
{
    return pmu_event_name_matches(name,
                                  pmu_text(&run->catalog, run->catalog.events.at[event].name));
}

static pmu_id find_sampled(const struct pmu_run *run, const char *name)
{
    const struct pmu_catalog *catalog = &run->catalog;
    for (pmu_id id = 1; id < catalog->events.count; id++)
        if (catalog->events.at[id].kind == PMU_EVENT_SAMPLED && !pmu_run_lacks_event(run, id) &&
            is_named(run, id, name))
            return id;
    return 0;
}

static struct pmu_error *add_event(struct wall_clock *self, struct pmu_run *run)
{
    struct pmu_catalog *catalog = &run->catalog;
    self->wall = find_sampled(run, PMU_WALL_CLOCK_EVENT);
    if (self->wall)
        return NULL;
    self->off_cpu = find_sampled(run, PMU_OFF_CPU_EVENT);
    self->clock = find_sampled(run, "cpu-clock");
    self->clock = self->clock ? self->clock : find_sampled(run, "task-clock");
    if (!self->clock || !self->off_cpu)
        return pmu_fail("wall-clock needs samples of both off-cpu and cpu-clock; record with "
                        "pmu-rec --off-cpu -e cpu-clock");
    pmu_each (name, self->asked)
        if (is_named(run, self->clock, *name) || is_named(run, self->off_cpu, *name))
            return pmu_misuse("wall-clock takes over the samples of %s, so -e cannot name both; "
                              "-s thread_state tells its parts apart",
                              *name);
    pmu_fields running = catalog->events.at[self->clock].fields;
    pmu_fields waiting = catalog->events.at[self->off_cpu].fields;
    // For these two, filler means "none".
    pmu_fields optional = PMU_FIELD(LOCATION) | PMU_FIELD(CHAIN);
    struct pmu_event event = {.fields = (running & waiting) | ((running | waiting) & optional),
                              .name = pmu_intern_text(catalog, PMU_WALL_CLOCK_EVENT),
                              .unit = pmu_intern_text(catalog, "ns"),
                              .attr = catalog->events.at[self->clock].attr};
    struct pmu_attr attr = pmu_attr_read(catalog->strings.at[event.attr], PMU_HOST_IS_BIG_ENDIAN);
    self->lacks_kernel =
        pmu_attr_has(&attr, PMU_ATTR_EXCLUDE_KERNEL) && event.fields & PMU_FIELD(TIME);
    self->wall = (pmu_id)catalog->events.count;
    pmu_vec_push(&catalog->events, event);
    return NULL;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct wall_clock *self = wall_clock_of(sink);
    if (!self->wall)
        PMU_TRY(add_event(self, run));
    pmu_vec_extend_to(&self->events, batch->count);
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id event = batch->event[row], thread = batch->thread[row];
        bool is_idle = thread && run->catalog.threads.at[thread].tid == 0;
        bool is_part = event && (event == self->off_cpu || (event == self->clock && !is_idle));
        self->events.at[row] = is_part ? self->wall : event;
    }
    struct pmu_batch renamed = *batch;
    renamed.event = self->events.at;
    renamed.stored = (struct pmu_span){0};
    return pmu_send_samples(
        sink->next, run,
        self->lacks_kernel ? pmu_fill_gaps(&self->unseen, run, self->wall, &renamed) : &renamed);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pmu_note_task_record(&wall_clock_of(sink)->unseen, run, &records[i]);
    return pmu_wants_records(sink->next->wants, run)
               ? pmu_send_records(sink->next, run, records, count)
               : NULL;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct wall_clock *self = wall_clock_of(sink);
    if (!self->wall) // a run without samples may have been spent in the kernel
        pmu_error_destroy(add_event(self, run));
    bool is_filtered = pmu_run_loss(run, PMU_LOSS_FILTERED);
    if (self->lacks_kernel && (is_filtered || pmu_run_loss(run, PMU_LOSS_LOST)))
        pmu_run_warn(
            run, "wall-clock counts the time of samples that were lost or filtered out as running");
    // A filter leaves the records of the threads and times that it took out.
    if (self->lacks_kernel && !is_filtered)
        PMU_TRY(pmu_send_first_and_last_gaps(&self->unseen, run, self->wall, sink->next));
    self->clock = self->off_cpu = self->wall = 0;
    self->lacks_kernel = false;
    pmu_unseen_time_deinit(&self->unseen);
    return pmu_send_end(sink->next, run);
}

static void destroy(struct pmu_sink *sink)
{
    struct wall_clock *self = wall_clock_of(sink);
    pmu_vec_deinit(&self->events);
    pmu_unseen_time_deinit(&self->unseen);
    free(sink);
}

struct pmu_sink *pmu_wall_clock_create(const struct pmu_list *asked, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples, .records = take_records, .end = end, .destroy = destroy};
    struct wall_clock *self = PMU_NEW(struct wall_clock);
    pmu_wants wants = next->wants | PMU_FIELD(TIME) | PMU_FIELD(FLAGS) | PMU_WANT_RECORDS;
    self->sink = (struct pmu_sink){&ops, next, pmu_wants_decoded(wants)};
    self->asked = asked;
    return &self->sink;
}
