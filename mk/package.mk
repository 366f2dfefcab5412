# `make install` and `make deb`, with the manual pages and the shell completion.
PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
DATADIR = $(PREFIX)/share
UNITDIR = $(PREFIX)/lib/systemd/system
ZSHDIR = $(DATADIR)/zsh/site-functions

MANUALS = $(patsubst man/%.scd,$(BUILD)/man/%,$(wildcard man/*.scd))
COMPLETIONS = $(BUILD)/man/gcdump-cli.bash $(BUILD)/man/gcdump-cli.zsh
EXAMPLES = systemd/gcdumpd.conf systemd/gcdumpd.cron systemd/gcdumpd.rules.yml

C_FILES += man/describe.c
tidy: $(BUILD)/tidy/man/describe.ok

.PHONY: manuals install deb
manuals: $(MANUALS) $(COMPLETIONS)

$(BUILD)/man/describe: $(call objects,man/describe.c $(filter-out client/main.c,$(CLIENT_SOURCES)))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLIENT_LIBS)

$(COMPLETIONS) $(BUILD)/man/gcdump-cli.manual: $(BUILD)/man/gcdump-cli.%: $(BUILD)/man/describe
	$< $* > $@

$(BUILD)/man/gcdumpd.options: $(BUILD)/gcdumpd
	@mkdir -p $(@D)
	$< --help | sed -n 's/^  //p' > $@

$(MANUALS): $(BUILD)/man/%: man/%.scd $(BUILD)/man/gcdump-cli.manual $(BUILD)/man/gcdumpd.options
	sed -e '/@COMMANDS@/r $(word 2,$^)' -e '/@OPTIONS@/r $(word 3,$^)' -e '/^@.*@$$/d' $< | scdoc > $@.new
	mv $@.new $@

# The daemon stands beside the client, which starts it from there.
install: all manuals
	install -D -t "$(DESTDIR)$(BINDIR)" $(BUILD)/gcdumpd $(BUILD)/gcdump-cli
	for page in $(MANUALS); do install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man$${page##*.}" $$page || exit; done
	install -D -m 644 $(BUILD)/man/gcdump-cli.bash "$(DESTDIR)$(DATADIR)/bash-completion/completions/gcdump-cli"
	install -D -m 644 $(BUILD)/man/gcdump-cli.zsh "$(DESTDIR)$(ZSHDIR)/_gcdump-cli"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/gcdumpd/examples" $(EXAMPLES)
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" systemd/*.socket systemd/*.timer
	for unit in gcdumpd.service gcdump-collect@.service; do \
		sed 's|@BINDIR@|$(BINDIR)|' systemd/$$unit.in | install -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$$unit" || exit; \
	done
	install -D -m 644 systemd/gcdumpd.sysusers "$(DESTDIR)$(PREFIX)/lib/sysusers.d/gcdumpd.conf"
	install -D -m 644 systemd/gcdumpd.tmpfiles "$(DESTDIR)$(PREFIX)/lib/tmpfiles.d/gcdumpd.conf"

# In a copy of the sources, as the package is built with Debian's flags. It lands in $(BUILD)/deb.
deb:
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/gcdumpd
	cp -a $(filter-out build tests $(BUILD),$(wildcard *)) $(BUILD)/deb/gcdumpd
	cd $(BUILD)/deb/gcdumpd && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign --no-pre-clean
