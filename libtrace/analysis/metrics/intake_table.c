// Tables become readings: profiles, and users' own.
#include <inttypes.h>

#include "libtrace/analysis/metrics/intake.h"
#include "libtrace/analysis/profile/merge.h"
#include "libtrace/analysis/profile/profile.h"

#define NO_COLUMN SIZE_MAX

// A column of amounts.
struct source {
    size_t column, samples_column;
    uint32_t series;
    double scale, period;
};

struct table_intake {
    struct pmu_intake *intake;
    const struct pmu_table *table;
    bool is_profile;
    bool counts_samples; // a line of folded stacks stands for an unknown number of them
    size_t *key_columns; // by cell; NO_COLUMN where a tag of the run gives it
    size_t run_column, exit_column, time_column;
    PMU_VEC(struct source) sources;
    struct pmu_strings texts;
    pmu_u32_vec occurrences; // by text
    double slice, run_time;  // seconds, or NaN
    size_t failed_rows;
};

static void table_intake_deinit(struct table_intake *state)
{
    free(state->key_columns);
    pmu_vec_deinit(&state->sources);
    pmu_strings_deinit(&state->texts);
    pmu_vec_deinit(&state->occurrences);
}

static size_t column_named(const struct pmu_table *table, const char *name)
{
    size_t column = 0;
    return name && pmu_table_find_column(table, name, &column) ? column : NO_COLUMN;
}

static struct pmu_cell cell_at(const struct pmu_cell *row, size_t column)
{
    return column == NO_COLUMN ? (struct pmu_cell){0} : row[column];
}

static struct pmu_error *find_keys(struct table_intake *state, bool is_of_one_run)
{
    struct pmu_intake *intake = state->intake;
    state->key_columns = pmu_alloc(pmu_intake_width(intake), sizeof(*state->key_columns));
    for (size_t i = 0; i < pmu_intake_width(intake); i++) {
        const char *key = pmu_intake_key(intake, i);
        state->key_columns[i] = column_named(state->table, key);
        if (!key || state->key_columns[i] != NO_COLUMN || pmu_run_tag(intake->run, key) ||
            (is_of_one_run && pmu_key_is_of_run(key)))
            continue;
        struct pmu_suggestion suggestion = {.typed = key};
        pmu_each (column, &state->table->columns)
            pmu_suggestion_offer(&suggestion, column->name);
        PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
        return pmu_misuse("the table has no column '%s'%s", key,
                          *hint || !state->is_profile ? hint : "; add it to pmu-agg's -s");
    }
    return NULL;
}

static bool is_key_column(const struct table_intake *state, size_t column)
{
    for (size_t i = 0; i < pmu_intake_width(state->intake); i++)
        if (state->key_columns[i] == column)
            return true;
    return state->table->columns.at[column].role == PMU_COLUMN_KEY || column == state->run_column ||
           column == state->exit_column;
}

static double mean_period(const struct pmu_table *table, const struct source *source)
{
    double total = 0, samples = 0, value, count;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        if (pmu_cell_number(cells[source->column], &value) &&
            pmu_cell_number(cells[source->samples_column], &count)) {
            total += value;
            samples += count;
        }
    }
    return samples > 0 ? source->scale * total / samples : 0;
}

static struct pmu_error *add_source(struct table_intake *state, size_t column)
{
    const struct pmu_table *table = state->table;
    const char *name = table->columns.at[column].name;
    const struct pmu_note *unit = pmu_find_event_note(&table->notes, "unit", name);
    struct pmu_event_series series = {name, unit ? unit->text : NULL};
    struct source source = {column, NO_COLUMN};
    if (state->is_profile &&
        pmu_find_event_column(table, "samples", pmu_span_of(name), &source.samples_column))
        series.kind = PMU_SERIES_SAMPLED;
    else
        source.samples_column = NO_COLUMN;
    if (series.kind != PMU_SERIES_SAMPLED && table->columns.at[column].role == PMU_COLUMN_DERIVED)
        series.kind = PMU_SERIES_DERIVED;
    series.is_incidental = (state->is_profile && series.kind != PMU_SERIES_SAMPLED) ||
                           (table->columns.at[column].flags & PMU_COLUMN_HIDDEN);
    PMU_TRY(pmu_readings_series(state->intake->readings, series, &source.series, &source.scale));
    if (series.kind == PMU_SERIES_SAMPLED && state->counts_samples)
        source.period = mean_period(table, &source);
    pmu_vec_push(&state->sources, source);
    return NULL;
}

// Numbers the rows that agree in all their keys, from 0: in a user's table, each is a run.
static uint32_t occurrence_of(struct table_intake *state, const struct pmu_cell *row)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t column = 0; column < state->table->columns.count; column++) {
        pmu_put_char(&text, '\0');
        if (is_key_column(state, column))
            pmu_put_cell(&text, row[column]);
    }
    uint32_t id = pmu_strings_intern(&state->texts, pmu_buffer_span(&text));
    pmu_vec_extend_to(&state->occurrences, (size_t)id + 1);
    return state->occurrences.at[id]++;
}

static uint32_t run_number_of(struct table_intake *state, const struct pmu_cell *row)
{
    if (state->run_column == NO_COLUMN)
        return state->table->kind || state->is_profile ? 0 : occurrence_of(state, row);
    PMU_AUTO_BUFFER text = {0};
    pmu_put_cell(&text, row[state->run_column]);
    return pmu_strings_intern(&state->texts, pmu_buffer_span(&text));
}

static void set_amount(struct pmu_row_reading *reading, struct pmu_cell cell, double scale)
{
    if (pmu_cell_number(cell, &reading->value)) {
        reading->value *= scale;
        reading->running_pct = 100;
        reading->parts = 1;
    } else {
        reading->status = PMU_COUNT_MISSING;
    }
}

// A row without samples of an event has none of it, if the run sampled that event at all.
static void note_sampled(struct pmu_trial *trial, const struct source *source)
{
    pmu_each (known, &trial->defaults)
        if (known->series == source->series)
            return;
    pmu_vec_push(&trial->defaults, (struct pmu_row_reading){.series = source->series,
                                                            .period = source->period,
                                                            .running_pct = 100,
                                                            .parts = 1});
}

static void take_amounts(struct table_intake *state, const struct pmu_cell *row,
                         struct pmu_row_reading at)
{
    struct pmu_readings *readings = state->intake->readings;
    bool is_cut = pmu_notes_find(&state->table->notes, "rows_cut");
    pmu_each (source, &state->sources) {
        struct pmu_row_reading reading = at;
        reading.series = source->series;
        reading.period = source->period;
        set_amount(&reading, row[source->column], source->scale);
        if (source->samples_column != NO_COLUMN && reading.parts) {
            reading.samples = NAN;
            if (state->counts_samples)
                pmu_cell_number(row[source->samples_column], &reading.samples);
            if (!is_cut)
                note_sampled(&readings->runs.at[at.run], source);
        }
        if (reading.parts || !state->is_profile)
            pmu_vec_push(&readings->readings, reading);
    }
}

// The last slice of a run ends with the run.
static void take_slice_time(struct table_intake *state, const struct pmu_cell *row,
                            struct pmu_row_reading at)
{
    double start = 0;
    if (isnan(state->slice) || !pmu_cell_number(cell_at(row, state->time_column), &start))
        return;
    PMU_AUTO_FREE char *text = pmu_format("slice %" PRIu32 " %" PRIu32, at.row, at.run);
    size_t known = state->texts.count;
    if (pmu_strings_intern(&state->texts, pmu_span_of(text)) < known)
        return;
    double left = state->run_time - start;
    struct pmu_row_reading elapsed =
        pmu_intake_elapsed(state->intake, left > 0 ? fmin(left, state->slice) : state->slice);
    elapsed.row = at.row;
    elapsed.run = at.run;
    pmu_vec_push(&state->intake->readings->readings, elapsed);
}

static void take_row(struct table_intake *state, const struct pmu_cell *row)
{
    struct pmu_intake *intake = state->intake;
    PMU_AUTO_BUFFER exit_tag = {0};
    pmu_put_cell(&exit_tag, cell_at(row, state->exit_column));
    if (exit_tag.count && pmu_intake_has_failed(intake, pmu_buffer_text(&exit_tag))) {
        state->failed_rows++;
        return;
    }
    for (size_t i = 0; i < pmu_intake_width(intake); i++)
        intake->cells[i] = state->key_columns[i] == NO_COLUMN
                               ? pmu_intake_tag(intake, pmu_intake_key(intake, i))
                               : row[state->key_columns[i]];
    struct pmu_whereabouts where = pmu_readings_place(intake->readings, intake->cells);
    uint32_t number = run_number_of(state, row);
    struct pmu_row_reading at = {.row = where.row,
                                 .run = pmu_intake_trial(intake, where.cohort, number)};
    take_amounts(state, row, at);
    take_slice_time(state, row, at);
}

static void find_slice(struct table_intake *state)
{
    struct pmu_intake *intake = state->intake;
    const struct pmu_note *note = pmu_notes_find(&state->table->notes, PMU_INTERVAL_NOTE);
    struct pmu_span text = pmu_span_of(note && note->text ? note->text : "");
    uint64_t nanoseconds = 0;
    state->slice = state->run_time = NAN;
    if (column_named(&intake->readings->rows, "time") == NO_COLUMN)
        return;
    const struct pmu_note *runs = pmu_notes_find(&state->table->notes, "runs");
    if (intake->defaults.count && (!runs || runs->total == 1))
        state->run_time = intake->defaults.at[0].value;
    // A slice in which a run took no sample was as long as any other.
    intake->defaults.count = 0;
    if (pmu_parse_u64(pmu_span_take_word(&text), &nanoseconds)) {
        state->slice = (double)nanoseconds / 1e9;
        pmu_vec_push(&intake->defaults, pmu_intake_elapsed(intake, state->slice));
    }
}

// Makes a time that of all the runs that a trial adds up. `factor` is 0 if that is unknown.
static void scale_time(const struct table_intake *state, struct pmu_row_reading *reading,
                       double factor)
{
    if (!state->intake->defaults.count || reading->series != state->intake->defaults.at[0].series)
        return;
    reading->value *= factor;
    if (factor == 0) {
        reading->parts = 0;
        reading->status = PMU_COUNT_MISSING;
    }
}

// A table says how many runs it adds up, and how long they took together, but not which of them
// belong to which rows.
static void share_out_runs(struct table_intake *state, size_t first_trial)
{
    struct pmu_readings *readings = state->intake->readings;
    const struct pmu_note *note = pmu_notes_find(&state->table->notes, "runs");
    size_t trials = readings->runs.count - first_trial;
    if (!note || note->total <= 1)
        return;
    bool is_known = state->run_column != NO_COLUMN || note->total == trials;
    for (size_t i = first_trial; i < readings->runs.count; i++) {
        struct pmu_trial *trial = &readings->runs.at[i];
        if (!is_known)
            trial->weight = trials == 1 ? (double)note->total : 0;
        if (trial->defaults.count && (!isnan(state->slice) || trials > 1))
            scale_time(state, trial->defaults.at, isnan(state->slice) ? 0 : trial->weight);
    }
    pmu_each (reading, &readings->readings)
        if (reading->run >= first_trial && !isnan(state->slice))
            scale_time(state, reading, readings->runs.at[reading->run].weight);
    bool has_means = state->table->kind && strcmp(state->table->kind, PMU_RATIO_TABLE) == 0;
    if (!is_known && trials > 1 && !has_means)
        pmu_notes_warn(state->intake->notes,
                       "the table adds up %" PRIu64 " runs without telling them apart, so events "
                       "are totals, not means; add run to pmu-agg's -s",
                       note->total);
}

static void pass_on_totals(struct table_intake *state)
{
    struct pmu_notes *notes = state->intake->notes;
    pmu_each (note, &state->table->notes) {
        if (note->kind == PMU_NOTE_TOTAL && !strchr(note->key, '(') &&
            strcmp(note->key, "rows_cut") != 0)
            pmu_notes_add(notes, note->key, note->total);
        else if (note->kind == PMU_NOTE_TEXT && pmu_span_starts(pmu_span_of(note->key), "cpu"))
            pmu_notes_merge_text(notes, note->key, note->text);
    }
    if (pmu_notes_find(&state->table->notes, "rows_cut") && state->intake->options->has_keys)
        pmu_notes_warn(notes, "rows were cut from a table that was read, so sums may be too low");
    if (state->failed_rows)
        pmu_notes_warn(notes,
                       "%zu rows of runs that failed are left out; --where exit=STATUS keeps them",
                       state->failed_rows);
}

// A run that took no sample is still a run, in which its events came to nothing.
static void take_run_itself(struct table_intake *state)
{
    struct pmu_intake *intake = state->intake;
    const char *by = intake->options->by;
    bool has_row = true;
    if (by && !pmu_key_is_of_run(by))
        return;
    for (size_t i = 0; i < pmu_intake_width(intake); i++) {
        const char *key = pmu_intake_key(intake, i);
        intake->cells[i] = pmu_intake_tag(intake, key);
        has_row &= !key || pmu_key_is_of_run(key);
    }
    uint32_t cohort = has_row ? pmu_readings_place(intake->readings, intake->cells).cohort
                              : pmu_readings_cohort(intake->readings, intake->cells);
    uint32_t trial = pmu_intake_trial(intake, cohort, 0);
    pmu_each (source, &state->sources)
        if (source->samples_column != NO_COLUMN)
            note_sampled(&intake->readings->runs.at[trial], source);
}

struct pmu_error *pmu_intake_table(struct pmu_intake *intake, const struct pmu_table *table,
                                   bool is_of_one_run)
{
    const char *source = pmu_run_fact(intake->run, PMU_FACT_SOURCE);
    PMU_AUTO(table_intake_deinit)
    struct table_intake state = {
        .intake = intake,
        .table = table,
        .is_profile = pmu_is_profile_table(table),
        .counts_samples = !source || strcmp(source, "folded") != 0,
        .run_column = is_of_one_run ? NO_COLUMN : column_named(table, PMU_TAG_RUN),
        .exit_column = column_named(table, PMU_TAG_EXIT),
        .time_column = column_named(table, "time"),
    };
    PMU_TRY(find_keys(&state, is_of_one_run));
    for (size_t column = 0; column < table->columns.count; column++)
        if (!is_key_column(&state, column))
            PMU_TRY(add_source(&state, column));
    find_slice(&state);
    size_t first_trial = intake->readings->runs.count;
    for (size_t row = 0; row < table->row_count; row++)
        take_row(&state, pmu_table_row(table, row));
    if (is_of_one_run) {
        take_run_itself(&state);
    } else {
        share_out_runs(&state, first_trial);
        pass_on_totals(&state);
    }
    return NULL;
}
