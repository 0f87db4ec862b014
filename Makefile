.PHONY: check test test-one test-model test-caseless test-mounts test-windows test-dist install setup demo dist logs clean smoke interop bench fuzz

# Formatting, lints and every test, as CI runs them.
check:
	.ci/run

test:
	cargo test --locked

# make test-one T=part_of_a_name
test-one:
	cargo test --locked -- $(T) --nocapture

# Downloads the default embedding model on its first run.
test-model:
	cargo test --locked --test product -- --ignored meaning::model

# make test-caseless CASELESS_DIR=/media/stick; any folder on exFAT, or on the usual disk of macOS.
test-caseless:
	cargo test --locked --test product -- --ignored git_setups::caseless

# Needs root on Linux.
test-mounts:
	cargo test --locked --test product -- --ignored freshness::mounts

# Says what it needs. With WINDOWS_GIT=path/to/git.exe it also runs the tests that use git.
test-windows:
	tests/wine/run $(T)

install:
	cargo install --locked --path .

# Installs the program, makes a vault if there is none, and registers it with the clients that it finds.
setup: install
	"$${CARGO_INSTALL_ROOT:-$${CARGO_HOME:-$$HOME/.cargo}}/bin/hive-vault" setup

# Runs in a temporary home folder, and needs no client.
demo:
	cargo build --locked
	@demo/run "$${CARGO_TARGET_DIR:-target}/debug/hive-vault"

# The archive, the wheel, the npm package and the bundle for this system. Needs Python with pip, and Node.js.
dist:
	rm -rf dist
	packaging/build
	packaging/collect

# Installs each package of dist/ where there is no Rust, and has it do the main job.
test-dist:
	node --test tests/packages/packages.test.js

# The end of the newest log.
logs:
	@tail -n 50 "$$(ls -t "$${HIVE_DATA_DIR:-$${XDG_DATA_HOME:-$$HOME/.local/share}/hive}"/hive-*.log | head -n 1)"

clean:
	cargo clean
	rm -rf dist fuzz/target tests/interop/node_modules

# Runs on each real server that is named: SMOKE_OLLAMA with SMOKE_MODEL, or SMOKE_URL.
smoke:
	$(if $(SMOKE_OLLAMA)$(SMOKE_URL),,$(error Set SMOKE_OLLAMA or SMOKE_URL; see docs/contributing.md))
	cargo test --locked --test product -- --ignored --nocapture \
		$(if $(SMOKE_OLLAMA),workers::smoke_ollama) $(if $(SMOKE_URL),workers::smoke_worker)

# Needs Node.js 20 and the npm registry.
interop:
	cargo build --locked
	cd tests/interop && npm install --no-package-lock --no-audit --no-fund \
		&& HIVE_VAULT_PROGRAM=../../target/debug/hive-vault \
		node --test --test-concurrency=1 clients.test.js hooks.test.js learning.test.js rules.test.js

# make bench ARGS="--notes 1000 --peer 'turbovault --vault {vault}'"
bench:
	cargo bench --locked --bench hot_paths
	cargo bench --locked --bench hooks
	cargo bench --locked --bench transcripts
	cargo bench --locked --bench end_to_end -- $(ARGS)

# Needs cargo-fuzz. The parsers hold no unsafe code, so they run without a sanitizer, on stable Rust.
FUZZ_SECONDS = 300
fuzz:
	for target in $$(cargo fuzz list); do \
		mkdir -p fuzz/corpus/$$target; \
		cargo fuzz run --sanitizer none $$target fuzz/corpus/$$target $$(ls -d fuzz/seeds/$$target 2>/dev/null) -- \
			-dict=fuzz/markdown.dict -max_len=1024 -timeout=10 \
			-max_total_time=$(FUZZ_SECONDS) || exit 1; \
	done
