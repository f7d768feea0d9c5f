#include "tools/rec/display.h"

#include <unistd.h>

// One event on one CPU, or one of the run's times. Every run numbers its events alike.
struct line_key {
    uint32_t combination, event, cpu;
};

struct line {
    struct line_key key;
    const char *event, *unit;
    size_t position; // in order of arrival
    enum pmu_count_status status;
    uint64_t enabled, running;
    bool has_value;
    double value;                     // in the current run or interval
    double runs, sum, sum_of_squares; // of the runs that had a value
};

struct display {
    struct pmu_sink sink;
    struct pmu_output terminal;
    const struct pmu_rec_settings *settings;
    uint32_t combination; // of the run at hand
    PMU_SET(struct line_key) keys;
    PMU_VEC(struct line) lines; // beside the keys
    struct pmu_strings texts;
    struct pmu_renderer *renderer;
};

enum column {
    TIME,
    CPU,
    EVENT,
    VALUE,
    UNIT,
    SPREAD,
    RUNNING,
    STATUS,
    COLUMN_COUNT
};

static struct display *display_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct display, sink);
}

static struct line *line_for(struct display *display, pmu_id event, uint32_t cpu, const char *name,
                             const char *unit)
{
    struct line_key key = {display->combination, event, cpu};
    uint32_t position = pmu_set_intern(&display->keys, &key);
    if (position == display->lines.count)
        pmu_vec_push(&display->lines,
                     (struct line){key, pmu_strings_keep(&display->texts, pmu_span_of(name)),
                                   pmu_strings_keep(&display->texts, pmu_span_of(unit)), position});
    return &display->lines.at[position];
}

static void close_values(struct display *display)
{
    pmu_each (line, &display->lines) {
        line->runs += line->has_value;
        line->sum += line->value;
        line->sum_of_squares += line->value * line->value;
        line->value = 0;
        line->has_value = false;
    }
}

static void add_columns(struct pmu_table *table, const struct pmu_rec_settings *settings)
{
    const struct pmu_counting_options *options = &settings->capture.counting;
    bool has_spread = settings->repeats > 1 && !options->interval;
    const struct pmu_column columns[COLUMN_COUNT] = {
        [TIME] = {"time", .flags = options->interval ? 0 : PMU_COLUMN_HIDDEN, .decimals = 3},
        [CPU] = {"cpu", .flags = options->is_per_cpu ? 0 : PMU_COLUMN_HIDDEN},
        [EVENT] = {"event"},
        [VALUE] = {has_spread ? "mean" : "value", .role = PMU_COLUMN_DERIVED},
        [UNIT] = {"unit"},
        [SPREAD] = {"stddev_pct", .role = PMU_COLUMN_DERIVED,
                    .flags = has_spread ? 0 : PMU_COLUMN_HIDDEN, .decimals = 2},
        [RUNNING] = {"running_pct", .role = PMU_COLUMN_DERIVED, .decimals = 1},
        [STATUS] = {"status"},
    };
    pmu_each (parameter, &settings->suite)
        pmu_table_add_column(table, (struct pmu_column){parameter->name});
    pmu_table_add_columns(table, columns, COLUMN_COUNT);
}

static void add_row(struct pmu_table *table, const struct pmu_suite *suite, const struct line *line,
                    uint64_t time)
{
    struct pmu_cell *row = pmu_table_add_row(table);
    pmu_each (parameter, suite)
        *row++ = pmu_table_text(table, pmu_suite_value(suite, line->key.combination, parameter));
    double mean = line->sum / line->runs;
    double variance = fmax(0, line->sum_of_squares - mean * line->sum) / (line->runs - 1);
    row[TIME] = pmu_cell_real((double)time / PMU_NANOSECONDS_PER_SECOND);
    row[CPU] = line->key.cpu == PMU_ABSENT ? (struct pmu_cell){0} : pmu_cell_count(line->key.cpu);
    row[EVENT] = pmu_table_text(table, line->event);
    row[VALUE] =
        !*line->unit && mean == floor(mean) ? pmu_cell_count((uint64_t)mean) : pmu_cell_real(mean);
    row[UNIT] = pmu_table_text(table, line->unit);
    row[SPREAD] = pmu_cell_real(line->runs > 1 && mean == 0 ? 0 : 100 * sqrt(variance) / mean);
    row[RUNNING] = line->enabled
                       ? pmu_cell_real(100 * (double)line->running / (double)line->enabled)
                       : pmu_table_text(table, "");
    row[STATUS] = pmu_table_text(table, line->status ? pmu_count_status_name(line->status) : "");
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = PMU_COMPARE(a->key.combination, b->key.combination);
    return order ? order : PMU_COMPARE(a->position, b->position);
}

// Shows the lines, and forgets them. A terminal that has closed must not cost the recording.
static void show(struct display *display, uint64_t time)
{
    PMU_AUTO_TABLE table = {0};
    add_columns(&table, display->settings);
    pmu_vec_sort(&display->lines, compare_lines);
    pmu_each (line, &display->lines)
        add_row(&table, &display->settings->suite, line, time);
    display->lines.count = 0;
    pmu_set_deinit(&display->keys);
    pmu_error_destroy(pmu_render_rows(display->renderer, &table));
    pmu_error_destroy(pmu_output_flush(&display->terminal));
}

static struct pmu_error *begin_run(struct pmu_sink *sink, struct pmu_run *run)
{
    uint64_t number = 1;
    pmu_run_fact_u64(run, PMU_FACT_COMBINATION, &number);
    display_of(sink)->combination = (uint32_t)(number - 1);
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct display *display = display_of(sink);
    const struct pmu_catalog *catalog = &run->catalog;
    for (const struct pmu_count *one = counts; one < counts + count; one++) {
        const struct pmu_event *event = &catalog->events.at[one->event];
        struct line *line = line_for(display, one->event, one->cpu, pmu_text(catalog, event->name),
                                     pmu_text(catalog, event->unit));
        // Time on other core types is no time that the counter waited.
        line->enabled += one->running_pct > 0 && one->elsewhere_pct > 0
                             ? (uint64_t)(100 * (double)one->running / one->running_pct)
                             : one->enabled;
        line->running += one->running;
        if (one->status == PMU_COUNT_OK)
            line->value += pmu_decimal_value(one->value);
        else
            line->status = one->status;
        line->has_value |= one->status == PMU_COUNT_OK;
    }
    PMU_TRY(pmu_send_counts(sink->next, run, counts, count));
    if (!display->settings->capture.counting.interval)
        return NULL;
    close_values(display);
    show(display, counts->time);
    return NULL;
}

// `event` is a number that no event has.
static void add_fact(struct display *display, const struct pmu_run *run, pmu_id event,
                     struct pmu_usage_fact fact)
{
    double value = 0;
    if (pmu_run_fact_real(run, fact.key, &value)) {
        struct line *line = line_for(display, event, PMU_ABSENT, fact.key, fact.unit);
        line->value = value;
        line->has_value = true;
    }
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct display *display = display_of(sink);
    if (!display->settings->capture.counting.interval) {
        add_fact(display, run, PMU_ABSENT, (struct pmu_usage_fact){PMU_FACT_ELAPSED, "s"});
        for (uint32_t i = 0; pmu_usage_facts[i].key; i++)
            add_fact(display, run, PMU_ABSENT - 1 - i, pmu_usage_facts[i]);
    }
    close_values(display);
    return pmu_send_end(sink->next, run);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    PMU_TRY(pmu_send_finish(sink->next));
    if (display_of(sink)->lines.count)
        show(display_of(sink), 0);
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct display *display = display_of(sink);
    pmu_renderer_destroy(display->renderer);
    pmu_output_deinit(&display->terminal);
    pmu_set_deinit(&display->keys);
    pmu_vec_deinit(&display->lines);
    pmu_strings_deinit(&display->texts);
    free(display);
}

struct pmu_sink *pmu_rec_display_create(struct pmu_job *job,
                                        const struct pmu_rec_settings *settings,
                                        struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.begin = begin_run,
                                            .counts = take_counts,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct display *display = PMU_NEW(struct display);
    *display = (struct display){
        .sink = {&ops, next, next->wants},
        .terminal = {.fd = STDOUT_FILENO, .name = "the terminal"},
        .settings = settings,
    };
    display->renderer = pmu_renderer_create("text", &job->render, &display->terminal);
    return &display->sink;
}
