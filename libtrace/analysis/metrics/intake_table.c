// Tables become readings: profiles, and users' own.
#include "libtrace/analysis/metrics/intake.h"
#include "libtrace/analysis/profile/namesakes.h"
#include "libtrace/analysis/profile/profile.h"

#define NO_COLUMN SIZE_MAX

// A column of amounts.
struct source {
    size_t column, samples_column;
    uint32_t series;
    double scale, period;
    bool is_whole;     // no rows were cut, so a row that is not there had no samples
    bool is_wall_time; // in a user's table
};

struct table_intake {
    struct pmu_intake *intake;
    const struct pmu_table *table;
    bool is_profile;
    bool counts_samples; // a line of folded stacks stands for an unknown number of them
    size_t *key_columns; // by cell; NO_COLUMN where a tag of the run gives it
    size_t run_column, exit_column;
    PMU_VEC(struct source) sources;
    pmu_u32_vec repeat_columns; // of a user's table
    struct pmu_strings texts;
    pmu_u32_vec occurrences;          // by text
    PMU_VEC(const char *) full_names; // by the text that the table shows for a function
    struct pmu_table_runs runs;
    struct pmu_map known_amounts; // the pairs of a pool and a source that some row has a value for
    struct pmu_map wall_times;    // the position of a reading plus one, by stretch and series
    pmu_u32_vec origins;          // by pool; see struct pmu_trial
};

static void table_intake_deinit(struct table_intake *state)
{
    free(state->key_columns);
    pmu_vec_deinit(&state->sources);
    pmu_vec_deinit(&state->repeat_columns);
    pmu_strings_deinit(&state->texts);
    pmu_vec_deinit(&state->occurrences);
    pmu_vec_deinit(&state->full_names);
    pmu_table_runs_deinit(&state->runs);
    pmu_map_deinit(&state->known_amounts);
    pmu_map_deinit(&state->wall_times);
    pmu_vec_deinit(&state->origins);
}

static size_t column_named(const struct pmu_table *table, const char *name)
{
    size_t column = 0;
    return name && pmu_table_find_column(table, name, &column) ? column : NO_COLUMN;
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

static void survey_samples(const struct table_intake *state, struct source *source)
{
    const struct pmu_table *table = state->table;
    double total = 0, samples = 0, value, count;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        if (pmu_cell_number(cells[source->column], &value) &&
            pmu_cell_number(cells[source->samples_column], &count)) {
            total += value;
            samples += count;
        }
    }
    if (samples > 0 && state->counts_samples)
        source->period = source->scale * total / samples;
    const struct pmu_note *all =
        pmu_find_event_note(&table->notes, "total_samples", table->columns.at[source->column].name);
    source->is_whole =
        !pmu_notes_find(&table->notes, "rows_cut") && !(all && (double)all->total > samples);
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
    series.is_incidental = (state->is_profile && series.kind != PMU_SERIES_SAMPLED &&
                            !pmu_find_event_note(&table->notes, "total", name)) ||
                           (table->columns.at[column].flags & PMU_COLUMN_HIDDEN);
    source.is_wall_time = !table->kind && (strcasecmp(name, PMU_ELAPSED_EVENT) == 0 ||
                                           strcasecmp(name, "duration_time") == 0);
    PMU_TRY(pmu_readings_series(state->intake->readings, series, &source.series, &source.scale));
    if (series.kind == PMU_SERIES_SAMPLED)
        survey_samples(state, &source);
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

static bool is_named_among(const struct pmu_column *column, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(column->name, names[i]) == 0)
            return true;
    return false;
}

bool pmu_column_tells_repeats(const struct pmu_table *table, const struct pmu_column *column)
{
    static const char *const names[] = {"run",   "rep",    "repeat", "repetition",
                                        "trial", "run_id", "rep_id", "trial_id"};
    if (table->kind)
        return strcmp(column->name, PMU_TAG_RUN) == 0;
    return is_named_among(column, names, PMU_COUNT_OF(names));
}

// In a user's table, rows are of one run if they agree in every column that numbers repeats. A
// number may come again, as when a script appends to its file.
static uint32_t repeat_of(struct table_intake *state, const struct pmu_cell *row)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_decimal(&text, occurrence_of(state, row));
    pmu_each (column, &state->repeat_columns) {
        pmu_put_char(&text, '\0');
        pmu_put_cell(&text, row[*column]);
    }
    return pmu_strings_intern(&state->texts, pmu_buffer_span(&text));
}

static void find_repeat_columns(struct table_intake *state)
{
    const struct pmu_table *table = state->table;
    for (uint32_t column = 0; !table->kind && column < table->columns.count; column++)
        if (pmu_column_tells_repeats(table, &table->columns.at[column]))
            pmu_vec_push(&state->repeat_columns, column);
}

static uint32_t run_number_of(struct table_intake *state, const struct pmu_cell *row)
{
    if (state->repeat_columns.count)
        return repeat_of(state, row);
    if (state->run_column == NO_COLUMN)
        return state->table->kind ? 0 : occurrence_of(state, row);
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

// Rows that differ only in their place cover one stretch of time.
static uint32_t stretch_of(struct table_intake *state, const struct pmu_cell *row,
                           const struct pmu_row_reading *reading)
{
    static const char *const places[] = {"cpu",     "core",      "socket",  "node",     "thread",
                                         "tid",     "pid",       "rank",    "place",    "cpu_id",
                                         "core_id", "socket_id", "node_id", "thread_id"};
    PMU_AUTO_BUFFER text = {0};
    pmu_put_decimal(&text, pmu_pair(reading->row, reading->run));
    for (size_t column = 0; column < state->table->columns.count; column++) {
        pmu_put_char(&text, '\0');
        if (is_key_column(state, column) &&
            !is_named_among(&state->table->columns.at[column], places, PMU_COUNT_OF(places)))
            pmu_put_cell(&text, row[column]);
    }
    return pmu_strings_intern(&state->texts, pmu_buffer_span(&text));
}

// Places run at the same time, so together they take as long as the slowest.
static void take_wall_time(struct table_intake *state, const struct pmu_cell *row,
                           struct pmu_row_reading reading)
{
    pmu_reading_vec *readings = &state->intake->readings->readings;
    uint64_t *position = pmu_map_slot(&state->wall_times,
                                      pmu_pair(stretch_of(state, row, &reading), reading.series));
    if (!*position) {
        pmu_vec_push(readings, reading);
        *position = readings->count;
    }
    struct pmu_row_reading *longest = &readings->at[*position - 1];
    longest->value = fmax(longest->value, reading.value);
}

static void take_amounts(struct table_intake *state, const struct pmu_cell *row,
                         struct pmu_row_reading at)
{
    pmu_each (source, &state->sources) {
        struct pmu_row_reading reading = at;
        reading.series = source->series;
        reading.period = source->period;
        set_amount(&reading, row[source->column], source->scale);
        if (source->samples_column != NO_COLUMN && reading.parts) {
            reading.samples = NAN;
            if (state->counts_samples)
                pmu_cell_number(row[source->samples_column], &reading.samples);
        }
        if (reading.parts && source->is_wall_time)
            take_wall_time(state, row, reading);
        else if (reading.parts || !state->is_profile)
            pmu_vec_push(&state->intake->readings->readings, reading);
    }
}

static void find_known_amounts(struct table_intake *state)
{
    const pmu_u32_vec *pool_of_row = &state->runs.pools.of_row;
    for (size_t row = 0; row < pool_of_row->count; row++)
        for (uint32_t i = 0; i < state->sources.count; i++)
            if (state->sources.at[i].is_whole &&
                pmu_table_row(state->table, row)[state->sources.at[i].column].kind)
                pmu_map_slot(&state->known_amounts, pmu_pair(pool_of_row->at[row], i));
}

// A row without samples of an event has none of it, if the runs sampled that event at all.
static void add_defaults(struct table_intake *state, uint32_t pool, pmu_reading_vec *defaults)
{
    const struct pmu_pooled_runs *pooled = &state->runs.pooled[pool];
    if (pooled->knows_time)
        pmu_vec_push(defaults, pmu_intake_elapsed(state->intake, 1));
    for (uint32_t i = 0; i < state->sources.count; i++) {
        const struct source *source = &state->sources.at[i];
        if (source->is_whole &&
            (pmu_list_has(&pooled->events, state->table->columns.at[source->column].name) ||
             pmu_map_find(&state->known_amounts, pmu_pair(pool, i))))
            pmu_vec_push(defaults, (struct pmu_row_reading){.series = source->series,
                                                            .period = source->period,
                                                            .running_pct = 100,
                                                            .parts = 1});
    }
}

static uint32_t trial_of_pool(struct table_intake *state, uint32_t cohort, uint32_t pool)
{
    struct pmu_readings *readings = state->intake->readings;
    size_t known = readings->runs.count;
    uint32_t id = pmu_intake_trial(state->intake, cohort, pool);
    if (id < known)
        return id;
    struct pmu_trial *trial = &readings->runs.at[id];
    pmu_vec_deinit(&trial->defaults);
    *trial = state->runs.pooled[pool].trial;
    trial->cohort = cohort;
    trial->origin = state->origins.at[pool];
    add_defaults(state, pool, &trial->defaults);
    return id;
}

static struct pmu_cell tag_of_group(struct pmu_intake *intake, const struct pmu_run_group *group,
                                    const char *key)
{
    const char *value = key ? pmu_run_group_tag(group, key) : NULL;
    return value ? pmu_intake_cell(intake, pmu_span_of(value)) : pmu_intake_tag(intake, key);
}

static bool variants_divide_runs(const struct pmu_intake *intake)
{
    return intake->options->by && !pmu_key_is_of_run(intake->options->by);
}

// Runs count wherever their tags put them, even with no sample there.
static void enrol_pool(struct table_intake *state, uint32_t pool)
{
    struct pmu_intake *intake = state->intake;
    const struct pmu_run_group *group = state->runs.pooled[pool].group;
    if (!group)
        return;
    bool has_row = true;
    for (size_t i = 0; i < pmu_intake_width(intake); i++) {
        const char *key = pmu_intake_key(intake, i);
        intake->cells[i] = tag_of_group(intake, group, key);
        has_row &= !key || pmu_key_is_of_run(key);
    }
    if (variants_divide_runs(intake))
        state->origins.at[pool] =
            1 +
            trial_of_pool(state, pmu_readings_common_cohort(intake->readings, intake->cells), pool);
    else if (has_row)
        trial_of_pool(state, pmu_readings_place(intake->readings, intake->cells).cohort, pool);
    else
        trial_of_pool(state, pmu_readings_cohort(intake->readings, intake->cells), pool);
}

// Whether the rows are of all the table's runs, and nothing parts them among cohorts.
static bool is_one_trial(const struct table_intake *state)
{
    for (size_t i = 0; i < pmu_intake_width(state->intake); i++)
        if (state->key_columns[i] != NO_COLUMN &&
            pmu_key_is_of_run(pmu_intake_key(state->intake, i)))
            return false;
    return state->exit_column == NO_COLUMN &&
           !pmu_notes_find(&state->table->notes, "rows_filtered_out");
}

// In a table without a roster, each value of `run`, or else each repeat of a row, is a run.
static uint32_t trial_of_row(struct table_intake *state, uint32_t cohort,
                             const struct pmu_cell *row)
{
    struct pmu_intake *intake = state->intake;
    uint32_t id = pmu_intake_trial(intake, cohort, run_number_of(state, row));
    const struct pmu_note *runs = pmu_notes_find(&state->table->notes, PMU_RUNS_NOTE);
    if (!runs || runs->total <= 1 || state->run_column != NO_COLUMN)
        return id;
    if (is_one_trial(state))
        intake->readings->runs.at[id].weight = (double)runs->total;
    else
        intake->readings->runs.at[id].size = PMU_SIZE_UNKNOWN;
    return id;
}

// Rows meet by their text, and another table may have the other function of a name.
static void find_full_names(struct table_intake *state)
{
    pmu_each (note, &state->table->notes) {
        struct pmu_noted_namesake namesake;
        if (!pmu_read_namesake(note, &namesake))
            continue;
        uint32_t shown = pmu_strings_intern(&state->texts, namesake.shown);
        pmu_vec_extend_to(&state->full_names, (size_t)shown + 1);
        state->full_names.at[shown] =
            pmu_readings_full_name(state->intake->readings, namesake.name, namesake.qualifier);
    }
}

static struct pmu_cell in_full(struct table_intake *state, const char *key, struct pmu_cell cell)
{
    if (cell.kind != PMU_CELL_TEXT || !state->full_names.count ||
        (strcmp(key, "sym") != 0 && strcmp(key, "dsym") != 0))
        return cell;
    uint32_t shown = pmu_strings_find(&state->texts, pmu_span_of(cell.text));
    if (shown < state->full_names.count && state->full_names.at[shown])
        cell.text = state->full_names.at[shown];
    return cell;
}

static void take_row(struct table_intake *state, size_t number)
{
    struct pmu_intake *intake = state->intake;
    const struct pmu_cell *row = pmu_table_row(state->table, number);
    for (size_t i = 0; i < pmu_intake_width(intake); i++)
        intake->cells[i] =
            state->key_columns[i] == NO_COLUMN
                ? pmu_intake_tag(intake, pmu_intake_key(intake, i))
                : in_full(state, pmu_intake_key(intake, i), row[state->key_columns[i]]);
    if (!state->runs.keeps_row[number]) {
        pmu_readings_add_failure(intake->readings, intake->cells);
        return;
    }
    struct pmu_whereabouts where = pmu_readings_place(intake->readings, intake->cells);
    uint32_t trial = state->runs.pools.count
                         ? trial_of_pool(state, where.cohort, state->runs.pools.of_row.at[number])
                         : trial_of_row(state, where.cohort, row);
    take_amounts(state, row, (struct pmu_row_reading){.row = where.row, .run = trial});
}

static void enrol_pools(struct table_intake *state)
{
    for (uint32_t pool = 0; state->is_profile && pool < state->runs.pools.count; pool++)
        enrol_pool(state, pool);
}

// The rows come first, to keep their order, unless their trials need to know their origins.
static void take_rows(struct table_intake *state)
{
    if (variants_divide_runs(state->intake))
        enrol_pools(state);
    for (size_t row = 0; row < state->table->row_count; row++)
        take_row(state, row);
    if (!variants_divide_runs(state->intake))
        enrol_pools(state);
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
    const struct pmu_collect_options *options = state->intake->options;
    bool joins_rows = options->has_keys || options->by || state->run_column != NO_COLUMN;
    if (joins_rows && pmu_notes_find(&state->table->notes, "rows_cut"))
        pmu_notes_warn(notes, "rows were cut from a table that was read, so sums may be too low, "
                              "and means and changes biased or missing");
}

static struct pmu_error *find_runs(struct table_intake *state, bool is_of_one_run)
{
    PMU_AUTO_FREE pmu_named_series_vec series = {0};
    pmu_each (source, &state->sources)
        pmu_vec_push(&series, (struct pmu_named_series){
                                  state->table->columns.at[source->column].name, source->series});
    PMU_TRY(
        pmu_intake_table_runs(state->intake, state->table, &series, is_of_one_run, &state->runs));
    find_known_amounts(state);
    pmu_vec_extend_to(&state->origins, state->runs.pools.count);
    return NULL;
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
    };
    PMU_TRY(find_keys(&state, is_of_one_run));
    find_repeat_columns(&state);
    for (size_t column = 0; column < table->columns.count; column++)
        if (!is_key_column(&state, column))
            PMU_TRY(add_source(&state, column));
    PMU_TRY(find_runs(&state, is_of_one_run));
    find_full_names(&state);
    take_rows(&state);
    if (!is_of_one_run)
        pass_on_totals(&state);
    return NULL;
}
