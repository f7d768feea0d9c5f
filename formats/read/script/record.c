#include "formats/read/script/record.h"

#include "formats/read/script/words.h"
#include "libtrace/base/memory.h"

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
    struct pmu_span rest;
    text = pmu_span_trim(text);
    if (pmu_span_take(&text, "<")) {
        pmu_span_cut(text, '>', &record->build_id, &rest);
        record->build_id.size = pmu_hex_prefix(record->build_id);
    } else if (take_hex(&text, ':', &record->major) && take_hex(&text, ' ', &record->minor)) {
        pmu_parse_u64(pmu_take_word(&text).text, &record->inode);
        pmu_parse_u64(pmu_take_word(&text).text, &record->generation);
    }
}

// "12/12: [0x400000(0x1000) @ 0 IDENTITY]: r-xp /bin/app"
static bool read_mmap(struct pmu_span text, struct pmu_printed_record *record)
{
    struct pmu_span skipped, inside;
    if (!take_id(&text, '/', &record->pid) || !take_id(&text, ':', &record->tid) ||
        !pmu_span_cut(text, '[', &skipped, &text) || !take_hex(&text, '(', &record->start) ||
        !take_hex(&text, ')', &record->size) || !pmu_span_cut(text, '@', &skipped, &text) ||
        !pmu_span_cut(text, ']', &inside, &text) || !pmu_span_take(&text, ":") ||
        !pmu_parse_hex(pmu_take_word(&inside).text, &record->offset))
        return false;
    read_identity(inside, record);
    struct pmu_span rest = text, protection = pmu_take_word(&rest).text;
    bool has_protection = protection.size && protection.at[0] != '/' && protection.at[0] != '[';
    record->is_code = !has_protection || pmu_span_contains(protection, "x");
    record->path = pmu_span_trim(has_protection ? rest : text);
    return record->path.size;
}

// " exec: app:12/12"
static bool read_comm(struct pmu_span text, struct pmu_printed_record *record)
{
    record->is_exec = pmu_span_take(&text, " exec");
    pmu_span_take(&text, ": ");
    const char *colon = memrchr(text.at, ':', text.size);
    if (!colon)
        return false;
    record->comm = pmu_span_between(text.at, colon);
    text = pmu_span_between(colon + 1, pmu_span_end(text));
    return take_id(&text, '/', &record->pid) && take_id(&text, '\n', &record->tid);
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
        enum pmu_printed_record_kind kind;
        bool (*read)(struct pmu_span text, struct pmu_printed_record *record);
    } kinds[] = {
        {"MMAP", PMU_PRINTED_MMAP, read_mmap}, {"MMAP2", PMU_PRINTED_MMAP, read_mmap},
        {"COMM", PMU_PRINTED_COMM, read_comm}, {"FORK", PMU_PRINTED_FORK, read_fork},
        {"LOST", PMU_PRINTED_LOST, read_lost}, {"THROTTLE", PMU_PRINTED_THROTTLE, NULL},
    };
    size_t size = 0;
    while (size < text.size && !strchr(" :(", text.at[size]))
        size++;
    *record = (struct pmu_printed_record){0};
    for (size_t i = 0; i < PMU_COUNT_OF(kinds); i++) {
        if (pmu_span_is(pmu_span_head(text, size), kinds[i].name)) {
            record->kind = kinds[i].kind;
            return !kinds[i].read || kinds[i].read(pmu_span_after(text, size), record);
        }
    }
    return true;
}
