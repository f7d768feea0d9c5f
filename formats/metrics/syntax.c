// The syntax of definition files and of -m: see pmu-metrics(5).
#include <ctype.h>
#include <dirent.h>
#include <math.h>

#include "formats/metrics/load.h"
#include "libtrace/base/input.h"
#include "libtrace/metrics/event.h"

enum {
    MAX_DECIMALS = 15,
    MAX_COUNTERS = 64,
};

struct reader {
    struct pmu_definitions *definitions;
    struct pmu_definition_source source;
    // What properties describe: one of these, or neither.
    struct pmu_metric *metric;
    struct pmu_cpu_model *cpu;
    const char *fault; // where in the text the error is
};

static struct pmu_error *fail_at(struct reader *reader, const char *at, struct pmu_error *error)
{
    reader->fault = at;
    return error;
}

static void add_words(struct pmu_list *list, struct pmu_span words)
{
    pmu_each_word (word, words)
        pmu_list_add(list, word);
}

// Keeps text that may run over several lines as one.
static const char *keep_prose(struct reader *reader, struct pmu_span words)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_each_word (word, words) {
        pmu_put(&text, text.count ? " " : "");
        pmu_put_span(&text, word);
    }
    return pmu_definitions_keep(reader->definitions, pmu_buffer_span(&text));
}

static struct pmu_error *check_name(struct reader *reader, struct pmu_span name)
{
    if (name.size == 0)
        return fail_at(reader, name.at, pmu_fail("expected a name"));
    for (size_t i = 0; i < name.size; i++) {
        unsigned char c = (unsigned char)name.at[i];
        if (!isalpha(c) && c != '_' && !(i ? isdigit(c) || c == '.' || c == '-' : c == '#'))
            return fail_at(reader, name.at + i,
                           pmu_fail("'%.*s' is no name: use letters, digits and '_', and start "
                                    "with a letter",
                                    PMU_SPAN_ARGS(name)));
    }
    return NULL;
}

// NAME = EXPR
static struct pmu_error *read_equation(struct reader *reader, struct pmu_span text,
                                       enum pmu_definition_kind kind, bool is_metric)
{
    struct pmu_span name, formula;
    if (!pmu_span_cut(text, '=', &name, &formula))
        return fail_at(reader, text.at, pmu_fail("expected NAME = FORMULA"));
    name = pmu_span_trim(name);
    PMU_TRY(check_name(reader, name));
    struct pmu_expr *expr = NULL;
    size_t fault = 0;
    struct pmu_error *error =
        pmu_expr_parse(&reader->definitions->arena, formula, PMU_DIALECT_OWN, &expr, &fault);
    if (error)
        return fail_at(reader, formula.at + fault, error);
    struct pmu_definition definition = {kind, keep_prose(reader, formula), expr};
    pmu_add_definition(reader->definitions, reader->source, name, definition);
    if (is_metric && name.at[0] != '#')
        reader->metric = pmu_define_metric(reader->definitions, name);
    return NULL;
}

static struct pmu_error *read_metric(struct reader *reader, struct pmu_span name)
{
    PMU_TRY(check_name(reader, name));
    reader->metric = pmu_define_metric(reader->definitions, name);
    return NULL;
}

static struct pmu_error *read_encoding(struct reader *reader, struct pmu_span text, bool is_fixed)
{
    struct pmu_span names, code;
    if (!pmu_span_cut(text, '=', &names, &code) || pmu_span_trim(names).size == 0)
        return fail_at(reader, text.at, pmu_fail("expected NAME... = CODE"));
    PMU_AUTO_IDENTITY identity = {0};
    code = pmu_span_trim(code);
    pmu_identify_event(reader->definitions, NULL, true, code, &identity);
    if (!identity.is_raw || identity.has_unknown_terms)
        return fail_at(reader, code.at,
                       pmu_fail("expected a code such as r01c2 or cpu/event=0xc2,umask=1/"));
    struct pmu_definition definition = {PMU_DEFINES_EVENT, .encoding = identity.encoding,
                                        .is_fixed = is_fixed};
    pmu_each_word (name, names) {
        if (!definition.text)
            definition.text = pmu_definitions_keep(reader->definitions, name);
        pmu_add_definition(reader->definitions, reader->source, name, definition);
    }
    return NULL;
}

static struct pmu_error *read_alias(struct reader *reader, struct pmu_span names)
{
    struct pmu_definition definition = {PMU_DEFINES_ALIAS};
    definition.text = pmu_definitions_keep(reader->definitions, pmu_span_take_word(&names));
    if (pmu_span_trim(names).size == 0)
        return fail_at(reader, names.at, pmu_fail("expected a name and its other spellings"));
    pmu_each_word (name, names)
        pmu_add_definition(reader->definitions, reader->source, name, definition);
    return NULL;
}

static struct pmu_error *read_cpu(struct reader *reader, struct pmu_span names)
{
    if (names.size == 0)
        return fail_at(reader, names.at, pmu_fail("expected the CPU's names"));
    reader->cpu = pmu_arena_alloc(&reader->definitions->arena, sizeof(*reader->cpu));
    pmu_vec_push(&reader->definitions->cpus, reader->cpu);
    add_words(&reader->cpu->names, names);
    return NULL;
}

static struct pmu_error *check_cpu_word(const struct pmu_definitions *definitions,
                                        struct pmu_span text)
{
    PMU_AUTO_FREE char *word = pmu_span_copy(text);
    pmu_each (cpu, &definitions->cpus)
        if (pmu_cpu_model_is(*cpu, word))
            return NULL;
    return pmu_fail("'%s' is no CPU model or family (pmu-ratio --list-models shows them)", word);
}

// [MODEL-OR-FAMILY...]
static struct pmu_error *read_section(struct reader *reader, struct pmu_span text)
{
    if (!pmu_span_ends(text, "]"))
        return fail_at(reader, text.at + text.size, pmu_fail("expected ']'"));
    struct pmu_span words = pmu_span_trim(pmu_span(text.at + 1, text.size - 2));
    reader->source.section = NULL;
    if (pmu_span_is(words, "any"))
        return NULL;
    reader->source.section = pmu_definitions_keep(reader->definitions, words);
    pmu_each_word (word, words)
        PMU_TRY(fail_at(reader, words.at, check_cpu_word(reader->definitions, word)));
    return NULL;
}

static struct pmu_error *read_statement(struct reader *reader, struct pmu_span text)
{
    reader->metric = NULL;
    reader->cpu = NULL;
    if (pmu_span_starts(text, "["))
        return read_section(reader, text);
    struct pmu_span rest = text, keyword = pmu_span_take_word(&rest);
    rest = pmu_span_trim(rest);
    if (pmu_span_starts(rest, "=")) // a metric may be named like a keyword
        keyword.size = 0;
    if (pmu_span_is(keyword, "let"))
        return read_equation(reader, rest, PMU_DEFINES_HELPER, false);
    if (pmu_span_is(keyword, "shared"))
        return read_equation(reader, rest, PMU_DEFINES_FORMULA, false);
    if (pmu_span_is(keyword, "metric"))
        return read_metric(reader, rest);
    if (pmu_span_is_one_of(keyword, "event fixed"))
        return read_encoding(reader, rest, pmu_span_is(keyword, "fixed"));
    if (pmu_span_is(keyword, "alias"))
        return read_alias(reader, rest);
    if (pmu_span_is(keyword, "cpu"))
        return read_cpu(reader, rest);
    return read_equation(reader, text, PMU_DEFINES_FORMULA, true);
}

static struct pmu_error *read_small_number(struct pmu_span text, unsigned most, unsigned *number)
{
    uint64_t value = 0;
    if (!pmu_parse_u64(text, &value) || value > most)
        return pmu_fail("expected a whole number up to %u", most);
    *number = (unsigned)value;
    return NULL;
}

// NUMBER [alone] [with-parent]
static struct pmu_error *read_threshold(struct pmu_metric *metric, struct pmu_span text)
{
    if (!pmu_parse_real(pmu_span_take_word(&text), &metric->threshold))
        return pmu_fail("expected a number");
    text = pmu_span_trim(text);
    metric->flags_parent = pmu_span_is(text, "with-parent");
    metric->stands_alone = metric->flags_parent || pmu_span_is(text, "alone");
    return text.size && !metric->stands_alone
               ? pmu_fail("only 'alone' or 'with-parent' may follow the number")
               : NULL;
}

static struct pmu_error *read_metric_property(struct reader *reader, struct pmu_span key,
                                              struct pmu_span value)
{
    struct pmu_metric *metric = reader->metric;
    unsigned decimals = 0;
    if (pmu_span_is(key, "label")) {
        metric->label = keep_prose(reader, value);
    } else if (pmu_span_is(key, "unit")) {
        metric->unit = keep_prose(reader, value);
    } else if (pmu_span_is(key, "about")) {
        metric->about = keep_prose(reader, value);
    } else if (pmu_span_is(key, "parent")) {
        metric->parent = keep_prose(reader, value);
    } else if (pmu_span_is(key, "group")) {
        add_words(&metric->groups, value);
    } else if (pmu_span_is(key, "sample")) {
        pmu_list_deinit(&metric->locate);
        add_words(&metric->locate, value);
    } else if (pmu_span_is(key, "above")) {
        return read_threshold(metric, value);
    } else if (pmu_span_is(key, "decimals")) {
        PMU_TRY(read_small_number(value, MAX_DECIMALS, &decimals));
        metric->decimals = (int)decimals;
    } else {
        return fail_at(reader, key.at,
                       pmu_fail("a metric has no '%.*s'; it has label, unit, about, group, "
                                "decimals, parent, above and sample",
                                PMU_SPAN_ARGS(key)));
    }
    return NULL;
}

static struct pmu_error *read_cpu_property(struct reader *reader, struct pmu_span key,
                                           struct pmu_span value)
{
    struct pmu_cpu_model *cpu = reader->cpu;
    if (pmu_span_is(key, "cpuid"))
        add_words(&cpu->cpuids, value);
    else if (pmu_span_is(key, "family"))
        add_words(&cpu->families, value);
    else if (pmu_span_is(key, "atom"))
        cpu->atom = keep_prose(reader, value);
    else if (pmu_span_is(key, "lowpower"))
        cpu->lowpower = keep_prose(reader, value);
    else if (pmu_span_is(key, "counters"))
        return read_small_number(value, MAX_COUNTERS, &cpu->counters);
    else
        return fail_at(
            reader, key.at,
            pmu_fail("a cpu has no '%.*s'; it has cpuid, family, counters, atom and lowpower",
                     PMU_SPAN_ARGS(key)));
    return NULL;
}

// KEY: VALUE
static struct pmu_error *read_property(struct reader *reader, struct pmu_span text)
{
    struct pmu_span key, value;
    pmu_span_cut(text, ':', &key, &value);
    value = pmu_span_trim(value);
    reader->fault = value.size ? value.at : key.at;
    if (reader->metric)
        return read_metric_property(reader, key, value);
    if (reader->cpu)
        return read_cpu_property(reader, key, value);
    return fail_at(reader, key.at, pmu_fail("a property must follow a metric or a cpu"));
}

static bool is_property(struct pmu_span line)
{
    struct pmu_span word = pmu_span_take_word(&line);
    return pmu_span_ends(word, ":");
}

// An indented line that is no property goes on with the statement or property before it.
static struct pmu_span take_item(struct pmu_span *rest)
{
    struct pmu_span item, line, after;
    pmu_span_cut(*rest, '\n', &item, rest);
    while (rest->size) {
        pmu_span_cut(*rest, '\n', &line, &after);
        if (pmu_span_trim(line).size && (!pmu_is_blank(line.at[0]) || is_property(line)))
            break;
        item.size = (size_t)(line.at + line.size - item.at);
        *rest = after;
    }
    return pmu_span_trim(item);
}

// A '#' starts a comment, unless it starts the name of a constant that is being used or defined.
static void blank_out_comments(char *text, size_t size)
{
    pmu_each_part (line, pmu_span(text, size), '\n') {
        bool is_quoted = false;
        for (size_t i = 0; i < line.size; i++) {
            is_quoted ^= line.at[i] == '"';
            if (line.at[i] != '#' || is_quoted)
                continue;
            struct pmu_span after = pmu_span_after(line, i + 1);
            bool is_constant =
                after.size && (isalpha((unsigned char)*after.at) || *after.at == '_');
            if (i == 0 || (!is_constant && pmu_is_blank(line.at[i - 1]))) {
                memset(text + (line.at - text) + i, ' ', line.size - i);
                break;
            }
        }
    }
}

static struct pmu_error *locate_fault(const struct reader *reader, const char *text,
                                      struct pmu_error *error)
{
    size_t line = 1;
    const char *start = text;
    for (const char *at = text; at < reader->fault; at++) {
        if (*at == '\n') {
            line++;
            start = at + 1;
        }
    }
    return pmu_error_within(error, "line %zu, column %td", line, reader->fault - start + 1);
}

struct pmu_error *pmu_load_metric_text(struct pmu_definitions *definitions, const char *origin,
                                       struct pmu_span text)
{
    struct reader reader = {definitions, pmu_definition_source(definitions, origin)};
    PMU_AUTO_FREE char *copy = pmu_span_copy(text);
    const char *nul = memchr(copy, '\0', text.size);
    if (nul)
        return pmu_fail("offset %td: a NUL byte; definitions are UTF-8 text or JSON", nul - copy);
    // A CR ends a line by itself unless an LF follows.
    for (char *at = copy; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? ' ' : '\n';
    blank_out_comments(copy, text.size);
    for (struct pmu_span rest = pmu_span(copy, text.size); rest.size;) {
        struct pmu_span item = take_item(&rest);
        if (item.size == 0)
            continue;
        reader.fault = item.at;
        struct pmu_error *error =
            is_property(item) ? read_property(&reader, item) : read_statement(&reader, item);
        if (error)
            return locate_fault(&reader, copy, error);
    }
    return NULL;
}

struct pmu_error *pmu_load_formula(struct pmu_definitions *definitions, const char *text,
                                   const struct pmu_metric **metric)
{
    struct reader reader = {definitions, pmu_definition_source(definitions, "-m")};
    struct pmu_error *error = read_equation(&reader, pmu_span_of(text), PMU_DEFINES_FORMULA, true);
    if (error || !reader.metric) {
        error = error ? error : fail_at(&reader, text, pmu_fail("a constant is given with --set"));
        error->kind = PMU_ERROR_USAGE;
        return pmu_error_within(error, "-m '%s': column %td", text, reader.fault - text + 1);
    }
    // The label and unit of a metric of that name were those of another formula.
    struct pmu_span name, formula;
    pmu_span_cut(pmu_span_of(text), '=', &name, &formula);
    reader.metric->name = pmu_definitions_keep(definitions, pmu_span_trim(name));
    reader.metric->label = reader.metric->unit = reader.metric->about = NULL;
    reader.metric->decimals = -1;
    *metric = reader.metric;
    return NULL;
}

static struct pmu_error *load_file(struct pmu_definitions *definitions, const char *path,
                                   size_t *loaded)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    struct pmu_span text = {0};
    struct pmu_error *error = pmu_input_open(path, &input);
    if (!error)
        error = pmu_input_peek(input, PMU_MAX_METRIC_FILE_SIZE + 1, &text);
    if (!error && text.size > PMU_MAX_METRIC_FILE_SIZE)
        error = pmu_fail("too large for a file of definitions");
    pmu_span_take(&text, "\xef\xbb\xbf");
    if (!error && pmu_span_trim(text).size == 0)
        error = pmu_fail("the file is empty");
    if (!error) {
        const char *origin = pmu_definitions_keep(definitions, pmu_span_of(path));
        struct pmu_span start = pmu_span_trim(text);
        bool is_list = pmu_span_take(&start, "[");
        bool is_json = pmu_span_starts(pmu_span_trim(start), "{") ||
                       (is_list && pmu_span_starts(pmu_span_trim(start), "]"));
        *loaded += !is_json;
        error = is_json ? pmu_load_vendor_json(definitions, origin, text, loaded)
                        : pmu_load_metric_text(definitions, origin, text);
    }
    return pmu_error_within(error, "%s", path);
}

static int is_json_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && pmu_span_ends(pmu_span_of(entry->d_name), ".json");
}

struct pmu_error *pmu_load_metric_file(struct pmu_definitions *definitions, const char *path)
{
    PMU_AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_json_file, alphasort);
    size_t loaded = 0;
    struct pmu_error *error = count < 0 ? load_file(definitions, path, &loaded) : NULL;
    for (int i = 0; i < count; i++) {
        PMU_AUTO_FREE char *file = pmu_format("%s/%s", path, entries[i]->d_name);
        if (!error)
            error = load_file(definitions, file, &loaded);
        free(entries[i]);
    }
    PMU_TRY(error);
    return loaded ? NULL
                  : pmu_fail("%s: it has no metrics or events in the JSON of Intel's perfmon, "
                             "perf's tables or Arm's telemetry",
                             path);
}
