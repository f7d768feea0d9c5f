#include "libtrace/stages/tagger.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "libtrace/aggregate/aggregate.h"

struct tagger {
    struct pmu_sink sink;
    const struct pmu_tagger_input *input;
    uint64_t runs;
    bool has_start_time;
};

static void set_tags(struct pmu_run *run, const struct pmu_list *tags)
{
    pmu_each (tag, tags) {
        struct pmu_span key, value;
        pmu_span_cut(pmu_span_of(*tag), '=', &key, &value);
        PMU_AUTO_FREE char *name = pmu_span_copy(key);
        pmu_run_set_tag(run, name, value.at);
    }
}

// Text may name no host, and still have inodes that are this one's.
static bool may_be_of_this_host(const struct pmu_run *run)
{
    const char *host = pmu_run_tag(run, PMU_TAG_HOST);
    struct utsname system;
    if (host)
        return uname(&system) == 0 && strcmp(host, system.nodename) == 0;
    const char *source = pmu_run_fact(run, PMU_FACT_SOURCE);
    if (!source || strcmp(source, "script") != 0 || pmu_run_fact(run, PMU_FACT_SYMBOLIZED))
        return false;
    for (size_t id = 1; id < run->catalog.modules.count; id++)
        if (run->catalog.modules.at[id].inode)
            return true;
    return false;
}

// These times serve to tell whether a program has changed since, which only its own host can do.
static void date_run(struct pmu_run *run, const struct pmu_tagger_input *input)
{
    if (!input->written || pmu_run_fact(run, PMU_FACT_WRITTEN_UNTIL) || !may_be_of_this_host(run))
        return;
    if (input->created && !pmu_run_fact(run, PMU_FACT_WRITTEN_FROM))
        pmu_run_set_fact(run, PMU_FACT_WRITTEN_FROM, "%" PRIu64, input->created);
    pmu_run_set_fact(run, PMU_FACT_WRITTEN_UNTIL, "%" PRIu64, input->written);
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct tagger *tagger = PMU_OWNER(sink, struct tagger, sink);
    PMU_AUTO_FREE char *number = pmu_format("%" PRIu64, ++tagger->runs);
    pmu_run_set_tag(run, PMU_TAG_RUN, number);
    if (tagger->input->file)
        pmu_run_set_tag(run, PMU_TAG_FILE, tagger->input->file);
    else if (!pmu_run_tag(run, PMU_TAG_FILE))
        pmu_run_set_tag(run, PMU_TAG_FILE, PMU_STANDARD_INPUT_NAME);
    date_run(run, tagger->input);
    set_tags(run, tagger->input->tags);
    tagger->has_start_time = false;
    return pmu_send_begin(sink->next, run);
}

// As in perf, a recording starts with its first sample.
static bool find_start_time(struct pmu_run *run, const struct pmu_batch *batch)
{
    if (pmu_run_fact(run, PMU_FACT_START_TIME))
        return true;
    if (!pmu_batch_has(batch, PMU_FIELD_TIME) || !pmu_batch_has(batch, PMU_FIELD_EVENT))
        return false;
    uint64_t first = UINT64_MAX;
    for (size_t i = 0; i < batch->count; i++)
        if (pmu_event_has(&run->catalog, batch->event[i], PMU_FIELD_TIME))
            first = PMU_MIN(first, batch->time[i]);
    if (first != UINT64_MAX)
        pmu_run_set_fact(run, PMU_FACT_START_TIME, "%" PRIu64, first);
    return first != UINT64_MAX;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct tagger *tagger = PMU_OWNER(sink, struct tagger, sink);
    if (!tagger->has_start_time) {
        date_run(run, tagger->input);
        tagger->has_start_time = find_start_time(run, batch);
    }
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    pmu_aggregate_inherit(aggregate, run);
    return pmu_send_aggregate(sink->next, run, aggregate);
}

// The user's tags also win over those that a run gains late, such as its exit status.
static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    set_tags(run, PMU_OWNER(sink, struct tagger, sink)->input->tags);
    return pmu_send_end(sink->next, run);
}

struct pmu_sink *pmu_tagger_create(const struct pmu_tagger_input *input, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.begin = begin,
                                            .samples = take_samples,
                                            .aggregate = take_aggregate,
                                            .end = end,
                                            .destroy = pmu_sink_free};
    struct tagger *tagger = PMU_NEW(struct tagger);
    *tagger = (struct tagger){{&ops, next, next->wants}, input};
    return &tagger->sink;
}

static struct pmu_span without_extension(struct pmu_span path)
{
    struct pmu_span base = pmu_base_name(path);
    const char *dot = base.size > 1 ? memrchr(base.at + 1, '.', base.size - 1) : NULL;
    return dot ? pmu_span_head(path, (size_t)(dot - path.at)) : path;
}

struct pmu_span pmu_path_stem(struct pmu_span path)
{
    if (pmu_span_ends(path, ".gz") || pmu_span_ends(path, ".zst"))
        path = without_extension(path);
    return without_extension(path);
}

struct pmu_span pmu_path_tail(struct pmu_span path, size_t count)
{
    size_t start = path.size;
    while (start > 0 && (path.at[start - 1] != '/' || --count > 0))
        start--;
    return pmu_span_after(path, start);
}

// A path, and how much of it its name shows.
struct naming {
    struct pmu_span path;
    size_t components;
    bool has_extension;
};

static struct pmu_span name_of(const struct naming *naming)
{
    return pmu_path_tail(naming->has_extension ? naming->path : pmu_path_stem(naming->path),
                         naming->components);
}

// Who shares a name.
struct sharers {
    const struct naming *first;
    bool paths_differ, stems_differ;
};

// Shows more of each path that shares its name with a different one. Tells whether any did.
static bool lengthen_shared_names(struct naming *namings, size_t count)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings names = {0};
    PMU_AUTO_FREE struct sharers *sharers = pmu_alloc(count + 1, sizeof(*sharers));
    for (const struct naming *naming = namings; naming < namings + count; naming++) {
        struct sharers *group = &sharers[pmu_strings_intern(&names, name_of(naming))];
        if (!group->first)
            group->first = naming;
        group->paths_differ |= !pmu_span_equal(group->first->path, naming->path);
        group->stems_differ |=
            !pmu_span_equal(pmu_path_stem(group->first->path), pmu_path_stem(naming->path));
    }
    bool has_changed = false;
    for (struct naming *naming = namings; naming < namings + count; naming++) {
        const struct sharers *group = &sharers[pmu_strings_find(&names, name_of(naming))];
        if (!group->paths_differ)
            continue;
        bool has_more_folders = name_of(naming).at != naming->path.at;
        if (group->stems_differ && has_more_folders)
            naming->components++;
        else if (!naming->has_extension && !group->stems_differ)
            naming->has_extension = true;
        else
            continue;
        has_changed = true;
    }
    return has_changed;
}

void pmu_name_files(const struct pmu_list *paths, struct pmu_list *names)
{
    PMU_AUTO_FREE struct naming *namings = pmu_alloc(paths->count, sizeof(*namings));
    for (size_t i = 0; i < paths->count; i++) {
        namings[i] = (struct naming){pmu_span_of(paths->at[i]), 1};
        pmu_span_take(&namings[i].path, "./");
        while (namings[i].path.size > 1 && pmu_span_ends(namings[i].path, "/"))
            namings[i].path.size--;
    }
    while (lengthen_shared_names(namings, paths->count))
        ;
    for (size_t i = 0; i < paths->count; i++)
        pmu_list_add(names, name_of(&namings[i]));
}
