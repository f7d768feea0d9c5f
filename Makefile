# make [all] | test | demo | install, and for contributors: lint, sanitize, check-corpus, fuzz, bench.
VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

ifeq ($(filter -j%,$(MAKEFLAGS))$(filter clean setup,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wpointer-arith -Wwrite-strings \
	-Wno-missing-field-initializers

# An optional library is used if its header is found. WITH_ZYDIS=0 and the like leave it out.
has_header = $(shell $(CC) $(CPPFLAGS) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo 1 || echo 0)
ifndef WITH_ZYDIS
WITH_ZYDIS := $(call has_header,Zydis/Zydis.h)
endif
ifndef WITH_PFM
WITH_PFM := $(call has_header,perfmon/pfmlib.h)
endif
ifndef WITH_IPT
WITH_IPT := $(call has_header,intel-pt.h)
endif
ifndef WITH_NCURSES
WITH_NCURSES := $(call has_header,curses.h)
endif
if_on = $(if $(filter 1,$(1)),$(2))

DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPMU_VERSION='"$(VERSION)"' \
	-DPMU_WITH_ZYDIS=$(WITH_ZYDIS) -DPMU_WITH_PFM=$(WITH_PFM) -DPMU_WITH_IPT=$(WITH_IPT) \
	-DPMU_WITH_NCURSES=$(WITH_NCURSES)
LANGUAGE := -std=gnu11 -iquote . $(DEFINES) $(WARNINGS)
COMPILE := $(CC) $(LANGUAGE) -pthread -fno-strict-aliasing -ftree-vectorize -ffp-contract=off \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
LINK := $(CC) -pthread $(CFLAGS) -Wl,--gc-sections,--as-needed $(LDFLAGS)
LIBRARIES := -ldw -lelf -lcapstone -liberty -ljansson -lzstd -lz -lxxhash -lm \
	$(call if_on,$(WITH_ZYDIS),-lZydis) $(call if_on,$(WITH_PFM),-lpfm) \
	$(call if_on,$(WITH_IPT),-lipt) $(call if_on,$(WITH_NCURSES),-lncursesw -ltinfo) $(LDLIBS)

find = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

MAINS := $(wildcard tools/pmu-*.c)
TOOLS := $(patsubst tools/%.c,$(BUILD)/bin/%,$(MAINS))
SOURCES := $(filter-out $(MAINS),$(call find,libtrace formats tools,*.c))
ARCHIVE := $(BUILD)/libpmu.a

.PHONY: all clean
all: $(TOOLS)

clean:
	rm -rf $(BUILD)

# This file changes when the flags do, and then everything is built again.
SETTINGS := $(BUILD)/settings
$(SETTINGS): export TEXT = $(COMPILE) $(LINK) $(LIBRARIES)
$(SETTINGS): always
	@mkdir -p $(@D)
	@echo "$$TEXT" | cmp -s - $@ || echo "$$TEXT" >$@
.PHONY: always

# V=1 shows whole commands.
show = @mkdir -p $(@D); $(if $(V),set -x,echo '  $(1) $(2)');

$(BUILD)/obj/%.o: %.c $(SETTINGS)
	$(call show,CC,$<) $(COMPILE) -MMD -MP -c $< -o $@

# Metric and event definitions are compiled in by the assembler, which reports no dependencies.
$(call objects,$(wildcard formats/metrics/builtin.c)): $(call find,formats,*.metrics)

$(ARCHIVE): $(call objects,$(SOURCES))
	$(call show,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $^ $(LIBRARIES) -o $@

-include tests/tests.mk
-include $(call find,$(BUILD)/obj,*.d)
