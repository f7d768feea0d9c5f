#include "tools/rec/rounds.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/common/progress.h"

#define SHOWING_PERIOD PMU_MILLISECONDS(100)

enum {
    MOST_NAMED_FAILURES = 10
};

void pmu_rounds_init(struct pmu_rounds *rounds, const struct pmu_rec_settings *settings)
{
    *rounds = (struct pmu_rounds){settings, .shows_progress = isatty(STDERR_FILENO) &&
                                                              !settings->is_quiet &&
                                                              pmu_rec_has_rounds(settings) &&
                                                              !settings->capture.counting.interval};
    pmu_vec_extend_to(&rounds->combinations, pmu_suite_size(&settings->suite));
    for (uint32_t i = 0; i < rounds->combinations.count; i++)
        pmu_vec_push(&rounds->order, i);
    srand48((long)pmu_monotonic_time());
}

void pmu_rounds_deinit(struct pmu_rounds *rounds)
{
    pmu_rounds_wipe_progress(rounds);
    pmu_each (combination, &rounds->combinations)
        pmu_buffer_deinit(&combination->warmup_times);
    pmu_vec_deinit(&rounds->combinations);
    pmu_vec_deinit(&rounds->order);
}

// ---- Progress ----

static double round_count(const struct pmu_rounds *rounds)
{
    return (double)rounds->settings->warmups + (double)rounds->settings->repeats;
}

// A combination that has had no turn is taken to last as long as the average turn.
static double seconds_left(const struct pmu_rounds *rounds)
{
    double spent = 0, left = 0;
    pmu_each (one, &rounds->combinations)
        spent += (double)one->time;
    pmu_each (one, &rounds->combinations)
        left +=
            (round_count(rounds) - (double)one->turns) *
            (one->turns ? (double)one->time / (double)one->turns : spent / (double)rounds->turns);
    return ceil(left / PMU_NANOSECONDS_PER_SECOND);
}

static void put_time_left(struct pmu_buffer *line, double seconds)
{
    if (seconds < 100)
        pmu_putf(line, ", about %.0f s left", seconds);
    else if (seconds < 100 * 60)
        pmu_putf(line, ", about %.0f min left", seconds / 60);
    else
        pmu_putf(line, ", about %.1f h left", seconds / 3600);
}

// The cursor stays at the end of the line, so that the command's output does not overwrite it.
static void show_progress(struct pmu_rounds *rounds)
{
    const struct pmu_rec_settings *settings = rounds->settings;
    uint64_t size = rounds->order.count, failures = 0;
    PMU_AUTO_BUFFER line = {0};
    pmu_putf(&line, "%s %" PRIu64 " of %" PRIu64, rounds->is_warmup ? "warm-up" : "run",
             rounds->turns + 1 - (rounds->is_warmup ? 0 : settings->warmups * size),
             (rounds->is_warmup ? settings->warmups : settings->repeats) * size);
    pmu_each (one, &rounds->combinations)
        failures += one->failed_runs;
    if (failures)
        pmu_putf(&line, ", %" PRIu64 " failed", failures);
    if (rounds->turns)
        put_time_left(&line, seconds_left(rounds));
    fprintf(stderr, PMU_WIPE_LINE "pmu-rec: %s ", pmu_buffer_text(&line));
    rounds->is_shown = true;
    rounds->next_showing = pmu_monotonic_time() + SHOWING_PERIOD;
}

void pmu_rounds_wipe_progress(struct pmu_rounds *rounds)
{
    if (rounds->is_shown)
        fputs(PMU_WIPE_LINE, stderr);
    rounds->is_shown = false;
}

// ---- Turns ----

// One step of a Fisher-Yates shuffle.
static uint32_t draw_combination(struct pmu_rounds *rounds)
{
    uint32_t *order = rounds->order.at;
    size_t next = (size_t)(rounds->turns % rounds->order.count);
    size_t drawn = next + (size_t)(drand48() * (double)(rounds->order.count - next));
    uint32_t combination = order[drawn];
    order[drawn] = order[next];
    return order[next] = combination;
}

bool pmu_rounds_next(struct pmu_rounds *rounds)
{
    uint64_t now = pmu_monotonic_time(), round = rounds->turns / rounds->order.count;
    if (rounds->turns) {
        rounds->combinations.at[rounds->combination].turns++;
        rounds->combinations.at[rounds->combination].time += now - rounds->turn_start;
    }
    if ((double)round >= round_count(rounds))
        return false;
    rounds->is_warmup = round < rounds->settings->warmups;
    rounds->combination = draw_combination(rounds);
    rounds->turn_start = now;
    // A line that is skipped would stand, out of date, for as long as this turn lasts.
    const struct pmu_combination *next = &rounds->combinations.at[rounds->combination];
    if (rounds->shows_progress &&
        (!next->turns || now + next->time / next->turns >= rounds->next_showing))
        show_progress(rounds);
    rounds->turns++;
    return true;
}

void pmu_rounds_describe(struct pmu_rounds *rounds, struct pmu_run *run)
{
    const struct pmu_suite *suite = &rounds->settings->suite;
    struct pmu_combination *combination = &rounds->combinations.at[rounds->combination];
    pmu_each (parameter, suite)
        pmu_run_set_tag(run, parameter->name,
                        pmu_suite_value(suite, rounds->combination, parameter));
    if (suite->count)
        pmu_run_set_fact(run, PMU_FACT_COMBINATION, "%u", rounds->combination + 1);
    if (combination->runs++ == 0 && combination->warmup_times.count)
        pmu_run_set_fact(run, "warmup_elapsed", "%s", pmu_buffer_text(&combination->warmup_times));
    if (pmu_rec_has_rounds(rounds->settings))
        pmu_run_set_fact(run, PMU_FACT_ROUND, "%" PRIu64, combination->runs);
}

void pmu_rounds_count_failure(struct pmu_rounds *rounds, int status)
{
    struct pmu_combination *combination = &rounds->combinations.at[rounds->combination];
    if (combination->failed_runs++ == 0)
        combination->failed_status = status;
}

void pmu_rounds_warn(const struct pmu_rounds *rounds, struct pmu_notes *notes)
{
    const struct pmu_suite *suite = &rounds->settings->suite;
    PMU_AUTO_BUFFER text = {0};
    size_t failed = 0;
    for (size_t i = 0; suite->count && i < rounds->combinations.count; i++) {
        const struct pmu_combination *one = &rounds->combinations.at[i];
        if (!one->failed_runs || ++failed > MOST_NAMED_FAILURES)
            continue;
        PMU_AUTO_FREE char *label = pmu_suite_label(suite, i);
        pmu_putf(&text, "%s%s in %" PRIu64 " of %" PRIu64 " (exit status %d)",
                 text.count ? ", " : "", label, one->failed_runs, one->runs, one->failed_status);
    }
    if (failed > MOST_NAMED_FAILURES)
        pmu_putf(&text, " and %zu more; 'pmu-cat --info' shows each run",
                 failed - MOST_NAMED_FAILURES);
    if (failed)
        pmu_notes_warn(notes, "runs failed: %s", pmu_buffer_text(&text));
}
