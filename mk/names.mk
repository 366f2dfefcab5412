# NativeAOT compiles only when it publishes.
build/apps/NativeApp/.built: $(wildcard tests/apps/NativeApp/*.cs*) tests/apps/SampleApp/Shop.cs
	dotnet publish tests/apps/NativeApp -c Release -o $(@D) --artifacts-path build/apps/.artifacts/NativeApp \
		--disable-build-servers --nologo -v quiet
	touch $@
