# Unit tests (cmocka, under ASan and UBSan), the sample apps, and live tests (pytest, driving the real programs).
PYTHON ?= /usr/bin/python3
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT = $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
APPS = $(patsubst tests/apps/%/,build/apps/%/.built,$(dir $(wildcard tests/apps/*/*.csproj)))
APPS_IF_BUILDABLE = $(if $(wildcard $(dir $(realpath $(shell command -v dotnet)))sdk/10.*),apps)

.PHONY: test test-programs unit-tests unit-test run-unit-tests live-test apps sanitized
test: unit-test fuzz-replay live-test

test-programs: $(APPS_IF_BUILDABLE)
	$(MAKE) BUILD=build/sanitized CFLAGS='$(SANITIZE)' unit-tests

unit-tests: $(UNIT_TESTS)

# UNIT=test_name runs one.
unit-test:
	$(MAKE) BUILD=build/sanitized CFLAGS='$(SANITIZE)' run-unit-tests

# The programs themselves under the sanitizers: GCDUMPD_BUILD=build/sanitized points the live tests at them.
sanitized:
	$(MAKE) BUILD=build/sanitized CFLAGS='$(SANITIZE)' all

run-unit-tests: $(if $(UNIT),$(BUILD)/tests/$(UNIT),$(UNIT_TESTS))
	@set -e; for test in $^; do $$test; done

$(BUILD)/libgcdumpd.a: $(call objects,$(filter-out %/main.c,$(sort $(DAEMON_SOURCES) $(CLIENT_SOURCES))))
	rm -f $@ && $(AR) qcs $@ $^

.SECONDARY:
$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/libgcdumpd.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS) $(CLIENT_LIBS) $(shell pkg-config --libs cmocka)

apps: $(APPS)

.SECONDEXPANSION:
build/apps/%/.built: $$(wildcard tests/apps/%/*.cs tests/apps/%/*.csproj) tests/apps/Directory.Build.props
	dotnet build tests/apps/$* -c Release -o $(@D) --artifacts-path build/apps/.artifacts/$* \
		--disable-build-servers --nologo -v quiet
	touch $@

# The tests mostly wait, so three files run at a time.
live-test: all $(APPS_IF_BUILDABLE)
	$(PYTHON) -m pytest --numprocesses 3 --dist loadfile $(PYTEST_FLAGS)
