// What follows a sample's ip: [registers] [insn] [phys_addr] [page sizes] [ipc].
#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"

// "4K", or "N/A" for 0.
static bool parse_page_size(struct pmu_span word, uint64_t *size)
{
    static const char units[] = {'B', 'K', 'M', 'G'};
    const char *unit = word.size ? memchr(units, word.at[word.size - 1], sizeof(units)) : NULL;
    *size = 0;
    if (!unit || !pmu_parse_u64(pmu_span_head(word, word.size - 1), size))
        return pmu_span_is(word, "N/A");
    *size <<= 10 * (unit - units);
    return true;
}

static void take_page_sizes(struct pmu_span *text, const struct pmu_script_layout *layout,
                            struct pmu_printed_sample *sample)
{
    uint64_t sizes[2] = {0}; // from the right
    size_t count = 0;
    for (struct pmu_span rest = *text; count < PMU_COUNT_OF(sizes); count++) {
        if (!parse_page_size(pmu_take_last_word(&rest).text, &sizes[count]) ||
            pmu_span_contains(pmu_last_word(rest).text, "|"))
            break; // the N/A of a data source
        *text = rest;
    }
    bool has_code_size = count == 2 || (count && layout->absent & PMU_PRINTS_DATA_PAGE_SIZE);
    if (has_code_size) {
        sample->code_page_size = sizes[0];
        sample->fields |= PMU_PRINTS_CODE_PAGE_SIZE;
    }
    if (count > has_code_size) {
        sample->data_page_size = sizes[count - 1];
        sample->fields |= PMU_PRINTS_DATA_PAGE_SIZE;
    }
}

// Where the first of the labelled fields starts, or NULL.
static const char *find_labelled_field(struct pmu_span text)
{
    static const char *const labels[] = {" ABI", " ilen", " insn", " IPC"};
    for (const char *at = text.at, *end = pmu_span_end(text);
         (at = memchr(at, ':', (size_t)(end - at))); at++)
        for (size_t i = 0; i < PMU_COUNT_OF(labels); i++)
            if (pmu_span_ends(pmu_span_between(text.at, at), labels[i]) &&
                (at + 1 == end || at[1] != ':'))
                return at - strlen(labels[i]);
    return NULL;
}

void pmu_script_read_tail(struct pmu_span *text, const struct pmu_script_layout *layout,
                          struct pmu_printed_sample *sample)
{
    take_page_sizes(text, layout, sample);
    const char *labelled = find_labelled_field(*text);
    struct pmu_span rest = *text;
    struct pmu_word last = pmu_take_last_word(&rest);
    bool follows_ip = labelled || (sample->frames.count && !pmu_span_trim(rest).size);
    if (follows_ip && pmu_is_padded_number(last)) {
        pmu_parse_hex(last.text, &sample->physical_address);
        sample->fields |= PMU_PRINTS_PHYS_ADDR;
        *text = rest;
    }
    if (labelled) {
        sample->extras = pmu_span_trim(pmu_span_between(labelled, pmu_span_end(*text)));
        *text = pmu_span_between(text->at, labelled);
    }
}
