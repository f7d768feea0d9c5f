#include "libtrace/stages/naming_audit.h"

#include <inttypes.h>

#include "libtrace/model/names.h"

enum {
    MAX_MODULE_WARNINGS = 10,
    // Most of a system is stripped, so that is worth a warning only where it hides this much:
    STRIPPED_SHARE = 4, // one part in so many
    MIN_STRIPPED_SAMPLES = 100,
};

// What is wrong with one module, over all runs.
struct trouble {
    uint32_t subject, verdict; // among the audit's texts
    uint64_t samples;
};

struct audit {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    // The samples of the run at hand by location, split so that the part in use stays in the cache.
    PMU_VEC(uint8_t) low_byte_at;
    struct pmu_map rest_at;
    uint64_t samples;
    struct pmu_strings texts;
    struct pmu_map samples_of_trouble; // by its subject and verdict
    struct pmu_map is_stripped;        // the verdicts that say only this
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

static const char *remedy(enum pmu_module_kind kind)
{
    switch (kind) {
    case PMU_MODULE_FILE:
        return "give the file that ran with --exe, --symfs or --debug-dir";
    case PMU_MODULE_KERNEL:
    case PMU_MODULE_KERNEL_MODULE:
        return "give --kallsyms or --vmlinux, or run pmu-sym on the recording host";
    case PMU_MODULE_JIT:
        return "have the JIT write that map";
    default:
        return "run pmu-sym on the recording host";
    }
}

static void add_trouble(struct audit *audit, const struct pmu_run *run,
                        const struct pmu_image *image, uint64_t samples)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_module *module = &catalog->modules.at[image->module];
    const char *path = pmu_text(catalog, image->path), *detail = pmu_text(catalog, image->detail);
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%s (", pmu_module_name(run, image->module));
    if (module->build_id)
        pmu_putf(&text, "build id %s; ", pmu_text(catalog, module->build_id));
    else if (module->kind != PMU_MODULE_JIT)
        pmu_put(&text, "no build id; ");
    uint32_t subject = pmu_strings_intern(&audit->texts, pmu_buffer_span(&text));
    text.count = 0;
    if (image->status == PMU_IMAGE_UNCHECKED)
        pmu_putf(&text, "%s is used unchecked: %s", path, detail);
    else if (image->status == PMU_IMAGE_VERIFIED)
        pmu_putf(&text, "no names: %s has no symbols for them%s", path,
                 module->kind == PMU_MODULE_FILE ? "; give its debug file with --debug-dir" : "");
    else if (image->status == PMU_IMAGE_REFUSED)
        pmu_putf(&text, "no names: refused %s: %s; %s", path, detail, remedy(module->kind));
    else
        pmu_putf(&text, "no names: %s%s%s; %s", path, path[0] ? ": " : "", detail,
                 remedy(module->kind));
    uint32_t verdict = pmu_strings_intern(&audit->texts, pmu_buffer_span(&text));
    *pmu_map_slot(&audit->samples_of_trouble, pmu_pair(subject, verdict)) += samples;
    if (image->status == PMU_IMAGE_VERIFIED)
        pmu_map_slot(&audit->is_stripped, verdict);
}

struct tally {
    uint64_t samples, unnamed_samples;
    bool has_unnamed; // code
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
                         const struct tally *tally)
{
    const struct pmu_image *image = pmu_image_of(run, module);
    bool is_unchecked = image->status == PMU_IMAGE_UNCHECKED;
    uint64_t samples = is_unchecked ? tally->samples : tally->unnamed_samples;
    bool is_shown_anyway = image->status != PMU_IMAGE_VERIFIED &&
                           (is_unchecked || tally->has_unnamed) &&
                           shows_other_locations(audit, run);
    if (image->module && (samples || is_shown_anyway))
        add_trouble(audit, run, image, samples);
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
    uint64_t unnamed = 0;
    for (pmu_id module = 0; module < catalog->modules.count; module++) {
        audit_module(audit, run, module, &tallies[module]);
        unnamed += tallies[module].unnamed_samples;
    }
    if (has_samples)
        pmu_notes_add(audit->notes, "unsymbolized", unnamed);
    audit->low_byte_at.count = 0;
    pmu_map_deinit(&audit->rest_at);
    return pmu_send_end(sink->next, run);
}

static int compare_troubles(const void *left, const void *right)
{
    const struct trouble *a = left, *b = right;
    if (a->samples != b->samples)
        return PMU_COMPARE(b->samples, a->samples);
    return PMU_COMPARE(pmu_pair(a->subject, a->verdict), pmu_pair(b->subject, b->verdict));
}

static const char *share_text(struct pmu_buffer *text, uint64_t samples, uint64_t total)
{
    text->count = 0;
    if (samples)
        pmu_putf(text, "%" PRIu64 " of %" PRIu64 " samples, %.2f%%", samples, total,
                 100.0 * (double)samples / (double)total);
    else
        pmu_put(text, "no samples of its own");
    return pmu_buffer_text(text);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct audit *audit = PMU_OWNER(sink, struct audit, sink);
    PMU_AUTO_VEC(struct trouble) troubles = {0};
    for (size_t i = 0; i < audit->samples_of_trouble.values.count; i++) {
        uint64_t pair = audit->samples_of_trouble.keys.at[i];
        struct trouble trouble = {(uint32_t)(pair >> 32), (uint32_t)pair,
                                  audit->samples_of_trouble.values.at[i]};
        if (!pmu_map_find(&audit->is_stripped, trouble.verdict) ||
            trouble.samples >= PMU_MAX(MIN_STRIPPED_SAMPLES, audit->samples / STRIPPED_SHARE))
            pmu_vec_push(&troubles, trouble);
    }
    pmu_vec_sort(&troubles, compare_troubles);
    PMU_AUTO_BUFFER share = {0};
    uint64_t rest = 0;
    for (size_t i = 0; i < troubles.count; i++) {
        const struct trouble *trouble = &troubles.at[i];
        if (i < MAX_MODULE_WARNINGS)
            pmu_notes_warn(audit->notes, "%s%s): %s", audit->texts.at[trouble->subject].at,
                           share_text(&share, trouble->samples, audit->samples),
                           audit->texts.at[trouble->verdict].at);
        else
            rest += trouble->samples;
    }
    if (troubles.count > MAX_MODULE_WARNINGS)
        pmu_notes_warn(audit->notes,
                       "%zu more modules, with %" PRIu64 " of %" PRIu64
                       " samples, lack names or are unchecked; pmu-sym -v lists them",
                       troubles.count - MAX_MODULE_WARNINGS, rest, audit->samples);
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct audit *audit = PMU_OWNER(sink, struct audit, sink);
    pmu_vec_deinit(&audit->low_byte_at);
    pmu_map_deinit(&audit->rest_at);
    pmu_map_deinit(&audit->is_stripped);
    pmu_strings_deinit(&audit->texts);
    pmu_map_deinit(&audit->samples_of_trouble);
    free(audit);
}

struct pmu_sink *pmu_naming_audit_create(struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .samples = count_samples, .end = end_run, .finish = finish, .destroy = destroy};
    struct audit *audit = PMU_NEW(struct audit);
    audit->sink = (struct pmu_sink){&ops, next, next->wants | PMU_FIELD(LOCATION)};
    audit->notes = notes;
    return &audit->sink;
}
