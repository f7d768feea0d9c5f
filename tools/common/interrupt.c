#include "tools/common/interrupt.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "libtrace/base/output.h"
#include "libtrace/capture/watch.h"

// Signals this close together are one event: timeout(1) signals its command and then its group.
#define ECHO_TIME PMU_MILLISECONDS(100)
// The mark is a bit of the pipe's mode. It means nothing else there, and outlasts the writer.
#define LIVE_MARK S_IXUSR

enum {
    NOTICE_SIZE = 128
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
    void (*clean_up)(void);
    char notice[NOTICE_SIZE];
    atomic_bool outlasts, terminal_has_closed;
    atomic_int first_signal;
    _Atomic uint64_t first_time;
} state;

static bool set_action(int number, struct sigaction action)
{
    struct sigaction old;
    for (size_t i = 0; i < PMU_COUNT_OF(ending_signals); i++)
        sigaddset(&action.sa_mask, ending_signals[i]);
    action.sa_flags |= SA_RESTART;
    return sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN &&
           sigaction(number, &action, NULL) == 0;
}

void pmu_handle_signal(int number, void (*handler)(int))
{
    set_action(number, (struct sigaction){.sa_handler = handler});
}

static void stop(int number)
{
    pmu_mark_output_live(false);
    state.clean_up();
    signal(number, SIG_DFL);
    raise(number);
}

// When a terminal closes, the kernel and the shell each send a SIGHUP, in their own time.
static bool repeats_first(int number, uint64_t now)
{
    return now < state.first_time + ECHO_TIME || (number == SIGHUP && state.terminal_has_closed);
}

static void take_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int former_errno = errno;
    uint64_t now = pmu_monotonic_time(), never = 0;
    if (number == SIGHUP && info->si_code == SI_KERNEL)
        state.terminal_has_closed = true;
    bool is_first = atomic_compare_exchange_strong(&state.first_time, &never, now);
    if (is_first)
        state.first_signal = number;
    if (!state.outlasts || !repeats_first(number, now))
        stop(number);
    else if (is_first)
        pmu_write_fully(STDERR_FILENO, pmu_span_of(state.notice));
    errno = former_errno;
}

void pmu_interrupt_init(const char *tool, void (*clean_up)(void), bool may_be_live)
{
    state.clean_up = clean_up;
    state.outlasts = may_be_live;
    snprintf(state.notice, sizeof(state.notice),
             "%s: reading to the end of the input; a second signal stops at once\n", tool);
    for (size_t i = 0; i < PMU_COUNT_OF(ending_signals); i++)
        set_action(ending_signals[i],
                   (struct sigaction){.sa_sigaction = take_signal, .sa_flags = SA_SIGINFO});
}

void pmu_interrupt_deinit(void)
{
    for (size_t i = 0; i < PMU_COUNT_OF(ending_signals); i++)
        pmu_handle_signal(ending_signals[i], SIG_DFL);
    state.first_signal = 0;
}

void pmu_interrupt_outlast(bool outlasts)
{
    state.outlasts = outlasts;
    if (!outlasts && state.first_signal)
        stop(state.first_signal);
}

bool pmu_was_interrupted(void)
{
    return state.first_signal;
}

// Not a FIFO, whose mode is the user's and would keep the mark.
static bool is_nameless_pipe(int fd, struct stat *status)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC && fstat(fd, status) == 0;
}

void pmu_mark_output_live(bool is_live)
{
    struct stat status;
    if (is_nameless_pipe(STDOUT_FILENO, &status))
        fchmod(STDOUT_FILENO,
               is_live ? status.st_mode | LIVE_MARK : status.st_mode & ~(mode_t)LIVE_MARK);
}

bool pmu_is_marked_live(int fd)
{
    struct stat status;
    return is_nameless_pipe(fd, &status) && status.st_mode & LIVE_MARK;
}
