#include "libtrace/capture/event_list.h"

#include <ctype.h>

#include "libtrace/base/strings.h"
#include "libtrace/capture/generic.h"
#include "libtrace/capture/pfm.h"
#include "libtrace/capture/tracepoints.h"

void pmu_event_listing_deinit(struct pmu_event_listing *listing)
{
    pmu_each (event, listing)
        free(event->name);
    pmu_vec_deinit(listing);
}

static void add(struct pmu_event_listing *listing, const char *kind, const char *device,
                const char *name)
{
    char *whole = device ? pmu_format("%s/%s/", device, name) : pmu_copy_string(name);
    pmu_vec_push(listing, (struct pmu_listed_event){whole, kind});
}

static void add_generic(struct pmu_event_listing *listing)
{
    PMU_AUTO_NAMES names = {0};
    pmu_add_generic_names(&names);
    pmu_each (name, &names) {
        struct pmu_selector selector = {0};
        pmu_find_generic_event(*name, &selector);
        const char *kind = selector.timer                             ? "timer"
                           : selector.attr.type == PERF_TYPE_SOFTWARE ? "software"
                           : selector.attr.type == PERF_TYPE_HARDWARE ? "hardware"
                                                                      : "cache";
        add(listing, kind, NULL, *name);
    }
}

// Our tables and libpfm4 know many of the same events, and so do the core types of a hybrid CPU.
static void add_vendors(struct pmu_event_listing *listing, const struct pmu_machine *machine,
                        const char *core, struct pmu_strings *seen)
{
    PMU_AUTO_NAMES names = {0};
    if (machine->vendor.add_names)
        machine->vendor.add_names(machine->vendor.context, core, &names);
    pmu_pfm_add_names(machine->model, core, &names);
    pmu_each (name, &names) {
        PMU_AUTO_FREE char *folded = pmu_copy_string(*name);
        for (char *c = folded; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (pmu_strings_find(seen, pmu_span_of(folded)) == PMU_NOT_FOUND)
            add(listing, "vendor", NULL, *name);
        pmu_strings_intern(seen, pmu_span_of(folded));
    }
}

void pmu_list_events(const struct pmu_machine *machine, bool with_tracepoints,
                     struct pmu_event_listing *listing)
{
    add_generic(listing);
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    pmu_each (device, &machine->devices) {
        PMU_AUTO_NAMES aliases = {0};
        pmu_device_add_aliases(device, &aliases);
        pmu_each (alias, &aliases)
            add(listing, "pmu", device->name, *alias);
        if (pmu_device_is_ibs(device))
            add(listing, "pmu", device->name, "");
        if (device->is_core && (device->path || machine->model))
            add_vendors(listing, machine, device->name, &seen);
    }

    if (!with_tracepoints)
        return;
    PMU_AUTO(pmu_tracepoints_deinit) struct pmu_tracepoints tracepoints = {0};
    // Where tracefs cannot be read, this user has none.
    pmu_error_destroy(pmu_find_tracepoints(machine, "*", "*", &tracepoints));
    pmu_each (tracepoint, &tracepoints)
        add(listing, "tracepoint", NULL, tracepoint->name);
}
