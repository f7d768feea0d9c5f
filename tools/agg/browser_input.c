#include "tools/agg/browser_input.h"

#include <inttypes.h>

#include "libtrace/aggregate/inclusive.h"
#include "libtrace/aggregate/merge.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/reports/annotate/annotation.h"
#include "libtrace/stages/coverage.h"

enum {
    MOST_RUNS_IN_HEADER = 100
};

static struct pmu_browser_input *input_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct pmu_browser_input, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    PMU_TRY(pmu_send_samples(input_of(sink)->annotation, run, batch));
    return pmu_send_samples(sink->next, run, batch);
}

static void describe_run(struct pmu_list *lines, const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    for (pmu_id id = 1; id < catalog->remarks.count; id++) {
        const struct pmu_remark *remark = &catalog->remarks.at[id];
        if (remark->kind != PMU_REMARK_WARNING && pmu_run_remark_holds(run, id))
            pmu_vec_push(lines, pmu_format("%s: %s", pmu_text(catalog, remark->key),
                                           pmu_text(catalog, remark->value)));
    }
    pmu_list_add(lines, pmu_span_of(""));
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct pmu_browser_input *input = input_of(sink);
    if (input->run_count++ < MOST_RUNS_IN_HEADER)
        describe_run(&input->header, run);
    PMU_TRY(pmu_send_end(input->annotation, run));
    return pmu_send_end(sink->next, run);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    PMU_TRY(pmu_send_finish(input_of(sink)->annotation));
    return pmu_send_finish(sink->next);
}

static void describe_notes(struct pmu_list *lines, const struct pmu_notes *notes)
{
    pmu_each (note, notes) {
        if (note->kind == PMU_NOTE_TOTAL && !pmu_is_whole_run_note(note->key))
            pmu_vec_push(lines, pmu_format("%s: %" PRIu64, note->key, note->total));
        else if (note->kind == PMU_NOTE_WARNING)
            pmu_vec_push(lines, pmu_format("%s: %s", note->key, note->text));
    }
}

struct pmu_error *pmu_read_samples(struct pmu_job *job, struct pmu_sink *sink)
{
    PMU_AUTO_SINK *audit = pmu_coverage_audit_create(&job->notes, false, sink);
    return pmu_job_read(job, audit);
}

struct pmu_error *pmu_read_for_annotation(struct pmu_job *job, struct pmu_sink *annotation,
                                          struct pmu_sink *sink)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list modules = job->filter.modules;
    PMU_AUTO(pmu_list_deinit) struct pmu_list symbols = job->filter.symbols;
    job->filter.modules = job->filter.symbols = (struct pmu_list){0};
    struct pmu_filter by_location = {.modules = modules, .symbols = symbols};
    PMU_AUTO_SINK *filter = NULL;
    PMU_TRY(pmu_filter_create(&by_location, &job->notes, sink, &filter));
    return pmu_read_samples(job, pmu_annotation_branch_stage(annotation, filter));
}

struct pmu_error *pmu_browser_input_read(struct pmu_browser_input *input, struct pmu_job *job,
                                         struct pmu_profile_options *options)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples, .end = end_run, .finish = finish};
    options->default_keys = "comm,tid,dso,sym";
    options->has_graph = true;
    input->hides_threads = !options->keys.count;
    PMU_TRY(pmu_profile_create(options, &input->profile));
    input->annotation =
        pmu_annotation_create(PMU_WANT_LINES | (options->has_source ? PMU_WANT_SOURCE : 0));
    input->sink =
        (struct pmu_sink){&ops, input->profile, input->profile->wants | input->annotation->wants};
    PMU_TRY(pmu_read_for_annotation(job, input->annotation, &input->sink));
    struct pmu_aggregate *aggregate = pmu_profile_aggregate(input->profile);
    input->sorts_by_children = aggregate->has_children;
    // This gives a row to each caller that has no samples of its own. A table has no chains.
    if (!aggregate->has_children && aggregate->chains.have_callers && !aggregate->parts) {
        aggregate->has_children = true;
        pmu_sum_children(aggregate);
    }
    struct pmu_flat_view view = pmu_profile_view(aggregate);
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_flat_table(aggregate, &view, &table));
    if (!table.row_count)
        return pmu_fail("there are no samples to browse");
    pmu_notes_merge(&job->notes, &table.notes);
    describe_notes(&input->header, &job->notes);
    return NULL;
}

void pmu_browser_input_deinit(struct pmu_browser_input *input)
{
    pmu_sink_destroy(input->profile);
    pmu_sink_destroy(input->annotation);
    pmu_list_deinit(&input->header);
}

struct pmu_error *pmu_browser_input_zoom(const struct pmu_browser_input *input,
                                         const struct pmu_zoom *zooms, size_t zoom_count,
                                         struct pmu_aggregate *part)
{
    struct pmu_aggregate *whole = pmu_profile_aggregate(input->profile);
    PMU_AUTO_SUBSET subset = pmu_subset_of(whole);
    for (const struct pmu_zoom *zoom = zooms; zoom < zooms + zoom_count; zoom++) {
        size_t key;
        if (!zoom->value || !pmu_tuples_find_key(&whole->tuples, zoom->key, &key))
            continue;
        pmu_each (row, &whole->rows)
            subset.rows[*row] &=
                strcmp(pmu_tuple_text(&whole->tuples, *row, key), zoom->value) == 0;
    }
    pmu_aggregate_init(part);
    pmu_each (key, &whole->tuples.keys)
        if (!input->hides_threads || strcmp(key->name, "tid") != 0)
            pmu_tuples_add_key(&part->tuples, *key);
    return pmu_aggregate_merge(part, whole, &subset);
}
