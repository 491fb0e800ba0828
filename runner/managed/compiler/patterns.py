"""Code for `match`. Names are bound once a whole pattern has matched, as in CPython."""

import ast

from runner.managed.compiler.arithmetic import branch, equals
from runner.managed.compiler.builtin_calls import is_instance
from runner.managed.compiler.emitter import UnitEmitter, emits
from runner.managed.compiler.operands import Operand
from runner.managed.compiler.world import LeftOut
from runner.managed.runtime import dicts, matching, sequences

_MATCHING_THEMSELVES = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


@emits(ast.Match)
def _match(e: UnitEmitter, node: ast.Match) -> None:
    text, after = e.text, e.text.label()
    e.store(subject := e.slot(), e.word_of(node.subject))
    for case in node.cases:
        failed = text.label()
        with e.perhaps():
            with e.or_halt(case.pattern):
                matcher = _Matcher(e)
                matcher.test(case.pattern, e.load(subject), failed)
                for name, held in matcher.captured.items():
                    e.write(e.variable(name, to_assign=True), Operand(e.load(held)))
                if case.guard:
                    branch(e, case.guard, onward := text.label(), failed)
                    text.begin(onward)
            e.block(case.body)
        text.jump(after)
        text.begin(failed)
    text.begin(after)


class _Matcher:
    def __init__(self, emitter: UnitEmitter) -> None:
        self._e = emitter
        self.captured: dict[str, str] = {}

    def test(self, pattern: ast.pattern, subject: str, failed: str) -> None:
        e, text = self._e, self._e.text
        match pattern:
            case ast.MatchValue(value):
                text.unless(equals(e, Operand(subject), e.value(value), value), failed)
            case ast.MatchSingleton(constant):
                text.unless(text.let(f"icmp eq i64 {subject}, {e.literal(constant).word}"), failed)
            case ast.MatchAs(inner, name):
                if inner:
                    self.test(inner, subject, failed)
                self._capture(name, subject)
            case ast.MatchStar(name):
                self._capture(name, subject)
            case ast.MatchOr(choices):
                matched = text.label()
                for choice in choices:
                    self.test(choice, subject, onward := text.label())
                    text.jump(matched)
                    text.begin(onward)
                text.jump(failed)
                text.begin(matched)
            case ast.MatchSequence(parts):
                self._sequence(parts, subject, failed)
            # Keys that are not written out may be equal, which raises.
            case ast.MatchMapping(keys, parts, None) if len(keys) < 2 or not any(
                isinstance(key, ast.Attribute) for key in keys
            ):
                text.unless(e.call(matching.is_mapping, subject), failed)
                found = [
                    self._present(e.call(dicts.get, subject, e.value(key), 0), failed)
                    for key in keys
                ]
                self._test_all(parts, found, failed)
            case ast.MatchClass():
                self._class(pattern, subject, failed)
            case _:
                raise LeftOut(f"the pattern `{ast.unparse(pattern)}`")

    def _capture(self, name: str | None, subject: str) -> None:
        if name:
            self._e.store(self.captured.setdefault(name, self._e.slot()), subject)

    def _present(self, word: str, failed: str) -> str:
        self._e.text.unless(self._e.text.let(f"icmp ne i64 {word}, 0"), failed)
        return word

    def _test_all(self, patterns: list[ast.pattern], subjects: list[str], failed: str) -> None:
        for pattern, subject in zip(patterns, subjects, strict=True):
            self.test(pattern, subject, failed)

    def _sequence(self, parts: list[ast.pattern], subject: str, failed: str) -> None:
        e, stars = self._e, [at for at, part in enumerate(parts) if isinstance(part, ast.MatchStar)]
        is_open = str(bool(stars)).lower()
        e.text.unless(e.call(matching.has_items, subject, len(parts) - len(stars), is_open), failed)
        if stars:
            items = e.call(
                sequences.unpacked_with_star, subject, stars[0], len(parts) - stars[0] - 1
            )
        else:
            items = e.call(sequences.unpacked, subject, len(parts))
        self._test_all(parts, [e.get(items, at) for at in range(len(parts))], failed)

    def _class(self, pattern: ast.MatchClass, subject: str, failed: str) -> None:
        e, known = self._e, self._e.known(pattern.cls)
        class_ = known.value if known else None
        if not (isinstance(class_, type) and e.world.shape_for(class_)):
            raise LeftOut(f"the pattern `{ast.unparse(pattern)}`")
        e.text.unless(is_instance(e, Operand(subject), pattern.cls), failed)
        is_itself = class_ in _MATCHING_THEMSELVES and len(pattern.patterns) == 1
        by_position = (
            [] if is_itself else getattr(class_, "__match_args__", ())[: len(pattern.patterns)]
        )
        names = [*by_position, *pattern.kwd_attrs]
        if len({*names}) + is_itself != len(pattern.patterns) + len(pattern.kwd_attrs):
            raise LeftOut(f"the pattern `{ast.unparse(pattern)}`")
        values = [
            self._present(e.call(matching.part_named, subject, e.world.name(name)), failed)
            for name in names
        ]
        self._test_all(
            [*pattern.patterns, *pattern.kwd_patterns], [subject] * is_itself + values, failed
        )
