// An ELF file that is cut short while it is mapped.
#include "tests/support/unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/base/input.h"
#include "libtrace/base/output.h"
#include "libtrace/symbols/binary.h"

// A copy of this program in a file without a name.
static struct pmu_binary *open_copy(int *fd)
{
    PMU_AUTO_BUFFER bytes = {0};
    struct pmu_elf *elf = NULL;
    assert_null(pmu_read_file("/proc/self/exe", &bytes));
    assert_null(pmu_open_scratch_file(fd));
    assert_true(pmu_write_fully(*fd, pmu_buffer_span(&bytes)));
    assert_null(pmu_elf_from_fd(*fd, NULL, "copy", false, &elf));
    return pmu_binary_create(elf, false);
}

static void look_up(struct pmu_binary *binary, uint64_t address)
{
    pmu_binary_extent(binary, address);
    struct pmu_catalog catalog;
    pmu_catalog_init(&catalog);
    pmu_lines_scope(pmu_binary_lines(binary), &catalog, address, 0, PMU_INLINE_NAMES_QUICK,
                    &(uint64_t){0});
    pmu_catalog_deinit(&catalog);
}

static int read_what_was_cut(void)
{
    PMU_AUTO_CLOSE int fd = -1, other_fd = -1;
    struct pmu_binary *cut = open_copy(&fd), *other = open_copy(&other_fd);
    uint64_t address = pmu_elf_first_code(cut->file)->address;
    if (ftruncate(fd, 0) != 0)
        return 1;
    look_up(cut, address);
    look_up(other, address);
    bool is_right = pmu_elf_is_lost(cut->file) && !cut->symbols.entries.count &&
                    !pmu_elf_is_lost(other->file) && other->symbols.entries.count;
    return is_right ? 0 : 1;
}

static int read_another_mapping(void)
{
    PMU_AUTO_CLOSE int fd = -1;
    open_copy(&fd);
    const volatile char *bytes = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    return ftruncate(fd, 0) == 0 ? *bytes : 0;
}

static int status_of(int (*child)(void))
{
    int status = -1;
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGBUS, SIG_DFL);
        _exit(child());
    }
    waitpid(pid, &status, 0);
    return status;
}

static void a_file_that_was_cut_is_lost_and_nothing_else(void **state)
{
    (void)state;
    assert_int_equal(status_of(read_what_was_cut), 0);
}

static void other_bus_errors_still_end_the_process(void **state)
{
    (void)state;
    int status = status_of(read_another_mapping);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_was_cut_is_lost_and_nothing_else),
        cmocka_unit_test(other_bus_errors_still_end_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
