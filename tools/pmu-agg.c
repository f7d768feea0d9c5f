// pmu-agg: profiles, call graphs and annotated code, from samples.
#include "tools/agg/views.h"

static const char examples[] =
    "  pmu-agg -s dso,sym --percent-limit 0.1 run.pmu   # hot spots\n"
    "  pmu-agg --children -s sym run.pmu                # with the cost of callees\n"
    "  pmu-agg --callers malloc run.pmu\n"
    "  pmu-agg run.pmu -o flame.svg\n"
    "  pmu-agg --annotate -S multiply run.pmu\n"
    "  pmu-agg -s dsym,mem run.pmu                      # which data, from where\n"
    "  pmu-agg part1.tsv part2.tsv                      # add up partial tables\n"
    "\n"
    "Keys: comm pid tid cpu core socket cgroup pmu dso sym addr srcline srcfile srcpath\n"
    "inline inline_chain time daddr dline dpage dsym mem memop snoop tlb thread_state,\n"
    "any field of a tracepoint, and any tag.\n";

static struct pmu_error *set_keys(void *target, const char *value)
{
    struct pmu_list *keys = target;
    PMU_TRY(pmu_set_list(keys, value));
    pmu_each (key, keys) {
        if (strcmp(*key, "symbol") == 0)
            (*key)[strlen("sym")] = '\0';
    }
    return NULL;
}

static struct pmu_error *clear_flag(void *target, const char *value)
{
    (void)value;
    *(bool *)target = false;
    return NULL;
}

int main(int argc, char **argv)
{
    struct pmu_agg_settings settings = {0};
    const struct pmu_option options[] = {
        {'s', "sort", "KEYS", "a row for each value of these keys (comm,dso,sym)", set_keys,
         &settings.profile.keys},
        {0, "interval", "DURATION", "a profile for each stretch of time", pmu_set_duration,
         &settings.profile.interval},
        {0, "children", NULL, "add the cost of callees to their callers", pmu_set_flag,
         &settings.profile.has_children},
        {'g', "call-graph", NULL, "the call tree", pmu_set_flag, &settings.is_tree},
        {0, "callers", "SYM", "who calls a function; with -g, as a tree", pmu_set_text,
         &settings.callers_of},
        {0, "callees", "SYM", "what a function calls; with -g, as a tree", pmu_set_text,
         &settings.callees_of},
        {0, "by", "TAG", "with -f svg, compare runs by this tag", pmu_set_text,
         &settings.profile.by},
        {0, "baseline", "VALUE", "the value of that tag to compare the others with", pmu_set_text,
         &settings.baseline},
        {0, "annotate", NULL, "the instructions of the hottest functions, or of -S", pmu_set_flag,
         &settings.is_annotated},
        {0, "functions", "N", "how many functions to annotate", pmu_set_positive,
         &settings.functions},
        {0, "source", NULL, "read local source files if none are stored", pmu_set_flag,
         &settings.profile.has_source},
        {0, "skid", NULL, "how far each event's addresses can be trusted", pmu_set_flag,
         &settings.is_skid},
        {0, "tui", NULL, "browse the profile in the terminal", pmu_set_flag, &settings.is_browser},
        // perf report's options for what is the default here.
        {0, "no-children", NULL, NULL, clear_flag, &settings.profile.has_children},
        {0, "stdio", NULL, NULL, clear_flag, &settings.is_browser},
        {'n', "show-nr-samples", NULL, NULL, pmu_set_flag, &(bool){false}},
        {0},
    };
    const struct pmu_tool tool = {
        .name = "pmu-agg",
        .kind = PMU_TOOL_REPORTER,
        .summary = "Add up samples into profiles, call graphs and annotated code.",
        .operands = "[FILE]...",
        .examples = examples,
        .options = options,
        .formats = (const char *const[]){"folded", "svg", "pgfplots", NULL},
        .run = pmu_agg_run,
    };
    int status = pmu_main(&tool, &settings, argc, argv);
    pmu_list_deinit(&settings.profile.keys);
    return status;
}
