// The kinds of value that options take.
#include <ctype.h>
#include <math.h>

#include "libtrace/aggregate/keys.h"
#include "libtrace/stages/tag_patterns.h"
#include "tools/common/options.h"

struct pmu_error *pmu_set_flag(void *target, const char *value)
{
    (void)value;
    *(bool *)target = true;
    return NULL;
}

struct pmu_error *pmu_set_text(void *target, const char *value)
{
    *(const char **)target = value;
    return NULL;
}

struct pmu_error *pmu_set_list(void *target, const char *value)
{
    struct pmu_list *list = target;
    size_t before = list->count;
    pmu_list_add_split(list, pmu_span_of(value));
    return list->count > before ? NULL : pmu_misuse("the list is empty");
}

struct pmu_error *pmu_set_repeated(void *target, const char *value)
{
    pmu_list_add(target, pmu_span_of(value));
    return NULL;
}

struct pmu_error *pmu_set_number(void *target, const char *value)
{
    return pmu_parse_u64(pmu_span_of(value), target)
               ? NULL
               : pmu_misuse("'%s' is not a whole number", value);
}

struct pmu_error *pmu_set_positive(void *target, const char *value)
{
    return pmu_parse_u64(pmu_span_of(value), target) && *(uint64_t *)target > 0
               ? NULL
               : pmu_misuse("'%s' is not a whole number above 0", value);
}

struct pmu_error *pmu_set_real(void *target, const char *value)
{
    return pmu_parse_real(pmu_span_of(value), target) && *(double *)target >= 0
               ? NULL
               : pmu_misuse("'%s' is not a number of 0 or more", value);
}

struct pmu_error *pmu_parse_duration(const char *text, uint64_t bare_unit, uint64_t *nanoseconds)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1},   {"us", 1e3},   {"ms", 1e6},  {"s", 1e9},
                 {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    size_t digits = strspn(text, "0123456789.");
    double unit = text[digits] ? 0 : (double)bare_unit, amount;
    for (size_t i = 0; i < PMU_COUNT_OF(units); i++)
        if (strcmp(text + digits, units[i].name) == 0)
            unit = units[i].nanoseconds;
    if (unit == 0 || !pmu_parse_real(pmu_span(text, digits), &amount) || amount * unit >= 0x1p63)
        return pmu_misuse("'%s' is not a duration such as 250ms or 2s", text);
    *nanoseconds = (uint64_t)llround(amount * unit);
    return NULL;
}

struct pmu_error *pmu_set_duration(void *target, const char *value)
{
    PMU_TRY(pmu_parse_duration(value, 1000000000, target));
    return *(uint64_t *)target ? NULL : pmu_misuse("the duration must be above 0");
}

// A tag is a key like any other, so it cannot have the name of a built-in one.
static bool is_reserved(const char *key)
{
    return pmu_is_builtin_key(key) || strcmp(key, PMU_TAG_RUN) == 0 || strcmp(key, "event") == 0;
}

struct pmu_error *pmu_check_tag_name(struct pmu_span name)
{
    PMU_AUTO_FREE char *key = pmu_span_copy(name);
    for (const char *c = key; *c; c++)
        if (isascii(*c) && !isalnum(*c) && !strchr("_-.", *c))
            return pmu_misuse("the key '%s' may hold only letters, digits, '_', '-' and '.'", key);
    if (is_reserved(key))
        return pmu_misuse("'%s' is a built-in key; use another name, such as 'variant'", key);
    return NULL;
}

struct pmu_error *pmu_set_tag(void *target, const char *value)
{
    struct pmu_span name, text;
    if (!pmu_span_cut(pmu_span_of(value), '=', &name, &text) || name.size == 0)
        return pmu_misuse("'%s' is not KEY=VALUE", value);
    PMU_TRY(pmu_check_tag_name(name));
    return pmu_set_repeated(target, value);
}

struct pmu_error *pmu_set_tag_pattern(void *target, const char *value)
{
    struct pmu_span tag, pattern;
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    if (pmu_span_cut(pmu_span_of(value), '=', &tag, &pattern))
        PMU_TRY(pmu_names_in_pattern(pattern, &names));
    if (!tag.size || !names.count)
        return pmu_misuse("'%s' is not TAG=PATTERN, such as file=t{threads}-m{size}", value);
    pmu_each (name, &names)
        PMU_TRY(pmu_check_tag_name(pmu_span_of(*name)));
    return pmu_set_repeated(target, value);
}
