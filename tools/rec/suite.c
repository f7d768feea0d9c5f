#include "tools/rec/suite.h"

#include "libtrace/model/run.h"

enum {
    MOST_COMBINATIONS = 100 * 1000
};

static struct pmu_error *add_values(struct pmu_list *values, struct pmu_span text)
{
    for (bool has_more = true; has_more;) {
        PMU_AUTO_BUFFER value = {0};
        while (!(has_more = pmu_span_take(&text, ",")) && text.size) {
            if (pmu_span_starts(text, "\\,"))
                pmu_span_take(&text, "\\");
            pmu_put_char(&value, text.at[0]);
            text = pmu_span_after(text, 1);
        }
        if (pmu_list_has(values, pmu_buffer_text(&value)))
            return pmu_misuse("the value '%s' is given twice", value.at);
        pmu_list_add(values, pmu_buffer_span(&value));
    }
    return NULL;
}

struct pmu_error *pmu_suite_add_parameter(void *target, const char *value)
{
    struct pmu_suite *suite = target;
    struct pmu_span name, values;
    if (!pmu_span_cut(pmu_span_of(value), '=', &name, &values) || !name.size || !values.size)
        return pmu_misuse("'%s' is not NAME=VALUES, such as size=1k,1M", value);
    PMU_TRY(pmu_check_tag_name(name));
    if (pmu_span_is_one_of(name,
                           PMU_TAG_FILE " " PMU_TAG_COMMAND " " PMU_TAG_HOST " " PMU_TAG_EXIT))
        return pmu_misuse("each run has a tag '%.*s' already; use another name",
                          PMU_SPAN_ARGS(name));
    pmu_each (known, suite)
        if (pmu_span_is(name, known->name))
            return pmu_misuse("'%s' is given twice; list all its values at once", known->name);
    pmu_vec_push(suite, (struct pmu_parameter){pmu_span_copy(name)});
    PMU_TRY(add_values(&suite->at[suite->count - 1].values, values));
    return pmu_suite_size(suite) > MOST_COMBINATIONS
               ? pmu_misuse("there are more combinations than the limit of %d", MOST_COMBINATIONS)
               : NULL;
}

size_t pmu_suite_size(const struct pmu_suite *suite)
{
    uint64_t size = 1;
    pmu_each (parameter, suite)
        size = PMU_MIN(size * parameter->values.count, MOST_COMBINATIONS + 1);
    return (size_t)size;
}

const char *pmu_suite_value(const struct pmu_suite *suite, size_t combination,
                            const struct pmu_parameter *parameter)
{
    for (const struct pmu_parameter *later = parameter + 1; later < suite->at + suite->count;
         later++)
        combination /= later->values.count;
    return parameter->values.at[combination % parameter->values.count];
}

char *pmu_suite_label(const struct pmu_suite *suite, size_t combination)
{
    PMU_AUTO_BUFFER label = {0};
    pmu_each (parameter, suite)
        pmu_putf(&label, "%s%s=%s", label.count ? " " : "", parameter->name,
                 pmu_suite_value(suite, combination, parameter));
    return pmu_span_copy(pmu_buffer_span(&label));
}

// Removes a {NAME} from the start of `text`, and returns its parameter; or NULL.
static const struct pmu_parameter *take_placeholder(const struct pmu_suite *suite,
                                                    struct pmu_span *text)
{
    pmu_each (parameter, suite) {
        struct pmu_span rest = *text;
        if (pmu_span_take(&rest, "{") && pmu_span_take(&rest, parameter->name) &&
            pmu_span_take(&rest, "}")) {
            *text = rest;
            return parameter;
        }
    }
    return NULL;
}

static char move_char(struct pmu_span *from, struct pmu_buffer *to)
{
    char moved = from->at[0];
    pmu_put_char(to, moved);
    *from = pmu_span_after(*from, 1);
    return moved;
}

char *pmu_suite_expand(const struct pmu_suite *suite, size_t combination, const char *text)
{
    PMU_AUTO_BUFFER expanded = {0};
    for (struct pmu_span rest = pmu_span_of(text); rest.size;) {
        const struct pmu_parameter *parameter = take_placeholder(suite, &rest);
        if (parameter)
            pmu_put(&expanded, pmu_suite_value(suite, combination, parameter));
        else
            move_char(&rest, &expanded);
    }
    return pmu_span_copy(pmu_buffer_span(&expanded));
}

// A reference is written so that it stands in double quotes, whatever quotes are around it.
static void put_script(struct pmu_buffer *out, const struct pmu_suite *suite, struct pmu_span rest)
{
    char quote = 0;
    while (rest.size) {
        const struct pmu_parameter *parameter = take_placeholder(suite, &rest);
        if (parameter) {
            const char *opening = quote == '\'' ? "'\"" : quote ? "" : "\"";
            const char *closing = quote == '\'' ? "\"'" : opening;
            pmu_putf(out, "%s${%td}%s", opening, parameter - suite->at + 1, closing);
            continue;
        }
        char c = move_char(&rest, out);
        bool binds_next = c == '\\' || (c == '$' && pmu_span_starts(rest, "{"));
        if (binds_next && quote != '\'' && rest.size)
            move_char(&rest, out);
        else if (quote ? c == quote : c == '\'' || c == '"')
            quote = (char)(quote ? 0 : c);
    }
}

void pmu_suite_shell_command(const struct pmu_suite *suite, size_t combination, const char *script,
                             struct pmu_list *command)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put(&text, "exec </dev/null; ");
    put_script(&text, suite, pmu_span_of(script));
    const char *words[] = {"/bin/sh", "-c", pmu_buffer_text(&text), "--prepare"};
    for (size_t i = 0; i < PMU_COUNT_OF(words); i++)
        pmu_list_add(command, pmu_span_of(words[i]));
    pmu_each (parameter, suite)
        pmu_list_add(command, pmu_span_of(pmu_suite_value(suite, combination, parameter)));
}
