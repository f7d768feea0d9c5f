#include "libtrace/symbols/symbolizer.h"

#include "libtrace/stream/samples.h"
#include "libtrace/symbols/backlog.h"
#include "libtrace/symbols/embed.h"
#include "libtrace/symbols/rebase.h"
#include "libtrace/symbols/summary.h"
#include "libtrace/symbols/unwind.h"

#define LOSS_CUT_STACKS "stacks_cut_short"

static const struct level {
    const char *name;
    pmu_wants stores;
} levels[] = {
    [PMU_EMBED_HOST] = {NULL, PMU_WANT_NAMES | PMU_WANT_CODE},
    [PMU_EMBED_NAMES] = {"names", PMU_WANT_NAMES},
    [PMU_EMBED_LINES] = {"lines", PMU_WANT_NAMES | PMU_WANT_LINES},
    [PMU_EMBED_CODE] = {"code", PMU_WANT_NAMES | PMU_WANT_LINES | PMU_WANT_CODE},
    [PMU_EMBED_ALL] = {"all", PMU_WANT_NAMES | PMU_WANT_LINES | PMU_WANT_CODE | PMU_WANT_SOURCE},
};

struct symbolizer {
    struct pmu_sink sink;
    const struct pmu_symbolizer_options *options;
    struct pmu_notes *notes;
    struct pmu_finder finder;
    pmu_wants goal; // what to look up in a run that has nothing yet
    bool may_unwind;
    struct pmu_batch whole; // a batch that came in its stored form, and must change

    // Of the run at hand.
    pmu_wants work;
    bool is_first_pass;
    struct pmu_namer namer;
    struct pmu_rebaser rebaser;
    struct pmu_unwinder unwinder;
    struct pmu_heat heat;
    struct pmu_backlog backlog;
};

bool pmu_parse_embed(const char *name, enum pmu_embed *embed)
{
    for (enum pmu_embed level = PMU_EMBED_NAMES; level <= PMU_EMBED_ALL; level++) {
        if (strcmp(name, levels[level].name) == 0) {
            *embed = level;
            return true;
        }
    }
    return false;
}

static struct symbolizer *symbolizer_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct symbolizer, sink);
}

static void forget_run(struct symbolizer *self)
{
    pmu_backlog_deinit(&self->backlog);
    pmu_heat_deinit(&self->heat);
    pmu_unwinder_deinit(&self->unwinder);
    pmu_rebaser_deinit(&self->rebaser);
    pmu_namer_deinit(&self->namer);
}

static bool names_files(const struct pmu_symbolizer_options *options)
{
    return options->executables.count || options->debug_directories.count || options->symfs ||
           options->kallsyms || options->vmlinux;
}

// A report of an archive must not depend on which files happen to be here, unless it asks for them.
static pmu_wants work_for_archive(const struct symbolizer *self, enum pmu_embed stored)
{
    if (names_files(self->options))
        return self->goal;
    pmu_wants lacking =
        self->sink.next->wants & PMU_WANT_CODE ? PMU_WANT_CODE : self->goal & PMU_WANT_LINES;
    if (lacking & ~levels[stored].stores)
        pmu_notes_set(self->notes, "embedded", "%s only; pass the input through pmu-sym for %s",
                      levels[stored].name, lacking == PMU_WANT_CODE ? "code" : "source lines");
    return self->goal & PMU_WANT_SOURCE;
}

// Whatever is stored, or shown with code, may show the names of inlined functions.
static enum pmu_inline_naming inline_naming(const struct symbolizer *self)
{
    pmu_wants showing = PMU_WANT_INLINED_NAMES | PMU_WANT_CODE | PMU_WANT_COPY;
    return self->options->embed != PMU_EMBED_AS_WANTED || self->sink.next->wants & showing
               ? PMU_INLINE_NAMES_DISTINCT
               : PMU_INLINE_NAMES_QUICK;
}

static struct pmu_error *begin_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct symbolizer *self = symbolizer_of(sink);
    enum pmu_embed embed = self->options->embed, stored = PMU_EMBED_AS_WANTED;
    const char *mark = pmu_run_fact(run, PMU_FACT_SYMBOLIZED);
    self->is_first_pass = !mark || !pmu_parse_embed(mark, &stored);
    self->work = embed == PMU_EMBED_AS_WANTED && !self->is_first_pass
                     ? work_for_archive(self, stored)
                     : self->goal;
    if (levels[embed].name && embed > stored)
        pmu_run_set_fact(run, PMU_FACT_SYMBOLIZED, "%s", levels[embed].name);
    forget_run(self);
    self->namer = (struct pmu_namer){&self->finder, run, self->work & PMU_WANT_LINES,
                                     embed == PMU_EMBED_HOST, inline_naming(self)};
    self->rebaser.namer = self->unwinder.namer = &self->namer;
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct symbolizer *self = symbolizer_of(sink);
    if (!(self->work & PMU_WANT_NAMES))
        return pmu_send_samples(sink->next, run, batch);
    bool rebases = false, unwinds = self->may_unwind && pmu_has_stacks(&run->catalog);
    PMU_TRY(pmu_rebaser_place(&self->rebaser, &rebases));
    if ((rebases || unwinds) && batch->stored.at && sink->wants & PMU_WANT_COPY) {
        PMU_TRY(pmu_batch_complete(batch, &run->catalog, &self->whole));
        batch = &self->whole;
    }
    struct pmu_batch view = *batch;
    if (rebases || unwinds)
        view.stored = (struct pmu_span){0};
    if (rebases)
        pmu_rebase(&self->rebaser, &view);
    if (unwinds)
        pmu_unwind(&self->unwinder, &view);
    pmu_namer_catch_up(&self->namer);
    if (self->work & PMU_WANT_CODE)
        pmu_heat_add(&self->heat, &view);
    if (self->namer.awaits_jit_names && self->is_first_pass)
        return pmu_backlog_add(&self->backlog, sink->next, run, &view);
    return pmu_send_samples(sink->next, run, &view);
}

static struct pmu_code_choice code_choice(const struct symbolizer *self)
{
    enum pmu_embed embed = self->options->embed;
    return (struct pmu_code_choice){
        .only_hot = embed == PMU_EMBED_CODE,
        .is_bare = embed == PMU_EMBED_AS_WANTED && self->sink.next->wants & PMU_WANT_BARE_CODE,
    };
}

static bool has_demangled_names(const struct pmu_catalog *catalog)
{
    pmu_each (symbol, &catalog->symbols)
        if (catalog->modules.at[symbol->module].kind != PMU_MODULE_JIT &&
            strstr(pmu_text(catalog, symbol->name), "::"))
            return true;
    return false;
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct symbolizer *self = symbolizer_of(sink);
    if (self->work & PMU_WANT_NAMES) {
        PMU_TRY(pmu_rebaser_check(&self->rebaser));
        pmu_namer_catch_up(&self->namer);
        pmu_namer_revisit_jits(&self->namer);
        PMU_TRY(pmu_backlog_send(&self->backlog, sink->next, run));
    }
    if (self->work & PMU_WANT_CODE)
        pmu_embed_code(&self->namer, &self->heat, code_choice(self));
    if (self->work & PMU_WANT_NAMES)
        pmu_namer_check_jits(&self->namer);
    if (self->work & PMU_WANT_SOURCE)
        pmu_embed_sources(&self->namer);
    if (self->is_first_pass)
        pmu_run_add_loss(run, LOSS_CUT_STACKS, 0, self->unwinder.cut_short);
    if (self->options->keep_mangled && has_demangled_names(&run->catalog))
        pmu_notes_warn(
            self->notes,
            "--no-demangle cannot undo the demangling of names that the input already holds");
    if (self->options->summary)
        pmu_summarize_symbols(self->options->summary, run);
    forget_run(self);
    return pmu_send_end(sink->next, run);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct symbolizer *self = symbolizer_of(sink);
    pmu_each (executable, &self->finder.executables)
        if (!executable->is_used)
            pmu_notes_warn(self->notes,
                           "--exe %s was not used: no module that lacks names has its build id, "
                           "its base name or its addresses",
                           executable->path);
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct symbolizer *self = symbolizer_of(sink);
    forget_run(self);
    pmu_finder_deinit(&self->finder);
    pmu_batch_deinit(&self->whole);
    free(self);
}

static pmu_wants goal_of(const struct pmu_symbolizer_options *options, pmu_wants wanted)
{
    if (options->embed != PMU_EMBED_AS_WANTED)
        return levels[options->embed].stores;
    if (wanted & PMU_WANT_SOURCE)
        return levels[PMU_EMBED_ALL].stores;
    wanted &= levels[PMU_EMBED_ALL].stores;
    return wanted || options->executables.count ? wanted | PMU_WANT_NAMES : 0;
}

static pmu_wants own_wants(const struct symbolizer *self, pmu_wants wanted)
{
    if (self->goal & PMU_WANT_CODE)
        wanted |= PMU_FIELD(EVENT) | PMU_FIELD(LOCATION) | PMU_FIELD(PERIOD);
    if (wanted & PMU_WANT_COPY)
        return wanted;
    if (self->options->executables.count)
        wanted |= PMU_FIELD(BRANCH_COUNT) | PMU_FIELD(BRANCH_EDGE);
    return self->may_unwind ? wanted | PMU_UNWIND_FIELDS : wanted;
}

struct pmu_error *pmu_symbolizer_create(const struct pmu_symbolizer_options *options,
                                        struct pmu_notes *notes, struct pmu_sink *next,
                                        struct pmu_sink **stage)
{
    static const struct pmu_sink_ops ops = {.begin = begin_run,
                                            .samples = take_samples,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct symbolizer *self = PMU_NEW(struct symbolizer);
    self->options = options;
    self->notes = notes;
    self->goal = goal_of(options, next->wants);
    self->may_unwind = self->goal && options->embed != PMU_EMBED_HOST &&
                       next->wants & (PMU_FIELD(CHAIN) | PMU_WANT_COPY);
    self->sink = (struct pmu_sink){&ops, next, own_wants(self, next->wants)};
    struct pmu_error *error = pmu_finder_init(&self->finder, options);
    if (error)
        destroy(&self->sink);
    else
        *stage = &self->sink;
    return error;
}

void pmu_symbolizer_read_live_kallsyms(struct pmu_sink *stage)
{
    pmu_finder_read_kallsyms(&symbolizer_of(stage)->finder, PMU_LIVE_KALLSYMS);
}
