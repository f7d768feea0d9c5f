#include "libtrace/aggregate/from_counts.h"

#include "libtrace/aggregate/overlap.h"
#include "libtrace/metrics/event.h"
#include "libtrace/model/core_times.h"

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
    sums->longest_ns = 0;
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

// perf prints "not counted" with 100% or no share for a task that slept throughout, and with 0% for
// a counter that was enabled and never got its turn. What a CPU does not support cannot occur on
// it.
static bool is_idle(const struct pmu_count *count)
{
    return count->status == PMU_COUNT_NOT_SUPPORTED ||
           (count->status == PMU_COUNT_NOT_COUNTED && !count->running &&
            running_pct_of(count) >= 100);
}

void pmu_count_sums_add(struct pmu_count_sums *sums, const struct pmu_aggregate *aggregate,
                        const struct pmu_count *count)
{
    struct pmu_count_site site = {NO_TIME, count->event, .cpu = count->cpu, .place = count->place};
    if (count->parts & PMU_COUNT_HAS_TIME &&
        pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME))
        site.time = count->time;
    struct pmu_amount part = {.status = (uint8_t)count->status, .is_idle = is_idle(count)};
    if (count->status == PMU_COUNT_OK) {
        part.parts = 1;
        part.value = pmu_decimal_value(count->value);
        part.running_pct = running_pct_of(count);
        // Where a log has no times, its intervals weigh the same.
        part.time = count->parts & PMU_COUNT_HAS_ENABLED ? (double)count->enabled : 1;
        part.time_elsewhere = part.time * count->elsewhere_pct / 100;
        if (count->parts & PMU_COUNT_HAS_ENABLED)
            sums->longest_ns = fmax(sums->longest_ns, part.time);
        else if (count->parts & PMU_COUNT_HAS_RUNNING && part.running_pct > 0)
            sums->longest_ns =
                fmax(sums->longest_ns, 100 * (double)count->running / part.running_pct);
        if (count->parts & PMU_COUNT_HAS_SPREAD)
            part.spread = part.value * count->spread_pct / 100;
    }
    uint32_t position = pmu_set_intern(&sums->sites, &site);
    pmu_vec_extend_to(&sums->sums, (size_t)position + 1);
    pmu_amount_add(&sums->sums.at[position], &part);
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

// One run's counts on their way into an aggregate.
struct loader {
    struct pmu_aggregate *aggregate;
    const struct pmu_run *run;
    uint64_t interval; // that the user asked for, or 0
    slice_vec slices;
    struct pmu_map timed; // the pairs of a row and a slice whose time has been added
    struct pmu_map rates; // by row and series: a pair of the event and its amount's position
    bool has_counted_events;
};

static void loader_deinit(struct loader *loader)
{
    pmu_vec_deinit(&loader->slices);
    pmu_map_deinit(&loader->timed);
    pmu_map_deinit(&loader->rates);
}

// NULL for a count of the whole run.
static const struct slice *slice_of(const struct loader *loader, const struct pmu_count_site *site)
{
    return bsearch(&(struct slice){site->time}, loader->slices.at, loader->slices.count,
                   sizeof(struct slice), compare_slices);
}

// A slice is never divided: under --interval it goes where its middle is.
static pmu_tuple tuple_of_site(struct loader *loader, const struct pmu_count_site *site)
{
    const struct slice *slice = slice_of(loader, site);
    struct pmu_count count = {.cpu = site->cpu, .place = site->place};
    if (slice) {
        uint64_t middle = slice->end - slice->length / 2;
        count.parts = PMU_COUNT_HAS_TIME;
        count.time = loader->interval ? middle - middle % loader->interval : slice->end;
    }
    return pmu_tuple_of_count(&loader->aggregate->tuples, loader->run, &count);
}

// A built-in key that a count has no value for, or NULL.
static const char *absent_key_of(const struct pmu_tuples *tuples, pmu_tuple tuple)
{
    for (size_t key = 0; key < tuples->keys.count; key++)
        if (tuples->keys.at[key].dimension != PMU_DIMENSION_TAG &&
            !pmu_tuple_values(tuples, tuple)[key])
            return tuples->keys.at[key].name;
    return NULL;
}

// perf stat remarks on most counts, as with "GHz", "M/sec" or "of all branches". Those have no name
// of their own, or are computed here from the same counts.
static bool is_remark(struct pmu_span name)
{
    return pmu_is_among(name, "% GHz CPUs CPUs_utilized") || pmu_span_ends(name, "/sec") ||
           pmu_span_is_like(name, "CPUs utilized") || pmu_span_contains(name, "of all ") ||
           pmu_span_contains(name, " per insn") || pmu_span_contains(name, "insn per ") ||
           pmu_span_contains(name, "insns per ") || pmu_span_ends(name, " cycles idle");
}

// Unlike other printed metrics, a volume or a rate per second adds up over places. likwid has the
// unit in the name.
static bool adds_over_places(const struct pmu_event_series *series)
{
    struct pmu_span name, unit;
    if (!pmu_span_cut_last(pmu_span_of(series->name), '[', &name, &unit))
        unit = pmu_span_of(series->unit);
    unit.size -= pmu_span_ends(unit, "]");
    return pmu_span_ends(unit, "/s") || pmu_span_ends(unit, "Bytes") ||
           pmu_span_is_one_of(unit, "J W") || pmu_names_equal(series->name, "CPUs utilized");
}

// Adds a rate to that of the row's other places, if there are any. Each clock has the CPUs utilized
// beside it, and only the first is taken.
static bool join_rate(struct loader *loader, pmu_id event, const struct pmu_amount *amount)
{
    pmu_amount_vec *amounts = &loader->aggregate->amounts;
    uint64_t *first = pmu_map_slot(&loader->rates, pmu_pair(amount->row, amount->series));
    if (!*first) {
        *first = pmu_pair(event, (uint32_t)amounts->count);
        return false;
    }
    struct pmu_amount *sum = &amounts->at[(uint32_t)*first];
    if (*first >> 32 == event)
        sum->value += amount->value / amount->parts * sum->parts;
    return true;
}

// `is_of_row_time` unless the row has several slices of time.
static struct pmu_error *add_amount(struct loader *loader, pmu_id id, struct pmu_amount amount,
                                    bool is_of_row_time)
{
    const struct pmu_catalog *catalog = &loader->run->catalog;
    const struct pmu_event *event = &catalog->events.at[id];
    const char *name = pmu_text(catalog, event->name), *pmu = pmu_text(catalog, event->pmu);
    PMU_AUTO_BUFFER on_core = {0};
    if (pmu_is_one_of_core_types(loader->run, pmu_span_of(pmu)))
        pmu_put_event_on_core(&on_core, pmu, pmu_span_of(name));
    bool is_printed = event->kind == PMU_EVENT_PRINTED;
    struct pmu_event_series series = {
        on_core.count ? pmu_buffer_text(&on_core) : name, pmu_text(catalog, event->unit),
        is_printed ? PMU_SERIES_PRINTED : PMU_SERIES_COUNTED,
        is_printed && loader->has_counted_events && is_remark(pmu_span_of(name))};
    double scale = 1;
    PMU_TRY(pmu_series_table_add(&loader->aggregate->series, series, &amount.series, &scale));
    amount.value *= scale;
    amount.spread *= scale;
    amount.group = event->group;
    bool is_rate = is_printed && is_of_row_time && amount.parts && adds_over_places(&series);
    if (!is_rate || !join_rate(loader, id, &amount))
        pmu_vec_push(&loader->aggregate->amounts, amount);
    return NULL;
}

// Once for each row, however many events and places have a count in the slice.
static void add_slice_time(struct loader *loader, pmu_tuple row, const struct slice *slice)
{
    if ((*pmu_map_slot(&loader->timed, pmu_pair(row, (uint32_t)(slice - loader->slices.at))))++)
        return;
    struct pmu_amount elapsed =
        pmu_elapsed_amount(&loader->aggregate->series, (double)slice->length / 1e9);
    elapsed.row = row;
    pmu_vec_push(&loader->aggregate->amounts, elapsed);
}

static struct pmu_error *add_site(struct loader *loader, const struct pmu_count_site *site,
                                  struct pmu_amount amount)
{
    const struct slice *slice = slice_of(loader, site);
    pmu_aggregate_add_row(loader->aggregate, amount.row);
    PMU_TRY(add_amount(loader, site->event, amount, !(slice && loader->interval)));
    if (slice)
        add_slice_time(loader, amount.row, slice);
    return NULL;
}

static bool has_event(const struct pmu_catalog *catalog, const char *name)
{
    for (pmu_id id = 1; id < catalog->events.count; id++)
        if (strcmp(pmu_text(catalog, catalog->events.at[id].name), name) == 0)
            return true;
    return false;
}

// What the command used is known only for a whole run. perf may have counted it as an event too.
static struct pmu_error *add_usage(struct pmu_aggregate *aggregate, const struct pmu_run *run,
                                   pmu_tuple tags)
{
    if (aggregate->tuples.dimensions != PMU_BIT(PMU_DIMENSION_TAG))
        return NULL;
    for (const struct pmu_usage_fact *fact = pmu_usage_facts; fact->key; fact++) {
        double value = 0, scale = 1;
        if (!pmu_run_fact_real(run, fact->key, &value) || has_event(&run->catalog, fact->key))
            continue;
        uint32_t series = 0;
        PMU_TRY(pmu_series_table_add(
            &aggregate->series, (struct pmu_event_series){fact->key, fact->unit}, &series, &scale));
        struct pmu_amount amount = pmu_amount_of(series, value * scale);
        amount.row = tags;
        pmu_aggregate_add_row(aggregate, tags);
        pmu_vec_push(&aggregate->amounts, amount);
    }
    return NULL;
}

// By the string of an event's name. To be freed.
static bool *find_sampled_names(const struct pmu_run *run, bool *has_any)
{
    bool *is_sampled = pmu_alloc(run->catalog.strings.count + 1, sizeof(*is_sampled));
    for (pmu_id id = 1; id < run->catalog.events.count; id++)
        if (run->catalog.events.at[id].kind == PMU_EVENT_SAMPLED && !pmu_run_lacks_event(run, id))
            *has_any = is_sampled[run->catalog.events.at[id].name] = true;
    return is_sampled;
}

struct pmu_error *pmu_count_sums_finish(struct pmu_count_sums *sums,
                                        struct pmu_aggregate *aggregate, const struct pmu_run *run,
                                        pmu_tuple tags, uint64_t interval)
{
    PMU_AUTO(loader_deinit) struct loader loader = {aggregate, run, interval};
    pmu_vec_reserve(&loader.slices, 0);
    find_slices(run, sums, &loader.slices);
    pmu_each (site, &sums->sites)
        loader.has_counted_events |= run->catalog.events.at[site->event].kind != PMU_EVENT_PRINTED;
    // The slices of a log run a little longer than was asked for.
    if (interval && loader.slices.count && loader.slices.at[0].length / 3 > interval / 2)
        pmu_notes_warn(&aggregate->notes, "the counts are of intervals longer than --interval, so "
                                          "each row covers one of those");
    bool has_rows = false;
    PMU_AUTO_FREE bool *is_sampled = find_sampled_names(run, &has_rows);
    const char *absent_key = NULL;
    for (size_t i = 0; i < sums->sites.count; i++) {
        const struct pmu_count_site *site = &sums->sites.at[i];
        sums->sums.at[i].row = PMU_NOT_FOUND;
        if (is_sampled[run->catalog.events.at[site->event].name])
            continue;
        pmu_tuple tuple = tuple_of_site(&loader, site);
        const char *key = absent_key_of(&aggregate->tuples, tuple);
        if (!key)
            sums->sums.at[i].row = pmu_tuples_join(&aggregate->tuples, tags, tuple);
        else if (sums->sums.at[i].parts)
            absent_key = key;
        has_rows |= !key;
    }
    for (size_t i = 0; i < sums->sites.count; i++) {
        if (sums->sums.at[i].row == PMU_NOT_FOUND)
            continue;
        if (pmu_is_counted_elsewhere(sums, run, i))
            pmu_notes_add(&aggregate->notes, "counts_included_in_others", 1);
        else
            PMU_TRY(add_site(&loader, &sums->sites.at[i], sums->sums.at[i]));
    }
    if (absent_key && !has_rows)
        return pmu_misuse("these counts are not split by '%s'; record samples, or count with -I "
                          "for time and -A for cpu",
                          absent_key);
    if (absent_key)
        pmu_notes_warn(&aggregate->notes, "counts that are not split by '%s' are left out",
                       absent_key);
    return add_usage(aggregate, run, tags);
}
