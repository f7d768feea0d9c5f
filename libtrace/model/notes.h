// What a report says about itself besides its rows: totals, facts and warnings, in order of
// arrival. Keys are lower_snake_case, perhaps with a subject in brackets, as in "total(cycles)".
// A zeroed set of notes is empty.
#pragma once

#include "libtrace/base/strings.h"

enum pmu_note_kind {
    PMU_NOTE_TOTAL, // a number that adds up when reports are merged
    PMU_NOTE_TEXT,
    PMU_NOTE_WARNING, // could change a conclusion: goes to standard error too, and trips --strict
};

struct pmu_note {
    enum pmu_note_kind kind;
    const char *key; // "warning" for all warnings; otherwise unique
    const char *text;
    uint64_t total;
};

struct pmu_notes {
    struct pmu_note *at;
    size_t count, capacity;
    struct pmu_strings texts;
    pmu_u32_vec position_of_text; // plus one, for a key or a warning's text
};

void pmu_notes_deinit(struct pmu_notes *notes);

// Adds to a total, which starts at 0.
void pmu_notes_add(struct pmu_notes *notes, const char *key, uint64_t amount);

// Takes from a total, if there is one, but not below 0.
void pmu_notes_lower(struct pmu_notes *notes, const char *key, uint64_t amount);

// 0 if there is none.
uint64_t pmu_notes_total(const struct pmu_notes *notes, const char *key);

// Sets or replaces a text.
PMU_PRINTF(3, 4)
void pmu_notes_set(struct pmu_notes *notes, const char *key, const char *format, ...);

// Adds a warning of one line, unless the same is there already.
PMU_PRINTF(2, 3) void pmu_notes_warn(struct pmu_notes *notes, const char *format, ...);

// NULL if there is none. The pointer holds until the next note is added.
const struct pmu_note *pmu_notes_find(const struct pmu_notes *notes, const char *key);

// Adds totals and warnings. Texts that differ are joined with "; ".
void pmu_notes_merge(struct pmu_notes *into, const struct pmu_notes *from);
// The same for the warnings alone.
void pmu_notes_merge_warnings(struct pmu_notes *into, const struct pmu_notes *from);
// The same for one text.
void pmu_notes_merge_text(struct pmu_notes *notes, const char *key, const char *text);
