// Takes every kind of branch, in itself and in the C library, with system calls in between.
#include <stdlib.h>
#include <unistd.h>

enum {
    NUMBERS = 80,
    DEPTH = 100, // more returns than a processor's trace remembers
};

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

__attribute__((noinline)) static int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile int kept = depth;
    return depth ? descend(depth - 1) + kept : 0;
}

int main(void)
{
    int numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++)
        numbers[i] = i % 30 ? i * 7919 % 101 : getppid() > 0;
    qsort(numbers, NUMBERS, sizeof(*numbers), compare);
    return descend(DEPTH) == numbers[0];
}
