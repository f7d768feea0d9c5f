// Spends its time in a function that is inlined twice over.
static inline __attribute__((always_inline)) double step(double x, int i)
{
    return x * 0.5 + i;
}

static inline __attribute__((always_inline)) double sweep(double x)
{
    for (int i = 0; i < 1000; i++)
        x = step(x, i);
    return x;
}

static __attribute__((noinline)) double solve(double x)
{
    return sweep(x) + 1;
}

int main(void)
{
    volatile double x = 0;
    for (int i = 0; i < 30000; i++)
        x = solve(x);
    return 0;
}
