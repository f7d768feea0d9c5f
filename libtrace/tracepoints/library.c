#include "libtrace/tracepoints/library.h"

#if PMU_WITH_TRACEEVENT

#include <inttypes.h>
#include <sys/mman.h>
#include <traceevent/event-parse.h>

#include "libtrace/base/cursor.h"
#include "libtrace/model/names.h"
#include "libtrace/tracepoints/fields.h"

// The library reads where a format tells it to, at offsets of up to 32 bits. Each sample is copied
// to the start of this much zeroed memory, so that a near miss finds no data of the tool's.
#define ROOM ((size_t)16 * 1024 * 1024)

struct pmu_tracepoint {
    const struct pmu_run *run;
    struct tep_handle *tep;
    struct tep_event *event;
    struct trace_seq text;
};

// For %ps and %pS. It moves the address to the start of its function.
static char *name_function(void *context, unsigned long long *address, char **module_name)
{
    const struct pmu_run *run = ((struct pmu_tracepoint *)context)->run;
    const struct pmu_catalog *catalog = &run->catalog;
    *module_name = NULL;
    for (pmu_id id = 1; id < catalog->modules.count; id++) {
        if (!pmu_is_kernel_code(catalog->modules.at[id].kind))
            continue;
        const struct pmu_symbol *symbol = &catalog->symbols.at[pmu_function_at(run, id, *address)];
        if (symbol->name) {
            *address = symbol->offset;
            return pmu_copy_string(pmu_text(catalog, symbol->name));
        }
    }
    return NULL;
}

struct pmu_tracepoint *pmu_parse_tracepoint(const struct pmu_run *run, pmu_id event)
{
    const char *arch = pmu_run_fact(run, PMU_FACT_ARCH);
    const char *order = pmu_run_fact(run, PMU_FACT_BYTE_ORDER);
    struct pmu_span whole = run->catalog.strings.at[run->catalog.events.at[event].format];
    struct pmu_span format, strings;
    struct pmu_tracepoint *tracepoint = PMU_NEW(struct pmu_tracepoint);
    struct tep_handle *tep = tracepoint->tep = tep_alloc();
    if (!tep || whole.size > PMU_MAX_FORMAT_SIZE)
        return NULL;
    tep_set_long_size(tep, !arch || strstr(arch, "64") || strcmp(arch, "s390x") == 0 ? 8 : 4);
    tep_set_local_bigendian(tep, PMU_HOST_IS_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_file_bigendian(tep,
                           order && strcmp(order, "big") == 0 ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tracepoint->run = run;
    tep_set_function_resolver(tep, name_function, tracepoint);
    if (pmu_span_cut_text(whole, PMU_STRINGS_HEADING, &format, &strings))
        tep_parse_printk_formats(tep, strings.at);
    // An event whose print format is beyond the library still has its fields, and prints those.
    tep_parse_event(tep, format.at, format.size, "");
    tracepoint->event = tep_get_event(tep, 0);
    trace_seq_init(&tracepoint->text);
    return tracepoint->event && tracepoint->event->format.common_fields ? tracepoint : NULL;
}

// The bytes of a field. The cursor overruns if they are not all in the sample.
static struct pmu_span read_field(struct tep_handle *tep, const struct tep_format_field *field,
                                  struct pmu_cursor *sample)
{
    struct pmu_cursor start = *sample;
    pmu_read_bytes(sample, (uint64_t)field->offset);
    struct pmu_span bytes =
        pmu_read_bytes(sample, field->size ? (uint64_t)field->size : sample->left);
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC) || sample->overrun)
        return bytes;
    // The field holds the offset and the size of its data, in 16 bits each.
    uint64_t place = tep_read_number(tep, bytes.at, field->size);
    if (!(field->flags & TEP_FIELD_IS_RELATIVE))
        *sample = start;
    pmu_read_bytes(sample, (uint16_t)place);
    return pmu_read_bytes(sample, (uint16_t)(place >> 16));
}

static bool fits(const struct pmu_tracepoint *tracepoint, struct pmu_span raw)
{
    const struct tep_format *format = &tracepoint->event->format;
    const struct tep_format_field *lists[] = {format->common_fields, format->fields};
    for (size_t i = 0; i < PMU_COUNT_OF(lists); i++) {
        for (const struct tep_format_field *field = lists[i]; field; field = field->next) {
            struct pmu_cursor sample = pmu_cursor(raw, false);
            read_field(tracepoint->tep, field, &sample);
            if (sample.overrun)
                return false;
        }
    }
    return raw.size < ROOM;
}

// NULL if the sample is of another tracepoint.
static const char *print(struct pmu_tracepoint *tracepoint, struct pmu_span raw)
{
    static char *room;
    if (!room)
        room = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    struct tep_record record = {.data = memcpy(room, raw.at, raw.size), .size = (int)raw.size};
    bool is_ours = tep_find_event_by_record(tracepoint->tep, &record);
    trace_seq_reset(&tracepoint->text);
    if (is_ours)
        tep_print_event(tracepoint->tep, &tracepoint->text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&tracepoint->text);
    memset(room, 0, raw.size);
    return is_ours ? tracepoint->text.buffer : NULL;
}

// The word that the text has after "NAME=". It is empty unless there is just one such place.
static struct pmu_span printed_value(const char *text, const char *name)
{
    struct pmu_span value = pmu_span_of("");
    size_t places = 0;
    pmu_each_word (word, pmu_span_of(text ? text : "")) {
        struct pmu_span rest = word;
        if (pmu_span_take(&rest, name) && pmu_span_take(&rest, "=") && ++places)
            value = pmu_span_head(rest, rest.size - pmu_span_ends(rest, ","));
    }
    return pmu_span_head(value, places == 1 ? value.size : 0);
}

static void put_number(struct pmu_buffer *to, struct tep_handle *tep,
                       const struct tep_format_field *field, struct pmu_span bytes)
{
    uint64_t number = tep_read_number(tep, bytes.at, (int)bytes.size);
    uint64_t sign = PMU_BIT(8 * bytes.size - 1);
    // The kernel often keeps its addresses in an unsigned long.
    if (field->flags & TEP_FIELD_IS_POINTER ||
        (number >> 63 && !(field->flags & TEP_FIELD_IS_SIGNED)))
        pmu_putf(to, "0x%" PRIx64, number);
    else if (field->flags & TEP_FIELD_IS_SIGNED)
        pmu_putf(to, "%" PRId64, (int64_t)((number ^ sign) - sign));
    else
        pmu_put_decimal(to, number);
}

static bool is_size_of_number(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

// The library takes any array of bytes for a string, such as an IP address.
static void put_field(struct pmu_buffer *to, struct tep_handle *tep,
                      const struct tep_format_field *field, struct pmu_span bytes)
{
    if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
        !strstr(field->type, "unsigned")) {
        pmu_put_bytes(to, bytes.at, strnlen(bytes.at, bytes.size));
        return;
    }
    size_t step = field->flags & TEP_FIELD_IS_ARRAY ? field->elementsize : bytes.size;
    if (!is_size_of_number(step) || bytes.size % step)
        step = 1;
    for (size_t at = 0; at < bytes.size; at += step) {
        pmu_put(to, at ? "," : "");
        put_number(to, tep, field, pmu_span(bytes.at + at, step));
    }
}

bool pmu_put_tracepoint_value(struct pmu_buffer *to, struct pmu_tracepoint *tracepoint,
                              const char *name, struct pmu_span raw)
{
    if (!fits(tracepoint, raw))
        return false;
    if (!*name) {
        const char *text = print(tracepoint, raw);
        pmu_put(to, text ? text : "");
        return text;
    }
    const struct tep_format_field *field = tep_find_any_field(tracepoint->event, name);
    if (!field)
        return false;
    if (field->flags & (TEP_FIELD_IS_FLAG | TEP_FIELD_IS_SYMBOLIC)) {
        struct pmu_span word = printed_value(print(tracepoint, raw), name);
        pmu_put_span(to, word);
        if (word.size)
            return true;
    }
    struct pmu_cursor sample = pmu_cursor(raw, false);
    put_field(to, tracepoint->tep, field, read_field(tracepoint->tep, field, &sample));
    return true;
}

#else

struct pmu_tracepoint *pmu_parse_tracepoint(const struct pmu_run *run, pmu_id event)
{
    (void)run, (void)event;
    return NULL;
}

bool pmu_put_tracepoint_value(struct pmu_buffer *to, struct pmu_tracepoint *tracepoint,
                              const char *name, struct pmu_span raw)
{
    (void)to, (void)tracepoint, (void)name, (void)raw;
    return false;
}

#endif
