// An event comes again either in another group or in another run. The groups of one run were
// enabled for nearly the same time, and share one duration_time.
#include "formats/read/stat/split.h"

#define NO_ROW SIZE_MAX

// Counters are switched on and off one by one, so their times differ a little within a run.
static const double usual_skew_ns = 50e3, usual_skew_share = 0.002, greatest_skew_share = 0.05;
static const double rounding_of_pct = 0.005;

enum time_gap {
    GAP_UNKNOWN,
    GAP_NONE,
    GAP_SLIGHT,  // as within a run
    GAP_SMALL,   // as within a run on many CPUs
    GAP_SUSPECT, // unusual within a run
    GAP_CLEAR,   // only between runs
};

struct row {
    size_t position;  // among the held counts
    uint64_t key;     // its event and place
    size_t previous;  // the last row before it with that key, or NO_ROW
    double time;      // enabled, in nanoseconds; 0 if unknown
    double rounding;  // how far that may be off
    bool is_duration; // its time is the wall clock's, and unlike that of a counter
};

typedef PMU_VEC(struct row) row_vec;
static void read_time(struct row *row, const struct pmu_parsed_count *parsed)
{
    const struct pmu_count *count = &parsed->count;
    if (count->status != PMU_COUNT_OK || pmu_span_starts(parsed->name, "user_time") ||
        pmu_span_starts(parsed->name, "system_time"))
        return;
    row->is_duration = pmu_span_starts(parsed->name, "duration_time");
    if (row->is_duration) {
        row->time = pmu_decimal_value(count->value);
    } else if (count->parts & PMU_COUNT_HAS_RUNNING && count->running_pct > 0) {
        row->time = (double)count->running * 100 / count->running_pct;
        if (count->running_pct < 100)
            row->rounding = row->time * rounding_of_pct / count->running_pct;
    }
}

static void list_rows(struct pmu_count_builder *block, row_vec *rows)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map last_of_key = {0}; // plus one
    for (size_t i = 0; i < block->held.count; i++) {
        struct pmu_parsed_count parsed = pmu_count_builder_get(block, i);
        if (parsed.is_printed)
            continue;
        uint64_t place = pmu_pair(parsed.count.cpu, parsed.count.place);
        struct row row = {i, pmu_pair(block->events.at[parsed.count.event].name,
                                      pmu_set_find(&block->places, &place))};
        uint64_t *last = pmu_map_slot(&last_of_key, row.key);
        row.previous = *last ? *last - 1 : NO_ROW;
        *last = rows->count + 1;
        read_time(&row, &parsed);
        pmu_vec_push(rows, row);
    }
}

static enum time_gap gap_between(const struct row *a, const struct row *b)
{
    if (!(a->time > 0) || !(b->time > 0) || a->is_duration != b->is_duration)
        return GAP_UNKNOWN;
    double gap = fabs(a->time - b->time) - a->rounding - b->rounding;
    double share = gap / fmax(a->time, b->time);
    if (gap <= 0)
        return GAP_NONE;
    if (gap <= usual_skew_ns)
        return GAP_SLIGHT;
    if (share <= usual_skew_share)
        return GAP_SMALL;
    return a->is_duration || share > greatest_skew_share ? GAP_CLEAR : GAP_SUSPECT;
}

// Unknown unless the previous row of the event is in the run that begins at `start`.
static enum time_gap gap_to_previous(const row_vec *rows, size_t start, size_t row)
{
    size_t previous = rows->at[row].previous;
    return previous == NO_ROW || previous < start
               ? GAP_UNKNOWN
               : gap_between(&rows->at[previous], &rows->at[row]);
}

static enum time_gap widest_gap(const row_vec *rows, size_t start, size_t end)
{
    enum time_gap widest = GAP_UNKNOWN;
    for (size_t row = start; row < end; row++)
        widest = PMU_MAX(widest, gap_to_previous(rows, start, row));
    return widest;
}

// Whether the rows from `start` up to `row` come `times` more times from there on.
static bool list_starts_again(const row_vec *rows, size_t start, size_t row, size_t times)
{
    size_t size = row - start;
    if (size < 2 || size * times > rows->count - row ||
        gap_between(&rows->at[start], &rows->at[row]) == GAP_NONE)
        return false;
    for (size_t i = 0; i < size * times; i++)
        if (rows->at[start + i].key != rows->at[row + i].key)
            return false;
    return true;
}

// `repeat` is in the next run, and its previous row in the run at `start`. Finds where that next
// run begins.
static size_t start_of_next_run(const row_vec *rows, size_t start, size_t repeat, bool *is_doubtful)
{
    const struct row *later = &rows->at[repeat], *earlier = &rows->at[later->previous];
    size_t first = repeat;
    for (; &rows->at[first - 1] != earlier; first--) {
        const struct row *before = &rows->at[first - 1];
        enum time_gap gap = gap_between(before, later);
        if (gap == GAP_UNKNOWN && gap_to_previous(rows, start, first - 1) <= GAP_NONE) {
            *is_doubtful |= rows->at[first].key != rows->at[start].key;
            break;
        }
        if (gap > GAP_SMALL || (gap != GAP_UNKNOWN && gap_between(before, earlier) <= gap))
            break;
    }
    return first;
}

// The size of the shortest start of the rows that the rest repeats.
static size_t shortest_period(const struct row *rows, size_t count)
{
    PMU_AUTO_FREE size_t *border = pmu_alloc(count + 1, sizeof(*border));
    for (size_t i = 1, matched = 0; i < count; i++) {
        while (matched && rows[i].key != rows[matched].key)
            matched = border[matched];
        matched += rows[i].key == rows[matched].key;
        border[i + 1] = matched;
    }
    return count - border[count];
}

// Adds rows whose times agree as one run, or as several if they repeat one list of events.
static void add_runs(struct pmu_stat_split *split, const row_vec *rows, size_t start, size_t end)
{
    size_t size = shortest_period(rows->at + start, end - start);
    if (end - start < 2 * size)
        size = end - start;
    for (; start < end; start += size) {
        if (start)
            pmu_vec_push(&split->starts, rows->at[start].position);
        split->is_doubtful |= widest_gap(rows, start, PMU_MIN(start + size, end)) >= GAP_SUSPECT;
    }
}

// Whether the rows are one run's list of events, repeated. A repeated list may also span several
// runs, as when a loop has two commands. That is assumed if at least half of its repetitions hold
// clearly different times for one event.
static bool repeats_one_run(const row_vec *rows)
{
    size_t size = shortest_period(rows->at, rows->count), divided = 0;
    if (size == rows->count || rows->count % size)
        return false;
    for (size_t start = 0; start < rows->count; start += size)
        divided += widest_gap(rows, start, start + size) == GAP_CLEAR;
    return 2 * divided < rows->count / size;
}

void pmu_stat_split_find(struct pmu_stat_split *split, struct pmu_count_builder *block)
{
    PMU_AUTO(pmu_free_at) row_vec rows = {0};
    list_rows(block, &rows);
    if (!rows.count)
        return;
    if (repeats_one_run(&rows)) {
        add_runs(split, &rows, 0, rows.count);
        return;
    }
    // Once the rows are known to be of several runs, less evidence will do for each.
    bool has_several = widest_gap(&rows, 0, rows.count) == GAP_CLEAR;
    enum time_gap least_gap = GAP_SUSPECT;
    size_t start = 0;
    for (size_t row = 1; row < rows.count; row++) {
        size_t next = start;
        if (list_starts_again(&rows, start, row, has_several ? 1 : 2))
            next = row;
        else if (has_several && gap_to_previous(&rows, start, row) >= least_gap)
            next = start_of_next_run(&rows, start, row, &split->is_doubtful);
        if (next == start)
            continue;
        add_runs(split, &rows, start, next);
        // After a run that listed no event twice, a repeat is unlikely to be a group's.
        least_gap = widest_gap(&rows, start, next) == GAP_UNKNOWN ? GAP_SMALL : GAP_SUSPECT;
        start = next;
        has_several = true;
    }
    add_runs(split, &rows, start, rows.count);
}
