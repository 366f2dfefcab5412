# `make fuzz` runs each libFuzzer target (FUZZ=name for one) under ASan and UBSan; it needs clang and libclang-rt-dev.
# `make fuzz-replay`, which the tests include, runs their corpora once, and needs neither.
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
# The caps turn a small input that claims much into a finding.
FUZZ_FLAGS = -max_len=32768 -timeout=10 -malloc_limit_mb=256 -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1
FUZZ_PARTS = $(BUILD)/obj/tests/fuzz/target.o $(BUILD)/libgcdumpd.a

.PHONY: fuzz fuzz-replay run-fuzzers run-replays
fuzz:
	$(MAKE) BUILD=build/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' run-fuzzers

fuzz-replay:
	$(MAKE) BUILD=build/sanitized CFLAGS='$(SANITIZE)' run-replays

run-fuzzers: $(FUZZ:%=$(BUILD)/fuzz_%) $(FUZZ:%=$(BUILD)/corpus/%)
	@set -e; for name in $(FUZZ); do \
		$(BUILD)/fuzz_$$name $(FUZZ_FLAGS) -artifact_prefix=$(BUILD)/$$name- $(BUILD)/corpus/$$name; done

run-replays: $(FUZZ:%=$(BUILD)/replay_%) $(FUZZ:%=$(BUILD)/corpus/%)
	@set -e; for name in $(FUZZ); do \
		ASAN_OPTIONS=max_allocation_size_mb=256 $(BUILD)/replay_$$name $(BUILD)/corpus/$$name/*; done

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(FUZZ_PARTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/replay_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/tests/fuzz/replay.o $(FUZZ_PARTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/corpus/%: tests/fuzz/corpus/%.tar.xz
	mkdir -p $@ && tar -xf $< -C $@ && touch $@
