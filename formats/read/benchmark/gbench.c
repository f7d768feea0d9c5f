#include "formats/read/benchmark/gbench.h"

#include "libtrace/aggregate/amounts.h"
#include "libtrace/metrics/event.h"

#define NO_COUNTERS                                                                    \
    "real_time cpu_time iterations threads repetitions repetition_index family_index " \
    "per_family_instance_index"

static struct pmu_span text_at(const json_t *row, const char *key)
{
    return pmu_json_text(json_object_get(row, key));
}

static double number_at(const json_t *row, const char *key)
{
    return pmu_json_number(json_object_get(row, key));
}

// ---- Repeats and aggregates ----

struct document {
    json_t *context;
    const char *source;
    struct pmu_sink *sink;
    json_t *row_of_name;   // the first row of each name
    json_t *has_repeats;   // by benchmark
    uint64_t summary_rows; // not yet accounted for
    uint64_t skipped;
    const char *meanless; // a benchmark with neither repeats nor a mean, or NULL
};

static json_t *row_named(const struct document *document, struct pmu_span benchmark,
                         const char *suffix)
{
    PMU_AUTO_FREE char *name = pmu_format("%.*s%s", PMU_SPAN_ARGS(benchmark), suffix);
    return json_object_get(document->row_of_name, name);
}

// A benchmark's own name may end in _mean. Aggregates come as a set, with one number of iterations.
static bool is_aggregate_of(const struct document *document, const json_t *row,
                            struct pmu_span benchmark)
{
    double iterations = number_at(row, "iterations");
    const json_t *mean = row_named(document, benchmark, "_mean");
    const json_t *deviation = row_named(document, benchmark, "_stddev");
    return mean && deviation && number_at(mean, "iterations") == iterations &&
           number_at(deviation, "iterations") == iterations;
}

// Gives a row of the CSV, or of older JSON, the members that say what it is.
static void infer_type(const struct document *document, json_t *row)
{
    struct pmu_span name = text_at(row, "name"), benchmark, statistic;
    bool is_aggregate = false;
    for (struct pmu_span rest = name;
         !is_aggregate && pmu_span_cut_last(rest, '_', &benchmark, &statistic); rest = benchmark) {
        statistic = pmu_span_after(name, benchmark.size + 1);
        is_aggregate = pmu_span_is_one_of(statistic, "BigO RMS")
                           ? !(number_at(row, "iterations") > 0)
                           : is_aggregate_of(document, row, benchmark);
    }
    json_object_set_new(row, "run_type", json_string(is_aggregate ? "aggregate" : "iteration"));
    if (!is_aggregate)
        return;
    json_object_set_new(row, "run_name", json_stringn_nocheck(benchmark.at, benchmark.size));
    json_object_set_new(row, "aggregate_name", json_stringn_nocheck(statistic.at, statistic.size));
}

static bool is_repeat(const json_t *row)
{
    return !pmu_span_is(text_at(row, "run_type"), "aggregate");
}

static struct pmu_span benchmark_of(const json_t *row)
{
    return text_at(row, text_at(row, "run_name").size ? "run_name" : "name");
}

// ---- Tags ----

// The parts of a name that say how it was measured. They stay in the name.
static bool is_setting(struct pmu_span key)
{
    return pmu_span_is_one_of(key, "iterations repeats min_time min_warmup_time");
}

// As in BM_copy<int>/1024/stride:8/real_time/threads:2.
static void tag_by_name(struct pmu_run *run, struct pmu_span name)
{
    PMU_AUTO_BUFFER benchmark = {0};
    unsigned position = 0;
    pmu_run_set_tag(run, PMU_TAG_BENCHMARK, ""); // so that it is the first, and no argument's name
    pmu_each_part (part, name, '/') {
        struct pmu_span key, value;
        if (!pmu_span_cut_last(part, ':', &key, &value)) {
            key = pmu_span("", 0);
            value = part;
        }
        bool is_number = pmu_is_digits(pmu_span_after(value, pmu_span_starts(value, "-")));
        if (!benchmark.count || !is_number || is_setting(key)) {
            pmu_putf(&benchmark, "%s%.*s", benchmark.count ? "/" : "", PMU_SPAN_ARGS(part));
            continue;
        }
        PMU_AUTO_FREE char *unnamed = ++position > 1 ? pmu_format("arg%u", position) : NULL;
        pmu_set_parameter(run, key.size ? key : pmu_span_of(unnamed ? unnamed : "arg"), value);
    }
    pmu_run_set_tag(run, PMU_TAG_BENCHMARK, pmu_buffer_text(&benchmark));
}

static void tag_by_object(struct pmu_run *run, json_t *object)
{
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (object, name, member) {
        struct pmu_span key = pmu_span_of(name), value = pmu_json_text(member);
        if (!value.size)
            continue;
        if (pmu_span_is(key, "host_name"))
            pmu_run_set_tag(run, PMU_TAG_HOST, value.at);
        else if (pmu_span_is(key, "executable"))
            pmu_run_set_tag(run, PMU_TAG_COMMAND, value.at);
        else if (pmu_span_is_one_of(key, "date library_* aslr_enabled"))
            pmu_run_set_fact(run, key.at, "%s", value.at);
        else
            pmu_set_parameter(run, key, value);
    }
}

static void describe(struct document *document, struct pmu_run *run, const json_t *row)
{
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", document->source);
    tag_by_name(run, benchmark_of(row));
    tag_by_object(run, json_object_get(row, "tags"));
    tag_by_object(run, document->context);
    pmu_run_set_tag(run, PMU_TAG_EXIT, "0");
    if (text_at(row, "label").size)
        pmu_run_set_fact(run, "label", "%s", text_at(row, "label").at);
    pmu_run_add_loss(run, PMU_LOSS_SUMMARY, 0, document->summary_rows);
    pmu_run_add_loss(run, "skipped_benchmarks", 0, document->skipped);
    document->summary_rows = document->skipped = 0;
    if (document->meanless)
        pmu_run_warn(run, "a benchmark with neither repeats nor a mean is left out: %s",
                     document->meanless);
}

// ---- Figures ----

// `deviation` is the row of standard deviations over `repeats`, or NULL.
static struct pmu_error *add_figures(struct pmu_count_builder *builder, json_t *row,
                                     const json_t *deviation, double repeats)
{
    struct pmu_span unit = text_at(row, "time_unit");
    double seconds = pmu_seconds_in(unit.size ? unit.at : "ns");
    if (seconds == 0)
        return pmu_fail("'%s' is no unit of time", unit.at);
    static const char *const times[][2] = {{"real_time", PMU_ELAPSED_EVENT},
                                           {"cpu_time", "cpu_time"}};
    for (size_t i = 0; i < PMU_COUNT_OF(times); i++) {
        double time = seconds * number_at(row, times[i][0]);
        double error = seconds * number_at(deviation, times[i][0]) / sqrt(repeats);
        pmu_add_result(builder, (struct pmu_result){pmu_span_of(times[i][1]), "s", time, error});
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (row, name, value) {
        struct pmu_result counter = {pmu_span_of(name), NULL, pmu_json_number(value),
                                     number_at(deviation, name) / sqrt(repeats)};
        if ((json_is_number(value) || json_is_null(value)) &&
            !pmu_span_is_one_of(counter.name, NO_COUNTERS))
            pmu_add_result(builder, counter);
    }
    return NULL;
}

static struct pmu_error *send_row(struct document *document, json_t *row, json_t *deviation)
{
    PMU_AUTO_COUNT_BUILDER builder = {document->sink};
    struct pmu_run *run = pmu_count_builder_run(&builder);
    describe(document, run, row);
    if (json_is_true(json_object_get(row, "error_occurred"))) {
        pmu_run_warn(run, "%s failed: %s", benchmark_of(row).at, text_at(row, "error_message").at);
        pmu_run_set_tag(run, PMU_TAG_EXIT, "1");
        return pmu_count_builder_end(&builder);
    }
    // The iterations of an aggregate are its repeats.
    double iterations = number_at(row, "iterations");
    if (iterations > 0 && (is_repeat(row) || deviation))
        pmu_run_set_fact(run, is_repeat(row) ? PMU_FACT_ITERATIONS : PMU_FACT_REPEATS, "%.0f",
                         iterations);
    PMU_TRY(add_figures(&builder, row, deviation, iterations));
    return pmu_count_builder_end(&builder);
}

// ---- The whole ----

static bool is_skipped(const json_t *row)
{
    return json_is_true(json_object_get(row, "skipped"));
}

// A mean stands in only for repeats that are not there.
static bool is_used(const struct document *document, const json_t *row)
{
    return is_repeat(row) ? !is_skipped(row)
                          : pmu_span_is(text_at(row, "aggregate_name"), "mean") &&
                                !json_object_get(document->has_repeats, benchmark_of(row).at);
}

// It follows its mean, before any row that is not of the same aggregates.
static json_t *find_deviation(const json_t *rows, size_t mean)
{
    struct pmu_span benchmark = benchmark_of(json_array_get(rows, mean));
    for (json_t *row; (row = json_array_get(rows, ++mean)) && !is_repeat(row) &&
                      pmu_span_equal(benchmark_of(row), benchmark) &&
                      !pmu_span_is(text_at(row, "aggregate_name"), "mean");)
        if (pmu_span_is(text_at(row, "aggregate_name"), "stddev"))
            return row;
    return NULL;
}

static struct pmu_error *survey(struct document *document, json_t *rows)
{
    size_t used = 0;
    json_t *row = NULL;
    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        if (!text_at(row, "name").size)
            return pmu_fail("benchmark %zu has no name", i + 1);
        if (!row_named(document, text_at(row, "name"), ""))
            json_object_set_nocheck(document->row_of_name, text_at(row, "name").at, row);
    }
    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        if (!pmu_span_is_one_of(text_at(row, "run_type"), "iteration aggregate"))
            infer_type(document, row);
        if (is_repeat(row))
            json_object_set_nocheck(document->has_repeats, benchmark_of(row).at, json_true());
    }
    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        used += is_used(document, row);
        document->skipped += is_skipped(row);
        document->summary_rows += !is_repeat(row) && !is_used(document, row);
        if (!pmu_span_is_one_of(text_at(row, "aggregate_name"), "BigO RMS mean") &&
            !json_object_get(document->has_repeats, benchmark_of(row).at) &&
            !row_named(document, benchmark_of(row), "_mean"))
            document->meanless = benchmark_of(row).at;
    }
    return used ? NULL : pmu_fail("no benchmark has a repeat or a mean");
}

struct pmu_error *pmu_send_gbench_rows(json_t *rows, json_t *context, const char *source,
                                       struct pmu_sink *sink)
{
    json_auto_t *row_of_name = json_object();
    json_auto_t *has_repeats = json_object();
    struct document document = {context, source, sink, row_of_name, has_repeats};
    PMU_TRY(survey(&document, rows));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (is_used(&document, row))
            PMU_TRY(pmu_error_within(
                send_row(&document, row, is_repeat(row) ? NULL : find_deviation(rows, i)), "%s",
                text_at(row, "name").at));
    }
    return NULL;
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    return pmu_has_json_list(head, "benchmarks", "cpu_time") ? PMU_LIKELY : PMU_UNLIKE;
}

static struct pmu_error *read_document(json_t *document, struct pmu_sink *sink)
{
    json_t *rows = json_object_get(document, "benchmarks");
    if (!json_is_array(rows))
        return pmu_fail("this JSON object has no results of Google Benchmark");
    return pmu_send_gbench_rows(rows, json_object_get(document, "context"),
                                pmu_gbench_importer.name, sink);
}

static struct pmu_error *import(const struct pmu_import *import)
{
    return pmu_read_json_documents(import, read_document);
}

const struct pmu_importer pmu_gbench_importer = {"gbench", true, recognize, import};
