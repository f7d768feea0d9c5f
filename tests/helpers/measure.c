// measure RUNS COMMAND...: runs shell commands in turn with their output thrown away, so that a
// change in the machine's speed meets them all. Prints a line for each: the medians of its CPU
// seconds, its wall seconds and the peak megabytes of its largest process.
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "libtrace/base/span.h"
#include "libtrace/base/vec.h"

enum {
    CPU,
    WALL,
    MEMORY,
    FIGURES,
    MOST_RUNS = 101
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool run_once(const char *command, double figures[FIGURES][MOST_RUNS], size_t run)
{
    double start = now();
    pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
        return false;
    figures[CPU][run] = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    figures[WALL][run] = now() - start;
    figures[MEMORY][run] = (double)usage.ru_maxrss / 1024;
    return true;
}

static int compare_doubles(const void *a, const void *b)
{
    return PMU_COMPARE(*(const double *)a, *(const double *)b);
}

static void print_medians(double figures[FIGURES][MOST_RUNS], size_t runs)
{
    for (size_t figure = 0; figure < FIGURES; figure++) {
        qsort(figures[figure], runs, sizeof(double), compare_doubles);
        printf("%.4f%c", figures[figure][runs / 2], figure + 1 < FIGURES ? ' ' : '\n');
    }
}

int main(int argc, char **argv)
{
    uint64_t runs = 0;
    if (argc < 3 || !pmu_parse_u64(pmu_span_of(argv[1]), &runs) || runs == 0 || runs > MOST_RUNS) {
        fputs("usage: measure RUNS COMMAND...\n", stderr);
        return 2;
    }
    char **commands = argv + 2;
    size_t count = (size_t)argc - 2;
    PMU_AUTO_FREE double(*figures)[FIGURES][MOST_RUNS] = pmu_alloc(count, sizeof(*figures));
    for (size_t turn = 0; turn < runs * count; turn++) {
        if (!run_once(commands[turn % count], figures[turn % count], turn / count)) {
            fprintf(stderr, "measure: failed: %s\n", commands[turn % count]);
            return 1;
        }
    }
    for (size_t i = 0; i < count; i++)
        print_medians(figures[i], runs);
    return 0;
}
