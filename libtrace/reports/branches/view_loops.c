// --loops: a row for each loop.
#include "libtrace/reports/branches/draft.h"
#include "libtrace/reports/branches/loops.h"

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
    [END_SRCLINE] = {"end_srcline", .flags = PMU_COLUMN_FINE},
    [CYCLES_MEAN] = PMU_FIGURE_COLUMN("cycles_mean", 2, 0),
    [TRIPS_SEEN] = PMU_SUM_COLUMN("trips_seen", PMU_COLUMN_FINE),
    [TRIP_ESTIMATE] = PMU_FIGURE_COLUMN("trip_estimate", 1, 0),
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_FINE),
};

static struct pmu_spot head_of(const struct pmu_draft *draft, const struct pmu_loop *loop)
{
    return pmu_spot_at(draft->run, loop->module, loop->head);
}

static void add_rows(struct pmu_draft *draft)
{
    PMU_AUTO(pmu_free_at) pmu_loop_vec loops = {0};
    pmu_find_loops(&draft->flow, &loops);
    if (loops.count)
        pmu_notes_set(draft->notes, "callees",
                      "in cycles_p50 and cycles_mean, not in insns or ipc");
    uint64_t total = 0;
    pmu_each (loop, &loops)
        total += pmu_draft_has(draft, head_of(draft, loop)) ? loop->iterations : 0;

    pmu_each (loop, &loops) {
        struct pmu_spot head = head_of(draft, loop);
        struct pmu_spot back_edge = pmu_spot_of(draft->run, loop->back_edge);
        if (!pmu_draft_has(draft, head) ||
            !pmu_draft_begin(draft, (struct pmu_subject){head, head, loop->iterations}))
            continue;
        struct pmu_cell *row = pmu_draft_add_row(draft);
        row[HEAD] = pmu_draft_address(draft, head);
        row[BACK_EDGE] = pmu_draft_address(draft, back_edge);
        row[ITERATIONS] = pmu_cell_count(loop->iterations);
        row[TRIP_MEAN] = pmu_cell_real(loop->trip_mean);
        row[TRIP_NOTE] = pmu_table_text(draft->table, loop->is_lower_bound ? "lower bound" : "");
        row[CYCLES_P50] = pmu_cell_count_if(loop->cycles_p50, loop->cycles_p50);
        row[INSNS] = pmu_cell_real(loop->insns);
        row[IPC] = pmu_cell_real(loop->ipc);
        pmu_draft_name(draft, &row[DSO], head);
        row[END_SRCLINE] = pmu_draft_line(draft, back_edge);
        row[CYCLES_MEAN] = pmu_cell_real(loop->cycles_mean);
        row[TRIPS_SEEN] = pmu_cell_count(loop->trips_seen);
        row[TRIP_ESTIMATE] =
            pmu_cell_real(loop->entries > 0 ? (double)loop->iterations / loop->entries : NAN);
        row[PCT] = pmu_cell_percent(loop->iterations, total);
        if (!head.symbol)
            pmu_notes_warn(draft->notes, "some loops lie in no known function, where a call or a "
                                         "return can pass for a back edge; give the program "
                                         "with --exe");
        else if (loop->is_nest_guessed)
            pmu_notes_warn(draft->notes, "some nested loops were never seen to be entered; without "
                                         "their code, one loop with an if can pass for two; give "
                                         "the program with --exe");
    }
}

const struct pmu_branch_view pmu_loops_view = {
    "loops", PMU_DETAIL_LOOPS, false, columns, COLUMNS, "cycles_mean", add_rows,
};
