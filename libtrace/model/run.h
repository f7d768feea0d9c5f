// A run is one recording, or one block of a log: a catalog, and what is said about it.
#pragma once

#include "libtrace/model/catalog.h"

// Facts that more than one part of the toolkit knows by name. Importers add others for --info.
#define PMU_FACT_SOURCE "source"         // the kind of input it was first read from
#define PMU_FACT_ARCH "arch"             // as uname -m
#define PMU_FACT_BYTE_ORDER "byte_order" // "big", or else little
#define PMU_FACT_KERNEL "os_release"     // as uname -r
#define PMU_FACT_CPU "cpu_desc"          // the CPU's brand string
#define PMU_FACT_CPUID "cpuid"           // as perf writes it: "GenuineIntel,6,85,4", or a MIDR
#define PMU_FACT_CPUS "cpus_online"
#define PMU_FACT_SMT "threads_per_core"
#define PMU_FACT_CORE_OF_CPU "core_of_cpu" // a comma list of numbers, by CPU; -1 if unknown
#define PMU_FACT_SOCKET_OF_CPU "socket_of_cpu"
#define PMU_FACT_HYBRID_CPUS "hybrid_cpus"   // "TYPE=CPUS ...", if there are several core types
#define PMU_FACT_SYSTEM_WIDE "system_wide"   // "1" if whole CPUs were measured, "0" if tasks were
#define PMU_FACT_START_TIME "start_time"     // nanoseconds: the time that --time counts from
#define PMU_FACT_ELAPSED "elapsed"           // seconds
#define PMU_FACT_WINDOW_START "window_start" // seconds that --time cut off the start
#define PMU_FACT_USER_TIME "user_time"       // seconds
#define PMU_FACT_SYSTEM_TIME "system_time"   // seconds
#define PMU_FACT_MAX_RSS "max_rss"           // KiB
#define PMU_FACT_ROUND "round"               // of pmu-rec -r or --param, from 1
#define PMU_FACT_COMBINATION "combination"   // of --param's values, from 1 in the user's order
#define PMU_FACT_REPEATS "repeats"           // how many runs perf stat -r folded into this one
#define PMU_FACT_ELAPSED_SPREAD "elapsed_spread_pct" // the "+-" that it printed
#define PMU_FACT_SYMBOLIZED "symbolized"   // the --embed level, once it has been through pmu-sym
#define PMU_FACT_INTERRUPTED "interrupted" // the signal by which the user ended it
#define PMU_FACT_SALVAGED "salvaged"       // the damage that cut it short
#define PMU_FACT_TRACE "auxtrace"          // the kind of hardware trace among its records
#define PMU_FACT_CLOCK "clock_id" // of the samples, as for clock_gettime(); none for perf's own
// A comma list of the tags that were taken from a line of a log, "title" first. The workload may
// have printed that line, so they do not tell runs apart unasked.
#define PMU_FACT_TITLE_TAGS "title_tags"
// When the first file to hold the run was created and last written, in nanoseconds since 1970.
#define PMU_FACT_WRITTEN_FROM "written_from"
#define PMU_FACT_WRITTEN_UNTIL "written_until"

// The facts that say what a whole command used. They are metrics, and end with a NULL key.
extern const struct pmu_usage_fact {
    const char *key, *unit;
} pmu_usage_facts[];
#define PMU_FACT_MEASURED_CGROUP "measured_cgroup"
// The path of a cgroup. This is a format, which takes the id.
#define PMU_FACT_CGROUP_OF_ID "cgroup(%" PRIu64 ")"

// The PMU_FACT_SOURCE of our own recordings.
#define PMU_SOURCE_RECORDER "pmu-rec"

// Built-in tags. All tags but `exit` are set before the run begins.
#define PMU_TAG_RUN "run"
#define PMU_TAG_FILE "file"
#define PMU_TAG_COMMAND "cmd"
#define PMU_TAG_HOST "host"
#define PMU_TAG_EXIT "exit"
#define PMU_TAG_TITLE "title"

// The `file` of a run that has never been read from one.
#define PMU_STANDARD_INPUT_NAME "stdin"

// Reasons for losses that reports warn of. Any other reason is only counted in the notes.
#define PMU_LOSS_LOST "lost"           // records that the kernel dropped, each counted once
#define PMU_LOSS_THROTTLED "throttled" // times that the kernel paused sampling
// Samples that a filter took out.
#define PMU_LOSS_FILTERED "filtered_out"

struct pmu_run {
    struct pmu_catalog catalog;
    struct pmu_names_index *index;  // see names.h
    pmu_u32_vec undecodable_events; // tracepoints whose formats have failed
};

struct pmu_run *pmu_run_create(void);
void pmu_run_destroy(struct pmu_run *run);

static inline void pmu_run_destroy_at(struct pmu_run **run)
{
    pmu_run_destroy(*run);
}

#define PMU_AUTO_RUN PMU_AUTO(pmu_run_destroy_at) struct pmu_run

// A later value of a fact or tag replaces an earlier one.
PMU_PRINTF(3, 4)
void pmu_run_set_fact(struct pmu_run *run, const char *key, const char *format, ...);
void pmu_run_set_tag(struct pmu_run *run, const char *key, const char *value);

// Adds a tag to PMU_FACT_TITLE_TAGS as well. Setting it in the usual way takes it off that list.
void pmu_run_set_title_tag(struct pmu_run *run, const char *key, const char *value);

// `title_tags` is a run's PMU_FACT_TITLE_TAGS, or NULL.
bool pmu_is_title_tag(const char *title_tags, const char *key);

// NULL if the run has none.
const char *pmu_run_fact(const struct pmu_run *run, const char *key);
const char *pmu_run_tag(const struct pmu_run *run, const char *key);

// False if the run has no such fact or tag, or it is not such a number.
bool pmu_run_fact_u64(const struct pmu_run *run, const char *key, uint64_t *value);
bool pmu_run_tag_u64(const struct pmu_run *run, const char *key, uint64_t *value);
bool pmu_run_fact_real(const struct pmu_run *run, const char *key, double *value);

// Whether a remark still holds, that is, no later fact or tag has replaced it.
bool pmu_run_remark_holds(const struct pmu_run *run, pmu_id remark);

void pmu_run_add_history(struct pmu_run *run, const char *tool, const char *arguments);

// Says something that could change a conclusion. It travels with the run, once.
PMU_PRINTF(2, 3) void pmu_run_warn(struct pmu_run *run, const char *format, ...);

// If `error` is damage, marks the run as salvaged, destroys the error and returns NULL.
// Any other error is returned.
PMU_MUST_CHECK struct pmu_error *pmu_run_salvage(struct pmu_run *run, struct pmu_error *error);

// Accounts for something dropped. Each call adds a row, so pass totals; 0 adds nothing.
void pmu_run_add_loss(struct pmu_run *run, const char *reason, pmu_id event, uint64_t amount);
uint64_t pmu_run_loss(const struct pmu_run *run, const char *reason);

// An event that a filter took out is missing from the run; any other with no samples had none.
void pmu_run_leave_out_event(struct pmu_run *run, pmu_id event);
bool pmu_run_lacks_event(const struct pmu_run *run, pmu_id event);
