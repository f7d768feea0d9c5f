#include "libtrace/aggregate/costs.h"

#include "libtrace/model/event_name.h"

void pmu_costs_deinit(struct pmu_costs *costs)
{
    pmu_each (items, &costs->events)
        pmu_vec_deinit(items);
    pmu_vec_deinit(&costs->events);
}

void pmu_costs_add_item(struct pmu_costs *into, size_t into_item, const struct pmu_costs *from,
                        size_t from_item)
{
    for (size_t event = 0; event < from->events.count; event++) {
        struct pmu_cost cost = pmu_cost_of(from, event, from_item);
        if (cost.is_known)
            pmu_cost_add(pmu_cost_at(into, event, into_item), cost);
    }
}

bool pmu_costs_have(const struct pmu_costs *costs, size_t item)
{
    for (size_t event = 0; event < costs->events.count; event++) {
        if (pmu_cost_of(costs, event, item).is_known)
            return true;
    }
    return false;
}

bool pmu_costs_have_samples(const struct pmu_costs *costs, size_t item)
{
    for (size_t event = 0; event < costs->events.count; event++) {
        struct pmu_cost cost = pmu_cost_of(costs, event, item);
        if (cost.samples || cost.period)
            return true;
    }
    return false;
}

void pmu_event_totals_deinit(struct pmu_event_totals *events)
{
    pmu_vec_deinit(events);
    pmu_vec_deinit(&events->order);
    pmu_strings_deinit(&events->names);
    pmu_strings_deinit(&events->texts);
}

static int compare_events(const void *left, const void *right, void *context)
{
    const struct pmu_event_total *events = context;
    const struct pmu_event_total *a = &events[*(const uint32_t *)left];
    const struct pmu_event_total *b = &events[*(const uint32_t *)right];
    return a->rank != b->rank ? PMU_COMPARE(a->rank, b->rank) : strcmp(a->name, b->name);
}

void pmu_event_totals_sort(struct pmu_event_totals *events)
{
    if (events->count)
        qsort_r(events->order.at, events->count, sizeof(uint32_t), compare_events, events->at);
}

static struct pmu_error *overflow(const char *event)
{
    return pmu_fail("the periods of %s add up to more than 64 bits hold; the input is damaged",
                    event);
}

static void add_event(struct pmu_event_totals *events, struct pmu_span name)
{
    uint32_t number = (uint32_t)events->count;
    struct pmu_event_total event = {name.at, "", SIZE_MAX, .joined_name = name.at, number};
    PMU_AUTO_BUFFER joined = {0};
    if (pmu_put_without_core_type(&joined, name))
        event.joined_name = pmu_strings_keep(&events->texts, pmu_buffer_span(&joined));
    for (uint32_t i = 0; joined.count && i < number; i++) {
        if (events->at[i].joined_name == event.joined_name) {
            event.next_type = events->at[i].next_type;
            events->at[i].next_type = number;
            break;
        }
    }
    pmu_vec_push(events, event);
    pmu_vec_push(&events->order, number);
}

struct pmu_error *pmu_event_totals_add(struct pmu_event_totals *events, struct pmu_event_total more,
                                       uint32_t *event)
{
    uint32_t name = pmu_strings_intern(&events->names, pmu_span_of(*more.name ? more.name : "?"));
    *event = name - 1;
    if (*event == events->count)
        add_event(events, events->names.at[name]);
    struct pmu_event_total *total = &events->at[*event];
    total->rank = PMU_MIN(total->rank, more.rank);
    if (!*total->unit) {
        total->unit = pmu_strings_keep(&events->texts, pmu_span_of(more.unit));
    } else if (*more.unit && strcmp(more.unit, total->unit) != 0) {
        return pmu_fail("%s is in %s here but in %s before; report the inputs one by one",
                        total->name, more.unit, total->unit);
    }
    if (more.cost.period > UINT64_MAX - total->cost.period ||
        more.cost.samples > UINT64_MAX - total->cost.samples)
        return overflow(total->name);
    pmu_cost_add(&total->cost, more.cost);
    total->exact += more.exact;
    total->is_exactness_unknown |= more.is_exactness_unknown;
    return NULL;
}

void pmu_run_events_count(pmu_run_events *events, const struct pmu_run *run,
                          const struct pmu_batch *batch)
{
    pmu_vec_extend_to(events, run->catalog.events.count);
    const uint32_t *flags = pmu_batch_has(batch, PMU_FIELD_FLAGS) ? batch->flags : NULL;
    for (size_t row = 0; row < batch->count;) {
        pmu_id event = batch->event[row];
        struct pmu_run_event sum = events->at[event]; // in registers, while the event is the same
        for (; row < batch->count && batch->event[row] == event; row++) {
            uint64_t samples = pmu_row_samples(batch, row);
            sum.cost.samples += samples;
            sum.exact += flags && flags[row] & PMU_SAMPLE_EXACT ? samples : 0;
            sum.cost.period += batch->period[row];
            sum.has_overflowed |= sum.cost.period < batch->period[row];
        }
        events->at[event] = sum;
    }
}

// Whether having no samples of the event is a finding. perf adds a dummy event to carry mappings.
static bool was_sampled(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_event *event = &run->catalog.events.at[id];
    struct pmu_span name = pmu_span_of(pmu_text(&run->catalog, event->name));
    return id && event->kind == PMU_EVENT_SAMPLED && !pmu_run_lacks_event(run, id) &&
           !pmu_span_contains(name, "dummy");
}

struct pmu_error *pmu_event_totals_add_run(struct pmu_event_totals *totals,
                                           const struct pmu_run *run, pmu_run_events *events)
{
    const struct pmu_catalog *catalog = &run->catalog;
    pmu_vec_extend_to(events, catalog->events.count);
    size_t rank = 0;
    for (pmu_id id = 0; id < events->count; id++) {
        struct pmu_run_event *event = &events->at[id];
        event->cost.is_known = event->cost.samples || was_sampled(run, id);
        if (!event->cost.is_known)
            continue;
        struct pmu_event_total more = {pmu_text(catalog, catalog->events.at[id].name),
                                       pmu_text(catalog, catalog->events.at[id].unit),
                                       rank++,
                                       event->cost,
                                       event->exact,
                                       !pmu_event_has(catalog, id, PMU_FIELD_FLAGS)};
        if (event->has_overflowed)
            return overflow(more.name);
        PMU_TRY(pmu_event_totals_add(totals, more, &event->number));
    }
    pmu_event_totals_sort(totals);
    return NULL;
}

int pmu_costs_compare(const struct pmu_costs *costs, const struct pmu_event_totals *events,
                      size_t a, size_t b)
{
    pmu_each (event, &events->order) {
        uint64_t left = pmu_joined_period(costs, events, *event, a);
        uint64_t right = pmu_joined_period(costs, events, *event, b);
        if (left != right)
            return PMU_COMPARE(right, left);
    }
    return 0;
}

double pmu_costs_top_share(const struct pmu_costs *costs, const struct pmu_event_totals *events,
                           size_t item)
{
    double top = 0;
    for (uint32_t event = 0; event < events->count; event++) {
        double whole = (double)events->at[event].cost.period;
        for (uint32_t i = events->at[event].next_type; i != event; i = events->at[i].next_type)
            whole += (double)events->at[i].cost.period;
        if (whole > 0)
            top = PMU_MAX(top, 100 * (double)pmu_joined_period(costs, events, event, item) / whole);
    }
    return top;
}

bool pmu_run_only_counts(const struct pmu_run *run)
{
    for (size_t id = 1; id < run->catalog.events.count; id++) {
        if (run->catalog.events.at[id].kind == PMU_EVENT_SAMPLED)
            return false;
    }
    return true;
}

struct pmu_error *pmu_account_for_counts(const struct pmu_event_totals *events,
                                         struct pmu_notes *notes)
{
    if (!events->count)
        return pmu_fail("the input has counts but no samples; read it with pmu-ratio");
    pmu_notes_warn(notes, "the input has counts too, which are left out; pmu-ratio reads them");
    return NULL;
}
