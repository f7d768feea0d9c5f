#include "formats/write/table/latex_float.h"

#include "formats/write/escape.h"
#include "formats/write/table/footer.h"

bool pmu_latex_is_float(const struct pmu_render_options *options)
{
    return options->caption || options->raw_caption || options->label;
}

// A label is a name for \ref and cannot be escaped, so what LaTeX would act on becomes a hyphen.
static void put_label(struct pmu_buffer *out, const char *label)
{
    pmu_put(out, "\\label{");
    for (; *label; label++) {
        if (*label >= ' ' && *label < '{' && !strchr("\\#$%&^", *label))
            pmu_put_char(out, *label);
        else
            pmu_put_char(out, '-');
    }
    pmu_put(out, "}\n");
}

void pmu_put_latex_caption(struct pmu_buffer *out, const struct pmu_render_options *options)
{
    if (options->raw_caption) {
        pmu_putf(out, "\\caption{%s}\n", options->raw_caption);
    } else if (options->caption) {
        pmu_put(out, "\\caption{");
        pmu_put_for_latex(out, pmu_span_of(options->caption));
        pmu_put(out, "}\n");
    }
    if (options->label)
        put_label(out, options->label);
}

void pmu_put_latex_comments(struct pmu_buffer *out, const struct pmu_notes *notes, bool is_verbose,
                            bool has_footer)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = {0};
    if (has_footer)
        lines = pmu_footer_lines(notes, is_verbose);
    pmu_add_warning_lines(&lines, notes, is_verbose);
    pmu_each (line, &lines) {
        pmu_put(out, "% ");
        pmu_put_for_terminal(out, pmu_span_of(*line));
        pmu_put_char(out, '\n');
    }
}
