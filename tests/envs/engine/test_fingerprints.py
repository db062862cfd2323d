"""Whatever a rule can read either changes its key, or keeps it out of the cache."""

import itertools
import types

import pytest

import dicefort
from dicefort.envs.engine.batch_kernels import batch_kernel
from dicefort.envs.engine.compile import fingerprint, kernel, rule
from dicefort.envs.engine.fingerprints import take_fingerprint

PRELUDE = """
import collections, enum, functools, math, operator, types
import numba, numpy as np
from dicefort.envs.engine.compile import rule

Mode = enum.Enum("Mode", "NORMAL MISERE")

def module(**values):
    made = types.ModuleType("settings")
    vars(made).update(values)
    return made

def giving(value):
    return rule(lambda: value)

def long_array(middle):
    array = np.zeros(5000)
    array[2500] = middle
    return array
"""
VALUES = [
    *("None", "0", "False", "0.0", "-0.0", "0j", "''", "b''", "'normal'", "'misere'", "b'normal'"),
    *("Mode.NORMAL", "Mode.MISERE", "enum.Enum('Mode', 'MISERE NORMAL').NORMAL"),
    *("Mode", "enum.Enum('Mode', 'MISERE NORMAL')", "enum.IntEnum('Mode', 'NORMAL MISERE')"),
    *("np.int8(0)", "np.uint8(0)", "np.float64(0)", "np.zeros(4)", "np.zeros(4, int)"),
    *("np.zeros((2, 2))", "np.zeros(1, [('a', int)])", "np.zeros(1, [('b', int)])"),
    *("(long_array(1),)", "(long_array(2),)", "(np.array([0.1]),)", "(np.array([0.1 + 1e-12]),)"),
    *("(0, 1)", "((0,), 1)", "(giving(0), giving(1))", "(giving(1), giving(0))"),
    *("collections.namedtuple('P', 'a b')(0, 1)", "collections.namedtuple('P', 'b a')(0, 1)"),
    *(f"collections.namedtuple('P', 'a', defaults=[{each}])" for each in (0, 1)),
    *("min", "max", "np.minimum", "np.maximum", "math.floor", "np.floor", "np.sum", "operator.add"),
    *("np.int8", "np.float32", "np.dtype('i1')", "np.dtype('f4')", "numba.int8", "numba.float32"),
    *("slice(1)", "slice(2)", "ValueError", "KeyError"),
]
WAYS_TO_READ = {
    "global": "read = rule(lambda: VALUE)",
    "closure": "read = giving(VALUE)",
    "default": "read = rule(lambda value=VALUE: value)",
    "keyword default": "read = rule(lambda *, value=VALUE: value)",
    "dotted module": "cfg = module(a=module(b=module(c=VALUE))); read = rule(lambda: cfg.a.b.c)",
    "enclosed module": "read = (lambda cfg: rule(lambda: cfg.prize))(module(prize=VALUE))",
    "nested function": "read = rule(lambda: (lambda: (lambda: VALUE)())())",
    "nested closure": "read = (lambda value: rule(lambda: (lambda: value)()))(VALUE)",
    "comprehension": "read = rule(lambda: [VALUE for _ in range(2)])",
    "called rule": "cfg = module(helper=giving(VALUE)); read = rule(lambda: cfg.helper())",
    "wrapper": "read = rule(functools.wraps(giving(0))(lambda: VALUE))",
    "late in long code": (
        "names = [f'n{i}' for i in range(300)]; cfg = module(prize=VALUE)\n"
        "globals().update(dict.fromkeys(names, 0))\n"
        "read = rule(eval(f'lambda: ({\", \".join(names)}, cfg.prize)'))"
    ),
}


def defined(source):
    exec(PRELUDE + source, names := {"__name__": "mine"})
    return names


def key_of(way, value):
    return fingerprint(defined(f"VALUE = {value}\n{WAYS_TO_READ[way]}")["read"])


def test_each_value_has_one_key_of_its_own():
    keys = {value: key_of("global", value) for value in VALUES}
    assert [
        pair for pair in itertools.combinations(keys, 2) if len({*map(keys.get, pair)}) < 2
    ] == []
    assert keys == {value: key_of("global", value) for value in VALUES}


@pytest.mark.parametrize("way", WAYS_TO_READ)
def test_every_way_of_reading_a_value_is_covered(way):
    assert key_of(way, "'normal'") == key_of(way, "'normal'") != key_of(way, "'misere'")


def test_two_closures_of_one_name_are_told_apart_by_their_places():
    source = "first, second = giving({}), giving({}); read = rule(lambda: first() - second())"
    one, other = (defined(source.format(*values))["read"] for values in ((0, 1), (1, 0)))
    assert fingerprint(one) != fingerprint(other)


def test_a_global_that_only_shares_an_attributes_name_is_not_read():
    source = "size = object(); read = rule(lambda array: array.size)"
    assert fingerprint(defined(source)["read"]) == fingerprint(defined(source)["read"])


@pytest.mark.parametrize(
    "value",
    [
        "numba.njit(lambda: 1)",
        "numba.njit(giving(1))",
        "numba.vectorize(lambda x: x)",
        "numba.extending.register_jitable(lambda: 1)",
        "type('Settings', (), {'PRIZE': 1})",
        "types.SimpleNamespace(PRIZE=1)",
        "module(PRIZE=1)",
        "(0, [1])",
        "np.array([None])",
    ],
)
def test_what_cannot_be_read_whole_never_has_the_same_key(value):
    read = defined(f"VALUE = {value}; read = rule(lambda: VALUE)")["read"]
    assert take_fingerprint(read).unreadable == "VALUE"
    assert fingerprint(read) != fingerprint(read)


@pytest.mark.parametrize("name", ["fortress", "fortify"])
def test_our_own_code_is_cached(name):
    game = dicefort.make_game(name)
    agents = [dicefort.load_agent(spec, game) for spec in ("heuristic", "pretrained")]
    policies = [agent.compiled_policy().choose for agent in agents]
    ours = batch_kernel(game.rules, game.known_config), game.kernels, *policies
    assert take_fingerprint(ours).unreadable is None


def test_a_value_is_read_when_the_kernel_is_first_called():
    settings = types.ModuleType("settings")
    for prize in (1, 2):
        settings.prize = 0
        pay = kernel(lambda: settings.prize)
        settings.prize = prize
        assert pay() == prize


def test_a_rule_whose_value_changed_after_compiling_is_refused():
    prize = 1
    pay = rule(lambda: prize)
    assert kernel(lambda: pay())() == 1
    prize = 2
    with pytest.raises(ValueError, match=r"prize has changed since the rule .* was compiled"):
        kernel(lambda: pay())()


def test_named_tuples_of_one_name_do_not_share_code():
    for fields, expected in ("a b", 1), ("b a", 2):
        pair = defined(f"pair = collections.namedtuple('Pair', {fields!r})(1, 2)")["pair"]
        assert kernel(lambda pair: pair.a)(pair) == expected
