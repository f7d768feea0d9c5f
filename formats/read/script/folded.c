// Folded stacks: "outer;inner;leaf COUNT". A line is one sample, whose period is its count.
#include <inttypes.h>

#include "formats/read/importer.h"
#include "formats/read/number_text.h"
#include "formats/read/script/locations.h"
#include "formats/read/script/words.h"
#include "formats/read/text.h"

struct reader {
    struct pmu_sink *sink;
    struct pmu_script_locator locator;
    struct pmu_batch batch;
    pmu_id event;
    uint64_t stacks, skipped_lines;
    uint64_t doubly_counted; // stacks that end in a number themselves
};

static void reader_deinit(struct reader *reader)
{
    pmu_run_destroy(reader->locator.run);
    pmu_script_locator_deinit(&reader->locator);
    pmu_batch_deinit(&reader->batch);
}

// Comments, prompts and the fences of a paste.
static bool is_noise(struct pmu_span line)
{
    return !line.size || pmu_span_starts(line, "# ") || pmu_span_is(line, "#") ||
           pmu_span_starts(line, "$ ") || pmu_span_starts(line, "```");
}

static bool ends_in_figure(struct pmu_span line)
{
    struct pmu_span last = pmu_take_last_word(&line).text;
    return pmu_span_trim(line).size && pmu_decimal_marks(last);
}

// Some tools write whole counts as "12.0". "12.000" may be twelve thousand.
static bool split_line(struct pmu_span line, struct pmu_span *stack, uint64_t *count)
{
    struct pmu_span whole, fraction;
    pmu_span_cut(pmu_take_last_word(&line).text, '.', &whole, &fraction);
    *stack = pmu_span_trim(line);
    uint64_t part = 0;
    return stack->size && pmu_parse_u64(whole, count) &&
           (!fraction.size ||
            (pmu_parse_u64(fraction, &part) && !part && fraction.size != strlen("000")));
}

static pmu_id locate(struct reader *reader, struct pmu_span name, enum pmu_location_role role)
{
    // "[unknown]" is a name like any other here, so that every frame has a location.
    struct pmu_printed_location printed = {.symbol = name.size ? name : pmu_span_of("[unknown]")};
    return pmu_script_locate(&reader->locator, &printed, 0, role);
}

static struct pmu_error *add_stack(struct reader *reader, struct pmu_span stack, uint64_t count,
                                   uint64_t line_number)
{
    struct pmu_run *run = reader->locator.run;
    struct pmu_batch *batch = &reader->batch;
    reader->doubly_counted += pmu_is_digits(pmu_last_word(stack).text);
    struct pmu_span name;
    pmu_id chain = 0;
    for (size_t depth = 1; pmu_span_cut(stack, ';', &name, &stack); depth++) {
        if (depth == PMU_MAX_CHAIN_DEPTH)
            return pmu_damaged("line %" PRIu64 ": deeper than the limit of %d frames", line_number,
                               PMU_MAX_CHAIN_DEPTH);
        chain = pmu_intern_frame(&run->catalog, locate(reader, name, PMU_AT_RETURN), chain);
    }
    size_t row = pmu_batch_add(batch);
    batch->event[row] = reader->event;
    batch->location[row] = locate(reader, name, PMU_AT_INSTRUCTION);
    batch->chain[row] = chain;
    batch->period[row] = count;
    reader->stacks++;
    if (pmu_batch_is_full(batch)) {
        PMU_TRY(pmu_send_samples(reader->sink, run, batch));
        pmu_batch_reset(batch, batch->fields);
    }
    return NULL;
}

static struct pmu_error *read_line(struct reader *reader, struct pmu_line line)
{
    struct pmu_span text = pmu_span_trim(line.text), stack;
    uint64_t count = 0;
    if (!is_noise(text) && split_line(text, &stack, &count))
        return add_stack(reader, stack, count, line.number);
    bool is_title = !reader->stacks && !pmu_span_contains(text, ";") && !ends_in_figure(text);
    if (!is_noise(text) && !is_title)
        return pmu_damaged(
            "line %" PRIu64 ": a folded stack must end in a blank and a whole number", line.number);
    reader->skipped_lines += text.size > 0;
    return NULL;
}

static struct pmu_error *import(const struct pmu_import *import)
{
    struct pmu_run *run = pmu_run_create();
    PMU_AUTO(reader_deinit) struct reader reader = {.sink = import->sink, .locator.run = run};
    struct pmu_event event = {.name = pmu_intern_text(&run->catalog, "count"),
                              .fields = PMU_FIELD(EVENT) | PMU_FIELD(LOCATION) | PMU_FIELD(PERIOD) |
                                        PMU_FIELD(CHAIN)};
    reader.event = pmu_set_intern(&run->catalog.events, &event);
    pmu_batch_reset(&reader.batch, event.fields);
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_folded_importer.name);
    PMU_TRY(pmu_send_begin(import->sink, run));
    struct pmu_error *error = NULL;
    for (struct pmu_line line; pmu_next_line(import->input, &line, &error);)
        error = read_line(&reader, line);
    PMU_TRY(pmu_import_salvage(import, run, error));
    if (!reader.stacks)
        return pmu_fail("no line is a folded stack, such as 'main;work 12'");
    PMU_TRY(pmu_send_samples(import->sink, run, &reader.batch));
    pmu_run_add_loss(run, "skipped_lines", 0, reader.skipped_lines);
    if (reader.doubly_counted == reader.stacks)
        pmu_run_warn(run,
                     "every folded stack ends in two numbers, as in a difference of two profiles; "
                     "only the last was read as its count");
    return pmu_send_end(import->sink, run);
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    size_t stacks = 0, nested = 0, spaced = 0, others = 0, fractional = 0;
    pmu_each_part (line, head, '\n') {
        struct pmu_span stack;
        bool is_padded = pmu_span_ends(line, " "); // as perf script leaves "app 1234 "
        line = pmu_span_trim(line);
        uint64_t count = 0;
        if (is_noise(line))
            continue;
        if (!split_line(line, &stack, &count) || pmu_span_contains(stack, "\t")) {
            others++;
            fractional += pmu_span_contains(line, ";") && ends_in_figure(line);
            continue;
        }
        stacks++;
        nested += pmu_span_contains(stack, ";");
        spaced += is_padded || pmu_span_contains(stack, " ");
    }
    if (nested && stacks > others)
        return PMU_LIKELY;
    return (stacks && !others && !spaced) || 2 * fractional > stacks + others ? PMU_POSSIBLE
                                                                              : PMU_UNLIKE;
}

const struct pmu_importer pmu_folded_importer = {"folded", true, recognize, import};
