// Touches every page of two global arrays, one three times the size of the other.
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MIB = 1024 * 1024,
    LARGEST_PAGE = 64 * 1024,
};

__attribute__((aligned(LARGEST_PAGE))) volatile char small_array[1 * MIB], large_array[3 * MIB];

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    size_t page_size = (size_t)getpagesize();
    for (size_t at = 0; at < sizeof(small_array); at += page_size)
        small_array[at] = 1;
    for (size_t at = 0; at < sizeof(large_array); at += page_size)
        large_array[at] = 1;
    return 0;
}
