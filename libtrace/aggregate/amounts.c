#include "libtrace/aggregate/amounts.h"

#include <math.h>

#include "libtrace/metrics/event.h"
#include "libtrace/model/count.h"

void pmu_series_table_deinit(struct pmu_series_table *table)
{
    pmu_vec_deinit(table);
    pmu_strings_deinit(&table->identities);
    pmu_strings_deinit(&table->texts);
}

struct pmu_error *pmu_series_table_add(struct pmu_series_table *table,
                                       struct pmu_event_series series, uint32_t *id, double *scale)
{
    PMU_AUTO_FREE char *identity = pmu_format("%d%s", series.kind, series.name);
    *id = pmu_strings_intern(&table->identities, pmu_span_of(identity)) - 1;
    *scale = 1;
    if (*id == table->count) {
        const char *name = pmu_strings_keep(&table->texts, pmu_span_of(series.name));
        pmu_vec_push(table,
                     (struct pmu_event_series){name, NULL, series.kind, series.is_incidental});
    }
    // A counter that was not counted may have been printed without its unit.
    struct pmu_event_series *known = &table->at[*id];
    if (!series.unit || !*series.unit)
        return NULL;
    if (!known->unit)
        known->unit = pmu_strings_keep(&table->texts, pmu_span_of(series.unit));
    if (strcmp(series.unit, known->unit) == 0)
        return NULL;
    *scale = pmu_seconds_in(series.unit) / pmu_seconds_in(known->unit);
    if (!isfinite(*scale) || *scale == 0)
        return pmu_fail("%s is in '%s' here and in '%s' before; read these inputs apart",
                        series.name, series.unit, known->unit);
    return NULL;
}

void pmu_amount_add(struct pmu_amount *sum, const struct pmu_amount *part)
{
    sum->value += part->value;
    sum->samples += part->samples;
    sum->running_pct += part->running_pct;
    sum->spread += part->spread; // which is right if the parts vary together, and else too much
    sum->time += part->time;
    sum->time_elsewhere += part->time_elsewhere;
    sum->parts += part->parts;
    sum->has_hole |= part->has_hole;
    if (part->status && (!sum->status || sum->is_idle)) {
        sum->status = part->status;
        sum->is_idle = part->is_idle;
    }
}

struct pmu_amount pmu_elapsed_amount(struct pmu_series_table *table, double seconds)
{
    struct pmu_event_series elapsed = {PMU_ELAPSED_EVENT, "s", .is_incidental = true};
    uint32_t series = 0;
    double scale = 1;
    // It fails only if an input has given `elapsed` a unit that is not one of time.
    struct pmu_error *error = pmu_series_table_add(table, elapsed, &series, &scale);
    if (!error)
        return pmu_amount_of(series, seconds * scale);
    pmu_error_destroy(error);
    return (struct pmu_amount){.series = series, .status = PMU_COUNT_MISSING};
}
