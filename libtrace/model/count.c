#include "libtrace/model/count.h"

#include <math.h>

double pmu_decimal_value(struct pmu_decimal number)
{
    // Dividing by an exact power of ten rounds once; multiplying by its inverse would round twice.
    double scale = pow(10, fabs((double)number.exponent));
    return number.exponent < 0 ? (double)number.digits / scale : (double)number.digits * scale;
}

const char *pmu_count_status_name(enum pmu_count_status status)
{
    switch (status) {
    case PMU_COUNT_OK:
        return "ok";
    case PMU_COUNT_NOT_COUNTED:
        return "not counted";
    case PMU_COUNT_NOT_SUPPORTED:
        return "not supported";
    case PMU_COUNT_MISSING:
        break;
    }
    return "missing";
}
