#include "libtrace/stream/aggregate_stage.h"

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/base/cursor.h"

// In format 1.0, records of this type hold the tallies, and the table after them has the notes.
enum {
    RECORD_OF_TALLIES = 0x4c425201,
    NUMBERS_OF_A_SEQUENCE = 7, // which stand for the value of a retired tally
};

struct stage {
    struct pmu_sink sink;
    struct pmu_aggregate aggregate; // of the records so far
};

static struct stage *stage_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct stage, sink);
}

static uint32_t read_below(struct pmu_cursor *cursor, uint64_t limit)
{
    uint64_t value = pmu_read_varint(cursor);
    if (value < limit)
        return (uint32_t)value;
    pmu_cursor_fail(cursor);
    return 0;
}

static const char *read_string(struct pmu_cursor *cursor, const struct pmu_run *run)
{
    return pmu_text(&run->catalog, read_below(cursor, run->catalog.strings.count));
}

static uint32_t read_value(struct pmu_cursor *cursor, enum pmu_tally_kind kind)
{
    for (size_t i = 1; pmu_tally_is_retired(kind) && i < NUMBERS_OF_A_SEQUENCE; i++)
        pmu_read_varint(cursor);
    return read_below(cursor, kind == PMU_TALLY_COUNTER ? PMU_STACK_COUNTERS : PMU_BIT(32));
}

// Each value of the tag that --by named is a row, with a group of runs.
static pmu_tuple row_of_variant(struct pmu_aggregate *aggregate, const char *tag, const char *value)
{
    struct pmu_tuples *tuples = &aggregate->tuples;
    if (!aggregate->branches.are_kept) {
        pmu_aggregate_init(aggregate);
        aggregate->branches.are_kept = aggregate->runs.is_inferred = true;
        if (*tag && strcmp(tag, "event") != 0 && strcmp(tag, PMU_RUN_SET_KEY) != 0)
            pmu_tuples_add_key(tuples, pmu_key_named(tag));
    }
    pmu_value_id id = pmu_value_of_text(tuples, pmu_span_of(value));
    pmu_tuple row = pmu_tuple_of_values(tuples, &id);
    pmu_aggregate_add_row(aggregate, row);
    if (aggregate->runs.groups.count < aggregate->rows.count) {
        struct pmu_run_group *group = pmu_run_table_add_group(&aggregate->runs);
        group->certainty = PMU_RUNS_UNKNOWN;
        if (tuples->keys.count)
            pmu_run_table_set(&aggregate->runs, &group->tags, pmu_span_of(tuples->keys.at->name),
                              pmu_span_of(value));
        pmu_set_tuple_of_group(aggregate, group);
    }
    return row;
}

static struct pmu_error *read_record(struct pmu_aggregate *aggregate, const struct pmu_run *run,
                                     struct pmu_span body)
{
    struct pmu_branch_tallies *branches = &aggregate->branches;
    struct pmu_cursor cursor = pmu_cursor_little_endian(body);
    struct pmu_event_total event = {read_string(&cursor, run), ""};
    struct pmu_stack_source source = {.filter = pmu_read_varint(&cursor)};
    const char *tag = read_string(&cursor, run);
    source.row = row_of_variant(aggregate, tag, read_string(&cursor, run));
    PMU_TRY(pmu_event_totals_add(&aggregate->events, event, &source.event));
    struct pmu_source_tallies *tallies = pmu_open_source(branches, source);
    while (cursor.left) {
        enum pmu_tally_kind kind = read_below(&cursor, PMU_TALLY_COUNTER + 1);
        struct pmu_tally_key key = {.edge = read_below(&cursor, run->catalog.edges.count)};
        key.other = read_below(&cursor, run->catalog.edges.count);
        key.value = read_value(&cursor, kind);
        uint64_t count = pmu_read_varint(&cursor);
        PMU_TRY(pmu_check_tally_room(branches, count));
        if (cursor.overrun || !count)
            continue;
        pmu_add_tally(branches, tallies, run, kind, key, count);
        if (kind == PMU_TALLY_COUNTER && key.value <= PMU_STACKS_SHARED)
            event.cost = (struct pmu_cost){event.cost.samples + count, 0, true};
    }
    if (cursor.overrun)
        return pmu_damaged("a record of branch tallies is malformed");
    pmu_cost_add(pmu_cost_at(&aggregate->own, source.event, source.row), event.cost);
    return pmu_event_totals_add(&aggregate->events, event, &source.event);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    if (records->type != RECORD_OF_TALLIES || !(sink->wants & PMU_WANT_TALLIES))
        return pmu_wants_records(sink->next->wants, run)
                   ? pmu_send_records(sink->next, run, records, count)
                   : NULL;
    for (size_t i = 0; i < count; i++)
        PMU_TRY(read_record(&stage_of(sink)->aggregate, run, records[i].body));
    return NULL;
}

static struct pmu_error *send_read_records(struct pmu_sink *sink, struct pmu_run *run,
                                           const struct pmu_notes *notes)
{
    PMU_AUTO_AGGREGATE aggregate = stage_of(sink)->aggregate;
    stage_of(sink)->aggregate = (struct pmu_aggregate){0};
    if (!aggregate.branches.are_kept)
        return NULL;
    pmu_notes_merge(&aggregate.notes, notes);
    aggregate.branches.carrier = run;
    return pmu_send_aggregate(sink->next, run, &aggregate);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_TRY(send_read_records(sink, run, &table->notes));
    return pmu_send_table(sink->next, run, table);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    if (aggregate->branches.are_kept && !(sink->wants & (PMU_WANT_TALLIES | PMU_WANT_COPY)))
        return NULL;
    aggregate->branches.carrier = run;
    return pmu_send_aggregate(sink->next, run, aggregate);
}

// A salvaged run may have lost its table.
static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    PMU_TRY(send_read_records(sink, run, &(struct pmu_notes){0}));
    return pmu_send_end(sink->next, run);
}

static void destroy(struct pmu_sink *sink)
{
    pmu_aggregate_deinit(&stage_of(sink)->aggregate);
    free(sink);
}

struct pmu_sink *pmu_tallies_stage_create(struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.records = take_records,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end,
                                            .destroy = destroy};
    struct stage *stage = PMU_NEW(struct stage);
    pmu_wants more = next->wants & PMU_WANT_TALLIES ? PMU_WANT_RECORDS | PMU_BRANCH_FIELDS : 0;
    stage->sink = (struct pmu_sink){&ops, next, next->wants | more};
    return &stage->sink;
}
