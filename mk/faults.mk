# The daemon with tests/faults/inject.c, for tests/live/test_faults.py.
live-test test-programs: $(BUILD)/gcdumpd-faulty

$(BUILD)/gcdumpd-faulty: $(call objects,$(DAEMON_SOURCES) tests/faults/inject.c)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=getgrnam,--wrap=getpwuid_r -o $@ $^ $(DAEMON_LIBS)
