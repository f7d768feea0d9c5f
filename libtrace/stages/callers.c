#include "libtrace/stages/callers.h"

#include "libtrace/aggregate/runs.h"
#include "libtrace/model/waits.h"
#include "libtrace/stages/chain_check.h"
#include "libtrace/stages/chain_filter.h"

#define REMEDY_NOTE "for_whole_chains"

// Shares of an event, in percent. A program with frame pointers spends a few percent in libraries
// without them, which is worth a remark and seldom changes the order of its callers.
static const double worth_a_remedy = 1, worth_a_warning = 5;

// An event's periods, by enum pmu_truncation.
struct periods {
    double of[PMU_TRUNCATION_LIMIT];
};

struct stage {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    struct pmu_chain_filter filter;
    struct pmu_strings event_names;
    PMU_VEC(struct periods) by_name;
    // Of the run at hand.
    struct pmu_chain_check check;
    PMU_VEC(struct periods) by_event;
    uint64_t samples_dropped, counts_dropped;
    // Of the batch at hand.
    pmu_u32_vec locations, chains, flags;
    PMU_VEC(uint8_t) causes;
    struct pmu_batch kept;
};

static struct stage *stage_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct stage, sink);
}

static bool drops_samples(const struct stage *stage)
{
    return stage->filter.options & (1U << PMU_FOCUS | 1U << PMU_IGNORE);
}

static const char *first_option(const struct stage *stage)
{
    return pmu_chain_option_name(stage->filter.patterns.at[0].option);
}

// Gives a view of a batch a column of its own, which can be changed.
static void own_column(struct pmu_batch *view, enum pmu_field field, uint32_t **column,
                       pmu_u32_vec *copy)
{
    pmu_vec_extend_to(copy, view->count);
    if (pmu_batch_has(view, field))
        memcpy(copy->at, *column, view->count * sizeof(**column));
    else
        memset(copy->at, 0, view->count * sizeof(**column));
    *column = copy->at;
    view->fields |= PMU_BIT(field);
}

// `keep` is NULL if all rows stay. The shares that warnings give are of all rows, since a filter
// may have dropped a sample for want of the very frames that its chain lacks.
static void count_truncated(struct stage *stage, const struct pmu_batch *batch, const bool *keep)
{
    const uint8_t *causes = stage->causes.at;
    uint64_t truncated = 0;
    for (size_t row = 0; row < batch->count; row++) {
        stage->by_event.at[batch->event[row]].of[causes[row]] += (double)batch->period[row];
        truncated += causes[row] && (!keep || keep[row]);
    }
    if (truncated)
        pmu_notes_add(stage->notes, PMU_TRUNCATED_NOTE, truncated);
}

static struct pmu_error *send_filtered(struct stage *stage, struct pmu_run *run,
                                       struct pmu_batch *view)
{
    PMU_AUTO_FREE bool *keep = pmu_alloc(view->count, sizeof(*keep));
    own_column(view, PMU_FIELD_LOCATION, &view->location, &stage->locations);
    pmu_filter_chains(&stage->filter, run, view, keep);
    count_truncated(stage, view, keep);
    pmu_batch_reset(&stage->kept, 0);
    pmu_batch_append(&stage->kept, view, keep);
    stage->samples_dropped += view->count - stage->kept.count;
    return pmu_send_samples(stage->sink.next, run, &stage->kept);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct stage *stage = stage_of(sink);
    struct pmu_batch view = *batch;
    view.stored = (struct pmu_span){0};
    own_column(&view, PMU_FIELD_CHAIN, &view.chain, &stage->chains);
    own_column(&view, PMU_FIELD_FLAGS, &view.flags, &stage->flags);
    pmu_vec_extend_to(&stage->causes, batch->count);
    pmu_vec_extend_to(&stage->by_event, run->catalog.events.count);
    stage->check.run = run;
    pmu_check_chains(&stage->check, &view, stage->causes.at);
    if (stage->filter.options)
        return send_filtered(stage, run, &view);
    count_truncated(stage, &view, NULL);
    return pmu_send_samples(sink->next, run, &view);
}

// A count takes in the samples that are dropped, so it would be of something else than the rest.
static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    if (!drops_samples(stage_of(sink)))
        return pmu_send_counts(sink->next, run, counts, count);
    stage_of(sink)->counts_dropped += count;
    return NULL;
}

static struct pmu_error *check_table(const struct stage *stage)
{
    return stage->filter.options
               ? pmu_fail("%s cannot apply to a table, which has no call chains; filter where it "
                          "is made",
                          first_option(stage))
               : NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_TRY(check_table(stage_of(sink)));
    return pmu_send_table(sink->next, run, table);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    PMU_TRY(check_table(stage_of(sink)));
    return pmu_send_aggregate(sink->next, run, aggregate);
}

static void add_event(struct stage *stage, const struct pmu_catalog *catalog, pmu_id id)
{
    const struct pmu_event *event = &catalog->events.at[id];
    const struct periods *periods = &stage->by_event.at[id];
    uint32_t name = pmu_strings_intern(&stage->event_names, catalog->strings.at[event->name]);
    pmu_vec_extend_to(&stage->by_name, (size_t)name + 1);
    for (enum pmu_truncation cause = 0; cause < PMU_TRUNCATION_LIMIT; cause++)
        stage->by_name.at[name].of[cause] += periods->of[cause];
    if (stage->filter.options && periods->of[PMU_NOT_TRUNCATED] > 0 &&
        !(event->fields & (PMU_FIELD(CHAIN) | PMU_FIELD(STACK))))
        pmu_notes_warn(stage->notes,
                       "the samples of %s have no call chains, so %s sees only their own "
                       "functions; %s",
                       pmu_text(catalog, event->name), first_option(stage),
                       pmu_advice_for_chains(pmu_text(catalog, event->name)));
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct stage *stage = stage_of(sink);
    for (pmu_id id = 1; id < stage->by_event.count; id++)
        add_event(stage, &run->catalog, id);
    pmu_run_add_loss(run, PMU_LOSS_FILTERED, 0, stage->samples_dropped);
    pmu_run_add_loss(run, PMU_LOSS_COUNTS_FILTERED, 0, stage->counts_dropped);
    pmu_run_add_loss(run, PMU_LOSS_HIDDEN_FRAMES, 0, stage->filter.shortened);
    stage->samples_dropped = stage->counts_dropped = 0;
    pmu_vec_deinit(&stage->by_event);
    pmu_chain_check_deinit(&stage->check);
    pmu_chain_filter_forget_run(&stage->filter);
    return pmu_send_end(sink->next, run);
}

static void report_event(struct pmu_notes *notes, const char *name, const struct periods *periods)
{
    enum pmu_truncation commonest = PMU_TRUNCATED_EARLIER;
    double truncated = 0;
    for (enum pmu_truncation cause = commonest; cause < PMU_TRUNCATION_LIMIT; cause++) {
        truncated += periods->of[cause];
        commonest = periods->of[cause] > periods->of[commonest] ? cause : commonest;
    }
    double share =
        truncated > 0 ? 100 * truncated / (truncated + periods->of[PMU_NOT_TRUNCATED]) : 0;
    if (share >= worth_a_warning)
        pmu_notes_warn(
            notes, "%s: %.0f%% has truncated call chains, so outer callers get too little; %s",
            name, share < 100 ? fmin(share, 99) : share, pmu_truncation_remedy(commonest));
    else if (share >= worth_a_remedy)
        pmu_notes_merge_text(notes, REMEDY_NOTE, pmu_truncation_remedy(commonest));
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct stage *stage = stage_of(sink);
    for (uint32_t name = 1; name < stage->by_name.count; name++)
        report_event(stage->notes, stage->event_names.at[name].at, &stage->by_name.at[name]);
    pmu_chain_filter_review(&stage->filter, stage->notes);
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct stage *stage = stage_of(sink);
    pmu_chain_filter_deinit(&stage->filter);
    pmu_strings_deinit(&stage->event_names);
    pmu_vec_deinit(&stage->by_name);
    pmu_chain_check_deinit(&stage->check);
    pmu_vec_deinit(&stage->by_event);
    pmu_vec_deinit(&stage->locations);
    pmu_vec_deinit(&stage->chains);
    pmu_vec_deinit(&stage->flags);
    pmu_vec_deinit(&stage->causes);
    pmu_batch_deinit(&stage->kept);
    free(stage);
}

struct pmu_error *pmu_callers_stage_create(const struct pmu_filter *options,
                                           struct pmu_notes *notes, struct pmu_sink *next,
                                           struct pmu_sink **created)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end,
                                            .finish = finish,
                                            .destroy = destroy};
    struct stage *stage = PMU_NEW(struct stage);
    pmu_wants wants = next->wants & PMU_WANT_COPY ? pmu_wants_decoded(next->wants) : next->wants;
    stage->sink =
        (struct pmu_sink){&ops, next, wants | PMU_FIELD(CHAIN) | PMU_FIELD(FLAGS) | PMU_WANT_NAMES};
    stage->notes = notes;
    stage->filter.sees_inlined = wants & PMU_WANT_INLINED_NAMES && !(wants & PMU_WANT_COPY);
    PMU_AUTO_SINK *sink = &stage->sink;
    PMU_TRY(pmu_chain_filter_init(&stage->filter, options));
    *created = PMU_TAKE(sink);
    return NULL;
}
