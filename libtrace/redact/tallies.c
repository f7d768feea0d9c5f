// An aggregate of branch tallies is rewritten in its stored form, where each text is a plain row.
#include "libtrace/aggregate/display_names.h"
#include "libtrace/redact/copy.h"
#include "libtrace/stream/aggregate_rows.h"

void pmu_hold_tallies(struct pmu_copy *copy, struct pmu_aggregate *aggregate,
                      struct pmu_stored_aggregate *held)
{
    PMU_AUTO_STORED stored = {0};
    pmu_store_aggregate(aggregate, &stored);
    for (enum pmu_aggregate_part part = 0; part < PMU_STORED_PARTS; part++)
        if (stored.parts[part].count && part != PMU_STORED_LINES)
            pmu_stored_aggregate_add(held, part, pmu_buffer_span(&stored.parts[part]));
    PMU_STORED_PART(tallies, held, PMU_STORED_TALLIES, struct pmu_stored_tally);
    pmu_each (tally, &tallies) {
        pmu_mark(copy, PMU_EDGES, tally->key.edge);
        pmu_mark(copy, PMU_EDGES, tally->key.other);
    }
}

static void redact(struct pmu_copy *copy, enum pmu_text_kind kind, struct pmu_span *text)
{
    *text = pmu_span_of(pmu_redact_text(copy->texts, kind, text->at));
}

static void redact_value(struct pmu_copy *copy, struct pmu_stored_aggregate *held, const char *name,
                         struct pmu_span *value)
{
    struct pmu_key key = pmu_key_named(name);
    PMU_AUTO_BUFFER text = {0};
    pmu_put_cell(&text, pmu_redact_key_cell(copy, name, pmu_key_cell(&key, value->at)));
    *value = pmu_arena_copy(&held->texts, pmu_buffer_span(&text));
}

// What becomes of a value depends on its key, so each cell gets a value of its own.
static void redact_rows(struct pmu_copy *copy, struct pmu_stored_aggregate *held)
{
    PMU_STORED_PART(keys, held, PMU_STORED_KEYS, struct pmu_span);
    PMU_STORED_PART(values, held, PMU_STORED_VALUES, struct pmu_stored_value);
    PMU_STORED_PART(cells, held, PMU_STORED_ROWS, struct pmu_stored_cell);
    struct pmu_buffer new_values = {0};
    for (size_t i = 0; i < cells.count; i++) {
        if (!cells.at[i].value)
            continue;
        struct pmu_stored_value value = values.at[cells.at[i].value - 1];
        redact_value(copy, held, keys.at[i % keys.count].at, &value.name);
        redact(copy, PMU_TEXT_QUALIFIER, &value.qualifier);
        redact(copy, PMU_TEXT_MODULE, &value.module);
        pmu_put_bytes(&new_values, &value, sizeof(value));
        cells.at[i].value = (uint32_t)(new_values.count / sizeof(value));
    }
    pmu_buffer_deinit(&held->parts[PMU_STORED_VALUES]);
    held->parts[PMU_STORED_VALUES] = new_values;
    pmu_each (key, &keys)
        redact(copy, PMU_TEXT_TAG, key);
}

struct pmu_error *pmu_redact_tallies(struct pmu_copy *copy, struct pmu_stored_aggregate *held,
                                     struct pmu_aggregate *redacted)
{
    PMU_STORED_PART(events, held, PMU_STORED_EVENTS, struct pmu_stored_event);
    PMU_STORED_PART(traits, held, PMU_STORED_TRAITS, struct pmu_stored_trait);
    PMU_STORED_PART(tallies, held, PMU_STORED_TALLIES, struct pmu_stored_tally);
    redact_rows(copy, held);
    pmu_each (event, &events) {
        redact(copy, PMU_TEXT_NAME, &event->name);
        redact(copy, PMU_TEXT_NAME, &event->unit);
    }
    pmu_each (trait, &traits) {
        redact_value(copy, held, trait->key.at, &trait->value);
        redact(copy, trait->is_event ? PMU_TEXT_NAME : PMU_TEXT_TAG, &trait->key);
    }
    pmu_each (tally, &tallies) {
        tally->key.edge = copy->new.ids[PMU_EDGES].at[tally->key.edge];
        tally->key.other = copy->new.ids[PMU_EDGES].at[tally->key.other];
    }
    PMU_TRY(pmu_load_aggregate(held, redacted));
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = redacted->notes;
    redacted->notes = (struct pmu_notes){0};
    pmu_copy_notes(copy, &notes, &redacted->notes);
    return NULL;
}
