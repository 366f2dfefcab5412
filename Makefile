# `make` builds build/gcdumpd and build/gcdump-cli. The other targets are in mk/.
VERSION = 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS = -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla \
	-Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers -Wno-format-truncation -Wno-unknown-warning-option
CLIENT_PACKAGES = jansson smartcols
DAEMON_PACKAGES = jansson libevent_core sqlite3 libzstd libcap libseccomp
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(shell pkg-config --cflags $(CLIENT_PACKAGES) $(DAEMON_PACKAGES)))$(PACKAGE_CFLAGS)
PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -DGCDUMPD_VERSION='"$(VERSION)"' -DBUILD_DIR='"$(BUILD)"' -I. -pthread \
	$(PACKAGE_CFLAGS) $(WARNINGS)
CLIENT_LIBS = $(shell pkg-config --libs $(CLIENT_PACKAGES)) -lm
DAEMON_LIBS = $(shell pkg-config --libs $(DAEMON_PACKAGES)) -lm -pthread

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CLIENT_SOURCES := $(call sources,base client) proto/control.c
DAEMON_SOURCES := $(call sources,base heap proto store daemon)

.PHONY: all clean
all: $(BUILD)/gcdumpd $(BUILD)/gcdump-cli

$(BUILD)/gcdumpd: $(call objects,$(DAEMON_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/gcdump-cli: $(call objects,$(CLIENT_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLIENT_LIBS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Schema version N is the files store/schema/N-*.sql, in order.
$(BUILD)/schema-%.sql: $(wildcard store/schema/*.sql)
	@mkdir -p $(@D)
	cat $(sort $(wildcard store/schema/$*-*.sql)) > $@
$(BUILD)/obj/store/schema.o: $(BUILD)/schema-1.sql

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
