#include "libtrace/stages/coverage.h"

#include "libtrace/aggregate/costs.h"

// Samples disagree with a counted total if they miss it by more than this share, and by more than
// so many standard deviations.
static const double tolerated_share = 0.1, tolerated_deviations = 3;

struct coverage {
    double samples, periods, counted;
    double asked_period; // what a sample was to stand for; 0 if that is unknown
    bool is_sampled, is_counted;
};

typedef PMU_VEC(struct coverage) coverage_vec;

struct audit {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    bool notes_shares;
    pmu_run_events sampled;
    coverage_vec of_run; // by the event's id in the run at hand
    struct pmu_strings names;
    coverage_vec totals; // by name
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
    pmu_vec_extend_to(&audit->of_run, run->catalog.events.count);
    for (size_t i = 0; i < count; i++) {
        if (counts[i].status != PMU_COUNT_OK)
            continue;
        audit->of_run.at[counts[i].event].counted += pmu_decimal_value(counts[i].value);
        audit->of_run.at[counts[i].event].is_counted = true;
    }
    return pmu_send_counts(sink->next, run, counts, count);
}

static void add_coverage(coverage_vec *sums, size_t position, struct coverage part)
{
    pmu_vec_extend_to(sums, position + 1);
    struct coverage *sum = &sums->at[position];
    *sum = (struct coverage){
        sum->samples + part.samples,        sum->periods + part.periods,
        sum->counted + part.counted,        fmax(sum->asked_period, part.asked_period),
        sum->is_sampled || part.is_sampled, sum->is_counted || part.is_counted};
}

static double asked_period(const struct pmu_catalog *catalog, const struct pmu_event *event)
{
    bool is_clock = strcmp(pmu_text(catalog, event->unit), "ns") == 0;
    return event->frequency && is_clock ? 1e9 / (double)event->frequency : (double)event->period;
}

// An event's samples and its total are two events of one name.
static void add_run(struct audit *audit, const struct pmu_run *run)
{
    PMU_AUTO(pmu_free_at) coverage_vec by_name = {0};
    pmu_vec_extend_to(&audit->of_run, run->catalog.events.count);
    pmu_vec_extend_to(&audit->sampled, run->catalog.events.count);
    for (pmu_id id = 1; id < run->catalog.events.count; id++) {
        const struct pmu_event *event = &run->catalog.events.at[id];
        struct coverage part = audit->of_run.at[id];
        part.samples = (double)audit->sampled.at[id].cost.samples;
        part.periods = (double)audit->sampled.at[id].cost.period;
        part.is_sampled = event->kind == PMU_EVENT_SAMPLED;
        part.asked_period = asked_period(&run->catalog, event);
        struct pmu_span name = pmu_strings_get(&run->catalog.strings, event->name);
        add_coverage(&by_name, pmu_strings_intern(&audit->names, name), part);
    }
    for (size_t name = 0; name < by_name.count; name++)
        if (by_name.at[name].is_sampled && by_name.at[name].is_counted)
            add_coverage(&audit->totals, name, by_name.at[name]);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct audit *audit = audit_of(sink);
    if (!pmu_run_loss(run, PMU_LOSS_FILTERED))
        add_run(audit, run);
    audit->sampled.count = audit->of_run.count = 0;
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
    pmu_vec_deinit(&audit->of_run);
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
