#include "libtrace/analysis/metrics/intake.h"

#include <inttypes.h>

static const char *fact_of(const struct pmu_run *run, const struct pmu_table *table,
                           const char *key, struct pmu_buffer *scratch)
{
    const struct pmu_note *note = table ? pmu_notes_find(&table->notes, key) : NULL;
    if (!note)
        return pmu_run_fact(run, key);
    if (note->kind != PMU_NOTE_TOTAL)
        return note->text;
    scratch->count = 0;
    pmu_put_decimal(scratch, note->total);
    return pmu_buffer_text(scratch);
}

static void add_constant(struct pmu_intake *intake, const char *name, const char *value)
{
    double number;
    if (!value || !pmu_parse_real(pmu_span_of(value), &number))
        return;
    PMU_AUTO_FREE char *text = pmu_format("%s=%s", name, value);
    pmu_list_add(&intake->constants, pmu_span_of(text));
}

static void count_sockets(struct pmu_intake *intake, const char *socket_of_cpu)
{
    uint64_t count = 0, socket = 0;
    for (struct pmu_span rest = pmu_span_of(socket_of_cpu), item; rest.size;) {
        pmu_span_cut(rest, ',', &item, &rest);
        if (pmu_parse_u64(item, &socket))
            count = PMU_MAX(count, socket + 1);
    }
    PMU_AUTO_FREE char *text = pmu_format("%" PRIu64, count);
    add_constant(intake, "num_packages", count ? text : NULL);
}

static bool is_read_as_constant(const struct pmu_intake *intake, const char *key)
{
    return key && pmu_look_up_name(intake->options->definitions, pmu_span_of(key)).may_be_constant;
}

static void gather_constants(struct pmu_intake *intake, const struct pmu_table *table)
{
    static const struct {
        const char *fact, *constant;
    } facts[] = {{PMU_FACT_SMT, "threads_per_core"},
                 {PMU_FACT_SYSTEM_WIDE, "core_wide"},
                 {PMU_FACT_CPUS, "num_cpus_online"}};
    const struct pmu_run *run = intake->run;
    PMU_AUTO_BUFFER scratch = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(facts); i++)
        add_constant(intake, facts[i].constant, fact_of(run, table, facts[i].fact, &scratch));
    if (pmu_run_fact(run, PMU_FACT_SOCKET_OF_CPU))
        count_sockets(intake, pmu_run_fact(run, PMU_FACT_SOCKET_OF_CPU));
    pmu_each (remark, &run->catalog.remarks) {
        const char *key = pmu_text(&run->catalog, remark->key);
        if (remark->kind == PMU_REMARK_TAG && is_read_as_constant(intake, key))
            add_constant(intake, key, pmu_run_tag(run, key));
    }
}

// NaN if it is unknown. The time of a table's runs is in its roster.
static double elapsed_of(const struct pmu_run *run)
{
    double seconds = NAN;
    return pmu_run_fact_real(run, PMU_FACT_ELAPSED, &seconds) ? seconds : NAN;
}

void pmu_intake_begin(struct pmu_intake *intake, const struct pmu_run *run,
                      const struct pmu_table *table)
{
    PMU_AUTO_BUFFER scratch = {0};
    intake->run = run;
    intake->cells = pmu_alloc(pmu_intake_width(intake), sizeof(*intake->cells));
    intake->cpuid =
        pmu_table_text(&intake->texts, fact_of(run, table, PMU_FACT_CPUID, &scratch)).text;
    pmu_run_fact_u64(run, PMU_FACT_REPEATS, &intake->repeats);
    gather_constants(intake, table);
    double seconds = elapsed_of(run);
    if (isnan(seconds))
        return;
    struct pmu_row_reading elapsed = pmu_intake_elapsed(intake, seconds);
    double spread_pct = 0;
    if (pmu_run_fact_real(run, "elapsed_spread_pct", &spread_pct))
        elapsed.spread = elapsed.value * spread_pct / 100;
    pmu_vec_push(&intake->defaults, elapsed);
}

void pmu_intake_end(struct pmu_intake *intake)
{
    pmu_list_deinit(&intake->constants);
    pmu_vec_deinit(&intake->defaults);
    pmu_map_deinit(&intake->trials);
    pmu_table_deinit(&intake->texts);
    free(intake->cells);
}

size_t pmu_intake_width(const struct pmu_intake *intake)
{
    return intake->readings->rows.columns.count + 1;
}

const char *pmu_intake_key(const struct pmu_intake *intake, size_t cell)
{
    const struct pmu_table *rows = &intake->readings->rows;
    return cell < rows->columns.count ? rows->columns.at[cell].name : intake->options->by;
}

struct pmu_cell pmu_intake_cell(struct pmu_intake *intake, struct pmu_span text)
{
    uint64_t count = 0;
    if (pmu_parse_u64(text, &count) && (text.at[0] != '0' || text.size == 1))
        return pmu_cell_count(count);
    return text.size ? pmu_table_span(&intake->texts, text) : (struct pmu_cell){0};
}

struct pmu_cell pmu_intake_tag(struct pmu_intake *intake, const char *key)
{
    const char *value = key ? pmu_run_tag(intake->run, key) : NULL;
    return pmu_intake_cell(intake, pmu_span_of(value ? value : ""));
}

// Runs of one cohort are taken as repeats, so a tag that tells them apart is worth a note.
static void compare_tags(struct pmu_intake *intake, struct pmu_cohort *cohort)
{
    const struct pmu_run *run = intake->run;
    pmu_each (remark, &run->catalog.remarks) {
        const char *key = pmu_text(&run->catalog, remark->key);
        if (remark->kind != PMU_REMARK_TAG || strcmp(key, PMU_TAG_RUN) == 0 ||
            strcmp(key, PMU_TAG_FILE) == 0)
            continue;
        PMU_AUTO_FREE char *tag = pmu_format("%s=%s", key, pmu_run_tag(run, key));
        if (!cohort->runs.count)
            pmu_list_add(&cohort->tags, pmu_span_of(tag));
        else if (!pmu_list_has(&cohort->tags, tag))
            pmu_notes_merge_text(intake->notes, "pooled_runs_differ_in", key);
    }
}

// The keys at hand that are numbers are constants too, as the tags of a run are.
static uint32_t add_run(struct pmu_intake *intake, uint32_t cohort)
{
    compare_tags(intake, &intake->readings->cohorts.at[cohort]);
    size_t of_the_run = intake->constants.count;
    for (size_t i = 0; i < pmu_intake_width(intake); i++) {
        const char *key = pmu_intake_key(intake, i);
        if (!is_read_as_constant(intake, key) || !pmu_key_is_of_run(key))
            continue;
        PMU_AUTO_BUFFER value = {0};
        pmu_put_cell(&value, intake->cells[i]);
        add_constant(intake, key, pmu_buffer_text(&value));
    }
    uint32_t id = pmu_readings_add_run(intake->readings, cohort, intake->cpuid, &intake->constants);
    while (intake->constants.count > of_the_run)
        free(intake->constants.at[--intake->constants.count]);
    return id;
}

uint32_t pmu_intake_trial(struct pmu_intake *intake, uint32_t cohort, uint32_t number)
{
    uint64_t *known = pmu_map_slot(&intake->trials, pmu_pair(cohort, number));
    if (*known)
        return (uint32_t)*known - 1;
    uint32_t id = add_run(intake, cohort);
    struct pmu_trial *trial = &intake->readings->runs.at[id];
    trial->repeats = (uint32_t)PMU_MIN(intake->repeats, UINT32_MAX);
    pmu_each (reading, &intake->defaults)
        pmu_vec_push(&trial->defaults, *reading);
    *known = (uint64_t)id + 1;
    return id;
}

struct pmu_row_reading pmu_intake_elapsed(struct pmu_intake *intake, double seconds)
{
    struct pmu_row_reading reading = {.running_pct = 100, .parts = 1};
    double scale = 1;
    // It fails only if an input has given `elapsed` a unit that is not one of time.
    struct pmu_error *error = pmu_readings_series(
        intake->readings, (struct pmu_event_series){PMU_ELAPSED_EVENT, "s", .is_incidental = true},
        &reading.series, &scale);
    if (error)
        reading = (struct pmu_row_reading){.series = reading.series, .status = PMU_COUNT_MISSING};
    else
        reading.value = seconds * scale;
    pmu_error_destroy(error);
    return reading;
}

void pmu_intake_failure(struct pmu_intake *intake, const struct pmu_run_group *group)
{
    PMU_AUTO_FREE struct pmu_cell *cells = pmu_alloc(pmu_intake_width(intake), sizeof(*cells));
    for (size_t i = 0; i < pmu_intake_width(intake); i++) {
        const char *key = pmu_intake_key(intake, i);
        const char *value = key && group ? pmu_run_group_tag(group, key) : NULL;
        cells[i] =
            value ? pmu_intake_cell(intake, pmu_span_of(value)) : pmu_intake_tag(intake, key);
    }
    pmu_readings_add_failure(intake->readings, cells);
}

bool pmu_intake_has_failed(const struct pmu_intake *intake, const char *exit_tag)
{
    return pmu_exit_is_failure(exit_tag) && !intake->options->keeps_failed_runs;
}
