// Tables whose rows are events: with a column of values beside keys, or a column for each variant.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/stat/row.h"
#include "formats/read/table/noted_runs.h"
#include "libtrace/model/event_name.h"

#define TAG_VARIANT "variant"

// The columns that say something of a count. Any other is a key.
enum part {
    EVENT,
    VALUE,
    UNIT,
    STATUS,
    RUNNING_PCT,
    ELSEWHERE_PCT,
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
    [ELSEWHERE_PCT] = "elsewhere_pct",
    [TIME] = "time interval",
    [CPU] = "cpu",
    [PLACE] = "place",
    [RUN] = "run",
};

struct entry {
    struct pmu_parsed_count reading;
    size_t row;
    uint32_t run;
};

struct counts {
    struct pmu_raw_table *raw;
    size_t column_of[PART_COUNT]; // or SIZE_MAX
    bool has_variants;            // in place of a column of values
    bool has_intervals;           // else the column of times has the runs' elapsed times
    pmu_u32_vec values, tags;     // columns
    struct pmu_run *model;        // with the warnings that every run gets
};

static bool is_share(size_t part)
{
    return part == RUNNING_PCT || part == ELSEWHERE_PCT;
}

static void counts_deinit(struct counts *counts)
{
    pmu_vec_deinit(&counts->values);
    pmu_vec_deinit(&counts->tags);
}

// ---- The columns ----

static bool is_mostly_events(const struct pmu_raw_table *raw, size_t column)
{
    size_t known = 0;
    for (size_t row = 0; row < raw->lines.count; row++)
        known += pmu_names_event(pmu_raw_cell(raw, row, column));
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
        if (pmu_names_event(*name))
            return SIZE_MAX;
    return is_mostly_events(raw, 0) ? 0 : SIZE_MAX;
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
        if (!pmu_raw_is_key(raw, column, 0) && pmu_raw_census(raw, column).numbers)
            return true;
    return false;
}

// Without a column of values, one of numbers is a variant, unless several events share its values.
// So a variant may be named "cpu" or "run1".
static bool is_variant(const struct counts *counts, size_t column)
{
    const struct pmu_raw_table *raw = counts->raw;
    size_t rows = raw->lines.count, distinct = pmu_raw_count_distinct(raw, column);
    if (!counts->has_variants || !raw->names.at[column].size ||
        !pmu_raw_census(raw, column).numbers || pmu_raw_holds_text(raw, column))
        return false;
    bool is_of_one_event = rows > 1 && pmu_raw_count_distinct(raw, counts->column_of[EVENT]) == 1;
    if (is_of_one_event || raw->options->keys.count)
        return !pmu_raw_is_key(raw, column, 0);
    return 2 * distinct > rows;
}

// A mean is a count like any other, unless the columns that it is of are there too. A column with
// a percentage or less than one cycle or instruction is of something else.
static bool is_statistic(const struct counts *counts, size_t column)
{
    const struct pmu_raw_table *raw = counts->raw;
    struct pmu_span name = raw->names.at[column];
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span cell = pmu_raw_cell(raw, row, column);
        if (pmu_is_among(pmu_raw_cell(raw, row, counts->column_of[EVENT]),
                         "cycles cpu-cycles instructions") &&
            (pmu_span_ends(cell, "%") || pmu_span_is_one_of(cell, "0.* 0,*")))
            return true;
    }
    return pmu_has_word_among(name, PMU_MEANS)
               ? counts->values.count > 1 && pmu_is_among(name, PMU_MEANS)
               : pmu_names_statistic(name);
}

// A column of names in place of numbers, as "zen4" or "tuned", is a key like any other.
static void take_for_key_if_named(struct counts *counts, enum part part)
{
    size_t column = counts->column_of[part];
    if (column != SIZE_MAX && pmu_raw_holds_text(counts->raw, column) &&
        !pmu_is_numbered(counts->raw->names.at[column], pmu_raw_cell(counts->raw, 0, column)))
        counts->column_of[part] = SIZE_MAX;
}

static void find_parts(struct counts *counts)
{
    const struct pmu_raw_table *raw = counts->raw;
    counts->has_variants = pmu_raw_find(raw, names_of_part[VALUE]) == SIZE_MAX;
    counts->column_of[EVENT] = event_column(raw);
    for (size_t part = VALUE; part < PART_COUNT; part++) {
        size_t column = pmu_raw_find(raw, names_of_part[part]);
        counts->column_of[part] =
            column != SIZE_MAX && !is_share(part) && is_variant(counts, column) ? SIZE_MAX : column;
    }
    // Only we put sockets and threads under `cpu`.
    if (!raw->is_ours && counts->column_of[STATUS] == SIZE_MAX)
        take_for_key_if_named(counts, CPU);
    take_for_key_if_named(counts, RUN);
    // A `time` may as well be how long each run took.
    size_t time = counts->column_of[TIME];
    counts->has_intervals = time == SIZE_MAX || raw->is_ours ||
                            counts->column_of[RUN] != SIZE_MAX ||
                            !pmu_names_elapsed(raw->names.at[time]) ||
                            (time < counts->column_of[VALUE] && pmu_raw_steps_evenly(raw, time));
}

static void find_values_and_tags(struct counts *counts)
{
    struct pmu_raw_table *raw = counts->raw;
    // pmu-cat lists tags last, and may list more of a count than is read back.
    bool is_listing = raw->is_ours || (counts->column_of[STATUS] != SIZE_MAX &&
                                       counts->column_of[RUNNING_PCT] != SIZE_MAX);
    const char *unread = is_listing ? "enabled_ns running_ns spread_pct group cpus"
                                    : "note* comment* remark* description";
    pmu_vec_extend_to(&raw->is_key, raw->names.count);
    for (uint32_t column = 0; column < raw->names.count; column++) {
        struct pmu_span name = raw->names.at[column];
        size_t part = 0;
        while (part < PART_COUNT && counts->column_of[part] != column)
            part++;
        bool is_value = part == VALUE || (part == PART_COUNT && is_variant(counts, column));
        raw->is_key.at[column] = !is_value && part != TIME && !is_share(part);
        if (part == VALUE || (is_value && !is_statistic(counts, column)))
            pmu_vec_push(&counts->values, column);
        else if (part < PART_COUNT || !name.size || !pmu_raw_count_distinct(raw, column) ||
                 pmu_is_among(name, unread))
            continue;
        else if (!is_value && (is_listing || pmu_raw_is_key(raw, column, counts->column_of[VALUE])))
            pmu_vec_push(&counts->tags, column);
        else
            pmu_run_warn(counts->model,
                         "column '%.*s' seems to hold neither a key nor counts, and is left out",
                         PMU_SPAN_ARGS(name));
    }
}

// ---- The rows ----

static struct pmu_span cell_of(const struct counts *counts, size_t row, enum part part)
{
    return pmu_raw_cell(counts->raw, row, counts->column_of[part]);
}

// `value->status` is not OK if the raw table has no such column.
static struct pmu_error *value_of(const struct counts *counts, size_t row, enum part part,
                                  struct pmu_raw_value *value)
{
    return pmu_raw_value(counts->raw, row, counts->column_of[part],
                         pmu_span_of(part == TIME ? "time" : ""), pmu_span("", 0), value);
}

// A printed metric of one core type is listed as "cpu_core/tma_retiring/".
static void take_core_type(struct pmu_parsed_count *reading)
{
    struct pmu_span type, metric;
    if (pmu_span_cut(reading->name, '/', &type, &metric) && metric.size > 1 &&
        pmu_span_ends(metric, "/") && pmu_span_is_one_of(type, PMU_CORE_TYPES)) {
        reading->pmu = type;
        reading->name = pmu_span_head(metric, metric.size - 1);
    }
}

static struct pmu_error *read_amount(const struct counts *counts, size_t row, size_t column,
                                     struct pmu_parsed_count *reading)
{
    struct pmu_span name = cell_of(counts, row, EVENT), status = cell_of(counts, row, STATUS);
    struct pmu_span unit = cell_of(counts, row, UNIT);
    struct pmu_raw_value value;
    if (!name.size)
        return pmu_fail("line %" PRIu64 ": the row names no event", counts->raw->lines.at[row]);
    reading->is_printed = pmu_span_contains(status, "printed");
    if (!unit.size && pmu_names_elapsed(name))
        unit = pmu_span_of(pmu_time_unit_in(name) ?: "");
    // A printed metric may have any unit.
    PMU_TRY(pmu_raw_value(counts->raw, row, column, name,
                          reading->is_printed ? pmu_span("", 0) : unit, &value));
    reading->name = name;
    reading->unit = value.unit.size ? value.unit : unit;
    reading->count.value = value.number;
    reading->count.status = value.status;
    if (reading->is_printed)
        take_core_type(reading);
    if (pmu_span_contains(status, "not ") || pmu_span_is_like(status, "missing"))
        pmu_parse_absence(status, &reading->count.status);
    else if (status.size && !reading->is_printed && !pmu_is_among(status, "ok counted"))
        pmu_run_warn(counts->model, "the status '%.*s' is unknown; its rows are read as counted",
                     PMU_SPAN_ARGS(status));
    return NULL;
}

static struct pmu_error *read_time_and_place(const struct counts *counts, size_t row,
                                             struct pmu_parsed_count *reading)
{
    struct pmu_count *count = &reading->count;
    struct pmu_raw_value time, running, elsewhere;
    PMU_TRY(value_of(counts, row, TIME, &time));
    PMU_TRY(value_of(counts, row, RUNNING_PCT, &running));
    PMU_TRY(value_of(counts, row, ELSEWHERE_PCT, &elsewhere));
    if (time.status == PMU_COUNT_OK && !pmu_set_interval(count, time.number))
        return pmu_fail("line %" PRIu64 ": the time is too large for seconds",
                        counts->raw->lines.at[row]);
    if (!counts->has_intervals)
        count->parts = 0;
    // Only a share of time can say that what was not counted had no time to, and is no gap.
    if (running.status == PMU_COUNT_OK ||
        (count->status == PMU_COUNT_NOT_COUNTED && counts->column_of[RUNNING_PCT] == SIZE_MAX))
        count->parts |= PMU_COUNT_HAS_RUNNING_PCT;
    count->running_pct = pmu_decimal_value(running.number);
    count->elsewhere_pct = pmu_decimal_value(elsewhere.number);
    struct pmu_span cpu = cell_of(counts, row, CPU);
    reading->place = cell_of(counts, row, PLACE);
    if (!pmu_parse_u32(cpu, &count->cpu) && !pmu_stat_parse_cpu(cpu, &count->cpu) &&
        !reading->place.size)
        reading->place = cpu;
    return NULL;
}

// Rows with the same keys are one run, and an event that comes again under them is of the next.
// Within the unbroken rows of a numbered run, it is of another group instead.
static void find_runs(const struct counts *counts, struct entry *entries)
{
    const struct pmu_raw_table *raw = counts->raw;
    size_t rows = raw->lines.count;
    PMU_AUTO_FREE uint32_t *keys = pmu_alloc(rows, sizeof(*keys));
    PMU_AUTO_FREE uint32_t *sites = pmu_alloc(rows, sizeof(*sites)); // event, time and place
    pmu_each (tag, &counts->tags)
        pmu_raw_divide(raw, *tag, keys);
    pmu_raw_divide(raw, counts->column_of[RUN], keys);
    pmu_raw_divide(raw, counts->column_of[EVENT], sites);
    for (enum part part = counts->has_intervals ? TIME : CPU; part <= PLACE; part++)
        pmu_raw_divide(raw, counts->column_of[part], sites);
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0}; // a pair of how often, and the last stretch
    PMU_AUTO(pmu_map_deinit) struct pmu_map runs = {0};
    for (uint32_t row = 0, stretch = 1; row < rows; row++) {
        stretch += !raw->is_ours && row &&
                   (counts->column_of[RUN] == SIZE_MAX || keys[row] != keys[row - 1]);
        uint64_t *known = pmu_map_slot(&seen, pmu_pair(keys[row], sites[row]));
        uint32_t times = (uint32_t)(*known >> 32) + ((uint32_t)*known != stretch);
        *known = pmu_pair(times, stretch);
        entries[row].run = pmu_set_intern(&runs.keys, &(uint64_t){pmu_pair(keys[row], times)});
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

// ---- The runs ----

static void set_tag(struct pmu_run *run, struct pmu_span heading, struct pmu_span cell)
{
    PMU_AUTO_FREE char *key = pmu_span_copy(pmu_key_of_column(heading.at));
    PMU_AUTO_FREE char *value = pmu_span_copy(cell);
    if (!*key || !*value)
        return;
    pmu_run_set_tag(run,
                    pmu_span_is_like(heading, PMU_TAG_EXIT) ? PMU_TAG_EXIT
                    : strcmp(key, PMU_TAG_RUN) == 0         ? "run_name"
                                                            : key,
                    value);
    // The name of the input takes the place of that tag.
    if (strcmp(key, PMU_TAG_FILE) == 0)
        pmu_run_set_tag(run, "filename", value);
}

// Places run at the same time, so a run takes as long as the slowest; unknown if one's time is.
static struct pmu_error *send_run(struct pmu_count_builder *builder, const struct entry **entry,
                                  const struct entry *end)
{
    double elapsed = -1;
    for (uint32_t run = (*entry)->run; *entry < end && (*entry)->run == run; ++*entry) {
        const struct pmu_parsed_count *reading = &(*entry)->reading;
        const struct pmu_count *count = &reading->count;
        bool is_of_interval = count->parts & PMU_COUNT_HAS_TIME;
        if (count->time && !is_of_interval)
            elapsed = (double)count->time / 1e9;
        PMU_TRY(pmu_count_builder_make_room(builder, is_of_interval ? count->time : 0));
        if (reading->is_printed || !pmu_names_elapsed(reading->name))
            pmu_count_builder_add(builder, reading);
        else if (!is_of_interval)
            elapsed = fmax(elapsed, count->status ? INFINITY : pmu_decimal_value(count->value));
    }
    if (elapsed >= 0 && isfinite(elapsed))
        pmu_count_builder_set_seconds(builder, PMU_FACT_ELAPSED, elapsed);
    return pmu_count_builder_end(builder);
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

static struct pmu_error *send_column(const struct counts *counts, size_t column,
                                     struct pmu_sink *sink)
{
    const struct pmu_raw_table *raw = counts->raw;
    PMU_AUTO_VEC(struct entry) entries = {0};
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct entry entry = {PMU_BLANK_COUNT, row};
        PMU_TRY(read_amount(counts, row, column, &entry.reading));
        PMU_TRY(read_time_and_place(counts, row, &entry.reading));
        pmu_vec_push(&entries, entry);
    }
    find_runs(counts, entries.at);
    pmu_vec_sort(&entries, compare_entries);
    PMU_AUTO(pmu_noted_runs_deinit) struct pmu_noted_runs noted = {0};
    pmu_noted_runs_init(&noted, raw);
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes unclaimed = {0};
    pmu_notes_merge(&unclaimed, &raw->notes);
    pmu_noted_runs_claim_losses(&noted, raw, &unclaimed);
    for (const struct entry *entry = entries.at, *end = entry + entries.count; entry < end;) {
        PMU_AUTO_COUNT_BUILDER builder = {sink, .is_of_table = true};
        pmu_count_builder_describe_as(&builder, counts->model);
        pmu_noted_runs_describe(&noted, raw, entry->row, builder.run);
        if (entry == entries.at)
            take_over_losses(builder.run, &unclaimed);
        pmu_each (tag, &counts->tags)
            set_tag(builder.run, raw->names.at[*tag], pmu_raw_cell(raw, entry->row, *tag));
        if (counts->has_variants && !pmu_names_one_repeat(raw->names.at[column]))
            set_tag(builder.run, pmu_span_of(TAG_VARIANT), raw->names.at[column]);
        PMU_TRY(send_run(&builder, &entry, end));
    }
    return NULL;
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

struct pmu_error *pmu_raw_send_counts(struct pmu_raw_table *raw, struct pmu_run *model,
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
    PMU_TRY(pmu_raw_settle_numbers(raw));
    pmu_each (column, &counts.values)
        PMU_TRY(send_column(&counts, *column, sink));
    return NULL;
}
