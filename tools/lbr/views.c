#include "tools/lbr/views.h"

#include "formats/write/chart/charts.h"
#include "formats/write/chart/dot.h"
#include "formats/write/chart/render.h"
#include "formats/write/layout/branches.h"
#include "libtrace/reports/branches/collector.h"
#include "tools/lbr/compilers.h"

enum {
    USUAL_PANELS = 4
};

static struct pmu_error *choose_view(const struct pmu_job *job, struct pmu_branch_request *request)
{
    const struct pmu_branch_view *drawn = pmu_is_chart_format(job->format) ? &pmu_hist_view
                                          : pmu_job_format_is(job, "dot")  ? &pmu_basic_blocks_view
                                                                           : NULL;
    // A graph shows edges, branches and loops at once, so it serves for any of those views.
    bool is_graph = drawn == &pmu_basic_blocks_view && request->view != &pmu_hist_view &&
                    request->view != &pmu_calls_view;
    if (drawn && (!request->view || request->view == &pmu_blocks_view || is_graph))
        request->view = drawn;
    if (!request->view)
        request->view = request->sort.count ? &pmu_edges_view : &pmu_blocks_view;

    const struct pmu_branch_view *view = request->view;
    if (drawn && view != drawn)
        return pmu_misuse("-f %s draws --%s, not --%s", job->format, drawn->name, view->name);
    const struct pmu_arrangement *asked = &job->arrangement;
    if (drawn && (asked->fields.count || asked->sort_by.count || asked->percent_limit > 0 ||
                  request->sort.count))
        return pmu_misuse("-f %s does not go with -s, --fields, --sort-by or --percent-limit; pick "
                          "with --top, --start or -S",
                          job->format);
    if (request->disassembles && request->sort.count)
        return pmu_misuse("--disasm does not go with -s; to order rows, use --sort-by");
    if (request->disassembles && view != &pmu_blocks_view && view != &pmu_basic_blocks_view)
        return pmu_misuse("--disasm goes with --blocks or --basic-blocks, not --%s", view->name);
    if (request->by && pmu_job_format_is(job, "dot"))
        return pmu_misuse("a graph shows one variant; pick it with --where in place of --by");
    if (request->baseline && (!request->by || !view->measure))
        return pmu_misuse("--baseline needs --by, and does not go with --hist");
    return NULL;
}

// Rows go in order of time if -s has that key. Beside another key, --top is of each interval.
static void order_by_time(struct pmu_arrangement *arrangement, struct pmu_branch_request *request)
{
    if (request->by && strcmp(request->by, "time") == 0)
        return;
    if (request->interval && !pmu_list_has(&request->sort, "time"))
        pmu_list_add(&request->sort, pmu_span_of("time"));
    if (pmu_list_has(&request->sort, "time") && !arrangement->sort_by.count) {
        pmu_list_add(&arrangement->sort_by, pmu_span_of("time"));
        arrangement->top_within = request->sort.count > 1 ? "time" : NULL;
    }
}

static bool names_any(const struct pmu_list *columns, const char *part)
{
    pmu_each (name, columns)
        if (strstr(*name, part))
            return true;
    return false;
}

static enum pmu_source_detail lines_needed(const struct pmu_job *job,
                                           const struct pmu_branch_request *request)
{
    const struct pmu_branch_view *view = request->view;
    const struct pmu_list *shown = request->sort.count ? &request->sort : &job->arrangement.fields;
    if (request->is_partial || names_any(&request->sort, "inline"))
        return PMU_INLINE_CHAINS;
    if (request->disassembles)
        return PMU_ALL_LINES;
    bool lines_up = request->by && !request->sort.count;
    if (shown->count && !lines_up && !names_any(shown, "srcline") &&
        !names_any(&job->arrangement.sort_by, "srcline"))
        return PMU_NO_LINES;
    return view == &pmu_basic_blocks_view || view == &pmu_branches_view || view == &pmu_loops_view
               ? PMU_ALL_LINES
               : PMU_LINES_OF_LOCATIONS;
}

static struct pmu_error *read_profile(struct pmu_job *job, struct pmu_branch_request *request,
                                      struct pmu_branch_profile *profile)
{
    // These pick the code to report on, wherever the samples that saw it were taken.
    struct pmu_filter of_code = {.modules = job->filter.modules, .symbols = job->filter.symbols};
    if (!pmu_filter_is_empty(&of_code))
        PMU_TRY(pmu_conditions_init(&request->selection.conditions, &of_code));
    pmu_list_deinit(&job->filter.modules);
    pmu_list_deinit(&job->filter.symbols);

    PMU_TRY(pmu_set_branch_keys(profile, request));
    job->joins_core_types &= !profile->keeps_events_apart;
    PMU_AUTO_SINK *collector =
        pmu_branch_collector_create(profile, &job->notes, job->filter.events.count);
    return pmu_job_read(job, collector);
}

static struct pmu_error *write_graph(struct pmu_job *job, struct pmu_selection *selection,
                                     struct pmu_branch_profile *profile)
{
    bool names_functions =
        selection->starts.count || (selection->conditions.count &&
                                    pmu_condition_is_set(&selection->conditions.at[PMU_BY_SYMBOL]));
    uint64_t limit = job->arrangement.top ? job->arrangement.top : names_functions ? UINT64_MAX : 1;
    PMU_AUTO(pmu_graph_deinit) struct pmu_graph graph = {0};
    PMU_TRY(pmu_branch_graph(profile, selection, limit, &graph, &job->notes));
    pmu_put_graph(&pmu_job_output(job)->pending, &graph, &job->notes, job->render.caption);
    return NULL;
}

static struct pmu_error *write_plot(struct pmu_job *job, struct pmu_table *table)
{
    if (!table->row_count)
        return pmu_fail("no timed range is selected, so there is nothing to plot; see --blocks");
    pmu_keep_top_ranks(table, job->arrangement.top ? job->arrangement.top : USUAL_PANELS, NULL);
    PMU_AUTO_CHART chart = {0};
    PMU_TRY(pmu_chart_latencies(&chart, table));
    return pmu_render_chart(&pmu_job_output(job)->pending, job->format, &chart, &job->render,
                            &job->notes);
}

// Sorts and cuts now, since the layouts must come after that, and leaves --fields to be done.
static struct pmu_error *sort_and_cut(struct pmu_arrangement *arrangement, struct pmu_table *table,
                                      bool top_counts_ranks)
{
    struct pmu_arrangement first = {.sort_by = arrangement->sort_by,
                                    .top = top_counts_ranks ? 0 : arrangement->top,
                                    .percent_limit = arrangement->percent_limit,
                                    .top_within = arrangement->top_within};
    PMU_TRY(pmu_table_arrange(table, &first));
    if (top_counts_ranks)
        pmu_keep_top_ranks(table, arrangement->top, arrangement->top_within);
    pmu_list_deinit(&arrangement->sort_by);
    *arrangement = (struct pmu_arrangement){.fields = arrangement->fields};
    return NULL;
}

static void lay_out_for_people(const struct pmu_job *job, const struct pmu_branch_request *request,
                               struct pmu_table *table)
{
    if (request->splits_places)
        pmu_lay_out_branches(table, request, pmu_job_format_is(job, "text"));
    if (!job->arrangement.fields.count || pmu_list_has(&job->arrangement.fields, "disasm"))
        pmu_spread_disassembly(table);
}

// It has only the notes on the input. The report's own would be counted again in a merge.
static struct pmu_error *write_partial(struct pmu_job *job, struct pmu_branch_profile *profile,
                                       struct pmu_table *table)
{
    PMU_TRY(pmu_table_arrange(table, &job->arrangement));
    pmu_notes_deinit(&table->notes);
    table->notes = (struct pmu_notes){0};
    pmu_notes_merge(&table->notes, &job->notes);
    pmu_notes_merge(&profile->aggregate.notes, &job->notes);
    pmu_note_branch_table(profile, table);
    pmu_each (column, &table->columns)
        column->flags &= ~(unsigned)PMU_BRANCH_COLUMN_FLAGS;
    pmu_make_private(&job->destination.contents, pmu_job_output(job)->fd); // it holds machine code
    PMU_AUTO_SINK *writer = pmu_writer_create(&job->writer, pmu_job_output(job));
    return pmu_send_partial(profile, table, writer);
}

static struct pmu_error *write_report(struct pmu_job *job, struct pmu_branch_request *request,
                                      struct pmu_branch_profile *profile, struct pmu_table *table)
{
    if (pmu_is_chart_format(job->format))
        return write_plot(job, table);
    PMU_TRY(sort_and_cut(&job->arrangement, table, request->by || request->view == &pmu_hist_view));
    if (request->is_partial)
        return write_partial(job, profile, table);
    if (pmu_format_is_for_people(job->format))
        lay_out_for_people(job, request, table);
    else
        pmu_note_branch_table(profile, table);
    return pmu_job_write_table(job, table);
}

static struct pmu_error *write_for_compiler(struct pmu_job *job, struct pmu_branch_request *request,
                                            const struct pmu_compiler_format *format)
{
    PMU_TRY(pmu_prepare_for_compiler(job, request));
    PMU_AUTO(pmu_branch_profile_deinit) struct pmu_branch_profile profile = {0};
    pmu_branch_profile_init(&profile, format->detail, format->lines);
    profile.drops_timing = format->detail < PMU_DETAIL_LOOPS;
    PMU_TRY(read_profile(job, request, &profile));
    return format->write(job, &profile, &request->selection);
}

struct pmu_error *pmu_lbr_run(struct pmu_job *job, void *settings)
{
    struct pmu_branch_request *request = settings;
    request->is_partial = pmu_job_format_is(job, "pmu");
    const struct pmu_compiler_format *compiler_format = pmu_compiler_format_of(job);
    if (compiler_format)
        return write_for_compiler(job, request, compiler_format);
    order_by_time(&job->arrangement, request);
    PMU_TRY(choose_view(job, request));
    request->splits_places =
        pmu_format_is_for_people(job->format) && !job->arrangement.fields.count;

    PMU_AUTO(pmu_branch_profile_deinit) struct pmu_branch_profile profile = {0};
    pmu_branch_profile_init(&profile,
                            request->is_partial ? PMU_DETAIL_LOOPS : pmu_detail_of_request(request),
                            lines_needed(job, request));
    PMU_TRY(read_profile(job, request, &profile));
    if (pmu_job_format_is(job, "dot"))
        return write_graph(job, &request->selection, &profile);

    PMU_AUTO_TABLE table = {0};
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes own_notes = {0};
    struct pmu_notes *notes = request->is_partial ? &own_notes : &job->notes;
    PMU_TRY(pmu_branch_report(&profile, request, &table, notes));
    PMU_TRY(write_report(job, request, &profile, &table));
    pmu_notes_merge_warnings(&job->notes, &own_notes);
    return NULL;
}
