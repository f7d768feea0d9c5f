#include "libtrace/capture/pfm.h"

#if PMU_WITH_PFM

// This brings its own copy of the kernel's header, whose attr may have another size than ours.
#include <perfmon/pfmlib_perf_event.h>

// libpfm4's names for the CPUs that --model can name.
static const char *const pfm_names[][2] = {
    {"core2", "core"},
    {"nehalem", "nhm"},
    {"sandybridge", "snb"},
    {"jaketown", "snb_ep"},
    {"ivybridge", "ivb"},
    {"haswell", "hsw"},
    {"broadwell", "bdw"},
    {"skylake", "skl"},
    {"skylakex", "skx"},
    {"icelake", "icl"},
    {"alderlake", "adl_glc"},
    {"sapphirerapids", "spr"},
    {"zen1", "amd64_fam17h_zen1"},
    {"zen2", "amd64_fam17h_zen2"},
    {"zen3", "amd64_fam19h_zen3"},
    {"zen4", "amd64_fam19h_zen4"},
    {"zen5", "amd64_fam1ah_zen5"},
    {"neoverse-n1", "arm_n1"},
    {"neoverse-n2", "arm_n2"},
    {"neoverse-v1", "arm_v1"},
    {"neoverse-v2", "arm_v2"},
};

// Lets libpfm4 encode for CPUs other than this one, without the workload seeing the variable.
static bool initialize(void)
{
    static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
    bool was_set = getenv(variable) != NULL;
    setenv(variable, "1", false);
    bool is_ready = pfm_initialize() == PFM_SUCCESS;
    if (!was_set)
        unsetenv(variable);
    return is_ready;
}

static bool is_wanted(const pfm_pmu_info_t *info, const char *model, const char *device)
{
    // libpfm4 names the small cores of a hybrid CPU after their design.
    struct pmu_span name = pmu_span_of(info->name);
    bool is_small = pmu_span_ends(name, "_grt") || pmu_span_ends(name, "_skt");
    if (info->type != PFM_PMU_TYPE_CORE || is_small != (strcmp(device, "cpu_atom") == 0))
        return false;
    if (!model)
        return info->is_present && !pmu_span_is(name, "ix86arch");
    for (size_t i = 0; i < PMU_COUNT_OF(pfm_names); i++)
        if (strcmp(model, pfm_names[i][0]) == 0)
            return pmu_span_is(name, pfm_names[i][1]);
    return false;
}

static bool find_core(const char *model, const char *device, pfm_pmu_info_t *info)
{
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        *info = (pfm_pmu_info_t){.size = sizeof(*info)};
        if (pfm_get_pmu_info(id, info) == PFM_SUCCESS && is_wanted(info, model, device))
            return true;
    }
    return false;
}

static bool encode(const char *name, struct perf_event_attr *encoding)
{
    struct perf_event_attr attr = {.size = sizeof(attr)};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof(request)};
    if (pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
        PFM_SUCCESS)
        return false;
    memcpy(encoding, &attr, PERF_ATTR_SIZE_VER0);
    return true;
}

bool pmu_pfm_find(const char *model, const char *device, const char *name,
                  struct perf_event_attr *encoding)
{
    if (!device)
        return strstr(name, "::") && initialize() && encode(name, encoding);
    pfm_pmu_info_t core;
    if (!initialize() || !find_core(model, device, &core))
        return false;
    PMU_AUTO_FREE char *qualified = pmu_format("%s::%s", core.name, name);
    return encode(qualified, encoding);
}

static void add_event_names(const pfm_event_info_t *event, struct pmu_list *names)
{
    size_t before = names->count;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t part = {.size = sizeof(part)};
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &part) == PFM_SUCCESS &&
            part.type == PFM_ATTR_UMASK)
            pmu_vec_push(names, pmu_format("%s.%s", event->name, part.name));
    }
    if (names->count == before)
        pmu_list_add(names, pmu_span_of(event->name));
}

void pmu_pfm_add_names(const char *model, const char *device, struct pmu_list *names)
{
    pfm_pmu_info_t core;
    if (!initialize() || !find_core(model, device, &core))
        return;
    for (int index = core.first_event; index != -1; index = pfm_get_event_next(index)) {
        pfm_event_info_t event = {.size = sizeof(event)};
        if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
            add_event_names(&event, names);
    }
}

#else

#define UNUSED __attribute__((unused))

bool pmu_pfm_find(UNUSED const char *model, UNUSED const char *device, UNUSED const char *name,
                  UNUSED struct perf_event_attr *encoding)
{
    return false;
}

void pmu_pfm_add_names(UNUSED const char *model, UNUSED const char *device,
                       UNUSED struct pmu_list *names)
{
}

#endif
