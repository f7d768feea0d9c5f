// Tables whose rows are events: with a column of values beside keys, or a column for each variant.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/stat/row.h"
#include "formats/read/table/noted_runs.h"
#include "formats/read/table/raw_table.h"
#include "formats/read/table/summary_rows.h"

#define TAG_VARIANT "variant"
#define MEANS "mean avg average"

// The columns that say something of a count. Any other is a key.
enum part {
    EVENT,
    VALUE,
    UNIT,
    STATUS,
    RUNNING_PCT,
    TIME,
    CPU,
    PLACE,
    RUN,
    PART_COUNT
};

static const char *const names_of_part[PART_COUNT] = {
    [EVENT] = PMU_EVENT_HEADINGS,
    [VALUE] = "value count counts counter-value counter_value total",
    [UNIT] = "unit units",
    [STATUS] = "status",
    [RUNNING_PCT] = "running_pct pcnt-running",
    [TIME] = "time interval timestamp",
    [CPU] = "cpu",
    [PLACE] = "place",
    [RUN] = "run",
};

struct entry {
    struct pmu_parsed_count reading;
    size_t row, column;
    uint32_t run;
};

// How often an event has come under the same keys.
struct recurrence {
    uint32_t count;
    size_t stretch; // in which it last did
};

struct counts {
    const struct pmu_raw_table *raw;
    size_t column_of[PART_COUNT]; // or SIZE_MAX
    enum pmu_marks marks_of[PART_COUNT];
    bool has_variants;        // in place of a column of values
    pmu_u32_vec values, tags; // columns
    PMU_VEC(struct entry) entries;
    struct pmu_strings runs, places;    // by their keys
    PMU_VEC(struct recurrence) repeats; // by place
    uint32_t last_keys;                 // of the row before, among the places
    size_t stretch;        // numbers the unbroken sequences of rows with the same keys, from 1
    struct pmu_run *model; // with the warnings that every run gets
};

static void counts_deinit(struct counts *counts)
{
    pmu_vec_deinit(&counts->values);
    pmu_vec_deinit(&counts->tags);
    pmu_vec_deinit(&counts->entries);
    pmu_strings_deinit(&counts->runs);
    pmu_strings_deinit(&counts->places);
    pmu_vec_deinit(&counts->repeats);
}

static bool is_mostly_events(const struct pmu_raw_table *raw, size_t column)
{
    size_t known = 0;
    for (size_t row = 0; row < raw->lines.count; row++)
        known += pmu_is_known_event(pmu_raw_cell(raw, row, column));
    return known && 2 * known >= raw->lines.count;
}

// Whether it is a list of samples or a profile, whose rows name an event beside other things.
static bool is_of_samples(const struct pmu_raw_table *raw)
{
    return pmu_raw_first_cost(raw) != SIZE_MAX ||
           pmu_raw_find(raw, "sym symbol dso comm function file period") != SIZE_MAX;
}

static size_t event_column(const struct pmu_raw_table *raw)
{
    size_t named = pmu_raw_find(raw, names_of_part[EVENT]);
    if (named != SIZE_MAX || raw->is_ours || raw->names.count < 2 || is_of_samples(raw) ||
        pmu_raw_find(raw, "n") != SIZE_MAX)
        return named;
    pmu_each (name, &raw->names)
        if (pmu_is_known_event(*name))
            return SIZE_MAX;
    return is_mostly_events(raw, 0) ? 0 : SIZE_MAX;
}

// Of those that are not empty.
static size_t distinct_cells(const struct pmu_raw_table *raw, size_t column)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    size_t count = 0;
    for (size_t row = 0; row < raw->lines.count; row++) {
        size_t id = pmu_strings_intern(&seen, pmu_raw_cell(raw, row, column));
        count = PMU_MAX(count, id);
    }
    return count;
}

// A variant too may have a key's name, such as "block"; but its values do not recur.
static bool is_variant(const struct pmu_raw_table *raw, size_t column, size_t events)
{
    struct pmu_span name = raw->names.at[column];
    size_t rows = raw->lines.count;
    if (column == events || !name.size || pmu_is_among(name, names_of_part[UNIT]) ||
        !pmu_raw_is_numeric(raw, column) || !distinct_cells(raw, column))
        return false;
    return !pmu_is_key_name(name) || rows == 1 ||
           (2 * distinct_cells(raw, column) > rows && distinct_cells(raw, events) > 1);
}

bool pmu_raw_has_counts(const struct pmu_raw_table *raw)
{
    size_t events = event_column(raw);
    if (events == SIZE_MAX)
        return false;
    if (!raw->lines.count)
        return pmu_notes_total(&raw->notes, PMU_LOSS_COUNTS_FILTERED) && raw->kind &&
               strcmp(raw->kind, "counts") == 0;
    if (pmu_raw_find(raw, names_of_part[VALUE]) != SIZE_MAX)
        return !raw->is_ours || pmu_raw_find(raw, "value") != SIZE_MAX;
    if (raw->is_ours || is_of_samples(raw) || (events && !is_mostly_events(raw, events)))
        return false;
    for (size_t column = 0; column < raw->names.count; column++)
        if (is_variant(raw, column, events) && !pmu_is_key_name(raw->names.at[column]))
            return true;
    return false;
}

static struct pmu_span cell_of(const struct counts *counts, size_t row, enum part part)
{
    size_t column = counts->column_of[part];
    return column == SIZE_MAX ? pmu_span("", 0) : pmu_raw_cell(counts->raw, row, column);
}

// `value->status` is not OK if the raw table has no such column.
static struct pmu_error *value_of(const struct counts *counts, size_t row, enum part part,
                                  struct pmu_raw_value *value)
{
    *value = (struct pmu_raw_value){.status = PMU_COUNT_MISSING};
    if (counts->column_of[part] == SIZE_MAX)
        return NULL;
    return pmu_raw_value(counts->raw, row, counts->column_of[part], counts->marks_of[part],
                         part == VALUE ? cell_of(counts, row, EVENT) : pmu_span("", 0), value);
}

static bool is_elapsed(struct pmu_span name)
{
    return pmu_is_among(name, "elapsed seconds") || pmu_span_is_like(name, "elapsed time") ||
           pmu_span_is_like(name, "seconds time elapsed");
}

static void read_status(const struct counts *counts, size_t row, struct pmu_parsed_count *reading)
{
    struct pmu_span status = cell_of(counts, row, STATUS);
    reading->is_printed = pmu_span_contains(status, "printed");
    if (pmu_span_contains(status, "not ") || pmu_span_is_like(status, "missing"))
        pmu_parse_absence(status, &reading->count.status);
    if (reading->count.status == PMU_COUNT_OK && status.size && !reading->is_printed &&
        !pmu_is_among(status, "ok counted"))
        pmu_run_warn(counts->model, "the status '%.*s' is unknown; its rows are read as counted",
                     PMU_SPAN_ARGS(status));
}

// A printed metric of one core type is listed as "cpu_core/tma_retiring/".
static void take_core_type(struct pmu_parsed_count *reading)
{
    struct pmu_span type, metric;
    if (pmu_span_cut(reading->name, '/', &type, &metric) && metric.size > 1 &&
        pmu_span_ends(metric, "/") && type.size && pmu_span_equal(type, pmu_core_type_in(type))) {
        reading->pmu = type;
        reading->name = pmu_span_head(metric, metric.size - 1);
    }
}

static struct pmu_error *read_amount(const struct counts *counts, size_t row,
                                     struct pmu_parsed_count *reading)
{
    struct pmu_raw_value value;
    reading->name = cell_of(counts, row, EVENT);
    if (!reading->name.size)
        return pmu_fail("line %" PRIu64 ": the row names no event", counts->raw->lines.at[row]);
    PMU_TRY(value_of(counts, row, VALUE, &value));
    if (!value.unit.size)
        value.unit = cell_of(counts, row, UNIT);
    if (is_elapsed(reading->name))
        PMU_TRY(pmu_raw_to_seconds(counts->raw, row, &value));
    reading->unit = value.unit;
    reading->count.value = value.number;
    reading->count.status = value.status;
    read_status(counts, row, reading);
    if (!reading->is_printed)
        return pmu_raw_check_unit(counts->raw, row, reading->name, reading->unit);
    take_core_type(reading);
    return NULL;
}

static struct pmu_error *read_time_and_place(const struct counts *counts, size_t row,
                                             struct pmu_parsed_count *reading)
{
    struct pmu_count *count = &reading->count;
    struct pmu_raw_value time, running;
    PMU_TRY(value_of(counts, row, TIME, &time));
    PMU_TRY(pmu_raw_to_seconds(counts->raw, row, &time));
    if (time.status == PMU_COUNT_OK) {
        if (!pmu_nanoseconds_of(time.number, &count->time))
            return pmu_fail("line %" PRIu64 ": the time is too large for seconds",
                            counts->raw->lines.at[row]);
        count->parts |= PMU_COUNT_HAS_TIME;
    }
    PMU_TRY(value_of(counts, row, RUNNING_PCT, &running));
    if (running.status == PMU_COUNT_OK) {
        count->running_pct = pmu_decimal_value(running.number);
        count->parts |= PMU_COUNT_HAS_RUNNING_PCT;
    }
    struct pmu_span cpu = cell_of(counts, row, CPU);
    uint64_t number = 0;
    reading->place = cell_of(counts, row, PLACE);
    if (pmu_parse_u64(cpu, &number) && number < PMU_ABSENT)
        count->cpu = (uint32_t)number;
    else if (!pmu_stat_parse_cpu(cpu, &count->cpu) && !reading->place.size)
        reading->place = cpu;
    return NULL;
}

static void put_key(struct pmu_buffer *key, struct pmu_span text)
{
    pmu_put_varint(key, text.size);
    pmu_put_span(key, text);
}

// Rows with the same keys are one run, and an event that comes again under them is of the next.
// Within the unbroken rows of a numbered run, it is of another group instead.
static uint32_t run_of(struct counts *counts, const struct entry *entry)
{
    PMU_AUTO_BUFFER key = {0};
    pmu_put_varint(&key, entry->column);
    put_key(&key, cell_of(counts, entry->row, RUN));
    pmu_each (column, &counts->tags)
        put_key(&key, pmu_raw_cell(counts->raw, entry->row, *column));
    if (!counts->raw->is_ours) {
        uint32_t keys = pmu_strings_intern(&counts->places, pmu_buffer_span(&key));
        counts->stretch += counts->column_of[RUN] == SIZE_MAX || keys != counts->last_keys;
        counts->last_keys = keys;
        size_t size = key.count;
        static const enum part parts[] = {EVENT, TIME, CPU, PLACE};
        for (size_t i = 0; i < PMU_COUNT_OF(parts); i++)
            put_key(&key, cell_of(counts, entry->row, parts[i]));
        uint32_t place = pmu_strings_intern(&counts->places, pmu_buffer_span(&key));
        pmu_vec_extend_to(&counts->repeats, (size_t)place + 1);
        key.count = size;
        struct recurrence *repeat = &counts->repeats.at[place];
        repeat->count += repeat->stretch != counts->stretch;
        repeat->stretch = counts->stretch;
        pmu_put_varint(&key, repeat->count);
    }
    return pmu_strings_intern(&counts->runs, pmu_buffer_span(&key));
}

static struct pmu_error *read_values(struct counts *counts, size_t column)
{
    counts->column_of[VALUE] = column;
    counts->marks_of[VALUE] = pmu_raw_column_marks(counts->raw, column);
    for (size_t row = 0; row < counts->raw->lines.count; row++) {
        struct entry entry = {PMU_BLANK_COUNT, row, column, 0};
        PMU_TRY(read_amount(counts, row, &entry.reading));
        PMU_TRY(read_time_and_place(counts, row, &entry.reading));
        entry.run = run_of(counts, &entry);
        pmu_vec_push(&counts->entries, entry);
    }
    return NULL;
}

// A mean is a count like any other, unless the columns that it is of are there too. A spread, a
// sum, or a comparison of two variants, is not.
static bool is_statistic(const struct counts *counts, size_t column)
{
    const struct pmu_raw_table *raw = counts->raw;
    struct pmu_span name = raw->names.at[column];
    for (size_t row = 0; row < raw->lines.count; row++)
        if (pmu_span_ends(pmu_raw_cell(raw, row, column), "%") &&
            pmu_is_known_event(cell_of(counts, row, EVENT)))
            return true;
    if (pmu_has_word_among(name, MEANS))
        return pmu_is_among(name, MEANS) && counts->values.count > 1;
    if (raw->names.count > 2 && pmu_is_summary_label(name) &&
        !pmu_has_word_among(name, names_of_part[VALUE]))
        return true;
    return pmu_is_derived_name(name) || pmu_has_word_among(name, "sum diff difference delta");
}

static bool is_part(const struct counts *counts, size_t column)
{
    for (size_t part = 0; part < PART_COUNT; part++)
        if (counts->column_of[part] == column)
            return true;
    return false;
}

static void find_parts(struct counts *counts)
{
    const struct pmu_raw_table *raw = counts->raw;
    size_t events = event_column(raw);
    counts->has_variants = pmu_raw_find(raw, names_of_part[VALUE]) == SIZE_MAX;
    for (size_t part = 0; part < PART_COUNT; part++) {
        size_t column = part == EVENT ? events : pmu_raw_find(raw, names_of_part[part]);
        if (column != SIZE_MAX && counts->has_variants && part != RUNNING_PCT &&
            is_variant(raw, column, events))
            column = SIZE_MAX;
        counts->column_of[part] = column;
        if (column != SIZE_MAX)
            counts->marks_of[part] = pmu_raw_column_marks(raw, column);
    }
}

static void find_values_and_tags(struct counts *counts)
{
    const struct pmu_raw_table *raw = counts->raw;
    if (!counts->has_variants)
        pmu_vec_push(&counts->values, (uint32_t)counts->column_of[VALUE]);
    for (uint32_t column = 0; column < raw->names.count; column++) {
        struct pmu_span name = raw->names.at[column];
        if (is_part(counts, column) || !name.size || !distinct_cells(raw, column) ||
            pmu_is_among(name, "note notes comment comments remark remarks description"))
            continue;
        if (counts->has_variants && is_variant(raw, column, counts->column_of[EVENT])) {
            if (is_statistic(counts, column))
                pmu_run_warn(counts->model,
                             "column '%.*s' seems to be a statistic, and is left out; rename it "
                             "if it is a variant",
                             PMU_SPAN_ARGS(name));
            else
                pmu_vec_push(&counts->values, column);
        } else if (pmu_is_key_name(name) || !pmu_raw_is_numeric(raw, column)) {
            pmu_vec_push(&counts->tags, column);
        } else if (!raw->is_ours) {
            pmu_run_warn(counts->model,
                         "column '%.*s' is neither a key nor the value, and is left out",
                         PMU_SPAN_ARGS(name));
        }
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->run != b->run)
        return PMU_COMPARE(a->run, b->run);
    int order = PMU_COMPARE(a->reading.count.time, b->reading.count.time);
    return order ? order : PMU_COMPARE(a->row, b->row);
}

static void set_tag(struct pmu_run *run, struct pmu_span key, struct pmu_span value)
{
    PMU_AUTO_FREE char *column = pmu_span_copy(key);
    PMU_AUTO_FREE char *key_text = pmu_span_copy(pmu_key_of_column(column));
    PMU_AUTO_FREE char *value_text = pmu_span_copy(value);
    if (*key_text && *value_text)
        pmu_run_set_tag(run, pmu_span_is_like(key, PMU_TAG_EXIT) ? PMU_TAG_EXIT : key_text,
                        value_text);
}

// Places run at the same time, so a run takes as long as the slowest.
static void take_elapsed(struct pmu_count_builder *builder, double seconds)
{
    double longest = 0;
    pmu_run_fact_real(builder->run, PMU_FACT_ELAPSED, &longest);
    pmu_count_builder_set_seconds(builder, PMU_FACT_ELAPSED, fmax(longest, seconds));
}

// What the totals say of runs and counts is worked out again, and the table has no samples.
static void take_over_losses(struct pmu_run *run, const struct pmu_notes *notes)
{
    static const char others[] =
        PMU_RUNS_NOTE " " PMU_TIMED_RUNS_NOTE " " PMU_FAILED_RUNS_NOTE " " PMU_ELAPSED_NOTE
                      " counts samples " PMU_LOSS_LOST " " PMU_LOSS_THROTTLED;
    pmu_each (note, notes)
        if (note->kind == PMU_NOTE_TOTAL && !pmu_is_among(pmu_span_of(note->key), others))
            pmu_run_add_loss(run, note->key, 0, note->total);
}

static struct pmu_error *send_entries(const struct counts *counts, struct pmu_sink *sink)
{
    PMU_AUTO(pmu_count_builder_deinit) struct pmu_count_builder builder = {0};
    const struct pmu_raw_table *raw = counts->raw;
    PMU_AUTO(pmu_noted_runs_deinit) struct pmu_noted_runs noted = {0};
    pmu_noted_runs_init(&noted, raw);
    uint32_t run = 0;
    pmu_each (entry, &counts->entries) {
        if (entry->run != run) {
            PMU_TRY(pmu_count_builder_end(&builder, sink));
            run = entry->run;
            pmu_count_builder_describe_as(&builder, counts->model);
            builder.is_of_table = true;
            pmu_noted_runs_describe(&noted, entry->row, builder.run);
            if (entry == counts->entries.at)
                take_over_losses(builder.run, &raw->notes);
            pmu_each (column, &counts->tags)
                set_tag(builder.run, raw->names.at[*column],
                        pmu_raw_cell(raw, entry->row, *column));
            if (counts->has_variants)
                set_tag(builder.run, pmu_span_of(TAG_VARIANT), raw->names.at[entry->column]);
        }
        if (!is_elapsed(entry->reading.name))
            PMU_TRY(pmu_count_builder_add(&builder, sink, &entry->reading));
        else if (entry->reading.count.status == PMU_COUNT_OK)
            take_elapsed(&builder, pmu_decimal_value(entry->reading.count.value));
    }
    return pmu_count_builder_end(&builder, sink);
}

static void take_over_notes(struct pmu_run *run, const struct pmu_notes *notes)
{
    static const char facts[] = PMU_FACT_CPU " " PMU_FACT_CPUID " " PMU_FACT_SMT
                                             " " PMU_FACT_SYSTEM_WIDE " " PMU_FACT_SALVAGED;
    pmu_each (note, notes) {
        if (note->kind == PMU_NOTE_WARNING)
            pmu_run_warn(run, "%s", note->text);
        else if (note->kind == PMU_NOTE_TEXT && pmu_is_among(pmu_span_of(note->key), facts))
            pmu_run_set_fact(run, note->key, "%s", note->text);
    }
}

struct pmu_error *pmu_raw_send_counts(const struct pmu_raw_table *raw, struct pmu_run *model,
                                      struct pmu_sink *sink)
{
    PMU_AUTO(counts_deinit) struct counts counts = {.raw = raw, .model = model};
    take_over_notes(model, &raw->notes);
    if (!raw->lines.count) {
        pmu_run_set_fact(model, PMU_FACT_PLACEHOLDER, "1");
        take_over_losses(model, &raw->notes);
        PMU_TRY(pmu_send_begin(sink, model));
        return pmu_send_end(sink, model);
    }
    find_parts(&counts);
    find_values_and_tags(&counts);
    if (!counts.values.count)
        return pmu_fail("no column seems to hold counts; name the one that does 'value'");
    pmu_each (column, &counts.values)
        PMU_TRY(read_values(&counts, *column));
    pmu_vec_sort(&counts.entries, compare_entries);
    return send_entries(&counts, sink);
}
