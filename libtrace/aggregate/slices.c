#include "libtrace/aggregate/slices.h"

#include <inttypes.h>

// "RUN:FROM-TO/ROWS/EVENTS", without TO if the slice goes to the end, and without the hashes if
// both are 0.
char *pmu_format_slice(struct pmu_slice slice)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%" PRIx64 ":%" PRIu64 "-", slice.run, slice.from);
    if (slice.to != UINT64_MAX)
        pmu_put_decimal(&text, slice.to);
    if (slice.rows || slice.events)
        pmu_putf(&text, "/%" PRIx32 "/%" PRIx32, slice.rows, slice.events);
    return pmu_span_copy(pmu_buffer_span(&text));
}

static bool parse_slice(struct pmu_span text, struct pmu_slice *slice)
{
    struct pmu_span run, from, to, rows, events;
    uint64_t row_hash = 0, event_hash = 0;
    if (pmu_span_cut(text, '/', &text, &rows) &&
        !(pmu_span_cut(rows, '/', &rows, &events) && pmu_parse_hex(rows, &row_hash) &&
          pmu_parse_hex(events, &event_hash)))
        return false;
    *slice = (struct pmu_slice){0, 0, UINT64_MAX, (uint32_t)row_hash, (uint32_t)event_hash};
    return pmu_span_cut(text, ':', &run, &text) && pmu_span_cut(text, '-', &from, &to) &&
           pmu_parse_hex(run, &slice->run) && pmu_parse_u64(from, &slice->from) &&
           (!to.size || pmu_parse_u64(to, &slice->to));
}

bool pmu_parse_slice(const char *text, struct pmu_slice *slice)
{
    return text && parse_slice(pmu_span_of(text), slice);
}

char *pmu_cut_slice(const char *earlier, struct pmu_slice cut)
{
    struct pmu_slice outer;
    if (pmu_parse_slice(earlier, &outer))
        cut =
            (struct pmu_slice){outer.run, PMU_MAX(cut.from, outer.from), PMU_MIN(cut.to, outer.to),
                               cut.rows + outer.rows, cut.events + outer.events};
    return pmu_format_slice(cut);
}

bool pmu_has_hash_of_filter(const char *key, const char *value)
{
    if (pmu_span_is_one_of(pmu_span_of(key), PMU_FACT_SLICE " " PMU_SLICE_TAG))
        return strchr(value, '/');
    return pmu_is_whole_run_note(key) && strchr(key, '/');
}

// ---- Totals that slices repeat ----

void pmu_note_whole_run(struct pmu_notes *notes, struct pmu_slice slice, const char *key,
                        uint64_t amount)
{
    PMU_AUTO_FREE char *text = pmu_format_slice(slice);
    PMU_AUTO_FREE char *note = pmu_format(PMU_WHOLE_RUN_NOTE "%s,%s)", text, key);
    if (amount)
        pmu_notes_add(notes, note, amount);
}

bool pmu_is_whole_run_note(const char *key)
{
    return pmu_span_starts(pmu_span_of(key), PMU_WHOLE_RUN_NOTE);
}

// Takes "whole_run(SLICE,KEY)" apart, and leaves the KEY. In a slice of a slice, that is again the
// key of such a note.
static bool take_slice(struct pmu_span *key, struct pmu_slice *slice)
{
    struct pmu_span inside = *key, text;
    if (!pmu_span_take(&inside, PMU_WHOLE_RUN_NOTE) || !pmu_span_ends(inside, ")") ||
        !pmu_span_cut(pmu_span_head(inside, inside.size - 1), ',', &text, &inside) ||
        !parse_slice(text, slice))
        return false;
    *key = inside;
    return true;
}

struct pmu_span pmu_total_of_note(const char *key)
{
    struct pmu_span total = pmu_span_of(key);
    for (struct pmu_slice slice; take_slice(&total, &slice);)
        continue;
    return total;
}

struct repeat {
    struct pmu_slice slice;
    struct pmu_span key; // of the total that it is part of
    struct pmu_note *note;
};

// A slice of a slice repeats the notes of the outer one, so longer keys go first.
static int compare_totals(const struct repeat *a, const struct repeat *b)
{
    int order = PMU_COMPARE(b->key.size, a->key.size);
    order = order ? order : memcmp(a->key.at, b->key.at, a->key.size);
    return order ? order : PMU_COMPARE(a->slice.run, b->slice.run);
}

static int compare_repeats(const void *left, const void *right)
{
    const struct repeat *a = left, *b = right;
    int order = compare_totals(a, b);
    return order ? order : strcmp(a->note->key, b->note->key);
}

// Equal slices, as of a file that is given twice, have added up in one note and stay two.
void pmu_count_whole_runs_once(struct pmu_notes *notes)
{
    PMU_AUTO_VEC(struct repeat) repeats = {0};
    pmu_each (note, notes) {
        struct repeat repeat = {.key = pmu_span_of(note->key), .note = note};
        if (take_slice(&repeat.key, &repeat.slice))
            pmu_vec_push(&repeats, repeat);
    }
    pmu_vec_sort(&repeats, compare_repeats);
    bool has_repeats = false, has_overlap = false;
    for (size_t first = 0, i = 1; i < repeats.count; i++) {
        if (compare_totals(&repeats.at[first], &repeats.at[i]) != 0) {
            first = i;
            continue;
        }
        uint64_t *kept = &repeats.at[first].note->total, *other = &repeats.at[i].note->total;
        uint64_t repeated = PMU_MIN(*kept, *other);
        PMU_AUTO_FREE char *key = pmu_span_copy(repeats.at[i].key);
        // A wait that --time has cut in two is a sample in both slices.
        has_overlap |= pmu_is_total_of_filter(pmu_span_of(key)) &&
                       pmu_slice_has_all_time(repeats.at[i].slice) &&
                       pmu_slice_has_all_time(repeats.at[first].slice) &&
                       repeated > pmu_notes_total(notes, key);
        pmu_notes_lower(notes, key, repeated);
        *kept = PMU_MAX(*kept, *other);
        *other = 0;
        has_repeats = true;
    }
    if (!has_repeats)
        return;
    struct pmu_notes rest = {0};
    pmu_each (note, notes)
        if (note->total || !pmu_is_whole_run_note(note->key))
            pmu_copy_note(&rest, note);
    pmu_replace_notes(notes, rest);
    if (has_overlap)
        pmu_notes_warn(notes, PMU_OVERLAP_WARNING);
}

void pmu_drop_whole_run_notes(struct pmu_notes *notes)
{
    struct pmu_notes rest = {0};
    pmu_each (note, notes)
        if (!pmu_is_whole_run_note(note->key))
            pmu_copy_note(&rest, note);
    pmu_replace_notes(notes, rest);
}
