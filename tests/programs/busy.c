// Does a fixed amount of arithmetic, three quarters in heavy() and one in light(): busy ROUNDS.
// A round takes about a millisecond. With a second argument, it does so in a second thread.
#include <pthread.h>
#include <stdlib.h>

enum {
    STEPS = 250 * 1000
};

static volatile unsigned long result;

__attribute__((always_inline)) static inline void churn(unsigned long steps)
{
    unsigned long value = result;
    for (unsigned long i = 0; i < steps; i++)
        value = value * 6364136223846793005U + i;
    result = value;
}

__attribute__((noinline)) static void heavy(void)
{
    churn(3UL * STEPS);
}

__attribute__((noinline)) static void light(void)
{
    churn(STEPS);
}

__attribute__((noinline)) static void *work(void *rounds)
{
    for (unsigned long left = strtoul(rounds, NULL, 10); left; left--) {
        heavy();
        light();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc == 2)
        work(argv[1]);
    else if (argc > 2 && pthread_create(&thread, NULL, work, argv[1]) == 0)
        pthread_join(thread, NULL);
    return argc < 2;
}
