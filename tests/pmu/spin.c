// spin N: executes 16 * N instructions in one leaf function of AArch64, three quarters of them
// called from heavy() and the rest from light().
#include <stdlib.h>

// Built with optimization, it has no frame record.
__attribute__((noinline)) static void leaf(unsigned long turns)
{
#ifdef __aarch64__ // the linters compile it for the host
    __asm__ volatile("1: add x9, x9, x9\n"
                     "   eor x9, x9, %0\n"
                     "   subs %0, %0, #1\n"
                     "   b.ne 1b"
                     : "+r"(turns)
                     :
                     : "x9", "cc");
#else
    (void)turns;
#endif
}

__attribute__((noinline)) static void heavy(unsigned long turns)
{
    leaf(3 * turns);
}

__attribute__((noinline)) static void light(unsigned long turns)
{
    leaf(turns);
}

int main(int count, char **arguments)
{
    unsigned long turns = count == 2 ? strtoul(arguments[1], NULL, 10) : 0;
    if (!turns)
        return 2;
    heavy(turns);
    light(turns);
    return 0;
}
