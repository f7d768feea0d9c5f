#include "formats/read/script/record.h"

#include "formats/read/script/words.h"
#include "libtrace/base/memory.h"
#include "libtrace/kernel/abi.h"

// These take the text up to `end`, and that byte too.

static bool take_hex(struct pmu_span *text, char end, uint64_t *value)
{
    struct pmu_span digits;
    return pmu_span_cut(*text, end, &digits, text) && pmu_parse_hex(pmu_span_trim(digits), value);
}

static bool take_id(struct pmu_span *text, char end, uint32_t *id)
{
    struct pmu_span digits;
    pmu_span_cut(*text, end, &digits, text);
    return pmu_parse_task_id(pmu_span_trim(digits), id);
}

// "fe:00 1234 56" or "<0a1b2c>"; nothing in an old MMAP.
static void read_identity(struct pmu_span text, struct pmu_printed_record *record)
{
    struct pmu_printed_mmap *map = &record->mmap;
    uint64_t major = 0, minor = 0;
    text = pmu_span_trim(text);
    if (pmu_span_take(&text, "<")) {
        map->build_id_size = (uint8_t)PMU_MIN(pmu_hex_prefix(text) / 2, sizeof(map->build_id));
        for (size_t i = 0; i < map->build_id_size; i++) {
            uint64_t byte = 0;
            pmu_parse_hex(pmu_span(text.at + 2 * i, 2), &byte);
            map->build_id[i] = (uint8_t)byte;
        }
        record->misc |= map->build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
    } else if (take_hex(&text, ':', &major) && take_hex(&text, ' ', &minor)) {
        map->major = (uint32_t)major;
        map->minor = (uint32_t)minor;
        pmu_parse_u64(pmu_take_word(&text).text, &map->inode);
        pmu_parse_u64(pmu_take_word(&text).text, &map->generation);
    }
}

// "12/12: [0x400000(0x1000) @ 0 IDENTITY]: r-xp /bin/app"
static bool read_mmap(struct pmu_span text, struct pmu_printed_record *record)
{
    struct pmu_printed_mmap *map = &record->mmap;
    struct pmu_span skipped, inside;
    if (!take_id(&text, '/', &map->pid) || !take_id(&text, ':', &map->tid) ||
        !pmu_span_cut(text, '[', &skipped, &text) || !take_hex(&text, '(', &map->start) ||
        !take_hex(&text, ')', &map->size) || !pmu_span_cut(text, '@', &skipped, &text) ||
        !pmu_span_cut(text, ']', &inside, &text) || !pmu_span_take(&text, ":") ||
        !pmu_parse_hex(pmu_take_word(&inside).text, &map->offset))
        return false;
    read_identity(inside, record);
    struct pmu_span rest = text, protection = pmu_take_word(&rest).text;
    bool has_protection = protection.size && protection.at[0] != '/' && protection.at[0] != '[';
    if (has_protection && !pmu_span_contains(protection, "x"))
        record->misc |= PERF_RECORD_MISC_MMAP_DATA;
    record->misc |= map->pid == UINT32_MAX ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    record->pid = map->pid;
    record->tid = map->tid;
    record->text = pmu_span_trim(has_protection ? rest : text);
    return record->text.size;
}

// " exec: app:12/12"
static bool read_comm(struct pmu_span text, struct pmu_printed_record *record)
{
    record->misc = pmu_span_take(&text, " exec") ? PERF_RECORD_MISC_COMM_EXEC : 0;
    pmu_span_take(&text, ": ");
    return pmu_span_cut_last(text, ':', &record->text, &text) &&
           take_id(&text, '/', &record->pid) && take_id(&text, '\n', &record->tid);
}

// "(13:13):(12:12)"
static bool read_fork(struct pmu_span text, struct pmu_printed_record *record)
{
    return pmu_span_take(&text, "(") && take_id(&text, ':', &record->pid) &&
           take_id(&text, ')', &record->tid) && pmu_span_take(&text, ":(") &&
           take_id(&text, ':', &record->parent_pid) && take_id(&text, ')', &record->parent_tid);
}

// " lost 12", or ": id:5: lost:12"
static bool read_lost(struct pmu_span text, struct pmu_printed_record *record)
{
    struct pmu_span last = pmu_last_word(text).text;
    pmu_span_take(&last, "lost:");
    return pmu_parse_u64(last, &record->lost);
}

bool pmu_script_read_record(struct pmu_span text, struct pmu_printed_record *record)
{
    static const struct {
        const char *name;
        uint32_t type;
        bool (*read)(struct pmu_span text, struct pmu_printed_record *record);
    } kinds[] = {
        {"MMAP", PERF_RECORD_MMAP2, read_mmap}, {"MMAP2", PERF_RECORD_MMAP2, read_mmap},
        {"COMM", PERF_RECORD_COMM, read_comm},  {"FORK", PERF_RECORD_FORK, read_fork},
        {"LOST", PERF_RECORD_LOST, read_lost},  {"THROTTLE", PERF_RECORD_THROTTLE, NULL},
    };
    size_t size = 0;
    while (size < text.size && !strchr(" :(", text.at[size]))
        size++;
    *record = (struct pmu_printed_record){0};
    for (size_t i = 0; i < PMU_COUNT_OF(kinds); i++) {
        if (pmu_span_is(pmu_span_head(text, size), kinds[i].name)) {
            record->type = kinds[i].type;
            return !kinds[i].read || kinds[i].read(pmu_span_after(text, size), record);
        }
    }
    return true;
}
