#include "formats/read/perf/simpleperf.h"

#include "libtrace/model/ranges.h"
#include "libtrace/symbols/demangle.h"

enum file_kind {
    FILE_KERNEL,
    FILE_KERNEL_MODULE,
    FILE_ELF,
    FILE_DEX,
};

// The numbers of the fields in the messages.
enum {
    FIELD_PATH = 1,
    FIELD_KIND,
    FIELD_LOWEST_ADDRESS,
    FIELD_SYMBOL,
    FIELD_ELF = 6,
    FIELD_KERNEL_MODULE,

    FIELD_ADDRESS = 1,
    FIELD_SIZE,
    FIELD_NAME,

    FIELD_OFFSET = 1,
};

enum wire_type {
    WIRE_VARINT,
    WIRE_64_BITS,
    WIRE_BYTES,
    WIRE_32_BITS = 5,
};

enum {
    MAX_META_FACTS = 256
};

#define UNKNOWN_OFFSET UINT64_MAX

struct file {
    uint64_t lowest_address; // of its code, in the file's own addresses
    uint64_t lowest_offset;  // where that is in the file, or in a loaded kernel module
    uint32_t kind;
};

struct symbol {
    uint64_t address, size;
    uint32_t name;
};

struct names {
    struct pmu_sink sink;
    struct pmu_strings texts;
    PMU_VEC(struct file) files;
    struct pmu_map file_of_path;
    PMU_VEC(struct symbol) symbols;
    struct pmu_ranges ranges; // by file: positions in `symbols`, plus one
    PMU_VEC(struct placed_file) of_module;
    size_t locations_seen, mappings_seen;
};

struct placed_file {
    uint64_t shift; // from an offset in the module to an address in the file
    uint64_t mapped_offset;
    uint32_t file;
    bool is_looked_up, has_file;
};

// ---- Reading ----

static void add_symbol(struct names *names, uint64_t address, uint64_t size, struct pmu_span name)
{
    pmu_vec_push(&names->symbols,
                 (struct symbol){address, size, pmu_strings_intern(&names->texts, name)});
    pmu_ranges_add(&names->ranges, (uint32_t)names->files.count, address, size,
                   (uint32_t)names->symbols.count);
}

static void add_file(struct names *names, struct pmu_span path, struct file file)
{
    uint32_t text = pmu_strings_intern(&names->texts, path);
    *pmu_map_slot(&names->file_of_path, text) = names->files.count;
    pmu_vec_push(&names->files, file);
}

static void read_plain_file(struct names *names, struct pmu_cursor *entry)
{
    struct pmu_span path = pmu_perf_read_terminated(entry);
    struct file file = {.kind = pmu_read_u32(entry), .lowest_offset = UNKNOWN_OFFSET};
    file.lowest_address = pmu_read_u64(entry);
    pmu_perf_repeat(entry, pmu_read_u32(entry))
    {
        uint64_t address = pmu_read_u64(entry);
        uint32_t size = pmu_read_u32(entry);
        add_symbol(names, address, size, pmu_perf_read_terminated(entry));
    }
    if ((file.kind == FILE_ELF || file.kind == FILE_KERNEL_MODULE) &&
        entry->left >= sizeof(uint64_t))
        file.lowest_offset = pmu_read_u64(entry);
    add_file(names, path, file);
}

struct field {
    uint64_t number, value;
    struct pmu_span bytes;
};

static bool next_field(struct pmu_cursor *message, struct field *field)
{
    if (!message->left)
        return false;
    uint64_t key = pmu_read_varint(message);
    *field = (struct field){.number = key >> 3};
    if ((key & 7) == WIRE_VARINT)
        field->value = pmu_read_varint(message);
    else if ((key & 7) == WIRE_BYTES)
        field->bytes = pmu_read_bytes(message, pmu_read_varint(message));
    else if ((key & 7) == WIRE_64_BITS || (key & 7) == WIRE_32_BITS)
        pmu_read_bytes(message, (key & 7) == WIRE_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t));
    else
        pmu_cursor_fail(message);
    return !message->overrun;
}

// The last field of this number within a field that is a message; zeros if there is none.
static struct field field_within(struct field outer, uint64_t number)
{
    struct pmu_cursor message = pmu_cursor_little_endian(outer.bytes);
    struct field field, found = {0};
    while (next_field(&message, &field))
        if (field.number == number)
            found = field;
    return found;
}

static void read_protobuf_file(struct names *names, struct pmu_cursor *entry)
{
    struct pmu_span path = pmu_span_of("");
    struct file file = {.lowest_offset = UNKNOWN_OFFSET};
    for (struct field field; next_field(entry, &field);) {
        if (field.number == FIELD_PATH)
            path = field.bytes;
        else if (field.number == FIELD_KIND)
            file.kind = (uint32_t)field.value;
        else if (field.number == FIELD_LOWEST_ADDRESS)
            file.lowest_address = field.value;
        else if (field.number == FIELD_SYMBOL)
            add_symbol(names, field_within(field, FIELD_ADDRESS).value,
                       field_within(field, FIELD_SIZE).value,
                       field_within(field, FIELD_NAME).bytes);
        else if (field.number == FIELD_ELF || field.number == FIELD_KERNEL_MODULE)
            file.lowest_offset = field_within(field, FIELD_OFFSET).value;
    }
    add_file(names, path, file);
}

void pmu_simpleperf_read_files(struct pmu_sink *sink, bool is_protobuf, struct pmu_cursor *body)
{
    struct names *names = PMU_OWNER(sink, struct names, sink);
    sink->wants &= ~PMU_WANT_RAW_LOCATIONS; // naming needs their ids
    while (body->left) {
        struct pmu_cursor entry =
            pmu_cursor(pmu_read_bytes(body, pmu_read_u32(body)), body->swapped);
        (is_protobuf ? read_protobuf_file : read_plain_file)(names, &entry);
        if (entry.overrun)
            pmu_cursor_fail(body);
    }
}

void pmu_simpleperf_read_meta(struct pmu_run *run, struct pmu_perf_events *events,
                              struct pmu_cursor *body)
{
    for (int count = 0; body->left && *body->at && count < MAX_META_FACTS; count++) {
        struct pmu_span key = pmu_perf_read_terminated(body);
        struct pmu_span value = pmu_perf_read_terminated(body);
        if (body->overrun)
            return;
        if (pmu_span_is(key, "event_type_info")) {
            pmu_perf_events_read_simpleperf_names(events, value);
            continue;
        }
        if (pmu_span_is(key, "system_wide_collection"))
            pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "%d", pmu_span_is(value, "true"));
        pmu_span_take(&key, "simpleperf_");
        PMU_AUTO_FREE char *fact = pmu_format("simpleperf_%s", key.at);
        pmu_run_set_fact(run, fact, "%s", value.at);
    }
}

// ---- Naming ----

// Whether the module's offsets can be turned into the file's addresses.
static bool find_shift(const struct file *file, const struct pmu_module *module,
                       struct placed_file *placed)
{
    bool has_offset = file->lowest_offset != UNKNOWN_OFFSET;
    if (module->kind == PMU_MODULE_KERNEL_MODULE) {
        placed->shift = file->lowest_address - file->lowest_offset - module->base;
        return has_offset;
    }
    // Without an offset, the lowest address of the code is where its mapping starts.
    if (file->kind == FILE_ELF && module->kind != PMU_MODULE_JIT)
        placed->shift =
            file->lowest_address - (has_offset ? file->lowest_offset : placed->mapped_offset);
    return file->kind == FILE_ELF || file->kind == FILE_DEX || file->kind == FILE_KERNEL;
}

static const struct placed_file *place_file(struct names *names, struct pmu_catalog *catalog,
                                            pmu_id id)
{
    struct placed_file *placed = &names->of_module.at[id];
    if (placed->is_looked_up)
        return placed;
    placed->is_looked_up = true;
    const struct pmu_module *module = &catalog->modules.at[id];
    uint32_t path = pmu_strings_find(&names->texts, catalog->strings.at[module->path]);
    const uint64_t *file = module->path ? pmu_map_find(&names->file_of_path, path) : NULL;
    if (!file || !find_shift(&names->files.at[*file], module, placed))
        return placed;
    placed->has_file = true;
    placed->file = (uint32_t)*file;
    pmu_id detail = pmu_intern_text(catalog, "symbols stored by simpleperf");
    pmu_vec_push(&catalog->images,
                 (struct pmu_image){id, PMU_IMAGE_VERIFIED, module->path, detail});
    if (names->files.at[*file].kind == FILE_ELF && module->kind != PMU_MODULE_JIT) {
        uint64_t start = names->files.at[*file].lowest_address - placed->shift;
        pmu_vec_push(&catalog->segments,
                     (struct pmu_segment){start, UINT32_MAX, start + placed->shift, id, true});
    }
    return placed;
}

static void name_location(struct names *names, struct pmu_catalog *catalog, pmu_id id)
{
    struct pmu_location location = catalog->locations.at[id];
    const struct placed_file *placed = place_file(names, catalog, location.module);
    if (!placed->has_file || location.role == PMU_AT_DATA)
        return;
    uint64_t address = location.offset + placed->shift - (location.role == PMU_AT_RETURN);
    uint32_t position = pmu_ranges_find(&names->ranges, placed->file, address);
    if (!position)
        return;
    const struct symbol *stored = &names->symbols.at[position - 1];
    PMU_AUTO_BUFFER name = {0};
    pmu_put_demangled(&name, pmu_strings_get(&names->texts, stored->name).at);
    struct pmu_symbol symbol = {stored->address - placed->shift, stored->size, location.module,
                                pmu_intern(catalog, pmu_buffer_span(&name))};
    pmu_id symbol_id = pmu_set_intern(&catalog->symbols, &symbol);
    pmu_vec_push(&catalog->namings, (struct pmu_naming){id, symbol_id});
}

static struct pmu_error *name_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct names *names = PMU_OWNER(sink, struct names, sink);
    struct pmu_catalog *catalog = &run->catalog;
    if (names->files.count) {
        pmu_vec_extend_to(&names->of_module, catalog->modules.count);
        for (; names->mappings_seen < catalog->mappings.count; names->mappings_seen++) {
            const struct pmu_mapping *mapping = &catalog->mappings.at[names->mappings_seen];
            names->of_module.at[mapping->module].mapped_offset = mapping->offset;
        }
        for (; names->locations_seen < catalog->locations.count; names->locations_seen++)
            name_location(names, catalog, (pmu_id)names->locations_seen);
    }
    return pmu_send_samples(sink->next, run, batch);
}

static void destroy(struct pmu_sink *sink)
{
    struct names *names = PMU_OWNER(sink, struct names, sink);
    pmu_strings_deinit(&names->texts);
    pmu_vec_deinit(&names->files);
    pmu_map_deinit(&names->file_of_path);
    pmu_vec_deinit(&names->symbols);
    pmu_ranges_deinit(&names->ranges);
    pmu_vec_deinit(&names->of_module);
    free(names);
}

struct pmu_sink *pmu_simpleperf_names_create(struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.samples = name_samples, .destroy = destroy};
    struct names *names = PMU_NEW(struct names);
    names->sink = (struct pmu_sink){&ops, next, next->wants};
    return &names->sink;
}
