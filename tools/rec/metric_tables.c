#include "tools/rec/metric_tables.h"

#include "formats/metrics/load.h"
#include "libtrace/capture/host.h"
#include "libtrace/metrics/event.h"
#include "libtrace/metrics/plan.h"
#include "libtrace/metrics/request.h"

static struct pmu_error *load(struct pmu_rec_vendor *vendor)
{
    if (vendor->is_loaded)
        return NULL;
    vendor->is_loaded = true;
    struct pmu_definitions *definitions = &vendor->definitions;
    PMU_TRY(pmu_load_builtin_metrics(definitions));
    pmu_each (path, &vendor->settings->metric_files)
        PMU_TRY(pmu_load_metric_file(definitions, *path));
    if (vendor->settings->model)
        return pmu_cpu_model_parse(definitions, vendor->settings->model, &vendor->cpu);
    PMU_AUTO_FREE char *cpuid = pmu_host_cpuid(vendor->machine);
    vendor->cpu = cpuid ? pmu_cpu_model_find(definitions, cpuid) : NULL;
    return NULL;
}

static const struct pmu_cpu_model *model_of(struct pmu_rec_vendor *vendor, const char *device)
{
    vendor->error = pmu_error_first(vendor->error, load(vendor));
    return pmu_cpu_model_of_pmu(&vendor->definitions, vendor->cpu, device);
}

static bool find_event(void *context, const char *device, const char *name,
                       struct pmu_vendor_encoding *found)
{
    struct pmu_rec_vendor *vendor = context;
    const struct pmu_cpu_model *cpu = model_of(vendor, device);
    struct pmu_encoding encoding;
    if (strchr(name, ':') || !pmu_encode_event(&vendor->definitions, cpu, name, &encoding))
        return false;
    *found = (struct pmu_vendor_encoding){encoding.config, encoding.config1};
    return true;
}

static void add_event_names(void *context, const char *device, struct pmu_list *names)
{
    struct pmu_rec_vendor *vendor = context;
    const struct pmu_cpu_model *cpu = model_of(vendor, device);
    pmu_each (entry, &vendor->definitions.entries) {
        const struct pmu_definition *event =
            pmu_definition_for(entry->newest, PMU_DEFINES_EVENT, cpu);
        if (event)
            pmu_list_add(names, pmu_span_of(event->text));
    }
}

struct pmu_error *pmu_rec_vendor_init(struct pmu_rec_vendor *vendor,
                                      const struct pmu_rec_settings *settings,
                                      struct pmu_machine *machine)
{
    *vendor = (struct pmu_rec_vendor){.settings = settings, .machine = machine};
    machine->vendor = (struct pmu_vendor_events){find_event, add_event_names, vendor};
    if (settings->model || settings->metric_files.count)
        PMU_TRY(load(vendor));
    if (settings->model)
        machine->model = vendor->cpu ? pmu_cpu_model_name(vendor->cpu) : settings->model;
    return NULL;
}

void pmu_rec_vendor_deinit(struct pmu_rec_vendor *vendor)
{
    pmu_error_destroy(vendor->error);
    pmu_definitions_release(&vendor->definitions);
}

static bool names_an_event(const struct pmu_definitions *definitions, const char *name)
{
    PMU_AUTO_FREE pmu_requests requests = {0};
    pmu_request_by_name(definitions, name, &requests);
    return !requests.at[0].metric;
}

struct pmu_error *pmu_rec_plan_metrics(struct pmu_rec_vendor *vendor, struct pmu_buffer *events,
                                       struct pmu_buffer *named_events)
{
    PMU_TRY(load(vendor));
    PMU_AUTO_NAMES constants = {0};
    pmu_vec_push(&constants,
                 pmu_format("smt_on=%d", pmu_host_threads_per_core(vendor->machine) > 1));
    bool is_core_wide =
        vendor->settings->capture.target.cpus.count == vendor->machine->online.count;
    pmu_vec_push(&constants, pmu_format("core_wide=%d", is_core_wide));
    PMU_TRY(pmu_plan_events(&vendor->definitions, vendor->cpu, &constants,
                            &vendor->settings->metrics, events));
    PMU_AUTO_NAMES named = {0};
    pmu_each (name, &vendor->settings->metrics)
        if (names_an_event(&vendor->definitions, *name))
            pmu_list_add(&named, pmu_span_of(*name));
    return pmu_plan_events(&vendor->definitions, vendor->cpu, &constants, &named, named_events);
}
