// With twin.c, a program for the tests of names and lines, which find lines by their comments.
// It needs no library, so that it can be built for any machine.
int twin(int rounds);
int outer(int rounds);
int main(int argc, char **argv);

int table[1024];
volatile int sink;

static inline __attribute__((always_inline)) void innermost(int value)
{
    sink = value; // innermost
}

static inline __attribute__((always_inline)) void middle(int value)
{
    innermost(value * 3); // middle
}

static __attribute__((noinline)) int namesake(int rounds)
{
    for (int i = 0; i < rounds; i++)
        middle(table[i & 1023]); // namesake
    return sink;
}

__attribute__((noinline)) int outer(int rounds)
{
    return namesake(rounds) + twin(rounds); // outer
}

int main(int argc, char **argv)
{
    (void)argv;
    return outer(argc * 40000000) == 1;
}
