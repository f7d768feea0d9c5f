#include "libtrace/metrics/bind.h"

#include <math.h>

// The definitions that are being expanded, innermost first.
struct expansion {
    const struct pmu_definition *definition;
    const struct expansion *outer;
};

// The state of one call of pmu_bind().
struct binder {
    struct pmu_event_matcher *matcher;
    const struct pmu_bind_context *given;
    struct pmu_formula *formula;
    unsigned modes;
    const struct expansion *expansion;
    size_t work, depth;
};

static bool bind_expr(struct binder *binder, const struct pmu_expr *expr);

// ---- Steps ----

static uint32_t last_step(const struct binder *binder)
{
    return (uint32_t)binder->formula->steps.count - 1;
}

static bool add_step(struct binder *binder, struct pmu_formula_step step)
{
    pmu_vec_push(&binder->formula->steps, step);
    return true;
}

static bool add_number(struct binder *binder, double number)
{
    return add_step(binder, (struct pmu_formula_step){PMU_OP_NUMBER, .number = number});
}

static bool in_builtin_formula(const struct binder *binder)
{
    return binder->expansion && !binder->expansion->definition->source.path;
}

// ---- Events ----

static bool bind_event(struct binder *binder, const char *name, bool is_printed)
{
    struct pmu_mention mention = {name, binder->modes, is_printed, in_builtin_formula(binder)};
    return pmu_event_matcher_bind(binder->matcher, mention, binder->formula);
}

static bool bind_seconds(struct binder *binder, const char *name)
{
    if (!bind_event(binder, name, false))
        return false;
    uint32_t event = last_step(binder);
    const struct pmu_formula *formula = binder->formula;
    const struct pmu_term *term = &formula->terms.at[formula->steps.at[event].operands[0]];
    double seconds = term->available.count
                         ? pmu_seconds_in(binder->given->available[term->available.at[0]].unit)
                         : 1;
    if (seconds == 0) {
        PMU_AUTO_FREE char *lack = pmu_format("%s (its unit of time is unknown)", name);
        return pmu_formula_add_lack(binder->formula, lack);
    }
    if (seconds == 1)
        return true;
    add_number(binder, round(1 / seconds));
    return add_step(binder,
                    (struct pmu_formula_step){PMU_OP_DIVIDE, {event, last_step(binder)}, 2});
}

// ---- Names ----

bool pmu_parse_constant(struct pmu_span text, double *value)
{
    uint64_t whole = pmu_span_is_one_of(text, "on true");
    if (!pmu_span_is_one_of(text, "on true off false") && !pmu_parse_number(text, &whole))
        return pmu_parse_real(text, value);
    *value = (double)whole;
    return true;
}

// To be freed.
static char *usual_constant_name(const struct binder *binder, struct pmu_span name)
{
    pmu_span_take(&name, "#");
    PMU_AUTO_FREE char *marked = pmu_format("#%.*s", PMU_SPAN_ARGS(name));
    return pmu_span_copy(
        pmu_unalias(binder->given->definitions, binder->given->cpu, pmu_span_of(marked)));
}

static bool bind_given_constant(struct binder *binder, const char *name)
{
    const struct pmu_list *constants = binder->given->constants;
    PMU_AUTO_FREE char *wanted = usual_constant_name(binder, pmu_span_of(name));
    for (size_t i = constants ? constants->count : 0; i-- > 0;) {
        struct pmu_span key, text;
        pmu_span_cut(pmu_span_of(constants->at[i]), '=', &key, &text);
        PMU_AUTO_FREE char *given = usual_constant_name(binder, key);
        double value = 0;
        if (pmu_names_equal(given, wanted) && pmu_parse_constant(text, &value))
            return add_step(
                binder, (struct pmu_formula_step){PMU_OP_CONSTANT, .number = value, .name = name});
    }
    return false;
}

static bool is_being_expanded(const struct binder *binder, const struct pmu_definition *definition)
{
    for (const struct expansion *at = binder->expansion; at; at = at->outer)
        if (at->definition == definition)
            return true;
    return false;
}

// A helper of the file being expanded, else a formula. Inside its own definition a name has its
// older meaning, so that `x = 2 * x` builds on the earlier x.
static const struct pmu_definition *find_formula(const struct binder *binder,
                                                 const struct pmu_definition *newest)
{
    const struct pmu_cpu_model *cpu = binder->given->cpu;
    const struct pmu_definition *found = newest;
    for (; binder->expansion && (found = pmu_definition_for(found, PMU_DEFINES_HELPER, cpu));
         found = found->older)
        if (found->source.file == binder->expansion->definition->source.file &&
            !is_being_expanded(binder, found))
            return found;
    for (found = newest; (found = pmu_definition_for(found, PMU_DEFINES_FORMULA, cpu));
         found = found->older)
        if (!is_being_expanded(binder, found))
            return found;
    return NULL;
}

static bool expand(struct binder *binder, const char *name, const struct pmu_definition *definition)
{
    struct expansion expansion = {definition, binder->expansion};
    binder->expansion = &expansion;
    bool is_bound = bind_expr(binder, definition->expr);
    binder->expansion = expansion.outer;
    return is_bound && add_step(binder, (struct pmu_formula_step){
                                            PMU_OP_NAME, {last_step(binder)}, 1, .name = name});
}

// Binds an event if it is available, and otherwise leaves the formula as it was.
static bool try_event(struct binder *binder, const char *name, bool is_printed)
{
    struct pmu_formula before = *binder->formula;
    if (!binder->given->is_planning && bind_event(binder, name, is_printed))
        return true;
    pmu_formula_roll_back(binder->formula, &before);
    return false;
}

static bool bind_name(struct binder *binder, const char *name)
{
    struct pmu_formula *formula = binder->formula;
    const struct pmu_definition *newest =
        pmu_look_up_name(binder->given->definitions, pmu_span_of(name)).newest;
    const struct pmu_definition *definition = find_formula(binder, newest);
    struct pmu_formula before = *formula;
    if (definition && expand(binder, name, definition))
        return true;
    if (!definition && !newest && binder->expansion && !in_builtin_formula(binder) &&
        bind_given_constant(binder, name))
        return true;
    bool is_helper = in_builtin_formula(binder) && pmu_is_defined_as(newest, PMU_DEFINES_HELPER);
    if (!is_helper && !pmu_is_defined_as(newest, PMU_DEFINES_FORMULA))
        return bind_event(binder, name, false);

    // The formula cannot be bound, but the input may be a table with a column of that name.
    if (!is_helper && try_event(binder, name, false)) {
        pmu_formula_roll_back(formula, &before);
        return bind_event(binder, name, false);
    }
    if (!definition && pmu_definition_for(newest, PMU_DEFINES_FORMULA, binder->given->cpu)) {
        formula->obstacle = "is defined in terms of itself";
    } else if (!definition) {
        formula->is_undefined = true;
        formula->obstacle = "has no formula for this CPU model";
    }
    return false;
}

static bool bind_constant(struct binder *binder, const char *name)
{
    if (bind_given_constant(binder, name))
        return true;
    PMU_AUTO_FREE char *usual = usual_constant_name(binder, pmu_span_of(name));
    const struct pmu_definition *definition = find_formula(
        binder, pmu_look_up_name(binder->given->definitions, pmu_span_of(usual)).newest);
    struct pmu_formula before = *binder->formula;
    if (definition && expand(binder, name, definition))
        return true;
    pmu_formula_roll_back(binder->formula, &before);
    // When planning, a user's constant may get any value later, so both sides of a choice count.
    if (binder->given->is_planning && !in_builtin_formula(binder))
        return add_number(binder, NAN);
    return pmu_formula_add_lack(binder->formula, name);
}

// ---- Choices ----

static bool bind_operation(struct binder *binder, const struct pmu_expr *expr)
{
    struct pmu_formula_step step = {expr->op};
    bool is_bound = true; // goes on after a failure, so as to name all that is lacking
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i]; i++) {
        is_bound &= bind_expr(binder, expr->operands[i]);
        step.operands[step.operand_count++] = last_step(binder);
    }
    return is_bound && add_step(binder, step);
}

// The value of an expression that reads no event, or else NaN. Adds nothing to the formula.
static double value_if_constant(struct binder *binder, const struct pmu_expr *expr, bool *is_bound)
{
    struct pmu_formula *outer = binder->formula;
    PMU_AUTO_FORMULA formula = {0};
    binder->formula = &formula;
    *is_bound = bind_expr(binder, expr);
    binder->formula = outer;
    if (!*is_bound || formula.terms.count)
        return NAN;
    PMU_AUTO_FREE double *results = pmu_alloc(formula.steps.count, sizeof(*results));
    return pmu_formula_evaluate(&formula, NULL, results);
}

// A branch that constants rule out needs no events.
static bool bind_choice(struct binder *binder, const struct pmu_expr *expr)
{
    bool is_bound = false;
    double condition = value_if_constant(binder, expr->operands[0], &is_bound);
    if (!isnan(condition))
        return bind_expr(binder, expr->operands[condition != 0 ? 1 : 2]);
    return is_bound ? bind_operation(binder, expr) : bind_expr(binder, expr->operands[0]);
}

// A ?? B. If both fail, the formula is left with the reasons of the one that lacks less.
static bool bind_otherwise(struct binder *binder, const struct pmu_expr *expr)
{
    struct pmu_formula *formula = binder->formula;
    struct pmu_formula before = *formula;
    if (bind_expr(binder, expr->operands[0]))
        return true;
    struct pmu_formula first = *formula;
    pmu_formula_roll_back(formula, &before);
    if (bind_expr(binder, expr->operands[1]))
        return true;
    if (first.is_undefined != formula->is_undefined ? first.is_undefined
                                                    : formula->lacks.count < first.lacks.count)
        return false;
    pmu_formula_roll_back(formula, &before);
    return bind_expr(binder, expr->operands[0]);
}

// Rolls back a part that failed. A caveat names what it lacked, unless the CPU has no such event.
static void leave_out(struct pmu_formula *formula, const struct pmu_formula *before,
                      bool is_warning)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t i = before->lacks.count; i < formula->lacks.count && !formula->is_undefined; i++)
        pmu_putf(&text, "%s%s", text.count ? ", " : "computed without ", formula->lacks.at[i]);
    pmu_formula_roll_back(formula, before);
    if (text.count)
        pmu_formula_add_caveat(formula, pmu_buffer_text(&text), is_warning);
}

static bool bind_optional(struct binder *binder, const struct pmu_expr *part)
{
    struct pmu_formula before = *binder->formula;
    if (bind_expr(binder, part))
        return true;
    leave_out(binder->formula, &before, false);
    return add_number(binder, 0);
}

static bool bind_sum(struct binder *binder, const struct pmu_expr *expr)
{
    struct pmu_formula start = *binder->formula;
    struct pmu_formula_step step = {PMU_OP_ADD};
    for (size_t i = 0; i < 2; i++) {
        struct pmu_formula before = *binder->formula;
        if (bind_expr(binder, expr->operands[i]))
            step.operands[step.operand_count++] = last_step(binder);
        else
            leave_out(binder->formula, &before, true);
    }
    if (step.operand_count)
        return step.operand_count == 1 || add_step(binder, step);
    // Neither is there, so name what they lack.
    pmu_formula_roll_back(binder->formula, &start);
    bind_expr(binder, expr->operands[0]);
    struct pmu_formula first = *binder->formula;
    bind_expr(binder, expr->operands[1]);
    if (binder->formula->is_undefined && !first.is_undefined)
        pmu_formula_roll_back(binder->formula, &first);
    return false;
}

static bool bind_has_event(struct binder *binder, const char *name)
{
    struct pmu_formula before = *binder->formula;
    bool has_it = try_event(binder, name, false);
    pmu_formula_roll_back(binder->formula, &before);
    return add_number(binder, has_it);
}

static bool bind_by_kind(struct binder *binder, const struct pmu_expr *expr)
{
    switch (expr->op) {
    case PMU_OP_NUMBER:
        return add_number(binder, expr->number);
    case PMU_OP_NAME:
        return bind_name(binder, expr->text);
    case PMU_OP_EVENT:
        return bind_event(binder, expr->text, false);
    case PMU_OP_CONSTANT:
        return bind_constant(binder, expr->text);
    case PMU_OP_IF:
        return bind_choice(binder, expr);
    case PMU_OP_OTHERWISE:
        return bind_otherwise(binder, expr);
    case PMU_OP_SUM:
        return bind_sum(binder, expr);
    case PMU_OP_OPTIONAL:
        return bind_optional(binder, expr->operands[0]);
    case PMU_OP_HAS_EVENT:
        return bind_has_event(binder, expr->operands[0]->text);
    case PMU_OP_SECONDS:
        return bind_seconds(binder, expr->operands[0]->text);
    case PMU_OP_NOTE:
    case PMU_OP_WARN:
        pmu_formula_add_caveat(binder->formula, expr->text, expr->op == PMU_OP_WARN);
        return bind_expr(binder, expr->operands[0]);
    case PMU_OP_UNAVAILABLE:
        binder->formula->obstacle = expr->text;
        return false;
    default:
        return bind_operation(binder, expr);
    }
}

// On success, the last step of the formula is the value of `expr`.
static bool bind_expr(struct binder *binder, const struct pmu_expr *expr)
{
    if (binder->depth >= PMU_MAX_BINDING_DEPTH)
        binder->work = PMU_MAX_BINDING_WORK;
    if (++binder->work > PMU_MAX_BINDING_WORK)
        return false;
    binder->depth++;
    bool is_bound = bind_by_kind(binder, expr);
    binder->depth--;
    return is_bound;
}

// Logs print the nodes of the top-down tree with or without their prefix, and not always in
// percent.
static bool try_printed(struct binder *binder, const char *name)
{
    struct pmu_span bare = pmu_span_of(name);
    if (!pmu_span_take(&bare, "tma_"))
        return try_event(binder, name, true);
    if (!try_event(binder, name, true) && !try_event(binder, bare.at, true))
        return false;
    const char *unit = binder->given->available[binder->formula->terms.at[0].available.at[0]].unit;
    return unit && strcmp(unit, "%") == 0;
}

void pmu_bind(struct pmu_event_matcher *matcher, const char *name, unsigned modes,
              struct pmu_formula *formula)
{
    struct binder binder = {matcher, &matcher->given, formula, modes};
    if (bind_name(&binder, name) && binder.work <= PMU_MAX_BINDING_WORK)
        return;
    if (binder.work > PMU_MAX_BINDING_WORK)
        formula->obstacle = "is too large, with all that it names";
    formula->steps.count = 0;

    PMU_AUTO_FORMULA printed = {0};
    binder.formula = &printed;
    if (try_printed(&binder, name)) {
        pmu_formula_swap(formula, &printed);
        formula->is_printed = true;
        pmu_formula_add_caveat(formula, "as printed in the log", false);
    }
}
