// A run and its redacted copy. First the rows in use are marked, then those are copied in their
// order, and then the ids in samples and records are replaced by the copy's.
#pragma once

#include "libtrace/model/sink.h"
#include "libtrace/redact/texts.h"

// It stands for any warning, since a warning may quote anything.
#define PMU_REDACTED_WARNING "there were warnings, whose text --redact removed"
#define PMU_REDACTED_DAMAGE "the input was damaged"

// By the id of a row: 0 if it is not in use, else 1 until it is copied, and then its new id.
typedef pmu_u32_vec pmu_new_ids;

struct pmu_copy {
    const struct pmu_run *from;
    struct pmu_run *to;
    struct pmu_text_redactor *texts;
    struct pmu_notes dropped; // a total for each kind
    uint64_t cut_short;       // chains that waited for a file, and stay short without their dumps
    bool is_64_bit;
    bool keeps_lines, keeps_code;
    pmu_new_ids threads, modules, locations, frames, edges, symbols, scopes, code;
};

static inline void pmu_mark(pmu_new_ids *ids, pmu_id id)
{
    pmu_vec_extend_to(ids, (size_t)id + 1);
    ids->at[id] = id != 0;
}

static inline void pmu_count_dropped(struct pmu_copy *copy, const char *kind, uint64_t amount)
{
    if (amount)
        pmu_notes_add(&copy->dropped, kind, amount);
}

static inline pmu_id pmu_copy_text(struct pmu_copy *copy, enum pmu_text_kind kind, pmu_id string)
{
    const char *text = pmu_text(&copy->from->catalog, string);
    return pmu_intern_text(&copy->to->catalog, pmu_redact_text(copy->texts, kind, text));
}

// ---- marks.c ----

// Marks all that the marked threads, locations, frames and edges lead to.
void pmu_mark_what_is_reached(struct pmu_copy *copy);

bool pmu_is_kernel_module(const struct pmu_run *run, pmu_id module);

// ---- catalog.c ----

// Copies the events, with only these fields, and every marked row.
void pmu_copy_catalog(struct pmu_copy *copy, pmu_fields fields);

// ---- remarks.c ----

// Settles what the run's facts decide. It comes before the rest.
void pmu_read_facts(struct pmu_copy *copy);

// Copies tags, facts and losses, and stores what was dropped. It comes after the rest.
void pmu_copy_remarks(struct pmu_copy *copy, uint64_t run_number, bool is_one_file);

// ---- tables.c ----

// Fills the empty `redacted`. Fails for a kind of table that may hold anything.
PMU_MUST_CHECK struct pmu_error *
pmu_copy_table(struct pmu_copy *copy, const struct pmu_table *table, struct pmu_table *redacted);

// ---- tallies.c: the record of a partial result of pmu-lbr ----

bool pmu_record_holds_tallies(const struct pmu_record *record);
struct pmu_record pmu_record_of_tallies(struct pmu_span body);

// Marks the edges in its body if `redacted` is NULL, and otherwise rewrites the body there.
PMU_MUST_CHECK struct pmu_error *pmu_copy_tallies(struct pmu_copy *copy, struct pmu_span body,
                                                  struct pmu_buffer *redacted);
