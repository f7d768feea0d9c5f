// Tables and partial results.
#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/run_notes.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/redact/copy.h"

// Those whose keys are names, addresses and tags. A table of samples, code or --info has more.
static const char kept_kinds[] = "agg agg-tree agg-callers agg-callees agg-skid lbr-* ratio";

// In csv such a table has no kind, and is known by these.
static const char refused_columns[] = "uregs iregs raw text phys_addr section insn source disasm";

static const char name_columns[] = "comm sym to_sym callee inline inline_chain dsym srcline "
                                   "to_srcline end_srcline srcfile event pmu metric thread_state";
static const char module_columns[] = "dso to_dso";
// Beside the keys, only these keep their text: it is made of our own words.
static const char text_columns[] = "unit peaks trip_note cause offsets access_hist latency_hist(*";

static const char text_notes[] =
    PMU_FACT_CPU " " PMU_FACT_CPUID " " PMU_FACT_SMT " " PMU_FACT_SYSTEM_WIDE
                 " events event unit(* latency_event interval callers_of callees_of weighted "
                 "latency callees without_code model confidence not_counted not_supported";

static const char *redact_name(struct pmu_copy *copy, const char *text)
{
    return text ? pmu_redact_text(copy->texts, PMU_TEXT_NAME, text) : NULL;
}

static const char *redact_key(struct pmu_copy *copy, const char *column, const char *text)
{
    if (pmu_has_hash_of_filter(column, text))
        return "";
    if (pmu_is_listed(column, name_columns))
        return redact_name(copy, text);
    if (pmu_is_listed(column, module_columns))
        return pmu_redact_text(copy->texts, PMU_TEXT_MODULE, text);
    if (pmu_is_listed(column, "srcpath cgroup"))
        return pmu_redact_text(copy->texts, PMU_TEXT_PATH, text);
    return pmu_redact_tag(copy->texts, column, text);
}

struct pmu_cell pmu_redact_key_cell(struct pmu_copy *copy, const char *key, struct pmu_cell cell)
{
    if (cell.kind == PMU_CELL_ADDRESS && pmu_is_beyond_user_space(cell.count, false))
        cell.count = pmu_fake_address(copy->texts->addresses, cell.count);
    else if (cell.kind == PMU_CELL_TEXT)
        cell.text = redact_key(copy, key, cell.text);
    return cell;
}

static struct pmu_cell copy_cell(struct pmu_copy *copy, const struct pmu_column *column,
                                 struct pmu_cell cell, struct pmu_table *to)
{
    if (cell.kind != PMU_CELL_TEXT || column->role == PMU_COLUMN_KEY ||
        pmu_is_listed(column->name, text_columns))
        return pmu_copy_cell(to, pmu_redact_key_cell(copy, column->name, cell));
    pmu_count_dropped(copy, "cells", 1);
    return (struct pmu_cell){0};
}

// "SHOWN NAME\tQUALIFIER", where the first is a cell's text.
static void copy_qualifier(struct pmu_copy *copy, const struct pmu_note *note, struct pmu_notes *to)
{
    struct pmu_span shown, qualifier;
    if (!pmu_span_cut(pmu_span_of(note->text), '\t', &shown, &qualifier))
        return;
    PMU_AUTO_FREE char *name = pmu_span_copy(shown);
    const char *new_name = redact_name(copy, name);
    pmu_notes_set(to, note->key, "%s\t%s", new_name,
                  pmu_redact_text(copy->texts, PMU_TEXT_QUALIFIER, qualifier.at));
}

static void copy_note(struct pmu_copy *copy, const struct pmu_note *note, struct pmu_notes *to)
{
    double number;
    if (pmu_has_hash_of_filter(note->key, ""))
        return;
    if (note->kind == PMU_NOTE_TOTAL) {
        pmu_notes_add(to, redact_name(copy, note->key), note->total);
    } else if (note->kind == PMU_NOTE_WARNING) {
        pmu_count_dropped(copy, "warnings", strcmp(note->text, PMU_REDACTED_WARNING) != 0);
        pmu_notes_warn(to, PMU_REDACTED_WARNING);
    } else if (strcmp(note->key, PMU_FACT_SALVAGED) == 0) {
        pmu_notes_set(to, note->key, PMU_REDACTED_DAMAGE);
    } else if (pmu_is_listed(note->key, "namesake(*")) {
        copy_qualifier(copy, note, to);
    } else if (pmu_is_listed(note->key, text_notes) ||
               pmu_parse_real(pmu_span_of(note->text), &number)) {
        const char *key = redact_name(copy, note->key);
        pmu_notes_set(to, key, "%s", redact_name(copy, note->text));
    } else if (!pmu_is_run_note(note->key)) {
        pmu_count_dropped(copy, "notes", 1);
    }
}

void pmu_copy_notes(struct pmu_copy *copy, const struct pmu_notes *from, struct pmu_notes *to)
{
    pmu_each (note, from)
        copy_note(copy, note, to);
}

static void copy_runs(struct pmu_copy *copy, const struct pmu_table *from, struct pmu_table *to)
{
    PMU_AUTO_RUN_TABLE runs = {0};
    if (!pmu_read_run_notes(&runs, &from->notes))
        return;
    pmu_each (group, &runs.groups) {
        pmu_each (event, &group->events) {
            const char *name = redact_name(copy, pmu_strings_get(&runs.texts, *event).at);
            *event = pmu_strings_intern(&runs.texts, pmu_span_of(name));
        }
        pmu_each (tag, &group->tags) {
            tag->value = redact_key(copy, tag->key, tag->value);
            tag->key = redact_name(copy, tag->key);
        }
    }
    pmu_write_run_notes(&runs, to);
}

static struct pmu_error *refuse(const char *trait, const char *name)
{
    return pmu_fail("--redact cannot tell what is harmless in a table %s '%s'; redact the "
                    "recording, and make the table from that",
                    trait, name);
}

static struct pmu_error *check_table(const struct pmu_table *table)
{
    if (table->kind && !pmu_is_listed(table->kind, kept_kinds))
        return refuse("of the kind", table->kind);
    pmu_each (column, &table->columns)
        if (column->role == PMU_COLUMN_KEY && pmu_is_listed(column->name, refused_columns))
            return refuse("with the column", column->name);
    return NULL;
}

struct pmu_error *pmu_copy_table(struct pmu_copy *copy, const struct pmu_table *table,
                                 struct pmu_table *redacted)
{
    PMU_TRY(check_table(table));
    redacted->kind = pmu_table_text(redacted, table->kind).text;
    pmu_each (old, &table->columns) {
        struct pmu_column column = {
            .role = old->role, .flags = old->flags, .decimals = old->decimals};
        column.name = redact_name(copy, old->name);
        column.label = redact_name(copy, old->label);
        pmu_table_add_column(redacted, column);
    }
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell *cells = pmu_table_add_row(redacted);
        for (size_t i = 0; i < table->columns.count; i++)
            cells[i] =
                copy_cell(copy, &table->columns.at[i], pmu_table_row(table, row)[i], redacted);
    }
    pmu_copy_notes(copy, &table->notes, &redacted->notes);
    copy_runs(copy, table, redacted);
    return NULL;
}
