#include "formats/utf8.h"

#include "libtrace/base/memory.h"

static uint32_t decode(struct pmu_span text, size_t size)
{
    static const uint32_t least_of_size[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (size > text.size)
        return PMU_NOT_UTF8;
    uint32_t code = (unsigned char)text.at[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.at[i] & 0xc0) != 0x80)
            return PMU_NOT_UTF8;
        code = code << 6 | (text.at[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_of_size[size] || code > 0x10ffff || is_surrogate ? PMU_NOT_UTF8 : code;
}

struct pmu_character pmu_take_character(struct pmu_span *text)
{
    uint32_t code = (unsigned char)text->at[0];
    size_t size = 1;
    if (code >= 0x80) {
        size = code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : 2;
        code = code >= 0xc0 && code < 0xf8 ? decode(*text, size) : PMU_NOT_UTF8;
    }
    struct pmu_span bytes = pmu_span_head(*text, code == PMU_NOT_UTF8 ? 1 : size);
    *text = pmu_span_after(*text, bytes.size);
    return (struct pmu_character){code, bytes};
}

unsigned pmu_character_width(uint32_t code)
{
    // The main blocks of combining marks and of East Asian wide characters, in order.
    static const struct {
        uint32_t first, last;
        unsigned width;
    } blocks[] = {
        {0x0300, 0x036f, 0},   {0x1100, 0x115f, 2},   {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},
        {0x200b, 0x200d, 0},   {0x20d0, 0x20ff, 0},   {0x2e80, 0x303e, 2},   {0x3041, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xfe20, 0xfe2f, 0},
        {0xfe30, 0xfe6f, 2},   {0xff01, 0xff60, 2},   {0xffe0, 0xffe6, 2},   {0x1f300, 0x1f64f, 2},
        {0x1f680, 0x1f6ff, 2}, {0x1f900, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(blocks) && code >= blocks[i].first; i++)
        if (code <= blocks[i].last)
            return blocks[i].width;
    return 1;
}

struct pmu_span pmu_with_plain_blanks(struct pmu_span text, struct pmu_buffer *scratch)
{
    if (!text.size || !memchr(text.at, PMU_NO_BREAK_SPACE[0], text.size) ||
        !pmu_span_contains(text, PMU_NO_BREAK_SPACE))
        return text;
    scratch->count = 0;
    while (text.size) {
        if (pmu_span_take(&text, PMU_NO_BREAK_SPACE)) {
            pmu_put_char(scratch, ' ');
        } else {
            pmu_put_char(scratch, text.at[0]);
            text = pmu_span_after(text, 1);
        }
    }
    return pmu_buffer_span(scratch);
}
