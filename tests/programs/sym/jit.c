// Spins in generated x86-64 code, and only then names it in its perf map, whose path it prints.
// With REUSES_ADDRESS, the code has another name at first.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; 1: dec %edi; jnz 1b; pop %rbp; ret
static const unsigned char spin[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3};

static int list_code(const char *path, const char *mode, void *code, const char *name)
{
    FILE *map = fopen(path, mode);
    return map && fprintf(map, "%p %zx %s\n", code, sizeof(spin), name) >= 0 && fclose(map) == 0;
}

int main(void)
{
    void *code = mmap(NULL, sizeof(spin), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    char path[64];
    (void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
    const char *mode = "wx";
#ifdef REUSES_ADDRESS
    if (!list_code(path, mode, code, "earlier"))
        return 1;
    mode = "a";
#endif
    memcpy(code, spin, sizeof(spin));
    ((void (*)(int))code)(100000000);
    sleep(1); // so that a recorder writes out its samples before their names are known
    return !list_code(path, mode, code, "spin") || puts(path) < 0;
}
