"""Each rule is compiled once, and still works wherever a Numba function would."""

import numba
import numpy as np
import pytest
from numba.core import event

from dicefort.envs.engine.compile import kernel, routine, rule


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def test_a_rule_is_compiled_once_for_kernels_routines_and_rules():
    @rule
    def double(number):
        return 2 * number

    @rule
    def quadruple(number):
        return double(double(number))

    @routine
    def sextuple(number):
        return double(number) + quadruple(number)

    @kernel
    def octuple(number):
        return double(number) + sextuple(number)

    with event.install_recorder("numba:compile") as recorder:
        assert octuple(5) == 40
    compiled = [each.data["dispatcher"].py_func for _, each in recorder.buffer if each.is_start]
    assert compiled == [octuple.py_func, double, sextuple, quadruple]


def test_a_rule_may_print_raise_yield_and_define_functions(capsys):
    @rule
    def evens(limit):
        for number in range(0, limit, 2):  # noqa: UP028 (Numba has no `yield from`)
            yield number

    @rule
    def add_squares(numbers):
        def square(number):
            return number * number

        if not len(numbers):
            raise ValueError("no numbers")
        total = 0
        for index in evens(len(numbers)):
            total += square(numbers[index])
        print("total", total)
        return total

    run = kernel(lambda numbers: add_squares(numbers))
    assert run(np.arange(5)) == 20
    assert capsys.readouterr().out == "total 20\n"
    with pytest.raises(ValueError, match="no numbers"):
        run(np.arange(0))


def test_rules_and_a_users_jitted_functions_call_each_other(capsys):
    @rule
    def triple(number):
        print(number)
        return 3 * number

    @numba.njit
    def triple_all(count):
        return np.array([triple(number) for number in range(count)])

    jitted = numba.njit(lambda number: triple(number) + 1)
    mixed = kernel(lambda number: triple(jitted(number)))
    assert triple_all(3).tolist() == [0, 3, 6]
    assert mixed(5) == 48
    assert capsys.readouterr().out.split() == ["0", "1", "2", "5", "16"]


def test_a_failure_leaves_numba_as_it_was():
    find_signature = numba.types.Function.get_call_type
    with pytest.raises(numba.TypingError):
        kernel(lambda number: number.missing)(1)
    assert numba.types.Function.get_call_type is find_signature
