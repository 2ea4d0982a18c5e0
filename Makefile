# A thin front for CMake. docs/development.md describes the targets.

PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
export CMAKE_GENERATOR ?= Ninja
MAKEFLAGS += --no-print-directory

configure = @cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
compile = @cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all demo test test-sanitized test-faults test-arm64 windows test-windows fuzz bench lint guide-pictures install deb clean
.NOTPARALLEL:

all:
	@tools/setup build
	$(configure)
	$(compile) --target product

demo:
	@tools/setup build demo
	@$(MAKE) all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/wick record -o $(BUILD)/demo/profile.wick -o $(BUILD)/demo/graph.svg -- \
	    g++ -O2 -c examples/templates.cc -o $(BUILD)/demo/templates.o
	$(BUILD)/wick report --limit 25 $(BUILD)/demo/profile.wick
	@printf '\nOpen the flame graph in a browser: file://%s\n' "$$(realpath $(BUILD)/demo/graph.svg)"

test:
	@tools/setup build deb test node
	$(configure)
	$(compile)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error $(ARGS)
	@# CTest shows nothing of a file that passes, not even the cases that it skipped.
	@grep -aE "\.\.\. skipped |# SKIP|\[  SKIPPED \]" $(BUILD)/Testing/Temporary/LastTest.log \
	    || echo "No test was skipped."

# Sanitizers do not reach the engine of the one-file page, so the usual build's serves.
test-sanitized: all
	@$(MAKE) test BUILD=$(BUILD)/sanitized \
	    CMAKE_FLAGS="$(CMAKE_FLAGS) -DWICK_SANITIZE=ON -DWICK_ENGINE=$(abspath $(BUILD))/engine/engine.wasm.gz"

test-faults:
	@tools/setup build test
	@$(MAKE) all
	WICK=$(abspath $(BUILD))/wick python3 -B tests/faults/run.py $(ARGS)

test-arm64:
	@tools/setup build arm64
	@$(MAKE) all
	python3 -B tests/arm64/run.py --build $(BUILD) --jobs $(JOBS) $(ARGS)

configure_windows = @cmake -S . -B $(BUILD)/windows --toolchain cmake/Mingw.cmake --no-warn-unused-cli \
    --log-level=WARNING $(CMAKE_FLAGS) >/dev/null

windows:
	@tools/setup build windows
	$(configure_windows)
	@cmake --build $(BUILD)/windows --parallel $(JOBS) --target product
	@echo "Made $(BUILD)/windows/wick-windows-x86_64.zip"

test-windows:
	@tools/setup build windows wine
	$(configure)
	$(compile) --target wick make_profile windows_profile
	$(configure_windows)
	@cmake --build $(BUILD)/windows --parallel $(JOBS) --target folder
	python3 -B tests/windows/run.py --build $(BUILD) $(ARGS)

fuzz: export CC = clang
fuzz:
	@tools/setup build fuzz
	@cmake -S . -B $(BUILD)/fuzz --log-level=WARNING -DWICK_FUZZ=ON -DWICK_ENGINE=/dev/null -DWICK_SANITIZE=ON >/dev/null
	@cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target fuzzers
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(ARGS)

bench:
	@tools/setup build bench node
	@$(MAKE) all
	$(compile) --target ask bench_convert bench_generate bench_generate_zones bench_stamp symbolize_pe
	python3 bench/run.py --build $(BUILD) $(ARGS)

lint:
	@tools/setup build lint node
	@tools/lint $(ARGS)

guide-pictures:
	@tools/setup build test pictures node
	@$(MAKE) all
	WICK=$(BUILD)/wick python3 -B tests/cli/draw_guides.py $(ARGS)

# Under sudo, the build stays its owner's: a file of root's in it would stop their next build.
owner = $(if $(filter 0:$(SUDO_UID),$(shell id -u):$(shell stat -c %u .)),$(SUDO_USER))

install:
	@tools/setup build
	@$(if $(owner),runuser -u $(owner) --) $(MAKE) all
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)"
	@$(if $(owner),chown -h $(owner): $(BUILD)/install_manifest.txt)

deb:
	@tools/setup build deb
	@$(MAKE) all
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD)
