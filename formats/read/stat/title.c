#include "formats/read/stat/title.h"

#include <ctype.h>

#include "formats/read/known_names.h"
#include "formats/utf8.h"
#include "libtrace/aggregate/keys.h"

enum {
    MOST_LINES = 16,
    MOST_TAGS = 16,
    LONGEST_LINE = 200,
    LONGEST_KEY = 32,
};

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// The tags, columns and constants of formulas that mean something to the tools.
static const char reserved[] = "run file cmd host exit title event pmu elapsed metric value unit "
                               "smt_on hyperthreading_on threads_per_core core_wide num_cpus* "
                               "num_cores num_packages socket_count midr peak_gflops";

// perf's hints, the "cycles: 12 34 34" of its -v, and the report of the shell's `time`.
static bool is_of_tools(struct pmu_span line)
{
    static const char *const starts[] = {
        "Some events weren't",
        "The events in group",
        "echo 0 > /proc",
        "echo 1 > /proc",
        "Events enabled",
        "Events disabled",
        "Using CPUID",
        "Control descriptor",
        "WARNING:",
        "real\t",
        "user\t",
        "sys\t",
    };
    for (size_t i = 0; i < PMU_COUNT_OF(starts); i++)
        if (pmu_span_starts(line, starts[i]))
            return true;
    struct pmu_span event, number;
    size_t numbers = 0;
    for (event = line; pmu_span_cut_last(event, ' ', &line, &number) && pmu_is_digits(number);
         event = line)
        numbers++;
    return numbers == 3 && pmu_span_ends(event, ":") && pmu_span_cut(event, ':', &event, &line) &&
           pmu_is_known_event(event);
}

void pmu_stat_keep_title_line(struct pmu_list *lines, struct pmu_span line)
{
    line = pmu_span_trim(line);
    if (is_of_tools(line))
        return;
    PMU_AUTO_BUFFER text = {0};
    bool has_word = false; // a row of dashes has none
    while (line.size && text.count < LONGEST_LINE) {
        struct pmu_character next = pmu_take_character(&line);
        const char *kind = utf8proc_category_string((utf8proc_int32_t)next.code);
        has_word |= kind[0] == 'L' || kind[0] == 'N';
        pmu_put_span(&text, kind[0] == 'C' || kind[0] == 'Z' ? pmu_span_of(" ") : next.bytes);
    }
    if (!has_word)
        return;
    if (lines->count == MOST_LINES) { // keep the first lines and the last
        char **middle = lines->at + MOST_LINES / 2;
        free(*middle);
        memmove(middle, middle + 1, (--lines->count - MOST_LINES / 2) * sizeof(*middle));
    }
    pmu_list_add(lines, pmu_span_trim(pmu_buffer_span(&text)));
}

// Finds the next "key:" or "key=", and leaves in `rest` that sign and what follows it.
static bool take_key(struct pmu_span *rest, struct pmu_span *key)
{
    for (size_t i = 0; i < rest->size; i++) {
        if (!isalpha((unsigned char)rest->at[i]) || (i && !strchr(" ,;([-#=*", rest->at[i - 1])))
            continue;
        *key = pmu_span_leading(pmu_span_after(*rest, i), KEY_CHARACTERS);
        i += key->size;
        struct pmu_span sign = pmu_span_trim(pmu_span_after(*rest, i));
        if (key->size <= LONGEST_KEY && pmu_span_leading(sign, ":=").size == 1 &&
            !pmu_span_starts(sign, "://")) {
            *rest = sign;
            return true;
        }
    }
    return false;
}

// After "=" a value is one word. After ":" it runs up to the next key.
static struct pmu_span value_after(struct pmu_span sign)
{
    struct pmu_span value = pmu_span_trim(pmu_span_after(sign, 1)), rest = value, key;
    if (take_key(&rest, &key))
        value.size = (size_t)(key.at - value.at);
    if (sign.at[0] == '=')
        value = pmu_span_take_word(&value);
    while (value.size && strchr(" ,;:.()[]=-#*", value.at[value.size - 1]))
        value.size--;
    return value;
}

void pmu_stat_set_title(struct pmu_run *run, const struct pmu_list *lines, size_t title)
{
    size_t tags = 0;
    if (title < lines->count)
        pmu_run_set_title_tag(run, PMU_TAG_TITLE, lines->at[title]);
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->at[(title + i) % lines->count];
        for (struct pmu_span rest = pmu_span_of(line), key; take_key(&rest, &key);) {
            PMU_AUTO_FREE char *plain = pmu_span_copy(key);
            bool clashes =
                pmu_is_among(key, reserved) || pmu_is_builtin_key(plain) || pmu_is_known_event(key);
            PMU_AUTO_FREE char *name = pmu_format("%s%s", clashes ? PMU_TAG_TITLE "_" : "", plain);
            PMU_AUTO_FREE char *value = pmu_span_copy(value_after(rest));
            if (*value && !pmu_run_tag(run, name) && tags++ < MOST_TAGS)
                pmu_run_set_title_tag(run, name, value);
        }
    }
}
