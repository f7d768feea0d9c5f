#include "libtrace/capture/workload.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 127,
    STATUS_SIGNALLED = 128,
};

static _Noreturn void run_child(int gate_fd, char *const *arguments,
                                const struct pmu_workload_setup *setup)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (setup->stdout_fd >= 0)
        dup2(setup->stdout_fd, STDOUT_FILENO);
    if (setup->stderr_fd >= 0)
        dup2(setup->stderr_fd, STDERR_FILENO);
    char go = 0;
    if (read(gate_fd, &go, sizeof(go)) == sizeof(go)) {
        sigprocmask(SIG_SETMASK, setup->signal_mask, NULL);
        execvp(arguments[0], arguments);
        int failure = errno;
        send(gate_fd, &failure, sizeof(failure), MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_RUN);
}

struct pmu_error *pmu_workload_fork(struct pmu_workload *workload, const struct pmu_list *command,
                                    const struct pmu_workload_setup *setup)
{
    PMU_AUTO_FREE char **arguments = pmu_alloc(command->count + 1, sizeof(*arguments));
    memcpy(arguments, command->at, command->count * sizeof(*arguments));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pmu_fail_errno("cannot start %s", arguments[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], arguments, setup);
    }
    struct pmu_error *error = pid < 0 ? pmu_fail_errno("cannot start %s", arguments[0]) : NULL;
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *workload = (struct pmu_workload){pid, ends[0]};
    return error;
}

struct pmu_error *pmu_workload_release(struct pmu_workload *workload, const char *name)
{
    if (send(workload->gate_fd, "", 1, MSG_NOSIGNAL) != 1)
        return pmu_fail_errno("cannot start %s", name);
    int failure = 0;
    if (recv(workload->gate_fd, &failure, sizeof(failure), MSG_WAITALL) != sizeof(failure))
        return NULL;
    if (failure == ENOENT && access(name, F_OK) != 0)
        return pmu_fail("%s: command not found; check its spelling and PATH", name);
    if (failure == ENOENT && !strchr(name, '/'))
        return pmu_fail("%s: command not found; the one in this folder is ./%s", name, name);
    if (failure == ENOENT)
        return pmu_fail("cannot run %s: its interpreter was not found", name);
    errno = failure;
    return pmu_fail_errno("cannot run %s", name);
}

static void forget(struct pmu_workload *workload)
{
    close(workload->gate_fd);
    workload->pid = 0;
}

bool pmu_workload_reap(struct pmu_workload *workload, int *status, struct rusage *usage)
{
    int raw = 0;
    if (wait4(workload->pid, &raw, WNOHANG, usage) != workload->pid)
        return false;
    *status = WIFSIGNALED(raw) ? STATUS_SIGNALLED + WTERMSIG(raw) : WEXITSTATUS(raw);
    forget(workload);
    return true;
}

void pmu_workload_deinit(struct pmu_workload *workload)
{
    if (!workload->pid)
        return;
    kill(workload->pid, SIGKILL);
    waitpid(workload->pid, NULL, 0);
    forget(workload);
}
