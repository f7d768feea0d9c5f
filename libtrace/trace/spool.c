#include "libtrace/trace/spool.h"

enum {
    PIECE_ALIGNMENT = 8, // perf pads each piece with zeros
    LEAST_OVERLAP = 64,
    MOST_OVERLAP_TRIES = 16,
    COPY_STEP = 4 * 1024 * 1024,
};

struct pmu_trace_piece {
    uint64_t start, size; // in the spool's `arrived`
    uint64_t offset;      // in the stream
    uint64_t reference;
};

// Where the kernel says that a stream's buffer was full, or its data incomplete.
struct pmu_trace_cut {
    uint64_t offset;
    uint32_t cpu, tid;
};

void pmu_spool_deinit(struct pmu_spool *spool)
{
    pmu_each (stream, &spool->streams) {
        pmu_vec_deinit(&stream->pieces);
        pmu_vec_deinit(&stream->stretches);
    }
    pmu_vec_deinit(&spool->streams);
    pmu_map_deinit(&spool->stream_of_index);
    pmu_vec_deinit(&spool->cuts);
    pmu_scratch_deinit(&spool->arrived);
    pmu_scratch_deinit(&spool->joined);
}

static struct pmu_error *extend_piece(struct pmu_spool *spool, struct pmu_span bytes)
{
    struct pmu_trace_stream *stream = &spool->streams.at[spool->open_stream - 1];
    stream->pieces.at[stream->pieces.count - 1].size += bytes.size;
    return pmu_scratch_put(&spool->arrived, bytes);
}

static struct pmu_error *add_piece(struct pmu_spool *spool, struct pmu_cursor *body)
{
    struct pmu_trace_piece piece = {.start = spool->arrived.size};
    pmu_read_u64(body); // the size
    piece.offset = pmu_read_u64(body);
    piece.reference = pmu_read_u64(body);
    uint32_t index = pmu_read_u32(body);
    struct pmu_trace_stream stream = {.tid = pmu_read_u32(body)};
    stream.cpu = pmu_read_u32(body);
    pmu_read_u32(body); // reserved
    if (body->overrun) {
        spool->gaps++;
        return NULL;
    }
    uint64_t *position = pmu_map_slot(&spool->stream_of_index, index);
    if (!*position) {
        pmu_vec_push(&spool->streams, stream);
        *position = spool->streams.count;
    }
    spool->open_stream = (size_t)*position;
    pmu_vec_push(&spool->streams.at[*position - 1].pieces, piece);
    return extend_piece(spool, pmu_read_bytes(body, body->left));
}

static void note_cut(struct pmu_spool *spool, const struct pmu_record *record,
                     struct pmu_cursor *body)
{
    uint64_t end = pmu_read_u64(body);
    end += pmu_read_u64(body);
    if (pmu_read_u64(body) & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
        pmu_vec_push(&spool->cuts, (struct pmu_trace_cut){end, record->cpu, record->tid});
}

struct pmu_error *pmu_spool_add(struct pmu_spool *spool, const struct pmu_record *record)
{
    if (record->type == PMU_RECORD_CONTINUED)
        return spool->open_stream ? extend_piece(spool, record->body) : NULL;
    spool->open_stream = 0;
    struct pmu_cursor body = pmu_cursor(record->body, spool->swapped);
    if (record->type == PERF_RECORD_AUX)
        note_cut(spool, record, &body);
    return record->type == PMU_PERF_AUXTRACE ? add_piece(spool, &body) : NULL;
}

// ---- Joining ----

// The state of joining one stream.
struct joiner {
    struct pmu_spool *spool;
    struct pmu_trace_stream *stream;
    size_t next_cut;
    bool is_broken; // the next bytes start a stretch
};

static struct pmu_span bytes_of(const struct pmu_spool *spool, const struct pmu_trace_piece *piece)
{
    return pmu_span(spool->arrived.bytes.at + piece->start, (size_t)piece->size);
}

// The offset of the stream's first cut at or after `offset`, or UINT64_MAX.
static uint64_t next_cut(struct joiner *joiner, uint64_t offset)
{
    const struct pmu_trace_stream *stream = joiner->stream;
    for (; joiner->next_cut < joiner->spool->cuts.count; joiner->next_cut++) {
        const struct pmu_trace_cut *cut = &joiner->spool->cuts.at[joiner->next_cut];
        bool is_own = stream->cpu == PMU_ABSENT ? cut->tid == stream->tid : cut->cpu == stream->cpu;
        if (is_own && cut->offset >= offset)
            return cut->offset;
    }
    return UINT64_MAX;
}

static struct pmu_error *append(struct joiner *joiner, const struct pmu_trace_piece *piece)
{
    struct pmu_spool *spool = joiner->spool;
    struct pmu_trace_stream *stream = joiner->stream;
    struct pmu_span rest = bytes_of(spool, piece);
    for (uint64_t offset = piece->offset; rest.size;) {
        if (joiner->is_broken)
            pmu_vec_push(&stream->stretches, (struct pmu_trace_stretch){spool->joined.size});
        uint64_t until_cut = next_cut(joiner, offset + 1) - offset;
        struct pmu_span part =
            pmu_span_head(rest, until_cut && until_cut < COPY_STEP ? (size_t)until_cut : COPY_STEP);
        if ((spool->joined.size + part.size) / COPY_STEP != spool->joined.size / COPY_STEP)
            pmu_scratch_release(&spool->arrived);
        PMU_TRY(pmu_scratch_put(&spool->joined, part));
        struct pmu_trace_stretch *stretch = &stream->stretches.at[stream->stretches.count - 1];
        stretch->size += part.size;
        stretch->reference = piece->reference;
        joiner->is_broken = part.size == until_cut;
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
static bool trim_to_next(const struct pmu_spool *spool, struct pmu_trace_piece *piece,
                         const struct pmu_trace_piece *next)
{
    uint64_t size = next->offset - piece->offset;
    if (size > piece->size || piece->size - size >= PIECE_ALIGNMENT)
        size = find_overlap(bytes_of(spool, piece), bytes_of(spool, next));
    if (size > piece->size)
        return false;
    piece->size = size;
    return true;
}

static struct pmu_error *join_stream(struct pmu_spool *spool, struct pmu_trace_stream *stream)
{
    struct joiner joiner = {spool, stream, .is_broken = true};
    pmu_each (piece, &stream->pieces) {
        bool is_last = piece == &stream->pieces.at[stream->pieces.count - 1];
        bool has_gap = !is_last && !trim_to_next(spool, piece, piece + 1);
        PMU_TRY(append(&joiner, piece));
        spool->gaps += has_gap && !joiner.is_broken;
        joiner.is_broken |= has_gap;
    }
    return NULL;
}

struct pmu_error *pmu_spool_join(struct pmu_spool *spool)
{
    PMU_TRY(pmu_scratch_seal(&spool->arrived));
    spool->gaps += spool->cuts.count;
    pmu_each (stream, &spool->streams)
        PMU_TRY(join_stream(spool, stream));
    pmu_scratch_deinit(&spool->arrived);
    return pmu_scratch_seal(&spool->joined);
}
