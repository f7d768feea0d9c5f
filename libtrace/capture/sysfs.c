#include "libtrace/capture/sysfs.h"

#include <dirent.h>

#include "libtrace/base/input.h"
#include "libtrace/base/memory.h"

// Declares `path` from the format that ends the function's named arguments.
#define FORMAT_PATH(format)                                    \
    va_list arguments;                                         \
    va_start(arguments, format);                               \
    PMU_AUTO_FREE char *path = pmu_vformat(format, arguments); \
    va_end(arguments)

char *pmu_sysfs_text(const char *path_format, ...)
{
    FORMAT_PATH(path_format);
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    struct pmu_span bytes = {0};
    struct pmu_error *error = pmu_input_open(path, &input);
    if (!error)
        error = pmu_input_peek(input, SIZE_MAX, &bytes);
    char *text = error ? NULL : pmu_span_copy(pmu_span_trim(bytes));
    pmu_error_destroy(error);
    return text;
}

bool pmu_sysfs_number(int64_t *value, const char *path_format, ...)
{
    FORMAT_PATH(path_format);
    PMU_AUTO_FREE char *text = pmu_sysfs_text("%s", path);
    struct pmu_span digits = pmu_span_of(text ? text : "");
    bool is_negative = pmu_span_take(&digits, "-");
    uint64_t size = 0;
    if (!pmu_parse_u64(digits, &size) || size > INT64_MAX)
        return false;
    *value = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool pmu_sysfs_names(struct pmu_list *names, const char *path_format, ...)
{
    FORMAT_PATH(path_format);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            pmu_list_add(names, pmu_span_of(entry->d_name));
    closedir(folder);
    pmu_vec_sort(names, compare_names);
    return true;
}

struct pmu_span pmu_keyed_value(const char *text, const char *key)
{
    struct pmu_span name, value;
    pmu_each_part (line, pmu_span_of(text ? text : ""), '\n')
        if (pmu_span_cut(line, ':', &name, &value) && pmu_span_is(pmu_span_trim(name), key))
            return pmu_span_trim(value);
    return pmu_span(NULL, 0);
}

static int compare_numbers(const void *a, const void *b)
{
    return PMU_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void sort_without_repeats(pmu_u32_vec *numbers)
{
    pmu_vec_sort(numbers, compare_numbers);
    size_t kept = 0;
    pmu_each (number, numbers)
        if (kept == 0 || numbers->at[kept - 1] != *number)
            numbers->at[kept++] = *number;
    numbers->count = kept;
}

bool pmu_parse_ranges(struct pmu_span text, uint32_t limit, pmu_u32_vec *numbers)
{
    for (bool has_more = true; has_more;) {
        struct pmu_span range, first_text, last_text;
        has_more = pmu_span_cut(text, ',', &range, &text);
        if (!pmu_span_cut(pmu_span_trim(range), '-', &first_text, &last_text))
            last_text = first_text;
        uint64_t first = 0, last = 0;
        if (!pmu_parse_u64(first_text, &first) || !pmu_parse_u64(last_text, &last) ||
            first > last || last >= limit)
            return false;
        for (uint64_t number = first; number <= last; number++)
            pmu_vec_push(numbers, (uint32_t)number);
    }
    sort_without_repeats(numbers);
    return true;
}

bool pmu_numbers_have(const pmu_u32_vec *numbers, uint32_t number)
{
    return numbers->count &&
           bsearch(&number, numbers->at, numbers->count, sizeof(number), compare_numbers);
}
