#include "libtrace/analysis/metrics/matching.h"

enum {
    // That a function with fewer has none in another variant may well be chance.
    TELLING_SAMPLES = 10
};

// A function in a module, as a column names it. Its stem is its name without a qualifier or places
// in the source, and is a `function` too, whether or not any row has just that.
struct function {
    uint32_t stem;
    uint32_t variants; // that have it
    double samples;    // NaN if unknown
    bool has_row;

    // Of a stem, about the functions that have it.
    uint32_t qualified, partial; // how many differ from it; how many some variant lacks
    uint32_t variants_of_any;
    bool meets_qualified; // some run has both the stem itself and another
};

struct matcher {
    struct pmu_readings *readings;
    size_t column;
    bool is_inlined;
    struct pmu_strings texts;
    PMU_VEC(struct function) functions; // by text
    pmu_u32_vec function_of_row;
};

static void matcher_deinit(struct matcher *matcher)
{
    pmu_strings_deinit(&matcher->texts);
    pmu_vec_deinit(&matcher->functions);
    pmu_vec_deinit(&matcher->function_of_row);
}

// An inlined function's name without its " (FILE)" and the lines and columns of its lambdas.
static void put_without_places(struct pmu_buffer *stem, struct pmu_span name)
{
    const char *file = pmu_span_ends(name, ")") ? memrchr(name.at, '(', name.size) : NULL;
    if (file && file > name.at && file[-1] == ' ')
        name = pmu_span_head(name, (size_t)(file - 1 - name.at));
    bool follows_colon = false;
    for (size_t i = 0; i < name.size; i++) {
        if (follows_colon && pmu_is_digit(name.at[i]))
            continue;
        follows_colon = name.at[i] == ':';
        pmu_put_char(stem, name.at[i]);
    }
}

static struct pmu_span text_in_row(const struct matcher *matcher, size_t row)
{
    struct pmu_cell cell = pmu_table_row(&matcher->readings->rows, row)[matcher->column];
    return pmu_span_of(cell.kind == PMU_CELL_TEXT ? cell.text : "");
}

static void add_row(struct matcher *matcher, size_t row)
{
    const struct pmu_table *rows = &matcher->readings->rows;
    PMU_AUTO_BUFFER text = {0};
    size_t module = 0;
    if (pmu_table_find_column(rows, "dso", &module))
        pmu_put_cell(&text, pmu_table_row(rows, row)[module]);
    pmu_put_char(&text, '\0');
    size_t start = text.count;
    pmu_put_span(&text, text_in_row(matcher, row));
    uint32_t id = pmu_strings_intern(&matcher->texts, pmu_buffer_span(&text));
    text.count = start;
    if (matcher->is_inlined)
        put_without_places(&text, text_in_row(matcher, row));
    else
        pmu_put_span(&text, pmu_readings_name_of(matcher->readings, text_in_row(matcher, row)));
    uint32_t stem = pmu_strings_intern(&matcher->texts, pmu_buffer_span(&text));

    pmu_vec_push(&matcher->function_of_row, id);
    pmu_vec_extend_to(&matcher->functions, matcher->texts.count);
    struct function *function = &matcher->functions.at[id];
    matcher->functions.at[stem].qualified += !function->has_row && id != stem;
    function->stem = stem;
    function->has_row = true;
}

// Whether the pair is new to the set.
static bool is_first(struct pmu_map *seen, uint32_t a, uint32_t b)
{
    return (*pmu_map_slot(seen, pmu_pair(a, b)))++ == 0;
}

static void survey_readings(struct matcher *matcher)
{
    enum {
        PLAIN = 1,
        QUALIFIED = 2
    };
    const struct pmu_readings *readings = matcher->readings;
    PMU_AUTO(pmu_map_deinit) struct pmu_map kinds_in_run = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map function_in_variant = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map stem_in_variant = {0};
    pmu_each (reading, &readings->readings) {
        uint32_t id = matcher->function_of_row.at[reading->row];
        struct function *function = &matcher->functions.at[id];
        struct function *stem = &matcher->functions.at[function->stem];
        const struct pmu_event_series *series = &readings->series.at[reading->series];
        if (!stem->qualified || reading->value == 0 || series->is_incidental)
            continue;
        uint64_t *kinds = pmu_map_slot(&kinds_in_run, pmu_pair(function->stem, reading->run));
        *kinds |= function == stem ? PLAIN : QUALIFIED;
        stem->meets_qualified |= *kinds == (PLAIN | QUALIFIED);
        uint32_t variant = pmu_readings_variant_of(readings, reading->run);
        function->variants += is_first(&function_in_variant, id, variant);
        stem->variants_of_any += is_first(&stem_in_variant, function->stem, variant);
        function->samples += series->kind == PMU_SERIES_SAMPLED ? reading->samples : NAN;
    }
    pmu_each (function, &matcher->functions) {
        struct function *stem = &matcher->functions.at[function->stem];
        stem->partial += function->has_row && function->variants < stem->variants_of_any;
    }
}

// Some variant lacks the function, but has a namesake that may be it.
static bool may_have_other_rows(const struct function *function, const struct function *stem)
{
    return function->variants < stem->variants_of_any && !(function->samples < TELLING_SAMPLES) &&
           (stem->partial > 1 || (stem->has_row && function != stem));
}

// Returns whether a cell has changed.
static bool match_column(struct matcher *matcher, struct pmu_notes *notes)
{
    struct pmu_table *rows = &matcher->readings->rows;
    if (!rows->row_count)
        return false;
    for (size_t row = 0; row < rows->row_count; row++)
        add_row(matcher, row);
    survey_readings(matcher);

    bool has_changed = false;
    const char *example = NULL; // the least, so that the order of the inputs does not matter
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct function *function = &matcher->functions.at[matcher->function_of_row.at[row]];
        const struct function *stem = &matcher->functions.at[function->stem];
        struct pmu_span text = text_in_row(matcher, row);
        bool are_one = !matcher->is_inlined && stem->qualified == 1 && !stem->meets_qualified;
        if (are_one && function != stem) {
            pmu_table_row(rows, row)[matcher->column] =
                pmu_table_span(rows, pmu_readings_name_of(matcher->readings, text));
            has_changed = true;
        } else if (!are_one && may_have_other_rows(function, stem) &&
                   (!example || strcmp(text.at, example) < 0)) {
            example = text.at;
        }
    }
    if (example)
        pmu_notes_warn(notes,
                       "functions such as '%s' are only in some variants, and others have a "
                       "namesake; if a build changed a qualifier or a line, one function has "
                       "several rows",
                       example);
    return has_changed;
}

void pmu_match_functions(struct pmu_readings *readings, struct pmu_notes *notes)
{
    bool has_changed = false;
    for (size_t column = 0; column < readings->rows.columns.count; column++) {
        const char *key = readings->rows.columns.at[column].name;
        PMU_AUTO(matcher_deinit)
        struct matcher matcher = {readings, column, strcmp(key, "inline") == 0};
        bool is_symbol = strcmp(key, "sym") == 0 || strcmp(key, "dsym") == 0;
        if (matcher.is_inlined || (is_symbol && readings->full_names.count))
            has_changed |= match_column(&matcher, notes);
    }
    if (has_changed)
        pmu_readings_merge_equal_rows(readings);
}
