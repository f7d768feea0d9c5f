// The dictionaries of one run. Samples refer to their rows by id, so that the cost of naming an
// address is paid once for each distinct location, not once for each sample.
//
// Rows are only ever added, never changed, and a row refers only to rows that came before it.
// Row 0 of every dictionary is all zeros and means "none". Rows have no padding: add one with
// pmu_set_intern() where equal rows should share an id, and otherwise with pmu_vec_push().
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/map.h"
#include "libtrace/base/strings.h"
#include "libtrace/model/fields.h"

typedef uint32_t pmu_id;

// A pid, tid or CPU that was not recorded.
#define PMU_ABSENT UINT32_MAX

// ---- What was recorded ----

enum pmu_event_kind {
    PMU_EVENT_SAMPLED,
    PMU_EVENT_COUNTED,
    PMU_EVENT_PRINTED, // a metric that a log printed
};

// Reports take sampled events of one name for one event, so an importer gives different events
// different names.
struct pmu_event {
    pmu_fields fields;       // what its samples have; for the rest, a batch holds filler
    uint64_t period;         // if fixed, else 0
    uint64_t frequency;      // samples a second, if that was asked for, else 0
    uint64_t branch_filter;  // perf's branch_sample_type; 0 if unknown
    uint64_t user_registers; // perf's mask of the registers in a sample
    uint64_t intr_registers;
    pmu_id name;    // string, as recorded, with its modifiers
    pmu_id pmu;     // string such as "cpu_core", if known
    pmu_id unit;    // string such as "ns" or "Joules"; none for a plain count
    pmu_id attr;    // string that holds a little-endian perf_event_attr, if there was one
    uint32_t group; // equal and not 0 for events that were scheduled together
    uint32_t kind;  // enum pmu_event_kind
    pmu_id format;  // string: a tracepoint's; see tracepoints/fields.h
    uint32_t unused;
};

// One thread under one name. `space` tells address spaces apart: a process gets a new one at fork
// and at exec. Space 0 is the kernel's, and that of threads whose mappings are unknown.
struct pmu_thread {
    uint32_t pid, tid; // or PMU_ABSENT
    pmu_id comm;       // string
    uint32_t space;
};

// The values of perf's PERF_RECORD_MISC_CPUMODE_MASK.
enum pmu_mode {
    PMU_MODE_UNKNOWN,
    PMU_MODE_KERNEL,
    PMU_MODE_USER,
    PMU_MODE_HYPERVISOR,
    PMU_MODE_GUEST_KERNEL,
    PMU_MODE_GUEST_USER,
};

// What a module is, and so what the offsets in it mean.
enum pmu_module_kind {
    PMU_MODULE_UNMAPPED,      // no mapping is known: addresses
    PMU_MODULE_FILE,          // file offsets
    PMU_MODULE_KERNEL,        // addresses
    PMU_MODULE_KERNEL_MODULE, // addresses; the module starts at `base`
    PMU_MODULE_KERNEL_CODE,   // a BPF program or other code that the kernel named: addresses
    PMU_MODULE_VDSO,          // offsets from its start
    PMU_MODULE_JIT,           // anonymous code, whose path is that of its perf-PID.map: addresses
    PMU_MODULE_MEMORY,        // heap, stack or other plain data: always 0
    PMU_MODULE_PRINTED,       // known from text without mappings: numbers as they were printed
    PMU_MODULE_SYMBOLIC,      // known from text without addresses: made up, and not to be shown
};

static inline bool pmu_is_kernel_code(enum pmu_module_kind kind)
{
    return kind == PMU_MODULE_KERNEL || kind == PMU_MODULE_KERNEL_MODULE ||
           kind == PMU_MODULE_KERNEL_CODE;
}

struct pmu_module {
    // For a kernel, where the symbol `anchor` was at run time, or 0 if that was hidden.
    // For a kernel module, its load address.
    uint64_t base;
    uint64_t device, inode, generation; // as the kernel reported them, else 0
    uint64_t mapped; // when that inode was first mapped, on the samples' clock; 0 if unknown
    uint64_t hash;   // XXH64 of a file without a build id, if the recorder took it; else 0
    pmu_id name;     // string, as perf shows it: "libc.so.6", "[unknown]"
    pmu_id path;     // string, as recorded
    pmu_id build_id; // string of lower-case hex digits
    pmu_id anchor;   // string, such as "_text"; for a JIT, the path of its jitdump
    uint32_t kind;   // enum pmu_module_kind
    uint32_t mode;   // enum pmu_mode
    // Counts from 0. A file that is mapped in one space at several distances from its offsets is
    // several modules, so that a space, a module and an offset always give one address.
    uint32_t copy;
    uint32_t unused;
};

// Where a module lay in a space. Present for every pair that a sample uses, except where offsets
// are addresses.
struct pmu_mapping {
    uint64_t start, size;
    uint64_t offset; // in the module, of `start`
    uint32_t space;
    pmu_id module;
};

enum pmu_location_role {
    PMU_AT_INSTRUCTION,
    PMU_AT_RETURN, // a return address: it is named after the byte before it
    // A variable. Its offset is reckoned as if the module's code mapping went on through its data
    // and bss, so the ELF address is the offset plus the code segment's (address - offset).
    PMU_AT_DATA,
};

struct pmu_location {
    uint64_t offset;
    pmu_id module;
    uint32_t role; // enum pmu_location_role
};

// A node of the tree of call chains. A chain is the id of its innermost frame.
struct pmu_frame {
    pmu_id location;
    pmu_id caller; // frame
};

// A branch. An end that was recorded as address 0 has no location.
struct pmu_edge {
    pmu_id from, to; // locations
};

// ---- What is said about the run: see run.h ----

enum pmu_remark_kind {
    PMU_REMARK_FACT,
    PMU_REMARK_TAG,
    PMU_REMARK_HISTORY, // the key is a tool and its version, the value its arguments
    PMU_REMARK_WARNING, // the value is repeated by every tool that reads the run
};

struct pmu_remark {
    uint32_t kind;     // enum pmu_remark_kind
    pmu_id key, value; // strings
};

// Something that is not among the samples, and how much of it. Rows add up.
struct pmu_loss {
    uint64_t amount;
    pmu_id reason; // string
    pmu_id event;  // if it concerns one
};

// ---- What symbolizing adds: see names.h ----

enum pmu_image_status {
    PMU_IMAGE_MISSING,
    PMU_IMAGE_REFUSED,   // a file was there, but may not be the one that ran
    PMU_IMAGE_UNCHECKED, // used, though nothing proves that it is the one that ran
    PMU_IMAGE_VERIFIED,
};

// The outcome of looking for a module's file. The last row for a module holds.
struct pmu_image {
    pmu_id module;
    uint32_t status;  // enum pmu_image_status
    pmu_id path;      // string: the file that was used or refused
    pmu_id detail;    // string: why, in words
    uint32_t machine; // ELF's e_machine, or 0
    uint32_t bits;    // 32 or 64, or 0
    uint32_t is_big_endian;
};

// A loadable segment, which turns offsets into ELF addresses.
struct pmu_segment {
    uint64_t offset, size, address;
    pmu_id module;
    uint32_t is_code;
};

// A function or variable.
struct pmu_symbol {
    uint64_t offset, size; // in the module; the size is 0 if unknown
    pmu_id module;
    pmu_id name;      // string, as it is shown; none where only the bounds are known
    pmu_id qualifier; // string that tells it from any others of its name in the module
    uint32_t is_data;
};

// A source line within one function of an inline chain.
struct pmu_scope {
    pmu_id function; // string
    pmu_id file;     // string: the path
    uint32_t line;   // 0 if unknown
    pmu_id outer;    // the scope of the call that was inlined, if this one was
    // How a compiler knows the line. All are 0 if unknown, as in format 1.0.
    pmu_id linkage_name;    // string: the function's mangled name, or its bare one if it has none
    uint32_t first_line;    // where the function is declared
    uint32_t discriminator; // DWARF's, which tells the blocks of one line apart
};

// What is known of a location. The last row for a location holds.
struct pmu_naming {
    pmu_id location, symbol, scope;
};

// The source line of a stretch of stored code.
struct pmu_code_line {
    uint64_t offset, size;
    pmu_id module, scope;
};

// Machine code: a whole function wherever its bounds are known.
struct pmu_code {
    struct pmu_span bytes; // in the catalog's arena
    uint64_t offset;
    pmu_id module;
    uint32_t kind;       // enum pmu_code_kind
    pmu_id linkage_name; // string: its function in the symbol table, if known; none for a PLT stub
    uint32_t unused;
};

enum pmu_code_kind {
    PMU_CODE_NATIVE, // in the usual instruction set of the image's machine
    PMU_CODE_THUMB,
    PMU_CODE_DATA, // constants between instructions
};

struct pmu_source {
    struct pmu_span text; // the whole file, in the catalog's arena
    pmu_id file;          // string, as in a scope
    uint32_t unused;
};

struct pmu_catalog {
    struct pmu_strings strings;
    PMU_SET(struct pmu_remark) remarks;
    PMU_SET(struct pmu_event) events;
    PMU_SET(struct pmu_loss) losses;
    PMU_SET(struct pmu_thread) threads;
    PMU_SET(struct pmu_module) modules;
    PMU_SET(struct pmu_mapping) mappings;
    PMU_SET(struct pmu_location) locations;
    PMU_SET(struct pmu_frame) frames;
    PMU_SET(struct pmu_edge) edges;
    PMU_SET(struct pmu_image) images;
    PMU_SET(struct pmu_segment) segments;
    PMU_SET(struct pmu_symbol) symbols;
    PMU_SET(struct pmu_scope) scopes;
    PMU_SET(struct pmu_naming) namings;
    PMU_SET(struct pmu_code_line) code_lines;
    PMU_SET(struct pmu_code) code;
    PMU_SET(struct pmu_source) sources;
    struct pmu_arena arena;
    uint64_t
        serial; // never 0, and never that of another catalog, for caches of ids that outlast it
};

void pmu_catalog_init(struct pmu_catalog *catalog);
void pmu_catalog_deinit(struct pmu_catalog *catalog);

static inline pmu_id pmu_intern(struct pmu_catalog *catalog, struct pmu_span text)
{
    return pmu_strings_intern(&catalog->strings, text);
}

static inline pmu_id pmu_intern_text(struct pmu_catalog *catalog, const char *text)
{
    return pmu_intern(catalog, pmu_span_of(text));
}

// The text of a string id, which lasts as long as the catalog. It is "" for none.
static inline const char *pmu_text(const struct pmu_catalog *catalog, pmu_id string)
{
    return catalog->strings.at[string].at;
}

static inline pmu_id pmu_intern_location(struct pmu_catalog *catalog, pmu_id module,
                                         uint64_t offset, enum pmu_location_role role)
{
    return pmu_set_intern(&catalog->locations, &(struct pmu_location){offset, module, role});
}

static inline pmu_id pmu_intern_frame(struct pmu_catalog *catalog, pmu_id location, pmu_id caller)
{
    return pmu_set_intern(&catalog->frames, &(struct pmu_frame){location, caller});
}

static inline pmu_id pmu_intern_edge(struct pmu_catalog *catalog, pmu_id from, pmu_id to)
{
    return pmu_set_intern(&catalog->edges, &(struct pmu_edge){from, to});
}

static inline bool pmu_event_has(const struct pmu_catalog *catalog, pmu_id event,
                                 enum pmu_field field)
{
    return catalog->events.at[event].fields & PMU_BIT(field);
}
