// pmu-rec: samples or counts events with perf_event_open.
#include "libtrace/capture/describe.h"
#include "tools/rec/choose_events.h"
#include "tools/rec/recorder.h"

static const char examples[] =
    "  pmu-rec -g -- ./app | pmu-sym | pmu-agg -s dso,sym\n"
    "  pmu-rec -e page-faults -c 1 -d -o faults.pmu -- ./app\n"
    "  pmu-rec -p 1234 -o server.pmu -- sleep 10\n"
    "  pmu-rec --stat -r 10 --param v=old,new -- ./bench-{v} | pmu-ratio --by v\n"
    "  pmu-rec --stat -M tma --no-multiplex -- ./app | pmu-ratio -M tma\n";

static bool keeps_records_off_stdout(const void *untyped)
{
    const struct pmu_rec_settings *settings = untyped;
    return !pmu_rec_is_recording(settings) || pmu_rec_names_a_file(settings);
}

static struct pmu_error *describe(struct pmu_job *job, const struct pmu_rec_settings *settings)
{
    const struct pmu_capture *capture = &settings->capture;
    PMU_AUTO_TABLE table = {0};
    if (settings->is_listing)
        pmu_tabulate_events(capture->machine, job->operands.count ? job->operands.at[0] : NULL,
                            !settings->model && !settings->sysfs, &table);
    else
        pmu_tabulate_attrs(&capture->selection, &table);
    pmu_each (notice, &capture->notices)
        if (!settings->is_quiet)
            pmu_job_say(job, "%s", *notice);
    if (job->output_path)
        PMU_TRY(pmu_destination_open(&job->destination, job->output_path));
    return pmu_job_write_table(job, &table);
}

static struct pmu_error *run(struct pmu_job *job, void *untyped)
{
    struct pmu_rec_settings *settings = untyped;
    PMU_AUTO_MACHINE machine;
    pmu_machine_init(&machine, settings->sysfs ? settings->sysfs : "/sys");
    settings->capture.machine = &machine;
    PMU_TRY(pmu_rec_finish_settings(settings, job));
    PMU_AUTO(pmu_rec_metric_tables_deinit) struct pmu_rec_metric_tables tables = {0};
    PMU_TRY(pmu_rec_metric_tables_init(&tables, settings, &machine));
    if (!settings->is_listing)
        PMU_TRY(pmu_rec_choose_events(settings, &tables));
    return pmu_rec_is_recording(settings) ? pmu_rec_record(job, settings) : describe(job, settings);
}

// -I is one option in perf record and another in perf stat, and only the second takes a word.
static bool mentions_stat(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--stat") == 0)
            return true;
    return false;
}

int main(int argc, char **argv) // NOLINT(readability-function-size): it is one table
{
    static struct pmu_rec_settings s = {.repeats = 1};
    struct pmu_target *target = &s.capture.target;
    struct pmu_sampling_options *sampling = &s.capture.sampling;
    struct pmu_counting_options *counting = &s.capture.counting;
    bool is_stat = mentions_stat(argc, argv);
    const struct pmu_option options[] = {
        {'e', "event", "EVENTS", "the events, spelled as in perf", pmu_set_repeated, &s.events},
        {0, "filter", "CONDITION", "filter the tracepoints of the last -e", pmu_rec_set_filter, &s},
        {'o', "output", "FILE", "record into FILE", pmu_set_text, &s.output},
        {'z', "compression-level", "LEVEL", "compression, from 0 to 22 (1)", pmu_set_text,
         &s.level},
        {0, "embed", "LEVEL", "store none, names, lines, code or all", pmu_rec_set_embed, &s.embed},
        {0, "keep-stacks", NULL, "keep stack dumps after unwinding them", pmu_set_flag,
         &s.keeps_stacks},
        {0, "tag", "KEY=VALUE", "label the runs", pmu_set_tag, &s.tags},
        {0, "tag-from", "TAG=PATTERN", "split a tag, as in 'cmd=* -j{jobs}'", pmu_set_tag_pattern,
         &s.tag_patterns},
        {0, "param", "NAME=VALUES", "run with each value in place of {NAME}",
         pmu_suite_add_parameter, &s.suite},
        {'r', "repeat", "N", "make N runs of each combination", pmu_set_positive, &s.repeats},
        {0, "warmup", "N", "first run the command N times unmeasured", pmu_set_number, &s.warmups},
        {0, "prepare", "COMMAND", "run this in a shell before each run", pmu_set_text, &s.prepare},
        {0, "stdout", "FILE", "where the command's output goes", pmu_set_text, &s.stdout_path},
        {'q', "quiet", NULL, "print only warnings and errors", pmu_set_flag, &s.is_quiet},

        {'p', "pid", "PIDS", "measure running processes", pmu_rec_set_tasks, &target->pids},
        {'t', "tid", "TIDS", "measure running threads", pmu_rec_set_tasks, &target->tids},
        {'a', "all-cpus", NULL, "measure all CPUs", pmu_set_flag, &s.is_system_wide},
        {'C', "cpu", "CPUS", "measure these CPUs, such as 0,2-3", pmu_rec_set_cpus, &target->cpus},
        {'G', "cgroup", "CGROUP", "measure a cgroup, such as a container", pmu_set_text, &s.cgroup},
        {'i', "no-inherit", NULL, "leave out new threads and children", pmu_set_flag,
         &target->ignores_children},
        {'D', "delay", "MS", "start measuring this much later", pmu_rec_set_delay, &target->delay},

        {'c', "count", "N", "sample every Nth event", pmu_set_positive, &sampling->period},
        {'F', "freq", "HZ|max", "samples a second (4000)", pmu_rec_set_frequency,
         &sampling->frequency},
        {'g', "call-chains", NULL, "record callers by frame pointer", pmu_rec_set_call_graph,
         sampling},
        {0, "call-graph", "MODE", "callers by fp, dwarf[,BYTES] or lbr", pmu_rec_set_call_graph,
         sampling},
        {0, "off-cpu", "[kernel]", "also record where threads wait, and how long",
         pmu_rec_set_off_cpu, sampling},
        {'b', "branch-any", NULL, "record branch stacks", pmu_rec_set_branch_filter,
         &sampling->branch_filter},
        {'j', "branch-filter", "KINDS", "only these branches, such as any_call,u",
         pmu_rec_set_branch_filter, &sampling->branch_filter},
        {is_stat ? 0 : 'd', "data", NULL, "record data addresses and sources", pmu_rec_set_one_more,
         &s.detail},
        {'W', "weight", NULL, "record latencies", pmu_set_flag, &s.has_weight},
        {0, "mem", NULL, "sample loads and stores, with -d and -W", pmu_set_flag,
         &s.samples_memory},
        {0, "ldlat", "CYCLES", "with --mem, skip loads faster than this (30)", pmu_set_positive,
         &s.load_latency},
        {0, "phys-data", NULL, "record physical addresses", pmu_set_flag, &s.has_physical_address},
        {0, "data-page-size", NULL, "record the size of the data's page", pmu_set_flag,
         &s.has_data_page_size},
        {0, "code-page-size", NULL, "record the size of the code's page", pmu_set_flag,
         &s.has_code_page_size},
        {is_stat ? 0 : 'I', "intr-regs", "[REGS]", "record registers at the event",
         pmu_rec_set_registers, &sampling->intr_registers},
        {0, "user-regs", "[REGS]", "record user-space registers", pmu_rec_set_registers,
         &sampling->user_registers},
        {'R', "raw-samples", NULL, "record raw data", pmu_set_flag, &s.has_raw},
        {0, "switch-events", NULL, "record context switches", pmu_set_flag,
         &sampling->has_switches},
        {'k', "clockid", "CLOCK", "the clock of sample times", pmu_rec_set_clock, sampling},
        {'m', "mmap-pages", "SIZE", "each ring buffer, in pages or as 4M", pmu_rec_set_ring_pages,
         &sampling->ring_pages},
        {0, "overhead", NULL, "also run unsampled, and report the overhead", pmu_set_flag,
         &s.measures_overhead},
        {'T', "timestamp", NULL, NULL, pmu_rec_set_nothing},
        {'P', "period", NULL, NULL, pmu_rec_set_nothing},
        {'N', "no-buildid-cache", NULL, NULL, pmu_rec_set_nothing},
        {0, "sample-cpu", NULL, NULL, pmu_rec_set_nothing},

        {0, "stat", NULL, "count instead of sampling", pmu_set_flag, &s.is_stat},
        {'M', "metrics", "NAMES", "count the events of these metrics", pmu_set_list, &s.metrics},
        {0, "metric-file", "FILE", "read more metrics and event names", pmu_set_repeated,
         &s.metric_files},
        {0, "no-multiplex", NULL, "run the command once for each group", pmu_set_flag,
         &counting->reruns},
        {'I', "interval-print", "MS", "count by interval (-I after --stat)",
         pmu_rec_set_milliseconds, &counting->interval},
        {'A', "no-aggr", NULL, "store a count for each CPU", pmu_set_flag, &counting->is_per_cpu},
        {'d', "detailed", NULL, "count cache events too (-d after --stat)", pmu_rec_set_one_more,
         &s.detail},

        {0, "list", NULL, "list all events, or those that match a word", pmu_set_flag,
         &s.is_listing},
        {0, "dry-run", NULL, "print each event's attr, and run nothing", pmu_set_flag,
         &s.is_dry_run},
        {'f', "format", "FORMAT", "the format for --list and --dry-run", pmu_set_text, &s.format},
        {0, "model", "CPU", "use the event names and metrics of this CPU", pmu_set_text, &s.model},
        {0, "sysfs", "DIR", "read PMUs from this copy of /sys", pmu_set_text, &s.sysfs},
        {0},
    };
    const struct pmu_tool tool = {
        .name = "pmu-rec",
        .kind = PMU_TOOL_RECORDER,
        .summary = "Sample or count the events of a command, of running tasks or of CPUs.",
        .operands = "[--] [COMMAND [ARGUMENT]...]",
        .examples = examples,
        .options = options,
        .run = run,
        .reports = keeps_records_off_stdout,
    };
    return pmu_main(&tool, &s, argc, argv);
}
