#include "libtrace/analysis/metrics/readings.h"

#include "libtrace/analysis/metrics/event.h"
#include "libtrace/analysis/profile/keys.h"

#define EVERY_VARIANT UINT32_MAX

void pmu_readings_deinit(struct pmu_readings *readings)
{
    pmu_each (cohort, &readings->cohorts) {
        pmu_vec_deinit(&cohort->runs);
        pmu_list_deinit(&cohort->constants);
        pmu_list_deinit(&cohort->tags);
    }
    pmu_each (run, &readings->runs)
        pmu_vec_deinit(&run->defaults);
    pmu_table_deinit(&readings->rows);
    pmu_strings_deinit(&readings->row_texts);
    pmu_vec_deinit(&readings->family_of_row);
    pmu_strings_deinit(&readings->families);
    pmu_strings_deinit(&readings->full_names);
    pmu_vec_deinit(&readings->name_sizes);
    pmu_table_deinit(&readings->variants);
    pmu_strings_deinit(&readings->variant_texts);
    pmu_map_deinit(&readings->cohort_ids);
    pmu_map_deinit(&readings->failures);
    pmu_vec_deinit(&readings->cohorts);
    pmu_vec_deinit(&readings->runs);
    pmu_vec_deinit(&readings->series);
    pmu_strings_deinit(&readings->series_texts);
    pmu_vec_deinit(&readings->readings);
    pmu_arena_deinit(&readings->arena);
}

static const char *keep(struct pmu_readings *readings, const char *text)
{
    return text && *text ? pmu_table_keep(&readings->rows, pmu_span_of(text)) : NULL;
}

// Ids count from 0, since no text that is given here is empty.
static uint32_t number_of(struct pmu_strings *texts, const struct pmu_buffer *text)
{
    return pmu_strings_intern(texts, pmu_buffer_span(text)) - 1;
}

struct pmu_error *pmu_readings_series(struct pmu_readings *readings, struct pmu_event_series series,
                                      uint32_t *id, double *scale)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%d%s", series.kind, series.name);
    *id = number_of(&readings->series_texts, &text);
    *scale = 1;
    if (*id == readings->series.count) {
        series.name = pmu_table_keep(&readings->rows, pmu_span_of(series.name));
        series.unit = keep(readings, series.unit);
        pmu_vec_push(&readings->series, series);
        return NULL;
    }
    // A counter that was not counted may have been printed without its unit.
    struct pmu_event_series *known = &readings->series.at[*id];
    if (!known->unit)
        known->unit = keep(readings, series.unit);
    if (!series.unit || !*series.unit || strcmp(series.unit, known->unit) == 0)
        return NULL;
    *scale = pmu_seconds_in(series.unit) / pmu_seconds_in(known->unit);
    if (!isfinite(*scale) || *scale == 0)
        return pmu_fail("%s is in '%s' here and in '%s' before; read these inputs apart",
                        series.name, series.unit, known->unit);
    return NULL;
}

bool pmu_key_is_of_run(const char *key)
{
    return !pmu_is_builtin_key(key) && strcmp(key, "place") != 0;
}

// A number and a text that read the same are the same.
static void put_key(struct pmu_buffer *text, struct pmu_cell cell)
{
    pmu_put_char(text, '\0');
    pmu_put_cell(text, cell);
}

static uint32_t number_of_row(const struct pmu_table *table, struct pmu_strings *texts,
                              const struct pmu_cell *cells)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_char(&text, '\0');
    for (size_t i = 0; i < table->columns.count; i++)
        put_key(&text, cells[i]);
    return number_of(texts, &text);
}

static uint32_t intern_row(struct pmu_table *table, struct pmu_strings *texts,
                           const struct pmu_cell *cells)
{
    uint32_t id = number_of_row(table, texts, cells);
    if (id < table->row_count)
        return id;
    struct pmu_cell *row = pmu_table_add_row(table);
    for (size_t i = 0; i < table->columns.count; i++)
        row[i] = cells[i].kind == PMU_CELL_TEXT ? pmu_table_text(table, cells[i].text) : cells[i];
    return id;
}

static uint32_t family_of(struct pmu_readings *readings, const struct pmu_cell *cells)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_char(&text, '\0');
    for (size_t i = 0; i < readings->rows.columns.count; i++)
        if (pmu_key_is_of_run(readings->rows.columns.at[i].name))
            put_key(&text, cells[i]);
    return number_of(&readings->families, &text);
}

static uint32_t cohort_at(struct pmu_readings *readings, uint32_t family, uint32_t variant)
{
    uint64_t *id = pmu_map_slot(&readings->cohort_ids, pmu_pair(family, variant));
    if (readings->cohorts.count < readings->cohort_ids.values.count) {
        *id = readings->cohorts.count;
        pmu_vec_push(&readings->cohorts, (struct pmu_cohort){0});
    }
    return (uint32_t)*id;
}

static uint32_t cohort_of(struct pmu_readings *readings, uint32_t family,
                          const struct pmu_cell *cells)
{
    return cohort_at(readings, family,
                     intern_row(&readings->variants, &readings->variant_texts,
                                cells + readings->rows.columns.count));
}

uint32_t pmu_readings_common_cohort(struct pmu_readings *readings, const struct pmu_cell *cells)
{
    return cohort_at(readings, family_of(readings, cells), EVERY_VARIANT);
}

uint32_t pmu_readings_cohort(struct pmu_readings *readings, const struct pmu_cell *cells)
{
    return cohort_of(readings, family_of(readings, cells), cells);
}

struct pmu_whereabouts pmu_readings_place(struct pmu_readings *readings,
                                          const struct pmu_cell *cells)
{
    uint32_t row = intern_row(&readings->rows, &readings->row_texts, cells);
    if (row == readings->family_of_row.count)
        pmu_vec_push(&readings->family_of_row, family_of(readings, cells));
    return (struct pmu_whereabouts){row,
                                    cohort_of(readings, readings->family_of_row.at[row], cells)};
}

void pmu_readings_add_failure(struct pmu_readings *readings, const struct pmu_cell *cells)
{
    size_t width = readings->rows.columns.count;
    if (!pmu_key_is_of_run(readings->variants.columns.at[0].name))
        return;
    bool has_row = true;
    pmu_each (column, &readings->rows.columns)
        has_row &= pmu_key_is_of_run(column->name);
    uint32_t family = family_of(readings, cells);
    if (has_row &&
        intern_row(&readings->rows, &readings->row_texts, cells) == readings->family_of_row.count)
        pmu_vec_push(&readings->family_of_row, family);
    uint32_t variant = intern_row(&readings->variants, &readings->variant_texts, cells + width);
    pmu_map_slot(&readings->failures, pmu_pair(family, variant));
}

bool pmu_readings_only_failed(const struct pmu_readings *readings, uint32_t family,
                              uint32_t variant)
{
    // Looking up may index a map, which changes nothing that it holds.
    return pmu_map_find((struct pmu_map *)&readings->failures, pmu_pair(family, variant)) &&
           !pmu_map_find((struct pmu_map *)&readings->cohort_ids, pmu_pair(family, variant));
}

const char *pmu_readings_full_name(struct pmu_readings *readings, struct pmu_span name,
                                   struct pmu_span qualifier)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%.*s (%.*s)", PMU_SPAN_ARGS(name), PMU_SPAN_ARGS(qualifier));
    uint32_t id = pmu_strings_intern(&readings->full_names, pmu_buffer_span(&text));
    pmu_vec_extend_to(&readings->name_sizes, (size_t)id + 1);
    readings->name_sizes.at[id] = (uint32_t)name.size;
    return readings->full_names.at[id].at;
}

struct pmu_span pmu_readings_name_of(const struct pmu_readings *readings, struct pmu_span text)
{
    uint32_t id = pmu_strings_find(&readings->full_names, text);
    return id < readings->name_sizes.count ? pmu_span_head(text, readings->name_sizes.at[id])
                                           : text;
}

void pmu_readings_merge_equal_rows(struct pmu_readings *readings)
{
    struct pmu_table *rows = &readings->rows;
    PMU_AUTO_FREE uint32_t *merged = pmu_alloc(rows->row_count, sizeof(*merged));
    size_t kept = 0, width = rows->columns.count;
    pmu_strings_deinit(&readings->row_texts);
    for (size_t row = 0; row < rows->row_count; row++) {
        merged[row] = number_of_row(rows, &readings->row_texts, pmu_table_row(rows, row));
        if (merged[row] < kept)
            continue;
        memmove(pmu_table_row(rows, kept), pmu_table_row(rows, row),
                width * sizeof(struct pmu_cell));
        readings->family_of_row.at[kept++] = readings->family_of_row.at[row];
    }
    rows->row_count = readings->family_of_row.count = kept;
    rows->cells.count = kept * width;
    pmu_each (reading, &readings->readings)
        reading->row = merged[reading->row];
}

double pmu_readings_time(const struct pmu_readings *readings, uint32_t row, uint32_t variant)
{
    double seconds = NAN;
    size_t column;
    if (pmu_table_find_column(&readings->rows, "time", &column))
        pmu_cell_number(pmu_table_row(&readings->rows, row)[column], &seconds);
    else if (pmu_table_find_column(&readings->variants, "time", &column))
        pmu_cell_number(pmu_table_row(&readings->variants, variant)[column], &seconds);
    return seconds;
}

static void keep_common(struct pmu_list *list, const struct pmu_list *other)
{
    size_t kept = 0;
    pmu_each (item, list) {
        if (pmu_list_has(other, *item))
            list->at[kept++] = *item;
        else
            free(*item);
    }
    list->count = kept;
}

uint32_t pmu_readings_add_run(struct pmu_readings *readings, uint32_t cohort_id, const char *cpuid,
                              const struct pmu_list *constants)
{
    struct pmu_cohort *cohort = &readings->cohorts.at[cohort_id];
    for (size_t i = 0; !cohort->runs.count && i < constants->count; i++)
        pmu_list_add(&cohort->constants, pmu_span_of(constants->at[i]));
    keep_common(&cohort->constants, constants);
    cpuid = keep(readings, cpuid);
    cohort->has_several_cpus |=
        cpuid && (strchr(cpuid, ';') || (cohort->cpuid && cpuid != cohort->cpuid));
    if (cpuid)
        cohort->cpuid = cpuid;
    uint32_t id = (uint32_t)readings->runs.count;
    pmu_vec_push(&cohort->runs, id);
    pmu_vec_push(&readings->runs, (struct pmu_trial){.cohort = cohort_id, .weight = 1});
    return id;
}

void pmu_reading_add(struct pmu_row_reading *sum, const struct pmu_row_reading *part)
{
    sum->value += part->value;
    sum->samples += part->samples;
    sum->running_pct += part->running_pct;
    sum->spread += part->spread; // which is right if the parts vary together, and else too much
    sum->parts += part->parts;
    if (part->status && (!sum->status || sum->is_idle)) {
        sum->status = part->status;
        sum->is_idle = part->is_idle;
    }
}

static int compare_places(const struct pmu_row_reading *a, const struct pmu_row_reading *b)
{
    if (a->row != b->row)
        return PMU_COMPARE(a->row, b->row);
    if (a->run != b->run)
        return PMU_COMPARE(a->run, b->run);
    return a->series != b->series ? PMU_COMPARE(a->series, b->series)
                                  : PMU_COMPARE(a->group, b->group);
}

// The value settles the order in which parts are added, and so the last bit of their sum.
static int compare_readings(const void *left, const void *right)
{
    const struct pmu_row_reading *a = left, *b = right;
    int order = compare_places(a, b);
    return order ? order : PMU_COMPARE(a->value, b->value);
}

// A run that has no samples in a variant has 0 there.
static void complete_cohort(struct pmu_readings *readings, uint32_t id,
                            const struct pmu_cohort *common)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map present = {0};
    pmu_each (run, &readings->cohorts.at[id].runs)
        pmu_map_slot(&present, readings->runs.at[*run].origin);
    pmu_each (origin, &common->runs) {
        if (pmu_map_find(&present, *origin + 1))
            continue;
        uint32_t run = pmu_readings_add_run(readings, id, common->cpuid, &common->constants);
        readings->cohorts.at[id].has_several_cpus |= common->has_several_cpus;
        struct pmu_trial *copy = &readings->runs.at[run];
        *copy = readings->runs.at[*origin];
        copy->cohort = id;
        copy->defaults = (pmu_reading_vec){0};
        pmu_each (reading, &readings->runs.at[*origin].defaults)
            pmu_vec_push(&copy->defaults, *reading);
    }
}

static void complete_cohorts(struct pmu_readings *readings)
{
    for (uint32_t id = 0; id < readings->cohorts.count; id++) {
        uint32_t family = (uint32_t)(readings->cohort_ids.keys.at[id] >> 32);
        const uint64_t *common =
            pmu_map_find(&readings->cohort_ids, pmu_pair(family, EVERY_VARIANT));
        if (common && *common != id)
            complete_cohort(readings, id, &readings->cohorts.at[*common]);
    }
}

void pmu_readings_settle(struct pmu_readings *readings)
{
    complete_cohorts(readings);
    pmu_reading_vec *all = &readings->readings;
    pmu_vec_sort(all, compare_readings);
    size_t kept = 0;
    pmu_each (reading, all) {
        if (kept && compare_places(&all->at[kept - 1], reading) == 0)
            pmu_reading_add(&all->at[kept - 1], reading);
        else
            all->at[kept++] = *reading;
    }
    all->count = kept;
}
