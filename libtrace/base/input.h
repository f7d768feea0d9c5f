// A source of bytes that is read once, front to back: a file, a pipe or memory.
// Errors do not name the input; whoever opened it adds that.
#pragma once

#include "libtrace/base/error.h"
#include "libtrace/base/span.h"

enum {
    PMU_MAX_LINE_SIZE = 16 * 1024 * 1024
};

struct pmu_input;

// Something that yields bytes, such as a decompressor. `read` sets *got to 0 at the end.
struct pmu_producer {
    struct pmu_error *(*read)(struct pmu_producer *self, char *bytes, size_t room, size_t *got);
    void (*destroy)(struct pmu_producer *self);
};

PMU_MUST_CHECK struct pmu_error *pmu_input_open(const char *path, struct pmu_input **input);
// Leaves `fd` open in the end.
struct pmu_input *pmu_input_from_fd(int fd);
// `bytes` must outlive the input.
struct pmu_input *pmu_input_from_memory(struct pmu_span bytes);
// Takes over the producer.
struct pmu_input *pmu_input_from_producer(struct pmu_producer *producer);
void pmu_input_destroy(struct pmu_input *input);

static inline void pmu_input_destroy_at(struct pmu_input **input)
{
    pmu_input_destroy(*input);
}

// Shows the unread bytes at hand: at least `wanted`, unless the input ends first. They stay valid
// until the next peek or line. Memory grows with the bytes that arrive, not with `wanted`.
// A producer's failure is held back until the bytes before it no longer suffice.
PMU_MUST_CHECK struct pmu_error *pmu_input_peek(struct pmu_input *input, size_t wanted,
                                                struct pmu_span *bytes);

// Like a peek, but leaves any failure for the next one, so that a damaged input can be told.
struct pmu_span pmu_input_glance(struct pmu_input *input, size_t wanted);

// Whether a peek would show a byte or a failure.
bool pmu_input_has_more(struct pmu_input *input);

// Consumes `size` of the bytes last shown.
void pmu_input_skip(struct pmu_input *input, size_t size);

// -1 if it reads memory or a producer.
int pmu_input_fd(const struct pmu_input *input);

// How many bytes have been consumed.
uint64_t pmu_input_offset(const struct pmu_input *input);

// Consumes all that is left and maps it, until the input is destroyed. What is not a plain file
// is spooled to $TMPDIR. On a PMU_ERROR_DAMAGED, `bytes` holds what came before the damage.
PMU_MUST_CHECK struct pmu_error *pmu_input_map_rest(struct pmu_input *input,
                                                    struct pmu_span *bytes);

// Copies mapped bytes without touching their pages. False if they are not those of a plain file.
bool pmu_input_copy_mapped(const struct pmu_input *input, struct pmu_span bytes, char *copy);

// Lets the system take back the memory of mapped bytes that have been dealt with.
// They can still be read.
void pmu_input_release(struct pmu_input *input, struct pmu_span bytes);

struct pmu_line {
    struct pmu_span text; // without its LF or CRLF, or a byte-order mark; NULL after the last
    uint64_t number;      // from 1
    bool is_unterminated; // the input ended without a newline
};

// Consumes the next line, which stays valid until the next peek or line.
PMU_MUST_CHECK struct pmu_error *pmu_input_line(struct pmu_input *input, struct pmu_line *line);

typedef struct pmu_error *pmu_line_check(struct pmu_span text, uint64_t number);

// Makes pmu_input_line() fail on a line that fails the check.
void pmu_input_check_lines(struct pmu_input *input, pmu_line_check *check);

// Creates a file without a name in $TMPDIR.
PMU_MUST_CHECK struct pmu_error *pmu_open_scratch_file(int *fd);
