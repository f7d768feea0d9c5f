// The file of hyperfine --export-json.
#include "formats/read/benchmark/results.h"
#include "libtrace/aggregate/amounts.h"

static enum pmu_likeness recognize(struct pmu_span head)
{
    return pmu_has_json_list(head, "results", "command") ? PMU_LIKELY : PMU_UNLIKE;
}

static void describe(struct pmu_run *run, json_t *result, const char *command)
{
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_hyperfine_importer.name);
    pmu_run_set_tag(run, PMU_TAG_COMMAND, command);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(result, "parameters"), name, value) {
        PMU_AUTO_BUFFER text = {0};
        if (json_is_number(value))
            pmu_put_real(&text, json_number_value(value));
        pmu_put_span(&text, pmu_json_text(value));
        pmu_set_parameter(run, pmu_span_of(name), pmu_buffer_span(&text));
    }
}

// A run that a signal ended has null, which does not say which signal.
static void set_exit(struct pmu_run *run, const json_t *code)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_real(&text, json_is_number(code) ? json_number_value(code) : 128);
    pmu_run_set_tag(run, PMU_TAG_EXIT, pmu_buffer_text(&text));
}

// These are means over all runs. Were each run given them, they would seem to have no noise; and
// if only some runs failed, they are of neither kind.
static void add_means(struct pmu_count_builder *builder, const json_t *result)
{
    static const char *const names[][2] = {{"user", "mean_" PMU_FACT_USER_TIME},
                                           {"system", "mean_" PMU_FACT_SYSTEM_TIME}};
    const json_t *codes = json_object_get(result, "exit_codes");
    for (size_t i = 1; i < json_array_size(codes); i++)
        if (!json_equal(json_array_get(codes, i), json_array_get(codes, 0)))
            return;
    for (size_t i = 0; i < PMU_COUNT_OF(names); i++) {
        double seconds = pmu_json_number(json_object_get(result, names[i][0]));
        if (!isnan(seconds))
            pmu_add_result(builder, (struct pmu_result){pmu_span_of(names[i][1]), "s", seconds});
    }
}

static struct pmu_error *read_result(json_t *result, const char *command, struct pmu_sink *sink)
{
    const json_t *times = json_object_get(result, "times");
    const json_t *codes = json_object_get(result, "exit_codes");
    if (!*command)
        return pmu_fail("it has no command");
    if (!json_array_size(times))
        return pmu_fail("it has no list of times");
    if (codes && json_array_size(codes) != json_array_size(times))
        return pmu_fail("it has not as many exit codes as times");
    PMU_AUTO_COUNT_BUILDER builder = {sink};
    for (size_t i = 0; i < json_array_size(times); i++) {
        double seconds = pmu_json_number(json_array_get(times, i));
        if (!(seconds >= 0))
            return pmu_fail("time %zu is no number of seconds", i + 1);
        describe(pmu_count_builder_run(&builder), result, command);
        if (codes)
            set_exit(builder.run, json_array_get(codes, i));
        pmu_count_builder_set_seconds(&builder, PMU_FACT_ELAPSED, seconds);
        pmu_add_result(&builder, (struct pmu_result){pmu_span_of(PMU_ELAPSED_EVENT), "s", seconds});
        if (i == 0)
            add_means(&builder, result);
        PMU_TRY(pmu_count_builder_end(&builder));
    }
    return NULL;
}

// A command may be given twice, to see the noise, and hyperfine then keeps the two apart.
static char *name_command(json_t *result, json_t *seen)
{
    const char *command = pmu_json_text(json_object_get(result, "command")).at;
    PMU_AUTO_FREE char *parameters = json_dumps(json_object_get(result, "parameters"), 0);
    PMU_AUTO_FREE char *identity = pmu_format("%s\n%s", command, parameters ? parameters : "");
    json_int_t times = json_integer_value(json_object_get(seen, identity)) + 1;
    json_object_set_new(seen, identity, json_integer(times));
    return times > 1 ? pmu_format("%s (%lld)", command, (long long)times)
                     : pmu_copy_string(command);
}

static struct pmu_error *read_document(json_t *document, struct pmu_sink *sink)
{
    const json_t *results = json_object_get(document, "results");
    if (!json_array_size(results))
        return pmu_fail("this JSON object has no results of hyperfine");
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        PMU_AUTO_FREE char *command = name_command(result, seen);
        PMU_TRY(pmu_error_within(read_result(result, command, sink), "result %zu", i + 1));
    }
    return NULL;
}

static struct pmu_error *import(const struct pmu_import *import)
{
    return pmu_read_json_documents(import, read_document);
}

const struct pmu_importer pmu_hyperfine_importer = {"hyperfine", true, recognize, import};
