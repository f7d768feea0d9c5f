// Spends its time in one loop, which it reaches in two ways, one of them recursive.
#ifndef SCALE
#define SCALE 100000
#endif

static volatile unsigned long sink;

__attribute__((noinline)) static void leaf(unsigned long rounds)
{
    for (unsigned long i = 0; i < rounds; i++)
        sink += i;
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    leaf(50UL * SCALE);
    sink++;
}

int main(void)
{
    descend(5);
    leaf(300UL * SCALE);
    return 0;
}
