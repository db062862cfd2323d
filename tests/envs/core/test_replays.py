import json

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dicefort
from dicefort import Replay
from dicefort.envs.core.replay import MAX_REPLAY_BYTES
from helpers.paths import FIXTURES
from helpers.replays import from_position, random_game
from helpers.variants import VARIANTS, make

STORED = FIXTURES / "replays"


def stored(name="fortress"):
    return json.loads((STORED / f"{name}.json").read_text())


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_batchs_game_is_retraced_and_survives_saving(variant, tmp_path):
    game = make(variant)
    batch = game.batch(1, seed=4, max_turns=40, restart=False)
    keys, actions, positions = [batch.dice_key(0, 0)], [], [batch.state(0).position()]
    while True:
        keys.append(batch.dice_key(0))
        actions.append(batch.random_actions()[0])
        _, terminated, truncated = batch.step(actions[-1:])
        if terminated[0] or truncated[0]:
            break
        positions.append(batch.state(0).position())
    positions.append(game.write_position(batch.final_states[0]))
    Replay.from_batch_keys(game, keys, actions, truncated=truncated[0]).save(tmp_path / "a.json")
    loaded = Replay.load(tmp_path / "a.json")
    assert loaded.game == game
    assert [state.position() for state in loaded.states] == positions
    assert loaded.truncated == truncated[0]
    assert loaded.state.array.tolist() == batch.final_states[0].tolist()


@pytest.mark.parametrize(
    ("name", "moves", "returns"),
    [("fortress", 15, [5 / 18, -12 / 18, 7 / 18]), ("fortify", 18, [-1, 1, -1, 1])],
)
def test_replays_of_format_1_are_still_read(name, moves, returns):
    replay = Replay.load(STORED / f"{name}.json")
    assert len(replay.moves) == moves
    assert replay.state.returns() == pytest.approx(returns)


def test_format_2_keeps_where_the_loaded_dice_lie():
    replay = Replay.load(STORED / "fortress-loaded.json")
    assert replay.to_json() == stored("fortress-loaded")
    for key, move in zip(replay.keys[1:], replay.moves, strict=True):
        assert move.before.advance(move.action, key).dice == move.dice


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_replay_saved_by_an_editor_reads_the_same(encoding):
    text = json.dumps(stored("fortify"), indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert Replay.loads(text.encode(encoding)).to_json() == stored("fortify") | {"version": 2}
    assert Replay.loads("\ufeff" + text).to_json() == stored("fortify") | {"version": 2}


def test_a_replay_may_begin_from_a_position():
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[5], [4]]}
    replay = from_position(make("fortress"), position, ("monster 5 fights monster 4", 2))
    assert Replay.loads(replay.dumps()).state.position()["monsters"] == [[6], [2]]


def change_move(**changes):
    return lambda replay: replay["moves"][2].update(changes)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (change_move(action=5), "move 3 breaks the rules: action 5 .* is illegal"),
        (change_move(action=72), "move 3 .* outside the action space"),
        (change_move(action=1.0), "move 3 .* outside the action space"),
        (change_move(dice=[7]), "move 3 .* a die must be from 1 to 6"),
        (change_move(dice=[]), "move 3 .* more dice are rolled"),
        (change_move(dice=[1, 1, 1]), "move 3 .* 3 dice are given"),
        (change_move(dice=4), "move 3 .* must be a list"),
        (lambda replay: replay["moves"].append(replay["moves"][0]), "the game is over"),
        (lambda replay: replay["opening"].pop(), "the opening breaks the rules"),
        (lambda replay: replay.update(version=3), "format version 3, newer"),
        (lambda replay: replay.update(format="other"), "not a replay"),
        (lambda replay: replay.update(game="fortres"), "did you mean 'fortress'"),
        (lambda replay: replay.update(players=["one"]), "must have 3 entries"),
        (lambda replay: replay.update(truncated=True), "marked truncated"),
        (lambda replay: replay.update(options={"name": 1}), "not options of fortress"),
        (lambda replay: replay.pop("moves"), "lacks 'moves'"),
    ],
)
def test_a_broken_replay_is_refused_with_the_cause(damage, message):
    replay = stored()
    damage(replay)
    with pytest.raises(ValueError, match=message):
        Replay.from_json(replay)


@pytest.mark.parametrize(
    "content",
    [b"", b'{"format": "dicefort-rep', b"\x89PNG\xff", b"[" * 10**5, b" " * (MAX_REPLAY_BYTES + 1)],
    ids=["empty", "cut short", "foreign", "deep", "huge"],
)
@pytest.mark.parametrize("command", ["replay", "analyze"])
def test_a_file_that_is_no_replay_exits_2(cli, tmp_path, command, content):
    (tmp_path / "bad.json").write_bytes(content)
    code, out, err = cli(command, tmp_path / "bad.json")
    assert (code, out) == (2, "")
    assert "bad.json" in err


def test_a_replays_board_is_never_a_path(tmp_path):
    board = tmp_path / "ring.csv"
    board.write_text("a,b\nb,c\nc,a\n")
    replay = random_game(dicefort.make_game("fortify", board=str(board))).to_json()
    assert Replay.from_json(replay).game.board.nodes == ("a", "b", "c")
    with pytest.raises(ValueError, match="unknown built-in board"):
        Replay.from_json(replay | {"options": {"board": str(board)}})


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 8) | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=150)
@given(st.sampled_from(["fortress", "fortify", "fortress-loaded"]), JSON_VALUES, st.data())
def test_any_damage_gives_a_replay_or_a_clear_error(name, value, data):
    holder = replay = stored(name)
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if type(holder) is dict else range(len(holder)))
        )
        if not (
            isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3))
        ):
            break
        holder = holder[key]
    holder[key] = value
    try:
        loaded = Replay.loads(json.dumps(replay))
    except ValueError as error:
        assert str(error)
    else:
        assert Replay.loads(loaded.dumps()).states == loaded.states


def test_the_replay_command_tells_every_move_and_keeps_names_inert(cli, tmp_path):
    graph = nx.relabel_nodes(nx.cycle_graph(4), {0: "[red]"})
    replay = random_game(dicefort.make_game("fortify", board=graph))
    replay.players = ("\x1b[2J", "other")
    replay.save(tmp_path / "a.json")
    code, out, _ = cli("replay", tmp_path / "a.json")
    assert code == 0
    assert f"Move {len(replay.moves)}\n" in out
    assert "is destroyed: no walk" in out
    assert "[red]" in out
    assert "\x1b" not in out


def test_a_gif_has_a_frame_a_move_and_replaces_nothing_unasked(cli, tmp_path):
    source, gif = tmp_path / "a.json", tmp_path / "a.gif"
    random_game(make("fortify"), most_moves=3).save(source)
    assert cli("replay", source, "--gif", gif, "--seconds", 0.5)[0] == 0
    with Image.open(gif) as animation:
        assert (animation.n_frames, animation.info["duration"]) == (4, 500)
    assert cli("replay", source, "--gif", gif)[0] == 0
    gif.write_text("mine")
    assert "already exists" in cli("replay", source, "--gif", gif)[2]
    assert "must end in .gif" in cli("replay", source, "--gif", source, "--force")[2]
    random_game(make("fortress"), most_moves=0).save(source)
    assert cli("replay", source, "--gif", gif, "--force")[0] == 0
    with Image.open(gif) as animation:
        assert animation.n_frames == 1
