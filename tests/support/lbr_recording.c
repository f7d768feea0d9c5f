#include "tests/support/lbr_recording.h"

#include <err.h>
#include <inttypes.h>

#include "libtrace/model/fields.h"

enum {
    PID = 4242,
    TAKEN_BRANCHES_EVENT = 0x20c4,
    NANOSECONDS_APART = 250 * 1000,
    SAMPLES_IN_A_ROUND = 512,
};

static struct perf_origin origin_of(const struct lbr_recording *recording)
{
    return (struct perf_origin){PID, PID, 0, (recording->samples + 1) * NANOSECONDS_APART};
}

void lbr_recording_begin(struct lbr_recording *recording, const char *program)
{
    if (recording->text_path && !(recording->text = fopen(recording->text_path, "we")))
        err(1, "%s", recording->text_path);
    perf_add_event(&recording->writer,
                   recording->is_by_cycles ? "cycles:u" : "br_inst_retired.near_taken:u",
                   (struct perf_event_attr){
                       .type = PERF_TYPE_RAW,
                       .config = TAKEN_BRANCHES_EVENT,
                       .sample_period = recording->period,
                       .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                      PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK,
                       .branch_sample_type = recording->filter,
                       .exclude_kernel = 1,
                   });
    perf_add_comm(&recording->writer, origin_of(recording), pmu_base_name(pmu_span_of(program)).at,
                  true);
}

void lbr_recording_map(struct lbr_recording *recording, uint64_t start, uint64_t size,
                       uint64_t offset, const char *path, const char *build_id)
{
    perf_add_mapping(&recording->writer,
                     &(struct perf_mapping){origin_of(recording), start, size, offset, path});
    if (build_id)
        perf_add_build_id(&recording->writer, path, build_id);
    if (recording->text && !recording->is_bare)
        fprintf(recording->text,
                "PERF_RECORD_MMAP2 %d/%d: [0x%" PRIx64 "(0x%" PRIx64 ") @ %#" PRIx64
                " 00:00 0 0]: r-xp %s\n",
                PID, PID, start, size, offset, path);
}

static void put_entry(struct pmu_buffer *line, const struct perf_branch *entry)
{
    pmu_put(line, " 0x");
    pmu_put_hex(line, entry->from);
    pmu_put(line, "/0x");
    pmu_put_hex(line, entry->to);
    pmu_put(line, entry->flags & PMU_BRANCH_MISPREDICTED ? "/M"
                  : entry->flags & PMU_BRANCH_PREDICTED  ? "/P"
                                                         : "/-");
    pmu_put(line, entry->flags & PMU_BRANCH_NOT_TAKEN ? "N" : "");
    pmu_put(line, entry->flags & PMU_BRANCH_ABORT ? "/-/A/" : "/-/-/");
    pmu_put_decimal(line, entry->cycles);
    pmu_put(line,
            entry->flags & PMU_BIT(PMU_BRANCH_SPECULATION_SHIFT) ? "//SPEC_WRONG_PATH " : " ");
}

void lbr_recording_add(struct lbr_recording *recording, const struct perf_branch *stack,
                       size_t depth)
{
    // The sample is on the branch that made the counter overflow.
    uint64_t ip = stack[0].from;
    if (++recording->samples % SAMPLES_IN_A_ROUND == 0)
        perf_add_round(&recording->writer);
    if (recording->data_path)
        perf_add_sample(&recording->writer, &(struct perf_sample){.origin = origin_of(recording),
                                                                  .ip = ip,
                                                                  .period = recording->period,
                                                                  .branches = stack,
                                                                  .branch_count = depth});
    if (!recording->text)
        return;
    recording->line.count = 0;
    if (!recording->is_bare)
        pmu_putf(&recording->line, "%16" PRIx64, ip);
    for (size_t i = 0; i < depth; i++)
        put_entry(&recording->line, &stack[i]);
    pmu_put_char(&recording->line, '\n');
    fwrite(recording->line.at, 1, recording->line.count, recording->text);
}

void lbr_recording_end(struct lbr_recording *recording)
{
    perf_save(&recording->writer, recording->data_path ? recording->data_path : "/dev/null");
    if (recording->text && (ferror(recording->text) || fclose(recording->text) != 0))
        err(1, "%s", recording->text_path);
    pmu_buffer_deinit(&recording->line);
}
