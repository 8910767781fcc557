# `make demo` profiles examples/wordcount.c. docs/tutorial.md goes on from there, editing the copy in $(DEMO).
DEMO := $(BUILD)/demo

.PHONY: demo
demo: all
	@mkdir -p $(DEMO)
	@cp examples/wordcount.c $(DEMO)
	@yes "$$(cat examples/wordcount.txt)" 2>/dev/null | head -n 50000 >$(DEMO)/input.txt
	cd $(DEMO) && gcc -O2 -g wordcount.c -o wordcount
	cd $(DEMO) && ../mprof run -q ./wordcount <input.txt
	cd $(DEMO) && MPROF_PAGER=cat ../mprof report --call-graph --brief --top=3
	@echo
	@echo "The profile is $(DEMO)/mprof.out. docs/tutorial.md uses it to make this program faster."
