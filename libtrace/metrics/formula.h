// A formula that is bound: every name is resolved for one CPU and the events of the input, every
// choice that depends on them is made, and what is left is arithmetic on terms.
#pragma once

#include "libtrace/metrics/event.h"

struct pmu_formula_step {
    // Arithmetic, a NUMBER, a CONSTANT, an EVENT, or a NAME for the result of its one operand.
    enum pmu_op op;
    uint32_t operands[PMU_MAX_OPERANDS]; // earlier steps; for an event, its term
    uint32_t operand_count;
    double number;
    const char *name;
};

// An event that a formula reads.
struct pmu_term {
    const char *name;      // as the formula wrote it
    uint32_t key;          // of its identity, within one binder
    unsigned modes;        // of the events that it reads
    pmu_u32_vec available; // positions of the available events that count it
};

// What a reader should know about a value.
struct pmu_caveat {
    char *text;
    bool is_warning; // it could change a conclusion
};

// A zeroed formula is empty. Its names last as long as the definitions and what was asked for.
struct pmu_formula {
    PMU_VEC(struct pmu_formula_step) steps; // the last gives the value
    PMU_VEC(struct pmu_term) terms;
    PMU_VEC(struct pmu_caveat) caveats;
    bool uses_modes; // it holds only for the modes that it was bound in
    bool uses_core;  // it holds only for the kind of core that it was bound for
    bool is_printed; // it is a value that a log printed

    // If it has no steps, it is unbound, and these say why.
    struct pmu_list lacks; // events and constants
    const char *obstacle;  // in words, or NULL
    bool is_uncounted;     // an event that it lacks is in the input, but without a count
    bool is_undefined;     // it has no formula on this CPU
};

#define PMU_AUTO_FORMULA PMU_AUTO(pmu_formula_deinit) struct pmu_formula

void pmu_formula_deinit(struct pmu_formula *formula);

static inline bool pmu_formula_is_bound(const struct pmu_formula *formula)
{
    return formula->steps.count > 0;
}

static inline void pmu_formula_swap(struct pmu_formula *a, struct pmu_formula *b)
{
    struct pmu_formula other = *a;
    *a = *b;
    *b = other;
}

// Undoes all that was added since `earlier` was made, by plain assignment from the formula.
void pmu_formula_roll_back(struct pmu_formula *formula, const struct pmu_formula *earlier);

// Notes an event or a constant that is missing. Returns false, so that binding can return it.
bool pmu_formula_add_lack(struct pmu_formula *formula, const char *lack);

void pmu_formula_add_caveat(struct pmu_formula *formula, const char *text, bool is_warning);
bool pmu_formula_has_caveat(const struct pmu_formula *formula, const char *text);

// The value for these values of the terms, or NaN. `results` gets that of each step.
double pmu_formula_evaluate(const struct pmu_formula *formula, const double *terms,
                            double *results);

// What is known of a value if no term is negative. Each says more than the one before.
enum pmu_sign {
    PMU_SIGN_ANY,
    PMU_SIGN_NOT_NEGATIVE, // as max(0, a - b), which may well be 0
    PMU_SIGN_POSITIVE,     // if its terms are, as nothing is subtracted
};

enum pmu_sign pmu_formula_sign(const struct pmu_formula *formula);

// Whether it is a constant divided by something, as 1 / (a - b) is.
bool pmu_formula_is_reciprocal(const struct pmu_formula *formula);

// Appends, for the name of a count's status, words such as " (not supported)".
void pmu_put_reason_for_lack(struct pmu_buffer *out, const char *status);
// Appends, for an unbound formula, words such as "lacks cycles, branches (not supported)".
void pmu_put_formula_obstacle(struct pmu_buffer *out, const struct pmu_formula *formula);

// Appends the formula and each named part of it, in words and then with the numbers put in.
void pmu_put_formula_working(struct pmu_buffer *out, const struct pmu_formula *formula,
                             const double *terms);
