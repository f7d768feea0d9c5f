#include "libtrace/stages/naming_audit.h"

#include "libtrace/aggregate/runs.h"
#include "libtrace/model/names.h"

enum {
    LONGEST_PATH = 60, // of a file that is not there; a longer one is shown by its end
    MATTERS = 100,     // one part in so many of the input can change a conclusion
    // Most of a system is stripped, so that is worth a warning only where it hides this much:
    STRIPPED_SHARE = 4, // one part in so many
    MIN_STRIPPED_SAMPLES = 100,
};

// Modules with one kind of trouble have one remedy, and share a warning.
enum trouble_kind {
    NO_FILE,
    NO_KERNEL_SYMBOLS,
    NO_JIT_MAP,
    NOT_ON_ITS_HOST,
    STRIPPED,
    UNCHECKED,
    TROUBLE_KINDS
};

static const char *const remedies[TROUBLE_KINDS] = {
    [NO_FILE] = "; give the file that ran with --exe, --symfs or --debug-dir",
    [NO_KERNEL_SYMBOLS] = "; give --kallsyms or --vmlinux, or run pmu-sym on the recording host",
    [NO_JIT_MAP] = "; JITs in pmu-rec(1) has the options that make a JIT write that map",
    [NOT_ON_ITS_HOST] = "; run pmu-sym on the recording host",
};

// What is wrong with one module, over all runs.
struct trouble {
    enum trouble_kind kind;
    uint32_t identity, verdict; // among the audit's texts
    uint64_t samples;
};

struct audit {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    struct pmu_module_choice chosen;
    // The samples of the run at hand by location, split so that the part in use stays in the cache.
    PMU_VEC(uint8_t) low_byte_at;
    struct pmu_map rest_at;
    uint64_t samples;
    struct pmu_strings texts;
    PMU_VEC(struct trouble) troubles;
    struct pmu_map trouble_of;       // by its identity and verdict, plus one
    bool hides_paths[TROUBLE_KINDS]; // in enough call chains or branches of some run
};

static struct pmu_error *count_samples(struct pmu_sink *sink, struct pmu_run *run,
                                       const struct pmu_batch *batch)
{
    struct audit *audit = PMU_OWNER(sink, struct audit, sink);
    pmu_vec_extend_to(&audit->low_byte_at, run->catalog.locations.count);
    uint8_t *low_byte_at = audit->low_byte_at.at;
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id location = batch->location[row];
        uint64_t sum = low_byte_at[location] + pmu_row_samples(batch, row);
        low_byte_at[location] = (uint8_t)sum;
        if (sum > UINT8_MAX)
            *pmu_map_slot(&audit->rest_at, location) += sum - (uint8_t)sum;
    }
    audit->samples += pmu_batch_samples(batch);
    return pmu_send_samples(sink->next, run, batch);
}

static enum trouble_kind kind_of(const struct pmu_run *run, const struct pmu_image *image)
{
    if (image->status == PMU_IMAGE_UNCHECKED)
        return UNCHECKED;
    if (image->status == PMU_IMAGE_VERIFIED)
        return STRIPPED;
    switch (run->catalog.modules.at[image->module].kind) {
    case PMU_MODULE_FILE:
        return NO_FILE;
    case PMU_MODULE_KERNEL:
    case PMU_MODULE_KERNEL_MODULE:
        return NO_KERNEL_SYMBOLS;
    case PMU_MODULE_JIT:
        return NO_JIT_MAP;
    default:
        return NOT_ON_ITS_HOST;
    }
}

static void add_trouble(struct audit *audit, const struct pmu_run *run,
                        const struct pmu_image *image, uint64_t samples)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_module *module = &catalog->modules.at[image->module];
    const char *path = pmu_text(catalog, image->path), *detail = pmu_text(catalog, image->detail);
    PMU_AUTO_BUFFER text = {0};
    struct trouble trouble = {kind_of(run, image)};
    pmu_putf(&text, "%s (", pmu_module_name(run, image->module));
    if (module->build_id)
        pmu_putf(&text, "build id %s; ", pmu_text(catalog, module->build_id));
    else if (module->kind != PMU_MODULE_JIT)
        pmu_put(&text, "no build id; ");
    trouble.identity = pmu_strings_intern(&audit->texts, pmu_buffer_span(&text));
    text.count = 0;
    if (image->status == PMU_IMAGE_UNCHECKED)
        pmu_putf(&text, "%s is used unchecked: %s", path, detail);
    else if (image->status == PMU_IMAGE_VERIFIED)
        pmu_putf(&text, "no names: %s has no symbols for them%s", path,
                 module->kind == PMU_MODULE_FILE ? "; give its debug file with --debug-dir" : "");
    else if (image->status == PMU_IMAGE_REFUSED)
        pmu_putf(&text, "no names: refused %s: %s%s", path, detail, remedies[trouble.kind]);
    else if (strlen(path) > LONGEST_PATH && strrchr(path, '/'))
        pmu_putf(&text, "no names: ...%s: %s%s", strrchr(path, '/'), detail,
                 remedies[trouble.kind]);
    else
        pmu_putf(&text, "no names: %s%s%s%s", path, path[0] ? ": " : "", detail,
                 remedies[trouble.kind]);
    trouble.verdict = pmu_strings_intern(&audit->texts, pmu_buffer_span(&text));
    uint64_t *place = pmu_map_slot(&audit->trouble_of, pmu_pair(trouble.identity, trouble.verdict));
    if (!*place) {
        pmu_vec_push(&audit->troubles, trouble);
        *place = audit->troubles.count;
    }
    audit->troubles.at[*place - 1].samples += samples;
}

struct tally {
    uint64_t samples, unnamed_samples;
    bool has_unnamed; // code
    uint8_t trouble;  // its kind as a bit, if that shows beyond its own samples
};

// Whether a module without samples can still show in the report.
static bool shows_other_locations(const struct audit *audit, const struct pmu_run *run)
{
    return audit->sink.next->wants & (PMU_FIELD(CHAIN) | PMU_FIELD(BRANCH_EDGE) |
                                      PMU_FIELD(DATA_LOCATION) | PMU_WANT_COPY) &&
           !pmu_run_loss(run, PMU_LOSS_FILTERED);
}

static inline void tally_location(struct tally *tallies, const struct pmu_catalog *catalog,
                                  const struct pmu_naming *namings, pmu_id id, uint64_t samples)
{
    const struct pmu_location *loc = &catalog->locations.at[id];
    struct tally *tally = &tallies[loc->module];
    bool is_unnamed = !catalog->symbols.at[namings[id].symbol].name;
    tally->samples += samples;
    tally->unnamed_samples += samples * is_unnamed;
    // Any file can be mapped as data, and most have no symbols.
    tally->has_unnamed |= is_unnamed & (loc->role != PMU_AT_DATA);
}

static void audit_module(struct audit *audit, const struct pmu_run *run, pmu_id module,
                         struct tally *tally)
{
    const struct pmu_image *image = pmu_image_of(run, module);
    bool is_unchecked = image->status == PMU_IMAGE_UNCHECKED;
    uint64_t samples = is_unchecked ? tally->samples : tally->unnamed_samples;
    bool is_shown_anyway = image->status != PMU_IMAGE_VERIFIED &&
                           (is_unchecked || tally->has_unnamed) &&
                           shows_other_locations(audit, run);
    if (image->module && (samples || is_shown_anyway))
        add_trouble(audit, run, image, samples);
    if (image->module && is_shown_anyway)
        tally->trouble = (uint8_t)(1U << kind_of(run, image));
}

// `paths` has the kinds of trouble that each chain or branch passes through, as bits.
static void audit_paths(struct audit *audit, const uint8_t *paths, size_t count)
{
    for (enum trouble_kind kind = 0; kind < TROUBLE_KINDS; kind++) {
        size_t hidden = 0;
        for (size_t path = 1; path < count; path++)
            hidden += paths[path] >> kind & 1;
        audit->hides_paths[kind] |= hidden && hidden >= count / MATTERS;
    }
}

// A module with few samples of its own may still be the caller of most.
static void audit_chains_and_branches(struct audit *audit, const struct pmu_catalog *catalog,
                                      const struct tally *tallies)
{
    uint8_t any = 0;
    for (pmu_id module = 0; module < catalog->modules.count; module++)
        any |= tallies[module].trouble;
    if (!any)
        return;
    const struct pmu_location *locations = catalog->locations.at;
    PMU_AUTO_FREE uint8_t *paths =
        pmu_alloc(PMU_MAX(catalog->frames.count, catalog->edges.count), 1);
    for (pmu_id id = 1; id < catalog->frames.count; id++) {
        const struct pmu_frame *frame = &catalog->frames.at[id];
        paths[id] = paths[frame->caller] | tallies[locations[frame->location].module].trouble;
    }
    audit_paths(audit, paths, catalog->frames.count);
    for (pmu_id id = 1; id < catalog->edges.count; id++)
        paths[id] = tallies[locations[catalog->edges.at[id].from].module].trouble |
                    tallies[locations[catalog->edges.at[id].to].module].trouble;
    audit_paths(audit, paths, catalog->edges.count);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct audit *audit = PMU_OWNER(sink, struct audit, sink);
    const struct pmu_catalog *catalog = &run->catalog;
    bool has_samples = audit->low_byte_at.count;
    pmu_vec_extend_to(&audit->low_byte_at, catalog->locations.count);
    PMU_AUTO_FREE struct tally *tallies = pmu_alloc(catalog->modules.count, sizeof(*tallies));
    const struct pmu_naming *namings = pmu_namings_by_location(run);
    for (pmu_id id = 1; id < catalog->locations.count; id++)
        tally_location(tallies, catalog, namings, id, audit->low_byte_at.at[id]);
    for (size_t i = 0; i < audit->rest_at.keys.count; i++)
        if (audit->rest_at.keys.at[i])
            tally_location(tallies, catalog, namings, (pmu_id)audit->rest_at.keys.at[i],
                           audit->rest_at.values.at[i]);
    // A partial result has no samples, and brings the warnings about those that it was made from.
    bool is_audited = has_samples || sink->next->wants & PMU_WANT_COPY;
    uint64_t unnamed = 0;
    for (pmu_id module = 0; module < catalog->modules.count; module++) {
        if (is_audited && pmu_module_is_chosen(audit->chosen, run, module))
            audit_module(audit, run, module, &tallies[module]);
        unnamed += tallies[module].unnamed_samples;
    }
    audit_chains_and_branches(audit, catalog, tallies);
    if (has_samples)
        pmu_notes_add(audit->notes, PMU_UNNAMED_NOTE, unnamed);
    audit->low_byte_at.count = 0;
    pmu_map_deinit(&audit->rest_at);
    return pmu_send_end(sink->next, run);
}

static int compare_troubles(const void *left, const void *right)
{
    const struct trouble *a = left, *b = right;
    if (a->samples != b->samples)
        return PMU_COMPARE(b->samples, a->samples);
    return PMU_COMPARE(pmu_pair(a->identity, a->verdict), pmu_pair(b->identity, b->verdict));
}

static double percent_of(const struct audit *audit, uint64_t samples)
{
    return 100.0 * (double)samples / (double)PMU_MAX(audit->samples, 1);
}

// The module with the most samples stands for all of its kind.
static void warn_of_kind(struct audit *audit, enum trouble_kind kind)
{
    const struct trouble *first = NULL;
    uint64_t samples = 0;
    size_t count = 0;
    pmu_each (trouble, &audit->troubles) {
        if (trouble->kind != kind ||
            (kind == STRIPPED &&
             trouble->samples < PMU_MAX(MIN_STRIPPED_SAMPLES, audit->samples / STRIPPED_SHARE)))
            continue;
        first = first ?: trouble;
        samples += trouble->samples;
        count++;
    }
    if (!first || (!audit->hides_paths[kind] && (!samples || samples < audit->samples / MATTERS)))
        return;
    PMU_AUTO_BUFFER text = {0};
    pmu_put(&text, audit->texts.at[first->identity].at);
    if (first->samples)
        pmu_putf(&text, "%.2f%% of the samples", percent_of(audit, first->samples));
    else
        pmu_put(&text, "no samples of its own");
    pmu_putf(&text, "): %s", audit->texts.at[first->verdict].at);
    if (count > 1)
        pmu_putf(&text, "; pmu-sym -v lists %zu more (%.2f%%)", count - 1,
                 percent_of(audit, samples - first->samples));
    pmu_notes_warn(audit->notes, "%s", pmu_buffer_text(&text));
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct audit *audit = PMU_OWNER(sink, struct audit, sink);
    pmu_vec_sort(&audit->troubles, compare_troubles);
    bool is_done[TROUBLE_KINDS] = {0};
    pmu_each (trouble, &audit->troubles) {
        if (!is_done[trouble->kind])
            warn_of_kind(audit, trouble->kind);
        is_done[trouble->kind] = true;
    }
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct audit *audit = PMU_OWNER(sink, struct audit, sink);
    pmu_vec_deinit(&audit->low_byte_at);
    pmu_map_deinit(&audit->rest_at);
    pmu_vec_deinit(&audit->troubles);
    pmu_strings_deinit(&audit->texts);
    pmu_map_deinit(&audit->trouble_of);
    free(audit);
}

struct pmu_sink *pmu_naming_audit_create(struct pmu_notes *notes, struct pmu_module_choice chosen,
                                         struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .samples = count_samples, .end = end_run, .finish = finish, .destroy = destroy};
    struct audit *audit = PMU_NEW(struct audit);
    audit->sink = (struct pmu_sink){&ops, next, next->wants | PMU_FIELD(LOCATION)};
    audit->notes = notes;
    audit->chosen = chosen;
    return &audit->sink;
}
