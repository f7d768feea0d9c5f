#include "libtrace/reports/annotate/skid.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "libtrace/aggregate/columns.h"
#include "libtrace/base/cursor.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/annotate/annotation.h"

static const char *const cause_names[] = {
    [PMU_CAUSE_LOAD] = "load",
    [PMU_CAUSE_STORE] = "store",
    [PMU_CAUSE_ACCESS] = "load or store",
    [PMU_CAUSE_BRANCH] = "branch",
};

// The first row whose text is in the name decides. Names are in lower case, with _ for -.
static const struct {
    const char *text;
    enum pmu_cause cause;
} name_rules[] = {
    {"icache", PMU_CAUSE_ANY},
    {"itlb", PMU_CAUSE_ANY},
    {"loads_aux", PMU_CAUSE_ANY},
    {"branch_load", PMU_CAUSE_BRANCH},
    {"branch_misses", PMU_CAUSE_BRANCH},
    {"branch_instructions", PMU_CAUSE_BRANCH},
    {"br_inst_retired", PMU_CAUSE_BRANCH},
    {"br_misp_retired", PMU_CAUSE_BRANCH},
    {"br_retired", PMU_CAUSE_BRANCH},
    {"br_mis_pred_retired", PMU_CAUSE_BRANCH},
    {"ex_ret_brn", PMU_CAUSE_BRANCH},
    {"branches", PMU_CAUSE_BRANCH},
    {"mem_load", PMU_CAUSE_LOAD},
    {"load_latency", PMU_CAUSE_LOAD},
    {"_loads", PMU_CAUSE_LOAD},
    {"_load_misses", PMU_CAUSE_LOAD},
    {"ld_retired", PMU_CAUSE_LOAD},
    {"_stores", PMU_CAUSE_STORE},
    {"_store_misses", PMU_CAUSE_STORE},
    {"mem_inst_retired", PMU_CAUSE_ACCESS},
    {"mem_uops_retired", PMU_CAUSE_ACCESS},
};

static enum pmu_cause cause_by_name(const char *name)
{
    PMU_AUTO_FREE char *plain = pmu_copy_string(name);
    for (char *c = plain; *c; c++)
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    for (size_t i = 0; i < PMU_COUNT_OF(name_rules); i++) {
        if (strstr(plain, name_rules[i].text))
            return name_rules[i].cause;
    }
    return PMU_CAUSE_ANY;
}

// These event selects have kept their meaning since Sandy Bridge.
static enum pmu_cause cause_by_intel_code(uint64_t config)
{
    switch (config & 0xff) {
    case 0xc4: // BR_INST_RETIRED
    case 0xc5: // BR_MISP_RETIRED
        return PMU_CAUSE_BRANCH;
    case 0xd0: // MEM_INST_RETIRED
        return PMU_CAUSE_ACCESS;
    case 0xd1: // MEM_LOAD_RETIRED
    case 0xd2: // MEM_LOAD_L3_HIT_RETIRED
    case 0xd3: // MEM_LOAD_L3_MISS_RETIRED
        return PMU_CAUSE_LOAD;
    default:
        return PMU_CAUSE_ANY;
    }
}

enum pmu_cause pmu_cause_of(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_event *event = &run->catalog.events.at[id];
    enum pmu_cause cause = cause_by_name(pmu_text(&run->catalog, event->name));
    const char *cpuid = pmu_run_fact(run, PMU_FACT_CPUID);
    if (cause != PMU_CAUSE_ANY || !cpuid || !pmu_span_starts(pmu_span_of(cpuid), "GenuineIntel"))
        return cause;
    struct pmu_cursor attr =
        pmu_cursor_little_endian(pmu_strings_get(&run->catalog.strings, event->attr));
    uint32_t type = pmu_read_u32(&attr);
    pmu_read_u32(&attr); // its size
    uint64_t config = pmu_read_u64(&attr);
    return type == PERF_TYPE_RAW ? cause_by_intel_code(config) : PMU_CAUSE_ANY;
}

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
    for (size_t id = 1; cause != PMU_CAUSE_ANY && id < store->catalog.locations.count; id++) {
        struct pmu_location place = store->catalog.locations.at[id];
        uint64_t samples = pmu_cost_of(&annotation->costs, event, id).samples;
        pmu_id piece = samples ? pmu_code_at(store, place.module, place.offset) : 0;
        if (!piece)
            continue;
        struct pmu_machine_code code = pmu_stored_code(store, piece);
        uint64_t address = code.address + (place.offset - store->catalog.code.at[piece].offset);
        struct pmu_insn insn = pmu_decode(annotation->decoder, &code, address, NULL);
        if (insn.kind != PMU_INSN_UNDECODED) {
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
    for (size_t i = 0; i < PMU_COUNT_OF(columns); i++)
        pmu_table_add_column(table, columns[i]);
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
