#include "libtrace/stages/chain_filter.h"

#include "libtrace/aggregate/function.h"
#include "libtrace/model/names.h"

enum {
    FOCUSED = 1 << PMU_FOCUS,
    IGNORED = 1 << PMU_IGNORE,
    HIDDEN = 1 << PMU_HIDE,
    LONGEST_COMPLAINT = 128,
};

const char *pmu_chain_option_name(enum pmu_chain_option option)
{
    return (const char *const[]){"--focus", "--ignore", "--hide"}[option];
}

static struct pmu_error *add_pattern(struct pmu_chain_filter *filter, enum pmu_chain_option option,
                                     const char *text)
{
    PMU_AUTO_FREE regex_t *regex = PMU_NEW(regex_t);
    int status = regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
    if (status) {
        char complaint[LONGEST_COMPLAINT];
        regerror(status, regex, complaint, sizeof(complaint));
        return pmu_misuse("%s: '%s' is not a regular expression: %s", pmu_chain_option_name(option),
                          text, complaint);
    }
    pmu_vec_push(&filter->patterns, (struct pmu_chain_pattern){option, text, PMU_TAKE(regex)});
    filter->options |= 1U << option;
    return NULL;
}

struct pmu_error *pmu_chain_filter_init(struct pmu_chain_filter *filter,
                                        const struct pmu_filter *options)
{
    for (enum pmu_chain_option option = 0; option < PMU_CHAIN_OPTIONS; option++)
        pmu_each (text, &options->chains[option])
            PMU_TRY(add_pattern(filter, option, *text));
    return NULL;
}

void pmu_chain_filter_forget_run(struct pmu_chain_filter *filter)
{
    pmu_vec_deinit(&filter->locations);
    pmu_vec_deinit(&filter->frames);
    filter->shortened = 0;
}

void pmu_chain_filter_deinit(struct pmu_chain_filter *filter)
{
    pmu_chain_filter_forget_run(filter);
    pmu_each (pattern, &filter->patterns) {
        regfree(pattern->regex);
        free(pattern->regex);
    }
    pmu_vec_deinit(&filter->patterns);
    pmu_vec_deinit(&filter->pending);
    pmu_vec_deinit(&filter->scopes);
}

// The options that have a pattern for it.
static uint8_t match_name(struct pmu_chain_filter *filter, const char *name)
{
    uint8_t options = 0;
    pmu_each (pattern, &filter->patterns) {
        if (regexec(pattern->regex, name, 0, NULL, 0) == 0) {
            pattern->has_matched = true;
            options |= (uint8_t)(1U << pattern->option);
        }
    }
    return options;
}

// Adds the matches of the calls that were inlined at a location. If some are hidden, a copy of the
// location stands in for it, with the rest of them.
static void match_inlined(struct pmu_chain_filter *filter, struct pmu_run *run, pmu_id location,
                          struct pmu_chain_match *match)
{
    struct pmu_catalog *catalog = &run->catalog;
    struct pmu_naming naming = pmu_naming_of(run, location);
    filter->scopes.count = 0;
    for (; catalog->scopes.at[naming.scope].outer;
         naming.scope = catalog->scopes.at[naming.scope].outer) {
        uint8_t options =
            match_name(filter, pmu_text(catalog, catalog->scopes.at[naming.scope].function));
        match->options |= options;
        if (!(options & HIDDEN))
            pmu_vec_push(&filter->scopes, naming.scope);
    }
    if (!match->shown || !(match->options & HIDDEN))
        return;
    while (filter->scopes.count) {
        struct pmu_scope scope = catalog->scopes.at[filter->scopes.at[--filter->scopes.count]];
        scope.outer = naming.scope;
        naming.scope = pmu_set_intern(&catalog->scopes, &scope);
    }
    struct pmu_location copy = catalog->locations.at[location];
    match->shown = naming.location = (pmu_id)catalog->locations.count;
    pmu_vec_push(&catalog->locations, copy);
    pmu_vec_push(&catalog->namings, naming);
}

static struct pmu_chain_match match_location(struct pmu_chain_filter *filter, struct pmu_run *run,
                                             pmu_id location)
{
    struct pmu_chain_match *match = &filter->locations.at[location];
    if (match->is_known)
        return *match;
    PMU_AUTO_BUFFER scratch = {0};
    uint8_t options =
        match_name(filter, pmu_function_of_location(run, location, &scratch).name) |
        match_name(filter, pmu_module_name(run, run->catalog.locations.at[location].module));
    *match = (struct pmu_chain_match){true, options, options & HIDDEN ? 0 : location};
    if (filter->sees_inlined)
        match_inlined(filter, run, location, match);
    return *match;
}

static struct pmu_chain_match match_chain(struct pmu_chain_filter *filter, struct pmu_run *run,
                                          pmu_id frame)
{
    struct pmu_catalog *catalog = &run->catalog;
    pmu_u32_vec *pending = &filter->pending;
    for (; frame && !filter->frames.at[frame].is_known; frame = catalog->frames.at[frame].caller)
        pmu_vec_push(pending, frame);
    struct pmu_chain_match chain = filter->frames.at[frame];
    while (pending->count) {
        frame = pending->at[--pending->count];
        struct pmu_chain_match own =
            match_location(filter, run, catalog->frames.at[frame].location);
        chain.is_known = true;
        chain.options |= own.options;
        if (!(chain.options & HIDDEN))
            chain.shown = frame;
        else if (own.shown)
            chain.shown = pmu_intern_frame(catalog, own.shown, chain.shown);
        filter->frames.at[frame] = chain;
    }
    return chain;
}

// Returns whether the sample stays.
static bool filter_row(struct pmu_chain_filter *filter, struct pmu_run *run,
                       struct pmu_batch *batch, size_t row)
{
    struct pmu_chain_match own = match_location(filter, run, batch->location[row]);
    struct pmu_chain_match callers = match_chain(filter, run, batch->chain[row]);
    unsigned options = own.options | callers.options;
    if (options & IGNORED || filter->options & FOCUSED & ~options)
        return false;
    if (!(options & HIDDEN))
        return true;
    struct pmu_frame innermost = {own.shown, callers.shown};
    if (own.options & HIDDEN && !own.shown) {
        if (!callers.shown)
            return false;
        innermost = run->catalog.frames.at[callers.shown];
        batch->flags[row] &= ~(uint32_t)PMU_SAMPLE_EXACT;
    }
    batch->location[row] = innermost.location;
    batch->chain[row] = innermost.caller;
    filter->shortened++;
    return true;
}

void pmu_filter_chains(struct pmu_chain_filter *filter, struct pmu_run *run,
                       struct pmu_batch *batch, bool *keep)
{
    pmu_vec_extend_to(&filter->locations, run->catalog.locations.count);
    pmu_vec_extend_to(&filter->frames, run->catalog.frames.count);
    for (size_t row = 0; row < batch->count; row++)
        keep[row] = filter_row(filter, run, batch, row);
}

void pmu_chain_filter_review(const struct pmu_chain_filter *filter, struct pmu_notes *notes)
{
    pmu_each (pattern, &filter->patterns)
        if (!pattern->has_matched)
            pmu_notes_warn(notes, "%s '%s' " PMU_NO_FRAME_WARNING "%s",
                           pmu_chain_option_name(pattern->option), pattern->text,
                           filter->sees_inlined ? "" : PMU_INLINING_HINT);
}
