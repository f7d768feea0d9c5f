#include "libtrace/symbols/rebase.h"

#include <inttypes.h>

enum {
    PAGE = 4096,
    MAX_LISTED_BASES = 4,
};

// A program, and a module of bare numbers that may lie in it.
struct pmu_placement {
    struct pmu_executable *executable;
    pmu_id source, target; // modules; no target until it is placed
    uint64_t bias;
    bool has_clues;
    pmu_u64_vec inferred; // the biases that fitted at the last try
    size_t tried_at;      // how many locations the catalog had at the last try
};

void pmu_rebaser_deinit(struct pmu_rebaser *rebaser)
{
    pmu_vec_deinit(&rebaser->new_location);
    pmu_vec_deinit(&rebaser->new_frame);
    pmu_vec_deinit(&rebaser->new_edge);
    pmu_each (placement, &rebaser->placements)
        pmu_vec_deinit(&placement->inferred);
    pmu_vec_deinit(&rebaser->placements);
    if (rebaser->decoder)
        pmu_decoder_destroy(rebaser->decoder);
    *rebaser = (struct pmu_rebaser){0};
}

static const struct pmu_elf *file_of(const struct pmu_placement *placement)
{
    return placement->executable->binary->file;
}

// The ELF address that is loaded at the base.
static uint64_t first_page(const struct pmu_elf *file)
{
    return file->segments.at[0].address / PAGE * PAGE;
}

// The bias of a dump that holds file offsets, as brstackoff does.
static uint64_t bias_of_offsets(const struct pmu_elf *file)
{
    return pmu_elf_first_code(file)->offset - pmu_elf_first_code(file)->address;
}

static bool has_mapped_files(const struct pmu_catalog *catalog)
{
    pmu_each (mapping, &catalog->mappings)
        if (mapping->space && catalog->modules.at[mapping->module].kind == PMU_MODULE_FILE)
            return true;
    return false;
}

static bool may_hold(const struct pmu_catalog *catalog, const struct pmu_module *module,
                     const struct pmu_executable *executable)
{
    if (!pmu_elf_first_code(executable->binary->file))
        return false;
    if (module->kind == PMU_MODULE_PRINTED && module->build_id)
        return pmu_span_starts(pmu_span_of(executable->binary->file->build_id),
                               pmu_text(catalog, module->build_id));
    if (module->kind == PMU_MODULE_PRINTED && module->path)
        return pmu_span_equal(pmu_base_name(pmu_span_of(executable->path)),
                              pmu_base_name(catalog->strings.at[module->path]));
    return (module->kind == PMU_MODULE_UNMAPPED || module->kind == PMU_MODULE_PRINTED) &&
           (module->mode == PMU_MODE_UNKNOWN || module->mode == PMU_MODE_USER) &&
           (executable->has_base || !has_mapped_files(catalog));
}

static bool lies_in_code(const struct pmu_elf *file, uint64_t address)
{
    const struct pmu_elf_segment *segment = pmu_elf_segment_of_address(file, address);
    return segment && segment->is_code;
}

static bool holds_any(const struct pmu_catalog *catalog, const struct pmu_placement *placement,
                      uint64_t bias)
{
    pmu_each (loc, &catalog->locations)
        if (loc->module == placement->source && loc->offset &&
            lies_in_code(file_of(placement), loc->offset - bias))
            return true;
    return false;
}

static void accept_bias(struct pmu_rebaser *rebaser, struct pmu_placement *placement, uint64_t bias,
                        const char *doubt)
{
    struct pmu_catalog *catalog = &rebaser->namer->run->catalog;
    struct pmu_executable *executable = placement->executable;
    const struct pmu_elf *file = file_of(placement);
    struct pmu_module module = {.kind = PMU_MODULE_FILE, .mode = PMU_MODE_USER};
    module.name = pmu_intern(catalog, pmu_base_name(pmu_span_of(executable->path)));
    module.path = pmu_intern_text(catalog, executable->path);
    module.build_id = pmu_intern_text(catalog, file->build_id);
    pmu_each (other, &rebaser->placements)
        module.copy += other->target && file_of(other) == file;
    placement->target = pmu_set_intern(&catalog->modules, &module);
    placement->bias = bias;
    const struct pmu_elf_segment *code = pmu_elf_first_code(file);
    pmu_set_intern(&catalog->mappings, &(struct pmu_mapping){code->address + bias, code->size,
                                                             code->offset, 0, placement->target});
    executable->is_used = true;
    pmu_namer_bind(rebaser->namer, placement->target,
                   (struct pmu_found){PMU_IMAGE_UNCHECKED, pmu_copy_string(executable->path),
                                      pmu_copy_string(doubt), executable->binary});
    rebaser->new_location.count = rebaser->new_frame.count = rebaser->new_edge.count = 0;
}

static struct pmu_error *ask_for_base(const struct pmu_placement *placement)
{
    const pmu_u64_vec *biases = &placement->inferred;
    const char *path = placement->executable->path;
    if (!biases->count)
        return pmu_fail("--exe %s: the dump has no mappings, and %s; give its load address as "
                        "--exe %s@BASE, or dump with --show-mmap-events",
                        path,
                        placement->has_clues ? "fits the program at no base"
                                             : "no branches or names to place the program by",
                        path);
    PMU_AUTO_BUFFER bases = {0};
    for (size_t i = 0; i < PMU_MIN(biases->count, MAX_LISTED_BASES); i++)
        pmu_putf(&bases, "%s0x%" PRIx64, i ? ", " : "",
                 biases->at[i] + first_page(file_of(placement)));
    pmu_put(&bases, biases->count > MAX_LISTED_BASES ? ", ..." : "");
    if (placement->executable->has_base)
        return pmu_fail("--exe %s: its code does not fit the dump at 0x%" PRIx64
                        ", but does at %s; give that as @BASE",
                        path, placement->executable->base, pmu_buffer_text(&bases));
    return pmu_fail("--exe %s: its code fits the dump at %zu bases (%s); give --exe %s@BASE, "
                    "once for each process",
                    path, biases->count, pmu_buffer_text(&bases), path);
}

// Accepts a bias if the dump has numbers there, and its clues are not against it.
static bool try_bias(struct pmu_rebaser *rebaser, struct pmu_placement *placement,
                     const struct pmu_load_evidence *evidence, uint64_t bias)
{
    if (holds_any(&rebaser->namer->run->catalog, placement, bias) &&
        !pmu_bias_is_refuted(evidence, bias))
        accept_bias(rebaser, placement, bias, "a dump without mappings has no build id");
    return placement->target;
}

static struct pmu_error *place_by(struct pmu_rebaser *rebaser, struct pmu_placement *placement,
                                  const struct pmu_load_evidence *evidence)
{
    const struct pmu_catalog *catalog = &rebaser->namer->run->catalog;
    const struct pmu_executable *executable = placement->executable;
    const struct pmu_elf *file = file_of(placement);
    // Beside a build id stand the addresses of the file.
    bool is_fixed = executable->has_base || file->type == ET_EXEC ||
                    catalog->modules.at[placement->source].build_id;
    uint64_t fixed_bias = executable->has_base ? executable->base - first_page(file) : 0;
    // Small numbers alone could as well be the addresses of some other program.
    bool may_be_offsets = !executable->has_base &&
                          (placement->has_clues || catalog->modules.at[placement->source].path);
    if ((is_fixed && try_bias(rebaser, placement, evidence, fixed_bias)) ||
        (may_be_offsets && try_bias(rebaser, placement, evidence, bias_of_offsets(file))))
        return NULL;

    pmu_u64_vec *inferred = &placement->inferred;
    inferred->count = 0;
    if (file->type != ET_EXEC)
        pmu_infer_biases(evidence, inferred);
    if (!is_fixed && inferred->count == 1)
        try_bias(rebaser, placement, evidence, inferred->at[0]);
    else if (is_fixed && !holds_any(catalog, placement, fixed_bias))
        return NULL; // its process may yet appear
    else if (inferred->count)
        return ask_for_base(placement);
    else if (is_fixed)
        accept_bias(rebaser, placement, fixed_bias,
                    "most of the dump does not fit its code, so it may be another build");
    return NULL;
}

static struct pmu_error *try_to_place(struct pmu_rebaser *rebaser, struct pmu_placement *placement)
{
    const struct pmu_catalog *catalog = &rebaser->namer->run->catalog;
    if (placement->target || placement->tried_at == catalog->locations.count)
        return NULL;
    placement->tried_at = catalog->locations.count;
    if (!rebaser->decoder)
        rebaser->decoder = pmu_flow_decoder_create();
    pmu_elf_cache_attach_debug(&rebaser->namer->finder->cache, placement->executable->binary,
                               placement->executable->path);
    struct pmu_load_evidence evidence = {placement->executable->binary, rebaser->decoder};
    pmu_each (edge, &catalog->edges) {
        const struct pmu_location *from = &catalog->locations.at[edge->from];
        if (edge->from && edge->to && from->module == placement->source)
            pmu_vec_push(&evidence.clues,
                         (struct pmu_clue){from->offset, catalog->locations.at[edge->to].offset});
    }
    pmu_each (naming, &catalog->namings) {
        const struct pmu_location *loc = &catalog->locations.at[naming->location];
        pmu_id name = catalog->symbols.at[naming->symbol].name;
        uint64_t number = loc->offset - (loc->role == PMU_AT_RETURN);
        if (name && loc->module == placement->source && loc->role != PMU_AT_DATA)
            pmu_vec_push(&evidence.clues,
                         (struct pmu_clue){number, number, pmu_text(catalog, name)});
    }
    placement->has_clues = evidence.clues.count;
    struct pmu_error *error = place_by(rebaser, placement, &evidence);
    pmu_vec_deinit(&evidence.clues);
    return error;
}

struct pmu_error *pmu_rebaser_place(struct pmu_rebaser *rebaser, bool *is_needed)
{
    const struct pmu_catalog *catalog = &rebaser->namer->run->catalog;
    rebaser->modules_seen = PMU_MAX(rebaser->modules_seen, 1);
    for (size_t *id = &rebaser->modules_seen; *id < catalog->modules.count; ++*id)
        pmu_each (executable, &rebaser->namer->finder->executables)
            if (may_hold(catalog, &catalog->modules.at[*id], executable))
                pmu_vec_push(&rebaser->placements, (struct pmu_placement){executable, (pmu_id)*id});
    *is_needed = false;
    pmu_each (placement, &rebaser->placements) {
        PMU_TRY(try_to_place(rebaser, placement));
        *is_needed |= placement->target != 0;
    }
    return NULL;
}

static const struct pmu_placement *placement_of(const struct pmu_rebaser *rebaser,
                                                const struct pmu_location *loc)
{
    pmu_each (placement, &rebaser->placements)
        if (placement->target && placement->source == loc->module &&
            lies_in_code(file_of(placement), loc->offset - placement->bias))
            return placement;
    return NULL;
}

static pmu_id move_location(struct pmu_rebaser *rebaser, pmu_id id)
{
    struct pmu_catalog *catalog = &rebaser->namer->run->catalog;
    struct pmu_location loc = catalog->locations.at[id];
    const struct pmu_placement *placement = placement_of(rebaser, &loc);
    if (!placement)
        return id;
    uint64_t address = loc.offset - placement->bias;
    const struct pmu_elf_segment *segment = pmu_elf_segment_of_address(file_of(placement), address);
    return pmu_intern_location(catalog, placement->target,
                               address - segment->address + segment->offset, loc.role);
}

// In a dump of offsets, those of libraries overlap the program's. Its code tells most of them.
static bool is_of_another_file(const struct pmu_rebaser *rebaser, struct pmu_edge edge)
{
    const struct pmu_location *locations = rebaser->namer->run->catalog.locations.at;
    const struct pmu_placement *placement = placement_of(rebaser, &locations[edge.from]);
    if (!placement || !edge.to || placement->bias != bias_of_offsets(file_of(placement)))
        return false;
    struct pmu_load_evidence evidence = {placement->executable->binary, rebaser->decoder};
    struct pmu_clue clue = {locations[edge.from].offset, locations[edge.to].offset};
    return pmu_fit_of_clue(&evidence, placement->bias, clue) == PMU_CLUE_MISFIT;
}

static void catch_up(struct pmu_rebaser *rebaser)
{
    struct pmu_catalog *catalog = &rebaser->namer->run->catalog;
    while (rebaser->new_location.count < catalog->locations.count)
        pmu_vec_push(&rebaser->new_location,
                     move_location(rebaser, (pmu_id)rebaser->new_location.count));
    const pmu_id *moved = rebaser->new_location.at;
    pmu_vec_extend_to(&rebaser->new_frame, 1);
    while (rebaser->new_frame.count < catalog->frames.count) {
        struct pmu_frame frame = catalog->frames.at[rebaser->new_frame.count];
        pmu_vec_push(&rebaser->new_frame, pmu_intern_frame(catalog, moved[frame.location],
                                                           rebaser->new_frame.at[frame.caller]));
    }
    while (rebaser->new_edge.count < catalog->edges.count) {
        struct pmu_edge edge = catalog->edges.at[rebaser->new_edge.count];
        if (!is_of_another_file(rebaser, edge))
            edge = (struct pmu_edge){moved[edge.from], moved[edge.to]};
        pmu_vec_push(&rebaser->new_edge, pmu_intern_edge(catalog, edge.from, edge.to));
    }
}

static void translate(struct pmu_batch *batch, enum pmu_field field, const pmu_u32_vec *new_id)
{
    pmu_id *column = pmu_batch_column(batch, field);
    for (size_t i = pmu_batch_has(batch, field) ? pmu_batch_length(batch, field) : 0; i--;)
        column[i] = new_id->at[column[i]];
}

void pmu_rebase(struct pmu_rebaser *rebaser, struct pmu_batch *batch)
{
    catch_up(rebaser);
    translate(batch, PMU_FIELD_LOCATION, &rebaser->new_location);
    translate(batch, PMU_FIELD_CHAIN, &rebaser->new_frame);
    translate(batch, PMU_FIELD_BRANCH_EDGE, &rebaser->new_edge);
}

static bool is_placed(const struct pmu_rebaser *rebaser, const struct pmu_elf *file)
{
    pmu_each (placement, &rebaser->placements)
        if (placement->target && file_of(placement) == file)
            return true;
    return false;
}

struct pmu_error *pmu_rebaser_check(const struct pmu_rebaser *rebaser)
{
    pmu_each (placement, &rebaser->placements) {
        bool needs_base = placement->executable->has_base ? placement->inferred.count
                                                          : file_of(placement)->type != ET_EXEC;
        if (needs_base && !is_placed(rebaser, file_of(placement)) &&
            !has_mapped_files(&rebaser->namer->run->catalog))
            return ask_for_base(placement);
    }
    return NULL;
}
