// A workload for the branch simulator. Each function has one loop that makes TRIP iterations, in a
// shape that compilers lay out in their own ways; nested() has another around it, and recursive()
// calls itself for a shorter trip, as mutual() does through partner().
//
// It stands alone, so that a trace of it holds nothing else. Build it with -nostdlib.

// A weak function is neither inlined nor specialized.
#define SEPARATE __attribute__((weak))

enum {
    CALLS = 40,
    TRIP = 5,
    OUTER_TRIP = 2,
};

void plain(int count), two_arms(int count), rare_arm(int count), skipping(int count);
void cases(int count), calling(int count), nested(int count), callee(void);
void detour(int count), recursive(int count), mutual(int count), partner(void);
__attribute__((cold)) void cold_callee(void);
_Noreturn void _start(void);

volatile long first, second;
volatile int keys[TRIP] = {0, 1, 2, 3, 4}, trip = TRIP, outer_trip = OUTER_TRIP;

SEPARATE void plain(int count)
{
    for (int i = 0; i < count; i++)
        first += i;
}

SEPARATE void two_arms(int count)
{
    for (int i = 0; i < count; i++) {
        if (keys[i] & 1)
            first += i;
        else
            second ^= i;
    }
}

SEPARATE void rare_arm(int count)
{
    for (int i = 0; i < count; i++) {
        if (__builtin_expect(keys[i] == 3, 0))
            second *= 3;
        first += i;
    }
}

SEPARATE void skipping(int count)
{
    for (int i = 0; i < count; i++) {
        if (keys[i] & 1) {
            first++;
            continue;
        }
        first ^= i;
        second += 3;
    }
}

SEPARATE void cases(int count)
{
    for (int i = 0; i < count; i++) {
        switch (keys[i]) {
        case 0:
            first += 5;
            break;
        case 1:
            first *= 3;
            break;
        case 2:
            second ^= 7;
            break;
        case 3:
            first -= 9;
            break;
        case 4:
            second |= 64;
            break;
        default:
            first >>= 1;
        }
    }
}

SEPARATE void callee(void)
{
    second++;
}

SEPARATE void calling(int count)
{
    for (int i = 0; i < count; i++)
        callee();
}

SEPARATE void cold_callee(void)
{
    second++;
}

SEPARATE void detour(int count)
{
    for (int i = 0; i < count; i++) {
        first += i;
        if (keys[i] == 2)
            cold_callee();
    }
}

__attribute__((noinline)) SEPARATE void recursive(int count)
{
    for (int i = 0; i < count; i++) {
        if (keys[i] == 3)
            recursive(outer_trip);
        first += i;
    }
}

SEPARATE void mutual(int count)
{
    for (int i = 0; i < count; i++) {
        if (keys[i] == 3)
            partner();
        first += i;
    }
}

SEPARATE void partner(void)
{
    mutual(outer_trip);
}

SEPARATE void nested(int count)
{
    for (int round = 0, rounds = outer_trip; round < rounds; round++) {
        for (int i = 0; i < count; i++) {
            if (keys[i] & 1)
                first += i;
            else
                second ^= round;
        }
    }
}

_Noreturn void _start(void)
{
    for (int call = 0; call < CALLS; call++) {
        plain(trip);
        two_arms(trip);
        rare_arm(trip);
        skipping(trip);
        cases(trip);
        calling(trip);
        nested(trip);
        detour(trip);
        recursive(trip);
        mutual(trip);
    }
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(60), "D"(0)); // exit(0)
#endif
    __builtin_trap();
}
