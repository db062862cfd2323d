"""On phones and short screens, all that matters can be seen, read and tapped."""

import itertools

import networkx as nx
import pytest

import dicefort
from helpers.browser import BROWSER, SCREENS, Player, centre
from helpers.replays import from_position, random_game

expect = pytest.importorskip("playwright.sync_api").expect

PLACING = {"to_move": 0, "roll": None, "counters": [None, None]}
TOWNS = ["Ashby de la Zouch", "Penrith", "Ely", "Berwick-upon-Tweed", "Stow", "Much Wenlock"]
# Each piece of text on the map: its box, its size, and the move that a tap on it makes.
TEXTS = """(texts) => texts.map((text) => {
    const { left, right, top, bottom } = text.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    let tapped = null;
    const note = (event) => {
        tapped = event.target.closest("[data-pick]")?.getAttribute("aria-label") ?? null;
        if (tapped) event.stopPropagation();
    };
    addEventListener("click", note, true);
    document.elementFromPoint(x, y)?.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    removeEventListener("click", note, true);
    const [ascent, descent] = [y - 0.4 * size, y + 0.4 * size];
    return { words: text.textContent, size, left, right, top: ascent, bottom: descent, tapped };
})"""


def texts(player, selector):
    return player.page.locator(selector).evaluate_all(TEXTS)


def run_together(boxes):
    """The pairs that overlap, or stand so close on a line that they read as one."""
    return [
        (a["words"], b["words"])
        for a, b in itertools.combinations(boxes, 2)
        if min(a["right"], b["right"]) + 3 > max(a["left"], b["left"])
        and min(a["bottom"], b["bottom"]) > max(a["top"], b["top"])
    ]


@pytest.mark.parametrize(
    "players", [pytest.param(n, marks=[pytest.mark.slow] * (n < 6)) for n in range(2, 7)]
)
def test_the_dice_the_last_fights_and_the_controls_are_on_the_first_screen(player, players):
    game = dicefort.make_game("fortress", num_players=players, gambling=players != 5)
    player.load(random_game(game, seed=8, most_moves=players + 1, players=["person"] * players))
    player.page.locator(".attacker").last.click()
    for name, screen in SCREENS.items():
        player.resize(screen)
        for part in ".prompt", ".keep", ".target", ".fighter", ".controls":
            assert player.sees(part), (name, part)
        assert player.fits(), name
        assert player.page.locator(".target").first.bounding_box()["width"] >= 24, name


@pytest.mark.parametrize("players", [3, 6])
def test_a_persons_fight_is_still_on_the_board_at_their_next_turn(player, players):
    game, page = dicefort.make_game("fortress", num_players=players), player.page
    position = {"to_move": 0, "walls": [[6, 6, 6]] * players, "monsters": [[1, 2, 3]] * players}
    player.open(game, position, players=["person", *["random"] * (players - 1)])
    player.click_move()
    expect(page.locator("#counter")).to_have_text(f"{players} / {players}")
    expect(page.locator(".clash figcaption")).to_contain_text(["Move 1: Blue", f"Move {players}:"])


@pytest.mark.parametrize("board", ["realm", nx.cycle_graph(TOWNS)], ids=["numbers", "towns"])
def test_every_name_is_on_show_and_a_tap_on_it_chooses_its_node(browser, board):
    game = dicefort.make_game("fortify", board=board)
    player = Player(*browser, SCREENS["360x640"], has_touch=True)
    player.open(game, PLACING)
    for name, screen in reversed(SCREENS.items()):
        player.resize(screen)
        labels = texts(player, ".label")
        taps = {label["words"]: label["tapped"] for label in labels}
        assert taps == {node: f"place on {node}" for node in game.board.nodes}, name
        assert min(label["size"] for label in labels) > 11.9, name
        assert not run_together(labels), name
    node = "23" if board == "realm" else TOWNS[0]
    # In Firefox, a driver's tap makes no click.
    tap = player.page.mouse.click if BROWSER == "firefox" else player.page.touchscreen.tap
    tap(*centre(player.page.locator(".label", has_text=node)))
    expect(player.page.locator(".news")).to_have_text(f"Blue places on {node}.")
    player.leave()


def test_a_name_that_stands_over_another_node_points_to_its_own(player):
    graph = nx.relabel_nodes(nx.grid_2d_graph(7, 7), lambda place: "Town {}{}".format(*place))
    for name, fields in graph.nodes.items():
        fields.update(x=int(name[-2]) + int(name[-1]) % 2 / 2, y=int(name[-1]))
    player.open(dicefort.make_game("fortify", board=graph), PLACING)
    player.resize(SCREENS["360x640"])
    # For each name: the node whose centre is nearest to it, or to the tip of its leader.
    read = """(tags) => tags.map((tag) => {
        const leader = tag.querySelector(".leader");
        const { left, right, top, bottom } = tag.querySelector("rect").getBoundingClientRect();
        const tip = leader?.getPointAtLength(1e9).matrixTransform(leader.getScreenCTM());
        const distance = (node) => {
            const { e: x, f: y } = node.getScreenCTM();
            if (tip) return Math.hypot(x - tip.x, y - tip.y);
            return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
        };
        const nodes = [...document.querySelectorAll(".node")];
        const [nearest] = nodes.sort((one, other) => distance(one) - distance(other));
        return [tag.textContent, nearest.textContent, Boolean(leader)];
    })"""
    names, nearest, leaders = zip(*player.page.locator(".beside").evaluate_all(read), strict=True)
    assert names == nearest
    assert any(leaders)


def test_a_road_and_a_walk_go_round_a_town_in_their_way(player):
    graph = nx.cycle_graph(["west", "east", "north"])
    graph.add_edge("north", "middle")
    for node, (x, y) in zip(graph, [(0, 0), (2, 0), (1, 1), (1, 0)], strict=True):
        graph.nodes[node].update(x=x, y=y)
    position = {"to_move": 0, "roll": 1, "counters": ["west", "north"]}
    player.open(dicefort.make_game("fortify", board=graph), position)
    player.page.get_by_role("button", name="go to east").hover()
    # The road from the north ends at the town's centre, so look beside that.
    crosses = """(path) => {
        const { e, f } = [...document.querySelectorAll(".node")].at(-1).transform.baseVal[0].matrix;
        return [-15, 15].some((x) => path.isPointInStroke(new DOMPoint(e + x, f)));
    }"""
    expect(player.page.locator(".node title").last).to_have_text("middle")
    for path in ".roads", ".planned .way":
        assert not player.page.locator(path).evaluate(crosses)


def test_pieces_and_hints_hide_no_number_and_team_letters_can_be_read(player):
    game = dicefort.make_game("fortify", num_players=4, teams=2, board="realm")
    forts = {"22": 0, "11": 0, "12": 1, "33": 1, "38": 1, "39": 1}
    position = {"to_move": 0, "roll": 3, "counters": ["22", "33", "10", "5"], "forts": forts}
    player.load(from_position(game, position))
    player.page.click("#hint")
    expect(player.page.locator(".tag.chance.best")).to_be_visible()
    for name, screen in SCREENS.items():
        player.resize(screen)
        labels, badges, letters = (
            texts(player, each) for each in (".label", ".chance text", ".counter text")
        )
        assert {label["words"] for label in labels} >= {*game.board.nodes} - {*position["counters"]}
        assert not run_together([*labels, *badges, *letters]), name
        assert min(letter["size"] for letter in letters) > 14, name
        for label in labels:
            assert label["tapped"] is None or label["tapped"].startswith(f"go to {label['words']}:")
        for badge in badges:
            assert badge["tapped"] is None or badge["tapped"].endswith(badge["words"]), name
