// The text that LLVM's tools exchange: an address may be BUILDID:ADDRESS, an entry may lack all but
// its two ends, and a sample is an optional count, a frame on each line, and a line of entries.
#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"

enum {
    SHORTEST_BUILD_ID = 8, // digits
};

static bool parse_address(struct pmu_span word, struct pmu_printed_location *printed)
{
    struct pmu_span id, number;
    *printed = (struct pmu_printed_location){.has_address = true};
    if (pmu_span_cut(word, ':', &id, &number)) {
        if (id.size < SHORTEST_BUILD_ID || pmu_hex_prefix(id) != id.size)
            return false;
        printed->build_id = id;
        word = number;
    }
    pmu_span_take(&word, "0x");
    return pmu_is_address(word) && pmu_parse_hex(word, &printed->address);
}

static bool parse_entry(struct pmu_span word, struct pmu_printed_location ends[2],
                        struct pmu_printed_branch *branch)
{
    struct pmu_span from, to, rest;
    if (!pmu_span_cut(word, '/', &from, &rest))
        return false;
    bool has_details = pmu_span_cut(rest, '/', &to, &rest);
    if (!pmu_span_contains(from, "0x") || !parse_address(from, &ends[0]) ||
        !pmu_span_contains(to, "0x") || !parse_address(to, &ends[1]))
        return false;
    *branch = (struct pmu_printed_branch){ends[0].address, ends[1].address};
    return !has_details ||
           pmu_script_read_details(pmu_span_between(pmu_span_end(to), pmu_span_end(word)), branch);
}

static bool has_build_ids(struct pmu_span text)
{
    const char *at = text.at, *end = pmu_span_end(text);
    for (; (at = memmem(at, (size_t)(end - at), ":0x", 3)); at++) {
        const char *start = at, *stop = at;
        while (start > text.at && pmu_is_hex_digit(start[-1]))
            start--;
        for (stop += 3; stop < end && pmu_is_hex_digit(*stop);)
            stop++;
        if (at - start >= SHORTEST_BUILD_ID &&
            ((start > text.at && start[-1] == '/') || (stop < end && *stop == '/')))
            return true;
    }
    return false;
}

// Above a call chain, a number that needs no padding may be perf's tid instead.
static bool has_counts(struct pmu_span text)
{
    size_t digits = 0; // of the count above this line, or 0
    pmu_each_part (line, text, '\n') {
        struct pmu_span words = pmu_span_trim(line);
        struct pmu_printed_location ends[2];
        struct pmu_printed_branch branch;
        if (words.at == line.at) {
            digits = pmu_is_digits(words) && !pmu_span_contains(line, " ") ? words.size : 0;
            continue;
        }
        if (digits && parse_entry(pmu_first_word(words).text, ends, &branch))
            return true;
        if (digits >= PMU_TID_WIDTH || !parse_address(words, ends))
            digits = 0;
    }
    return false;
}

bool pmu_script_is_llvm_text(struct pmu_span text)
{
    return has_build_ids(text) || has_counts(text);
}

bool pmu_script_read_llvm_frame(struct pmu_span line, struct pmu_printed_sample *sample)
{
    struct pmu_printed_frame frame = {0};
    if (!parse_address(pmu_span_trim(line), &frame.printed))
        return false;
    pmu_vec_push(&sample->frames, frame);
    sample->fields |= PMU_PRINTS_IP | PMU_PRINTS_CHAIN;
    return true;
}

bool pmu_script_read_llvm_entries(struct pmu_span line, struct pmu_printed_sample *sample)
{
    struct pmu_span rest = line;
    struct pmu_printed_frame ip = {0};
    if (!sample->frames.count && parse_address(pmu_take_word(&rest).text, &ip.printed)) {
        pmu_vec_push(&sample->frames, ip);
        sample->fields |= PMU_PRINTS_IP;
        line = rest;
    }
    for (struct pmu_span word; (word = pmu_take_word(&line).text).size;) {
        struct pmu_printed_location ends[2];
        struct pmu_printed_branch branch;
        if (!parse_entry(word, ends, &branch))
            return false;
        pmu_vec_push(&sample->branches, branch);
        pmu_vec_push(&sample->branch_ends, ends[0]);
        pmu_vec_push(&sample->branch_ends, ends[1]);
    }
    sample->fields |= PMU_PRINTS_BRANCHES;
    return sample->branches.count && sample->branches.count <= PMU_MAX_BRANCHES;
}
