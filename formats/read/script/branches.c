// Branch entries: FROM/TO/PREDICTION/X/A[/CYCLES[/TYPE[/SPECULATION]]], where an end is an address
// or SYMBOL+0xOFFSET, perhaps followed by (DSO).
#include "formats/read/script/branch_names.h"
#include "formats/read/script/hex.h"
#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"
#include "libtrace/model/names.h"

enum {
    SHORTEST_IP = 5,    // digits
    NAMES_TO_TRY = 256, // of a stack's ends, to split its first entry from the ip's symbol
    NEARBY = 64 * 1024, // bytes from the target of the newest branch
};

// The position of a name in a table, or 0.
static uint64_t code_of(struct pmu_span name, const char *const *names, size_t count)
{
    while (--count && !pmu_span_is(name, names[count]))
        continue;
    return count;
}

// Reads "TYPE/SPECULATION". A name that is newer than our tables stays unknown.
static uint64_t flags_of_names(struct pmu_span text)
{
    struct pmu_span type, speculation;
    pmu_span_cut(text, '/', &type, &text);
    pmu_span_cut(text, '/', &speculation, &text);
    uint64_t flags = code_of(speculation, pmu_speculation_names, PMU_SPECULATION_COUNT)
                     << PMU_BRANCH_SPECULATION_SHIFT;
    if (!type.size)
        return flags;
    uint64_t code = code_of(type, pmu_branch_type_names, PMU_BRANCH_TYPE_COUNT);
    if (code > PMU_BRANCH_TYPE_EXTENDED) {
        flags |= (code - PMU_BRANCH_TYPE_EXTENDED) << PMU_BRANCH_NEW_TYPE_SHIFT;
        code = PMU_BRANCH_TYPE_EXTENDED;
    }
    return flags | code << PMU_BRANCH_TYPE_SHIFT;
}

// The take_ functions return where they stopped, or NULL if the text is something else.

// "/P/-/-"
static inline const char *take_outcome(const char *at, const char *end, uint64_t *flags)
{
    // Each plus one, so that 0 is no outcome.
    static const uint8_t outcomes[256] = {
        ['-'] = 1, ['P'] = PMU_BRANCH_PREDICTED + 1, ['M'] = PMU_BRANCH_MISPREDICTED + 1};
    if (end - at < 6 || at[0] != '/' || !outcomes[(unsigned char)at[1]])
        return NULL;
    *flags = outcomes[(unsigned char)at[1]] - 1U;
    if (at[2] == 'N' && end - at > 6) {
        *flags |= PMU_BRANCH_NOT_TAKEN;
        at++;
    }
    if (memcmp(at + 2, "/-/-", 4) == 0)
        return at + 6;
    if (at[2] != '/' || (at[3] != 'X' && at[3] != '-') || at[4] != '/' ||
        (at[5] != 'A' && at[5] != '-'))
        return NULL;
    *flags |=
        (at[3] == 'X' ? PMU_BRANCH_IN_TRANSACTION : 0) | (at[5] == 'A' ? PMU_BRANCH_ABORT : 0);
    return at + 6;
}

// All that follows the two ends, and the blanks after the entry.
__attribute__((always_inline)) static inline const char *
take_details(const char *at, const char *end, struct pmu_printed_branch *branch)
{
    if (!(at = take_outcome(at, end, &branch->flags)))
        return NULL;
    uint32_t cycles = 0;
    if (at < end && *at == '/') {
        const char *digits = ++at;
        for (; at < end && pmu_is_digit(*at) && cycles <= PMU_BRANCH_CYCLES_SATURATED; at++)
            cycles = cycles * 10 + (uint32_t)(*at - '0');
        if (at == digits || cycles > PMU_BRANCH_CYCLES_SATURATED)
            return NULL;
    }
    branch->cycles = cycles;
    if (at < end && *at == '/') {
        const char *names = ++at;
        while (at < end && (unsigned char)*at > ' ')
            at++;
        if (at - names > (ptrdiff_t)strlen("/-"))
            branch->flags |= flags_of_names(pmu_span_between(names, at));
    }
    const char *entry_end = at;
    if (end - at > 2 && memcmp(at, "  0", 3) == 0) // as perf separates them
        return at + 2;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at == end || at > entry_end ? at : NULL;
}

bool pmu_script_read_details(struct pmu_span text, struct pmu_printed_branch *branch)
{
    return take_details(text.at, pmu_span_end(text), branch) == pmu_span_end(text);
}

// "0x4005d0"
static inline const char *take_address(const char *at, const char *end, uint64_t *address)
{
    if (end - at <= 2 || memcmp(at, "0x", 2) != 0)
        return NULL;
    size_t digits = pmu_read_hex_digits(pmu_span_between(at + 2, end), address);
    return digits ? at + 2 + digits : NULL;
}

// Takes the entries whose addresses have this many digits. As the sizes are known beforehand, the
// processor need not wait for one part to find the next. Returns where it stopped.
static const char *take_entries_of_size(const char *at, const char *end, size_t digits,
                                        struct pmu_printed_branch **branch)
{
    struct pmu_printed_branch *next = *branch;
    for (; (size_t)(end - at) >= strlen("0x/0x") + digits + PMU_HEX_DIGITS; next++) {
        const char *to = at + strlen("0x/0x") + digits, *rest = NULL;
        if (memcmp(at, "0x", 2) != 0 || to[-3] != '/' || memcmp(to - 2, "0x", 2) != 0 ||
            !pmu_read_hex_of_size(at + 2, digits, &next->from) ||
            !pmu_read_hex_of_size(to, digits, &next->to) ||
            !(rest = take_details(to + digits, end, next)))
            break;
        at = rest;
    }
    *branch = next;
    return at;
}

// The common spelling, which is read in one pass. Stops at the first thing that is no such entry.
static const char *take_bare_entries(const char *at, const char *end,
                                     struct pmu_printed_sample *sample)
{
    pmu_vec_reserve(&sample->branches, (size_t)(end - at) / strlen("0x0/0x0/P/-/-") + 1);
    struct pmu_printed_branch *branch = sample->branches.at + sample->branches.count;
    for (const char *slash, *next; (slash = take_address(at, end, &branch->from));) {
        if (slash == end || *slash != '/' || !(next = take_address(slash + 1, end, &branch->to)) ||
            !(next = take_details(next, end, branch)))
            break;
        branch++;
        at = take_entries_of_size(next, end, (size_t)(slash - at) - strlen("0x"), &branch);
    }
    sample->branches.count = (size_t)(branch - sample->branches.at);
    return at;
}

// Where the next "/P/-/-" starts, or NULL.
static const char *find_outcome(const char *at, const char *end)
{
    for (uint64_t flags = 0; (at = memchr(at, '/', (size_t)(end - at))); at++)
        if (take_outcome(at, end, &flags))
            return at;
    return NULL;
}

// Whether the text ends in an address, a symbol's offset or "[unknown]".
static bool ends_like_location(struct pmu_span text)
{
    struct pmu_span digits;
    return pmu_span_ends(text, PMU_UNKNOWN_NAME) || pmu_take_hex_suffix(&text, "0x", &digits);
}

// Names and paths have slashes too; the one between the ends is the last that follows a location.
static bool split_ends(struct pmu_span text, struct pmu_span *from, struct pmu_span *to)
{
    size_t depth = 0;
    bool has_dso = pmu_span_ends(text, ")");
    for (size_t at = text.size; at--;) {
        depth += (size_t)(text.at[at] == ')') - (depth && text.at[at] == '(');
        if (text.at[at] != '/' || depth)
            continue;
        *from = pmu_span_head(text, at);
        *to = pmu_span_after(text, at + 1);
        if (has_dso ? pmu_span_ends(*from, ")") : ends_like_location(*from))
            return true;
    }
    return false;
}

static struct pmu_printed_location read_end(struct pmu_span text)
{
    struct pmu_printed_location printed = {.origin = PMU_FROM_BRANCH};
    const char *names = take_address(text.at, pmu_span_end(text), &printed.address);
    printed.has_address = names;
    pmu_script_read_names(names ? pmu_span_between(names, pmu_span_end(text)) : text, &printed);
    return printed;
}

// The size of the line up to the end of its ip, or 0 if it has none.
static size_t find_ip_end(struct pmu_span text)
{
    struct pmu_span rest = text;
    for (struct pmu_word word; (word = pmu_take_word(&rest)).text.size;) {
        size_t digits = pmu_hex_prefix(word.text), padding = word.width - word.text.size;
        size_t start = (size_t)(word.text.at - text.at);
        bool is_first = start == padding;
        if (digits < SHORTEST_IP)
            continue;
        if (digits == word.text.size &&
            (word.width > PMU_ADDRESS_WIDTH || !pmu_is_digits(word.text)))
            return start + digits;
        size_t width = PMU_ADDRESS_WIDTH + (is_first ? 1 : 2); // where an entry is joined to it
        if (digits < word.text.size && padding && padding < width && padding + digits >= width)
            return start + width - padding;
    }
    return 0;
}

// The size of the longest name in the stack that `text` ends with, or else starts with.
static size_t match_name(struct pmu_span text, const struct pmu_printed_sample *sample, bool at_end)
{
    size_t longest =
        pmu_span_starts(text, PMU_UNKNOWN_NAME) && !at_end ? strlen(PMU_UNKNOWN_NAME) : 0;
    for (size_t i = 1; i < PMU_MIN(sample->branch_ends.count, NAMES_TO_TRY); i++) {
        struct pmu_span name = sample->branch_ends.at[i].symbol;
        if (name.size > longest && name.size <= text.size &&
            memcmp(at_end ? pmu_span_end(text) - name.size : text.at, name.at, name.size) == 0)
            longest = name.size;
    }
    return longest;
}

// `names` is the ip's symbol and then the first entry's. Returns where the second starts, or NULL.
static const char *split_names(struct pmu_span names, const struct pmu_printed_sample *sample)
{
    size_t half = names.size / 2, size = 0;
    if (half && pmu_span_equal(pmu_span_head(names, half), pmu_span_after(names, half)))
        return names.at + half;
    if ((size = match_name(names, sample, true)))
        return pmu_span_end(names) - size;
    size = match_name(names, sample, false);
    if (size && size < names.size && names.at[size] != '+')
        return names.at + size + (names.at[size] == ' ');
    const char *blank = memchr(names.at, ' ', names.size);
    return blank && !memchr(names.at, '(', names.size) && !memchr(names.at, '<', names.size) &&
                   blank == memrchr(names.at, ' ', names.size)
               ? blank + 1
               : NULL;
}

// Where the head ends in a line that has no ip: after a time or an event, or else after numbers.
static const char *skip_head(struct pmu_span text)
{
    const char *start = text.at;
    for (struct pmu_word word; (word = pmu_take_word(&text)).text.size && text.size;)
        if (pmu_span_ends(word.text, ":") || pmu_is_digit(word.text.at[0]) ||
            (word.text.at[0] == '[' && pmu_span_ends(word.text, "]")) ||
            word.width == PMU_COMM_WIDTH)
            start = text.at;
    return start;
}

// The end of the ip's " (dso)", or NULL.
static const char *find_dso_end(struct pmu_span text)
{
    const char *open = NULL;
    for (const char *at = text.at; at + 3 <= pmu_span_end(text); at++)
        if (at[0] == ' ' && at[1] == '(' && (at[2] == '/' || at[2] == '['))
            open = at + 1;
    size_t depth = 0;
    for (const char *at = open; at && at < pmu_span_end(text); at++) {
        depth += *at == '(';
        if (*at == ')' && --depth == 0)
            return at + 1;
    }
    return NULL;
}

// `text` runs from the start of the line through the first end of the first entry, which is set.
// Returns what precedes the entry.
static struct pmu_span split_first_end(struct pmu_span text, struct pmu_printed_sample *sample)
{
    struct pmu_printed_location *first = &sample->branch_ends.at[0], whole = {0};
    pmu_script_read_names(text, &whole);
    struct pmu_span name =
        pmu_span_between(text.at, whole.has_dso ? whole.dso.at - 1 : pmu_span_end(text));
    const char *start = NULL;
    size_t ip_end = 0;
    if (sample->branch_ends.at[1].has_address) {
        start = pmu_last_word(name).text.at;
    } else if (pmu_span_ends(name, PMU_UNKNOWN_NAME)) {
        start = pmu_span_end(name) - strlen(PMU_UNKNOWN_NAME);
    } else if (!(ip_end = find_ip_end(name))) {
        start = skip_head(name);
    } else if (!whole.has_dso || !(start = find_dso_end(name))) {
        const char *names_end = PMU_MAX(pmu_span_end(whole.symbol), text.at + ip_end);
        struct pmu_span names = pmu_span_between(text.at + ip_end, names_end);
        start = pmu_span_take(&names, " ") ? split_names(names, sample) : names.at;
    }
    if (!start) {
        sample->has_unsplit_branch = true;
        return pmu_span_head(text, ip_end);
    }
    *first = read_end(pmu_span_trim(pmu_span_between(start, pmu_span_end(text))));
    sample->branches.at[0].from = first->address;
    return pmu_span_between(text.at, start);
}

// Whether the ends from `first` on are all addresses or all names, as in any one spelling.
static bool ends_agree(const struct pmu_printed_sample *sample, size_t first)
{
    bool are_addresses = sample->branch_ends.at[1].has_address;
    for (size_t i = first; i < sample->branch_ends.count; i++) {
        const struct pmu_printed_location *end = &sample->branch_ends.at[i];
        if (end->has_address != are_addresses || (are_addresses && end->symbol.size) ||
            pmu_span_starts(end->symbol, "0x"))
            return false;
    }
    return true;
}

static bool read_named_entries(struct pmu_span line, const char *outcome,
                               struct pmu_printed_sample *sample, struct pmu_span *before,
                               struct pmu_span *after)
{
    const char *at = line.at, *end = pmu_span_end(line);
    size_t first_end = sample->branch_ends.count;
    struct pmu_span lead = {0};
    if (sample->branch_ends.count != 2 * sample->branches.count)
        return false;
    for (; outcome; outcome = find_outcome(at, end)) {
        struct pmu_span from, to;
        if (!split_ends(pmu_span_between(at, outcome), &from, &to))
            return false;
        struct pmu_printed_location source = {0}, target = read_end(to);
        if (sample->branches.count)
            source = read_end(pmu_span_trim(from));
        else
            lead = from;
        struct pmu_printed_branch branch = {.from = source.address, .to = target.address};
        if (!(at = take_details(outcome, end, &branch)))
            return false;
        pmu_vec_push(&sample->branches, branch);
        pmu_vec_push(&sample->branch_ends, source);
        pmu_vec_push(&sample->branch_ends, target);
    }
    *before = !first_end ? split_first_end(lead, sample) : pmu_span_head(line, 0);
    *after = pmu_span_between(at, end);
    return ends_agree(sample, first_end);
}

bool pmu_script_read_branches(struct pmu_span line, struct pmu_printed_sample *sample,
                              struct pmu_span *before, struct pmu_span *after)
{
    const char *end = pmu_span_end(line), *outcome = find_outcome(line.at, end);
    *before = line;
    *after = pmu_span(end, 0);
    if (!outcome)
        return true;
    sample->fields |= PMU_PRINTS_BRANCHES;
    const char *first = pmu_last_word(pmu_span_between(line.at, outcome)).text.at;
    const char *stop = sample->branch_ends.count ? first : take_bare_entries(first, end, sample);
    if (stop > first) {
        *before = pmu_span_between(line.at, first);
        *after = pmu_span_between(stop, end);
    } else if (!read_named_entries(line, outcome, sample, before, after)) {
        return false;
    }
    while (after->size && after->at[-1] == ' ') // the padding belongs to the field that follows
        *after = pmu_span(after->at - 1, after->size + 1);
    return sample->branches.count <= PMU_MAX_BRANCHES;
}

bool pmu_script_read_ip_and_entries(struct pmu_span line, struct pmu_printed_sample *sample)
{
    struct pmu_word ip = pmu_take_word(&line);
    // An address of letters alone may be a command's name.
    if (ip.follows_tab || !pmu_is_padded_number(ip) || ip.text.size < SHORTEST_IP ||
        !(pmu_is_digit(ip.text.at[0]) || ip.text.size == PMU_ADDRESS_WIDTH))
        return false;
    const char *at = line.at, *end = pmu_span_end(line);
    while (at < end && *at == ' ')
        at++;
    if (at == end || take_bare_entries(at, end, sample) != end ||
        sample->branches.count > PMU_MAX_BRANCHES) {
        sample->branches.count = 0;
        return false;
    }
    pmu_vec_push(&sample->frames, (struct pmu_printed_frame){.printed.has_address = true});
    pmu_read_hex_digits(ip.text, &sample->frames.at->printed.address);
    sample->fields = PMU_PRINTS_IP | PMU_PRINTS_BRANCHES;
    return true;
}

bool pmu_script_is_near_branches(uint64_t address, const struct pmu_printed_sample *sample)
{
    return sample->branches.count && sample->branches.at[0].to > NEARBY &&
           address - sample->branches.at[0].to + NEARBY <= 2 * NEARBY;
}
