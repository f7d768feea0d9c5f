// Shorthand for the files that define layouts.
#pragma once

#include "libtrace/stream/layouts.h"

// A member's place in its list is its column id, so new members go at the end.
#define PLACE(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)
#define NUMBER(type, member) \
    {                        \
        PLACE(type, member)  \
    }
#define ID(type, member, dictionary)                   \
    {                                                  \
        PLACE(type, member), .refers_to = (dictionary) \
    }
#define AT_MOST(type, member, greatest)              \
    {                                                \
        PLACE(type, member), .limit = (greatest) + 1 \
    }
#define SKIPPABLE(type, member)                   \
    {                                             \
        PLACE(type, member), .is_skippable = true \
    }
#define SKIPPABLE_ID(type, member, dictionary)                               \
    {                                                                        \
        PLACE(type, member), .is_skippable = true, .refers_to = (dictionary) \
    }
#define BYTES(type, member)                  \
    {                                        \
        PLACE(type, member), .is_span = true \
    }

#define ROWS(chunk, type, members) chunk, sizeof(struct type), members, PMU_COUNT_OF(members)
