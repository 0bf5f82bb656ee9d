import codecs
import random
import re

import pytest

import coin_envs
from coin_training.settings.config import load_config

CLEAN = 'id = "WhichCoin-v0"\ntotal_steps = 1000000\n\n[league]\nlatest = 0.25\n'


def read(tmp_path, content):
    path = tmp_path / "mine.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(path)


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("WhichCoin", "whichcoin"),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, content):
    config = read(tmp_path, content)
    assert config == read(tmp_path, CLEAN)
    assert (config.total_steps, config.league.latest) == (1_000_000, 0.25)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("total_step = 5\nn_envs = -1", "unknown key 'total_step' (did you mean 'total_steps'?)"),
        (CLEAN + "priorty = 1", "did you mean 'league.priority'"),
        ("latest = 0.1\n" + CLEAN, "did you mean 'league.latest'"),
        (CLEAN + "[options]\nmax_turn = 5", "did you mean 'max_turns'"),
        (CLEAN.replace("1000000", "1.5"), "total_steps"),
        (CLEAN.replace("1000000", "true"), "total_steps"),
        (CLEAN.replace("0.25", "nan"), "league.latest"),
        (CLEAN.replace("WhichCoin", "Chess"), "TacticalGame-v0"),
        ("total_steps = 5", "id: it is missing"),
        ("format_version = 3\nnew_key = 1\n" + CLEAN, "format version 3"),
        ('base = "which"', "which-coin"),
        (CLEAN.replace("0.25", "0\nbots = []"), "no opponent"),
        ('network = "lstm"\nprecision = "bfloat16"\n' + CLEAN, "the lstm network can't run in bfloat16"),
        (CLEAN[:10], "not valid TOML: Unterminated string"),
        (CLEAN.replace("= 1", "=\xa01"), r"(at line 2, column 14): 'total_steps =\xa01000000'"),
        ('bse = "which-coin"', "did you mean 'base'"),
        (CLEAN + 'base = "which-coin"', "did you mean 'base'"),
        (b"id = '\xe9'", "UTF-8"),
        pytest.param("#" * (2**20 + 1), "1 MB", id="too-large"),
        pytest.param("a = " + "[" * 100_000, "nest", id="too-deep"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=r"mine\.toml.*" + re.escape(message)):
        read(tmp_path, content)


def test_a_damaged_config_is_read_or_refused_by_name(tmp_path):
    rng = random.Random(0)
    clean = CLEAN.encode()
    refused = 0
    for _ in range(400):
        start = rng.randint(0, len(clean))
        # Most random bytes are not even UTF-8, so junk made of the config's own letters reaches the later checks.
        letters = rng.choice([range(256), clean])
        junk = bytes(rng.choices(letters, k=rng.randint(0, 8)))
        try:
            assert read(tmp_path, clean[:start] + junk + clean[start + rng.randint(0, 12) :]).id in coin_envs.IDS
        except ValueError as error:
            assert "mine.toml" in str(error)
            refused += 1
    assert 0 < refused < 400


def test_overrides_may_be_dotted_or_nested_and_beat_the_base(tmp_path):
    dotted = load_config("tactical", {"league.latest": 0.1, "options.ranges": (1, 1, 2), "total_steps": 2e3})
    nested = load_config("tactical", {"league": {"latest": 0.1}, "options": {"ranges": [1, 1, 2]}, "total_steps": 2000})
    assert dotted == nested
    assert (dotted.options["ranges"], dotted.league.bots) == ([1, 1, 2], load_config("tactical").league.bots)
    assert read(tmp_path, 'base = "tactical"\ntotal_steps = 7') == load_config("tactical", {"total_steps": 7})


@pytest.mark.parametrize("preset", [*coin_envs.IDS, "which-coin", "tactical", "which-coin-bayes"])
def test_the_sizes_follow_the_budget_unless_the_user_sets_them(tmp_path, preset):
    usual = load_config(preset)
    short = load_config(preset, {"total_steps": usual.total_steps // 64})
    assert (short.n_envs, short.batch_size) == (usual.n_envs // 8, usual.batch_size // 4)
    assert (short.learning_rate, short.n_epochs) == (2 * usual.learning_rate, 2 * usual.n_epochs)
    assert read(tmp_path, f'base = "{preset}"\ntotal_steps = {short.total_steps}') == short
    long = load_config(preset, {"total_steps": 1e12})
    assert (long.n_envs, long.n_epochs) == (4096, usual.n_epochs)

    read(tmp_path, f'base = "{preset}"\nn_envs = 100')
    chosen = load_config(tmp_path / "mine.toml", {"total_steps": 64, "batch_size": 1000, "learning_rate": 0.5})
    assert (chosen.n_envs, chosen.batch_size, chosen.learning_rate) == (100, 1000, 0.5)


def test_a_presets_exploiters_keep_their_share_of_any_budget():
    def exploiter_steps(preset, **changes):
        return load_config(preset, changes).league.exploiter_steps

    assert exploiter_steps("which-coin-grandmaster") == 1_500_000
    assert exploiter_steps("which-coin-grandmaster", total_steps=700_000) == 15_000
    assert exploiter_steps("which-coin-grandmaster", total_steps=700_000, league={"exploiter_steps": 99}) == 99
    assert exploiter_steps("which-coin", total_steps=1e9) == exploiter_steps("which-coin")


def test_a_shorter_psro_run_has_as_many_oracles_and_a_longer_one_has_more():
    usual, short, long = (load_config("which-coin-psro", {"total_steps": steps}) for steps in (5e6, 2e5, 1e9))
    assert (short.learner["oracle_steps"], short.n_envs) == (usual.learner["oracle_steps"] // 25, usual.n_envs // 4)
    assert long == usual.model_copy(update={"total_steps": 10**9})


def test_a_turn_cost_that_the_user_sets_alone_stays():
    assert load_config("TacticalGame-v0", {"turn_cost": 0.0}).at(0.5).turn_cost == 0


def test_an_init_decides_the_network_before_the_keys_that_depend_on_it_are_checked():
    assert load_config("WhichCoin-v0", {"init": "champion", "device": "cuda"}).network == "mlp"


def test_version_1_counted_the_thread_that_played_the_games(tmp_path):
    assert read(tmp_path, f"format_version = 1\nthreads = 2\n{CLEAN}") == read(tmp_path, CLEAN)


def test_the_schedules():
    keys = {"learning_rate": 0.4, "ent_coef": 0.5, "final_ent_coef": 0.1, "barrier_coef": 0.3, "barrier_span": 0.75}
    config = load_config("which-coin", keys | {"turn_cost": 0.5, "final_turn_cost": 0.1, "plain_end": 0.25})
    half = config.at(0.5)
    assert [half.learning_rate, half.ent_coef, half.barrier_coef, half.turn_cost] == pytest.approx([0.2, 0.3, 0.1, 0.2])
    assert (config.at(1.0), config.at(0.25).turn_cost) == (config, 0)
