// The rows of perf stat -j. They are read as flat pairs of a key and a value, because they are
// often not JSON: perf prints decimal commas and bare "nan", and loses braces and commas.
#include <jansson.h>

#include "formats/read/stat/row.h"

static void skip_any(struct pmu_span *rest, const char *characters)
{
    *rest = pmu_span_after(*rest, pmu_span_leading(*rest, characters).size);
}

// Takes a valid JSON string, decoded into the row.
static bool take_escaped(struct pmu_span *rest, struct pmu_span *text, struct pmu_stat_row *row)
{
    json_error_t end;
    json_auto_t *string =
        json_loadb(rest->at, rest->size, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
    size_t size = json_string_length(string);
    if (!json_is_string(string) || size > sizeof(row->decoded) - row->decoded_size)
        return false;
    *text = pmu_span(row->decoded + row->decoded_size, size);
    memcpy(row->decoded + row->decoded_size, json_string_value(string), size);
    row->decoded_size += size;
    *rest = pmu_span_after(*rest, (size_t)end.position);
    return true;
}

// Newer versions of perf, and programs that rewrite a log, use escapes. Older ones escape nothing,
// so there a string ends only at a quote that is followed by punctuation.
static bool take_string(struct pmu_span *rest, struct pmu_span *text, struct pmu_stat_row *row)
{
    struct pmu_span inside, after;
    pmu_span_cut(pmu_span_after(*rest, 1), '"', &inside, &after);
    if (pmu_span_contains(inside, "\\") && take_escaped(rest, text, row))
        return true;
    if (!pmu_span_take(rest, "\""))
        return false;
    for (size_t size = 0; size < rest->size; size++) {
        if (rest->at[size] == '"' &&
            (size + 1 == rest->size || strchr(" \t:,}\"", rest->at[size + 1]))) {
            *text = pmu_span_head(*rest, size);
            *rest = pmu_span_after(*rest, size + 1);
            return true;
        }
    }
    return false;
}

static bool take_value(struct pmu_span *rest, struct pmu_span *value, struct pmu_stat_row *row)
{
    if (pmu_span_starts(*rest, "\""))
        return take_string(rest, value, row);
    size_t size = 0;
    for (; size < rest->size && !strchr(" \t}\"", rest->at[size]); size++)
        if (rest->at[size] == ',' && (size + 1 == rest->size || !pmu_is_digit(rest->at[size + 1])))
            break;
    *value = pmu_span_head(*rest, size);
    *rest = pmu_span_after(*rest, size);
    return size;
}

// What is not known until all of a row's pairs are read.
struct pairs {
    struct pmu_span count, metric_label;
    bool is_from_perf;
};

// False if the value does not suit its key.
static bool take_pair(struct pmu_span key, struct pmu_span value, struct pairs *pairs,
                      struct pmu_stat_row *row)
{
    if (pmu_span_is(key, "event-runtime"))
        return pmu_stat_row_set_runtime(row, value);
    if (pmu_span_is_one_of(key, "pcnt-running variance"))
        return pmu_stat_row_set_pct(row, value, pmu_span_is(key, "variance"));
    pairs->is_from_perf |= pmu_span_is(key, "metric-value") ||
                           (pmu_span_is(key, "interval") && pmu_stat_is_time(value));
    if (pmu_is_among(key, "interval timestamp"))
        return pmu_parse_interval(value, &row->parsed.count);
    if (pmu_span_is(key, "cpu"))
        return pmu_parse_u32(value, &row->parsed.count.cpu);
    if (pmu_is_among(key, "aggregate-number counters cpu-count"))
        return pmu_parse_u32(value, &row->parsed.count.cpu_count);
    if (pmu_span_is(key, "metric-value"))
        return pmu_stat_row_add_cell(row, value);
    if (pmu_span_is(key, "counter-value"))
        pairs->count = value;
    else if (pmu_span_is(key, "unit"))
        row->parsed.unit = pmu_span_trim(value);
    else if (pmu_span_is(key, "event"))
        row->parsed.name = value;
    else if (pmu_span_is(key, "metric-unit"))
        pairs->metric_label = pmu_span_is(value, "null") ? pmu_span("", 0) : value;
    else if (pmu_span_is(key, "metricgroup"))
        row->heading = value;
    else if (pmu_is_among(key, "core cache cluster die socket node thread"))
        row->parsed.place = value;
    else if (pmu_span_is(key, "cgroup"))
        row->cgroup = value;
    else if (pmu_stat_row_add_metric(row, value, key)) // --metric-only has a key for each
        pairs->is_from_perf |= pmu_stat_is_label(key);
    return true;
}

enum pmu_stat_evidence pmu_stat_parse_json(struct pmu_span line, struct pmu_stat_row *row)
{
    struct pairs pairs = {0};
    struct pmu_span rest = pmu_span_trim(line), key, value;
    pmu_stat_row_clear(row);
    if (!pmu_span_is_one_of(rest, "{* \"* [{*"))
        return pmu_span_contains(line, "\"counter-value\"") ? PMU_STAT_BROKEN : PMU_STAT_OTHER;
    bool is_whole =
        pmu_span_ends(rest, "}") || pmu_span_ends(rest, "},") || pmu_span_ends(rest, "}]");
    for (skip_any(&rest, "[{ \t"); is_whole && rest.size; skip_any(&rest, "{}], \t")) {
        is_whole = take_string(&rest, &key, row);
        skip_any(&rest, " \t:");
        is_whole = is_whole && !(pairs.count.at && pmu_span_is(key, "counter-value")) &&
                   take_value(&rest, &value, row) && take_pair(key, value, &pairs, row);
    }
    row->cell_count = is_whole ? row->cell_count : 0;
    if (!is_whole)
        return pmu_span_contains(line, "\"counter-") || pmu_span_contains(line, "\"metric-")
                   ? PMU_STAT_BROKEN
                   : PMU_STAT_OTHER;
    if (!pairs.count.at) {
        if (row->parsed.name.size && row->parsed.count.parts & PMU_COUNT_HAS_RUNNING)
            return PMU_STAT_BROKEN;
        row->parsed.name = pmu_span("", 0);
        if (!pairs.metric_label.at && !row->heading.size)
            return pairs.is_from_perf ? pmu_stat_finish_columns(row) : PMU_STAT_OTHER;
    } else {
        struct pmu_count *count = &row->parsed.count;
        row->metric_count = 0;
        bool may_be_grouped =
            pmu_span_contains(pairs.count, ",") && pmu_number_is_ambiguous(pairs.count);
        if (!row->parsed.name.size || may_be_grouped ||
            (!pmu_parse_ungrouped(pairs.count, &count->value) &&
             !pmu_parse_absence(pairs.count, &count->status)))
            return PMU_STAT_BROKEN;
    }
    value = row->cell_count ? row->cells[0] : pmu_span("", 0);
    return pmu_stat_row_add_metric(row, value, pairs.metric_label) ? PMU_STAT_CONVINCING
                                                                   : PMU_STAT_BROKEN;
}
