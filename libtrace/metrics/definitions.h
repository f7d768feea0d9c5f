// All that definition files say: CPU models, events, formulas, and how metrics are shown.
// Names are compared without regard to case, and '.', '-' and ' ' count as '_'.
// A zeroed set of definitions is empty. formats/metrics/load.h fills it.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"
#include "libtrace/base/strings.h"
#include "libtrace/metrics/expr.h"

struct pmu_cpu_model {
    struct pmu_list names;    // the first is the usual one
    struct pmu_list families; // what sections may call it, besides its names
    struct pmu_list cpuids;   // patterns
    const char *atom;         // of a hybrid CPU, the model of its cpu_atom cores; else NULL
    const char *lowpower;     // the same for cpu_lowpower
    unsigned counters;        // how many general counters a thread can rely on
};

// What perf_event_open takes for an event of the core's PMU.
struct pmu_encoding {
    uint64_t config, config1;
};

enum pmu_definition_kind {
    PMU_DEFINES_FORMULA,
    PMU_DEFINES_HELPER, // a formula that only its own file sees
    PMU_DEFINES_EVENT,
    PMU_DEFINES_ALIAS,
};

// Where a definition stands.
struct pmu_definition_source {
    const char *path;    // NULL if it is built in
    const void *file;    // an address that differs for each file, built-in or not
    const char *section; // the models and families that it is for, as words; NULL for all
    const char *except;  // a model or family that it is not for, or NULL
};

// One meaning of a name. The newest that applies to a CPU holds.
struct pmu_definition {
    enum pmu_definition_kind kind;
    const char *text; // a formula as written, an event's usual name, an alias's target
    const struct pmu_expr *expr;
    struct pmu_encoding encoding;
    bool is_fixed;    // the event takes no general counter
    bool is_standard; // the kernel knows the event by name
    struct pmu_definition_source source;
    const struct pmu_definition *older;
};

// How a metric is shown, whatever its formula. A text that was not given is NULL.
struct pmu_metric {
    const char *name, *label, *unit, *about;
    struct pmu_list groups;
    int decimals; // negative if not given
    // A node of the top-down tree is flagged above its threshold, if its parent is flagged.
    const char *parent;
    double threshold;       // NaN if it has none
    bool stands_alone;      // it is flagged whether or not its parent is
    bool flags_parent;      // and then so is its parent
    struct pmu_list locate; // events to sample, of which the first that the CPU has is best
};

#define PMU_TOPDOWN_GROUP "tma"

// `metric` may be NULL.
bool pmu_is_topdown_node(const struct pmu_metric *metric);

struct pmu_name_entry {
    const struct pmu_definition *newest;
    struct pmu_metric *metric;
    bool may_be_constant; // a formula reads the name, with or without its '#'
};

struct pmu_definitions {
    PMU_VEC(struct pmu_cpu_model *) cpus;
    PMU_VEC(struct pmu_metric *) metrics; // in order of first mention
    struct pmu_strings names;
    PMU_VEC(struct pmu_name_entry) entries; // by name
    struct pmu_arena arena;
};

#define PMU_AUTO_DEFINITIONS PMU_AUTO(pmu_definitions_deinit) struct pmu_definitions

void pmu_definitions_deinit(struct pmu_definitions *definitions);

// A copy of `text` that lasts as long as the definitions.
const char *pmu_definitions_keep(struct pmu_definitions *definitions, struct pmu_span text);

// For a new file. `path` may be NULL.
static inline struct pmu_definition_source
pmu_definition_source(struct pmu_definitions *definitions, const char *path)
{
    return (struct pmu_definition_source){path, pmu_arena_alloc(&definitions->arena, 1)};
}

void pmu_add_definition(struct pmu_definitions *definitions, struct pmu_definition_source source,
                        struct pmu_span name, struct pmu_definition definition);

// The metric of this name, which is added if there is none.
struct pmu_metric *pmu_define_metric(struct pmu_definitions *definitions, struct pmu_span name);

// Every meaning of a name, on any CPU. All zeros if it has none.
struct pmu_name_entry pmu_look_up_name(const struct pmu_definitions *definitions,
                                       struct pmu_span name);

// The first of `from` and those older that is of this kind and applies to `cpu`, or NULL.
// `cpu` is NULL if the model is unknown.
const struct pmu_definition *pmu_definition_for(const struct pmu_definition *from,
                                                enum pmu_definition_kind kind,
                                                const struct pmu_cpu_model *cpu);

// The formula that `name` has on `cpu`, or NULL.
const struct pmu_definition *pmu_formula_named(const struct pmu_definitions *definitions,
                                               const char *name, const struct pmu_cpu_model *cpu);

// Whether `from` or an older definition is of this kind, on any CPU.
bool pmu_is_defined_as(const struct pmu_definition *from, enum pmu_definition_kind kind);

// What `name` is an alias of, or else `name`.
struct pmu_span pmu_unalias(const struct pmu_definitions *definitions,
                            const struct pmu_cpu_model *cpu, struct pmu_span name);

// Appends a name in the form in which names are compared: in lower case, without separators.
void pmu_put_folded_name(struct pmu_buffer *out, struct pmu_span name);
bool pmu_names_equal(const char *a, const char *b);
bool pmu_list_has_name(const struct pmu_list *list, const char *name);

// ---- CPU models ----

// The model with this usual name or cpuid, or NULL. A cpuid is "GenuineIntel,6,85,4" as in
// perf.data, "GenuineIntel-6-55-4" as in perf's tables, or a MIDR such as "0x410fd493".
const struct pmu_cpu_model *pmu_cpu_model_find(const struct pmu_definitions *definitions,
                                               const char *text);

// The same for --model. A name that is unknown is a usage error with a suggestion. A well-formed
// cpuid that is unknown gives NULL.
PMU_MUST_CHECK struct pmu_error *pmu_cpu_model_parse(const struct pmu_definitions *definitions,
                                                     const char *text,
                                                     const struct pmu_cpu_model **cpu);

// The model of the cores that a PMU such as "cpu_atom" counts on. NULL if that is unknown.
const struct pmu_cpu_model *pmu_cpu_model_of_pmu(const struct pmu_definitions *definitions,
                                                 const struct pmu_cpu_model *cpu, const char *pmu);

// Whether any of `words` is one of the model's names or families.
bool pmu_cpu_model_is(const struct pmu_cpu_model *cpu, const char *words);

static inline const char *pmu_cpu_model_name(const struct pmu_cpu_model *cpu)
{
    return cpu->names.at[0];
}
