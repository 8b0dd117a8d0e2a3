# Each target sets up what it needs in a .venv* folder, from Python 3.11 or newer.
PYTHON ?= python3
SUITES ?= ../shared/suites
ARGS ?=

DEMO := .venv-demo
DEV := .venv
BENCH := .venv-bench

.PHONY: demo test test-slow lint ranking baseline bench package compat picture reference clean

demo: $(DEMO)/.ready
	$(DEMO)/bin/graphify-tools search "find refund-ready orders" --source examples/commerce.yaml --top-k 3 --scores

PYTEST := OMP_NUM_THREADS=1 $(DEV)/bin/python -m pytest -n auto --maxprocesses 4 --dist loadfile

test: $(DEV)/.ready
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: $(DEV)/.ready
	$(PYTEST) -m slow $(ARGS)

lint: $(DEV)/.ready
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy --strict
	$(DEV)/bin/lint-imports

# No labelled request of the sample catalog may rank worse than in the saved baseline, and its
# recorded runs must get most of their tools from a list that does not change at every step.
EVALUATE := eval --source examples/commerce.yaml --queries examples/commerce-requests.jsonl
REPLAY := eval --source examples/commerce.yaml --runs examples/commerce-runs.jsonl
BASELINE := examples/commerce-baseline.json

ranking: $(DEMO)/.ready
	$(DEMO)/bin/graphify-tools $(EVALUATE) --baseline $(BASELINE)
	$(DEMO)/bin/graphify-tools $(REPLAY) --min first_calls_offered=0.75 --max list_changed=0.5

baseline: $(DEMO)/.ready
	$(DEMO)/bin/graphify-tools $(EVALUATE) --save-baseline $(BASELINE)

bench: $(BENCH)/.ready
	$(BENCH)/bin/python -m benchmarks --suites "$(SUITES)" $(ARGS)
	$(if $(ARGS),,$(MAKE) bench-runs bench-agents bench-learning bench-tenants)

# One further measurement: ablation, agents, calls, catalogs, fixes, learning, runs, semantics or tenants.
bench-%: $(BENCH)/.ready
	$(BENCH)/bin/python -m benchmarks.$* $(if $(filter calls catalogs semantics,$*),,--suites "$(SUITES)") $(ARGS)

# The built wheel must do the main job outside the checkout, with no framework installed.
package: $(DEV)/.ready
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; bin="$(CURDIR)/$(DEV)/bin"; \
	"$$bin/uv" build --quiet --python "$$bin/python" --out-dir "$$scratch"; \
	cp examples/commerce.yaml "$$scratch"; cd "$$scratch"; \
	"$$bin/uv" venv --quiet --python "$$bin/python" env; \
	"$$bin/uv" pip install --quiet --python env/bin/python ./*.whl; \
	env/bin/graphify-tools build --source commerce.yaml -o collection.json; \
	env/bin/graphify-tools search "find refund-ready orders" --source collection.json --scores > out; \
	grep '^Target  *getRefundableOrderList$$' out

# The adapters on the lowest framework versions supported, each in an environment of its own.
# The LangChain one also has langchain-mcp-adapters, which needs an older MCP SDK than the others.
compat: compat-langchain compat-langchain-core compat-llamaindex

compat-langchain: LOWEST = langchain==1.6.0 langchain-mcp-adapters==0.3.2 langchain-tests
compat-langchain: TESTS = langchain conformance/test_mcp_tools.py
compat-langchain-core: LOWEST = langchain-core==0.3.86
compat-langchain-core: TESTS = ../compat
compat-llamaindex: LOWEST = llama-index-core==0.14.7 llama-index-workflows==2.18.0 \
	llama-index-observability-otel llama-index-tools-mcp langsmith \
	llama-index-llms-anthropic 'anthropic<2' llama-index-llms-openai
compat-llamaindex: TESTS = llama_index conformance/test_mcp_tools.py

compat-%: $(DEMO)/.ready
	$(DEMO)/bin/uv venv --quiet --clear --python $(DEMO)/bin/python .venv-$@
	$(DEMO)/bin/uv pip install --quiet --python .venv-$@/bin/python -e '.[$*]' pytest pytest-asyncio $(LOWEST)
	.venv-$@/bin/python -m pytest -o filterwarnings= $(addprefix tests/integrations/,$(TESTS)) $(ARGS)

picture: $(DEV)/.ready
	$(DEV)/bin/python docs/draw_evidence.py

reference: $(DEV)/.ready
	$(DEV)/bin/python docs/write_reference.py

clean:
	rm -rf .venv .venv-* build dist

$(DEMO)/.ready: INSTALL = -e .
$(DEV)/.ready: INSTALL = -e '.[all]' --group dev
$(BENCH)/.ready: INSTALL = -e '.[all]' --group bench

# uv is several times faster than pip, but does not read pip's settings, so pip is the second try.
%/.ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --disable-pip-version-check uv 'pip>=25.1'
	$*/bin/uv pip install --quiet --compile-bytecode --python $*/bin/python $(INSTALL) || \
		$*/bin/python -m pip install --quiet $(INSTALL)
	@touch $@
