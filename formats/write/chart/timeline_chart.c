#include <inttypes.h>

#include "formats/write/chart/charts.h"
#include "formats/write/table/numbers.h"
#include "libtrace/aggregate/display_names.h"
#include "libtrace/model/names.h"

enum {
    USUAL_BANDS = 7,
    MOST_STEPS = 100, // narrower ones could not be seen
};

// What a row has of one event.
struct cell {
    uint64_t slice; // its number
    pmu_tuple band; // the row without its time
    uint64_t period;
};

struct timeline {
    struct pmu_aggregate *profile;
    size_t time_key;
    PMU_VEC(struct cell) cells;
    uint64_t first, last; // slices
    pmu_u32_vec bands;    // the costliest first
    pmu_u64_vec totals;   // by band
};

static void timeline_deinit(struct timeline *timeline)
{
    pmu_vec_deinit(&timeline->cells);
    pmu_vec_deinit(&timeline->bands);
    pmu_vec_deinit(&timeline->totals);
}

static int compare_bands(const void *left, const void *right, void *context)
{
    const struct timeline *timeline = context;
    pmu_tuple a = *(const pmu_tuple *)left, b = *(const pmu_tuple *)right;
    int order = PMU_COMPARE(timeline->totals.at[b], timeline->totals.at[a]);
    return order ? order : pmu_tuples_compare(&timeline->profile->tuples, a, b);
}

// The slices are those of all events, so that their plots line up.
static void gather(struct timeline *timeline, uint32_t event, struct pmu_notes *notes)
{
    struct pmu_aggregate *profile = timeline->profile;
    uint64_t untimed = 0;
    pmu_each (row, &profile->rows) {
        struct pmu_cost cost = pmu_cost_of(&profile->own, event, *row);
        const char *time = pmu_tuple_text(&profile->tuples, *row, timeline->time_key);
        double seconds;
        if (!pmu_parse_real(pmu_span_of(time), &seconds) || seconds < 0 || seconds > 1e10) {
            untimed += cost.samples;
            continue;
        }
        struct cell cell = {(uint64_t)round(seconds * 1e9 / (double)profile->interval),
                            pmu_tuple_with(&profile->tuples, *row, timeline->time_key, 0),
                            cost.period};
        timeline->first = PMU_MIN(timeline->first, cell.slice);
        timeline->last = PMU_MAX(timeline->last, cell.slice);
        if (!cell.period)
            continue;
        pmu_vec_push(&timeline->cells, cell);
        pmu_vec_extend_to(&timeline->totals, (size_t)cell.band + 1);
        if (!timeline->totals.at[cell.band])
            pmu_vec_push(&timeline->bands, cell.band);
        timeline->totals.at[cell.band] += cell.period;
    }
    if (untimed)
        pmu_notes_warn(notes, "%" PRIu64 " samples of %s have no time, and are not drawn", untimed,
                       profile->events.at[event].name);
    if (timeline->bands.count)
        qsort_r(timeline->bands.at, timeline->bands.count, sizeof(pmu_tuple), compare_bands,
                timeline);
}

static void add_series(struct pmu_chart *chart, struct pmu_plot *plot,
                       const struct timeline *timeline, size_t named)
{
    const struct pmu_tuples *tuples = &timeline->profile->tuples;
    PMU_AUTO_DISPLAY_NAMES names = {tuples};
    PMU_AUTO_BUFFER text = {0};
    pmu_each (band, &timeline->bands)
        pmu_display_names_add(&names, *band);
    for (size_t i = 0; i < named; i++) {
        for (size_t key = 0; key < tuples->keys.count; key++) {
            const char *value =
                pmu_display_name(&names, pmu_tuple_values(tuples, timeline->bands.at[i])[key]);
            if (key == timeline->time_key)
                continue;
            pmu_put(&text, text.count ? ", " : "");
            if (pmu_is_digits(pmu_span_of(value)))
                pmu_putf(&text, "%s=", tuples->keys.at[key].name);
            pmu_put(&text, *value ? value : PMU_UNKNOWN_NAME);
        }
        pmu_vec_push(&plot->series, (struct pmu_plot_series){pmu_chart_take_text(chart, &text), i});
    }
    if (named < timeline->bands.count) {
        pmu_putf(&text, "%zu others", timeline->bands.count - named);
        pmu_vec_push(&plot->series, (struct pmu_plot_series){pmu_chart_take_text(chart, &text),
                                                             PMU_STYLE_OF_REST});
    }
}

// A step is the mean of its slices. Returns how many slices a step has.
static uint64_t add_points(struct pmu_plot *plot, const struct timeline *timeline, size_t named)
{
    uint64_t slices = timeline->last - timeline->first + 1;
    uint64_t stride = (slices - 1) / MOST_STEPS + 1, steps = (slices - 1) / stride + 1;
    double interval = (double)timeline->profile->interval / 1e9;
    for (size_t series = 0; series < plot->series.count; series++) {
        for (uint64_t from = timeline->first; from <= timeline->last; from += stride) {
            uint64_t to = PMU_MIN(from + stride, timeline->last + 1);
            pmu_vec_push(&plot->points, (struct pmu_point){series, (double)from * interval,
                                                           (double)to * interval, 0, NAN, NAN});
        }
    }
    pmu_each (cell, &timeline->cells) {
        size_t series = 0;
        while (series < named && timeline->bands.at[series] != cell->band)
            series++;
        uint64_t step = (cell->slice - timeline->first) / stride;
        plot->points.at[series * steps + step].value +=
            (double)cell->period / (double)PMU_MIN(stride, slices - step * stride);
    }
    return stride;
}

struct pmu_error *pmu_chart_timeline(struct pmu_chart *chart, struct pmu_aggregate *profile,
                                     uint64_t top, struct pmu_notes *notes)
{
    size_t time_key = 0;
    if (!pmu_tuples_find_key(&profile->tuples, "time", &time_key) || !profile->interval)
        return pmu_misuse("a timeline needs --interval");
    if (top > PMU_STYLE_OF_REST)
        return pmu_misuse("a timeline tells at most %d rows apart; lower --top", PMU_STYLE_OF_REST);
    double interval = (double)profile->interval;
    struct pmu_scale scale = pmu_scale_for("ns", interval, interval);
    PMU_AUTO_BUFFER text = {0};
    uint64_t stride = 1;
    pmu_each (number, &profile->events.order) {
        const struct pmu_event_total *event = &profile->events.at[*number];
        PMU_AUTO(timeline_deinit)
        struct timeline timeline = {profile, time_key, .first = UINT64_MAX};
        gather(&timeline, *number, notes);
        if (!timeline.bands.count)
            continue;
        struct pmu_plot *plot = pmu_chart_add_plot(chart, PMU_PLOT_TIMELINE);
        pmu_putf(&text, "%s per %g %s", event->name, interval * scale.factor, scale.unit);
        plot->key = (struct pmu_quantity){"Time", "s"};
        plot->value = (struct pmu_quantity){pmu_chart_take_text(chart, &text),
                                            event->unit && *event->unit ? event->unit : NULL};
        // A single other row may as well have its name.
        size_t named = top ? top : USUAL_BANDS;
        named = timeline.bands.count <= named + 1 ? timeline.bands.count : named;
        add_series(chart, plot, &timeline, named);
        stride = add_points(plot, &timeline, named);
    }
    uint64_t runs = pmu_notes_total(&profile->notes, PMU_RUNS_NOTE);
    if (runs > 1)
        pmu_putf(&chart->remarks, "Sum of %" PRIu64 " runs. ", runs);
    if (stride > 1)
        pmu_putf(&chart->remarks, "A step is the mean of %" PRIu64 " intervals. ", stride);
    return NULL;
}
