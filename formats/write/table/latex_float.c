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

static void put_comments(struct pmu_buffer *out, const char *prefix, struct pmu_list lines)
{
    pmu_each (line, &lines) {
        pmu_putf(out, "%% %s", prefix);
        pmu_put_for_terminal(out, pmu_span_of(*line));
        pmu_put_char(out, '\n');
    }
    pmu_list_deinit(&lines);
}

void pmu_put_latex_warnings(struct pmu_buffer *out, const struct pmu_notes *notes,
                            const struct pmu_render_options *options)
{
    put_comments(out, "Warning: ", pmu_warning_lines(notes, options->is_verbose));
}

void pmu_put_latex_comments(struct pmu_buffer *out, const struct pmu_notes *notes,
                            const struct pmu_render_options *options)
{
    put_comments(out, "", pmu_footer_lines(notes, options->is_verbose));
    pmu_put_latex_warnings(out, notes, options);
}
