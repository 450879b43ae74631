LLVM_CONFIG ?= llvm-config-19
BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
PACKAGES = glib-2.0 libdw jansson gsl papi
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
UB_CPPFLAGS := -D_GNU_SOURCE -I. -Iinclude $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LIBS := $(shell $(LLVM_CONFIG) --ldflags --link-static --libs x86desc x86disassembler x86info) \
	-l:libbfd.a -l:libsframe.a -liberty $(shell pkg-config --libs $(PACKAGES)) -Wl,--gc-sections -lstdc++ -lz -lzstd -lm
SOURCES = $(wildcard patcher/*.c patcher/*/*.c patcher/*/*.cpp runner/*/*.c)
OBJECTS = $(SOURCES:%=$(BUILD)/%.o)

$(BUILD)/ubound: $(OBJECTS)
	$(CC) $(CFLAGS) $^ $(LIBS) -o $@
$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c17 $(WARNINGS) $(UB_CPPFLAGS) $(CFLAGS) -MMD -c $< -o $@
$(BUILD)/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -fno-exceptions -Wall -Wextra -I. -isystem $(shell $(LLVM_CONFIG) --includedir) $(CXXFLAGS) -MMD -c $< -o $@
-include $(OBJECTS:.o=.d)
