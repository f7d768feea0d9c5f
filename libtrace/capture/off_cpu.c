#include "libtrace/capture/off_cpu.h"

#include "libtrace/capture/cgroups.h"
#include "libtrace/capture/refusal.h"
#include "libtrace/capture/sysfs.h"
#include "libtrace/model/waits.h"
#include "libtrace/symbols/mapping_time.h"

struct pmu_error *pmu_select_off_cpu(struct pmu_capture *capture)
{
    struct pmu_selectors *selection = &capture->selection;
    PMU_TRY(pmu_select(selection, capture->machine,
                       "context-switches/period=1,name=" PMU_OFF_CPU_EVENT "/"));
    struct pmu_selector *selector = &selection->at[selection->count - 1];
    selector->is_off_cpu = true;
    // Threads stop in the C library, whose functions have no frame pointers. A chain that follows
    // those skips the very function that called it.
    if (!capture->sampling.has_chosen_call_graph)
        selector->call_graph = PMU_BEST_CALL_GRAPH;
    struct perf_event_attr probe = selector->attr;
    probe.disabled = true;
    if (!pmu_means_forbidden(
            pmu_probe(&(struct pmu_attempt){capture->machine, {0, -1}, -1}, &probe)))
        return NULL;
    selector->attr.config = PERF_COUNT_SW_DUMMY;
    selector->attr.exclude_kernel = selector->attr.exclude_hv = true;
    selector->call_graph = PMU_CALL_GRAPH_NONE;
    pmu_capture_notice(capture,
                       "off-cpu tells how long each thread waited, but not where: its call chains "
                       "need root, or 'sysctl kernel.perf_event_paranoid=1'");
    return NULL;
}

// The last word of the file `syscall` is the program counter. Only a user who may trace the thread
// can read it.
static uint64_t blocked_at(uint32_t tid)
{
    PMU_AUTO_FREE char *call = pmu_sysfs_text("/proc/%u/syscall", tid);
    struct pmu_span rest, last;
    uint64_t ip = 0;
    if (call && pmu_span_cut_last(pmu_span_trim(pmu_span_of(call)), ' ', &rest, &last))
        pmu_parse_hex(last, &ip);
    return ip;
}

static void add_members(void *off_cpu, const struct pmu_cgroup *cgroup)
{
    PMU_AUTO_FREE char *tids = pmu_sysfs_text("%s/cgroup.threads", cgroup->folder);
    if (!tids) // version 1
        tids = pmu_sysfs_text("%s/tasks", cgroup->folder);
    uint32_t tid = 0;
    pmu_each_part (line, pmu_span_of(tids ? tids : ""), '\n')
        if (pmu_parse_u32(line, &tid))
            pmu_off_cpu_add_member(off_cpu, tid, cgroup->id);
}

void pmu_begin_off_cpu(struct pmu_off_cpu *off_cpu, const struct pmu_capture *capture,
                       const struct pmu_watch *watch)
{
    for (size_t i = 0; !pmu_measures_command(&capture->target) && i < watch->tids.count; i++) {
        uint32_t tid = watch->tids.at[i], pid = 0;
        PMU_AUTO_FREE char *status = pmu_sysfs_text("/proc/%u/status", tid);
        if (status && pmu_span_leading(pmu_keyed_value(status, "State"), "SDTtI").size &&
            pmu_parse_u32(pmu_keyed_value(status, "Tgid"), &pid))
            pmu_off_cpu_add_blocked(off_cpu, pid, tid, blocked_at(tid));
    }
    if (capture->target.cpus.count)
        pmu_visit_cgroups(capture->target.cgroup, add_members, off_cpu);
    off_cpu->since = pmu_read_kernel_clock(capture->sampling.clock) + capture->target.delay;
}
