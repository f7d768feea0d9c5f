#include "libtrace/reports/annotate/skid.h"

#include "libtrace/aggregate/cost_columns.h"

static const char *const cause_names[] = {
    [PMU_CAUSE_LOAD] = "load",
    [PMU_CAUSE_STORE] = "store",
    [PMU_CAUSE_ACCESS] = "load or store",
    [PMU_CAUSE_BRANCH] = "branch",
};

static bool can_cause(const struct pmu_insn *insn, enum pmu_cause cause)
{
    switch (cause) {
    case PMU_CAUSE_LOAD:
        return insn->reads_memory;
    case PMU_CAUSE_STORE:
        return insn->writes_memory;
    case PMU_CAUSE_ACCESS:
        return insn->reads_memory || insn->writes_memory;
    case PMU_CAUSE_BRANCH:
        return insn->kind != PMU_INSN_OTHER;
    case PMU_CAUSE_ANY:
        break;
    }
    return true;
}

// In samples.
struct skid {
    uint64_t checked; // their instructions are known
    uint64_t impossible;
};

static struct skid measure_skid(struct pmu_annotation *annotation, uint32_t event)
{
    const struct pmu_run *store = annotation->store;
    enum pmu_cause cause = annotation->cause_of_event.at[event];
    struct skid skid = {0};
    PMU_AUTO_BUFFER text = {0};
    for (size_t id = 1; cause != PMU_CAUSE_ANY && id < store->catalog.locations.count; id++) {
        struct pmu_location place = store->catalog.locations.at[id];
        uint64_t samples = pmu_cost_of(&annotation->costs, event, id).samples;
        struct pmu_insn insn;
        text.count = 0;
        if (samples && pmu_read_insn(&annotation->code, place.module, place.offset, &insn, &text) &&
            insn.kind != PMU_INSN_UNDECODED) {
            skid.checked += samples;
            skid.impossible += can_cause(&insn, cause) ? 0 : samples;
        }
    }
    return skid;
}

void pmu_note_skid(struct pmu_annotation *annotation, struct pmu_notes *notes)
{
    pmu_note_events(notes, &annotation->events, true);
    pmu_each (number, &annotation->events.order) {
        const struct pmu_event_total *event = &annotation->events.at[*number];
        struct skid skid = measure_skid(annotation, *number);
        if (!skid.checked)
            continue;
        pmu_add_event_note(notes, "impossible_samples", event->name, skid.impossible);
        pmu_set_share_note(notes, "impossible_pct", event->name, skid.impossible, skid.checked);
        if (skid.impossible && event->exact < event->cost.samples)
            pmu_notes_warn(notes,
                           "skid: %.2f%% of the samples of %s are on instructions that are no %s "
                           "and cannot cause it; record the event with :pp",
                           pmu_cell_percent(skid.impossible, skid.checked).real, event->name,
                           cause_names[annotation->cause_of_event.at[*number]]);
    }
}

void pmu_skid_table(struct pmu_annotation *annotation, struct pmu_table *table)
{
    static const struct pmu_column columns[] = {
        {"event"},
        {"samples", .role = PMU_COLUMN_ADDITIVE},
        {"exact", .role = PMU_COLUMN_ADDITIVE},
        {"exact_pct", .role = PMU_COLUMN_DERIVED, .decimals = 2},
        {"cause", .role = PMU_COLUMN_DERIVED},
        {"checked", .role = PMU_COLUMN_ADDITIVE},
        {"impossible", .role = PMU_COLUMN_ADDITIVE},
        {"impossible_pct", .role = PMU_COLUMN_DERIVED, .decimals = 2},
    };
    table->kind = "agg-skid";
    pmu_table_add_columns(table, columns, PMU_COUNT_OF(columns));
    pmu_each (number, &annotation->events.order) {
        const struct pmu_event_total *event = &annotation->events.at[*number];
        const char *cause = cause_names[annotation->cause_of_event.at[*number]];
        struct skid skid = measure_skid(annotation, *number);
        const struct pmu_cell none = {0};
        const struct pmu_cell cells[PMU_COUNT_OF(columns)] = {
            pmu_table_text(table, event->name),
            pmu_cell_count(event->cost.samples),
            event->is_exactness_unknown ? none : pmu_cell_count(event->exact),
            event->is_exactness_unknown ? none
                                        : pmu_cell_percent(event->exact, event->cost.samples),
            pmu_table_text(table, cause),
            cause ? pmu_cell_count(skid.checked) : none,
            skid.checked ? pmu_cell_count(skid.impossible) : none,
            pmu_cell_percent(skid.impossible, skid.checked),
        };
        memcpy(pmu_table_add_row(table), cells, sizeof(cells));
    }
    pmu_note_skid(annotation, &table->notes);
    pmu_notes_merge(&table->notes, &annotation->notes);
}
