// service [moved]: creates the file `ready`, and runs serve() until the file `stop` appears. With
// an argument it first copies serve() onto anonymous memory, as programs do that want huge pages.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MOVED_SIZE
#define MOVED_SIZE 65536 // the largest of ordinary pages
#endif

enum {
    ROUNDS = 1000000,
    LEAST_CALLS = 100,
    REST = 6000, // microseconds after each later call, so that waiting for the test costs little
};

static volatile int sink;

__attribute__((noinline, aligned(MOVED_SIZE), section(".text.b"))) static void serve(void)
{
    for (int i = 0; i < ROUNDS; i++)
        sink += i; // serving
}

__attribute__((used, aligned(MOVED_SIZE), section(".text.c"))) static void after_serve(void)
{
    sink = 0;
}

static int move_code(void)
{
    static char copy[MOVED_SIZE];
    void *code = (void *)serve;
    memcpy(copy, code, sizeof(copy));
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(code, sizeof(copy), PROT_READ | PROT_WRITE, flags, -1, 0) != code)
        return 0;
    memcpy(code, copy, sizeof(copy));
    return mprotect(code, sizeof(copy), PROT_READ | PROT_EXEC) == 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    if ((argc > 1 && !move_code()) || creat("ready", 0600) < 0)
        return 1;
    for (int calls = 0; calls < LEAST_CALLS || access("stop", F_OK) != 0; calls++) {
        serve();
        if (calls >= LEAST_CALLS)
            usleep(REST);
    }
    return 0;
}
