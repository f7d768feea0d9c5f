#include <inttypes.h>

#include "formats/write/chart/pictures.h"
#include "formats/write/chart/svg.h"
#include "formats/write/escape.h"

// In points: the picture is one column of a paper wide.
enum {
    WIDTH = 360,
    LEFT = 40,
    RIGHT = WIDTH - 14,
    PANEL_HEIGHT = 150,
    PLOT_TOP = 40, // within a panel
    PLOT_BOTTOM = 120,
    LINE_HEIGHT = 11,
    TICK = 3,
    NARROWEST_BIN = 3,
    LONGEST_TITLE = 64,
    // An axis is logarithmic if its values span more than this factor.
    WIDEST_LINEAR_SPAN = 40,
};

static const char style[] = "svg{font-family:Helvetica,Arial,sans-serif;font-size:8px}"
                            ".axis{stroke:#000;stroke-width:.6}.grid{stroke:#ddd;stroke-width:.4}"
                            ".series{fill-opacity:.45;stroke-width:.6}";

struct columns {
    size_t start, cycles, count, pct, peak, srcline, place, rank;
    bool has_variant; // in the first column
};

struct panel {
    struct pmu_buffer *out;
    const struct pmu_table *table;
    struct columns column;
    struct pmu_map variants; // keyed by the address of the name
    size_t first, next;      // its rows
    double top;              // on the page
    double low, high;        // the ends of the axis, in cycles
    bool is_logarithmic;
    double ceiling; // of the other axis, in percent
};

// Whole numbers of cycles that are drawn as one step.
struct bin {
    double left, right, percent;
};

typedef PMU_VEC(struct bin) bin_vec;

static const struct pmu_cell *row_at(const struct panel *panel, size_t row)
{
    return pmu_table_row(panel->table, row);
}

static double cycles_at(const struct panel *panel, size_t row)
{
    return (double)row_at(panel, row)[panel->column.cycles].count;
}

static double x_of(const struct panel *panel, double cycles)
{
    double fraction = panel->is_logarithmic
                          ? log(cycles / panel->low) / log(panel->high / panel->low)
                          : (cycles - panel->low) / (panel->high - panel->low);
    return LEFT + (RIGHT - LEFT) * fraction;
}

static double y_of(const struct panel *panel, double percent)
{
    return panel->top + PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * percent / panel->ceiling;
}

// The row after the last of the series that starts at `first`.
static size_t end_of_series(const struct panel *panel, size_t first)
{
    size_t next = first + 1;
    while (next < panel->next && cycles_at(panel, next) > cycles_at(panel, next - 1) &&
           pmu_cell_compare(row_at(panel, next)[0], row_at(panel, first)[0]) == 0)
        next++;
    return next;
}

// The bins tile the axis, in the same way for each series of a panel.
static void fill_bins(const struct panel *panel, size_t row, size_t end, bin_vec *bins)
{
    bins->count = 0;
    for (uint32_t first = (uint32_t)ceil(panel->low), last = first; row < end; first = ++last) {
        while (last + 1 < panel->high &&
               x_of(panel, last + 0.5) - x_of(panel, first - 0.5) < NARROWEST_BIN)
            last++;
        struct bin bin = {x_of(panel, fmax(first - 0.5, panel->low)), x_of(panel, last + 0.5)};
        for (; row < end && cycles_at(panel, row) <= last; row++)
            bin.percent += row_at(panel, row)[panel->column.pct].real;
        pmu_vec_push(bins, bin);
    }
}

static void choose_axes(struct panel *panel)
{
    double least = INFINITY, most = 0, highest = 0;
    for (size_t row = panel->first; row < panel->next; row++) {
        least = fmin(least, cycles_at(panel, row));
        most = fmax(most, cycles_at(panel, row));
    }
    panel->is_logarithmic = most > WIDEST_LINEAR_SPAN * least;
    panel->low = (panel->is_logarithmic ? fmax(1, floor(least / 2)) : 0) - 0.5;
    panel->high = (panel->is_logarithmic ? ceil(most * 1.5) : fmax(10, ceil(most * 1.1))) + 0.5;

    PMU_AUTO(pmu_free_at) bin_vec bins = {0};
    for (size_t row = panel->first; row < panel->next; row = end_of_series(panel, row)) {
        fill_bins(panel, row, end_of_series(panel, row), &bins);
        pmu_each (bin, &bins)
            highest = fmax(highest, bin->percent);
    }
    double step = pmu_round_step(highest / 5);
    panel->ceiling = fmin(100, step * ceil(highest / step));
}

static void put_x_tick(const struct panel *panel, double cycles)
{
    if (cycles < panel->low || cycles > panel->high)
        return;
    double x = x_of(panel, cycles), y = y_of(panel, 0);
    pmu_putf(panel->out,
             "<path d=\"M%.1f %.1fv%d\" class=\"axis\"/>"
             "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%.0f</text>\n",
             x, y, TICK, x, y + LINE_HEIGHT + 1, cycles);
}

static void put_axes(const struct panel *panel)
{
    struct pmu_buffer *out = panel->out;
    double step = pmu_round_step(panel->ceiling / 5);
    for (int i = 0; i * step <= panel->ceiling * 1.001; i++) {
        double y = y_of(panel, i * step);
        pmu_putf(out,
                 "<path d=\"M%d %.1fH%d\" class=\"%s\"/>"
                 "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n",
                 LEFT, y, RIGHT, i ? "grid" : "axis", LEFT - 4, y + 3, i * step);
    }
    step = pmu_round_step(panel->high / 10);
    for (int i = 0; !panel->is_logarithmic && i * step <= panel->high; i++)
        put_x_tick(panel, i * step);
    for (uint32_t power = 1; panel->is_logarithmic && power <= panel->high; power *= 10) {
        put_x_tick(panel, power);
        put_x_tick(panel, 3.0 * power);
    }
    PMU_AUTO_FREE char *title =
        pmu_format("latency in cycles%s; a label is a peak's median and whole share",
                   panel->is_logarithmic ? " (log scale)" : "");
    pmu_svg_text(out, (LEFT + RIGHT) / 2.0, y_of(panel, 0) + 2 * LINE_HEIGHT + 1,
                 "text-anchor=\"middle\"", pmu_span_of(title));
    pmu_putf(out,
             "<text transform=\"translate(12 %.1f) rotate(-90)\" text-anchor=\"middle\">"
             "%% of executions</text>\n",
             y_of(panel, panel->ceiling / 2));
}

// Labels that would overlap one already there are raised.
struct label {
    double left, right, y;
};

typedef PMU_VEC(struct label) label_vec;

static void put_peak(const struct panel *panel, const struct pmu_cell *row, const bin_vec *bins,
                     const char *colour, label_vec *labels)
{
    static const double half_width = 19;
    double x = x_of(panel, (double)row[panel->column.cycles].count), height = 0;
    pmu_each (bin, bins)
        if (bin->right >= x - half_width && bin->left <= x + half_width)
            height = fmax(height, bin->percent);
    x = fmin(fmax(x, LEFT + half_width), RIGHT - half_width / 2);
    struct label label = {x - half_width, x + half_width, y_of(panel, height) - TICK};
    pmu_each (other, labels)
        if (other->left < label.right && label.left < other->right &&
            fabs(other->y - label.y) < LINE_HEIGHT - 2)
            label.y = other->y - (LINE_HEIGHT - 2);
    pmu_vec_push(labels, label);
    pmu_putf(panel->out,
             "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\" fill=\"%s\">%" PRIu64
             ": %.0f%%</text>\n",
             x, label.y, colour, row[panel->column.cycles].count, row[panel->column.peak].real);
}

static const char *colour_of(struct panel *panel, size_t row)
{
    uint64_t name = panel->column.has_variant ? (uintptr_t)row_at(panel, row)->text : 0;
    return pmu_series_colour(pmu_set_intern(&panel->variants.keys, &name));
}

static void put_series(struct panel *panel, size_t first, label_vec *labels)
{
    size_t end = end_of_series(panel, first);
    const char *colour = colour_of(panel, first);
    PMU_AUTO(pmu_free_at) bin_vec bins = {0};
    fill_bins(panel, first, end, &bins);
    pmu_putf(panel->out, "<path class=\"series\" fill=\"%s\" stroke=\"%s\" d=\"", colour, colour);
    for (size_t i = 0; i < bins.count; i++) {
        const struct bin *bin = &bins.at[i];
        if (bin->percent == 0)
            continue;
        if (!i || bin[-1].percent == 0)
            pmu_putf(panel->out, "M%.1f %.1f", bin->left, y_of(panel, 0));
        pmu_putf(panel->out, "V%.2fH%.1f", y_of(panel, bin->percent), bin->right);
        if (i + 1 == bins.count || bin[1].percent == 0)
            pmu_putf(panel->out, "V%.1fZ", y_of(panel, 0));
    }
    pmu_put(panel->out, "\"/>\n");
    for (size_t row = first; row < end; row++)
        if (row_at(panel, row)[panel->column.peak].kind != PMU_CELL_MISSING)
            put_peak(panel, row_at(panel, row), &bins, colour, labels);
}

// The title, and below it each series with its number of executions.
static void put_heading(struct panel *panel)
{
    const struct pmu_cell *leader = row_at(panel, panel->first);
    struct pmu_buffer *out = panel->out;
    struct pmu_span place = pmu_span_of(leader[panel->column.place].text);
    PMU_AUTO_BUFFER title = {0};
    if (place.size > LONGEST_TITLE) {
        pmu_put(&title, "...");
        place = pmu_span_after(place, place.size - LONGEST_TITLE);
    }
    pmu_put_span(&title, place);
    pmu_svg_text(out, LEFT, panel->top + LINE_HEIGHT, "font-weight=\"bold\"",
                 pmu_buffer_span(&title));

    pmu_putf(out, "<text x=\"%d\" y=\"%.1f\" fill=\"#444\">", LEFT, panel->top + 2 * LINE_HEIGHT);
    if (leader[panel->column.srcline].kind == PMU_CELL_TEXT) {
        pmu_put_for_xml(out, pmu_span_of(leader[panel->column.srcline].text));
        pmu_put(out, ", ");
    }
    for (size_t first = panel->first, row = first; first < panel->next; first = row) {
        uint64_t count = 0;
        for (size_t end = end_of_series(panel, first); row < end; row++)
            count += row_at(panel, row)[panel->column.count].count;
        pmu_put(out, first == panel->first ? "" : ", ");
        if (panel->column.has_variant) {
            pmu_putf(out, "<tspan fill=\"%s\" font-weight=\"bold\">", colour_of(panel, first));
            pmu_put_for_xml(out, pmu_span_of(row_at(panel, first)->text));
            pmu_put(out, "</tspan>: ");
        }
        pmu_putf(out, "n = %" PRIu64, count);
    }
    pmu_put(out, "</text>\n");
}

static void put_panel(struct panel *panel)
{
    choose_axes(panel);
    put_heading(panel);
    put_axes(panel);
    PMU_AUTO(pmu_free_at) label_vec labels = {0};
    for (size_t row = panel->first; row < panel->next; row = end_of_series(panel, row))
        put_series(panel, row, &labels);
}

static struct columns find_columns(const struct pmu_table *table)
{
    struct columns at = {0};
    pmu_table_find_column(table, "start", &at.start);
    pmu_table_find_column(table, "cycles", &at.cycles);
    pmu_table_find_column(table, "count", &at.count);
    pmu_table_find_column(table, "pct", &at.pct);
    pmu_table_find_column(table, "peak_pct", &at.peak);
    pmu_table_find_column(table, "srcline", &at.srcline);
    pmu_table_find_column(table, PMU_COLUMN_SYMOFF, &at.place);
    pmu_table_find_column(table, PMU_COLUMN_RANK, &at.rank);
    at.has_variant = at.start > 0;
    return at;
}

void pmu_put_latency_plot(struct pmu_buffer *out, const struct pmu_table *histograms,
                          const struct pmu_notes *notes, const char *caption)
{
    PMU_AUTO_BUFFER body = {0};
    struct panel panel = {&body, histograms, find_columns(histograms)};
    for (; panel.first < histograms->row_count; panel.first = panel.next) {
        uint64_t rank = row_at(&panel, panel.first)[panel.column.rank].count;
        while (panel.next < histograms->row_count &&
               row_at(&panel, panel.next)[panel.column.rank].count == rank)
            panel.next++;
        put_panel(&panel);
        panel.top += PANEL_HEIGHT;
    }
    if (caption) {
        pmu_svg_text(&body, LEFT, panel.top + LINE_HEIGHT, "font-style=\"italic\"",
                     pmu_span_of(caption));
        panel.top += 2 * LINE_HEIGHT;
    }
    pmu_svg_open(out, (struct pmu_svg_page){WIDTH, panel.top, "pt", style}, notes);
    pmu_put_span(out, pmu_buffer_span(&body));
    pmu_put(out, "</svg>\n");
    pmu_map_deinit(&panel.variants);
}
