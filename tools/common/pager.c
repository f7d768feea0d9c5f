#include "tools/common/pager.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    // The shell's statuses for a command that it cannot run, and that it cannot find.
    CANNOT_RUN = 126,
    NOT_FOUND = 127
};

static const char *pager_command(void)
{
    return getenv("PAGER") ?: "if command -v less >/dev/null; then exec less; else exec cat; fi";
}

static void start_if_long(struct pmu_output *output, void *context)
{
    struct pmu_pager *pager = context;
    struct winsize size = {0};
    ioctl(output->fd, TIOCGWINSZ, &size);
    size_t lines = 0;
    pmu_each (byte, &output->pending)
        lines += *byte == '\n';
    if (!size.ws_row || lines < size.ws_row || !*pager_command())
        return;
    setenv("LESS", "FRX", false);               // keeps the colours, and the last screen
    pager->pipe = popen(pager_command(), "we"); // NOLINT(cert-env33-c): $PAGER is a shell command
    if (!pager->pipe)
        return;
    output->fd = fileno(pager->pipe);
    signal(SIGINT, SIG_IGN); // Ctrl-C is for the pager, which must not outlive this process
}

void pmu_page_if_long(struct pmu_pager *pager, struct pmu_output *output)
{
    output->before_first_write = start_if_long;
    output->context = pager;
}

struct pmu_error *pmu_pager_finish(struct pmu_pager *pager, struct pmu_output *output)
{
    if (!pager->pipe)
        return NULL;
    output->fd = STDOUT_FILENO;
    int status = pclose(PMU_TAKE(pager->pipe));
    if (WIFEXITED(status) &&
        (WEXITSTATUS(status) == CANNOT_RUN || WEXITSTATUS(status) == NOT_FOUND))
        return pmu_fail("cannot run the pager '%s'; correct PAGER, or give --no-pager",
                        pager_command());
    return NULL;
}
