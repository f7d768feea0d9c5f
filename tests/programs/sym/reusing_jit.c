// reusing_jit HOW NAME...: an x86-64 JIT that gives one address each name in turn, and runs it
// until a file of that name appears. Its thread has the name too, so that each sample tells what
// really ran. It prints the path of its map. HOW is how a line gets there:
//
//   append    before the code runs, each line starting lower than the last
//   anew      after the code has run, in a file that is written anew, as a JVM's is
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    ROUNDS = 200000,
    CODE_OFFSET = 0x800
};

// push %rbp; mov %rsp,%rbp; 1: dec %edi; jnz 1b; call *%rsi; pop %rbp; ret
static const unsigned char spin[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf,
                                     0x75, 0xfc, 0xff, 0xd6, 0x5d, 0xc3};

static void callee(void)
{
    for (volatile int i = 0; i < ROUNDS; i++) {
    }
}

static int list_code(const char *path, const char *mode, void *start, const char *name)
{
    FILE *map = fopen(path, mode);
    return map && fprintf(map, "%p 100 %s\n", start, name) >= 0 && fclose(map) == 0;
}

int main(int argc, char **argv)
{
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64], *code = page + CODE_OFFSET;
    (void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
    if (page == MAP_FAILED || argc < 3 || puts(path) < 0 || fflush(stdout) != 0)
        return 1;
    int appends = strcmp(argv[1], "append") == 0;
    memcpy(code, spin, sizeof(spin));
    for (int i = 2; i < argc; i++) {
        if (appends && !list_code(path, i == 2 ? "w" : "a", code - i, argv[i]))
            return 1;
        prctl(PR_SET_NAME, argv[i]);
        do
            ((void (*)(int, void (*)(void)))code)(ROUNDS, callee);
        while (access(argv[i], F_OK) != 0);
        if (!appends && !list_code(path, "w", code, argv[i]))
            return 1;
    }
    return 0;
}
