#include "libtrace/trace/stage.h"

#include <inttypes.h>

#include "libtrace/model/trace_findings.h"
#include "libtrace/trace/earlier_pass.h"

static const struct kind {
    const char *name; // as PMU_FACT_TRACE has it
    const char *title;
    pmu_trace_decoder *decode;
    bool needs_code;
} kinds[] = {
    {"arm_spe", "Arm SPE", pmu_decode_spe},
    {"intel_pt", "Intel PT", PMU_WITH_IPT ? pmu_decode_pt : NULL, .needs_code = true},
    {"cs_etm", "CoreSight ETM"},
    {"intel_bts", "Intel BTS"},
};

struct stage {
    struct pmu_sink sink;
    enum pmu_trace_use use;
    const struct pmu_symbolizer_options *symbols;
    struct pmu_notes *notes;
    struct pmu_file_finder finder;
    bool has_finder; // once a trace has needed it

    // Of the run at hand.
    struct kind kind; // without a name if it has no trace
    bool has_pieces;
    struct pmu_decoding *decoding; // if it may have to be decoded
    struct pmu_earlier_pass earlier;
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
    pmu_raw_trace_deinit(&decoding->raw);
    pmu_sideband_deinit(&decoding->sideband);
    pmu_batch_deinit(&decoding->batch);
    pmu_notes_deinit(&decoding->findings);
    free(decoding);
    pmu_earlier_pass_deinit(&stage->earlier);
    stage->earlier = (struct pmu_earlier_pass){0};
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
        decoding->raw.swapped = swapped;
        pmu_sideband_init(&decoding->sideband, run, swapped);
    }
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct stage *stage = stage_of(sink);
    return stage->decoding && stage->kind.needs_code
               ? pmu_earlier_pass_take(&stage->earlier, stage->decoding, batch)
               : pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct stage *stage = stage_of(sink);
    for (size_t i = 0; i < count && stage->kind.name; i++) {
        stage->has_pieces |= records[i].type == PMU_PERF_AUXTRACE;
        if (stage->decoding) {
            PMU_TRY(pmu_raw_trace_add(&stage->decoding->raw, &records[i]));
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
    uint64_t gaps = decoding->raw.gaps, garbled = decoding->garbled_stretches;
    pmu_notes_add(findings, "trace_gaps", gaps);
    pmu_notes_add(findings, PMU_FACT_TRACE_GARBLED, garbled);
    pmu_notes_add(findings, "trace_bytes_skipped", decoding->garbled_bytes);
    if (gaps)
        pmu_notes_warn(findings,
                       "the %s trace has %" PRIu64 " gap%s where data was lost while recording, so "
                       "totals are too low; record with a larger -m,N",
                       title, gaps, gaps == 1 ? "" : "s");
    if (garbled)
        pmu_notes_warn(findings,
                       "%" PRIu64 " bytes of the %s trace, in %" PRIu64 " stretch%s, are left out "
                       "as garbled or cut off%s",
                       decoding->garbled_bytes, title, garbled, garbled == 1 ? "" : "es",
                       decoding->finder ? ", or because they do not fit the code" : "");
    if (decoding->has_unknown_threads)
        pmu_notes_warn(findings,
                       "the %s trace does not always tell which thread ran, so some samples have "
                       "none; record with timestamps and --switch-events, or with --per-thread",
                       title);
}

static struct pmu_error *decode(struct stage *stage, struct pmu_run *run)
{
    struct pmu_decoding *decoding = stage->decoding;
    PMU_TRY(pmu_raw_trace_join(&decoding->raw));
    PMU_TRY(pmu_sideband_seal(&decoding->sideband));
    if (decoding->raw.streams.count)
        PMU_TRY(stage->kind.decode(decoding));
    note_damage(decoding, stage->kind.title);
    pmu_findings_store(run, &decoding->findings);
    pmu_run_set_fact(run, PMU_FACT_TRACE_SAMPLES, "%" PRIu64, decoding->samples);
    return NULL;
}

// Either the samples of an earlier pass go on, or new ones take their place.
static struct pmu_error *decode_if_due(struct stage *stage, struct pmu_run *run)
{
    struct pmu_decoding *decoding = stage->decoding;
    decoding->finder = stage->kind.needs_code ? &stage->finder : NULL;
    if (decoding->finder && !stage->has_finder) {
        stage->has_finder = true;
        PMU_TRY(pmu_finder_init(&stage->finder, stage->symbols));
    }
    // A run that was cut short may have the samples without the fact.
    bool is_decoded =
        pmu_run_fact(run, PMU_FACT_TRACE_SAMPLES) || pmu_has_decoded_events(&run->catalog);
    bool is_due = !is_decoded || (stage->kind.needs_code &&
                                  pmu_should_decode_again(&stage->earlier, decoding, stage->notes));
    if (is_due && stage->has_pieces) {
        if (!pmu_run_fact(run, PMU_FACT_TRACE_FILTERED))
            return decode(stage, run);
        pmu_notes_warn(stage->notes,
                       "no more of the %s trace is decoded, as its samples have been filtered; "
                       "start from the whole recording",
                       stage->kind.title);
    }
    return pmu_earlier_pass_send(&stage->earlier, decoding);
}

static void explain_undecoded(const struct stage *stage)
{
    const struct kind *kind = &stage->kind;
    if (!kind->decode && !kind->needs_code)
        pmu_notes_warn(stage->notes,
                       "a hardware trace of the kind %s is kept but not decoded; turn it into "
                       "samples with perf inject --itrace",
                       kind->title);
    else if (stage->use != PMU_TRACE_KEPT)
        pmu_notes_warn(stage->notes, "the %s trace is kept but not decoded%s", kind->title,
                       kind->decode ? "; pass the input through pmu-sym where its binaries are"
                                    : ", as this build lacks libipt; install libipt-dev and build "
                                      "again");
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct stage *stage = stage_of(sink);
    if (stage->decoding)
        PMU_TRY(decode_if_due(stage, run));
    else if (stage->has_pieces && !pmu_run_fact(run, PMU_FACT_TRACE_SAMPLES))
        explain_undecoded(stage);
    if (stage->has_pieces && stage->use == PMU_TRACE_FILTERED)
        pmu_run_set_fact(run, PMU_FACT_TRACE_FILTERED, "1");
    forget_run(stage);
    return pmu_send_end(sink->next, run);
}

static void destroy(struct pmu_sink *sink)
{
    struct stage *stage = stage_of(sink);
    forget_run(stage);
    if (stage->has_finder)
        pmu_finder_deinit(&stage->finder);
    free(stage);
}

struct pmu_sink *pmu_trace_stage_create(enum pmu_trace_use use,
                                        const struct pmu_symbolizer_options *symbols,
                                        struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.begin = begin,
                                            .samples = take_samples,
                                            .records = take_records,
                                            .end = end,
                                            .destroy = destroy};
    struct stage *stage = PMU_NEW(struct stage);
    *stage = (struct stage){{&ops, next, next->wants | PMU_WANT_TRACE}, use, symbols, notes};
    return &stage->sink;
}
