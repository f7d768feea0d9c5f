// Writes a recording with known contents and names, from a description on standard input.
//
//   run [TAG=VALUE]...              starts a run; the first needs no such line
//   fact KEY VALUE                  says something of the run, such as its elapsed time
//   event NAME [UNIT]               declares an event, which need not get a sample
//   count EVENT VALUE [MS]          its counted total, or that of the interval that ends at MS
//   loss REASON AMOUNT              what the run has lost
//   code FRAME HEX                  the x86-64 code of a function; before it is used
//   line FRAME SIZE FILE N [NAME]...  the source line of some of that code, and what is inlined
//   source FILE TEXT                a source file, with | for a newline
//   FRAME[;FRAME]... [KEY=VALUE]... samples with that stack, outermost first
//
// A frame is [MODULE`]NAME[@QUALIFIER][+OFFSET]; a name such as 0x40 is an address without a
// symbol. The keys are n (how many), event, period, comm, pid, tid, cpu, ms, flags, daddr, dsym,
// src and latency. In names and in the values of tags, %XX stands for a byte.
#include <elf.h>
#include <stdio.h>
#include <unistd.h>

#include "libtrace/model/names.h"
#include "libtrace/stream/writer.h"

enum {
    FUNCTION_SPACING = 0x1000,
    START_TIME = 1000000000,
};

struct maker {
    struct pmu_sink *writer;
    struct pmu_run *run;
    struct pmu_batch batch;
    struct pmu_strings functions; // numbered across runs, so that each keeps its offset
    struct pmu_map size_of_function;
    pmu_fields fields;
    bool has_begun;
};

static void check(struct pmu_error *error)
{
    if (error) {
        fprintf(stderr, "make-profile: %s\n", error->message);
        exit(1);
    }
}

static uint64_t number_of(struct pmu_span text)
{
    uint64_t value = 0;
    if (!(pmu_span_starts(text, "0x") ? pmu_parse_hex : pmu_parse_u64)(text, &value))
        check(pmu_fail("'%.*s' is not a number", PMU_SPAN_ARGS(text)));
    return value;
}

// To be freed.
static char *decode(struct pmu_span text)
{
    PMU_AUTO_BUFFER plain = {0};
    for (uint64_t byte; text.size;) {
        bool is_code =
            text.size > 2 && text.at[0] == '%' && pmu_parse_hex(pmu_span(text.at + 1, 2), &byte);
        pmu_put_char(&plain, (char)(is_code ? (int)byte : text.at[0]));
        text = pmu_span_after(text, is_code ? 3 : 1);
    }
    return pmu_span_copy(pmu_buffer_span(&plain));
}

static pmu_id intern_name(struct pmu_catalog *catalog, struct pmu_span text)
{
    PMU_AUTO_FREE char *name = decode(text);
    return pmu_intern(catalog, pmu_span_of(name));
}

static struct pmu_span value_in(struct pmu_span words, const char *key, const char *otherwise)
{
    for (struct pmu_span word; (word = pmu_span_take_word(&words)).size;) {
        if (pmu_span_take(&word, key) && pmu_span_take(&word, "="))
            return word;
    }
    return pmu_span_of(otherwise);
}

static uint64_t number_in(struct pmu_span words, const char *key, const char *otherwise)
{
    return number_of(value_in(words, key, otherwise));
}

static void flush(struct maker *maker)
{
    if (!maker->has_begun)
        check(pmu_send_begin(maker->writer, maker->run));
    maker->has_begun = true;
    check(pmu_send_samples(maker->writer, maker->run, &maker->batch));
    pmu_batch_reset(&maker->batch, maker->fields);
}

static void end_run(struct maker *maker)
{
    if (!maker->run)
        return;
    flush(maker);
    check(pmu_send_end(maker->writer, maker->run));
    pmu_run_destroy(maker->run);
}

static void start_run(struct maker *maker, struct pmu_span tags)
{
    end_run(maker);
    maker->run = pmu_run_create();
    maker->has_begun = false;
    pmu_batch_reset(&maker->batch, maker->fields);
    pmu_run_set_fact(maker->run, PMU_FACT_SYMBOLIZED, "all");
    pmu_run_set_fact(maker->run, PMU_FACT_START_TIME, "%d", START_TIME);
    pmu_run_set_fact(maker->run, PMU_FACT_CORE_OF_CPU, "0,0,1,1");
    pmu_run_set_fact(maker->run, PMU_FACT_SOCKET_OF_CPU, "0,0,0,-1");
    for (struct pmu_span word, key, value; (word = pmu_span_take_word(&tags)).size;) {
        pmu_span_cut(word, '=', &key, &value);
        PMU_AUTO_FREE char *key_text = pmu_span_copy(key);
        PMU_AUTO_FREE char *value_text = decode(value);
        pmu_run_set_tag(maker->run, key_text, value_text);
    }
}

static pmu_id event_named(struct maker *maker, struct pmu_span name, struct pmu_span unit)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    struct pmu_event event = {maker->fields, .name = intern_name(catalog, name),
                              .unit = pmu_intern(catalog, unit)};
    for (pmu_id id = 1; id < catalog->events.count; id++) {
        if (catalog->events.at[id].name == event.name)
            return id;
    }
    return pmu_set_intern(&catalog->events, &event);
}

static pmu_id module_named(struct pmu_catalog *catalog, struct pmu_span name)
{
    pmu_id text = intern_name(catalog, name);
    bool is_kernel = pmu_span_is(name, "[kernel]");
    pmu_id module =
        pmu_set_intern(&catalog->modules,
                       &(struct pmu_module){.name = text,
                                            .path = text,
                                            .kind = PMU_MODULE_PRINTED,
                                            .mode = is_kernel ? PMU_MODE_KERNEL : PMU_MODE_USER});
    pmu_set_intern(&catalog->images, &(struct pmu_image){module, PMU_IMAGE_VERIFIED,
                                                         .machine = EM_X86_64, .bits = 64});
    return module;
}

// `size` is that of the function's code, if that is being given.
static pmu_id location_of(struct maker *maker, struct pmu_span frame, uint64_t size)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    struct pmu_span function, offset, module_name, name, qualifier;
    bool has_offset = pmu_span_cut(frame, '+', &function, &offset);
    if (!pmu_span_cut(function, '`', &module_name, &name)) {
        module_name = pmu_span_of("app");
        name = function;
    }
    pmu_span_cut(name, '@', &name, &qualifier);
    pmu_id module = module_named(catalog, module_name);
    if (pmu_span_starts(name, "0x"))
        return pmu_intern_location(catalog, module, number_of(name), PMU_AT_INSTRUCTION);

    uint64_t start = (uint64_t)pmu_strings_intern(&maker->functions, function) * FUNCTION_SPACING;
    uint64_t *known_size = pmu_map_slot(&maker->size_of_function, start);
    *known_size = size ? size : *known_size;
    struct pmu_symbol symbol = {start, *known_size, module, intern_name(catalog, name),
                                intern_name(catalog, qualifier)};
    start += has_offset ? number_of(offset) : 0;
    pmu_id location = pmu_intern_location(catalog, module, start, PMU_AT_INSTRUCTION);
    pmu_set_intern(&catalog->namings,
                   &(struct pmu_naming){location, pmu_set_intern(&catalog->symbols, &symbol),
                                        pmu_scope_at(maker->run, module, start)});
    return location;
}

static struct pmu_location place_of(struct maker *maker, struct pmu_span frame, uint64_t size)
{
    pmu_id location = location_of(maker, frame, size);
    return maker->run->catalog.locations.at[location];
}

static void add_code(struct maker *maker, struct pmu_span words)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    struct pmu_span frame = pmu_span_take_word(&words);
    PMU_AUTO_BUFFER bytes = {0};
    for (struct pmu_span word; (word = pmu_span_take_word(&words)).size;) {
        for (uint64_t byte; pmu_parse_hex(pmu_span_head(word, 2), &byte);) {
            pmu_put_char(&bytes, (char)byte);
            word = pmu_span_after(word, 2);
        }
    }
    struct pmu_location place = place_of(maker, frame, bytes.count);
    pmu_vec_push(&catalog->code,
                 (struct pmu_code){pmu_arena_copy(&catalog->arena, pmu_buffer_span(&bytes)),
                                   place.offset, place.module});
}

static void add_line(struct maker *maker, struct pmu_span words)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    struct pmu_location place = place_of(maker, pmu_span_take_word(&words), 0);
    uint64_t size = number_of(pmu_span_take_word(&words));
    struct pmu_scope scope = {.file = pmu_intern(catalog, pmu_span_take_word(&words))};
    scope.line = (uint32_t)number_of(pmu_span_take_word(&words));
    pmu_id id = pmu_set_intern(&catalog->scopes, &scope);
    // Further words name the functions that are inlined there, from the outermost.
    for (struct pmu_span word; (word = pmu_span_take_word(&words)).size;) {
        scope.function = pmu_intern(catalog, word);
        scope.outer = id;
        id = pmu_set_intern(&catalog->scopes, &scope);
    }
    pmu_vec_push(&catalog->code_lines,
                 (struct pmu_code_line){place.offset, size, place.module, id});
}

static void add_source(struct maker *maker, struct pmu_span words)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    pmu_id file = pmu_intern(catalog, pmu_span_take_word(&words));
    PMU_AUTO_FREE char *text = pmu_span_copy(words);
    for (char *bar = text; (bar = strchr(bar, '|'));)
        *bar = '\n';
    pmu_vec_push(&catalog->sources,
                 (struct pmu_source){pmu_arena_copy(&catalog->arena, pmu_span_of(text)), file});
}

static void add_samples(struct maker *maker, struct pmu_span stack, struct pmu_span words)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    struct pmu_span frame, variable = value_in(words, "dsym", "");
    pmu_id chain = 0;
    while (pmu_span_cut(stack, ';', &frame, &stack))
        chain = pmu_intern_frame(catalog, location_of(maker, frame, 0), chain);
    struct pmu_thread thread = {(uint32_t)number_in(words, "pid", "100"),
                                (uint32_t)number_in(words, "tid", "100"),
                                intern_name(catalog, value_in(words, "comm", "app"))};
    struct pmu_batch *batch = &maker->batch;
    for (uint64_t left = number_in(words, "n", "1"); left > 0; left--) {
        size_t row = pmu_batch_add(batch);
        batch->event[row] = event_named(maker, value_in(words, "event", "cycles"), pmu_span("", 0));
        batch->thread[row] = pmu_set_intern(&catalog->threads, &thread);
        batch->location[row] = location_of(maker, frame, 0);
        batch->chain[row] = chain;
        batch->period[row] = number_in(words, "period", "10");
        batch->time[row] = START_TIME + 1000000 * number_in(words, "ms", "0");
        batch->cpu[row] = (uint32_t)number_in(words, "cpu", "0");
        batch->flags[row] = (uint32_t)number_in(words, "flags", "0");
        if (pmu_batch_has(batch, PMU_FIELD_LATENCY)) {
            batch->data_address[row] = number_in(words, "daddr", "0");
            batch->data_location[row] = variable.size ? location_of(maker, variable, 0) : 0;
            batch->data_source[row] = number_in(words, "src", "0");
            batch->latency[row] = number_in(words, "latency", "0");
        }
        if (pmu_batch_is_full(batch))
            flush(maker);
    }
}

static void add_count(struct maker *maker, struct pmu_span words)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    struct pmu_event event = {.name = pmu_intern(catalog, pmu_span_take_word(&words)),
                              .kind = PMU_EVENT_COUNTED};
    struct pmu_count count = {.value.digits = strtoll(words.at, NULL, 10),
                              .event = pmu_set_intern(&catalog->events, &event),
                              .cpu = PMU_ABSENT};
    pmu_span_take_word(&words);
    if (pmu_span_trim(words).size) {
        count.parts = PMU_COUNT_HAS_TIME;
        count.time = 1000000 * number_of(pmu_span_trim(words));
    }
    flush(maker);
    check(pmu_send_counts(maker->writer, maker->run, &count, 1));
}

static void take_line(struct maker *maker, struct pmu_span words)
{
    struct pmu_span first = pmu_span_take_word(&words);
    if (pmu_span_is(first, "run") || !maker->run)
        start_run(maker, pmu_span_is(first, "run") ? words : pmu_span("", 0));
    if (pmu_span_is(first, "event")) {
        struct pmu_span name = pmu_span_take_word(&words);
        event_named(maker, name, pmu_span_take_word(&words));
    } else if (pmu_span_is(first, "fact")) {
        PMU_AUTO_FREE char *key = pmu_span_copy(pmu_span_take_word(&words));
        pmu_run_set_fact(maker->run, key, "%.*s", PMU_SPAN_ARGS(pmu_span_trim(words)));
    } else if (pmu_span_is(first, "count")) {
        add_count(maker, words);
    } else if (pmu_span_is(first, "loss")) {
        PMU_AUTO_FREE char *reason = pmu_span_copy(pmu_span_take_word(&words));
        pmu_run_add_loss(maker->run, reason, 0, number_of(pmu_span_trim(words)));
    } else if (pmu_span_is(first, "code")) {
        add_code(maker, words);
    } else if (pmu_span_is(first, "line")) {
        add_line(maker, words);
    } else if (pmu_span_is(first, "source")) {
        add_source(maker, words);
    } else if (first.size && !pmu_span_is(first, "run")) {
        add_samples(maker, first, words);
    }
}

// With any argument, the samples have memory fields.
int main(int argc, __attribute__((unused)) char **argv)
{
    struct pmu_output output = {.fd = STDOUT_FILENO, .name = "standard output"};
    struct pmu_writer_options options = {PMU_DEFAULT_LEVEL};
    struct maker maker = {pmu_writer_create(&options, &output)};
    maker.fields =
        PMU_CORE_FIELDS | PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(FLAGS) | PMU_FIELD(CHAIN);
    if (argc > 1)
        maker.fields |= PMU_FIELD(DATA_ADDRESS) | PMU_FIELD(DATA_LOCATION) |
                        PMU_FIELD(DATA_SOURCE) | PMU_FIELD(LATENCY);
    PMU_AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;)
        take_line(&maker, pmu_span_of(line));
    end_run(&maker);
    check(pmu_send_finish(maker.writer));
    check(pmu_output_flush(&output));
    pmu_sink_destroy(maker.writer);
    pmu_output_deinit(&output);
    pmu_batch_deinit(&maker.batch);
    pmu_strings_deinit(&maker.functions);
    pmu_map_deinit(&maker.size_of_function);
    return 0;
}
