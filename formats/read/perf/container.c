#include "formats/read/perf/container.h"

#include <inttypes.h>

enum {
    MAGIC_SIZE = 8,
    SECTION_SIZE = 16,
    OLDEST_HEADER_SIZE = 72, // without the map of features
    FEATURE_WORDS = PMU_FEATURE_LIMIT / 64,
    HEADER_SIZE = OLDEST_HEADER_SIZE + FEATURE_WORDS * 8,
    MAX_HEADER_SIZE = 4096,
    EVENT_TYPE_SIZE = 72,
};

struct section {
    uint64_t offset, size;
};

struct header {
    uint64_t size, slot_size;
    struct section attrs, data, event_types;
    uint64_t features[FEATURE_WORDS];
};

bool pmu_perf_has_magic(struct pmu_span head)
{
    return pmu_span_starts(head, "PERFILE2") || pmu_span_starts(head, "2ELIFREP") ||
           pmu_span_starts(head, "PERFFILE");
}

struct pmu_error *pmu_perf_read_magic(struct pmu_span head, bool *swapped, bool *is_pipe)
{
    if (!pmu_perf_has_magic(head))
        return pmu_fail("offset 0: not a perf.data file");
    if (head.size < PMU_PERF_PIPE_HEADER_SIZE)
        return pmu_fail("offset %zu: the file is cut short within its header", head.size);
    // The old magic is the same in either byte order, so the size of the header tells.
    *swapped = pmu_load_u64(head.at + MAGIC_SIZE, false) > MAX_HEADER_SIZE;
    uint64_t size = pmu_load_u64(head.at + MAGIC_SIZE, *swapped);
    *is_pipe = size == PMU_PERF_PIPE_HEADER_SIZE;
    if (!*is_pipe && (size < OLDEST_HEADER_SIZE || size > MAX_HEADER_SIZE))
        return pmu_fail("offset %d: the header is damaged: its size is impossible", MAGIC_SIZE);
    return NULL;
}

static struct section read_section(struct pmu_cursor *cursor)
{
    struct section section = {.offset = pmu_read_u64(cursor)};
    section.size = pmu_read_u64(cursor);
    return section;
}

static bool is_within(struct section section, struct pmu_span file)
{
    return section.offset <= file.size && section.size <= file.size - section.offset;
}

// As much of it as the file holds.
static struct pmu_span bytes_at(struct section section, struct pmu_span file)
{
    return pmu_span_head(pmu_span_after(file, (size_t)PMU_MIN(section.offset, file.size)),
                         (size_t)PMU_MIN(section.size, file.size));
}

static bool has_feature(const struct header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

// The map is an array of longs, so a big-endian writer of 32 bits has the halves of each word the
// other way round. The features of every recording include some of the lowest.
static void read_feature_map(struct pmu_cursor *cursor, struct header *header)
{
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        header->features[i] = pmu_read_u64(cursor);
    uint64_t usual = PMU_BIT(PMU_FEATURE_HOSTNAME) | PMU_BIT(PMU_FEATURE_BUILD_ID);
    if (!pmu_is_big_endian(cursor->swapped) ||
        header->features[0] & PMU_BIT(PMU_FEATURE_HOSTNAME) || !(header->features[0] >> 32 & usual))
        return;
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static struct pmu_error *read_header(struct pmu_span file, bool swapped, struct header *header)
{
    struct pmu_cursor cursor = pmu_cursor(pmu_span_after(file, MAGIC_SIZE), swapped);
    header->size = pmu_read_u64(&cursor);
    header->slot_size = pmu_read_u64(&cursor);
    header->attrs = read_section(&cursor);
    header->data = read_section(&cursor);
    header->event_types = read_section(&cursor);
    if (header->size >= HEADER_SIZE)
        read_feature_map(&cursor, header);
    if (cursor.overrun || !is_within(header->attrs, file))
        return pmu_fail("offset %zu: the file ends before its list of events does", file.size);
    if (header->slot_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || !header->attrs.size ||
        header->attrs.size % header->slot_size)
        return pmu_fail("offset 16: the header is damaged: it lists no whole events");
    if (header->data.offset < header->size)
        return pmu_fail("offset 40: the header is damaged: its data would lie within it");
    return NULL;
}

static void note_end(struct pmu_perf_sections *sections, struct section section)
{
    sections->end = PMU_MAX(sections->end, section.offset + section.size);
}

static struct pmu_error *read_events(struct pmu_span file, const struct header *header,
                                     struct pmu_perf_events *events,
                                     struct pmu_perf_sections *sections)
{
    struct pmu_cursor slots = pmu_cursor(bytes_at(header->attrs, file), events->swapped);
    while (slots.left) {
        uint64_t offset = (uint64_t)(slots.at - file.at);
        struct pmu_span attr = pmu_read_bytes(&slots, header->slot_size - SECTION_SIZE);
        struct section ids = read_section(&slots);
        if (ids.size && !is_within(ids, file))
            return pmu_fail("offset %" PRIu64 ": the ids of an event lie outside the file", offset);
        PMU_TRY(pmu_error_within(pmu_perf_events_add(events, attr, bytes_at(ids, file)),
                                 "offset %" PRIu64, offset));
        if (ids.size)
            note_end(sections, ids);
    }
    note_end(sections, header->attrs);
    struct pmu_cursor types = pmu_cursor(bytes_at(header->event_types, file), events->swapped);
    while (types.left >= EVENT_TYPE_SIZE)
        pmu_perf_events_read_type(events, pmu_read_bytes(&types, EVENT_TYPE_SIZE));
    return NULL;
}

static struct pmu_error *find_features(struct pmu_span file, bool swapped,
                                       const struct header *header,
                                       struct pmu_perf_sections *sections)
{
    uint64_t table_offset = header->data.offset + header->data.size;
    struct pmu_cursor table = pmu_cursor(pmu_span_after(file, (size_t)table_offset), swapped);
    for (unsigned feature = 0; feature < PMU_FEATURE_LIMIT; feature++) {
        if (!has_feature(header, feature))
            continue;
        struct section section = read_section(&table);
        if (table.overrun || !is_within(section, file))
            return pmu_damaged("offset %zu: the file is cut short within the descriptions that "
                               "follow its records",
                               file.size);
        sections->features[feature] =
            (struct pmu_perf_section){bytes_at(section, file), section.offset};
        note_end(sections, section);
    }
    sections->end = PMU_MAX(sections->end, file.size - table.left);
    return NULL;
}

// perf writes the size of the data last. Until then it is 0, and records follow where the table of
// features would be. Read as an offset, the header of a record is far outside the file.
static bool is_unfinished(struct pmu_span file, bool swapped, const struct header *header)
{
    struct pmu_cursor next = pmu_cursor(pmu_span_after(file, (size_t)header->data.offset), swapped);
    return header->data.size == 0 && (!is_within(read_section(&next), file) || next.overrun);
}

struct pmu_error *pmu_perf_read_sections(struct pmu_span file, struct pmu_perf_events *events,
                                         struct pmu_perf_sections *sections)
{
    struct header header = {0};
    PMU_TRY(read_header(file, events->swapped, &header));
    PMU_TRY(read_events(file, &header, events, sections));
    bool is_whole = is_within(header.data, file);
    if (is_whole && !is_unfinished(file, events->swapped, &header)) {
        sections->data = (struct pmu_perf_section){bytes_at(header.data, file), header.data.offset};
        struct pmu_error *error = find_features(file, events->swapped, &header, sections);
        sections->end = error ? file.size : sections->end;
        return error;
    }
    header.data.size = file.size;
    sections->data = (struct pmu_perf_section){bytes_at(header.data, file), header.data.offset};
    sections->end = file.size;
    return pmu_damaged("offset %zu: %s", file.size,
                       is_whole ? "the recording was never finished; perf was killed or still runs"
                                : "the file is cut short within its records");
}
