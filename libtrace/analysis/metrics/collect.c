#include "libtrace/analysis/metrics/collect.h"

#include <inttypes.h>

#include "libtrace/analysis/metrics/intake.h"
#include "libtrace/analysis/metrics/matching.h"
#include "libtrace/analysis/profile/keys.h"
#include "libtrace/analysis/profile/profile.h"
#include "libtrace/model/names.h"

struct collector {
    struct pmu_sink sink;
    const struct pmu_collect_options *options;
    struct pmu_readings *readings;
    struct pmu_notes *notes;
    bool has_keys, has_table_keys;
    struct pmu_profile_options profiling;
    struct pmu_strings known_keys;     // the tags and columns that were seen
    uint64_t failed_runs, failed_rows; // that were left out

    // The run at hand.
    struct pmu_sink *profile;
    struct pmu_count_sums counts;
    bool has_table;
};

static struct collector *collector_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct collector, sink);
}

static void add_key(struct collector *collector, const char *key)
{
    struct pmu_readings *readings = collector->readings;
    const char *by = collector->options->by;
    size_t column;
    if ((by && strcmp(key, by) == 0) || pmu_table_find_column(&readings->rows, key, &column))
        return;
    pmu_table_add_column(&readings->rows, (struct pmu_column){key, .role = PMU_COLUMN_KEY});
    if (!pmu_is_builtin_key(key))
        return;
    pmu_list_add(&collector->profiling.keys, pmu_span_of(key));
    enum pmu_facet facet = pmu_key_named(key).facet;
    readings->splits_runs |= facet != PMU_FACET_TIME && facet != PMU_FACET_CPU;
}

// Each kind of core has rows of its own in any case, by the names of its events.
static void add_key_or_core(struct collector *collector, const char *key)
{
    if (strcmp(key, "pmu") == 0)
        collector->readings->shows_cores = true;
    else
        add_key(collector, key);
}

static void adopt_keys(struct collector *collector, const struct pmu_table *table)
{
    pmu_each (column, &table->columns) {
        // Variants are compared over their runs.
        bool is_run = collector->options->by && pmu_column_tells_repeats(table, column);
        if (column->role != PMU_COLUMN_KEY || (column->flags & PMU_COLUMN_HIDDEN) || is_run)
            continue;
        if (pmu_is_profile_table(table))
            add_key_or_core(collector, column->name);
        else
            add_key(collector, column->name);
        collector->has_table_keys = true;
    }
}

static struct pmu_intake intake_of(const struct collector *collector)
{
    return (struct pmu_intake){collector->options, collector->readings, collector->notes};
}

static struct pmu_error *start_profile(struct collector *collector, struct pmu_run *run)
{
    if (collector->profile)
        return NULL;
    if (collector->has_table_keys)
        return pmu_misuse("samples follow a table; say with -s which keys they share");
    PMU_TRY(pmu_profile_create(&collector->profiling, &collector->profile));
    return pmu_send_begin(collector->profile, run);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct collector *collector = collector_of(sink);
    PMU_TRY(start_profile(collector, run));
    return pmu_send_samples(collector->profile, run, batch);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)run;
    struct collector *collector = collector_of(sink);
    for (size_t i = 0; i < count; i++)
        pmu_count_sums_add(&collector->counts, collector->readings, &counts[i]);
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    struct collector *collector = collector_of(sink);
    if (!collector->has_keys)
        adopt_keys(collector, table);
    collector->has_keys = collector->has_table = true;
    pmu_each (column, &table->columns)
        pmu_strings_intern(&collector->known_keys, pmu_span_of(column->name));
    PMU_AUTO(pmu_intake_end) struct pmu_intake intake = intake_of(collector);
    pmu_intake_begin(&intake, run, table);
    PMU_TRY(pmu_intake_table(&intake, table, false));
    collector->failed_runs += intake.failed_runs;
    collector->failed_rows += intake.failed_rows;
    return NULL;
}

static bool has_sampled_event(const struct pmu_run *run)
{
    for (pmu_id id = 1; id < run->catalog.events.count; id++)
        if (run->catalog.events.at[id].kind == PMU_EVENT_SAMPLED && !pmu_run_lacks_event(run, id))
            return true;
    return false;
}

// Text may name an event without its periods. A recording that lacks them warns of that itself, and
// a tracepoint's are 1.
static void warn_of_unprinted_periods(struct collector *collector, const struct pmu_run *run)
{
    for (pmu_id id = 1; id < run->catalog.events.count; id++) {
        const struct pmu_event *event = &run->catalog.events.at[id];
        const char *name = pmu_text(&run->catalog, event->name);
        if (event->kind == PMU_EVENT_SAMPLED && !(event->fields & PMU_FIELD(PERIOD)) &&
            !event->attr && strcmp(name, "samples") != 0 &&
            !pmu_event_is_tracepoint(pmu_span_of(name)) && !pmu_run_lacks_event(run, id))
            pmu_notes_warn(collector->notes,
                           "the samples of %s have no periods, so its total is their number; "
                           "print them with perf script -F +period",
                           name);
    }
}

static struct pmu_error *take_run(struct collector *collector, struct pmu_run *run)
{
    PMU_AUTO(pmu_intake_end) struct pmu_intake intake = intake_of(collector);
    if (pmu_intake_has_failed(&intake, pmu_run_tag(run, PMU_TAG_EXIT))) {
        collector->failed_runs += !collector->has_table;
        if (!collector->has_table) {
            intake.run = run;
            pmu_intake_failure(&intake, NULL);
        }
        return NULL;
    }
    pmu_intake_begin(&intake, run, NULL);
    if (!collector->profile && !has_sampled_event(run))
        return pmu_intake_counts(&intake, &collector->counts, NULL);

    PMU_AUTO_TABLE profile = {0};
    PMU_TRY(start_profile(collector, run));
    PMU_TRY(pmu_send_end(collector->profile, run));
    PMU_TRY(pmu_profile_table(collector->profile, &profile));
    pmu_notes_merge_warnings(collector->notes, &profile.notes);
    warn_of_unprinted_periods(collector, run);
    PMU_TRY(pmu_intake_table(&intake, &profile, true));
    return pmu_intake_counts(&intake, &collector->counts, &profile);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct collector *collector = collector_of(sink);
    collector->has_keys = true;
    pmu_each (remark, &run->catalog.remarks)
        if (remark->kind == PMU_REMARK_TAG)
            pmu_strings_intern(&collector->known_keys,
                               pmu_span_of(pmu_text(&run->catalog, remark->key)));
    struct pmu_error *error = take_run(collector, run);
    pmu_sink_destroy(PMU_TAKE(collector->profile));
    pmu_count_sums_deinit(&collector->counts);
    collector->counts = (struct pmu_count_sums){0};
    collector->has_table = false;
    return error;
}

static struct pmu_error *check_key(const struct collector *collector, const char *key)
{
    if (!key || !pmu_key_is_of_run(key) ||
        pmu_strings_find(&collector->known_keys, pmu_span_of(key)) != PMU_NOT_FOUND)
        return NULL;
    struct pmu_suggestion suggestion = {.typed = key};
    pmu_each (known, &collector->known_keys)
        pmu_suggestion_offer(&suggestion, known->at);
    pmu_offer_builtin_keys(&suggestion);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("unknown key '%s': it is not built in, and no run has such a tag%s", key,
                      *hint ? hint : "; label runs with --tag, or use 'file'");
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct collector *collector = collector_of(sink);
    struct pmu_readings *readings = collector->readings;
    if ((collector->failed_runs || collector->failed_rows) && !readings->runs.count)
        return pmu_fail("the workload failed in every run; --where exit=STATUS takes such runs");
    pmu_each (column, &readings->rows.columns)
        PMU_TRY(check_key(collector, column->name));
    PMU_TRY(check_key(collector, collector->options->by));
    if (collector->failed_rows)
        pmu_notes_warn(collector->notes,
                       "%" PRIu64 " rows of runs that failed are left out; --where exit=STATUS "
                       "keeps them",
                       collector->failed_rows);
    if (collector->failed_runs) {
        pmu_notes_warn(collector->notes,
                       "%" PRIu64 " %s left out because the workload failed; --where exit=STATUS "
                       "takes such runs",
                       collector->failed_runs, collector->failed_runs == 1 ? "run is" : "runs are");
    }
    pmu_match_functions(readings, collector->notes);
    pmu_readings_settle(readings);
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct collector *collector = collector_of(sink);
    pmu_sink_destroy(collector->profile);
    pmu_count_sums_deinit(&collector->counts);
    pmu_list_deinit(&collector->profiling.keys);
    pmu_strings_deinit(&collector->known_keys);
    free(collector);
}

struct pmu_error *pmu_collector_create(const struct pmu_collect_options *options,
                                       struct pmu_readings *readings, struct pmu_notes *notes,
                                       struct pmu_sink **sink)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    if (options->by && strcmp(options->by, "pmu") == 0)
        return pmu_misuse("--by pmu: each kind of core has rows of its own already");
    struct collector *collector = PMU_NEW(struct collector);
    PMU_AUTO_SINK *created = &collector->sink;
    *collector = (struct collector){{&ops}, options, readings, notes, options->has_keys};
    collector->profiling.interval = options->interval;
    // A profile needs some key, and this one splits nothing.
    pmu_list_add(&collector->profiling.keys, pmu_span_of(PMU_TAG_RUN));
    if (options->by && pmu_is_builtin_key(options->by))
        pmu_list_add(&collector->profiling.keys, pmu_span_of(options->by));
    if (options->interval && !pmu_list_has(&options->keys, "time"))
        add_key(collector, "time");
    pmu_each (key, &options->keys)
        add_key_or_core(collector, *key);
    pmu_table_add_column(&readings->variants, (struct pmu_column){options->by ? options->by : "",
                                                                  .role = PMU_COLUMN_KEY});

    PMU_AUTO_SINK *profile = NULL;
    PMU_TRY(pmu_profile_create(&collector->profiling, &profile));
    collector->sink.wants = profile->wants;
    *sink = PMU_TAKE(created);
    return NULL;
}
