#include "libtrace/metrics/definitions.h"

#include <math.h>

void pmu_definitions_deinit(struct pmu_definitions *definitions)
{
    pmu_each (cpu, &definitions->cpus) {
        pmu_list_deinit(&(*cpu)->names);
        pmu_list_deinit(&(*cpu)->families);
        pmu_list_deinit(&(*cpu)->cpuids);
    }
    pmu_each (metric, &definitions->metrics) {
        pmu_list_deinit(&(*metric)->groups);
        pmu_list_deinit(&(*metric)->locate);
    }
    pmu_vec_deinit(&definitions->cpus);
    pmu_vec_deinit(&definitions->metrics);
    pmu_vec_deinit(&definitions->entries);
    pmu_strings_deinit(&definitions->names);
    pmu_arena_deinit(&definitions->arena);
}

const char *pmu_definitions_keep(struct pmu_definitions *definitions, struct pmu_span text)
{
    return pmu_arena_copy(&definitions->arena, text).at;
}

static bool is_separator(char c)
{
    return c == '.' || c == '-' || c == ' ' || c == '_';
}

// Takes the next character of a name as names are compared, or 0 at its end. Separators count only
// between digits, so that PORT_2_3 is not PORT_23.
static char take_folded(struct pmu_span *rest, char last)
{
    size_t at = 0;
    while (at < rest->size && is_separator(rest->at[at]))
        at++;
    if (at == rest->size)
        return '\0';
    char c = rest->at[at];
    bool divides_digits = at && pmu_is_digit(last) && pmu_is_digit(c);
    *rest = pmu_span_after(*rest, at + !divides_digits);
    return (char)(divides_digits ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

// Returns the size of the result, which is at most that of the name.
static size_t fold(struct pmu_span name, char *folded)
{
    size_t size = 0;
    for (char c = '\0'; (c = take_folded(&name, c));)
        folded[size++] = c;
    return size;
}

void pmu_put_folded_name(struct pmu_buffer *out, struct pmu_span name)
{
    pmu_vec_reserve(out, name.size);
    out->count += fold(name, out->at + out->count);
}

static bool are_equal(struct pmu_span left, struct pmu_span right)
{
    for (char last = '\0';;) {
        char c = take_folded(&left, last);
        if (c != take_folded(&right, last))
            return false;
        if (!c)
            return true;
        last = c;
    }
}

bool pmu_names_equal(const char *a, const char *b)
{
    return are_equal(pmu_span_of(a), pmu_span_of(b));
}

static bool has_name(const struct pmu_list *list, struct pmu_span name)
{
    pmu_each (item, list)
        if (are_equal(pmu_span_of(*item), name))
            return true;
    return false;
}

bool pmu_list_has_name(const struct pmu_list *list, const char *name)
{
    return has_name(list, pmu_span_of(name));
}

static struct pmu_name_entry *entry_of(struct pmu_definitions *definitions, struct pmu_span name)
{
    PMU_AUTO_BUFFER folded = {0};
    pmu_put_folded_name(&folded, name);
    uint32_t id = pmu_strings_intern(&definitions->names, pmu_buffer_span(&folded));
    pmu_vec_extend_to(&definitions->entries, (size_t)id + 1);
    return &definitions->entries.at[id];
}

struct pmu_name_entry pmu_look_up_name(const struct pmu_definitions *definitions,
                                       struct pmu_span name)
{
    // This is most of the work of binding, so a name of the usual length is not allocated.
    char usual[96];
    PMU_AUTO_FREE char *longer = name.size > sizeof(usual) ? pmu_alloc(name.size, 1) : NULL;
    char *folded = longer ? longer : usual;
    size_t size = fold(name, folded);
    uint32_t id = pmu_strings_find(&definitions->names, pmu_span(size ? folded : "", size));
    return id < definitions->entries.count ? definitions->entries.at[id]
                                           : (struct pmu_name_entry){0};
}

// In built-in formulas, a bare name is never a constant.
static void mark_constants(struct pmu_definitions *definitions, const struct pmu_expr *expr,
                           bool is_builtin)
{
    if (expr->op == PMU_OP_CONSTANT || (expr->op == PMU_OP_NAME && !is_builtin))
        entry_of(definitions, pmu_span_of(expr->text + (*expr->text == '#')))->may_be_constant =
            true;
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i]; i++)
        mark_constants(definitions, expr->operands[i], is_builtin);
}

void pmu_add_definition(struct pmu_definitions *definitions, struct pmu_definition_source source,
                        struct pmu_span name, struct pmu_definition definition)
{
    if (definition.expr)
        mark_constants(definitions, definition.expr, !source.path);
    struct pmu_name_entry *entry = entry_of(definitions, name);
    struct pmu_definition *kept = pmu_arena_alloc(&definitions->arena, sizeof(*kept));
    *kept = definition;
    kept->source = source;
    kept->older = entry->newest;
    entry->newest = kept;
}

struct pmu_metric *pmu_define_metric(struct pmu_definitions *definitions, struct pmu_span name)
{
    struct pmu_name_entry *entry = entry_of(definitions, name);
    if (!entry->metric) {
        entry->metric = pmu_arena_alloc(&definitions->arena, sizeof(*entry->metric));
        *entry->metric = (struct pmu_metric){
            .name = pmu_definitions_keep(definitions, name), .decimals = -1, .threshold = NAN};
        pmu_vec_push(&definitions->metrics, entry->metric);
    }
    return entry->metric;
}

bool pmu_cpu_model_is(const struct pmu_cpu_model *cpu, const char *words)
{
    pmu_each_word (word, pmu_span_of(words))
        if (has_name(&cpu->families, word) || has_name(&cpu->names, word))
            return true;
    return false;
}

bool pmu_is_topdown_node(const struct pmu_metric *metric)
{
    return metric && (metric->parent || pmu_list_has_name(&metric->groups, PMU_TOPDOWN_GROUP));
}

static bool applies(const struct pmu_definition_source *source, const struct pmu_cpu_model *cpu)
{
    if (cpu && source->except && pmu_cpu_model_is(cpu, source->except))
        return false;
    return !source->section || (cpu && pmu_cpu_model_is(cpu, source->section));
}

const struct pmu_definition *pmu_definition_for(const struct pmu_definition *from,
                                                enum pmu_definition_kind kind,
                                                const struct pmu_cpu_model *cpu)
{
    while (from && (from->kind != kind || !applies(&from->source, cpu)))
        from = from->older;
    return from;
}

const struct pmu_definition *pmu_formula_named(const struct pmu_definitions *definitions,
                                               const char *name, const struct pmu_cpu_model *cpu)
{
    return pmu_definition_for(pmu_look_up_name(definitions, pmu_span_of(name)).newest,
                              PMU_DEFINES_FORMULA, cpu);
}

bool pmu_is_defined_as(const struct pmu_definition *from, enum pmu_definition_kind kind)
{
    while (from && from->kind != kind)
        from = from->older;
    return from != NULL;
}

struct pmu_span pmu_unalias(const struct pmu_definitions *definitions,
                            const struct pmu_cpu_model *cpu, struct pmu_span name)
{
    const struct pmu_definition *alias =
        pmu_definition_for(pmu_look_up_name(definitions, name).newest, PMU_DEFINES_ALIAS, cpu);
    return alias ? pmu_span_of(alias->text) : name;
}
