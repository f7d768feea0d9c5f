#include "libtrace/aggregate/runs.h"

#include "libtrace/base/search.h"

static const double longest_seconds = 1e9;

const char *const pmu_noted_facts[] = {PMU_FACT_CPU,         PMU_FACT_CPUID,    PMU_FACT_SMT,
                                       PMU_FACT_SYSTEM_WIDE, PMU_FACT_SALVAGED, NULL};

static const char *const kept_facts[] = {
    PMU_FACT_CPUID,         PMU_FACT_SMT,       PMU_FACT_SYSTEM_WIDE, PMU_FACT_CPUS,
    PMU_FACT_SOCKET_OF_CPU, PMU_FACT_REPEATS,   PMU_FACT_ELAPSED,     PMU_FACT_ELAPSED_SPREAD,
    PMU_FACT_COMBINATION,   PMU_FACT_TITLE_TAGS};

static void group_deinit(struct pmu_run_group *group)
{
    pmu_vec_deinit(&group->events);
    pmu_vec_deinit(&group->losses);
    pmu_vec_deinit(&group->tags);
    pmu_vec_deinit(&group->facts);
}

void pmu_run_table_deinit(struct pmu_run_table *table)
{
    pmu_each (group, &table->groups)
        group_deinit(group);
    pmu_vec_deinit(&table->groups);
    pmu_strings_deinit(&table->texts);
}

struct pmu_run_group *pmu_run_table_add_group(struct pmu_run_table *table)
{
    pmu_vec_push(&table->groups, (struct pmu_run_group){.runs = 1});
    return &table->groups.at[table->groups.count - 1];
}

void pmu_run_table_add_event(struct pmu_run_table *table, struct pmu_run_group *group,
                             struct pmu_span event)
{
    pmu_vec_push(&group->events, pmu_strings_intern(&table->texts, event));
}

bool pmu_run_group_has_event(const struct pmu_run_group *group, uint32_t event)
{
    pmu_each (own, &group->events)
        if (*own == event)
            return true;
    return false;
}

uint64_t *pmu_run_table_loss(struct pmu_run_table *table, struct pmu_run_group *group,
                             struct pmu_span reason)
{
    struct pmu_run_loss loss = {pmu_strings_keep(&table->texts, reason)};
    size_t at = PMU_FIRST_WHERE(i, group->losses.count,
                                strcmp(group->losses.at[i].reason, loss.reason) >= 0);
    if (at == group->losses.count || group->losses.at[at].reason != loss.reason) {
        pmu_vec_push(&group->losses, loss);
        struct pmu_run_loss *place = &group->losses.at[at];
        memmove(place + 1, place, (group->losses.count - at - 1) * sizeof(loss));
        *place = loss;
    }
    return &group->losses.at[at].amount;
}

void pmu_run_table_add_losses(struct pmu_run_table *table, struct pmu_run_group *group,
                              const struct pmu_run_group *other)
{
    pmu_each (loss, &other->losses)
        *pmu_run_table_loss(table, group, pmu_span_of(loss->reason)) += loss->amount;
}

void pmu_run_table_set(struct pmu_run_table *table, pmu_run_properties *properties,
                       struct pmu_span key, struct pmu_span value)
{
    struct pmu_run_property property = {pmu_strings_keep(&table->texts, key),
                                        pmu_strings_keep(&table->texts, value)};
    pmu_each (known, properties) {
        if (known->key == property.key) {
            *known = property;
            return;
        }
    }
    pmu_vec_push(properties, property);
}

const char *pmu_run_property(const pmu_run_properties *properties, const char *key)
{
    pmu_each (property, properties)
        if (strcmp(property->key, key) == 0)
            return property->value;
    return NULL;
}

bool pmu_run_table_has_tag(const struct pmu_run_table *table, const char *key)
{
    pmu_each (group, &table->groups)
        if (pmu_run_property(&group->tags, key))
            return true;
    return false;
}

static bool read_nanoseconds(const struct pmu_run *run, const char *fact, uint64_t *nanoseconds)
{
    double seconds;
    if (!pmu_run_fact_real(run, fact, &seconds) || seconds < 0 || seconds >= longest_seconds)
        return false;
    *nanoseconds = (uint64_t)llround(seconds * 1e9);
    return true;
}

struct pmu_run_group *pmu_run_table_add_run(struct pmu_run_table *table, const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    struct pmu_run_group *group = pmu_run_table_add_group(table);
    group->is_timed = read_nanoseconds(run, PMU_FACT_ELAPSED, &group->elapsed_ns);
    read_nanoseconds(run, PMU_FACT_WINDOW_START, &group->start_ns);
    const char *source = pmu_run_fact(run, PMU_FACT_SOURCE);
    if (source && strcmp(source, "folded") == 0)
        group->flags |= PMU_RUNS_LACK_SAMPLES;
    if (pmu_run_fact(run, PMU_FACT_INTERRUPTED))
        group->flags |= PMU_RUNS_INTERRUPTED;
    pmu_each (remark, &catalog->remarks)
        if (remark->kind == PMU_REMARK_TAG && remark->key)
            pmu_run_table_set(table, &group->tags, catalog->strings.at[remark->key],
                              pmu_strings_get(&catalog->strings, remark->value));
    pmu_each (loss, &catalog->losses) {
        struct pmu_span reason = pmu_strings_get(&catalog->strings, loss->reason);
        if (loss->amount && !pmu_is_total_of_filter(reason) &&
            !pmu_span_starts(reason, PMU_WHOLE_RUN_NOTE))
            *pmu_run_table_loss(table, group, reason) += loss->amount;
    }
    const char *slice = pmu_run_fact(run, PMU_FACT_SLICE);
    if (slice)
        pmu_run_table_set(table, &group->tags, pmu_span_of(PMU_SLICE_TAG), pmu_span_of(slice));
    for (size_t i = 0; i < PMU_COUNT_OF(kept_facts); i++) {
        const char *value = pmu_run_fact(run, kept_facts[i]);
        if (value)
            pmu_run_table_set(table, &group->facts, pmu_span_of(kept_facts[i]), pmu_span_of(value));
    }
    for (pmu_id id = 1; id < catalog->events.count; id++) {
        const struct pmu_event *event = &catalog->events.at[id];
        if (event->kind == PMU_EVENT_SAMPLED && !pmu_run_lacks_event(run, id))
            pmu_run_table_add_event(table, group, pmu_strings_get(&catalog->strings, event->name));
    }
    return group;
}

static void copy_properties(struct pmu_run_table *table, pmu_run_properties *copy,
                            const pmu_run_properties *properties)
{
    pmu_each (property, properties)
        pmu_run_table_set(table, copy, pmu_span_of(property->key), pmu_span_of(property->value));
}

struct pmu_run_group *pmu_run_table_add_copy(struct pmu_run_table *table,
                                             const struct pmu_run_table *from,
                                             const struct pmu_run_group *group)
{
    struct pmu_run_group *copy = pmu_run_table_add_group(table);
    *copy = (struct pmu_run_group){group->runs,     group->certainty, group->flags,
                                   group->is_timed, group->start_ns,  group->elapsed_ns};
    copy->counted_ns = group->counted_ns;
    copy->kind = group->kind;
    pmu_each (event, &group->events)
        pmu_run_table_add_event(table, copy, pmu_strings_get(&from->texts, *event));
    pmu_run_table_add_losses(table, copy, group);
    copy_properties(table, &copy->tags, &group->tags);
    copy_properties(table, &copy->facts, &group->facts);
    table->is_inferred |= from->is_inferred;
    return copy;
}

void pmu_run_table_keep(struct pmu_run_table *table, const bool *is_kept)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->groups.count; i++) {
        if (is_kept[i])
            table->groups.at[kept++] = table->groups.at[i];
        else
            group_deinit(&table->groups.at[i]);
    }
    table->groups.count = kept;
}
