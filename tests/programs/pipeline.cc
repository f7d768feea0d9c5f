// pipeline SEED COUNT: sends pseudo-random values through stages, mostly of one kind. A profile
// lets a compiler replace the virtual call and inline what is hot. It needs no C++ library.
#include <stdio.h>
#include <stdlib.h>

namespace flow {

template <int bits> static unsigned rotate(unsigned value)
{
    return value << bits | value >> (32 - bits);
}

static unsigned mix(unsigned value)
{
    return rotate<7>(value) ^ rotate<19>(value * 2654435761U);
}

static unsigned mix(unsigned value, unsigned salt)
{
    return value & 1 ? mix(value + salt) : mix(value - salt) + 1;
}

__attribute__((cold, noinline)) void complain(unsigned value)
{
    fprintf(stderr, "unlikely: %u\n", value);
}

// Too large to be inlined without a profile, though its usual path is short.
unsigned check(unsigned value, int position)
{
    if (value != 0xdeadbeef)
        return value;
    complain(value);
    for (int i = 0; i < position; i++) {
        fprintf(stderr, "%d %u %u %u\n", i, mix(value), mix(value, i), mix(value, position));
        fprintf(stderr, "%d %u %u\n", position, mix(value + i), mix(value * i, 5));
    }
    return mix(value);
}

struct Stage {
    virtual unsigned apply(unsigned value) const = 0;
};

struct Add : Stage {
    unsigned apply(unsigned value) const override { return value + 3; }
};

struct Scramble : Stage {
    unsigned apply(unsigned value) const override { return mix(value, 11); }
};

struct Sum : Stage {
    unsigned weights[64] = {};
    unsigned apply(unsigned value) const override
    {
        unsigned sum = value;
        for (unsigned i = 0; i < 32 + value % 32; i++)
            sum += weights[i] ^ value;
        return sum;
    }
};

__attribute__((noinline)) unsigned run(const Stage *const *stages, int count, unsigned value)
{
    for (int i = 0; i < count; i++)
        value = check(stages[i]->apply(value), i);
    return value;
}

} // namespace flow

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    flow::Add add;
    flow::Scramble scramble;
    flow::Sum sum;
    const flow::Stage *stages[40];
    for (auto &stage : stages)
        stage = &add;
    unsigned value = atoi(argv[1]);
    stages[value % 20] = &scramble;
    stages[20 + value % 20] = &sum;
    auto step = [&](unsigned last) { return flow::run(stages, 40, flow::mix(last)); };
    for (int left = atoi(argv[2]); left > 0; left--)
        value = step(value);
    printf("%u\n", value);
}
