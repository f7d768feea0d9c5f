// The default output of perf script, laid out as version 6.1 does. Each thread, event and
// location is rendered once, so a sample costs a few numbers and copies.
#include "formats/escape.h"
#include "formats/export/exporter.h"
#include "libtrace/base/arena.h"
#include "libtrace/model/names.h"

enum {
    COMM_COLUMNS = 16,
    TID_COLUMNS = 5,
    CPU_COLUMNS = 3,
    SECOND_COLUMNS = 5,
    MICROSECOND_COLUMNS = 6,
    PERIOD_COLUMNS = 10,
    PREFETCH_ROWS = 4,
};

// What is rendered for each row of a dictionary; a NULL span until it is needed.
typedef PMU_VEC(struct pmu_span) renderings;

enum rendering {
    THREAD_ALIGNED,
    THREAD_ABOVE_CHAIN,
    EVENT_NAME,
    PLACE,         // " symbol+0x1 (dso)\n"
    FRAME,         // a line of a chain
    FRAME_INLINED, // with a line for each function inlined there
    FRAME_UNWOUND, // the same, and a user's caller is shown by the last byte of its call
    RENDERING_COUNT,
};

struct exporter {
    struct pmu_exporter base;
    const struct pmu_run *run;
    bool is_from_text;
    renderings rendered[RENDERING_COUNT];
    struct pmu_arena arena;
    struct pmu_buffer scratch;
    // The last answer to how far a module's addresses lie from its offsets.
    pmu_id biased_thread, biased_module;
    uint64_t bias;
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

static void render_thread(struct pmu_buffer *out, const struct pmu_run *run, pmu_id id,
                          size_t width)
{
    const struct pmu_thread *thread = &run->catalog.threads.at[id];
    int32_t tid = id ? (int32_t)(thread->tid != PMU_ABSENT ? thread->tid : thread->pid) : -1;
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

static const struct pmu_module *module_of(const struct pmu_run *run, pmu_id location)
{
    return &run->catalog.modules.at[run->catalog.locations.at[location].module];
}

// Puts " NAME+0xOFFSET". A symbol from text that gave no offsets has neither a start nor a size.
static void put_symbol(struct pmu_buffer *out, const struct pmu_run *run, pmu_id location,
                       uint64_t offset, pmu_id name)
{
    const struct pmu_symbol *symbol = &run->catalog.symbols.at[pmu_naming_of(run, location).symbol];
    pmu_put_char(out, ' ');
    if (!name) {
        pmu_put(out, PMU_UNKNOWN_NAME);
        return;
    }
    put_string(out, run, name);
    if (symbol->offset || symbol->size) {
        pmu_put(out, "+0x");
        pmu_put_hex(out, offset - symbol->offset);
    }
}

static void render_place(struct pmu_buffer *out, const struct pmu_run *run, pmu_id location,
                         uint64_t offset)
{
    const struct pmu_module *module = module_of(run, location);
    put_symbol(out, run, location, offset,
               run->catalog.symbols.at[pmu_naming_of(run, location).symbol].name);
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
    pmu_put_aligned(out, module->kind == PMU_MODULE_SYMBOLIC ? 0 : offset, 16, PMU_ADDRESS_COLUMNS,
                    ' ');
}

static void render_frame(struct pmu_buffer *out, const struct pmu_run *run, pmu_id location,
                         enum rendering what)
{
    const struct pmu_location *place = &run->catalog.locations.at[location];
    const struct pmu_module *module = module_of(run, location);
    uint64_t offset = place->offset - (what == FRAME_UNWOUND && place->role == PMU_AT_RETURN &&
                                       module->mode != PMU_MODE_KERNEL);
    const struct pmu_scope *scopes = run->catalog.scopes.at;
    for (pmu_id scope = what != FRAME ? pmu_naming_of(run, location).scope : 0; scopes[scope].outer;
         scope = scopes[scope].outer) {
        put_frame_address(out, module, offset);
        put_symbol(out, run, location, offset, scopes[scope].function);
        pmu_put(out, " (inlined)\n");
    }
    put_frame_address(out, module, offset);
    render_place(out, run, location, offset);
}

static struct pmu_span render(struct exporter *exporter, enum rendering what, pmu_id id)
{
    struct pmu_buffer *out = &exporter->scratch;
    out->count = 0;
    if (what == THREAD_ALIGNED || what == THREAD_ABOVE_CHAIN)
        render_thread(out, exporter->run, id, what == THREAD_ALIGNED ? COMM_COLUMNS : 0);
    else if (what == EVENT_NAME)
        render_event(out, &exporter->run->catalog, id);
    else if (what == PLACE)
        render_place(out, exporter->run, id, exporter->run->catalog.locations.at[id].offset);
    else
        render_frame(out, exporter->run, id, what);
    return pmu_arena_copy(&exporter->arena, pmu_buffer_span(out));
}

static inline void put_rendered(struct exporter *exporter, enum rendering what, pmu_id id)
{
    renderings *known = &exporter->rendered[what];
    pmu_vec_extend_to(known, (size_t)id + 1);
    if (!known->at[id].at)
        known->at[id] = render(exporter, what, id);
    pmu_put_span(&exporter->base.output->pending, known->at[id]);
}

static void put_head(struct exporter *exporter, const struct pmu_batch *batch, size_t row,
                     pmu_fields fields)
{
    struct pmu_buffer *out = &exporter->base.output->pending;
    put_rendered(exporter, fields & PMU_FIELD(CHAIN) ? THREAD_ABOVE_CHAIN : THREAD_ALIGNED,
                 batch->thread[row]);
    if (fields & PMU_FIELD(CPU) && batch->cpu[row] != PMU_ABSENT) {
        pmu_put_char(out, '[');
        pmu_put_aligned(out, batch->cpu[row], 10, CPU_COLUMNS, '0');
        pmu_put(out, "] ");
    }
    if (fields & PMU_FIELD(TIME)) {
        uint64_t microseconds = batch->time[row] / 1000;
        pmu_put_aligned(out, microseconds / 1000000, 10, SECOND_COLUMNS, ' ');
        pmu_put_char(out, '.');
        pmu_put_aligned(out, microseconds % 1000000, 10, MICROSECOND_COLUMNS, '0');
        pmu_put(out, ": ");
    }
    if (fields & PMU_FIELD(PERIOD) || exporter->run->catalog.events.at[batch->event[row]].period) {
        pmu_put_aligned(out, batch->period[row], 10, PERIOD_COLUMNS, ' ');
        pmu_put_char(out, ' ');
    }
    put_rendered(exporter, EVENT_NAME, batch->event[row]);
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
    pmu_put_char(&exporter->base.output->pending, '\n');
    if (!(flags & (PMU_SAMPLE_CHAIN_HAS_LEAF | PMU_SAMPLE_CHAIN_EMPTY)))
        put_rendered(exporter, what, batch->location[row]);
    for (pmu_id frame = batch->chain[row]; frame; frame = frames[frame].caller)
        put_rendered(exporter, what, frames[frame].location);
    pmu_put_char(&exporter->base.output->pending, '\n');
}

static void put_ip(struct exporter *exporter, pmu_id thread, pmu_id location)
{
    const struct pmu_run *run = exporter->run;
    const struct pmu_location *place = &run->catalog.locations.at[location];
    if (thread != exporter->biased_thread || place->module != exporter->biased_module) {
        exporter->biased_thread = thread;
        exporter->biased_module = place->module;
        exporter->bias = pmu_recorded_address(run, thread, location) - place->offset;
    }
    bool is_made_up = module_of(run, location)->kind == PMU_MODULE_SYMBOLIC;
    pmu_put_char(&exporter->base.output->pending, ' ');
    pmu_put_aligned(&exporter->base.output->pending,
                    is_made_up ? 0 : place->offset + exporter->bias, 16, PMU_ADDRESS_COLUMNS, ' ');
    put_rendered(exporter, PLACE, location);
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    const char *source = pmu_run_fact(run, PMU_FACT_SOURCE);
    exporter->run = run;
    exporter->is_from_text = source && strcmp(source, "script") == 0;
    exporter->biased_thread = exporter->biased_module = 0;
    exporter->bias = 0;
    for (size_t i = 0; i < RENDERING_COUNT; i++)
        exporter->rendered[i].count = 0;
    pmu_arena_deinit(&exporter->arena);
    exporter->arena = (struct pmu_arena){0};
    return NULL;
}

// With many locations, each sample misses the cache twice: for its rendering and for that text.
static void prefetch_place(const struct exporter *exporter, const struct pmu_batch *batch,
                           size_t row)
{
    const renderings *known = &exporter->rendered[PLACE];
    if (row + 2 * PREFETCH_ROWS >= batch->count)
        return;
    pmu_id far = batch->location[row + 2 * PREFETCH_ROWS];
    pmu_id near = batch->location[row + PREFETCH_ROWS];
    __builtin_prefetch(&exporter->run->catalog.locations.at[far]);
    if (PMU_MAX(far, near) < known->count && known->at[near].at) {
        __builtin_prefetch(&known->at[far]);
        __builtin_prefetch(known->at[near].at);
        __builtin_prefetch(known->at[near].at + known->at[near].size);
    }
}

static struct pmu_error *samples(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_batch *batch)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    for (size_t row = 0; row < batch->count; row++) {
        pmu_fields fields = run->catalog.events.at[batch->event[row]].fields & batch->fields;
        prefetch_place(exporter, batch, row);
        put_head(exporter, batch, row, fields);
        if (fields & PMU_FIELD(CHAIN))
            put_chain(exporter, batch, row);
        else if (batch->location[row])
            put_ip(exporter, batch->thread[row], batch->location[row]);
        else
            pmu_put_char(&exporter->base.output->pending, '\n');
        PMU_TRY(pmu_output_drain(exporter->base.output));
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
    free(exporter);
}

struct pmu_sink *pmu_script_exporter_create(struct pmu_output *output, struct pmu_notes *notes)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin, .samples = samples, PMU_EXPORTER_OPS, .destroy = destroy};
    struct exporter *exporter = PMU_NEW(struct exporter);
    exporter->base = pmu_exporter(&ops, output, notes,
                                  PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(FLAGS) |
                                      PMU_FIELD(CHAIN) | PMU_FIELD(TEXT) | PMU_WANT_NAMES);
    return &exporter->base.sink;
}
