// A fork() for a child that only executes a command. The kernel counts what a process held before
// exec toward its peak memory, so the child gets as little of ours as it can do with.
#pragma once

#include <sys/types.h>

// The child has the stack, the environment and `arguments`, but not the heap. It may make system
// calls and call execvp(), and nothing else.
pid_t pmu_bare_fork(char *const *arguments);
