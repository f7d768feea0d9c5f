// What perf script -F ip,brstack --show-mmap-events prints. Such lines name no process, so a
// mapping is announced again whenever the samples move to another address space.
#include <inttypes.h>

#include "formats/read/script/branch_names.h"
#include "formats/write/escape.h"
#include "formats/write/export/digits.h"
#include "formats/write/export/exporter.h"
#include "libtrace/model/names.h"

enum {
    PAGE_BYTES = 4096
};

// A module as the current address space has it.
struct announcement {
    uint64_t turn;        // in which it was made
    uint64_t bias;        // what makes an offset an address
    uint64_t first, last; // the offsets that it covers
};

struct exporter {
    struct pmu_exporter base;
    PMU_VEC(struct announcement) announced; // by module
    uint64_t turn;                          // counts the changes of address space, from 1
    uint32_t space;
    struct pmu_buffer line;
    // llvm-profgen takes bare addresses above the first stack for a call chain, so samples without
    // entries wait here until one with entries has been written.
    struct pmu_buffer held;
    bool has_written_stack;
    char *event_name; // of the first sample written
};

// A sample being written.
struct subject {
    const struct pmu_run *run;
    pmu_id thread;
    struct pmu_buffer *out;
};

static void put_mapping(const struct subject *subject, const struct pmu_mapping *mapping)
{
    const struct pmu_catalog *catalog = &subject->run->catalog;
    const struct pmu_module *module = &catalog->modules.at[mapping->module];
    uint32_t pid = catalog->threads.at[subject->thread].pid;
    pid = pid == PMU_ABSENT ? 0 : pid;
    if (module->mode == PMU_MODE_KERNEL)
        pmu_put(subject->out, "PERF_RECORD_MMAP2 -1/0");
    else
        pmu_putf(subject->out, "PERF_RECORD_MMAP2 %" PRIu32 "/%" PRIu32, pid, pid);
    pmu_putf(subject->out, ": [0x%" PRIx64 "(0x%" PRIx64 ") @ %#" PRIx64, mapping->start,
             mapping->size, mapping->offset);
    pmu_put(subject->out, module->build_id ? " <" : " 00:00 0 0");
    pmu_put_for_terminal(subject->out, catalog->strings.at[module->build_id]);
    pmu_put(subject->out, module->build_id ? ">]: r-xp " : "]: r-xp ");
    pmu_put_for_terminal(subject->out, catalog->strings.at[module->path]);
    if (module->kind == PMU_MODULE_KERNEL)
        pmu_put_for_terminal(subject->out, catalog->strings.at[module->anchor]);
    pmu_put_char(subject->out, '\n');
}

// Recordings do not keep the size of the kernel or of its modules. So such a mapping reaches to the
// furthest page that has been met, and is announced again when it grows.
static void announce_in_kernel(struct announcement *announced, const struct subject *subject,
                               const struct pmu_location *location)
{
    const struct pmu_module *module = &subject->run->catalog.modules.at[location->module];
    if (!announced->last)
        announced->first = module->base ? module->base : UINT64_MAX;
    announced->first = PMU_MIN(announced->first, location->offset);
    announced->last = PMU_MAX(announced->last, location->offset | (PAGE_BYTES - 1));
    put_mapping(subject,
                &(struct pmu_mapping){announced->first, announced->last - announced->first + 1,
                                      module->kind == PMU_MODULE_KERNEL ? module->base : 0,
                                      .module = location->module});
}

static void announce(struct announcement *announced, const struct subject *subject,
                     const struct pmu_location *location)
{
    const struct pmu_catalog *catalog = &subject->run->catalog;
    const struct pmu_module *module = &catalog->modules.at[location->module];
    if (module->mode == PMU_MODE_KERNEL &&
        (module->kind == PMU_MODULE_KERNEL || module->kind == PMU_MODULE_KERNEL_MODULE)) {
        announce_in_kernel(announced, subject, location);
        return;
    }
    pmu_id id = pmu_mapping_of(subject->run, subject->thread, location->module);
    const struct pmu_mapping *mapping = &catalog->mappings.at[id];
    announced->bias = mapping->start - mapping->offset;
    announced->last = UINT64_MAX;
    if (id)
        put_mapping(subject, mapping);
}

static inline uint64_t address_of(struct exporter *exporter, const struct subject *subject,
                                  pmu_id location)
{
    const struct pmu_location *loc = &subject->run->catalog.locations.at[location];
    struct announcement *module = &exporter->announced.at[loc->module];
    if (module->turn != exporter->turn || loc->offset < module->first || loc->offset > module->last)
        announce(module, subject, loc);
    module->turn = exporter->turn;
    return loc->offset + module->bias;
}

static void put_details(struct pmu_buffer *out, uint64_t flags, uint32_t cycles)
{
    pmu_put(out, flags & PMU_BRANCH_MISPREDICTED ? "/M"
                 : flags & PMU_BRANCH_PREDICTED  ? "/P"
                                                 : "/-");
    if (flags & PMU_BRANCH_NOT_TAKEN)
        pmu_put_char(out, 'N');
    pmu_put(out, flags & PMU_BRANCH_IN_TRANSACTION ? "/X" : "/-");
    pmu_put(out, flags & PMU_BRANCH_ABORT ? "/A/" : "/-/");
    pmu_put_aligned_decimal(out, cycles, 0, ' ');
    pmu_put_char(out, '/');
    uint64_t type = flags >> PMU_BRANCH_TYPE_SHIFT & 0xf;
    if (type == PMU_BRANCH_TYPE_EXTENDED)
        type += flags >> PMU_BRANCH_NEW_TYPE_SHIFT & 0xf;
    if (type && type < PMU_BRANCH_TYPE_COUNT)
        pmu_put(out, pmu_branch_type_names[type]);
    uint64_t speculation = flags >> PMU_BRANCH_SPECULATION_SHIFT & (PMU_SPECULATION_COUNT - 1);
    if (speculation) {
        pmu_put_char(out, '/');
        pmu_put(out, pmu_speculation_names[speculation]);
    }
    pmu_put_char(out, ' ');
}

// As perf has it: an empty line, and a line for each frame. The branches follow the last.
static void put_chain(struct exporter *exporter, const struct subject *subject,
                      const struct pmu_batch *batch, size_t row)
{
    const struct pmu_frame *frames = subject->run->catalog.frames.at;
    uint32_t flags = pmu_batch_has(batch, PMU_FIELD_FLAGS) ? batch->flags[row] : 0;
    struct pmu_frame leaf = {batch->location[row], batch->chain[row]};
    bool lacks_leaf = !(flags & (PMU_SAMPLE_CHAIN_HAS_LEAF | PMU_SAMPLE_CHAIN_EMPTY));
    for (const struct pmu_frame *frame = lacks_leaf ? &leaf : &frames[leaf.caller]; frame != frames;
         frame = &frames[frame->caller]) {
        pmu_put(&exporter->line, "\n\t");
        pmu_put_aligned_hex(&exporter->line, address_of(exporter, subject, frame->location),
                            PMU_ADDRESS_COLUMNS);
    }
    pmu_put_char(&exporter->line, '\n');
}

static void put_sample(struct exporter *exporter, const struct subject *subject,
                       const struct pmu_batch *batch, size_t row, size_t first_branch)
{
    const struct pmu_edge *edges = subject->run->catalog.edges.at;
    struct pmu_buffer *line = &exporter->line;
    line->count = 0;
    if (pmu_batch_has(batch, PMU_FIELD_CHAIN) &&
        pmu_event_has(&subject->run->catalog, batch->event[row], PMU_FIELD_CHAIN)) {
        put_chain(exporter, subject, batch, row);
    } else {
        pmu_put_char(line, ' ');
        pmu_put_aligned_hex(line, address_of(exporter, subject, batch->location[row]),
                            PMU_ADDRESS_COLUMNS);
    }
    for (size_t i = first_branch; i < first_branch + batch->branch_count[row]; i++) {
        const struct pmu_edge *edge = &edges[batch->branch_edge[i]];
        pmu_put(line, " 0x");
        pmu_put_aligned_hex(line, address_of(exporter, subject, edge->from), 0);
        pmu_put(line, "/0x");
        pmu_put_aligned_hex(line, address_of(exporter, subject, edge->to), 0);
        put_details(line, batch->branch_flags[i], batch->branch_cycles[i]);
    }
    pmu_put_char(line, '\n');
    pmu_put_span(subject->out, pmu_buffer_span(line));
}

static void release_held(struct exporter *exporter)
{
    pmu_put_span(&exporter->base.output->pending, pmu_buffer_span(&exporter->held));
    exporter->turn += exporter->held.count > 0;
    pmu_buffer_deinit(&exporter->held);
    exporter->has_written_stack = true;
}

static void check_event(struct exporter *exporter, const struct pmu_catalog *catalog, pmu_id event)
{
    const char *name = pmu_text(catalog, catalog->events.at[event].name);
    if (!exporter->event_name)
        exporter->event_name = pmu_copy_string(name);
    else if (strcmp(name, exporter->event_name) != 0)
        pmu_notes_warn(exporter->base.notes,
                       "branch stacks of several events are mixed in the output; -e picks one");
}

static struct pmu_error *admit_modules(struct exporter *exporter, const struct pmu_catalog *catalog)
{
    for (size_t id = exporter->announced.count; id < catalog->modules.count; id++)
        if (catalog->modules.at[id].kind == PMU_MODULE_SYMBOLIC)
            return pmu_fail("-f brstack needs addresses, and the input has only names; "
                            "print it with perf script -F ip,brstack");
    pmu_vec_extend_to(&exporter->announced, catalog->modules.count);
    return NULL;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    (void)run;
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    exporter->announced.count = 0;
    exporter->turn++;
    return NULL;
}

static struct pmu_error *samples(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_batch *batch)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    const struct pmu_catalog *catalog = &run->catalog;
    PMU_TRY(admit_modules(exporter, catalog));
    bool has_branches = pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE);
    size_t written = 0, branch = 0;
    pmu_id checked_event = 0;
    for (size_t row = 0; has_branches && row < batch->count; branch += batch->branch_count[row++]) {
        if (!pmu_event_has(catalog, batch->event[row], PMU_FIELD_BRANCH_EDGE))
            continue;
        if (batch->event[row] != checked_event)
            check_event(exporter, catalog, checked_event = batch->event[row]);
        bool is_first_stack = !exporter->has_written_stack && batch->branch_count[row];
        uint32_t space = catalog->threads.at[batch->thread[row]].space;
        exporter->turn += space != exporter->space || is_first_stack;
        exporter->space = space;
        bool is_held = !exporter->has_written_stack && !is_first_stack;
        struct subject subject = {run, batch->thread[row],
                                  is_held ? &exporter->held : &exporter->base.output->pending};
        put_sample(exporter, &subject, batch, row, branch);
        if (is_first_stack)
            release_held(exporter);
        written++;
        PMU_TRY(pmu_output_drain(exporter->base.output));
    }
    if (written < batch->count)
        pmu_notes_add(exporter->base.notes, "samples_left_out", batch->count - written);
    return NULL;
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    const struct pmu_note *left_out = pmu_notes_find(exporter->base.notes, "samples_left_out");
    if (!exporter->has_written_stack)
        return pmu_fail("no sample has a branch stack; record with -b");
    if (left_out)
        pmu_notes_warn(exporter->base.notes,
                       "%" PRIu64 " samples are left out: their events have no branch stacks",
                       left_out->total);
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct exporter *exporter = PMU_OWNER(sink, struct exporter, base.sink);
    pmu_vec_deinit(&exporter->announced);
    pmu_buffer_deinit(&exporter->line);
    pmu_buffer_deinit(&exporter->held);
    free(exporter->event_name);
    free(exporter);
}

struct pmu_sink *pmu_brstack_exporter_create(struct pmu_output *output, struct pmu_notes *notes)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin, .samples = samples, PMU_EXPORTER_OPS, .finish = finish, .destroy = destroy};
    struct exporter *exporter = PMU_NEW(struct exporter);
    exporter->base =
        pmu_exporter(&ops, output, notes,
                     PMU_BRANCH_FIELDS | PMU_FIELD(TIME) | PMU_FIELD(FLAGS) | PMU_FIELD(CHAIN));
    return &exporter->base.sink;
}
