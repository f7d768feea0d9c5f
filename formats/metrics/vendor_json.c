// Vendors' own files: Intel's perfmon metrics and events, perf's tables, and Arm's telemetry.
#include <ctype.h>
#include <jansson.h>
#include <math.h>

#include "formats/metrics/load.h"
#include "libtrace/metrics/event.h"
#include "libtrace/model/event_name.h"

#define NODE_PREFIX "tma_"
#define LATENCY_SUFFIX ".retire_latency"

struct loader {
    struct pmu_definitions *definitions;
    struct pmu_definition_source source;
    size_t loaded;
    bool has_tree;
};

// "" if the object has no such text.
static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// NULL for no text.
static const char *keep(struct loader *loader, const char *text)
{
    return *text ? pmu_definitions_keep(loader->definitions, pmu_span_of(text)) : NULL;
}

static void define(struct loader *loader, const char *name, struct pmu_definition definition)
{
    pmu_add_definition(loader->definitions, loader->source, pmu_span_of(name), definition);
}

// A formula that cannot be read costs only itself, and says why when it is asked for.
static struct pmu_expr *parse(struct loader *loader, const char *formula,
                              enum pmu_expr_dialect dialect)
{
    struct pmu_arena *arena = &loader->definitions->arena;
    struct pmu_expr *expr = NULL;
    size_t fault = 0;
    struct pmu_error *error = pmu_expr_parse(arena, pmu_span_of(formula), dialect, &expr, &fault);
    if (!error)
        return expr;
    expr = pmu_arena_alloc(arena, sizeof(*expr));
    *expr = (struct pmu_expr){PMU_OP_UNAVAILABLE,
                              .text = pmu_arena_format(arena,
                                                       "its formula cannot be read: column %zu: %s",
                                                       fault + 1, error->message)};
    pmu_error_destroy(error);
    return expr;
}

// Gives the constant that stands for the mean retire latency of an event its default.
static void define_latency(struct loader *loader, const char *event, const json_t *mean)
{
    if (!json_is_number(mean))
        return;
    PMU_AUTO_FREE char *name = pmu_format("#%s" LATENCY_SUFFIX, event);
    struct pmu_expr *expr = pmu_arena_alloc(&loader->definitions->arena, sizeof(*expr));
    *expr = (struct pmu_expr){PMU_OP_NUMBER, .number = json_number_value(mean)};
    define(loader, name, (struct pmu_definition){PMU_DEFINES_FORMULA, .expr = expr});
    loader->loaded++;
}

// Intel's EVENT:retire_latency, perf's EVENT:R and PMU/EVENT/R are the mean latency of samples of
// the event. A log of perf stat may have it, but it cannot be counted.
static void replace_latencies(struct loader *loader, struct pmu_expr *expr)
{
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i]; i++)
        replace_latencies(loader, expr->operands[i]);
    if (expr->op != PMU_OP_NAME && expr->op != PMU_OP_EVENT)
        return;
    struct pmu_span name = pmu_span_of(expr->text), event, rest;
    if (pmu_span_ends(name, "/R") && pmu_span_cut(name, '/', &rest, &name))
        pmu_span_cut(name, '/', &event, &rest);
    else if (!pmu_span_cut_last(name, ':', &event, &rest) ||
             !pmu_span_is_one_of(rest, "R retire_latency"))
        return;
    PMU_AUTO_FREE char *formula =
        pmu_format("{%.*s:R} if has_event({%.*s:R}) else note(#%.*s" LATENCY_SUFFIX
                   ", \"with retire latencies that were given, not measured\")",
                   PMU_SPAN_ARGS(event), PMU_SPAN_ARGS(event), PMU_SPAN_ARGS(event));
    *expr = *parse(loader, formula, PMU_DIALECT_OWN);
}

static void add_groups(struct pmu_metric *metric, const char *names)
{
    pmu_each_part (group, pmu_span_of(names), ';') {
        PMU_AUTO_FREE char *name = pmu_span_copy(pmu_span_trim(group));
        if (*name && !pmu_list_has_name(&metric->groups, name))
            pmu_list_add(&metric->groups, pmu_span_of(name));
    }
}

// perf's name for a node of the top-down tree.
static const char *node_name(struct loader *loader, const char *name)
{
    PMU_AUTO_BUFFER node = {0};
    pmu_put(&node, pmu_span_starts(pmu_span_of(name), NODE_PREFIX) ? "" : NODE_PREFIX);
    for (; *name; name++)
        pmu_put_char(&node, (char)(strchr(".- ", *name) ? '_' : tolower((unsigned char)*name)));
    return keep(loader, pmu_buffer_text(&node));
}

static bool is_root_name(const char *name)
{
    struct pmu_span bare = pmu_span_of(name);
    pmu_span_take(&bare, NODE_PREFIX);
    return pmu_names_equal(bare.at, "frontend_bound") || pmu_names_equal(bare.at, "retiring") ||
           pmu_names_equal(bare.at, "backend_bound") || pmu_names_equal(bare.at, "bad_speculation");
}

// A vendor's tree replaces the one that was there, whose nodes may have other names.
static void add_to_tree(struct loader *loader, struct pmu_metric *node, const char *parent)
{
    pmu_each (metric, &loader->definitions->metrics) {
        if (loader->has_tree)
            break;
        if (pmu_list_has_name(&(*metric)->groups, PMU_TOPDOWN_GROUP)) {
            pmu_list_deinit(&(*metric)->groups);
            (*metric)->parent = NULL;
        }
    }
    loader->has_tree = true;
    node->parent = *parent ? node_name(loader, parent) : NULL;
    add_groups(node, *parent ? PMU_TOPDOWN_GROUP : PMU_TOPDOWN_GROUP ";TopdownL1");
}

// A metric in any vendor's form. A text that is not given is "".
struct vendor_metric {
    const char *name, *formula, *unit, *about;
    const char *parent; // in the top-down tree
    const struct pmu_expr *expr;
};

static bool is_node(const struct vendor_metric *given)
{
    return *given->parent || is_root_name(given->name);
}

static struct pmu_metric *add_metric(struct loader *loader, const struct vendor_metric *given)
{
    const char *name = is_node(given) ? node_name(loader, given->name) : given->name;
    define(loader, name,
           (struct pmu_definition){PMU_DEFINES_FORMULA, keep(loader, given->formula), given->expr});
    struct pmu_metric *metric = pmu_define_metric(loader->definitions, pmu_span_of(name));
    if (*given->unit || !is_node(given))
        metric->unit =
            pmu_span_starts(pmu_span_of(given->unit), "percent") ? "%" : keep(loader, given->unit);
    metric->about = keep(loader, given->about);
    if (is_node(given))
        add_to_tree(loader, metric, given->parent);
    loader->loaded++;
    return metric;
}

// Finds `NAME > NUMBER` within a vendor's condition. NaN if it is not there.
static double find_bound(const struct pmu_expr *expr, const char *name)
{
    if (expr->op == PMU_OP_GREATER && expr->operands[0]->op == PMU_OP_NAME &&
        expr->operands[1]->op == PMU_OP_NUMBER && pmu_names_equal(expr->operands[0]->text, name))
        return expr->operands[1]->number;
    double bound = NAN;
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i] && isnan(bound); i++)
        bound = find_bound(expr->operands[i], name);
    return bound;
}

// A condition that is not understood leaves the node with the threshold that it had.
static void set_threshold(struct loader *loader, struct pmu_metric *node, const char *condition,
                          const char *own_name, double scale)
{
    const struct pmu_expr *expr = parse(loader, condition, PMU_DIALECT_VENDOR);
    double bound = find_bound(expr, own_name);
    if (!isnan(bound)) {
        node->threshold = scale * bound;
        node->stands_alone = expr->op == PMU_OP_GREATER;
    }
}

// ---- The core types of a hybrid CPU ----

// Only its name tells which cores a file of Intel's is for, as in alderlake_gracemont_core.json.
static void limit_by_file_name(struct loader *loader, struct pmu_span path)
{
    struct pmu_span before, core, last;
    if (!pmu_span_cut_last(path, '_', &before, &last) || !pmu_span_is(last, "core.json") ||
        !pmu_span_cut_last(before, '_', &before, &core))
        return;
    if (pmu_span_ends(core, "cove"))
        loader->source.except = "atom";
    else if (pmu_span_ends(core, "mont") && !pmu_span_contains(core, "/"))
        loader->source.section = pmu_definitions_keep(loader->definitions, core);
}

// perf's tables tell it for each entry. Only Arrow Lake has a third type, which is Crestmont.
static void limit_by_unit(struct loader *loader, const char *unit, bool has_third_type)
{
    if (strcmp(unit, "cpu_core") == 0) {
        loader->source.except = "atom";
    } else if (strcmp(unit, "cpu_atom") == 0) {
        loader->source.section = "atom";
        loader->source.except = has_third_type ? "crestmont" : NULL;
    } else if (strcmp(unit, "cpu_lowpower") == 0) {
        loader->source.section = "crestmont";
    }
}

// A formula for one type names that type in each event. Without it, the report files the value
// under the type, and the formula also serves a CPU that has no other.
static void drop_core_type(struct loader *loader, struct pmu_expr *expr)
{
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i]; i++)
        drop_core_type(loader, expr->operands[i]);
    if (expr->op != PMU_OP_NAME && expr->op != PMU_OP_EVENT)
        return;
    struct pmu_span rest = pmu_span_of(expr->text);
    if (pmu_span_take(&rest, "cpu_core/"))
        expr->text = pmu_arena_format(&loader->definitions->arena, "cpu/%s", rest.at);
}

// ---- Events, in Intel's and perf's form ----

// Of a list such as "0x2A,0x2B", the first.
static uint64_t number_of(const json_t *event, const char *key)
{
    struct pmu_span first, rest;
    uint64_t value = 0;
    pmu_span_cut(pmu_span_of(text_of(event, key)), ',', &first, &rest);
    return pmu_parse_number(pmu_span_trim(first), &value) ? value : 0;
}

static void load_event(struct loader *loader, const json_t *event)
{
    const char *name = text_of(event, "EventName"), *unit = text_of(event, "Unit");
    loader->loaded++;
    define_latency(loader, name, json_object_get(event, "RetirementLatencyMean"));
    // Events outside the core have codes of their own, and go by name.
    bool is_of_core = !*unit || pmu_span_is_one_of(pmu_span_of(unit), "cpu " PMU_CORE_TYPES);
    if (!is_of_core || (!*text_of(event, "EventCode") && !*text_of(event, "UMask")))
        return;
    uint64_t code = number_of(event, "EventCode");
    // perf's tables have both bytes in UMask.
    uint64_t umask = number_of(event, "UMask") | number_of(event, "UMaskExt") << 8;
    struct pmu_definition definition = {PMU_DEFINES_EVENT, keep(loader, name)};
    definition.encoding.config =
        (code & 0xff) | code >> 8 << 32 | pmu_field_bits(pmu_config_fields, umask) |
        number_of(event, "EdgeDetect") << 18 | number_of(event, "AnyThread") << 21 |
        number_of(event, "Invert") << 23 | number_of(event, "CounterMask") << 24 |
        number_of(event, "Equal") << 36;
    definition.encoding.config1 = number_of(event, "MSRValue");
    // Code 0 stands for a fixed counter, and the kernel has other codes for most of those.
    definition.is_fixed = code == 0;
    definition.is_standard = code > 0xff;
    const struct pmu_definition *known =
        pmu_look_up_name(loader->definitions, pmu_span_of(name)).newest;
    if (code != 0 || !pmu_is_defined_as(known, PMU_DEFINES_EVENT))
        define(loader, name, definition);
}

// ---- Intel's metrics ----

static const char *name_of_alias(const json_t *list, const char *alias, const char *key)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(text_of(json_array_get(list, i), "Alias"), alias) == 0)
            return text_of(json_array_get(list, i), key);
    return NULL;
}

static void become_constant(struct loader *loader, struct pmu_expr *expr, const char *name)
{
    if (pmu_parse_real(pmu_span_of(name), &expr->number)) {
        expr->op = PMU_OP_NUMBER;
        return;
    }
    expr->op = PMU_OP_CONSTANT;
    expr->text = strstr(name, "cpus.count * system.socket_count")
                     ? "#num_cpus_online"
                     : pmu_arena_format(&loader->definitions->arena, "#%s", name);
}

// Intel's formulas name events and constants by letters, which each metric defines.
static void replace_aliases(struct loader *loader, struct pmu_expr *expr, const json_t *metric)
{
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i]; i++)
        replace_aliases(loader, expr->operands[i], metric);
    if (expr->op != PMU_OP_NAME)
        return;
    const char *event = name_of_alias(json_object_get(metric, "Events"), expr->text, "Name");
    const char *constant = name_of_alias(json_object_get(metric, "Constants"), expr->text, "Name");
    if (event && *event)
        *expr = (struct pmu_expr){PMU_OP_EVENT, .text = keep(loader, event)};
    else
        become_constant(loader, expr, constant ? constant : expr->text);
}

static void set_intel_node(struct loader *loader, struct pmu_metric *node, const json_t *metric)
{
    PMU_AUTO_FREE char *level =
        pmu_format("TopdownL%d", (int)json_integer_value(json_object_get(metric, "Level")));
    add_groups(node, level);
    if (!node->label) {
        PMU_AUTO_FREE char *label = pmu_copy_string(text_of(metric, "MetricName"));
        for (char *at = label; (at = strchr(at, '_'));)
            *at = ' ';
        node->label = keep(loader, label);
    }

    const json_t *threshold = json_object_get(metric, "Threshold");
    const json_t *aliases = json_object_get(threshold, "ThresholdMetrics");
    for (size_t i = 0; i < json_array_size(aliases); i++) {
        const json_t *alias = json_array_get(aliases, i);
        if (strcmp(text_of(alias, "Value"), text_of(metric, "LegacyName")) == 0)
            set_threshold(loader, node, text_of(threshold, "Formula"), text_of(alias, "Alias"), 1);
    }
    struct pmu_span first, rest;
    pmu_span_cut(pmu_span_of(text_of(metric, "LocateWith")), ';', &first, &rest);
    first = pmu_span_trim(first);
    if (first.size && first.at[0] != '#' && !node->locate.count) {
        // A name that ends in _PS is the event sampled precisely.
        bool is_precise = pmu_span_ends(first, "_PS");
        PMU_AUTO_FREE char *event = pmu_format("%.*s%s", (int)first.size - (is_precise ? 3 : 0),
                                               first.at, is_precise ? ":pp" : "");
        pmu_list_add(&node->locate, pmu_span_of(event));
    }
}

static void load_intel_metric(struct loader *loader, const json_t *json)
{
    const char *name = text_of(json, "MetricName"), *formula = text_of(json, "Formula");
    // a[0] is the count of the first uncore unit alone, which is added up with the others here.
    struct pmu_expr *expr =
        parse(loader,
              strstr(formula, "[0]") ? "unavailable(\"reads one uncore unit by itself\")" : formula,
              PMU_DIALECT_VENDOR);
    replace_aliases(loader, expr, json);
    replace_latencies(loader, expr);
    const char *readable = *text_of(json, "BaseFormula") ? text_of(json, "BaseFormula") : formula;
    struct vendor_metric given = {name,
                                  readable,
                                  text_of(json, "UnitOfMeasure"),
                                  text_of(json, "BriefDescription"),
                                  text_of(json, "ParentCategory"),
                                  expr};
    struct pmu_metric *metric = add_metric(loader, &given);
    if (is_node(&given))
        set_intel_node(loader, metric, json);
    add_groups(metric, text_of(json, "MetricGroup"));
}

// ---- perf's metrics ----

// Splits a ScaleUnit such as "100%" or "6.4e-05MB/s".
static const char *split_scale(const char *text, double *scale)
{
    for (size_t size = strspn(text, "0123456789.eE+-"); size > 0; size--)
        if (pmu_parse_real(pmu_span(text, size), scale))
            return text + size;
    *scale = 1;
    return text;
}

// perf puts a node into a group that is named after its parent. To be freed.
static char *find_parent(const char *groups)
{
    pmu_each_part (group, pmu_span_of(groups), ';')
        if (pmu_span_starts(group, NODE_PREFIX) && pmu_span_ends(group, "_group") &&
            !pmu_span_starts(group, "tma_L"))
            return pmu_span_copy(pmu_span_head(group, group.size - strlen("_group")));
    return pmu_copy_string("");
}

static void load_perf_metric(struct loader *loader, const char *name, const json_t *json)
{
    const char *formula = text_of(json, "MetricExpr");
    // The small cores' metrics have the same names, but another tree and other units.
    if (pmu_span_is_one_of(pmu_span_of(text_of(json, "Unit")), "cpu_atom cpu_lowpower"))
        return;
    struct pmu_expr *expr = parse(loader, formula, PMU_DIALECT_VENDOR);
    replace_latencies(loader, expr);
    if (strcmp(text_of(json, "Unit"), "cpu_core") == 0)
        drop_core_type(loader, expr);
    // Other formulas of the file see the value before it is scaled.
    define(loader, name, (struct pmu_definition){PMU_DEFINES_HELPER, .expr = expr});
    double scale = 1;
    const char *unit = split_scale(text_of(json, "ScaleUnit"), &scale);
    if (scale != 1) {
        struct pmu_expr *scaled = pmu_arena_alloc(&loader->definitions->arena, 2 * sizeof(*scaled));
        scaled[1] = (struct pmu_expr){PMU_OP_NUMBER, .number = scale};
        scaled[0] = (struct pmu_expr){PMU_OP_MULTIPLY, .operands = {&scaled[1], expr}};
        expr = scaled;
    }
    PMU_AUTO_FREE char *parent = find_parent(text_of(json, "MetricGroup"));
    struct vendor_metric given = {name,   formula, unit, text_of(json, "BriefDescription"),
                                  parent, expr};
    struct pmu_metric *metric = add_metric(loader, &given);
    if (is_node(&given))
        set_threshold(loader, metric, text_of(json, "MetricThreshold"), name, scale);
    add_groups(metric, text_of(json, "MetricGroup"));
}

static void load_list(struct loader *loader, const json_t *list)
{
    struct pmu_definition_source whole = loader->source;
    bool has_third_type = false;
    for (size_t i = 0; i < json_array_size(list); i++)
        has_third_type |= strcmp(text_of(json_array_get(list, i), "Unit"), "cpu_lowpower") == 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        limit_by_unit(loader, text_of(item, "Unit"), has_third_type);
        // An Arm CPU's own formula for a standard metric has only that metric's name.
        const char *name = text_of(item, "MetricName");
        const char *known_as = *name ? name : text_of(item, "ArchStdEvent");
        if (*known_as && json_object_get(item, "MetricExpr"))
            load_perf_metric(loader, known_as, item);
        else if (*name)
            load_intel_metric(loader, item);
        else if (*text_of(item, "EventName"))
            load_event(loader, item);
        else if (*known_as || *text_of(item, "FlopsMultiplier"))
            loader->loaded++; // Arm's standard events and Intel's weights are defined elsewhere
        loader->source = whole;
    }
}

// ---- Arm ----

static void load_arm_events(struct loader *loader, json_t *events)
{
    const char *name;
    json_t *event;
    json_object_foreach (events, name, event) {
        struct pmu_definition definition = {PMU_DEFINES_EVENT, .is_standard = true};
        if (!*name ||
            !pmu_parse_hex(pmu_span_of(text_of(event, "code")), &definition.encoding.config))
            continue;
        struct pmu_span usual = pmu_unalias(loader->definitions, NULL, pmu_span_of(name));
        definition.text = keep(loader, usual.at);
        define(loader, usual.at, definition);
        loader->loaded++;
    }
}

// In Arm's formulas every name is an event.
static void make_names_events(struct pmu_expr *expr)
{
    if (expr->op == PMU_OP_NAME)
        expr->op = PMU_OP_EVENT;
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr->operands[i]; i++)
        make_names_events(expr->operands[i]);
}

static bool has_text(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        if (item && strcmp(item, text) == 0)
            return true;
    }
    return false;
}

// The node of the decision tree that leads to a metric, or "".
static const char *find_arm_parent(const json_t *root, const char *name)
{
    const json_t *method =
        json_object_get(json_object_get(root, "methodologies"), "topdown_methodology");
    const json_t *nodes = json_object_get(json_object_get(method, "decision_tree"), "metrics");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (has_text(json_object_get(json_array_get(nodes, i), "next_items"), name))
            return text_of(json_array_get(nodes, i), "name");
    return "";
}

static void load_arm_metric(struct loader *loader, const json_t *root, const char *name,
                            const json_t *json)
{
    struct pmu_expr *expr = parse(loader, text_of(json, "formula"), PMU_DIALECT_VENDOR);
    make_names_events(expr);
    struct vendor_metric given = {name,
                                  text_of(json, "formula"),
                                  text_of(json, "units"),
                                  text_of(json, "description"),
                                  find_arm_parent(root, name),
                                  expr};
    struct pmu_metric *metric = add_metric(loader, &given);
    metric->label = keep(loader, text_of(json, "title"));
    const char *group_name;
    json_t *group;
    json_object_foreach (json_object_get(json_object_get(root, "groups"), "metrics"), group_name,
                         group) {
        if (has_text(json_object_get(group, "metrics"), name))
            add_groups(metric, group_name);
    }
}

static void load_document(struct loader *loader, json_t *root)
{
    load_list(loader, root);
    load_list(loader, json_object_get(root, "Events"));
    load_list(loader, json_object_get(root, "Metrics"));
    load_arm_events(loader, json_object_get(root, "events"));
    const char *name;
    json_t *metric, *latencies;
    json_object_foreach (json_object_get(root, "Data"), name, latencies)
        define_latency(loader, name, json_object_get(latencies, "MEAN"));
    json_object_foreach (json_object_get(root, "metrics"), name, metric) {
        if (*name)
            load_arm_metric(loader, root, name, metric);
    }
}

struct pmu_error *pmu_load_vendor_json(struct pmu_definitions *definitions, const char *origin,
                                       struct pmu_span text, size_t *loaded)
{
    json_error_t fault;
    json_t *root = json_loadb(text.at, text.size, 0, &fault);
    if (!root)
        return pmu_fail("line %d, column %d: %s", fault.line, fault.column, fault.text);
    struct loader loader = {definitions, pmu_definition_source(definitions, origin)};
    limit_by_file_name(&loader, pmu_span_of(origin ? origin : ""));
    load_document(&loader, root);
    json_decref(root);
    *loaded += loader.loaded;
    return NULL;
}
