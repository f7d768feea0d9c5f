// perf stat --metric-only, which --topdown implies: a heading names the metrics, and each row has
// a time and a place, perhaps, and then their values.
#include "formats/read/stat/header_footer.h"
#include "formats/read/stat/row.h"

enum {
    CELL_WIDTH = 20, // of text, unless the name is longer
    MOST_DRIFT = 14, // by which the padding of a place, and colours that were left out, widen it
};

#define PLACE_WORDS "cpu core die socket node cache cluster comm-pid port"

void pmu_stat_columns_deinit(struct pmu_stat_columns *columns)
{
    pmu_list_deinit(&columns->names);
    *columns = (struct pmu_stat_columns){0};
}

// ---- Headings ----

// Only one blank stands before a long name, as between the words of a phrase. Two stand between a
// unit and its name.
static struct pmu_span take_text_name(struct pmu_span *rest)
{
    struct pmu_span name = pmu_span_take_word(rest), word = name;
    bool is_identifier = pmu_span_contains(name, "_") && !pmu_span_starts(name, "per_");
    for (struct pmu_span after = *rest; !is_identifier && !pmu_stat_ends_phrase(word);
         *rest = after) {
        size_t gap = pmu_span_leading(after, " ").size;
        bool follows_unit = pmu_span_is(name, "%") || (gap == 2 && word.at == name.at);
        word = pmu_span_take_word(&after);
        is_identifier = follows_unit || pmu_span_is(word, "insn");
        if (!word.size || pmu_span_is(word, "%") || pmu_span_starts(after, " of all ") ||
            (!follows_unit && (gap != 1 || pmu_span_contains(word, "_") ||
                               (word.size >= CELL_WIDTH && !pmu_span_ends(name, " of all")))))
            break;
        name = pmu_span_join(name, word);
    }
    return name;
}

static void name_text_columns(struct pmu_span line, struct pmu_stat_columns *columns)
{
    columns->has_time = pmu_stat_heads_intervals(line);
    pmu_span_take(&line, "#");
    for (struct pmu_span rest = line;
         pmu_is_among(pmu_span_take_word(&rest), "time cpus ctrs cgroup " PLACE_WORDS);)
        line = rest;
    for (struct pmu_span name; (name = take_text_name(&line)).size;)
        pmu_list_add(&columns->names, name);
}

// perf puts a comma after the words for the time and the place, whatever the separator.
static bool take_heading_word(struct pmu_span *line, const char *separator, const char *words)
{
    struct pmu_span rest = *line, word = pmu_take_field(&rest, ",");
    if (!pmu_is_among(word, words)) {
        rest = *line;
        word = pmu_take_field(&rest, separator);
    }
    *line = pmu_is_among(word, words) ? rest : *line;
    return line->at == rest.at;
}

static void name_csv_columns(struct pmu_span line, struct pmu_stat_columns *columns)
{
    const char *separator = columns->separator;
    columns->dialect = PMU_STAT_CSV;
    columns->ends_in_separator = pmu_span_ends(line, separator);
    columns->has_time = take_heading_word(&line, separator, "time");
    columns->has_place = take_heading_word(&line, separator, PLACE_WORDS);
    if (columns->has_place && !take_heading_word(&line, separator, "cpus ctrs"))
        pmu_span_take(&line, "cpus"); // perf 6.1 forgets the comma
    while (line.size) {
        struct pmu_span name = pmu_take_field(&line, separator);
        columns->padding = name.size ? 0 : columns->padding + 1;
        if (name.size)
            pmu_list_add(&columns->names, name);
    }
}

// The JSON of perf 6.0 and 6.1 has a heading, which also names metrics that its rows leave out.
static void name_json_columns(struct pmu_span line, struct pmu_stat_columns *columns)
{
    columns->dialect = PMU_STAT_JSON;
    columns->has_time = true; // or not; either way, other text may come between its rows
    for (struct pmu_span name; pmu_span_cut_text(line, "\"unit\" : \"", &name, &line);)
        if (pmu_span_cut(line, '"', &name, &line) && name.size && !pmu_span_is(name, "sec") &&
            !pmu_span_contains(name, "/sec") && !pmu_span_is(name, "CPUs utilized"))
            pmu_list_add(&columns->names, name);
}

static char separator_in(struct pmu_span line)
{
    for (const char *separator = ";|\t,"; *separator; separator++)
        if (memchr(line.at, *separator, line.size))
            return *separator;
    return (char)(pmu_span_ends(line, ":") ? ':' : '\0');
}

bool pmu_stat_parse_heading(struct pmu_span line, bool is_due, struct pmu_stat_columns *columns)
{
    PMU_AUTO(pmu_stat_columns_deinit) struct pmu_stat_columns found = {.is_set = true};
    line = pmu_span_trim(line);
    struct pmu_span rest = line, first = pmu_span_take_word(&rest);
    uint32_t cpu = 0;
    if (!line.size || line.size > PMU_MAX_STAT_ROW_SIZE || pmu_is_digit(line.at[0]) ||
        pmu_stat_is_aggregate(first) || pmu_stat_parse_cpu(first, &cpu))
        return false;
    if (pmu_stat_heads_intervals(line))
        is_due = !pmu_span_ends(line, "events");
    else if (line.at[0] == '#')
        return false;
    if (line.at[0] == '{' && !pmu_span_contains(line, "-value\""))
        name_json_columns(line, &found);
    else if (!is_due && (found.separator[0] = separator_in(line)))
        name_csv_columns(line, &found);
    else
        name_text_columns(line, &found);
    size_t labels = 0;
    pmu_each (name, &found.names)
        labels += pmu_stat_is_label(pmu_span_of(*name));
    bool is_marked = found.ends_in_separator || found.dialect == PMU_STAT_JSON;
    if (!is_due && (!labels || (labels < found.names.count && !is_marked)))
        return false;
    pmu_stat_columns_deinit(columns);
    *columns = found;
    found = (struct pmu_stat_columns){0};
    return true;
}

// ---- Rows ----

static size_t width_of(const struct pmu_list *names, size_t column)
{
    return PMU_MAX(column < names->count ? strlen(names->at[column]) : 0, (size_t)CELL_WIDTH);
}

// Returns whether the values stand where perf puts them, so that gaps are blank cells.
static bool split_text(struct pmu_span line, const struct pmu_list *names, struct pmu_stat_row *row)
{
    struct pmu_span rest = pmu_stat_take_text_prefix(line, row), after = rest;
    struct pmu_span first = pmu_span_take_word(&after);
    uint32_t *cpus = &row->parsed.count.cpu_count;
    if (row->parsed.place.size && !*cpus && pmu_parse_u32(first, cpus)) { // before a cgroup
        rest = after;
        first = pmu_span_take_word(&after);
    }
    if (!pmu_stat_is_value(first) && pmu_span_starts(after, "  ")) {
        row->cgroup = first;
        rest = after;
    }
    bool is_aligned = true;
    for (const char *end = rest.at; rest.size; end = rest.at) {
        struct pmu_span value = pmu_span_take_word(&rest);
        size_t room = (size_t)(rest.at - end);
        is_aligned &= !value.size || room >= CELL_WIDTH;
        while (value.size ? room > width_of(names, row->cell_count) + MOST_DRIFT
                          : room >= CELL_WIDTH) {
            room -= PMU_MIN(room, width_of(names, row->cell_count) + 1);
            pmu_stat_row_add_cell(row, pmu_span("", 0));
        }
        if (value.size)
            pmu_stat_row_add_cell(row, value);
    }
    return is_aligned;
}

// False if the line does not start as the heading says.
static bool split_csv(struct pmu_span line, const struct pmu_stat_columns *columns,
                      struct pmu_stat_row *row)
{
    struct pmu_span rest = line, field = pmu_take_field(&rest, columns->separator), whole, fraction;
    row->is_summary = pmu_span_is(field, "summary");
    if (row->is_summary)
        return true;
    // A time has more decimals than any metric. The row of --summary may have no time.
    if (columns->has_time && pmu_stat_is_value(field) &&
        (pmu_span_cut(field, '.', &whole, &fraction) ||
         pmu_span_cut(field, ',', &whole, &fraction)) &&
        fraction.size > strlen("000") && pmu_parse_interval(field, &row->parsed.count))
        line = rest;
    if (columns->has_place) {
        field = pmu_take_field(&line, columns->separator);
        if (pmu_stat_is_aggregate(field))
            row->parsed.place = field;
        else if (!pmu_stat_parse_cpu(field, &row->parsed.count.cpu))
            return false;
    }
    // The heading of --per-node lacks the word for the number of CPUs.
    if (row->parsed.place.size &&
        !pmu_parse_u32(pmu_take_field(&line, columns->separator), &row->parsed.count.cpu_count))
        return false;
    while (line.size)
        pmu_stat_row_add_cell(row, pmu_take_field(&line, columns->separator));
    for (size_t i = 0; i < columns->padding && row->cell_count; i++)
        row->cell_count -= !row->cells[row->cell_count - 1].size;
    return true;
}

static bool has_twice(const struct pmu_list *names)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    uint32_t last = 0;
    pmu_each (name, names)
        last = PMU_MAX(last, pmu_strings_intern(&seen, pmu_span_of(*name)));
    return last < names->count;
}

// perf leaves a blank cell for each event that was not counted, however many metrics that has. So
// values before a gap belong to the first names, and those after it to the last.
// `has_end` tells that no cells were trimmed off the row.
static bool find_cells(const struct pmu_list *names, bool has_end, size_t values,
                       const struct pmu_stat_row *row, struct pmu_span *cell_of_name)
{
    size_t count = row->cell_count, head = 0, tail = 0;
    if (values == names->count || count == names->count) {
        for (size_t i = 0; i < count; i++)
            if (row->cells[i].size || count == names->count)
                *cell_of_name++ = row->cells[i];
        return true;
    }
    // On a hybrid CPU, the row of one core may lack the other type's cells altogether.
    bool has_place = row->parsed.place.size || row->parsed.count.cpu != PMU_ABSENT;
    if (values > names->count || (values == count && (has_end || has_place || has_twice(names))))
        return false;
    for (; head < count && row->cells[head].size; head++)
        cell_of_name[head] = row->cells[head];
    for (; has_end && row->cells[count - 1 - tail].size; tail++)
        cell_of_name[names->count - 1 - tail] = row->cells[count - 1 - tail];
    return head + tail == values;
}

enum pmu_stat_evidence pmu_stat_parse_columns(struct pmu_span line,
                                              const struct pmu_stat_columns *columns,
                                              struct pmu_stat_row *row)
{
    const struct pmu_list *names = &columns->names;
    bool is_text = columns->dialect == PMU_STAT_TEXT, is_aligned = true;
    pmu_stat_row_clear(row);
    if (is_text)
        is_aligned = split_text(line, names, row);
    else if (columns->dialect == PMU_STAT_JSON)
        pmu_stat_parse_json(line, row);
    else if (!split_csv(pmu_span_trim(line), columns, row))
        return PMU_STAT_OTHER;
    if (row->is_summary)
        return PMU_STAT_CONVINCING;
    bool has_prefix = row->parsed.count.parts & PMU_COUNT_HAS_TIME || row->parsed.place.size ||
                      row->parsed.count.cpu != PMU_ABSENT;
    size_t values = 0, words = 0;
    for (size_t i = 0; i < row->cell_count; i++) {
        values += row->cells[i].size > 0;
        words += row->cells[i].size && !pmu_stat_is_value(row->cells[i]);
    }
    bool may_be_workload = columns->has_time && !has_prefix && columns->dialect != PMU_STAT_JSON;
    if (row->parsed.name.size || row->metric_count || (!row->cell_count && !has_prefix) ||
        (words && (!has_prefix || is_text)) || (may_be_workload && values != names->count))
        return PMU_STAT_OTHER;
    struct pmu_span cells[PMU_MAX_ROW_METRICS] = {0};
    bool has_end = !is_text || pmu_span_ends(line, " ") || row->cell_count > names->count;
    row->problem = "its values cannot be matched with the names above; leave out --metric-only";
    if (words || PMU_MAX(names->count, row->cell_count) >= PMU_MAX_ROW_METRICS ||
        (!is_aligned && values != names->count) ||
        (values && !find_cells(names, has_end, values, row, cells)))
        return PMU_STAT_BROKEN;
    for (size_t i = 0; i < names->count; i++) {
        bool is_share = pmu_span_ends(cells[i], "%");
        cells[i].size -= is_share;
        pmu_stat_row_add_metric(row, cells[i], pmu_span_of(names->at[i]));
        if (is_share && row->metric_count)
            row->metrics[row->metric_count - 1].unit = pmu_span_of("%");
    }
    row->cell_count = 0;
    row->has_decimals |= is_text;
    return pmu_stat_finish_columns(row);
}
