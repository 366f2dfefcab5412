# Format, lint and analyser checks. Every warning is an error.
C_FILES = $(sort $(shell find base heap proto store daemon client tests -name '*.[ch]' 2>/dev/null))
SHELL_SCRIPTS = $(shell grep -rlE '^#!.*(/| )(ba)?sh$$' .ci scripts tests debian 2>/dev/null)
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint format tidy
lint: tidy
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SHELL_SCRIPTS)
	flake8 tests
	mypy --strict --cache-dir $(BUILD)/mypy tests/support tests/benchmark
	scripts/check-layers

format:
	clang-format -i $(C_FILES)

tidy: $(TIDY_STAMPS)

# The object file stands for the source and every header that it includes.
$(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $*.c -- $(PROJECT_FLAGS) > $@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@
