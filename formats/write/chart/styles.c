#include "formats/write/chart/styles.h"

enum {
    SHADES = 4,
    DARK_SHADE = 1,
};

struct pmu_style pmu_style_of(size_t number)
{
    // Each row has a light, a dark, a pale and a middle shade, and a hatching of its own.
    static const uint32_t fills[][SHADES] = {
        {0x92c3ea, 0xbb4a1c, 0xfaf0c0, 0x57a97b},
        {0xf6b352, 0x3f72b2, 0xe9edf5, 0xb286c9},
        {0xb4d98a, 0x7d6a55, 0xffffff, 0xe0739c},
    };
    // After Okabe and Ito's, which readers with any colour vision tell apart.
    static const uint32_t strokes[] = {0x0072b2, 0xd55e00, 0x009e73, 0x000000,
                                       0xcc79a7, 0xb88000, 0x3a9ad9, 0x777777};
    static const double dashes[SHADES][2] = {{0, 0}, {4, 1.5}, {1, 1.5}, {7, 2}};
    size_t shade = number % SHADES, round = number / SHADES, row = round % PMU_COUNT_OF(fills);
    const double *dash = dashes[(shade + round) % SHADES];
    return (struct pmu_style){
        .fill = fills[row][shade],
        .hatching = (enum pmu_hatching)row,
        .stroke = strokes[number % PMU_COUNT_OF(strokes)],
        .dash = dash[0],
        .gap = dash[1],
        .symbol = (enum pmu_symbol_shape)shade,
        .is_hollow = (shade + round) % 2,
        .tint = number ? 0 : 0.3,
    };
}

uint32_t pmu_ink_of(const struct pmu_mark *mark)
{
    if (mark->style == PMU_NO_STYLE)
        return 0;
    if (mark->kind == PMU_MARK_LABEL && mark->place == PMU_LABEL_INSIDE)
        return mark->style % SHADES == DARK_SHADE ? 0xffffff : 0;
    return pmu_style_of(mark->style).stroke;
}
