// Spins in generated x86-64 code, and only then names it in its perf map, whose path it prints.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; 1: dec %edi; jnz 1b; pop %rbp; ret
static const unsigned char spin[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3};

int main(void)
{
    void *code = mmap(NULL, sizeof(spin), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, spin, sizeof(spin));
    ((void (*)(int))code)(100000000);
    sleep(1); // so that a recorder writes out its samples before their names are known

    char path[64];
    (void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
    FILE *map = fopen(path, "wx");
    return !map || fprintf(map, "%p %zx spin\n", code, sizeof(spin)) < 0 || fclose(map) != 0 ||
           puts(path) < 0;
}
