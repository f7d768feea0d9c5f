// A workload for the branch simulator, with control flow whose answers are known:
// lookup() has one load; classify() takes a branch for a quarter or three quarters of its keys;
// mix() loops SHORT_TRIP times and settle() LONG_TRIP times; a call through a pointer goes to
// twice() for one key in four, and to once() for the rest.
//
// It stands alone, so that a trace of it holds nothing else. Build it with -nostdlib.
#include <stdint.h>

#ifndef ROUNDS
#define ROUNDS 1000
#endif

// A weak function is neither inlined nor specialized.
#define SEPARATE __attribute__((weak))

enum {
    TABLE_SIZE = 4096,
    SHORT_TRIP = 7,
    LONG_TRIP = 100,
    ROUNDS_BETWEEN_SETTLING = 50,
};

uint32_t lookup(uint32_t key), classify(uint32_t key), once(uint32_t key), twice(uint32_t key);
uint32_t mix(uint32_t key, uint32_t times), settle(uint32_t key, uint32_t times), work(void);
_Noreturn void _start(void);

uint32_t table[TABLE_SIZE];
volatile uint32_t sink;

SEPARATE uint32_t lookup(uint32_t key)
{
    return table[key % TABLE_SIZE] + key;
}

SEPARATE uint32_t classify(uint32_t key)
{
    if (key % 4 == 0)
        sink = key;
    return key ^ (key >> 7);
}

SEPARATE uint32_t mix(uint32_t key, uint32_t times)
{
    do
        key = key * 33 + times;
    while (--times);
    return key;
}

SEPARATE uint32_t settle(uint32_t key, uint32_t times)
{
    do
        key = key * 5 + times;
    while (--times);
    return key;
}

SEPARATE uint32_t once(uint32_t key)
{
    return key + 1;
}

SEPARATE uint32_t twice(uint32_t key)
{
    return key + 2;
}

uint32_t (*volatile steps[])(uint32_t) = {twice, once, once, once};

SEPARATE uint32_t work(void)
{
    uint32_t state = 1, sum = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        state = state * 1664525 + 1013904223;
        sum += lookup(state >> 8);
        sum += classify(state >> 16);
        sum = steps[round % 4](mix(sum, SHORT_TRIP));
        if (round % ROUNDS_BETWEEN_SETTLING == 0)
            sum = settle(sum, LONG_TRIP);
    }
    return sum;
}

_Noreturn void _start(void)
{
    sink = work();
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(60), "D"(0)); // exit(0)
#endif
    __builtin_trap();
}
