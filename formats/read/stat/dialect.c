// Tells the dialects of perf stat from other text. One reader then takes them all.
#include "formats/read/known_names.h"
#include "formats/read/stat/header_footer.h"
#include "formats/read/stat/log.h"
#include "formats/read/stat/row.h"

enum {
    LINES_ALWAYS_TRIED = 10 * 1000
};

// Whether a line far into a log is worth parsing: it has a mark of perf's in it.
static bool has_telltale(struct pmu_span line)
{
    static const char *const telltales[] = {"#",      "%",       "<not ",  "100.00",
                                            "100,00", "seconds", "cycles", "clock"};
    for (size_t i = 0; i < PMU_COUNT_OF(telltales); i++)
        if (pmu_span_contains(line, telltales[i]))
            return true;
    return false;
}

static enum pmu_likeness recognize(struct pmu_span head, enum pmu_stat_dialect dialect)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_stat_csv csv = {0};
    struct pmu_stat_row row;
    size_t lines = 0, plausible = 0;
    bool has_hint = false;
    while (head.size) {
        struct pmu_span line, number;
        pmu_span_cut(head, '\n', &line, &head);
        if (line.size > PMU_MAX_STAT_ROW_SIZE || !pmu_span_trim(line).size ||
            (++lines > LINES_ALWAYS_TRIED && !has_telltale(line)))
            continue;
        if (pmu_span_contains(line, " PERF_RECORD_")) // of perf script, after a pid
            continue;
        line = pmu_stat_without_margin(pmu_plain_text(line, &scratch), pmu_span("", 0));
        enum pmu_stat_evidence evidence = pmu_stat_parse(dialect, line, 0, &csv, &row);
        const char *fact = dialect == PMU_STAT_TEXT ? pmu_stat_parse_footer(line, &number) : NULL;
        if (evidence == PMU_STAT_CONVINCING || (fact && strcmp(fact, PMU_FACT_ELAPSED) == 0))
            return PMU_LIKELY;
        plausible += evidence == PMU_STAT_PLAUSIBLE;
        has_hint |= (evidence == PMU_STAT_PLAUSIBLE && pmu_is_known_event(row.parsed.name)) ||
                    (evidence == PMU_STAT_BROKEN && row.problem) ||
                    (dialect == PMU_STAT_TEXT && pmu_span_contains(line, "#           time "));
    }
    return has_hint || 2 * plausible > lines ? PMU_POSSIBLE : PMU_UNLIKE;
}

static enum pmu_likeness recognize_text(struct pmu_span head)
{
    return pmu_span_contains(head, PMU_STAT_HEADER) ? PMU_CERTAIN : recognize(head, PMU_STAT_TEXT);
}

static enum pmu_likeness recognize_csv(struct pmu_span head)
{
    return recognize(head, PMU_STAT_CSV);
}

static enum pmu_likeness recognize_json(struct pmu_span head)
{
    if (pmu_span_contains(head, "\"counter-value\""))
        return PMU_LIKELY;
    return pmu_span_contains(head, "{\"") ? recognize(head, PMU_STAT_JSON) : PMU_UNLIKE;
}

const struct pmu_importer pmu_stat_importer = {"stat", true, recognize_text, pmu_stat_import};
const struct pmu_importer pmu_stat_csv_importer = {"stat-csv", true, recognize_csv,
                                                   pmu_stat_import};
const struct pmu_importer pmu_stat_json_importer = {"stat-json", true, recognize_json,
                                                    pmu_stat_import};
