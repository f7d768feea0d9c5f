#include "formats/read/script/builder.h"

#include <inttypes.h>

enum {
    // Fields that perf prints for every sample of an event, or for none.
    REQUIRED_FIELDS = PMU_PRINTS_PID | PMU_PRINTS_TID | PMU_PRINTS_CPU | PMU_PRINTS_TIME |
                      PMU_PRINTS_PERIOD | PMU_PRINTS_EVENT | PMU_PRINTS_DATA_SRC,
    // Fields that a sample may lack because it has nothing to show there.
    OPTIONAL_FIELDS = PMU_PRINTS_IP | PMU_PRINTS_BRANCHES,
};

void pmu_script_builder_init(struct pmu_script_builder *builder,
                             const struct pmu_script_layout *layout, struct pmu_sink *sink)
{
    *builder = (struct pmu_script_builder){layout, sink, pmu_run_create()};
    builder->locator =
        (struct pmu_script_locator){builder->run, pmu_script_tasks_create(builder->run)};
    pmu_batch_reset(&builder->batch, 0);
}

void pmu_script_builder_deinit(struct pmu_script_builder *builder)
{
    if (!builder->run)
        return;
    pmu_script_tasks_destroy(builder->locator.tasks);
    pmu_script_locator_deinit(&builder->locator);
    pmu_batch_deinit(&builder->batch);
    pmu_vec_deinit(&builder->listed);
    pmu_vec_deinit(&builder->bare_ips);
    pmu_vec_deinit(&builder->bare_rows);
    pmu_map_deinit(&builder->fields_of_name);
    pmu_map_deinit(&builder->event_of_shape);
    pmu_map_deinit(&builder->last_of_task);
    pmu_run_destroy(builder->run);
    pmu_memo_deinit(&builder->edges);
}

static pmu_id printed_name(struct pmu_script_builder *builder,
                           const struct pmu_printed_sample *sample)
{
    return sample->event.size ? pmu_intern(&builder->run->catalog, sample->event) : 0;
}

bool pmu_script_builder_fits(struct pmu_script_builder *builder,
                             const struct pmu_printed_sample *sample)
{
    uint32_t fields = sample->fields;
    if (!builder->samples)
        builder->first_fields = fields;
    uint64_t *first = pmu_map_slot(&builder->fields_of_name, printed_name(builder, sample));
    if (!*first)
        *first = pmu_pair(1, fields);
    uint32_t changed = (uint32_t)*first ^ fields;
    bool has_lost_dso = changed & *first & PMU_PRINTS_DSO && sample->frames.count &&
                        !sample->frames.at[sample->frames.count - 1].is_inlined;
    bool has_lost_ip = changed & *first & PMU_PRINTS_IP && !(*first & PMU_PRINTS_CHAIN);
    return !(changed & REQUIRED_FIELDS) && !has_lost_dso && !has_lost_ip &&
           !((builder->first_fields ^ fields) & PMU_PRINTS_EVENT);
}

static pmu_fields columns_of(uint32_t printed)
{
    static const struct {
        uint32_t printed;
        pmu_fields columns;
    } table[] = {
        {PMU_PRINTS_COMM | PMU_PRINTS_PID | PMU_PRINTS_TID, PMU_FIELD(THREAD)},
        {PMU_PRINTS_CPU, PMU_FIELD(CPU)},
        {PMU_PRINTS_MISC, PMU_FIELD(FLAGS)},
        {PMU_PRINTS_TIME, PMU_FIELD(TIME)},
        {PMU_PRINTS_PERIOD, PMU_FIELD(PERIOD)},
        {PMU_PRINTS_ADDR, PMU_FIELD(DATA_ADDRESS) | PMU_FIELD(DATA_LOCATION)},
        {PMU_PRINTS_DATA_SRC, PMU_FIELD(DATA_SOURCE)},
        {PMU_PRINTS_WEIGHT, PMU_FIELD(LATENCY)},
        {PMU_PRINTS_INS_LAT, PMU_FIELD(INSN_LATENCY)},
        {PMU_PRINTS_RETIRE_LAT, PMU_FIELD(RETIRE_LATENCY)},
        {PMU_PRINTS_IP, PMU_FIELD(LOCATION)},
        {PMU_PRINTS_BRANCHES, PMU_BRANCH_FIELDS},
        {PMU_PRINTS_PHYS_ADDR, PMU_FIELD(PHYSICAL_ADDRESS)},
        {PMU_PRINTS_DATA_PAGE_SIZE, PMU_FIELD(DATA_PAGE_SIZE)},
        {PMU_PRINTS_CODE_PAGE_SIZE, PMU_FIELD(CODE_PAGE_SIZE)},
        {PMU_PRINTS_CHAIN, PMU_FIELD(CHAIN) | PMU_FIELD(FLAGS)},
        {PMU_PRINTS_TEXT, PMU_FIELD(TEXT)},
    };
    pmu_fields columns = PMU_FIELD(EVENT);
    for (size_t i = 0; i < PMU_COUNT_OF(table); i++)
        columns |= printed & table[i].printed ? table[i].columns : 0;
    return columns;
}

// What the header says of the event. A dump that names none has the header's only one.
static struct pmu_event listed_event(struct pmu_script_builder *builder, pmu_id name,
                                     uint32_t printed)
{
    pmu_each (event, &builder->listed)
        if (event->name && (event->name == name || (!name && builder->listed.count == 1)))
            return *event;
    if (!name && builder->listed.count > 1)
        pmu_run_warn(builder->run,
                     "the recording had several events, and the text does not say which "
                     "each sample is of; print it with perf script -F +event");
    const char *default_name = printed & PMU_PRINTS_PERIOD ? "period" : "samples";
    return (struct pmu_event){.name = name ? name
                                           : pmu_intern_text(&builder->run->catalog, default_name)};
}

static pmu_id event_of(struct pmu_script_builder *builder, const struct pmu_printed_sample *sample)
{
    struct pmu_catalog *catalog = &builder->run->catalog;
    pmu_id name = printed_name(builder, sample);
    uint32_t printed = sample->fields | (builder->layout->present & OPTIONAL_FIELDS);
    if (printed & PMU_PRINTS_CHAIN || !sample->frames.count)
        printed |= builder->layout->present & PMU_PRINTS_CHAIN;
    if (sample->payload.size || sample->extras.size)
        printed |= PMU_PRINTS_TEXT;
    uint64_t *id = pmu_map_slot(&builder->event_of_shape, pmu_pair(name, printed));
    if (!*id) {
        struct pmu_event event = listed_event(builder, name, printed);
        struct pmu_span text = catalog->strings.at[event.name];
        event.fields = columns_of(printed) | (event.period ? PMU_FIELD(PERIOD) : 0);
        if (event.fields & PMU_FIELD(PERIOD) &&
            (pmu_span_starts(text, "cpu-clock") || pmu_span_starts(text, "task-clock")))
            event.unit = pmu_intern_text(catalog, "ns");
        *id = pmu_set_intern(&catalog->events, &event);
    }
    return (pmu_id)*id;
}

// Sets the row's location and chain. Frames at one address are one location.
static void add_frames(struct pmu_script_builder *builder, const struct pmu_printed_sample *sample,
                       size_t row)
{
    const struct pmu_printed_frame *frames = sample->frames.at;
    if (sample->frames.count == 1 && !frames->printed.symbol.size && !frames->line) {
        pmu_vec_push(&builder->bare_ips,
                     pmu_script_resolve(&builder->locator, &frames->printed, PMU_AT_INSTRUCTION));
        pmu_vec_push(&builder->bare_rows, (uint32_t)row);
        return;
    }
    pmu_id chain = 0;
    for (size_t end = sample->frames.count, first = 0; end; end = first) {
        uint64_t address = frames[end - 1].printed.address;
        for (first = end - 1; first; first--)
            if (!frames[first - 1].is_inlined || frames[first - 1].printed.address != address)
                break;
        // Where the kernel was entered is no return address.
        bool is_caller = first && pmu_script_is_in_kernel(&frames[first - 1].printed) ==
                                      pmu_script_is_in_kernel(&frames[end - 1].printed);
        pmu_id location = pmu_script_locate_frames(&builder->locator, frames + first, end - first,
                                                   is_caller ? PMU_AT_RETURN : PMU_AT_INSTRUCTION);
        if (first)
            chain = pmu_intern_frame(&builder->run->catalog, location, chain);
        else
            builder->batch.location[row] = location;
    }
    if (chain)
        builder->batch.chain[row] = chain;
}

static pmu_id locate_end(struct pmu_script_builder *builder,
                         const struct pmu_printed_location *printed)
{
    if (printed->has_address && !printed->address)
        return 0;
    return pmu_script_locate(&builder->locator, printed, 0, PMU_AT_INSTRUCTION);
}

static pmu_id edge_of(struct pmu_script_builder *builder, const struct pmu_printed_location ends[2])
{
    pmu_id from = locate_end(builder, &ends[0]);
    return pmu_intern_edge(&builder->run->catalog, from, locate_end(builder, &ends[1]));
}

// All the slots are asked for first, so that their cache misses overlap.
static void find_bare_edges(struct pmu_script_builder *builder,
                            const struct pmu_printed_branch *branches, size_t count, pmu_id *edges)
{
    pmu_memo_reserve(&builder->edges, count, PMU_EDGE_MEMO_SLOTS);
    const struct pmu_memo memo = builder->edges;
    uint32_t view = pmu_script_tasks_view(builder->locator.tasks);
    for (size_t i = 0; i < count; i++) {
        edges[i] = (pmu_id)pmu_memo_home(&memo, branches[i].from, branches[i].to, view);
        __builtin_prefetch(&memo.slots[edges[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t from = branches[i].from, to = branches[i].to;
        struct pmu_memo_slot *slot = pmu_memo_find(&memo, edges[i], from, to, view);
        if (!slot->view) {
            const struct pmu_printed_location ends[] = {{.address = from, .has_address = true},
                                                        {.address = to, .has_address = true}};
            pmu_memo_fill(&builder->edges, slot,
                          (struct pmu_memo_slot){from, to, view, edge_of(builder, ends)});
        }
        edges[i] = slot->value;
    }
}

// A trace has every taken branch, so a range starts at the target of the task's last one. That is
// added as an entry with no source, as each stack of a trace that we decode ourselves has.
static void continue_trace(struct pmu_script_builder *builder,
                           const struct pmu_printed_sample *sample, pmu_id edge)
{
    if (sample->period > 1 || sample->branches.at->flags & PMU_BRANCH_NOT_TAKEN ||
        (sample->event.size && !pmu_span_starts(sample->event, "branches")))
        return;
    struct pmu_catalog *catalog = &builder->run->catalog;
    struct pmu_edge ends = catalog->edges.at[edge];
    // Each CPU has its own idle task.
    bool is_told_by_id = sample->tid != PMU_ABSENT && sample->tid;
    uint64_t *last =
        pmu_map_slot(&builder->last_of_task, pmu_pair(is_told_by_id ? sample->tid : sample->pid,
                                                      is_told_by_id ? 0 : sample->cpu));
    pmu_id start = *last >> 32 == builder->breaks ? (pmu_id)*last : 0;
    *last = pmu_pair(builder->breaks, ends.to);
    if (!start || !ends.from)
        return;
    size_t entry = pmu_batch_add_branches(&builder->batch, 1);
    builder->batch.branch_edge[entry] = pmu_intern_edge(catalog, 0, start);
    builder->batch.branch_cycles[entry] = 0;
    builder->batch.branch_flags[entry] = 0;
}

static void add_branches(struct pmu_script_builder *builder,
                         const struct pmu_printed_sample *sample)
{
    struct pmu_batch *batch = &builder->batch;
    size_t count = sample->branches.count, first = pmu_batch_add_branches(batch, count);
    for (size_t i = 0; i < count; i++) {
        batch->branch_cycles[first + i] = sample->branches.at[i].cycles;
        batch->branch_flags[first + i] = sample->branches.at[i].flags;
    }
    for (size_t i = 0; sample->branch_ends.count && i < count; i++)
        batch->branch_edge[first + i] = edge_of(builder, &sample->branch_ends.at[2 * i]);
    if (!sample->branch_ends.count)
        find_bare_edges(builder, sample->branches.at, count, batch->branch_edge + first);
    if (sample->is_traced)
        continue_trace(builder, sample, batch->branch_edge[first]);
    builder->unsplit_branches += sample->has_unsplit_branch;
    if (sample->is_joined)
        pmu_run_warn(builder->run,
                     "branch entries that stand one to a line were read as one stack, "
                     "newest first, up to each blank line; if each is a sample, give "
                     "--script-fields brstack");
    if (sample->may_be_joined)
        pmu_run_warn(builder->run,
                     "branch entries that stand one to a line were read as a sample each, as "
                     "--script-fields brstack would; if they are one stack, remove the blanks "
                     "that end the lines");
}

static void add_memory_fields(struct pmu_script_builder *builder,
                              const struct pmu_printed_sample *sample, size_t row)
{
    struct pmu_batch *batch = &builder->batch;
    if (sample->fields & PMU_PRINTS_ADDR && sample->data.address) {
        batch->data_address[row] = sample->data.address;
        batch->data_location[row] =
            pmu_script_locate(&builder->locator, &sample->data, 0, PMU_AT_DATA);
    }
    if (sample->fields & PMU_PRINTS_DATA_SRC)
        batch->data_source[row] = sample->data_source;
    if (sample->fields & PMU_PRINTS_WEIGHT)
        batch->latency[row] = sample->latencies[0];
    if (sample->fields & PMU_PRINTS_INS_LAT)
        batch->insn_latency[row] = (uint32_t)PMU_MIN(sample->latencies[1], UINT32_MAX);
    if (sample->fields & PMU_PRINTS_RETIRE_LAT)
        batch->retire_latency[row] = (uint32_t)PMU_MIN(sample->latencies[2], UINT32_MAX);
    if (sample->fields & PMU_PRINTS_PHYS_ADDR)
        batch->physical_address[row] = sample->physical_address;
    if (sample->fields & PMU_PRINTS_DATA_PAGE_SIZE)
        batch->data_page_size[row] = sample->data_page_size;
    if (sample->fields & PMU_PRINTS_CODE_PAGE_SIZE)
        batch->code_page_size[row] = sample->code_page_size;
}

static void add_text(struct pmu_batch *batch, const struct pmu_printed_sample *sample)
{
    pmu_batch_add_bytes(batch, &batch->text, sample->payload);
    if (sample->payload.size && sample->extras.size)
        pmu_batch_add_bytes(batch, &batch->text, pmu_span_of(" "));
    pmu_batch_add_bytes(batch, &batch->text, sample->extras);
}

static struct pmu_error *send_batch(struct pmu_script_builder *builder)
{
    size_t count = builder->bare_ips.count;
    PMU_AUTO_FREE pmu_id *ids = pmu_alloc(count, sizeof(*ids));
    pmu_set_intern_all(&builder->run->catalog.locations, builder->bare_ips.at, count, ids);
    for (size_t i = 0; i < count; i++)
        builder->batch.location[builder->bare_rows.at[i]] = ids[i];
    builder->bare_ips.count = builder->bare_rows.count = 0;
    if (!builder->has_begun) {
        builder->has_begun = true;
        PMU_TRY(pmu_send_begin(builder->sink, builder->run));
    }
    PMU_TRY(pmu_send_samples(builder->sink, builder->run, &builder->batch));
    pmu_batch_reset(&builder->batch, builder->batch.fields);
    return NULL;
}

struct pmu_error *pmu_script_builder_add_sample(struct pmu_script_builder *builder,
                                                const struct pmu_printed_sample *sample)
{
    struct pmu_batch *batch = &builder->batch;
    pmu_id id = event_of(builder, sample);
    struct pmu_event event = builder->run->catalog.events.at[id];
    if (event.fields & ~batch->fields)
        pmu_batch_widen(batch, event.fields);
    if (!builder->samples++ && sample->fields & PMU_PRINTS_TIME)
        pmu_run_set_fact(builder->run, PMU_FACT_START_TIME, "%" PRIu64, sample->time);
    builder->guessed_fields |= pmu_script_guessed_fields(builder->layout, sample);
    size_t row = pmu_batch_add(batch);
    batch->event[row] = id;
    batch->thread[row] = pmu_script_tasks_enter(builder->locator.tasks, sample);
    batch->period[row] =
        sample->fields & PMU_PRINTS_PERIOD ? sample->period : PMU_MAX(event.period, 1);
    if (sample->fields & PMU_PRINTS_TIME)
        batch->time[row] = sample->time;
    if (sample->fields & PMU_PRINTS_CPU)
        batch->cpu[row] = sample->cpu;
    if (event.fields & PMU_FIELD(FLAGS)) {
        bool is_empty = event.fields & PMU_FIELD(CHAIN) && !sample->frames.count;
        batch->flags[row] = sample->misc | (is_empty ? PMU_SAMPLE_CHAIN_EMPTY : 0);
    }
    if (event.fields & PMU_FIELD(TEXT))
        add_text(batch, sample);
    add_frames(builder, sample, row);
    add_memory_fields(builder, sample, row);
    if (sample->branches.count)
        add_branches(builder, sample);
    return pmu_is_due(builder->sink, batch) ? send_batch(builder) : NULL;
}

static void warn_of_guesses(struct pmu_script_builder *builder)
{
    PMU_AUTO_BUFFER names = {0};
    pmu_script_name_fields(&names, builder->guessed_fields);
    pmu_run_warn(builder->run,
                 "what was read as %s could be other fields, which perf script prints alike; "
                 "give its -F list with --script-fields",
                 pmu_buffer_text(&names));
}

struct pmu_error *pmu_script_builder_finish(struct pmu_script_builder *builder)
{
    PMU_TRY(send_batch(builder));
    pmu_script_tasks_finish(builder->locator.tasks);
    if (builder->guessed_fields)
        warn_of_guesses(builder);
    pmu_run_add_loss(builder->run, "unsplit_branch_names", 0, builder->unsplit_branches);
    if (builder->unsplit_branches)
        pmu_run_warn(builder->run,
                     "in %" PRIu64
                     " samples perf joined the symbol to that of the first branch, and "
                     "both are left unnamed; print without the ip, or with -F +dso",
                     builder->unsplit_branches);
    return pmu_send_end(builder->sink, builder->run);
}
