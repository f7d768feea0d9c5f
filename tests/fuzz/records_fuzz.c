// The record reader. A checksum would stop nearly every mutation at the door, so the input is read
// twice: as it is, and with its checksums made right.
#include <sys/mman.h>
#include <unistd.h>

#include "formats/read/importer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/model/names.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/stream/writer.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_CHUNKS = 64
}; // each may stand for 131,072 rows

static struct pmu_error *look_up_names(struct pmu_sink *sink, struct pmu_run *run)
{
    PMU_AUTO_BUFFER text = {0};
    for (pmu_id id = 0; id < PMU_MIN(run->catalog.locations.count, 100); id++) {
        pmu_put_symbol_name(&text, run, id);
        pmu_put_source_line(&text, run, pmu_naming_of(run, id).scope);
        pmu_code_at(run, run->catalog.locations.at[id].module, pmu_recorded_address(run, 0, id));
    }
    return pmu_send_end(sink->next, run);
}

static void read_and_write(struct pmu_span bytes)
{
    static const struct pmu_sink_ops ops = {.end = look_up_names};
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    PMU_AUTO_SINK *writer =
        pmu_writer_create(&(struct pmu_writer_options){.recompress = true}, &output);
    struct pmu_sink sink = {&ops, writer, writer->wants};
    struct pmu_import import = {input, NULL, &(struct pmu_import_options){.salvage = true}, &sink};
    pmu_error_destroy(pmu_import(&import, "pmu"));
}

// Stored totals are read only from a file, in which the reader can look ahead.
static void read_totals(struct pmu_span bytes, pmu_wants wants)
{
    static const struct pmu_sink_ops end_ops = {0}, ops = {.end = look_up_names};
    PMU_AUTO_CLOSE int fd = memfd_create("records", 0);
    if (!pmu_write_fully(fd, bytes) || lseek(fd, 0, SEEK_SET) != 0)
        abort();
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(fd);
    struct pmu_sink sink = {&ops, &(struct pmu_sink){&end_ops}, wants};
    struct pmu_import import = {input, NULL, &(struct pmu_import_options){0}, &sink};
    pmu_error_destroy(pmu_import(&import, "pmu"));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_and_write(pmu_span(bytes, size));
    PMU_AUTO_BUFFER mended = {0};
    struct pmu_cursor cursor = pmu_cursor_little_endian(pmu_span(bytes, size));
    uint64_t checksum = 0;
    for (int chunk = 0; chunk < MOST_CHUNKS; chunk++) {
        struct pmu_span type = pmu_read_bytes(&cursor, PMU_CHUNK_TYPE_SIZE);
        struct pmu_span payload = pmu_read_bytes(&cursor, pmu_read_u32(&cursor));
        pmu_read_u64(&cursor);
        if (!cursor.overrun)
            checksum = pmu_put_chunk(&mended, type.at, payload, checksum);
    }
    read_and_write(pmu_buffer_span(&mended));
    read_totals(pmu_buffer_span(&mended), PMU_WANT_TOTALS);
    read_totals(pmu_buffer_span(&mended), PMU_WANT_TOTALS | PMU_WANT_ADDRESSES);
    read_totals(pmu_buffer_span(&mended), PMU_WANT_CHECK | PMU_ALL_FIELDS);
    return 0;
}
