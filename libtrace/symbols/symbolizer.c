#include "libtrace/symbols/symbolizer.h"

#include <inttypes.h>

#include "libtrace/stream/samples.h"
#include "libtrace/symbols/backlog.h"
#include "libtrace/symbols/embed.h"
#include "libtrace/symbols/jit_watch.h"
#include "libtrace/symbols/rebase.h"
#include "libtrace/symbols/stack_dumps.h"
#include "libtrace/symbols/symbol_summary.h"
#include "libtrace/symbols/unwind.h"

#define LOSS_DROPPED_STACKS "stack_dumps_dropped"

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

// Whether a module of an archive may get more names here.
enum prospect {
    UNTRIED,
    MAY_NAME,
    EXHAUSTED
};

struct symbolizer {
    struct pmu_sink sink;
    struct pmu_sink outlet; // takes each batch once its JITs' names are known
    const struct pmu_symbolizer_options *options;
    struct pmu_notes *notes;
    struct pmu_file_finder finder;
    pmu_wants goal; // what to look up where a run lacks it
    bool may_unwind, drops_dumps;
    uint64_t kept_dumps;
    char *awaited_file;     // in words, the first for lack of which one was kept
    struct pmu_batch whole; // the copy of a batch that must change

    // Of the run at hand.
    enum pmu_embed stored; // the level that it came with
    bool is_first_pass;
    struct pmu_namer namer;
    PMU_VEC(enum prospect) prospects; // by module
    struct pmu_rebaser rebaser;
    struct pmu_unwinder unwinder;
    struct pmu_jit_reuse jit_reuse;
    struct pmu_dump_counts dumps;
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
    self->dumps = (struct pmu_dump_counts){0};
    pmu_jit_reuse_deinit(&self->jit_reuse);
    pmu_unwinder_deinit(&self->unwinder);
    pmu_rebaser_deinit(&self->rebaser);
    pmu_vec_deinit(&self->prospects);
    pmu_namer_deinit(&self->namer);
}

static bool names_files(const struct pmu_symbolizer_options *options)
{
    return options->executables.count || options->debug_directories.count || options->symfs ||
           options->kallsyms || options->vmlinux;
}

// Whatever is stored, or shown with code, may show the names of inlined functions.
static enum pmu_inline_naming inline_naming(const struct symbolizer *self)
{
    if (self->options->profiled.has)
        return PMU_INLINE_NAMES_LINKED;
    pmu_wants showing = PMU_WANT_INLINED_NAMES | PMU_WANT_CODE | PMU_WANT_COPY;
    return self->options->embed != PMU_EMBED_AS_WANTED || self->sink.next->wants & showing
               ? PMU_INLINE_NAMES_DISTINCT
               : PMU_INLINE_NAMES_QUICK;
}

// Whether the runs are written out with what was found.
static bool stores(const struct symbolizer *self)
{
    return levels[self->options->embed].name && self->sink.next->wants & PMU_WANT_COPY;
}

static struct pmu_error *begin_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct symbolizer *self = symbolizer_of(sink);
    enum pmu_embed embed = self->options->embed;
    const char *mark = pmu_run_fact(run, PMU_FACT_SYMBOLIZED);
    self->stored = PMU_EMBED_AS_WANTED;
    self->is_first_pass = !mark || !pmu_parse_embed(mark, &self->stored);
    if (levels[embed].name && embed > self->stored)
        pmu_run_set_fact(run, PMU_FACT_SYMBOLIZED, "%s", levels[embed].name);
    forget_run(self);
    // A report of an archive must not depend on files that only happen to be here.
    bool needs_proof =
        embed == PMU_EMBED_AS_WANTED && !self->is_first_pass && !names_files(self->options);
    self->namer = (struct pmu_namer){&self->finder,
                                     run,
                                     self->goal & PMU_WANT_LINES && !self->options->profiled.has,
                                     embed == PMU_EMBED_HOST,
                                     inline_naming(self),
                                     needs_proof,
                                     stores(self) && !self->is_first_pass};
    self->rebaser.namer = self->jit_reuse.namer = &self->namer;
    self->unwinder =
        (struct pmu_unwinder){&self->namer, &self->jit_reuse, self->is_first_pass, stores(self)};
    if (self->options->jit_watch)
        PMU_TRY(pmu_jit_watch_start(self->options->jit_watch));
    return pmu_send_begin(sink->next, run);
}

// Puts our own copy in the place of a batch, so that its columns can be changed.
static struct pmu_error *make_writable(struct symbolizer *self, const struct pmu_batch **batch)
{
    if (*batch == &self->whole)
        return NULL;
    struct pmu_batch view = **batch;
    if (!(self->sink.wants & PMU_WANT_COPY))
        view.stored = (struct pmu_span){0};
    *batch = &self->whole;
    return pmu_batch_complete(&view, &self->namer.run->catalog, PMU_ALL_FIELDS, &self->whole);
}

// Whether the file was read when the archive was made, and has no more to give now: it is stripped,
// and there is no debug file.
static bool is_exhausted(struct pmu_namer *namer, pmu_id module)
{
    if (namer->run->catalog.modules.at[module].kind != PMU_MODULE_FILE ||
        pmu_image_of(namer->run, module)->status < PMU_IMAGE_UNCHECKED)
        return false;
    const struct pmu_binary *binary = pmu_namer_file(namer, module)->binary;
    return !binary || (!binary->debug && !pmu_elf_has_section(binary->file, ".symtab"));
}

// A function whose bounds are stored is named as a whole or not at all, as it may be read as one
// total. So a report is the same from an archive's totals as from its samples.
static void name_in_archive(struct pmu_namer *namer, struct pmu_naming old, pmu_id location)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_symbol bounds = catalog->symbols.at[old.symbol];
    if (!bounds.size || bounds.is_data) {
        pmu_namer_name(namer, location);
        return;
    }
    pmu_id first = pmu_namer_function(namer, bounds.module, bounds.offset);
    if (catalog->symbols.at[first].name &&
        first == pmu_namer_function(namer, bounds.module, bounds.offset + bounds.size - 1))
        pmu_vec_push(&catalog->namings, (struct pmu_naming){location, first, old.scope});
}

// Trying the locations of an archive again would be much of the work of its report.
static void name_new_locations(struct symbolizer *self)
{
    struct pmu_namer *namer = &self->namer;
    const struct pmu_catalog *catalog = &namer->run->catalog;
    if (!namer->needs_proof || namer->wants_lines || pmu_has_stacks(catalog)) {
        pmu_namer_catch_up(namer);
        return;
    }
    pmu_vec_extend_to(&self->prospects, catalog->modules.count);
    const struct pmu_naming *namings = pmu_namings_by_location(namer->run);
    for (size_t *id = &namer->locations_seen; *id < catalog->locations.count; ++*id) {
        if (catalog->symbols.at[namings[*id].symbol].name)
            continue;
        pmu_id module = catalog->locations.at[*id].module;
        if (self->prospects.at[module] == UNTRIED)
            self->prospects.at[module] = is_exhausted(namer, module) ? EXHAUSTED : MAY_NAME;
        if (self->prospects.at[module] == MAY_NAME)
            name_in_archive(namer, namings[*id], (pmu_id)*id);
    }
}

static struct pmu_error *pass_on(struct pmu_sink *outlet, struct pmu_run *run,
                                 const struct pmu_batch *batch)
{
    struct symbolizer *self = PMU_OWNER(outlet, struct symbolizer, outlet);
    if (self->namer.has_jit_maps) {
        PMU_TRY(make_writable(self, &batch));
        pmu_jit_resolve_batch(&self->jit_reuse, &self->whole);
    }
    if (self->goal & PMU_WANT_CODE)
        pmu_heat_add(&self->heat, batch);
    return pmu_send_samples(self->sink.next, run, batch);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct symbolizer *self = symbolizer_of(sink);
    if (!self->goal)
        return pmu_send_samples(sink->next, run, batch);
    pmu_namer_drop_changed_files(&self->namer);
    bool rebases = false, unwinds = self->may_unwind && pmu_has_stacks(&run->catalog);
    PMU_TRY(pmu_rebaser_place(&self->rebaser, &rebases));
    if (rebases || unwinds)
        PMU_TRY(make_writable(self, &batch));
    if (rebases)
        pmu_rebase(&self->rebaser, &self->whole);
    self->namer.passes++;
    if (unwinds)
        pmu_unwind(&self->unwinder, &self->whole);
    if (unwinds && self->drops_dumps)
        pmu_drop_dumps(&self->dumps, run, &self->whole);
    name_new_locations(self);
    pmu_namer_note_foreign_modules(&self->namer);
    if (self->namer.awaits_jit_names && self->is_first_pass)
        return pmu_backlog_add(&self->backlog, &self->outlet, run, batch);
    return pass_on(&self->outlet, run, batch);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct pmu_backlog *backlog = &symbolizer_of(sink)->backlog;
    if (!backlog->batches.count)
        return pmu_send_counts(sink->next, run, counts, count);
    for (size_t i = 0; i < count; i++)
        pmu_vec_push(&backlog->counts, counts[i]);
    return NULL;
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct symbolizer *self = symbolizer_of(sink);
    if (self->drops_dumps && pmu_has_stack_dumps(&run->catalog))
        return pmu_send_without_dumps(&self->dumps, sink->next, run, records, count);
    return pmu_send_records(sink->next, run, records, count);
}

static struct pmu_code_choice code_choice(const struct symbolizer *self)
{
    enum pmu_embed embed = self->options->embed;
    bool is_bare = embed == PMU_EMBED_AS_WANTED && self->sink.next->wants & PMU_WANT_BARE_CODE;
    return (struct pmu_code_choice){
        .only_hot = embed == PMU_EMBED_CODE,
        .with_targets = !is_bare && !self->options->profiled.has,
        .with_lines = !is_bare && self->goal & PMU_WANT_LINES,
        .with_all_parts = stores(self) || self->sink.next->wants & PMU_WANT_FUNCTION_PARTS,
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

static void note_lacking_level(struct symbolizer *self)
{
    pmu_wants needed =
        self->sink.next->wants & PMU_WANT_CODE ? PMU_WANT_CODE : self->goal & PMU_WANT_LINES;
    if (self->namer.needs_proof && self->namer.lacked_file && needed & ~levels[self->stored].stores)
        pmu_notes_set(self->notes, "embedded",
                      "%s only; for %s, pass the input through pmu-sym where its binaries are",
                      levels[self->stored].name, needed == PMU_WANT_CODE ? "code" : "source lines");
}

static void account_for_dumps(struct symbolizer *self, struct pmu_run *run)
{
    pmu_id awaited = self->unwinder.awaited_module;
    pmu_run_add_loss(run, LOSS_DROPPED_STACKS, 0, self->dumps.dropped);
    self->kept_dumps += self->dumps.kept;
    if (awaited && !self->awaited_file)
        self->awaited_file =
            pmu_format("the %sfile of %s", self->unwinder.awaits_debug_file ? "debug " : "",
                       pmu_module_name(run, awaited));
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct symbolizer *self = symbolizer_of(sink);
    if (self->goal) {
        pmu_namer_drop_changed_files(&self->namer);
        PMU_TRY(pmu_rebaser_check(&self->rebaser));
        name_new_locations(self);
        pmu_namer_revisit_jits(&self->namer);
        PMU_TRY(pmu_backlog_send(&self->backlog, &self->outlet, run));
    }
    if (self->goal & PMU_WANT_CODE)
        pmu_embed_code(&self->namer, &self->heat, code_choice(self));
    pmu_namer_note_foreign_modules(&self->namer);
    if (self->goal & PMU_WANT_SOURCE)
        pmu_embed_sources(&self->namer);
    pmu_namer_warn_of_troubles(&self->namer);
    pmu_jit_warn_of_unsure(&self->jit_reuse);
    if (self->options->jit_watch && !self->options->has_second_pass)
        pmu_jit_warn_of_late_lines(&self->jit_reuse);
    note_lacking_level(self);
    account_for_dumps(self, run);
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
    if (self->kept_dumps)
        pmu_notes_warn(self->notes,
                       "the output is not ready to share: it holds the stack memory of %" PRIu64
                       " samples, which could not be unwound%s%s; run pmu-sym on it with the "
                       "files that it lacks, or drop them with pmu-cat --redact",
                       self->kept_dumps, self->awaited_file ? " without " : "",
                       self->awaited_file ? self->awaited_file : "");
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct symbolizer *self = symbolizer_of(sink);
    forget_run(self);
    pmu_finder_deinit(&self->finder);
    pmu_batch_deinit(&self->whole);
    free(self->awaited_file);
    free(self);
}

static pmu_wants goal_of(const struct pmu_symbolizer_options *options, pmu_wants wanted)
{
    if (options->embed == PMU_EMBED_HOST && !options->has_second_pass)
        return levels[PMU_EMBED_CODE].stores;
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
    // An archive's JIT code may be named anew from these files, sample by sample.
    if (names_files(self->options) || self->options->embed != PMU_EMBED_AS_WANTED)
        wanted &= ~PMU_WANT_TOTALS;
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
                                            .counts = take_counts,
                                            .records = take_records,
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
    static const struct pmu_sink_ops outlet_ops = {.samples = pass_on};
    self->outlet = (struct pmu_sink){&outlet_ops, next, next->wants};
    self->drops_dumps = stores(self) && !options->keeps_stacks;
    struct pmu_error *error = pmu_finder_init(&self->finder, options);
    if (error)
        destroy(&self->sink);
    else
        *stage = &self->sink;
    return error;
}

void pmu_symbolizer_read_live_kallsyms(struct pmu_sink *stage)
{
    struct pmu_kallsyms *kallsyms = NULL; // any failure is left for the search to report
    pmu_error_destroy(
        pmu_load_kallsyms(&symbolizer_of(stage)->finder, PMU_LIVE_KALLSYMS, &kallsyms));
}
