#include "formats/write/table/footer.h"

#include <ctype.h>

#include "formats/metrics/load.h"
#include "formats/write/table/numbers.h"
#include "libtrace/aggregate/run_notes.h"
#include "libtrace/aggregate/slices.h"

enum {
    MOST_SUBJECTS = 3 // that one warning lists
};

// A smaller share of the input is not worth a sentence.
static const double least_percent = 1;

// What to say of the notes with this key, whatever subject they have in brackets. Their totals are
// added up, and take the place of the @.
struct wording {
    const char *key;
    const char *sentence;
    const char *whole; // the total that this one is shown as a share of, or NULL
    bool is_outside;   // of that total
};

static const struct wording wordings[] = {
    {"lost", "Records lost while recording: @."},
    {"throttled", "Times that the kernel paused sampling: @."},
    {"unsymbolized", "@ of the samples have no function name.", "samples"},
    {"truncated_chains", "@ of the samples have a truncated call chain.", "samples"},
    {"samples_with_hidden_frames", "Frames are hidden in @ of the samples.", "samples"},
    {"filtered_out", "Filters left out @ of the samples.", "samples", true},
    {"runs_filtered_out", "Runs that filters left out: @."},
    {"samples_elsewhere", "@ of the samples are in other functions.", "samples"},
    {"stacks_dropped", "@ of the branch stacks could not be used.", "stacks", true},
    {"entries_dropped", "@ of the branch entries could not be used.", "branches", true},
    {"ranges_dropped", "@ of the ranges could not be used.", "ranges", true},
    {"ranges_without_code", "The code of @ of the ranges is not at hand.", "ranges"},
    {"branches_of_unknown_kind", "@ of the branches are of unknown kind.", "branches"},
    {"costs", "Costs are @."},
    {"rows_cut", "Rows not shown: @."},
    {"functions_cut", "Functions not shown: @."},
    {"core_types", "Core types are added up: @."},
    {"weighted", "Counts are weighted @."},
    {"intervals", "Intervals are @."},
    {"callees", "Callees count @."},
    {"latency", "There is no latency, as the branch entries carry no cycles."},
    {"lined_up", "Rows are lined up @."},
    {"without_code", "Without the code, @."},
    {"table_keys", "Rows of the input are told apart by @."},
    {"table_parts", "Rows that differ only in @ are parts of one run."},
    {"table_repeats", "Rows that differ only in @ are averaged."},
    {"table_elapsed", "The elapsed time is the column @."},
    {"model", "Formulas are those of @."},
    {"models_by_event_names", "The CPU is not known; the formulas are those of @."},
};

// The first line has these, or they are details.
static const char quiet_keys[] =
    "runs samples stacks event cpu_desc total exact_samples exact_pct impossible_samples "
    "impossible_pct branches branches_not_taken range_starts "
    "ranges ranges_timed ranges_untimed timed_cycles function_own "
    "function_children sampled_pct_of_count summary_rows trace_branches_skipped unknown_records "
    "unknown_features skipped_records counts_included_in_others embedded period callers_of "
    "callees_of latency_event interval confidence counts_filtered_out stack_dumps_dropped";

void pmu_put_note(struct pmu_buffer *out, const struct pmu_note *note,
                  void (*put_text)(struct pmu_buffer *, struct pmu_span))
{
    put_text(out, pmu_span_of(note->key));
    pmu_put(out, ": ");
    if (note->kind == PMU_NOTE_TOTAL)
        pmu_put_grouped(out, note->total);
    else
        put_text(out, pmu_span_of(note->text));
}

// Only the next tool needs these.
static bool is_for_tools(const char *key)
{
    struct pmu_span name, subject;
    pmu_span_cut(pmu_span_of(key), '(', &name, &subject);
    return pmu_is_run_note(key) || pmu_is_whole_run_note(key) ||
           pmu_is_among(name, "events cpuid threads_per_core system_wide timed_runs counts "
                              "elapsed_ns unit namesake total_samples");
}

static struct pmu_span name_of(const struct pmu_note *note)
{
    return pmu_span(note->key, strcspn(note->key, "("));
}

static const char *text_of(const struct pmu_notes *notes, const char *key)
{
    const struct pmu_note *note = pmu_notes_find(notes, key);
    return note && *note->text ? note->text : NULL;
}

static struct pmu_buffer *next_item(struct pmu_buffer *line)
{
    pmu_put(line, line->count ? ", " : "");
    return line;
}

static void put_counted(struct pmu_buffer *line, uint64_t count, const char *thing)
{
    pmu_put_grouped(next_item(line), count);
    pmu_putf(line, " %s%s", thing, count == 1 ? "" : "s");
}

// An Arm CPU has no brand string, but its id tells the model.
static void put_arm_cpu(struct pmu_buffer *line, const char *cpuid)
{
    if (!cpuid || !pmu_span_starts(pmu_span_of(cpuid), "0x"))
        return;
    PMU_AUTO_DEFINITIONS definitions = {0};
    pmu_error_destroy(pmu_load_builtin_metrics(&definitions));
    const struct pmu_cpu_model *model = pmu_cpu_model_find(&definitions, cpuid);
    if (model)
        pmu_putf(next_item(line), "on %s (%s)", pmu_cpu_model_name(model), cpuid);
}

static void put_summary(struct pmu_buffer *line, const struct pmu_notes *notes)
{
    uint64_t runs = pmu_notes_total(notes, PMU_RUNS_NOTE);
    const char *cpu = text_of(notes, PMU_FACT_CPU);
    const char *events = text_of(notes, "event") ?: text_of(notes, "events");
    if (pmu_notes_find(notes, "stacks"))
        put_counted(line, pmu_notes_total(notes, "stacks"), "branch stack");
    else if (pmu_notes_find(notes, "samples"))
        put_counted(line, pmu_notes_total(notes, "samples"), "sample");
    if (line->count && events && !strchr(events, ','))
        pmu_putf(line, " of %s", events);
    if (runs > 1 || (runs && !line->count))
        put_counted(line, runs, "run");
    if (runs && runs == pmu_notes_total(notes, PMU_TIMED_RUNS_NOTE))
        pmu_putf(next_item(line), "%.4g s%s",
                 (double)pmu_notes_total(notes, PMU_ELAPSED_NOTE) * 1e-9,
                 runs > 1 ? " in all" : "");
    if (cpu)
        pmu_putf(next_item(line), "on %s", cpu);
    else
        put_arm_cpu(line, text_of(notes, PMU_FACT_CPUID));
}

// False if the total is too small to matter.
static bool put_total(struct pmu_buffer *line, const struct pmu_notes *notes,
                      const struct wording *wording)
{
    uint64_t total = 0, whole = wording->whole ? pmu_notes_total(notes, wording->whole) : 0;
    pmu_each (note, notes)
        total += pmu_span_is(name_of(note), wording->key) ? note->total : 0;
    whole += wording->is_outside ? total : 0;
    if (!whole || total > whole) {
        pmu_put_grouped(line, total);
        return total;
    }
    double percent = 100 * (double)total / (double)whole;
    pmu_putf(line, "%.1f%%", total < whole ? fmin(percent, 99.9) : percent);
    return percent >= least_percent;
}

// False if there is nothing to say.
static bool put_sentence(struct pmu_buffer *line, const struct pmu_notes *notes,
                         const struct pmu_note *note)
{
    for (const struct wording *at = wordings; at < wordings + PMU_COUNT_OF(wordings); at++) {
        if (!pmu_span_is(name_of(note), at->key))
            continue;
        if (strcmp(at->key, "model") == 0 && text_of(notes, PMU_FACT_CPU))
            return false; // the first line names it
        struct pmu_span before, after;
        bool has_value = pmu_span_cut(pmu_span_of(at->sentence), '@', &before, &after);
        pmu_put_span(line, before);
        if (note->kind == PMU_NOTE_TEXT)
            pmu_put(line, has_value ? note->text : "");
        else if (!put_total(line, notes, at))
            return false;
        pmu_put_span(line, after);
        return true;
    }
    if (pmu_is_among(name_of(note), quiet_keys) || (note->kind == PMU_NOTE_TOTAL && !note->total))
        return false;
    struct pmu_span subjects = pmu_span_of(note->key);
    if (pmu_span_take(&subjects, "note(") && subjects.size) {
        pmu_putf(line, "%.*s: %s.", (int)subjects.size - 1, subjects.at, note->text);
        return true;
    }
    // Any other note is its own sentence, so that nothing that was dropped goes unsaid.
    pmu_put_note(line, note, pmu_put_span);
    for (size_t i = 0; i < name_of(note).size; i++)
        line->at[i] = (char)(line->at[i] == '_' ? ' ' : i ? line->at[i] : toupper(line->at[i]));
    pmu_put_char(line, '.');
    return true;
}

struct pmu_list pmu_footer_lines(const struct pmu_notes *notes, bool is_verbose)
{
    struct pmu_list lines = {0};
    PMU_AUTO_BUFFER line = {0};
    put_summary(&line, notes);
    if (line.count)
        pmu_list_add(&lines, pmu_buffer_span(&line));
    pmu_each (note, notes) {
        if (note->kind == PMU_NOTE_WARNING || is_for_tools(note->key))
            continue;
        line.count = 0;
        if (is_verbose)
            pmu_put_note(&line, note, pmu_put_span);
        if (is_verbose ||
            (put_sentence(&line, notes, note) && !pmu_list_has(&lines, pmu_buffer_text(&line))))
            pmu_list_add(&lines, pmu_buffer_span(&line));
    }
    return lines;
}

// Warnings that are alike.
struct like_warnings {
    const char *first;
    struct pmu_span message;    // of the first, after its subject
    struct pmu_buffer subjects; // the first few
    size_t count;
    bool is_uneven; // they cannot be said as a list of subjects
};

static void put_like_warnings(struct pmu_buffer *line, const struct like_warnings *like)
{
    if (like->count == 1) {
        pmu_put(line, like->first);
    } else if (like->is_uneven) {
        pmu_putf(line, "%s (and %zu like it; -v shows all)", like->first, like->count - 1);
    } else {
        pmu_put_span(line, pmu_buffer_span(&like->subjects));
        if (like->count > MOST_SUBJECTS)
            pmu_putf(line, " and %zu more", like->count - MOST_SUBJECTS);
        pmu_putf(line, ": %s", like->message.at);
    }
}

// Digits within a name, as in "threads=4" or "l2_misses", stay: they tell what a warning is about.
static void put_without_numbers(struct pmu_buffer *out, struct pmu_span message)
{
    pmu_each_word (word, message) {
        bool is_name = false;
        for (size_t i = 0; i < word.size; i++) {
            is_name |= isalpha((unsigned char)word.at[i]) && !pmu_is_digit(word.at[0]);
            if (is_name || !strchr("0123456789,.", word.at[i]))
                pmu_put_char(out, word.at[i]);
        }
        pmu_put_char(out, ' ');
    }
}

struct pmu_list pmu_warning_lines(const struct pmu_notes *notes, bool is_verbose)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings patterns = {0};
    PMU_AUTO_VEC(struct like_warnings) kinds = {0}; // by pattern
    PMU_AUTO_BUFFER text = {0};
    pmu_each (note, notes) {
        if (note->kind != PMU_NOTE_WARNING)
            continue;
        struct pmu_span whole = pmu_span_of(note->text), message = whole, before, after;
        while (!is_verbose && pmu_span_cut_text(message, ": ", &before, &after))
            message = after;
        struct pmu_span subject = pmu_span_head(whole, PMU_MAX(whole.size - message.size, 2) - 2);
        text.count = 0;
        pmu_put_char(&text, subject.size ? ':' : ' ');
        (is_verbose ? pmu_put_span : put_without_numbers)(&text, message);
        uint32_t id = pmu_strings_intern(&patterns, pmu_buffer_span(&text));
        pmu_vec_extend_to(&kinds, (size_t)id + 1);
        struct like_warnings *like = &kinds.at[id];
        if (!like->count)
            *like = (struct like_warnings){note->text, message};
        if (like->count++ < MOST_SUBJECTS)
            pmu_put_span(next_item(&like->subjects), subject);
        like->is_uneven |=
            !pmu_span_equal(message, like->message) || pmu_span_contains(subject, ": ");
    }
    struct pmu_list lines = {0};
    pmu_each (like, &kinds) {
        text.count = 0;
        if (like->count) {
            put_like_warnings(&text, like);
            pmu_list_add(&lines, pmu_buffer_span(&text));
        }
        pmu_buffer_deinit(&like->subjects);
    }
    return lines;
}

void pmu_add_warning_lines(struct pmu_list *lines, const struct pmu_notes *notes, bool is_verbose)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list warnings = pmu_warning_lines(notes, is_verbose);
    pmu_each (warning, &warnings)
        pmu_vec_push(lines, pmu_format("Warning: %s", *warning));
}
