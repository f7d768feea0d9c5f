#include "libtrace/stages/count_totals.h"

#include "libtrace/model/event_name.h"

typedef PMU_VEC(struct pmu_count) count_vec;

struct totals {
    struct pmu_sink sink;
    pmu_event_test *suits_formulas;
    count_vec counts; // of the run, if it has core types
};

static struct totals *totals_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct totals, sink);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    if (pmu_has_core_types(&run->catalog))
        for (size_t i = 0; i < count; i++)
            pmu_vec_push(&totals_of(sink)->counts, counts[i]);
    return pmu_send_counts(sink->next, run, counts, count);
}

// False if perf may have scaled each type to the whole run, and that could not be undone.
static bool types_add_up(const count_vec *counts)
{
    bool is_scaled = false;
    pmu_each (count, counts) {
        if (count->elsewhere_pct > 0)
            return true;
        is_scaled |= count->parts & PMU_COUNT_HAS_RUNNING_PCT && count->running_pct < 100;
    }
    return !is_scaled;
}

// Whether the event is `total` on one core type.
static bool is_part(const struct pmu_catalog *catalog, pmu_id event, const char *total)
{
    PMU_AUTO_BUFFER name = {0};
    return pmu_put_without_core_type(
               &name, pmu_strings_get(&catalog->strings, catalog->events.at[event].name)) &&
           strcmp(pmu_buffer_text(&name), total) == 0;
}

static struct pmu_error *send_total(struct totals *totals, struct pmu_run *run, const char *name,
                                    size_t type_count)
{
    struct pmu_catalog *catalog = &run->catalog;
    PMU_AUTO_FREE count_vec parts = {0};
    size_t events = 0;
    for (pmu_id event = 0; event < catalog->events.count; event++) {
        if (strcmp(pmu_text(catalog, catalog->events.at[event].name), name) == 0)
            return NULL;
        if (!is_part(catalog, event, name))
            continue;
        events++;
        pmu_each (count, &totals->counts)
            if (count->event == event)
                pmu_vec_push(&parts, *count);
    }
    pmu_each (part, &parts) {
        if (part->status == PMU_COUNT_NOT_SUPPORTED)
            return NULL;
        part->event = (pmu_id)catalog->events.count;
        part->elsewhere_pct = 0;
        part->parts &= ~(uint32_t)PMU_COUNT_HAS_SPREAD;
    }
    if (events != type_count || !parts.count)
        return NULL;
    struct pmu_event total = {.name = pmu_intern_text(catalog, name), .kind = PMU_EVENT_COUNTED};
    pmu_vec_push(&catalog->events, total);
    return pmu_send_counts(totals->sink.next, run, parts.at, parts.count);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct totals *totals = totals_of(sink);
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings types = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings names = {0};
    size_t type_count = 0;
    pmu_each (event, &run->catalog.events) {
        struct pmu_span typed = pmu_strings_get(&run->catalog.strings, event->name);
        PMU_AUTO_BUFFER name = {0};
        if (!pmu_put_without_core_type(&name, typed))
            continue;
        size_t type = pmu_strings_intern(&types, pmu_core_type_in(typed));
        type_count = PMU_MAX(type_count, type);
        if (totals->suits_formulas(pmu_buffer_text(&name)))
            pmu_strings_intern(&names, pmu_buffer_span(&name));
    }
    if (type_count > 1 && types_add_up(&totals->counts))
        for (size_t id = 1; id < names.count; id++)
            PMU_TRY(send_total(totals, run, names.at[id].at, type_count));
    totals->counts.count = 0;
    return pmu_send_end(sink->next, run);
}

static void destroy(struct pmu_sink *sink)
{
    pmu_vec_deinit(&totals_of(sink)->counts);
    free(totals_of(sink));
}

struct pmu_sink *pmu_count_totals_create(pmu_event_test *suits_formulas, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .counts = take_counts, .end = end_run, .destroy = destroy};
    struct totals *totals = PMU_NEW(struct totals);
    *totals = (struct totals){{&ops, next, next->wants}, suits_formulas};
    return &totals->sink;
}
