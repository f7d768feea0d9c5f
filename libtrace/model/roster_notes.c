// A roster as notes, in the form that pmu-table(5) describes.
#include <inttypes.h>

#include "libtrace/model/roster.h"

#define KEY_START "run_group("

bool pmu_is_roster_note(const char *key)
{
    return pmu_span_starts(pmu_span_of(key), KEY_START);
}

// ---- Reading ----

static struct pmu_span decode(struct pmu_buffer *plain, struct pmu_span text)
{
    plain->count = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint64_t code = 0;
        bool is_code = text.at[i] == '%' && i + 2 < text.size &&
                       pmu_parse_hex(pmu_span(text.at + i + 1, 2), &code) && code;
        pmu_put_char(plain, (char)(is_code ? (int)code : text.at[i]));
        i += is_code ? 2 : 0;
    }
    return pmu_buffer_span(plain);
}

// An item of another name is passed over.
static bool read_item(struct pmu_roster *roster, struct pmu_run_group *group, struct pmu_span item)
{
    PMU_AUTO_BUFFER first = {0};
    PMU_AUTO_BUFFER second = {0};
    struct pmu_span key, value;
    if (pmu_span_take(&item, "runs="))
        return pmu_parse_u64(item, &group->runs);
    if (pmu_span_take(&item, "start_ns="))
        return pmu_parse_u64(item, &group->start_ns) && group->start_ns <= INT64_MAX;
    if (pmu_span_take(&item, "elapsed_ns=")) {
        group->is_timed = true;
        return pmu_parse_u64(item, &group->elapsed_ns) && group->elapsed_ns <= INT64_MAX;
    }
    if (pmu_span_take(&item, "event="))
        pmu_roster_add_event(roster, group, decode(&first, item));
    else if (pmu_span_take(&item, "tag=") && pmu_span_cut(item, '=', &key, &value))
        pmu_roster_set_tag(roster, group, decode(&first, key), decode(&second, value));
    return true;
}

bool pmu_roster_read_notes(struct pmu_roster *roster, const struct pmu_notes *notes)
{
    uint64_t runs = 0;
    pmu_each (note, notes) {
        if (note->kind != PMU_NOTE_TEXT || !pmu_is_roster_note(note->key))
            continue;
        struct pmu_run_group *group = pmu_roster_add_group(roster);
        group->runs = 0;
        for (struct pmu_span rest = pmu_span_of(note->text); rest.size;)
            if (!read_item(roster, group, pmu_span_take_word(&rest)))
                return false;
        if (!group->runs || __builtin_add_overflow(runs, group->runs, &runs))
            return false;
    }
    const struct pmu_note *total = pmu_notes_find(notes, PMU_RUNS_NOTE);
    return total && total->kind == PMU_NOTE_TOTAL && total->total == runs;
}

// ---- Writing ----

// A group as far as the table tells it from others.
struct line {
    const char *traits;
    uint64_t runs, elapsed_ns;
    bool is_timed;
    uint64_t length_ns; // of each run, where rows are slices of time
};

// `also` is one more character to encode, or NUL.
static void put_encoded(struct pmu_buffer *out, const char *text, char also)
{
    for (; *text; text++) {
        if ((unsigned char)*text <= ' ' || *text == '%' || *text == also)
            pmu_putf(out, "%%%02x", (unsigned)(unsigned char)*text);
        else
            pmu_put_char(out, *text);
    }
}

static void put_tag(struct pmu_buffer *out, const char *key, const char *value)
{
    pmu_put(out, " tag=");
    put_encoded(out, key, '=');
    pmu_put_char(out, '=');
    put_encoded(out, value ? value : "", '\0');
}

// `is_tag` is by column.
static void put_traits(struct pmu_buffer *out, const struct pmu_run_group *group,
                       const struct pmu_table *table, const bool *is_tag)
{
    const char *exit_tag = pmu_run_group_tag(group, PMU_TAG_EXIT);
    for (size_t column = 0; column < table->columns.count; column++) {
        const char *name = table->columns.at[column].name;
        if (is_tag[column]) {
            put_tag(out, name, pmu_run_group_tag(group, name));
            exit_tag = strcmp(name, PMU_TAG_EXIT) == 0 ? NULL : exit_tag;
        } else if (pmu_run_group_has_event(group, name)) {
            pmu_put(out, " event=");
            put_encoded(out, name, '\0');
        }
    }
    if (exit_tag && *exit_tag)
        put_tag(out, PMU_TAG_EXIT, exit_tag);
}

// Shorter first, so that run 2 comes before run 10.
static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = PMU_COMPARE(strlen(a->traits), strlen(b->traits));
    order = order ? order : strcmp(a->traits, b->traits);
    order = order ? order : PMU_COMPARE(a->is_timed, b->is_timed);
    return order ? order : PMU_COMPARE(a->length_ns, b->length_ns);
}

static void write_line(struct pmu_notes *notes, size_t number, const struct line *line)
{
    PMU_AUTO_FREE char *key = pmu_format(KEY_START "%zu)", number);
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "runs=%" PRIu64, line->runs);
    if (line->is_timed)
        pmu_putf(&text, " elapsed_ns=%" PRIu64, line->elapsed_ns);
    pmu_notes_set(notes, key, "%s%s", pmu_buffer_text(&text), line->traits);
}

void pmu_roster_write_notes(const struct pmu_roster *roster, struct pmu_table *table)
{
    if (roster->has_gaps)
        return;
    size_t time_column;
    bool has_slices = pmu_table_find_column(table, "time", &time_column);
    PMU_AUTO_FREE bool *is_tag = pmu_alloc(table->columns.count, sizeof(*is_tag));
    for (size_t column = 0; column < table->columns.count; column++)
        is_tag[column] = table->columns.at[column].role == PMU_COLUMN_KEY &&
                         pmu_roster_has_tag(roster, table->columns.at[column].name);

    PMU_AUTO(pmu_strings_deinit) struct pmu_strings texts = {0};
    PMU_AUTO_VEC(struct line) lines = {0};
    PMU_AUTO_BUFFER traits = {0};
    pmu_each (group, &roster->groups) {
        traits.count = 0;
        if (has_slices && group->start_ns)
            pmu_putf(&traits, " start_ns=%" PRIu64, group->start_ns);
        put_traits(&traits, group, table, is_tag);
        uint32_t id = pmu_strings_intern(&texts, pmu_buffer_span(&traits));
        pmu_vec_push(&lines, (struct line){pmu_strings_get(&texts, id).at, group->runs,
                                           group->elapsed_ns, group->is_timed,
                                           has_slices ? group->elapsed_ns / group->runs : 0});
    }
    pmu_vec_sort(&lines, compare_lines);
    size_t written = 0;
    for (size_t i = 0; i < lines.count; i++) {
        struct line *line = &lines.at[i];
        if (i + 1 < lines.count && compare_lines(line, line + 1) == 0) {
            line[1].runs += line->runs;
            line[1].elapsed_ns += line->elapsed_ns;
        } else {
            write_line(&table->notes, ++written, line);
        }
    }
}
