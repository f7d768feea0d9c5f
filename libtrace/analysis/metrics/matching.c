#include "libtrace/analysis/metrics/matching.h"

// The cells of one column that differ only in a qualifier or in places in the source.
struct kin {
    uint32_t members[3]; // the first distinct texts
    bool has_plain;      // a member that is the stem itself
    bool has_positions;
    bool shares_run; // two members do, and if one is plain, that is among them
};

struct matcher {
    struct pmu_readings *readings;
    struct pmu_strings texts;
    PMU_VEC(struct kin) kins; // by the text of the stem
    pmu_u32_vec text_of_row, stem_of_row;
};

static void matcher_deinit(struct matcher *matcher)
{
    pmu_strings_deinit(&matcher->texts);
    pmu_vec_deinit(&matcher->kins);
    pmu_vec_deinit(&matcher->text_of_row);
    pmu_vec_deinit(&matcher->stem_of_row);
}

// An inlined function's name without its " (FILE)" and the lines and columns of its lambdas.
static bool put_without_positions(struct pmu_buffer *stem, struct pmu_span name)
{
    const char *file = pmu_span_ends(name, ")") ? memrchr(name.at, '(', name.size) : NULL;
    if (file && file > name.at && file[-1] == ' ')
        name = pmu_span_head(name, (size_t)(file - 1 - name.at));
    for (size_t i = 0; i < name.size; i++) {
        pmu_put_char(stem, name.at[i]);
        while (stem->at[stem->count - 1] == ':' && i + 1 < name.size &&
               pmu_is_digit(name.at[i + 1]))
            i++;
    }
    return stem->count < name.size || (file && strchr(file, ':'));
}

static void add_row(struct matcher *matcher, struct pmu_cell cell, bool is_inlined)
{
    struct pmu_span text = pmu_span_of(cell.kind == PMU_CELL_TEXT ? cell.text : "");
    PMU_AUTO_BUFFER stem = {0};
    bool has_positions = false;
    if (is_inlined)
        has_positions = put_without_positions(&stem, text);
    else
        pmu_put_span(&stem, pmu_readings_name_of(matcher->readings, text));
    uint32_t member = pmu_strings_intern(&matcher->texts, text);
    uint32_t id = pmu_strings_intern(&matcher->texts, pmu_buffer_span(&stem));
    pmu_vec_push(&matcher->text_of_row, member);
    pmu_vec_push(&matcher->stem_of_row, id);
    pmu_vec_extend_to(&matcher->kins, (size_t)id + 1);
    struct kin *kin = &matcher->kins.at[id];
    kin->has_plain |= member == id;
    kin->has_positions |= has_positions;
    size_t at = 0;
    while (at + 1 < PMU_COUNT_OF(kin->members) && kin->members[at] && kin->members[at] != member)
        at++;
    kin->members[at] = member;
}

static void find_shared_runs(struct matcher *matcher)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map side_in_run = {0};
    pmu_each (reading, &matcher->readings->readings) {
        uint32_t stem = matcher->stem_of_row.at[reading->row];
        struct kin *kin = &matcher->kins.at[stem];
        if (!kin->members[1])
            continue;
        uint32_t text = matcher->text_of_row.at[reading->row];
        uint64_t side = kin->has_plain ? 1 + (text == stem) : text;
        uint64_t *seen = pmu_map_slot(&side_in_run, pmu_pair(stem, reading->run));
        kin->shares_run |= *seen && *seen != side;
        *seen = side;
    }
}

static bool is_one_function(const struct kin *kin)
{
    return !kin->members[1] || (kin->has_plain && !kin->members[2] && !kin->shares_run);
}

static bool may_be_one_function(const struct kin *kin)
{
    return kin->members[1] && !kin->shares_run && (kin->has_plain || kin->has_positions);
}

// Returns whether a cell has changed.
static bool match_column(struct pmu_readings *readings, size_t column, bool is_inlined,
                         struct pmu_notes *notes)
{
    PMU_AUTO(matcher_deinit) struct matcher matcher = {readings};
    struct pmu_table *rows = &readings->rows;
    if (!rows->row_count)
        return false;
    for (size_t row = 0; row < rows->row_count; row++)
        add_row(&matcher, pmu_table_row(rows, row)[column], is_inlined);
    find_shared_runs(&matcher);

    bool has_changed = false;
    const char *example = NULL; // the least, so that the order of the inputs does not matter
    for (size_t row = 0; row < rows->row_count; row++) {
        uint32_t stem = matcher.stem_of_row.at[row], text = matcher.text_of_row.at[row];
        if (stem == text)
            continue;
        if (!is_inlined && is_one_function(&matcher.kins.at[stem])) {
            pmu_table_row(rows, row)[column] = pmu_table_span(rows, matcher.texts.at[stem]);
            has_changed = true;
        } else if (may_be_one_function(&matcher.kins.at[stem]) &&
                   (!example || strcmp(matcher.texts.at[text].at, example) < 0)) {
            example = matcher.texts.at[text].at;
        }
    }
    if (example && readings->variants.row_count > 1)
        pmu_notes_warn(notes,
                       "functions such as '%s' have namesakes that are only in other runs; if a "
                       "build changed a qualifier or a line, one function has several rows",
                       example);
    return has_changed;
}

void pmu_match_functions(struct pmu_readings *readings, struct pmu_notes *notes)
{
    bool has_changed = false;
    for (size_t column = 0; column < readings->rows.columns.count; column++) {
        const char *key = readings->rows.columns.at[column].name;
        if (strcmp(key, "inline") == 0)
            match_column(readings, column, true, notes);
        else if (readings->full_names.count &&
                 (strcmp(key, "sym") == 0 || strcmp(key, "dsym") == 0))
            has_changed |= match_column(readings, column, false, notes);
    }
    if (has_changed)
        pmu_readings_merge_equal_rows(readings);
}
