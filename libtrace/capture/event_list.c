#include "libtrace/capture/event_list.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "libtrace/base/strings.h"
#include "libtrace/capture/pfm.h"
#include "libtrace/capture/selectors.h"
#include "libtrace/tracepoints/fields.h"

void pmu_event_list_deinit(struct pmu_event_list *list)
{
    pmu_each (event, list)
        free(event->name);
    pmu_vec_deinit(list);
}

static void add(struct pmu_event_list *list, const char *kind, const char *device, const char *name)
{
    char *whole = device ? pmu_format("%s/%s/", device, name) : pmu_copy_string(name);
    pmu_vec_push(list, (struct pmu_listed_event){whole, kind});
}

static void add_generic(struct pmu_event_list *list)
{
    PMU_AUTO_NAMES names = {0};
    pmu_add_generic_names(&names);
    pmu_each (name, &names) {
        struct pmu_selector selector = {0};
        pmu_find_generic_event(*name, &selector.attr, &selector.timer);
        const char *kind = selector.timer                             ? "timer"
                           : selector.attr.type == PERF_TYPE_SOFTWARE ? "software"
                           : selector.attr.type == PERF_TYPE_HARDWARE ? "hardware"
                                                                      : "cache";
        add(list, kind, NULL, *name);
    }
}

// Our tables and libpfm4 know many of the same events, and so do the core types of a hybrid CPU.
static void add_vendors(struct pmu_event_list *list, const struct pmu_machine *machine,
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
            add(list, "vendor", NULL, *name);
        pmu_strings_intern(seen, pmu_span_of(folded));
    }
}

static void add_from_system(const char *folder, const char *system, const char *events,
                            struct pmu_event_list *found)
{
    PMU_AUTO_NAMES names = {0};
    pmu_sysfs_names(&names, "%s/%s", folder, system);
    pmu_each (name, &names) {
        int64_t id = 0;
        if (fnmatch(events, *name, 0) == 0 &&
            pmu_sysfs_number(&id, "%s/%s/%s/id", folder, system, *name))
            pmu_vec_push(found, (struct pmu_listed_event){pmu_format("%s:%s", system, *name),
                                                          "tracepoint", (uint64_t)id});
    }
}

static const char *const mounts[] = {"kernel/tracing", "kernel/debug/tracing"};

void pmu_put_host_format(struct pmu_buffer *to, const struct pmu_machine *machine, const char *name)
{
    struct pmu_span system, event;
    pmu_span_cut(pmu_span_of(name), ':', &system, &event);
    for (size_t i = 0; i < PMU_COUNT_OF(mounts) && !to->count; i++) {
        PMU_AUTO_FREE char *format = pmu_sysfs_text("%s/%s/events/%.*s/%s/format", machine->sysfs,
                                                    mounts[i], PMU_SPAN_ARGS(system), event.at);
        if (!format)
            continue;
        PMU_AUTO_FREE char *lines = pmu_format("%s\n", format);
        PMU_AUTO_FREE char *strings =
            pmu_sysfs_text("%s/%s/printk_formats", machine->sysfs, mounts[i]);
        pmu_put_tracepoint_format(to, pmu_span_of(lines), pmu_span_of(strings ? strings : ""));
    }
}

struct pmu_error *pmu_find_tracepoints(const struct pmu_machine *machine, const char *systems,
                                       const char *events, struct pmu_event_list *found)
{
    for (size_t i = 0; i < PMU_COUNT_OF(mounts); i++) {
        PMU_AUTO_FREE char *folder = pmu_format("%s/%s/events", machine->sysfs, mounts[i]);
        PMU_AUTO_NAMES names = {0};
        if (pmu_sysfs_names(&names, "%s", folder)) {
            pmu_each (name, &names)
                if (fnmatch(systems, *name, 0) == 0)
                    add_from_system(folder, *name, events, found);
            return NULL;
        }
        if (errno == EACCES && i == 0)
            return pmu_fail("tracepoints are listed in %s, which this user may not read; run as "
                            "root, or remount tracefs with mode=755",
                            folder);
    }
    return pmu_fail("tracepoints need tracefs; as root, run 'mount -t tracefs none %s/%s'",
                    machine->sysfs, mounts[0]);
}

void pmu_list_events(const struct pmu_machine *machine, bool with_tracepoints,
                     struct pmu_event_list *list)
{
    add_generic(list);
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    pmu_each (device, &machine->devices) {
        PMU_AUTO_NAMES aliases = {0};
        pmu_device_add_aliases(device, &aliases);
        pmu_each (alias, &aliases)
            add(list, "pmu", device->name, *alias);
        if (pmu_device_is_ibs(device))
            add(list, "pmu", device->name, "");
        if (device->is_core && (device->path || machine->model))
            add_vendors(list, machine, device->name, &seen);
    }

    if (with_tracepoints) // where tracefs cannot be read, this user has none
        pmu_error_destroy(pmu_find_tracepoints(machine, "*", "*", list));
}
