#include "formats/write/export/folded.h"

#include "formats/write/escape.h"

struct pmu_error *pmu_write_folded(const struct pmu_stacks *stacks, struct pmu_output *output)
{
    PMU_AUTO_BUFFER line = {0};
    PMU_AUTO_VEC(size_t) start_of_depth = {0};
    pmu_vec_push(&start_of_depth, 0);
    pmu_each (frame, &stacks->frames) {
        pmu_vec_extend_to(&start_of_depth, frame->depth + 2);
        line.count = start_of_depth.at[frame->depth];
        pmu_put(&line, frame->depth ? ";" : "");
        pmu_put_for_folded(&line, pmu_span_of(frame->name));
        start_of_depth.at[frame->depth + 1] = line.count;
        if (!frame->own)
            continue;
        pmu_put_span(&output->pending, pmu_buffer_span(&line));
        pmu_put_char(&output->pending, ' ');
        pmu_put_decimal(&output->pending, frame->own);
        pmu_put_char(&output->pending, '\n');
        PMU_TRY(pmu_output_drain(output));
    }
    return NULL;
}
