#include "libtrace/base/sort.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

static inline uint64_t number_at(const char *at, size_t width)
{
    uint32_t narrow;
    uint64_t wide;
    if (width == sizeof(narrow)) {
        memcpy(&narrow, at, sizeof(narrow));
        return narrow;
    }
    memcpy(&wide, at, sizeof(wide));
    return wide;
}

void pmu_radix_sort(void *items, size_t count, size_t size, size_t offset, size_t width)
{
    char *from = items;
    uint64_t varying = 0; // the bits in which some numbers differ
    for (size_t i = 1; i < count; i++)
        varying |= number_at(from + i * size + offset, width) ^ number_at(from + offset, width);
    if (!varying)
        return;
    PMU_AUTO_FREE char *spare = pmu_resize(NULL, count, size);
    for (char *to = spare; varying;) {
        int shift = __builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(number_at(from + i * size + offset, width) >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (const char *item = from; item < from + count * size; item += size)
            memcpy(to + next[(number_at(item + offset, width) >> shift) % DIGITS]++ * size, item,
                   size);
        char *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * size);
}
