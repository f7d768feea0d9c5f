#include "libtrace/symbols/jit_map.h"

#include "libtrace/base/search.h"
#include "libtrace/symbols/files.h"

enum {
    // As powers of two. A cell's key has room for its size below the least.
    LEAST_CELL = 8,
    GREATEST_CELL = 63,
    // Nanoseconds. Code that a dump lists later than this after a sample is not what ran.
    MAX_DUMP_DELAY = 1000000000,
    LEAST_ADDRESS_DIGITS = 8,
    LAST_TEXT_SIZE = 4096,
};

static uint64_t cell_key(unsigned shift, uint64_t number)
{
    return number << LEAST_CELL | shift;
}

// The JVM ends the name of a class that it made up, as for a lambda, with "/0x" or ".0x" and an
// address, which is another in each run.
static uint32_t intern_lasting_name(struct pmu_jit_map *map, struct pmu_span name)
{
    if (!pmu_span_contains(name, "Lambda") || !pmu_span_contains(name, "0x"))
        return pmu_strings_intern(&map->names, name);
    PMU_AUTO_BUFFER text = {0};
    while (name.size) {
        struct pmu_span rest = name;
        size_t digits = pmu_span_take(&rest, "/0x") || pmu_span_take(&rest, ".0x")
                            ? pmu_span_leading(rest, "0123456789abcdef").size
                            : 0;
        if (digits < LEAST_ADDRESS_DIGITS)
            pmu_put_char(&text, name.at[0]);
        name =
            digits < LEAST_ADDRESS_DIGITS ? pmu_span_after(name, 1) : pmu_span_after(rest, digits);
    }
    return pmu_strings_intern(&map->names, pmu_buffer_span(&text));
}

struct pmu_jit_function *pmu_jit_map_add(struct pmu_jit_map *map, uint64_t address, uint64_t size,
                                         struct pmu_span name, struct pmu_time_bounds start)
{
    size = PMU_MIN(size, UINT64_MAX - address);
    if (!size || !name.size)
        return NULL;
    // The search takes the order of the list for that of the times.
    if (map->functions.count) {
        struct pmu_time_bounds before = map->functions.at[map->functions.count - 1].start;
        start = (struct pmu_time_bounds){PMU_MAX(start.after, before.after),
                                         PMU_MAX(start.by, before.by)};
    }
    unsigned shift = LEAST_CELL;
    while (shift < GREATEST_CELL && size >> shift)
        shift++;
    map->cell_sizes |= (uint64_t)1 << shift;
    uint64_t *newest = pmu_map_slot(&map->newest_of_cell, cell_key(shift, address >> shift));
    pmu_vec_push(&map->functions,
                 (struct pmu_jit_function){address, size, start, intern_lasting_name(map, name),
                                           (uint32_t)*newest});
    *newest = map->functions.count;
    return &map->functions.at[map->functions.count - 1];
}

void pmu_jit_map_add_lines(struct pmu_jit_map *map, struct pmu_span lines,
                           struct pmu_time_bounds start)
{
    for (struct pmu_span line; lines.size;) {
        uint64_t address = 0, size = 0;
        pmu_span_cut(lines, '\n', &line, &lines);
        if (pmu_parse_hex(pmu_span_take_word(&line), &address) &&
            pmu_parse_hex(pmu_span_take_word(&line), &size))
            pmu_jit_map_add(map, address, size, pmu_span_trim(line), start);
    }
}

bool pmu_jit_map_read_text(struct pmu_jit_map *map, int fd, bool is_complete)
{
    PMU_AUTO_BUFFER text = {0};
    struct pmu_span known = pmu_buffer_span(&map->last_text);
    uint64_t start = map->size_taken - known.size;
    pmu_read_from(fd, start, SIZE_MAX, &text);
    map->file_size = start + text.count;
    pmu_each (byte, &text)
        if (*byte == '\r')
            *byte = '\n';
    struct pmu_span lines = pmu_buffer_span(&text);
    if (known.size &&
        (!pmu_span_ends(known, "\n") || !pmu_span_equal(pmu_span_head(lines, known.size), known)))
        return false;
    while (!is_complete && lines.size && lines.at[lines.size - 1] != '\n')
        lines.size--;
    struct pmu_span fresh = pmu_span_after(lines, known.size);
    pmu_span_take(&fresh, "\xef\xbb\xbf");
    pmu_jit_map_add_lines(map, fresh, PMU_ANY_TIME);
    map->size_taken = start + lines.size;
    map->last_text.count = 0;
    pmu_put_span(&map->last_text,
                 pmu_span_after(lines, lines.size - PMU_MIN(lines.size, LAST_TEXT_SIZE)));
    return true;
}

void pmu_jit_map_destroy(struct pmu_jit_map *map)
{
    if (!map)
        return;
    pmu_buffer_deinit(&map->last_text);
    pmu_strings_deinit(&map->names);
    pmu_vec_deinit(&map->functions);
    pmu_map_deinit(&map->newest_of_cell);
    pmu_vec_deinit(&map->covering);
    pmu_arena_deinit(&map->dump.code);
    pmu_vec_deinit(&map->dump.lines);
    pmu_buffer_deinit(&map->dump.next_lines);
    pmu_map_deinit(&map->dump.function_of_number);
    free(map);
}

// Goes back no further than to a function that surely held by `time`.
static void gather_cell(struct pmu_jit_map *map, uint64_t key, uint64_t address, uint64_t time)
{
    const uint64_t *newest = pmu_map_find(&map->newest_of_cell, key);
    for (uint32_t rank = newest ? (uint32_t)*newest : 0; rank;) {
        const struct pmu_jit_function *function = &map->functions.at[rank - 1];
        if (address - function->address < function->size) {
            pmu_vec_push(&map->covering, rank - 1);
            if (function->start.by <= time)
                return;
        }
        rank = function->older;
    }
}

// Lists the functions that cover an address, in no order. At time 0 that is all of them.
static void gather(struct pmu_jit_map *map, uint64_t address, uint64_t time)
{
    map->covering.count = 0;
    for (uint64_t sizes = map->cell_sizes; sizes; sizes &= sizes - 1) {
        unsigned shift = (unsigned)__builtin_ctzll(sizes);
        gather_cell(map, cell_key(shift, address >> shift), address, time);
        if (address >> shift)
            gather_cell(map, cell_key(shift, (address >> shift) - 1), address, time);
    }
}

struct pmu_jit_answer pmu_jit_map_find(struct pmu_jit_map *map, uint64_t address, uint64_t time)
{
    time = PMU_MIN(time, UINT64_MAX - 1 - MAX_DUMP_DELAY);
    gather(map, address, time);
    const struct pmu_jit_function *held = NULL, *oldest = NULL;
    pmu_each (position, &map->covering) {
        const struct pmu_jit_function *function = &map->functions.at[*position];
        if (function->start.by <= time && (!held || function > held))
            held = function;
        if (!oldest || function < oldest)
            oldest = function;
    }
    struct pmu_jit_answer answer = {held ? held : oldest};
    if (!oldest || (!held && oldest->code && time && oldest->start.after > time + MAX_DUMP_DELAY))
        return (struct pmu_jit_answer){0};
    pmu_each (position, &map->covering) {
        const struct pmu_jit_function *function = &map->functions.at[*position];
        bool may_have_begun = function->start.after < time || (!time && function->code) ||
                              (!held && function->start.after == oldest->start.after);
        if (function > answer.function && may_have_begun && function->name != answer.function->name)
            answer.rival = function;
        if (!answer.newest || function > answer.newest)
            answer.newest = function;
    }
    return answer;
}

bool pmu_jit_map_is_reused(struct pmu_jit_map *map, uint64_t address)
{
    gather(map, address, 0);
    pmu_each (position, &map->covering)
        if (map->functions.at[*position].name != map->functions.at[map->covering.at[0]].name)
            return true;
    return false;
}

uint32_t pmu_jit_map_count_older(struct pmu_jit_map *map, const struct pmu_jit_function *function,
                                 uint64_t address)
{
    gather(map, address, 0);
    uint32_t count = 0;
    pmu_each (position, &map->covering)
        count += &map->functions.at[*position] < function;
    return count;
}

const struct pmu_jit_line *pmu_jit_line_at(const struct pmu_jit_map *map,
                                           const struct pmu_jit_function *function, uint64_t offset,
                                           uint64_t *end)
{
    *end = function->size;
    if (!function->line_count)
        return NULL;
    const struct pmu_jit_line *lines = &map->dump.lines.at[function->first_line];
    size_t rank = PMU_FIRST_WHERE(i, function->line_count, lines[i].offset > offset);
    if (rank < function->line_count)
        *end = lines[rank].offset;
    return rank && lines[rank - 1].file ? &lines[rank - 1] : NULL;
}
