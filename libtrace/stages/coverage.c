#include "libtrace/stages/coverage.h"

#include "libtrace/aggregate/amounts.h"
#include "libtrace/aggregate/costs.h"

// Samples disagree with a counted total if they miss it by more than this share, and by more than
// so many standard deviations.
static const double tolerated_share = 0.1, tolerated_deviations = 3;

struct coverage {
    double samples, periods, counted;
    double asked_period; // what a sample was to stand for; 0 if that is unknown
};

struct audit {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    bool notes_shares;
    struct pmu_strings names;
    PMU_VEC(struct coverage) totals; // by name
    // Of the run at hand. An event's samples and its total are two events of one name.
    pmu_run_events sampled;
    PMU_VEC(struct pmu_amount) counted; // by the string of that name
};

static struct audit *audit_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct audit, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    pmu_run_events_count(&audit_of(sink)->sampled, run, batch);
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct audit *audit = audit_of(sink);
    for (size_t i = 0; i < count; i++) {
        pmu_id name = run->catalog.events.at[counts[i].event].name;
        struct pmu_amount part = pmu_amount_of(0, pmu_decimal_value(counts[i].value));
        pmu_vec_extend_to(&audit->counted, (size_t)name + 1);
        if (counts[i].status == PMU_COUNT_OK)
            pmu_amount_add(&audit->counted.at[name], &part);
    }
    return pmu_send_counts(sink->next, run, counts, count);
}

static double asked_period(const struct pmu_catalog *catalog, const struct pmu_event *event)
{
    bool is_clock = strcmp(pmu_text(catalog, event->unit), "ns") == 0;
    return event->frequency && is_clock ? 1e9 / (double)event->frequency : (double)event->period;
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct audit *audit = audit_of(sink);
    const struct pmu_catalog *catalog = &run->catalog;
    pmu_vec_extend_to(&audit->sampled, catalog->events.count);
    bool is_whole = !pmu_run_loss(run, PMU_LOSS_FILTERED);
    for (pmu_id id = 1; is_whole && id < catalog->events.count; id++) {
        const struct pmu_event *event = &catalog->events.at[id];
        if (event->kind != PMU_EVENT_SAMPLED || event->name >= audit->counted.count ||
            !audit->counted.at[event->name].parts)
            continue;
        uint32_t name = pmu_strings_intern(&audit->names, catalog->strings.at[event->name]);
        pmu_vec_extend_to(&audit->totals, (size_t)name + 1);
        struct coverage *total = &audit->totals.at[name];
        total->samples += (double)audit->sampled.at[id].cost.samples;
        total->periods += (double)audit->sampled.at[id].cost.period;
        total->counted += audit->counted.at[event->name].value;
        total->asked_period = fmax(total->asked_period, asked_period(catalog, event));
        audit->counted.at[event->name].value = 0; // another sampled event may have the name
    }
    audit->sampled.count = audit->counted.count = 0;
    return pmu_send_end(sink->next, run);
}

// Chance goes by the samples that the total calls for: those that were taken may be few, or none.
static bool is_beyond_chance(struct coverage total)
{
    double period = total.samples > 0 ? total.periods / total.samples : total.asked_period;
    double miss = fabs(total.periods / total.counted - 1);
    return period > 0 &&
           miss > fmax(tolerated_share, tolerated_deviations / sqrt(total.counted / period));
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct audit *audit = audit_of(sink);
    for (uint32_t id = 1; id < audit->totals.count; id++) {
        struct coverage total = audit->totals.at[id];
        if (total.counted <= 0)
            continue;
        const char *name = pmu_strings_get(&audit->names, id).at;
        double share = total.periods / total.counted;
        PMU_AUTO_FREE char *key = pmu_format("sampled_pct_of_count(%s)", name);
        if (audit->notes_shares)
            pmu_notes_set(audit->notes, key, "%.1f", 100 * share);
        if (is_beyond_chance(total))
            pmu_notes_warn(audit->notes, "the samples of %s stand for %.0f%% of its counted total",
                           name, 100 * share);
    }
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct audit *audit = audit_of(sink);
    pmu_vec_deinit(&audit->sampled);
    pmu_vec_deinit(&audit->counted);
    pmu_strings_deinit(&audit->names);
    pmu_vec_deinit(&audit->totals);
    free(audit);
}

struct pmu_sink *pmu_coverage_audit_create(struct pmu_notes *notes, bool notes_shares,
                                           struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct audit *audit = PMU_NEW(struct audit);
    *audit = (struct audit){{&ops, next, next->wants}, notes, notes_shares};
    return &audit->sink;
}
