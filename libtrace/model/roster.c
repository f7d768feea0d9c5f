#include "libtrace/model/roster.h"

static const double longest_seconds = 1e9;

static void group_deinit(struct pmu_run_group *group)
{
    pmu_vec_deinit(&group->events);
    pmu_vec_deinit(&group->tags);
}

void pmu_roster_deinit(struct pmu_roster *roster)
{
    pmu_each (group, &roster->groups)
        group_deinit(group);
    pmu_vec_deinit(&roster->groups);
    pmu_strings_deinit(&roster->texts);
}

static const char *keep_text(struct pmu_roster *roster, struct pmu_span text)
{
    uint32_t id = pmu_strings_intern(&roster->texts, text);
    return pmu_strings_get(&roster->texts, id).at;
}

struct pmu_run_group *pmu_roster_add_group(struct pmu_roster *roster)
{
    pmu_vec_push(&roster->groups, (struct pmu_run_group){.runs = 1});
    return &roster->groups.at[roster->groups.count - 1];
}

void pmu_roster_add_event(struct pmu_roster *roster, struct pmu_run_group *group,
                          struct pmu_span event)
{
    const char *name = keep_text(roster, event);
    pmu_each (known, &group->events)
        if (*known == name)
            return;
    pmu_vec_push(&group->events, name);
}

void pmu_roster_set_tag(struct pmu_roster *roster, struct pmu_run_group *group, struct pmu_span key,
                        struct pmu_span value)
{
    struct pmu_run_tag tag = {keep_text(roster, key), keep_text(roster, value)};
    pmu_each (known, &group->tags) {
        if (known->key == tag.key) {
            *known = tag;
            return;
        }
    }
    pmu_vec_push(&group->tags, tag);
}

bool pmu_run_group_has_event(const struct pmu_run_group *group, const char *name)
{
    pmu_each (event, &group->events)
        if (strcmp(*event, name) == 0)
            return true;
    return false;
}

const char *pmu_run_group_tag(const struct pmu_run_group *group, const char *key)
{
    pmu_each (tag, &group->tags)
        if (strcmp(tag->key, key) == 0)
            return tag->value;
    return NULL;
}

bool pmu_roster_has_tag(const struct pmu_roster *roster, const char *key)
{
    pmu_each (group, &roster->groups)
        if (pmu_run_group_tag(group, key))
            return true;
    return false;
}

static bool has_column(const struct pmu_table *table, const char *name)
{
    size_t column;
    return pmu_table_find_column(table, name, &column);
}

// Leaves out those that are columns of `table`, if that is not NULL.
static void take_tags(struct pmu_roster *roster, struct pmu_run_group *group,
                      const struct pmu_run *run, const struct pmu_table *table)
{
    pmu_each (remark, &run->catalog.remarks) {
        const char *key = pmu_text(&run->catalog, remark->key);
        if (remark->kind == PMU_REMARK_TAG && *key && !(table && has_column(table, key)))
            pmu_roster_set_tag(roster, group, pmu_span_of(key),
                               pmu_span_of(pmu_text(&run->catalog, remark->value)));
    }
}

static bool read_nanoseconds(const struct pmu_run *run, const char *fact, uint64_t *nanoseconds)
{
    double seconds;
    if (!pmu_run_fact_real(run, fact, &seconds) || seconds < 0 || seconds >= longest_seconds)
        return false;
    *nanoseconds = (uint64_t)llround(seconds * 1e9);
    return true;
}

void pmu_roster_add_run(struct pmu_roster *roster, const struct pmu_run *run)
{
    struct pmu_run_group *group = pmu_roster_add_group(roster);
    group->is_timed = read_nanoseconds(run, PMU_FACT_ELAPSED, &group->elapsed_ns);
    read_nanoseconds(run, PMU_FACT_WINDOW_START, &group->start_ns);
    take_tags(roster, group, run, NULL);
    for (pmu_id id = 1; id < run->catalog.events.count; id++) {
        const struct pmu_event *event = &run->catalog.events.at[id];
        if (event->kind == PMU_EVENT_SAMPLED && !pmu_run_lacks_event(run, id))
            pmu_roster_add_event(roster, group, pmu_span_of(pmu_text(&run->catalog, event->name)));
    }
}

// Of events and tags, only those that the table still has, and `exit`.
static void add_group_of_table(struct pmu_roster *roster, const struct pmu_run_group *noted,
                               const struct pmu_table *table, const struct pmu_run *carrier)
{
    struct pmu_run_group *group = pmu_roster_add_group(roster);
    *group =
        (struct pmu_run_group){noted->runs, noted->is_timed, noted->start_ns, noted->elapsed_ns};
    pmu_each (event, &noted->events)
        if (has_column(table, *event))
            pmu_roster_add_event(roster, group, pmu_span_of(*event));
    pmu_each (tag, &noted->tags)
        if (has_column(table, tag->key) || strcmp(tag->key, PMU_TAG_EXIT) == 0)
            pmu_roster_set_tag(roster, group, pmu_span_of(tag->key), pmu_span_of(tag->value));
    take_tags(roster, group, carrier, table);
}

void pmu_roster_add_table(struct pmu_roster *roster, const struct pmu_table *table,
                          const struct pmu_run *carrier)
{
    PMU_AUTO_ROSTER noted = {0};
    PMU_AUTO_POOLS pools = {0};
    if (!pmu_roster_read_notes(&noted, &table->notes) ||
        !pmu_roster_find_pools(&noted, table, &pools)) {
        roster->has_gaps = true;
        return;
    }
    pmu_each (group, &noted.groups)
        add_group_of_table(roster, group, table, carrier);
}

void pmu_roster_keep(struct pmu_roster *roster, const bool *is_kept)
{
    size_t kept = 0;
    for (size_t i = 0; i < roster->groups.count; i++) {
        if (is_kept[i])
            roster->groups.at[kept++] = roster->groups.at[i];
        else
            group_deinit(&roster->groups.at[i]);
    }
    roster->groups.count = kept;
}

void pmu_pools_deinit(struct pmu_pools *pools)
{
    pmu_vec_deinit(&pools->of_group);
    pmu_vec_deinit(&pools->of_row);
}

bool pmu_roster_find_pools(const struct pmu_roster *roster, const struct pmu_table *table,
                           struct pmu_pools *pools)
{
    PMU_AUTO_VEC(size_t) columns = {0};
    for (size_t column = 0; column < table->columns.count; column++)
        if (table->columns.at[column].role == PMU_COLUMN_KEY &&
            pmu_roster_has_tag(roster, table->columns.at[column].name))
            pmu_vec_push(&columns, column);

    // No text is empty, so ids count from 1.
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings known = {0};
    PMU_AUTO_BUFFER values = {0};
    pmu_put_char(&values, '\0');
    pmu_each (group, &roster->groups) {
        values.count = 1;
        pmu_each (column, &columns) {
            const char *value = pmu_run_group_tag(group, table->columns.at[*column].name);
            pmu_put(&values, value ? value : "");
            pmu_put_char(&values, '\0');
        }
        uint32_t id = pmu_strings_intern(&known, pmu_buffer_span(&values));
        pmu_vec_push(&pools->of_group, id - 1);
        pools->count = PMU_MAX(pools->count, (size_t)id);
    }
    for (size_t row = 0; row < table->row_count; row++) {
        values.count = 1;
        pmu_each (column, &columns) {
            pmu_put_cell(&values, pmu_table_row(table, row)[*column]);
            pmu_put_char(&values, '\0');
        }
        uint32_t id = pmu_strings_find(&known, pmu_buffer_span(&values));
        if (id == PMU_NOT_FOUND)
            return false;
        pmu_vec_push(&pools->of_row, id - 1);
    }
    return true;
}

bool pmu_pools_sift_rows(const struct pmu_pools *pools, const struct pmu_roster *roster,
                         const bool *keeps_group, bool *keeps_row)
{
    struct verdict {
        bool keeps_runs, keeps_samples, drops_samples;
    };
    PMU_AUTO_FREE struct verdict *verdicts = pmu_alloc(pools->count, sizeof(*verdicts));
    for (size_t group = 0; group < pools->of_group.count; group++) {
        struct verdict *verdict = &verdicts[pools->of_group.at[group]];
        bool has_samples = roster->groups.at[group].events.count > 0;
        verdict->keeps_runs |= keeps_group[group];
        verdict->keeps_samples |= keeps_group[group] && has_samples;
        verdict->drops_samples |= !keeps_group[group] && has_samples;
    }
    for (size_t row = 0; row < pools->of_row.count; row++) {
        struct verdict verdict = verdicts[pools->of_row.at[row]];
        if (keeps_row[row] && verdict.keeps_samples && verdict.drops_samples)
            return false;
        keeps_row[row] &= verdict.keeps_runs && !verdict.drops_samples;
    }
    return true;
}
