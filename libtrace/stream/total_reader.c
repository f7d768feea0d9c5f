#include "libtrace/stream/total_reader.h"

#include "libtrace/stream/chunk.h"

void pmu_total_reader_deinit(struct pmu_total_reader *reader)
{
    pmu_function_totals_deinit(&reader->function_difference);
}

// A hardware trace needs its samples, as it may be decoded anew.
static const struct pmu_layout *find_totals(const struct pmu_total_reader *reader,
                                            struct pmu_input *input)
{
    if (!pmu_takes_totals(reader->wants) || !pmu_run_fact(reader->run, PMU_FACT_SYMBOLIZED) ||
        pmu_run_fact(reader->run, PMU_FACT_TRACE))
        return NULL;
    const char *end = pmu_end_layout.type;
    if (!(reader->wants & (PMU_WANT_ADDRESSES | PMU_WANT_LINES | PMU_WANT_SOURCE)) &&
        pmu_find_chunk_ahead(input, pmu_function_total_layout.type, end, NULL))
        return &pmu_function_total_layout;
    return pmu_find_chunk_ahead(input, pmu_total_layout.type, end, NULL) ? &pmu_total_layout : NULL;
}

const struct pmu_layout *pmu_choose_totals(struct pmu_total_reader *reader, struct pmu_input *input)
{
    if (!reader->has_chosen)
        reader->chosen = find_totals(reader, input);
    reader->has_chosen = true;
    return reader->chosen;
}

bool pmu_skips_totals(const struct pmu_total_reader *reader, const struct pmu_layout *layout)
{
    return (layout == &pmu_total_layout || layout == &pmu_function_total_layout) &&
           layout != reader->chosen && !(reader->wants & PMU_WANT_CHECK);
}

struct pmu_error *pmu_read_totals(struct pmu_total_reader *reader, const struct pmu_total_row *rows,
                                  size_t count, struct pmu_batch *batch)
{
    pmu_totals_to_batch(&reader->run->catalog, rows, count, batch);
    pmu_each (samples, &batch->samples)
        if (!*samples || __builtin_add_overflow(reader->samples, *samples, &reader->samples))
            return pmu_damaged("a total is out of range");
    reader->has_totals = true;
    if (reader->wants & PMU_WANT_CHECK) {
        reader->difference -= pmu_totals_fingerprint(&reader->run->catalog, batch);
        pmu_function_totals_add(&reader->function_difference, reader->run, rows, count);
    }
    return NULL;
}

struct pmu_error *pmu_read_function_totals(struct pmu_total_reader *reader,
                                           const struct pmu_function_total *rows, size_t count,
                                           struct pmu_batch *batch)
{
    if (reader->wants & PMU_WANT_CHECK) {
        reader->has_function_totals = true;
        pmu_function_totals_subtract(&reader->function_difference, rows, count);
        return NULL;
    }
    PMU_AUTO_FREE struct pmu_total_row *located = pmu_resize(NULL, count, sizeof(*located));
    for (size_t i = 0; i < count; i++)
        located[i] = pmu_locate_function_total(&reader->run->catalog, &rows[i]);
    return pmu_read_totals(reader, located, count, batch);
}

void pmu_expect_in_totals(struct pmu_total_reader *reader, const struct pmu_batch *batch)
{
    if (reader->wants & PMU_WANT_CHECK)
        reader->difference += pmu_totals_fingerprint(&reader->run->catalog, batch);
}

struct pmu_error *pmu_check_totals(const struct pmu_total_reader *reader, uint64_t samples)
{
    if ((reader->has_totals && (reader->samples != samples || reader->difference)) ||
        (reader->has_function_totals &&
         !pmu_function_totals_are_zero(&reader->function_difference)))
        return pmu_damaged("the stored totals differ from the samples");
    return NULL;
}
