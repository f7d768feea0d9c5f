#include "libtrace/reports/listing/columns.h"

#include "libtrace/aggregate/cells.h"
#include "libtrace/base/cursor.h"
#include "libtrace/model/waits.h"

#define CELL(name)                                                \
    static struct pmu_cell name(const struct pmu_listed_row *row, \
                                __attribute__((unused)) enum pmu_field field)

static const struct pmu_cell missing;

static struct pmu_cell string_cell(const struct pmu_listed_row *row, pmu_id string)
{
    return string ? pmu_table_span(row->table, row->run->catalog.strings.at[string]) : missing;
}

static struct pmu_cell scratch_cell(const struct pmu_listed_row *row)
{
    return pmu_take_text_cell(row->table, row->scratch);
}

static struct pmu_cell unless_absent(uint32_t number)
{
    return pmu_cell_count_if(number != PMU_ABSENT, number);
}

static uint64_t number_of(const struct pmu_listed_row *row, enum pmu_field field)
{
    const void *column = pmu_batch_column(row->batch, field);
    return pmu_field_info[field].width == sizeof(uint32_t) ? ((const uint32_t *)column)[row->row]
                                                           : ((const uint64_t *)column)[row->row];
}

static const struct pmu_thread *thread_of(const struct pmu_listed_row *row)
{
    static const struct pmu_thread none = {PMU_ABSENT, PMU_ABSENT};
    pmu_id thread = row->batch->thread[row->row];
    return thread ? &row->run->catalog.threads.at[thread] : &none;
}

static const struct pmu_event *event_of(const struct pmu_listed_row *row)
{
    return &row->run->catalog.events
                .at[row->count ? row->count->event : row->batch->event[row->row]];
}

static bool has_address(const struct pmu_run *run, pmu_id location)
{
    pmu_id module = run->catalog.locations.at[location].module;
    return location && run->catalog.modules.at[module].kind != PMU_MODULE_SYMBOLIC;
}

CELL(run_number)
{
    return pmu_cell_count(row->run_number);
}

CELL(event)
{
    const struct pmu_catalog *catalog = &row->run->catalog;
    const struct pmu_event *event = event_of(row);
    if (event->kind != PMU_EVENT_PRINTED || !event->pmu)
        return string_cell(row, event->name);
    pmu_putf(row->scratch, "%s/%s/", pmu_text(catalog, event->pmu), pmu_text(catalog, event->name));
    return scratch_cell(row);
}

CELL(number)
{
    return pmu_cell_count(number_of(row, field));
}

CELL(measured)
{
    return number_of(row, field) ? pmu_cell_count(number_of(row, field)) : missing;
}

CELL(hex)
{
    return pmu_cell_address(number_of(row, field));
}

// The kernel and the hardware write 0 where an operation has none.
CELL(known_hex)
{
    return number_of(row, field) ? pmu_cell_address(number_of(row, field)) : missing;
}

CELL(sample_time)
{
    return pmu_cell_real((double)(int64_t)(number_of(row, field) - row->start_time) / 1e9);
}

CELL(comm)
{
    return string_cell(row, thread_of(row)->comm);
}

CELL(pid)
{
    return unless_absent(thread_of(row)->pid);
}

CELL(tid)
{
    return unless_absent(thread_of(row)->tid);
}

CELL(recorded_address)
{
    pmu_id location = (pmu_id)number_of(row, field);
    if (!has_address(row->run, location))
        return missing;
    return pmu_cell_address(pmu_recorded_address(row->run, row->batch->thread[row->row], location));
}

CELL(address)
{
    pmu_id location = (pmu_id)number_of(row, field);
    const struct pmu_location *place = &row->run->catalog.locations.at[location];
    if (!has_address(row->run, location))
        return missing;
    return pmu_cell_address(pmu_shown_address(row->run, place->module, place->offset));
}

CELL(module)
{
    pmu_id id = row->run->catalog.locations.at[number_of(row, field)].module;
    return pmu_table_text(row->table, pmu_module_name(row->run, id));
}

static void put_symbol(const struct pmu_listed_row *row, pmu_id location)
{
    struct pmu_span name =
        pmu_streamed_name(row->names, &row->run->catalog, pmu_naming_of(row->run, location).symbol);
    if (name.size)
        pmu_put_span(row->scratch, name);
    else
        pmu_put_symbol_name(row->scratch, row->run, location);
}

CELL(symbol)
{
    put_symbol(row, (pmu_id)number_of(row, field));
    return scratch_cell(row);
}

CELL(source_line)
{
    pmu_put_source_line(row->scratch, row->run,
                        pmu_naming_of(row->run, (pmu_id)number_of(row, field)).scope);
    return scratch_cell(row);
}

CELL(exact)
{
    return pmu_cell_count((number_of(row, field) & PMU_SAMPLE_EXACT) != 0);
}

CELL(branch_outcome)
{
    uint64_t flags = number_of(row, field);
    if (flags & PMU_SAMPLE_BRANCH)
        pmu_putf(row->scratch, "%s%s", flags & PMU_SAMPLE_TAKEN ? "taken" : "not taken",
                 flags & PMU_SAMPLE_MISPREDICTED ? ", mispredicted" : "");
    return scratch_cell(row);
}

CELL(thread_state)
{
    return pmu_table_text(row->table,
                          pmu_thread_status_name(pmu_status_of_flags(number_of(row, field))));
}

CELL(callers)
{
    const struct pmu_frame *frames = row->run->catalog.frames.at;
    for (pmu_id frame = (pmu_id)number_of(row, field); frame; frame = frames[frame].caller) {
        put_symbol(row, frames[frame].location);
        pmu_put(row->scratch, frames[frame].caller ? ";" : "");
    }
    return scratch_cell(row);
}

CELL(branch_stack)
{
    const struct pmu_batch *batch = row->batch;
    for (size_t i = row->first_branch; i < row->first_branch + number_of(row, field); i++) {
        const struct pmu_edge *edge = &row->run->catalog.edges.at[batch->branch_edge[i]];
        pmu_put(row->scratch, i > row->first_branch ? " 0x" : "0x");
        pmu_put_hex(row->scratch,
                    pmu_recorded_address(row->run, batch->thread[row->row], edge->from));
        pmu_put(row->scratch, "/0x");
        pmu_put_hex(row->scratch,
                    pmu_recorded_address(row->run, batch->thread[row->row], edge->to));
        bool is_known = batch->branch_flags[i] & (PMU_BRANCH_MISPREDICTED | PMU_BRANCH_PREDICTED);
        bool is_missed = batch->branch_flags[i] & PMU_BRANCH_MISPREDICTED;
        pmu_put(row->scratch, is_missed ? "/M/" : is_known ? "/P/" : "/-/");
        pmu_put_decimal(row->scratch, batch->branch_cycles[i]);
    }
    return scratch_cell(row);
}

// The words after the ABI, in the order of the event's mask.
CELL(registers)
{
    struct pmu_cursor words =
        pmu_cursor_little_endian(pmu_blob(pmu_batch_blobs(row->batch, field), row->row));
    uint64_t mask = row->run->catalog.events.at[row->batch->event[row->row]].user_registers;
    uint64_t asked = UINT64_MAX;
    if (field == PMU_FIELD_USER_REGISTERS)
        pmu_run_fact_u64(row->run, PMU_FACT_ASKED_REGISTERS, &asked);
    for (pmu_read_u64(&words); words.left >= sizeof(uint64_t); mask &= mask - 1) {
        uint64_t value = pmu_read_u64(&words);
        bool is_dropped = !value && mask & -mask & ~asked;
        pmu_put(row->scratch, row->scratch->count ? " " : "");
        pmu_put(row->scratch, is_dropped ? "-" : "0x");
        if (!is_dropped)
            pmu_put_hex(row->scratch, value);
    }
    return scratch_cell(row);
}

CELL(bytes)
{
    struct pmu_span blob = pmu_blob(pmu_batch_blobs(row->batch, field), row->row);
    for (size_t i = 0; i < blob.size; i++)
        pmu_putf(row->scratch, "%02x", (uint8_t)blob.at[i]);
    return scratch_cell(row);
}

CELL(text)
{
    pmu_put_span(row->scratch, pmu_blob(pmu_batch_blobs(row->batch, field), row->row));
    return scratch_cell(row);
}

#define AMOUNT .is_amount = true
#define RECORDED .when = PMU_LISTED_IF_RECORDED
#define ON_REQUEST .when = PMU_LISTED_ON_REQUEST

const struct pmu_listed_column pmu_sample_columns[] = {
    {"run", run_number, PMU_FIELD_EVENT},
    {"time", sample_time, PMU_FIELD_TIME, .decimals = 6},
    {"cpu", number, PMU_FIELD_CPU},
    {"comm", comm, PMU_FIELD_THREAD},
    {"pid", pid, PMU_FIELD_THREAD},
    {"tid", tid, PMU_FIELD_THREAD},
    {"event", event, PMU_FIELD_EVENT},
    {"period", number, PMU_FIELD_PERIOD, AMOUNT},
    {"addr", address, PMU_FIELD_LOCATION, PMU_WANT_NAMES},
    {"dso", module, PMU_FIELD_LOCATION},
    {"sym", symbol, PMU_FIELD_LOCATION, PMU_WANT_NAMES},
    {"branches", number, PMU_FIELD_BRANCH_COUNT, RECORDED, AMOUNT},
    {"daddr", known_hex, PMU_FIELD_DATA_ADDRESS, RECORDED},
    {"data_src", known_hex, PMU_FIELD_DATA_SOURCE, RECORDED},
    {"latency", measured, PMU_FIELD_LATENCY, RECORDED, AMOUNT},
    {"timestamp", number, PMU_FIELD_TIME, ON_REQUEST},
    {"ip", recorded_address, PMU_FIELD_LOCATION, ON_REQUEST},
    {"srcline", source_line, PMU_FIELD_LOCATION, PMU_WANT_NAMES | PMU_WANT_LINES, ON_REQUEST},
    {"exact", exact, PMU_FIELD_FLAGS, ON_REQUEST},
    {"branch", branch_outcome, PMU_FIELD_FLAGS, ON_REQUEST},
    {PMU_THREAD_STATE_KEY, thread_state, PMU_FIELD_FLAGS, ON_REQUEST},
    {"callers", callers, PMU_FIELD_CHAIN, PMU_WANT_NAMES, ON_REQUEST},
    {"brstack", branch_stack, PMU_FIELD_BRANCH_COUNT, PMU_BRANCH_FIELDS, ON_REQUEST},
    {"phys_addr", known_hex, PMU_FIELD_PHYSICAL_ADDRESS, ON_REQUEST},
    {"insn_latency", measured, PMU_FIELD_INSN_LATENCY, ON_REQUEST, AMOUNT},
    {"retire_latency", measured, PMU_FIELD_RETIRE_LATENCY, ON_REQUEST, AMOUNT},
    {"data_page_size", measured, PMU_FIELD_DATA_PAGE_SIZE, ON_REQUEST},
    {"code_page_size", measured, PMU_FIELD_CODE_PAGE_SIZE, ON_REQUEST},
    {"transaction", hex, PMU_FIELD_TRANSACTION, ON_REQUEST},
    {"cgroup", number, PMU_FIELD_CGROUP, ON_REQUEST},
    {"uregs", registers, PMU_FIELD_USER_REGISTERS, ON_REQUEST},
    {"iregs", registers, PMU_FIELD_INTR_REGISTERS, ON_REQUEST},
    {"raw", bytes, PMU_FIELD_RAW, ON_REQUEST},
    {"text", text, PMU_FIELD_TEXT, PMU_FIELD(RAW) | PMU_WANT_NAMES, ON_REQUEST},
    {0},
};

static struct pmu_cell if_it_has(const struct pmu_listed_row *row, unsigned part,
                                 struct pmu_cell cell)
{
    return row->count->parts & part ? cell : missing;
}

CELL(count_time)
{
    return if_it_has(row, PMU_COUNT_HAS_TIME, pmu_cell_real((double)row->count->time / 1e9));
}

// A socket, core or thread stands where a CPU would.
CELL(count_cpu)
{
    return row->count->place ? string_cell(row, row->count->place) : unless_absent(row->count->cpu);
}

CELL(place)
{
    return string_cell(row, row->count->place);
}

CELL(value)
{
    struct pmu_decimal decimal = row->count->value;
    if (row->count->status != PMU_COUNT_OK)
        return missing;
    if (decimal.exponent != 0)
        return pmu_cell_real(pmu_decimal_value(decimal));
    return decimal.digits < 0 ? pmu_cell_integer(decimal.digits)
                              : pmu_cell_count((uint64_t)decimal.digits);
}

CELL(unit)
{
    return string_cell(row, event_of(row)->unit);
}

CELL(running_pct)
{
    return if_it_has(row, PMU_COUNT_HAS_RUNNING_PCT, pmu_cell_real(row->count->running_pct));
}

CELL(status)
{
    bool is_printed =
        event_of(row)->kind == PMU_EVENT_PRINTED && row->count->status == PMU_COUNT_OK;
    return pmu_table_text(row->table,
                          is_printed ? "printed" : pmu_count_status_name(row->count->status));
}

CELL(enabled)
{
    return if_it_has(row, PMU_COUNT_HAS_ENABLED, pmu_cell_count(row->count->enabled));
}

CELL(running)
{
    return if_it_has(row, PMU_COUNT_HAS_RUNNING, pmu_cell_count(row->count->running));
}

CELL(spread_pct)
{
    return if_it_has(row, PMU_COUNT_HAS_SPREAD, pmu_cell_real(row->count->spread_pct));
}

CELL(elsewhere_pct)
{
    return pmu_cell_real(row->count->elsewhere_pct);
}

CELL(group)
{
    return event_of(row)->group ? pmu_cell_count(event_of(row)->group) : missing;
}

CELL(cpu_count)
{
    return row->count->cpu_count ? pmu_cell_count(row->count->cpu_count) : missing;
}

const struct pmu_listed_column pmu_count_columns[] = {
    {"run", run_number},
    {"time", count_time, .decimals = 6},
    {"cpu", count_cpu},
    {"event", event},
    {"value", value, .decimals = 2, AMOUNT},
    {"unit", unit},
    {"running_pct", running_pct, .decimals = 2, AMOUNT},
    {"status", status},
    {"elsewhere_pct", elsewhere_pct, .when = PMU_LISTED_IF_HYBRID, .decimals = 2, AMOUNT},
    {"place", place, ON_REQUEST},
    {"enabled_ns", enabled, ON_REQUEST},
    {"running_ns", running, ON_REQUEST},
    {"spread_pct", spread_pct, ON_REQUEST, .decimals = 2, AMOUNT},
    {"group", group, ON_REQUEST},
    {"cpus", cpu_count, ON_REQUEST},
    {0},
};
