#include "libtrace/aggregate/run_notes.h"

#include <inttypes.h>

#include "libtrace/aggregate/cost_columns.h"

#define KEY_START "run_group("
#define UNKNOWN_SAMPLES "samples=unknown"
#define INTERRUPTED "interrupted=1"

bool pmu_is_run_note(const char *key)
{
    return pmu_span_starts(pmu_span_of(key), KEY_START);
}

uint32_t pmu_combination_of(const struct pmu_run_group *group)
{
    const char *text = pmu_run_property(&group->facts, PMU_FACT_COMBINATION);
    uint32_t combination = 0;
    return text && pmu_parse_u32(pmu_span_of(text), &combination) ? combination : 0;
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
static bool read_item(struct pmu_run_table *runs, struct pmu_run_group *group, struct pmu_span item)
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
    if (pmu_span_take(&item, "loss="))
        return pmu_span_cut(item, '=', &key, &value) &&
               pmu_parse_u64(value, pmu_run_table_loss(runs, group, decode(&first, key)));
    if (pmu_span_is(item, UNKNOWN_SAMPLES))
        group->flags |= PMU_RUNS_LACK_SAMPLES;
    else if (pmu_span_is(item, INTERRUPTED))
        group->flags |= PMU_RUNS_INTERRUPTED;
    else if (pmu_span_take(&item, PMU_FACT_COMBINATION "="))
        pmu_run_table_set(runs, &group->facts, pmu_span_of(PMU_FACT_COMBINATION), item);
    else if (pmu_span_take(&item, "event="))
        pmu_run_table_add_event(runs, group, decode(&first, item));
    else if (pmu_span_take(&item, "tag=") && pmu_span_cut(item, '=', &key, &value))
        pmu_run_table_set(runs, &group->tags, decode(&first, key), decode(&second, value));
    return true;
}

bool pmu_read_run_notes(struct pmu_run_table *runs, const struct pmu_notes *notes)
{
    uint64_t sum = 0;
    pmu_each (note, notes) {
        if (note->kind != PMU_NOTE_TEXT || !pmu_is_run_note(note->key))
            continue;
        struct pmu_run_group *group = pmu_run_table_add_group(runs);
        group->runs = 0;
        for (struct pmu_span rest = pmu_span_of(note->text); rest.size;)
            if (!read_item(runs, group, pmu_span_take_word(&rest)))
                return false;
        if (!group->runs || __builtin_add_overflow(sum, group->runs, &sum))
            return false;
    }
    const struct pmu_note *total = pmu_notes_find(notes, PMU_RUNS_NOTE);
    return total && total->kind == PMU_NOTE_TOTAL && total->total == sum;
}

// ---- Writing ----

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

static void put_tag(struct pmu_buffer *out, const struct pmu_run_property *tag)
{
    pmu_put(out, " tag=");
    put_encoded(out, tag->key, '=');
    pmu_put_char(out, '=');
    put_encoded(out, tag->value, '\0');
}

// The items of a condensed group after its number and time. Tags that are no keys are last.
static void put_traits(struct pmu_buffer *out, const struct pmu_run_table *runs,
                       const struct pmu_run_group *group, const struct pmu_run_outline *outline)
{
    size_t keys = outline->tags.count ? outline->tags.count - 1 : 0;
    if (group->start_ns)
        pmu_putf(out, " start_ns=%" PRIu64, group->start_ns);
    for (size_t i = 0; i < keys; i++)
        put_tag(out, &group->tags.at[i]);
    pmu_each (event, &group->events) {
        pmu_put(out, " event=");
        put_encoded(out, pmu_strings_get(&runs->texts, *event).at, '\0');
    }
    for (size_t i = keys; i < group->tags.count; i++)
        put_tag(out, &group->tags.at[i]);
    if (group->flags & PMU_RUNS_LACK_SAMPLES)
        pmu_put(out, " " UNKNOWN_SAMPLES);
    if (group->flags & PMU_RUNS_INTERRUPTED)
        pmu_put(out, " " INTERRUPTED);
}

void pmu_run_outline_deinit(struct pmu_run_outline *outline)
{
    pmu_strings_deinit(&outline->tags);
    pmu_strings_deinit(&outline->events);
}

// Runs that are taken together have the place of the first of them in the user's order.
static void keep_first_combination(struct pmu_run_table *runs, struct pmu_run_group *group,
                                   const struct pmu_run_group *other)
{
    uint32_t own = pmu_combination_of(group), others = pmu_combination_of(other);
    if (others && (!own || others < own))
        pmu_run_table_set(runs, &group->facts, pmu_span_of(PMU_FACT_COMBINATION),
                          pmu_span_of(pmu_run_property(&other->facts, PMU_FACT_COMBINATION)));
}

// Adds a copy of a group with only what the outline keeps, in the outline's order.
static void add_outlined(struct pmu_run_table *into, const struct pmu_run_table *runs,
                         const struct pmu_run_group *group, const struct pmu_run_outline *outline)
{
    struct pmu_run_group *copy = pmu_run_table_add_group(into);
    *copy = (struct pmu_run_group){group->runs,
                                   group->certainty,
                                   group->flags,
                                   group->is_timed,
                                   outline->has_slices ? group->start_ns : 0,
                                   group->elapsed_ns};
    keep_first_combination(into, copy, group);
    pmu_run_table_add_losses(into, copy, group);
    for (size_t id = 1; id < outline->tags.count; id++) {
        const char *value = pmu_run_property(&group->tags, outline->tags.at[id].at);
        pmu_run_table_set(into, &copy->tags, outline->tags.at[id], pmu_span_of(value ? value : ""));
    }
    static const char *const always_kept[] = {PMU_TAG_EXIT, PMU_SLICE_TAG};
    for (size_t i = 0; i < PMU_COUNT_OF(always_kept); i++) {
        const char *value = pmu_run_property(&group->tags, always_kept[i]);
        if (value && *value)
            pmu_run_table_set(into, &copy->tags, pmu_span_of(always_kept[i]), pmu_span_of(value));
    }
    PMU_AUTO_FREE bool *is_sampled = pmu_alloc(outline->events.count + 1, sizeof(*is_sampled));
    pmu_each (event, &group->events) {
        uint32_t id = pmu_strings_find(&outline->events, pmu_strings_get(&runs->texts, *event));
        is_sampled[id == PMU_NOT_FOUND ? 0 : id] = true;
    }
    for (size_t id = 1; id < outline->events.count; id++)
        if (is_sampled[id])
            pmu_run_table_add_event(into, copy, outline->events.at[id]);
}

struct described_group {
    const struct pmu_run_group *group;
    struct pmu_span traits;
    uint64_t length_ns; // of each run, where rows are slices of time
};

// Shorter first, so that run 2 comes before run 10.
static int compare_groups(const void *left, const void *right)
{
    const struct described_group *a = left, *b = right;
    int order = PMU_COMPARE(a->traits.size, b->traits.size);
    order = order ? order : strcmp(a->traits.at, b->traits.at);
    order = order ? order : PMU_COMPARE(a->group->is_timed, b->group->is_timed);
    order = order ? order : PMU_COMPARE(a->group->flags, b->group->flags);
    order = order ? order : PMU_COMPARE(a->group->certainty, b->group->certainty);
    return order ? order : PMU_COMPARE(a->length_ns, b->length_ns);
}

void pmu_condense_runs(const struct pmu_run_table *runs, const struct pmu_run_outline *outline,
                       struct pmu_run_table *condensed)
{
    PMU_AUTO_RUN_TABLE outlined = {.is_inferred = runs->is_inferred};
    pmu_each (group, &runs->groups)
        add_outlined(&outlined, runs, group, outline);
    PMU_AUTO(pmu_arena_deinit) struct pmu_arena texts = {0};
    PMU_AUTO_VEC(struct described_group) groups = {0};
    pmu_each (group, &outlined.groups) {
        PMU_AUTO_BUFFER traits = {0};
        put_traits(&traits, &outlined, group, outline);
        pmu_vec_push(&groups, (struct described_group){
                                  group, pmu_arena_copy(&texts, pmu_buffer_span(&traits)),
                                  outline->has_slices ? group->elapsed_ns / group->runs : 0});
    }
    pmu_vec_sort(&groups, compare_groups);
    struct pmu_run_group *last = NULL;
    pmu_each (described, &groups) {
        if (!last || compare_groups(described - 1, described) != 0 ||
            pmu_run_property(&last->tags, PMU_SLICE_TAG)) {
            last = pmu_run_table_add_copy(condensed, &outlined, described->group);
            continue;
        }
        keep_first_combination(condensed, last, described->group);
        pmu_run_table_add_losses(condensed, last, described->group);
        last->runs += described->group->runs;
        last->elapsed_ns += described->group->elapsed_ns;
    }
}

void pmu_outline_table(struct pmu_run_outline *outline, const struct pmu_run_table *runs,
                       const struct pmu_table *table)
{
    pmu_each (column, &table->columns) {
        PMU_AUTO_FREE char *key = pmu_span_copy(pmu_key_of_column(column->name));
        if (column->role != PMU_COLUMN_KEY)
            pmu_strings_intern(&outline->events, pmu_span_of(column->name));
        else if (pmu_run_table_has_tag(runs, key))
            pmu_strings_intern(&outline->tags, pmu_span_of(key));
        outline->has_slices |= strcmp(column->name, "time") == 0;
    }
}

void pmu_write_run_notes(const struct pmu_run_table *runs, struct pmu_table *table)
{
    if (runs->is_inferred)
        return;
    PMU_AUTO(pmu_run_outline_deinit) struct pmu_run_outline outline = {0};
    pmu_outline_table(&outline, runs, table);
    PMU_AUTO_RUN_TABLE condensed = {0};
    pmu_condense_runs(runs, &outline, &condensed);
    for (size_t i = 0; i < condensed.groups.count; i++) {
        const struct pmu_run_group *group = &condensed.groups.at[i];
        PMU_AUTO_FREE char *key = pmu_format(KEY_START "%zu)", i + 1);
        PMU_AUTO_BUFFER text = {0};
        pmu_putf(&text, "runs=%" PRIu64, group->runs);
        if (group->is_timed)
            pmu_putf(&text, " elapsed_ns=%" PRIu64, group->elapsed_ns);
        put_traits(&text, &condensed, group, &outline);
        pmu_each (loss, &group->losses) {
            pmu_put(&text, " loss=");
            put_encoded(&text, loss->reason, '=');
            pmu_putf(&text, "=%" PRIu64, loss->amount);
        }
        if (pmu_combination_of(group))
            pmu_putf(&text, " " PMU_FACT_COMBINATION "=%u", pmu_combination_of(group));
        pmu_notes_set(&table->notes, key, "%s", pmu_buffer_text(&text));
    }
}
