#include "libtrace/aggregate/conditions.h"

#include <xxhash.h>

#include "libtrace/model/event_name.h"

enum {
    MOST_REMEMBERED = 64 * 1024,
    MOST_LISTED = 12
};

static const char *const key_names[PMU_BY_TAG] = {"event", "comm", "pid", "tid",
                                                  "cpu",   "dso",  "sym"};

static const struct pmu_list *list_for(const struct pmu_filter *filter, enum pmu_filter_key kind)
{
    const struct pmu_list *lists[PMU_BY_TAG] = {&filter->events, &filter->comms, &filter->pids,
                                                &filter->tids,   &filter->cpus,  &filter->modules,
                                                &filter->symbols};
    return lists[kind];
}

bool pmu_filter_is_empty(const struct pmu_filter *filter)
{
    return filter->where.count == 0 && !pmu_filter_picks_rows(filter);
}

bool pmu_filter_picks_rows(const struct pmu_filter *filter)
{
    for (enum pmu_filter_key kind = 0; kind < PMU_BY_TAG; kind++)
        if (list_for(filter, kind)->count || pmu_filter_names_tag(filter, key_names[kind]))
            return true;
    return filter->time.is_set || pmu_filter_looks_at_chains(filter);
}

bool pmu_filter_looks_at_chains(const struct pmu_filter *filter)
{
    for (enum pmu_chain_option option = 0; option < PMU_CHAIN_OPTIONS; option++)
        if (filter->chains[option].count)
            return true;
    return false;
}

static uint32_t hash_choice(const char *key, const char *value)
{
    return (uint32_t)XXH64(value, strlen(value), XXH64(key, strlen(key), 0));
}

uint32_t pmu_hash_chain_filters(const struct pmu_filter *filter)
{
    uint32_t hash = 0;
    pmu_each (pattern, &filter->chains[PMU_FOCUS])
        hash += hash_choice("--focus", *pattern);
    pmu_each (pattern, &filter->chains[PMU_IGNORE])
        hash += hash_choice("--ignore", *pattern);
    return hash;
}

bool pmu_filter_names_tag(const struct pmu_filter *filter, const char *key)
{
    pmu_each (condition, &filter->where) {
        struct pmu_span rest = pmu_span_of(*condition);
        if (pmu_span_take(&rest, key) && pmu_span_starts(rest, "="))
            return true;
    }
    return false;
}

static bool is_named(struct pmu_span name, const char *item)
{
    pmu_take_event_modifiers(&name, "ukhIGHpPSDWeb");
    return pmu_span_is_like(name, item);
}

static bool is_spelling_of(const char *item, const char *name)
{
    struct pmu_span whole = pmu_span_of(name);
    struct pmu_slashed_event parts;
    if (pmu_span_is_like(whole, item) || is_named(whole, item))
        return true;
    if (!pmu_cut_event_at_slashes(whole, &parts) || !parts.is_closed)
        return false;
    // cpu/cycles,period=1/u is also cpu/cycles,period=1/ and cycles; cycles/period=1/ is cycles.
    struct pmu_span first_term = pmu_take_event_term(&parts.terms);
    return pmu_span_is_like(pmu_span_head(whole, whole.size - parts.modifiers.size), item) ||
           is_named(pmu_span_contains(first_term, "=") ? parts.head : first_term, item);
}

bool pmu_event_name_matches(const char *item, const char *name)
{
    PMU_AUTO_BUFFER bare_item = {0};
    PMU_AUTO_BUFFER bare_name = {0};
    if (is_spelling_of(item, name))
        return true;
    if (!pmu_put_without_core_type(&bare_name, pmu_span_of(name)))
        return false;
    if (!pmu_put_without_core_type(&bare_item, pmu_span_of(item)))
        return is_spelling_of(item, pmu_buffer_text(&bare_name));
    return pmu_span_equal(pmu_core_type_in(pmu_span_of(item)),
                          pmu_core_type_in(pmu_span_of(name))) &&
           is_spelling_of(pmu_buffer_text(&bare_item), pmu_buffer_text(&bare_name));
}

static bool is_numeric(enum pmu_filter_key kind)
{
    return kind == PMU_BY_PID || kind == PMU_BY_TID || kind == PMU_BY_CPU;
}

static struct pmu_error *add_choice(struct pmu_condition *condition, const char *value)
{
    struct pmu_alternative choice = {0};
    if (is_numeric(condition->kind)) {
        struct pmu_span first, last;
        if (!pmu_span_cut(pmu_span_of(value), '-', &first, &last))
            last = first;
        if (!pmu_parse_u64(first, &choice.first) || !pmu_parse_u64(last, &choice.last) ||
            choice.first > choice.last)
            return pmu_misuse("--%s: '%s' is not a number, or a range such as 0-3", condition->key,
                              value);
    }
    condition->hash += hash_choice(condition->key, value);
    choice.value = pmu_copy_string(value);
    pmu_vec_push(&condition->choices, choice);
    return NULL;
}

static struct pmu_condition *condition_on(struct pmu_conditions *conditions, struct pmu_span key)
{
    pmu_each (condition, conditions)
        if (pmu_span_is(key, condition->key))
            return condition;
    enum pmu_filter_key kind = (enum pmu_filter_key)PMU_MIN(conditions->count, (size_t)PMU_BY_TAG);
    pmu_vec_push(conditions, (struct pmu_condition){kind, pmu_span_copy(key)});
    return &conditions->at[conditions->count - 1];
}

struct pmu_error *pmu_conditions_init(struct pmu_conditions *conditions,
                                      const struct pmu_filter *filter)
{
    *conditions = (struct pmu_conditions){0};
    for (enum pmu_filter_key kind = 0; kind < PMU_BY_TAG; kind++) {
        struct pmu_condition *condition = condition_on(conditions, pmu_span_of(key_names[kind]));
        pmu_each (value, list_for(filter, kind))
            PMU_TRY(add_choice(condition, *value));
    }
    pmu_each (where, &filter->where) {
        struct pmu_span key, value;
        if (!pmu_span_cut(pmu_span_of(*where), '=', &key, &value) || key.size == 0)
            return pmu_misuse("--where: '%s' is not KEY=VALUE", *where);
        PMU_TRY(add_choice(condition_on(conditions, key), value.at));
    }
    return NULL;
}

void pmu_conditions_deinit(struct pmu_conditions *conditions)
{
    pmu_each (condition, conditions) {
        pmu_each (choice, &condition->choices)
            free(choice->value);
        pmu_vec_deinit(&condition->choices);
        pmu_strings_deinit(&condition->found);
        free(condition->key);
    }
    pmu_vec_deinit(conditions);
}

bool pmu_condition_holds_number(struct pmu_condition *condition, uint32_t value)
{
    bool holds = !pmu_condition_is_set(condition);
    condition->was_asked |= value != PMU_ABSENT;
    pmu_each (choice, &condition->choices)
        if (value != PMU_ABSENT && choice->first <= value && value <= choice->last)
            holds = choice->has_matched = true;
    return holds;
}

bool pmu_condition_holds(struct pmu_condition *condition, const char *value)
{
    if (!pmu_condition_is_set(condition) || !value)
        return !pmu_condition_is_set(condition);
    uint64_t number;
    if (is_numeric(condition->kind))
        return pmu_parse_u64(pmu_span_of(value), &number) &&
               pmu_condition_holds_number(condition, (uint32_t)PMU_MIN(number, PMU_ABSENT));
    condition->was_asked = true;
    if (condition->found.count < MOST_REMEMBERED)
        pmu_strings_intern(&condition->found, pmu_span_of(value));
    bool holds = false;
    pmu_each (choice, &condition->choices)
        if (condition->kind == PMU_BY_EVENT ? pmu_event_name_matches(choice->value, value)
                                            : strcmp(choice->value, value) == 0)
            holds = choice->has_matched = true;
    return holds;
}

bool pmu_condition_holds_function(struct pmu_condition *condition,
                                  struct pmu_function_name function)
{
    bool holds = pmu_condition_holds(condition, function.name);
    for (size_t i = 0; (*function.qualifier || *function.module) && i < condition->choices.count;
         i++)
        if (pmu_function_answers_to(function, condition->choices.at[i].value))
            holds = condition->choices.at[i].has_matched = true;
    return holds;
}

const char *pmu_put_match_hint(struct pmu_buffer *hint, const struct pmu_condition *condition,
                               const char *typed)
{
    const struct pmu_strings *found = &condition->found;
    struct pmu_suggestion suggestion = {typed};
    for (size_t id = 1; id < found->count; id++)
        pmu_suggestion_offer(&suggestion, found->at[id].at);
    PMU_AUTO_FREE char *near_miss = pmu_suggestion_text(&suggestion);
    pmu_put(hint, near_miss);
    for (size_t id = 1; !suggestion.best && found->count <= MOST_LISTED && id < found->count; id++)
        pmu_putf(hint, "%s%s", id == 1 ? "; it has " : ", ", found->at[id].at);
    if (condition->kind == PMU_BY_SYMBOL)
        pmu_put(hint, PMU_INLINING_HINT);
    return pmu_buffer_text(hint);
}

struct pmu_error *pmu_conditions_review(const struct pmu_conditions *conditions,
                                        struct pmu_notes *notes)
{
    pmu_each (condition, conditions) {
        if (condition->kind == PMU_BY_TAG && !condition->was_asked)
            return pmu_misuse(
                "--where: no input has a tag or field '%s'; pmu-cat --info lists the tags",
                condition->key);
        pmu_each (choice, &condition->choices) {
            if (choice->has_matched)
                continue;
            PMU_AUTO_BUFFER hint = {0};
            pmu_put_match_hint(&hint, condition, choice->value);
            if (condition->kind == PMU_BY_EVENT && condition->was_asked)
                return pmu_misuse("the input has no event '%s'%s", choice->value, hint.at);
            pmu_notes_warn(notes, PMU_NO_MATCH_WARNING "has the %s '%s'%s", condition->key,
                           choice->value, hint.at);
        }
    }
    return NULL;
}
