// Copies the marked rows of a catalog. A string is left out unless redact_row() names it, and so is
// any column that a dictionary gains until it is counted in `known_columns`.
#include <linux/perf_event.h>

#include "libtrace/redact/copy.h"

#define AT(member) offsetof(struct perf_event_attr, member)

// How many of the columns in stream/layouts.c are known to be harmless, or are redacted here.
static const unsigned known_columns[PMU_DICTIONARY_LIMIT] = {
    [PMU_EVENTS] = 12,    [PMU_THREADS] = 4, [PMU_MODULES] = 13, [PMU_MAPPINGS] = 5,
    [PMU_LOCATIONS] = 3,  [PMU_FRAMES] = 2,  [PMU_EDGES] = 2,    [PMU_IMAGES] = 7,
    [PMU_SEGMENTS] = 5,   [PMU_SYMBOLS] = 6, [PMU_SCOPES] = 7,   [PMU_NAMINGS] = 3,
    [PMU_CODE_LINES] = 4, [PMU_CODE] = 5};

static pmu_id copy_text(struct pmu_copy *copy, enum pmu_text_kind kind, pmu_id string)
{
    const char *text = pmu_text(&copy->from->catalog, string);
    return pmu_intern_text(&copy->to->catalog, pmu_redact_text(copy->texts, kind, text));
}

// Puts a member of an attr in its place, after zeros for those that are left out.
static void put_member(struct pmu_buffer *to, struct pmu_span attr, size_t offset, size_t size)
{
    pmu_put_repeated(to, 0, offset - to->count);
    pmu_put_span(to, pmu_span_head(pmu_span_after(attr, offset), size));
}

// The members of an attr from config1 on can hold addresses. Two of them are kept, since they tell
// why a call chain is truncated.
static pmu_id copy_attr(struct pmu_copy *copy, pmu_id string)
{
    if (!string)
        return 0;
    struct pmu_span attr = copy->from->catalog.strings.at[string];
    PMU_AUTO_BUFFER kept = {0};
    put_member(&kept, attr, AT(type), sizeof(uint32_t));
    put_member(&kept, attr, AT(size), 0);
    pmu_put_little_endian(&kept, PERF_ATTR_SIZE_VER5, sizeof(uint32_t));
    put_member(&kept, attr, AT(config), AT(config1) - AT(config));
    put_member(&kept, attr, AT(sample_stack_user), sizeof(uint32_t));
    put_member(&kept, attr, AT(sample_max_stack), sizeof(uint16_t));
    put_member(&kept, attr, PERF_ATTR_SIZE_VER5, 0);
    return pmu_intern(&copy->to->catalog, pmu_buffer_span(&kept));
}

// ---- Addresses ----

static bool is_secret(const struct pmu_copy *copy, pmu_id module, uint64_t address)
{
    // A sample that skids out of the kernel has the kernel's mode, but a program's address.
    bool goes_by_address =
        copy->is_64_bit && copy->from->catalog.modules.at[module].kind == PMU_MODULE_UNMAPPED;
    return (!goes_by_address && pmu_is_kernel_module(copy->from, module)) ||
           pmu_is_beyond_user_space(address, copy->is_64_bit);
}

static uint64_t copy_address(struct pmu_copy *copy, pmu_id module, uint64_t address)
{
    return is_secret(copy, module, address)
               ? pmu_fake_address_in_module(copy->texts->addresses,
                                            copy->from->catalog.modules.at[module].base, address)
               : address;
}

static bool offsets_are_addresses(const struct pmu_copy *copy, pmu_id module)
{
    uint32_t kind = copy->from->catalog.modules.at[module].kind;
    return kind != PMU_MODULE_FILE && kind != PMU_MODULE_VDSO && kind != PMU_MODULE_SYMBOLIC;
}

static uint64_t copy_offset(struct pmu_copy *copy, pmu_id module, uint64_t offset)
{
    return offsets_are_addresses(copy, module) ? copy_address(copy, module, offset) : offset;
}

// Groups the addresses that no module's base places. That must be done in ascending order.
static void find_clusters(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    PMU_AUTO(pmu_free_at) pmu_u64_vec addresses = {0};
    for (pmu_id id = 1; id < catalog->locations.count; id++) {
        const struct pmu_location *loc = &catalog->locations.at[id];
        if (copy->new.ids[PMU_LOCATIONS].at[id] && !catalog->modules.at[loc->module].base &&
            offsets_are_addresses(copy, loc->module) && is_secret(copy, loc->module, loc->offset))
            pmu_vec_push(&addresses, loc->offset);
    }
    pmu_vec_sort(&addresses, pmu_compare_u64);
    pmu_each (address, &addresses)
        pmu_fake_address(copy->texts->addresses, *address);
}

// ---- Rows ----

// Address spaces are numbered anew, as the gaps would count the other processes.
static uint32_t copy_space(struct pmu_map *spaces, uint32_t space)
{
    uint64_t *number = pmu_map_slot(spaces, space);
    *number = *number || !space ? *number : spaces->values.count;
    return (uint32_t)*number;
}

// `row` comes with the numbers of the old one, new ids, and no strings.
static void redact_row(struct pmu_copy *copy, struct pmu_map *spaces,
                       enum pmu_dictionary dictionary, pmu_id id, void *row)
{
    const struct pmu_catalog *from = &copy->from->catalog;
    if (dictionary == PMU_EVENTS) {
        struct pmu_event *new = row, old = from->events.at[id];
        new->fields &= PMU_KEPT_FIELDS;
        new->user_registers = new->intr_registers = 0;
        new->name = copy_text(copy, PMU_TEXT_NAME, old.name);
        new->pmu = copy_text(copy, PMU_TEXT_NAME, old.pmu);
        new->unit = copy_text(copy, PMU_TEXT_NAME, old.unit);
        new->attr = copy_attr(copy, old.attr);
    } else if (dictionary == PMU_THREADS) {
        struct pmu_thread *new = row;
        new->comm = copy_text(copy, PMU_TEXT_NAME, from->threads.at[id].comm);
        new->space = copy_space(spaces, new->space);
    } else if (dictionary == PMU_MODULES) {
        struct pmu_module *new = row, old = from->modules.at[id];
        new->base = copy_address(copy, id, old.base);
        new->mapped = 0;
        new->name = copy_text(copy, PMU_TEXT_MODULE, old.name);
        new->path = copy_text(copy, PMU_TEXT_PATH, old.path);
        new->build_id = pmu_intern(&copy->to->catalog, from->strings.at[old.build_id]);
        new->anchor =
            copy_text(copy, old.kind == PMU_MODULE_JIT ? PMU_TEXT_PATH : PMU_TEXT_NAME, old.anchor);
    } else if (dictionary == PMU_MAPPINGS) {
        struct pmu_mapping *new = row, old = from->mappings.at[id];
        new->space = copy_space(spaces, old.space);
        new->start = copy_address(copy, old.module, old.start);
        new->offset = copy_offset(copy, old.module, old.offset);
    } else if (dictionary == PMU_LOCATIONS) {
        struct pmu_location *new = row;
        new->offset = copy_offset(copy, from->locations.at[id].module, new->offset);
    } else if (dictionary == PMU_IMAGES) {
        struct pmu_image *new = row;
        new->path = copy_text(copy, PMU_TEXT_PATH, from->images.at[id].path);
        new->detail = pmu_intern_text(&copy->to->catalog, "the reason was redacted");
    } else if (dictionary == PMU_SYMBOLS) {
        struct pmu_symbol *new = row, old = from->symbols.at[id];
        new->offset = copy_offset(copy, old.module, old.offset);
        new->name = copy_text(copy, PMU_TEXT_NAME, old.name);
        new->qualifier = copy_text(copy, PMU_TEXT_QUALIFIER, old.qualifier);
    } else if (dictionary == PMU_SCOPES) {
        struct pmu_scope *new = row, old = from->scopes.at[id];
        new->function = copy_text(copy, PMU_TEXT_NAME, old.function);
        new->file = copy_text(copy, PMU_TEXT_PATH, old.file);
        new->linkage_name = copy_text(copy, PMU_TEXT_NAME, old.linkage_name);
    } else if (dictionary == PMU_CODE) {
        struct pmu_code *new = row;
        new->linkage_name = copy_text(copy, PMU_TEXT_NAME, from->code.at[id].linkage_name);
    }
}

static struct pmu_error *copy_rows(struct pmu_copy *copy, struct pmu_map *spaces,
                                   enum pmu_dictionary dictionary)
{
    const struct pmu_layout *layout = &pmu_dictionary_layouts[dictionary];
    const struct pmu_set *from = pmu_dictionary_rows(&copy->from->catalog, dictionary);
    struct pmu_set *to = pmu_dictionary_rows(&copy->to->catalog, dictionary);
    pmu_id *new_id = copy->new.ids[dictionary].at;
    copy->new.is_shifted[dictionary] = true;
    for (pmu_id id = 1; id < from->count; id++) {
        if (!new_id[id])
            continue;
        if (to->count == to->capacity)
            to->at = pmu_vec_regrow(to->at, &to->capacity, to->count + 1, layout->row_size);
        const char *old = (const char *)from->at + id * layout->row_size;
        char *row = memset((char *)to->at + to->count * layout->row_size, 0, layout->row_size);
        for (const struct pmu_member *member = layout->members;
             member < layout->members + known_columns[dictionary]; member++)
            memcpy(row + member->offset, old + member->offset, member->size);
        new_id[id] = (pmu_id)to->count++;
        PMU_TRY(pmu_translate_rows(&copy->new, layout, row, 1));
        redact_row(copy, spaces, dictionary, id, row);
    }
    return NULL;
}

struct pmu_error *pmu_copy_catalog(struct pmu_copy *copy)
{
    const struct pmu_catalog *from = &copy->from->catalog, *to = &copy->to->catalog;
    PMU_AUTO(pmu_map_deinit) struct pmu_map spaces = {0};
    copy->new.is_shifted[PMU_STRINGS] = true; // none is marked, so each becomes 0
    find_clusters(copy);
    for (enum pmu_dictionary each = PMU_STRINGS + 1; each < PMU_DICTIONARY_LIMIT; each++)
        PMU_TRY(copy_rows(copy, &spaces, each));
    pmu_count_dropped(copy, "threads", from->threads.count - to->threads.count);
    pmu_count_dropped(copy, "modules", from->modules.count - to->modules.count);
    pmu_count_dropped(copy, "source_files", from->sources.count - 1);
    return NULL;
}
