// What the browser shows and how it answers keys, apart from any terminal.
#pragma once

#include "libtrace/reports/profile/graph.h"
#include "tools/agg/browser_input.h"

// Keys that are not characters.
enum pmu_browser_key {
    PMU_PRESS_ENTER = '\n',
    PMU_PRESS_TAB = '\t',
    PMU_PRESS_INTERRUPT = 3,
    PMU_PRESS_ESCAPE = 27,
    PMU_PRESS_ERASE = 127,
    PMU_PRESS_UP = 256,
    PMU_PRESS_DOWN,
    PMU_PRESS_LEFT,
    PMU_PRESS_RIGHT,
    PMU_PRESS_PAGE_UP,
    PMU_PRESS_PAGE_DOWN,
    PMU_PRESS_HOME,
    PMU_PRESS_END,
    PMU_PRESS_BACK_TAB,
};

struct pmu_page_line {
    const char *text; // safe for a terminal
    double share;     // in percent, to colour it by
    size_t row;       // of the profile, on the page of symbols
    size_t node;      // of that row's callers or callees; 0 for the row itself
};

struct pmu_page {
    const char *title, *heading;
    PMU_VEC(struct pmu_page_line) lines;
    size_t cursor;
    struct pmu_arena arena;
};

enum pmu_page_kind {
    PMU_PAGE_EVENTS,
    PMU_PAGE_SYMBOLS,
    PMU_PAGE_CODE,
    PMU_PAGE_TEXT,
};

enum {
    PMU_ZOOM_MODULE,
    PMU_ZOOM_THREAD,
    PMU_ZOOM_LIMIT,
};

// The callers or the callees of one row of the profile.
struct pmu_unfolded_calls {
    bool are_callees;
    struct pmu_table tree; // empty until the row is first unfolded
    bool *is_open;         // by row of the tree
};

struct pmu_browser {
    struct pmu_browser_input *input;
    struct pmu_aggregate *aggregate;
    size_t height; // of a page on the screen, in lines; the terminal's side sets it

    struct pmu_page pages[PMU_PAGE_TEXT + 1];
    enum pmu_page_kind shown, behind_text;
    struct pmu_buffer status; // for the last line, until the next key
    bool is_done;

    size_t event; // its place in the order of events
    struct pmu_zoom zooms[PMU_ZOOM_LIMIT];
    struct pmu_buffer filter;
    bool is_typing;
    struct pmu_aggregate zoomed;
    struct pmu_table profile;                  // of that, sorted by the event
    PMU_VEC(struct pmu_unfolded_calls) chains; // by row of the profile
    struct pmu_table listing;                  // laid out
};

// Sets up a zeroed browser.
PMU_MUST_CHECK struct pmu_error *pmu_browser_init(struct pmu_browser *browser,
                                                  struct pmu_browser_input *input);
void pmu_browser_deinit(struct pmu_browser *browser);

// What cannot be done is told in the status.
void pmu_browser_press(struct pmu_browser *browser, int key);
