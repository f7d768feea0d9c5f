// pprof's profile.proto, gzipped. Each event is two sample types: the sum of its periods, under its
// own name, and its number of samples. The last type is the first event's number again, under the
// name that Go's compiler looks for. Equal stacks of a thread are added up first.
#define ZLIB_CONST
#include <zlib.h>

#include "formats/write/export/exporter.h"
#include "libtrace/aggregate/function.h"
#include "libtrace/model/event_name.h"

// The field numbers of the messages.
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
    WIRE_TYPE_BITS = 3,
    GZIP_WINDOW_BITS = 15 + 16,
    ZLIB_MEMORY_LEVEL = 8,
    DEFLATE_STEP = 64 * 1024,
};

// Of the run being read.
struct stack {
    pmu_id event, thread, location, chain;
};

struct weight {
    uint64_t period, samples;
};

// A sample that lacks only its values, whose number is known at the end.
struct entry {
    struct weight weight;
    size_t end; // of its other fields, in `entry_bytes`
    uint32_t type;
};

// Two of the profile's strings.
struct pair {
    uint32_t first, second;
};

typedef PMU_SET(struct pair) pairs;

struct function {
    uint32_t name, file; // strings of the profile
    uint32_t first_line;
};

struct exporter {
    struct pmu_exporter base;
    PMU_SET(struct stack) stacks;
    PMU_VEC(struct weight) weights; // by stack
    pmu_u32_vec id_of_location;     // in the profile, or 0

    struct pmu_strings strings;
    pairs types;              // event and nothing
    pmu_u32_vec unit_of_type; // string
    PMU_SET(struct function) functions;
    pairs mappings;             // path and build id
    pmu_u64_vec mapping_limits; // a mapping's addresses are the module's offsets
    uint32_t location_count;
    PMU_VEC(struct entry) entries;
    struct pmu_buffer entry_bytes, profile;
    struct pmu_buffer message, part; // scratch, for the first and second level
};

static void put_number(struct pmu_buffer *out, unsigned field, uint64_t value)
{
    pmu_put_varint(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
    pmu_put_varint(out, value);
}

static void put_bytes(struct pmu_buffer *out, unsigned field, struct pmu_span bytes)
{
    pmu_put_varint(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
    pmu_put_varint(out, bytes.size);
    pmu_put_span(out, bytes);
}

// Empties `message`.
static void put_message(struct pmu_buffer *out, unsigned field, struct pmu_buffer *message)
{
    put_bytes(out, field, pmu_buffer_span(message));
    message->count = 0;
}

static uint32_t string_of(struct exporter *exporter, const char *text)
{
    return pmu_strings_intern(&exporter->strings, pmu_span_of(text));
}

static void put_line(struct exporter *exporter, const struct pmu_catalog *catalog,
                     const char *function, const struct pmu_scope *scope)
{
    struct function key = {string_of(exporter, function), .first_line = scope->first_line};
    key.file = string_of(exporter, pmu_text(catalog, scope->file));
    put_number(&exporter->part, LINE_FUNCTION, pmu_set_intern(&exporter->functions, &key) + 1);
    put_number(&exporter->part, LINE_NUMBER, scope->line);
    put_message(&exporter->message, LOCATION_LINE, &exporter->part);
}

static uint32_t mapping_of(struct exporter *exporter, const struct pmu_run *run, pmu_id id,
                           uint64_t address)
{
    const struct pmu_module *module = &run->catalog.modules.at[id];
    bool has_file = module->path && module->kind != PMU_MODULE_KERNEL;
    struct pair key = {string_of(exporter, has_file ? pmu_text(&run->catalog, module->path)
                                                    : pmu_module_name(run, id))};
    key.second = string_of(exporter, pmu_text(&run->catalog, module->build_id));
    uint32_t mapping = pmu_set_intern(&exporter->mappings, &key);
    pmu_vec_extend_to(&exporter->mapping_limits, exporter->mappings.count);
    uint64_t *limit = &exporter->mapping_limits.at[mapping];
    *limit = PMU_MAX(*limit, address + 1);
    return mapping + 1;
}

static void add_location(struct exporter *exporter, const struct pmu_run *run, pmu_id location)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_location *loc = &catalog->locations.at[location];
    bool is_made_up = catalog->modules.at[loc->module].kind == PMU_MODULE_SYMBOLIC;
    uint64_t address = is_made_up ? 0 : loc->offset;
    exporter->id_of_location.at[location] = ++exporter->location_count;
    put_number(&exporter->message, LOCATION_ID, exporter->location_count);
    put_number(&exporter->message, LOCATION_MAPPING,
               mapping_of(exporter, run, loc->module, address));
    put_number(&exporter->message, LOCATION_ADDRESS, address);
    const struct pmu_scope *scope = &catalog->scopes.at[pmu_naming_of(run, location).scope];
    for (; scope->outer; scope = &catalog->scopes.at[scope->outer])
        put_line(exporter, catalog, pmu_text(catalog, scope->function), scope);
    PMU_AUTO_BUFFER scratch = {0};
    put_line(exporter, catalog, pmu_function_of_location(run, location, &scratch).name, scope);
    put_message(&exporter->profile, PROFILE_LOCATION, &exporter->message);
}

static void put_location(struct pmu_buffer *out, struct exporter *exporter,
                         const struct pmu_run *run, pmu_id location)
{
    if (!exporter->id_of_location.at[location])
        add_location(exporter, run, location);
    pmu_put_varint(out, exporter->id_of_location.at[location]);
}

static void put_label(struct pmu_buffer *out, struct exporter *exporter, const char *key,
                      const char *text)
{
    put_number(&exporter->message, LABEL_KEY, string_of(exporter, key));
    put_number(&exporter->message, LABEL_TEXT, string_of(exporter, text));
    put_message(out, SAMPLE_LABEL, &exporter->message);
}

static void put_stack_labels(struct exporter *exporter, const struct pmu_catalog *catalog,
                             const struct stack *stack)
{
    struct pmu_buffer *out = &exporter->entry_bytes;
    const struct pmu_thread *thread = &catalog->threads.at[stack->thread];
    if (thread->comm)
        put_label(out, exporter, "comm", pmu_text(catalog, thread->comm));
    for (int is_tid = 0; stack->thread && is_tid < 2; is_tid++) {
        uint32_t id = is_tid ? thread->tid : thread->pid;
        PMU_AUTO_BUFFER digits = {0};
        pmu_put_decimal(&digits, id);
        if (id != PMU_ABSENT)
            put_label(out, exporter, is_tid ? "tid" : "pid", pmu_buffer_text(&digits));
    }
    const char *device = pmu_text(catalog, catalog->events.at[stack->event].pmu);
    if (pmu_span_is_one_of(pmu_span_of(device), PMU_CORE_TYPES))
        put_label(out, exporter, "pmu", device);
}

static uint32_t type_of(struct exporter *exporter, const struct pmu_catalog *catalog, pmu_id id)
{
    const struct pmu_event *event = &catalog->events.at[id];
    struct pair key = {string_of(exporter, pmu_text(catalog, event->name))};
    uint32_t type = pmu_set_intern(&exporter->types, &key);
    const char *unit = event->unit ? pmu_text(catalog, event->unit) : "count";
    if (type == exporter->unit_of_type.count)
        pmu_vec_push(&exporter->unit_of_type,
                     string_of(exporter, strcmp(unit, "ns") == 0 ? "nanoseconds" : unit));
    return type;
}

static struct pmu_error *samples(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_batch *batch)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    (void)run;
    bool has_chains = pmu_batch_has(batch, PMU_FIELD_CHAIN);
    for (size_t row = 0; row < batch->count; row++) {
        struct stack stack = {batch->event[row], batch->thread[row], batch->location[row],
                              has_chains ? batch->chain[row] : 0};
        uint32_t id = pmu_set_intern(&exporter->stacks, &stack);
        pmu_vec_extend_to(&exporter->weights, exporter->stacks.count);
        struct weight *weight = &exporter->weights.at[id];
        weight->samples++;
        if (__builtin_add_overflow(weight->period, batch->period[row], &weight->period) ||
            weight->period > INT64_MAX)
            return pmu_fail("a sum of periods is too large for pprof");
    }
    return NULL;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    const struct pmu_catalog *catalog = &run->catalog;
    PMU_AUTO_BUFFER tags = {0}; // as labels that every sample has
    PMU_AUTO_BUFFER locations = {0};
    for (pmu_id id = 1; id < catalog->remarks.count; id++) {
        const struct pmu_remark *tag = &catalog->remarks.at[id];
        if (tag->kind == PMU_REMARK_TAG && tag->value && pmu_run_remark_holds(run, id))
            put_label(&tags, exporter, pmu_text(catalog, tag->key), pmu_text(catalog, tag->value));
    }
    pmu_vec_extend_to(&exporter->id_of_location, catalog->locations.count);
    for (size_t id = 0; id < exporter->stacks.count; id++) {
        const struct stack *stack = &exporter->stacks.at[id];
        put_location(&locations, exporter, run, stack->location);
        for (pmu_id frame = stack->chain; frame; frame = catalog->frames.at[frame].caller)
            put_location(&locations, exporter, run, catalog->frames.at[frame].location);
        put_message(&exporter->entry_bytes, SAMPLE_LOCATIONS, &locations);
        put_stack_labels(exporter, catalog, stack);
        pmu_put_span(&exporter->entry_bytes, pmu_buffer_span(&tags));
        pmu_vec_push(&exporter->entries,
                     (struct entry){exporter->weights.at[id], exporter->entry_bytes.count,
                                    type_of(exporter, catalog, stack->event)});
    }
    pmu_set_deinit(&exporter->stacks);
    exporter->weights.count = exporter->id_of_location.count = 0;
    return NULL;
}

static void put_type(struct exporter *exporter, uint32_t name, uint32_t unit)
{
    put_number(&exporter->message, TYPE_NAME, name);
    put_number(&exporter->message, TYPE_UNIT, unit);
    put_message(&exporter->profile, PROFILE_SAMPLE_TYPE, &exporter->message);
}

static void put_types(struct exporter *exporter)
{
    uint32_t count = string_of(exporter, "count");
    for (size_t type = 0; type < exporter->types.count; type++) {
        uint32_t event = exporter->types.at[type].first;
        PMU_AUTO_FREE char *name =
            pmu_format("samples(%s)", pmu_strings_get(&exporter->strings, event).at);
        put_type(exporter, event, exporter->unit_of_type.at[type]);
        put_type(exporter, string_of(exporter, name), count);
    }
    put_type(exporter, string_of(exporter, "samples"), count);
    put_number(&exporter->profile, PROFILE_DEFAULT_SAMPLE_TYPE, exporter->types.at[0].first);
}

static void put_entries(struct exporter *exporter)
{
    size_t start = 0;
    pmu_each (entry, &exporter->entries) {
        pmu_put_bytes(&exporter->message, exporter->entry_bytes.at + start, entry->end - start);
        start = entry->end;
        for (size_t type = 0; type < exporter->types.count; type++) {
            pmu_put_varint(&exporter->part, type == entry->type ? entry->weight.period : 0);
            pmu_put_varint(&exporter->part, type == entry->type ? entry->weight.samples : 0);
        }
        pmu_put_varint(&exporter->part, entry->type == 0 ? entry->weight.samples : 0);
        put_message(&exporter->message, SAMPLE_VALUES, &exporter->part);
        put_message(&exporter->profile, PROFILE_SAMPLE, &exporter->message);
    }
}

// pprof takes the first mapping for the program's.
static size_t mapping_of_program(const struct exporter *exporter)
{
    for (size_t id = 0; id < exporter->mappings.count; id++) {
        struct pmu_span path = pmu_strings_get(&exporter->strings, exporter->mappings.at[id].first);
        struct pmu_span name = pmu_base_name(path);
        if (pmu_span_starts(path, "/") && !pmu_span_starts(path, "//") &&
            !pmu_is_library_name(name) && !pmu_span_contains(name, ".ko"))
            return id;
    }
    return 0;
}

static void put_dictionaries(struct exporter *exporter)
{
    struct pmu_buffer *message = &exporter->message, *profile = &exporter->profile;
    size_t program = mapping_of_program(exporter);
    for (size_t turn = 0; turn < exporter->mappings.count; turn++) {
        size_t id = (program + turn) % exporter->mappings.count;
        put_number(message, MAPPING_ID, id + 1);
        put_number(message, MAPPING_LIMIT, exporter->mapping_limits.at[id]);
        put_number(message, MAPPING_FILE, exporter->mappings.at[id].first);
        put_number(message, MAPPING_BUILD_ID, exporter->mappings.at[id].second);
        put_number(message, MAPPING_HAS_FUNCTIONS, true);
        put_message(profile, PROFILE_MAPPING, message);
    }
    for (size_t id = 0; id < exporter->functions.count; id++) {
        put_number(message, FUNCTION_ID, id + 1);
        put_number(message, FUNCTION_NAME, exporter->functions.at[id].name);
        put_number(message, FUNCTION_FILE, exporter->functions.at[id].file);
        put_number(message, FUNCTION_START_LINE, exporter->functions.at[id].first_line);
        put_message(profile, PROFILE_FUNCTION, message);
    }
    pmu_each (note, exporter->base.notes)
        if (note->kind == PMU_NOTE_WARNING)
            put_number(profile, PROFILE_COMMENT, string_of(exporter, note->text));
    for (uint32_t id = 0; id < exporter->strings.count; id++)
        put_bytes(profile, PROFILE_STRING, pmu_strings_get(&exporter->strings, id));
}

static struct pmu_error *write_gzipped(struct pmu_output *output, struct pmu_span bytes)
{
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        pmu_out_of_memory();
    struct pmu_error *error = NULL;
    for (int status = Z_OK; status != Z_STREAM_END && !error; error = pmu_output_drain(output)) {
        struct pmu_span step = pmu_span_head(bytes, DEFLATE_STEP);
        stream.next_in = (const Bytef *)step.at;
        stream.avail_in = (uInt)step.size;
        stream.next_out = (Bytef *)pmu_buffer_grow(&output->pending, DEFLATE_STEP);
        stream.avail_out = DEFLATE_STEP;
        status = deflate(&stream, step.size == bytes.size ? Z_FINISH : Z_NO_FLUSH);
        output->pending.count -= stream.avail_out;
        bytes = pmu_span_after(bytes, step.size - stream.avail_in);
    }
    deflateEnd(&stream);
    return error;
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    if (!exporter->entries.count)
        return pmu_fail("there are no samples to write as pprof");
    put_types(exporter);
    put_entries(exporter);
    put_dictionaries(exporter);
    return write_gzipped(exporter->base.output, pmu_buffer_span(&exporter->profile));
}

static void destroy(struct pmu_sink *sink)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    pmu_set_deinit(&exporter->stacks);
    pmu_vec_deinit(&exporter->weights);
    pmu_vec_deinit(&exporter->id_of_location);
    pmu_strings_deinit(&exporter->strings);
    pmu_set_deinit(&exporter->types);
    pmu_vec_deinit(&exporter->unit_of_type);
    pmu_set_deinit(&exporter->functions);
    pmu_set_deinit(&exporter->mappings);
    pmu_vec_deinit(&exporter->mapping_limits);
    pmu_vec_deinit(&exporter->entries);
    pmu_buffer_deinit(&exporter->entry_bytes);
    pmu_buffer_deinit(&exporter->profile);
    pmu_buffer_deinit(&exporter->message);
    pmu_buffer_deinit(&exporter->part);
    free(exporter);
}

struct pmu_sink *pmu_pprof_exporter_create(struct pmu_output *output, struct pmu_notes *notes)
{
    static const struct pmu_sink_ops ops = {
        .samples = samples, PMU_EXPORTER_OPS, .end = end, .finish = finish, .destroy = destroy};
    struct exporter *exporter = PMU_NEW(struct exporter);
    exporter->base = pmu_exporter(&ops, output, notes,
                                  PMU_FIELD(CHAIN) | PMU_WANT_CALLERS | PMU_WANT_NAMES |
                                      PMU_WANT_LINES | PMU_WANT_INLINED_NAMES);
    string_of(exporter, "");
    return &exporter->base.sink;
}
