#include "tests/support/unit.h"

#include <math.h>

void check_ok(struct pmu_error *error, const char *file, int line)
{
    if (!error)
        return;
    print_error("unexpected error: %s\n", error->message);
    _fail(file, line);
}

void check_error(struct pmu_error *error, enum pmu_error_kind kind, const char *text,
                 const char *file, int line)
{
    if (!error || error->kind != kind || !strstr(error->message, text)) {
        print_error("expected an error of kind %d with '%s', got: %s\n", kind, text,
                    error ? error->message : "success");
        _fail(file, line);
    }
    pmu_error_destroy(error);
}

void check_span(struct pmu_span span, const char *text, const char *file, int line)
{
    if (pmu_span_is(span, text))
        return;
    print_error("got '%.*s', expected '%s'\n", PMU_SPAN_ARGS(span), text);
    _fail(file, line);
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("got %.17g, expected %.17g within %g\n", actual, expected, tolerance);
    _fail(file, line);
}
