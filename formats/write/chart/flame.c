#include "formats/write/chart/flame.h"

#include <inttypes.h>

#include "formats/write/chart/svg.h"
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"
#include "formats/write/table/numbers.h"
#include "formats/write/table/shorten.h"

// In pixels.
enum {
    PAGE_WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 17,
    BASELINE = 12,
    HEADING_HEIGHT = 34,
    TEXT_INSET = 3,
    LEGEND_HEIGHT = 26,
    SEARCH_WIDTH = 240,
};

static const double character_width = 7.3; // of the monospaced font, at its size
static const double narrowest_frame = 0.1;

enum {
    // Broken chains make needles that would leave most of the page blank. So past this many rows,
    // a graph goes only as deep as its frames of 1%.
    ROWS_FOR_NEEDLES = 40,
    FEWEST_CHARACTERS = 3,
    NOTE_CHARACTERS = 160,
};

static const char style[] = "text{font:12px 'DejaVu Sans Mono',monospace;fill:#1a1a1a}"
                            ".heading{font-size:15px;font-weight:bold}.note{fill:#555}"
                            ".frame{cursor:pointer}.frame:hover rect{stroke:#000}"
                            ".dim{opacity:.3}";

// ---- Colours, as 0xRRGGBB. All are light enough for dark text. ----

static const struct {
    const char *name;
    uint32_t deep, pale;
} kinds[PMU_FRAME_KIND_LIMIT] = {
    [PMU_FRAME_CONTEXT] = {NULL, 0xd2d2d2, 0xececec},
    [PMU_FRAME_USER] = {"user", 0xf08a45, 0xf9cf68},
    [PMU_FRAME_KERNEL] = {"kernel", 0x74a9e0, 0xa6cdf2},
    [PMU_FRAME_JIT] = {"JIT", 0x63bd86, 0xa3dca0},
    [PMU_FRAME_INLINED] = {"inlined", 0xd7aee6, 0xefd6f0},
};

static uint32_t blend(uint32_t from, uint32_t to, double share)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |=
            (uint32_t)round((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share)
            << shift;
    return colour;
}

// The name varies the shade, in the same way in every graph.
static uint32_t colour_of_kind(enum pmu_frame_kind kind, const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = pmu_hash_mix(hash, (unsigned char)*name);
    return blend(kinds[kind].deep, kinds[kind].pale, (double)(hash % 101) / 100);
}

// Red for more and blue for less, and deeper up to a factor of 2.
static uint32_t colour_of_change(double change)
{
    double depth = fmin(fabs(log2(change)), 1);
    return change > 1 ? blend(0xfbc9bd, 0xf0604d, depth) : blend(0xc3dcf5, 0x5598e0, depth);
}

// ---- Graphs ----

struct graph {
    const struct pmu_stacks *stacks;
    double whole; // the period that is as wide as the page
    size_t rows;
    uint64_t too_deep; // frames that are cut off
    size_t top;        // of its frames on the page
    bool hangs_down;
};

static double width_of(const struct graph *graph, uint64_t period)
{
    return GRAPH_WIDTH * (double)period / graph->whole;
}

static double runs_of(const struct pmu_stacks *stacks)
{
    return stacks->variant ? (double)stacks->runs : 1;
}

// The graphs of an event's variants have one scale, of its cost per run.
static struct graph measure(const struct pmu_stack_sets *sets, const struct pmu_stacks *stacks)
{
    struct graph graph = {stacks, .rows = 1};
    pmu_each (other, sets)
        if (other->event == stacks->event)
            graph.whole =
                fmax(graph.whole, (double)other->root.total / runs_of(other) * runs_of(stacks));
    pmu_each (frame, &stacks->frames) {
        double width = width_of(&graph, frame->total);
        size_t most_rows = width >= GRAPH_WIDTH / 100.0 ? SIZE_MAX : ROWS_FOR_NEEDLES;
        if (width >= narrowest_frame)
            graph.rows = PMU_MAX(graph.rows, PMU_MIN(frame->depth + 2, most_rows));
    }
    pmu_each (frame, &stacks->frames)
        graph.too_deep +=
            frame->depth + 1 >= graph.rows && width_of(&graph, frame->total) >= narrowest_frame;
    return graph;
}

static void put_fitted(struct pmu_buffer *out, struct pmu_span name, double width)
{
    double room = (width - 2 * TEXT_INSET) / character_width;
    size_t count = room > 0 ? (size_t)room : 0;
    if (pmu_terminal_width(name) <= count) {
        pmu_put_for_xml(out, name);
    } else if (count >= FEWEST_CHARACTERS) {
        pmu_put_for_xml(
            out, pmu_start_that_fits(name, (struct pmu_room){count - 2, pmu_measure_columns}));
        pmu_put(out, "..");
    }
}

static void put_cost_per_run(struct pmu_buffer *out, const struct pmu_stacks *stacks,
                             uint64_t period)
{
    double cost = (double)period / runs_of(stacks);
    struct pmu_scale scale = pmu_scale_for(stacks->unit, cost, cost);
    cost *= scale.factor;
    pmu_putf(out, "%.*f%s%s%s a run", cost < 100 ? 1 : 0, cost, *scale.unit ? " " : "", scale.unit,
             *stacks->unit ? "" : " events");
}

static void put_change(struct pmu_buffer *out, const struct pmu_stack_frame *frame)
{
    if (isinf(frame->change))
        pmu_put(out, "not in the baseline");
    else if (frame->change == 0)
        pmu_put(out, "only in the baseline");
    else
        pmu_putf(out, "change %.2f [%.2f, %.2f]", frame->change, frame->change_interval.lo,
                 frame->change_interval.hi);
    pmu_put(out, pmu_bounds_leave_out_one(frame->change_interval) ? "" : ", within noise");
}

// What the pointer shows under the name.
static void put_details(struct pmu_buffer *out, const struct pmu_stacks *stacks,
                        const struct pmu_stack_frame *frame)
{
    pmu_putf(out, "%.2f%%, %" PRIu64 " samples",
             100 * (double)frame->total / fmax((double)stacks->all.period, 1), frame->samples);
    if (frame->kind > PMU_FRAME_USER)
        pmu_putf(out, ", %s", kinds[frame->kind].name);
    if (stacks->variant) {
        pmu_put(out, "; ");
        put_cost_per_run(out, stacks, frame->total);
        pmu_put(out, ", ");
        put_change(out, frame);
    }
}

static uint32_t colour_of(const struct pmu_stacks *stacks, const struct pmu_stack_frame *frame)
{
    if (stacks->variant && pmu_bounds_leave_out_one(frame->change_interval))
        return colour_of_change(frame->change);
    return colour_of_kind(stacks->variant ? PMU_FRAME_CONTEXT : frame->kind, frame->name);
}

static void put_frame(struct pmu_buffer *out, const struct graph *graph,
                      const struct pmu_stack_frame *frame, size_t row, uint64_t start)
{
    struct pmu_span name = pmu_span_of(frame->name);
    double x = MARGIN + width_of(graph, start), width = width_of(graph, frame->total);
    size_t y = graph->top + ROW_HEIGHT * (graph->hangs_down ? row : graph->rows - 1 - row);
    pmu_putf(out, "<g class=\"frame\" data-span=\"%" PRIu64 " %" PRIu64 "\"><title>", start,
             frame->total);
    pmu_put_for_xml(out, name);
    PMU_AUTO_BUFFER details = {0};
    put_details(&details, graph->stacks, frame);
    pmu_put_char(out, '\n');
    pmu_put_for_xml(out, pmu_buffer_span(&details));
    pmu_putf(out,
             "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
             "fill=\"#%06x\"/><text x=\"%.2f\" y=\"%zu\">",
             x, y, width, ROW_HEIGHT - 1, colour_of(graph->stacks, frame), x + TEXT_INSET,
             y + BASELINE);
    put_fitted(out, name, width);
    pmu_put(out, "</text></g>\n");
}

static void put_heading(struct pmu_buffer *out, const struct graph *graph, const char *title)
{
    const struct pmu_stacks *stacks = graph->stacks;
    PMU_AUTO_BUFFER heading = {0};
    pmu_putf(&heading, "%s%s%s", title ? title : "", title ? ", " : "", stacks->event);
    if (stacks->variant) {
        pmu_putf(&heading, ", %s: %" PRIu64 " run%s, ", stacks->variant, stacks->runs,
                 stacks->runs == 1 ? "" : "s");
        put_cost_per_run(&heading, stacks, stacks->root.total);
    } else {
        pmu_putf(&heading, ": %" PRIu64 " samples, %" PRIu64 " %s", stacks->root.samples,
                 stacks->root.total, *stacks->unit ? stacks->unit : "events");
    }
    double y = (double)(graph->top - MARGIN);
    pmu_svg_text(out, MARGIN, y, "class=\"heading\"", pmu_buffer_span(&heading));
    // The script puts what a search has matched here.
    pmu_svg_text(out, PAGE_WIDTH - MARGIN, y, "text-anchor=\"end\"", pmu_span_of(""));
}

static void put_legend_entry(struct pmu_buffer *out, double *x, uint32_t colour, const char *name)
{
    pmu_putf(out,
             "<rect x=\"%.1f\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>\n", *x,
             MARGIN, ROW_HEIGHT, ROW_HEIGHT - 1, colour);
    *x += ROW_HEIGHT + TEXT_INSET;
    pmu_svg_text(out, *x, MARGIN + BASELINE, "class=\"name\"", pmu_span_of(name));
    *x += (double)(strlen(name) + 2) * character_width;
}

static void put_legend(struct pmu_buffer *out, const struct pmu_stack_sets *sets)
{
    double x = MARGIN;
    if (sets->count && sets->at[0].variant) {
        put_legend_entry(out, &x, colour_of_change(2), "twice the baseline's cost, or more");
        put_legend_entry(out, &x, colour_of_change(1.1), "10% more");
        put_legend_entry(out, &x, colour_of_kind(PMU_FRAME_CONTEXT, ""), "within noise (95%)");
        put_legend_entry(out, &x, colour_of_change(0.9), "10% less");
        put_legend_entry(out, &x, colour_of_change(0.5), "half, or less");
        return;
    }
    // Input that tells nothing of its frames, as folded stacks do, has only the kind "user".
    bool is_used[PMU_FRAME_KIND_LIMIT] = {0}, has_others = false;
    pmu_each (stacks, sets) {
        pmu_each (frame, &stacks->frames) {
            is_used[frame->kind] = true;
            has_others |= frame->kind > PMU_FRAME_USER;
        }
    }
    for (enum pmu_frame_kind kind = PMU_FRAME_USER; kind < PMU_FRAME_KIND_LIMIT; kind++)
        if (has_others && is_used[kind])
            put_legend_entry(out, &x, colour_of_kind(kind, ""), kinds[kind].name);
}

static struct pmu_error *write_graph(struct pmu_output *output, const struct graph *graph)
{
    pmu_putf(&output->pending, "<g class=\"graph\" data-whole=\"%.17g\">\n", graph->whole);
    put_frame(&output->pending, graph, &graph->stacks->root, 0, 0);
    PMU_AUTO(pmu_free_at) pmu_u64_vec next_start = {0}; // at each depth
    pmu_vec_push(&next_start, 0);
    pmu_each (frame, &graph->stacks->frames) {
        pmu_vec_extend_to(&next_start, frame->depth + 2);
        uint64_t start = next_start.at[frame->depth + 1] = next_start.at[frame->depth];
        next_start.at[frame->depth] += frame->total;
        if (frame->depth + 1 < graph->rows && width_of(graph, frame->total) >= narrowest_frame)
            put_frame(&output->pending, graph, frame, frame->depth + 1, start);
        PMU_TRY(pmu_output_drain(output));
    }
    pmu_put(&output->pending, "</g>\n");
    return NULL;
}

static void put_script(struct pmu_buffer *out)
{
    pmu_putf(out,
             "<foreignObject id=\"search\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>\n"
             "<script><![CDATA[\nconst margin = %d, width = %d, inset = %d, letter = %.1f;\n"
             "%s]]></script>\n",
             PAGE_WIDTH - MARGIN - SEARCH_WIDTH, MARGIN / 2, SEARCH_WIDTH, LEGEND_HEIGHT, MARGIN,
             GRAPH_WIDTH, TEXT_INSET, character_width, pmu_flame_script);
}

struct pmu_error *pmu_write_flame_graph(const struct pmu_stack_sets *sets, struct pmu_notes *notes,
                                        const struct pmu_flame_options *options,
                                        struct pmu_output *output)
{
    PMU_AUTO_VEC(struct graph) graphs = {0};
    size_t y = LEGEND_HEIGHT;
    pmu_each (stacks, sets) {
        struct graph graph = measure(sets, stacks);
        graph.top = y + HEADING_HEIGHT;
        graph.hangs_down = options->hangs_down;
        y = graph.top + graph.rows * ROW_HEIGHT;
        pmu_vec_push(&graphs, graph);
        if (graph.too_deep)
            pmu_notes_add(notes, "frames_too_deep", graph.too_deep);
    }
    PMU_AUTO(pmu_list_deinit) struct pmu_list footer = pmu_footer_lines(notes, false);
    pmu_add_warning_lines(&footer, notes, false);
    PMU_AUTO_VEC(struct pmu_span) lines = {0};
    pmu_each (text, &footer)
        for (struct pmu_span rest = pmu_span_of(*text); rest.size;)
            pmu_vec_push(&lines, pmu_take_wrapped(&rest, (struct pmu_room){NOTE_CHARACTERS,
                                                                           pmu_measure_columns}));

    struct pmu_buffer *out = &output->pending;
    size_t height = y + lines.count * ROW_HEIGHT + 2 * MARGIN;
    pmu_svg_open(out, (struct pmu_svg_page){PAGE_WIDTH, (double)height, "", style}, notes);
    put_legend(out, sets);
    pmu_each (graph, &graphs) {
        put_heading(out, graph, options->title);
        PMU_TRY(write_graph(output, graph));
    }
    pmu_each (line, &lines) {
        y += ROW_HEIGHT;
        pmu_svg_text(out, MARGIN, (double)y, "class=\"note\"", *line);
    }
    put_script(out);
    pmu_put(out, "</svg>\n");
    return NULL;
}
