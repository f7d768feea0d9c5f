// Event identity: the many spellings of an event come to one key on a given CPU model.
#pragma once

#include "libtrace/metrics/definitions.h"

// The privilege levels that an event counts in. None stands for all.
enum {
    PMU_COUNTS_USER = 1 << 0,
    PMU_COUNTS_KERNEL = 1 << 1,
    PMU_COUNTS_HYPERVISOR = 1 << 2,
    PMU_COUNTS_GUEST = 1 << 3,
    PMU_MODES_LIMIT = 1 << 4,
};

enum pmu_event_class {
    PMU_CLASS_VENDOR,   // of the core's PMU, or of a kind unknown to us
    PMU_CLASS_GENERIC,  // hardware events that the kernel names alike on every CPU
    PMU_CLASS_SOFTWARE, // the kernel's own
    PMU_CLASS_CLOCK,    // time, and PMUs outside the core: these know no privilege levels
};

// The terms that set bits of an x86 config, ending in one without a name.
extern const struct pmu_config_field {
    const char *name;
    char letter; // Intel's short form, as in NAME:c1:e1, or 0 if that is the name
    unsigned shift, width;
    unsigned high_shift; // where as many bits again go, as Intel's UMaskExt does; or 0
} pmu_config_fields[];

// The config that has `value` in the field, and the reverse.
uint64_t pmu_field_bits(const struct pmu_config_field *field, uint64_t value);
uint64_t pmu_field_value(const struct pmu_config_field *field, uint64_t config);

struct pmu_identity {
    struct pmu_buffer key; // equal for the spellings of one event, whatever its modes and core
    unsigned modes;
    struct pmu_span core; // a core's PMU other than "cpu", such as "cpu_atom", if it names one
    struct pmu_span base; // the name that it is built on, as written
    enum pmu_event_class class;
    const struct pmu_definition *definition; // of that name, or NULL
    bool is_foreign;                         // that name is defined, but only for other CPUs
    bool is_raw;                             // it was given as a code
    bool is_altered;                         // it adds terms such as cmask to a name
    bool has_unknown_terms;
    bool is_encoded;
    struct pmu_encoding encoding;
};

#define PMU_AUTO_IDENTITY PMU_AUTO(pmu_identity_deinit) struct pmu_identity

static inline void pmu_identity_deinit(struct pmu_identity *identity)
{
    pmu_buffer_deinit(&identity->key);
}

// Replaces the contents of `identity`, whose spans then point into `name`. `cpu` may be NULL.
// Codes mean other things on other models, so one equals a name only if `cpu` is certain.
void pmu_identify_event(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                        bool is_cpu_certain, struct pmu_span name, struct pmu_identity *identity);

// The encoding of a vendor's event name, in any spelling, on a model. False if it is not known.
bool pmu_encode_event(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                      const char *name, struct pmu_encoding *encoding);

// Appends the event's name within a core's PMU such as "cpu_atom", unless it names a PMU already.
void pmu_put_event_on_core(struct pmu_buffer *out, const char *core, struct pmu_span name);

// Appends perf's letters for these modes, without a colon.
void pmu_put_modes(struct pmu_buffer *out, unsigned modes);

// False unless `letters` are all modifiers of perf's.
bool pmu_parse_modes(struct pmu_span letters, unsigned *modes);

// How many seconds a unit such as "msec" is, or 0 if it is not one of time.
double pmu_seconds_in(const char *unit);
