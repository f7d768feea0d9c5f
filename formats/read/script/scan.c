// A sample is a line; or a line, a frame on each line below it, and a line for what follows the ip.
// With -F srcline, a source line follows the ip and each frame.
#include "formats/read/script/scan.h"

#include "formats/read/script/words.h"

#define RECORD_PREFIX "PERF_RECORD_"

enum {
    MOST_COPIES = 1 << 24, // of one sample, each of which takes its time
    // The fields of a head that are numbers, and those that end in a colon.
    NUMBERS = PMU_PRINTS_PID | PMU_PRINTS_TID | PMU_PRINTS_CPU | PMU_PRINTS_PERIOD,
    LABELS = PMU_PRINTS_TIME | PMU_PRINTS_EVENT,
    // The numbers that follow the ip.
    TAIL = PMU_PRINTS_PHYS_ADDR | PMU_PRINTS_DATA_PAGE_SIZE | PMU_PRINTS_CODE_PAGE_SIZE,
};

void pmu_script_scanner_deinit(struct pmu_script_scanner *scanner)
{
    pmu_vec_deinit(&scanner->sample.frames);
    pmu_vec_deinit(&scanner->sample.branches);
    pmu_vec_deinit(&scanner->sample.branch_ends);
}

static void clear_sample(struct pmu_printed_sample *sample)
{
    *sample = (struct pmu_printed_sample){
        .pid = PMU_ABSENT,
        .tid = PMU_ABSENT,
        .cpu = PMU_ABSENT,
        .frames = {sample->frames.at, 0, sample->frames.capacity},
        .branches = {sample->branches.at, 0, sample->branches.capacity},
        .branch_ends = {sample->branch_ends.at, 0, sample->branch_ends.capacity},
    };
}

struct line {
    struct pmu_span text; // without its CR, LF and byte-order mark
    size_t size;          // with them; 0 at the end
};

static struct line peek_line(struct pmu_script_scanner *scanner)
{
    struct pmu_span rest = scanner->rest;
    const char *newline = memchr(rest.at, '\n', rest.size);
    struct line line = {newline ? pmu_span_between(rest.at, newline) : rest, rest.size};
    if (newline)
        line.size = line.text.size + 1;
    else
        scanner->has_seen_end = true;
    while (pmu_span_ends(line.text, "\r"))
        line.text.size--;
    if (pmu_span_starts(line.text, "\xef\xbb\xbf"))
        line.text = pmu_span_after(line.text, 3);
    return line;
}

static void skip_line(struct pmu_script_scanner *scanner, struct line line)
{
    scanner->rest = pmu_span_after(scanner->rest, line.size);
    scanner->lines_taken++;
}

static bool is_blank(struct pmu_span text)
{
    return !pmu_first_word(text).text.size;
}

static uint32_t head_fields(struct pmu_span text, const struct pmu_script_layout *layout)
{
    struct pmu_printed_sample head = {0};
    pmu_script_read_head(&text, layout, &head);
    return head.fields;
}

// Whether a line starts like a sample, and so is none of a sample's later lines.
static bool is_head(struct pmu_span text, const struct pmu_script_layout *layout)
{
    uint32_t fields = head_fields(text, layout);
    return fields & PMU_PRINTS_TIME ||
           (fields & (PMU_PRINTS_CPU | PMU_PRINTS_MISC) && pmu_span_ends(text, " ")) ||
           (fields & NUMBERS && fields & (PMU_PRINTS_EVENT | PMU_PRINTS_COMM));
}

// A frame as perf aligns it. Only the disassembly of -F brstackinsn resembles that, and a sample of
// a command such as "cc1" that was indented with a tab.
static bool is_aligned_frame(struct pmu_span text)
{
    struct pmu_word word = pmu_take_word(&text);
    if (!word.follows_tab || word.width != PMU_ADDRESS_WIDTH || !pmu_is_address(word.text) ||
        pmu_span_starts(text, "\t\t"))
        return false;
    struct pmu_span next = pmu_span_trim(text);
    return !next.size || !pmu_is_digit(next.at[0]) ||
           !is_head(text, &(struct pmu_script_layout){0});
}

// Also one that has lost its alignment. A lone short number is a tid.
static bool is_frame(struct pmu_span text, const struct pmu_script_layout *layout)
{
    if (is_aligned_frame(text))
        return true;
    struct pmu_span names = text;
    struct pmu_word word = pmu_take_word(&names);
    if (!pmu_is_address(word.text) || pmu_span_starts(names, "\t\t"))
        return false;
    if (is_blank(names))
        return word.width >= PMU_ADDRESS_WIDTH || !pmu_is_digits(word.text);
    return !pmu_is_digits(pmu_first_word(names).text) && !is_head(text, layout) &&
           !pmu_span_contains(names, " " RECORD_PREFIX);
}

// Reads what perf prints after the ip. Leaves in `text` what precedes that.
static bool read_ending(struct pmu_script_scanner *scanner, struct pmu_span *text)
{
    struct pmu_span after;
    if (!pmu_script_read_branches(*text, &scanner->sample, text, &after))
        return false;
    pmu_script_read_tail(&after, &scanner->layout, &scanner->sample);
    pmu_script_read_tail(text, &scanner->layout, &scanner->sample);
    return is_blank(after);
}

static bool read_source_of_last_frame(struct pmu_script_scanner *scanner, struct pmu_span text)
{
    struct pmu_printed_sample *sample = &scanner->sample;
    return sample->frames.count && !pmu_is_padded_number(pmu_first_word(text)) &&
           !is_head(text, &scanner->layout) &&
           pmu_script_read_source_line(text, &sample->frames.at[sample->frames.count - 1]);
}

// Takes the line if it holds the source line of the last frame, or what follows the ip, or both.
static bool take_continuation(struct pmu_script_scanner *scanner, struct line line,
                              bool may_lack_source)
{
    struct pmu_printed_sample *sample = &scanner->sample, saved = *sample;
    struct pmu_span text = line.text;
    if (!is_blank(text) && read_ending(scanner, &text) &&
        (is_blank(text) ? may_lack_source : read_source_of_last_frame(scanner, text))) {
        skip_line(scanner, line);
        return true;
    }
    saved.branches.at = sample->branches.at;
    saved.branches.capacity = sample->branches.capacity;
    saved.branch_ends.at = sample->branch_ends.at;
    saved.branch_ends.capacity = sample->branch_ends.capacity;
    *sample = saved;
    return false;
}

static void add_frame(struct pmu_printed_sample *sample, struct pmu_span text)
{
    struct pmu_printed_frame frame = {.printed = {.origin = PMU_FROM_CHAIN, .has_address = true}};
    pmu_parse_hex(pmu_take_word(&text).text, &frame.printed.address);
    pmu_script_read_names(text, &frame.printed);
    frame.is_inlined = pmu_span_is(frame.printed.dso, "inlined");
    if (frame.is_inlined) { // the word is printed also where no dso is
        frame.printed.dso.size = 0;
        frame.printed.has_dso = false;
    }
    sample->fields |= PMU_PRINTS_IP | (frame.printed.has_dso ? PMU_PRINTS_DSO : 0);
    pmu_vec_push(&sample->frames, frame);
}

// Whether the last frame is whole: one that lacks the dso that the others have was cut.
static bool last_frame_is_whole(const struct pmu_printed_sample *sample)
{
    const struct pmu_printed_frame *last = &sample->frames.at[sample->frames.count - 1];
    return last->printed.has_dso || last->is_inlined || !(sample->fields & PMU_PRINTS_DSO);
}

// Whether something has been read that perf prints after the last frame.
static bool is_past_chain(const struct pmu_printed_sample *sample)
{
    return sample->branches.count || sample->extras.size || sample->fields & TAIL;
}

// Whether a line in a chain is worth trying as the last frame's continuation. A phys_addr alone
// looks like a frame but for its tab.
static bool may_be_continuation(const struct pmu_script_scanner *scanner, struct pmu_span text)
{
    const struct pmu_printed_sample *sample = &scanner->sample;
    struct pmu_word word = pmu_first_word(text);
    if (!word.text.size || is_aligned_frame(text) || is_past_chain(sample))
        return false;
    return !is_frame(text, &scanner->layout) ||
           (!word.follows_tab &&
            (sample->has_aligned_chain
                 ? word.width >= PMU_ADDRESS_WIDTH
                 : word.width == PMU_ADDRESS_WIDTH && sample->fields & PMU_PRINTS_ADDR));
}

// Takes the frames. The first that is malformed becomes the item.
static void take_chain(struct pmu_script_scanner *scanner, struct pmu_script_item *item)
{
    struct pmu_printed_sample *sample = &scanner->sample;
    struct line line = peek_line(scanner);
    sample->has_aligned_chain = is_aligned_frame(line.text);
    while (!is_past_chain(sample) && is_frame(line.text, &scanner->layout)) {
        add_frame(sample, line.text);
        skip_line(scanner, line);
        struct pmu_script_item fault = {PMU_ITEM_MALFORMED, line.text, scanner->lines_taken};
        line = peek_line(scanner);
        while (may_be_continuation(scanner, line.text) && take_continuation(scanner, line, true))
            line = peek_line(scanner);
        if (sample->frames.count > PMU_MAX_CHAIN_DEPTH || !last_frame_is_whole(sample)) {
            *item = fault;
            return;
        }
    }
}

// Entries that stand one to a line are a stack laid out by hand, unless they have the blank before
// and after that perf prints.
static void join_lone_entries(struct pmu_script_scanner *scanner, struct pmu_span first_line)
{
    struct pmu_printed_sample *sample = &scanner->sample;
    if (sample->branches.count != 1 || scanner->layout.is_stated || scanner->layout.has_long_stacks)
        return;
    bool is_as_printed = pmu_span_starts(first_line, " 0x") && pmu_span_ends(first_line, " ");
    while (sample->branches.count < PMU_MAX_BRANCHES) {
        struct line line = peek_line(scanner);
        size_t count = sample->branches.count, ends = sample->branch_ends.count;
        struct pmu_span before, after;
        bool is_lone = pmu_script_read_branches(line.text, sample, &before, &after) &&
                       sample->branches.count == count + 1 && is_blank(before) && is_blank(after);
        if (!is_lone || is_as_printed) {
            sample->may_be_joined = is_lone;
            sample->branches.count = count;
            sample->branch_ends.count = ends;
            return;
        }
        sample->is_joined = true;
        skip_line(scanner, line);
    }
}

static bool is_noise(struct pmu_span text)
{
    static const char *const starts[] = {
        "$ ", "% ", "[ perf ", "...", "|", "```", "Failed to open ", "No kallsyms ",
    };
    struct pmu_span trimmed = pmu_span_trim(text), rest = trimmed;
    for (size_t i = 0; i < PMU_COUNT_OF(starts); i++)
        if (trimmed.size && trimmed.at[0] == starts[i][0] && pmu_span_starts(trimmed, starts[i]))
            return !(head_fields(text, &(struct pmu_script_layout){0}) & PMU_PRINTS_TIME);
    // -F brstackinsn prints a label, and then a line for each instruction.
    struct pmu_span first = pmu_take_word(&rest).text;
    bool is_instruction = pmu_span_starts(rest, "\t\t") && pmu_is_address(first);
    bool is_label = text.at[0] == '\t' && pmu_span_ends(text, ":") && pmu_span_contains(text, "+");
    return is_instruction || is_label;
}

// Whether a line that is no sample is too like one to be passed over.
static bool looks_like_data(struct pmu_span text)
{
    struct pmu_span first = pmu_first_word(text).text;
    return (pmu_span_starts(first, "0x") && pmu_span_contains(first, "/")) ||
           pmu_span_contains(text, "/0x") || pmu_span_contains(text, "+0x") ||
           (pmu_span_ends(text, ")") &&
            (pmu_span_contains(text, " (/") || pmu_span_contains(text, " ([")));
}

// Whether the line under a head starts its chain.
static bool starts_chain(struct pmu_script_scanner *scanner, struct pmu_span body)
{
    const struct pmu_printed_sample *sample = &scanner->sample;
    if (sample->branches.count)
        return false;
    struct pmu_span next = peek_line(scanner).text;
    if (is_aligned_frame(next))
        return true;
    bool is_whole_head =
        sample->fields & LABELS || (sample->fields & PMU_PRINTS_TID && is_blank(body));
    if (!is_whole_head || !is_frame(next, &scanner->layout))
        return false;
    // It may yet be a sample of a command such as "dd".
    struct pmu_printed_sample below = {0};
    pmu_script_read_head(&next, &scanner->layout, &below);
    return !below.event.size || (!pmu_span_equal(below.event, sample->event) &&
                                 !pmu_is_padded_number(pmu_first_word(next)));
}

// Whether a line with no time, address or branch is a sample all the same.
static bool is_sparse_sample(const struct pmu_printed_sample *sample, struct pmu_span body,
                             const struct pmu_script_layout *layout)
{
    const uint32_t head = NUMBERS | LABELS | PMU_PRINTS_COMM;
    uint32_t fields = sample->fields;
    // A tracepoint has no period where other events have, and its payload reads as prose.
    if (sample->event.size && pmu_script_may_have_payload(layout, sample)) {
        if (fields & PMU_PRINTS_TID && fields & PMU_PRINTS_CPU && !layout->is_stated)
            return true;
        if (fields & NUMBERS)
            fields |= layout->present & PMU_PRINTS_PERIOD;
    }
    if (layout->is_stated)
        return (fields & head) == (layout->present & head & ~(PMU_PRINTS_CPU & ~fields));
    if (fields & PMU_PRINTS_CHAIN)
        return fields & (NUMBERS | LABELS) || layout->present & PMU_PRINTS_COMM;
    if (!(fields & NUMBERS) ||
        (!is_blank(body) && !sample->frames.count && !(layout->present & PMU_PRINTS_EVENT)))
        return false;
    // Its chain or its stack is empty.
    return (fields & head) == (layout->present & head) ||
           (fields & PMU_PRINTS_EVENT && is_blank(body));
}

// Whether a cut entry, or a location whose number is garbled, was taken for a name or for text.
static bool has_unread_data(const struct pmu_printed_sample *sample, struct pmu_span body,
                            const struct pmu_script_layout *layout)
{
    if (!sample->payload.size)
        return !sample->branches.count && pmu_span_contains(body, "/0x");
    return !pmu_script_may_have_payload(layout, sample) && looks_like_data(sample->payload);
}

// Reads a sample's first line, less its branches, and takes the lines that belong to it.
static void read_sample(struct pmu_script_scanner *scanner, struct pmu_span text,
                        struct pmu_script_item *item)
{
    struct pmu_printed_sample *sample = &scanner->sample;
    const struct pmu_script_layout *layout = &scanner->layout;
    enum pmu_script_evidence head = pmu_script_read_head(&text, layout, sample);
    bool has_chain = starts_chain(scanner, text);
    sample->fields |= has_chain ? PMU_PRINTS_CHAIN : 0;
    enum pmu_script_evidence body = pmu_script_read_body(text, layout, sample);
    if (head != PMU_SCRIPT_SAMPLE && body == PMU_SCRIPT_PROSE && !sample->branches.count &&
        !is_sparse_sample(sample, text, layout)) {
        item->kind = looks_like_data(item->text) ? PMU_ITEM_MALFORMED : PMU_ITEM_PROSE;
        return;
    }
    enum pmu_script_evidence worst = PMU_MAX(head, body);
    item->kind = has_unread_data(sample, text, layout) || worst == PMU_SCRIPT_MALFORMED
                     ? PMU_ITEM_MALFORMED
                 : worst == PMU_SCRIPT_AMBIGUOUS        ? PMU_ITEM_AMBIGUOUS
                 : pmu_span_is(sample->event, "metric") ? PMU_ITEM_NOISE
                                                        : PMU_ITEM_SAMPLE;
    if (has_chain)
        take_chain(scanner, item);
    else if (sample->frames.count && !sample->branches.count)
        take_continuation(scanner, peek_line(scanner), false);
    else if (sample->fields == PMU_PRINTS_BRANCHES)
        join_lone_entries(scanner, item->text);
    else if (layout->present & PMU_PRINTS_CHAIN && !sample->branches.count)
        take_continuation(scanner, peek_line(scanner), true); // of an empty chain
}

// The lines such as "[0/net: 7/0xeffffff9, ..." below their record.
static void skip_namespaces(struct pmu_script_scanner *scanner)
{
    for (;;) {
        struct line line = peek_line(scanner);
        struct pmu_span first = pmu_first_word(line.text).text, index, name;
        pmu_span_take(&first, "[");
        if (!pmu_span_cut(first, '/', &index, &name) || !pmu_is_digits(index) ||
            !pmu_span_ends(name, ":"))
            return;
        skip_line(scanner, line);
    }
}

static void read_line(struct pmu_script_scanner *scanner, struct pmu_script_item *item)
{
    struct pmu_span before, after;
    if (!pmu_script_read_branches(item->text, &scanner->sample, &before, &after)) {
        item->kind = PMU_ITEM_MALFORMED;
        return;
    }
    // Most lines lack the first letter, which is much quicker to look for.
    const char *record = memchr(before.at, RECORD_PREFIX[0], before.size)
                             ? memmem(before.at, before.size, RECORD_PREFIX, strlen(RECORD_PREFIX))
                             : NULL;
    if (record && (record == before.at || pmu_is_blank(record[-1]))) {
        item->kind = PMU_ITEM_RECORD;
        item->text = pmu_span_between(record + strlen(RECORD_PREFIX), pmu_span_end(item->text));
        if (pmu_span_starts(item->text, "NAMESPACES"))
            skip_namespaces(scanner);
        return;
    }
    read_sample(scanner, before, item);
    if (is_blank(after))
        return;
    pmu_script_read_tail(&after, &scanner->layout, &scanner->sample);
    if (!is_blank(after))
        item->kind = PMU_ITEM_MALFORMED;
}

// Its count stands at the very start of a line, where a frame is indented.
static void read_llvm_sample(struct pmu_script_scanner *scanner, struct pmu_script_item *item)
{
    struct pmu_printed_sample *sample = &scanner->sample;
    uint64_t count = 1;
    bool has_count =
        pmu_is_digit(item->text.at[0]) && pmu_parse_u64(pmu_span_trim(item->text), &count);
    for (bool is_taken = has_count; (is_taken || pmu_script_read_llvm_frame(item->text, sample)) &&
                                    sample->frames.count <= PMU_MAX_CHAIN_DEPTH;
         is_taken = false) {
        struct line line = peek_line(scanner);
        skip_line(scanner, line);
        *item = (struct pmu_script_item){.text = line.text, .line_number = scanner->lines_taken};
    }
    sample->copies = count - 1;
    bool is_whole =
        sample->copies < MOST_COPIES && pmu_script_read_llvm_entries(item->text, sample);
    item->kind = is_whole ? PMU_ITEM_SAMPLE
                 : has_count || sample->frames.count || looks_like_data(item->text) ||
                         pmu_span_contains(item->text, ":0x")
                     ? PMU_ITEM_MALFORMED
                     : PMU_ITEM_PROSE;
}

// A line of --header, or a root prompt, but not a sample of a command such as "#worker".
static bool is_comment(struct pmu_span text)
{
    struct pmu_span word = pmu_first_word(text).text;
    return word.at[0] == '#' &&
           (word.size == 1 ||
            !(head_fields(text, &(struct pmu_script_layout){0}) & PMU_PRINTS_TIME));
}

struct pmu_script_item pmu_script_scan(struct pmu_script_scanner *scanner)
{
    struct line line;
    while ((line = peek_line(scanner)).size && is_blank(line.text))
        skip_line(scanner, line);
    struct pmu_script_item item = {PMU_ITEM_END, line.text, scanner->lines_taken + 1};
    if (!line.size)
        return item;
    clear_sample(&scanner->sample);
    if (scanner->layout.has_bare_chains && !scanner->layout.is_llvm_text &&
        is_frame(line.text, &scanner->layout)) {
        item.kind = PMU_ITEM_SAMPLE;
        scanner->sample.fields = PMU_PRINTS_CHAIN;
        take_chain(scanner, &item);
        return item;
    }
    skip_line(scanner, line);
    if (scanner->layout.present == (PMU_PRINTS_IP | PMU_PRINTS_BRANCHES) &&
        !scanner->layout.is_llvm_text &&
        pmu_script_read_ip_and_entries(line.text, &scanner->sample))
        item.kind = PMU_ITEM_SAMPLE;
    else if (is_comment(line.text))
        item.kind = PMU_ITEM_COMMENT;
    else if (is_noise(line.text))
        item.kind = PMU_ITEM_NOISE;
    else if (scanner->layout.is_llvm_text && !pmu_span_contains(line.text, RECORD_PREFIX))
        read_llvm_sample(scanner, &item);
    else if (is_aligned_frame(line.text))
        item.kind = PMU_ITEM_MALFORMED; // its head is missing
    else
        read_line(scanner, &item);
    return item;
}

// Scans with the layout as it is, and adds to it the fields of the samples found.
static struct pmu_script_item_counts count_items(struct pmu_script_scanner *scanner,
                                                 struct pmu_span text)
{
    struct pmu_script_item_counts counts = {0};
    const struct pmu_printed_sample *sample = &scanner->sample;
    uint32_t fields = 0;
    scanner->rest = text;
    for (struct pmu_script_item item; (item = pmu_script_scan(scanner)).kind != PMU_ITEM_END;) {
        counts.of_kind[item.kind]++;
        if (item.kind == PMU_ITEM_PROSE)
            continue;
        fields |= item.kind == PMU_ITEM_SAMPLE ? sample->fields : 0;
        counts.ip_sign = PMU_MAX(counts.ip_sign, sample->ip_sign);
        scanner->layout.has_long_stacks |= sample->branches.count > 1 && !sample->is_joined;
    }
    scanner->layout.present |= fields & ~scanner->layout.absent;
    return counts;
}

// Counts the chains of a dump by what stands above them.
static void detect_chains(struct pmu_script_scanner *scanner, struct pmu_span text)
{
    size_t bare = 0, headed = 0;
    bool follows_blank = true, follows_head = false, is_in_chain = false;
    scanner->rest = text;
    for (struct line line; (line = peek_line(scanner)).size; skip_line(scanner, line)) {
        struct pmu_word word = pmu_first_word(line.text);
        // Tabs may have been expanded, to any width but that of an ip on a line of its own.
        bool is_padded = is_aligned_frame(line.text) ||
                         (pmu_is_padded_number(word) && word.width > PMU_ADDRESS_WIDTH + 1 &&
                          !word.follows_tab && !pmu_span_contains(line.text, "/0x"));
        bare += is_padded && follows_blank && (word.follows_tab || is_in_chain);
        headed += is_aligned_frame(line.text) && follows_head;
        follows_head = follows_blank && !is_padded && word.text.size && word.text.at[0] != '#' &&
                       !is_noise(line.text) && !pmu_span_contains(line.text, RECORD_PREFIX);
        follows_blank = !word.text.size;
        is_in_chain |= is_padded;
    }
    scanner->layout.has_bare_chains = bare > headed;
    if (headed > bare && !scanner->layout.is_stated)
        scanner->layout.present |= PMU_PRINTS_COMM;
}

struct pmu_script_item_counts pmu_script_detect_layout(struct pmu_script_scanner *scanner,
                                                       struct pmu_span text)
{
    uint64_t lines_taken = scanner->lines_taken;
    detect_chains(scanner, text);
    scanner->layout.is_llvm_text = pmu_script_is_llvm_text(text);
    struct pmu_script_layout *layout = &scanner->layout, first = *layout;
    struct pmu_script_item_counts counts = count_items(scanner, text);
    layout->is_ip_in_doubt = counts.ip_sign == PMU_IP_SQUEEZED_OR_ABSENT;
    if (counts.ip_sign == PMU_IP_ABSENT && !layout->is_stated &&
        !(layout->present & PMU_PRINTS_CHAIN)) {
        *layout = first;
        layout->absent |= PMU_PRINTS_IP;
        counts = count_items(scanner, text);
    }
    scanner->lines_taken = lines_taken;
    return counts;
}
