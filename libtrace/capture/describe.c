#include "libtrace/capture/describe.h"

#include "libtrace/capture/event_list.h"
#include "libtrace/capture/refusal.h"
#include "libtrace/kernel/attr.h"

struct attr_field {
    const char *name;
    uint64_t value;
    const char *bit_names; // of a mask
    bool is_hex, is_always_shown;
};

static void add_columns(struct pmu_table *table, const char *names)
{
    pmu_each_word (name, pmu_span_of(names))
        pmu_table_add_column(table, (struct pmu_column){.name = pmu_table_keep(table, name)});
}

static void add_field(struct pmu_table *table, const struct pmu_selector *selector,
                      const char *field, const char *value)
{
    struct pmu_cell *row = pmu_table_add_row(table);
    row[0] = pmu_table_text(table, selector->name);
    row[1] = pmu_table_text(table, field);
    row[2] = pmu_table_text(table, value);
}

static void put_field(struct pmu_buffer *text, const struct attr_field *field)
{
    struct pmu_span names = pmu_span_of(field->bit_names ? field->bit_names : "");
    for (uint64_t bits = field->value; names.size; bits >>= 1) {
        struct pmu_span name = pmu_span_take_word(&names);
        if (bits & 1)
            pmu_putf(text, "%s%.*s", text->count ? "|" : "", PMU_SPAN_ARGS(name));
    }
    if (!field->bit_names)
        pmu_put_cell(text,
                     field->is_hex ? pmu_cell_address(field->value) : pmu_cell_count(field->value));
}

static void add_selector(struct pmu_table *table, const struct pmu_selector *selector)
{
    const struct perf_event_attr *attr = &selector->attr;
    bool is_breakpoint = attr->type == PERF_TYPE_BREAKPOINT;
#define FIELD(member) #member, attr->member
    const struct attr_field fields[] = {
        {FIELD(type), .is_always_shown = true},
        {FIELD(config), .is_hex = true, .is_always_shown = true},
        {is_breakpoint ? "bp_addr" : "config1", attr->config1, .is_hex = true},
        {is_breakpoint ? "bp_len" : "config2", attr->config2, .is_hex = true},
        {FIELD(bp_type)},
        {attr->freq ? "sample_freq" : "sample_period", attr->sample_period},
        {FIELD(sample_type), PMU_SAMPLE_BIT_NAMES},
        {FIELD(read_format), PMU_READ_BIT_NAMES},
        {FIELD(branch_sample_type), PMU_BRANCH_BIT_NAMES},
        {FIELD(sample_regs_user), .is_hex = true},
        {FIELD(sample_regs_intr), .is_hex = true},
        {FIELD(sample_stack_user)},
        {FIELD(sample_max_stack)},
        {FIELD(precise_ip)},
        {FIELD(exclude_user)},
        {FIELD(exclude_kernel)},
        {FIELD(exclude_hv)},
        {FIELD(exclude_idle)},
        {FIELD(exclude_host)},
        {FIELD(exclude_guest)},
        {FIELD(exclude_callchain_kernel)},
        {FIELD(exclude_callchain_user)},
        {FIELD(pinned)},
        {FIELD(exclusive)},
        {FIELD(freq)},
        {FIELD(disabled)},
        {FIELD(inherit)},
        {FIELD(enable_on_exec)},
        {FIELD(sample_id_all)},
        {FIELD(use_clockid)},
        {"clockid", (uint64_t)attr->clockid},
        {"group", selector->group},
    };
#undef FIELD
    for (size_t i = 0; i < PMU_COUNT_OF(fields); i++) {
        if (!fields[i].value && !fields[i].is_always_shown)
            continue;
        PMU_AUTO_BUFFER value = {0};
        put_field(&value, &fields[i]);
        add_field(table, selector, fields[i].name, pmu_buffer_text(&value));
    }
}

void pmu_tabulate_attrs(const struct pmu_selectors *selection, struct pmu_table *table)
{
    table->kind = "rec-attrs";
    add_columns(table, "event field value");
    pmu_each (selector, selection) {
        if (selector->is_unknown)
            add_field(table, selector, "status", "not supported");
        else if (!selector->timer)
            add_selector(table, selector);
    }
}

static void add_listed(struct pmu_table *table, const struct pmu_machine *machine,
                       const struct pmu_listed_event *event, bool is_probing)
{
    // Some need more terms before they have an encoding. Tracepoints are too many to look up.
    PMU_AUTO_SELECTORS selection = {0};
    if (strcmp(event->kind, "tracepoint") != 0 && strcmp(event->kind, "timer") != 0)
        pmu_error_destroy(pmu_select(&selection, machine, event->name));
    const struct pmu_selector *first = selection.at;
    if (selection.count && first->is_added_leader)
        first++;
    if (selection.count && is_probing && first->attr.type <= PERF_TYPE_HW_CACHE &&
        pmu_is_unsupported(machine, first))
        return;
    struct pmu_cell *row = pmu_table_add_row(table);
    row[0] = pmu_table_text(table, event->name);
    row[1] = pmu_table_text(table, event->kind);
    if (selection.count) {
        row[2] = pmu_cell_count(first->attr.type);
        row[3] = pmu_cell_address(first->attr.config);
        row[4] = pmu_cell_address(first->attr.config1);
    }
}

void pmu_tabulate_events(const struct pmu_machine *machine, const char *word, bool is_probing,
                         struct pmu_table *table)
{
    table->kind = "rec-events";
    add_columns(table, "event kind type config config1");
    PMU_AUTO(pmu_event_list_deinit) struct pmu_event_list list = {0};
    pmu_list_events(machine, true, &list);
    pmu_each (event, &list)
        if (!word || strcasestr(event->name, word) || strcasestr(event->kind, word))
            add_listed(table, machine, event, is_probing);
}
