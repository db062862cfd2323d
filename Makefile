PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := agents configs envs evaluation play training

.PHONY: lint linked

# mypy and import-linter cannot follow an editable install's folder mapping, so link it out.
linked:
	@mkdir -p build/linked/dicefort
	@cd build/linked/dicefort && ln -sfn $(addprefix ../../../,$(wildcard app/*.py) app/cli $(PACKAGES)) .

lint: linked
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p dicefort
	PYTHONPATH=build/linked $(BIN)/lint-imports --no-logo

.PHONY: pipelines test-oldest

pipelines:
	$(BIN)/python examples/pipelines/run_all.py

# MoviePy, for RecordVideo's test, stays out of the main environment: it would hold Pillow back.
OLDEST := gymnasium==1.2.2 pettingzoo==1.26.1 \
	moviepy==2.2.1 decorator imageio imageio-ffmpeg proglog python-dotenv tqdm
TESTS ?= tests

test-oldest:
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target build/oldest $(OLDEST)
	PYTHONPATH="$(CURDIR)/build/oldest" $(BIN)/python -m pytest -m "not slow" $(TESTS)
