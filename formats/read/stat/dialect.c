// Chooses among the three dialects of perf stat, and tells them from other text.
#include "formats/read/known_names.h"
#include "formats/read/stat/header_footer.h"
#include "formats/read/stat/row.h"

enum {
    LINES_ALWAYS_TRIED = 10 * 1000
};

// Far into a log, only lines with one of these words are parsed, to save time.
static bool has_telltale(struct pmu_span line)
{
    static const char *const telltales[] = {"#",      "%",       "<not ",  "100.00",
                                            "100,00", "seconds", "cycles", "clock"};
    for (size_t i = 0; i < PMU_COUNT_OF(telltales); i++)
        if (pmu_span_contains(line, telltales[i]))
            return true;
    return false;
}

enum pmu_stat_evidence pmu_stat_parse(enum pmu_stat_dialect dialect, struct pmu_span line,
                                      struct pmu_stat_style *style, struct pmu_stat_row *row)
{
    return dialect == PMU_STAT_TEXT  ? pmu_stat_parse_text(line, style->numbers, row)
           : dialect == PMU_STAT_CSV ? pmu_stat_parse_csv(line, style, row)
                                     : pmu_stat_parse_json(line, row);
}

struct pmu_number_format pmu_stat_learn_numbers(struct pmu_span head, char given_mark)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_stat_style style = {pmu_number_format_of(given_mark)};
    struct pmu_stat_row row;
    pmu_each_part (line, head, '\n') {
        struct pmu_span seconds;
        line = pmu_stat_plain_line(line, &scratch);
        if (pmu_stat_parse_footer(line, &seconds))
            pmu_learn_number(&style.numbers, seconds);
        else if (pmu_stat_parse_text(line, style.numbers, &row) == PMU_STAT_CONVINCING ||
                 pmu_stat_parse_csv(line, &style, &row) == PMU_STAT_CONVINCING)
            pmu_learn_number(&style.numbers, row.value);
    }
    return style.numbers;
}

enum pmu_likeness pmu_recognize_stat(struct pmu_span head)
{
    if (pmu_span_contains(head, PMU_STAT_HEADER))
        return PMU_CERTAIN;
    if (pmu_span_contains(head, "\"counter-value\""))
        return PMU_LIKELY;
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_stat_style style = {0};
    struct pmu_stat_row row;
    PMU_AUTO(pmu_stat_columns_deinit) struct pmu_stat_columns columns = {0};
    size_t lines = 0, plausible = 0;
    bool has_hint = pmu_span_contains(head, "#           time ");
    struct pmu_span before = pmu_span("", 0);
    pmu_each_part (line, head, '\n') {
        struct pmu_span number;
        if (pmu_stat_finishes_unit(before, line))
            line = pmu_span_join(before, line);
        before = pmu_span_trim(line);
        if (line.size > PMU_MAX_STAT_ROW_SIZE || !pmu_span_trim(line).size ||
            (++lines > LINES_ALWAYS_TRIED && !has_telltale(line)))
            continue;
        if (pmu_span_contains(line, " PERF_RECORD_")) // of perf script, after a pid
            continue;
        line = pmu_stat_plain_line(line, &scratch);
        const char *fact = pmu_stat_parse_footer(line, &number);
        if ((fact && strcmp(fact, PMU_FACT_ELAPSED) == 0) ||
            (columns.is_set && pmu_stat_parse_columns(line, &columns, &row) != PMU_STAT_OTHER))
            return PMU_LIKELY;
        pmu_stat_columns_deinit(&columns);
        pmu_stat_parse_heading(line, false, &columns);
        for (enum pmu_stat_dialect dialect = 0; dialect < PMU_STAT_DIALECTS; dialect++) {
            enum pmu_stat_evidence evidence = pmu_stat_parse(dialect, line, &style, &row);
            if (evidence == PMU_STAT_CONVINCING)
                return PMU_LIKELY;
            plausible += evidence == PMU_STAT_PLAUSIBLE;
            has_hint |= (evidence == PMU_STAT_PLAUSIBLE && pmu_is_known_event(row.parsed.name)) ||
                        (evidence == PMU_STAT_BROKEN && row.problem);
        }
    }
    return has_hint || 2 * plausible > lines ? PMU_POSSIBLE : PMU_UNLIKE;
}
