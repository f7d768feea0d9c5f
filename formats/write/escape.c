#include "formats/write/escape.h"

#include "formats/utf8.h"

// Stray bytes, controls, the marks that break or reorder a line, and the byte-order mark, which
// readers drop.
static bool is_unprintable(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfeff || code == 0xfffe ||
           code == 0xffff || code == PMU_NOT_UTF8;
}

// How a language writes the ASCII characters that do not stand for themselves.
typedef const char *const spellings[128];

// Writes a character that has no spelling and is not printable ASCII.
typedef void character_writer(struct pmu_buffer *out, struct pmu_character character,
                              spellings language);

static inline void put_text(struct pmu_buffer *out, struct pmu_span text, spellings language,
                            character_writer *put_other)
{
    while (text.size) {
        size_t plain = 0;
        for (; plain < text.size; plain++) {
            unsigned char c = (unsigned char)text.at[plain];
            if (c < ' ' || c > '~' || language[c])
                break;
        }
        pmu_put_bytes(out, text.at, plain);
        text = pmu_span_after(text, plain);
        if (!text.size)
            break;
        struct pmu_character character = pmu_take_character(&text);
        if (character.code < 128 && language[character.code])
            pmu_put(out, language[character.code]);
        else
            put_other(out, character, language);
    }
}

// Spells out what is unprintable as C does.
static void put_visibly(struct pmu_buffer *out, struct pmu_character character, spellings language)
{
    uint32_t code = character.code;
    if (!is_unprintable(code)) {
        pmu_put_span(out, character.bytes);
        return;
    }
    pmu_put(out, language['\\'] ? language['\\'] : "\\");
    if (code == '\t' || code == '\n' || code == '\r')
        pmu_put(out, code == '\t' ? "t" : code == '\n' ? "n" : "r");
    else if (character.bytes.size == 1)
        pmu_putf(out, "x%02x", (unsigned char)character.bytes.at[0]);
    else
        pmu_putf(out, "u%04x", code);
}

void pmu_put_for_terminal(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings terminal = {0};
    put_text(out, text, terminal, put_visibly);
}

void pmu_put_for_markdown(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings markdown = {
        ['\\'] = "\\\\", ['|'] = "\\|",  ['*'] = "\\*",  ['_'] = "\\_", ['`'] = "\\`",
        ['['] = "\\[",   [']'] = "\\]",  ['~'] = "\\~",  ['$'] = "\\$", ['#'] = "\\#",
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;",
    };
    while (pmu_span_take(&text, " "))
        pmu_put(out, "&nbsp;");
    put_text(out, text, markdown, put_visibly);
}

void pmu_put_for_xml(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings xml = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
    };
    put_text(out, text, xml, put_visibly);
}

void pmu_put_for_dot(struct pmu_buffer *out, struct pmu_span text)
{
    // Graphviz expands entities even in plain strings.
    static spellings dot = {['\\'] = "\\\\", ['"'] = "\\\"", ['&'] = "&amp;"};
    put_text(out, text, dot, put_visibly);
}

// What a terminal may act on. A stray byte below 0xa0 is a control in the 8-bit character sets.
static bool is_control(struct pmu_character character)
{
    return character.code == PMU_NOT_UTF8 ? (unsigned char)character.bytes.at[0] < 0xa0
                                          : is_unprintable(character.code);
}

// Writes each byte of a control as \xNN, so that pmu_put_unescaped() gives the text back.
static void put_reversibly(struct pmu_buffer *out, struct pmu_character character,
                           spellings language)
{
    (void)language;
    if (!is_control(character))
        pmu_put_span(out, character.bytes);
    else
        for (size_t i = 0; i < character.bytes.size; i++)
            pmu_putf(out, "\\x%02x", (unsigned char)character.bytes.at[i]);
}

void pmu_put_unescaped(struct pmu_buffer *out, struct pmu_span text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.at[i];
        if (c == '\\' && i + 1 < text.size) {
            uint64_t byte = 0;
            c = text.at[++i];
            if (c == 'x' && i + 2 < text.size &&
                pmu_parse_hex(pmu_span(text.at + i + 1, 2), &byte) && byte) {
                c = (char)byte;
                i += 2;
            } else {
                c = (char)(c == 't' ? '\t' : c == 'n' ? '\n' : c == 'r' ? '\r' : c);
            }
        }
        pmu_put_char(out, c);
    }
}

void pmu_put_for_tsv(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings tsv = {['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r", ['\\'] = "\\\\"};
    if (text.size && text.at[0] == '#')
        pmu_put_char(out, '\\');
    put_text(out, text, tsv, put_reversibly);
}

void pmu_put_for_folded(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings folded = {[';'] = ":", ['\t'] = " ", ['\n'] = " ", ['\r'] = " "};
    put_text(out, text, folded, put_reversibly);
}

static bool has_any(struct pmu_span text, const char *characters)
{
    for (; *characters && text.size; characters++)
        if (memchr(text.at, *characters, text.size))
            return true;
    return false;
}

bool pmu_is_formula(struct pmu_span text)
{
    while (text.size && (text.at[0] == '\'' || pmu_is_blank(text.at[0])))
        text = pmu_span_after(text, 1);
    if (text.size < 2)
        return false;
    char first = text.at[0];
    return first == '=' || ((first == '+' || first == '-' || first == '@') && has_any(text, "(|!"));
}

// Tabs and newlines are not counted, since a field can hold them and they do no harm.
static bool has_control(struct pmu_span text)
{
    while (text.size) {
        struct pmu_character character = pmu_take_character(&text);
        if (character.code != '\t' && character.code != '\n' && is_control(character))
            return true;
    }
    return false;
}

// csv has no escapes, so ours are marked by quotes around a field that needs none. Whatever could
// call for quotes, or start a formula, is escaped too.
static void put_escaped_field(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings field = {
        ['\\'] = "\\x5c", [','] = "\\x2c", ['"'] = "\\x22", [' '] = "\\x20", ['#'] = "\\x23",
    };
    if (pmu_is_formula(text)) {
        pmu_putf(out, "\\x%02x", (unsigned char)text.at[0]);
        text = pmu_span_after(text, 1);
    }
    put_text(out, text, field, put_reversibly);
}

bool pmu_read_escaped_field(struct pmu_buffer *name, struct pmu_span quoted)
{
    if (!pmu_span_contains(quoted, "\\x"))
        return false;
    PMU_AUTO_BUFFER again = {0};
    pmu_put_unescaped(name, quoted);
    put_escaped_field(&again, pmu_buffer_span(name));
    return has_control(pmu_buffer_span(name)) && pmu_span_equal(pmu_buffer_span(&again), quoted);
}

void pmu_put_for_csv(struct pmu_buffer *out, struct pmu_span text)
{
    if (has_control(text)) {
        pmu_put_char(out, '"');
        put_escaped_field(out, text);
        pmu_put_char(out, '"');
        return;
    }
    // Readers trim bare blanks, and skip a line that starts with a bare '#'.
    bool is_quoted = text.size && (text.at[0] == '#' || pmu_is_blank(text.at[0]) ||
                                   pmu_is_blank(text.at[text.size - 1]) || has_any(text, ",\"\n"));
    if (is_quoted)
        pmu_put_char(out, '"');
    if (pmu_is_formula(text))
        pmu_put_char(out, '\'');
    struct pmu_span before;
    while (pmu_span_cut(text, '"', &before, &text)) {
        pmu_put_span(out, before);
        pmu_put(out, "\"\"");
    }
    pmu_put_span(out, before);
    if (is_quoted)
        pmu_put_char(out, '"');
}

// JSON cannot hold a stray byte, so it is spelled \xNN. Where a text itself reads like that, "x5c"
// is put after its backslash; and once more where it reads like the result. `text` is what follows
// a backslash.
static bool reads_like_stray_byte(struct pmu_span text)
{
    while (pmu_span_take(&text, "x5c"))
        continue;
    return text.size > 2 && text.at[0] == 'x' && strchr("89abcdef", text.at[1]) &&
           strchr("0123456789abcdef", text.at[2]);
}

static void put_json_character(struct pmu_buffer *out, struct pmu_character character,
                               spellings language)
{
    if (character.code != PMU_NOT_UTF8 && is_unprintable(character.code))
        pmu_putf(out, "\\u%04x", character.code);
    else
        put_visibly(out, character, language);
}

void pmu_put_for_json(struct pmu_buffer *out, struct pmu_span text)
{
    static spellings json = {['"'] = "\\\"", ['\\'] = "\\\\"};
    pmu_put_char(out, '"');
    for (struct pmu_span part; text.size;) {
        bool has_backslash = pmu_span_cut(text, '\\', &part, &text);
        put_text(out, part, json, put_json_character);
        if (has_backslash)
            pmu_put(out, reads_like_stray_byte(text) ? "\\\\x5c" : "\\\\");
    }
    pmu_put_char(out, '"');
}

void pmu_put_with_stray_bytes(struct pmu_buffer *out, struct pmu_span text)
{
    while (text.size) {
        size_t size = text.at[0] == '\\' && reads_like_stray_byte(pmu_span_after(text, 1))
                          ? strlen("\\xNN")
                          : 1;
        pmu_put_unescaped(out, pmu_span_head(text, size));
        text = pmu_span_after(text, size);
    }
}

// Braces keep a character from joining a ligature, or from being taken for an argument of the
// command before it.
static spellings latex = {
    ['#'] = "\\#",
    ['$'] = "\\$",
    ['%'] = "\\%",
    ['&'] = "\\&",
    ['_'] = "\\_",
    ['{'] = "\\{",
    ['}'] = "\\}",
    ['['] = "{[}",
    [']'] = "{]}",
    ['*'] = "{*}",
    ['\\'] = "\\textbackslash{}",
    ['^'] = "\\textasciicircum{}",
    ['~'] = "$\\sim$",
    ['<'] = "\\textless{}",
    ['>'] = "\\textgreater{}",
    ['|'] = "\\textbar{}",
    ['"'] = "\\texttt{\\char34}",
    ['`'] = "\\textasciigrave{}",
    ['\''] = "\\textquotesingle{}",
};

// Typewriter fonts have all of ASCII in its usual places, which the commands above would not use.
static spellings latex_code = {
    [' '] = "~",           ['<'] = "{<}",         ['>'] = "{>}",         ['|'] = "{|}",
    ['"'] = "{\\char34}",  ['$'] = "{\\char36}",  ['\\'] = "{\\char92}", ['^'] = "{\\char94}",
    ['{'] = "{\\char123}", ['}'] = "{\\char125}", ['~'] = "{\\char126}",
};

// What LaTeX's default fonts can set without a package.
static const char *latex_symbol(uint32_t code)
{
    static const struct {
        uint32_t code;
        const char *spelling;
    } others[] = {
        {0xa0, "~"},
        {0xb0, "$^\\circ$"},
        {0xb1, "$\\pm$"},
        {0xb2, "$^2$"},
        {0xb3, "$^3$"},
        {0xb5, "$\\mu$"},
        {0xb7, "$\\cdot$"},
        {0xc5, "\\AA{}"},
        {0xc6, "\\AE{}"},
        {0xc7, "\\c{C}"},
        {0xd7, "$\\times$"},
        {0xd8, "\\O{}"},
        {0xdf, "\\ss{}"},
        {0xe5, "\\aa{}"},
        {0xe6, "\\ae{}"},
        {0xe7, "\\c{c}"},
        {0xf8, "\\o{}"},
        {0x394, "$\\Delta$"},
        {0x3b1, "$\\alpha$"},
        {0x3b2, "$\\beta$"},
        {0x3bb, "$\\lambda$"},
        {0x3bc, "$\\mu$"},
        {0x3c0, "$\\pi$"},
        {0x3c3, "$\\sigma$"},
        {0x2013, "--{}"},
        {0x2014, "---{}"},
        {0x2020, "\\dag{}"},
        {0x2026, "\\ldots{}"},
        {0x2190, "$\\leftarrow$"},
        {0x2192, "$\\rightarrow$"},
        {0x2212, "$-$"},
        {0x2248, "$\\approx$"},
        {0x2264, "$\\le$"},
        {0x2265, "$\\ge$"},
    };
    if (code < 128)
        return latex[code];
    for (size_t i = 0; i < PMU_COUNT_OF(others); i++)
        if (others[i].code == code)
            return others[i].spelling;
    return NULL;
}

// Latin-1's accented letters, from U+00C0.
static bool put_latex_accent(struct pmu_buffer *out, uint32_t code)
{
    static const char accents[] = "`'^~\"   `'^\"`'^\" ~`'^~\"  `'^\"'  "
                                  "`'^~\"   `'^\"`'^\" ~`'^~\"  `'^\"' \"";
    static const char letters[] = "AAAAA   EEEEIIII NOOOOO  UUUUY  "
                                  "aaaaa   eeeeiiii nooooo  uuuuy y";
    if (code < 0xc0 || code > 0xff || letters[code - 0xc0] == ' ')
        return false;
    pmu_putf(out, "\\%c{%c}", accents[code - 0xc0], letters[code - 0xc0]);
    return true;
}

static void put_latex(struct pmu_buffer *out, struct pmu_span text, bool is_code)
{
    for (uint32_t previous = ' '; text.size;) {
        struct pmu_character character = pmu_take_character(&text);
        uint32_t code = character.code;
        const char *symbol =
            is_code && code < 128 && latex_code[code] ? latex_code[code] : latex_symbol(code);
        if (symbol)
            pmu_put(out, symbol);
        else if (is_unprintable(code))
            put_visibly(out, character, latex);
        else if (code == previous && (code == ' ' || code == '-' || code == ','))
            pmu_put(out, code == ' ' ? "~" : code == '-' ? "{}-" : "{},");
        else if (code < 128)
            pmu_put_span(out, character.bytes);
        else if (!put_latex_accent(out, code))
            pmu_putf(out, "{[}U+%04X{]}", code);
        previous = code;
    }
}

void pmu_put_for_latex(struct pmu_buffer *out, struct pmu_span text)
{
    put_latex(out, text, false);
}

void pmu_put_for_latex_code(struct pmu_buffer *out, struct pmu_span text)
{
    put_latex(out, text, true);
}

static size_t latex_width_of(uint32_t code, bool is_code)
{
    static const struct {
        const char *characters;
        size_t width;
    } roman[] = {
        {".,:;!'|[]il", 28},     {" -fj", 33},         {"()Irst", 39}, {"cez", 45},
        {"0123456789/*ago", 50}, {"bdhknpquvxy_", 56}, {"%#m", 84},    {"MW", 103},
    };
    enum {
        TYPEWRITER = 54,
        CAPITAL = 78,
        SYMBOL = 100,
        SPELLED_OUT = 520
    };
    if (code >= 128)
        return code == 0xb1 ? CAPITAL : latex_symbol(code) ? SYMBOL : SPELLED_OUT;
    for (size_t i = 0; !is_code && i < PMU_COUNT_OF(roman); i++)
        if (strchr(roman[i].characters, (int)code))
            return roman[i].width;
    return is_code ? TYPEWRITER : CAPITAL;
}

size_t pmu_latex_width(struct pmu_span escaped, bool is_code)
{
    size_t width = 0;
    while (escaped.size) {
        uint32_t code = pmu_take_character(&escaped).code;
        width += latex_width_of(code >= 0xc0 && code <= 0xff ? 'A' : code, is_code);
    }
    return width;
}

size_t pmu_terminal_width(struct pmu_span escaped)
{
    size_t width = 0;
    while (width < escaped.size && !(escaped.at[width] & 0x80))
        width++;
    for (escaped = pmu_span_after(escaped, width); escaped.size;)
        width += (size_t)utf8proc_charwidth((utf8proc_int32_t)pmu_take_character(&escaped).code);
    return width;
}
