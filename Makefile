# Goals: all, setup, demo, test, install, uninstall, dist, clean. See tests/tests.mk for more.
VERSION := 0.2.0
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

ZYDIS_LIBS := -lZydis
PFM_LIBS := -lpfm
IPT_LIBS := -lipt
TRACEEVENT_LIBS := -ltraceevent
NCURSES_LIBS := -lncursesw -ltinfo

# An optional library is used if a program that takes the newest of the functions that we call
# compiles and links. WITH_ZYDIS=0 and the like leave it out, and WITH_ZYDIS=1 insists on it.
# $(call links,HEADER,FUNCTION,LIBRARIES) is 1 or 0.
links = $(shell echo 'int main(void) { void *volatile used = (void *)$(2); return !used; }' | \
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -w -include $(1) -x c - -x none $(3) $(LDLIBS) \
	-o /dev/null >/dev/null 2>&1 && echo 1 || echo 0)
ifndef WITH_ZYDIS
WITH_ZYDIS := $(call links,Zydis/Zydis.h,ZydisDecoderDecodeFull,$(ZYDIS_LIBS))
endif
ifndef WITH_PFM
WITH_PFM := $(call links,perfmon/pfmlib_perf_event.h,pfm_get_os_event_encoding,$(PFM_LIBS))
endif
ifndef WITH_IPT
WITH_IPT := $(call links,intel-pt.h,pt_qry_event,$(IPT_LIBS))
endif
ifndef WITH_TRACEEVENT
WITH_TRACEEVENT := $(call links,traceevent/event-parse.h,tep_print_field_content,$(TRACEEVENT_LIBS))
endif
ifndef WITH_NCURSES
WITH_NCURSES := $(call links,curses.h,set_escdelay,$(NCURSES_LIBS))
endif
if_on = $(if $(filter 1,$(1)),$(2))

DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPMU_VERSION='"$(VERSION)"' \
	-DPMU_WITH_ZYDIS=$(WITH_ZYDIS) -DPMU_WITH_PFM=$(WITH_PFM) -DPMU_WITH_IPT=$(WITH_IPT) \
	-DPMU_WITH_NCURSES=$(WITH_NCURSES) -DPMU_WITH_TRACEEVENT=$(WITH_TRACEEVENT)
LANGUAGE := -std=gnu11 -iquote . $(DEFINES) $(WARNINGS)
COMPILE := $(CC) $(LANGUAGE) -pthread -fno-strict-aliasing -ftree-vectorize -ffp-contract=off \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
# musl gives a thread 128 KiB of stack unless it is told more, and libdw needs more.
# The child of pmu_bare_fork() lacks the memory that binding a symbol lazily needs.
LINK := $(CC) -pthread $(CFLAGS) -Wl,--gc-sections,--as-needed,-z,stack-size=0x800000 $(LDFLAGS) \
	-Wl,-z,now
LIBRARIES := -ldw -lelf -lcapstone -liberty -ljansson -lzstd -lz -llzma -lxxhash -lutf8proc -lm \
	$(call if_on,$(WITH_ZYDIS),$(ZYDIS_LIBS)) $(call if_on,$(WITH_PFM),$(PFM_LIBS)) \
	$(call if_on,$(WITH_IPT),$(IPT_LIBS)) $(call if_on,$(WITH_NCURSES),$(NCURSES_LIBS)) \
	$(call if_on,$(WITH_TRACEEVENT),$(TRACEEVENT_LIBS)) $(LDLIBS)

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
