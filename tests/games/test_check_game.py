"""`check_game` finds each planted fault, and names it."""

import pytest
from faulty_game import Fault, FaultyGame

import coin_envs

ID = "Faulty-v0"
MESSAGES = {
    Fault.START_OVERRUNS: "start uses an index past the end",
    Fault.START_FORGETS: "start must reset every field",
    Fault.CHANCE_OVERRUNS: "apply_chance uses an index past the end",
    Fault.ACTION_OVERRUNS: r"apply_action uses an index past the end.*steps \[(\d, ){6}\d\]",
    Fault.READS_PAST_RULES: "apply_action uses an index past the end",
    Fault.CHANGES_RULES: "apply_action must not change the rules",
    Fault.ROLLS_ITSELF: "must not draw random numbers",
    Fault.ACTIONS_DESCEND: "ascending order",
    Fault.NO_TURN_LIMIT: "must finish when status.turn reaches",
    Fault.OBSERVE_OVERRUNS: "past the end of the layout of 'plain'",
    Fault.OBSERVE_TOO_LARGE: "numbers from 0 to 1",
    Fault.OBSERVE_NAN: "numbers from 0 to 1",
    Fault.DIVIDES_BY_ZERO: "observe divides by zero",
    Fault.OBSERVE_WRITES_STATE: "must not change the state",
    Fault.OVERRUNS_AFTER_FORFEIT: "past the end of the layout",
    Fault.STATE_MODE_OVERRUNS: "past the end of the layout of 'state'",
    Fault.LEAKS_TO_SEAT_0: "shows hidden information.*seat 0",
    Fault.LEAKS_TO_SEAT_1: "shows hidden information.*seat 1",
    Fault.LEAKS_WHILE_WAITING: "shows hidden information.*as it waits",
    Fault.LEAKS_IN_SECOND_MODE: "shows hidden information in 'second'",
    Fault.DEFAULT_LEAKS: "observe_default must write the same",
    Fault.DEFAULT_OVERRUNS: "observe_default uses an index past the end",
    Fault.DEFAULT_WRONG_FOR_SEAT_1: "observe_default must write the same",
    Fault.KEEPS_SECRET: "resample keeps hidden information.*step number 1 was",
    Fault.KEEPS_SECRET_OF_SEAT_0: "resample keeps hidden information.*seat 1 can't tell",
    Fault.KEEPS_SECRET_CHOICE: "resample keeps hidden information.*step number [34] was",
    Fault.FIXES_SECRET: "resample always gives the same game",
    Fault.READS_SECRET: "resample must not read hidden information|resample keeps hidden information",
    Fault.RESAMPLE_ROLLS_ITSELF: "from the stream alone",
    Fault.RESAMPLE_OVERRUNS: "resample uses an index past the end",
    Fault.RESAMPLE_FORGETS: "resample must set every field|resample always gives the same game",
    Fault.RESAMPLE_WRITES_STATE: "resample must not change the state",
    Fault.REDRAWS_OWN_CARD: "resample changes what the seat knows",
    Fault.BOT_PEEKS: "greedy must not read hidden information|every field that greedy reads",
    Fault.BOT_SKIPS_A_WEIGHT: "a weight for every legal action",
    Fault.BOT_WEIGHS_TWICE: "weights of greedy must add up to 1",
    Fault.BOT_OVERRUNS: "greedy uses an index past the end of weights",
    Fault.BOT_STATE_UNFILLED: "fill_states_for_bots must fill",
    Fault.PROMPT_LEAKS: "prompt must not show hidden information",
}


@pytest.fixture(scope="module", autouse=True)
def registered(own_registry):
    coin_envs.register_game(ID, FaultyGame)


@pytest.mark.filterwarnings("error")
def test_the_game_without_a_fault_passes():
    assert coin_envs.check_game(ID) is None


@pytest.mark.parametrize("fault", list(Fault)[1:], ids=lambda fault: fault.name)
def test_a_planted_fault_is_found_and_named(fault):
    with pytest.raises(ValueError, match=MESSAGES[fault]):
        coin_envs.check_game(ID, fault=fault.value)
