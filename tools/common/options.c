#include "tools/common/options.h"

enum {
    HELP_COLUMN = 28
};

struct parser {
    const struct pmu_command_line *line;
    char **next, **end;
};

struct match {
    const struct pmu_option *option;
    const struct pmu_option_group *group;
};

// Finds an option by its letter, or if that is 0 by its name.
static struct match find(const struct pmu_command_line *line, char letter, struct pmu_span name)
{
    for (const struct pmu_option_group *group = line->groups; group->heading; group++)
        for (const struct pmu_option *option = group->options; option->name; option++)
            if (letter ? option->letter == letter : pmu_span_is(name, option->name))
                return (struct match){option, group};
    return (struct match){0};
}

static struct pmu_error *unknown_name(const struct pmu_command_line *line, struct pmu_span name)
{
    PMU_AUTO_FREE char *typed = pmu_span_copy(name);
    struct pmu_suggestion suggestion = {typed};
    for (const struct pmu_option_group *group = line->groups; group->heading; group++)
        for (const struct pmu_option *option = group->options; option->name; option++)
            pmu_suggestion_offer(&suggestion, option->name);
    if (suggestion.best)
        return pmu_misuse("unknown option '--%s'; did you mean '--%s'?", typed, suggestion.best);
    return pmu_misuse("unknown option '--%s'; --help lists the options", typed);
}

void pmu_put_for_shell(struct pmu_buffer *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        pmu_put(text, word);
        return;
    }
    pmu_put_char(text, '\'');
    for (; *word; word++)
        pmu_put_span(text, *word == '\'' ? pmu_span_of("'\\''") : pmu_span(word, 1));
    pmu_put_char(text, '\'');
}

static void add_to_history(struct pmu_buffer *history, const char *name, const char *value)
{
    if (strcmp(name, "input") == 0 || strcmp(name, "output") == 0)
        return;
    pmu_putf(history, "%s--%s%s", history->count ? " " : "", name, value ? "=" : "");
    if (value)
        pmu_put_for_shell(history, value);
}

// `value` is what was attached to the option, or NULL.
static struct pmu_error *apply(struct parser *parser, struct match match, const char *value)
{
    const struct pmu_option *option = match.option;
    if (!option->value && value)
        return pmu_misuse("--%s takes no value", option->name);
    bool needs_value = option->value && option->value[0] != '[';
    if (needs_value && !value && parser->next == parser->end)
        return pmu_misuse("--%s needs a value: %s", option->name, option->value);
    if (needs_value && !value)
        value = *parser->next++;
    if (match.group->is_history)
        add_to_history(parser->line->history, option->name, value);
    struct pmu_error *error = option->set(option->target, value);
    if (error)
        error->kind = PMU_ERROR_USAGE;
    return pmu_error_within(error, "--%s", option->name);
}

static struct pmu_error *parse_name(struct parser *parser, const char *word)
{
    struct pmu_span name, value;
    bool has_value = pmu_span_cut(pmu_span_of(word), '=', &name, &value);
    struct match match = find(parser->line, 0, name);
    return match.option ? apply(parser, match, has_value ? value.at : NULL)
                        : unknown_name(parser->line, name);
}

static struct pmu_error *parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        struct match match = find(parser->line, *letters, pmu_span_of(""));
        if (!match.option)
            return pmu_misuse("unknown option '-%c'; --help lists the options", *letters);
        if (match.option->value)
            return apply(parser, match, letters[1] ? letters + 1 : NULL);
        PMU_TRY(apply(parser, match, NULL));
    }
    return NULL;
}

struct pmu_error *pmu_parse_command_line(const struct pmu_command_line *line, int argc, char **argv)
{
    struct parser parser = {line, argv + (argc > 0), argv + argc};
    struct pmu_error *error = NULL;
    for (bool takes_options = true; parser.next < parser.end;) {
        const char *word = *parser.next++;
        if (!takes_options || word[0] != '-' || word[1] == '\0') {
            pmu_list_add(line->operands, pmu_span_of(word));
            takes_options &= !line->ends_at_operand;
        } else if (strcmp(word, "--") == 0) {
            takes_options = false;
        } else {
            error = pmu_error_first(error, word[1] == '-' ? parse_name(&parser, word + 2)
                                                          : parse_letters(&parser, word + 1));
        }
    }
    return error;
}

static void put_option(struct pmu_buffer *text, const struct pmu_command_line *line,
                       const struct pmu_option *option)
{
    if (!option->help || find(line, 0, pmu_span_of(option->name)).option != option)
        return;
    size_t start = text->count;
    if (option->letter && find(line, option->letter, pmu_span_of("")).option == option)
        pmu_putf(text, "  -%c, --%s", option->letter, option->name);
    else
        pmu_putf(text, "      --%s", option->name);
    if (option->value && option->value[0] == '[')
        pmu_putf(text, "[=%s", option->value + 1);
    else if (option->value)
        pmu_putf(text, " %s", option->value);
    size_t width = text->count - start;
    if (width + 2 > HELP_COLUMN) {
        pmu_put_char(text, '\n');
        width = 0;
    }
    pmu_put_repeated(text, ' ', HELP_COLUMN - width);
    pmu_putf(text, "%s\n", option->help);
}

void pmu_put_option_help(struct pmu_buffer *text, const struct pmu_command_line *line)
{
    for (const struct pmu_option_group *group = line->groups; group->heading; group++) {
        pmu_putf(text, "\n%s:\n", group->heading);
        for (const struct pmu_option *option = group->options; option->name; option++)
            put_option(text, line, option);
    }
}
