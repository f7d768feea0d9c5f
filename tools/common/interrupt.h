// What SIGINT, SIGTERM and SIGHUP do to a filter. They are how a recording usually ends, so a
// filter that may be reading a live one outlasts the first. Otherwise it stops at once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// `clean_up` runs in the handler, before a signal stops the tool. `may_be_live` is whether any
// input is a pipe.
void pmu_interrupt_init(const char *tool, void (*clean_up)(void), bool may_be_live);

// Sets whether a first signal is outlasted. If not, one that has already come stops the tool now.
void pmu_interrupt_outlast(bool outlasts);

bool pmu_was_interrupted(void);

// For when nothing is left to lose. Forgets a signal that has come, and handles no more.
void pmu_interrupt_deinit(void);

// A filter that reads a live recording marks the pipe that it writes, so that the next one waits
// for it even if what comes is text. It takes the mark off if it does not finish.
void pmu_mark_output_live(bool is_live);
bool pmu_is_marked_live(int fd);

// A signal that was ignored when the tool started stays so.
void pmu_handle_signal(int number, void (*handler)(int));
