// Counts become readings.
#include "libtrace/analysis/metrics/event.h"
#include "libtrace/analysis/metrics/intake.h"
#include "libtrace/analysis/metrics/overlap.h"
#include "libtrace/analysis/profile/columns.h"

#define NO_TIME UINT64_MAX

// The stretch of time that the counts of one time stamp cover.
struct slice {
    uint64_t end, length;
};

typedef PMU_VEC(struct slice) slice_vec;

void pmu_count_sums_deinit(struct pmu_count_sums *sums)
{
    pmu_set_deinit(&sums->sites);
    pmu_vec_deinit(&sums->sums);
}

static double running_pct_of(const struct pmu_count *count)
{
    if (count->parts & PMU_COUNT_HAS_RUNNING_PCT)
        return count->running_pct;
    bool has_times =
        (count->parts & PMU_COUNT_HAS_ENABLED) && (count->parts & PMU_COUNT_HAS_RUNNING);
    return has_times && count->enabled ? 100 * (double)count->running / (double)count->enabled
                                       : 100;
}

// A counter that ran for all of no time is that of a task that slept. One that was enabled and
// never got its turn ran for 0%.
static bool is_idle(const struct pmu_count *count)
{
    return count->status == PMU_COUNT_NOT_COUNTED && !count->running &&
           (count->parts & PMU_COUNT_HAS_RUNNING_PCT) && count->running_pct >= 100;
}

void pmu_count_sums_add(struct pmu_count_sums *sums, const struct pmu_readings *readings,
                        const struct pmu_count *count)
{
    struct pmu_count_site site = {NO_TIME, count->event, .cpu = count->cpu, .place = count->place};
    size_t column;
    if ((count->parts & PMU_COUNT_HAS_TIME) &&
        (pmu_table_find_column(&readings->rows, "time", &column) ||
         pmu_table_find_column(&readings->variants, "time", &column)))
        site.time = count->time;
    struct pmu_row_reading part = {.status = count->status, .is_idle = is_idle(count)};
    if (count->status == PMU_COUNT_OK) {
        part.parts = 1;
        part.value = pmu_decimal_value(count->value);
        part.running_pct = running_pct_of(count);
        if (count->parts & PMU_COUNT_HAS_SPREAD)
            part.spread = part.value * count->spread_pct / 100;
    }
    uint32_t position = pmu_set_intern(&sums->sites, &site);
    pmu_vec_extend_to(&sums->sums, (size_t)position + 1);
    pmu_reading_add(&sums->sums.at[position], &part);
}

static int compare_slices(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    return PMU_COMPARE(a->end, b->end);
}

static void find_slices(const struct pmu_run *run, const struct pmu_count_sums *sums,
                        slice_vec *slices)
{
    pmu_each (site, &sums->sites)
        if (site->time != NO_TIME)
            pmu_vec_push(slices, (struct slice){site->time});
    pmu_vec_sort(slices, compare_slices);
    double skipped = 0;
    pmu_run_fact_real(run, PMU_FACT_WINDOW_START, &skipped);
    uint64_t start = skipped > 0 && skipped < 1e9 ? (uint64_t)(skipped * 1e9) : 0;
    size_t kept = 0;
    pmu_each (slice, slices) {
        uint64_t end = slice->end;
        if (kept && end == start)
            continue;
        slices->at[kept++] = (struct slice){end, end - PMU_MIN(start, end)};
        start = end;
    }
    slices->count = kept;
    // A log may have been pasted from its middle. Only the last slice can be a short one.
    if (kept > 2 && slices->at[0].length / 3 > slices->at[1].length / 2)
        slices->at[0].length = slices->at[1].length;
}

// A slice is never divided. Those of a log run a little longer than was asked for.
static void warn_of_long_slices(struct pmu_intake *intake, const slice_vec *slices)
{
    uint64_t interval = intake->options->interval;
    if (interval && slices->count && slices->at[0].length / 3 > interval / 2)
        pmu_notes_warn(intake->notes, "the counts are of intervals longer than --interval, so each "
                                      "row covers one of those");
}

static struct pmu_cell time_cell(const struct pmu_intake *intake, const struct slice *slice)
{
    uint64_t interval = intake->options->interval, time = slice->end;
    if (interval) {
        uint64_t middle = slice->end - slice->length / 2;
        time = middle - middle % interval;
    }
    return pmu_cell_real((double)time / 1e9);
}

// The item of a fact that lists something for each CPU.
static struct pmu_span of_cpu(const struct pmu_run *run, const char *fact, uint32_t cpu)
{
    const char *list = pmu_run_fact(run, fact);
    struct pmu_span rest = pmu_span_of(list ? list : ""), item = rest;
    for (uint64_t i = 0; i <= cpu && item.size; i++)
        pmu_span_cut(rest, ',', &item, &rest);
    return pmu_span_is(item, "-1") ? pmu_span("", 0) : item;
}

// perf stat prints a place as S0, S0-D0-C3 or COMM-TID.
static struct pmu_span part_of_place(const char *key, const char *place)
{
    struct pmu_span text = pmu_span_of(place), first, rest;
    const char *dash = strrchr(place, '-');
    bool is_hardware = place[0] == 'S' && pmu_is_digit(place[1]);
    pmu_span_cut(text, '-', &first, &rest);
    if (strcmp(key, "place") == 0 ||
        (strcmp(key, "core") == 0 && is_hardware && strstr(place, "-C")))
        return text;
    if (strcmp(key, "socket") == 0 && is_hardware)
        return pmu_span_after(first, 1);
    if (strcmp(key, "comm") == 0 && dash && !is_hardware)
        return pmu_span(place, (size_t)(dash - place));
    return pmu_span_of(strcmp(key, "tid") == 0 && dash && !is_hardware ? dash + 1 : "");
}

static struct pmu_cell key_cell(struct pmu_intake *intake, const char *key,
                                const struct pmu_count_site *site, const struct slice *slice)
{
    const struct pmu_run *run = intake->run;
    if (!key || pmu_key_is_of_run(key))
        return pmu_intake_tag(intake, key);
    if (strcmp(key, "time") == 0)
        return slice ? time_cell(intake, slice) : (struct pmu_cell){0};
    if (site->cpu != PMU_ABSENT && strcmp(key, "cpu") == 0)
        return pmu_cell_count(site->cpu);
    if (site->cpu != PMU_ABSENT && strcmp(key, "core") == 0)
        return pmu_intake_cell(intake, of_cpu(run, PMU_FACT_CORE_OF_CPU, site->cpu));
    if (site->cpu != PMU_ABSENT && strcmp(key, "socket") == 0)
        return pmu_intake_cell(intake, of_cpu(run, PMU_FACT_SOCKET_OF_CPU, site->cpu));
    return pmu_intake_cell(intake, part_of_place(key, pmu_text(&run->catalog, site->place)));
}

// Returns the key that the site has no value for, if there is one.
static const char *fill_cells(struct pmu_intake *intake, const struct pmu_count_site *site,
                              const struct slice *slice)
{
    for (size_t i = 0; i < pmu_intake_width(intake); i++) {
        const char *key = pmu_intake_key(intake, i);
        intake->cells[i] = key_cell(intake, key, site, slice);
        if (key && !pmu_key_is_of_run(key) && intake->cells[i].kind == PMU_CELL_MISSING)
            return key;
    }
    return NULL;
}

static struct pmu_error *add_reading(struct pmu_intake *intake, const struct pmu_event *event,
                                     struct pmu_row_reading reading)
{
    const struct pmu_catalog *catalog = &intake->run->catalog;
    const char *name = pmu_text(catalog, event->name), *pmu = pmu_text(catalog, event->pmu);
    PMU_AUTO_BUFFER on_core = {0};
    if (pmu_span_starts(pmu_span_of(pmu), "cpu_"))
        pmu_put_event_on_core(&on_core, pmu, pmu_span_of(name));
    struct pmu_event_series series = {
        on_core.count ? pmu_buffer_text(&on_core) : name, pmu_text(catalog, event->unit),
        event->kind == PMU_EVENT_PRINTED ? PMU_SERIES_PRINTED : PMU_SERIES_COUNTED};
    // Most of what a log prints beside its counts has only a unit for a name, such as "M/sec".
    series.is_incidental =
        series.kind == PMU_SERIES_PRINTED && !pmu_span_starts(pmu_span_of(name), "tma_");
    double scale = 1;
    PMU_TRY(pmu_readings_series(intake->readings, series, &reading.series, &scale));
    reading.value *= scale;
    reading.spread *= scale;
    reading.group = event->group;
    pmu_vec_push(&intake->readings->readings, reading);
    return NULL;
}

// Unlike other printed metrics, it has one divisor at all places, and so adds up over them.
static bool is_cpus_utilized(const struct pmu_catalog *catalog, const struct pmu_event *event)
{
    const char *name = pmu_text(catalog, event->name);
    return event->kind == PMU_EVENT_PRINTED &&
           (strcasecmp(name, "CPUs utilized") == 0 || strcasecmp(name, "CPUs_utilized") == 0);
}

// The CPUs utilized in one row and run.
struct utilization {
    size_t reading; // its position
    pmu_id event;   // each clock has the metric beside it, and the first is taken
};

struct utilizations {
    struct pmu_map positions; // by row and run, plus one
    PMU_VEC(struct utilization) all;
};

static void utilizations_deinit(struct utilizations *utilizations)
{
    pmu_map_deinit(&utilizations->positions);
    pmu_vec_deinit(&utilizations->all);
}

static struct pmu_error *add_utilization(struct pmu_intake *intake, struct utilizations *known,
                                         pmu_id event, struct pmu_row_reading reading)
{
    pmu_reading_vec *readings = &intake->readings->readings;
    uint64_t *position = pmu_map_slot(&known->positions, pmu_pair(reading.row, reading.run));
    if (!*position) {
        pmu_vec_push(&known->all, (struct utilization){readings->count, event});
        *position = known->all.count;
        return add_reading(intake, &intake->run->catalog.events.at[event], reading);
    }
    const struct utilization *sum = &known->all.at[*position - 1];
    if (sum->event == event)
        readings->at[sum->reading].value += reading.value;
    return NULL;
}

// Once for each row, however many events and places have a count in the slice.
static void add_slice_time(struct pmu_intake *intake, struct pmu_map *done, uint32_t number,
                           const struct slice *slice, const struct pmu_row_reading *reading)
{
    uint64_t *run = pmu_map_slot(done, pmu_pair(reading->row, number));
    if (*run == (uint64_t)reading->run + 1)
        return;
    *run = (uint64_t)reading->run + 1;
    struct pmu_row_reading elapsed = pmu_intake_elapsed(intake, (double)slice->length / 1e9);
    elapsed.row = reading->row;
    elapsed.run = reading->run;
    pmu_vec_push(&intake->readings->readings, elapsed);
}

struct pmu_error *pmu_intake_counts(struct pmu_intake *intake, const struct pmu_count_sums *sums,
                                    const struct pmu_table *profile)
{
    const struct pmu_catalog *catalog = &intake->run->catalog;
    PMU_AUTO_FREE slice_vec slices = {0};
    pmu_vec_reserve(&slices, 0);
    PMU_AUTO(pmu_map_deinit) struct pmu_map timed = {0};
    PMU_AUTO(utilizations_deinit) struct utilizations utilizations = {0};
    PMU_AUTO_FREE uint64_t *sum_of_site = pmu_alloc(sums->sites.count, sizeof(*sum_of_site));
    find_slices(intake->run, sums, &slices);
    warn_of_long_slices(intake, &slices);
    if (slices.count && !profile)
        intake->defaults.count = 0; // a slice never takes the time of its whole run
    const char *absent_key = NULL;
    size_t used = 0, column;
    for (size_t i = 0; i < sums->sites.count; i++) {
        const struct pmu_count_site *site = &sums->sites.at[i];
        const struct pmu_event *event = &catalog->events.at[site->event];
        const char *name = pmu_text(catalog, event->name);
        if (profile && pmu_find_event_column(profile, "samples", pmu_span_of(name), &column))
            continue;
        const struct slice *slice = site->time == NO_TIME
                                        ? NULL
                                        : bsearch(&(struct slice){site->time}, slices.at,
                                                  slices.count, sizeof(*slice), compare_slices);
        const char *key = fill_cells(intake, site, slice);
        if (key) {
            absent_key = sums->sums.at[i].parts ? key : absent_key;
            continue;
        }
        struct pmu_whereabouts where = pmu_readings_place(intake->readings, intake->cells);
        struct pmu_row_reading reading = sums->sums.at[i];
        reading.row = where.row;
        reading.run = pmu_intake_trial(intake, where.cohort, 0);
        sum_of_site[i] = pmu_pair(reading.row, reading.run) + 1;
        bool is_of_one_time = reading.parts == 1 && !(slice && intake->options->interval);
        PMU_TRY(is_of_one_time && is_cpus_utilized(catalog, event)
                    ? add_utilization(intake, &utilizations, site->event, reading)
                    : add_reading(intake, event, reading));
        if (slice)
            add_slice_time(intake, &timed, (uint32_t)(slice - slices.at), slice, &reading);
        used++;
    }
    pmu_warn_of_overlaps(intake, sums, sum_of_site);
    if (absent_key && !used && !profile)
        return pmu_misuse("these counts are not split by '%s'; record samples, or count with -I "
                          "for time and -A for cpu",
                          absent_key);
    if (absent_key)
        pmu_notes_warn(intake->notes, "counts that are not split by '%s' are left out", absent_key);
    return NULL;
}
