#include "formats/write/layout/designs.h"

#include "libtrace/aggregate/cost_columns.h"

#define COSTS "children_pct children pct samples cost"
#define MEMORY "latency_mean latency_p50 latency_p99 processes threads shared_offsets stores hitm"

#define PROFILE                                         \
    "* dso comm " COSTS " " MEMORY " offsets + source", \
        "cost processes offsets latency_mean samples children", .share_decimals = 2

#define EDGE "* from_place to_place"

static const struct pmu_design designs[] = {
    {"agg", "Profile", PROFILE},
    {"agg-callers", "Callers", PROFILE},
    {"agg-callees", "Callees", PROFILE},
    {"agg-tree", "Call tree", "children_pct children pct samples + *", "samples dso children",
     .share_decimals = 2, .has_spare_keys = true},
    {"agg-annotate", "Instructions",
     "pct samples " MEMORY " executed taken_pct range_cycles range_start + * source",
     "latency_mean latency_p99 range_start samples", .share_decimals = 2},
    {"agg-skid", "Samples on instructions that cannot cause their event",
     "* samples exact_pct cause checked impossible impossible_pct", "checked impossible",
     .share_decimals = 2},

    {"lbr-blocks", "Latency in cycles",
     "* range srcline dso pct count saturated min p50 mean p90 p99 ipc change peaks disasm",
     "srcline mean dso min p90 ipc peaks", "saturated=0", 1},
    {"lbr-untimed-blocks", "Ranges between taken branches",
     "* range srcline dso count_pct count insns blocks change disasm", "srcline dso blocks", NULL,
     1},
    {"lbr-hist", "Histogram of latency", "* range dso cycles count pct peak_pct bar", "dso count",
     NULL, 1},
    {"lbr-edges", "Taken branches",
     EDGE " kind srcline dso to_dso pct count mispredicts cycles_mean change",
     "srcline to_dso dso mispredicts", NULL, 1},
    {"lbr-edge-sums", "Taken branches", "* pct count mispredicts cycles_mean change", "mispredicts",
     NULL, 1},
    {"lbr-edge-cycles", "Taken branches", "* pct count mispredicts change", "mispredicts", NULL, 1},
    {"lbr-calls", "Calls", EDGE " kind srcline dso to_dso pct count change", "srcline to_dso dso",
     "kind=call", 1},
    {"lbr-indirect", "Targets of indirect branches",
     EDGE " kind srcline dso to_dso count target_pct mispredicts penalty change",
     "srcline to_dso dso kind", NULL, 1},
    {"lbr-branches", "Conditional branches",
     "* offset srcline dso kind executed taken_pct mispredicts mispredict_pct mispredict_all_pct "
     "penalty change",
     "dso srcline mispredicts", "kind=cond", 1},
    {"lbr-basic-blocks", "Basic blocks, with their shares of the executed instructions",
     "* range srcline dso count insns pct change disasm", "dso srcline", NULL, 1},
    {"lbr-instructions", "Executed instructions", "* pct executed_insns change", NULL, NULL, 1},
    {"lbr-loops", "Loops",
     "* offset srcline dso depth iterations trip_mean cycles_p50 cycles_mean insns ipc change",
     "dso srcline insns cycles_mean depth", "depth=1", 1},

    {"ratio-wide", "", "* +"},
    {"ratio", "Metrics", "* value unit lo hi n change change_lo change_hi note", "note n", "n=1"},
    {"samples", "Samples", "* period branches latency +",
     "run pid cpu data_src branches addr tid dso period", "run=1", .has_spare_keys = true},
    {"counts", "Counts", "* value unit running_pct elsewhere_pct status +", NULL,
     "run=1 running_pct=100 elsewhere_pct=0 status=ok", 1},
    {"info", "Contents", "* value", NULL, "run=1"},
};

static const struct pmu_look looks[] = {
    {"sym", "function", PMU_STYLE_NAME},
    {"to_sym", "to function", PMU_STYLE_NAME},
    {"dsym", "data", PMU_STYLE_NAME},
    {"inline", NULL, PMU_STYLE_NAME},
    {"inline_chain", "inlined into", PMU_STYLE_NAME},
    {"callee", NULL, PMU_STYLE_NAME},
    {"symoff", "place", PMU_STYLE_NAME},
    {"from_place", "from", PMU_STYLE_NAME},
    {"to_place", "to", PMU_STYLE_NAME},
    {"srcline", "line", PMU_STYLE_NAME},
    {"to_srcline", "to line", PMU_STYLE_NAME},
    {"srcfile", "file", PMU_STYLE_NAME},
    {"srcpath", "path", PMU_STYLE_NAME},
    {"time", "time (s)"},
    {"cmd", NULL, PMU_STYLE_NAME},
    {"dso", "module", PMU_STYLE_NAME, .is_context = true},
    {"to_dso", "to module", PMU_STYLE_NAME, .is_context = true},
    {"comm", "command", PMU_STYLE_NAME, .is_context = true},
    {"event", NULL, PMU_STYLE_NAME},
    {"kind", .is_context = true},
    {"pid", .is_context = true},
    {"tid", .is_context = true},
    {"range", NULL, PMU_STYLE_CODE},
    {"offset", NULL, PMU_STYLE_CODE},
    {"addr", "address", PMU_STYLE_CODE},
    {"daddr", "data address", PMU_STYLE_CODE},
    {"dline", "cache line", PMU_STYLE_CODE},
    {"dpage", "page", PMU_STYLE_CODE},
    {"insn", "code", PMU_STYLE_LINE},
    {"disasm", "code", PMU_STYLE_LINE},
    {"source", NULL, PMU_STYLE_LINE, .is_often_missing = true},
    {"offsets", NULL, PMU_STYLE_LINE},
    {"bar", "", PMU_STYLE_CODE},

    {"pct", "share", PMU_STYLE_PERCENT},
    {"children_pct", "with callees", PMU_STYLE_PERCENT},
    {"children", "total"},
    {"cost", "cost"},
    {"count_pct", "share of count", PMU_STYLE_PERCENT},
    {"peak_pct", "peak of", PMU_STYLE_PERCENT, .is_often_missing = true},
    {"taken_pct", "taken rate", PMU_STYLE_PERCENT},
    {"mispredict_pct", "if taken", PMU_STYLE_PERCENT, "miss rate"},
    {"mispredict_all_pct", "of all", PMU_STYLE_PERCENT, "miss rate"},
    {"target_pct", "share of branch", PMU_STYLE_PERCENT},
    {"exact_pct", "exact share", PMU_STYLE_PERCENT},
    {"impossible_pct", "impossible share", PMU_STYLE_PERCENT},
    {"running_pct", "running", PMU_STYLE_PERCENT},
    {"elsewhere_pct", "on other cores", PMU_STYLE_PERCENT},
    {"latency_mean", "mean", .group = "latency"},
    {"latency_p50", "p50", .group = "latency"},
    {"latency_p99", "p99", .group = "latency"},
    {"shared_offsets", "shared offsets"},
    {"hitm", "HITM"},
    {"range_cycles", "range cycles"},
    {"range_start", "range start", PMU_STYLE_CODE},
    {"executed_insns", "instructions"},
    {"ipc", "IPC"},
    {"penalty", "penalty (cycles)"},
    {"trip_mean", "trips", PMU_STYLE_FIGURE},
    {"cycles_p50", "p50", .group = "cycles"},
    {"cycles_mean", "mean", .group = "cycles"},
    {"unit", .is_often_missing = true},
    {"note", NULL, PMU_STYLE_PROSE, .is_often_missing = true},
};

const struct pmu_design *pmu_design_of(const struct pmu_table *table)
{
    for (size_t i = 0; table->kind && i < PMU_COUNT_OF(designs); i++)
        if (strcmp(designs[i].kind, table->kind) == 0)
            return &designs[i];
    return NULL;
}

struct pmu_column_name pmu_name_of_column(const struct pmu_table *table, size_t number)
{
    const struct pmu_column *column = &table->columns.at[number];
    struct pmu_span name = pmu_span_of(column->name), measure, subject;
    size_t samples;
    if (column->role == PMU_COLUMN_KEY || column->label)
        return (struct pmu_column_name){name};
    if (pmu_find_event_column(table, "samples", name, &samples))
        return (struct pmu_column_name){pmu_span_of("cost"), name};
    if (pmu_split_event_name(column->name, &measure, &subject))
        return (struct pmu_column_name){measure, subject};
    return (struct pmu_column_name){name};
}

struct pmu_look pmu_look_of(const struct pmu_table *table, size_t number)
{
    const struct pmu_column *column = &table->columns.at[number];
    if (column->label || !pmu_design_of(table))
        return (struct pmu_look){0};
    struct pmu_column_name name = pmu_name_of_column(table, number);
    struct pmu_span measure = name.measure;
    size_t children;
    if (pmu_span_is(measure, "pct") && name.subject.size &&
        pmu_find_event_column(table, "children_pct", name.subject, &children))
        return (struct pmu_look){"pct", "self", PMU_STYLE_PERCENT};
    for (const struct pmu_look *look = looks; look < looks + PMU_COUNT_OF(looks); look++) {
        // A tag may have the name of a figure.
        bool is_figure = look->group || look->style == PMU_STYLE_PERCENT;
        if (pmu_span_is(measure, look->measure) && !(is_figure && column->role == PMU_COLUMN_KEY))
            return *look;
    }
    return (struct pmu_look){0};
}
