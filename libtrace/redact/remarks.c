// What is said about a run: its tags, facts, warnings and losses.
#include <inttypes.h>

#include "libtrace/aggregate/slices.h"
#include "libtrace/redact/copy.h"
#include "libtrace/redact/redactor.h"

// A fact "redacted(KIND)" says how many things of that kind were left out.
#define DROPPED_FACT "redacted("
#define TRACE_WARNING_FACT "trace_warning_*"

// They describe the hardware, or are measurements.
static const char kept_facts[] = PMU_FACT_SOURCE
    " " PMU_FACT_ARCH " " PMU_FACT_CPU " " PMU_FACT_CPUID " " PMU_FACT_CPUS " " PMU_FACT_SMT
    " " PMU_FACT_CORE_OF_CPU " " PMU_FACT_SOCKET_OF_CPU " " PMU_FACT_SYSTEM_WIDE
    " " PMU_FACT_START_TIME " " PMU_FACT_ELAPSED " " PMU_FACT_WINDOW_START " " PMU_FACT_USER_TIME
    " " PMU_FACT_SYSTEM_TIME " " PMU_FACT_REPEATS " " PMU_FACT_MAX_RSS " " PMU_FACT_ROUND
    " " PMU_FACT_COMBINATION " " PMU_FACT_SLICE
    " cpus_available total_memory_kb caches cache_line_size hybrid_cpus cpu_pmu_capabilities"
    " pmu_capabilities measured_cpus sample_duration elapsed_spread_pct passes call_count"
    " cpu_type cpu_clock interrupted late_records overhead_pct unsampled_elapsed warmup_elapsed";

// What follows the number of a version is up to whoever built it.
static const char version_facts[] = PMU_FACT_KERNEL " perf_version";

// An archive gains no lines or code that its maker chose not to store.
void pmu_read_facts(struct pmu_copy *copy)
{
    const char *arch = pmu_run_fact(copy->from, PMU_FACT_ARCH);
    const char *level = pmu_run_fact(copy->from, PMU_FACT_SYMBOLIZED);
    copy->is_64_bit = arch && strstr(arch, "64");
    copy->keeps_lines = !level || !pmu_is_listed(level, "names");
    copy->keeps_code = !level || !pmu_is_listed(level, "names lines");
}

// The tag that a redacted run had before it was read under its file's name; else NULL.
static const char *stored_file_tag(const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    pmu_each (remark, &catalog->remarks) {
        if (remark->kind == PMU_REMARK_HISTORY)
            break;
        if (remark->kind == PMU_REMARK_TAG &&
            strcmp(pmu_text(catalog, remark->key), PMU_TAG_FILE) == 0)
            return pmu_run_fact(run, PMU_FACT_REDACTED) ? pmu_text(catalog, remark->value) : NULL;
    }
    return NULL;
}

static void copy_tags(struct pmu_copy *copy, uint64_t run_number, bool is_one_file)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    PMU_AUTO_FREE char *number = pmu_format("%" PRIu64, run_number);
    pmu_run_set_tag(copy->to, PMU_TAG_RUN, number);
    const char *file =
        is_one_file ? stored_file_tag(copy->from) : pmu_run_tag(copy->from, PMU_TAG_FILE);
    if (file && strcmp(file, PMU_STANDARD_INPUT_NAME) != 0)
        pmu_run_set_tag(copy->to, PMU_TAG_FILE, pmu_redact_tag(copy->texts, PMU_TAG_FILE, file));
    const char *title_tags = pmu_run_fact(copy->from, PMU_FACT_TITLE_TAGS);
    for (pmu_id id = 1; id < catalog->remarks.count; id++) {
        const struct pmu_remark *tag = &catalog->remarks.at[id];
        const char *key = pmu_text(catalog, tag->key);
        if (tag->kind != PMU_REMARK_TAG || !pmu_run_remark_holds(copy->from, id) ||
            pmu_is_listed(key, PMU_TAG_RUN " " PMU_TAG_FILE))
            continue;
        const char *value = pmu_text(catalog, tag->value);
        // A title may be the workload's output. Only its stand-in is kept, to tell runs apart.
        if (!pmu_is_title_tag(title_tags, key))
            pmu_run_set_tag(copy->to, pmu_redact_text(copy->texts, PMU_TEXT_TAG, key),
                            pmu_redact_tag(copy->texts, key, value));
        else if (strcmp(key, PMU_TAG_TITLE) == 0)
            pmu_run_set_title_tag(copy->to, key, pmu_redact_tag(copy->texts, key, value));
        else
            pmu_count_dropped(copy, "tags", 1);
    }
}

// False if the fact is left out.
static bool copy_fact(struct pmu_copy *copy, const char *key, const char *value)
{
    uint64_t number;
    bool is_trace_total =
        pmu_is_listed(key, "trace_*") && pmu_parse_u64(pmu_span_of(value), &number);
    if (pmu_is_listed(key, kept_facts) || is_trace_total)
        pmu_run_set_fact(copy->to, key, "%s", value);
    else if (pmu_is_listed(key, version_facts))
        pmu_run_set_fact(copy->to, key, "%.*s", (int)strspn(value, "0123456789."), value);
    else if (strcmp(key, PMU_FACT_SALVAGED) == 0)
        pmu_run_set_fact(copy->to, key, PMU_REDACTED_DAMAGE);
    else // these are made anew
        return pmu_is_listed(key, PMU_FACT_SYMBOLIZED " left_out(* " PMU_FACT_REDACTED
                                                      " " DROPPED_FACT "* " PMU_FACT_TITLE_TAGS);
    return true;
}

static void copy_facts(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    bool has_warned = false;
    for (pmu_id id = 1; id < catalog->remarks.count; id++) {
        const struct pmu_remark *remark = &catalog->remarks.at[id];
        const char *key = pmu_text(catalog, remark->key), *value = pmu_text(catalog, remark->value);
        if (remark->kind == PMU_REMARK_TAG || !pmu_run_remark_holds(copy->from, id) ||
            pmu_has_hash_of_filter(key, value))
            continue;
        if (remark->kind == PMU_REMARK_HISTORY) {
            pmu_count_dropped(copy, "history", strcmp(value, PMU_REDACTION_HISTORY) != 0);
        } else if (remark->kind == PMU_REMARK_WARNING ||
                   (*value && pmu_is_listed(key, TRACE_WARNING_FACT))) {
            pmu_count_dropped(copy, "warnings", strcmp(value, PMU_REDACTED_WARNING) != 0);
            has_warned = true;
        } else if (!copy_fact(copy, key, value)) {
            pmu_count_dropped(copy, "facts", 1);
        }
    }
    for (pmu_id event = 1; event < catalog->events.count; event++)
        if (pmu_run_lacks_event(copy->from, event))
            pmu_run_leave_out_event(copy->to, event);
    pmu_run_set_fact(copy->to, PMU_FACT_SYMBOLIZED, "%s",
                     copy->keeps_code    ? "code"
                     : copy->keeps_lines ? "lines"
                                         : "names");
    if (has_warned)
        pmu_run_warn(copy->to, PMU_REDACTED_WARNING);
}

// Adds to the totals of an earlier redaction.
static void store_dropped(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes totals = {0};
    uint64_t total;
    pmu_each (remark, &catalog->remarks) {
        const char *key = pmu_text(catalog, remark->key);
        if (remark->kind == PMU_REMARK_FACT && pmu_is_listed(key, DROPPED_FACT "*") &&
            pmu_parse_u64(catalog->strings.at[remark->value], &total))
            pmu_notes_add(&totals, key, total);
    }
    pmu_each (note, &copy->dropped) {
        PMU_AUTO_FREE char *key = pmu_format(DROPPED_FACT "%s)", note->key);
        pmu_notes_add(&totals, key, note->total);
    }
    pmu_run_set_fact(copy->to, PMU_FACT_REDACTED, "1");
    pmu_each (note, &totals)
        pmu_run_set_fact(copy->to, note->key, "%" PRIu64, note->total);
}

void pmu_copy_remarks(struct pmu_copy *copy, uint64_t run_number, bool is_one_file)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    copy_tags(copy, run_number, is_one_file);
    copy_facts(copy);
    pmu_each (loss, &catalog->losses)
        if (!pmu_has_hash_of_filter(pmu_text(catalog, loss->reason), ""))
            pmu_run_add_loss(copy->to, pmu_text(catalog, loss->reason), loss->event, loss->amount);
    store_dropped(copy);
}
