// Sleeps 4 times for 100 ms in one function, and meanwhile 40 times for 2 ms in another thread.
// With an argument, it only waits for a signal.
#include <pthread.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void long_naps(void)
{
    for (int i = 0; i < 4; i++)
        nanosleep(&(struct timespec){.tv_nsec = 100 * 1000 * 1000L}, NULL);
}

__attribute__((noinline)) static void *short_naps(void *unused)
{
    for (int i = 0; i < 40; i++)
        nanosleep(&(struct timespec){.tv_nsec = 2 * 1000 * 1000L}, NULL);
    return unused;
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1)
        return pause();
    pthread_t thread;
    if (pthread_create(&thread, NULL, short_naps, NULL) != 0)
        return 1;
    long_naps();
    return pthread_join(thread, NULL);
}
