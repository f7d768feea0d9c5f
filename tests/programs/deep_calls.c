// deep_calls SECONDS: spends its time in deep and varied call chains, for the benchmarks.
// Build it with frame pointers.
#include <stdlib.h>
#include <time.h>

typedef unsigned step(unsigned path, int depth);

enum {
    STEPS = 8,
    DEPTH = 32,
    BRANCHING_DEPTH = 5
};

static step *const steps[STEPS];

// The outer frames vary with the path, as a program's phases do, and the inner ones follow.
#define DEFINE_STEP(n)                                                            \
    __attribute__((noinline)) static unsigned step##n(unsigned path, int depth)   \
    {                                                                             \
        volatile unsigned sum = n;                                                \
        for (int i = 0; i < 10 * (n + 1); i++)                                    \
            sum += path;                                                          \
        if (depth == DEPTH)                                                       \
            return sum;                                                           \
        unsigned next = depth < BRANCHING_DEPTH ? path % STEPS : (n + 3) % STEPS; \
        return steps[next](path / STEPS, depth + 1) + sum;                        \
    }

DEFINE_STEP(0)
DEFINE_STEP(1)
DEFINE_STEP(2)
DEFINE_STEP(3)
DEFINE_STEP(4)
DEFINE_STEP(5)
DEFINE_STEP(6)
DEFINE_STEP(7)

static step *const steps[STEPS] = {step0, step1, step2, step3, step4, step5, step6, step7};

int main(int argc, char **argv)
{
    time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    for (unsigned round = 1; time(NULL) < end; round++)
        for (int repeat = 0; repeat < 100; repeat++)
            step0((round * 2654435761U >> 17) & (round * 40503U >> 3), 0);
    return 0;
}
