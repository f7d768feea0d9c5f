// A format holds a small program, and libtraceevent trusts it: it divides by zero, reads out of
// bounds and recurses without limit. So the library runs only in a child, which does one batch.
#include "libtrace/tracepoints/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/base/input.h"
#include "libtrace/base/output.h"
#include "libtrace/tracepoints/library.h"

enum {
    MAX_CPU_SECONDS = 3, // for one batch
    MAX_FAILURES = 8,    // events of one run, after which none is tried any more
};

// How far the child has come. It is in shared memory, since a child that dies cannot tell.
struct progress {
    size_t row;
    bool is_done;
};

struct job {
    struct pmu_run *run;
    const struct pmu_batch *batch;
    const char *name;
    bool *is_decoded; // by event
    volatile struct progress *progress;
};

void pmu_put_tracepoint_format(struct pmu_buffer *to, struct pmu_span format,
                               struct pmu_span strings)
{
    pmu_put_span(to, format);
    if (strings.size && pmu_span_contains(format, "char *") &&
        format.size + strings.size < PMU_MAX_FORMAT_SIZE / 2) {
        pmu_put(to, PMU_STRINGS_HEADING);
        pmu_put_span(to, strings);
    }
}

static const char *without_prefix(const char *name)
{
    struct pmu_span rest = pmu_span_of(name);
    return pmu_span_take(&rest, "field.") && rest.size ? rest.at : name;
}

// A field's line starts as in "field:char prev_comm[16];".
static bool has_field(const struct pmu_catalog *catalog, const struct pmu_event *event,
                      const char *name)
{
    if (!event->format || !*name)
        return event->format;
    pmu_each_part (line, catalog->strings.at[event->format], '\n') {
        struct pmu_span declaration = pmu_span_trim(line), type, word, rest;
        pmu_span_cut(declaration, ';', &declaration, &rest);
        if (pmu_span_ends(declaration, "]"))
            pmu_span_cut_last(declaration, '[', &declaration, &rest);
        if (pmu_span_starts(declaration, "field:") &&
            pmu_span_cut_last(declaration, ' ', &type, &word) && pmu_span_is(word, name))
            return true;
    }
    return false;
}

bool pmu_run_has_field(const struct pmu_run *run, const char *name)
{
    pmu_each (event, &run->catalog.events)
        if (has_field(&run->catalog, event, without_prefix(name)))
            return true;
    return false;
}

void pmu_field_values_deinit(struct pmu_field_values *values)
{
    pmu_buffer_deinit(&values->texts);
    pmu_vec_deinit(&values->starts);
}

// ---- The child ----

// With all signals blocked, a fault kills the child without running the tool's handlers.
static void confine(int fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        if (standard != fd)
            close(standard);
}

static bool write_values(const struct job *job, int fd)
{
    const struct pmu_batch *batch = job->batch;
    struct pmu_tracepoint **parsed =
        pmu_alloc(job->run->catalog.events.count, sizeof(struct pmu_tracepoint *));
    struct pmu_buffer texts = {0};
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id event = batch->event[row];
        size_t start = texts.count;
        job->progress->row = row;
        if (job->is_decoded[event]) {
            if (!parsed[event])
                parsed[event] = pmu_parse_tracepoint(job->run, event);
            if (!parsed[event] || !pmu_put_tracepoint_value(&texts, parsed[event], job->name,
                                                            pmu_blob(&batch->raw, row)))
                return false;
        }
        if (texts.count - start > PMU_MAX_VALUE_SIZE)
            return false;
        pmu_put_char(&texts, '\0');
    }
    return pmu_write_fully(fd, pmu_buffer_span(&texts));
}

// ---- The parent ----

static struct pmu_error *run_child(const struct job *job, struct pmu_buffer *texts)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pmu_fail_errno("cannot decode tracepoints");
    PMU_AUTO_CLOSE int reading = ends[0];
    pid_t child = fork();
    if (child == 0) {
        close(reading);
        confine(ends[1]);
        job->progress->is_done = write_values(job, ends[1]);
        _exit(0);
    }
    struct pmu_error *error = child < 0 ? pmu_fail_errno("cannot decode tracepoints") : NULL;
    close(ends[1]);
    PMU_TRY(error);
    texts->count = 0;
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(reading);
    pmu_put_span(texts, pmu_input_glance(input, SIZE_MAX));
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        ;
    return NULL;
}

static void give_up(struct pmu_run *run, pmu_id event)
{
    pmu_vec_push(&run->undecodable_events, event);
    pmu_run_warn(run,
                 "the fields of %s are left out: its format is malformed, or does not fit its "
                 "samples",
                 pmu_text(&run->catalog, run->catalog.events.at[event].name));
    if (run->undecodable_events.count == MAX_FAILURES)
        pmu_run_warn(run, "after %d such tracepoints, the fields of all others are left out too",
                     MAX_FAILURES);
}

// False if no sample is to be decoded.
static bool choose_events(const struct job *job)
{
    const struct pmu_run *run = job->run;
    const struct pmu_catalog *catalog = &run->catalog;
    if (run->undecodable_events.count >= MAX_FAILURES)
        return false;
    for (pmu_id id = 0; id < catalog->events.count; id++)
        job->is_decoded[id] = pmu_event_has(catalog, id, PMU_FIELD_RAW) &&
                              has_field(catalog, &catalog->events.at[id], job->name);
    pmu_each (event, &run->undecodable_events)
        job->is_decoded[*event] = false;
    for (size_t row = 0; row < job->batch->count; row++)
        if (job->is_decoded[job->batch->event[row]])
            return true;
    return false;
}

static struct pmu_error *decode(const struct job *job, struct pmu_field_values *values)
{
    do {
        PMU_TRY(run_child(job, &values->texts));
        size_t row = PMU_MIN(job->progress->row, job->batch->count - 1);
        if (!job->progress->is_done)
            give_up(job->run, job->batch->event[row]);
    } while (!job->progress->is_done && choose_events(job));
    const char *texts = pmu_buffer_text(&values->texts);
    for (size_t at = 0; job->progress->is_done && at < values->texts.count;
         at += strlen(texts + at) + 1)
        pmu_vec_push(&values->starts, at);
    return NULL;
}

struct pmu_error *pmu_decode_field(struct pmu_run *run, const struct pmu_batch *batch,
                                   const char *name, struct pmu_field_values *values)
{
    values->starts.count = 0;
    if (!pmu_batch_has(batch, PMU_FIELD_RAW))
        return NULL;
    PMU_AUTO_FREE bool *is_decoded = pmu_alloc(run->catalog.events.count, sizeof(bool));
    struct job job = {run, batch, without_prefix(name), is_decoded};
    if (!choose_events(&job))
        return NULL;
    if (!PMU_WITH_TRACEEVENT) {
        if (*name)
            return pmu_fail("'%s' is a field of a tracepoint, and this build lacks libtraceevent",
                            name);
        pmu_run_warn(run, "the fields of tracepoints are not shown, as this build lacks "
                          "libtraceevent");
        return NULL;
    }
    void *shared = mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        pmu_out_of_memory();
    job.progress = shared;
    struct pmu_error *error = decode(&job, values);
    munmap(shared, sizeof(struct progress));
    return error;
}
