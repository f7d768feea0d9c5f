// Faults in a library, built with -DLIBRARY, while $PASSWORD is on its stack and in a register.
#include <stdlib.h>
#include <string.h>

enum {
    PAGES = 20,
    LARGEST_PAGE = 65536
};

unsigned long touch(unsigned long word);

#ifdef LIBRARY
static volatile unsigned long pages[PAGES][LARGEST_PAGE / sizeof(unsigned long)];

unsigned long touch(unsigned long word)
{
    for (int i = 0; i < PAGES; i++)
        pages[i][0] = word;
    return word;
}
#else
__attribute__((noinline)) static int hold(const char *password)
{
    unsigned long words[8] = {0};
    strncpy((char *)words, password, sizeof(words) - 1);
    __asm__ volatile("" : : "r"(words) : "memory");
    return touch(words[0]) != words[0];
}

int main(void)
{
    const char *password = getenv("PASSWORD");
    return !password || hold(password) != 0;
}
#endif
