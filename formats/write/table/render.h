// The table formats: text, tsv, csv, json, md and latex. Renderers compute nothing.
#pragma once

#include "libtrace/base/output.h"
#include "libtrace/model/table.h"

// In points: the text of a page, and one of its two columns.
enum {
    PMU_PAGE_WIDTH = 470,
    PMU_PAGE_COLUMN_WIDTH = 240,
};

struct pmu_render_options {
    unsigned width; // of the terminal, which text is shortened to fit; 0 if it is not one
    bool colour;
    bool is_verbose;         // shows every note
    const char *caption;     // or NULL
    const char *label;       // LaTeX's, or NULL
    const char *raw_caption; // LaTeX's, which is not escaped; or NULL
    bool is_narrow;          // LaTeX is fitted to one column of a page
};

// A table is rendered as rows, then the end. Rows may come more than once, each time with the
// table's next rows in place of the last, so that a row per sample needs no memory for them all.
// Hidden columns are left out.
struct pmu_renderer;

// False if `format` is not a table format.
bool pmu_is_table_format(const char *format);

// Whether a table format is meant for people, who get labels and rounded numbers.
bool pmu_format_is_for_people(const char *format);

// About how many letters a line has room for, or 0 if text is not shortened.
size_t pmu_letters_in_line(const char *format, const struct pmu_render_options *options);

// Writes a whole table. One that is too wide for people is split into bands of columns.
PMU_MUST_CHECK struct pmu_error *pmu_render_table(const char *format,
                                                  const struct pmu_render_options *options,
                                                  struct pmu_output *output,
                                                  const struct pmu_table *table);

struct pmu_renderer *pmu_renderer_create(const char *format,
                                         const struct pmu_render_options *options,
                                         struct pmu_output *output);
void pmu_renderer_destroy(struct pmu_renderer *renderer);

// Writes the header the first time, then the rows.
PMU_MUST_CHECK struct pmu_error *pmu_render_rows(struct pmu_renderer *renderer,
                                                 const struct pmu_table *table);

// Writes the table's kind and notes, and closes it. pmu_render_rows() has come at least once.
PMU_MUST_CHECK struct pmu_error *pmu_render_end(struct pmu_renderer *renderer,
                                                const struct pmu_table *table);

// A line of text, wrapped to the terminal.
void pmu_put_paragraph(struct pmu_buffer *out, struct pmu_span text,
                       const struct pmu_render_options *options);

// The notes as they stand below a table in text, for a report that is no table.
void pmu_put_text_notes(struct pmu_buffer *out, const struct pmu_notes *notes,
                        const struct pmu_render_options *options);
