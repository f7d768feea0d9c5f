#include "formats/write/table/format.h"

#include "libtrace/aggregate/run_notes.h"
#include "libtrace/aggregate/slices.h"

void pmu_put_delimited_header(struct pmu_renderer *renderer, const struct pmu_table *table,
                              char separator, pmu_text_writer *put_text)
{
    pmu_each (column, &renderer->shown) {
        if (column != renderer->shown.at)
            pmu_put_char(renderer->out, separator);
        put_text(renderer->out, pmu_span_of(table->columns.at[*column].name));
    }
    pmu_put_char(renderer->out, '\n');
}

void pmu_put_delimited_row(struct pmu_renderer *renderer, const struct pmu_cell *cells,
                           char separator, pmu_text_writer *put_text)
{
    pmu_each (column, &renderer->shown) {
        if (column != renderer->shown.at)
            pmu_put_char(renderer->out, separator);
        if (cells[*column].kind == PMU_CELL_TEXT)
            put_text(renderer->out, pmu_span_of(cells[*column].text));
        else
            pmu_put_cell(renderer->out, cells[*column]);
    }
    pmu_put_char(renderer->out, '\n');
}

void pmu_put_note(struct pmu_buffer *out, const struct pmu_note *note, pmu_text_writer *put_text)
{
    put_text(out, pmu_span_of(note->key));
    pmu_put(out, ": ");
    if (note->kind == PMU_NOTE_TOTAL)
        pmu_put_grouped(out, note->total);
    else
        put_text(out, pmu_span_of(note->text));
}

static bool is_for_tools(const char *key)
{
    static const char *const keys[] = {"events",     "cpuid",  "threads_per_core", "system_wide",
                                       "timed_runs", "counts", "elapsed_ns"};
    for (size_t i = 0; i < PMU_COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return pmu_is_run_note(key) || pmu_is_whole_run_note(key) ||
           pmu_span_starts(pmu_span_of(key), "unit(") ||
           pmu_span_starts(pmu_span_of(key), "namesake(") ||
           pmu_span_starts(pmu_span_of(key), "total_samples(");
}

struct pmu_notes pmu_notes_for_people(const struct pmu_notes *notes)
{
    struct pmu_notes picked = {0};
    pmu_each (note, notes)
        if (!is_for_tools(note->key))
            pmu_notes_merge(&picked, &(struct pmu_notes){.at = note, .count = 1});
    const struct pmu_note *runs = pmu_notes_find(notes, "runs");
    const struct pmu_note *timed = pmu_notes_find(notes, "timed_runs");
    const struct pmu_note *elapsed = pmu_notes_find(notes, "elapsed_ns");
    if (runs && timed && elapsed && runs->total == timed->total)
        pmu_notes_set(&picked, runs->total > 1 ? "total_elapsed" : "elapsed", "%.4g s",
                      (double)elapsed->total * 1e-9);
    return picked;
}
