#include "formats/read/perf/walk.h"

#include <inttypes.h>

#include "formats/read/perf/container.h"
#include "libtrace/base/output.h"

enum {
    FLUSH_SIZE = 1024 * 1024, // smaller rounds go together, to compress better
    UNPACK_SIZE = 128 * 1024,
    MAX_PRELUDE_SIZE = 16 * 1024 * 1024,
};

void pmu_perf_walk_deinit(struct pmu_perf_walk *walk)
{
    ZSTD_freeDStream(walk->stream);
    pmu_buffer_deinit(&walk->unpacked);
    pmu_close_at(&walk->spool);
}

static uint64_t payload_size(uint32_t type, struct pmu_cursor body)
{
    if (type == PMU_PERF_AUXTRACE)
        return pmu_read_u64(&body);
    return type == PMU_PERF_TRACING_DATA ? pmu_read_u32(&body) : 0;
}

// Finds the size of the first record. If that is more than the bytes at hand, it may yet grow, and
// `record` is not set.
static struct pmu_error *cut_record(const struct pmu_record_bytes *records, bool swapped,
                                    struct pmu_perf_record *record, size_t *size)
{
    struct pmu_span bytes = records->bytes;
    *size = PMU_RECORD_HEADER_SIZE;
    if (bytes.size < *size)
        return NULL;
    struct pmu_record_header header = pmu_load_header(bytes.at, swapped);
    size_t own_size = header.size;
    if (pmu_is_simpleperf_type(header.type))
        own_size |= (size_t)header.misc << 16;
    if (own_size < PMU_RECORD_HEADER_SIZE || header.type > PMU_PERF_MAX_TYPE)
        return pmu_damaged("offset %" PRIu64 ": %s", records->offset,
                           records->is_packed ? "compressed data holds something that is no record"
                                              : "these bytes are not a record");
    *size = own_size;
    if (bytes.size < *size)
        return NULL;
    struct pmu_span body = pmu_span_after(pmu_span_head(bytes, own_size), PMU_RECORD_HEADER_SIZE);
    uint64_t extra = payload_size(header.type, pmu_cursor(body, swapped));
    if (extra > PMU_PERF_MAX_PAYLOAD)
        return pmu_damaged("offset %" PRIu64
                           ": a piece of trace is longer than the limit of %d bytes",
                           records->offset, PMU_PERF_MAX_PAYLOAD);
    *size += (size_t)extra;
    *record = (struct pmu_perf_record){.body = pmu_span(body.at, body.size + (size_t)extra),
                                       .payload = pmu_span(body.at + body.size, (size_t)extra),
                                       .offset = records->offset,
                                       .type = header.type,
                                       .misc = header.misc};
    return NULL;
}

static bool is_compressed(uint32_t type)
{
    return type == PMU_PERF_COMPRESSED || type == PMU_PERF_COMPRESSED2;
}

static bool is_data(uint32_t type)
{
    return type == PERF_RECORD_SAMPLE || type == PMU_PERF_FINISHED_ROUND || type == PMU_PERF_STAT ||
           type == PMU_PERF_AUXTRACE || is_compressed(type);
}

struct pmu_error *pmu_perf_walk_prelude(struct pmu_perf_walk *walk, struct pmu_span head,
                                        uint64_t offset)
{
    walk->learnt_until = PMU_MAX(walk->learnt_until, offset);
    walk->wanted = 0;
    for (size_t done; (done = (size_t)(walk->learnt_until - offset)) < MAX_PRELUDE_SIZE;) {
        struct pmu_record_bytes rest = {pmu_span_after(head, done), walk->learnt_until};
        struct pmu_perf_record record = {0};
        size_t size = 0;
        struct pmu_error *damage = cut_record(&rest, walk->recording->swapped, &record, &size);
        // The walk will come to the damage too, after it has used what comes before.
        if (damage || is_data(record.type)) {
            pmu_error_destroy(damage);
            break;
        }
        if (size > rest.bytes.size) {
            walk->wanted = done + size;
            break;
        }
        walk->learnt_until += size;
        PMU_TRY(pmu_perf_learn_record(walk->recording, &record));
    }
    return NULL;
}

static struct pmu_error *walk_unpacked(struct pmu_perf_walk *walk, uint64_t offset)
{
    struct pmu_record_bytes records = {pmu_buffer_span(&walk->unpacked), offset, .is_packed = true};
    if (walk->spool < 0)
        PMU_TRY(pmu_perf_walk(walk, &records));
    else if (pmu_write_fully(walk->spool, records.bytes))
        records.bytes.size = 0;
    else
        return pmu_fail_errno("cannot unpack to a temporary file (set TMPDIR to move it)");
    if (records.bytes.at != walk->unpacked.at)
        memmove(walk->unpacked.at, records.bytes.at, records.bytes.size);
    walk->unpacked.count = records.bytes.size;
    return NULL;
}

static struct pmu_error *unpack(struct pmu_perf_walk *walk, const struct pmu_perf_record *record)
{
    struct pmu_cursor body = pmu_cursor(record->body, walk->recording->swapped);
    struct pmu_span piece = pmu_read_bytes(
        &body, record->type == PMU_PERF_COMPRESSED2 ? pmu_read_u64(&body) : body.left);
    if (body.overrun)
        return pmu_damaged("offset %" PRIu64 ": a compressed record is malformed", record->offset);
    if (!walk->stream && !(walk->stream = ZSTD_createDStream()))
        pmu_out_of_memory();
    ZSTD_inBuffer in = {piece.at, piece.size, 0};
    ZSTD_outBuffer out;
    do {
        pmu_vec_reserve(&walk->unpacked, UNPACK_SIZE);
        out = (ZSTD_outBuffer){walk->unpacked.at + walk->unpacked.count, UNPACK_SIZE, 0};
        size_t status = ZSTD_decompressStream(walk->stream, &out, &in);
        if (ZSTD_isError(status))
            return pmu_damaged("offset %" PRIu64 ": cannot decompress a record: %s", record->offset,
                               ZSTD_getErrorName(status));
        walk->unpacked.count += out.pos;
        PMU_TRY(walk_unpacked(walk, record->offset));
    } while (in.pos < in.size || out.pos == out.size);
    return NULL;
}

static struct pmu_error *take_record(struct pmu_perf_walk *walk,
                                     const struct pmu_perf_record *record, bool is_packed)
{
    if (is_compressed(record->type) && is_packed)
        return pmu_damaged("offset %" PRIu64 ": a compressed record holds another", record->offset);
    if (is_compressed(record->type))
        return unpack(walk, record);
    if (record->offset >= walk->learnt_until)
        PMU_TRY(pmu_perf_learn_record(walk->recording, record));
    PMU_TRY(pmu_perf_use_record(walk->recording, record));
    if (record->type != PMU_PERF_FINISHED_ROUND ||
        !walk->recording->import->options->is_immediate ||
        record->offset < walk->flushed_until + FLUSH_SIZE)
        return NULL;
    walk->flushed_until = record->offset;
    return pmu_kernel_decoder_flush(walk->recording->decoder);
}

struct pmu_error *pmu_perf_walk(struct pmu_perf_walk *walk, struct pmu_record_bytes *records)
{
    for (;;) {
        size_t size = 0;
        PMU_TRY(pmu_kernel_decoder_feed_some(walk->recording->decoder, records, &size));
        if (size == 0) {
            walk->is_at_next_recording = !records->is_packed && pmu_perf_has_magic(records->bytes);
            if (walk->is_at_next_recording)
                return NULL;
            struct pmu_perf_record record = {0};
            PMU_TRY(cut_record(records, walk->recording->swapped, &record, &size));
            walk->wanted = size;
            if (size > records->bytes.size)
                return NULL;
            PMU_TRY(take_record(walk, &record, records->is_packed));
        }
        records->bytes = pmu_span_after(records->bytes, size);
        records->offset += records->is_packed ? 0 : size;
    }
}

struct pmu_error *pmu_perf_walk_end(const struct pmu_perf_walk *walk,
                                    const struct pmu_record_bytes *rest)
{
    if (rest->bytes.size)
        return pmu_damaged("offset %" PRIu64 ": the data ends within a record", rest->offset);
    if (walk->unpacked.count)
        return pmu_damaged("offset %" PRIu64 ": the compressed data ends within a record",
                           rest->offset);
    return NULL;
}
