# One cmocka program for each file in tests/unit; pytest runs them along with the whole-program tests.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

.PHONY: test test-sanitized
.SECONDARY: $(UNIT_SUPPORT) $(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/obj/tests/unit/%.o)

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/libmprof.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(HOST_LIBS) -lcmocka

test: all $(UNIT_TESTS)
	MPROF_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q $(TESTS)

# Everything but the agent, which has no C library, under ASan and UBSan.
test-sanitized:
	$(MAKE) test BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
