// reusing_jit HOW NAME...: an x86-64 JIT that gives one address each name in turn, and runs it
// until a file of that name appears. Its thread has the name too, so that each sample tells what
// really ran. It prints the path of its map. HOW is how a line gets there:
//
//   append    before the code runs, each line starting lower than the last
//   anew      after the code has run, in a file that is written anew, as a JVM's is
//   memfd     as append, with the code in a file in memory that is mapped twice
//   dump      into ./jit-PID.dump, which stays in a buffer until the end
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 200000,
    CODE_OFFSET = 0x800,
    LEAST_CALLS = 300,
    REST = 2000, // microseconds after each later call, so that waiting for the test costs little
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

static FILE *open_dump(void)
{
    char path[64];
    (void)snprintf(path, sizeof(path), "jit-%d.dump", (int)getpid());
    FILE *dump = fopen(path, "w+");
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header), EM_X86_64};
    return dump &&
                   mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) !=
                       MAP_FAILED &&
                   fwrite(header, sizeof(header), 1, dump)
               ? dump
               : NULL;
}

static int dump_code(FILE *dump, const char *code, const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t record[7] = {(sizeof(record) + strlen(name) + 1 + sizeof(spin)) << 32,
                          (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec),
                          0,
                          (uintptr_t)code,
                          (uintptr_t)code,
                          sizeof(spin)};
    return dump && fwrite(record, sizeof(record), 1, dump) &&
           fwrite(name, strlen(name) + 1, 1, dump) && fwrite(code, sizeof(spin), 1, dump);
}

static char *map_code(int is_in_file)
{
    int fd = is_in_file ? memfd_create("code", 0) : -1;
    if (is_in_file && pwrite(fd, spin, sizeof(spin), CODE_OFFSET) < 0)
        return MAP_FAILED;
    if (is_in_file)
        return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED)
        memcpy(page + CODE_OFFSET, spin, sizeof(spin));
    return page;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 1;
    int dumps = strcmp(argv[1], "dump") == 0, rewrites = strcmp(argv[1], "anew") == 0;
    FILE *dump = dumps ? open_dump() : NULL;
    char *page = map_code(strcmp(argv[1], "memfd") == 0);
    char path[64], *code = page + CODE_OFFSET;
    (void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
    if (page == MAP_FAILED || puts(path) < 0 || fflush(stdout) != 0)
        return 1;
    for (int i = 2; i < argc; i++) {
        if (dumps ? !dump_code(dump, code, argv[i])
                  : !rewrites && !list_code(path, i == 2 ? "w" : "a", code - i, argv[i]))
            return 1;
        prctl(PR_SET_NAME, argv[i]);
        for (int calls = 0; calls < LEAST_CALLS || access(argv[i], F_OK) != 0; calls++) {
            ((void (*)(int, void (*)(void)))code)(ROUNDS, callee);
            if (calls >= LEAST_CALLS)
                usleep(REST);
        }
        if (rewrites && !list_code(path, "w", code, argv[i]))
            return 1;
    }
    return 0;
}
