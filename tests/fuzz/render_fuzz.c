// Any name in every table format. JSON must parse, and a shortened name must fit.
#include <jansson.h>

#include "formats/write/escape.h"
#include "formats/write/table/render.h"
#include "formats/write/table/shorten.h"
#include "tests/fuzz/fuzz.h"

static void render(const struct pmu_table *table, const char *format, const char *name)
{
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    struct pmu_render_options options = {30, true, .caption = name, .label = name};
    if (pmu_render_table(format, &options, &output, table))
        abort();
    json_auto_t *parsed = json_loadb(output.pending.at, output.pending.count, 0, NULL);
    if (strcmp(format, "json") == 0 && !parsed)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const formats[] = {"text", "tsv", "csv", "json", "md", "latex"};
    PMU_AUTO_FREE char *name = pmu_span_copy(pmu_span(bytes, size));
    PMU_AUTO_TABLE table = {0};
    double real = 0;
    memcpy(&real, name, PMU_MIN(size, sizeof(real)));
    enum pmu_column_style style = (enum pmu_column_style)(size % (PMU_STYLE_LINE + 1));
    pmu_table_add_column(&table, (struct pmu_column){name, .style = style});
    pmu_table_add_column(&table,
                         (struct pmu_column){"x", name, PMU_COLUMN_DERIVED, .style = style,
                                             .decimals = (unsigned)(size % 20), .group = name});
    pmu_table_add_column(&table, (struct pmu_column){"y", NULL, PMU_COLUMN_DERIVED, .group = name});
    struct pmu_cell *cells = pmu_table_add_row(&table);
    cells[0] = pmu_table_text(&table, name);
    cells[1] = cells[2] = pmu_cell_real(real);
    cells = pmu_table_add_row(&table);
    cells[0] = pmu_table_span(&table, pmu_span(name, strlen(name) / 2));
    cells[1] = pmu_table_text(&table, name);
    pmu_table_add_phrase(&table, name, true);
    pmu_notes_set(&table.notes, name, "%s", name);
    for (size_t i = 0; i < PMU_COUNT_OF(formats); i++)
        render(&table, formats[i], name);

    PMU_AUTO_BUFFER escaped = {0};
    PMU_AUTO_BUFFER shortened = {0};
    pmu_put_for_terminal(&escaped, pmu_span_of(name));
    if (pmu_put_shortened(&shortened, pmu_buffer_span(&escaped), size % 40) > size % 40)
        abort();
    return 0;
}
