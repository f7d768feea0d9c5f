#include "libtrace/trace/earlier_pass.h"

#include "libtrace/model/trace_findings.h"
#include "libtrace/stream/samples.h"
#include "libtrace/trace/pt_rows.h"

// What waits is a series of batches, each this and then its columns.
struct header {
    pmu_fields fields;
    size_t rows, branches;
};

void pmu_earlier_pass_deinit(struct pmu_earlier_pass *earlier)
{
    pmu_spill_buffer_deinit(&earlier->waiting);
    pmu_vec_deinit(&earlier->had_code);
    pmu_batch_deinit(&earlier->whole);
    pmu_batch_deinit(&earlier->part);
}

static size_t column_size(const struct pmu_batch *batch, enum pmu_field field)
{
    return pmu_batch_length(batch, field) * pmu_field_info[field].width;
}

static struct pmu_error *keep(struct pmu_earlier_pass *earlier, const struct pmu_batch *batch)
{
    if (!batch->count)
        return NULL;
    struct header header = {batch->fields & (PMU_CORE_FIELDS | PMU_PT_COLUMNS), batch->count,
                            batch->branch_total};
    PMU_TRY(pmu_spill_buffer_put(&earlier->waiting, pmu_span(&header, sizeof(header))));
    pmu_each_field (field, header.fields)
        PMU_TRY(pmu_spill_buffer_put(&earlier->waiting, pmu_span(pmu_batch_column(batch, field),
                                                                 column_size(batch, field))));
    return NULL;
}

static const struct pmu_batch *pick(struct pmu_earlier_pass *earlier, const bool *rows)
{
    pmu_batch_reset(&earlier->part, 0);
    pmu_batch_append(&earlier->part, &earlier->whole, rows);
    return &earlier->part;
}

struct pmu_error *pmu_earlier_pass_take(struct pmu_earlier_pass *earlier,
                                        struct pmu_decoding *decoding,
                                        const struct pmu_batch *batch)
{
    struct pmu_catalog *catalog = &decoding->run->catalog;
    pmu_id events[PMU_PT_EVENTS];
    if (!pmu_pt_find_events(catalog, events))
        return pmu_send_samples(decoding->sink, decoding->run, batch);
    const struct pmu_batch *whole = &earlier->whole;
    PMU_TRY(pmu_batch_complete(batch, catalog, PMU_ALL_FIELDS, &earlier->whole));
    pmu_vec_extend_to(&earlier->had_code, catalog->modules.count);
    PMU_AUTO_FREE bool *is_picked = pmu_alloc(whole->count, sizeof(*is_picked));
    for (size_t row = 0; row < whole->count; row++) {
        for (size_t i = 0; i < PMU_PT_EVENTS; i++)
            is_picked[row] |= events[i] && whole->event[row] == events[i];
        if (is_picked[row] && whole->event[row] == events[PMU_PT_INSTRUCTIONS])
            earlier->had_code.at[catalog->locations.at[whole->location[row]].module] = true;
    }
    PMU_TRY(keep(earlier, pick(earlier, is_picked)));
    for (size_t row = 0; row < whole->count; row++)
        is_picked[row] = !is_picked[row];
    return pmu_send_samples(decoding->sink, decoding->run, pick(earlier, is_picked));
}

bool pmu_should_decode_again(const struct pmu_earlier_pass *earlier, struct pmu_decoding *decoding,
                             struct pmu_notes *notes)
{
    const struct pmu_catalog *catalog = &decoding->run->catalog;
    PMU_AUTO(pmu_pt_code_deinit) struct pmu_pt_code code = {decoding};
    // What did not fit may have been decoded with a file that nothing could prove wrong.
    uint64_t garbled = 0;
    pmu_run_fact_u64(decoding->run, PMU_FACT_TRACE_GARBLED, &garbled);
    bool gains = false, loses = false;
    for (pmu_id id = 1; id < catalog->modules.count && !gains; id++) {
        PMU_AUTO_FREE char *module = pmu_pt_describe_module(catalog, id);
        bool had_code = id < earlier->had_code.count && earlier->had_code.at[id];
        gains =
            !had_code && pmu_findings_mention(decoding->run, module) && pmu_pt_has_file(&code, id);
    }
    for (pmu_id id = 1; id < earlier->had_code.count && (gains || garbled); id++) {
        if (!earlier->had_code.at[id] || pmu_pt_has_file(&code, id))
            continue;
        PMU_AUTO_FREE char *module = pmu_pt_describe_module(catalog, id);
        if (gains)
            pmu_notes_warn(notes,
                           "the Intel PT trace is not decoded again, as that also takes %s; name "
                           "its file with --exe, --symfs or --debug-dir",
                           module);
        loses = true;
    }
    return (gains || garbled) && !loses;
}

struct pmu_error *pmu_earlier_pass_send(struct pmu_earlier_pass *earlier,
                                        struct pmu_decoding *decoding)
{
    struct pmu_batch *batch = &decoding->batch;
    PMU_TRY(pmu_spill_buffer_seal(&earlier->waiting));
    for (struct pmu_cursor rest = pmu_cursor(earlier->waiting.bytes, false); rest.left;) {
        struct header header;
        pmu_read_into(&rest, &header, sizeof(header));
        pmu_batch_reset(batch, header.fields);
        pmu_batch_reserve(batch, header.rows, header.branches);
        batch->count = header.rows;
        batch->branch_total = header.branches;
        pmu_each_field (field, header.fields)
            pmu_read_into(&rest, pmu_batch_column(batch, field), column_size(batch, field));
        PMU_TRY(pmu_decoding_send(decoding));
        pmu_spill_buffer_release(&earlier->waiting);
    }
    return NULL;
}
