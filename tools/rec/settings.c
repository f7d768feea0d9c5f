#include "tools/rec/settings.h"

#include "libtrace/capture/cgroups.h"
#include "libtrace/capture/off_cpu.h"

static uint64_t sample_type_of(const struct pmu_rec_settings *settings)
{
    bool has_data = settings->detail || settings->samples_memory;
    bool has_weight = settings->has_weight || settings->samples_memory;
    return (has_data ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0U) |
           (has_weight ? PERF_SAMPLE_WEIGHT_STRUCT : 0U) |
           (settings->has_raw ? PERF_SAMPLE_RAW : 0U) |
           (settings->has_physical_address ? PERF_SAMPLE_PHYS_ADDR : 0U) |
           (settings->has_data_page_size ? PERF_SAMPLE_DATA_PAGE_SIZE : 0U) |
           (settings->has_code_page_size ? PERF_SAMPLE_CODE_PAGE_SIZE : 0U);
}

#define NEEDS_SAMPLES " for sampling, and cannot go with --stat"

static struct pmu_error *check_conflicts(const struct pmu_rec_settings *settings)
{
    const struct pmu_sampling_options *sampling = &settings->capture.sampling;
    const struct pmu_counting_options *counting = &settings->capture.counting;
    const struct pmu_target *target = &settings->capture.target;
    bool counts = settings->is_stat, samples = !counts;
    bool lacks_command = !target->command.count && pmu_rec_is_recording(settings);
    const struct {
        bool is_present;
        const char *message;
    } conflicts[] = {
        {lacks_command && pmu_measures_command(target),
         "nothing to measure: give a command, as in 'pmu-rec -- ./app', or -p, -t, -a, -C or -G"},
        {(target->pids.count || target->tids.count) && target->cpus.count,
         "measure tasks with -p and -t, or CPUs with -a, -C and -G, not both"},
        {lacks_command && (settings->repeats > 1 || settings->warmups),
         "-r and --warmup need a command to repeat"},
        {lacks_command && (settings->suite.count || settings->prepare || settings->stdout_path),
         "--param, --prepare and --stdout need a command"},
        {settings->output && !*settings->output, "-o needs the name of a file"},
        {settings->load_latency && !settings->samples_memory, "--ldlat goes with --mem"},

        {counts && (sampling->period || sampling->frequency), "-c and -F are" NEEDS_SAMPLES},
        {counts && sampling->call_graph, "-g and --call-graph are" NEEDS_SAMPLES},
        {counts && sampling->branch_filter, "-b and -j are" NEEDS_SAMPLES},
        {counts && (sampling->intr_registers || sampling->user_registers),
         "registers are" NEEDS_SAMPLES},
        {counts && (sampling->ring_pages || sampling->has_clock || sampling->has_switches),
         "-m, -k and --switch-events are" NEEDS_SAMPLES},
        {counts && sampling->sample_type & ~(uint64_t)(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC),
         "--mem, -W, -R, --phys-data and page sizes are" NEEDS_SAMPLES},
        {counts && (settings->embed > PMU_EMBED_HOST || settings->keeps_stacks),
         "--embed and --keep-stacks are" NEEDS_SAMPLES},
        {counts && sampling->has_off_cpu, "--off-cpu is" NEEDS_SAMPLES},
        {counts && settings->measures_overhead, "--overhead is" NEEDS_SAMPLES},
        {counts && counting->is_per_cpu && !target->cpus.count,
         "-A counts each CPU apart; add -a or -C"},
        {counts && counting->reruns && counting->interval,
         "--no-multiplex runs the command several times, so it cannot go with -I"},
        {counts && counting->reruns && !target->command.count && !settings->is_dry_run,
         "--no-multiplex needs a command to run again"},

        {samples && settings->metrics.count, "-M chooses events to count; add --stat"},
        {samples && (counting->is_per_cpu || counting->reruns || counting->interval),
         "-A, --interval-print and --no-multiplex are for counting; add --stat"},
        {sampling->period && sampling->frequency,
         "give a period with -c or a frequency with -F, not both"},
        {sampling->has_off_cpu && target->cpus.count &&
             target->cpus.count < settings->capture.machine->online.count,
         "--off-cpu cannot go with -C, since a thread may run on another CPU; use -a"},
        {sampling->period > INT64_MAX, "the period after -c is too large"},
        {settings->measures_overhead && (!target->command.count || target->delay),
         "--overhead needs a command, and no delay"},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(conflicts); i++)
        if (conflicts[i].is_present)
            return pmu_misuse("%s", conflicts[i].message);
    return NULL;
}

static struct pmu_error *check_parameter(const struct pmu_rec_settings *settings, const char *name,
                                         struct pmu_notes *notes)
{
    PMU_AUTO_FREE char *as_tag = pmu_format("%s=", name);
    pmu_each (tag, &settings->tags)
        if (pmu_span_starts(pmu_span_of(*tag), as_tag))
            return pmu_misuse("'%s' is given to both --param and --tag", name);
    PMU_AUTO_FREE char *placeholder = pmu_format("{%s}", name);
    bool is_used = (settings->prepare && strstr(settings->prepare, placeholder)) ||
                   (settings->stdout_path && strstr(settings->stdout_path, placeholder));
    pmu_each (word, &settings->capture.target.command)
        is_used |= strstr(*word, placeholder) != NULL;
    if (!is_used && pmu_rec_is_recording(settings))
        pmu_notes_warn(notes, "the command has no %s, so all values of %s ran the same",
                       placeholder, name);
    return NULL;
}

static struct pmu_error *choose_cpus(struct pmu_rec_settings *settings)
{
    const pmu_u32_vec *online = &settings->capture.machine->online;
    pmu_u32_vec *cpus = &settings->capture.target.cpus;
    pmu_each (cpu, cpus)
        if (!pmu_numbers_have(online, *cpu))
            return pmu_misuse("-C: CPU %u is not online; the highest online CPU is %u", *cpu,
                              online->at[online->count - 1]);
    if ((settings->is_system_wide || settings->cgroup) && cpus->count == 0)
        pmu_each (cpu, online)
            pmu_vec_push(cpus, *cpu);
    return NULL;
}

static struct pmu_error *choose_level(const char *text, struct pmu_writer_options *writer)
{
    uint64_t level = PMU_DEFAULT_LEVEL;
    if (text && (!pmu_parse_u64(pmu_span_of(text), &level) || level > PMU_MAX_LEVEL))
        return pmu_misuse("-z takes a level from 0 to %d, not '%s'", PMU_MAX_LEVEL, text);
    writer->level = (int)level;
    writer->is_immediate = true;
    return NULL;
}

// With neither -o nor -f, a recording goes to a pipe, or from a terminal to the usual file.
static struct pmu_error *choose_output(const struct pmu_rec_settings *settings, struct pmu_job *job)
{
    if (!settings->output && !settings->format)
        return NULL;
    bool is_recording = pmu_rec_is_recording(settings);
    job->output_path = settings->output;
    job->format = is_recording && !settings->format && !pmu_rec_names_a_file(settings)
                      ? "pmu"
                      : settings->format;
    PMU_TRY(pmu_choose_format(job, !is_recording));
    if (is_recording && !pmu_job_format_is(job, "pmu"))
        return pmu_misuse("a recording cannot be written as %s; pipe it to 'pmu-cat -f %s'",
                          job->format, job->format);
    return NULL;
}

struct pmu_error *pmu_rec_finish_settings(struct pmu_rec_settings *settings, struct pmu_job *job)
{
    struct pmu_capture *capture = &settings->capture;
    struct pmu_target *target = &capture->target;
    pmu_each (word, &job->operands)
        pmu_list_add(&target->command, pmu_span_of(*word));
    // As in perf, -t means those threads alone.
    target->ignores_children |= target->tids.count && !target->pids.count;
    capture->is_sampling = !settings->is_stat;
    capture->sampling.sample_type = sample_type_of(settings);
    // The scheduler's clock cannot be read, and the lines of a JIT's map are timed by this one.
    if (capture->is_sampling && !capture->sampling.has_clock) {
        capture->sampling.has_clock = true;
        capture->sampling.clock = CLOCK_MONOTONIC;
    }
    // Running and waiting are shown together, so both need their callers.
    if (capture->is_sampling && capture->sampling.has_off_cpu && !capture->sampling.call_graph)
        capture->sampling.call_graph = PMU_BEST_CALL_GRAPH;
    capture->notes = &job->notes;
    capture->has_other_commands = pmu_suite_size(&settings->suite) > 1;
    PMU_TRY(choose_output(settings, job));
    PMU_TRY(choose_cpus(settings));
    PMU_TRY(choose_level(settings->level, &job->writer));
    PMU_TRY(check_conflicts(settings));
    if (settings->cgroup)
        PMU_TRY(pmu_open_cgroup(settings->cgroup, &target->cgroup_fd, &target->cgroup));
    pmu_each (parameter, &settings->suite)
        PMU_TRY(check_parameter(settings, parameter->name, &job->notes));
    return NULL;
}
