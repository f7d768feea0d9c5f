// Takes a known number of page faults: faults PAGES [THREADS [CHILDREN]].
// The main thread, each other thread and each child touch PAGES fresh pages, all in touch_pages().
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_THREADS = 64
};

__attribute__((noinline)) static void *touch_pages(void *page_count)
{
    size_t page_size = (size_t)getpagesize(), size = *(size_t *)page_count * page_size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page_size)
        ((volatile char *)pages)[at] = 1;
    munmap(pages, size);
    return NULL;
}

int main(int argc, char **argv)
{
    size_t pages = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    size_t threads = argc > 2 ? strtoul(argv[2], NULL, 10) % MAX_THREADS : 0;
    size_t children = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    for (size_t i = 0; i < children; i++) {
        if (fork() == 0) {
            touch_pages(&pages);
            _exit(0);
        }
    }
    pthread_t started[MAX_THREADS];
    for (size_t i = 0; i < threads; i++)
        pthread_create(&started[i], NULL, touch_pages, &pages);
    touch_pages(&pages);
    for (size_t i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
    while (wait(NULL) > 0) {
    }
    return 0;
}
