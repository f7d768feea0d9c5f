#include "formats/read/known_names.h"

#include <ctype.h>

#include "libtrace/aggregate/column_names.h"
#include "libtrace/metrics/definitions.h"

#define GENERIC_EVENTS                                                                      \
    "cycles instructions task-clock cpu-clock page-faults branches context-switches "       \
    "cpu-migrations cpu-cycles ref-cycles bus-cycles faults minor-faults major-faults "     \
    "alignment-faults emulation-faults cs migrations slots task-clock-msecs duration_time " \
    "user_time system_time cpu_cycles inst_retired cache-references branch-instructions"

bool pmu_is_known_event(struct pmu_span name)
{
    struct pmu_span head, rest;
    uint64_t code = 0;
    if (!pmu_could_be_event(name))
        return false;
    if (pmu_span_cut(name, '/', &head, &rest))
        return pmu_span_cut(rest, '/', &head, &rest) && head.size && rest.size <= strlen("ukppp") &&
               !pmu_span_contains(rest, ".");
    pmu_span_cut(name, ':', &head, &rest);
    if (head.at[0] == 'r' && head.size > 2 && pmu_parse_hex(pmu_span_after(head, 1), &code))
        return pmu_span_leading(head, "rabcdef").size < head.size; // "read" is a word
    if (pmu_span_cut(head, '.', &name, &rest))
        return pmu_span_contains(name, "_") && rest.size > 1 &&
               !pmu_is_among(rest, "txt csv log out dat bin so py sh cc cpp json data");
    if (pmu_span_cut(head, '-', &name, &rest) && rest.size &&
        pmu_is_among(name, "L1 L2 LLC dTLB iTLB branch cache node topdown stalled"))
        return true;
    return pmu_is_among(head, GENERIC_EVENTS);
}

bool pmu_names_event(struct pmu_span heading)
{
    struct pmu_span name, remark;
    PMU_AUTO_BUFFER folded = {0};
    PMU_AUTO_BUFFER known = {0};
    pmu_span_cut(heading, '(', &name, &remark);
    pmu_put_folded_name(&folded, name);
    pmu_each_word (event, pmu_span_of(GENERIC_EVENTS)) {
        known.count = 0;
        pmu_put_folded_name(&known, event);
        if (pmu_span_equal(pmu_buffer_span(&known), pmu_buffer_span(&folded)))
            return true;
    }
    return pmu_span_ends(pmu_buffer_span(&folded), "misses") || pmu_is_known_event(heading);
}

bool pmu_names_statistic(struct pmu_span name)
{
    return pmu_has_word_among(name, PMU_MEANS " sum total totals subtotal overall geomean gmean "
                                              "hmean median sd std stdev stddev deviation sem "
                                              "stderr variance cv min max minimum maximum");
}

// libpfm has "skl::INST_RETIRED"; C++ has "std::sort".
static bool is_scoped_symbol(struct pmu_span name)
{
    struct pmu_span scope, rest;
    return pmu_span_cut_text(name, "::", &scope, &rest) &&
           (rest.size < 2 || !isupper((unsigned char)rest.at[0]) ||
            islower((unsigned char)rest.at[1]));
}

// What perf script prints after a pid: an address, or the lack of a page size.
static bool is_of_sample(struct pmu_span name)
{
    uint64_t address = 0;
    return (name.size >= strlen("c0000000") && pmu_parse_hex(name, &address)) ||
           pmu_span_is(name, "N/A");
}

bool pmu_could_be_event(struct pmu_span name)
{
    if (pmu_span_ends(name, "]") && pmu_span_contains(name, " ["))
        name = pmu_span_take_word(&name);
    if (!name.size || !isalnum((unsigned char)name.at[0]) || pmu_span_ends(name, ":") ||
        is_scoped_symbol(name) || is_of_sample(name))
        return false;
    bool has_letter = false;
    for (size_t i = 0; i < name.size; i++) {
        unsigned char c = (unsigned char)name.at[i];
        has_letter |= isalpha(c) != 0;
        if (!isalnum(c) && (!c || !strchr("-_.:/=,@+*'", c)))
            return false;
    }
    // Only the names of some tracepoints start with a digit, such as 9p:9p_client_req.
    return has_letter && (!pmu_is_digit(name.at[0]) ||
                          (pmu_span_contains(name, ":") && pmu_span_contains(name, "_")));
}

bool pmu_is_known_unit(struct pmu_span word)
{
    return pmu_is_among(word, "msec ns Joules MiB us ms s sec seconds Bytes B KB KiB MB GB GiB "
                              "mWatts Watts W J 'C C V A rpm M MHz");
}
