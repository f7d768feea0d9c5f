#include "libtrace/trace/stage.h"

#include <inttypes.h>

#include "libtrace/trace/decoding.h"

static const struct kind {
    const char *name; // as PMU_FACT_TRACE has it
    const char *title;
    pmu_trace_decoder *decode;
} kinds[] = {
    {"arm_spe", "Arm SPE", pmu_decode_spe},
    {"intel_pt", "Intel PT", pmu_decode_pt},
    {"cs_etm", "CoreSight ETM"},
    {"intel_bts", "Intel BTS"},
};

struct stage {
    struct pmu_sink sink;
    enum pmu_trace_use use;
    const struct pmu_symbolizer_options *symbols;
    struct pmu_notes *notes;
    struct pmu_finder *finder; // once a trace has needed it

    // Of the run at hand.
    struct kind kind; // without a name if it has no trace
    bool has_pieces;
    struct pmu_decoding *decoding; // if it is to be decoded
};

static struct stage *stage_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct stage, sink);
}

static void forget_run(struct stage *stage)
{
    struct pmu_decoding *decoding = PMU_TAKE(stage->decoding);
    if (!decoding)
        return;
    pmu_spool_deinit(&decoding->spool);
    pmu_sideband_deinit(&decoding->sideband);
    pmu_batch_deinit(&decoding->batch);
    pmu_notes_deinit(&decoding->findings);
    free(decoding);
}

static struct kind kind_named(const char *name)
{
    for (size_t i = 0; name && i < PMU_COUNT_OF(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return kinds[i];
    return (struct kind){name, name};
}

// A report of an archive must not depend on which files happen to be here, unless it asks for them.
static bool may_look_for_code(const struct pmu_symbolizer_options *symbols,
                              const struct pmu_run *run)
{
    return !pmu_run_fact(run, PMU_FACT_SYMBOLIZED) || symbols->embed != PMU_EMBED_AS_WANTED ||
           symbols->executables.count || symbols->debug_directories.count || symbols->symfs ||
           symbols->vmlinux;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct stage *stage = stage_of(sink);
    stage->kind = kind_named(pmu_run_fact(run, PMU_FACT_TRACE));
    stage->has_pieces = false;
    if (stage->kind.decode && stage->use != PMU_TRACE_KEPT &&
        may_look_for_code(stage->symbols, run)) {
        const char *order = pmu_run_fact(run, PMU_FACT_BYTE_ORDER);
        bool swapped = (order && strcmp(order, "big") == 0) != PMU_HOST_IS_BIG_ENDIAN;
        struct pmu_decoding *decoding = stage->decoding = PMU_NEW(struct pmu_decoding);
        decoding->run = run;
        decoding->sink = sink->next;
        decoding->spool.swapped = swapped;
        pmu_sideband_init(&decoding->sideband, run, swapped);
    }
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct stage *stage = stage_of(sink);
    for (size_t i = 0; i < count && stage->kind.name; i++) {
        stage->has_pieces |= records[i].type == PMU_RECORD_TRACE;
        if (stage->decoding) {
            PMU_TRY(pmu_spool_add(&stage->decoding->spool, &records[i]));
            PMU_TRY(pmu_sideband_add(&stage->decoding->sideband, &records[i]));
        }
    }
    return pmu_wants_records(sink->next->wants, run)
               ? pmu_send_records(sink->next, run, records, count)
               : NULL;
}

static void note_damage(struct pmu_decoding *decoding, const char *title)
{
    struct pmu_notes *findings = &decoding->findings;
    uint64_t gaps = decoding->spool.gaps;
    if (gaps) {
        pmu_notes_add(findings, "trace_gaps", gaps);
        pmu_notes_warn(findings,
                       "the %s trace has %" PRIu64 " gaps where data was lost while recording, so "
                       "totals are too low; record with a larger -m,N",
                       title, gaps);
    }
    if (decoding->garbled_stretches) {
        pmu_notes_add(findings, "trace_garbled", decoding->garbled_stretches);
        pmu_notes_add(findings, "trace_bytes_skipped", decoding->garbled_bytes);
        pmu_notes_warn(findings,
                       "%" PRIu64 " stretches of the %s trace, of %" PRIu64
                       " bytes in all, are garbled or do not fit the code, and are left out",
                       decoding->garbled_stretches, title, decoding->garbled_bytes);
    }
}

// The findings travel with the run only if its samples do. Otherwise a later pass will have its
// own.
static void report(struct stage *stage, struct pmu_run *run)
{
    struct pmu_decoding *decoding = stage->decoding;
    note_damage(decoding, stage->kind.title);
    if (!decoding->samples && stage->use != PMU_TRACE_FILTERED) {
        pmu_notes_merge(stage->notes, &decoding->findings);
        return;
    }
    pmu_run_set_fact(run, PMU_FACT_TRACE_DECODED, "%" PRIu64 " samples", decoding->samples);
    pmu_each (finding, &decoding->findings) {
        if (finding->kind == PMU_NOTE_WARNING)
            pmu_run_warn(run, "%s", finding->text);
        else
            pmu_run_add_loss(run, finding->key, 0, finding->total);
    }
}

static struct pmu_error *decode(struct stage *stage, struct pmu_run *run)
{
    struct pmu_decoding *decoding = stage->decoding;
    if (!stage->finder) {
        stage->finder = PMU_NEW(struct pmu_finder);
        PMU_TRY(pmu_finder_init(stage->finder, stage->symbols));
    }
    decoding->finder = stage->finder;
    PMU_TRY(pmu_spool_join(&decoding->spool));
    PMU_TRY(pmu_sideband_seal(&decoding->sideband));
    if (decoding->spool.streams.count)
        PMU_TRY(stage->kind.decode(decoding));
    report(stage, run);
    return NULL;
}

static struct pmu_error *settle(struct stage *stage, struct pmu_run *run)
{
    if (!stage->has_pieces || pmu_run_fact(run, PMU_FACT_TRACE_DECODED))
        return NULL;
    if (stage->decoding)
        return decode(stage, run);
    if (!stage->kind.decode)
        pmu_notes_warn(stage->notes,
                       "a hardware trace of the kind %s is kept but not decoded; turn it into "
                       "samples with perf inject --itrace",
                       stage->kind.title);
    else if (stage->use != PMU_TRACE_KEPT)
        pmu_notes_warn(stage->notes,
                       "the %s trace is not decoded; pass the input through pmu-sym where its "
                       "binaries are",
                       stage->kind.title);
    return NULL;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    PMU_TRY(settle(stage_of(sink), run));
    forget_run(stage_of(sink));
    return pmu_send_end(sink->next, run);
}

static void destroy(struct pmu_sink *sink)
{
    struct stage *stage = stage_of(sink);
    forget_run(stage);
    if (stage->finder)
        pmu_finder_deinit(stage->finder);
    free(stage->finder);
    free(stage);
}

struct pmu_sink *pmu_trace_stage_create(enum pmu_trace_use use,
                                        const struct pmu_symbolizer_options *symbols,
                                        struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin, .records = take_records, .end = end, .destroy = destroy};
    struct stage *stage = PMU_NEW(struct stage);
    *stage = (struct stage){{&ops, next, next->wants | PMU_WANT_TRACE}, use, symbols, notes};
    return &stage->sink;
}
