"""Which variables may still be read."""

from random import Random

from runner.ir.liveness import Liveness, live_across_rounds
from runner.ir.nodes import Block, Check, For, If, Kind, Label, Leave, Let, Loop, Var
from tests.ir.programs import outcome, random_inputs, random_round

N, X, Y, J = (Var(Kind.INT, name) for name in "nxyj")
P = Var(Kind.BOOL, "p")


def test_variable_that_only_feeds_itself_is_dead_unless_it_is_loud():
    for op, live in (("add", {N}), ("add!", {N, X})):
        assert Liveness((For(J, N, (Let(X, op, (X, J)),)),), frozenset()).at_start == live


def test_leaving_skips_what_follows():
    done = Label("done")
    loop = Loop((If(P, (Leave(done),)), Let(X, "copy", (Y,))))
    liveness = Liveness((Block(done, (loop,)),), frozenset({X}))
    assert liveness.at_label(done) == {X}
    assert liveness.at_head(loop) == {P, X, Y}


def test_a_round_keeps_alive_what_the_next_one_reads():
    body = (Let(P, "lt", (X, N)), Check(P), Let(X, "copy", (Y,)), Let(Y, "copy", (N,)))
    assert live_across_rounds(body, frozenset())[1] == {N, X, Y}


def test_value_of_a_dead_input_changes_no_result():
    random, compared = Random(0), 0
    for _ in range(80):
        round_ = random_round(random, 8)
        live = Liveness(round_.body, round_.outputs).at_start
        first, other = random_inputs(random, round_), random_inputs(random, round_)
        second = {var: (first if var in live else other)[var] for var in round_.given}
        results = [outcome(round_, given) for given in (first, second)]
        if not any(isinstance(result, Exception) for result in results):
            compared += 1
            assert results[0] == results[1]
    assert compared > 20
