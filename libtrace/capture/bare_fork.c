#include "libtrace/capture/bare_fork.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/capture/sysfs.h"

enum {
    // Smaller mappings are inherited, and with them the data of the C library.
    FEWEST_WITHHELD_PAGES = 32,
    THREAD_DATA_REACH = 8 * 1024, // bytes on either side of errno and of the thread's descriptor
};

extern char etext, end; // the linker's: our data lies between
extern void __sanitizer_print_stack_trace(void) __attribute__((weak)); // NOLINT: a runtime's name

struct range {
    uint64_t start, end;
};

typedef PMU_VEC(struct range) range_vec;

// A sanitizer or a preloaded library may step into any call, and would miss its memory.
static bool has_foreign_code(void)
{
    return __sanitizer_print_stack_trace || getenv("LD_PRELOAD") ||
           access("/etc/ld.so.preload", F_OK) == 0;
}

// The heap, buffers, and the relocated tables of large libraries.
static void find_large_mappings(range_vec *ranges)
{
    PMU_AUTO_FREE char *mappings = pmu_sysfs_text("/proc/self/smaps");
    uint64_t least_kib = FEWEST_WITHHELD_PAGES * (uint64_t)getpagesize() / 1024, kib = 0;
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    struct range range = {0};
    pmu_each_part (line, pmu_span_of(mappings ? mappings : ""), '\n') {
        struct pmu_span label = pmu_span_take_word(&line), from, to;
        if (pmu_span_cut(label, '-', &from, &to)) {
            pmu_parse_hex(from, &range.start);
            pmu_parse_hex(to, &range.end);
        } else if (pmu_span_is(label, "Anonymous:") &&
                   pmu_parse_u64(pmu_span_take_word(&line), &kib) && kib >= least_kib &&
                   (stack < range.start || stack >= range.end)) {
            pmu_vec_push(ranges, range);
        }
    }
}

static void advise(struct range range, int advice)
{
    uintptr_t start = (uintptr_t)(range.start - range.start % (uint64_t)getpagesize());
    madvise((void *)start, (size_t)(range.end - start), advice); // NOLINT: it is an address
}

static void pass_on(const void *first, size_t size)
{
    advise((struct range){(uintptr_t)first, (uintptr_t)first + size}, MADV_DOFORK);
}

static void pass_on_around(uintptr_t address)
{
    advise((struct range){address - THREAD_DATA_REACH, address + THREAD_DATA_REACH}, MADV_DOFORK);
}

static void pass_on_words(char *const *words)
{
    size_t count = 0;
    for (; words && words[count]; count++)
        pass_on(words[count], strlen(words[count]) + 1);
    pass_on(words, (count + 1) * sizeof(*words));
}

// Unlike fork(), this runs none of the C library's handlers, which tidy the heap.
static pid_t clone_process(void)
{
#ifdef __s390__
    return (pid_t)syscall(SYS_clone, 0L, (long)SIGCHLD, 0L, 0L, 0L);
#else
    return (pid_t)syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L);
#endif
}

pid_t pmu_bare_fork(char *const *arguments)
{
    if (has_foreign_code())
        return fork();
    range_vec withheld = {0};
    find_large_mappings(&withheld);
    pmu_each (range, &withheld)
        advise(*range, MADV_DONTFORK);
    pass_on(&etext, (uintptr_t)&end - (uintptr_t)&etext);
    pass_on_around((uintptr_t)&errno);
    pass_on_around((uintptr_t)pthread_self());
    pass_on_words(arguments);
    pass_on_words(environ);
    pid_t pid = clone_process();
    if (pid == 0)
        return 0;
    int failure = errno;
    pmu_each (range, &withheld)
        advise(*range, MADV_DOFORK);
    pmu_vec_deinit(&withheld);
    errno = failure;
    return pid;
}
