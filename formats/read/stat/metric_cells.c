// The names and values of perf stat --metric-only, in whichever dialect.
#include "formats/read/stat/row.h"

bool pmu_stat_ends_phrase(struct pmu_span word)
{
    return pmu_span_is_one_of(word, "GHz cycle idle branches refs accesses hits retiring* "
                                    "speculation* bound*");
}

bool pmu_stat_is_label(struct pmu_span name)
{
    struct pmu_span unit, rest;
    if (pmu_span_cut_text(name, "  ", &unit, &rest))
        return !pmu_span_contains(unit, " ") && rest.size && !pmu_span_contains(rest, " ");
    if (pmu_span_cut_last(name, ' ', &unit, &rest))
        return pmu_span_contains(name, " of all ") ||
               pmu_span_is(name, "stalled cycles per insn") ||
               (pmu_stat_ends_phrase(rest) &&
                pmu_span_is_one_of(name, "insn* frontend* backend* bad*"));
    return pmu_span_is_one_of(name, "tma_* GHz retiring");
}

bool pmu_stat_is_value(struct pmu_span cell)
{
    struct pmu_decimal number;
    cell.size -= pmu_span_ends(cell, "%");
    return pmu_parse_ungrouped(cell, &number) || pmu_is_among(cell, "nan -nan inf");
}

enum pmu_stat_evidence pmu_stat_finish_columns(struct pmu_stat_row *row)
{
    static const char *const sets[] = {"cpu_set1", "cpu_set2", "cpu_set3", "cpu_set4"};
    row->problem = "its values have no names; leave out --metric-only";
    for (size_t i = 0; i < row->cell_count; i++)
        if (pmu_stat_is_value(row->cells[i]))
            return PMU_STAT_BROKEN;
    row->problem = "perf cut off its decimals, as under a decimal comma; run it with LC_ALL=C";
    for (struct pmu_stat_metric *metric = row->metrics; metric < row->metrics + row->metric_count;
         metric++) {
        if (metric->status == PMU_COUNT_OK && !row->has_decimals)
            return PMU_STAT_BROKEN;
        // A hybrid CPU has a metric once for each core type, and the log does not say which.
        size_t earlier = 0, all = 0;
        for (size_t i = 0; i < row->metric_count; i++) {
            all += pmu_span_equal(row->metrics[i].name, metric->name);
            earlier = &row->metrics[i] == metric ? all - 1 : earlier;
        }
        if (all > 1)
            metric->set = pmu_span_of(sets[PMU_MIN(earlier, PMU_COUNT_OF(sets) - 1)]);
    }
    return PMU_STAT_CONVINCING;
}
