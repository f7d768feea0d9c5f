// What every table format implements. render.c lists the formats.
#pragma once

#include "formats/write/table/grid.h"
#include "formats/write/table/render.h"

// The notes that tsv and json add to a table's own, so that it can be read back as it was.
#define PMU_NOTE_KIND "table"
#define PMU_NOTE_KEY_COLUMNS "key_columns"
#define PMU_NOTE_ADDITIVE_COLUMNS "additive_columns"
#define PMU_NOTE_NOT_A_TOTAL "not_a_total" // names a text note that is all digits

struct pmu_renderer {
    const struct pmu_table_format *format;
    struct pmu_render_options options;
    struct pmu_output *output;
    struct pmu_buffer *out;  // the output's pending bytes
    struct pmu_buffer title; // the table's, as plain text
    pmu_u32_vec shown;       // the numbers of the columns that are not hidden
    struct pmu_grid grid;    // the rows at hand, in a format for people
    size_t width;            // of the grid, or of the room if it is in bands
    uint64_t rows_written;
    bool has_begun; // so that a header is that of a further band
};

struct pmu_table_format {
    const char *name;
    const struct pmu_typeface *face; // NULL in a format for programs
    void (*header)(struct pmu_renderer *renderer, const struct pmu_table *table);
    // A format for people writes the grid's line.
    void (*row)(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row);
    void (*end)(struct pmu_renderer *renderer, const struct pmu_table *table); // or NULL
};

extern const struct pmu_table_format pmu_text_format, pmu_tsv_format, pmu_csv_format,
    pmu_json_format, pmu_markdown_format, pmu_latex_format;
