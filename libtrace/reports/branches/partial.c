#include "libtrace/reports/branches/partial.h"

#include "libtrace/base/cursor.h"

enum {
    FULL_RECORD_SIZE = PMU_MAX_RECORD_SIZE / 8
};

// So that a sum of cycles fits in 64 bits.
static const uint64_t most_counted = PMU_BIT(47);

// The positions of the findings, in an order that groups them by source and compresses well.
static int compare_findings(const void *left, const void *right, void *context)
{
    const struct pmu_finding *findings = context;
    const struct pmu_finding *a = &findings[*(const uint32_t *)left];
    const struct pmu_finding *b = &findings[*(const uint32_t *)right];
    return memcmp(a, b, sizeof(*a));
}

static struct pmu_error *send_body(struct pmu_sink *sink, struct pmu_run *run,
                                   struct pmu_buffer *body)
{
    struct pmu_record record = {
        .body = pmu_buffer_span(body),
        .type = PMU_RECORD_BRANCH_TALLIES,
        .pid = PMU_ABSENT,
        .tid = PMU_ABSENT,
        .cpu = PMU_ABSENT,
    };
    body->count = 0;
    return record.body.size ? pmu_send_records(sink, run, &record, 1) : NULL;
}

// So that the usual ways, which are short, take few bytes.
static uint32_t number_of_way(pmu_way way)
{
    return (((uint32_t)way << 1) ^ (way < 0 ? UINT32_MAX : 0)) + 1;
}

static pmu_way way_of_number(uint32_t number)
{
    return (pmu_way)(((number - 1) >> 1) ^ (number % 2 ? 0 : UINT32_MAX));
}

static void put_finding(struct pmu_buffer *body, const struct pmu_branch_profile *profile,
                        size_t position)
{
    const struct pmu_finding *finding = &profile->findings.at[position];
    pmu_put_varint(body, finding->kind);
    pmu_put_varint(body, finding->fact.edge);
    pmu_put_varint(body, finding->fact.other);
    if (finding->kind == PMU_TALLY_TRIP) {
        const struct pmu_stay *stay = &profile->stays.at[finding->fact.value];
        pmu_put_varint(body, number_of_way(stay->first));
        pmu_put_varint(body, number_of_way(stay->next));
        pmu_put_varint(body, stay->visits);
        for (size_t i = 0; i < PMU_STAY_OTHERS; i++)
            pmu_put_varint(body, number_of_way(stay->others[i]));
        pmu_put_varint(body, stay->has_more);
    } else {
        pmu_put_varint(body, finding->fact.value);
    }
    pmu_put_varint(body, profile->counts.at[position]);
}

static struct pmu_error *send_findings(const struct pmu_branch_profile *profile, pmu_id by,
                                       struct pmu_sink *sink)
{
    PMU_AUTO_FREE uint32_t *order = pmu_alloc(profile->findings.count, sizeof(*order));
    for (uint32_t i = 0; i < profile->findings.count; i++)
        order[i] = i;
    qsort_r(order, profile->findings.count, sizeof(*order), compare_findings, profile->findings.at);

    PMU_AUTO_BUFFER body = {0};
    for (size_t i = 0; i < profile->findings.count; i++) {
        const struct pmu_finding *finding = &profile->findings.at[order[i]];
        if (!i || finding->source != profile->findings.at[order[i - 1]].source ||
            body.count > FULL_RECORD_SIZE) {
            PMU_TRY(send_body(sink, profile->atlas.run, &body));
            const struct pmu_stack_source *source = &profile->sources.at[finding->source];
            uint64_t header[] = {source->event, source->filter, by, source->variant};
            for (size_t field = 0; field < PMU_COUNT_OF(header); field++)
                pmu_put_varint(&body, header[field]);
        }
        put_finding(&body, profile, order[i]);
    }
    return send_body(sink, profile->atlas.run, &body);
}

struct pmu_error *pmu_send_partial(struct pmu_branch_profile *profile,
                                   const struct pmu_table *table, struct pmu_sink *sink)
{
    struct pmu_run *run = profile->atlas.run;
    pmu_id by = pmu_intern_text(&run->catalog, profile->options.by ? profile->options.by : "");
    pmu_branch_profile_keep_tags(profile);
    pmu_run_set_fact(run, PMU_FACT_SYMBOLIZED, "code");
    PMU_TRY(pmu_send_begin(sink, run));
    PMU_TRY(send_findings(profile, by, sink));
    PMU_TRY(pmu_send_table(sink, run, table));
    PMU_TRY(pmu_send_end(sink, run));
    return pmu_send_finish(sink);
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

static uint32_t read_source(struct pmu_branch_profile *profile, const struct pmu_run *run,
                            struct pmu_cursor *cursor)
{
    const char *event = read_string(cursor, run);
    uint64_t filter = pmu_read_varint(cursor);
    const char *split_by = read_string(cursor, run);
    const char *variant = read_string(cursor, run);
    const char *by = profile->options.by;
    if (!by || strcmp(by, split_by) != 0)
        variant = by ? pmu_run_tag(run, by) : NULL;
    return pmu_branch_profile_source(profile, event, filter, variant);
}

static uint32_t read_value(struct pmu_branch_profile *profile, struct pmu_cursor *cursor,
                           enum pmu_tally_kind kind)
{
    if (kind != PMU_TALLY_TRIP)
        return read_below(cursor, kind == PMU_TALLY_COUNTER ? PMU_STACK_COUNTERS : PMU_BIT(32));
    struct pmu_stay stay = {.first = way_of_number(read_below(cursor, PMU_BIT(32)))};
    stay.next = way_of_number(read_below(cursor, PMU_BIT(32)));
    stay.visits = read_below(cursor, PMU_BIT(32));
    for (size_t i = 0; i < PMU_STAY_OTHERS; i++)
        stay.others[i] = way_of_number(read_below(cursor, PMU_BIT(32)));
    stay.has_more = read_below(cursor, 2);
    return pmu_set_intern(&profile->stays, &stay);
}

struct pmu_error *pmu_read_partial(struct pmu_branch_profile *profile, const struct pmu_run *run,
                                   struct pmu_span body)
{
    struct pmu_cursor cursor = pmu_cursor_little_endian(body);
    struct pmu_finding finding = {.source = read_source(profile, run, &cursor)};
    while (cursor.left) {
        finding.kind = read_below(&cursor, PMU_TALLY_KINDS);
        finding.fact.edge = read_below(&cursor, run->catalog.edges.count);
        finding.fact.other = read_below(&cursor, run->catalog.edges.count);
        finding.fact.value = read_value(profile, &cursor, finding.kind);
        uint64_t count = pmu_read_varint(&cursor);
        if (count > most_counted || profile->total + count > most_counted)
            return pmu_fail("the partial results count over 2^47 branches, which is the limit");
        if (!cursor.overrun && count)
            pmu_branch_profile_count(profile, run, finding, count);
    }
    return cursor.overrun ? pmu_damaged("a record of branch tallies is malformed") : NULL;
}
