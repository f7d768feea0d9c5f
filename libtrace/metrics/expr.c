#include "libtrace/metrics/expr.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"

// Longer symbols come before those that start them. The precedences are those of perf's formulas.
// Intel's files have "> =".
static const struct infix {
    const char *symbol;
    enum pmu_op op;
    int precedence;
} infixes[] = {
    {"??", PMU_OP_OTHERWISE, 1}, {"||", PMU_OP_OR, 2},        {"|", PMU_OP_OR, 2},
    {"^", PMU_OP_XOR, 3},        {"&&", PMU_OP_AND, 4},       {"&", PMU_OP_AND, 4},
    {"<=", PMU_OP_AT_MOST, 5},   {">=", PMU_OP_AT_LEAST, 5},  {"==", PMU_OP_EQUAL, 5},
    {"!=", PMU_OP_UNEQUAL, 5},   {"> =", PMU_OP_AT_LEAST, 5}, {"<", PMU_OP_LESS, 5},
    {">", PMU_OP_GREATER, 5},    {"+", PMU_OP_ADD, 6},        {"-", PMU_OP_SUBTRACT, 6},
    {"*", PMU_OP_MULTIPLY, 7},   {"/", PMU_OP_DIVIDE, 7},     {"%", PMU_OP_REMAINDER, 7},
};

// In `takes`, 'x' is a formula, 'e' an event and 't' a quoted text; '+' allows more formulas.
static const struct function {
    const char *name;
    enum pmu_op op;
    const char *takes;
} functions[] = {
    {"min", PMU_OP_MIN, "xx+"},
    {"max", PMU_OP_MAX, "xx+"},
    {"abs", PMU_OP_ABS, "x"},
    {"sqrt", PMU_OP_SQRT, "x"},
    {"log", PMU_OP_LOG, "x"},
    {"pow", PMU_OP_POW, "xx"},
    {"sum", PMU_OP_SUM, "xx+"},
    {"optional", PMU_OP_OPTIONAL, "x"},
    {"has_event", PMU_OP_HAS_EVENT, "e"},
    {"seconds", PMU_OP_SECONDS, "e"},
    {"note", PMU_OP_NOTE, "xt"},
    {"warn", PMU_OP_WARN, "xt"},
    {"unavailable", PMU_OP_UNAVAILABLE, "t"},
    {"d_ratio", PMU_OP_DIVIDE, "xx"},
    {"source_count", PMU_OP_CONSTANT, "e"},
    {"strcmp_cpuid_str", PMU_OP_IS_REVISION, "x"},
};

// After a failure the parser goes on as if at the end of the text, and only the first one counts.
struct parser {
    struct pmu_arena *arena;
    struct pmu_span text;
    enum pmu_expr_dialect dialect;
    size_t at;
    unsigned nesting;
    struct pmu_error *error;
    size_t fault;
};

static struct pmu_expr *parse_choice(struct parser *parser);

static struct pmu_span rest(struct parser *parser)
{
    while (parser->at < parser->text.size && pmu_is_blank(parser->text.at[parser->at]))
        parser->at++;
    return pmu_span_after(parser->text, parser->at);
}

static char peek(struct parser *parser)
{
    struct pmu_span left = rest(parser);
    return (char)(left.size ? left.at[0] : 0);
}

static void fail_at(struct parser *parser, size_t at, struct pmu_error *error)
{
    if (!parser->error)
        parser->fault = at;
    parser->error = pmu_error_first(parser->error, error);
    parser->at = parser->text.size;
}

static void expected(struct parser *parser, const char *what)
{
    enum {
        SHOWN = 24
    };
    struct pmu_span line, after;
    pmu_span_cut(rest(parser), '\n', &line, &after);
    line = pmu_span_trim(pmu_span_head(line, SHOWN));
    fail_at(parser, parser->at,
            line.size ? pmu_fail("expected %s at '%.*s'", what, PMU_SPAN_ARGS(line))
                      : pmu_fail("expected %s at the end of the formula", what));
}

static void fail_too_deep(struct parser *parser)
{
    fail_at(parser, parser->at,
            pmu_fail("the formula is more than %d operations deep; name parts of it",
                     PMU_MAX_EXPR_DEPTH));
}

static bool take(struct parser *parser, const char *symbol)
{
    if (!pmu_span_starts(rest(parser), symbol))
        return false;
    parser->at += strlen(symbol);
    return true;
}

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_.:@\\", c));
}

static bool take_keyword(struct parser *parser, const char *word)
{
    struct pmu_span after = pmu_span_after(rest(parser), strlen(word));
    return !(after.size && is_name_char(after.at[0])) && take(parser, word);
}

static struct pmu_expr *make(struct parser *parser, struct pmu_expr expr)
{
    for (size_t i = 0; i < PMU_MAX_OPERANDS && expr.operands[i]; i++)
        expr.depth = PMU_MAX(expr.depth, expr.operands[i]->depth + 1);
    if (expr.depth > PMU_MAX_EXPR_DEPTH)
        fail_too_deep(parser);
    struct pmu_expr *made = pmu_arena_alloc(parser->arena, sizeof(*made));
    *made = expr;
    return made;
}

// The text from the current opening mark up to `close`.
static const char *parse_enclosed(struct parser *parser, char close)
{
    struct pmu_span inside, after;
    bool is_closed = pmu_span_cut(pmu_span_after(rest(parser), 1), close, &inside, &after);
    if (!is_closed)
        fail_at(parser, parser->at, pmu_fail("'%c' is not closed", peek(parser)));
    else if (pmu_span_trim(inside).size == 0)
        fail_at(parser, parser->at, pmu_fail("there is nothing after '%c'", peek(parser)));
    else
        parser->at += inside.size + 2;
    return pmu_arena_copy(parser->arena, pmu_span_trim(inside)).at;
}

// As in perf's formulas, '@' stands for a slash, and a backslash takes the next character as it is.
static const char *parse_name(struct parser *parser)
{
    PMU_AUTO_BUFFER name = {0};
    if (take(parser, "#"))
        pmu_put_char(&name, '#');
    bool is_in_terms = false; // of PMU@TERMS@
    while (parser->at < parser->text.size &&
           (is_name_char(parser->text.at[parser->at]) ||
            (is_in_terms && parser->text.at[parser->at] == '='))) {
        char c = parser->text.at[parser->at++];
        is_in_terms ^= c == '@';
        if (c == '\\' && parser->at < parser->text.size)
            c = parser->text.at[parser->at++];
        pmu_put_char(&name, (char)(c == '@' ? '/' : c));
    }
    return pmu_arena_copy(parser->arena, pmu_buffer_span(&name)).at;
}

static struct pmu_expr *parse_number(struct parser *parser)
{
    struct pmu_span left = rest(parser);
    bool is_hex = pmu_span_starts(left, "0x");
    size_t size = 0;
    while (size < left.size && (is_name_char(left.at[size]) ||
                                (!is_hex && (left.at[size] == '-' || left.at[size] == '+') &&
                                 tolower((unsigned char)left.at[size - 1]) == 'e')))
        size++;
    struct pmu_span digits = pmu_span_head(left, size);
    double number = 0;
    uint64_t whole = 0;
    if (is_hex ? pmu_parse_hex(digits, &whole) : pmu_parse_real(digits, &number))
        parser->at += size;
    else
        fail_at(parser, parser->at, pmu_fail("'%.*s' is not a number", PMU_SPAN_ARGS(digits)));
    return make(parser,
                (struct pmu_expr){PMU_OP_NUMBER, .number = is_hex ? (double)whole : number});
}

static void parse_argument(struct parser *parser, char kind, struct pmu_expr *call, size_t position)
{
    if (kind == 't' && peek(parser) == '"') {
        call->text = parse_enclosed(parser, '"');
        return;
    }
    if (kind == 't') {
        expected(parser, "a text in double quotes");
        return;
    }
    rest(parser);
    size_t start = parser->at;
    struct pmu_expr *argument = call->operands[position] = parse_choice(parser);
    if (kind == 'e' && argument->op != PMU_OP_NAME && argument->op != PMU_OP_EVENT)
        fail_at(parser, start, pmu_fail("expected the name of an event"));
}

static struct pmu_expr *parse_arguments(struct parser *parser, const struct function *function)
{
    struct pmu_expr call = {function->op};
    const char *kind = function->takes;
    for (; *kind && *kind != '+'; kind++) {
        if (kind > function->takes && !take(parser, ","))
            expected(parser, "',' and another argument");
        parse_argument(parser, *kind, &call, (size_t)(kind - function->takes));
    }
    while (*kind == '+' && take(parser, ",")) {
        struct pmu_expr *so_far = make(parser, call);
        call = (struct pmu_expr){function->op, .operands = {so_far, parse_choice(parser)}};
    }
    if (!take(parser, ")"))
        expected(parser, "')'");
    // Two functions of perf's ask about the machine, which for us is a matter of constants.
    if (call.op == PMU_OP_CONSTANT)
        call = (struct pmu_expr){PMU_OP_CONSTANT, .text = "#source_count"};
    if (call.op == PMU_OP_IS_REVISION) {
        call.operands[1] = call.operands[0];
        call.operands[0] = make(parser, (struct pmu_expr){PMU_OP_CONSTANT, .text = "#midr"});
    }
    return make(parser, call);
}

static struct pmu_expr *parse_name_or_call(struct parser *parser)
{
    size_t start = parser->at;
    const char *name = parse_name(parser);
    if (!take(parser, "("))
        return make(parser,
                    (struct pmu_expr){*name == '#' ? PMU_OP_CONSTANT : PMU_OP_NAME, .text = name});
    struct pmu_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < PMU_COUNT_OF(functions); i++) {
        if (strcasecmp(name, functions[i].name) == 0)
            return parse_arguments(parser, &functions[i]);
        pmu_suggestion_offer(&suggestion, functions[i].name);
    }
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    fail_at(parser, start, pmu_fail("there is no function '%s'%s", name, hint));
    return make(parser, (struct pmu_expr){PMU_OP_NUMBER});
}

static struct pmu_expr *parse_primary(struct parser *parser)
{
    char next = peek(parser);
    if (take(parser, "(")) {
        struct pmu_expr *inside = parse_choice(parser);
        if (!take(parser, ")"))
            expected(parser, "an operator or ')'");
        return inside;
    }
    if (next == '{')
        return make(parser, (struct pmu_expr){PMU_OP_EVENT, .text = parse_enclosed(parser, '}')});
    if (pmu_is_digit(next) || next == '.')
        return parse_number(parser);
    if (isalpha((unsigned char)next) || next == '_' || next == '#')
        return parse_name_or_call(parser);
    expected(parser, "a number, a name or '('");
    return make(parser, (struct pmu_expr){PMU_OP_NUMBER});
}

// Every recursion of the parser passes through here or through an `else`.
static struct pmu_expr *parse_unary(struct parser *parser)
{
    if (++parser->nesting > PMU_MAX_EXPR_DEPTH)
        fail_too_deep(parser);
    struct pmu_expr *expr;
    if (take(parser, "-"))
        expr = make(parser, (struct pmu_expr){PMU_OP_NEGATE, .operands = {parse_unary(parser)}});
    else if (take(parser, "!"))
        expr = make(parser, (struct pmu_expr){PMU_OP_NOT, .operands = {parse_unary(parser)}});
    else
        expr = parse_primary(parser);
    parser->nesting--;
    return expr;
}

static const struct infix *next_infix(struct parser *parser)
{
    char next = peek(parser);
    for (size_t i = 0; i < PMU_COUNT_OF(infixes); i++)
        if (infixes[i].symbol[0] == next && pmu_span_starts(rest(parser), infixes[i].symbol))
            return &infixes[i];
    return NULL;
}

static struct pmu_expr *parse_infix(struct parser *parser, int loosest)
{
    struct pmu_expr *left = parse_unary(parser);
    for (const struct infix *infix; (infix = next_infix(parser)) && infix->precedence >= loosest;) {
        if (infix->op == PMU_OP_XOR && parser->dialect == PMU_DIALECT_OWN)
            fail_at(parser, parser->at,
                    pmu_fail("'^' is ambiguous: write pow(A, B) for a power, or !A != !B for "
                             "exclusive or"));
        take(parser, infix->symbol);
        struct pmu_expr *right = parse_infix(parser, infix->precedence + 1);
        left = make(parser, (struct pmu_expr){infix->op, .operands = {left, right}});
    }
    return left;
}

// A if CONDITION else B
static struct pmu_expr *parse_choice(struct parser *parser)
{
    struct pmu_expr *value = parse_infix(parser, 1);
    if (!take_keyword(parser, "if"))
        return value;
    struct pmu_expr *condition = parse_infix(parser, 1);
    if (!take_keyword(parser, "else"))
        expected(parser, "'else'");
    parser->nesting++;
    struct pmu_expr *other = parse_choice(parser);
    parser->nesting--;
    return make(parser, (struct pmu_expr){PMU_OP_IF, .operands = {condition, value, other}});
}

struct pmu_error *pmu_expr_parse(struct pmu_arena *arena, struct pmu_span text,
                                 enum pmu_expr_dialect dialect, struct pmu_expr **expr,
                                 size_t *fault)
{
    struct parser parser = {.arena = arena, .text = text, .dialect = dialect};
    *expr = parse_choice(&parser);
    if (rest(&parser).size)
        expected(&parser, "an operator");
    *fault = parser.fault;
    return parser.error;
}

struct pmu_op_syntax pmu_op_syntax(enum pmu_op op)
{
    for (size_t i = 0; i < PMU_COUNT_OF(infixes); i++)
        if (infixes[i].op == op)
            return (struct pmu_op_syntax){infixes[i].symbol, infixes[i].precedence};
    for (size_t i = 0; i < PMU_COUNT_OF(functions); i++)
        if (functions[i].op == op)
            return (struct pmu_op_syntax){functions[i].name};
    return (struct pmu_op_syntax){op == PMU_OP_NEGATE ? "-" : op == PMU_OP_NOT ? "!" : "if"};
}

static double is_revision(double actual, double oldest)
{
    const uint32_t variant_and_revision = 0x00f0000f;
    if (actual < 0 || actual > UINT32_MAX || oldest < 0 || oldest > UINT32_MAX)
        return NAN;
    uint32_t difference = (uint32_t)actual ^ (uint32_t)oldest;
    return !(difference & ~variant_and_revision) && actual >= oldest;
}

static double apply(enum pmu_op op, double a, double b)
{
    // clang-format off
    switch (op) {
    case PMU_OP_NEGATE:      return 0 - a;
    case PMU_OP_NOT:         return a == 0;
    case PMU_OP_ADD:         return a + b;
    case PMU_OP_SUBTRACT:    return a - b;
    case PMU_OP_MULTIPLY:    return a * b;
    case PMU_OP_DIVIDE:      return b != 0 ? a / b : NAN;
    case PMU_OP_REMAINDER:   return fmod(a, b);
    case PMU_OP_LESS:        return a < b;
    case PMU_OP_AT_MOST:     return a <= b;
    case PMU_OP_GREATER:     return a > b;
    case PMU_OP_AT_LEAST:    return a >= b;
    case PMU_OP_EQUAL:       return a == b;
    case PMU_OP_UNEQUAL:     return a != b;
    case PMU_OP_AND:         return a != 0 && b != 0;
    case PMU_OP_OR:          return a != 0 || b != 0;
    case PMU_OP_XOR:         return (a != 0) != (b != 0);
    case PMU_OP_MIN:         return fmin(a, b);
    case PMU_OP_MAX:         return fmax(a, b);
    case PMU_OP_ABS:         return fabs(a);
    case PMU_OP_SQRT:        return sqrt(a);
    case PMU_OP_LOG:         return log(a);
    case PMU_OP_POW:         return pow(a, b);
    case PMU_OP_IS_REVISION: return is_revision(a, b);
    default:                 return NAN;
    }
    // clang-format on
}

double pmu_op_apply(enum pmu_op op, double a, double b, double c)
{
    if (op == PMU_OP_IF && !isnan(a))
        return a != 0 ? b : c;
    if (isnan(a) || isnan(b))
        return NAN;
    double result = apply(op, a, b);
    return isfinite(result) ? result : NAN;
}
