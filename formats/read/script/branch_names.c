#include "formats/read/script/branch_names.h"

const char *const pmu_branch_type_names[PMU_BRANCH_TYPE_COUNT] = {
    "",           "COND",       "UNCOND",   "IND",    "CALL",   "IND_CALL", "RET",    "SYSCALL",
    "SYSRET",     "COND_CALL",  "COND_RET", "ERET",   "IRQ",    "SERROR",   "NO_TX",  "FAULT_ALGN",
    "FAULT_DATA", "FAULT_INST", "ARCH_1",   "ARCH_2", "ARCH_3", "ARCH_4",   "ARCH_5",
};

const char *const pmu_speculation_names[PMU_SPECULATION_COUNT] = {
    "-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"};
