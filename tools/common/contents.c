#include "tools/common/contents.h"

#include <sys/stat.h>

#include "formats/read/perf/container.h"
#include "libtrace/aggregate/aggregate.h"
#include "libtrace/redact/redactor.h"
#include "libtrace/stream/reader.h"

static bool is_sampled(const struct pmu_run *run)
{
    for (size_t id = 1; id < run->catalog.events.count; id++)
        if (run->catalog.events.at[id].kind == PMU_EVENT_SAMPLED)
            return true;
    return false;
}

void pmu_make_private(struct pmu_contents *contents, int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(fd, status.st_mode & S_IRWXU);
    contents->is_private = true;
}

static void note(struct pmu_sink *sink, const struct pmu_run *run, bool has_data)
{
    const struct pmu_contents_watch *watch = PMU_OWNER(sink, struct pmu_contents_watch, sink);
    struct pmu_contents *contents = watch->contents;
    if (!contents->is_private && is_sampled(run))
        pmu_make_private(contents, watch->fd);
    if (has_data)
        contents->has_data = true;
    else if (pmu_exit_is_failure(pmu_run_tag(run, PMU_TAG_EXIT)) &&
             !pmu_run_fact(run, PMU_FACT_INTERRUPTED))
        contents->has_failed_run = true;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    note(sink, run, false);
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    note(sink, run, true);
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    note(sink, run, true);
    return pmu_send_counts(sink->next, run, counts, count);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    note(sink, run, pmu_run_fact(run, PMU_FACT_TRACE));
    return pmu_send_records(sink->next, run, records, count);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    note(sink, run, true);
    return pmu_send_table(sink->next, run, table);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    const struct pmu_contents_watch *watch = PMU_OWNER(sink, struct pmu_contents_watch, sink);
    if (aggregate->branches.of_source.count) // they come with the code that ran
        pmu_make_private(watch->contents, watch->fd);
    note(sink, run, true);
    return pmu_send_aggregate(sink->next, run, aggregate);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    note(sink, run, false);
    return pmu_send_end(sink->next, run);
}

struct pmu_contents_watch pmu_contents_watch(struct pmu_contents *contents, int fd,
                                             struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.begin = begin,
                                            .samples = take_samples,
                                            .counts = take_counts,
                                            .records = take_records,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end};
    return (struct pmu_contents_watch){
        {&ops, next, next ? next->wants : PMU_WANT_COPY}, contents, fd};
}

// ---- Files that are there already ----

bool pmu_holds_good_recording(const char *path)
{
    struct pmu_contents contents = {0};
    struct pmu_contents_watch watch = pmu_contents_watch(&contents, -1, NULL);
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    struct pmu_error *error = pmu_input_open(path, &input);
    if (!error)
        error = pmu_read_records(input, false, &watch.sink);
    bool is_good = !error && pmu_went_well(&contents);
    pmu_error_destroy(error);
    return is_good;
}

struct origin {
    struct pmu_sink sink;
    bool is_recorder;
};

// A run that has ever been read from a file has that file's name or its time.
static struct pmu_error *read_origin(struct pmu_sink *sink, struct pmu_run *run)
{
    const char *file = pmu_run_tag(run, PMU_TAG_FILE);
    PMU_OWNER(sink, struct origin, sink)->is_recorder =
        pmu_run_tag(run, PMU_TAG_HOST) && (!file || strcmp(file, PMU_STANDARD_INPUT_NAME) == 0) &&
        !pmu_run_fact(run, PMU_FACT_WRITTEN_UNTIL) && !pmu_run_fact(run, PMU_FACT_REDACTED);
    return pmu_fail("the first run is enough");
}

bool pmu_holds_original(const char *path)
{
    static const struct pmu_sink_ops ops = {.begin = read_origin};
    struct origin origin = {{&ops}};
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    pmu_error_destroy(pmu_input_open(path, &input));
    if (!input || pmu_perf_has_magic(pmu_input_glance(input, PMU_PERF_PIPE_HEADER_SIZE)))
        return input;
    pmu_error_destroy(pmu_read_records(input, false, &origin.sink));
    return origin.is_recorder;
}
