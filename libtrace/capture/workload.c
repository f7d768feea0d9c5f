#include "libtrace/capture/workload.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/capture/bare_fork.h"
#include "libtrace/capture/sysfs.h"

enum {
    STATUS_NOT_RUN = 127,
    BARE_RSS = 1024, // KiB that a process may have before exec, whoever starts it
};

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Our children that are still running, in order of pid.
static void list_children(pmu_u32_vec *children)
{
    PMU_AUTO_NAMES names = {0};
    if (!has_children() || !pmu_sysfs_names(&names, "/proc"))
        return;
    pmu_each (name, &names) {
        uint64_t pid = 0;
        siginfo_t info = {0};
        if (pmu_parse_u64(pmu_span_of(*name), &pid) &&
            waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid)
            pmu_vec_push(children, (uint32_t)pid);
    }
}

static _Noreturn void run_child(int gate_fd, char *const *arguments, const sigset_t *signal_mask,
                                int stdout_fd, int stderr_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (stdout_fd >= 0)
        dup2(stdout_fd, STDOUT_FILENO);
    if (stderr_fd >= 0)
        dup2(stderr_fd, STDERR_FILENO);
    char go = 0;
    if (read(gate_fd, &go, sizeof(go)) == sizeof(go)) {
        sigprocmask(SIG_SETMASK, signal_mask, NULL);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        long peak = usage.ru_maxrss;
        send(gate_fd, &peak, sizeof(peak), MSG_NOSIGNAL);
        execvp(arguments[0], arguments);
        int failure = errno;
        send(gate_fd, &failure, sizeof(failure), MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_RUN);
}

struct pmu_error *pmu_workload_fork(struct pmu_workload *workload, const struct pmu_list *command,
                                    const sigset_t *signal_mask, int stdout_fd, int stderr_fd)
{
    PMU_AUTO_FREE char **arguments = pmu_alloc(command->count + 1, sizeof(*arguments));
    memcpy(arguments, command->at, command->count * sizeof(*arguments));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pmu_fail_errno("cannot start %s", arguments[0]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_children(&workload->other_children);
    pid_t pid = pmu_bare_fork(arguments);
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], arguments, signal_mask, stdout_fd, stderr_fd);
    }
    struct pmu_error *error = pid < 0 ? pmu_fail_errno("cannot start %s", arguments[0]) : NULL;
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *workload = (struct pmu_workload){pid, ends[0], 0, workload->other_children};
    return error;
}

struct pmu_error *pmu_workload_release(struct pmu_workload *workload, const char *name)
{
    if (send(workload->gate_fd, "", 1, MSG_NOSIGNAL) != 1)
        return pmu_fail_errno("cannot start %s", name);
    recv(workload->gate_fd, &workload->inherited_rss, sizeof(workload->inherited_rss), MSG_WAITALL);
    int failure = 0;
    if (recv(workload->gate_fd, &failure, sizeof(failure), MSG_WAITALL) != sizeof(failure))
        return NULL;
    bool is_path = strchr(name, '/'), exists = access(name, F_OK) == 0;
    if (failure == ENOENT && !is_path)
        return exists
                   ? pmu_fail("%s: command not found; the one in this folder is ./%s", name, name)
                   : pmu_fail("%s: command not found; check its spelling and PATH", name);
    if (failure == ENOENT && exists)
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
    for (pid_t ended = 0; ended != workload->pid;)
        if ((ended = wait4(-1, &raw, WNOHANG, usage)) <= 0)
            return false;
    *status = WIFSIGNALED(raw) ? PMU_STATUS_SIGNALLED + WTERMSIG(raw) : WEXITSTATUS(raw);
    // The kernel's count of pages is approximate, and execvp() has added some.
    long inherited = workload->inherited_rss;
    if (inherited > BARE_RSS && usage->ru_maxrss <= inherited + inherited / 4)
        usage->ru_maxrss = 0;
    forget(workload);
    return true;
}

bool pmu_workload_left_children(const struct pmu_workload *workload)
{
    // A child that ends during the search may have just started another, so that takes a new one.
    do {
        PMU_AUTO_FREE pmu_u32_vec children = {0};
        list_children(&children);
        pmu_each (child, &children)
            if (!pmu_numbers_have(&workload->other_children, *child))
                return true;
    } while (waitpid(-1, NULL, WNOHANG) > 0);
    return false;
}

void pmu_workload_deinit(struct pmu_workload *workload)
{
    pmu_vec_deinit(&workload->other_children);
    if (!workload->pid)
        return;
    kill(workload->pid, SIGKILL);
    waitpid(workload->pid, NULL, 0);
    forget(workload);
}
