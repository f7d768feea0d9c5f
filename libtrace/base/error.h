// Errors are objects. A function that can fail returns one, or NULL on success, and the caller
// owns it. A message is one line: what failed, where, why, and the way out.
#pragma once

#include <stdarg.h>

#define PMU_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PMU_MUST_CHECK __attribute__((warn_unused_result))

enum pmu_error_kind {
    PMU_ERROR_FAILED,
    PMU_ERROR_USAGE,       // the command line is wrong
    PMU_ERROR_DAMAGED,     // the input is cut or corrupt, and may be salvaged
    PMU_ERROR_CLOSED_PIPE, // the reader of our output has gone
};

struct pmu_error {
    enum pmu_error_kind kind;
    char *message;
};

#define PMU_MAKES_ERROR PMU_MUST_CHECK __attribute__((returns_nonnull))

PMU_MAKES_ERROR PMU_PRINTF(1, 2) struct pmu_error *pmu_fail(const char *format, ...);
PMU_MAKES_ERROR PMU_PRINTF(1, 2) struct pmu_error *pmu_misuse(const char *format, ...);
PMU_MAKES_ERROR PMU_PRINTF(1, 2) struct pmu_error *pmu_damaged(const char *format, ...);

// Appends ": " and the text of `errno` to the message.
PMU_MAKES_ERROR PMU_PRINTF(1, 2) struct pmu_error *pmu_fail_errno(const char *format, ...);

// Puts "CONTEXT: " before the message and returns the same error. NULL passes through.
PMU_MUST_CHECK PMU_PRINTF(2, 3) struct pmu_error *pmu_error_within(struct pmu_error *error,
                                                                   const char *format, ...);

// Returns `first` unless it is NULL, and destroys the error that it does not return.
PMU_MUST_CHECK struct pmu_error *pmu_error_first(struct pmu_error *first, struct pmu_error *second);

void pmu_error_destroy(struct pmu_error *error);

// Returns from the calling function if `call` fails.
#define PMU_TRY(call)                            \
    do {                                         \
        struct pmu_error *tried_error_ = (call); \
        if (tried_error_)                        \
            return tried_error_;                 \
    } while (0)
