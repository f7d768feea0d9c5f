#include "libtrace/analysis/profile/keys.h"

#include "libtrace/analysis/cells.h"
#include "libtrace/analysis/profile/data_source.h"
#include "libtrace/model/names.h"

static const struct pmu_thread *thread_of(const struct pmu_key_subject *subject)
{
    return &subject->run->catalog.threads.at[subject->value];
}

static const struct pmu_location *location_of(const struct pmu_key_subject *subject)
{
    return &subject->run->catalog.locations.at[subject->value];
}

static const struct pmu_symbol *symbol_of(const struct pmu_key_subject *subject)
{
    const struct pmu_run *run = subject->run;
    return &run->catalog.symbols.at[pmu_naming_of(run, (pmu_id)subject->value).symbol];
}

static const struct pmu_scope *scope_of(const struct pmu_key_subject *subject)
{
    return &subject->run->catalog.scopes.at[subject->scope];
}

static void put_string(struct pmu_buffer *text, const struct pmu_key_subject *subject,
                       pmu_id string)
{
    pmu_put(text, pmu_text(&subject->run->catalog, string));
}

static void put_number(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_decimal(text, subject->value);
}

static void put_address(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_cell(text, pmu_cell_address(subject->value));
}

static void put_time(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_real(text, (double)(int64_t)subject->value / 1e9);
}

static void put_pid(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    if (subject->value && thread_of(subject)->pid != PMU_ABSENT)
        pmu_put_decimal(text, thread_of(subject)->pid);
}

static void put_tid(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    if (subject->value && thread_of(subject)->tid != PMU_ABSENT)
        pmu_put_decimal(text, thread_of(subject)->tid);
}

static void put_comm(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    const struct pmu_thread *thread = thread_of(subject);
    if (thread->comm)
        put_string(text, subject, thread->comm);
    else if (subject->value && thread->tid != PMU_ABSENT)
        pmu_putf(text, ":%u", thread->tid);
}

// The CPU's item in a fact that is a comma list.
static void put_topology(struct pmu_buffer *text, const struct pmu_key_subject *subject,
                         const char *fact)
{
    const char *list = pmu_run_fact(subject->run, fact);
    struct pmu_span rest = pmu_span_of(list ? list : "");
    for (uint64_t cpu = 0; rest.size; cpu++) {
        struct pmu_span item;
        uint64_t number;
        pmu_span_cut(rest, ',', &item, &rest);
        if (cpu == subject->value && pmu_parse_u64(item, &number))
            pmu_put_decimal(text, number);
    }
}

static void put_core(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    put_topology(text, subject, PMU_FACT_CORE_OF_CPU);
}

static void put_socket(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    put_topology(text, subject, PMU_FACT_SOCKET_OF_CPU);
}

static void put_pmu(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    put_string(text, subject, subject->run->catalog.events.at[subject->value].pmu);
}

static void put_dso(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put(text, pmu_module_name(subject->run, location_of(subject)->module));
}

static void put_symbol(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    const struct pmu_symbol *symbol = symbol_of(subject);
    if (!symbol->name && !subject->is_module_shown) {
        PMU_AUTO_BUFFER address = {0};
        pmu_put_symbol_name(&address, subject->run, (pmu_id)subject->value);
        const char *module = pmu_module_name(subject->run, location_of(subject)->module);
        pmu_put_module_prefix(text, pmu_span_of(module), pmu_buffer_span(&address));
    }
    pmu_put_symbol_name(text, subject->run, (pmu_id)subject->value);
    if (symbol->name && symbol->qualifier) {
        pmu_put_char(text, PMU_QUALIFIER_MARK);
        put_string(text, subject, symbol->qualifier);
    }
}

static void put_addr(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    const struct pmu_location *place = location_of(subject);
    if (!subject->value ||
        subject->run->catalog.modules.at[place->module].kind == PMU_MODULE_SYMBOLIC)
        return;
    uint64_t address = pmu_shown_address(subject->run, place->module, place->offset);
    pmu_put_cell(text, pmu_cell_address(address));
}

static void put_srcline(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    if (!pmu_put_source_line(text, subject->run, subject->scope))
        pmu_put(text, PMU_UNKNOWN_NAME);
}

static const char *source_path(const struct pmu_key_subject *subject)
{
    pmu_id file = scope_of(subject)->file;
    return file ? pmu_text(&subject->run->catalog, file) : PMU_UNKNOWN_NAME;
}

static void put_srcpath(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put(text, source_path(subject));
}

static void put_srcfile(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_span(text, pmu_base_name(pmu_span_of(source_path(subject))));
}

static const char *inlined_name(const struct pmu_key_subject *subject)
{
    pmu_id name = scope_of(subject)->function;
    return name ? pmu_text(&subject->run->catalog, name) : PMU_UNKNOWN_NAME;
}

// A scope has its function's qualifier in its name, as in "NAME (FILE)". Set apart, it makes one
// row with the symbol of a copy that was not inlined.
static void put_inline(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    if (!scope_of(subject)->outer) {
        put_symbol(text, subject);
        return;
    }
    const char *name = inlined_name(subject), *open = strrchr(name, '(');
    const char *close = open ? strchr(open, ')') : NULL;
    if (!close || close[1] || close == open + 1 || open == name || open[-1] != ' ') {
        pmu_put(text, name);
        return;
    }
    pmu_put_bytes(text, name, (size_t)(open - 1 - name));
    pmu_put_char(text, PMU_QUALIFIER_MARK);
    pmu_put_bytes(text, open + 1, (size_t)(close - open - 1));
}

static void put_sym(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    (subject->is_inlining_shown ? put_inline : put_symbol)(text, subject);
}

// The innermost function first, as in "dot < multiply < main".
static void put_inline_chain(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    struct pmu_key_subject step = *subject;
    for (; scope_of(&step)->outer; step.scope = scope_of(&step)->outer) {
        pmu_put(text, inlined_name(&step));
        pmu_put(text, " < ");
    }
    put_symbol(text, &step);
}

static void put_dsym(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    if (symbol_of(subject)->name)
        put_symbol(text, subject);
    else
        put_dso(text, subject);
}

static void put_mem(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_memory_level(text, subject->value);
}

static void put_memop(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_memory_operation(text, subject->value);
}

static void put_snoop(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_snoop(text, subject->value);
}

static void put_tlb(struct pmu_buffer *text, const struct pmu_key_subject *subject)
{
    pmu_put_tlb(text, subject->value);
}

#define SYMBOLS (PMU_WANT_NAMES | PMU_WANT_MATCHED_NAMES)
#define LINES (PMU_WANT_NAMES | PMU_WANT_LINES)
#define INLINING (SYMBOLS | LINES | PMU_WANT_INLINED_NAMES)

static const struct pmu_key builtin_keys[] = {
    {"comm", PMU_FACET_THREAD, PMU_KEY_TEXT, 0, put_comm},
    {"pid", PMU_FACET_THREAD, PMU_KEY_NUMBER, 0, put_pid},
    {"tid", PMU_FACET_THREAD, PMU_KEY_NUMBER, 0, put_tid},
    {"cpu", PMU_FACET_CPU, PMU_KEY_NUMBER, PMU_FIELD(CPU), put_number},
    {"core", PMU_FACET_CPU, PMU_KEY_NUMBER, PMU_FIELD(CPU), put_core},
    {"socket", PMU_FACET_CPU, PMU_KEY_NUMBER, PMU_FIELD(CPU), put_socket},
    {"pmu", PMU_FACET_EVENT, PMU_KEY_TEXT, 0, put_pmu},
    {"dso", PMU_FACET_MODULE, PMU_KEY_TEXT, 0, put_dso},
    {"sym", PMU_FACET_FUNCTION, PMU_KEY_TEXT, SYMBOLS, put_sym},
    {"addr", PMU_FACET_INSTRUCTION, PMU_KEY_ADDRESS, PMU_WANT_NAMES, put_addr},
    {"srcline", PMU_FACET_INSTRUCTION, PMU_KEY_TEXT, LINES, put_srcline},
    {"srcfile", PMU_FACET_INSTRUCTION, PMU_KEY_TEXT, LINES, put_srcfile},
    {"srcpath", PMU_FACET_INSTRUCTION, PMU_KEY_TEXT, LINES, put_srcpath},
    {"inline", PMU_FACET_INSTRUCTION, PMU_KEY_TEXT, INLINING, put_inline},
    {"inline_chain", PMU_FACET_INSTRUCTION, PMU_KEY_TEXT, INLINING, put_inline_chain},
    {"time", PMU_FACET_TIME, PMU_KEY_SECONDS, PMU_FIELD(TIME), put_time},
    {"daddr", PMU_FACET_DATA_ADDRESS, PMU_KEY_ADDRESS, PMU_FIELD(DATA_ADDRESS), put_address},
    {"dline", PMU_FACET_DATA_LINE, PMU_KEY_ADDRESS, PMU_FIELD(DATA_ADDRESS), put_address},
    {"dpage", PMU_FACET_DATA_PAGE, PMU_KEY_ADDRESS, PMU_FIELD(DATA_ADDRESS), put_address},
    {"dsym", PMU_FACET_DATA_LOCATION, PMU_KEY_TEXT, PMU_FIELD(DATA_LOCATION) | SYMBOLS, put_dsym},
    {"mem", PMU_FACET_DATA_SOURCE, PMU_KEY_TEXT, PMU_FIELD(DATA_SOURCE), put_mem},
    {"memop", PMU_FACET_DATA_SOURCE, PMU_KEY_TEXT, PMU_FIELD(DATA_SOURCE), put_memop},
    {"snoop", PMU_FACET_DATA_SOURCE, PMU_KEY_TEXT, PMU_FIELD(DATA_SOURCE), put_snoop},
    {"tlb", PMU_FACET_DATA_SOURCE, PMU_KEY_TEXT, PMU_FIELD(DATA_SOURCE), put_tlb},
};

struct pmu_key pmu_key_named(const char *name)
{
    for (size_t i = 0; i < PMU_COUNT_OF(builtin_keys); i++) {
        if (strcmp(builtin_keys[i].name, name) == 0)
            return builtin_keys[i];
    }
    return (struct pmu_key){name, PMU_FACET_TAG, PMU_KEY_NUMBER};
}

bool pmu_is_builtin_key(const char *name)
{
    return pmu_key_named(name).facet != PMU_FACET_TAG;
}

void pmu_offer_builtin_keys(struct pmu_suggestion *suggestion)
{
    for (size_t i = 0; i < PMU_COUNT_OF(builtin_keys); i++)
        pmu_suggestion_offer(suggestion, builtin_keys[i].name);
}

bool pmu_key_names_symbols(const struct pmu_key *key)
{
    return key->put == put_sym || key->put == put_inline || key->put == put_inline_chain ||
           key->put == put_dsym;
}
