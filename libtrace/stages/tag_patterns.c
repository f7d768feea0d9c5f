#include "libtrace/stages/tag_patterns.h"

#include <inttypes.h>

#include "libtrace/base/buffer.h"
#include "libtrace/stages/tagger.h"

// ---- Patterns ----

// Removes a {NAME} or a '*', which has no name, from the start of a pattern.
static bool take_gap(struct pmu_span *pattern, struct pmu_span *name)
{
    *name = pmu_span("", 0);
    if (pmu_span_take(pattern, "*"))
        return true;
    struct pmu_span inside, rest;
    if (!pmu_span_starts(*pattern, "{") ||
        !pmu_span_cut(pmu_span_after(*pattern, 1), '}', &inside, &rest) || !inside.size)
        return false;
    *name = inside;
    *pattern = rest;
    return true;
}

// Removes all up to the next gap, and returns the text that it stands for.
static const char *take_literal(struct pmu_span *pattern, struct pmu_buffer *literal)
{
    literal->count = 0;
    for (struct pmu_span ahead = *pattern, name; ahead.size && !take_gap(&ahead, &name);) {
        size_t escape = pmu_span_starts(ahead, "\\") && ahead.size > 1;
        pmu_put_char(literal, ahead.at[escape]);
        *pattern = ahead = pmu_span_after(ahead, escape + 1);
    }
    return pmu_buffer_text(literal);
}

struct pmu_error *pmu_names_in_pattern(struct pmu_span pattern, struct pmu_list *names)
{
    PMU_AUTO_BUFFER literal = {0};
    take_literal(&pattern, &literal);
    for (struct pmu_span name; take_gap(&pattern, &name);) {
        if (!*take_literal(&pattern, &literal) && pattern.size)
            return pmu_misuse("some text must stand between one {NAME} or * and the next");
        PMU_AUTO_FREE char *text = pmu_span_copy(name);
        if (pmu_list_has(names, text))
            return pmu_misuse("the pattern has {%s} twice", text);
        if (name.size)
            pmu_list_add(names, name);
    }
    return NULL;
}

// Each gap takes as little as it can, and the last one the rest. Adds each name, then its value.
static bool match(struct pmu_span pattern, struct pmu_span text, struct pmu_list *found)
{
    PMU_AUTO_BUFFER buffer = {0};
    if (!pmu_span_take(&text, take_literal(&pattern, &buffer)))
        return false;
    for (struct pmu_span name; take_gap(&pattern, &name);) {
        const char *literal = take_literal(&pattern, &buffer);
        size_t least = name.size > 0;
        if (text.size < least + buffer.count)
            return false;
        const char *end = pattern.size
                              ? memmem(text.at + least, text.size - least, literal, buffer.count)
                          : pmu_span_ends(text, literal) ? text.at + text.size - buffer.count
                                                         : NULL;
        if (!end)
            return false;
        if (name.size) {
            pmu_list_add(found, name);
            pmu_list_add(found, pmu_span_head(text, (size_t)(end - text.at)));
        }
        text = pmu_span_after(text, (size_t)(end - text.at) + buffer.count);
    }
    return text.size == 0;
}

static bool tag_if_matching(struct pmu_run *run, struct pmu_span pattern, struct pmu_span text)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list found = {0};
    if (!match(pattern, text, &found))
        return false;
    for (size_t i = 0; i < found.count; i += 2)
        pmu_run_set_tag(run, found.at[i], found.at[i + 1]);
    return true;
}

// How much of a path the tag `file` shows hangs on the other inputs, and a match must not. So the
// pattern meets as many folders as it has itself.
static bool tag_from_path(struct pmu_run *run, struct pmu_span pattern, struct pmu_span path)
{
    size_t components = 1;
    for (size_t i = 0; i < pattern.size; i++)
        components += pattern.at[i] == '/';
    struct pmu_span name = pmu_path_tail(path, components), stem = pmu_path_stem(name);
    bool ends_in_fraction = stem.size + 1 < name.size && pmu_is_digit(name.at[stem.size + 1]);
    return (!ends_in_fraction && tag_if_matching(run, pattern, stem)) ||
           tag_if_matching(run, pattern, name);
}

// ---- The stage ----

// A tag that patterns are matched against.
struct source {
    char *tag;
    PMU_VEC(struct pmu_span) patterns; // of which the first that matches is taken
    uint64_t misses;
    char *example; // the first value that did not match; NULL if no such run had the tag
};

struct stage {
    struct pmu_sink sink;
    const struct pmu_tag_patterns *options;
    PMU_VEC(struct source) sources;
    uint64_t runs;
};

static struct stage *stage_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct stage, sink);
}

static void apply(struct source *source, const char *path, struct pmu_run *run)
{
    const char *value = pmu_run_tag(run, source->tag);
    bool is_path = path && strcmp(source->tag, PMU_TAG_FILE) == 0;
    pmu_each (pattern, &source->patterns)
        if (is_path ? tag_from_path(run, *pattern, pmu_span_of(path))
                    : value && tag_if_matching(run, *pattern, pmu_span_of(value)))
            return;
    source->misses++;
    if (value && !source->example)
        source->example = pmu_copy_string(value);
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct stage *stage = stage_of(sink);
    stage->runs++;
    pmu_each (source, &stage->sources)
        apply(source, stage->options->path, run);
    return pmu_send_begin(sink->next, run);
}

static struct pmu_error *account_for_misses(const struct stage *stage, const struct source *source)
{
    PMU_AUTO_FREE char *cause =
        source->example ? pmu_format("no pattern fits the %s '%s'", source->tag, source->example)
                        : pmu_format("there is no tag '%s'", source->tag);
    if (source->misses == stage->runs && stage->options->needs_match)
        return pmu_misuse("--tag-from matches no run: %s", cause);
    pmu_notes_warn(stage->options->notes,
                   "--tag-from gave no tags to %" PRIu64 " of %" PRIu64 " runs: %s", source->misses,
                   stage->runs, cause);
    return NULL;
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    pmu_each (source, &stage_of(sink)->sources)
        if (source->misses)
            PMU_TRY(account_for_misses(stage_of(sink), source));
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct stage *stage = stage_of(sink);
    pmu_each (source, &stage->sources) {
        free(source->tag);
        free(source->example);
        pmu_vec_deinit(&source->patterns);
    }
    pmu_vec_deinit(&stage->sources);
    free(stage);
}

static struct source *source_for(struct stage *stage, struct pmu_span tag)
{
    pmu_each (source, &stage->sources)
        if (pmu_span_is(tag, source->tag))
            return source;
    pmu_vec_push(&stage->sources, (struct source){pmu_span_copy(tag)});
    return &stage->sources.at[stage->sources.count - 1];
}

struct pmu_sink *pmu_tag_patterns_create(const struct pmu_tag_patterns *patterns,
                                         struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.begin = begin, .finish = finish, .destroy = destroy};
    struct stage *stage = PMU_NEW(struct stage);
    *stage = (struct stage){{&ops, next, next->wants}, patterns};
    pmu_each (rule, patterns->rules) {
        struct pmu_span tag, pattern;
        pmu_span_cut(pmu_span_of(*rule), '=', &tag, &pattern);
        struct source *source = source_for(stage, tag);
        pmu_vec_push(&source->patterns, pattern);
    }
    return &stage->sink;
}
