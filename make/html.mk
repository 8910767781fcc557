# The HTML report's page is built into mprof as three strings. Its scripts are joined, with main.js last.
PAGE := report/html/page
PAGE_SCRIPTS := $(filter-out $(PAGE)/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js
GENERATED_OBJECTS += $(BUILD)/generated/html_page.o

# $(call c_string,NAME,FILES)
c_string = echo 'const unsigned char $(1)[] = {'; cat $(2) | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; echo '0};'

$(BUILD)/generated/html_page.c: $(PAGE) $(PAGE)/body.html $(PAGE)/style.css $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	@echo "  EMBED $(PAGE)"
	@{ $(call c_string,html_page_body,$(PAGE)/body.html); $(call c_string,html_page_style,$(PAGE)/style.css); \
		$(call c_string,html_page_script,$(PAGE_SCRIPTS)); } >$@

$(BUILD)/generated/html_page.o: $(BUILD)/generated/html_page.c
	@$(CC) $(CFLAGS) -c -o $@ $<

# Debian keeps these tools' modules where only its own node looks.
.PHONY: lint-script
lint: lint-script
lint-script: export NODE_PATH := /usr/share/nodejs:/usr/lib/nodejs
lint-script:
	eslint --max-warnings 0 --format unix $(PAGE)
	tsc --project $(PAGE)
