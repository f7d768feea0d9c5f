// What the targets for hardware traces share.
#pragma once

#include "formats/read/importer.h"
#include "libtrace/stages/account.h"
#include "libtrace/stream/writer.h"
#include "libtrace/trace/stage.h"
#include "tests/fuzz/fuzz.h"

// Sends the bytes through the trace's stages, and writes the result in our format.
static inline bool decode_traces(struct pmu_span bytes, const char *kind, struct pmu_output *output)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    struct pmu_symbolizer_options symbols = {.embed = PMU_EMBED_NAMES};
    PMU_AUTO_SINK *writer = pmu_writer_create(&(struct pmu_writer_options){0}, output);
    PMU_AUTO_SINK *audit = pmu_accountant_create(&notes, NULL, writer);
    PMU_AUTO_SINK *stage = pmu_trace_stage_create(PMU_TRACE_DECODED, &symbols, &notes, audit);
    struct pmu_import_options options = {0};
    struct pmu_error *error = pmu_import(&(struct pmu_import){input, NULL, &options, stage}, kind);
    bool is_read = !error;
    pmu_error_destroy(error);
    return is_read;
}

// What one pass makes of a perf.data must get through a second. False if the first refuses it.
static inline bool fuzz_trace(struct pmu_span perf_data)
{
    PMU_AUTO(pmu_output_deinit) struct pmu_output first = {.fd = -1};
    PMU_AUTO(pmu_output_deinit) struct pmu_output second = {.fd = -1};
    if (!decode_traces(perf_data, pmu_perf_data_importer.name, &first))
        return false;
    if (!decode_traces(pmu_buffer_span(&first.pending), pmu_records_importer.name, &second))
        abort();
    return true;
}
