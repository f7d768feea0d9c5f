// The text of go test -bench.
#include <ctype.h>
#include <inttypes.h>

#include "formats/read/benchmark/results.h"
#include "formats/read/number_text.h"
#include "libtrace/aggregate/amounts.h"

#define NAME_PREFIX "Benchmark"

enum {
    MOST_SETTINGS = 256
};

// ---- Lines ----

// Removes the name that a line starts with, if it has one.
static bool take_name(struct pmu_span *line, struct pmu_span *name)
{
    struct pmu_span rest = *line, word = pmu_span_take_word(&rest);
    if (!pmu_span_take(&word, NAME_PREFIX) || (word.size && islower((unsigned char)word.at[0])))
        return false;
    *name = word;
    *line = rest;
    return true;
}

// The number of iterations, and then a value and its unit.
static bool starts_figures(struct pmu_span text)
{
    struct pmu_span iterations = pmu_span_take_word(&text), value = pmu_span_take_word(&text);
    return pmu_is_digits(iterations) && pmu_decimal_marks(value) && pmu_span_take_word(&text).size;
}

// Removes what a benchmark printed in front of its figures. Go puts tabs between those.
static bool skip_to_figures(struct pmu_span *line)
{
    for (struct pmu_span rest = *line; rest.size; pmu_span_take_word(&rest)) {
        struct pmu_span ahead = rest;
        pmu_span_take_word(&ahead);
        bool has_tab = pmu_span_starts(ahead, "\t");
        pmu_span_take_word(&ahead);
        if (starts_figures(rest) && (has_tab || pmu_span_is(pmu_span_take_word(&ahead), "ns/op"))) {
            *line = rest;
            return true;
        }
    }
    return false;
}

// "key: value", where the key has no blanks or capitals. Logs are indented, but so are pastes.
static bool is_setting(struct pmu_span line, struct pmu_span *key, struct pmu_span *value)
{
    if (!pmu_span_cut(pmu_span_trim(line), ':', key, value) || !key->size ||
        !islower((unsigned char)key->at[0]) || (value->size && !pmu_is_blank(value->at[0])))
        return false;
    for (size_t i = 0; i < key->size; i++)
        if (pmu_is_blank(key->at[i]) || isupper((unsigned char)key->at[i]))
            return false;
    *value = pmu_span_trim(*value);
    return key->at == line.at ? !pmu_span_is_one_of(*key, "panic signal go warning")
                              : pmu_span_is_one_of(*key, "goos goarch pkg cpu");
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    if (!pmu_span_contains(head, " ns/op") && !pmu_span_contains(head, "goos: "))
        return PMU_UNLIKE;
    bool has_name = false;
    pmu_each_part (line, head, '\n') {
        struct pmu_span name;
        has_name |= take_name(&line, &name);
        if (has_name && skip_to_figures(&line))
            return PMU_LIKELY;
    }
    return PMU_UNLIKE;
}

// ---- Runs ----

struct setting {
    struct pmu_span key, value;
};

struct reader {
    struct pmu_count_builder builder;
    struct pmu_strings names; // of all benchmarks that began
    bool are_all_numbered;    // each of those ends in -N
    struct pmu_number_format format;
    PMU_VEC(struct setting) settings;
    struct pmu_span running; // the name of a benchmark whose figures are yet to come; else NULL
};

static void reader_deinit(struct reader *reader)
{
    pmu_strings_deinit(&reader->names);
    pmu_vec_deinit(&reader->settings);
    pmu_count_builder_deinit(&reader->builder);
}

static bool cut_number(struct pmu_span name, struct pmu_span *stem, struct pmu_span *number)
{
    return pmu_span_cut_last(name, '-', stem, number) && pmu_is_digits(*number);
}

// Go appends -N for GOMAXPROCS unless that is 1, and then "Sum/sha-256" has no such number.
static struct pmu_span take_procs(const struct reader *reader, struct pmu_span *name)
{
    struct pmu_span stem, number;
    if (!cut_number(*name, &stem, &number) ||
        (pmu_span_contains(stem, "/") && !reader->are_all_numbered &&
         pmu_strings_find(&reader->names, stem) == PMU_NOT_FOUND))
        return pmu_span_of("1");
    *name = stem;
    return number;
}

static struct pmu_run *begin_run(struct reader *reader, struct pmu_span name)
{
    struct pmu_run *run = pmu_count_builder_run(&reader->builder);
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_go_bench_importer.name);
    pmu_run_set_tag(run, PMU_TAG_BENCHMARK, ""); // so that it is the first, and no key's name
    struct pmu_span procs = take_procs(reader, &name), key, value;
    PMU_AUTO_BUFFER benchmark = {0};
    pmu_each_part (part, name, '/') {
        if (part.at != name.at && pmu_span_cut(part, '=', &key, &value) && key.size)
            pmu_set_parameter(run, key, value);
        else
            pmu_putf(&benchmark, "%s%.*s", part.at != name.at ? "/" : "", PMU_SPAN_ARGS(part));
    }
    pmu_run_set_tag(run, PMU_TAG_BENCHMARK, pmu_buffer_text(&benchmark));
    pmu_set_parameter(run, pmu_span_of("gomaxprocs"), procs);
    pmu_each (setting, &reader->settings) {
        bool is_cpu = pmu_span_is(setting->key, "cpu");
        if (is_cpu)
            pmu_run_set_fact(run, PMU_FACT_CPU, "%.*s", PMU_SPAN_ARGS(setting->value));
        if (setting->value.size)
            pmu_set_parameter(run, is_cpu ? pmu_span_of("cpu_model") : setting->key,
                              setting->value);
    }
    pmu_run_set_tag(run, PMU_TAG_EXIT, "0");
    reader->running = (struct pmu_span){0};
    return run;
}

// Go's own units get the names that Google Benchmark's figures have. A formula cannot hold a name
// with a slash.
static void add_figure(struct reader *reader, double value, struct pmu_span unit)
{
    static const struct {
        const char *go_unit, *name, *unit;
        double scale;
    } known[] = {{"ns/op", PMU_ELAPSED_EVENT, "s", 1e-9},
                 {"sec/op", PMU_ELAPSED_EVENT, "s", 1},
                 {"MB/s", "bytes_per_second", NULL, 1e6},
                 {"B/op", "bytes_per_op", "B", 1}};
    PMU_AUTO_BUFFER name = {0};
    pmu_each_part (part, unit, '/')
        pmu_putf(&name, "%s%.*s", part.at != unit.at ? "_per_" : "", PMU_SPAN_ARGS(part));
    struct pmu_result figure = {pmu_buffer_span(&name), NULL, value};
    for (size_t i = 0; i < PMU_COUNT_OF(known); i++)
        if (pmu_span_is(unit, known[i].go_unit))
            figure = (struct pmu_result){pmu_span_of(known[i].name), known[i].unit,
                                         value * known[i].scale};
    pmu_add_result(&reader->builder, figure);
}

static struct pmu_error *send_figures(struct reader *reader, struct pmu_span name,
                                      struct pmu_span text)
{
    struct pmu_span iterations = pmu_span_take_word(&text);
    pmu_run_set_fact(begin_run(reader, name), PMU_FACT_ITERATIONS, "%.*s",
                     PMU_SPAN_ARGS(iterations));
    for (struct pmu_span number; (number = pmu_span_take_word(&text)).size;) {
        struct pmu_span unit = pmu_span_take_word(&text);
        struct pmu_decimal value = {0};
        bool is_absent = pmu_span_is_one_of(number, "NaN +Inf -Inf");
        if (!unit.size || pmu_decimal_marks(unit) ||
            (!is_absent && pmu_read_number(reader->format, number, '.', &value)))
            return pmu_fail("'%.*s' is not a number with its unit", PMU_SPAN_ARGS(number));
        add_figure(reader, is_absent ? NAN : pmu_decimal_value(value), unit);
    }
    return pmu_count_builder_end(&reader->builder);
}

static struct pmu_error *send_failure(struct reader *reader, struct pmu_span name)
{
    pmu_run_warn(begin_run(reader, name), NAME_PREFIX "%.*s failed, or did not finish",
                 PMU_SPAN_ARGS(name));
    pmu_run_set_tag(reader->builder.run, PMU_TAG_EXIT, "1");
    return pmu_count_builder_end(&reader->builder);
}

// ---- The whole ----

static struct pmu_error *change_setting(struct reader *reader, struct setting setting)
{
    pmu_each (known, &reader->settings) {
        if (pmu_span_equal(known->key, setting.key)) {
            *known = setting;
            return NULL;
        }
    }
    pmu_vec_push(&reader->settings, setting);
    return reader->settings.count > MOST_SETTINGS
               ? pmu_fail("there are more configuration keys than the limit of %d", MOST_SETTINGS)
               : NULL;
}

// Go prints a name and a tab, runs the benchmark, and then prints its figures. So what the
// benchmark prints comes between the two. A name alone on its line is only a heading, from -v.
static struct pmu_error *read_line(struct reader *reader, struct pmu_span line)
{
    struct pmu_span name, before, after;
    struct setting setting;
    if (pmu_span_cut_text(line, "--- FAIL: ", &before, &after) && take_name(&after, &name))
        return send_failure(reader, name);
    if (pmu_span_contains(line, "--- SKIP: " NAME_PREFIX)) {
        reader->running = (struct pmu_span){0};
    } else if (take_name(&line, &name)) {
        if (reader->running.at)
            PMU_TRY(send_failure(reader, reader->running));
        if (starts_figures(line) || skip_to_figures(&line))
            return send_figures(reader, name, line);
        if (pmu_span_contains(line, "\t") || pmu_span_contains(line, "/op"))
            reader->running = name;
    } else if (reader->running.at) {
        if (skip_to_figures(&line))
            return send_figures(reader, reader->running, line);
        if (pmu_span_starts(line, "FAIL"))
            return send_failure(reader, reader->running);
    } else if (is_setting(line, &setting.key, &setting.value)) {
        return change_setting(reader, setting);
    }
    return NULL;
}

static void survey(struct reader *reader, struct pmu_span text)
{
    pmu_each_part (line, text, '\n') {
        struct pmu_span name, stem, number;
        if (!take_name(&line, &name) || !(starts_figures(line) || pmu_span_contains(line, "\t")))
            continue;
        pmu_strings_intern(&reader->names, name);
        reader->are_all_numbered &= cut_number(name, &stem, &number);
        if (starts_figures(line))
            pmu_each_word (word, line)
                pmu_learn_number(&reader->format, word);
    }
}

static struct pmu_error *import(const struct pmu_import *import)
{
    PMU_AUTO_BUFFER text = {0};
    PMU_TRY(pmu_read_all_lines(import->input, &text));
    PMU_AUTO(reader_deinit)
    struct reader reader = {{import->sink},
                            .are_all_numbered = true,
                            .format = pmu_number_format_of(import->options->decimal_mark)};
    survey(&reader, pmu_buffer_span(&text));
    for (struct pmu_text rest = {pmu_buffer_span(&text)}; rest.rest.size;) {
        struct pmu_span line = pmu_text_take_line(&rest);
        PMU_TRY(pmu_error_within(read_line(&reader, line), "line %" PRIu64, rest.line));
    }
    if (reader.running.at)
        PMU_TRY(send_failure(&reader, reader.running));
    return reader.builder.runs_sent ? NULL : pmu_fail("no line has the result of a Go benchmark");
}

const struct pmu_importer pmu_go_bench_importer = {"go-bench", true, recognize, import};
