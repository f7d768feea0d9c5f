#include "libtrace/stages/hold.h"

#include <unistd.h>

#include "libtrace/stream/reader.h"
#include "libtrace/stream/writer.h"

// The stage's `next` is the writer of the temporary file. `replay` leads on to the real next sink.
struct hold {
    struct pmu_sink sink, replay;
    struct pmu_output spool;
    const char *exit_status; // of the run that is being replayed
};

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct hold *hold = PMU_OWNER(sink, struct hold, sink);
    pmu_close_at(&hold->spool.fd);
    PMU_TRY(pmu_open_scratch_file(&hold->spool.fd));
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *begin_replay(struct pmu_sink *sink, struct pmu_run *run)
{
    const struct hold *hold = PMU_OWNER(sink, struct hold, replay);
    if (hold->exit_status)
        pmu_run_set_tag(run, PMU_TAG_EXIT, hold->exit_status);
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct hold *hold = PMU_OWNER(sink, struct hold, sink);
    PMU_TRY(pmu_send_end(sink->next, run));
    if (lseek(hold->spool.fd, 0, SEEK_SET) != 0)
        return pmu_fail_errno("cannot read %s", hold->spool.name);
    hold->exit_status = pmu_run_tag(run, PMU_TAG_EXIT);
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(hold->spool.fd);
    return pmu_read_records(input, false, &hold->replay);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    return pmu_send_finish(&PMU_OWNER(sink, struct hold, sink)->replay);
}

static void destroy(struct pmu_sink *sink)
{
    struct hold *hold = PMU_OWNER(sink, struct hold, sink);
    pmu_sink_destroy(sink->next);
    pmu_close_at(&hold->spool.fd);
    pmu_output_deinit(&hold->spool);
    free(hold);
}

struct pmu_sink *pmu_hold_create(struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin, .end = end, .finish = finish, .destroy = destroy};
    static const struct pmu_sink_ops replay_ops = {.begin = begin_replay};
    struct hold *hold = PMU_NEW(struct hold);
    hold->spool = (struct pmu_output){.fd = -1, .name = "a temporary file"};
    struct pmu_sink *writer =
        pmu_writer_create(&(struct pmu_writer_options){.level = PMU_DEFAULT_LEVEL}, &hold->spool);
    hold->sink = (struct pmu_sink){&ops, writer, writer->wants};
    hold->replay = (struct pmu_sink){&replay_ops, next, next->wants};
    return &hold->sink;
}
