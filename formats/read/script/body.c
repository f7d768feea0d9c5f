// What follows the head of a sample's line:
//   [flags or payload] [addr] [data_src] [weight] [ins_lat] [retire_lat] [ip] [=> target]
#include <linux/perf_event.h>

#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"
#include "libtrace/model/names.h"

enum {
    MOST_CELLS = 8,
    MOST_LATENCY_DIGITS = 5,   // beyond which a number may be an address
    SHORTEST_BARE_ADDRESS = 8, // digits, of one that is neither padded nor starts with a digit
    MOST_WEIGHT_DIGITS = 10,
    INTERRUPT_TYPE = 12, // PERF_BR_IRQ
    FLAGS_WIDTH = 22,
    BLANK_FLAGS_WIDTH = FLAGS_WIDTH + 2, // of a sample that is no branch
};

// A number, and the text up to the next.
struct cell {
    struct pmu_word number;
    struct pmu_span text;
    size_t width; // of the number and its own blanks, which those that end the head are not
};

struct cells {
    struct cell at[MOST_CELLS];
    size_t count;
};

static uint64_t hex_value(const struct cell *cell)
{
    uint64_t value = 0;
    pmu_parse_hex(cell->number.text, &value);
    return value;
}

static struct pmu_printed_location location_of(const struct cell *cell)
{
    struct pmu_printed_location printed = {.address = hex_value(cell), .has_address = true};
    pmu_script_read_names(cell->text, &printed);
    return printed;
}

static bool is_data_source(const struct cell *cell)
{
    return pmu_span_contains(cell->text, "|SNP ");
}

static bool is_plain_decimal(const struct cell *cell)
{
    return !cell->text.size && pmu_is_digits(cell->number.text);
}

static bool is_small(const struct cell *cell)
{
    return is_plain_decimal(cell) && cell->number.text.size <= MOST_LATENCY_DIGITS;
}

bool pmu_script_may_have_payload(const struct pmu_script_layout *layout,
                                 const struct pmu_printed_sample *sample)
{
    return sample->event.size ? pmu_event_is_tracepoint(sample->event)
                              : layout->present & PMU_PRINTS_TRACE;
}

// Whether a word starts a cell although it is not padded, as in text whose blanks were squeezed.
static bool starts_bare_cell(const struct cells *cells, struct pmu_span word, struct pmu_span rest)
{
    if (!cells->count || !pmu_is_address(word))
        return false;
    const struct cell *last = &cells->at[cells->count - 1];
    return pmu_span_starts(pmu_first_word(rest).text, "|") || is_data_source(last) ||
           pmu_span_ends(last->text, "=>") ||
           (!last->text.size && (pmu_is_digit(word.at[0]) || word.size >= SHORTEST_BARE_ADDRESS));
}

static bool split_cells(struct pmu_span body, struct pmu_printed_sample *sample,
                        struct cells *cells)
{
    struct pmu_span *text = &sample->payload;
    for (bool is_first = true;; is_first = false) {
        struct pmu_word word = pmu_take_word(&body);
        if (!word.text.size)
            return true;
        if (!pmu_is_padded_number(word) && !(is_first && pmu_is_address(word.text)) &&
            !starts_bare_cell(cells, word.text, body)) {
            *text = pmu_span_join(text->size ? *text : word.text, word.text);
            continue;
        }
        if (cells->count == MOST_CELLS)
            return false;
        size_t foreign = is_first ? PMU_MIN(sample->head_padding, word.width - word.text.size) : 0;
        if (is_first && word.width - foreign == BLANK_FLAGS_WIDTH + PMU_ADDRESS_WIDTH)
            foreign += BLANK_FLAGS_WIDTH;
        cells->at[cells->count] = (struct cell){word, pmu_span("", 0), word.width - foreign};
        text = &cells->at[cells->count++].text;
    }
}

// The samples of clocks have no data address, so a function's name beside one is the ip's.
static enum pmu_ip_sign sign_of_ip(const struct cells *cells,
                                   const struct pmu_printed_sample *sample)
{
    const struct cell *last = &cells->at[cells->count - 1];
    if (pmu_script_is_near_branches(hex_value(last), sample) ||
        (pmu_span_is_one_of(sample->event, "cycles* cpu-clock* task-clock*") &&
         pmu_span_contains(last->text, "+0x")))
        return PMU_IP_PRESENT;
    if (is_data_source(last))
        return PMU_IP_ABSENT;
    if (last->width == PMU_ADDRESS_WIDTH)
        return last->number.text.size < PMU_ADDRESS_WIDTH ? PMU_IP_ABSENT
                                                          : PMU_IP_SQUEEZED_OR_ABSENT;
    // A data source is padded to the longest so far.
    return cells->count > 1 && is_data_source(last - 1) ? PMU_IP_NO_SIGN : PMU_IP_PRESENT;
}

static bool last_is_ip(const struct cells *cells, const struct pmu_script_layout *layout,
                       const struct pmu_printed_sample *sample)
{
    if (!cells->count || sample->fields & PMU_PRINTS_CHAIN || layout->absent & PMU_PRINTS_IP)
        return false;
    const struct cell *last = &cells->at[cells->count - 1];
    if (layout->is_stated)
        return true;
    if (cells->count > 1)
        return !is_data_source(last) &&
               !(is_small(last) &&
                 (is_data_source(last - 1) || last->number.width == PMU_ADDRESS_WIDTH));
    // After the flags, an addr ends one column before an ip would.
    bool follows_flags =
        sample->payload.size &&
        pmu_span_end(last->number.text) - sample->payload.at == FLAGS_WIDTH + PMU_ADDRESS_WIDTH;
    return !follows_flags && !is_data_source(last);
}

// The flags call every jump "jmp" and every call "call", so those may be indirect, and get no type.
static uint64_t type_of_flags(struct pmu_span flags)
{
    uint64_t type = pmu_span_starts(flags, "jcc")      ? PERF_BR_COND
                    : pmu_span_starts(flags, "return") ? PERF_BR_RET
                    : pmu_span_starts(flags, "hw int") || pmu_span_starts(flags, "async")
                        ? INTERRUPT_TYPE
                        : PERF_BR_UNKNOWN;
    return type << PMU_BRANCH_TYPE_SHIFT |
           (pmu_span_starts(flags, "tx abrt") ? PMU_BRANCH_ABORT : 0) |
           (pmu_span_contains(flags, "not_taken") ? PMU_BRANCH_NOT_TAKEN : 0);
}

// Takes the "FROM => TO" of a decoded trace as one branch, and leaves FROM as the last cell.
static void take_traced_branch(struct cells *cells, struct pmu_printed_sample *sample)
{
    struct cell *from = &cells->at[cells->count - 2];
    from->text.size -= strlen("=>");
    cells->count--;
    if (sample->branches.count)
        return;
    pmu_vec_push(&sample->branches,
                 (struct pmu_printed_branch){.from = hex_value(from),
                                             .to = hex_value(from + 1),
                                             .flags = type_of_flags(sample->payload)});
    sample->is_traced = true;
    pmu_vec_push(&sample->branch_ends, location_of(from));
    pmu_vec_push(&sample->branch_ends, location_of(from + 1));
    sample->fields |= PMU_PRINTS_BRANCHES;
}

// Whether the first cell is an addr, not a weight. One with a letter tells for the whole dump.
static bool starts_with_address(const struct cells *cells, const struct pmu_script_layout *layout)
{
    const struct cell *first = cells->at;
    if (is_data_source(first) || layout->absent & PMU_PRINTS_ADDR)
        return false;
    return layout->present & PMU_PRINTS_ADDR || !is_plain_decimal(first) ||
           first->number.text.size > MOST_WEIGHT_DIGITS ||
           (cells->count > 1 && is_data_source(first + 1));
}

static enum pmu_script_evidence read_memory_fields(const struct cells *cells,
                                                   const struct pmu_script_layout *layout,
                                                   struct pmu_printed_sample *sample)
{
    const struct cell *cell = cells->at, *end = cell + cells->count;
    bool has_address = cell < end && starts_with_address(cells, layout);
    if (cell < end && !has_address && is_plain_decimal(cell) && !is_small(cell) &&
        !(layout->present & PMU_PRINTS_WEIGHT) && !layout->is_stated)
        return PMU_SCRIPT_AMBIGUOUS;
    if (has_address) {
        // What follows the flags of a branch is its target, not the address of data.
        if (!sample->payload.size) {
            sample->data = location_of(cell);
            sample->fields |= PMU_PRINTS_ADDR;
        }
        cell++;
    }
    if (cell < end && is_data_source(cell)) {
        sample->data_source = hex_value(cell++);
        sample->fields |= PMU_PRINTS_DATA_SRC;
    }
    for (size_t i = 0; i < PMU_COUNT_OF(sample->latencies) && cell < end; i++) {
        uint32_t field = (uint32_t)PMU_PRINTS_WEIGHT << i;
        if (layout->absent & field)
            continue;
        if (!pmu_parse_u64(cell++->number.text, &sample->latencies[i]))
            return PMU_SCRIPT_MALFORMED;
        sample->fields |= field;
    }
    return cell == end ? PMU_SCRIPT_SAMPLE : PMU_SCRIPT_MALFORMED;
}

// A phys_addr is the one number that can follow the ip, with no blank of its own before it.
static bool last_is_physical(const struct cells *cells, const struct pmu_script_layout *layout)
{
    const struct cell *last = &cells->at[cells->count - 1];
    bool lacks_ip = layout->absent & PMU_PRINTS_IP;
    if (last->text.size || layout->absent & PMU_PRINTS_PHYS_ADDR)
        return false;
    if (layout->is_stated || cells->count == 1)
        return layout->is_stated && (cells->count > 1 || lacks_ip);
    if (lacks_ip)
        return layout->present & PMU_PRINTS_PHYS_ADDR || !is_plain_decimal(last);
    const struct cell *before = last - 1;
    return last->width == PMU_ADDRESS_WIDTH && !is_data_source(before) &&
           before->width > PMU_ADDRESS_WIDTH && !is_small(before) &&
           (cells->count > 2 || !is_small(last) || !hex_value(last));
}

static void set_ip(struct pmu_printed_sample *sample, struct pmu_printed_location printed)
{
    pmu_vec_push(&sample->frames, (struct pmu_printed_frame){.printed = printed});
    sample->fields |= PMU_PRINTS_IP | (printed.has_dso ? PMU_PRINTS_DSO : 0);
}

// A tracepoint's payload can hold any numbers, so it ends only at what is clearly an ip.
static void read_payload(struct pmu_span body, const struct pmu_script_layout *layout,
                         struct pmu_printed_sample *sample)
{
    struct cell last = {0};
    for (struct pmu_span rest = body; rest.size;) {
        struct pmu_word word = pmu_take_word(&rest);
        if (pmu_is_padded_number(word))
            last = (struct cell){word, pmu_span_trim(rest)};
    }
    sample->payload = pmu_span_trim(body);
    if (!last.number.width || sample->fields & PMU_PRINTS_CHAIN || layout->absent & PMU_PRINTS_IP)
        return;
    struct pmu_printed_location printed = location_of(&last);
    bool is_named =
        last.text.size && !pmu_span_contains(last.text, " ") && !pmu_span_contains(last.text, "=");
    if (layout->is_stated || printed.has_dso || is_named ||
        last.number.text.size < PMU_ADDRESS_WIDTH) {
        set_ip(sample, printed);
        sample->payload = pmu_span_trim(pmu_span_between(body.at, last.number.text.at));
    }
}

// The cells of a table, where a symbol would stand.
static bool is_figure(struct pmu_span text)
{
    return pmu_span_leading(text, "0123456789,.% ").size == text.size &&
           (pmu_span_contains(text, ",") || pmu_span_contains(text, "."));
}

enum pmu_script_evidence pmu_script_read_body(struct pmu_span body,
                                              const struct pmu_script_layout *layout,
                                              struct pmu_printed_sample *sample)
{
    bool has_chain = sample->fields & PMU_PRINTS_CHAIN;
    if (pmu_script_may_have_payload(layout, sample) &&
        !pmu_is_padded_number(pmu_first_word(body))) {
        read_payload(body, layout, sample);
        return sample->frames.count ? PMU_SCRIPT_SAMPLE : PMU_SCRIPT_PROSE;
    }
    if (!has_chain)
        pmu_script_read_tail(&body, layout, sample);
    struct cells cells;
    cells.count = 0;
    if (!split_cells(body, sample, &cells))
        return PMU_SCRIPT_MALFORMED;
    if (!cells.count)
        return PMU_SCRIPT_PROSE;
    if (cells.count >= 2 && pmu_span_ends(cells.at[cells.count - 2].text, "=>")) {
        take_traced_branch(&cells, sample);
    } else if (!has_chain && !(sample->fields & PMU_PRINTS_PHYS_ADDR) &&
               last_is_physical(&cells, layout)) {
        sample->physical_address = hex_value(&cells.at[--cells.count]);
        sample->fields |= PMU_PRINTS_PHYS_ADDR;
    }
    if (cells.count && !has_chain)
        sample->ip_sign = sign_of_ip(&cells, sample);
    // As in "Total: 12 samples".
    bool may_be_prose = cells.count == 1 && sample->event.size &&
                        !pmu_is_padded_number(cells.at[0].number) &&
                        pmu_is_digits(cells.at[0].number.text);
    if (last_is_ip(&cells, layout, sample))
        set_ip(sample, location_of(&cells.at[--cells.count]));
    if (sample->frames.count && !(sample->fields & PMU_PRINTS_DSO) &&
        (may_be_prose || is_figure(sample->frames.at[0].printed.symbol)))
        return PMU_SCRIPT_PROSE;
    return read_memory_fields(&cells, layout, sample);
}
