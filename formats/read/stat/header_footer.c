#include "formats/read/stat/header_footer.h"

#include <inttypes.h>

#include "formats/read/number_text.h"

struct pmu_span pmu_stat_subject(struct pmu_span line, struct pmu_span *margin)
{
    return pmu_span_cut_text(line, PMU_STAT_HEADER, margin, &line) ? pmu_span_trim(line)
                                                                   : (struct pmu_span){0};
}

void pmu_stat_describe(struct pmu_run *run, struct pmu_span subject)
{
    struct pmu_span kind, name, rest;
    pmu_span_cut(subject, '\'', &kind, &rest);
    pmu_span_cut_last(rest, '\'', &name, &rest);
    rest = pmu_span_trim(rest);
    uint64_t repeats = 0;
    if (pmu_span_take(&rest, "(") && pmu_parse_u64(pmu_span_take_word(&rest), &repeats))
        pmu_run_set_fact(run, PMU_FACT_REPEATS, "%" PRIu64, repeats);
    bool is_system_wide = pmu_span_is(name, "system wide") || pmu_span_starts(name, "CPU(s) ");
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", PMU_STAT_KIND);
    pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "%d", is_system_wide);
    PMU_AUTO_FREE char *text = pmu_span_copy(name);
    if (kind.size || is_system_wide)
        pmu_run_set_fact(run, "target", "%.*s%s", PMU_SPAN_ARGS(kind), text);
    else
        pmu_run_set_tag(run, PMU_TAG_COMMAND, text);
}

const char *pmu_stat_parse_footer(struct pmu_span line, struct pmu_span *number)
{
    *number = pmu_span_take_word(&line);
    struct pmu_span word = pmu_span_take_word(&line);
    if (pmu_span_is(word, "+-")) {
        pmu_span_take_word(&line);
        word = pmu_span_take_word(&line);
    }
    if (!pmu_span_is(word, "seconds"))
        return NULL;
    line = pmu_span_trim(line);
    return pmu_span_starts(line, "time elapsed") ? PMU_FACT_ELAPSED
           : pmu_span_is(line, "user")           ? PMU_FACT_USER_TIME
           : pmu_span_is(line, "sys")            ? PMU_FACT_SYSTEM_TIME
                                                 : NULL;
}

void pmu_stat_describe_spread(struct pmu_run *run, struct pmu_span footer)
{
    struct pmu_span number, rest;
    struct pmu_decimal pct;
    pmu_span_cut(footer, '(', &rest, &footer);
    footer = pmu_span_trim(footer);
    if (pmu_span_take(&footer, "+-") && pmu_span_cut(footer, '%', &number, &rest) &&
        pmu_parse_ungrouped(pmu_span_trim(number), &pct))
        pmu_run_set_fact(run, PMU_FACT_ELAPSED_SPREAD, "%g", pmu_decimal_value(pct));
}

bool pmu_stat_heads_intervals(struct pmu_span line)
{
    line = pmu_span_trim(line);
    return pmu_span_take(&line, "#") && pmu_span_is(pmu_span_take_word(&line), "time");
}

bool pmu_stat_starts_command(struct pmu_span line)
{
    return pmu_span_contains(line, "perf stat ") || pmu_span_contains(line, PMU_STAT_BANNER);
}

struct pmu_span pmu_stat_without_margin(struct pmu_span line, struct pmu_span margin)
{
    size_t same = 0;
    while (same < margin.size && same < line.size &&
           (line.at[same] == margin.at[same] ||
            (pmu_is_digit(line.at[same]) && pmu_is_digit(margin.at[same]))))
        same++;
    if (same == margin.size)
        line = pmu_span_after(line, same);
    for (struct pmu_span rest = pmu_span_trim(line);
         pmu_span_take(&rest, ">") || pmu_span_take(&rest, "^C"); rest = pmu_span_trim(rest))
        line = rest;
    return line;
}

struct pmu_span pmu_stat_plain_line(struct pmu_span line, struct pmu_buffer *scratch)
{
    return pmu_stat_without_margin(pmu_plain_text(line, scratch), pmu_span("", 0));
}
