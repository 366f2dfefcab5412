# `make bench` runs every benchmark; BENCH="collect leaks.chain" runs some. Leave the machine otherwise idle.
.PHONY: bench
bench: all apps $(BUILD)/drain
	scripts/install-runtimes 3 5 6 7 8 9 sdk-8 powershell powershell-8 peer counters trace
	PYTHONPATH=tests/support $(PYTHON) tests/benchmark/run.py $(BENCH)

$(BUILD)/drain: $(call objects,tests/benchmark/drain.c proto/ipc.c $(call sources,base))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLIENT_LIBS) -pthread
