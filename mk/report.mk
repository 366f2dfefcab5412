# The HTML report's page, with its style and scripts put in. Dygraphs draws its chart.
DYGRAPHS ?= /usr/share/javascript/dygraphs
DAEMON_PACKAGES += zlib
REPORT_STYLES = $(DYGRAPHS)/dygraph.min.css proto/report/page.css
REPORT_SCRIPTS = $(DYGRAPHS)/dygraph.min.js $(addprefix proto/report/,parts.js flame.js types.js page.js)

$(BUILD)/report.html: proto/report/page.html $(REPORT_STYLES) $(REPORT_SCRIPTS)
	@mkdir -p $(@D)
	sed -e '/sourceMappingURL/d' $(REPORT_STYLES) > $@.css
	sed -e '/sourceMappingURL/d' $(REPORT_SCRIPTS) > $@.js
	sed -e '/@STYLES@/{r $@.css' -e 'd}' -e '/@SCRIPTS@/{r $@.js' -e 'd}' $< > $@
$(BUILD)/obj/proto/report/html.o: $(BUILD)/report.html
