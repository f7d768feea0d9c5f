// A stored aggregate, without the compression and the checksums that would stop most mutations.
// Each row is the number of its part, and then its members in LEB128; a text is a size and bytes.
#include "libtrace/base/cursor.h"
#include "libtrace/reports/profile/flat.h"
#include "libtrace/stream/aggregates.h"
#include "tests/fuzz/branch_views.h"

// Keeps ids and enumerations in range, as the reader does.
static void read_row(struct pmu_cursor *cursor, const struct pmu_run *run,
                     struct pmu_stored_aggregate *stored)
{
    enum pmu_aggregate_part part = pmu_read_varint(cursor) % PMU_STORED_PARTS;
    const struct pmu_layout *layout = &pmu_aggregate_layouts[part];
    PMU_AUTO_FREE char *row = pmu_alloc(1, layout->row_size);
    for (const struct pmu_member *member = layout->members;
         member < layout->members + layout->member_count; member++) {
        uint64_t number = pmu_read_varint(cursor);
        uint64_t limit = member->refers_to ? run->catalog.edges.count : member->limit;
        uint32_t narrow = (uint32_t)(limit ? number % limit : number);
        struct pmu_span text = pmu_read_bytes(cursor, member->is_span ? number % 64 : 0);
        const void *value = member->is_span                  ? (void *)&text
                            : member->size == sizeof(narrow) ? (void *)&narrow
                                                             : &number;
        memcpy(row + member->offset, value, member->size);
    }
    if (!cursor->overrun)
        pmu_stored_aggregate_add(stored, part, pmu_span(row, layout->row_size));
}

static struct pmu_error *send_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_span bytes)
{
    PMU_AUTO_STORED stored = {0};
    for (struct pmu_cursor cursor = pmu_cursor_little_endian(bytes); cursor.left;)
        read_row(&cursor, run, &stored);
    PMU_AUTO_AGGREGATE aggregate = {0};
    PMU_TRY(pmu_load_aggregate(&stored, &aggregate));
    PMU_AUTO_STORED again = {0};
    pmu_store_aggregate(&aggregate, &again);
    if (aggregate.branches.are_kept)
        return pmu_send_aggregate(sink, run, &aggregate);
    PMU_AUTO_TABLE table = {0};
    return pmu_table_of_partial(&aggregate, &table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    report_on_part(send_aggregate, pmu_span(bytes, size));
    return 0;
}
