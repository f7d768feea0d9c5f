#include <inttypes.h>

#include "formats/read/importer.h"
#include "formats/read/unwrap.h"
#include "libtrace/stream/chunk.h"

struct pmu_error *pmu_refuse_joined_input(struct pmu_span line, uint64_t number)
{
    if (!pmu_starts_like_records(line) && pmu_perf_data_importer.recognize(line) == PMU_UNLIKE &&
        !pmu_starts_wrapped(line))
        return NULL;
    return pmu_damaged("line %" PRIu64 ": another input starts here, which is not plain text; "
                       "give it as a file of its own",
                       number);
}
