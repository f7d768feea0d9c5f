// The columns of a stored aggregate's chunks.
#include "libtrace/stream/aggregate_rows.h"
#include "libtrace/stream/members.h"

static const struct pmu_member span_members[] = {{0, sizeof(struct pmu_span), .is_span = true}};

static const struct pmu_member note_members[] = {
    AT_MOST(pmu_note_row, kind, PMU_NOTE_WARNING),
    BYTES(pmu_note_row, key),
    NUMBER(pmu_note_row, total),
    BYTES(pmu_note_row, text),
};

static const struct pmu_member stored_value_members[] = {
    BYTES(pmu_stored_value, name),
    BYTES(pmu_stored_value, qualifier),
    BYTES(pmu_stored_value, module),
};

static const struct pmu_member stored_cell_members[] = {NUMBER(pmu_stored_cell, value)};

static const struct pmu_member stored_event_members[] = {
    BYTES(pmu_stored_event, name),     BYTES(pmu_stored_event, unit),
    NUMBER(pmu_stored_event, samples), NUMBER(pmu_stored_event, period),
    NUMBER(pmu_stored_event, exact),
};

static const struct pmu_member stored_sum_members[] = {
    NUMBER(pmu_stored_sum, event),    NUMBER(pmu_stored_sum, row),
    NUMBER(pmu_stored_sum, samples),  NUMBER(pmu_stored_sum, period),
    NUMBER(pmu_stored_sum, children),
};

static const struct pmu_member stored_bin_members[] = {
    NUMBER(pmu_stored_bin, series),
    NUMBER(pmu_stored_bin, row),
    NUMBER(pmu_stored_bin, value),
    NUMBER(pmu_stored_bin, count),
};

static const struct pmu_member stored_line_members[] = {
    NUMBER(pmu_stored_line, row),
    BYTES(pmu_stored_line, text),
};

static const struct pmu_member source_members[] = {
    NUMBER(pmu_stack_source, row),
    NUMBER(pmu_stack_source, event),
    NUMBER(pmu_stack_source, filter),
};

static const struct pmu_member sequence_members[] = {
    NUMBER(pmu_stored_sequence, at[0]), NUMBER(pmu_stored_sequence, at[1]),
    NUMBER(pmu_stored_sequence, at[2]), NUMBER(pmu_stored_sequence, at[3]),
    NUMBER(pmu_stored_sequence, at[4]), NUMBER(pmu_stored_sequence, at[5]),
    NUMBER(pmu_stored_sequence, at[6]), NUMBER(pmu_stored_sequence, at[7]),
};

static const struct pmu_member stored_tally_members[] = {
    NUMBER(pmu_stored_tally, source),          AT_MOST(pmu_stored_tally, kind, PMU_TALLY_KINDS - 1),
    ID(pmu_stored_tally, key.edge, PMU_EDGES), ID(pmu_stored_tally, key.other, PMU_EDGES),
    NUMBER(pmu_stored_tally, key.value),       NUMBER(pmu_stored_tally, count),
};

static const struct pmu_member stored_group_members[] = {
    NUMBER(pmu_stored_group, runs),
    AT_MOST(pmu_stored_group, certainty, PMU_RUNS_UNKNOWN),
    AT_MOST(pmu_stored_group, flags, 2 * PMU_RUNS_INTERRUPTED - 1),
    AT_MOST(pmu_stored_group, is_timed, 1),
    NUMBER(pmu_stored_group, start_ns),
    NUMBER(pmu_stored_group, elapsed_ns),
};

static const struct pmu_member stored_trait_members[] = {
    NUMBER(pmu_stored_trait, group),
    AT_MOST(pmu_stored_trait, is_event, 1),
    BYTES(pmu_stored_trait, key),
    BYTES(pmu_stored_trait, value),
};

static const struct pmu_member stored_end_members[] = {
    NUMBER(pmu_stored_end, interval),
    AT_MOST(pmu_stored_end, has_children, 1),
    AT_MOST(pmu_stored_end, is_inferred, 1),
    AT_MOST(pmu_stored_end, has_branches, 1),
};

const struct pmu_layout pmu_aggregate_layouts[PMU_STORED_PARTS] = {
    [PMU_STORED_KEYS] = {ROWS("AKEY", pmu_span, span_members)},
    [PMU_STORED_VALUES] = {ROWS("AVAL", pmu_stored_value, stored_value_members)},
    [PMU_STORED_ROWS] = {ROWS("AROW", pmu_stored_cell, stored_cell_members)},
    [PMU_STORED_EVENTS] = {ROWS("AEVT", pmu_stored_event, stored_event_members)},
    [PMU_STORED_SUMS] = {ROWS("ASUM", pmu_stored_sum, stored_sum_members)},
    [PMU_STORED_BINS] = {ROWS("ABIN", pmu_stored_bin, stored_bin_members)},
    [PMU_STORED_LINES] = {ROWS("ASRC", pmu_stored_line, stored_line_members)},
    [PMU_STORED_SOURCES] = {ROWS("ASTK", pmu_stack_source, source_members)},
    [PMU_STORED_SEQUENCES] = {ROWS("AVIS", pmu_stored_sequence, sequence_members)},
    [PMU_STORED_TALLIES] = {ROWS("ATLY", pmu_stored_tally, stored_tally_members),
                            .has_edges = true},
    [PMU_STORED_GROUPS] = {ROWS("ARUN", pmu_stored_group, stored_group_members)},
    [PMU_STORED_TRAITS] = {ROWS("ATRT", pmu_stored_trait, stored_trait_members)},
    [PMU_STORED_NOTES] = {ROWS("ANOT", pmu_note_row, note_members)},
    [PMU_STORED_END] = {ROWS("AGGR", pmu_stored_end, stored_end_members)},
};
