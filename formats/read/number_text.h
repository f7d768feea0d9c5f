// Numbers as any locale prints them.
#pragma once

#include "libtrace/model/count.h"

// Returns `text` without colour codes, and with other scripts' blanks and digit separators turned
// into ASCII. The result may be in `scratch`.
struct pmu_span pmu_plain_text(struct pmu_span text, struct pmu_buffer *scratch);

// Accepts the whole of `text` or nothing: a sign, digits that are perhaps grouped, a fraction
// after `mark`, and an exponent. A number with an exponent is never grouped. Digits past the
// eighteenth may be dropped.
bool pmu_parse_grouped(struct pmu_span text, char mark, struct pmu_decimal *value);

// A number that is never grouped, so that either mark can only start its fraction.
bool pmu_parse_ungrouped(struct pmu_span text, struct pmu_decimal *value);

// The decimal marks with which a text is a number.
enum pmu_marks {
    PMU_MARKS_NONE = 0,
    PMU_MARKS_POINT = 1 << 0,
    PMU_MARKS_COMMA = 1 << 1,
    PMU_MARKS_EITHER = PMU_MARKS_POINT | PMU_MARKS_COMMA,
};

enum pmu_marks pmu_decimal_marks(struct pmu_span text);

// Whether a number's value hangs on the decimal mark, as that of "1.285" does.
bool pmu_number_is_ambiguous(struct pmu_span text);

// How one file writes its numbers. Show it all of them with pmu_learn_number(), and then read each
// with pmu_read_number(). A zeroed one has seen none.
struct pmu_number_format {
    enum pmu_marks ruled_out;
    bool is_given; // by --decimal-mark or by the kind of file, so that no number changes it
};

// `mark` is '.', ',', or 0 if the numbers are to tell.
struct pmu_number_format pmu_number_format_of(char mark);

// Rules out the mark that `text` does not fit. Text that is no number tells nothing.
void pmu_learn_number(struct pmu_number_format *format, struct pmu_span text);

// The file's decimal mark, or 0 if its numbers fit both marks or neither.
char pmu_decimal_mark_of(struct pmu_number_format format);

// Returns NULL, or else why `text` has no value, as words for a message. `usual_mark` is for a
// number such as "1.285" in a file whose other numbers do not tell; 0 refuses it.
const char *pmu_read_number(struct pmu_number_format format, struct pmu_span text, char usual_mark,
                            struct pmu_decimal *value);

// Reads the words that stand for no value, such as "<not counted>", "nan", "n/a" and "".
// "<not" is what awk leaves of the first.
bool pmu_parse_absence(struct pmu_span text, uint32_t *status);

// Makes the count that of the interval which ends then. False if `seconds` is negative or too many.
bool pmu_set_interval(struct pmu_count *count, struct pmu_decimal seconds);
// The same for seconds that a log printed.
bool pmu_parse_interval(struct pmu_span seconds, struct pmu_count *count);
