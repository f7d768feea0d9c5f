#include "libtrace/aggregate/keys.h"

#include <inttypes.h>

#include "libtrace/aggregate/data_source.h"
#include "libtrace/model/event_name.h"
#include "libtrace/model/names.h"
#include "libtrace/model/waits.h"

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

static void put_string(struct pmu_key_output *out, const struct pmu_key_subject *subject,
                       pmu_id string)
{
    pmu_put(&out->text, pmu_text(&subject->run->catalog, string));
}

static void put_number(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_decimal(&out->text, subject->value);
}

static void put_address(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_cell(&out->text, pmu_cell_address(subject->value));
}

static void put_time(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_real(&out->text, (double)(int64_t)subject->value / 1e9);
}

static void put_pid(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    if (subject->value && thread_of(subject)->pid != PMU_ABSENT)
        pmu_put_decimal(&out->text, thread_of(subject)->pid);
}

static void put_tid(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    if (subject->value && thread_of(subject)->tid != PMU_ABSENT)
        pmu_put_decimal(&out->text, thread_of(subject)->tid);
}

static void put_comm(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    const struct pmu_thread *thread = thread_of(subject);
    if (thread->comm)
        put_string(out, subject, thread->comm);
    else if (subject->value && thread->tid != PMU_ABSENT)
        pmu_putf(&out->text, ":%u", thread->tid);
}

// The CPU's item in a fact that is a comma list.
static void put_topology(struct pmu_key_output *out, const struct pmu_key_subject *subject,
                         const char *fact)
{
    const char *list = pmu_run_fact(subject->run, fact);
    uint64_t cpu = 0, number;
    pmu_each_part (item, pmu_span_of(list ? list : ""), ',')
        if (cpu++ == subject->value && pmu_parse_u64(item, &number))
            pmu_put_decimal(&out->text, number);
}

static void put_core(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    put_topology(out, subject, PMU_FACT_CORE_OF_CPU);
}

static void put_socket(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    put_topology(out, subject, PMU_FACT_SOCKET_OF_CPU);
}

static void put_cgroup(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    PMU_AUTO_FREE char *key = pmu_format(PMU_FACT_CGROUP_OF_ID, subject->value);
    const char *path = pmu_run_fact(subject->run, key);
    if (path)
        pmu_put(&out->text, path);
    else
        put_number(out, subject);
}

static void put_thread_state(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put(&out->text, pmu_thread_status_name((enum pmu_thread_status)subject->value));
}

static void put_pmu(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    const struct pmu_catalog *catalog = &subject->run->catalog;
    pmu_put_span(&out->text, pmu_device_of_event(catalog, &catalog->events.at[subject->value]));
}

static void put_dso(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put(&out->text, pmu_module_name(subject->run, location_of(subject)->module));
}

static void put_function(struct pmu_key_output *out, struct pmu_function_name function)
{
    pmu_put(&out->text, function.name);
    out->qualifier = function.qualifier;
    out->module = function.module;
}

static void put_symbol(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    put_function(out,
                 pmu_function_of_location(subject->run, (pmu_id)subject->value, &out->scratch));
}

static void put_addr(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    const struct pmu_location *location = location_of(subject);
    if (!subject->value ||
        subject->run->catalog.modules.at[location->module].kind == PMU_MODULE_SYMBOLIC)
        return;
    uint64_t address = pmu_shown_address(subject->run, location->module, location->offset);
    pmu_put_cell(&out->text, pmu_cell_address(address));
}

// What stands for a line or a file where there is none.
static const char *no_source(const struct pmu_key_subject *subject)
{
    const char *module = pmu_module_name(subject->run, location_of(subject)->module);
    return strcmp(module, PMU_TRUNCATED_NAME) == 0 ? module : PMU_UNKNOWN_NAME;
}

static void put_srcline(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    if (!pmu_put_source_line(&out->text, subject->run, subject->scope))
        pmu_put(&out->text, no_source(subject));
}

static const char *source_path(const struct pmu_key_subject *subject)
{
    pmu_id file = scope_of(subject)->file;
    return file ? pmu_text(&subject->run->catalog, file) : no_source(subject);
}

static void put_srcpath(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put(&out->text, source_path(subject));
}

static void put_srcfile(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_span(&out->text, pmu_base_name(pmu_span_of(source_path(subject))));
}

static void put_inline(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    put_function(out, pmu_function_of_scope(subject->run, (pmu_id)subject->value, subject->scope,
                                            &out->scratch));
}

static void put_sym(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    (subject->is_inlining_shown ? put_inline : put_symbol)(out, subject);
}

// The innermost function first, as in "dot < multiply < main".
static void put_inline_chain(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    struct pmu_key_subject step = *subject;
    for (; scope_of(&step)->outer; step.scope = scope_of(&step)->outer) {
        pmu_put_function_name(&out->text, pmu_function_of_scope(step.run, (pmu_id)step.value,
                                                                step.scope, &out->scratch));
        pmu_put(&out->text, " < ");
    }
    put_symbol(out, &step);
    if (scope_of(subject)->outer)
        out->module = "";
}

static void put_dsym(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    if (symbol_of(subject)->name)
        put_symbol(out, subject);
    else
        put_dso(out, subject);
}

static void put_mem(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_memory_level(&out->text, subject->value);
}

static void put_memop(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_memory_operation(&out->text, subject->value);
}

static void put_snoop(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_snoop(&out->text, subject->value);
}

static void put_tlb(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    pmu_put_tlb(&out->text, subject->value);
}

// ---- Counts ----

struct pmu_count_place pmu_place_of_count(const struct pmu_run *run, pmu_id place)
{
    const char *text = pmu_text(&run->catalog, place);
    struct pmu_count_place parts = {pmu_span("", 0), pmu_span_of(text)};
    if ((text[0] != 'S' && text[0] != 'N') || !pmu_is_digit(text[1]))
        return parts;
    // A thread may have a name such as "S3" or "S3Upload".
    const char *next = text + 1 + strspn(text + 1, "0123456789");
    if (!*next || *next == ' ' || (*next == '-' && next[1] >= 'A' && next[1] <= 'Z'))
        pmu_span_cut(pmu_span_of(text), ' ', &parts.hardware, &parts.tasks);
    return parts;
}

static bool find_thread(const struct pmu_run *run, const struct pmu_count *count,
                        struct pmu_span *comm, struct pmu_span *tid)
{
    struct pmu_count_place place = pmu_place_of_count(run, count->place);
    return !place.hardware.size && pmu_span_cut_last(place.tasks, '-', comm, tid) &&
           pmu_is_digits(*tid);
}

static void count_place(struct pmu_key_output *out, const struct pmu_run *run,
                        const struct pmu_count *count)
{
    pmu_put(&out->text, pmu_text(&run->catalog, count->place));
}

static void count_comm(struct pmu_key_output *out, const struct pmu_run *run,
                       const struct pmu_count *count)
{
    struct pmu_span comm, tid;
    if (find_thread(run, count, &comm, &tid))
        pmu_put_span(&out->text, comm);
}

static void count_tid(struct pmu_key_output *out, const struct pmu_run *run,
                      const struct pmu_count *count)
{
    struct pmu_span comm, tid;
    if (find_thread(run, count, &comm, &tid))
        pmu_put_span(&out->text, tid);
}

static void count_cgroup(struct pmu_key_output *out, const struct pmu_run *run,
                         const struct pmu_count *count)
{
    struct pmu_span comm, tid, tasks = pmu_place_of_count(run, count->place).tasks;
    const char *measured = pmu_run_fact(run, PMU_FACT_MEASURED_CGROUP);
    if (measured)
        pmu_put(&out->text, measured);
    else if (pmu_span_starts(tasks, "/") || !find_thread(run, count, &comm, &tid))
        pmu_put_span(&out->text, tasks);
}

static void count_cpu(struct pmu_key_output *out, const struct pmu_run *run,
                      const struct pmu_count *count)
{
    (void)run;
    if (count->cpu != PMU_ABSENT)
        pmu_put_decimal(&out->text, count->cpu);
}

static void count_core(struct pmu_key_output *out, const struct pmu_run *run,
                       const struct pmu_count *count)
{
    struct pmu_span hardware = pmu_place_of_count(run, count->place).hardware;
    if (count->cpu != PMU_ABSENT)
        put_core(out, &(struct pmu_key_subject){run, count->cpu});
    else if (pmu_span_contains(hardware, "-C"))
        pmu_put_span(&out->text, hardware);
}

static void count_socket(struct pmu_key_output *out, const struct pmu_run *run,
                         const struct pmu_count *count)
{
    struct pmu_span hardware = pmu_place_of_count(run, count->place).hardware;
    if (count->cpu != PMU_ABSENT)
        put_socket(out, &(struct pmu_key_subject){run, count->cpu});
    else if (pmu_span_take(&hardware, "S"))
        pmu_put_span(&out->text, pmu_span_leading(hardware, "0123456789"));
}

static void count_time(struct pmu_key_output *out, const struct pmu_run *run,
                       const struct pmu_count *count)
{
    if (count->parts & PMU_COUNT_HAS_TIME)
        put_time(out, &(struct pmu_key_subject){run, count->time});
}

// ---- The table of keys ----

#define KEY(name, dimension, type, ...)                              \
    {                                                                \
        name, PMU_DIMENSION_##dimension, PMU_KEY_##type, __VA_ARGS__ \
    }
#define LINES (PMU_WANT_NAMES | PMU_WANT_LINES)
#define INLINING (LINES | PMU_WANT_INLINED_NAMES)

static const struct pmu_key builtin_keys[] = {
    KEY("comm", THREAD, TEXT, 0, put_comm, count_comm),
    KEY("pid", THREAD, COUNT, 0, put_pid),
    KEY("tid", THREAD, COUNT, 0, put_tid, count_tid),
    KEY("cpu", CPU, COUNT, PMU_FIELD(CPU), put_number, count_cpu),
    KEY("core", CPU, COUNT, PMU_FIELD(CPU), put_core, count_core),
    KEY("socket", CPU, COUNT, PMU_FIELD(CPU), put_socket, count_socket),
    KEY("cgroup", CGROUP, TEXT, PMU_FIELD(CGROUP), put_cgroup, count_cgroup),
    // Totals have lost these flags, and asking for the thread rules totals out.
    KEY(PMU_THREAD_STATE_KEY, THREAD_STATE, TEXT, PMU_FIELD(THREAD), put_thread_state),
    KEY("place", OTHER, COUNT, 0, NULL, count_place),
    KEY("pmu", EVENT, TEXT, 0, put_pmu),
    KEY("dso", MODULE, TEXT, 0, put_dso),
    KEY("sym", FUNCTION, FUNCTION, PMU_WANT_NAMES, put_sym),
    KEY("addr", INSTRUCTION, ADDRESS, PMU_WANT_NAMES | PMU_WANT_ADDRESSES, put_addr),
    KEY("srcline", INSTRUCTION, TEXT, LINES, put_srcline),
    KEY("srcfile", INSTRUCTION, TEXT, LINES, put_srcfile),
    KEY("srcpath", INSTRUCTION, TEXT, LINES, put_srcpath),
    KEY("inline", INSTRUCTION, FUNCTION, INLINING, put_inline),
    KEY("inline_chain", INSTRUCTION, FUNCTION, INLINING, put_inline_chain),
    KEY("time", TIME, SECONDS, PMU_FIELD(TIME), put_time, count_time),
    KEY("daddr", DATA_ADDRESS, ADDRESS, PMU_FIELD(DATA_ADDRESS), put_address),
    KEY("dline", DATA_LINE, ADDRESS, PMU_FIELD(DATA_ADDRESS), put_address),
    KEY("dpage", DATA_PAGE, ADDRESS, PMU_FIELD(DATA_ADDRESS), put_address),
    KEY("dsym", DATA_LOCATION, FUNCTION, PMU_FIELD(DATA_LOCATION) | PMU_WANT_NAMES, put_dsym),
    KEY("mem", DATA_SOURCE, TEXT, PMU_FIELD(DATA_SOURCE), put_mem),
    KEY("memop", DATA_SOURCE, TEXT, PMU_FIELD(DATA_SOURCE), put_memop),
    KEY("snoop", DATA_SOURCE, TEXT, PMU_FIELD(DATA_SOURCE), put_snoop),
    KEY("tlb", DATA_SOURCE, TEXT, PMU_FIELD(DATA_SOURCE), put_tlb),
};

struct pmu_key pmu_key_named(const char *name)
{
    for (size_t i = 0; i < PMU_COUNT_OF(builtin_keys); i++) {
        if (strcmp(builtin_keys[i].name, name) == 0)
            return builtin_keys[i];
    }
    return pmu_tag_key(name);
}

struct pmu_error *pmu_check_key(const char *name, const struct pmu_strings *known,
                                const char *advice)
{
    if (pmu_is_builtin_key(name) || pmu_strings_find(known, pmu_span_of(name)) != PMU_NOT_FOUND)
        return NULL;
    struct pmu_suggestion suggestion = {name};
    for (size_t i = 0; i < PMU_COUNT_OF(builtin_keys); i++)
        pmu_suggestion_offer(&suggestion, builtin_keys[i].name);
    pmu_each (tag, known)
        pmu_suggestion_offer(&suggestion, tag->at);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse(
        "unknown key '%s': it is not built in, and no run has such a tag or field%s%s", name,
        *hint ? "" : "; ", *hint ? hint : advice);
}
