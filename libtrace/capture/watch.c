#include "libtrace/capture/watch.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "libtrace/capture/sysfs.h"

#define ATTACHED_CHECK_PERIOD PMU_MILLISECONDS(50)

// The signals for a command that has been asked to end and has not.
static const struct {
    uint64_t after;
    int signal;
} escalations[] = {{PMU_MILLISECONDS(1000), SIGTERM}, {PMU_MILLISECONDS(5000), SIGKILL}};

static int signal_fd = -1;
static sigset_t former_mask;

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct pmu_error *pmu_hold_signals(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    if (!is_ignored(SIGHUP)) // as it is under nohup
        sigaddset(&held, SIGHUP);
    signal(SIGCHLD, SIG_DFL); // or the command's status would be thrown away
    sigprocmask(SIG_BLOCK, &held, &former_mask);
    signal_fd = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    return signal_fd < 0 ? pmu_fail_errno("cannot wait for signals") : NULL;
}

bool pmu_is_end_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP));
}

void pmu_forget_signals(void)
{
    struct signalfd_siginfo info;
    while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
    }
}

void pmu_watch_deinit(struct pmu_watch *watch)
{
    pmu_workload_deinit(&watch->workload);
    pmu_vec_deinit(&watch->tids);
}

// Keeps the list free of repeats, so that no thread is counted twice.
static struct pmu_error *add_tasks(pmu_u32_vec *tids, uint32_t id, bool is_process)
{
    PMU_AUTO_NAMES threads = {0};
    if (!pmu_sysfs_names(&threads, "/proc/%u/task", id))
        return pmu_fail("there is no %s %u", is_process ? "process" : "thread", id);
    PMU_AUTO_BUFFER list = {0};
    pmu_put_decimal(&list, id);
    for (size_t i = 0; is_process && i < threads.count; i++)
        pmu_putf(&list, ",%s", threads.at[i]);
    pmu_parse_ranges(pmu_buffer_span(&list), INT32_MAX, tids);
    return NULL;
}

struct pmu_error *pmu_watch_init(struct pmu_watch *watch, const struct pmu_target *target)
{
    watch->target = target;
    watch->is_delayed = target->delay;
    if (target->command.count)
        PMU_TRY(pmu_workload_fork(&watch->workload, &target->command, &former_mask,
                                  target->stdout_fd, target->stderr_fd));
    if (pmu_measures_command(target))
        pmu_vec_push(&watch->tids, (uint32_t)watch->workload.pid);
    pmu_each (pid, &target->pids)
        PMU_TRY(add_tasks(&watch->tids, *pid, true));
    pmu_each (tid, &target->tids)
        PMU_TRY(add_tasks(&watch->tids, *tid, false));
    return NULL;
}

struct pmu_error *pmu_watch_start(struct pmu_watch *watch)
{
    watch->start = pmu_monotonic_time();
    return watch->workload.pid
               ? pmu_workload_release(&watch->workload, watch->target->command.at[0])
               : NULL;
}

static void end_run(struct pmu_watch *watch)
{
    watch->is_over = true;
    if (!watch->is_delayed)
        watch->outcome.elapsed = pmu_watch_time(watch) - watch->delay_ended;
}

// `number` is the signal for the command, or 0 if it has had one.
static void ask_to_stop(struct pmu_watch *watch, int number)
{
    if (watch->is_over)
        return;
    if (!watch->workload.pid) {
        end_run(watch);
        return;
    }
    if (number)
        kill(watch->workload.pid, number);
    if (watch->stop_stage == 0) {
        watch->stop_stage = 1;
        watch->stop_asked = pmu_watch_time(watch);
    }
}

void pmu_watch_stop(struct pmu_watch *watch)
{
    if (watch->stop_stage == 0)
        ask_to_stop(watch, SIGTERM);
}

static void read_signals(struct pmu_watch *watch)
{
    struct signalfd_siginfo info;
    while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
        int number = (int)info.ssi_signo;
        if (number == SIGCHLD)
            continue;
        watch->outcome.interruption = number;
        // The terminal signals the command too. In a script's background job it ignores SIGINT.
        bool is_from_terminal = number == SIGINT && info.ssi_code == SI_KERNEL;
        ask_to_stop(watch, is_ignored(number) ? SIGTERM : is_from_terminal ? 0 : number);
    }
}

// When the command is due a firmer signal.
static uint64_t next_escalation(const struct pmu_watch *watch)
{
    if (watch->stop_stage == 0 || watch->stop_stage > PMU_COUNT_OF(escalations))
        return PMU_NO_DEADLINE;
    return watch->stop_asked + escalations[watch->stop_stage - 1].after;
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * PMU_NANOSECONDS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void check_command(struct pmu_watch *watch)
{
    struct rusage usage;
    if (pmu_workload_reap(&watch->workload, &watch->outcome.status, &usage)) {
        end_run(watch);
        watch->outcome.left_children =
            watch->stop_stage == 0 && pmu_workload_left_children(&watch->workload);
        watch->outcome.user_time = nanoseconds_of(usage.ru_utime);
        watch->outcome.system_time = nanoseconds_of(usage.ru_stime);
        watch->outcome.max_rss = (uint64_t)usage.ru_maxrss;
    } else if (pmu_watch_time(watch) >= next_escalation(watch)) {
        kill(watch->workload.pid, escalations[watch->stop_stage++ - 1].signal);
    }
}

// A process whose first thread has ended shows as a zombie while its other threads run.
static bool is_any_alive(const pmu_u32_vec *tasks, bool are_processes)
{
    pmu_each (task, tasks) {
        PMU_AUTO_FREE char *status = pmu_sysfs_text("/proc/%u/status", *task);
        if (status && (!pmu_span_starts(pmu_keyed_value(status, "State"), "Z") ||
                       (are_processes && !pmu_span_is(pmu_keyed_value(status, "Threads"), "1"))))
            return true;
    }
    return false;
}

static bool waits_for_attached(const struct pmu_target *target)
{
    return target->command.count == 0 && target->cpus.count == 0;
}

static void poll_with_signals(const struct pmu_watch *watch, struct pollfd *fds, size_t count,
                              uint64_t deadline)
{
    PMU_AUTO_FREE struct pollfd *all = pmu_alloc(count + 1, sizeof(*all));
    for (size_t i = 0; i < count; i++)
        all[i] = fds[i];
    all[count] = (struct pollfd){.fd = signal_fd, .events = POLLIN};
    uint64_t now = pmu_watch_time(watch), left = deadline > now ? deadline - now : 0;
    struct timespec timeout = {.tv_sec = (time_t)(left / PMU_NANOSECONDS_PER_SECOND),
                               .tv_nsec = (long)(left % PMU_NANOSECONDS_PER_SECOND)};
    ppoll(all, count + 1, deadline == PMU_NO_DEADLINE ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        fds[i] = all[i];
}

bool pmu_watch_wait(struct pmu_watch *watch, struct pollfd *fds, size_t count, uint64_t deadline)
{
    const struct pmu_target *target = watch->target;
    deadline = PMU_MIN(deadline, next_escalation(watch));
    if (watch->is_delayed)
        deadline = PMU_MIN(deadline, target->delay);
    if (waits_for_attached(target))
        deadline = PMU_MIN(deadline, pmu_watch_time(watch) + ATTACHED_CHECK_PERIOD);
    poll_with_signals(watch, fds, count, deadline);

    read_signals(watch);
    if (watch->workload.pid)
        check_command(watch);
    else if (!watch->is_over && waits_for_attached(target) && !is_any_alive(&target->pids, true) &&
             !is_any_alive(&target->tids, false))
        end_run(watch);
    if (watch->is_over || !watch->is_delayed || pmu_watch_time(watch) < target->delay)
        return false;
    watch->is_delayed = false;
    watch->delay_ended = pmu_watch_time(watch);
    return true;
}

struct pmu_outcome pmu_watch_finish(struct pmu_watch *watch)
{
    while (!watch->is_over)
        pmu_watch_wait(watch, NULL, 0, PMU_NO_DEADLINE);
    return watch->outcome;
}
