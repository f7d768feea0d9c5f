#include "tools/common/input_watch.h"

#include <sys/stat.h>

#include "formats/read/perf/container.h"
#include "libtrace/capture/capture.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/symbols/mapping_time.h"
#include "tools/common/interrupt.h"

// The tools of a pipeline do not start in the same instant.
#define HEAD_START PMU_MILLISECONDS(500)

enum pipe_content {
    RECORDS,
    PERF_PIPE,
    OTHER // text, or the copy of a file
};

static struct {
    struct pmu_destination *destination;
    uint64_t start; // of this tool, in nanoseconds since 1970
    size_t pipes_left;
    bool has_read_recording;
} inputs;

// Stands between one input and the stages.
struct watcher {
    struct pmu_sink sink;
    enum pipe_content content;
    bool was_live; // the last run
};

void pmu_input_watch_init(size_t pipe_count, struct pmu_destination *destination)
{
    inputs.destination = destination;
    inputs.start = pmu_wall_time();
    inputs.pipes_left = pipe_count;
}

bool pmu_is_pipe(mode_t mode)
{
    return S_ISFIFO(mode) || S_ISSOCK(mode);
}

// Whether the run was recorded while this tool ran. pmu-rec says when it ended. Of perf's, the
// time of the first sample tells, if it is of this host's clock.
static bool is_live(const struct pmu_run *run)
{
    uint64_t time = 0;
    if (pmu_run_fact_u64(run, PMU_FACT_ENDED, &time))
        return time >= inputs.start;
    if (!pmu_was_interrupted())
        return false; // it does not matter yet, and reading perf's clock takes time
    time = pmu_mapping_time(run, &(struct pmu_module){0}, inputs.start).latest;
    return time != pmu_recording_end(run) && time + HEAD_START >= inputs.start;
}

// perf's pipe has no mark at its end, so a cut between two records looks like one.
static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct watcher *watcher = PMU_OWNER(sink, struct watcher, sink);
    watcher->was_live = watcher->content != OTHER && is_live(run);
    if (watcher->content == PERF_PIPE && !watcher->was_live && pmu_was_interrupted())
        pmu_run_warn(run, "a signal came while this was read from a pipe; unless perf itself was "
                          "writing it, the rest is missing");
    return pmu_send_end(sink->next, run);
}

static enum pipe_content content_of(struct pmu_input *input)
{
    struct pmu_span head = pmu_input_glance(input, PMU_PERF_PIPE_HEADER_SIZE);
    bool swapped = false, is_perf_pipe = false;
    pmu_error_destroy(pmu_perf_read_magic(head, &swapped, &is_perf_pipe));
    return is_perf_pipe ? PERF_PIPE : pmu_starts_like_records(head) ? RECORDS : OTHER;
}

static struct pmu_error *import_pipe(const struct pmu_import *import, const char *kind,
                                     struct watcher *watcher)
{
    int fd = pmu_input_fd(import->input);
    watcher->content = content_of(import->input);
    bool is_recording = watcher->content != OTHER || pmu_is_marked_live(fd);
    inputs.has_read_recording |= is_recording;
    inputs.pipes_left -= inputs.pipes_left > 0;
    pmu_interrupt_outlast(is_recording);
    if (is_recording)
        pmu_mark_output_live(true);
    struct pmu_error *error = pmu_import(import, kind);
    // The signal may have ended a writer that had more to send, as it does `cat *.pmu`.
    bool may_be_cut = watcher->content == OTHER || (watcher->content == RECORDS && !error);
    if (may_be_cut && pmu_was_interrupted() && !watcher->was_live && !pmu_is_marked_live(fd))
        pmu_interrupt_outlast(false);
    pmu_interrupt_outlast(inputs.has_read_recording || inputs.pipes_left);
    return error;
}

struct pmu_error *pmu_import_watched(const struct pmu_import *import, const char *kind)
{
    static const struct pmu_sink_ops ops = {.end = end};
    struct pmu_sink *next = import->sink;
    struct pmu_contents_watch contents;
    if (inputs.destination) {
        contents =
            pmu_contents_watch(&inputs.destination->contents, inputs.destination->output.fd, next);
        next = &contents.sink;
    }
    struct watcher watcher = {{&ops, next, next->wants}, OTHER};
    struct pmu_import watched = *import;
    watched.sink = &watcher.sink;
    struct stat status;
    if (fstat(pmu_input_fd(import->input), &status) == 0 && pmu_is_pipe(status.st_mode))
        return import_pipe(&watched, kind, &watcher);
    return pmu_import(&watched, kind);
}
