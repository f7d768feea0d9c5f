// Formulas as they are written, before any name has a meaning. pmu-metrics(5) gives the syntax.
#pragma once

#include "libtrace/base/arena.h"

enum {
    PMU_MAX_EXPR_DEPTH = 400
};

enum pmu_op {
    // Leaves.
    PMU_OP_NUMBER,
    PMU_OP_NAME,     // a formula, else a constant, else an event
    PMU_OP_EVENT,    // a name in braces
    PMU_OP_CONSTANT, // its text starts with '#'
    // Arithmetic.
    PMU_OP_NEGATE,
    PMU_OP_NOT,
    PMU_OP_ADD,
    PMU_OP_SUBTRACT,
    PMU_OP_MULTIPLY,
    PMU_OP_DIVIDE,
    PMU_OP_REMAINDER,
    PMU_OP_LESS,
    PMU_OP_AT_MOST,
    PMU_OP_GREATER,
    PMU_OP_AT_LEAST,
    PMU_OP_EQUAL,
    PMU_OP_UNEQUAL,
    PMU_OP_AND,
    PMU_OP_OR,
    PMU_OP_XOR,
    PMU_OP_MIN,
    PMU_OP_MAX,
    PMU_OP_ABS,
    PMU_OP_SQRT,
    PMU_OP_LOG,
    PMU_OP_POW,
    PMU_OP_IS_REVISION, // of two MIDRs: the same part, and the first is no older
    PMU_OP_IF,          // the condition, the value if it holds, the value if not
    // These depend on which events there are, and are settled by binding.
    PMU_OP_OTHERWISE,
    PMU_OP_SUM,
    PMU_OP_OPTIONAL,
    PMU_OP_HAS_EVENT,
    PMU_OP_SECONDS,
    PMU_OP_NOTE,
    PMU_OP_WARN,
    PMU_OP_UNAVAILABLE,
};

enum {
    PMU_MAX_OPERANDS = 3
};

struct pmu_expr {
    enum pmu_op op;
    unsigned depth;
    double number;
    const char *text;                            // a name, or the words of a remark
    struct pmu_expr *operands[PMU_MAX_OPERANDS]; // NULL after the last
};

// Whose formula it is. '^' is exclusive or in vendors' files; elsewhere it is refused, since
// whoever types it means a power.
enum pmu_expr_dialect {
    PMU_DIALECT_OWN,
    PMU_DIALECT_VENDOR,
};

// The tree lives in `arena`. On failure, `fault` is the offset in `text` where it went wrong.
PMU_MUST_CHECK struct pmu_error *pmu_expr_parse(struct pmu_arena *arena, struct pmu_span text,
                                                enum pmu_expr_dialect dialect,
                                                struct pmu_expr **expr, size_t *fault);

// How an operator or function is written.
struct pmu_op_syntax {
    const char *symbol;
    int precedence; // of an infix operator, from 1 for the loosest; 0 for anything else
};

struct pmu_op_syntax pmu_op_syntax(enum pmu_op op);

// Applies an arithmetic operator. What has no value, such as a division by zero, is NaN, and so
// is all that depends on it.
double pmu_op_apply(enum pmu_op op, double a, double b, double c);
