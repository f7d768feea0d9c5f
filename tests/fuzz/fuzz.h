// A fuzz target NAME_fuzz.c defines this function. Its seeds are in testdata/seeds/NAME/.
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
