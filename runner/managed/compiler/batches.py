"""The three functions of a loop that runs in batches: claiming, the early code, and the merge."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from types import ModuleType

from runner.managed.classes import is_file
from runner.managed.compiler import syntax
from runner.managed.compiler.builder import FunctionText
from runner.managed.compiler.cutting import Handover, LateStatement, ManagedCut, cut_of
from runner.managed.compiler.emitter import Exit, UnitEmitter, emits
from runner.managed.compiler.operands import Operand, small
from runner.managed.compiler.rounds import LoopEmitter
from runner.managed.compiler.variables import Variable
from runner.managed.compiler.world import Unit, World
from runner.managed.identity import is_data
from runner.managed.iterators import Feeder, IteratorCall
from runner.managed.leg import ScriptSide, global_in
from runner.managed.runtime import claims, control, dicts, entries, layout, subscripts, tape
from runner.managed.runtime.vocabulary import Ending, Halt
from runner.managed.storage import ProgramWord
from runner.source import LoopSource, mentioned_names

_NO_NEWS = layout.UNSUPPORTED
"""In place of the last value of a variable that a batch has not assigned."""


def cut_for(loop: LoopSource, around: ScriptSide) -> ManagedCut | None:
    def value_of(name: str) -> object:
        if name not in around.cells:
            return around.variables.get(name, global_in(around.namespace, name))
        with suppress(ValueError):
            return around.cells[name].cell_contents
        return None

    if not isinstance(loop.node, ast.For):
        return None
    values = {name: value_of(name) for name in mentioned_names([loop.node])}
    outputs = {n for n, v in values.items() if type(v) is ModuleType or is_file(type(v))}
    data = {name for name, value in values.items() if is_data(value)} - outputs
    source = around.source
    reads = isinstance(source, IteratorCall) and any(
        type(part) is Feeder for part in source.arguments
    )
    return cut_of(loop.node, outputs, data, reads=reads)


def define_batches(
    world: World, unit: Unit, prefix: str, loop: LoopSource, around: ScriptSide, cut: ManagedCut
) -> Iterator[tuple[str, UnitEmitter]]:
    for part in (_Claiming, _Early, _Merge):
        e = part(world, unit, prefix, loop, around)
        e.cut, e.is_certain = cut, False
        yield e.define(), e


class _Part(LoopEmitter):
    cut: ManagedCut

    @property
    def lasting(self) -> list[str]:
        """The private variables whose last values the script may read."""
        return [name for name in self.cut.private if name not in self.loop.own]

    def note(self, name: str) -> str:
        """A word that claiming fills in for the other two parts.

        For a late name, it says whether that is counted. For a private one, it is the last value
        that a batch starts with: `_NO_NEWS`, or 0 if assigning the variable must stop the batch.
        """
        return self.word_pointer(self.world.word(("note", name), ProgramWord("note", name)))

    def is_counted(self, name: str) -> str:
        return self.text.let(f"icmp eq i64 {self.load(self.note(name))}, {layout.TRUE}")

    def peek(self, name: str) -> str:
        """The variable's word, which is 0 if it has no value."""
        self.bound.add(variable := self._unwatched(name))
        return self.word(self.read(variable))

    def poke(self, name: str, word: str | int) -> None:
        self.write(self._unwatched(name), Operand(str(word)))

    def _unwatched(self, name: str) -> Variable:
        return replace(self.variable(name), home=None)

    def has_key(self, number: int) -> bool:
        return len(self.cut.steps[number].names) > 1

    def expect(self, test: str) -> None:
        self.call(claims.expect_apart, test)


class _Claiming(_Part):
    def define(self) -> str:
        text, cut, assigned = self.text, self.cut, syntax.bound_names(self.own)
        self.call(claims.open_claims)
        for name in (name for name in assigned if name in self.around.cells):
            cell = self.load(self.variable(name).word)
            self.call(claims.claim_one, cell, claims.LATE if name in cut.late else claims.SHARED)
        collectors = set(filter(cut.only_collects, cut.late))
        for name in sorted(cut.late, key=lambda name: (name in cut.counters, name in collectors)):
            value = self.peek(name)
            if name in cut.counters and self.has_key(cut.counters[name]):
                is_counted = self.call(claims.claim_counts, value)
            else:
                self.call(claims.claim_outside if name in collectors else claims.claim_all, value)
                is_counted = self.call(layout.is_small, value)
            self.store(self.note(name), self.call(layout.as_bool, is_counted))
        for name in self.lasting:
            # A new global's place among the others shows, so its first round is not batched.
            is_unbound = text.let(f"icmp eq i64 {self.peek(name)}, 0")
            if vanishes := name in syntax.unbound_names(tuple(self.own)):
                self.expect(is_unbound)
            elif not self.world.knows("local", name):
                self.call(claims.expect_birth, self.peek(name))
            before = 0 if vanishes or not self.world.knows("local", name) else _NO_NEWS
            self.store(
                self.note(name), text.let(f"select i1 {is_unbound}, i64 {before}, i64 {_NO_NEWS}")
            )
        return self.finish("claim", Ending.PAUSED)


class _Early(_Part):
    def define(self) -> str:
        text, cut, assigned = self.text, self.cut, syntax.bound_names(self.own)
        for name in (name for name in cut.late if name in assigned):
            self.poke(name, 0)
        self.sums = {name: self.slot() for name in cut.counters}
        for name, slot in self.sums.items():
            is_table = self.has_key(cut.counters[name])
            nothing = self.call(dicts.new_dict, layout.DICT_HEAD, 8) if is_table else small(0).word
            self.store(slot, nothing)
        last = {name: self.slot() for name in self.lasting}
        for name, slot in last.items():
            self.store(slot, self.load(self.note(name)))
        done, leaving, onward = text.label(), text.label(), text.label()
        self.on_return = lambda _: text.jump(leaving)
        head = self.begin_round(done)
        for name in cut.private:
            self.poke(name, 0)
        self.take_item(done)
        self.exits.append(Exit(leaving, onward))
        self.block(cut.early)
        text.begin(onward)
        for name, slot in last.items():
            text.unless(
                text.let(f"icmp ne i64 {(value := self.peek(name))}, 0"), skip := text.label()
            )
            self.expect(text.let(f"icmp ne i64 {self.load(slot)}, 0"))
            self.store(slot, value)
            text.begin(skip)
        self.end_round(head)
        text.begin(leaving)
        self.call(control.halt, Halt.CANCELLED, 0)
        text.begin(done)
        self._put_ending(list(last.values()))
        return self.finish("early", Ending.PAUSED)

    def _put_ending(self, last: list[str]) -> None:
        """The sums go as steps, between two records that end the rounds and the batch."""
        self.call(tape.put_word, tape.SUMS)
        for name, number in self.cut.counters.items():
            self.text.unless(self.is_counted(name), skip := self.text.label())
            if self.has_key(number):
                self.call(tape.put_counts, tape.FIRST_STEP + number, self.load(self.sums[name]))
            else:
                self.call(tape.put_word, tape.FIRST_STEP + number)
                self.call(tape.put_value, self.load(self.sums[name]))
            self.text.begin(skip)
        self.call(tape.put_word, tape.LAST_VALUES)
        for slot in last:
            self.call(tape.put_last_value, self.load(slot))

    def operand(self, node: ast.expr, *, is_in_record: bool) -> str:
        if not is_in_record or isinstance(node, ast.Constant):
            return self.word_of(node)
        if isinstance(node, ast.Name) and node.id in self.cut.private:
            return self.peek(node.id)
        handler, word = self.call(tape.enter_record), self.word_of(node)
        self.call(tape.leave_record, handler)
        return word


@emits(Handover)
def _hand_over(e: _Early, node: Handover) -> None:
    text, counter, after = e.text, e.cut.steps[node.number].counter, e.text.label()
    words = [e.operand(operand, is_in_record=False) for _, operand in node.first]
    others = [operand for _, operand in node.others]
    if counter:
        words, others = words + [e.operand(each, is_in_record=True) for each in others], []
        text.unless(e.is_counted(counter), singly := text.label())
        if e.has_key(node.number):
            e.call(tape.count_under, e.load(e.sums[counter]), *words)
        else:
            e.store(e.sums[counter], e.call(tape.summed, e.load(e.sums[counter]), *words))
        text.jump(after)
        text.begin(singly)
    e.call(tape.put_word, tape.FIRST_STEP + node.number)
    for word in words:
        e.call(tape.put_value, word)
    for each in others:  # It may run only once those before it have been handed over.
        e.call(tape.put_value, e.operand(each, is_in_record=True))
    text.begin(after)


class _Merge(_Part):
    def define(self) -> str:
        text, cut = self.text, self.cut
        before = {name: self._taken(name) for name in self.lasting}
        hidden = {name: self._hide(name, number) for name, number in cut.counters.items()}
        text.begin(head := text.label())
        self.call(control.poll)
        labels = [text.label() for _ in range(tape.FIRST_STEP + len(cut.steps))]
        text.switch(self.call(tape.take_word), labels[0], enumerate(labels))
        text.begin(labels[tape.OUTPUT])
        self.call(entries.take_output)
        text.jump(head)
        text.begin(labels[tape.SUMS])
        for name, slot in hidden.items():
            self._reveal(name, cut.counters[name], slot)
        text.jump(head)
        for number, step in enumerate(cut.steps):
            text.begin(labels[tape.FIRST_STEP + number])
            with self.perhaps():
                self._step(number, step)
            text.jump(head)
        text.begin(labels[tape.LAST_VALUES])
        for name, slot in before.items():
            self.poke(name, _latest(text, self.call(tape.take_value), self.load(slot)))
        self.put_home()
        return self.finish("merge", Ending.PAUSED)

    def _taken(self, name: str) -> str:
        """A helper that a step calls must not see a value that is out of date."""
        self.store(slot := self.slot(), self.peek(name))
        self.poke(name, 0)
        return slot

    def _hide(self, name: str, number: int) -> str:
        self.store(slot := self.slot(), value := self.peek(name))
        self.text.unless(self.is_counted(name), skip := self.text.label())
        if self.has_key(number):
            self.store(slot, self.call(claims.poison, value))
        else:
            self.poke(name, 0)
        self.text.begin(skip)
        return slot

    def _reveal(self, name: str, number: int, slot: str) -> None:
        self.text.unless(self.is_counted(name), skip := self.text.label())
        if self.has_key(number):
            self.call(claims.cure, self.peek(name), self.load(slot))
        else:
            self.poke(name, self.load(slot))
        self.text.begin(skip)

    def _step(self, number: int, step: LateStatement) -> None:
        words = [self.call(tape.take_value) for _ in step.names]
        self.scopes.append({})
        for name, word in zip(step.names, words, strict=True):
            self.write(variable := self.declare(name, number), Operand(word))
            self.bound.discard(variable)
        if step.receiver:
            is_own = self.call(layout.is_kind, self.peek(step.receiver), layout.INSTANCE)
            self.expect(self.text.let(f"xor i1 {is_own}, true"))
        self.block([step.statement])
        self.scopes.pop()
        if step.counter and self.has_key(number) and self.text.is_open:
            self.text.unless(self.is_counted(step.counter), skip := self.text.label())
            count = self.call(subscripts.item_of, self.peek(step.counter), words[0])
            self.expect(self.call(layout.is_int, count))
            self.text.begin(skip)


def _latest(text: FunctionText, last: str, before: str) -> str:
    is_none, is_old = (text.let(f"icmp eq i64 {last}, {word}") for word in (0, _NO_NEWS))
    return text.let(f"select i1 {text.let(f'or i1 {is_none}, {is_old}')}, i64 {before}, i64 {last}")
