// The framing of the record format: a type, a size, a payload and a checksum.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/input.h"

#define PMU_CHUNK_BEGIN "\x89PMU"
#define PMU_CHUNK_ERROR \
    "\x89"              \
    "ERR"
#define PMU_CHUNK_SAMPLES "SMPL"

enum {
    PMU_FORMAT_MAJOR = 1,
    PMU_FORMAT_MINOR = 1,
    PMU_CHUNK_TYPE_SIZE = 4,
    PMU_MAX_CHUNK_SIZE = 128 * 1024 * 1024, // of a payload, and of all that it expands to
    PMU_MAX_CHUNK_ROWS = 128 * 1024,
    PMU_MAX_CHUNK_BRANCHES = 1024 * 1024,
};

struct pmu_chunk {
    struct pmu_span type; // empty at the end of the input
    struct pmu_span payload;
    size_t size; // with the framing
    uint64_t checksum;
};

static inline bool pmu_chunk_is(const struct pmu_chunk *chunk, const char *type)
{
    return pmu_span_is(chunk->type, type);
}

// A reader that does not know this type may pass over it.
static inline bool pmu_chunk_is_skippable(const struct pmu_chunk *chunk)
{
    return chunk->type.at[0] >= 'a' && chunk->type.at[0] <= 'z';
}

// Within a run each checksum covers the one before it, `previous`, so that a chunk cannot go
// missing or move unnoticed. Returns the chunk's own.
uint64_t pmu_put_chunk(struct pmu_buffer *bytes, const char *type, struct pmu_span payload,
                       uint64_t previous);

// Shows the next chunk, verified, without consuming it.
PMU_MUST_CHECK struct pmu_error *pmu_peek_chunk(struct pmu_input *input, uint64_t previous,
                                                struct pmu_chunk *chunk);

// Finds the next chunk of a type before the chunk `last` of the run at hand, and reads its payload
// if `payload` is set. It consumes nothing and verifies nothing, and finds none in a pipe.
bool pmu_find_chunk_ahead(struct pmu_input *input, const char *type, const char *last,
                          struct pmu_buffer *payload);

// Consumes bytes up to the next intact chunk that begins a run, or to the end.
void pmu_skip_to_next_run(struct pmu_input *input);

bool pmu_starts_like_records(struct pmu_span head);
