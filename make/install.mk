# mprof finds its agent at ../lib/mprof from its own folder, so an installed tree can be moved.
PREFIX ?= /usr/local
# Python's memory_profiler and Mercury each have an mprof too: `make install NAME=other` gives way to them.
# It is not taken from the environment, where NAME often means something else.
NAME := mprof

TREE = $(DESTDIR)$(PREFIX)
MANUAL_PAGES := $(notdir $(wildcard man/*.[1-9]))
BASH_COMPLETION = share/bash-completion/completions/$(NAME)
ZSH_FUNCTIONS = share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
installed_page = share/man/man$(subst .,,$(suffix $(1)))/$(1:mprof%=$(NAME)%)
INSTALLED = bin/$(NAME) lib/mprof/$(notdir $(AGENT)) include/mprof.h $(BASH_COMPLETION) $(ZSH_FUNCTIONS)/_$(NAME) \
	$(foreach page,$(MANUAL_PAGES),$(call installed_page,$(page)))

# Titles, references and commands to type take the name; the product, its files and its header keep theirs.
COMMAND_NAMES := $(patsubst mprof-%.1,%,$(filter mprof-%.1,$(MANUAL_PAGES)))
RENAME_IN_PAGE = sed -E -e 's/^\.Dt MPROF/.Dt \U$(NAME)/' -e 's/^\.((It )?(Nm|Xr)) mprof/.\1 $(NAME)/' \
	$(foreach command,$(COMMAND_NAMES),-e 's/\bmprof $(command)\b/$(NAME) $(command)/g')
RENAME_IN_SCRIPT = sed 's/mprof/$(NAME)/g'

# $(call install_filtered,FILTER,SOURCE,DESTINATION)
define install_filtered
@$(1) $(2) | install -D -m 644 /dev/stdin "$(TREE)/$(3)"

endef

.PHONY: install uninstall deb
install: all
	install -D $(BUILD)/mprof "$(TREE)/bin/$(NAME)"
	install -D -m 644 -t "$(TREE)/lib/mprof" $(AGENT)
	install -D -m 644 -t "$(TREE)/include" include/mprof.h
	$(call install_filtered,$(RENAME_IN_SCRIPT),completion/mprof.bash,$(BASH_COMPLETION))
	$(call install_filtered,$(RENAME_IN_SCRIPT),completion/mprof.zsh,$(ZSH_FUNCTIONS)/_$(NAME))
	$(foreach page,$(MANUAL_PAGES),$(call install_filtered,$(RENAME_IN_PAGE),man/$(page),$(call installed_page,$(page))))

uninstall:
	@for file in $(INSTALLED); do rm -fv "$(TREE)/$$file"; done
	@[ ! -d "$(TREE)/lib/mprof" ] || rmdir --ignore-fail-on-non-empty "$(TREE)/lib/mprof"

deb: all
	rm -rf $(BUILD)/deb
	umask 022 && $(MAKE) --assume-old=all install DESTDIR=$(BUILD)/deb/debian/mprof PREFIX=/usr
	sh packaging/deb.sh $(BUILD)/deb $(VERSION)
