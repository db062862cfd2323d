# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
TESTS ?= tests
GAME ?= fortress
BIN := $(VENV)/bin
# A worker that runs out of tests takes some of another's, so no long file keeps a core idle.
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal --durations 10
PACKAGES := agents configs envs evaluation play suite support training
# Pyright reads the plain paths in a .pth file, but not the editable install's import hook.
SHOW_TO_EDITORS = echo "$(CURDIR)/build/linked" > "$$($(BIN)/python -c \
	'import sysconfig; print(sysconfig.get_path("purelib"))')/dicefort-linked.pth"

.PHONY: train play install test test-slow test-bounds test-oldest test-firefox pipelines lint linked

train: $(VENV)/.installed
	$(BIN)/dicefort train $(GAME)-ppo

play: $(VENV)/.installed
	$(BIN)/dicefort play

install: $(VENV)/.installed

test: $(VENV)/.dev-installed
	$(PYTEST) -m "not slow" $(TESTS)

test-slow: $(VENV)/.dev-installed
	$(PYTEST) -m slow

test-bounds: $(VENV)/.dev-installed
	NUMBA_BOUNDSCHECK=1 $(MAKE) test

# The oldest pins that we allow. MoviePy, for RecordVideo's test, is installed only here, since it
# would hold Pillow back.
OLDEST := gymnasium==1.2.2 pettingzoo==1.26.1 numba==0.62.1 llvmlite==0.45.1 numpy==2.3.5 \
	moviepy==2.2.1 decorator imageio imageio-ffmpeg proglog python-dotenv tqdm

test-oldest: $(VENV)/.dev-installed
	$(BIN)/pip install -q --upgrade --no-deps --target build/oldest $(OLDEST)
	PYTHONPATH="$(CURDIR)/build/oldest" NUMBA_CACHE_DIR="$(CURDIR)/build/oldest-cache" $(MAKE) test

# Playwright 1.66 sends a command that Firefox ESR lacks, so an earlier release drives it.
test-firefox: $(VENV)/.dev-installed
	$(BIN)/pip install -q --upgrade --target build/firefox playwright==1.62.0
	PYTHONPATH="$(CURDIR)/build/firefox" DICEFORT_TEST_BROWSER=firefox \
		$(PYTEST) tests/play/test_browser.py tests/play/test_page*.py

pipelines: $(VENV)/.installed
	$(BIN)/python examples/pipelines/run_all.py

lint: $(VENV)/.dev-installed linked
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p dicefort
	PYTHONPATH=build/linked $(BIN)/lint-imports --no-logo

# Static tools cannot follow an editable install's folder mapping, so link it out.
linked:
	@mkdir -p build/linked/dicefort
	@cd build/linked/dicefort && ln -sfn $(addprefix ../../../,$(wildcard app/*.py) app/cli $(PACKAGES)) .

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip linked
	$(BIN)/pip install -q -c constraints.txt -e ".[play]"
	@$(SHOW_TO_EDITORS)
	@touch $@

$(VENV)/.dev-installed: pyproject.toml constraints.txt | $(BIN)/pip linked
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	@$(SHOW_TO_EDITORS)
	@touch $@ $(VENV)/.installed
