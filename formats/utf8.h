// UTF-8, decoded without the locale.
#pragma once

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
