#include "tools/agg/views.h"

#include "formats/write/chart/charts.h"
#include "formats/write/chart/flame.h"
#include "formats/write/chart/render.h"
#include "formats/write/export/folded.h"
#include "formats/write/layout/profile.h"
#include "libtrace/reports/annotate/instructions.h"
#include "libtrace/reports/annotate/skid.h"
#include "libtrace/reports/profile/flat.h"
#include "tools/agg/browser_input.h"
#include "tools/agg/tui.h"

// Without -S, --annotate takes this many functions, if they have this share in percent.
enum {
    USUAL_FUNCTIONS = 5,
    USUAL_LEAST_SHARE = 1,
};

typedef void layout(const struct pmu_table *table, size_t width, struct pmu_table *page);

// Sorts and cuts the rows ahead of writing, which then only picks the columns.
static struct pmu_error *arrange_rows(struct pmu_job *job, struct pmu_table *table)
{
    struct pmu_arrangement *asked = &job->arrangement;
    struct pmu_arrangement rows = *asked;
    rows.fields = (struct pmu_list){0};
    PMU_TRY(pmu_table_arrange(table, &rows));
    pmu_list_deinit(&asked->sort_by);
    *asked = (struct pmu_arrangement){asked->fields};
    return NULL;
}

// Where a flat table is in order of time and an interval can have several rows, --top is of each.
static void apply_top_to_intervals(struct pmu_arrangement *arrangement,
                                   const struct pmu_table *table)
{
    size_t keys = 0;
    pmu_each (column, &table->columns)
        keys += column->role == PMU_COLUMN_KEY;
    struct pmu_span order = pmu_span_of("time"), direction;
    if (arrangement->sort_by.count)
        pmu_span_cut(pmu_span_of(arrangement->sort_by.at[0]), ':', &order, &direction);
    if (keys > 1 && pmu_span_is(order, "time"))
        arrangement->top_within = "time";
}

// It is laid out for people, unless the user has picked the columns or the order.
static struct pmu_error *write_laid_out(struct pmu_job *job, struct pmu_table *table,
                                        layout *lay_out)
{
    struct pmu_arrangement *arrangement = &job->arrangement;
    if (!pmu_format_is_for_people(job->format) || arrangement->fields.count ||
        arrangement->sort_by.count)
        return pmu_job_write_table(job, table);
    PMU_TRY(arrange_rows(job, table));
    PMU_AUTO_TABLE page = {0};
    lay_out(table, pmu_letters_in_line(job->format, &job->render), &page);
    return pmu_job_write_table(job, &page);
}

// The stored form has the rows that the table was left with, in its order, and all the notes.
static struct pmu_error *write_partial(struct pmu_job *job, struct pmu_aggregate *aggregate,
                                       const struct pmu_table *table)
{
    aggregate->rows.count = 0;
    pmu_each (row, &table->row_ids)
        pmu_vec_push(&aggregate->rows, *row);
    const struct pmu_note *cut = pmu_notes_find(&table->notes, "rows_cut");
    if (cut)
        pmu_notes_add(&aggregate->notes, cut->key, cut->total);
    pmu_each (group, &aggregate->runs.groups)
        group->flags |= cut ? PMU_RUNS_LACK_ROWS : 0;
    pmu_notes_merge_warnings(&aggregate->notes, &table->notes);
    return pmu_job_write_aggregate(job, aggregate);
}

static struct pmu_error *show_flat(struct pmu_job *job, struct pmu_agg_settings *settings)
{
    settings->profile.may_follow_table =
        job->operands.count > 1 && !pmu_starts_with_samples(pmu_job_input_path(job, 0));
    PMU_AUTO_SINK *sink = NULL;
    PMU_TRY(pmu_profile_create(&settings->profile, &sink));
    PMU_TRY(pmu_read_samples(job, sink));
    struct pmu_aggregate *aggregate = pmu_profile_aggregate(sink);
    struct pmu_flat_view view = pmu_profile_view(aggregate);
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_flat_table(aggregate, &view, &table));
    apply_top_to_intervals(&job->arrangement, &table);
    PMU_TRY(arrange_rows(job, &table));
    if (pmu_job_format_is(job, "pmu") && !job->arrangement.fields.count)
        return write_partial(job, aggregate, &table);
    if (!pmu_format_is_for_people(job->format))
        pmu_note_for_merging(aggregate, &table);
    return pmu_job_write_table(job, &table);
}

static bool is_timeline(const struct pmu_job *job, const struct pmu_agg_settings *settings)
{
    bool has_time = settings->profile.interval || pmu_list_has(&settings->profile.keys, "time");
    bool has_chains = settings->is_tree || settings->callers_of || settings->callees_of;
    return pmu_job_format_is(job, "pgfplots") ||
           (pmu_job_format_is(job, "svg") && has_time && !has_chains);
}

static struct pmu_error *show_timeline(struct pmu_job *job, struct pmu_agg_settings *settings)
{
    settings->profile.default_keys = "sym";
    PMU_AUTO_SINK *sink = NULL;
    PMU_TRY(pmu_profile_create(&settings->profile, &sink));
    PMU_TRY(pmu_read_samples(job, sink));
    struct pmu_aggregate *aggregate = pmu_profile_aggregate(sink);
    pmu_note_aggregate(aggregate, &job->notes);
    PMU_AUTO_CHART chart = {0};
    PMU_TRY(pmu_chart_timeline(&chart, aggregate, job->arrangement.top, &job->notes));
    return pmu_render_chart(&pmu_job_output(job)->pending, job->format, &chart, &job->render,
                            &job->notes);
}

// ---- Call chains ----

static bool is_stack_format(const struct pmu_job *job)
{
    return pmu_job_format_is(job, "folded") || pmu_job_format_is(job, "svg");
}

static struct pmu_error *write_stacks(struct pmu_job *job, struct pmu_aggregate *aggregate,
                                      const struct pmu_graph_query *query,
                                      const struct pmu_agg_settings *settings)
{
    PMU_AUTO(pmu_stack_sets_deinit) struct pmu_stack_sets sets = {0};
    if (settings->baseline)
        PMU_TRY(
            pmu_compare_stacks(aggregate, query, settings->profile.by, settings->baseline, &sets));
    else
        PMU_TRY(pmu_collect_stacks(aggregate, query, &sets));
    pmu_notes_merge(&job->notes, &aggregate->notes);
    if (!sets.count)
        pmu_notes_warn(&job->notes, "there are no samples to show");
    if (pmu_job_format_is(job, "svg")) {
        struct pmu_flame_options options = {job->render.caption, query->direction == PMU_CALLERS};
        return pmu_write_flame_graph(&sets, &job->notes, &options, pmu_job_output(job));
    }
    if (sets.count > 1)
        pmu_notes_warn(&job->notes,
                       "folded stacks hold one event, so only %s of %zu is written; pick with -e",
                       sets.at[0].event, sets.count);
    return sets.count ? pmu_write_folded(&sets.at[0], pmu_job_output(job)) : NULL;
}

static struct pmu_error *show_graph(struct pmu_job *job, struct pmu_agg_settings *settings)
{
    struct pmu_graph_query query = {.top = job->arrangement.top,
                                    .percent_limit = job->arrangement.percent_limit};
    if (settings->callers_of || settings->callees_of) {
        query.direction = settings->callers_of ? PMU_CALLERS : PMU_CALLEES;
        query.symbol = settings->callers_of ? settings->callers_of : settings->callees_of;
    }
    settings->profile.has_graph = settings->profile.omits_rows = true;
    settings->profile.keeps_printed_inlining = true;
    settings->profile.has_frame_kinds = pmu_job_format_is(job, "svg");
    // Variants are often programs of different names.
    if (is_stack_format(job))
        settings->profile.default_keys = settings->baseline ? "sym" : "comm,sym";
    PMU_AUTO_SINK *sink = NULL;
    PMU_TRY(pmu_profile_create(&settings->profile, &sink));
    PMU_TRY(pmu_read_samples(job, sink));
    struct pmu_aggregate *aggregate = pmu_profile_aggregate(sink);
    if (is_stack_format(job))
        return write_stacks(job, aggregate, &query, settings);

    PMU_AUTO_TABLE table = {0};
    PMU_TRY((settings->is_tree ? pmu_tree_table : pmu_neighbour_table)(aggregate, &query, &table));
    if (!pmu_format_is_for_people(job->format))
        pmu_write_run_notes(&aggregate->runs, &table);
    if (settings->is_tree)
        return write_laid_out(job, &table, pmu_lay_out_tree);
    apply_top_to_intervals(&job->arrangement, &table);
    return pmu_job_write_table(job, &table);
}

// ---- Instructions ----

static struct pmu_error *show_listing(struct pmu_job *job, struct pmu_agg_settings *settings)
{
    struct pmu_listing_options options = {USUAL_FUNCTIONS, USUAL_LEAST_SHARE};
    if (settings->functions || job->filter.symbols.count)
        options =
            (struct pmu_listing_options){settings->functions ? settings->functions : SIZE_MAX};
    PMU_AUTO_SINK *sink = pmu_annotation_create(
        PMU_WANT_LINES | (settings->profile.has_source ? PMU_WANT_SOURCE : 0));
    PMU_TRY(pmu_read_for_annotation(job, sink, sink));
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_listing_table(pmu_annotation_of(sink), &options, &table));
    return write_laid_out(job, &table, pmu_lay_out_listing);
}

static struct pmu_error *show_skid(struct pmu_job *job)
{
    PMU_AUTO_SINK *sink = pmu_annotation_create(0);
    PMU_TRY(pmu_read_samples(job, sink));
    PMU_AUTO_TABLE table = {0};
    pmu_skid_table(pmu_annotation_of(sink), &table);
    return pmu_job_write_table(job, &table);
}

// ---- Choosing ----

// What options can ask for. Each excludes some others.
enum {
    KEYS = 1 << 0,
    CHAINS = 1 << 1,
    DIRECTION = 1 << 2,
    OUTPUT = 1 << 3,
    TOP = 1 << 4,
    TABLE = 1 << 5,
    OWN_VIEW = 1 << 6,
    MOVED_SAMPLES = 1 << 7,
    ARRANGEMENT = TOP | TABLE,
};

static struct pmu_error *check_options(const struct pmu_job *job,
                                       const struct pmu_agg_settings *settings)
{
    const struct pmu_arrangement *arrangement = &job->arrangement;
    const struct {
        const char *name;
        bool is_given;
        unsigned asks, excludes;
    } options[] = {
        {"--annotate", settings->is_annotated, OWN_VIEW, OWN_VIEW | KEYS | CHAINS | MOVED_SAMPLES},
        {"--skid", settings->is_skid, OWN_VIEW, OWN_VIEW | KEYS | CHAINS | MOVED_SAMPLES},
        {"--tui", settings->is_browser, OWN_VIEW, OWN_VIEW | DIRECTION | OUTPUT | ARRANGEMENT},
        {"-s", settings->profile.keys.count, KEYS},
        {"--interval", settings->profile.interval, KEYS},
        {"--children", settings->profile.has_children, CHAINS},
        {"--hide", job->filter.chains[PMU_HIDE].count, MOVED_SAMPLES},
        {"-g", settings->is_tree, CHAINS},
        {"--callers", settings->callers_of, CHAINS | DIRECTION, DIRECTION},
        {"--callees", settings->callees_of, CHAINS | DIRECTION, DIRECTION},
        {"-f folded", pmu_job_format_is(job, "folded"), CHAINS | OUTPUT, ARRANGEMENT},
        {"-f svg", pmu_job_format_is(job, "svg") && !is_timeline(job, settings), CHAINS | OUTPUT,
         ARRANGEMENT},
        {"a timeline", is_timeline(job, settings), KEYS | OUTPUT, CHAINS | TABLE},
        {"-o", job->output_path, OUTPUT},
        {"--fields", arrangement->fields.count, TABLE},
        {"--sort-by", arrangement->sort_by.count, TABLE},
        {"--top", arrangement->top, TOP},
        {"--percent-limit", arrangement->percent_limit > 0, TABLE},
    };
    for (size_t a = 0; a < PMU_COUNT_OF(options); a++) {
        for (size_t b = 0; options[a].is_given && b < PMU_COUNT_OF(options); b++) {
            if (a != b && options[b].is_given && options[a].excludes & options[b].asks)
                return pmu_misuse("%s does not go with %s; leave one out", options[a].name,
                                  options[b].name);
        }
    }
    if (!settings->profile.by != !settings->baseline)
        return pmu_misuse("--by and --baseline go together");
    if (settings->baseline && (!pmu_job_format_is(job, "svg") || is_timeline(job, settings)))
        return pmu_misuse(
            "--by draws a flame graph, with -f svg; for a table, use pmu-ratio -s sym");
    if (settings->functions && !settings->is_annotated)
        return pmu_misuse("--functions needs --annotate");
    if (settings->profile.has_source && !settings->is_annotated && !settings->is_browser &&
        !pmu_list_has(&settings->profile.keys, "srcline"))
        return pmu_misuse("--source needs --annotate, --tui or the key 'srcline'");
    return NULL;
}

struct pmu_error *pmu_agg_run(struct pmu_job *job, void *context)
{
    struct pmu_agg_settings *settings = context;
    PMU_TRY(check_options(job, settings));
    job->notes_runs =
        (settings->is_annotated || settings->is_skid) && !pmu_format_is_for_people(job->format);
    if (settings->is_browser)
        return pmu_run_tui(job, &settings->profile);
    if (settings->is_annotated)
        return show_listing(job, settings);
    if (settings->is_skid)
        return show_skid(job);
    if (is_timeline(job, settings))
        return show_timeline(job, settings);
    if (settings->is_tree || settings->callers_of || settings->callees_of || is_stack_format(job))
        return show_graph(job, settings);
    return show_flat(job, settings);
}
