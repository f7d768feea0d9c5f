// The decoder of Intel PT. The input is two bytes of the event's config, and then packets that run
// through a small program. No packets may make it fail.
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libtrace/base/cursor.h"
#include "tests/fuzz/tracing.h"
#include "tests/support/perf_writer.h"

enum {
    PID = 10,
    PMU_TYPE = 8,
    BASE = 0x400000,
    CODE_OFFSET = 0x80,
    RECORD_TRACE_INFO = 70,
};

static const char code[] = "\x90"                 // 80: nop
                           "\xe8\x0a\x00\x00\x00" // 81: call 90
                           "\x75\xf8"             // 86: jne 80
                           "\x0f\x05"             // 88: syscall
                           "\xff\xd0"             // 8a: call *%rax
                           "\xff\xe0"             // 8c: jmp *%rax
                           "\xeb\xfe"             // 8e: jmp 8e
                           "\x74\x01"             // 90: je 93
                           "\x90"                 // 92: nop
                           "\xc3"                 // 93: ret
                           "\x48\xcf"             // 94: iretq
                           "\x0f\x0b";            // 96: ud2

// The path of an ELF file that holds the code, and lasts as long as the process.
static const char *program(void)
{
    static char *path;
    if (path)
        return path;
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        _Alignas(CODE_OFFSET) char code[sizeof(code)];
    } file = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
          PMU_HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
         ET_EXEC,
         EM_X86_64,
         EV_CURRENT,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_ehsize = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 1},
        {PT_LOAD, PF_R | PF_X, 0, BASE, BASE, CODE_OFFSET + sizeof(code),
         CODE_OFFSET + sizeof(code)},
    };
    memcpy(file.code, code, sizeof(code));
    int fd = memfd_create("program", 0);
    if (fd < 0 || !pmu_write_fully(fd, pmu_span(&file, sizeof(file))))
        abort();
    return path = pmu_format("/proc/self/fd/%d", fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pmu_cursor input = pmu_cursor_little_endian(pmu_span(bytes, size));
    struct perf_writer writer = {.is_pipe = true};
    struct perf_origin origin = {PID, PID, 0, 1};
    perf_add_event(&writer, "intel_pt//",
                   (struct perf_event_attr){.type = PMU_TYPE,
                                            .config = pmu_read_u16(&input),
                                            .sample_period = 1,
                                            .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME});
    perf_add_words(&writer, RECORD_TRACE_INFO, origin,
                   PERF_WORDS(1, PMU_TYPE, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 100, 2, 0, 16));
    perf_add_mapping(&writer, &(struct perf_mapping){origin, BASE, 4096, 0, program()});
    origin.time = UINT32_MAX;
    perf_add_auxtrace(&writer, origin, 0, 0, pmu_read_bytes(&input, input.left));
    PMU_AUTO_BUFFER file = {0};
    perf_finish(&writer, &file);
    if (!fuzz_trace(pmu_buffer_span(&file)))
        abort();
    return 0;
}
