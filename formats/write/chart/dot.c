#include <inttypes.h>

#include "formats/write/chart/dot.h"
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"

enum {
    MOST_LINES = 24, // of a block's code; a longer one shows its two ends
    THICKEST_ARC = 4,
};

static void put_line(struct pmu_buffer *out, struct pmu_span line)
{
    pmu_put_for_dot(out, line);
    pmu_put(out, "\\l");
}

static void put_lines(struct pmu_buffer *out, const char *text)
{
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == '\n';
    struct pmu_span rest = pmu_span_of(text), line;
    for (size_t i = 0; rest.size; i++) {
        pmu_span_cut(rest, '\n', &line, &rest);
        if (count <= MOST_LINES + 1 || i < MOST_LINES / 2 || i >= count - MOST_LINES / 2)
            put_line(out, line);
        else if (i == MOST_LINES / 2)
            pmu_putf(out, "... %zu more\\l", count - MOST_LINES);
    }
}

static void put_block(struct pmu_buffer *out, const struct pmu_graph_block *block, size_t number)
{
    pmu_putf(out, "    b%zu [label=\"", number);
    pmu_put_for_dot(out, pmu_span_of(block->place));
    if (!block->count) {
        pmu_put(out, "\\lnot seen\\l\", style=dashed, color=gray50, fontcolor=gray40];\n");
        return;
    }
    pmu_putf(out, "   count %" PRIu64 "\\l", block->count);
    put_lines(out, block->code);
    put_lines(out, block->timing);
    // From white to orange, as hue, saturation and value.
    pmu_putf(out, "\", fillcolor=\"0.07 %.2f 1\"];\n", 0.55 * block->heat);
}

static void put_arc(struct pmu_buffer *out, const struct pmu_graph_arc *arc)
{
    pmu_putf(out, "  b%" PRIu32 " -> b%" PRIu32 " [label=\" ", arc->from, arc->to);
    if (arc->callee) {
        pmu_put(out, "call ");
        pmu_put_for_dot(out, pmu_span_of(arc->callee));
    } else {
        pmu_putf(out, "%" PRIu64, arc->count);
    }
    if (!isnan(arc->percent))
        pmu_putf(out, " (%.1f%%)", arc->percent);
    pmu_putf(out, " \", penwidth=%.1f", 1 + (THICKEST_ARC - 1) * arc->heat);
    if (!arc->count)
        pmu_put(out, ", color=gray60, fontcolor=gray40");
    else if (arc->kind == PMU_ARC_TAKEN)
        pmu_put(out, ", color=\"#0072b2\", fontcolor=\"#0072b2\"");
    if (arc->kind == PMU_ARC_AFTER_CALL)
        pmu_put(out, ", style=dashed");
    // Code that falls through is kept in a column.
    pmu_put(out, arc->kind == PMU_ARC_TAKEN ? "];\n" : ", weight=4];\n");
}

void pmu_put_graph(struct pmu_buffer *out, const struct pmu_graph *graph,
                   const struct pmu_notes *notes, const char *caption)
{
    pmu_each (note, notes) {
        pmu_put(out, "// ");
        pmu_put_note(out, note, pmu_put_for_terminal);
        pmu_put_char(out, '\n');
    }
    pmu_put(out, "digraph flow {\n  graph [fontname=Helvetica, label=\"");
    pmu_put_for_dot(out, pmu_span_of(caption ? caption : ""));
    pmu_put(out, "\"];\n  node [shape=box, style=filled, fontname=Courier, fontsize=10, "
                 "margin=0.12];\n"
                 "  edge [fontname=Helvetica, fontsize=10, arrowsize=0.6];\n");
    for (size_t function = 0, block = 0; function < graph->functions.count; function++) {
        pmu_putf(out, "  subgraph cluster_%zu {\n    color=gray80;\n    label=\"", function);
        pmu_put_for_dot(out, pmu_span_of(graph->functions.at[function]));
        pmu_put(out, "\";\n");
        for (; block < graph->blocks.count && graph->blocks.at[block].function == function; block++)
            put_block(out, &graph->blocks.at[block], block);
        pmu_put(out, "  }\n");
    }
    pmu_each (arc, &graph->arcs)
        put_arc(out, arc);
    pmu_put(out, "}\n");
}
