#include "libtrace/capture/host.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

#include "libtrace/base/cursor.h"
#include "libtrace/symbols/mapping_time.h"

#define CPU_FOLDER "%s/devices/system/cpu/cpu%u/"

// The entry of the first CPU, since the whole file is slow to make on a large machine.
static char *read_cpuinfo(const struct pmu_machine *machine)
{
    PMU_AUTO_BUFFER text = {0};
    FILE *file = fopen(machine->cpuinfo, "re");
    if (file) {
        for (char line[BUFSIZ]; fgets(line, sizeof(line), file) && line[0] != '\n';)
            pmu_put(&text, line);
        fclose(file);
    }
    return pmu_span_copy(pmu_buffer_span(&text));
}

char *pmu_host_cpuid(const struct pmu_machine *machine)
{
    char *midr = pmu_sysfs_text(CPU_FOLDER "regs/identification/midr_el1", machine->sysfs,
                                machine->online.at[0]);
    if (midr)
        return midr;
    static const char *const keys[] = {"vendor_id", "cpu family", "model", "stepping"};
    PMU_AUTO_FREE char *cpuinfo = read_cpuinfo(machine);
    PMU_AUTO_BUFFER cpuid = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(keys); i++) {
        struct pmu_span value = pmu_keyed_value(cpuinfo, keys[i]);
        if (!value.at)
            return NULL;
        pmu_putf(&cpuid, "%s%.*s", i ? "," : "", PMU_SPAN_ARGS(value));
    }
    return pmu_span_copy(pmu_buffer_span(&cpuid));
}

size_t pmu_host_threads_per_core(const struct pmu_machine *machine)
{
    size_t most = 0;
    pmu_each (cpu, &machine->online) {
        PMU_AUTO_FREE char *list =
            pmu_sysfs_text(CPU_FOLDER "topology/thread_siblings_list", machine->sysfs, *cpu);
        PMU_AUTO(pmu_free_at) pmu_u32_vec siblings = {0};
        if (list && pmu_parse_ranges(pmu_span_of(list), PMU_MAX_CPUS, &siblings))
            most = PMU_MAX(most, siblings.count);
    }
    return most;
}

static void set_by_cpu(struct pmu_run *run, const struct pmu_machine *machine, const char *key,
                       const char *file)
{
    PMU_AUTO_BUFFER list = {0};
    for (uint32_t cpu = 0; cpu <= machine->online.at[machine->online.count - 1]; cpu++) {
        int64_t number = -1;
        pmu_sysfs_number(&number, CPU_FOLDER "topology/%s", machine->sysfs, cpu, file);
        pmu_putf(&list, "%s%" PRId64, cpu ? "," : "", number);
    }
    pmu_run_set_fact(run, key, "%s", pmu_buffer_text(&list));
}

// Takes over `text`, which may be NULL.
static void set_if_known(struct pmu_run *run, const char *key, char *text)
{
    if (text && *text)
        pmu_run_set_fact(run, key, "%s", text);
    free(text);
}

static char *keyed_copy(const char *text, const char *key)
{
    struct pmu_span value = pmu_keyed_value(text, key);
    return value.at ? pmu_span_copy(value) : NULL;
}

static void describe_cpu(struct pmu_run *run, const struct pmu_machine *machine)
{
    PMU_AUTO_FREE char *cpuinfo = read_cpuinfo(machine);
    set_if_known(run, PMU_FACT_CPU, keyed_copy(cpuinfo, "model name"));
    set_if_known(run, PMU_FACT_CPUID, pmu_host_cpuid(machine));
    set_if_known(run, "microcode", keyed_copy(cpuinfo, "microcode"));
    set_if_known(run, "governor",
                 pmu_sysfs_text(CPU_FOLDER "cpufreq/scaling_governor", machine->sysfs,
                                machine->online.at[0]));
    pmu_run_set_fact(run, PMU_FACT_CPUS, "%zu", machine->online.count);
    size_t threads = pmu_host_threads_per_core(machine);
    if (threads)
        pmu_run_set_fact(run, PMU_FACT_SMT, "%zu", threads);
    set_by_cpu(run, machine, PMU_FACT_CORE_OF_CPU, "core_id");
    set_by_cpu(run, machine, PMU_FACT_SOCKET_OF_CPU, "physical_package_id");
    pmu_each (device, &machine->devices) {
        if (!device->is_core || !device->path)
            continue;
        PMU_AUTO_FREE char *cpus = pmu_format("cpus(%s)", device->name);
        PMU_AUTO_FREE char *depth = pmu_format("branch_depth(%s)", device->name);
        set_if_known(run, cpus, pmu_sysfs_text("%s/cpus", device->path));
        set_if_known(run, depth, pmu_sysfs_text("%s/caps/branches", device->path));
    }
}

void pmu_describe_host(struct pmu_run *run, const struct pmu_machine *machine)
{
    pmu_run_set_fact(run, PMU_FACT_SOURCE, PMU_SOURCE_RECORDER);
    pmu_run_set_fact(run, PMU_FACT_WRITTEN_FROM, "%" PRIu64, pmu_wall_time());
    struct utsname system;
    if (uname(&system) == 0) {
        pmu_run_set_tag(run, PMU_TAG_HOST, system.nodename);
        pmu_run_set_fact(run, PMU_FACT_ARCH, "%s", system.machine);
        pmu_run_set_fact(run, PMU_FACT_KERNEL, "%s", system.release);
    }
    if (PMU_HOST_IS_BIG_ENDIAN)
        pmu_run_set_fact(run, PMU_FACT_BYTE_ORDER, "big");
    describe_cpu(run, machine);
    PMU_AUTO_FREE char *meminfo = pmu_sysfs_text("/proc/meminfo");
    set_if_known(run, "memory", keyed_copy(meminfo, "MemTotal"));
    char date[sizeof("2000-01-01T00:00:00Z")];
    struct tm parts;
    if (gmtime_r(&(time_t){time(NULL)}, &parts) && strftime(date, sizeof(date), "%FT%TZ", &parts))
        pmu_run_set_fact(run, "date", "%s", date);
}
