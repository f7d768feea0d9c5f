#include "formats/write/chart/flame.h"

#include <inttypes.h>

#include "formats/write/chart/svg.h"
#include "formats/write/escape.h"

// In pixels.
enum {
    PAGE_WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 17,
    BASELINE = 12,
    HEADING_HEIGHT = 34,
    TEXT_INSET = 3,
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
                            ".frame{cursor:pointer}.frame:hover rect{stroke:#000}";

// A click spreads a frame over the whole width. It takes MARGIN, GRAPH_WIDTH, TEXT_INSET and
// character_width. Where scripts do not run, the picture is still whole.
#define ZOOM_SCRIPT                                                                             \
    "<script><![CDATA[\n"                                                                       \
    "const margin = %d, width = %d, inset = %d, letter = %.1f;\n"                               \
    "const span = frame => frame.getAttribute('data-span').split(' ').map(Number);\n"           \
    "document.addEventListener('click', event => {\n"                                           \
    "  const picked = event.target.closest('.frame');\n"                                        \
    "  if (!picked) return;\n"                                                                  \
    "  const [from, size] = span(picked);\n"                                                    \
    "  for (const frame of picked.parentNode.children) {\n"                                     \
    "    const [start, total] = span(frame), [title, rect, text] = frame.children;\n"           \
    "    const left = Math.max(start, from), right = Math.min(start + total, from + size);\n"   \
    "    frame.style.display = right > left ? '' : 'none';\n"                                   \
    "    if (right <= left) continue;\n"                                                        \
    "    const x = margin + (left - from) / size * width, w = (right - left) / size * width;\n" \
    "    const name = title.textContent.split('\\n')[0];\n"                                     \
    "    const room = Math.floor((w - 2 * inset) / letter);\n"                                  \
    "    rect.setAttribute('x', x);\n"                                                          \
    "    rect.setAttribute('width', w);\n"                                                      \
    "    text.setAttribute('x', x + inset);\n"                                                  \
    "    text.textContent = name.length <= room ? name\n"                                       \
    "        : room < 3 ? '' : name.slice(0, room - 2) + '..';\n"                               \
    "  }\n"                                                                                     \
    "});\n"                                                                                     \
    "]]></script>\n"

struct graph {
    const struct pmu_stacks *stacks;
    struct pmu_stack_frame root;
    size_t rows;
    uint64_t too_deep; // frames that are cut off
    size_t top;        // of its frames on the page
    bool hangs_down;
};

static double width_of(const struct graph *graph, uint64_t period)
{
    return GRAPH_WIDTH * (double)period / (double)graph->root.total;
}

static struct graph measure(const struct pmu_stacks *stacks)
{
    struct graph graph = {stacks, {"all"}, .rows = 1};
    pmu_each (frame, &stacks->frames) {
        graph.root.total += frame->depth ? 0 : frame->total;
        graph.root.samples += frame->depth ? 0 : frame->samples;
    }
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
    if (pmu_first_characters(name, count).size == name.size) {
        pmu_put_for_xml(out, name);
    } else if (count >= FEWEST_CHARACTERS) {
        pmu_put_for_xml(out, pmu_first_characters(name, count - 2));
        pmu_put(out, "..");
    }
}

// Warm, light enough for dark text, and the same for a name in every graph.
static void put_colour(struct pmu_buffer *out, struct pmu_span name)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < name.size; i++)
        hash = pmu_hash_mix(hash, (unsigned char)name.at[i]);
    unsigned warmth = (unsigned)(hash % 110), paleness = (unsigned)(hash / 110 % 50);
    pmu_putf(out, "#%02x%02x%02x", 235 + paleness / 3, 115 + warmth, 55 + paleness);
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
    pmu_putf(out, "\n%.2f%%, %" PRIu64 " samples</title>",
             100 * (double)frame->total / (double)graph->stacks->all.period, frame->samples);
    pmu_putf(out, "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"", x, y,
             width, ROW_HEIGHT - 1);
    put_colour(out, name);
    pmu_putf(out, "\"/><text x=\"%.2f\" y=\"%zu\">", x + TEXT_INSET, y + BASELINE);
    put_fitted(out, name, width);
    pmu_put(out, "</text></g>\n");
}

static void put_heading(struct pmu_buffer *out, const struct graph *graph, const char *title)
{
    const struct pmu_stacks *stacks = graph->stacks;
    PMU_AUTO_FREE char *heading =
        pmu_format("%s%s%s: %" PRIu64 " samples, %" PRIu64 " %s", title ? title : "",
                   title ? ", " : "", stacks->event, graph->root.samples, graph->root.total,
                   *stacks->unit ? stacks->unit : "events");
    pmu_svg_text(out, MARGIN, (double)(graph->top - MARGIN), "class=\"heading\"",
                 pmu_span_of(heading));
}

static struct pmu_error *write_graph(struct pmu_output *output, const struct graph *graph)
{
    pmu_put(&output->pending, "<g>\n");
    put_frame(&output->pending, graph, &graph->root, 0, 0);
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

static void add_wrapped(struct pmu_list *lines, struct pmu_span text)
{
    while (text.size) {
        struct pmu_span line = pmu_first_characters(text, NOTE_CHARACTERS);
        pmu_list_add(lines, line);
        text = pmu_span_after(text, line.size);
    }
}

static void list_notes(const struct pmu_notes *notes, struct pmu_list *lines)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_each (note, notes) {
        if (note->kind == PMU_NOTE_TOTAL)
            pmu_putf(&text, "%s%s: %" PRIu64, text.count ? ", " : "", note->key, note->total);
    }
    add_wrapped(lines, pmu_buffer_span(&text));
    pmu_each (note, notes) {
        text.count = 0;
        if (note->kind == PMU_NOTE_WARNING)
            pmu_putf(&text, "warning: %s", note->text);
        add_wrapped(lines, pmu_buffer_span(&text));
    }
}

struct pmu_error *pmu_write_flame_graph(const struct pmu_stack_sets *sets, struct pmu_notes *notes,
                                        const struct pmu_flame_options *options,
                                        struct pmu_output *output)
{
    PMU_AUTO_VEC(struct graph) graphs = {0};
    size_t y = 0;
    pmu_each (stacks, sets) {
        struct graph graph = measure(stacks);
        graph.top = y + HEADING_HEIGHT;
        graph.hangs_down = options->hangs_down;
        y = graph.top + graph.rows * ROW_HEIGHT;
        pmu_vec_push(&graphs, graph);
        if (graph.too_deep)
            pmu_notes_add(notes, "frames_too_deep", graph.too_deep);
    }
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = {0};
    list_notes(notes, &lines);

    struct pmu_buffer *out = &output->pending;
    size_t height = y + lines.count * ROW_HEIGHT + 2 * MARGIN;
    pmu_svg_open(out, (struct pmu_svg_page){PAGE_WIDTH, (double)height, "", style}, notes);
    pmu_each (graph, &graphs) {
        put_heading(out, graph, options->title);
        PMU_TRY(write_graph(output, graph));
    }
    pmu_each (line, &lines) {
        y += ROW_HEIGHT;
        pmu_svg_text(out, MARGIN, (double)y, "class=\"note\"", pmu_span_of(*line));
    }
    pmu_putf(out, ZOOM_SCRIPT "</svg>\n", MARGIN, GRAPH_WIDTH, TEXT_INSET, character_width);
    return NULL;
}
