// What every unit test includes.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libtrace/base/error.h"
#include "libtrace/base/span.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
// The call fails with this kind of error, and its message holds `text`.
#define assert_error(call, kind, text) check_error(call, kind, text, __FILE__, __LINE__)
#define assert_span(span, text) check_span(span, text, __FILE__, __LINE__)
// cmocka compares floating-point numbers in single precision; this does not.
#define assert_near(actual, expected, tolerance) \
    check_near(actual, expected, tolerance, __FILE__, __LINE__)

void check_ok(struct pmu_error *error, const char *file, int line);
void check_error(struct pmu_error *error, enum pmu_error_kind kind, const char *text,
                 const char *file, int line);
void check_span(struct pmu_span span, const char *text, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *file, int line);
