// Which format a job writes, and how it looks on a terminal.
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/common/job.h"

enum {
    USUAL_WIDTH = 80
};

// Sets the format by the extension of -o, if that tells.
static struct pmu_error *go_by_extension(struct pmu_job *job)
{
    // We write none of the last seven. They get an error, and not a table under a false name.
    static const char *const same_as_extension[] = {
        "pmu",  "tsv",   "csv", "json", "md",  "svg", "dot",  "folded", "script", "brstack",
        "bolt", "pprof", "pdf", "png",  "jpg", "eps", "html", "xml",    "xlsx"};
    static const struct {
        const char *format, *extensions;
    } others[] = {{"text", "txt"}, {"latex", "tex"}, {"pgfplots", "pgf tikz"}, {"dot", "gv"}};
    struct pmu_span stem, extension, rest, inner;
    if (!pmu_span_cut_last(pmu_span_of(job->output_path), '.', &stem, &extension))
        return NULL;
    for (size_t i = 0; i < PMU_COUNT_OF(same_as_extension); i++)
        if (pmu_span_is_like(extension, same_as_extension[i]))
            job->format = same_as_extension[i];
    for (size_t i = 0; i < PMU_COUNT_OF(others); i++)
        if (pmu_is_among(extension, others[i].extensions))
            job->format = others[i].format;
    if (pmu_span_cut_last(stem, '.', &rest, &inner) &&
        pmu_span_is_like(pmu_span_of(inner.at), "pb.gz"))
        job->format = "pprof";
    else if (pmu_is_among(extension, "gz zst xz bz2 lz4 zip"))
        return pmu_misuse(
            "-o cannot write .%s; pick the format with -f, and pipe it to a compressor",
            extension.at);
    return NULL;
}

static struct pmu_error *check_format(const struct pmu_job *job, bool is_terminal)
{
    bool is_known = pmu_is_table_format(job->format) || pmu_job_format_is(job, "pmu");
    PMU_AUTO_BUFFER known = {0};
    pmu_put(&known, "text, tsv, csv, json, md, latex, pmu");
    for (const char *const *format = job->tool->formats; format && *format; format++) {
        is_known |= pmu_job_format_is(job, *format);
        pmu_putf(&known, ", %s", *format);
    }
    if (!is_known)
        return pmu_misuse("cannot write the format '%s'; -f takes %s", job->format,
                          pmu_buffer_text(&known));
    if (is_terminal && (pmu_job_format_is(job, "pmu") || pmu_job_format_is(job, "pprof")))
        return pmu_misuse("the format '%s' is binary; send it to a pipe, or to a file with -o",
                          job->format);
    return NULL;
}

static void fit_terminal(struct pmu_render_options *render)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const char *columns = getenv("COLUMNS"), *no_colour = getenv("NO_COLOR"),
               *term = getenv("TERM");
    uint64_t width = 0;
    if (!columns || !pmu_parse_u64(pmu_span_of(columns), &width) || width == 0 ||
        width > UINT16_MAX)
        width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    render->width = (unsigned)width;
    render->colour = !(no_colour && *no_colour) && term && strcmp(term, "dumb") != 0;
}

struct pmu_error *pmu_choose_format(struct pmu_job *job, bool is_report)
{
    if (job->output_path && strcmp(job->output_path, "-") == 0)
        job->output_path = NULL;
    bool is_terminal = !job->output_path && isatty(STDOUT_FILENO);
    if (is_terminal)
        fit_terminal(&job->render);
    if (!job->format && job->output_path)
        PMU_TRY(go_by_extension(job));
    if (!job->format)
        job->format = is_terminal ? "text" : is_report ? "tsv" : "pmu";
    job->joins_core_types = job->tool->kind == PMU_TOOL_REPORTER
                                ? !pmu_span_is_one_of(pmu_span_of(job->format), "tsv csv json pmu")
                                : pmu_job_format_is(job, "pprof");
    return check_format(job, is_terminal);
}
