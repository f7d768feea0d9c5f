// What the recordings behind a profile can support, and how their counts are weighted.
#include <inttypes.h>

#include "libtrace/reports/branches/flow.h"
#include "libtrace/reports/branches/report.h"

// By a word in the event's name; the first row that matches holds.
static const struct {
    const char *word, *weighting;
} weightings[] = {
    {"mis", "by misses, not by execution"},
    {"cycles", "by time, not by execution"},
    {"clock", "by time, not by execution"},
    {"clk", "by time, not by execution"},
    {"br_", "by execution"},
    {"branch", "by execution"},
    {"_brn", "by execution"},
    {"inst", "by instructions, not by execution"},
};

static const char *weighting_of(const char *event)
{
    for (size_t i = 0; i < PMU_COUNT_OF(weightings); i++)
        if (strcasestr(event, weightings[i].word))
            return weightings[i].weighting;
    return "by the sampled event; by time if that was cycles";
}

bool pmu_event_samples_executions(const char *event)
{
    return strcmp(weighting_of(event), "by execution") == 0;
}

static int compare_sources(const void *left, const void *right, void *context)
{
    const struct pmu_event_totals *events = context;
    const struct pmu_stack_source *a = left, *b = right;
    int order = strcmp(events->at[a->event].name, events->at[b->event].name);
    return order ? order : PMU_COMPARE(a->filter, b->filter);
}

// Why stacks with this filter cannot support a view, or NULL. To be freed.
static char *refusal_of(uint64_t filter, enum pmu_branch_detail detail)
{
    if (pmu_filter_is_call_stack(filter))
        return pmu_copy_string("recorded in call-stack mode (--call-graph lbr), which holds open "
                               "calls and not the branches that ran, so it gives no counts or "
                               "latency; use pmu-agg -g, or record with -b");
    if (detail < PMU_DETAIL_RANGES || !pmu_filter_skips_branches(filter))
        return NULL;
    PMU_AUTO_BUFFER text = {0};
    pmu_put_filter(&text, filter);
    return pmu_format("recorded with the branch filter %s, which leaves out taken branches between "
                      "entries, so it gives no ranges or latency; use --edges or --calls, or "
                      "record with -b",
                      pmu_buffer_text(&text));
}

static bool has_entries(const struct pmu_source_tallies *tallies)
{
    return pmu_stack_counter_of(tallies, PMU_STACKS) ||
           pmu_stack_counter_of(tallies, PMU_STACKS_OF_CALLS);
}

bool pmu_has_branch_stacks(const struct pmu_branch_profile *profile)
{
    pmu_each (tallies, &profile->aggregate.branches.of_source)
        if (has_entries(tallies))
            return true;
    return false;
}

typedef PMU_VEC(struct pmu_stack_source) source_vec;

// The sources that had any entries, in an order that does not depend on the input's.
static void find_sources(struct pmu_aggregate *aggregate, source_vec *sources)
{
    pmu_each (tallies, &aggregate->branches.of_source)
        if (has_entries(tallies))
            pmu_vec_push(sources, tallies->source);
    if (sources->count)
        qsort_r(sources->at, sources->count, sizeof(*sources->at), compare_sources,
                &aggregate->events);
}

struct pmu_error *pmu_check_branch_input(struct pmu_branch_profile *profile,
                                         enum pmu_branch_detail detail, struct pmu_notes *notes)
{
    PMU_AUTO(pmu_free_at) source_vec sources = {0};
    find_sources(&profile->aggregate, &sources);
    if (!sources.count && profile->has_pt && !profile->is_filtered)
        return pmu_fail("no branch could be decoded from the Intel PT trace, which needs the code "
                        "that ran; give it with --exe, --symfs or --vmlinux");
    if (!sources.count && profile->is_filtered)
        return pmu_fail("the filters leave no sample that has a branch stack");
    if (!sources.count)
        return pmu_fail("no sample has a branch stack; record with pmu-rec -b or perf record -b, "
                        "and print text with perf script -F brstack");

    size_t usable = 0;
    pmu_each (source, &sources) {
        PMU_AUTO_FREE char *refusal = refusal_of(source->filter, detail);
        usable += !refusal;
        if (!usable && source == &sources.at[sources.count - 1])
            return pmu_fail("the input was %s", refusal);
    }
    PMU_AUTO(pmu_map_deinit) struct pmu_map event_of_row = {0};
    pmu_each (source, &sources) {
        const char *event = profile->aggregate.events.at[source->event].name;
        PMU_AUTO_FREE char *refusal = refusal_of(source->filter, detail);
        if (refusal) {
            pmu_notes_warn(notes, "part of the input is left out: it was %s", refusal);
            continue;
        }
        if (strcmp(event, "?") != 0) // which stands for no name
            pmu_notes_merge_text(notes, "event", event);
        pmu_notes_merge_text(notes, "weighted", weighting_of(event));
        uint64_t *first = pmu_map_slot(&event_of_row, source->row);
        const struct pmu_event_total *events = profile->aggregate.events.at;
        if (*first && events[*first - 1].joined_name != events[source->event].joined_name &&
            !profile->keeps_events_apart)
            pmu_notes_warn(notes, "the stacks of several events are pooled; pick one with -e, or "
                                  "keep them apart with pmu-lbr --by event");
        *first = source->event + 1;
    }
    return NULL;
}

static uint64_t total_of(const struct pmu_notes *notes, const char *key)
{
    const struct pmu_note *note = pmu_notes_find(notes, key);
    return note ? note->total : 0;
}

struct pmu_error *pmu_check_branch_totals(const struct pmu_branch_request *request,
                                          struct pmu_notes *notes)
{
    const struct pmu_branch_view *view = request->view;
    uint64_t ranges = total_of(notes, "ranges");
    uint64_t without_code = total_of(notes, "ranges_without_code");
    uint64_t untimed = total_of(notes, "ranges_untimed(zero)");
    if (view->needs_code && ranges && without_code == ranges)
        return pmu_fail("--%s needs the program's code, and none is at hand; give the program "
                        "with --exe or --symfs, or use --blocks",
                        view->name);
    if (request->disassembles && ranges && without_code == ranges)
        pmu_notes_warn(notes, "there is no code to disassemble; give the program with --exe");
    bool needs_ranges =
        view->detail >= PMU_DETAIL_RANGES &&
        (view->detail != PMU_DETAIL_OUTCOMES || !total_of(notes, "branches_not_taken"));
    if (needs_ranges && !ranges)
        pmu_notes_warn(notes, "no two neighbouring entries bound a possible range; see --edges");
    else if (needs_ranges && !total_of(notes, "ranges_timed"))
        pmu_notes_set(notes, "latency", "none: the entries carry no cycles");
    else if (view->shares_cycles && untimed > ranges / 4)
        pmu_notes_warn(
            notes,
            "%" PRIu64 " of %" PRIu64
            " ranges carry no cycles, so pct leaves them out; --sort-by count shows what ran most",
            untimed, ranges);
    pmu_warn_of_dropped_ranges(notes);
    pmu_selection_account(&request->selection, notes);
    return NULL;
}
