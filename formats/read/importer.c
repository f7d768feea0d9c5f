#include "formats/read/importer.h"

#include "formats/utf8.h"

struct pmu_error *pmu_import_salvage(const struct pmu_import *import, struct pmu_run *run,
                                     struct pmu_error *error)
{
    return import->options->salvage ? pmu_run_salvage(run, error) : error;
}

void pmu_warn_of_overwriting(struct pmu_run *run, const char *event)
{
    pmu_run_warn(run,
                 "%s was recorded with --overwrite, which drops older samples without counting "
                 "them, so this may be only the end of the run",
                 event);
}

struct pmu_span pmu_with_plain_blanks(struct pmu_span text, struct pmu_buffer *scratch)
{
    if (!text.size || !memchr(text.at, PMU_NO_BREAK_SPACE[0], text.size) ||
        !pmu_span_contains(text, PMU_NO_BREAK_SPACE))
        return text;
    scratch->count = 0;
    while (text.size) {
        if (pmu_span_take(&text, PMU_NO_BREAK_SPACE)) {
            pmu_put_char(scratch, ' ');
        } else {
            pmu_put_char(scratch, text.at[0]);
            text = pmu_span_after(text, 1);
        }
    }
    return pmu_buffer_span(scratch);
}
