#include "libtrace/symbols/mapped_file.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#include "libtrace/base/memory.h"

// The handler may take the lock, since nothing that holds it reads a mapping.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pmu_mapped_file) files;
static struct sigaction former_action;

void pmu_lose_mapped_file(struct pmu_mapped_file *file)
{
    file->is_lost = true;
    if (mmap(file->bytes, file->size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        pmu_out_of_memory();
}

// The read that faulted is made again when this returns.
static void take_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    pthread_mutex_lock(&lock);
    struct pmu_mapped_file *file = info->si_code == BUS_ADRERR ? LIST_FIRST(&files) : NULL;
    while (file && (uintptr_t)info->si_addr - (uintptr_t)file->bytes >= file->size)
        file = LIST_NEXT(file, link);
    pthread_mutex_unlock(&lock);
    if (file) {
        pmu_lose_mapped_file(file);
    } else {
        sigaction(number, &former_action, NULL);
        raise(number);
    }
}

static void handle_bus_errors(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = take_bus_error, .sa_flags = SA_SIGINFO},
              &former_action);
}

struct pmu_mapped_file *pmu_map_file(int fd, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, handle_bus_errors);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    struct pmu_mapped_file *file = PMU_NEW(struct pmu_mapped_file);
    file->bytes = bytes;
    file->size = size;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&files, file, link);
    pthread_mutex_unlock(&lock);
    return file;
}

void pmu_unmap_file(struct pmu_mapped_file *file)
{
    if (!file)
        return;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(file, link);
    pthread_mutex_unlock(&lock);
    munmap(file->bytes, file->size);
    free(file);
}
