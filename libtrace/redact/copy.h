// A run and its redacted copy. First the rows in use are marked, then those are copied in their
// order, and then the ids in samples and records are replaced by the copy's.
#pragma once

#include "libtrace/model/sink.h"
#include "libtrace/redact/texts.h"
#include "libtrace/stream/aggregates.h"
#include "libtrace/stream/translation.h"

// It stands for any warning, since a warning may quote anything.
#define PMU_REDACTED_WARNING "there were warnings, whose text --redact removed"
#define PMU_REDACTED_DAMAGE "the input was damaged"

#define PMU_KEPT_FIELDS                                                                         \
    (PMU_CORE_FIELDS | PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(FLAGS) | PMU_FIELD(CHAIN) | \
     PMU_BRANCH_FIELDS | PMU_FIELD(BRANCH_COUNTERS) | PMU_FIELD(BRANCH_INDEX) |                 \
     PMU_FIELD(DATA_ADDRESS) | PMU_FIELD(DATA_LOCATION) | PMU_FIELD(DATA_SOURCE) |              \
     PMU_FIELD(LATENCY) | PMU_FIELD(INSN_LATENCY) | PMU_FIELD(RETIRE_LATENCY) |                 \
     PMU_FIELD(TRANSACTION) | PMU_FIELD(DATA_PAGE_SIZE) | PMU_FIELD(CODE_PAGE_SIZE))

struct pmu_copy {
    struct pmu_run *from;
    struct pmu_run *to;
    struct pmu_text_redactor *texts;
    struct pmu_notes dropped; // a total for each kind
    bool is_64_bit;
    bool keeps_lines, keeps_code;
    // By the id of a row: 0 if it is not in use, else 1 until it is copied, and then its new id.
    struct pmu_translation new;
};

static inline void pmu_mark(struct pmu_copy *copy, enum pmu_dictionary dictionary, pmu_id id)
{
    pmu_vec_extend_to(&copy->new.ids[dictionary], (size_t)id + 1);
    copy->new.ids[dictionary].at[id] = id != 0;
}

static inline void pmu_count_dropped(struct pmu_copy *copy, const char *kind, uint64_t amount)
{
    if (amount)
        pmu_notes_add(&copy->dropped, kind, amount);
}

// ---- marks.c ----

// Marks all that the marked threads, locations, frames and edges lead to.
void pmu_mark_what_is_reached(struct pmu_copy *copy);

bool pmu_is_kernel_module(const struct pmu_run *run, pmu_id module);

// ---- catalog.c ----

// Copies every marked row.
PMU_MUST_CHECK struct pmu_error *pmu_copy_catalog(struct pmu_copy *copy);

// ---- remarks.c ----

// Sets what follows from the run's facts. Call it before the rest.
void pmu_read_facts(struct pmu_copy *copy);

// Copies tags, facts and losses, and stores what was dropped. It comes after the rest.
void pmu_copy_remarks(struct pmu_copy *copy, uint64_t run_number, bool is_one_file);

// ---- tables.c ----

// Fills the empty `redacted`. Fails for a kind of table that may hold anything.
PMU_MUST_CHECK struct pmu_error *
pmu_copy_table(struct pmu_copy *copy, const struct pmu_table *table, struct pmu_table *redacted);

// The value of a key or a tag.
struct pmu_cell pmu_redact_key_cell(struct pmu_copy *copy, const char *key, struct pmu_cell cell);

void pmu_copy_notes(struct pmu_copy *copy, const struct pmu_notes *from, struct pmu_notes *to);

// ---- tallies.c: the aggregate of a partial result of pmu-lbr ----

// Marks its edges, and fills the empty `held` with a copy.
void pmu_hold_tallies(struct pmu_copy *copy, struct pmu_aggregate *aggregate,
                      struct pmu_stored_aggregate *held);

// Initializes `redacted`, once the catalog is copied.
PMU_MUST_CHECK struct pmu_error *pmu_redact_tallies(struct pmu_copy *copy,
                                                    struct pmu_stored_aggregate *held,
                                                    struct pmu_aggregate *redacted);
