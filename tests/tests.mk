# Tests, linters and benchmarks. Included by the Makefile.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
# Programs that the command-line tests run, such as simulators and writers of test files.
TEST_HELPERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/helpers/*.c))
# Each fuzz target is also built with a plain main that replays its seeds.
FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
FUZZ_REPLAYS := $(patsubst %.c,$(BUILD)/%,$(FUZZ_SOURCES))
SUPPORT := $(BUILD)/libsupport.a
FUZZ_MAIN ?= $(BUILD)/obj/tests/fuzz/replay.o

$(SUPPORT): $(call objects,$(call find,tests/support,*.c))
	$(call show,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT) $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $^ $(LIBRARIES) -lcmocka -o $@

# pmu-rec on a stand-in for the kernel's PMU drivers.
STAND_IN := $(BUILD)/tests/helpers/stand-in-rec
WRAPPED := pmu_machine_init pmu_synthesize_kernel read close sched_getaffinity \
	sched_setaffinity sched_getcpu
TEST_HELPERS += $(STAND_IN)
$(STAND_IN): $(call objects,tools/pmu-rec.c $(wildcard tests/stand_in/*.c)) $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $(WRAPPED:%=-Wl,--wrap=%) $^ $(LIBRARIES) -o $@

$(FUZZ_REPLAYS): $(BUILD)/%: $(BUILD)/obj/%.o $(filter %.o,$(FUZZ_MAIN)) $(SUPPORT) $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $(filter -%,$(FUZZ_MAIN)) $^ $(LIBRARIES) -lcmocka -o $@

.PHONY: test test-programs sanitize check-corpus fuzz fuzzers lint format
test-programs: $(TOOLS) $(UNIT_TESTS) $(TEST_HELPERS) $(FUZZ_REPLAYS)

# ONLY=WORD runs the test files whose paths hold the word.
only = $(if $(ONLY),$(foreach file,$(1),$(if $(findstring $(ONLY),$(file)),$(file))),$(1))

test: $(TOOLS) $(TEST_HELPERS) $(call only,$(UNIT_TESTS)) $(FUZZ_REPLAYS)
	@BUILD=$(BUILD) tests/run $(call only,$(UNIT_TESTS) $(wildcard tests/cli/*.sh))

SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# The tests start the tools thousands of times, and a program at a fixed address starts sooner.
sanitize:
	@$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZERS)' LDFLAGS='$(LDFLAGS) -no-pie' test

# The tests that start threads, under ThreadSanitizer. Its reports go to files, where a test that
# expects a failure cannot hide them.
.PHONY: check-threads thread-tests
check-threads:
	@$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' thread-tests

thread-tests: export TSAN_OPTIONS = log_path=$(abspath $(BUILD))/race
thread-tests: $(TOOLS) $(TEST_HELPERS)
	@rm -f $(BUILD)/race.*
	@BUILD=$(BUILD) tests/run $(call only,$(addprefix tests/cli/,threads.sh rec-sample.sh rec-output.sh)); \
		status=$$?; ! grep -hs '' $(BUILD)/race.* && exit $$status

CORPUS ?= ../shared/corpus
check-corpus: $(TOOLS) $(TEST_HELPERS)
	@BUILD=$(BUILD) CORPUS=$(abspath $(CORPUS)) tests/run $(call only,$(wildcard tests/corpus/*.sh))

# Needs pdflatex with pgfplots, pdftotext and rsvg-convert.
.PHONY: check-typeset
check-typeset: $(TOOLS) $(TEST_HELPERS)
	@BUILD=$(BUILD) CORPUS=$(abspath $(CORPUS)) tests/run $(call only,$(wildcard tests/typeset/*.sh))

# fetch-guest downloads Debian's arm64 packages, once. check-pmu builds the tools against them, and
# runs tests on their kernel under QEMU.
GUEST := $(BUILD)/guest
GUEST_CC ?= aarch64-linux-gnu-gcc
.PHONY: fetch-guest check-pmu
fetch-guest: $(GUEST)/kernel
$(GUEST)/kernel: tests/pmu/fetch.sh
	tests/pmu/fetch.sh $(GUEST)

check-pmu: $(filter fetch-guest,$(MAKECMDGOALS))
	+@[ -n "$$(BUILD=$(BUILD) tests/pmu/boot.sh --missing)" ] || \
		$(MAKE) BUILD=$(GUEST)/cross CC='$(GUEST_CC) --sysroot=$(abspath $(GUEST))/root' \
			CFLAGS='-O1 $(filter -Werror,$(CFLAGS))' CPPFLAGS= LDFLAGS= LDLIBS= all
	@BUILD=$(BUILD) tests/run tests/pmu/boot.sh

.PHONY: bench
bench: $(TOOLS) $(TEST_HELPERS)
	@BUILD=$(BUILD) ONLY='$(ONLY)' tests/bench/run.sh

FUZZ_SECONDS ?= 60
fuzzers: $(call only,$(FUZZ_REPLAYS))
fuzz:
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' \
		FUZZ_MAIN=-fsanitize=fuzzer fuzzers
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(call only,$(FUZZ_SOURCES))

# FILES='a.c b.h' lints only those.
FILES ?= $(call find,libtrace formats tools tests,*.[ch]) $(call find,tests tools,*.sh) \
	$(wildcard man/*.[1-9] tests/run tests/fuzz/run .ci/run)

format:
	@$(if $(filter %.c %.h,$(FILES)),clang-format -i $(filter %.c %.h,$(FILES)))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(BUILD)/obj/%.o
	$(call show,TIDY,$<) clang-tidy --quiet $< -- $(LANGUAGE) $(CPPFLAGS) >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@touch $@

lint: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(FILES))) $(call objects,$(MAINS) $(SOURCES))
	@tests/includes.sh
	@clang-format --dry-run --Werror $(filter %.c %.h,$(FILES)) </dev/null
	@$(if $(filter %.sh %/run,$(FILES)),shellcheck -x $(filter %.sh %/run,$(FILES)))
	@$(if $(filter man/%,$(FILES)),mandoc -T lint -W warning $(filter man/%,$(FILES)))
	@tests/cycles.sh $(call objects,$(MAINS) $(SOURCES))
