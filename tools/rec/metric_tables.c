#include "tools/rec/metric_tables.h"

#include "formats/metrics/load.h"
#include "libtrace/capture/host.h"
#include "libtrace/capture/refusal.h"
#include "libtrace/metrics/bind.h"
#include "libtrace/metrics/plan.h"
#include "libtrace/metrics/request.h"
#include "libtrace/model/event_name.h"

static struct pmu_error *load(struct pmu_rec_metric_tables *tables)
{
    if (tables->is_loaded)
        return NULL;
    tables->is_loaded = true;
    struct pmu_definitions *definitions = &tables->definitions;
    PMU_TRY(pmu_load_builtin_metrics(definitions));
    pmu_each (path, &tables->settings->metric_files)
        PMU_TRY(pmu_load_metric_file(definitions, *path));
    if (tables->settings->model)
        return pmu_cpu_model_parse(definitions, tables->settings->model, &tables->cpu);
    PMU_AUTO_FREE char *cpuid = pmu_host_cpuid(tables->machine);
    tables->cpu = cpuid ? pmu_cpu_model_find(definitions, cpuid) : NULL;
    return NULL;
}

static const struct pmu_cpu_model *model_of(struct pmu_rec_metric_tables *tables,
                                            const char *device)
{
    tables->error = pmu_error_first(tables->error, load(tables));
    return pmu_cpu_model_of_pmu(&tables->definitions, tables->cpu, device);
}

static bool find_event(void *context, const char *device, const char *name,
                       struct perf_event_attr *attr)
{
    struct pmu_rec_metric_tables *tables = context;
    const struct pmu_cpu_model *cpu = model_of(tables, device);
    struct pmu_encoding encoding;
    if (strchr(name, ':') || !pmu_encode_event(&tables->definitions, cpu, name, &encoding))
        return false;
    // perf's tables do not say whose they are, so the high bits of a code are where AMD has them.
    bool is_arm = !pmu_span_starts(pmu_span_of(device), "cpu");
    attr->config =
        is_arm ? (uint32_t)encoding.config | encoding.config >> 32 << 8 : encoding.config;
    attr->config1 = encoding.config1;
    return true;
}

static void add_event_names(void *context, const char *device, struct pmu_list *names)
{
    struct pmu_rec_metric_tables *tables = context;
    const struct pmu_cpu_model *cpu = model_of(tables, device);
    pmu_each (entry, &tables->definitions.entries) {
        const struct pmu_definition *event =
            pmu_definition_for(entry->newest, PMU_DEFINES_EVENT, cpu);
        if (event)
            pmu_list_add(names, pmu_span_of(event->text));
    }
}

struct pmu_error *pmu_rec_metric_tables_init(struct pmu_rec_metric_tables *tables,
                                             const struct pmu_rec_settings *settings,
                                             struct pmu_machine *machine)
{
    *tables = (struct pmu_rec_metric_tables){.settings = settings, .machine = machine};
    machine->vendor = (struct pmu_vendor_events){find_event, add_event_names, tables};
    if (settings->model || settings->metric_files.count)
        PMU_TRY(load(tables));
    if (settings->model)
        machine->model = tables->cpu ? pmu_cpu_model_name(tables->cpu) : settings->model;
    return NULL;
}

void pmu_rec_metric_tables_deinit(struct pmu_rec_metric_tables *tables)
{
    pmu_error_destroy(tables->error);
    pmu_definitions_deinit(&tables->definitions);
}

static bool names_an_event(const struct pmu_definitions *definitions, const char *name)
{
    PMU_AUTO_FREE pmu_requests requests = {0};
    pmu_request_by_name(definitions, name, &requests);
    return !requests.at[0].metric;
}

static void add_constants(const struct pmu_rec_metric_tables *tables, struct pmu_list *constants)
{
    pmu_vec_push(constants,
                 pmu_format("smt_on=%d", pmu_host_threads_per_core(tables->machine) > 1));
    bool is_core_wide =
        tables->settings->capture.target.cpus.count == tables->machine->online.count;
    pmu_vec_push(constants, pmu_format("core_wide=%d", is_core_wide));
}

// Lists the generic events of -M that the driver has no code for. Other events may be refused for
// their place in a group, so they cannot be tried alone.
static struct pmu_error *find_absent_events(const struct pmu_rec_metric_tables *tables,
                                            const struct pmu_plan_options *options,
                                            struct pmu_list *absent)
{
    PMU_AUTO_BUFFER events = {0};
    PMU_TRY(pmu_plan_events(options, &tables->settings->metrics, &events));
    PMU_AUTO_SELECTORS planned = {0};
    if (events.count)
        PMU_TRY(pmu_select_optional(&planned, tables->machine, pmu_buffer_text(&events)));
    pmu_each (selector, &planned) {
        uint32_t type = selector->attr.type;
        if (!pmu_is_core_event(selector) ||
            (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE) ||
            !pmu_is_unsupported(tables->machine, selector))
            continue;
        pmu_list_add(absent, pmu_span_of(selector->name));
        // A plan names the core type only on Intel's CPUs.
        PMU_AUTO_BUFFER bare = {0};
        if (pmu_put_without_core_type(&bare, pmu_span_of(selector->name)))
            pmu_list_add(absent, pmu_buffer_span(&bare));
    }
    return NULL;
}

struct pmu_error *pmu_rec_plan_metrics(struct pmu_rec_metric_tables *tables,
                                       struct pmu_buffer *events, struct pmu_buffer *named_events)
{
    PMU_TRY(load(tables));
    PMU_AUTO_NAMES constants = {0};
    add_constants(tables, &constants);
    PMU_AUTO_NAMES absent = {0};
    struct pmu_plan_options options = {&tables->definitions, tables->cpu, &constants, &absent};
    pmu_each (device, &tables->machine->devices) {
        if (!device->is_core) // the kernel also lists core types without CPUs
            continue;
        options.has_small_cores |= strcmp(device->name, "cpu_atom") == 0;
        options.has_low_power_cores |= strcmp(device->name, "cpu_lowpower") == 0;
    }
    if (!tables->settings->is_dry_run && tables->machine->core_count)
        PMU_TRY(find_absent_events(tables, &options, &absent));
    PMU_TRY(pmu_plan_events(&options, &tables->settings->metrics, events));
    PMU_AUTO_NAMES named = {0};
    pmu_each (name, &tables->settings->metrics)
        if (names_an_event(&tables->definitions, *name))
            pmu_list_add(&named, pmu_span_of(*name));
    return pmu_plan_events(&options, &named, named_events);
}

// Whether no core type has a formula for it, and a refused event is a reason.
static bool is_lost(const struct pmu_rec_metric_tables *tables, struct pmu_bind_context context,
                    const struct pmu_request *request, unsigned usual_modes)
{
    bool lacks_a_count = false;
    pmu_each (device, &tables->machine->devices) {
        if (!device->is_core)
            continue;
        context.core = context.is_hybrid ? device->name : NULL;
        context.cpu = pmu_cpu_model_of_pmu(&tables->definitions, tables->cpu, device->name);
        PMU_AUTO_MATCHER matcher = pmu_event_matcher(&context);
        PMU_AUTO_FORMULA formula = {0};
        pmu_bind(&matcher, request->name, request->modes ? request->modes : usual_modes, &formula);
        if (pmu_formula_is_bound(&formula))
            return false;
        lacks_a_count |= formula.is_uncounted;
    }
    return lacks_a_count;
}

void pmu_rec_put_lost_metrics(const struct pmu_rec_metric_tables *tables, struct pmu_buffer *names)
{
    PMU_AUTO_VEC(struct pmu_available_event) events = {0};
    pmu_vec_push(&events, (struct pmu_available_event){"elapsed", "s"});
    bool has_refusal = false, is_confined = false;
    pmu_each (selector, &tables->settings->capture.selection) {
        pmu_vec_push(&events, (struct pmu_available_event){selector->name, selector->unit,
                                                           selector->refusal});
        has_refusal |= selector->refusal != NULL;
        is_confined |= selector->is_confined;
    }
    if (!has_refusal)
        return;
    PMU_AUTO_NAMES constants = {0};
    add_constants(tables, &constants);
    struct pmu_bind_context context = {.definitions = &tables->definitions,
                                       .is_cpu_certain = tables->cpu != NULL,
                                       .constants = &constants,
                                       .available = events.at,
                                       .available_count = events.count,
                                       .is_hybrid = tables->machine->core_count > 1};
    PMU_AUTO_FREE pmu_requests requests = {0};
    pmu_each (name, &tables->settings->metrics)
        pmu_request_by_name(&tables->definitions, *name, &requests);
    pmu_each (request, &requests)
        if (request->metric && !request->is_unlisted &&
            is_lost(tables, context, request, is_confined ? PMU_COUNTS_USER : 0))
            pmu_putf(names, "%s%s", names->count ? ", " : "", request->shown);
}
