# The C code for the profile file's messages.
PPROF_CODE := $(BUILD)/generated/pprof.pb-c
GENERATED_HEADERS += $(PPROF_CODE).h
GENERATED_OBJECTS += $(BUILD)/obj/pprof.pb-c.o

$(PPROF_CODE).c $(PPROF_CODE).h &: profiler/formats/pprof/pprof.proto
	@mkdir -p $(@D)
	@echo "  PROTOC $<"
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/obj/pprof.pb-c.o: $(PPROF_CODE).c
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -c -o $@ $<
