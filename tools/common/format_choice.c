#include "tools/common/format_choice.h"

#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_WIDTH = 80
};

static bool has_extension(const char *path, const char *extension)
{
    size_t size = strlen(extension);
    return path && strlen(path) >= size && strcasecmp(path + strlen(path) - size, extension) == 0;
}

static struct pmu_error *refuse_compression(const char *path)
{
    static const char *const extensions[] = {".gz", ".zst", ".xz", ".bz2", ".lz4", ".zip"};
    for (size_t i = 0; i < PMU_COUNT_OF(extensions); i++)
        if (has_extension(path, extensions[i]))
            return pmu_misuse("-o cannot write %s; pick the format with -f, and pipe it to a "
                              "compressor",
                              extensions[i]);
    return NULL;
}

static const char *format_of_path(const char *path)
{
    static const struct {
        const char *extension, *format;
    } extensions[] = {
        {".pmu", "pmu"},
        {".txt", "text"},
        {".tsv", "tsv"},
        {".csv", "csv"},
        {".json", "json"},
        {".md", "md"},
        {".tex", "latex"},
        {".svg", "svg"},
        {".pgf", "pgfplots"},
        {".tikz", "pgfplots"},
        {".dot", "dot"},
        {".gv", "dot"},
        {".folded", "folded"},
        {".script", "script"},
        {".brstack", "brstack"},
        {".bolt", "bolt"},
        {".pprof", "pprof"},
        {".pb.gz", "pprof"},
        // Formats that we do not write. They get an error, and not a table under a false name.
        {".pdf", "pdf"},
        {".png", "png"},
        {".jpg", "jpg"},
        {".eps", "eps"},
        {".html", "html"},
        {".xml", "xml"},
        {".xlsx", "xlsx"},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(extensions); i++)
        if (has_extension(path, extensions[i].extension))
            return extensions[i].format;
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
    if (!job->format)
        job->format = format_of_path(job->output_path);
    if (!job->format)
        PMU_TRY(refuse_compression(job->output_path));
    if (!job->format && is_terminal)
        job->format = "text";
    if (!job->format)
        job->format = is_report ? "tsv" : "pmu";
    job->joins_core_types = job->tool->kind == PMU_TOOL_REPORTER
                                ? !pmu_span_is_one_of(pmu_span_of(job->format), "tsv csv json pmu")
                                : pmu_job_format_is(job, "pprof");
    return check_format(job, is_terminal);
}
