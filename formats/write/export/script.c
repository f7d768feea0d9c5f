// The default output of perf script, laid out as version 6.1 does. Each thread, event and
// symbol is rendered once, so a sample costs a few numbers and copies.
#include "formats/write/escape.h"
#include "formats/write/export/digits.h"
#include "formats/write/export/exporter.h"
#include "libtrace/aggregate/display_names.h"
#include "libtrace/base/arena.h"
#include "libtrace/model/names.h"
#include "libtrace/tracepoints/fields.h"

enum {
    COMM_COLUMNS = 16,
    TID_COLUMNS = 5,
    CPU_COLUMNS = 3,
    SECOND_COLUMNS = 5,
    MICROSECOND_COLUMNS = 6,
    PERIOD_COLUMNS = 10,
    LAG = 8, // rows
    BIASES = 256,
};

// What is rendered for each row of a dictionary; a NULL span until it is needed.
typedef PMU_VEC(struct pmu_span) renderings;

enum rendering {
    THREAD_ALIGNED,
    THREAD_ABOVE_CHAIN,
    EVENT_NAME,
    SYMBOL_NAME,   // " symbol"
    MODULE_NAME,   // " (dso)\n"
    FRAME,         // a line of a chain
    FRAME_INLINED, // with a line for each function inlined there
    FRAME_UNWOUND, // the same, and a user's caller is shown by the last byte of its call
    RENDERING_COUNT,
};

// How far a module's addresses lie from its offsets, in one thread.
struct bias {
    pmu_id thread, module;
    uint64_t distance;
};

// A number that tends to stay the same from line to line, as it was last spelled.
struct spelling {
    uint64_t value;
    size_t size; // 0 before the first
    char text[PMU_NUMBER_ROOM];
};

struct exporter {
    struct pmu_exporter base;
    const struct pmu_run *run;
    bool is_from_text;
    renderings rendered[RENDERING_COUNT];
    struct pmu_arena arena;
    struct pmu_buffer scratch;
    struct pmu_streamed_names names;
    struct pmu_field_values traces; // the text of the tracepoints in the batch at hand
    struct spelling second, period;
    struct bias biases[BIASES]; // recent ones, in the batch at hand
};

static void put_string(struct pmu_buffer *out, const struct pmu_run *run, pmu_id string)
{
    pmu_put_for_terminal(out, run->catalog.strings.at[string]);
}

static void put_right_aligned(struct pmu_buffer *out, struct pmu_span text, size_t width)
{
    pmu_put_repeated(out, ' ', width - PMU_MIN(width, text.size));
    pmu_put_for_terminal(out, text);
}

// Text may give the pid alone. The kernel gives the tid -1 to a thread that has exited.
static void render_thread(struct pmu_buffer *out, const struct exporter *exporter, pmu_id id,
                          size_t width)
{
    const struct pmu_run *run = exporter->run;
    const struct pmu_thread *thread = &run->catalog.threads.at[id];
    bool has_pid_alone = exporter->is_from_text && thread->tid == PMU_ABSENT;
    int32_t tid = id ? (int32_t)(has_pid_alone ? thread->pid : thread->tid) : -1;
    PMU_AUTO_FREE char *stand_in = pmu_format(":%d", tid);
    put_right_aligned(
        out, pmu_span_of(thread->comm ? pmu_text(&run->catalog, thread->comm) : stand_in), width);
    pmu_putf(out, " %*d ", TID_COLUMNS, tid);
}

static void render_event(struct pmu_buffer *out, const struct pmu_catalog *catalog, pmu_id id)
{
    size_t width = 0;
    pmu_each (event, &catalog->events)
        width = PMU_MAX(width, catalog->strings.at[event->name].size);
    put_right_aligned(out, catalog->strings.at[catalog->events.at[id].name], width);
    pmu_put(out, ": ");
}

// What is printed of a location.
struct shown_location {
    uint64_t offset;
    uint64_t start; // of the symbol
    pmu_id module, symbol;
    bool has_start; // a symbol from text that gave no offsets has neither a start nor a size
};

static inline struct shown_location show_location(const struct pmu_run *run, pmu_id location,
                                                  pmu_id symbol_id)
{
    const struct pmu_location *row = &run->catalog.locations.at[location];
    const struct pmu_symbol *symbol = &run->catalog.symbols.at[symbol_id];
    return (struct shown_location){row->offset, symbol->offset, row->module, symbol_id,
                                   symbol->name && (symbol->offset || symbol->size)};
}

static void render_name(struct pmu_buffer *out, struct pmu_span name)
{
    pmu_put_char(out, ' ');
    pmu_put_for_terminal(out, name.size ? name : pmu_span_of(PMU_UNKNOWN_NAME));
}

static void render_symbol(struct pmu_buffer *out, struct exporter *exporter, pmu_id symbol)
{
    render_name(out, pmu_streamed_name(&exporter->names, &exporter->run->catalog, symbol));
}

static inline void put_offset(struct pmu_buffer *out, const struct shown_location *shown)
{
    if (shown->has_start) {
        pmu_put(out, "+0x");
        pmu_put_aligned_hex(out, shown->offset - shown->start, 0);
    }
}

static void render_module(struct pmu_buffer *out, const struct pmu_run *run, pmu_id id)
{
    const struct pmu_module *module = &run->catalog.modules.at[id];
    pmu_id dso = module->kind == PMU_MODULE_KERNEL || !module->path ? module->name : module->path;
    pmu_put(out, " (");
    if (dso)
        put_string(out, run, dso);
    else
        pmu_put(out, PMU_UNKNOWN_NAME);
    pmu_put(out, ")\n");
}

static void put_frame_address(struct pmu_buffer *out, const struct pmu_module *module,
                              uint64_t offset)
{
    pmu_put_char(out, '\t');
    pmu_put_aligned_hex(out, module->kind == PMU_MODULE_SYMBOLIC ? 0 : offset, PMU_ADDRESS_COLUMNS);
}

static void render_frame(struct pmu_buffer *out, struct exporter *exporter, pmu_id location,
                         enum rendering what)
{
    const struct pmu_run *run = exporter->run;
    struct shown_location shown = show_location(run, location, pmu_naming_of(run, location).symbol);
    const struct pmu_module *module = &run->catalog.modules.at[shown.module];
    shown.offset -= what == FRAME_UNWOUND && module->mode != PMU_MODE_KERNEL &&
                    run->catalog.locations.at[location].role == PMU_AT_RETURN;
    const struct pmu_scope *scopes = run->catalog.scopes.at;
    for (pmu_id scope = what != FRAME ? pmu_naming_of(run, location).scope : 0; scopes[scope].outer;
         scope = scopes[scope].outer) {
        put_frame_address(out, module, shown.offset);
        render_name(out, pmu_strings_get(&run->catalog.strings, scopes[scope].function));
        if (scopes[scope].function)
            put_offset(out, &shown);
        pmu_put(out, " (inlined)\n");
    }
    put_frame_address(out, module, shown.offset);
    render_symbol(out, exporter, shown.symbol);
    put_offset(out, &shown);
    render_module(out, run, shown.module);
}

static struct pmu_span render(struct exporter *exporter, enum rendering what, pmu_id id)
{
    struct pmu_buffer *out = &exporter->scratch;
    out->count = 0;
    if (what == THREAD_ALIGNED || what == THREAD_ABOVE_CHAIN)
        render_thread(out, exporter, id, what == THREAD_ALIGNED ? COMM_COLUMNS : 0);
    else if (what == EVENT_NAME)
        render_event(out, &exporter->run->catalog, id);
    else if (what == SYMBOL_NAME)
        render_symbol(out, exporter, id);
    else if (what == MODULE_NAME)
        render_module(out, exporter->run, id);
    else
        render_frame(out, exporter, id, what);
    return pmu_arena_copy(&exporter->arena, pmu_buffer_span(out));
}

static inline struct pmu_span rendered(struct exporter *exporter, enum rendering what, pmu_id id)
{
    struct pmu_span *known = &exporter->rendered[what].at[id];
    if (!known->at)
        *known = render(exporter, what, id);
    return *known;
}

// A line is written through a pointer, with one check for room.
static inline char *make_room(struct pmu_buffer *out, size_t text_size)
{
    pmu_vec_reserve(out, text_size + 4 * (size_t)PMU_NUMBER_ROOM);
    return out->at + out->count;
}

static inline char *copy(char *at, struct pmu_span text)
{
    return mempcpy(at, text.at, text.size);
}

static inline char *respell(char *at, struct spelling *last, uint64_t value, size_t width)
{
    if (last->value != value || !last->size) {
        last->value = value;
        last->size = (size_t)(pmu_spell_decimal(last->text, value, width, ' ') - last->text);
    }
    return (char *)memcpy(at, last->text, sizeof(last->text)) + last->size;
}

__attribute__((always_inline)) static inline void put_head(struct exporter *exporter,
                                                           const struct pmu_batch *batch,
                                                           size_t row, pmu_fields fields,
                                                           bool has_period)
{
    struct pmu_buffer *out = &exporter->base.output->pending;
    struct pmu_span thread =
        rendered(exporter, fields & PMU_FIELD(CHAIN) ? THREAD_ABOVE_CHAIN : THREAD_ALIGNED,
                 batch->thread[row]);
    struct pmu_span event = rendered(exporter, EVENT_NAME, batch->event[row]);
    char *at = copy(make_room(out, thread.size + event.size), thread);
    if (fields & PMU_FIELD(CPU) && batch->cpu[row] != PMU_ABSENT) {
        *at++ = '[';
        at = copy(pmu_spell_decimal(at, batch->cpu[row], CPU_COLUMNS, '0'), pmu_span_of("] "));
    }
    if (fields & PMU_FIELD(TIME)) {
        uint64_t microseconds = batch->time[row] / 1000;
        at = respell(at, &exporter->second, microseconds / 1000000, SECOND_COLUMNS);
        *at++ = '.';
        at = pmu_spell_short(at, microseconds % 1000000, MICROSECOND_COLUMNS, '0');
        at = copy(at, pmu_span_of(": "));
    }
    if (has_period) {
        at = respell(at, &exporter->period, batch->period[row], PERIOD_COLUMNS);
        *at++ = ' ';
    }
    out->count = (size_t)(copy(at, event) - out->at);
    if (fields & PMU_FIELD(TEXT))
        pmu_put_for_terminal(out, pmu_blob(&batch->text, row));
}

static void put_chain(struct exporter *exporter, const struct pmu_batch *batch, size_t row)
{
    const struct pmu_frame *frames = exporter->run->catalog.frames.at;
    uint32_t flags = pmu_batch_has(batch, PMU_FIELD_FLAGS) ? batch->flags[row] : 0;
    // perf looks for inlined functions only in the chains that it unwinds.
    enum rendering what = flags & PMU_SAMPLE_CHAIN_UNWOUND ? FRAME_UNWOUND
                          : exporter->is_from_text         ? FRAME_INLINED
                                                           : FRAME;
    struct pmu_buffer *out = &exporter->base.output->pending;
    pmu_vec_extend_to(&exporter->rendered[what], exporter->run->catalog.locations.count);
    pmu_put_char(out, '\n');
    if (!(flags & (PMU_SAMPLE_CHAIN_HAS_LEAF | PMU_SAMPLE_CHAIN_EMPTY)))
        pmu_put_span(out, rendered(exporter, what, batch->location[row]));
    for (pmu_id frame = batch->chain[row]; frame; frame = frames[frame].caller)
        pmu_put_span(out, rendered(exporter, what, frames[frame].location));
    pmu_put_char(out, '\n');
}

__attribute__((always_inline)) static inline void put_ip(struct exporter *exporter, pmu_id thread,
                                                         pmu_id location,
                                                         const struct shown_location *shown)
{
    struct pmu_buffer *out = &exporter->base.output->pending;
    struct bias *bias = &exporter->biases[(thread * 8 + shown->module) % BIASES];
    if (bias->thread != thread || bias->module != shown->module) {
        uint64_t address = pmu_recorded_address(exporter->run, thread, location);
        *bias = (struct bias){thread, shown->module, address - shown->offset};
    }
    bool is_made_up = exporter->run->catalog.modules.at[shown->module].kind == PMU_MODULE_SYMBOLIC;
    struct pmu_span symbol = rendered(exporter, SYMBOL_NAME, shown->symbol);
    struct pmu_span module = rendered(exporter, MODULE_NAME, shown->module);
    char *at = make_room(out, symbol.size + module.size);
    *at++ = ' ';
    at = pmu_spell_hex(at, is_made_up ? 0 : shown->offset + bias->distance, PMU_ADDRESS_COLUMNS);
    at = copy(at, symbol);
    if (shown->has_start)
        at = pmu_spell_hex(copy(at, pmu_span_of("+0x")), shown->offset - shown->start, 0);
    out->count = (size_t)(copy(at, module) - out->at);
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    const char *source = pmu_run_fact(run, PMU_FACT_SOURCE);
    exporter->run = run;
    exporter->is_from_text = source && strcmp(source, "script") == 0;
    for (size_t i = 0; i < RENDERING_COUNT; i++)
        exporter->rendered[i].count = 0;
    pmu_arena_deinit(&exporter->arena);
    exporter->arena = (struct pmu_arena){0};
    return NULL;
}

// `trace` is a tracepoint's text, which takes the place of the period and the location, or NULL.
// This and its parts are inlined, so that the loop for other samples does not pay for that.
__attribute__((always_inline)) static inline struct pmu_error *
put_sample(struct exporter *exporter, const struct pmu_batch *batch, size_t row,
           const struct shown_location *shown, const char *trace)
{
    const struct pmu_event *event = &exporter->run->catalog.events.at[batch->event[row]];
    pmu_fields fields = event->fields & batch->fields;
    put_head(exporter, batch, row, fields, !trace && (fields & PMU_FIELD(PERIOD) || event->period));
    if (trace)
        pmu_put_for_terminal(&exporter->base.output->pending, pmu_span_of(trace));
    if (fields & PMU_FIELD(CHAIN))
        put_chain(exporter, batch, row);
    else if (batch->location[row] && !trace)
        put_ip(exporter, batch->thread[row], batch->location[row], shown);
    else
        pmu_put_char(&exporter->base.output->pending, '\n');
    return pmu_output_drain(exporter->base.output);
}

__attribute__((noinline)) static struct pmu_error *put_with_traces(struct exporter *exporter,
                                                                   const struct pmu_batch *batch)
{
    for (size_t row = 0; row < batch->count; row++) {
        const char *trace = pmu_field_value(&exporter->traces, row);
        pmu_id location = batch->location[row];
        struct shown_location shown =
            show_location(exporter->run, location, pmu_naming_of(exporter->run, location).symbol);
        PMU_TRY(put_sample(exporter, batch, row, &shown, *trace ? trace : NULL));
    }
    return NULL;
}

// Each step from a location to its name misses the cache, so it is taken some rows before the next.
// Unless it is inlined, gcc drops a call that only prefetches.
__attribute__((always_inline)) static inline void prefetch_names(const struct exporter *exporter,
                                                                 const struct pmu_naming *namings,
                                                                 const pmu_id *locations)
{
    const struct pmu_catalog *catalog = &exporter->run->catalog;
    const struct pmu_span *names = exporter->rendered[SYMBOL_NAME].at;
    pmu_id far = locations[3 * (size_t)LAG], symbol = namings[locations[2 * (size_t)LAG]].symbol;
    __builtin_prefetch(&namings[far].symbol);
    __builtin_prefetch(&catalog->locations.at[far]);
    __builtin_prefetch(&catalog->symbols.at[symbol]);
    __builtin_prefetch(&names[symbol]);
    __builtin_prefetch(names[namings[locations[LAG]].symbol].at);
}

static struct pmu_error *samples(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_batch *batch)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    const size_t counts[] = {[THREAD_ALIGNED] = run->catalog.threads.count,
                             [THREAD_ABOVE_CHAIN] = run->catalog.threads.count,
                             [EVENT_NAME] = run->catalog.events.count,
                             [SYMBOL_NAME] = run->catalog.symbols.count,
                             [MODULE_NAME] = run->catalog.modules.count};
    for (size_t what = 0; what < PMU_COUNT_OF(counts); what++)
        pmu_vec_extend_to(&exporter->rendered[what], counts[what]);
    PMU_TRY(pmu_decode_field(run, batch, PMU_TRACEPOINT_TEXT, &exporter->traces));
    memset(exporter->biases, 0, sizeof(exporter->biases));
    if (exporter->traces.starts.count)
        return put_with_traces(exporter, batch);
    const struct pmu_naming *namings = pmu_namings_by_location(run);
    for (size_t row = 0; row < batch->count; row++) {
        if (row + 3 * (size_t)LAG < batch->count)
            prefetch_names(exporter, namings, batch->location + row);
        pmu_id location = batch->location[row];
        struct shown_location shown = show_location(run, location, namings[location].symbol);
        PMU_TRY(put_sample(exporter, batch, row, &shown, NULL));
    }
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    for (size_t i = 0; i < RENDERING_COUNT; i++)
        pmu_vec_deinit(&exporter->rendered[i]);
    pmu_arena_deinit(&exporter->arena);
    pmu_buffer_deinit(&exporter->scratch);
    pmu_field_values_deinit(&exporter->traces);
    pmu_streamed_names_deinit(&exporter->names);
    free(exporter);
}

struct pmu_sink *pmu_script_exporter_create(struct pmu_output *output, struct pmu_notes *notes)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin, .samples = samples, PMU_EXPORTER_OPS, .destroy = destroy};
    struct exporter *exporter = PMU_NEW(struct exporter);
    exporter->base = pmu_exporter(&ops, output, notes,
                                  PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(FLAGS) |
                                      PMU_FIELD(CHAIN) | PMU_FIELD(RAW) | PMU_FIELD(TEXT) |
                                      PMU_WANT_NAMES | PMU_WANT_INLINED_NAMES);
    return &exporter->base.sink;
}
