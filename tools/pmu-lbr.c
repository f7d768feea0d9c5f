// pmu-lbr: latency, probabilities and control flow, from branch stacks.
#include "tools/lbr/compilers.h"
#include "tools/lbr/views.h"

static const char examples[] =
    "  pmu-lbr --top 20 run.pmu                           # the latency of the hottest ranges\n"
    "  perf script -F brstack | pmu-lbr --exe ./app\n"
    "  pmu-lbr --disasm --start lookup+0x10 run.pmu\n"
    "  pmu-lbr --hist --top 1 run.pmu -o latency.svg\n"
    "  pmu-lbr --branches --sort-by mispredicts run.pmu\n"
    "  pmu-lbr --edges -s sym run.pmu                     # from function to function\n"
    "  pmu-lbr -S lookup -f dot run.pmu | dot -Tpdf >flow.pdf\n"
    "  pmu-lbr --by file --baseline old old.pmu new.pmu\n"
    "  pmu-lbr -f llvm *.pmu -o app.prof                  # for clang -fprofile-sample-use\n";

struct view_choice {
    struct pmu_branch_request *request;
    const struct pmu_branch_view *view;
};

static struct pmu_error *set_view(void *target, const char *value)
{
    (void)value;
    const struct view_choice *choice = target;
    const struct pmu_branch_view *chosen = choice->request->view;
    if (chosen && chosen != choice->view)
        return pmu_misuse("a report has one view, and --%s came first", chosen->name);
    choice->request->view = choice->view;
    return NULL;
}

static struct pmu_error *set_starts(void *target, const char *value)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list starts = {0};
    PMU_TRY(pmu_set_list(&starts, value));
    pmu_each (text, &starts)
        PMU_TRY(pmu_selection_add_start(target, *text));
    return NULL;
}

int main(int argc, char **argv)
{
    struct pmu_branch_request settings = {0};
    struct pmu_branch_request *request = &settings;
#define VIEW(view, help)                                            \
    {                                                               \
        0, (view).name, NULL, help, set_view, &(struct view_choice) \
        {                                                           \
            request, &(view)                                        \
        }                                                           \
    }
    const struct pmu_option options[] = {
        VIEW(pmu_blocks_view, "latency between two taken branches (the default)"),
        VIEW(pmu_hist_view, "a histogram of cycles for each range"),
        VIEW(pmu_edges_view, "taken branches, their targets and their cycles"),
        VIEW(pmu_branches_view, "conditional branches and their mispredictions"),
        VIEW(pmu_indirect_view, "the targets of indirect jumps and calls"),
        VIEW(pmu_basic_blocks_view, "block counts; with -s, executed instructions"),
        VIEW(pmu_loops_view, "loops: nesting, trip counts, cycles per iteration"),
        VIEW(pmu_calls_view, "call sites and their callees"),
        {'s', "sort", "KEYS", "add up the rows by these keys, such as sym or a tag", pmu_set_list,
         &request->sort},
        {0, "interval", "DURATION", "rows for each stretch of time", pmu_set_duration,
         &request->interval},
        {0, "start", "ADDR|SYM+OFF", "only the rows that start there", set_starts,
         &request->selection},
        {0, "disasm", NULL, "show the instructions of each range or block", pmu_set_flag,
         &request->disassembles},
        {0, "by", "KEY", "compare the values of a tag or key side by side", pmu_set_text,
         &request->by},
        {0, "baseline", "VALUE", "with --by, add the change from this variant", pmu_set_text,
         &request->baseline},
        {0},
    };
    const struct pmu_tool tool = {
        .name = "pmu-lbr",
        .kind = PMU_TOOL_REPORTER,
        .summary = "Turn branch stacks into latency tables, branch probabilities and loops.",
        .operands = "[FILE]...",
        .examples = examples,
        .options = options,
        .formats = (const char *const[]){"svg", "pgfplots", "dot", PMU_COMPILER_FORMATS, NULL},
        .run = pmu_lbr_run,
    };
    int status = pmu_main(&tool, &settings, argc, argv);
    pmu_selection_deinit(&request->selection);
    pmu_list_deinit(&request->sort);
    return status;
}
