#include "libtrace/capture/command_input.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_open_for_reading(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_WRONLY;
}

static int bytes_waiting(int fd)
{
    int count = 0;
    return ioctl(fd, FIONREAD, &count) == 0 ? count : 0;
}

// Only the first read is reported, so that the others cost the command nothing.
static int watch_for_reads(int fd)
{
    PMU_AUTO_FREE char *path = pmu_format("/proc/self/fd/%d", fd);
    int events_fd = inotify_init1(IN_CLOEXEC);
    if (events_fd >= 0 && inotify_add_watch(events_fd, path, IN_ACCESS | IN_ONESHOT) < 0)
        pmu_close_at(&events_fd);
    return events_fd;
}

static void add_if_pipe(struct pmu_command_input *input, int fd)
{
    pmu_each (known, &input->pipes)
        if (known->fd == fd)
            return;
    struct stat status;
    if (!is_open_for_reading(fd) || fstat(fd, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return;
    struct pmu_input_pipe watched = {fd, watch_for_reads(fd), bytes_waiting(fd)};
    pmu_vec_push(&input->pipes, watched);
}

// /dev/fd/N or /proc/self/fd/N, anywhere in a word.
void pmu_command_input_add(struct pmu_command_input *input, const struct pmu_list *words)
{
    uint32_t fd = 0;
    pmu_each (word, words)
        for (struct pmu_span rest = pmu_span_of(*word), before;
             pmu_span_cut_text(rest, "/fd/", &before, &rest);)
            if (pmu_parse_u32(pmu_span_leading(rest, "0123456789"), &fd) && fd <= INT_MAX)
                add_if_pipe(input, (int)fd);
}

void pmu_command_input_init(struct pmu_command_input *input)
{
    *input = (struct pmu_command_input){.start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    input->is_rewindable = input->start >= 0 && is_open_for_reading(STDIN_FILENO);
    add_if_pipe(input, STDIN_FILENO);
}

// inotify does not see every way of reading, such as recv(). Without it, any data may have been
// read.
static void look_for_reads(struct pmu_input_pipe *watched)
{
    int waiting = bytes_waiting(watched->fd);
    struct pollfd events = {.fd = watched->read_events_fd, .events = POLLIN};
    watched->was_read |=
        waiting < watched->waiting || (events.fd < 0 ? waiting > 0 : poll(&events, 1, 0) > 0);
    watched->waiting = waiting;
}

struct pmu_error *pmu_command_input_renew(struct pmu_command_input *input)
{
    pmu_each (watched, &input->pipes)
        look_for_reads(watched);
    if (input->executions++ && input->is_rewindable &&
        lseek(STDIN_FILENO, input->start, SEEK_SET) < 0)
        return pmu_fail_errno("cannot rewind standard input for the command");
    return NULL;
}

int pmu_command_input_find_drained(struct pmu_command_input *input)
{
    pmu_each (watched, &input->pipes) {
        look_for_reads(watched);
        if (watched->was_read && input->executions > 1)
            return watched->fd;
    }
    return -1;
}
