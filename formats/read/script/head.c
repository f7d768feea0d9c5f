// The start of a sample's line: [comm] [pid/tid] [cpu] [misc] [tod] [time:] [period] [event:].
// A command name can look like any of these, so we find where the head ends and read backwards.
#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"

enum {
    NANOSECOND_DIGITS = 9,
    MOST_HEAD_WORDS = 32,
    TIME_WIDTH = 13,        // at least, with its colon
    MISC_WIDTH = 6,         // with the blanks after it
    SHORTEST_LIKELY_IP = 5, // digits
};

// "12.345678:", or with a decimal comma.
static bool parse_time(struct pmu_span word, uint64_t *nanoseconds)
{
    struct pmu_span whole, fraction;
    uint64_t seconds = 0, part = 0;
    if (!word.size || !pmu_is_digit(word.at[0]) || word.at[word.size - 1] != ':' ||
        !(pmu_span_cut(pmu_span_head(word, word.size - 1), '.', &whole, &fraction) ||
          pmu_span_cut(whole, ',', &whole, &fraction)) ||
        fraction.size > NANOSECOND_DIGITS || !pmu_parse_u64(whole, &seconds) ||
        !pmu_parse_u64(fraction, &part))
        return false;
    for (size_t digits = fraction.size; digits < NANOSECOND_DIGITS; digits++)
        part *= 10;
    return !__builtin_mul_overflow(seconds, 1000000000U, nanoseconds) &&
           !__builtin_add_overflow(*nanoseconds, part, nanoseconds);
}

static bool parse_id_pair(struct pmu_span word, uint32_t *pid, uint32_t *tid)
{
    struct pmu_span first, second;
    uint32_t process = 0;
    if (!pmu_span_cut(word, '/', &first, &second) || !pmu_parse_task_id(first, &process) ||
        !pmu_parse_task_id(second, tid))
        return false;
    *pid = process;
    return true;
}

static bool parse_cpu(struct pmu_span word, uint32_t *cpu)
{
    if (word.size < 3 || word.at[0] != '[' || word.at[word.size - 1] != ']')
        return false;
    struct pmu_span digits = pmu_span(word.at + 1, word.size - 2);
    return pmu_parse_task_id(pmu_span_is(digits, "-01") ? pmu_span_of("-1") : digits, cpu);
}

static bool parse_misc(struct pmu_span word, uint32_t *misc)
{
    static const char modes[] = "KUHGg"; // in the order of enum pmu_mode
    const char *mode = word.size && word.at[0] ? strchr(modes, word.at[0]) : NULL;
    if (!mode || pmu_span_leading(pmu_span_after(word, 1), "MESp").size != word.size - 1)
        return false;
    *misc = PMU_MODE_KERNEL + (uint32_t)(mode - modes);
    return true;
}

// Whether the word is one that comes between the command name and the period.
static bool is_marked_field(struct pmu_span word)
{
    uint32_t unused = 0;
    return parse_cpu(word, &unused) || parse_id_pair(word, &unused, &unused);
}

static bool is_event(struct pmu_span word)
{
    if (word.size < 2 || word.at[word.size - 1] != ':')
        return false;
    bool has_letter = false;
    for (size_t i = 0; i < word.size; i++)
        has_letter |= word.at[i] >= 'A';
    return has_letter && !pmu_span_is_one_of(word, "ilen: insn: IPC:");
}

static void take_time_of_day(struct pmu_span *text)
{
    struct pmu_span rest = *text;
    struct pmu_span clock = pmu_take_last_word(&rest).text, date = pmu_take_last_word(&rest).text;
    if (date.size == strlen("2026-12-25") && date.at[4] == '-' && date.at[7] == '-' &&
        clock.size >= strlen("04:00:00") && clock.at[2] == ':')
        *text = rest;
}

static bool is_thread_id(struct pmu_span text, const struct pmu_script_layout *layout)
{
    if (layout->is_stated)
        return layout->present & (PMU_PRINTS_PID | PMU_PRINTS_TID);
    // Otherwise only the padding of a name such as "worker 12" tells that no tid follows.
    struct pmu_word last = pmu_last_word(text);
    return last.width > PMU_TID_WIDTH || text.at[0] != ' ' ||
           pmu_span_end(last.text) != text.at + PMU_COMM_WIDTH;
}

// The text before a field, less the blanks that align the field to the right.
static struct pmu_span before_field(const char *start, struct pmu_span field, size_t width)
{
    const char *end = field.at;
    for (size_t size = field.size; size < width && end > start && end[-1] == ' '; size++)
        end--;
    return pmu_span_between(start, end);
}

// Whether a word that is a mode's letter is padded as misc is, and not as a command such as "g".
static bool is_padded_as_misc(struct pmu_span text, struct pmu_span word)
{
    return pmu_span_end(text) - word.at >= MISC_WIDTH &&
           pmu_span_end(word) != text.at + PMU_COMM_WIDTH;
}

// The blanks after "pid/tid", whose tid is aligned to the left in the width of its pid.
static size_t padding_of_pair(struct pmu_word pair, bool follows_name)
{
    struct pmu_span pid, tid;
    pmu_span_cut(pair.text, '/', &pid, &tid);
    bool is_newer =
        pair.width - strlen("/") - tid.size == PMU_NEWER_TID_WIDTH + (size_t)follows_name;
    return PMU_MAX(is_newer ? PMU_NEWER_TID_WIDTH : PMU_TID_WIDTH, tid.size) - tid.size + 1;
}

// The blanks that perf prints after a head that ends with `text`.
static size_t padding_after(struct pmu_span text, uint32_t fields)
{
    struct pmu_word last = pmu_last_word(text);
    uint32_t unused = 0;
    if (fields & PMU_PRINTS_PERIOD)
        return 1;
    if (fields & PMU_PRINTS_MISC)
        return MISC_WIDTH - PMU_MIN(last.text.size, MISC_WIDTH - 1);
    if (parse_id_pair(last.text, &unused, &unused))
        return padding_of_pair(last, fields & PMU_PRINTS_COMM);
    return last.text.size > 0;
}

// Reads all that precedes the time.
static void read_thread(struct pmu_span text, const struct pmu_script_layout *layout,
                        struct pmu_printed_sample *sample)
{
    take_time_of_day(&text);
    struct pmu_span rest = text;
    struct pmu_span word = pmu_take_last_word(&rest).text, before = pmu_last_word(rest).text;
    bool may_be_misc = layout->present & PMU_PRINTS_MISC ||
                       (!layout->is_stated && (is_marked_field(before) || pmu_is_digits(before) ||
                                               is_padded_as_misc(text, word)));
    if (may_be_misc && parse_misc(word, &sample->misc)) {
        sample->fields |= PMU_PRINTS_MISC;
        text = rest;
        word = pmu_take_last_word(&rest).text;
    }
    if (parse_cpu(word, &sample->cpu)) {
        sample->fields |= PMU_PRINTS_CPU;
        text = rest;
        word = pmu_take_last_word(&rest).text;
    }
    uint32_t id = 0;
    if (parse_id_pair(word, &sample->pid, &sample->tid)) {
        sample->fields |= PMU_PRINTS_PID | PMU_PRINTS_TID;
        text = rest;
    } else if (pmu_parse_task_id(word, &id) && is_thread_id(text, layout)) {
        bool is_pid = layout->absent & PMU_PRINTS_TID;
        *(is_pid ? &sample->pid : &sample->tid) = id;
        sample->fields |= is_pid ? PMU_PRINTS_PID : PMU_PRINTS_TID;
        struct pmu_word number = pmu_last_word(text);
        sample->has_narrow_tid =
            number.width <= PMU_TID_WIDTH && !number.follows_tab && pmu_last_word(rest).text.size;
        text = rest;
    }
    sample->comm = pmu_span_trim(text);
    sample->fields |= sample->comm.size ? PMU_PRINTS_COMM : 0;
}

static void set_event(struct pmu_printed_sample *sample, struct pmu_span word)
{
    sample->event = pmu_span_head(word, word.size - 1);
    sample->fields |= PMU_PRINTS_EVENT;
}

static void read_after_time(struct pmu_span *line, const struct pmu_script_layout *layout,
                            struct pmu_printed_sample *sample)
{
    struct pmu_span rest = *line;
    struct pmu_word word = pmu_take_word(&rest);
    // With the one blank that ends the head, and the one of an ip.
    bool has_width_of_address = word.width - PMU_ADDRESS_WIDTH <= 2;
    bool may_be_period = layout->is_stated
                             ? layout->present & PMU_PRINTS_PERIOD
                             : word.width == PMU_PERIOD_WIDTH + 1 ||
                                   (!has_width_of_address && is_event(pmu_first_word(rest).text));
    if (may_be_period && pmu_parse_u64(word.text, &sample->period)) {
        sample->fields |= PMU_PRINTS_PERIOD;
        *line = rest;
        word = pmu_take_word(&rest);
    }
    if (is_event(word.text) && !pmu_span_starts(word.text, "PERF_RECORD_")) {
        set_event(sample, word.text);
        *line = rest;
    }
}

enum last_number {
    IS_PERIOD,
    IS_NO_PERIOD,
    IS_EITHER,
};

// With no time between them, a tid and a period are both just numbers.
static enum last_number classify_last_number(struct pmu_span text,
                                             const struct pmu_script_layout *layout)
{
    if (layout->is_stated)
        return layout->present & PMU_PRINTS_PERIOD ? IS_PERIOD : IS_NO_PERIOD;
    struct pmu_word last = pmu_take_last_word(&text), before = pmu_last_word(text);
    if (!before.text.size)
        return last.width < PMU_PERIOD_WIDTH    ? IS_NO_PERIOD
               : last.width == PMU_PERIOD_WIDTH ? IS_PERIOD
                                                : IS_EITHER;
    if (last.width > PMU_PERIOD_WIDTH || is_marked_field(before.text))
        return IS_PERIOD;
    bool is_padded_tid = last.width > PMU_TID_WIDTH && before.width <= PMU_TID_WIDTH;
    return !pmu_is_digits(before.text) || is_padded_tid ? IS_NO_PERIOD : IS_EITHER;
}

static bool read_without_time(struct pmu_span text, const struct pmu_script_layout *layout,
                              struct pmu_printed_sample *sample)
{
    struct pmu_span rest = text;
    uint64_t number = 0;
    struct pmu_span last = pmu_take_last_word(&rest).text;
    enum last_number reading =
        pmu_parse_u64(last, &number) ? classify_last_number(text, layout) : IS_NO_PERIOD;
    if (reading == IS_PERIOD) {
        sample->period = number;
        sample->fields |= PMU_PRINTS_PERIOD;
    }
    read_thread(reading == IS_PERIOD ? before_field(text.at, last, PMU_PERIOD_WIDTH) : text, layout,
                sample);
    return reading != IS_EITHER;
}

// What -F flags prints for a branch, such as "jcc/miss/".
static bool is_branch_kind(struct pmu_word word)
{
    struct pmu_span kind, detail;
    pmu_span_cut(word.text, '/', &kind, &detail);
    return word.width > word.text.size && (word.width != PMU_COMM_WIDTH || detail.size) &&
           pmu_span_is_one_of(kind, "call return jcc jmp int iret syscall sysret async hw tx tr "
                                    "vmentry vmexit");
}

// Whether hex digits are not just a word such as "added" or "cc1".
static bool is_unlike_words(struct pmu_span digits)
{
    bool has_number = digits.size == PMU_ADDRESS_WIDTH;
    for (size_t i = 0; i < digits.size; i++)
        has_number |= pmu_is_digit(digits.at[i]);
    return has_number && digits.size >= SHORTEST_LIKELY_IP;
}

// Whether a number is an ip that has lost its padding and happens to have no letter.
static bool is_bare_ip(struct pmu_span digits, const struct pmu_script_layout *layout,
                       const struct pmu_printed_sample *sample)
{
    uint64_t ip = 0;
    if (digits.size < SHORTEST_LIKELY_IP || !pmu_parse_hex(digits, &ip))
        return false;
    return (layout->present & (PMU_PRINTS_IP | PMU_PRINTS_CHAIN)) == PMU_PRINTS_IP ||
           pmu_script_is_near_branches(ip, sample);
}

// Whether a line starts with an address, not with a command such as "cc1" or a tid.
static bool starts_with_address(struct pmu_span line, const struct pmu_script_layout *layout,
                                const struct pmu_printed_sample *sample)
{
    const uint32_t thread = PMU_PRINTS_COMM | PMU_PRINTS_PID | PMU_PRINTS_TID | PMU_PRINTS_PERIOD;
    struct pmu_word word = pmu_take_word(&line);
    if (!pmu_is_address(word.text))
        return false;
    if (layout->is_stated)
        return !(layout->present & thread);
    if (!pmu_is_digits(word.text))
        return is_unlike_words(word.text) || word.width == PMU_ADDRESS_WIDTH + 1;
    if (word.width >= PMU_ADDRESS_WIDTH || word.text.size > PMU_PERIOD_WIDTH)
        return true;
    bool stands_alone = !pmu_first_word(line).text.size;
    return (stands_alone || !(layout->present & thread)) && is_bare_ip(word.text, layout, sample);
}

// Whether a later word is an address, also where the padding has been squeezed out.
static bool is_address_after(struct pmu_span before, struct pmu_word word)
{
    return pmu_is_padded_number(word) ||
           (pmu_is_address(word.text) && !pmu_is_digits(word.text) && is_unlike_words(word.text) &&
            (pmu_is_digits(before) || is_marked_field(before)));
}

// The words that a head can end with. A span of NULL is one that was not found.
struct head_ends {
    struct pmu_span time, event;
    const char *body; // where the first word that is not of the head starts, with its padding
};

static struct head_ends find_head_ends(struct pmu_span line, const struct pmu_script_layout *layout,
                                       struct pmu_printed_sample *sample)
{
    const struct pmu_span whole = line;
    struct head_ends found = {.body = pmu_span_end(line)};
    struct pmu_span before = {0};
    bool is_settled = false;
    for (size_t i = 0; i < MOST_HEAD_WORDS; i++) {
        const char *start = line.at;
        struct pmu_word word = pmu_take_word(&line);
        if (!word.text.size)
            break;
        if (parse_time(word.text, &sample->time))
            return (struct head_ends){.time = word.text};
        if (is_settled)
            continue;
        if (i == 0 ? starts_with_address(whole, layout, sample) || is_branch_kind(word)
                   : is_address_after(before, word)) {
            found.body = start;
            is_settled = true;
        } else if (is_event(word.text) && !(layout->absent & PMU_PRINTS_EVENT)) {
            // A colon may also be part of the name, as in "tmux: server", or of the payload.
            is_settled = pmu_is_digits(before) || is_marked_field(before) ||
                         memchr(word.text.at, ':', word.text.size - 1);
            found.event = word.text;
        }
        before = word.text;
    }
    return found;
}

// Where a stated head that has no time or event ends, if text of any kind may follow it.
static const char *find_stated_end(struct pmu_span line, const struct pmu_script_layout *layout)
{
    const uint32_t wanted =
        layout->present & (PMU_PRINTS_COMM | PMU_PRINTS_PID | PMU_PRINTS_TID | PMU_PRINTS_CPU |
                           PMU_PRINTS_MISC | PMU_PRINTS_PERIOD);
    struct pmu_span rest = line;
    if (wanted & PMU_PRINTS_COMM && line.size > PMU_COMM_WIDTH && line.at[0] == ' ' &&
        line.at[PMU_COMM_WIDTH] == ' ')
        rest = pmu_span_after(line, PMU_COMM_WIDTH);
    for (size_t i = 0; i < MOST_HEAD_WORDS; i++, pmu_take_word(&rest)) {
        struct pmu_printed_sample head = {0};
        read_without_time(pmu_span_between(line.at, rest.at), layout, &head);
        if (head.fields == wanted)
            return rest.at;
    }
    return NULL;
}

// Where a head that has no time or event ends. `body` is where its first address starts.
static const char *find_unlabelled_end(struct pmu_span line, const char *body,
                                       const struct pmu_script_layout *layout)
{
    const char *end = layout->present & PMU_PRINTS_TRACE ? find_stated_end(line, layout) : NULL;
    if (end || !layout->is_stated)
        return end ? end : body;
    pmu_script_read_tail(&line, layout, &(struct pmu_printed_sample){0});
    return PMU_MIN(body, pmu_span_end(line));
}

enum pmu_script_evidence pmu_script_read_head(struct pmu_span *line,
                                              const struct pmu_script_layout *layout,
                                              struct pmu_printed_sample *sample)
{
    const char *start = line->at, *end = pmu_span_end(*line);
    struct head_ends found = find_head_ends(*line, layout, sample);
    sample->head_padding = 1;
    if (found.time.at) {
        sample->fields |= PMU_PRINTS_TIME;
        read_thread(before_field(start, found.time, TIME_WIDTH), layout, sample);
        *line = pmu_span_between(pmu_span_end(found.time), end);
        read_after_time(line, layout, sample);
        return PMU_SCRIPT_SAMPLE;
    }
    bool is_clear = false;
    if (found.event.at) {
        is_clear = read_without_time(pmu_span_between(start, found.event.at), layout, sample);
        set_event(sample, found.event);
        *line = pmu_span_between(pmu_span_end(found.event), end);
    } else {
        *line = pmu_span_between(find_unlabelled_end(*line, found.body, layout), end);
        struct pmu_span next = pmu_first_word(*line).text;
        struct pmu_span head = before_field(start, next, next.size ? PMU_ADDRESS_WIDTH : 0);
        is_clear = read_without_time(head, layout, sample);
        sample->head_padding = padding_after(head, sample->fields);
        sample->has_unpadded_comm =
            sample->comm.size && pmu_span_end(sample->comm) != start + PMU_COMM_WIDTH;
    }
    return is_clear ? PMU_SCRIPT_PROSE : PMU_SCRIPT_AMBIGUOUS;
}
