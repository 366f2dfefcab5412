# The benchmarks of `gc` compare it with the TraceEvent library, from NuGet.
bench: build/trace-event-peer/.built

build/trace-event-peer/.built: $(wildcard tests/benchmark/TraceEventPeer/*)
	dotnet build tests/benchmark/TraceEventPeer -c Release -o $(@D) --artifacts-path $(@D)/.artifacts \
		--disable-build-servers --nologo -v quiet
	touch $@
