#include "libtrace/base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/base/output.h"

enum {
    READ_SIZE = 128 * 1024
};

struct pmu_input {
    int fd;
    bool owns_fd;
    struct pmu_producer *producer; // used instead of `fd`, if set
    struct pmu_buffer window;
    struct pmu_span unread; // the tail of `window`, or the caller's memory
    bool is_memory, has_ended;
    struct pmu_error *failure; // why it ended, until that is reported
    uint64_t offset, line_number;
    struct pmu_span mapping;
    bool maps_fd; // and not a spooled copy
    pmu_line_check *check_line;
};

struct pmu_input *pmu_input_from_fd(int fd)
{
    struct pmu_input *input = PMU_NEW(struct pmu_input);
    input->fd = fd;
    input->unread = pmu_span("", 0);
    return input;
}

struct pmu_error *pmu_input_open(const char *path, struct pmu_input **input)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pmu_fail_errno("cannot open");
    *input = pmu_input_from_fd(fd);
    (*input)->owns_fd = true;
    return NULL;
}

struct pmu_input *pmu_input_from_memory(struct pmu_span bytes)
{
    struct pmu_input *input = pmu_input_from_fd(-1);
    input->unread = bytes;
    input->is_memory = input->has_ended = true;
    return input;
}

struct pmu_input *pmu_input_from_producer(struct pmu_producer *producer)
{
    struct pmu_input *input = pmu_input_from_fd(-1);
    input->producer = producer;
    return input;
}

void pmu_input_destroy(struct pmu_input *input)
{
    if (!input)
        return;
    if (input->owns_fd)
        close(input->fd);
    if (input->producer)
        input->producer->destroy(input->producer);
    if (input->mapping.size)
        munmap((void *)input->mapping.at, input->mapping.size);
    pmu_error_destroy(input->failure);
    pmu_buffer_deinit(&input->window);
    free(input);
}

static struct pmu_error *read_some(int fd, char *bytes, size_t room, size_t *got)
{
    for (;;) {
        ssize_t size = read(fd, bytes, room);
        if (size >= 0) {
            *got = (size_t)size;
            return NULL;
        }
        if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return pmu_fail_errno("cannot read");
    }
}

static void fill(struct pmu_input *input)
{
    struct pmu_buffer *window = &input->window;
    if (input->unread.size && input->unread.at != window->at)
        memmove(window->at, input->unread.at, input->unread.size);
    window->count = input->unread.size;
    pmu_vec_reserve(window, READ_SIZE);
    char *free_at = window->at + window->count;
    size_t room = window->capacity - window->count, got = 0;
    input->failure = input->producer ? input->producer->read(input->producer, free_at, room, &got)
                                     : read_some(input->fd, free_at, room, &got);
    window->count += got;
    input->has_ended = input->failure || got == 0;
    input->unread = pmu_buffer_span(window);
}

struct pmu_span pmu_input_glance(struct pmu_input *input, size_t wanted)
{
    while (input->unread.size < wanted && !input->has_ended)
        fill(input);
    return input->unread;
}

struct pmu_error *pmu_input_peek(struct pmu_input *input, size_t wanted, struct pmu_span *bytes)
{
    *bytes = pmu_input_glance(input, wanted);
    return bytes->size < wanted ? PMU_TAKE(input->failure) : NULL;
}

bool pmu_input_has_more(struct pmu_input *input)
{
    return pmu_input_glance(input, 1).size || input->failure;
}

void pmu_input_skip(struct pmu_input *input, size_t size)
{
    input->unread = pmu_span_after(input->unread, size);
    input->offset += size;
}

int pmu_input_fd(const struct pmu_input *input)
{
    return input->fd;
}

uint64_t pmu_input_offset(const struct pmu_input *input)
{
    return input->offset;
}

struct pmu_error *pmu_open_scratch_file(int *fd)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    PMU_AUTO_FREE char *path = pmu_format("%s/pmu-XXXXXX", folder);
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return pmu_fail_errno("cannot create a temporary file in %s (set TMPDIR to change that)",
                              folder);
    unlink(path);
    return NULL;
}

static struct pmu_error *map_file(struct pmu_input *input, int fd, size_t size)
{
    if (size == 0)
        return NULL;
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return pmu_fail_errno("cannot map %zu bytes", size);
    input->mapping = pmu_span(mapping, size);
    return NULL;
}

static struct pmu_error *spool_and_map(struct pmu_input *input)
{
    PMU_AUTO_CLOSE int fd = -1;
    PMU_TRY(pmu_open_scratch_file(&fd));
    size_t size = 0;
    for (struct pmu_span piece; (piece = pmu_input_glance(input, 1)).size; size += piece.size) {
        if (!pmu_write_fully(fd, piece))
            return pmu_fail_errno("cannot spool to a temporary file (set TMPDIR to move it)");
        pmu_input_skip(input, piece.size);
    }
    PMU_TRY(map_file(input, fd, size));
    return PMU_TAKE(input->failure);
}

struct pmu_error *pmu_input_map_rest(struct pmu_input *input, struct pmu_span *bytes)
{
    if (input->is_memory) {
        *bytes = input->unread;
        pmu_input_skip(input, bytes->size);
        return NULL;
    }
    struct stat status;
    off_t position = input->producer ? -1 : lseek(input->fd, 0, SEEK_CUR);
    if (position < 0 || fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        struct pmu_error *error = spool_and_map(input);
        *bytes = input->mapping;
        return error;
    }
    PMU_TRY(map_file(input, input->fd, (size_t)status.st_size));
    *bytes = pmu_span_after(input->mapping, (size_t)position - input->unread.size);
    input->offset += bytes->size;
    input->unread.size = 0;
    input->has_ended = input->maps_fd = true;
    return NULL;
}

bool pmu_input_copy_mapped(const struct pmu_input *input, struct pmu_span bytes, char *copy)
{
    uintptr_t offset = (uintptr_t)bytes.at - (uintptr_t)input->mapping.at;
    return input->maps_fd && offset < input->mapping.size &&
           pread(input->fd, copy, bytes.size, (off_t)offset) == (ssize_t)bytes.size;
}

void pmu_input_release(struct pmu_input *input, struct pmu_span bytes)
{
    uintptr_t base = (uintptr_t)input->mapping.at, first = (uintptr_t)bytes.at;
    if (first < base || first + bytes.size > base + input->mapping.size)
        return;
    size_t page_mask = (size_t)sysconf(_SC_PAGESIZE) - 1;
    size_t start = (first - base) & ~page_mask, end = (first - base + bytes.size) & ~page_mask;
    if (start < end)
        madvise((void *)(input->mapping.at + start), end - start, MADV_DONTNEED);
}

void pmu_input_check_lines(struct pmu_input *input, pmu_line_check *check)
{
    input->check_line = check;
}

struct pmu_error *pmu_input_line(struct pmu_input *input, struct pmu_line *line)
{
    struct pmu_span bytes = input->unread;
    const char *newline = NULL;
    for (size_t searched = 0; !newline && searched <= PMU_MAX_LINE_SIZE; searched = bytes.size) {
        PMU_TRY(pmu_input_peek(input, searched + 1, &bytes));
        if (bytes.size == searched)
            break;
        newline = memchr(bytes.at + searched, '\n', bytes.size - searched);
    }
    *line = (struct pmu_line){.number = input->line_number};
    if (bytes.size == 0)
        return NULL;
    line->number = ++input->line_number;
    line->is_unterminated = !newline;
    line->text = pmu_span(bytes.at, newline ? (size_t)(newline - bytes.at) : bytes.size);
    if (input->check_line)
        PMU_TRY(input->check_line(line->text, line->number));
    if (line->text.size > PMU_MAX_LINE_SIZE)
        return pmu_damaged("line %" PRIu64 ": longer than the limit of %d bytes", line->number,
                           PMU_MAX_LINE_SIZE);
    pmu_input_skip(input, line->text.size + !line->is_unterminated);
    while (line->text.size && line->text.at[line->text.size - 1] == '\r')
        line->text.size--;
    if (pmu_span_starts(line->text, "\xef\xbb\xbf")) // on any line, as `cat` of files leaves it
        line->text = pmu_span_after(line->text, 3);
    return NULL;
}
