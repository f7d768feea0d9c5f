#include "libtrace/model/notes.h"

#define SEPARATOR "; "

void pmu_notes_deinit(struct pmu_notes *notes)
{
    pmu_vec_deinit(notes);
    pmu_strings_deinit(&notes->texts);
    pmu_vec_deinit(&notes->position_of_text);
}

static const char *keep(struct pmu_notes *notes, const char *text)
{
    uint32_t id = pmu_strings_intern(&notes->texts, pmu_span_of(text));
    return notes->texts.at[id].at;
}

// The note that is known by `identity`, which is added if there is none.
static struct pmu_note *note_for(struct pmu_notes *notes, const char *identity)
{
    uint32_t id = pmu_strings_intern(&notes->texts, pmu_span_of(identity));
    pmu_vec_extend_to(&notes->position_of_text, (size_t)id + 1);
    if (!notes->position_of_text.at[id]) {
        pmu_vec_push(notes, (struct pmu_note){.key = notes->texts.at[id].at, .text = ""});
        notes->position_of_text.at[id] = (uint32_t)notes->count;
    }
    return &notes->at[notes->position_of_text.at[id] - 1];
}

void pmu_notes_add(struct pmu_notes *notes, const char *key, uint64_t amount)
{
    struct pmu_note *note = note_for(notes, key);
    note->kind = PMU_NOTE_TOTAL;
    note->total += amount;
}

void pmu_notes_lower(struct pmu_notes *notes, const char *key, uint64_t amount)
{
    amount = PMU_MIN(amount, pmu_notes_total(notes, key));
    if (amount)
        note_for(notes, key)->total -= amount;
}

uint64_t pmu_notes_total(const struct pmu_notes *notes, const char *key)
{
    const struct pmu_note *note = pmu_notes_find(notes, key);
    return note ? note->total : 0;
}

void pmu_notes_set(struct pmu_notes *notes, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    struct pmu_note *note = note_for(notes, key);
    *note = (struct pmu_note){PMU_NOTE_TEXT, note->key, keep(notes, text), 0};
}

void pmu_notes_warn(struct pmu_notes *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    *note_for(notes, text) = (struct pmu_note){PMU_NOTE_WARNING, "warning", keep(notes, text), 0};
}

const struct pmu_note *pmu_notes_find(const struct pmu_notes *notes, const char *key)
{
    uint32_t id = pmu_strings_find(&notes->texts, pmu_span_of(key));
    if (id >= notes->position_of_text.count || !notes->position_of_text.at[id])
        return NULL;
    return &notes->at[notes->position_of_text.at[id] - 1];
}

void pmu_notes_merge_text(struct pmu_notes *notes, const char *key, const char *text)
{
    const struct pmu_note *old = pmu_notes_find(notes, key);
    if (!old || !*old->text) {
        pmu_notes_set(notes, key, "%s", text);
        return;
    }
    PMU_AUTO_FREE char *known = pmu_format(SEPARATOR "%s" SEPARATOR, old->text);
    PMU_AUTO_FREE char *wanted = pmu_format(SEPARATOR "%s" SEPARATOR, text);
    if (!strstr(known, wanted))
        pmu_notes_set(notes, key, "%s" SEPARATOR "%s", old->text, text);
}

void pmu_notes_merge(struct pmu_notes *into, const struct pmu_notes *from)
{
    pmu_each (note, from) {
        if (note->kind == PMU_NOTE_TOTAL)
            pmu_notes_add(into, note->key, note->total);
        else if (note->kind == PMU_NOTE_WARNING)
            pmu_notes_warn(into, "%s", note->text);
        else
            pmu_notes_merge_text(into, note->key, note->text);
    }
}

void pmu_notes_merge_warnings(struct pmu_notes *into, const struct pmu_notes *from)
{
    pmu_each (note, from)
        if (note->kind == PMU_NOTE_WARNING)
            pmu_notes_warn(into, "%s", note->text);
}
