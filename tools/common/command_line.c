// The options that the tools share, with --help and --version.
#include "libtrace/capture/watch.h"
#include "libtrace/stream/chunk.h"
#include "tools/common/job.h"

static struct pmu_error *set_input_kind(void *target, const char *value)
{
    PMU_TRY(pmu_check_input_kind(value));
    return pmu_set_text(target, value);
}

static struct pmu_error *set_decimal_mark(void *target, const char *value)
{
    if (strcmp(value, ".") != 0 && strcmp(value, ",") != 0)
        return pmu_misuse("'%s' is neither '.' nor ','", value);
    *(char *)target = value[0];
    return NULL;
}

static struct pmu_error *set_time_window(void *target, const char *value)
{
    struct pmu_time_window *window = target;
    struct pmu_span from, to;
    if (!pmu_span_cut(pmu_span_of(value), ',', &from, &to))
        return pmu_misuse("'%s' is not FROM,TO, such as 1s,2.5s; either may be left out", value);
    *window = (struct pmu_time_window){true, 0, UINT64_MAX};
    PMU_AUTO_FREE char *from_text = pmu_span_copy(from);
    if (from.size)
        PMU_TRY(pmu_parse_duration(from_text, PMU_NANOSECONDS_PER_SECOND, &window->from));
    if (to.size)
        PMU_TRY(pmu_parse_duration(to.at, PMU_NANOSECONDS_PER_SECOND, &window->to));
    return window->from < window->to ? NULL : pmu_misuse("'%s' ends before it starts", value);
}

static struct pmu_error *set_level(void *target, const char *value)
{
    struct pmu_writer_options *writer = target;
    uint64_t level = 0;
    if (value && (!pmu_parse_u64(pmu_span_of(value), &level) || level > PMU_MAX_LEVEL))
        return pmu_misuse("'%s' is not a level from 0 to %d", value, PMU_MAX_LEVEL);
    writer->level = (int)level;
    writer->recompress = true;
    return NULL;
}

static void put_help(struct pmu_buffer *text, const struct pmu_tool *tool,
                     const struct pmu_command_line *line)
{
    pmu_putf(text, "Usage: %s [OPTION]... %s\n%s\n", tool->name, tool->operands, tool->summary);
    pmu_put_option_help(text, line);
    if (tool->kind != PMU_TOOL_RECORDER) {
        pmu_put(text, "\nFormats: text tsv csv json md latex pmu");
        for (const char *const *format = tool->formats; format && *format; format++)
            pmu_putf(text, " %s", *format);
        pmu_put_char(text, '\n');
    }
    pmu_putf(text, "\nExamples:\n%s\nSee %s(1) and pmu-intro(7).\n", tool->examples, tool->name);
}

static void put_version(struct pmu_buffer *text, const struct pmu_tool *tool)
{
    pmu_putf(text, "%s %s\nrecord format %d.%d\n", tool->name, PMU_VERSION, PMU_FORMAT_MAJOR,
             PMU_FORMAT_MINOR);
    pmu_putf(text, "optional libraries: %cZydis %clibpfm4 %clibipt %cncurses %clibtraceevent\n",
             PMU_WITH_ZYDIS ? '+' : '-', PMU_WITH_PFM ? '+' : '-', PMU_WITH_IPT ? '+' : '-',
             PMU_WITH_NCURSES ? '+' : '-', PMU_WITH_TRACEEVENT ? '+' : '-');
}

// NOLINTNEXTLINE(readability-function-size): it is mostly tables
struct pmu_error *pmu_read_command_line(struct pmu_job *job, int argc, char **argv,
                                        struct pmu_buffer *history, bool *is_answered)
{
    const struct pmu_tool *tool = job->tool;
    bool is_recorder = tool->kind == PMU_TOOL_RECORDER, wants_help = false, wants_version = false;
    const struct pmu_option input[] = {
        {'i', "input", "FILE", "the same as naming the file", pmu_set_repeated, &job->operands},
        {0, "from", "KIND", "read the input as this kind", set_input_kind, &job->input_kind},
        {0, "salvage", NULL, "use the intact part of damaged input", pmu_set_flag,
         &job->import.salvage},
        {0, "decimal-mark", "MARK", "'.' or ',', if a log is ambiguous", set_decimal_mark,
         &job->import.decimal_mark},
        {0, "separator", "TEXT", "the field separator, if a log is ambiguous", pmu_set_text,
         &job->import.separator},
        {0, "run-starts", "EVENTS", "the first event of each run in a log, or none", pmu_set_list,
         &job->import.run_starts},
        {0, "script-fields", "LIST", "the -F list that perf script was given", pmu_set_text,
         &job->import.script_fields},
        {0, "keys", "LIST", "the numeric columns that are keys in your table", pmu_set_list,
         &job->import.keys},
        {0, "repeats", "LIST", "columns or tags that only number the repeats", pmu_set_list,
         &job->import.repeats},
        {0, "tag-from", "TAG=PATTERN", "split a tag, as in file=t{threads}-m{size}",
         pmu_set_tag_pattern, &job->tag_patterns},
        {0},
    };
    const struct pmu_option filter[] = {
        {'e', "event", "LIST", "only these events", pmu_set_list, &job->filter.events},
        {0, "comm", "LIST", "only threads with these names", pmu_set_list, &job->filter.comms},
        {0, "comms", "LIST", NULL, pmu_set_list, &job->filter.comms},
        {0, "pid", "LIST", "only these processes", pmu_set_list, &job->filter.pids},
        {0, "tid", "LIST", "only these threads", pmu_set_list, &job->filter.tids},
        {'C', "cpu", "LIST", "only these CPUs, such as 0,4-7", pmu_set_list, &job->filter.cpus},
        {'d', "dsos", "LIST", "only these modules", pmu_set_list, &job->filter.modules},
        {'S', "symbols", "LIST", "only these functions", pmu_set_list, &job->filter.symbols},
        {0, "focus", "REGEX", "only samples with a matching frame", pmu_set_repeated,
         &job->filter.chains[PMU_FOCUS]},
        {0, "ignore", "REGEX", "only samples without a matching frame", pmu_set_repeated,
         &job->filter.chains[PMU_IGNORE]},
        {0, "hide", "REGEX", "drop matching frames, and charge their callers", pmu_set_repeated,
         &job->filter.chains[PMU_HIDE]},
        {0, "time", "FROM,TO", "only this window, from the start of each run", set_time_window,
         &job->filter.time},
        {0, "where", "KEY=VALUE", "only this value of a tag, a field or thread_state",
         pmu_set_repeated, &job->filter.where},
        {0},
    };
    const struct pmu_option look_up[] = {
        {0, "exe", "FILE[@BASE]", "use this file for its module", pmu_set_repeated,
         &job->symbols.executables},
        {0, "symfs", "DIR", "look for recorded paths under this folder", pmu_set_text,
         &job->symbols.symfs},
        {0, "debug-dir", "DIR", "look for separate debug files here too", pmu_set_repeated,
         &job->symbols.debug_directories},
        {0, "kallsyms", "FILE", "the kernel's symbols", pmu_set_text, &job->symbols.kallsyms},
        {0, "vmlinux", "FILE", "the kernel's image", pmu_set_text, &job->symbols.vmlinux},
        {0, "no-demangle", NULL, "keep C++ and Rust names mangled", pmu_set_flag,
         &job->symbols.keep_mangled},
        {0},
    };
    const struct pmu_option table[] = {
        {'F', "fields", "LIST", "these columns, in this order", pmu_set_list,
         &job->arrangement.fields},
        {0, "sort-by", "COLUMN", "order the rows by this column", pmu_set_list,
         &job->arrangement.sort_by},
        {0, "top", "N", "only the first N rows", pmu_set_positive, &job->arrangement.top},
        {0, "percent-limit", "P", "only rows with at least P percent", pmu_set_real,
         &job->arrangement.percent_limit},
        {0, "caption", "TEXT", "a caption for the table", pmu_set_text, &job->render.caption},
        {0, "raw-caption", "LATEX", "a caption in LaTeX, which is not escaped", pmu_set_text,
         &job->render.raw_caption},
        {0, "label", "TEXT", "a LaTeX label for the table", pmu_set_text, &job->render.label},
        {0},
    };
    const struct pmu_option output[] = {
        {'o', "output", "FILE", "write here, in the format of its extension", pmu_set_text,
         &job->output_path},
        {'f', "format", "FORMAT", "write this format", pmu_set_text, &job->format},
        {'z', "compression-level", "LEVEL", "compress records at this zstd level", set_level,
         &job->writer},
        {'u', "uncompressed", NULL, "do not compress records", set_level, &job->writer},
        {0, "threads", "N", "use at most N threads (default: one for each core)", pmu_set_positive,
         &job->threads},
        {0},
    };
    const struct pmu_option general[] = {
        {0, "strict", NULL, "exit with 3 if there is a warning", pmu_set_flag, &job->is_strict},
        {'v', "verbose", NULL, "show every note and warning", pmu_set_flag,
         &job->render.is_verbose},
        {0, "no-pager", NULL, "do not send long output through $PAGER", pmu_set_flag,
         &job->has_no_pager},
        {'h', "help", NULL, "show this", pmu_set_flag, &wants_help},
        {'V', "version", NULL, "show the version", pmu_set_flag, &wants_version},
        {0},
    };
    const struct pmu_option_group own = {"Options", tool->options, true};
    const struct pmu_option_group of_recorder[] = {own, {"General", general}, {0}};
    const struct pmu_option_group of_filter[] = {
        own,
        {"Input", input, true},
        {"Filters", filter, true},
        {"Finding names", look_up, true},
        {"Tables", table, true},
        {"Output", output},
        {"General", general},
        {0},
    };
    struct pmu_command_line line = {is_recorder ? of_recorder : of_filter, is_recorder,
                                    &job->operands, history};
    PMU_TRY(pmu_parse_command_line(&line, argc, argv));
    if (wants_help)
        put_help(&pmu_job_output(job)->pending, tool, &line);
    else if (wants_version)
        put_version(&pmu_job_output(job)->pending, tool);
    *is_answered = wants_help || wants_version;
    return NULL;
}
