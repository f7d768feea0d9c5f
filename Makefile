# Goals: all, setup, demo, test, install, uninstall, dist, clean. See tests/tests.mk for more.
VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g

MAKEFLAGS += --no-builtin-rules --no-print-directory

# The other goals wait for a fresh make, which sees the libraries that setup has installed.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup $(LATER_GOALS)
setup:
	@CC='$(CC)' tools/setup.sh $(if $(filter-out all demo install,$(LATER_GOALS)),tests)
	$(if $(LATER_GOALS),@$(MAKE) -j$$(nproc) $(LATER_GOALS))
$(LATER_GOALS): setup
	@:
else

ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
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

BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
PAGES := $(wildcard man/*.[1-9])
page_path = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

.PHONY: install uninstall dist demo
install: $(TOOLS)
	install -D -t '$(DESTDIR)$(BINDIR)' $(TOOLS)
	@$(foreach page,$(PAGES),install -D -m 644 $(page) '$(call page_path,$(page))' &&) true
	@$(foreach tool,$(notdir $(TOOLS)),\
		install -D -m 644 tools/completion.sh '$(DESTDIR)$(COMPLETIONDIR)/$(tool)' &&) true

uninstall:
	rm -f $(foreach tool,$(notdir $(TOOLS)),'$(DESTDIR)$(BINDIR)/$(tool)' '$(DESTDIR)$(COMPLETIONDIR)/$(tool)')
	@rm -f $(foreach page,$(PAGES),'$(call page_path,$(page))')

DISTRIBUTED := Makefile README.md tools libtrace formats tests testdata man .ci .clang-format .clang-tidy
dist:
	@mkdir -p $(BUILD)
	tar --sort=name --owner=0 --group=0 --numeric-owner --transform 's|^|pmu-$(VERSION)/|S' \
		-czf $(BUILD)/pmu-$(VERSION).tar.gz $(DISTRIBUTED)

demo: $(TOOLS)
	@BUILD='$(BUILD)' CC='$(CC)' tests/demo.sh

-include tests/tests.mk
-include $(call find,$(BUILD)/obj,*.d)

endif
