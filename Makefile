# make            builds build/ubound, and installs nothing
# make test       installs missing packages, then runs the tests
# make demo       installs missing packages, then measures a small program
# make campaign   checks on a few real and generated programs that they do not notice ubound
# make fuzz       runs each fuzzer for FUZZ_SECONDS; make fuzz/NAME runs one
# make test-slurm runs a sweep on a private Slurm, which it starts and stops; needs root
# make install    honours PREFIX and DESTDIR, as does make uninstall
# make deb        writes build/ubound_VERSION_ARCHITECTURE.deb
# make dist       installs missing packages, then writes build/ubound-VERSION-linux-x86_64.tar.gz,
#                 whose program needs no library; make dist-libraries packs the source of those in it
# make dist-source writes build/ubound-VERSION.tar.gz
# make lint       runs clang-format, clang-tidy, shellcheck, flake8 and mypy

VERSION = 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 600
ifndef LLVM_CONFIG
LLVM_CONFIG := $(shell .ci/find-llvm)
endif

# These goals need no library, or install the packages and then start make again.
GOALS_WITHOUT_LIBRARIES = test test-slurm demo dist dist-libraries dist-source uninstall clean
ifneq ($(filter-out $(GOALS_WITHOUT_LIBRARIES),$(or $(MAKECMDGOALS),all)),)
MISSING := $(shell LLVM_CONFIG='$(LLVM_CONFIG)' CC='$(CC)' CXX='$(CXX)' CPPFLAGS='$(CPPFLAGS)' \
	LDFLAGS='$(LDFLAGS)' .ci/packages explain build)
ifneq ($(MISSING),)
$(error $(MISSING))
endif
MODULES = glib-2.0 libdw jansson gsl papi libzstd zlib
MODULE_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MODULES)))
LLVM_INCLUDES := $(shell $(LLVM_CONFIG) --includedir)
# LLVM is linked statically where it can be, because it is slow to load, and libbfd because its
# shared library changes its name with every release. The others load in under a millisecond each.
LLVM_LINKING := $(if $(wildcard $(shell $(LLVM_CONFIG) --libdir)/libLLVMMC.a),static,shared)
SFRAME := $(shell $(CC) $(LDFLAGS) -shared -o /dev/null -l:libsframe.a 2>/dev/null && echo -l:libsframe.a)
OWN_LIBS := $(shell $(LLVM_CONFIG) --ldflags --link-$(LLVM_LINKING) --libs x86desc x86disassembler \
	x86info aarch64desc aarch64disassembler aarch64info aarch64asmparser) \
	-l:libbfd.a $(SFRAME) -liberty
CXX_ARCHIVE := $(if $(filter static,$(LLVM_LINKING)),$(wildcard $(shell $(CXX) -print-file-name=libstdc++.a)))
SYSTEM_LIBS := -Wl,--gc-sections \
	$(filter -ltinfo,$(shell $(LLVM_CONFIG) --link-$(LLVM_LINKING) --system-libs)) -lstdc++ -lm -ldl -pthread
LIBS := $(OWN_LIBS) $(shell pkg-config --libs $(MODULES)) $(SYSTEM_LIBS)
endif

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
UB_CFLAGS = -std=c17 $(WARNINGS) -D_GNU_SOURCE -DUB_VERSION='"$(VERSION)"' -I. -Iinclude \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	$(MODULE_FLAGS)
UB_CXXFLAGS = -std=c++17 -fno-exceptions -Wall -Wextra -I. -Iinclude -isystem $(LLVM_INCLUDES)
TEST_PATHS = -DUB_TEST_PROGRAM='"$(abspath $(BUILD))/ubound"' \
	-DUB_TEST_FIXTURES='"$(CURDIR)/tests/fixtures"'
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

MAIN = runner/cli/main.c
STATIC_LINK = runner/cli/static_link.c
OTHER_HOST := $(if $(filter aarch64%,$(shell $(CC) -dumpmachine)),x86,aarch64)
OF_OTHER_HOST = %_$(OTHER_HOST).c %_$(OTHER_HOST).S
SOURCES := $(filter-out $(MAIN) $(STATIC_LINK) $(OF_OTHER_HOST),$(wildcard patcher/*.c patcher/*/*.c patcher/*/*.cpp \
	runner/*/*.c runner/*/*.S))
TEST_SOURCES := $(wildcard tests/test_*.c)
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
TESTS = $(TEST_SOURCES:%.c=$(BUILD)/%)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
FUZZERS = $(FUZZ_SOURCES:%.c=$(BUILD)/%)
FUZZ_GOALS = $(FUZZ_SOURCES:tests/%.c=%)
objects = $(1:%=$(BUILD)/%.o)

.PHONY: all test test-programs run-tests campaign demo install uninstall deb clean
.PHONY: test-slurm dist dist-archive dist-libraries dist-source try-archive
.PHONY: fuzz fuzzers $(FUZZ_GOALS)
.PHONY: lint check-format check-tidy check-scripts check-python-style check-python-types
.DELETE_ON_ERROR:

all: $(BUILD)/ubound

# Relocating LLVM's tables and loading the C++ library would take nearly half of the time to start.
$(BUILD)/ubound: $(call objects,$(MAIN)) $(BUILD)/libubound.a
	$(CC) $(CFLAGS) -no-pie $(LDFLAGS) $^ $(patsubst -lstdc++,$(or $(CXX_ARCHIVE),-lstdc++),$(LIBS)) -o $@

$(BUILD)/static/ubound: $(call objects,$(MAIN) $(STATIC_LINK)) $(BUILD)/libubound.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -Wl,--wrap=dlopen,--wrap=dlerror,--trace $^ $(OWN_LIBS) \
		$(shell pkg-config --static --libs $(MODULES)) $(SYSTEM_LIBS) -o $@ >$@.inputs

$(TESTS): %: %.c.o $(call objects,$(SUPPORT_SOURCES)) $(BUILD)/libubound.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(FUZZERS): %: %.c.o $(BUILD)/libubound.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/libubound.a: $(call objects,$(SOURCES))
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(UB_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.S.o: %.S
	@mkdir -p $(@D)
	$(CC) -I. -Iinclude -Wa,--noexecstack $(CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(UB_CXXFLAGS) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

# It is built anew for another LLVM.
LLVM_STAMP = $(BUILD)/llvm$(subst /,_,$(LLVM_INCLUDES))
$(LLVM_STAMP):
	@mkdir -p $(@D) && rm -f $(BUILD)/llvm_* && touch $@
$(call objects,patcher/mc/mc.cpp): $(LLVM_STAMP)

$(call objects,$(MAIN)): Makefile
$(call objects,runner/html/assets.S): runner/html/html.css runner/html/html.js
$(call objects,$(SUPPORT_SOURCES)): UB_CFLAGS += $(TEST_PATHS)
-include $(patsubst %,$(BUILD)/%.d,$(MAIN) $(SOURCES) $(TEST_SOURCES) $(SUPPORT_SOURCES) \
	$(FUZZ_SOURCES))

test:
	@.ci/packages install build test
	@$(MAKE) --no-print-directory $(ALL_CORES) run-tests

test-programs: $(BUILD)/ubound $(TESTS)

run-tests: test-programs
	@tests/run $(TESTS)

test-slurm:
	@.ci/packages install build slurm
	@$(MAKE) --no-print-directory --silent $(ALL_CORES) all
	@tests/slurm/run $(BUILD)/ubound

# The first 18 seeds are one of each kind, and each makes four runs.
campaign: $(BUILD)/ubound
	@bench/campaign --jobs 2 $< 0 72

FUZZ_FLAGS = -w -O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

fuzz: $(FUZZ_GOALS)

fuzzers:
	@$(MAKE) --no-print-directory $(ALL_CORES) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' \
		$(FUZZERS:$(BUILD)/%=$(BUILD)/fuzz/%)

$(FUZZ_GOALS): fuzz/%: fuzzers
	@tests/fuzz/run $(BUILD)/fuzz/tests/fuzz/$* $(FUZZ_SECONDS)

demo:
	@.ci/packages install build
	@$(MAKE) --no-print-directory --silent $(ALL_CORES) all
	@bench/demo/run $(BUILD)/ubound $(BUILD)/demo

COMPLETION = share/bash-completion/completions/ubound

define install_under
install -D -m 755 $< "$(1)/bin/ubound"
install -D -m 644 docs/ubound.1 "$(1)/share/man/man1/ubound.1"
install -D -m 644 runner/cli/completion.bash "$(1)/$(COMPLETION)"
endef

install: $(BUILD)/ubound
	$(call install_under,$(DESTDIR)$(PREFIX))

uninstall:
	rm -f $(foreach file,bin/ubound share/man/man1/ubound.1 $(COMPLETION),"$(DESTDIR)$(PREFIX)/$(file)")

deb: $(BUILD)/ubound
	rm -rf $(BUILD)/deb
	$(call install_under,$(BUILD)/deb/usr)
	.ci/deb $(BUILD)/deb $(VERSION) $(BUILD)

DISTRIBUTED = Makefile README.md CHANGELOG.md LICENSE .ci .clang-format .clang-tidy .gitignore \
	patcher runner include bench tests docs

ARCHIVE = $(BUILD)/ubound-$(VERSION)-linux-x86_64

dist:
	@.ci/packages install build dist
	@$(MAKE) --no-print-directory $(ALL_CORES) dist-archive

dist-archive: $(BUILD)/static/ubound dist-source
	rm -rf $(ARCHIVE)
	$(call install_under,$(ARCHIVE))
	mkdir -p $(ARCHIVE)/share/ubound
	cd bench/demo && $(CC) -O3 -g -static -fdebug-prefix-map=$(CURDIR)/= main.c kernels.c \
		-o $(abspath $(ARCHIVE))/share/ubound/demo
	.ci/dist $(ARCHIVE) $<.inputs $(BUILD)/ubound-$(VERSION).tar.gz

dist-libraries: dist
	.ci/dist-libraries $(ARCHIVE)/share/doc/ubound/libraries.txt $(BUILD)/ubound-$(VERSION)-libraries.tar

try-archive: dist
	@tests/try-archive $(ARCHIVE).tar.gz

dist-source:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/ubound-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ --transform 's,^,ubound-$(VERSION)/,S' $(DISTRIBUTED)

clean:
	rm -rf $(BUILD)

CODE := $(sort $(shell find patcher runner include tests bench -name '*.[ch]' -o -name '*.cpp'))
TIDY_GOALS = $(addprefix tidy/,$(filter-out %.h,$(CODE)))
.PHONY: $(TIDY_GOALS)

lint: check-format check-tidy check-scripts check-python-style check-python-types

check-format:
	@clang-format --dry-run --Werror $(CODE)

check-tidy: $(TIDY_GOALS)

$(TIDY_GOALS): tidy/%:
	@clang-tidy --quiet $* -- -fno-caret-diagnostics \
		$(if $(filter %.cpp,$*),$(UB_CXXFLAGS),$(UB_CFLAGS) $(TEST_PATHS))

tidy/bench/parallel/%: UB_CFLAGS += -fopenmp $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
tidy/%_aarch64.c: UB_CFLAGS += --target=aarch64-linux-gnu
tidy/tests/%.cpp: UB_CXXFLAGS += -fexceptions

check-scripts:
	@grep -rlZ '^#!/usr/bin/env bash' .ci runner tests bench | xargs -0 shellcheck

# Add each new Python file. The other benchmark scripts are not checked.
PYTHON = bench/applications bench/campaign bench/common.py bench/diff-noise bench/try-gains \
	bench/compare-accuracy bench/twin-model \
	$(wildcard bench/campaign_parts/*.py bench/programs/*.py)

check-python-style:
	@flake8 --max-line-length 100 $(PYTHON)

check-python-types:
	@mypy --strict --scripts-are-modules --cache-dir $(BUILD)/mypy $(filter-out tests/%,$(PYTHON))
