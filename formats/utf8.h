// Text as characters, whatever the locale.
#pragma once

#include <utf8proc.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/span.h"

// Stands for a byte that starts no well-formed character.
#define PMU_NOT_UTF8 UINT32_MAX

#define PMU_BYTE_ORDER_MARK "\ufeff"
#define PMU_NO_BREAK_SPACE "\u00a0"

struct pmu_character {
    uint32_t code;
    struct pmu_span bytes;
};

// Removes the first character, or one stray byte, from a text that is not empty.
static inline struct pmu_character pmu_take_character(struct pmu_span *text)
{
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text->at, (utf8proc_ssize_t)text->size, &code);
    struct pmu_span bytes = pmu_span_head(*text, size > 0 ? (size_t)size : 1);
    *text = pmu_span_after(*text, bytes.size);
    return (struct pmu_character){size > 0 ? (uint32_t)code : PMU_NOT_UTF8, bytes};
}
