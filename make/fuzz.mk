# `make fuzz` gives each parser FUZZ_SECONDS of libFuzzer under ASan and UBSan. FUZZ_PARSERS picks some.
FUZZ_SECONDS ?= 30
FUZZ_PARSERS ?= $$(ls seeds)
FUZZ_BUILD := $(BUILD)/fuzz

.PHONY: fuzz
fuzz:
	$(MAKE) $(FUZZ_BUILD)/fuzzer BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	PYTHON=$(PYTHON) sh tests/fuzz/prepare.sh $(FUZZ_BUILD)/work
	cd $(FUZZ_BUILD)/work && for parser in $(FUZZ_PARSERS); do \
		echo "  FUZZ $$parser"; mkdir -p corpus/$$parser; \
		G_SLICE=always-malloc ../fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=1024 \
			-verbosity=0 -print_funcs=0 -print_final_stats=1 corpus/$$parser seeds/$$parser || exit; \
	done

# The readers and the model need nothing from the rest of mprof.
$(BUILD)/fuzzer: $(BUILD)/obj/tests/fuzz/fuzz_formats.o $(filter $(BUILD)/obj/profiler/%,$(OBJECTS)) \
		$(BUILD)/obj/pprof.pb-c.o
	$(CC) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(HOST_LIBS)
