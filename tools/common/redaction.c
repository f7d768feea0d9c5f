#include "tools/common/redaction.h"

#include <inttypes.h>
#include <unistd.h>

#include "libtrace/redact/redactor.h"
#include "libtrace/stages/account.h"
#include "libtrace/stages/naming_audit.h"
#include "libtrace/stream/reader.h"

struct pmu_redaction {
    struct pmu_notes input_notes; // of the input as it was: for standard error alone
    struct pmu_notes dropped;
};

static struct pmu_error *redact(struct pmu_job *job, struct pmu_sink *sink)
{
    struct pmu_redaction *redaction = job->redaction;
    bool is_one_file = job->operands.count <= 1 && pmu_job_input_path(job, 0);
    PMU_AUTO_SINK *redactor = pmu_redactor_create(&redaction->dropped, is_one_file, sink);
    struct pmu_error *error = pmu_job_read(job, redactor);
    redaction->input_notes = job->notes;
    job->notes = (struct pmu_notes){0};
    pmu_run_table_deinit(&job->runs);
    job->runs = (struct pmu_run_table){0};
    return error;
}

static struct pmu_error *replay(struct pmu_job *job, int fd, struct pmu_sink *sink)
{
    if (lseek(fd, 0, SEEK_SET) != 0)
        return pmu_fail_errno("cannot read a temporary file");
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(fd);
    PMU_AUTO_SINK *accountant =
        pmu_accountant_create(&job->notes, job->notes_runs ? &job->runs : NULL, sink);
    PMU_AUTO_SINK *audit =
        sink->wants & PMU_WANT_NAMES
            ? pmu_naming_audit_create(&job->notes, job->symbols.profiled, accountant)
            : NULL;
    PMU_TRY(pmu_read_records(input, false, audit ? audit : accountant));
    return pmu_send_finish(audit ? audit : accountant);
}

struct pmu_error *pmu_job_read_or_redact(struct pmu_job *job, struct pmu_sink *sink)
{
    if (!job->redaction)
        return pmu_job_read(job, sink);
    if (sink->wants & PMU_WANT_COPY)
        return redact(job, sink);
    // Any other output is made from redacted records, as the next tool of a pipeline would make it.
    PMU_AUTO_CLOSE int fd = -1;
    PMU_TRY(pmu_open_scratch_file(&fd));
    PMU_AUTO(pmu_output_deinit) struct pmu_output spool = {.fd = fd, .name = "a temporary file"};
    PMU_AUTO_SINK *writer = pmu_writer_create(&job->writer, &spool);
    PMU_TRY(redact(job, writer));
    return replay(job, fd, sink);
}

static bool is_field(const char *kind)
{
    pmu_each_field (field, PMU_ALL_FIELDS)
        if (strcmp(kind, pmu_field_info[field].name) == 0)
            return true;
    return false;
}

static void say_what_was_dropped(const struct pmu_job *job)
{
    PMU_AUTO_BUFFER list = {0};
    pmu_each (note, &job->redaction->dropped)
        pmu_putf(&list,
                 is_field(note->key) ? "%sthe field '%s' of %" PRIu64 " samples" : "%s%s %" PRIu64,
                 list.count ? ", " : "",
                 strcmp(note->key, "records") == 0 ? "other_records" : note->key, note->total);
    if (list.count)
        pmu_job_say(job, "hid commands, hosts, folders and kernel addresses; left out: %s",
                    pmu_buffer_text(&list));
}

struct pmu_error *pmu_job_redact(struct pmu_job *job,
                                 struct pmu_error *(*write)(struct pmu_job *, void *settings),
                                 void *settings)
{
    static struct pmu_redaction redaction; // lasts as long as the job
    job->redaction = &redaction;
    job->writer.arguments = PMU_REDACTION_HISTORY; // filters and look-ups name what is left out
    struct pmu_error *error = write(job, settings);
    if (!error)
        say_what_was_dropped(job);
    pmu_notes_merge_warnings(&job->notes, &redaction.input_notes);
    if (!error || error->kind == PMU_ERROR_CLOSED_PIPE || !pmu_job_format_is(job, "pmu"))
        return error;
    // A stream of records ends in the message of a failure, which may name any file.
    pmu_job_say(job, "%s", error->message);
    struct pmu_error *plain = pmu_fail("the input could not be redacted");
    plain->kind = error->kind;
    pmu_error_destroy(error);
    return plain;
}
