// UTF-8, decoded without the locale.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/span.h"

// Stands for a byte that starts no well-formed character.
#define PMU_NOT_UTF8 UINT32_MAX

struct pmu_character {
    uint32_t code;
    struct pmu_span bytes;
};

// Removes the first character, or one stray byte, from a text that is not empty.
struct pmu_character pmu_take_character(struct pmu_span *text);

// How many terminal columns a character takes: 0, 1 or 2.
unsigned pmu_character_width(uint32_t code);

#define PMU_NO_BREAK_SPACE "\u00a0"

// `text` with a blank for each no-break space, which web pages and mail leave in a paste. It is
// copied to `scratch` only if it has one.
struct pmu_span pmu_with_plain_blanks(struct pmu_span text, struct pmu_buffer *scratch);
