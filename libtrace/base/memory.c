#include "libtrace/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*out_of_memory_handler)(void) = abort;

void pmu_on_out_of_memory(void (*handler)(void))
{
    out_of_memory_handler = handler;
}

void pmu_out_of_memory(void)
{
    out_of_memory_handler();
    abort();
}

static void *or_give_up(void *allocation)
{
    if (!allocation)
        pmu_out_of_memory();
    return allocation;
}

void *pmu_alloc(size_t count, size_t item_size)
{
    return or_give_up(calloc(count ? count : 1, item_size));
}

void *pmu_resize(void *items, size_t count, size_t item_size)
{
    return or_give_up(reallocarray(items, count ? count : 1, item_size));
}

char *pmu_copy_string(const char *text)
{
    return or_give_up(strdup(text));
}

char *pmu_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        pmu_out_of_memory();
    return text;
}

char *pmu_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void pmu_close_at(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
