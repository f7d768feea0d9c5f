#include "tools/agg/tui.h"

#if PMU_WITH_NCURSES

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <wchar.h>

#include "formats/write/escape.h"
#include "tools/agg/browser.h"
#include "tools/common/interrupt.h"

enum {
    FRAME_LINES = 3, // the title, the heading and the status
    ESCAPE_DELAY_MS = 25,
    HOT_PAIR = 1,
    WARM_PAIR,
};

// The shares that perf report colours.
static const double hot_share = 5, warm_share = 0.5;

struct terminal {
    FILE *in, *out;
    SCREEN *screen;
    bool has_colour;
    size_t first_line[PMU_PAGE_TEXT + 1]; // on the screen, of each page
};

static void terminal_deinit(struct terminal *terminal)
{
    if (terminal->screen) {
        endwin();
        delscreen(terminal->screen);
    }
    if (terminal->in)
        fclose(terminal->in);
    if (terminal->out)
        fclose(terminal->out);
}

static struct pmu_error *start_screen(struct terminal *terminal)
{
    setlocale(LC_CTYPE, ""); // for names in UTF-8; numbers do not depend on it
    terminal->screen = newterm(NULL, terminal->out, terminal->in);
    if (!terminal->screen)
        return pmu_fail("--tui cannot drive this terminal; set TERM to its type");
    raw();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    const char *no_colour = getenv("NO_COLOR");
    terminal->has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                           use_default_colors() == OK;
    if (terminal->has_colour) {
        init_pair(HOT_PAIR, COLOR_RED, -1);
        init_pair(WARM_PAIR, COLOR_GREEN, -1);
    }
    return NULL;
}

// Fills the whole line, and cuts the text at its end.
static void draw_line(int y, const char *text, attr_t style)
{
    attrset((int)style);
    mvhline(y, 0, ' ' | style, COLS);
    move(y, 0);
    mbstate_t state = {0};
    for (int x = 0; *text;) {
        wchar_t character = 0;
        size_t size = mbrtowc(&character, text, strnlen(text, MB_CUR_MAX), &state);
        bool is_valid = size <= MB_CUR_MAX && wcwidth(character) >= 0;
        x += is_valid ? wcwidth(character) : 1;
        if (x > COLS)
            break;
        addnstr(is_valid ? text : "?", is_valid ? (int)size : 1);
        text += is_valid ? size : 1;
        state = (mbstate_t){0};
    }
}

static attr_t style_of(const struct terminal *terminal, double share)
{
    if (!terminal->has_colour || share < warm_share)
        return A_NORMAL;
    return (attr_t)COLOR_PAIR(share >= hot_share ? HOT_PAIR : WARM_PAIR);
}

// Scrolls by a line to follow the cursor, and centres it after a jump.
static size_t first_line_for(const struct pmu_page *page, size_t first, size_t height)
{
    if (page->cursor + 1 == first)
        first--;
    else if (page->cursor == first + height)
        first++;
    else if (page->cursor < first || page->cursor > first + height)
        first = page->cursor - PMU_MIN(page->cursor, height / 2);
    return PMU_MIN(first, page->lines.count - PMU_MIN(page->lines.count, height));
}

static void draw(struct terminal *terminal, struct pmu_browser *browser)
{
    const struct pmu_page *page = &browser->pages[browser->shown];
    browser->height = LINES > FRAME_LINES ? (size_t)LINES - FRAME_LINES : 1;
    size_t *first = &terminal->first_line[browser->shown];
    *first = first_line_for(page, *first, browser->height);
    erase();
    draw_line(0, page->title, A_REVERSE);
    draw_line(1, page->heading, A_BOLD);
    for (size_t i = *first; i < page->lines.count && i < *first + browser->height; i++) {
        const struct pmu_page_line *line = &page->lines.at[i];
        draw_line((int)(i - *first) + 2, line->text,
                  i == page->cursor ? A_REVERSE : style_of(terminal, line->share));
    }
    PMU_AUTO_BUFFER status = {0};
    pmu_put_for_terminal(&status, pmu_buffer_span(&browser->status));
    draw_line(LINES - 1, status.count ? pmu_buffer_text(&status) : "? for help, q to go back",
              status.count ? A_BOLD : A_DIM);
    refresh();
}

// 0 for a key that means nothing to the browser.
static int translate(int key)
{
    static const struct {
        int from, to;
    } keys[] = {
        {KEY_UP, PMU_PRESS_UP},           {KEY_DOWN, PMU_PRESS_DOWN},
        {KEY_LEFT, PMU_PRESS_LEFT},       {KEY_RIGHT, PMU_PRESS_RIGHT},
        {KEY_PPAGE, PMU_PRESS_PAGE_UP},   {KEY_NPAGE, PMU_PRESS_PAGE_DOWN},
        {KEY_HOME, PMU_PRESS_HOME},       {KEY_END, PMU_PRESS_END},
        {KEY_BTAB, PMU_PRESS_BACK_TAB},   {KEY_ENTER, PMU_PRESS_ENTER},
        {KEY_BACKSPACE, PMU_PRESS_ERASE}, {'\b', PMU_PRESS_ERASE},
        {'\r', PMU_PRESS_ENTER},          {KEY_F(1), '?'},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(keys); i++) {
        if (keys[i].from == key)
            return keys[i].to;
    }
    return key > 0 && key < PMU_PRESS_UP ? key : 0;
}

struct pmu_error *pmu_run_tui(struct pmu_job *job, struct pmu_profile_options *options)
{
    PMU_AUTO(terminal_deinit)
    struct terminal terminal = {fopen("/dev/tty", "re"), fopen("/dev/tty", "we")};
    if (!terminal.in || !terminal.out)
        return pmu_fail("--tui needs a terminal, and there is none; leave it out for a table");
    PMU_AUTO_BROWSER_INPUT input = {0};
    PMU_TRY(pmu_browser_input_read(&input, job, options));
    PMU_AUTO(pmu_browser_deinit) struct pmu_browser browser = {0};
    PMU_TRY(pmu_browser_init(&browser, &input));
    pmu_interrupt_deinit(); // ncurses restores the terminal only on signals that nobody handles
    PMU_TRY(start_screen(&terminal));
    while (!browser.is_done) {
        draw(&terminal, &browser);
        errno = 0;
        int key = getch();
        if (key == ERR && errno != EINTR)
            return pmu_fail("the terminal has closed");
        if (translate(key))
            pmu_browser_press(&browser, translate(key));
    }
    return NULL;
}

#else

struct pmu_error *pmu_run_tui(struct pmu_job *job, struct pmu_profile_options *options)
{
    (void)job, (void)options;
    return pmu_fail("--tui needs ncurses, which this build lacks; install it and build again");
}

#endif
