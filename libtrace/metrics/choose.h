// Chooses a metric's formula where the CPU model may be unknown: the names of the events narrow
// down the models, and a formula is taken if all the models that are left agree on it.
#pragma once

#include "libtrace/metrics/bind.h"

struct pmu_choice {
    struct pmu_formula formula;
    const struct pmu_cpu_model *cpu; // whose formula it is, or NULL
    // If the model was inferred from the events, one of these lists the models that fit.
    char *agreeing_models;    // if those agree on the formula
    char *disagreeing_models; // if they do not; the formula is then unbound
};

struct pmu_chooser {
    struct pmu_event_matcher matcher;
    PMU_VEC(struct pmu_event_matcher) candidates; // one for each model that fits the events best
};

void pmu_chooser_init(struct pmu_chooser *chooser, const struct pmu_bind_context *context);
void pmu_chooser_deinit(struct pmu_chooser *chooser);

// As pmu_bind().
struct pmu_choice pmu_choose(struct pmu_chooser *chooser, const char *name, unsigned modes);
void pmu_choice_deinit(struct pmu_choice *choice);
