#include "libtrace/trace/raw_trace.h"

enum {
    PIECE_ALIGNMENT = 8, // perf pads each piece with zeros
    LEAST_OVERLAP = 64,
    MOST_OVERLAP_TRIES = 16,
    COPY_STEP = 4 * 1024 * 1024,
};

struct pmu_trace_piece {
    uint64_t start, size; // in the raw trace's `arrived`
    uint64_t offset;      // in the stream
    uint64_t reference;
};

// Where the kernel says that a stream's buffer was full, or its data incomplete.
struct pmu_trace_truncation {
    uint64_t offset;
    uint32_t cpu, tid;
};

void pmu_raw_trace_deinit(struct pmu_raw_trace *raw)
{
    pmu_each (stream, &raw->streams) {
        pmu_vec_deinit(&stream->pieces);
        pmu_vec_deinit(&stream->segments);
    }
    pmu_vec_deinit(&raw->streams);
    pmu_map_deinit(&raw->stream_of_index);
    pmu_vec_deinit(&raw->truncations);
    pmu_spill_buffer_deinit(&raw->arrived);
    pmu_spill_buffer_deinit(&raw->joined);
}

static struct pmu_error *extend_piece(struct pmu_raw_trace *raw, struct pmu_span bytes)
{
    struct pmu_trace_stream *stream = &raw->streams.at[raw->open_stream - 1];
    stream->pieces.at[stream->pieces.count - 1].size += bytes.size;
    return pmu_spill_buffer_put(&raw->arrived, bytes);
}

static struct pmu_error *add_piece(struct pmu_raw_trace *raw, struct pmu_cursor *body)
{
    struct pmu_trace_piece piece = {.start = raw->arrived.size};
    pmu_read_u64(body); // the size
    piece.offset = pmu_read_u64(body);
    piece.reference = pmu_read_u64(body);
    uint32_t index = pmu_read_u32(body);
    struct pmu_trace_stream stream = {.tid = pmu_read_u32(body)};
    stream.cpu = pmu_read_u32(body);
    pmu_read_u32(body); // reserved
    if (body->overrun) {
        raw->gaps++;
        return NULL;
    }
    uint64_t *position = pmu_map_slot(&raw->stream_of_index, index);
    if (!*position) {
        pmu_vec_push(&raw->streams, stream);
        *position = raw->streams.count;
    }
    raw->open_stream = (size_t)*position;
    pmu_vec_push(&raw->streams.at[*position - 1].pieces, piece);
    return extend_piece(raw, pmu_read_bytes(body, body->left));
}

static void note_truncation(struct pmu_raw_trace *raw, const struct pmu_record *record,
                            struct pmu_cursor *body)
{
    uint64_t end = pmu_read_u64(body);
    end += pmu_read_u64(body);
    if (pmu_read_u64(body) & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
        pmu_vec_push(&raw->truncations,
                     (struct pmu_trace_truncation){end, record->cpu, record->tid});
}

struct pmu_error *pmu_raw_trace_add(struct pmu_raw_trace *raw, const struct pmu_record *record)
{
    if (record->type == PMU_RECORD_CONTINUED)
        return raw->open_stream ? extend_piece(raw, record->body) : NULL;
    raw->open_stream = 0;
    struct pmu_cursor body = pmu_cursor(record->body, raw->swapped);
    if (record->type == PERF_RECORD_AUX)
        note_truncation(raw, record, &body);
    return record->type == PMU_PERF_AUXTRACE ? add_piece(raw, &body) : NULL;
}

// ---- Joining ----

// The state of joining one stream.
struct joiner {
    struct pmu_raw_trace *raw;
    struct pmu_trace_stream *stream;
    size_t next_truncation;
    bool is_broken; // the next bytes start a segment
};

static struct pmu_span bytes_of(const struct pmu_raw_trace *raw,
                                const struct pmu_trace_piece *piece)
{
    return pmu_span(raw->arrived.bytes.at + piece->start, (size_t)piece->size);
}

// The offset of the stream's first truncation at or after `offset`, or UINT64_MAX.
static uint64_t next_truncation(struct joiner *joiner, uint64_t offset)
{
    const struct pmu_trace_stream *stream = joiner->stream;
    for (; joiner->next_truncation < joiner->raw->truncations.count; joiner->next_truncation++) {
        const struct pmu_trace_truncation *truncation =
            &joiner->raw->truncations.at[joiner->next_truncation];
        bool is_own = stream->cpu == PMU_ABSENT ? truncation->tid == stream->tid
                                                : truncation->cpu == stream->cpu;
        if (is_own && truncation->offset >= offset)
            return truncation->offset;
    }
    return UINT64_MAX;
}

static struct pmu_error *append(struct joiner *joiner, const struct pmu_trace_piece *piece)
{
    struct pmu_raw_trace *raw = joiner->raw;
    struct pmu_trace_stream *stream = joiner->stream;
    struct pmu_span rest = bytes_of(raw, piece);
    for (uint64_t offset = piece->offset; rest.size;) {
        if (joiner->is_broken)
            pmu_vec_push(&stream->segments, (struct pmu_trace_segment){raw->joined.size});
        uint64_t until_truncation = next_truncation(joiner, offset + 1) - offset;
        struct pmu_span part = pmu_span_head(rest, until_truncation && until_truncation < COPY_STEP
                                                       ? (size_t)until_truncation
                                                       : COPY_STEP);
        if ((raw->joined.size + part.size) / COPY_STEP != raw->joined.size / COPY_STEP)
            pmu_spill_buffer_release(&raw->arrived);
        PMU_TRY(pmu_spill_buffer_put(&raw->joined, part));
        struct pmu_trace_segment *segment = &stream->segments.at[stream->segments.count - 1];
        segment->size += part.size;
        segment->reference = piece->reference;
        joiner->is_broken = part.size == until_truncation;
        rest = pmu_span_after(rest, part.size);
        offset += part.size;
    }
    return NULL;
}

// Snapshots of a ring buffer may repeat each other, and their offsets do not tell.
// Returns how much of `earlier` comes before the start of `later`, or SIZE_MAX if they are apart.
static size_t find_overlap(struct pmu_span earlier, struct pmu_span later)
{
    struct pmu_span rest = earlier;
    for (int tries = 0; tries < MOST_OVERLAP_TRIES && later.size >= LEAST_OVERLAP; tries++) {
        const char *found = memmem(rest.at, rest.size, later.at, LEAST_OVERLAP);
        if (!found)
            break;
        rest = pmu_span_after(rest, (size_t)(found - rest.at));
        size_t unpadded = rest.size - (PIECE_ALIGNMENT - 1);
        if (pmu_span_equal(pmu_span_head(rest, unpadded), pmu_span_head(later, unpadded)))
            return (size_t)(found - earlier.at);
        rest = pmu_span_after(rest, 1);
    }
    return SIZE_MAX;
}

// Takes off the padding, or what the next piece repeats. False if trace is missing between them.
static bool trim_to_next(const struct pmu_raw_trace *raw, struct pmu_trace_piece *piece,
                         const struct pmu_trace_piece *next)
{
    uint64_t size = next->offset - piece->offset;
    if (size > piece->size || piece->size - size >= PIECE_ALIGNMENT)
        size = find_overlap(bytes_of(raw, piece), bytes_of(raw, next));
    if (size > piece->size)
        return false;
    piece->size = size;
    return true;
}

static struct pmu_error *join_stream(struct pmu_raw_trace *raw, struct pmu_trace_stream *stream)
{
    struct joiner joiner = {raw, stream, .is_broken = true};
    pmu_each (piece, &stream->pieces) {
        bool is_last = piece == &stream->pieces.at[stream->pieces.count - 1];
        bool has_gap = !is_last && !trim_to_next(raw, piece, piece + 1);
        PMU_TRY(append(&joiner, piece));
        raw->gaps += has_gap && !joiner.is_broken;
        joiner.is_broken |= has_gap;
    }
    return NULL;
}

struct pmu_error *pmu_raw_trace_join(struct pmu_raw_trace *raw)
{
    PMU_TRY(pmu_spill_buffer_seal(&raw->arrived));
    raw->gaps += raw->truncations.count;
    pmu_each (stream, &raw->streams)
        PMU_TRY(join_stream(raw, stream));
    pmu_spill_buffer_deinit(&raw->arrived);
    return pmu_spill_buffer_seal(&raw->joined);
}
