// --loops: a row for each loop.
#include "libtrace/reports/branches/loops.h"
#include "libtrace/reports/branches/row_builder.h"

enum {
    HEAD,
    BACK_EDGE,
    ITERATIONS,
    TRIP_MEAN,
    TRIP_NOTE,
    CYCLES_P50,
    INSNS,
    IPC,
    DSO,
    SYM,
    SRCLINE,
    END_SRCLINE,
    CYCLES_MEAN,
    TRIPS_SEEN,
    TRIP_ESTIMATE,
    PCT,
    TRIP_LO,
    TRIP_HI,
    EXITS_SEEN,
    DEPTH,
    OUTER,
    COLUMNS
};

static const struct pmu_column columns[COLUMNS] = {
    [HEAD] = {"head"},
    [BACK_EDGE] = {"back_edge"},
    [ITERATIONS] = PMU_SUM_COLUMN("iterations", PMU_COLUMN_COMPARED),
    [TRIP_MEAN] = PMU_FIGURE_COLUMN("trip_mean", 1, PMU_COLUMN_COMPARED),
    [TRIP_NOTE] = PMU_FIGURE_COLUMN("trip_note", 0, PMU_COLUMN_COMPARED),
    [CYCLES_P50] = PMU_FIGURE_COLUMN("cycles_p50", 0, PMU_COLUMN_COMPARED),
    [INSNS] = PMU_FIGURE_COLUMN("insns", 1, 0),
    [IPC] = PMU_FIGURE_COLUMN("ipc", 2, PMU_COLUMN_COMPARED),
    PMU_NAME_COLUMNS(DSO, ""),
    [END_SRCLINE] = {"end_srcline"},
    [CYCLES_MEAN] = PMU_FIGURE_COLUMN("cycles_mean", 2, 0),
    [TRIPS_SEEN] = PMU_SUM_COLUMN("trips_seen", 0),
    [TRIP_ESTIMATE] = PMU_FIGURE_COLUMN("trip_estimate", 1, 0),
    [PCT] = PMU_PCT_COLUMN(0),
    [TRIP_LO] = PMU_FIGURE_COLUMN("trip_lo", 1, PMU_COLUMN_COMPARED),
    [TRIP_HI] = PMU_FIGURE_COLUMN("trip_hi", 1, PMU_COLUMN_COMPARED),
    [EXITS_SEEN] = PMU_SUM_COLUMN("exits_seen", 0),
    [DEPTH] = PMU_FIGURE_COLUMN("depth", 0, 0),
    [OUTER] = PMU_FIGURE_COLUMN("outer", 0, 0),
};

static void find_items(struct pmu_row_builder *builder)
{
    PMU_AUTO(pmu_free_at) pmu_loop_vec loops = {0};
    pmu_find_loops(&builder->flow, &loops);
    if (loops.count && !pmu_is_summing(builder))
        pmu_notes_set(builder->notes, "callees", "in the cycles, not in insns or IPC");
    pmu_each (loop, &loops) {
        struct pmu_code_location head =
            pmu_code_location_at(builder->run, loop->module, loop->head);
        struct pmu_branch_sums sums = {loop->iterations, .trips = loop->entries,
                                       .exits = loop->exits};
        if (!pmu_add_item(builder, &(struct pmu_view_item){{head, head}, sums, .detail = loop}))
            continue;
        if (!head.symbol)
            pmu_notes_warn(builder->notes, "some loops lie in no known function, where a call or a "
                                           "return can pass for a back edge; give the program "
                                           "with --exe");
        else if (loop->is_nest_guessed)
            pmu_notes_warn(builder->notes,
                           "some nested loops were never seen to be entered; without "
                           "their code, one loop with an if can pass for two; give "
                           "the program with --exe");
    }
}

static const char *why_no_trips(const struct pmu_loop *loop)
{
    return !isnan(loop->trips.mean)    ? ""
           : loop->has_unclear_entries ? "unclear entries"
           : loop->entries             ? "no repeat seen"
                                       : "no entry seen";
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    const struct pmu_loop *loop = item->detail;
    struct pmu_cell row[COLUMNS] = {
        [ITERATIONS] = pmu_cell_count(item->sums.weight),
        [TRIPS_SEEN] = pmu_cell_count(item->sums.trips),
        [EXITS_SEEN] = pmu_cell_count(item->sums.exits),
    };
    if (loop) {
        struct pmu_code_location back_edge = pmu_code_location_of(builder->run, loop->back_edge);
        row[HEAD] = pmu_address_cell(builder, item->ends[0]);
        row[BACK_EDGE] = pmu_address_cell(builder, back_edge);
        row[TRIP_MEAN] = row[TRIP_ESTIMATE] = pmu_cell_real(loop->trips.mean);
        row[TRIP_LO] = pmu_cell_real(loop->trips.bounds.lo);
        row[TRIP_HI] = pmu_cell_real(loop->trips.bounds.hi);
        row[TRIP_NOTE] = pmu_table_text(builder->table, why_no_trips(loop));
        row[CYCLES_P50] = pmu_cell_count_if(loop->cycles_p50, loop->cycles_p50);
        row[INSNS] = pmu_cell_real(loop->insns);
        row[IPC] = pmu_cell_real(loop->ipc);
        pmu_name_cells(builder, &row[DSO], item->ends[0]);
        row[END_SRCLINE] = pmu_line_cell(builder, back_edge);
        row[CYCLES_MEAN] = pmu_cell_real(loop->cycles_mean);
        row[DEPTH] = pmu_cell_count(loop->depth);
        if (loop->depth > 1)
            row[OUTER] = pmu_address_cell(
                builder, (struct pmu_code_location){loop->outer_head, loop->module});
    }
    pmu_add_row(builder, row);
}

const struct pmu_branch_view pmu_loops_view = {
    "loops",       PMU_DETAIL_LOOPS, columns,  COLUMNS,
    "cycles_mean", find_items,       add_rows, .lists_insns = true,
};
