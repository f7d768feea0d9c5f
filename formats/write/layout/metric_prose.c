// The text forms that are not tables: the top-down tree, the flops report, and --explain.
#include "formats/write/escape.h"
#include "formats/write/layout/metric_views.h"
#include "libtrace/reports/metrics/topdown.h"

enum {
    INDENT = 2,
    FIGURE_WIDTH = 6,
};

// Moves `text` to the output as one line.
static void put_line(struct pmu_buffer *out, struct pmu_buffer *text)
{
    while (text->count && text->at[text->count - 1] == ' ')
        text->count--;
    pmu_put_for_terminal(out, pmu_buffer_span(text));
    text->count = 0;
    pmu_put_char(out, '\n');
}

static void put_caption(struct pmu_buffer *out, const struct pmu_view_options *options)
{
    if (!options->render.caption)
        return;
    pmu_put_paragraph(out, pmu_span_of(options->render.caption), &options->render);
    pmu_put(out, "\n\n");
}

static bool is_one_column(const struct pmu_metric_report *report)
{
    return !pmu_report_by(report) && !report->readings->rows.columns.count;
}

static void put_core_heading(struct pmu_buffer *out, const struct pmu_metric_report *report,
                             struct pmu_report_block block)
{
    PMU_AUTO_BUFFER text = {0};
    if (block.at != report->lines.at && !pmu_span_ends(pmu_buffer_span(out), "\n\n"))
        pmu_put_char(out, '\n');
    pmu_put_report_keys(&text, report, block.at);
    if (text.count)
        put_line(out, &text);
}

static void put_value_and_interval(struct pmu_buffer *text, const struct pmu_value *value,
                                   int decimals, int width, const char *unit)
{
    PMU_AUTO_BUFFER figure = {0};
    pmu_put_figure(&figure, value->value, decimals);
    pmu_putf(text, "%*s%s", width, pmu_buffer_text(&figure), unit);
    pmu_put_interval(text, value->value, value->interval, decimals,
                     pmu_is_about_symmetric(value->value, value->interval));
}

// ---- The top-down tree ----

bool pmu_suits_tree(const struct pmu_metric_report *report)
{
    bool has_tree = false;
    pmu_each (measure, &report->measures)
        has_tree |= measure->request.group && measure->has_value &&
                    pmu_is_topdown_node(measure->request.metric);
    return has_tree && is_one_column(report);
}

// Each node has its label, the name that -M takes, its value and its threshold.
static void put_nodes(struct pmu_buffer *out, const struct pmu_topdown *tree, int digits,
                      bool has_names)
{
    PMU_AUTO_BUFFER text = {0};
    size_t label_width = 0, name_width = 0;
    pmu_each (node, &tree->nodes) {
        pmu_put_measure_label(&text, node->measure, false);
        label_width = PMU_MAX(label_width, INDENT * node->depth + text.count);
        name_width = PMU_MAX(name_width, strlen(node->measure->name));
        text.count = 0;
    }
    pmu_each (node, &tree->nodes) {
        const struct pmu_measure *measure = node->measure;
        double threshold = measure->request.metric->threshold;
        pmu_put_repeated(&text, ' ', (size_t)INDENT * node->depth);
        pmu_put_measure_label(&text, measure, false);
        pmu_put_repeated(&text, ' ', label_width - text.count);
        pmu_putf(&text, "  %-*s ", has_names ? (int)name_width : 0, has_names ? measure->name : "");
        put_value_and_interval(&text, node->value,
                               pmu_decimals_of_value(measure, node->value, digits), FIGURE_WIDTH,
                               measure->unit ? measure->unit : "");
        if (node->is_flagged && node->value->value > threshold)
            pmu_putf(&text, "  above %g", threshold);
        else if (node->is_flagged)
            pmu_put(&text, "  flagged by a child");
        else if (!isnan(threshold))
            pmu_putf(&text, "  (%g)", threshold);
        pmu_put(&text, node == tree->bottleneck ? "  <==" : "");
        put_line(out, &text);
    }
}

// The names go if a line would be too long with them.
static void put_fitted_nodes(struct pmu_buffer *out, const struct pmu_topdown *tree,
                             const struct pmu_view_options *options)
{
    PMU_AUTO_BUFFER named = {0};
    put_nodes(&named, tree, options->digits, true);
    bool fits = true;
    pmu_each_part (line, pmu_buffer_span(&named), '\n')
        fits &= !options->render.width || pmu_terminal_width(line) <= options->render.width;
    put_nodes(out, tree, options->digits, fits);
}

static void put_next_step(struct pmu_buffer *out, const struct pmu_topdown *tree, const char *core,
                          struct pmu_span options)
{
    PMU_AUTO_BUFFER text = {0};
    if (!tree->nodes.count)
        return;
    pmu_put_char(out, '\n');
    if (core)
        pmu_putf(&text, "%s: ", core);
    if (!tree->bottleneck) {
        pmu_put(&text, "No node is above its threshold. To see where the time goes:");
        put_line(out, &text);
        pmu_put(out, "  pmu-rec -- COMMAND | pmu-agg -s sym\n");
        return;
    }
    pmu_put_measure_label(&text, tree->bottleneck->measure, false);
    pmu_putf(&text,
             " %s. To %s:", tree->is_useful_work ? "takes the most slots" : "is the bottleneck",
             tree->needs_children ? "go one level down" : "find the code");
    put_line(out, &text);
    const char *node = tree->bottleneck->measure->request.name;
    if (tree->needs_children)
        pmu_putf(&text, "  pmu-rec --stat%.*s -M %s_group -- COMMAND | pmu-ratio%.*s -M %s_group",
                 PMU_SPAN_ARGS(options), node, PMU_SPAN_ARGS(options), node);
    else
        pmu_putf(&text, "  pmu-rec%.*s -e %s -- COMMAND | pmu-agg -s sym,srcline",
                 PMU_SPAN_ARGS(options), tree->event);
    put_line(out, &text);
}

static void put_other_metrics(struct pmu_buffer *out, const struct pmu_metric_report *report,
                              struct pmu_report_block block, int digits)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_each (line, &block) {
        const struct pmu_measure *measure = pmu_report_measure(report, line);
        const struct pmu_value *value = pmu_report_value(report, line, 0);
        if (pmu_is_topdown_node(measure->request.metric) || !pmu_measure_is_shown(measure))
            continue;
        pmu_put_measure_label(&text, measure, true);
        pmu_put(&text, ": ");
        put_value_and_interval(&text, value, pmu_decimals_of_value(measure, value, digits), 0, "");
        put_line(out, &text);
    }
}

static void put_tree_title(struct pmu_buffer *out, const struct pmu_metric_report *report,
                           const struct pmu_view_options *options)
{
    PMU_AUTO(pmu_figure_style_deinit)
    struct pmu_figure_style style = pmu_figure_style_of(report, options->digits);
    PMU_AUTO_BUFFER title = {0};
    pmu_put(&title, "Top-down shares and their thresholds");
    pmu_put_method(&title, &style, false);
    pmu_put_paragraph(out, pmu_buffer_span(&title), &options->render);
    pmu_put(out, "\n\n");
}

void pmu_put_tree(struct pmu_buffer *out, const struct pmu_metric_report *report,
                  const struct pmu_view_options *options, const struct pmu_notes *notes)
{
    PMU_AUTO_BUFFER steps = {0};
    put_caption(out, options);
    put_tree_title(out, report, options);
    pmu_each_block (block, report) {
        PMU_AUTO(pmu_topdown_deinit) struct pmu_topdown tree = {0};
        pmu_topdown_build(&tree, report, block);
        if (tree.nodes.count)
            put_core_heading(out, report, block);
        put_fitted_nodes(out, &tree, options);
        put_other_metrics(out, report, block, options->digits);
        put_next_step(&steps, &tree, report->shows_cores ? block.at->core : NULL,
                      pmu_buffer_span(&options->definition_options));
    }
    pmu_put_text_notes(out, notes, &options->render);
    pmu_put_span(out, pmu_buffer_span(&steps));
}

// ---- The flops report ----

static const struct flops_line {
    const char *metric, *label, *unit;
    const char *notation; // printf's e, f or g, with `digits`; NULL for those that suit the metric
    int digits;
} flops_lines[] = {
    {"elapsed", "Time", "s", "g", 6},
    {"flops", "Total FP ops", "", "e", 4},
    {"flops_dp", "Double precision", "", "e", 4},
    {"flops_sp", "Single precision", "", "e", 4},
    {"mflops", "MFLOPS", "", "f", 1},
    {"peak_pct", "Share of peak", "%"},
    {"vec1_pct", "Vector length 1", "%", "f", 2},
    {"vec2_pct", "Vector length 2", "%", "f", 2},
    {"vec4_pct", "Vector length 4", "%", "f", 2},
    {"vec8_pct", "Vector length 8", "%", "f", 2},
    {"vec16_pct", "Vector length 16", "%", "f", 2},
    {"vector_length", "Av vector length", ""},
};

bool pmu_suits_flops_report(const struct pmu_metric_report *report)
{
    size_t known = 0;
    bool has_group = false;
    pmu_each (measure, &report->measures) {
        has_group |= measure->request.group != NULL;
        for (size_t i = 0; i < PMU_COUNT_OF(flops_lines); i++)
            known += strcmp(measure->name, flops_lines[i].metric) == 0;
    }
    return has_group && known == report->measures.count && is_one_column(report);
}

static void put_flops_line(struct pmu_buffer *out, const struct flops_line *form,
                           const struct pmu_measure *measure, const struct pmu_value *value,
                           int digits)
{
    pmu_putf(out, "%s: ", form->label);
    if (!form->notation || digits != PMU_FITTING_DIGITS || !isnan(value->interval.lo))
        put_value_and_interval(out, value, pmu_decimals_of_value(measure, value, digits), 0,
                               form->unit);
    else if (*form->notation == 'e')
        pmu_putf(out, "%.*e%s", form->digits, value->value, form->unit);
    else
        pmu_putf(out, *form->notation == 'g' ? "%.*g%s" : "%.*f%s", form->digits, value->value,
                 form->unit);
    pmu_put_char(out, '\n');
}

void pmu_put_flops_report(struct pmu_buffer *out, const struct pmu_metric_report *report,
                          const struct pmu_view_options *options, const struct pmu_notes *notes)
{
    put_caption(out, options);
    pmu_each_block (block, report) {
        put_core_heading(out, report, block);
        for (size_t i = 0; i < PMU_COUNT_OF(flops_lines); i++) {
            pmu_each (line, &block) {
                const struct pmu_measure *measure = pmu_report_measure(report, line);
                const struct pmu_value *value = pmu_report_value(report, line, 0);
                if (strcmp(measure->name, flops_lines[i].metric) == 0 && !isnan(value->value))
                    put_flops_line(out, &flops_lines[i], measure, value, options->digits);
            }
        }
    }
    pmu_put_text_notes(out, notes, &options->render);
}

// ---- --explain ----

static void put_working(struct pmu_buffer *out, const struct pmu_value *value)
{
    PMU_AUTO_BUFFER working = {0};
    pmu_put_formula_working(&working, &value->choice->formula, value->evidence->terms);
    pmu_each_part (line, pmu_buffer_span(&working), '\n') {
        pmu_put_for_terminal(out, line);
        pmu_put_char(out, '\n');
    }
}

static void explain_value(struct pmu_buffer *out, const struct pmu_metric_report *report,
                          const struct pmu_report_line *line, size_t variant)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    PMU_AUTO_BUFFER text = {0};
    pmu_put_report_keys(&text, report, line);
    if (pmu_report_by(report)) {
        pmu_putf(&text, "%s%s=", text.count ? ", " : "", pmu_report_by(report));
        pmu_put_report_variant(&text, report, variant);
    }
    if (value->runs > 1)
        pmu_putf(&text, "%smeans of %.0f runs", text.count ? ", " : "", value->runs);
    if (text.count) {
        pmu_put(out, "# ");
        put_line(out, &text);
    }
    if (value->evidence->terms) {
        put_working(out, value);
    } else {
        pmu_putf(&text, "%s = n/a", pmu_report_measure(report, line)->name);
        put_line(out, &text);
    }
    if (*value->caveat) {
        pmu_putf(&text, "    note: %s", value->caveat);
        put_line(out, &text);
    }
}

void pmu_put_explanation(struct pmu_buffer *out, const struct pmu_metric_report *report)
{
    const char *separator = "";
    pmu_each (line, &report->lines) {
        for (size_t variant = 0; variant < report->variant_count; variant++) {
            if (!pmu_report_value(report, line, variant)->choice)
                continue;
            pmu_put(out, separator);
            explain_value(out, report, line, variant);
            separator = "\n";
        }
    }
}
