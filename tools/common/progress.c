#include "tools/common/progress.h"

#include <inttypes.h>
#include <stdio.h>

#include "libtrace/capture/watch.h"

#define FIRST_DELAY PMU_MILLISECONDS(1000)
#define LATER_DELAY PMU_MILLISECONDS(200)

struct progress {
    struct pmu_sink sink;
    const char *tool;
    uint64_t runs, samples;
    uint64_t due;
    bool reads_pipe, is_silent, is_shown;
};

static struct progress *progress_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct progress, sink);
}

static void show_if_due(struct progress *progress)
{
    if (progress->is_silent || pmu_monotonic_time() < progress->due)
        return;
    fprintf(stderr, PMU_WIPE_LINE "%s: reading run %" PRIu64 ", %" PRIu64 " samples so far\r",
            progress->tool, progress->runs, progress->samples);
    progress->due = pmu_monotonic_time() + LATER_DELAY;
    progress->is_shown = true;
}

static void wipe(struct progress *progress)
{
    if (progress->is_shown)
        fputs(PMU_WIPE_LINE, stderr);
    progress->is_shown = false;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct progress *progress = progress_of(sink);
    progress->runs++;
    progress->is_silent = progress->reads_pipe && pmu_run_fact(run, PMU_FACT_ROUND);
    show_if_due(progress);
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    progress_of(sink)->samples += batch->count;
    show_if_due(progress_of(sink));
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    wipe(progress_of(sink));
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    wipe(progress_of(sink));
    free(progress_of(sink));
}

struct pmu_sink *pmu_progress_create(const char *tool, bool reads_pipe, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin, .samples = take_samples, .finish = finish, .destroy = destroy};
    struct progress *progress = PMU_NEW(struct progress);
    *progress = (struct progress){
        {&ops, next, next->wants}, tool, .due = pmu_monotonic_time() + FIRST_DELAY, reads_pipe};
    return &progress->sink;
}
