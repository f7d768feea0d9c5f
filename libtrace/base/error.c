#include "libtrace/base/error.h"

#include <errno.h>
#include <string.h>

#include "libtrace/base/memory.h"

static PMU_PRINTF(2, 0) struct pmu_error *create(enum pmu_error_kind kind, const char *format,
                                                 va_list arguments)
{
    struct pmu_error *error = PMU_NEW(struct pmu_error);
    error->kind = kind;
    error->message = pmu_vformat(format, arguments);
    return error;
}

static void join(struct pmu_error *error, const char *left, const char *right)
{
    char *joined = pmu_format("%s: %s", left, right);
    free(error->message);
    error->message = joined;
}

struct pmu_error *pmu_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct pmu_error *error = create(PMU_ERROR_FAILED, format, arguments);
    va_end(arguments);
    return error;
}

struct pmu_error *pmu_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct pmu_error *error = create(PMU_ERROR_USAGE, format, arguments);
    va_end(arguments);
    return error;
}

struct pmu_error *pmu_damaged(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct pmu_error *error = create(PMU_ERROR_DAMAGED, format, arguments);
    va_end(arguments);
    return error;
}

struct pmu_error *pmu_fail_errno(const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    struct pmu_error *error =
        create(cause == EPIPE ? PMU_ERROR_CLOSED_PIPE : PMU_ERROR_FAILED, format, arguments);
    va_end(arguments);
    join(error, error->message, strerror(cause));
    return error;
}

struct pmu_error *pmu_error_within(struct pmu_error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *context = pmu_vformat(format, arguments);
    va_end(arguments);
    join(error, context, error->message);
    return error;
}

struct pmu_error *pmu_error_first(struct pmu_error *first, struct pmu_error *second)
{
    if (!first)
        return second;
    pmu_error_destroy(second);
    return first;
}

void pmu_error_destroy(struct pmu_error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error);
}
