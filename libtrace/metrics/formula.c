#include "libtrace/metrics/formula.h"

#include <math.h>

void pmu_formula_roll_back(struct pmu_formula *formula, const struct pmu_formula *earlier)
{
    struct pmu_formula now = *formula;
    while (now.terms.count > earlier->terms.count)
        free(now.terms.at[--now.terms.count].available.at);
    while (now.caveats.count > earlier->caveats.count)
        free(now.caveats.at[--now.caveats.count].text);
    while (now.lacks.count > earlier->lacks.count)
        free(now.lacks.at[--now.lacks.count]);
    now.steps.count = earlier->steps.count;
    *formula = *earlier;
    formula->steps = now.steps;
    formula->terms = now.terms;
    formula->caveats = now.caveats;
    formula->lacks = now.lacks;
}

void pmu_formula_deinit(struct pmu_formula *formula)
{
    pmu_formula_roll_back(formula, &(struct pmu_formula){0});
    pmu_vec_deinit(&formula->steps);
    pmu_vec_deinit(&formula->terms);
    pmu_vec_deinit(&formula->caveats);
    pmu_vec_deinit(&formula->lacks);
}

bool pmu_formula_add_lack(struct pmu_formula *formula, const char *lack)
{
    if (!pmu_list_has(&formula->lacks, lack))
        pmu_list_add(&formula->lacks, pmu_span_of(lack));
    return false;
}

void pmu_formula_add_caveat(struct pmu_formula *formula, const char *text, bool is_warning)
{
    if (!pmu_formula_has_caveat(formula, text))
        pmu_vec_push(&formula->caveats, (struct pmu_caveat){pmu_copy_string(text), is_warning});
}

bool pmu_formula_has_caveat(const struct pmu_formula *formula, const char *text)
{
    pmu_each (caveat, &formula->caveats)
        if (strcmp(caveat->text, text) == 0)
            return true;
    return false;
}

double pmu_formula_evaluate(const struct pmu_formula *formula, const double *terms, double *results)
{
    double result = NAN;
    for (size_t i = 0; i < formula->steps.count; i++) {
        const struct pmu_formula_step *step = &formula->steps.at[i];
        double operands[PMU_MAX_OPERANDS] = {0};
        for (size_t j = 0; j < step->operand_count; j++)
            operands[j] = results[step->operands[j]];
        if (step->op == PMU_OP_NUMBER || step->op == PMU_OP_CONSTANT)
            result = step->number;
        else if (step->op == PMU_OP_EVENT)
            result = terms[step->operands[0]];
        else if (step->op == PMU_OP_NAME)
            result = operands[0];
        else
            result = pmu_op_apply(step->op, operands[0], operands[1], operands[2]);
        results[i] = result;
    }
    return result;
}

// `signs` has those of the earlier steps.
static enum pmu_sign sign_of_step(const struct pmu_formula_step *step, const enum pmu_sign *signs)
{
    enum pmu_sign least = PMU_SIGN_POSITIVE, most = PMU_SIGN_ANY;
    for (size_t i = step->op == PMU_OP_IF; step->op != PMU_OP_EVENT && i < step->operand_count;
         i++) {
        least = PMU_MIN(least, signs[step->operands[i]]);
        most = PMU_MAX(most, signs[step->operands[i]]);
    }
    switch (step->op) {
    case PMU_OP_NUMBER:
    case PMU_OP_CONSTANT:
        return step->number >= 0 ? PMU_SIGN_POSITIVE : PMU_SIGN_ANY;
    case PMU_OP_NEGATE:
    case PMU_OP_SUBTRACT:
    case PMU_OP_LOG:
        return PMU_SIGN_ANY;
    case PMU_OP_POW:
        return signs[step->operands[0]];
    case PMU_OP_MAX:
        return most == PMU_SIGN_ANY ? least : PMU_MAX(least, PMU_SIGN_NOT_NEGATIVE);
    case PMU_OP_ABS:
    case PMU_OP_SQRT:
        return PMU_MAX(least, PMU_SIGN_NOT_NEGATIVE);
    default:
        return least;
    }
}

enum pmu_sign pmu_formula_sign(const struct pmu_formula *formula)
{
    PMU_AUTO_FREE enum pmu_sign *signs = pmu_alloc(formula->steps.count, sizeof(*signs));
    for (size_t i = 0; i < formula->steps.count; i++)
        signs[i] = sign_of_step(&formula->steps.at[i], signs);
    return signs[formula->steps.count - 1];
}

bool pmu_formula_is_reciprocal(const struct pmu_formula *formula)
{
    const struct pmu_formula_step *steps = formula->steps.at,
                                  *last = &steps[formula->steps.count - 1];
    while (last->op == PMU_OP_NAME)
        last = &steps[last->operands[0]];
    return last->op == PMU_OP_DIVIDE && (steps[last->operands[0]].op == PMU_OP_NUMBER ||
                                         steps[last->operands[0]].op == PMU_OP_CONSTANT);
}

void pmu_put_reason_for_lack(struct pmu_buffer *out, const char *status)
{
    pmu_putf(out, " (%s)", strcmp(status, "missing") == 0 ? "no value in the input" : status);
}

void pmu_put_formula_obstacle(struct pmu_buffer *out, const struct pmu_formula *formula)
{
    if (formula->obstacle) {
        pmu_put(out, formula->obstacle);
        return;
    }
    pmu_each (lack, &formula->lacks) {
        pmu_putf(out, "%s%s", lack == formula->lacks.at ? "lacks " : ", ", *lack);
        if (**lack == '#')
            pmu_putf(out, " (give --set %s=VALUE)", *lack + 1);
    }
}

// ---- Showing the working ----

enum {
    LOOSEST = 0,
    TIGHTEST = 100,
};

struct working {
    struct pmu_buffer *out;
    const struct pmu_formula *formula;
    const double *results; // NULL to write names
};

static void put_number(struct pmu_buffer *out, double number)
{
    if (isnan(number))
        pmu_put(out, "n/a");
    else if (fabs(number) >= 1e6 && fabs(number) < 1e18)
        pmu_putf(out, "%.0f", number);
    else
        pmu_putf(out, "%.7g", number);
}

static void put_step(const struct working *working, uint32_t position, int context);

static void put_operation(const struct working *working, const struct pmu_formula_step *step,
                          int context)
{
    struct pmu_buffer *out = working->out;
    struct pmu_op_syntax syntax = pmu_op_syntax(step->op);
    bool is_choice = step->op == PMU_OP_IF;
    bool needs_brackets = (is_choice || syntax.precedence) && syntax.precedence < context;
    pmu_put(out, needs_brackets ? "(" : "");
    if (is_choice) {
        put_step(working, step->operands[1], LOOSEST + 1);
        pmu_put(out, " if ");
        put_step(working, step->operands[0], LOOSEST + 1);
        pmu_put(out, " else ");
        put_step(working, step->operands[2], LOOSEST);
    } else if (syntax.precedence) {
        put_step(working, step->operands[0], syntax.precedence);
        pmu_putf(out, " %s ", syntax.symbol);
        put_step(working, step->operands[1], syntax.precedence + 1);
    } else if (step->op == PMU_OP_NEGATE || step->op == PMU_OP_NOT) {
        pmu_put(out, syntax.symbol);
        put_step(working, step->operands[0], TIGHTEST);
    } else {
        pmu_put(out, syntax.symbol);
        for (size_t i = 0; i < step->operand_count; i++) {
            pmu_put(out, i ? ", " : "(");
            put_step(working, step->operands[i], LOOSEST);
        }
        pmu_put(out, ")");
    }
    pmu_put(out, needs_brackets ? ")" : "");
}

static void put_step(const struct working *working, uint32_t position, int context)
{
    const struct pmu_formula_step *step = &working->formula->steps.at[position];
    if (step->op == PMU_OP_NUMBER)
        put_number(working->out, step->number);
    else if (!step->name)
        put_operation(working, step, context);
    else if (working->results)
        put_number(working->out, working->results[position]);
    else
        pmu_putf(working->out, strpbrk(step->name, "-/,= ") ? "{%s}" : "%s", step->name);
}

static void put_equation(struct pmu_buffer *out, const struct pmu_formula *formula,
                         const double *results, uint32_t position, int indent)
{
    const struct pmu_formula_step *step = &formula->steps.at[position];
    uint32_t body = step->op == PMU_OP_NAME ? step->operands[0] : position;
    const struct pmu_formula_step *top = &formula->steps.at[body];
    int column = indent + (int)strlen(step->name);
    pmu_putf(out, "%*s = ", column, step->name);
    if (body != position && top->op != PMU_OP_NUMBER) {
        put_step(&(struct working){out, formula, NULL}, body, LOOSEST);
        pmu_putf(out, "\n%*s = ", column, "");
    }
    if (!top->name && top->op != PMU_OP_NUMBER) {
        put_step(&(struct working){out, formula, results}, body, LOOSEST);
        pmu_putf(out, "\n%*s = ", column, "");
    }
    put_number(out, results[position]);
    pmu_put_char(out, '\n');
}

// As in "elapsed = elapsed".
static bool only_repeats_event(const struct pmu_formula *formula,
                               const struct pmu_formula_step *named)
{
    const struct pmu_formula_step *step = &formula->steps.at[named->operands[0]];
    return step->op == PMU_OP_EVENT &&
           strcmp(formula->terms.at[step->operands[0]].name, named->name) == 0;
}

void pmu_put_formula_working(struct pmu_buffer *out, const struct pmu_formula *formula,
                             const double *terms)
{
    PMU_AUTO_FREE double *results = pmu_alloc(formula->steps.count, sizeof(*results));
    PMU_AUTO(pmu_list_deinit) struct pmu_list shown = {0};
    pmu_formula_evaluate(formula, terms, results);
    for (size_t i = formula->steps.count; i-- > 0;) {
        const struct pmu_formula_step *step = &formula->steps.at[i];
        bool is_whole = i + 1 == formula->steps.count;
        bool is_part = step->op == PMU_OP_NAME && !pmu_list_has(&shown, step->name) &&
                       !only_repeats_event(formula, step);
        if (is_whole || is_part) {
            put_equation(out, formula, results, (uint32_t)i, is_whole ? 0 : 4);
            if (!is_whole)
                pmu_list_add(&shown, pmu_span_of(step->name));
        }
    }
}
