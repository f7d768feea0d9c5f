#include "libtrace/analysis/profile/build_audit.h"

#include "libtrace/analysis/profile/namesakes.h"
#include "libtrace/model/names.h"

// Where the namesakes of one name have been seen.
struct sightings {
    uint32_t first_build; // among the audit's builds
    size_t first_input;
    bool has_other_build, has_other_input;
};

struct build_audit {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    struct pmu_strings names, builds;
    PMU_VEC(struct sightings) sightings; // by name
    size_t input;                        // the number of the run or table at hand

    // Of the run at hand.
    size_t symbols_seen;
    pmu_u32_vec bound_symbols; // whose qualifier holds for one build
    PMU_VEC(bool) is_sampled;  // by symbol; kept only once there are any of those
};

static struct build_audit *audit_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct build_audit, sink);
}

static void add_sighting(struct build_audit *audit, struct pmu_span name, struct pmu_span qualifier)
{
    uint32_t build = pmu_strings_intern(&audit->builds, pmu_build_of_qualifier(qualifier));
    if (!build)
        return;
    uint32_t id = pmu_strings_intern(&audit->names, name);
    pmu_vec_extend_to(&audit->sightings, (size_t)id + 1);
    struct sightings *seen = &audit->sightings.at[id];
    if (!seen->first_build)
        *seen = (struct sightings){build, audit->input};
    seen->has_other_build |= build != seen->first_build;
    seen->has_other_input |= audit->input != seen->first_input;
}

static void find_bound_symbols(struct build_audit *audit, const struct pmu_catalog *catalog)
{
    for (size_t *id = &audit->symbols_seen; *id < catalog->symbols.count; ++*id) {
        pmu_id qualifier = catalog->symbols.at[*id].qualifier;
        if (qualifier && pmu_build_of_qualifier(catalog->strings.at[qualifier]).size)
            pmu_vec_push(&audit->bound_symbols, (uint32_t)*id);
    }
    pmu_vec_extend_to(&audit->is_sampled, catalog->symbols.count);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct build_audit *audit = audit_of(sink);
    find_bound_symbols(audit, &run->catalog);
    if (audit->bound_symbols.count) {
        const struct pmu_naming *namings = pmu_namings_by_location(run);
        for (size_t row = 0; row < batch->count; row++)
            audit->is_sampled.at[namings[batch->location[row]].symbol] = true;
    }
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    struct build_audit *audit = audit_of(sink);
    pmu_each (note, &table->notes) {
        struct pmu_noted_namesake namesake;
        if (pmu_read_namesake(note, &namesake))
            add_sighting(audit, namesake.name, namesake.qualifier);
    }
    audit->input++;
    return pmu_send_table(sink->next, run, table);
}

static bool may_be_shown(const struct build_audit *audit, pmu_id id,
                         const struct pmu_symbol *symbol)
{
    pmu_wants wants = audit->sink.next->wants;
    if (symbol->is_data)
        return wants & PMU_FIELD(DATA_LOCATION);
    return wants & PMU_FIELD(CHAIN) || audit->is_sampled.at[id];
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct build_audit *audit = audit_of(sink);
    const struct pmu_catalog *catalog = &run->catalog;
    pmu_each (id, &audit->bound_symbols) {
        const struct pmu_symbol *symbol = &catalog->symbols.at[*id];
        if (may_be_shown(audit, *id, symbol))
            add_sighting(audit, pmu_strings_get(&catalog->strings, symbol->name),
                         catalog->strings.at[symbol->qualifier]);
    }
    audit->symbols_seen = audit->bound_symbols.count = audit->is_sampled.count = 0;
    audit->input++;
    return pmu_send_end(sink->next, run);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct build_audit *audit = audit_of(sink);
    const char *example = NULL; // the least, so that the order of the inputs does not matter
    size_t count = 0;
    for (uint32_t id = 0; id < audit->sightings.count; id++) {
        const struct sightings *seen = &audit->sightings.at[id];
        if (!seen->has_other_build || !seen->has_other_input)
            continue;
        const char *name = pmu_strings_get(&audit->names, id).at;
        if (!example || strcmp(name, example) < 0)
            example = name;
        count++;
    }
    if (example) {
        PMU_AUTO_FREE char *more =
            count > 1 ? pmu_format(" (and so for %zu more)", count - 1) : NULL;
        pmu_notes_warn(audit->notes,
                       "only their addresses tell apart the symbols named '%s'%s, so they are not "
                       "matched across the input's builds; give them other names, or build with -g",
                       example, more ? more : "");
    }
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct build_audit *audit = audit_of(sink);
    pmu_strings_deinit(&audit->names);
    pmu_strings_deinit(&audit->builds);
    pmu_vec_deinit(&audit->sightings);
    pmu_vec_deinit(&audit->bound_symbols);
    pmu_vec_deinit(&audit->is_sampled);
    free(audit);
}

struct pmu_sink *pmu_build_audit_create(struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .table = take_table,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct build_audit *audit = PMU_NEW(struct build_audit);
    audit->sink = (struct pmu_sink){&ops, next, next->wants};
    audit->notes = notes;
    return &audit->sink;
}
