#include "libtrace/stream/layouts.h"

#include <float.h>

#include "libtrace/model/sink.h"
#include "libtrace/stream/function_totals.h"
#include "libtrace/stream/members.h"

static const struct pmu_member span_members[] = {{0, sizeof(struct pmu_span), .is_span = true}};

static const struct pmu_member remark_members[] = {
    AT_MOST(pmu_remark, kind, PMU_REMARK_WARNING),
    ID(pmu_remark, key, PMU_STRINGS),
    ID(pmu_remark, value, PMU_STRINGS),
};

static const struct pmu_member event_members[] = {
    ID(pmu_event, name, PMU_STRINGS),
    AT_MOST(pmu_event, kind, PMU_EVENT_PRINTED),
    NUMBER(pmu_event, fields),
    ID(pmu_event, pmu, PMU_STRINGS),
    ID(pmu_event, unit, PMU_STRINGS),
    NUMBER(pmu_event, group),
    NUMBER(pmu_event, period),
    NUMBER(pmu_event, frequency),
    NUMBER(pmu_event, branch_filter),
    NUMBER(pmu_event, user_registers),
    NUMBER(pmu_event, intr_registers),
    ID(pmu_event, attr, PMU_STRINGS),
    {PLACE(pmu_event, format), .refers_to = PMU_STRINGS, .is_skippable = true},
};

static const struct pmu_member loss_members[] = {
    ID(pmu_loss, reason, PMU_STRINGS),
    ID(pmu_loss, event, PMU_EVENTS),
    NUMBER(pmu_loss, amount),
};

static const struct pmu_member thread_members[] = {
    NUMBER(pmu_thread, pid),
    NUMBER(pmu_thread, tid),
    ID(pmu_thread, comm, PMU_STRINGS),
    NUMBER(pmu_thread, space),
};

static const struct pmu_member module_members[] = {
    ID(pmu_module, name, PMU_STRINGS),
    ID(pmu_module, path, PMU_STRINGS),
    ID(pmu_module, build_id, PMU_STRINGS),
    AT_MOST(pmu_module, kind, PMU_MODULE_SYMBOLIC),
    AT_MOST(pmu_module, mode, PMU_SAMPLE_MODE_MASK),
    NUMBER(pmu_module, copy),
    NUMBER(pmu_module, base),
    ID(pmu_module, anchor, PMU_STRINGS),
    NUMBER(pmu_module, device),
    NUMBER(pmu_module, inode),
    NUMBER(pmu_module, generation),
    SKIPPABLE(pmu_module, mapped),
    SKIPPABLE(pmu_module, hash),
};

static const struct pmu_member mapping_members[] = {
    NUMBER(pmu_mapping, space), ID(pmu_mapping, module, PMU_MODULES), NUMBER(pmu_mapping, start),
    NUMBER(pmu_mapping, size),  NUMBER(pmu_mapping, offset),
};

static const struct pmu_member location_members[] = {
    ID(pmu_location, module, PMU_MODULES),
    NUMBER(pmu_location, offset),
    AT_MOST(pmu_location, role, PMU_AT_DATA),
};

static const struct pmu_member frame_members[] = {
    ID(pmu_frame, location, PMU_LOCATIONS),
    ID(pmu_frame, caller, PMU_FRAMES),
};

static const struct pmu_member edge_members[] = {
    ID(pmu_edge, from, PMU_LOCATIONS),
    ID(pmu_edge, to, PMU_LOCATIONS),
};

static const struct pmu_member image_members[] = {
    ID(pmu_image, module, PMU_MODULES), AT_MOST(pmu_image, status, PMU_IMAGE_VERIFIED),
    ID(pmu_image, path, PMU_STRINGS),   ID(pmu_image, detail, PMU_STRINGS),
    NUMBER(pmu_image, machine),         NUMBER(pmu_image, bits),
    NUMBER(pmu_image, is_big_endian),
};

static const struct pmu_member segment_members[] = {
    ID(pmu_segment, module, PMU_MODULES), NUMBER(pmu_segment, offset),  NUMBER(pmu_segment, size),
    NUMBER(pmu_segment, address),         NUMBER(pmu_segment, is_code),
};

static const struct pmu_member symbol_members[] = {
    ID(pmu_symbol, module, PMU_MODULES),
    NUMBER(pmu_symbol, offset),
    NUMBER(pmu_symbol, size),
    ID(pmu_symbol, name, PMU_STRINGS),
    ID(pmu_symbol, qualifier, PMU_STRINGS),
    NUMBER(pmu_symbol, is_data),
};

static const struct pmu_member scope_members[] = {
    ID(pmu_scope, function, PMU_STRINGS),
    ID(pmu_scope, file, PMU_STRINGS),
    NUMBER(pmu_scope, line),
    ID(pmu_scope, outer, PMU_SCOPES),
    SKIPPABLE_ID(pmu_scope, linkage_name, PMU_STRINGS),
    SKIPPABLE(pmu_scope, first_line),
    SKIPPABLE(pmu_scope, discriminator),
};

static const struct pmu_member naming_members[] = {
    ID(pmu_naming, location, PMU_LOCATIONS),
    ID(pmu_naming, symbol, PMU_SYMBOLS),
    ID(pmu_naming, scope, PMU_SCOPES),
};

static const struct pmu_member code_line_members[] = {
    ID(pmu_code_line, module, PMU_MODULES),
    NUMBER(pmu_code_line, offset),
    NUMBER(pmu_code_line, size),
    ID(pmu_code_line, scope, PMU_SCOPES),
};

static const struct pmu_member code_members[] = {
    ID(pmu_code, module, PMU_MODULES),
    NUMBER(pmu_code, offset),
    AT_MOST(pmu_code, kind, PMU_CODE_DATA),
    BYTES(pmu_code, bytes),
    SKIPPABLE_ID(pmu_code, linkage_name, PMU_STRINGS),
};

static const struct pmu_member source_members[] = {
    ID(pmu_source, file, PMU_STRINGS),
    BYTES(pmu_source, text),
};

static const struct pmu_member count_members[] = {
    ID(pmu_count, event, PMU_EVENTS), AT_MOST(pmu_count, status, PMU_COUNT_MISSING),
    NUMBER(pmu_count, value.digits),  NUMBER(pmu_count, value.exponent),
    NUMBER(pmu_count, parts),         NUMBER(pmu_count, time),
    NUMBER(pmu_count, enabled),       NUMBER(pmu_count, running),
    NUMBER(pmu_count, running_pct),   NUMBER(pmu_count, spread_pct),
    NUMBER(pmu_count, cpu),           ID(pmu_count, place, PMU_STRINGS),
    NUMBER(pmu_count, cpu_count),     SKIPPABLE(pmu_count, elsewhere_pct),
};

static const struct pmu_member record_members[] = {
    NUMBER(pmu_record, type),
    NUMBER(pmu_record, misc),
    NUMBER(pmu_record, time),
    NUMBER(pmu_record, pid),
    NUMBER(pmu_record, tid),
    NUMBER(pmu_record, cpu),
    ID(pmu_record, event, PMU_EVENTS),
    NUMBER(pmu_record, id),
    NUMBER(pmu_record, stream_id),
    {PLACE(pmu_record, body), .is_span = true, .drifting_words = 2},
};

static const struct pmu_member total_members[] = {
    ID(pmu_total_row, event, PMU_EVENTS),
    ID(pmu_total_row, thread, PMU_THREADS),
    ID(pmu_total_row, location, PMU_LOCATIONS),
    AT_MOST(pmu_total_row, is_exact, 1),
    NUMBER(pmu_total_row, samples),
    NUMBER(pmu_total_row, extra_period),
};

static const struct pmu_member function_total_members[] = {
    ID(pmu_function_total, key.module, PMU_MODULES),
    ID(pmu_function_total, key.symbol, PMU_SYMBOLS),
    NUMBER(pmu_function_total, key.offset),
    AT_MOST(pmu_function_total, key.role, PMU_AT_DATA),
    ID(pmu_function_total, key.event, PMU_EVENTS),
    ID(pmu_function_total, key.thread, PMU_THREADS),
    AT_MOST(pmu_function_total, key.is_exact, 1),
    NUMBER(pmu_function_total, samples),
    NUMBER(pmu_function_total, extra_period),
};

static const struct pmu_member heading_members[] = {
    BYTES(pmu_heading_row, name),
    BYTES(pmu_heading_row, label),
    AT_MOST(pmu_heading_row, role, PMU_COLUMN_DERIVED),
    NUMBER(pmu_heading_row, flags),
    AT_MOST(pmu_heading_row, decimals, DBL_DECIMAL_DIG),
};

static const struct pmu_member cell_members[] = {
    AT_MOST(pmu_cell_row, kind, PMU_CELL_REAL),
    NUMBER(pmu_cell_row, bits),
    BYTES(pmu_cell_row, text),
};

static const struct pmu_member note_members[] = {
    AT_MOST(pmu_note_row, kind, PMU_NOTE_WARNING),
    BYTES(pmu_note_row, key),
    NUMBER(pmu_note_row, total),
    BYTES(pmu_note_row, text),
};

static const struct pmu_member end_members[] = {
    NUMBER(pmu_end_row, samples),
    NUMBER(pmu_end_row, counts),
    NUMBER(pmu_end_row, records),
    NUMBER(pmu_end_row, tables),
};

#define DICTIONARY(chunk, name, set)                                               \
    {                                                                              \
        ROWS(chunk, pmu_##name, name##_members), offsetof(struct pmu_catalog, set) \
    }

const struct pmu_layout pmu_dictionary_layouts[PMU_DICTIONARY_LIMIT] = {
    [PMU_STRINGS] = {ROWS("STRS", pmu_span, span_members)},
    [PMU_REMARKS] = DICTIONARY("RMRK", remark, remarks),
    [PMU_EVENTS] = DICTIONARY("EVNT", event, events),
    [PMU_LOSSES] = DICTIONARY("LOSS", loss, losses),
    [PMU_THREADS] = DICTIONARY("THRD", thread, threads),
    [PMU_MODULES] = DICTIONARY("MODS", module, modules),
    [PMU_MAPPINGS] = DICTIONARY("MAPS", mapping, mappings),
    [PMU_LOCATIONS] = DICTIONARY("LOCS", location, locations),
    [PMU_FRAMES] = DICTIONARY("FRMS", frame, frames),
    [PMU_EDGES] = DICTIONARY("EDGS", edge, edges),
    [PMU_IMAGES] = DICTIONARY("IMGS", image, images),
    [PMU_SEGMENTS] = DICTIONARY("SEGS", segment, segments),
    [PMU_SYMBOLS] = DICTIONARY("SYMS", symbol, symbols),
    [PMU_SCOPES] = DICTIONARY("SCOP", scope, scopes),
    [PMU_NAMINGS] = DICTIONARY("NAMS", naming, namings),
    [PMU_CODE_LINES] = DICTIONARY("LINS", code_line, code_lines),
    [PMU_CODE] = DICTIONARY("CODE", code, code),
    [PMU_SOURCES] = DICTIONARY("SRCS", source, sources),
};

const struct pmu_layout pmu_count_layout = {ROWS("CNTS", pmu_count, count_members)};
const struct pmu_layout pmu_record_layout = {ROWS("RECS", pmu_record, record_members)};
const struct pmu_layout pmu_total_layout = {ROWS("totl", pmu_total_row, total_members)};
const struct pmu_layout pmu_function_total_layout = {
    ROWS("totf", pmu_function_total, function_total_members)};
const struct pmu_layout pmu_heading_layout = {ROWS("TCOL", pmu_heading_row, heading_members)};
const struct pmu_layout pmu_cell_layout = {ROWS("TCEL", pmu_cell_row, cell_members)};
const struct pmu_layout pmu_note_layout = {ROWS("TNOT", pmu_note_row, note_members)};
const struct pmu_layout pmu_end_layout = {ROWS("DONE", pmu_end_row, end_members)};
const struct pmu_layout pmu_table_kind_layout = {ROWS("TABL", pmu_span, span_members)};

enum pmu_dictionary pmu_dictionary_of_field(enum pmu_field field)
{
    static const enum pmu_dictionary dictionaries[PMU_FIELD_LIMIT] = {
        [PMU_FIELD_EVENT] = PMU_EVENTS,       [PMU_FIELD_THREAD] = PMU_THREADS,
        [PMU_FIELD_LOCATION] = PMU_LOCATIONS, [PMU_FIELD_CHAIN] = PMU_FRAMES,
        [PMU_FIELD_BRANCH_EDGE] = PMU_EDGES,  [PMU_FIELD_DATA_LOCATION] = PMU_LOCATIONS,
    };
    return dictionaries[field];
}
