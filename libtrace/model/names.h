// Questions about locations in a run, answered from its catalog alone. No file is opened.
//
// A location's names are in the catalog before the first batch that uses it. Code, and the
// symbols and lines within it, may come only by the end of the run. The index behind these
// functions catches up with the catalog as it grows; a pointer into the catalog holds until then.
#pragma once

#include "libtrace/model/run.h"
#include "libtrace/model/waits.h"

#define PMU_UNKNOWN_NAME "[unknown]"
// The root of the call chains that do not reach the start of their thread.
#define PMU_TRUNCATED_NAME "[truncated]"
// The name of every JIT's module, so that the functions of different processes go by name.
#define PMU_JIT_NAME "[JIT]"
#define PMU_JIT_MAP_PATH "/tmp/perf-%u.map" // a format, which takes the pid

// "sched:sched_switch", as against "cycles:ppp".
static inline bool pmu_event_is_tracepoint(struct pmu_span event)
{
    struct pmu_span system, name;
    pmu_span_cut(event, ':', &system, &name);
    for (size_t i = 0; i < name.size; i++)
        if (!name.at[i] || !strchr("ukhIGHpPSDWebRX:", name.at[i]))
            return true;
    return false;
}

// Whether an event's periods count every execution, so that they have no sampling error: see
// pmu-trace(5) and waits.h. It goes by the name, since a table keeps no more.
static inline bool pmu_event_is_exact(const char *name)
{
    return pmu_span_starts(pmu_span_of(name), "pt-") || strcmp(name, PMU_OFF_CPU_EVENT) == 0;
}

// A qualifier such as "0x1141@3df0ce08" is an address, and holds for the build after this mark
// only.
#define PMU_BUILD_MARK '@'

// That build; empty for a qualifier that holds for any.
static inline struct pmu_span pmu_build_of_qualifier(struct pmu_span qualifier)
{
    struct pmu_span address, build;
    return pmu_span_starts(qualifier, "0x") &&
                   pmu_span_cut(qualifier, PMU_BUILD_MARK, &address, &build)
               ? build
               : pmu_span("", 0);
}

struct pmu_names_index *pmu_names_index_create(void);
void pmu_names_index_destroy(struct pmu_names_index *index);

// The symbol and scope of each location; either may be none.
const struct pmu_naming *pmu_namings_by_location(const struct pmu_run *run);

static inline struct pmu_naming pmu_naming_of(const struct pmu_run *run, pmu_id location)
{
    return pmu_namings_by_location(run)[location];
}

// Row 0 if the module's file has not been looked for.
const struct pmu_image *pmu_image_of(const struct pmu_run *run, pmu_id module);

// The address that reports show: the ELF address where the file is known, else the offset.
uint64_t pmu_shown_address(const struct pmu_run *run, pmu_id module, uint64_t offset);

// The offset of an ELF address, or the address itself where no segment holds it.
uint64_t pmu_offset_of_address(const struct pmu_run *run, pmu_id module, uint64_t address);

// The mapping through which a thread saw a module; none where offsets are addresses.
pmu_id pmu_mapping_of(const struct pmu_run *run, pmu_id thread, pmu_id module);

// The address that a thread saw at run time.
uint64_t pmu_recorded_address(const struct pmu_run *run, pmu_id thread, pmu_id location);

// The row that covers an offset, or none.
pmu_id pmu_function_at(const struct pmu_run *run, pmu_id module, uint64_t offset);
pmu_id pmu_scope_at(const struct pmu_run *run, pmu_id module, uint64_t offset);
pmu_id pmu_code_at(const struct pmu_run *run, pmu_id module, uint64_t offset);

// The stored text of a source file, or a NULL span.
struct pmu_span pmu_source_text(const struct pmu_run *run, pmu_id file);

// The module of a process's generated code.
struct pmu_module pmu_jit_module(struct pmu_catalog *catalog, uint32_t pid);

// Whether a mapped file is a jit-PID.dump. A JIT maps it only so that recordings have its path.
static inline bool pmu_is_jitdump(struct pmu_span path)
{
    struct pmu_span name = pmu_base_name(path), pid, extension;
    return pmu_span_take(&name, "jit-") && pmu_span_cut(name, '.', &pid, &extension) &&
           pmu_span_starts(extension, "dump") && pmu_is_digits(pid);
}

// Whether a file's base name is that of a shared library, such as "libc.so.6".
static inline bool pmu_is_library_name(struct pmu_span name)
{
    return pmu_span_ends(name, ".so") || pmu_span_contains(name, ".so.");
}

// A location's module as perf names it, or PMU_UNKNOWN_NAME.
const char *pmu_module_name(const struct pmu_run *run, pmu_id module);

// A location's symbol. One without a name is shown by address, as "0x1a2b": the start of its
// function where the bounds are known, else its own. With no address it is PMU_UNKNOWN_NAME.
void pmu_put_symbol_name(struct pmu_buffer *text, const struct pmu_run *run, pmu_id location);

// "file.c:12", with the file's base name. Puts nothing and returns false if there is no line.
bool pmu_put_source_line(struct pmu_buffer *text, const struct pmu_run *run, pmu_id scope);
