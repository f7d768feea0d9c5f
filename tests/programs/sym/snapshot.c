// Writes its own registers and stack as perf would sample them, three calls deep, on x86-64 or
// AArch64. It needs no library. Build it without frame pointers, so that only the rules can tell.
typedef unsigned long word;

void snapshot(void);
int third(int size);
int second(int size);
int first(int size);
void begin(void);

word registers[33];

// snapshot() stores the registers in perf's order, and writes them and 1024 bytes of stack.
#if defined(__x86_64__)
__asm__(".globl _start, snapshot\n"
        ".type _start, @function; _start: .cfi_startproc; .cfi_undefined rip\n"
        "sub $1024, %rsp; call begin; mov $60, %eax; xor %edi, %edi; syscall\n"
        ".cfi_endproc; .size _start, . - _start\n"
        ".type snapshot, @function; snapshot: .cfi_startproc\n"
        "lea registers(%rip), %rsi; lea snapshot(%rip), %rax\n"
        "mov %rbx, 8(%rsi); mov %rbp, 48(%rsi); mov %rsp, 56(%rsi); mov %rax, 64(%rsi)\n"
        "mov $1, %edi; mov $160, %edx; mov $1, %eax; syscall\n"
        "mov %rsp, %rsi; mov $1024, %edx; mov $1, %eax; syscall; ret\n"
        ".cfi_endproc; .size snapshot, . - snapshot");
#else
__asm__(".globl _start, snapshot\n"
        ".type _start, %function; _start: .cfi_startproc; .cfi_undefined x30\n"
        "sub sp, sp, 1024; bl begin; mov x8, 93; mov x0, 0; svc 0\n"
        ".cfi_endproc; .size _start, . - _start\n"
        ".type snapshot, %function; snapshot: .cfi_startproc\n"
        "adr x1, registers; mov x2, sp; adr x3, snapshot\n"
        "stp x29, x30, [x1, 232]; stp x2, x3, [x1, 248]\n"
        "mov x8, 64; mov x0, 1; mov x2, 264; svc 0\n"
        "mov x0, 1; mov x1, sp; mov x2, 1024; svc 0; ret\n"
        ".cfi_endproc; .size snapshot, . - snapshot");
#endif

__attribute__((noinline)) int third(int size)
{
    volatile char room[40];
    room[size] = 1;
    snapshot();
    return room[size];
}

// Its frame has no fixed size.
__attribute__((noinline)) int second(int size)
{
    volatile char *room = __builtin_alloca((word)size * 16);
    room[0] = (char)third(size);
    return room[0];
}

__attribute__((noinline)) int first(int size)
{
    return second(size) + 1;
}

void begin(void)
{
    registers[0] = (word)first((int)registers[1] + 3);
}
